//! Which hosts, addresses and writes the operator has allowed. Nothing here touches the network.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

/// `HOST` or `HOST:PORT`, where the host is a name, an address, `*.domain` or `*`.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    name: Name,
    /// None for any.
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq)]
enum Name {
    Exactly(Host),
    /// With its leading dot; empty for any host.
    EndingIn(String),
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, String> {
        let malformed = || format!("{text:?} is no host; write it as example.org, *.example.org or example.org:8443");
        let (name, port) = match text.trim().rsplit_once(':') {
            Some((name, port)) if !port.ends_with(']') => (name, Some(port.parse().map_err(|_| malformed())?)),
            _ => (text.trim(), None),
        };
        let host = |name: &str| Host::parse(name.trim_end_matches('.')).ok().filter(|_| !name.contains('*'));
        let name = match name.strip_prefix("*.").map(host) {
            _ if name == "*" => Name::EndingIn(String::new()),
            Some(Some(Host::Domain(domain))) => Name::EndingIn(format!(".{domain}")),
            Some(_) => return Err(malformed()),
            None => Name::Exactly(host(name).ok_or_else(malformed)?),
        };
        Ok(Self { name, port })
    }

    /// Just that URL's host and port.
    pub fn of(url: &Url) -> Option<Self> {
        Some(Self { name: Name::Exactly(host_of(url)?), port: Some(url.port_or_known_default()?) })
    }

    pub fn names_port(&self) -> bool {
        self.port.is_some()
    }

    pub fn matches(&self, url: &Url) -> bool {
        let fits = |host: Host| match (&self.name, &host) {
            (Name::Exactly(own), _) => *own == host,
            (Name::EndingIn(ending), Host::Domain(domain)) => domain.ends_with(ending),
            (Name::EndingIn(ending), _) => ending.is_empty(),
        };
        self.port.is_none_or(|port| url.port_or_known_default() == Some(port)) && host_of(url).is_some_and(fits)
    }

