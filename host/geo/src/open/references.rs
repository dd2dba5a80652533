//! The other files that a dataset names: VRT sources, external overviews and geolocation arrays.
//!
//! GDAL's file system already refuses what lies outside. Looking first gives a plain error instead of a late
//! read failure, stops the names that a library would fetch by itself, and finds the files to fingerprint.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use gdal::Dataset;
use gdal_sys::{CPLXMLNode, CPLXMLNodeType};
use geowarrant_protocol::{Error, Result, bail, clip, err};
use geowarrant_workspace::{CheckedPath, sidecars};

use super::{damaged, hdf};
use crate::ffi;
use crate::reach::{is_sandboxed, scratch, workspace};

const MAX_VRT_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 16;
const SOURCE_ELEMENTS: &[&str] = &["sourcefilename", "sourcedataset", "destinationdataset", "srcdatasource", "dempath"];
const SOURCE_METADATA: &[(&str, &str)] =
    &[("OVERVIEWS", "OVERVIEW_FILE"), ("GEOLOCATION", "X_DATASET"), ("GEOLOCATION", "Y_DATASET")];
const ARCHIVE_PREFIXES: &[&str] = &["/vsizip/", "/vsigzip/", "/vsitar/"];

/// Refuses a dataset that refers to anything outside the workspace. Returns the files that it refers to.
pub fn check(input: &CheckedPath, name: &str) -> Result<Vec<CheckedPath>> {
    let mut walk = Walk { input, seen: HashSet::new(), files: Vec::new() };
    walk.dataset(name, 0)?;
    Ok(walk.files)
}

pub fn check_metadata(input: &CheckedPath, dataset: &Dataset) -> Result<()> {
    use gdal::Metadata;
    let mut walk = Walk { input, seen: HashSet::new(), files: Vec::new() };
    let folder = input.absolute().with_file_name("");
    for (domain, key) in SOURCE_METADATA {
        if let (Some(source), _) = ffi::listen(|| dataset.metadata_item(key, domain)) {
            walk.source(source.trim_start_matches(":::BASE:::"), &folder, 1)?;
        }
    }
    Ok(())
}

struct Walk<'a> {
    input: &'a CheckedPath,
    seen: HashSet<String>,
    files: Vec<CheckedPath>,
}

impl Walk<'_> {
    fn dataset(&mut self, name: &str, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(damaged(self.input, &format!("its VRTs nest more than {MAX_DEPTH} deep")));
        }
        if !self.seen.insert(name.to_owned()) {
            return Ok(());
        }
        let folder = Path::new(name).parent().unwrap_or(Path::new(""));
        // Any of these may be a VRT, whatever it is called.
        for suffix in ["", ".ovr", ".OVR", ".msk", ".MSK"] {
            self.refuse_external_storage(&format!("{name}{suffix}"))?;
            let Some(xml) = vrt_text(&format!("{name}{suffix}")) else { continue };
            if xml.is_empty() {
                bail!(
                    "limit_exceeded",
                    "{} is, or uses, a VRT of over {} MiB. Split it.",
                    self.input,
                    MAX_VRT_BYTES >> 20
                );
            }
            for element in elements(&xml).ok_or_else(|| damaged(self.input, "its XML is malformed"))? {
                self.element(&element, folder, depth)?;
            }
        }
        Ok(())
    }

    fn refuse_external_storage(&self, name: &str) -> Result<()> {
        let verdict = match self.on_disk(name) {
            Some(path) => hdf::reaches_elsewhere(&path),
            None => self.within_archive(name)?,
        };
        let cause = match verdict {
            Some(true) => {
                "keeps values in other files, which could lie anywhere. Save it as one file, as nccopy or h5repack does"
            }
            None if !is_sandboxed() => {
                "is an HDF5 or NetCDF-4 file that could keep values in other files, and without the OS sandbox that cannot be ruled out here. Save it as GeoTIFF or classic NetCDF"
            }
            _ => return Ok(()),
        };
        Err(err!("outside_workspace", "{}, or a file that it uses, {cause}.", self.input))
    }

    fn on_disk(&self, name: &str) -> Option<CheckedPath> {
        (!name.starts_with("/vsi"))
            .then(|| workspace().locate(name.as_ref()).or_else(|| scratch().locate(name.as_ref())))?
    }

    /// The libraries can look only into a file of its own.
    fn within_archive(&self, name: &str) -> Result<Option<bool>> {
        let is_packed = ARCHIVE_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        if !is_packed || !read_start(name, 1 << 16).is_some_and(|start| hdf::is_hdf(&start)) {
            return Ok(Some(false));
        }
        let copy = tempfile::NamedTempFile::new().map_err(|cause| Error::io("make a temporary file", &cause))?;
        let (from, to) = (ffi::c_string(name)?, ffi::c_string(copy.path().to_string_lossy())?);
        // SAFETY: both names are C strings.
        match ffi::listen(|| unsafe { gdal_sys::CPLCopyFile(to.as_ptr(), from.as_ptr()) }) {
            (0, _) => Ok(scratch().locate(copy.path()).and_then(|copy| hdf::reaches_elsewhere(&copy))),
            (_, complaints) => Err(damaged(self.input, &complaints.cause())),
        }
    }

    fn element(&mut self, element: &Element, folder: &Path, depth: usize) -> Result<()> {
        if element.name == "srcsql" {
            return Err(self.refusal("an SQL statement (SrcSQL), which could read any file"));
        }
        let attribute = |name| element.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str());
        let is_source_item =
            attribute("key").is_some_and(|key| SOURCE_METADATA.iter().any(|(_, name)| name.eq_ignore_ascii_case(key)));
        if !is_source_item && !SOURCE_ELEMENTS.contains(&element.name.as_str()) {
            return Ok(());
        }
        let beside_vrt =
            attribute("relativetovrt").is_some_and(|flag| !["0", "false", "no"].contains(&&*flag.to_lowercase()));
        let base = if beside_vrt { folder } else { Path::new("") };
        self.source(&element.text, base, depth + 1)
    }

    fn source(&mut self, source: &str, base: &Path, depth: usize) -> Result<()> {
        let file = file_in(source);
        let joined = base.join(file);
        let mut plain = &*joined.to_string_lossy();
        while let Some(inner) = ARCHIVE_PREFIXES.iter().find_map(|prefix| plain.strip_prefix(prefix)) {
            plain = inner;
        }
        let plain = PathBuf::from(plain.replace(['{', '}'], ""));
        // A remote file's author knows nothing of the files here.
        let is_local = !source.contains("://") && !source.contains('<') && self.input.origin().is_none();
        let found = workspace().locate(&plain).filter(|_| is_local).ok_or_else(|| self.refusal(&clip(source, 200)))?;
        let in_archive = joined.starts_with("/vsizip") || joined.starts_with("/vsitar");
        let archive = found.ancestors().find(|above| in_archive && above.metadata().is_ok_and(|m| m.is_file()));
        let on_disk = archive.unwrap_or(found);
        if !on_disk.exists() {
            bail!(
                "not_found",
                "{} refers to {}, which does not exist. Restore that file, or correct the reference.",
                self.input,
                clip(source, 200)
            );
        }
        self.files.extend(sidecars::existing(&on_disk));
        // A link is listed under its own name too, since it can be pointed elsewhere.
        let folder = plain.parent().and_then(|folder| workspace().locate(folder));
        self.files.extend(folder.zip(plain.file_name()).map(|(folder, name)| folder.child(&name.to_string_lossy())));
        self.dataset(&joined.to_string_lossy(), depth)
    }

    fn refusal(&self, what: &str) -> Error {
        err!(
            "outside_workspace",
            "{} (or a sidecar of it) refers to {what}. Only files inside the workspace that are not hidden can be read: copy the data there and refer to the copy.",
            self.input
        )
    }
}

