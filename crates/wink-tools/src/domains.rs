//! Which hosts may be reached.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use ipnet::IpNet;
use url::Host;

/// The addresses that are not on the public internet, or that can be translated to such.
const PRIVATE: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 \
    169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 198.18.0.0/15 224.0.0.0/3 \
    ::/96 64:ff9b:1::/48 2002::/16 fc00::/7 fe80::/9 ff00::/8";

/// An allowlist of hosts.
///
/// An entry is a name, an address, `*.` and a name for all below that name, or `*` for any public
/// host. It may end in `:PORT`. A loopback or private address is refused, whatever name leads to it,
/// unless an entry is that very address. `localhost` counts as one.
///
/// ```
/// let domains = wink_tools::Domains::new(["*.example.org", "127.0.0.1:8080"])?;
/// assert!(!domains.is_empty());
/// # Ok::<(), wink_tools::BadDomain>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Domains(Vec<Rule>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Rule {
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Hosts {
    /// The names that end so. With an empty ending, public addresses too.
    Ending(String),
    Name(String),
    /// A name that may lead to any address.
    Trusted(String),
    Address(IpAddr),
}

/// An entry that [`Domains`] cannot use.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{0}` is not a host: write one such as `example.org`, `*.example.org` or `127.0.0.1:8080`"
)]
pub struct BadDomain(String);

/// Why a host is not reached. It displays as a model is told.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unreachable {
    #[error("`{0}` was refused, as it is not among the `domains` under `[sandbox]`.")]
    Unlisted(String),
    #[error(
        "`{0}` was refused, as {1} is a loopback or private address, which `domains` under \
         `[sandbox]` must name exactly."
    )]
    Private(String, IpAddr),
    #[error("`{0}` was not found: {1}.")]
    Unknown(String, std::io::Error),
}

impl Domains {
    /// The list of these entries.
    ///
    /// # Errors
    ///
    /// Fails if one is malformed.
    pub fn new(entries: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, BadDomain> {
        let parse = |entry: &str| Rule::parse(entry.trim()).ok_or_else(|| BadDomain(entry.into()));
        entries.into_iter().map(|it| parse(it.as_ref())).collect::<Result<_, _>>().map(Self)
    }

    /// Whether it allows nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The hosts of both lists.
    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        self.0.extend(other.0.iter().cloned());
        self
    }

    /// The addresses at which `host` may be reached. Connect to these, and never look it up again.
    pub(crate) async fn resolve(
        &self,
        host: &str,
        port: u16,
    ) -> Result<Vec<SocketAddr>, Unreachable> {
        let target = format!("{host:.253}:{port}");
        let rules = || self.0.iter().filter(|it| it.port.is_none_or(|own| own == port));
        let has = |hosts: Hosts| rules().any(|it| it.hosts == hosts);
        let (addresses, is_trusted) = match Hosts::parse(host) {
            Some(Hosts::Address(ip))
                if has(Hosts::Address(ip)) || has(Hosts::Ending(String::new())) =>
            {
                (vec![SocketAddr::new(ip, port)], false)
            }
            Some(Hosts::Name(name) | Hosts::Trusted(name))
                if rules().any(|it| it.hosts.cover(&name)) =>
            {
                let found = tokio::net::lookup_host((host, port)).await;
                let found = found.map_err(|cause| Unreachable::Unknown(target.clone(), cause))?;
                (found.collect(), has(Hosts::Trusted(name)))
            }
            _ => return Err(Unreachable::Unlisted(target)),
        };
        let (allowed, refused): (Vec<_>, Vec<_>) = addresses.into_iter().partition(|address| {
            let ip = address.ip().to_canonical();
            is_trusted || !is_private(ip) || has(Hosts::Address(ip))
        });
        match refused.first() {
            Some(address) if allowed.is_empty() => Err(Unreachable::Private(target, address.ip())),
            _ => Ok(allowed),
        }
    }
}

#[cfg(feature = "shell")]
impl Domains {
    /// Any public host.
    pub(crate) fn public() -> Self {
        Self(vec![Rule { hosts: Hosts::Ending(String::new()), port: None }])
    }

    /// Adds a server that the user's own settings name, wherever it is.
    pub(crate) fn trust(&mut self, url: &url::Url) {
        let rule = |hosts| {
            let hosts = if let Hosts::Name(name) = hosts { Hosts::Trusted(name) } else { hosts };
            Rule { hosts, port: url.port_or_known_default() }
        };
        self.0.extend(url.host_str().and_then(Hosts::parse).map(rule));
    }