    fn spells_out(&self, address: IpAddr, port: u16) -> bool {
        self.port.is_none_or(|own| own == port)
            && matches!(&self.name, Name::Exactly(host) if address_of(host) == Some(address))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Name::Exactly(host) => write!(f, "{host}")?,
            Name::EndingIn(ending) => write!(f, "*{ending}")?,
        }
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

pub fn host_of(url: &Url) -> Option<Host> {
    Some(match url.host()? {
        Host::Domain(domain) => Host::Domain(domain.trim_end_matches('.').to_owned()),
        address => address.to_owned(),
    })
}

pub fn address_of(host: &Host) -> Option<IpAddr> {
    match host {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some((*address).into()),
        Host::Ipv6(address) => Some(address.to_canonical()),
    }
}

/// Whether `name`, which is allowed, may be reached at the address that it resolves to.
pub fn may_connect(allowed: &[Pattern], name: &str, address: IpAddr, port: u16) -> bool {
    let (address, localhost) = (address.to_canonical(), Name::Exactly(Host::Domain("localhost".to_owned())));
    let is_localhost = |pattern: &Pattern| {
        name == "localhost"
            && address.is_loopback()
            && pattern.name == localhost
            && pattern.port.is_none_or(|own| own == port)
    };
    is_public(address) || allowed.iter().any(|pattern| pattern.spells_out(address, port) || is_localhost(pattern))
}

/// By IANA's registries of special-purpose addresses.
fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_special = matches!(
        address.octets(),
        [0 | 224.., ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [192, 88, 99, _] | [198, 18 | 19, ..]
            // Azure's platform address, which is private in all but its number.
            | [168, 63, 129, 16]
    );
    !(is_special
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let embedded = |high: u16, low: u16| is_public_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address inside them.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
        [0x2001, ..=0x1ff | 0xdb8, ..] | [0x3fff, ..] => false,
        [first, ..] => first & 0xe000 == 0x2000,
    }
}

/// Whether `url` lies under `prefix`, by whole segments.
pub fn lies_under(url: &str, prefix: &str) -> bool {
    let path = url.split(['?', '#']).next().unwrap_or_default();
    let Some(rest) = path.strip_prefix(prefix.trim_end_matches('/')) else { return false };
    // A server may decode these before it resolves them.
    let decoded = percent_encoding::percent_decode_str(rest).decode_utf8_lossy();
    (rest.is_empty() || rest.starts_with('/')) && !decoded.split(['/', '\\', ';']).any(|segment| segment == "..")
}

pub fn serves(tenants: &Option<Vec<String>>, tenant: &str) -> bool {
    tenants.as_ref().is_none_or(|names| names.iter().any(|name| name == tenant))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patterns(texts: &[&str]) -> Vec<Pattern> {
        texts.iter().map(|text| Pattern::parse(text).unwrap()).collect()
    }

    #[test]
    fn a_pattern_matches_its_host_and_no_lookalike() {
        for (pattern, url, expected) in [
            ("example.org", "https://EXAMPLE.org./a", true),
            ("example.org", "http://example.org:8080/", true),
            ("example.org", "https://a.example.org/", false),
            ("example.org", "https://example.org.example.net/", false),
            ("example.org", "https://example.org@example.net/", false),
            ("example.org:443", "https://example.org/", true),
            ("example.org:443", "http://example.org/", false),
            ("*.example.org", "https://a.b.example.org/", true),
            ("*.example.org", "https://example.org/", false),
            ("*.example.org", "https://badexample.org/", false),
            ("*", "https://example.net/", true),
            ("127.0.0.1:80", "http://0x7f.1/", true),
            ("[::1]:81", "http://[::1]:81/", true),
            ("[::1]", "http://[::2]/", false),
        ] {
            assert_eq!(patterns(&[pattern])[0].matches(&url.parse().unwrap()), expected, "{pattern} {url}");
        }
        for bad in ["", "https://example.org", "example.org/a", "a*.example.org", "*.*", "example.org:http", "::1"] {
            assert!(Pattern::parse(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn an_inner_address_must_be_spelled_out() {
        let wide = patterns(&["*", "*.example.org", "a.example.org", "localhost"]);
        let inner = "127.0.0.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.169.254 100.100.100.200 168.63.129.16 \
            224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00:ec2::254 ff02::1 ::ffff:10.0.0.1 64:ff9b::a9fe:a9fe 2002:7f00:1::";
        for address in inner.split(' ') {
            assert!(!may_connect(&wide, "a.example.org", address.parse().unwrap(), 443), "{address}");
        }
        for address in ["93.184.215.14", "172.32.0.1", "2606:2800:21f::1", "64:ff9b::5db8:d70e"] {
            assert!(may_connect(&wide, "a.example.org", address.parse().unwrap(), 443), "{address}");
        }
        let (one, address) = (patterns(&["10.1.2.3:9000"]), "10.1.2.3".parse().unwrap());
        assert_eq!([9000, 22].map(|port| may_connect(&one, "store.example.org", address, port)), [true, false]);
        let localhost = |allowed: &[Pattern], at: &str| may_connect(allowed, "localhost", at.parse().unwrap(), 80);
        assert_eq!(
            [localhost(&wide, "::1"), localhost(&wide, "10.0.0.1"), localhost(&wide[..1], "::1")],
            [true, false, false]
        );
    }

    #[test]
    fn a_write_stays_under_its_prefix() {
        for (url, expected) in [
            ("s3://data/out/a.tif", true),
            ("s3://data/outer/a.tif", false),
            ("s3://data/out/../a.tif", false),
            ("s3://data/out/%2e%2e%2Fa.tif", false),
            ("s3://data/a.tif?s3://data/out/", false),
        ] {
            assert_eq!(lies_under(url, "s3://data/out/"), expected, "{url}");
        }
        assert!(!lies_under("https://example.org.example.net/a", "https://example.org"));
    }
}
