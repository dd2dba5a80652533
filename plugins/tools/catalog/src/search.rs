//! `workspace_list`.

use std::collections::HashSet;

use geowarrant_kit::catalog;
use geowarrant_kit::prelude::*;
use geowarrant_kit::search::{Document, matching};
use glob::{MatchOptions, Pattern};

use crate::facts::{Facts, Memory, in_degrees, unwrapped};
use crate::file::File;
use crate::scenes::{Summary, summary};

/// Find datasets in the workspaces, where relative paths start. A shapefile is one entry.
#[input]
pub struct WorkspaceList {
    /// Words to rank by, in paths, layers, bands and fields.
    query: Option<String>,
    /// List only what lies beneath this folder.
    folder: Option<String>,
    /// A pattern for paths, as *.tif or scenes/**/B0[48].jp2.
    glob: Option<String>,
    /// The kind of dataset. Default: all but other.
    kind: Option<Kind>,
    /// Only datasets in this CRS.
    crs: Option<String>,
    /// Only datasets that meet [west, south, east, north].
    bounds: Option<[f64; 4]>,
    /// The CRS of bounds. Default EPSG:4326.
    geometry_crs: Option<String>,
    /// Sum up the datasets' dates, grids, bands and extent.
    summary: Option<bool>,
    #[arg(flatten)]
    page: Page,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Raster,
    Vector,
    Table,
    Other,
}

#[output]
pub struct Listing {
    /// How many match.
    total: u64,
    /// Each has uri, kind, size_bytes over all its files, modified_at, and what its header says: driver, crs, bounds_wgs84, shape
    /// (columns, rows, bands), dtype, resolution, feature_count, geometry_type, layers, names (of bands or fields), date, or error.
    /// A large file without a header has is_unread instead.
    datasets: Vec<Value>,
    /// Where the next page begins.
    next_offset: Option<u64>,
    /// Totals of all datasets that match.
    #[field(omit_if_empty)]
    summary: Option<Summary>,
}

impl Tool for WorkspaceList {
    const TOOLSET: Option<&str> = Some("core");
    type Output = Listing;

    fn run(&self) -> Result<Listing> {
        let (crs, area) = (self.crs.as_deref().map(Crs::parse).transpose()?.map(|crs| crs.short_text()), self.area()?);
        let (mut memory, mut found, mut unread) = (Memory::default(), Vec::new(), 0);
        // A file that was passed over would be missing from these answers.
        memory.is_thorough = crs.is_some() || area.is_some() || self.kind == Some(Kind::Table);
        let is_asked = self.query.is_some() || crs.is_some() || area.is_some() || self.summary == Some(true);
        for file in self.candidates()? {
            // The extension of these does not tell their kind.
            let is_unclear = file.is_unclear() || (self.kind.is_some() && file.kind == "vector");
            let facts = if is_asked || is_unclear { memory.facts(&file)? } else { None };
            unread += usize::from(facts.is_none() && (is_asked || is_unclear));
            let kind = facts.as_ref().map_or(file.kind, |facts| &facts.kind);
            let is_wanted = self.kind.map_or(kind != "other", |wanted| json!(wanted) == kind)
                && crs.iter().all(|crs| facts.iter().any(|facts| facts.crs.contains(crs)))
                && area.iter().all(|area| facts.iter().filter_map(Facts::bounds).any(|own| meet(&own, area)));
            found.extend(is_wanted.then_some((file, facts)));
        }
        if unread > 0 {
            warning!(
                "truncated",
                "{unread} datasets were not opened, so the answer may lack some. Repeat the call to go on, or pass folder or glob."
            );
        }
        if let Some(query) = &self.query {
            found = matching(found, query, document);
        }
        let summary = (self.summary == Some(true)).then(|| summary(&found));
        let (total, rows, mut datasets) =
            (found.len() as u64, self.page.rows(if summary.is_some() { 5 } else { 30 }), Vec::new());
        for (file, facts) in found.into_iter().take(rows.end as usize).skip(rows.start as usize) {
            datasets.extend(entry(&file, facts.map_or_else(|| memory.facts(&file), |facts| Ok(Some(facts)))?));
        }
        memory.save();
        // The host spells out the paths of other workspaces.
        let next_offset =
            self.page.finish(&mut datasets, total, report::RESULT_BYTES * 4 / 5 - report::size_of(&summary));
        Ok(Listing { total, datasets, next_offset, summary })
    }
}

