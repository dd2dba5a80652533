//! The words of a grant in `geowarrant.toml`. The front checks them, and a host's refusals quote them.

pub const FILE_NAME: &str = "geowarrant.toml";
pub const MOST_MEMORY_MIB: u64 = 4096;
pub const MOST_SECONDS: u64 = 31_536_000;
pub const PLAIN_NAME: &str = "1 to 48 lower-case letters, digits, _ or -";

/// Names become files and folders, and reach model APIs.
pub fn is_plain_name(name: &str) -> bool {
    (1..=48).contains(&name.len()) && name.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'))
}

pub fn is_host(text: &str) -> bool {
    let (name, port) = text.split_once(':').unwrap_or((text, "443"));
    let is_label = |label: &str| !label.is_empty() && label.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-');
    port.parse::<u16>().is_ok() && name.strip_prefix("*.").unwrap_or(name).split('.').all(is_label)
}

/// What to tell someone who wants to allow a refused thing.
pub fn remedy(plugin: &str, line: &str) -> String {
    format!("To allow that, the operator puts `{line}` under [plugins.{plugin}] in {FILE_NAME}")
}
