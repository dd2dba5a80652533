//! The `filing` import.

use geowarrant_geo::{Staged, content};
use geowarrant_protocol::{Error, Event, Result, bail, bail_argument, clip, err};
use geowarrant_workspace::store::{Reason, Trash, TrashEntry};
use geowarrant_workspace::{CheckedPath, Delivery, sidecars};

use super::bindings::geowarrant::plugin::filing::{Discarded, Host, Place};
use super::{Answer, Guest};

impl Host for Guest {
    fn look(&mut self, path: String) -> Answer<Place> {
        let place = |found: &CheckedPath, kind: &str, other: Option<CheckedPath>| Place {
            name: found.to_string(),
            kind: kind.to_owned(),
            other: other.map(|other| other.to_string()),
        };
        let workspace = &self.call.host.workspace;
        let found = match workspace.resolve(&path) {
            Ok(found) => found,
            Err(_) if !self.call.is_remote(&path) => self.call.resolve_input(&path, None)?,
            Err(error) => return Err(error.into()),
        };
        Ok(match (workspace.link_at(&path), sidecars::owner(&found)) {
            (Some(link), _) => place(&link, "link", Some(found)),
            _ if !found.exists() => place(&found, "nothing", None),
            (_, Some(owner)) => place(&found, "sidecar", Some(owner)),
            _ if found.is_file() || sidecars::is_folder_format(&found) => place(&found, "dataset", None),
            _ => place(&found, "folder", None),
        })
    }

    fn transfer(&mut self, source: String, target: String, keep_source: bool, overwrite: bool) -> Answer<Vec<String>> {
        let source = match keep_source && !self.call.is_remote(&source) {
            true => self.call.resolve_input(&source, None)?,
            false => self.alterable(&source)?,
        };
        self.alterable(&target)?;
        let target = self.call.host.workspace.output(&target)?;
        let (parts, in_the_way) = (whole_dataset(&source)?, sidecars::belongings(&target));
        if in_the_way.iter().any(|file| *file == source || file.is_same_file(&source)) {
            bail_argument!("{target} is {source} itself. Choose another output.");
        }
        let delivery = if overwrite { Delivery::Replace } else { Delivery::New };
        delivery.check(&target).map_err(|error| self.with_its_parts(error, &target))?;

        let (staged, mut names) = (Staged::plain(target.clone(), delivery)?, Vec::new());
        let leaving = if keep_source { Vec::new() } else { sidecars::own_belongings(&source) };
        for part in &parts {
            let name = sidecars::renamed(part, &source, &target);
            let copy = staged.stage.files().child(&name);
            part.duplicate(&copy, leaving.contains(part), &self.control)?;
            names.push(target.sibling(&name).to_string());
        }
        let mut going = leaving;
        if overwrite && !in_the_way.is_empty() {
            let replaced =
                |file: &CheckedPath| names.contains(&file.to_string()) || sidecars::candidates(&target).contains(file);
            going.extend(sidecars::own_belongings(&target).into_iter().filter(|file| !replaced(file)));
        }
        going.retain(|file| !names.contains(&file.to_string()));
        // Linking changes a file's stamp, so they are taken last.
        self.effects.removed.extend(going.into_iter().filter_map(|file| file.stamp().map(|stamp| (file, stamp))));
        self.take_as_input(source);
        self.hand_over(staged);
        Ok(names)
    }

    fn discard(&mut self, path: String) -> Answer<Discarded> {
        let dataset = self.alterable(&path)?;
        whole_dataset(&dataset)?;
        Ok(discarded(self.deleted(&dataset)?))
    }

    fn trash(&mut self) -> wasmtime::Result<Vec<Discarded>> {
        Ok(self.trashed().into_iter().map(discarded).collect())
    }

