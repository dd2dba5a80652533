//! KML. GDAL puts an attribute called `name`, `visibility` and the like into the field of the placemark's own element, over its value.
//! Beside a schema, it drops the attributes that are not in it, and reads a text in a field of numbers as 0.
//! Of several rings in one `innerBoundaryIs` it keeps the last.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::ops::Range;

use encoding_rs::mem::{decode_latin1, encode_latin1_lossy};
use geowarrant_protocol::{Result, Warning};
use geowarrant_workspace::CheckedPath;

use super::xml_coordinates::{self, Dialect};
use super::{Found, copy_of, range_in, spliced};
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
    let source = unpacked.as_ref().map_or(path, |unpacked| &unpacked.path);
    let unread = xml_coordinates::check(source, path, Dialect::Kml)?;
    let mut found = mend_markup(found, source, path)?;
    found.notes.extend(unread);
    Ok(found)
}

fn mend_markup(found: Found, source: &CheckedPath, path: &CheckedPath) -> Result<Found> {
    let mut bytes = Vec::new();
    let Ok(_) = source.open().and_then(|mut file| file.read_to_end(&mut bytes)) else { return Ok(found) };
    // Only markup is edited, so text in an older encoding passes through with a character for each byte.
    let (text, is_utf8) = match str::from_utf8(&bytes) {
        Ok(text) => (text.into(), true),
        Err(_) => (decode_latin1(&bytes), false),
    };
    let is_mixed = text.contains("<SchemaData") && text.contains("<Data ");
    let text = if is_mixed { text.split_inclusive("</Placemark>").map(all_in_schema).collect() } else { text };
    let placemarks = || text.split("<Placemark").skip(1).filter_map(|rest| rest.split("</Placemark").next());
    let mut taken = Vec::from_iter(
        TEXTS.iter().filter(|(_, sign)| placemarks().any(|own| own.contains(sign))).map(|(name, _)| *name),
    );
    taken.extend(placemarks().any(|own| own.split('>').next().is_some_and(|tag| tag.contains("id="))).then_some("id"));
    let tags = text
        .split('<')
        .filter_map(|rest| rest.split('>').next())
        .filter(|tag| ["Data ", "SimpleData ", "SimpleField "].iter().any(|start| tag.starts_with(start)));
    let names = Vec::from_iter(tags.filter_map(|tag| attribute(tag, "name=")));
    let clashing = names.iter().filter(|name| TYPED.iter().chain(&taken).any(|own| own.eq_ignore_ascii_case(name)));
    let mut renamed = BTreeMap::new();
    let free = |name: &str| {
        (2..).map(|number| format!("{name}_{number}")).find(|new| !names.contains(&new.as_str())).unwrap_or_default()
    };
    let mut edits = Vec::from_iter(
        clashing.map(|name| (range_in(&text, name), renamed.entry(*name).or_insert_with(|| free(name)).clone())),
    );
    edits.extend(complete_schemas(&text, &renamed));
    edits.extend(separate_holes(&text));
    if edits.is_empty() && !is_mixed {
        return Ok(found);
    }
    let mended = spliced(&text, edits);
    let mended = if is_utf8 { mended.as_bytes().into() } else { encode_latin1_lossy(&mended) };
    let mut found = found.reopen_from(copy_of(path, &format!("{}.kml", path.stem()), &mended)?)?;
    if renamed.is_empty() {
        return Ok(found);
    }
    let changes = Vec::from_iter(renamed.iter().map(|(old, new)| format!("{old} is {new}"))).join(", ");
    found.notes.push(Warning {
        code: "field_renamed".to_owned(),
        message: format!("KML's own elements take these names in {path}, so {changes}."),
    });
    Ok(found)
}

fn attribute<'a>(tag: &'a str, start: &str) -> Option<&'a str> {
    tag.split_once(start)?.1.split(['"', '\'']).nth(1)
}

/// The edits that give each hole an `innerBoundaryIs` of its own.
fn separate_holes(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    let boundaries = text.split("<innerBoundaryIs>").skip(1).filter_map(|rest| rest.split_once("</innerBoundaryIs>"));
    let later_rings = boundaries.flat_map(|(rings, _)| rings.matches("<LinearRing").skip(1));
    later_rings.map(|ring| (range_in(text, &ring[..0]), "</innerBoundaryIs><innerBoundaryIs>".to_owned()))
}

/// A placemark with each `Data` element as `SchemaData` like its own, where it has both.
fn all_in_schema(text: &str) -> String {
    let Some((schema, _)) = text.split_once("<SchemaData").and_then(|(_, rest)| rest.split_once('>')) else {
        return text.to_owned();
    };
    let mut parts = text.split("<Data ");
    let start = parts.next().unwrap_or_default().to_owned();
    let moved = |part: &str| {
        let (element, rest) = part.split_once("</Data>")?;
        let (tag, value) = (element.split_once('>')?.0, element.split_once("<value>")?.1.rsplit_once("</value>")?.0);
        (!tag.ends_with('/'))
            .then(|| format!("<SchemaData{schema}><SimpleData {tag}>{value}</SimpleData></SchemaData>{rest}"))
    };
    parts.fold(start, |all, part| all + &moved(part).unwrap_or_else(|| format!("<Data {part}")))
}

/// The edits that give every attribute a field which can hold it.
fn complete_schemas(text: &str, renamed: &BTreeMap<&str, String>) -> Vec<(Range<usize>, String)> {
    let elements = |start: &'static str| {
        text.split('<').filter(move |rest| rest.starts_with(start)).filter_map(|rest| rest.split_once('>'))
    };
    let [mut undeclared, mut wordy, mut wide] = [const { BTreeSet::new() }; 3];
    for (name, value) in elements("Data ")
        .chain(elements("SimpleData "))
        .filter_map(|(tag, value)| Some((attribute(tag, "name=")?, value.trim())))
    {
        undeclared.insert(name);
        // A real holds 15 digits of a whole number.
        let is_long = value.len() > 15 && value.bytes().all(|digit| digit.is_ascii_digit());
        wordy.extend((is_long || (!value.is_empty() && value.parse::<f64>().is_err())).then_some(name));
        wide.extend((!value.is_empty() && value.parse::<i32>().is_err()).then_some(name));
    }
    let mut edits = Vec::new();
    for (name, kind) in
        elements("SimpleField ").filter_map(|(tag, _)| Some((attribute(tag, "name=")?, attribute(tag, "type="))))
    {
        undeclared.remove(name);
        let wider = match kind {
            Some("int" | "uint" | "short" | "ushort" | "float" | "double") if wordy.contains(name) => "string",
            Some("int" | "uint" | "short" | "ushort") if wide.contains(name) => "double",
            _ => continue,
        };
        edits.extend(kind.map(|kind| (range_in(text, kind), wider.to_owned())));
    }
    let field = |name: &&str| {
        format!("<SimpleField name=\"{}\" type=\"string\"/>", renamed.get(name).map_or(*name, String::as_str))
    };
    let fields = String::from_iter(undeclared.iter().map(field));
    edits
        .extend(text.match_indices("</Schema>").filter(|_| !fields.is_empty()).map(|(at, _)| (at..at, fields.clone())));
    edits
}
