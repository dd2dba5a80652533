//! Where a document lies: a URL, or a path in the workspace. Links are resolved as in RFC 3986.

pub use geowarrant_kit::url::escaped;
use percent_encoding::percent_decode_str;

pub fn is_url(location: &str) -> bool {
    ["https://", "http://", "s3://"]
        .iter()
        .any(|scheme| location.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme)))
}

/// A query may hold a signature.
pub fn shown(location: &str) -> &str {
    if is_url(location) { location.split('?').next().unwrap_or(location) } else { location }
}

/// `url` with more segments, before any query.
pub fn below(url: &str, segments: &[&str]) -> String {
    let (path, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let tail: String = segments.iter().map(|segment| format!("/{}", escaped(segment))).collect();
    format!("{}{tail}{query}", path.trim_end_matches('/'))
}

pub fn with_query(url: &str, pairs: &[(String, String)]) -> String {
    pairs.iter().fold(url.to_owned(), |url, (name, value)| {
        format!("{url}{}{name}={}", if url.contains('?') { '&' } else { '?' }, escaped(value))
    })
}

/// Where `href` leads from the document at `base`. None if it leads from a remote one to a local file, or to another scheme.
pub fn resolve(base: &str, href: &str) -> Option<String> {
    if is_url(href) {
        return Some(href.to_owned());
    } else if let Some(path) = href.strip_prefix("file://").filter(|_| !is_url(base)) {
        return Some(percent_decode_str(path).decode_utf8_lossy().into_owned());
    } else if href.contains("://") || href.is_empty() {
        return None;
    } else if !is_url(base) {
        return Some(joined(base, href));
    }
    let (base, (path, query)) = (shown(base), href.split_at(href.find('?').unwrap_or(href.len())));
    let (scheme, rest) = base.split_once("://")?;
    let (host, own) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    Some(match path {
        "" => format!("{base}{query}"),
        _ if path.starts_with("//") => format!("{scheme}:{href}"),
        _ => format!("{scheme}://{host}{}{query}", joined(if own.is_empty() { "/" } else { own }, path)),
    })
}

fn joined(base: &str, path: &str) -> String {
    let whole = if path.starts_with('/') {
        path.to_owned()
    } else {
        format!("{}{path}", &base[..base.rfind('/').map_or(0, |slash| slash + 1)])
    };
    let mut kept: Vec<&str> = Vec::new();
    for segment in whole.split('/').filter(|segment| *segment != ".") {
        match (segment, &kept[..]) {
            ("..", [""]) => {}
            ("..", [.., last]) if *last != ".." => drop(kept.pop()),
            _ => kept.push(segment),
        }
    }
    kept.join("/")
}

/// The link from the document at `base` to `target`: relative where both are paths from the same place.
pub fn link_to(base: &str, target: &str) -> String {
    let (base, target) = if is_url(target) { return target.to_owned() } else { (joined("", base), joined("", target)) };
    if is_url(&base) || base.starts_with('/') != target.starts_with('/') {
        return target;
    }
    let (from, to): (Vec<_>, Vec<_>) = (base.split('/').collect(), target.split('/').collect());
    let shared = from[..from.len() - 1].iter().zip(&to[..to.len() - 1]).take_while(|(a, b)| a == b).count();
    let up = "../".repeat(from.len() - 1 - shared);
    format!("{}{}", if up.is_empty() { "./" } else { &up }, to[shared..].join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_resolve_as_in_the_rfc() {
        // From section 5.4.
        for (href, expected) in [
            ("g", "http://a/b/c/g"),
            ("./g", "http://a/b/c/g"),
            ("/g", "http://a/g"),
            ("//g", "http://g"),
            ("?y", "http://a/b/c/d;p?y"),
            ("g?y/../x", "http://a/b/c/g?y/../x"),
            ("../../g", "http://a/g"),
            ("../../../../g", "http://a/g"),
        ] {
            assert_eq!(resolve("http://a/b/c/d;p?q", href).unwrap(), expected);
        }
        assert_eq!(resolve("https://a/b", "file:///c"), None);
    }

    #[test]
    fn a_link_leads_to_its_target() {
        for (base, target, link) in [
            ("stac/farm/a/a.json", "out/ndvi.tif", "../../../out/ndvi.tif"),
            ("stac/catalog.json", "stac/farm/collection.json", "./farm/collection.json"),
            ("items.json", "/data/a.tif", "/data/a.tif"),
        ] {
            assert_eq!((link_to(base, target).as_str(), resolve(base, link).unwrap().as_str()), (link, target));
        }
    }
}