    fn restore(&mut self, id: String, overwrite: bool) -> Answer<()> {
        let missing = || err!("not_found", "The trash holds nothing under {:?}.", clip(&id, 60));
        let entry = self.trashed().into_iter().find(|entry| entry.id == id).ok_or_else(missing)?;
        let target = self.alterable(&entry.original.to_string())?;
        match entry.obstacle() {
            Some(file) if !overwrite => {
                let remedy = "Move that first, or pass overwrite: true to put it in the trash";
                return Err(self
                    .with_its_parts(err!("output_exists", "{file} exists again. {remedy}."), &target)
                    .into());
            }
            Some(_) => {
                let (control, parts) = (&self.control, content::several_parts(&target, &self.call.datasets));
                require_idle(&target)?;
                let id = Trash::of(target.root()).put(&target, Reason::Deleted, control)?.id;
                let whole = parts.map(|parts| format!(", with all of its {parts},")).unwrap_or_default();
                control.warn(
                    "replaced_whole",
                    &format!("The {target} that was there{whole} is now in the trash, as {id}."),
                );
            }
            None => self.control.send(Event::Committing),
        }
        Ok(entry.restore()?)
    }

    fn create_folder(&mut self, path: String) -> Answer<()> {
        let folder = self.alterable(&path)?;
        let made = folder.root().dir().create_dir_all(folder.relative());
        Ok(made.map_err(|cause| Error::io(&format!("make the folder {folder}"), &cause))?)
    }

    fn remove_folder(&mut self, path: String) -> Answer<()> {
        let folder = self.alterable(&path)?;
        if let count @ 1.. = folder.list().unwrap_or_default().len() {
            bail!(
                "folder_not_empty",
                "{folder} holds {count} item(s), and delete is not recursive. Delete them one by one."
            );
        }
        let removed = folder.root().dir().remove_dir(folder.relative());
        Ok(removed.map_err(|cause| Error::io(&format!("remove the folder {folder}"), &cause))?)
    }
}

impl Guest {
    fn alterable(&self, path: &str) -> Result<CheckedPath> {
        if !self.rights.may_edit() {
            return Err(self.not_granted("change", path));
        }
        self.control.check()?;
        self.call.host.workspace.changeable(path)
    }

    fn with_its_parts(&self, refusal: Error, target: &CheckedPath) -> Error {
        let parts =
            content::several_parts(target, &self.call.datasets).map(|parts| format!(" All of its {parts} would go."));
        Error::new(refusal.code, refusal.message + &parts.unwrap_or_default())
    }

    fn trashed(&self) -> Vec<TrashEntry> {
        let own = self.call.host.workspace.folders().filter(|folder| !folder.is_shared());
        let mut entries = Vec::from_iter(own.flat_map(|folder| Trash::of(folder.root()).entries()));
        entries.sort_by(|a, b| b.id.cmp(&a.id));
        entries
    }

    fn deleted(&self, dataset: &CheckedPath) -> Result<TrashEntry> {
        let (trash, control) = (Trash::of(dataset.root()), &self.control);
        let entry = trash.put(dataset, Reason::Deleted, control)?;
        trash.make_room(Reason::Deleted, 1, self.call.host.settings.tenancy.as_ref(), control);
        Ok(entry)
    }
}

fn whole_dataset(main: &CheckedPath) -> Result<Vec<CheckedPath>> {
    require_idle(main)?;
    let parts = sidecars::belongings(main);
    if parts.is_empty() || !(main.is_file() || sidecars::is_folder_format(main)) {
        bail!("not_found", "{main} is no dataset. Name a file that workspace_list gives.");
    }
    Ok(parts)
}

fn require_idle(main: &CheckedPath) -> Result<()> {
    if sidecars::is_open_elsewhere(main) {
        bail!("dataset_busy", "Another program has {main} open. Close it there first.");
    }
    Ok(())
}

fn discarded(TrashEntry { id, original, record, .. }: TrashEntry) -> Discarded {
    Discarded {
        id,
        name: original.to_string(),
        deleted_at: record.deleted_at,
        files: record.files,
        bytes: record.bytes,
    }
}