impl WorkspaceList {
    /// By their names alone.
    fn candidates(&self) -> Result<Vec<File>> {
        let mut files = File::all()?;
        if self.kind == Some(Kind::Other) {
            let datasets = files.iter().filter(|file| file.format.is_some());
            let sidecars: HashSet<String> =
                datasets.flat_map(|file| catalog::parts(&file.name).into_iter().skip(1)).collect();
            files.retain(|file| !sidecars.contains(&file.name));
        } else {
            files.retain(|file| file.format.is_some());
        }
        let folder = self.folder.as_deref().map(geowarrant_kit::documents::admit).transpose()?;
        let is_first = |folder: &String| catalog::workspaces().first() == Some(folder);
        let within = |file: &File| match &folder {
            None => Some(file.relative().to_owned()),
            Some(folder) if is_first(folder) => (file.relative() == file.name).then(|| file.name.clone()),
            Some(folder) => Some(
                file.name
                    .strip_prefix(folder.trim_end_matches("/.").trim_end_matches('/'))?
                    .strip_prefix('/')?
                    .to_owned(),
            ),
        };
        let unreadable = |cause| err_argument!("glob cannot be read: {cause}. Use *, **, ? and [abc].");
        let pattern = self
            .glob
            .as_deref()
            .map(|text| Pattern::new(text.trim_start_matches("./")))
            .transpose()
            .map_err(unreadable)?;
        let options = MatchOptions { case_sensitive: false, require_literal_separator: true, ..MatchOptions::new() };
        let fits = |path: String| {
            let part = |pattern: &Pattern| {
                if pattern.as_str().contains('/') { &path[..] } else { path.rsplit('/').next().unwrap_or_default() }
            };
            pattern.iter().all(|pattern| pattern.matches_with(part(pattern), options))
        };
        files.retain(|file| within(file).is_some_and(fits));
        Ok(files)
    }

    /// In WGS 84.
    fn area(&self) -> Result<Option<Bounds>> {
        let Some([west, south, east, north]) = self.bounds else { return Ok(None) };
        let (bounds, crs) =
            (Bounds::new(west, south, east, north), self.geometry_crs.as_deref().map(Crs::parse).transpose()?);
        let area = match crs.filter(|crs| crs.text() != "EPSG:4326") {
            Some(crs) => in_degrees(&bounds, &crs),
            None => Some(bounds).filter(|_| south >= -90.0 && north <= 90.0 && west.abs().max(east.abs()) <= 360.0),
        };
        let nowhere = || {
            Error::invalid_argument(
                "bounds are no place on the Earth. Give west, south, east, north, and geometry_crs unless they are degrees.",
            )
        };
        area.filter(|_| south <= north).map(Some).ok_or_else(nowhere)
    }
}

/// Either may cross the antimeridian.
fn meet(first: &Bounds, second: &Bounds) -> bool {
    let [first, second] = [first, second].map(unwrapped);
    [-360.0, 0.0, 360.0].iter().any(|turn| first.shifted(*turn).meets(&second))
}

fn document((file, facts): &(File, Option<Facts>)) -> Document {
    let (folder, name) = file.relative().rsplit_once('/').unwrap_or(("", file.relative()));
    let Facts { kind, layers, names, crs, geometry_type, .. } = facts.clone().unwrap_or_default();
    let rest =
        format!("{kind} {} {} {}", file.format.unwrap_or_default(), crs.join(" "), geometry_type.unwrap_or_default());
    Document::new([name, &format!("{folder} {}", layers.join(" ")), &names.join(" "), &rest])
}

/// Without what it lacks.
fn entry(file: &File, facts: Option<Facts>) -> Option<Value> {
    let (dataset, parts) = (file.admit()?, catalog::parts(&file.name));
    let uri = if file.name.starts_with("[workspace ") { json!(dataset.path()) } else { json!(file.name) };
    let bytes: u64 = parts.iter().filter_map(|part| catalog::size(part)).sum();
    let modified = catalog::modified(&file.name).and_then(|time| Some(format!("{}Z", time.get(..19)?)));
    let mut entry = json!({"uri": uri, "kind": file.kind, "size_bytes": bytes, "file_count": Some(parts.len()).filter(|count| *count > 1), "modified_at": modified});
    let members = entry.as_object_mut()?;
    if let Some(mut facts) = facts {
        facts.bounds_wgs84 = facts.bounds_wgs84.map(|bounds| bounds.map(|edge| (edge * 1e5).round() / 1e5));
        facts.names.truncate(12);
        members.append(json!(facts).as_object_mut()?);
    }
    members.retain(|_, value| !value.is_null() && *value != json!([]));
    Some(entry)
}
