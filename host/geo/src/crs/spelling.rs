//! From any spelling of a CRS to WKT, refusing those that would make PROJ open a file or a URL.

use geowarrant_protocol::{Result, bail, clip, err};

use super::proj;

const MAX_BYTES: usize = 32 << 10;
const OGC_PREFIXES: &[&str] = &["http://www.opengis.net/def/crs/", "https://www.opengis.net/def/crs/"];

pub fn to_wkt(text: &str) -> Result<String> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let unknown = |hint: &str| {
        err!(
            "unknown_crs",
            "{:?} is not a known CRS.{hint} Give a code such as EPSG:32633, an exact name, WKT or a PROJ string; paths and URLs are not read.",
            clip(text, 120)
        )
    };
    if text.len() > MAX_BYTES {
        return Err(unknown(&format!(" It is longer than {} KiB.", MAX_BYTES >> 10)));
    }
    let (definition, is_name) = definition(text);
    refuse_files(&definition)?;
    let (name, wkt) = proj::parse(&definition).ok_or_else(|| unknown(""))?;
    // PROJ takes any part of a name for the whole.
    let squeezed = |name: &str| name.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase();
    if is_name && squeezed(&name) != squeezed(text) {
        return Err(unknown(&format!(" The nearest name is {name:?}.")));
    }
    Ok(wkt)
}

/// What to give PROJ, and whether it is only a name.
fn definition(text: &str) -> (String, bool) {
    let is_word =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_+.:".contains(c));
    if let Some(path) = OGC_PREFIXES.iter().find_map(|prefix| text.strip_prefix(prefix))
        && let [authority, _version, code] = path.split('/').collect::<Vec<_>>()[..]
    {
        return (format!("{authority}:{code}"), false);
    }
    let code = text.strip_prefix("+init=").unwrap_or(text).to_uppercase();
    let definition = match code.split_once([':', ' ']).map(|(authority, code)| (authority, code.trim())) {
        _ if code.chars().all(|c| c.is_ascii_digit()) => format!("EPSG:{code}"),
        _ if ["WGS84", "CRS84", "CRS:84"].contains(&code.as_str()) => "EPSG:4326".to_owned(),
        Some(("URN", _)) => text.to_owned(),
        Some(("EPSG" | "ESRI", number)) if is_word(number) => format!("{}:{number}", &code[..4]),
        Some(_) if is_word(&code) => code,
        _ if text.contains(['[', '{']) => text.to_owned(),
        _ if text.contains("proj=") && !text.contains("type=crs") => format!("{text} +type=crs"),
        _ => return (text.to_owned(), !text.contains('=')),
    };
    (definition, false)
}

/// Grids may be named, and are then looked up in PROJ's own folders, but not given by path.
pub fn refuse_files(definition: &str) -> Result<()> {
    let packed: String = definition
        .to_lowercase()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .replace(" =", "=")
        .replace("= ", "=");
    let has_path = |value: &str| value.contains(['/', '\\', '~', '$']);
    let values_after = |key: &'static str, ends: &'static [char]| {
        packed.split(key).skip(1).map(move |rest| rest.split(ends).next().unwrap_or(rest))
    };
    let mut settings =
        ["grids=", "init=", "file=", "model="].into_iter().flat_map(|key| values_after(key, &[' ', ']']));
    let mut file_parameters = values_after("parameterfile[", &[']']).filter_map(|both| Some(both.split_once("\",")?.1));
    if settings.any(has_path) || file_parameters.any(has_path) {
        bail!(
            "outside_workspace",
            "The CRS names a file or URL (as a grid or an init file), which is not allowed. Use an authority code, or a grid that is installed with PROJ."
        );
    }
    Ok(())
}
