//! Without tenants a server has its user's rights, so it serves that user alone. Any other account on the machine can reach its port.

use std::net::{IpAddr, SocketAddr};

use geowarrant_protocol::{Result, bail, err};
use geowarrant_workspace::store;

const TOKEN_VARIABLE: &str = "GEOWARRANT_TOKEN";
const LEAST_TOKEN_BYTES: usize = 16;

/// Marks the requests of a connection that the server's own user opened.
#[derive(Clone, Copy)]
pub struct OwnUser;

pub struct Owner {
    token_sha256: String,
}

impl Owner {
    /// With the token, if it is new and must be told.
    pub fn new() -> Result<(Self, Option<String>)> {
        let (token, is_new) = match std::env::var(TOKEN_VARIABLE).ok().filter(|token| !token.is_empty()) {
            Some(token) if token.trim().len() < LEAST_TOKEN_BYTES => {
                bail!(
                    "invalid_configuration",
                    "{TOKEN_VARIABLE} could be guessed. Give {LEAST_TOKEN_BYTES} characters or more, or unset it."
                );
            }
            Some(token) => (token.trim().to_owned(), false),
            None => (uuid::Uuid::new_v4().simple().to_string(), true),
        };
        Ok((Self { token_sha256: store::sha256(&token) }, is_new.then_some(token)))
    }

    pub fn admit(&self, user: Option<&OwnUser>, token: Option<&str>) -> Result<()> {
        if user.is_some() || token.is_some_and(|token| store::sha256(token) == self.token_sha256) {
            return Ok(());
        }
        let remedy = "Send the header Authorization: Bearer, with the token that it printed at its start";
        Err(err!("unauthorized", "This server serves only the user who started it. {remedy}."))
    }
}

/// Linux lists the owner of each socket. Elsewhere there is no such list, and the token is the only way in.
pub fn user_of(client: SocketAddr, server: SocketAddr) -> Option<OwnUser> {
    // A socket that has been closed is listed as root's, so it must still be open.
    const ESTABLISHED: &str = "01";
    // SAFETY: it has no precondition.
    let own = unsafe { libc::geteuid() }.to_string();
    let is_own = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, from, to, ESTABLISHED, _, _, _, user, _, inode, ..] => {
            user == own && inode != "0" && spells(from, client) && spells(to, server)
        }
        _ => false,
    };
    let lists_it = |table| std::fs::read_to_string(table).is_ok_and(|text| text.lines().any(is_own));
    ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().any(lists_it).then_some(OwnUser)
}

/// The kernel writes an address as hexadecimal words in the machine's byte order.
fn spells(text: &str, socket: SocketAddr) -> bool {
    let words = |bytes: &[u8]| {
        bytes.as_chunks().0.iter().map(|word| format!("{:08X}", u32::from_ne_bytes(*word))).collect::<String>()
    };
    let spellings = match socket.ip().to_canonical() {
        IpAddr::V4(address) => vec![words(&address.octets()), words(&address.to_ipv6_mapped().octets())],
        IpAddr::V6(address) => vec![words(&address.octets())],
    };
    spellings.iter().any(|address| text == format!("{address}:{:04X}", socket.port()))
}
