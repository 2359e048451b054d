//! Reading a URL and the `PG*` variables into named parameters, as libpq does. No error repeats
//! any of the URL, since a password with a stray `/` or `?` could have ended up in any part.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;

const FORM: &str = "write postgres://[USER[:PASSWORD]@][HOST][:PORT][,...][/DATABASE][?NAME=VALUE&...], \
    with any `/`, `?`, `@` or `%` in the password percent-encoded";

/// Each parameter, with the variable that stands in for it, if any.
const PARAMETERS: [(&str, &str); 27] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("application_name", "PGAPPNAME"),
    ("options", "PGOPTIONS"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("client_encoding", ""),
    ("gssencmode", "PGGSSENCMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    ("keepalives", ""),
    ("keepalives_idle", ""),
    ("keepalives_interval", ""),
    ("keepalives_count", ""),
    ("schema", ""),
    ("pool_size", ""),
    ("durability", ""),
];

/// Variables with which libpq would connect to another server, or more strictly.
const UNSUPPORTED: [&str; 12] = [
    "PGSERVICE",
    "PGREQUIREAUTH",
    "PGREQUIREPEER",
    "PGREQUIRESSL",
    "PGSSLCERTMODE",
    "PGSSLCRL",
    "PGSSLCRLDIR",
    "PGSSLSNI",
    "PGSSLMINPROTOCOLVERSION",
    "PGSSLMAXPROTOCOLVERSION",
    "PGMINPROTOCOLVERSION",
    "PGMAXPROTOCOLVERSION",
];

/// Gives the value of an environment variable.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The parameters that have a value.
pub(super) struct Parameters(HashMap<&'static str, String>);

impl Parameters {
    pub(super) fn read(url: &str, variables: Variables<'_>) -> Result<Self, String> {
        let variable = |name: &str| variables(name).filter(|value| !value.is_empty());
        if let Some(name) = UNSUPPORTED.into_iter().find(|name| variable(name).is_some()) {
            return Err(format!("wink does not support the variable {name}: unset it"));
        }
        let mut values = parse(url)?;
        for (name, stand_in) in PARAMETERS {
            if !stand_in.is_empty() && !values.contains_key(name) {
                values.extend(variable(stand_in).map(|value| (name, value)));
            }
        }
        let has_variable = |name| PARAMETERS.iter().any(|(own, by)| *own == name && !by.is_empty());
        values.retain(|name, value| !value.is_empty() || !has_variable(*name));
        Ok(Self(values))
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The values between the commas of `name`.
    pub(super) fn list(&self, name: &str) -> Vec<&str> {
        self.get(name).map(|list| list.split(',').collect()).unwrap_or_default()
    }

    pub(super) fn number(&self, name: &str) -> Result<Option<u32>, String> {
        let number = self.get(name).map(|text| text.trim().parse()).transpose();
        number.map_err(|_| format!("{} takes a whole number", describe(name)))
    }

    /// What the value of `name` means, if it has one.
    pub(super) fn choice<T: Copy>(
        &self,
        name: &str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, String> {
        let Some(value) = self.get(name) else { return Ok(None) };
        let chosen = choices.iter().find(|(word, _)| *word == value);
        chosen.map(|(_, meaning)| Some(*meaning)).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| format!("`{word}`")).collect();
            format!("{} can only be {}", describe(name), words.join(" or "))
        })
    }
}

/// A parameter's name for an error, with that of its variable.
pub(super) fn describe(name: &str) -> String {
    match PARAMETERS.iter().find(|(own, variable)| *own == name && !variable.is_empty()) {
        Some((_, variable)) => format!("`{name}` ({variable})"),
        None => format!("`{name}`"),
    }
}

fn parse(url: &str) -> Result<HashMap<&'static str, String>, String> {
    let rest = url.strip_prefix("postgres://").or_else(|| url.strip_prefix("postgresql://"));
    let rest = rest.ok_or(FORM)?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (login, servers) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    if database.contains('@') {
        return Err(FORM.to_owned());
    }
    let servers: Option<(Vec<_>, Vec<_>)> = servers.split(',').map(host_and_port).collect();
    let (hosts, ports) = servers.ok_or(FORM)?;
    let ports = if ports.concat().is_empty() { String::new() } else { ports.join(",") };

    let mut values = HashMap::new();
    let named = [
        ("user", user),
        ("password", password),
        ("host", &hosts.join(",")),
        ("port", &ports),
        ("dbname", database),
    ];
    for (name, value) in named.into_iter().filter(|(_, value)| !value.is_empty()) {
        values.insert(name, decode(value)?);
    }
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').ok_or(FORM)?;
        let name = decode(name)?;
        let known = PARAMETERS.map(|(name, _)| name);
        let name = known.into_iter().find(|known| *known == name).ok_or_else(|| {
            format!("it has an unknown parameter: wink takes only {}", known.join(", "))
        })?;
        values.insert(name, decode(value)?);
    }
    Ok(values)
}

fn host_and_port(server: &str) -> Option<(&str, &str)> {
    let (host, port) = match server.strip_prefix('[') {
        Some(bracketed) => match bracketed.split_once(']')? {
            (host, "") => (host, ""),
            (host, rest) => (host, rest.strip_prefix(':')?),
        },
        None => server.split_once(':').unwrap_or((server, "")),
    };
    port.bytes().all(|byte| byte.is_ascii_digit()).then_some((host, port))
}

fn decode(text: &str) -> Result<String, &'static str> {
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    let decoded = percent_decode_str(text).decode_utf8().map_err(|_| FORM)?;
    if !text.split('%').skip(1).all(is_escape) || decoded.contains('\0') {
        return Err(FORM);
    }
    Ok(decoded.into_owned())
}
