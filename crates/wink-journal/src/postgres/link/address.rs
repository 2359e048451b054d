//! What the parameters mean: which servers to try, and how to log in.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::ChannelBinding;

use super::connection::SETTINGS;
use super::passfile::Passfile;
use super::tls::Tls;
use super::url::{Parameters, Variables, describe};

const DEFAULT_PORT: u16 = 5432;
const DEFAULT_POOL_SIZE: u32 = 8;
const DEFAULT_CONNECT_SECONDS: u32 = 5;

/// Where a server listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Endpoint {
    /// A name, an IP address, or the folder of a Unix socket.
    pub(super) host: String,
    /// Used instead of looking the name up.
    pub(super) address: Option<IpAddr>,
    pub(super) port: u16,
}

/// Which kind of server to use: libpq's `target_session_attrs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Target {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
    PreferStandby,
}

pub(super) struct Address {
    pub(super) endpoints: Vec<Endpoint>,
    pub(super) target: Target,
    /// All but the endpoint, the password and TLS.
    pub(super) config: Config,
    password: Option<String>,
    passfile: Option<Passfile>,
    pub(super) tls: Tls,
    pub(super) connect_timeout: Duration,
    pub(super) schema: String,
    pub(super) pool_size: usize,
    /// Whether the server must keep all that it acknowledges.
    pub(super) is_durable: bool,
}

impl Address {
    pub(super) fn parse(url: &str, variables: Variables<'_>) -> Result<Self, String> {
        let given = Parameters::read(url, variables)?;
        let home = variables("HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        let targets = [
            ("any", Target::Any),
            ("read-write", Target::ReadWrite),
            ("read-only", Target::ReadOnly),
            ("primary", Target::Primary),
            ("standby", Target::Standby),
            ("prefer-standby", Target::PreferStandby),
        ];
        let schema = given.get("schema").unwrap_or("wink");
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
        if !(1..=63).contains(&schema.len()) || !schema.chars().all(is_plain) {
            return Err("`schema` takes 1 to 63 lower-case ASCII letters, digits or `_`".into());
        }
        let pool_size = given.number("pool_size")?.unwrap_or(DEFAULT_POOL_SIZE);
        if !(1..=1000).contains(&pool_size) {
            return Err("`pool_size` takes a number from 1 to 1000".into());
        }
        let connect_timeout = match given.number("connect_timeout")? {
            Some(0) => Duration::MAX,
            seconds => Duration::from_secs(seconds.unwrap_or(DEFAULT_CONNECT_SECONDS).into()),
        };
        Ok(Self {
            endpoints: endpoints(&given)?,
            target: given.choice("target_session_attrs", &targets)?.unwrap_or(Target::Any),
            config: config(&given)?,
            password: given.get("password").map(str::to_owned),
            passfile: Passfile::choose(given.get("passfile"), home.as_deref()),
            tls: Tls::new(&given, home.as_deref())?,
            connect_timeout,
            schema: schema.to_owned(),
            pool_size: pool_size as usize,
            is_durable: given.choice("durability", &[("unchecked", false)])?.unwrap_or(true),
        })
    }

    pub(super) fn password(&self, endpoint: &Endpoint) -> Result<Option<String>, String> {
        let (None, Some(file)) = (&self.password, &self.passfile) else {
            return Ok(self.password.clone());
        };
        let port = endpoint.port.to_string();
        let user = self.config.get_user().unwrap_or_default();
        let host = if endpoint.host == socket_folder() { "localhost" } else { &endpoint.host };
        file.find([host, &port, self.database(), user])
    }

    fn database(&self) -> &str {
        self.config.get_dbname().unwrap_or_default()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let endpoints: Vec<_> = self.endpoints.iter().map(Endpoint::to_string).collect();
        write!(f, "PostgreSQL at {}/{}", endpoints.join(","), self.database())
    }
}

impl Endpoint {
    pub(super) fn is_unix_socket(&self) -> bool {
        self.address.is_none() && self.host.starts_with('/')
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port, .. } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// Where libpq looks for a socket: Linux distributions build it with the first.
fn socket_folder() -> &'static str {
    let usual = "/var/run/postgresql";
    match cfg!(unix) {
        true if Path::new(usual).is_dir() => usual,
        true => "/tmp",
        false => "localhost",
    }
}

