//! KML. GDAL puts an attribute called `name`, `visibility` and the like into the field of the placemark's own element, over its value.

use geowarrant_protocol::{Result, Warning};
use geowarrant_workspace::CheckedPath;

use super::{Found, copy_of, range_in, spliced, text_of};
use crate::Context;
use crate::open::Kind;
use crate::open::archive::Archive;

/// Their fields have types of their own.
const TYPED: &[&str] = &["visibility", "begin", "end", "timestamp", "extrude", "tessellate", "draworder"];
/// Each with what shows that a placemark has its own.
const TEXTS: &[(&str, &str)] = &[
    ("name", "<name>"),
    ("description", "<description>"),
    ("snippet", "<snippet"),
    ("altitudemode", "altitudeMode>"),
    ("icon", "<Icon>"),
];

pub fn mend(found: Found, path: &CheckedPath, context: &Context) -> Result<Found> {
    let document = |archive: Archive| match &archive.members(Kind::Vector).ok()?[0][..] {
        [only] => archive.unpack(only, &context.unpackings).ok(),
        _ => None,
    };
    let unpacked = Archive::open(path)?.and_then(document);
    let Some(text) = text_of(unpacked.as_ref().map_or(path, |unpacked| &unpacked.path)) else { return Ok(found) };
    let placemarks = || text.split("<Placemark").skip(1).filter_map(|rest| rest.split("</Placemark").next());
    let mut taken = Vec::from_iter(
        TEXTS.iter().filter(|(_, sign)| placemarks().any(|own| own.contains(sign))).map(|(name, _)| *name),
    );
    taken.extend(placemarks().any(|own| own.split('>').next().is_some_and(|tag| tag.contains("id="))).then_some("id"));
    let tags = text
        .split('<')
        .filter_map(|rest| rest.split('>').next())
        .filter(|tag| ["Data ", "SimpleData ", "SimpleField "].iter().any(|start| tag.starts_with(start)));
    let names = Vec::from_iter(tags.filter_map(|tag| tag.split_once("name=")?.1.split(['"', '\'']).nth(1)));
    let clashing = names.iter().filter(|name| TYPED.iter().chain(&taken).any(|own| own.eq_ignore_ascii_case(name)));
    let mut renamed = std::collections::BTreeMap::new();
    let free = |name: &str| {
        (2..).map(|number| format!("{name}_{number}")).find(|new| !names.contains(&new.as_str())).unwrap_or_default()
    };
    let edits = Vec::from_iter(
        clashing.map(|name| (range_in(&text, name), renamed.entry(*name).or_insert_with(|| free(name)).clone())),
    );
    if edits.is_empty() {
        return Ok(found);
    }
    let mut found =
        found.reopen_from(copy_of(path, &format!("{}.kml", path.stem()), spliced(&text, edits).as_bytes())?)?;
    let changes = Vec::from_iter(renamed.iter().map(|(old, new)| format!("{old} is {new}"))).join(", ");
    found.notes.push(Warning {
        code: "field_renamed".to_owned(),
        message: format!("KML's own elements take these names in {path}, so {changes}."),
    });
    Ok(found)
}