    /// Whether `other` has each of its entries too.
    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self.0.iter().all(|rule| other.0.contains(rule))
    }

    /// The entries for this machine's loopback: each host, its address, and its port if it has one.
    pub(crate) fn loopback(&self) -> impl Iterator<Item = (String, IpAddr, Option<u16>)> {
        self.0.iter().filter_map(|Rule { hosts, port }| match hosts {
            Hosts::Address(ip) if ip.is_loopback() => Some((ip.to_string(), *ip, *port)),
            Hosts::Trusted(name) if name == "localhost" => {
                Some((name.clone(), Ipv4Addr::LOCALHOST.into(), *port))
            }
            _ => None,
        })
    }
}

impl Rule {
    fn parse(entry: &str) -> Option<Self> {
        let (host, port) = match entry.rsplit_once(':') {
            Some((host, port)) if entry.parse::<IpAddr>().is_err() && !entry.ends_with(']') => {
                (host, Some(port.parse().ok()?))
            }
            _ => (entry, None),
        };
        let hosts = match host.strip_prefix("*.") {
            _ if host == "*" => Hosts::Ending(String::new()),
            Some(parent) => match Hosts::parse(parent)? {
                Hosts::Name(name) | Hosts::Trusted(name) => Hosts::Ending(format!(".{name}")),
                _ => return None,
            },
            None => Hosts::parse(host)?,
        };
        Some(Self { hosts, port })
    }
}

impl Hosts {
    fn parse(host: &str) -> Option<Self> {
        let address = |ip: IpAddr| Some(Self::Address(ip.to_canonical()));
        if let Ok(ip) = host.parse() {
            return address(ip);
        }
        match Host::parse(host.trim_end_matches('.')).ok()? {
            Host::Ipv4(ip) => address(ip.into()),
            Host::Ipv6(ip) => address(ip.into()),
            Host::Domain(name) if name == "localhost" => Some(Self::Trusted(name)),
            Host::Domain(name) => {
                let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
                name.chars().all(is_plain).then_some(Self::Name(name))
            }
        }
    }

    fn cover(&self, name: &str) -> bool {
        match self {
            Self::Ending(ending) => name.ends_with(ending),
            Self::Name(own) | Self::Trusted(own) => own == name,
            Self::Address(_) => false,
        }
    }
}

fn is_private(ip: IpAddr) -> bool {
    // NAT64 puts an IPv4 address at the end of this prefix.
    if let IpAddr::V6(ip) = ip
        && let [0, 0x64, 0xff, 0x9b, 0, 0, .., a, b, c, d] = ip.octets()
        && ip.segments()[2] == 0
    {
        return is_private(Ipv4Addr::new(a, b, c, d).into());
    }
    PRIVATE.split_whitespace().flat_map(str::parse::<IpNet>).any(|range| range.contains(&ip))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only addresses and unlisted names are asked about, so nothing is looked up or reached.
    async fn verdict(entries: &[&str], host: &str, port: u16) -> &'static str {
        match Domains::new(entries).unwrap().resolve(host, port).await {
            Ok(_) => "allowed",
            Err(Unreachable::Private(..)) => "private",
            Err(_) => "unlisted",
        }
    }

    #[tokio::test]
    async fn a_private_address_needs_an_exact_entry_in_any_spelling() {
        for host in ["127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "127.0.0.1."] {
            assert_eq!(verdict(&["*"], host, 80).await, "private", "{host}");
            assert_eq!(verdict(&["127.0.0.1:80"], host, 80).await, "allowed", "{host}");
            assert_eq!(verdict(&["127.0.0.1:80"], host, 81).await, "unlisted", "{host}");
        }
        for host in ["0.0.0.0", "10.1.2.3", "169.254.1.1", "[::1]", "[fd00::1]", "[64:ff9b::a00:1]"]
        {
            assert_eq!(verdict(&["*"], host, 80).await, "private", "{host}");
        }
        assert_eq!(verdict(&["*"], "192.0.2.1", 80).await, "allowed");
    }

    #[tokio::test]
    async fn a_wildcard_covers_only_the_names_below_it() {
        for host in ["example.org", "notexample.org", "example.org.invalid", "192.0.2.1"] {
            assert_eq!(verdict(&["*.example.org"], host, 443).await, "unlisted", "{host}");
        }
        assert!(Rule::parse("*.Example.ORG.").unwrap().hosts.cover("a.b.example.org"));
    }

    #[test]
    fn malformed_entries_are_refused() {
        for entry in ["", "https://example.org", "example.org/a", "a.*.org", "*.1.2.3.4", "a:port"]
        {
            assert!(Domains::new([entry]).is_err(), "{entry}");
        }
    }
}