fn endpoints(given: &Parameters) -> Result<Vec<Endpoint>, String> {
    let [hosts, addresses, ports] = ["host", "hostaddr", "port"].map(|name| given.list(name));
    let count = hosts.len().max(addresses.len()).max(1);
    if ![0, count].contains(&hosts.len()) || ![0, count].contains(&addresses.len()) {
        return Err(format!("give one {} for each host", describe("hostaddr")));
    }
    if ![0, 1, count].contains(&ports.len()) {
        return Err(format!("give one {}, or one for each host", describe("port")));
    }
    let endpoint = |at: usize| {
        let address = addresses.get(at).filter(|address| !address.is_empty());
        let host = hosts.get(at).filter(|host| !host.is_empty()).or(address);
        let address = address.map(|address| address.parse()).transpose();
        let port = ports.get(at).or(ports.first()).filter(|port| !port.is_empty());
        let port = port.map_or(Some(DEFAULT_PORT), |port| port.parse().ok().filter(|n| *n != 0));
        Ok(Endpoint {
            host: host.map_or_else(|| socket_folder().to_owned(), |host| (*host).to_owned()),
            address: address.map_err(|_| format!("{} takes IP addresses", describe("hostaddr")))?,
            port: port.ok_or_else(|| format!("{} takes 1 to 65535", describe("port")))?,
        })
    };
    (0..count).map(endpoint).collect()
}

fn config(given: &Parameters) -> Result<Config, String> {
    // These are accepted with the values that describe what wink does anyway.
    given.choice("client_encoding", &[("UTF8", ()), ("utf8", ()), ("UTF-8", ()), ("utf-8", ())])?;
    given.choice("gssencmode", &[("disable", ()), ("prefer", ())])?;
    given.choice("sslnegotiation", &[("postgres", ())])?;
    given.choice("load_balance_hosts", &[("disable", ())])?;
    given.choice("keepalives", &[("1", ())])?;

    let user = given.get("user").map(str::to_owned).or_else(|| whoami::username().ok());
    let user = user.ok_or_else(|| format!("name a {}", describe("user")))?;
    let bindings = [
        ("disable", ChannelBinding::Disable),
        ("prefer", ChannelBinding::Prefer),
        ("require", ChannelBinding::Require),
    ];
    let binding = given.choice("channel_binding", &bindings)?.unwrap_or(ChannelBinding::Prefer);
    let positive = |name, default| match given.number(name)? {
        Some(0) => Err(format!("`{name}` must be at least 1")),
        number => Ok(number.unwrap_or(default)),
    };
    let idle = Duration::from_secs(positive("keepalives_idle", 10)?.into());
    let interval = Duration::from_secs(positive("keepalives_interval", 5)?.into());
    let probes = positive("keepalives_count", 3)?;

    let mut config = Config::new();
    config.dbname(given.get("dbname").unwrap_or(&user)).user(user).channel_binding(binding);
    config.application_name(given.get("application_name").unwrap_or("wink"));
    config.keepalives_idle(idle).keepalives_interval(interval).keepalives_retries(probes);
    // Keepalives stop while data is unacknowledged, which this covers.
    config.tcp_user_timeout(idle.saturating_add(interval.saturating_mul(probes)));
    if let Some(options) = given.get("options") {
        check_options(options, given.get("durability").is_none())?;
        config.options(options);
    }
    Ok(config)
}

/// Refuses the options that wink would override.
fn check_options(options: &str, is_durable: bool) -> Result<(), String> {
    for word in options.to_ascii_lowercase().split_whitespace() {
        let setting = word.trim_start_matches("--").trim_start_matches("-c").replace('-', "_");
        let Some((name, value)) = setting.split_once('=') else { continue };
        let is_weak = name == "synchronous_commit" && !["on", "remote_apply"].contains(&value);
        let is_ours = ["search_path", "transaction_timeout"].contains(&name)
            || SETTINGS.iter().any(|(own, _)| *own == name);
        if is_ours || is_weak && is_durable {
            return Err(format!(
                "wink sets `{name}` itself: take it out of {}",
                describe("options")
            ));
        }
    }
    Ok(())
}
