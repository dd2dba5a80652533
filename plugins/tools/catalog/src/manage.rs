//! `workspace_manage`.

use geowarrant_kit::catalog;
use geowarrant_kit::filing::{self, Discarded, Place};
use geowarrant_kit::prelude::*;

use crate::file::File;

const MOST_SEARCHED: usize = 200;
const MAX_VRT_BYTES: u64 = 4 << 20;

/// Copy, move, delete or restore a whole dataset, with its sidecars and provenance. delete goes to a bounded trash.
#[input]
pub struct WorkspaceManage {
    /// What to do. restore without uri lists the trash.
    action: Action,
    /// The dataset or folder. For restore, its old path or its trash_id.
    uri: Option<String>,
    /// For copy and move: the new path, or a folder.
    output: Option<String>,
    /// Put what is in the way into the trash.
    overwrite: Option<bool>,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Action {
    Copy,
    Move,
    Delete,
    Restore,
    CreateFolder,
}

#[output]
pub struct Done {
    /// What was done.
    action: Action,
    /// Where the dataset or folder now is, or was before a delete.
    #[field(omit_if_empty)]
    uri: Option<String>,
    /// The files that the dataset consists of.
    files: Vec<String>,
    /// After a delete: what restore takes.
    #[field(omit_if_empty)]
    trash_id: Option<String>,
    /// For restore without uri: each dataset in the trash, newest first, with trash_id, uri, deleted_at and size_bytes.
    #[field(omit_if_empty)]
    trash: Option<Vec<Value>>,
}

impl Tool for WorkspaceManage {
    const EDITS: bool = true;
    const TOOLSET: Option<&str> = Some("workspace");
    type Output = Done;

    fn run(&self) -> Result<Done> {
        let mut done = Done { action: self.action, uri: None, files: Vec::new(), trash_id: None, trash: None };
        if self.output.is_some() && !matches!(self.action, Action::Copy | Action::Move) {
            bail_argument!("Only copy and move take output. A dataset is restored to where it was.");
        }
        let Some(uri) = &self.uri else {
            let row = |entry: Discarded| json!({"trash_id": entry.id, "uri": entry.name, "deleted_at": entry.deleted_at, "size_bytes": entry.bytes});
            let mut rows = Vec::from_iter(filing::trash().into_iter().map(row));
            if let cut @ 1.. = report::fit(&mut rows, &mut { report::RESULT_BYTES }) {
                warning!("truncated", "{cut} older datasets are not listed. They can be restored by their paths.");
            }
            let listing = Done { trash: Some(rows), ..done };
            return (self.action == Action::Restore)
                .then_some(listing)
                .ok_or_else(|| Error::invalid_argument("Pass uri."));
        };
        let (name, mut files) = match self.action {
            Action::Copy | Action::Move => self.transfer(uri)?,
            Action::Restore => self.restore(uri)?,
            Action::CreateFolder => (filing::create_folder(uri).and_then(|()| filing::look(uri))?.name, Vec::new()),
            Action::Delete => match filing::look(uri)? {
                place if place.kind == "folder" => filing::remove_folder(uri).map(|()| (place.name, Vec::new()))?,
                place => {
                    let entry = whole_dataset(place).and_then(|_| filing::discard(uri))?;
                    warn_of_references(&entry.name)?;
                    done.trash_id = Some(entry.id);
                    (entry.name, entry.files)
                }
            },
        };
        report::fit(&mut files, &mut { report::RESULT_BYTES });
        Ok(Done { uri: Some(name), files, ..done })
    }
}

impl WorkspaceManage {
    fn transfer(&self, uri: &str) -> Result<(String, Vec<String>)> {
        let output = self.output.as_deref().ok_or_else(|| Error::invalid_argument("Pass output, the new path."))?;
        let source = whole_dataset(filing::look(uri)?)?;
        let is_folder = output.ends_with('/') || filing::look(output)?.kind == "folder";
        let file_name = source.name.split('?').next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        let output =
            if is_folder { format!("{}/{file_name}", output.trim_end_matches('/')) } else { output.to_owned() };
        let (place, own) = (filing::look(&output)?, File::named(file_name.to_owned()));
        let target = if place.kind == "nothing" { File::named(place.name) } else { whole_dataset(place)? };
        let is_alias =
            |pair: &[&str; 2]| pair.contains(&own.extension.as_str()) && pair.contains(&target.extension.as_str());
        let is_same = own.extension == target.extension
            || [["tif", "tiff"], ["jpg", "jpeg"], ["json", "geojson"]].iter().any(is_alias);
        if !is_same && own.format.is_some() {
            let remedy = "To change its format, use raster_convert or vector_convert";
            bail_argument!(
                "{} must end in .{}, since the files stay as they are. {remedy}.",
                target.name,
                own.extension
            );
        }
        let folder = |name: &str| name.rsplit_once('/').map(|(folder, _)| folder.to_owned());
        if own.extension == "vrt"
            && folder(&source.name) != folder(&target.name)
            && documents::read(uri)?.contains("relativeToVRT=\"1\"")
        {
            let remedy = "Keep it in its folder, or write its cells out with raster_convert";
            bail_argument!(
                "{} finds its sources by relative paths, which would lead elsewhere. {remedy}.",
                source.name
            );
        }
        let files = filing::transfer(uri, &output, self.action == Action::Copy, self.overwrite == Some(true))?;
        if self.action == Action::Move {
            warn_of_references(&source.name)?;
        }
        Ok((target.name, files))
    }

    /// The latest of that path.
    fn restore(&self, uri: &str) -> Result<(String, Vec<String>)> {
        let name = filing::look(uri).ok().map(|place| place.name);
        let entry = filing::trash().into_iter().find(|entry| entry.id == uri || Some(&entry.name) == name.as_ref());
        let missing =
            || err!("not_found", "The trash holds no {:?}. restore without uri lists it.", report::clip(uri, 200));
        let entry = entry.ok_or_else(missing)?;
        filing::restore(&entry.id, self.overwrite == Some(true)).map(|()| (entry.name, entry.files))
    }
}

fn whole_dataset(Place { name, kind, other }: Place) -> Result<File> {
    let other = other.unwrap_or_default();
    Err(match kind.as_str() {
        "dataset" => return Ok(File::named(name)),
        "sidecar" => {
            err_argument!("{name} is part of {other}, and goes where that goes. Name that.")
        }
        "link" => {
            err_argument!("{name} is a link to {other}. Name that, or handle the link yourself.")
        }
        "folder" => err!("is_folder", "{name} is a folder. Name its datasets one by one."),
        _ => err!("not_found", "{name} does not exist. workspace_list shows what does."),
    })
}

fn warn_of_references(gone: &str) -> Result<()> {
    let file_name = gone.rsplit('/').next().unwrap_or(gone);
    let is_searched =
        |file: &File| file.extension == "vrt" && file.name != gone && catalog::size(&file.name) < Some(MAX_VRT_BYTES);
    let names_it = |text: String| ['>', '/'].iter().any(|before| text.contains(&format!("{before}{file_name}<")));
    let files = File::all()?.into_iter().filter(is_searched).take(MOST_SEARCHED);
    for file in files.filter(|file| documents::read(&file.name).is_ok_and(names_it)).take(5) {
        warning!("still_referenced", "{} names a file {file_name}, and may no longer open.", file.name);
    }
    Ok(())
}
