//! Matching a URI against a template of `{variable}`s, perhaps ending in `{?a,b}` (RFC 6570).

use percent_encoding::percent_decode_str;

use crate::Object;

/// The variables and query parameters. With `loosely`, a variable may hold a `/` that should have been `%2F`.
pub fn variables(template: &str, uri: &str, loosely: bool) -> Option<Object> {
    let (path, query) = uri.split_once('?').unwrap_or((uri, ""));
    let mut found = Object::new();
    for (name, value) in
        query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "true")))
    {
        found.extend((!value.is_empty()).then(|| (decode(name), decode(value).into())));
    }
    take(template.split("{?").next()?, path, loosely, &mut found).then_some(found)
}

/// A variable takes as much as it can, so that a file may have a folder named like the rest of the template.
fn take(template: &str, path: &str, loosely: bool, found: &mut Object) -> bool {
    let Some((literal, (name, after))) =
        template.split_once('{').and_then(|(literal, rest)| Some((literal, rest.split_once('}')?)))
    else {
        return template == path;
    };
    let Some(path) = path.strip_prefix(literal) else { return false };
    let follower = after.split('{').next().unwrap_or_default();
    let ends: Vec<usize> =
        if after.is_empty() { vec![path.len()] } else { path.rmatch_indices(follower).map(|(end, _)| end).collect() };
    ends.into_iter().any(|end| {
        let value = &path[..end];
        let fits = !value.is_empty() && (loosely || !value.contains('/')) && take(after, &path[end..], false, found);
        found.extend(fits.then(|| (name.to_owned(), decode(value).into())));
        fits
    })
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::variables;

    #[test]
    fn variables_are_decoded_and_may_hold_slashes_only_loosely() {
        let template = "metadata://{file}/bands/{_dummy}{?include_statistics}";
        let read = |uri, loosely| json!(variables(template, uri, loosely));
        assert_eq!(
            read("metadata://a%2Fb%20c.tif/bands/x?include_statistics=true", false),
            json!({"include_statistics": "true", "file": "a/b c.tif", "_dummy": "x"})
        );
        assert_eq!(read("metadata://a/bands/b.tif/bands/x", false), json!(null));
        assert_eq!(read("metadata://a/bands/b.tif/bands/x", true)["file"], "a/bands/b.tif");
        assert_eq!(read("metadata:///bands/x", true), json!(null));
        assert_eq!(read("metadata://a.tif/raster", true), json!(null));
    }
}