/// The file in a name such as `NETCDF:"a.nc":sst`, `GPKG:a.gpkg:table` or `GTIFF_DIR:2:a.tif`.
fn file_in(source: &str) -> &str {
    let is_driver = |word: &str| word.len() > 1 && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match source.split_once(':') {
        Some((driver, rest)) if is_driver(driver) => match rest.split('"').nth(1) {
            Some(quoted) => quoted,
            None => rest.split(':').find(|part| part.contains(['/', '.'])).unwrap_or(rest),
        },
        _ => source,
    }
}

/// The text of a file that GDAL would take for a VRT. One that is too large comes back empty.
fn vrt_text(name: &str) -> Option<String> {
    let head = read_start(name, 1025)?;
    let head = String::from_utf8_lossy(&head);
    if !head.contains("<VRTDataset") && !head.contains("<OGRVRTDataSource") {
        return None;
    }
    let whole = read_start(name, MAX_VRT_BYTES).filter(|text| text.len() < MAX_VRT_BYTES);
    Some(String::from_utf8_lossy(&whole.unwrap_or_default()).into_owned())
}

/// Reads through GDAL, so that members of archives are seen too.
fn read_start(name: &str, limit: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    ffi::listen(|| ffi::VirtualFile::open(name)?.take(limit as u64).read_to_end(&mut bytes).ok()).0.map(|_| bytes)
}

/// Names are in lower case, because GDAL matches them in any.
struct Element {
    name: String,
    text: String,
    attributes: Vec<(String, String)>,
}

/// Uses GDAL's own parser, so that both read the same thing. GDAL takes an attribute in place of an element, so those are listed too.
fn elements(xml: &str) -> Option<Vec<Element>> {
    fn siblings(first: Option<&CPLXMLNode>) -> impl Iterator<Item = &CPLXMLNode> {
        // SAFETY: a node's links are null or nodes of the same tree.
        std::iter::successors(first, |node| unsafe { node.psNext.as_ref() })
    }
    fn children(node: &CPLXMLNode, kind: CPLXMLNodeType::Type) -> impl Iterator<Item = &CPLXMLNode> {
        // SAFETY: as above.
        siblings(unsafe { node.psChild.as_ref() }).filter(move |child| child.eType == kind)
    }
    // SAFETY: a node's value is a C string.
    let value = |node: &CPLXMLNode| unsafe { ffi::text(node.pszValue) }.unwrap_or_default();
    let text = |node: &CPLXMLNode| children(node, CPLXMLNodeType::CXT_Text).map(value).collect::<String>();

    let xml = ffi::c_string(xml).ok()?;
    // SAFETY: the text is a C string.
    let (tree, _) = ffi::listen(|| unsafe { gdal_sys::CPLParseXMLString(xml.as_ptr()) });
    // SAFETY: the tree lives until it is destroyed below.
    let mut pending: Vec<_> = siblings(Some(unsafe { tree.as_ref() }?)).collect();
    let mut found = Vec::new();
    while let Some(node) = pending.pop() {
        let attributes = || children(node, CPLXMLNodeType::CXT_Attribute);
        found.push(Element {
            name: value(node).to_lowercase(),
            text: text(node),
            attributes: attributes().map(|attribute| (value(attribute).to_lowercase(), text(attribute))).collect(),
        });
        pending.extend(children(node, CPLXMLNodeType::CXT_Element).chain(attributes()));
    }
    // SAFETY: no reference into the tree remains.
    unsafe { gdal_sys::CPLDestroyXMLNode(tree) };
    Some(found)
}
