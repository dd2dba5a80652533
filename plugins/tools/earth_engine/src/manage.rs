//! `ee_manage`: changing assets, and cancelling tasks.

use std::hash::{BuildHasher, RandomState};

use geowarrant_kit::prelude::*;

use crate::asset::{Asset, EVERYONE, has_children};
use crate::service::Request;
use crate::tasks::Task;

const READER: &str = "roles/viewer";
const MOST_DELETED: usize = 10_000;

/// Create, copy, move, delete or share an Earth Engine asset, or cancel a task. A short id lies in your own project.
/// Earth Engine has no trash, so what is deleted or replaced is gone.
#[input]
pub struct EeManage {
    /// What to do.
    action: Action,
    /// The asset's id, or for cancel the task's.
    id: String,
    /// For copy and move: the new id.
    to: Option<String>,
    /// For copy and move: replace an asset that exists.
    #[arg(default)]
    overwrite: bool,
    /// For delete: also delete what a folder or collection holds.
    #[arg(default)]
    recursive: bool,
    /// For share: all who may read it, as emails, group:EMAIL or domain:NAME. It replaces the earlier list.
    readers: Option<Vec<String>>,
    /// For share: whether anybody may read it. Otherwise, allow a folder that anybody can read.
    public: Option<bool>,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Action {
    CreateFolder,
    CreateCollection,
    Copy,
    Move,
    Delete,
    Share,
    Cancel,
}

#[output]
#[derive(Default)]
pub struct Changed {
    /// The asset that was made, changed or deleted.
    #[field(omit_if_empty)]
    asset: Option<String>,
    /// How many assets were deleted.
    #[field(omit_if_empty)]
    deleted_count: Option<usize>,
    /// Who may now read it, besides its owners and editors.
    #[field(omit_if_empty)]
    readers: Option<Vec<String>>,
    /// The task, as it now stands.
    #[field(omit_if_empty)]
    task: Option<Task>,
}

impl Tool for EeManage {
    const EDITS: bool = true;
    type Output = Changed;

    fn plan(&self) -> Result<Plan> {
        let relocates = matches!(self.action, Action::Copy | Action::Move);
        let given = [
            ("to", self.to.is_some(), relocates),
            ("overwrite", self.overwrite, relocates),
            ("recursive", self.recursive, self.action == Action::Delete),
            ("readers", self.readers.is_some(), self.action == Action::Share),
        ];
        match given.iter().find(|(_, is_given, applies)| *is_given && !applies) {
            Some((name, ..)) => Err(err_argument!("{name} does not apply to {}. Leave it out.", spelled(self.action))),
            None => Ok(Plan::new()),
        }
    }

    fn run(&self) -> Result<Changed> {
        if self.action == Action::Cancel {
            if Task::read(&self.id)?.is_active() {
                Request::post(format!("{}:cancel", Task::route(&self.id)?), json!({})).send()?;
            }
            return Ok(Changed { task: Some(Task::read(&self.id)?), ..Changed::default() });
        }
        let asset = Asset::own(&self.id)?;
        let changed = Changed { asset: Some(asset.to_string()), ..Changed::default() };
        Ok(match self.action {
            Action::CreateFolder => create(&asset, "FOLDER").map(|()| changed)?,
            Action::CreateCollection => create(&asset, "IMAGE_COLLECTION").map(|()| changed)?,
            Action::Delete => Changed { deleted_count: Some(self.delete(&asset)?), ..changed },
            Action::Share => Changed { readers: Some(self.share(&asset)?), ..changed },
            _ => Changed { asset: Some(self.relocate(&asset)?.to_string()), ..changed },
        })
    }
}

/// With the folders above it. One that is there already stays as it is.
fn create(asset: &Asset, kind: &str) -> Result<()> {
    match asset.find()? {
        Some(found) if found["type"] == kind => return Ok(()),
        Some(found) => {
            bail!("output_exists", "{asset} exists, and is of the type {}. Choose another name.", text(&found["type"]))
        }
        None => asset.parent().iter().try_for_each(|parent| create(parent, "FOLDER"))?,
    }
    Request::post(format!("{}/assets", asset.project), json!({"type": kind}))
        .with_query("assetId", &asset.path)
        .send()
        .map(drop)
}

fn rename(from: &Asset, to: &Asset) -> Result<()> {
    from.act("move", json!({"destinationName": to.to_string()})).map(drop).or_else(|error| {
        // An answer can be lost after the move was made.
        let has_moved = error.code == "remote_unavailable" && from.find()?.is_none() && to.find()?.is_some();
        if has_moved { Ok(()) } else { Err(error) }
    })
}

impl EeManage {
    /// Gives where it now is.
    fn relocate(&self, source: &Asset) -> Result<Asset> {
        let target =
            Asset::own(self.to.as_deref().ok_or_else(|| err_argument!("{} needs to.", spelled(self.action)))?)?;
        if source.holds(&target) || target.holds(source) {
            bail_argument!("{source} and {target} are the same, or one lies in the other. Choose another name.");
        }
        source.read()?;
        let existing = target.find()?;
        match &existing {
            Some(found) if has_children(found) => bail!(
                "output_exists",
                "{target} is a folder or a collection, and is never replaced. Name an asset inside it."
            ),
            Some(_) if !self.overwrite => {
                bail!("output_exists", "{target} exists. Choose another name, or pass overwrite: true.")
            }
            _ => target.require_private_parent(self.public == Some(true))?,
        }
        match (self.action, existing) {
            (Action::Copy, _) => {
                drop(source.act("copy", json!({"destinationName": target.to_string(), "overwrite": self.overwrite}))?)
            }
            (_, None) => rename(source, &target)?,
            _ => replace(source, &target)?,
        }
        Ok(target)
    }

    fn delete(&self, asset: &Asset) -> Result<usize> {
        let (mut all, mut listed) = (vec![(asset.clone(), has_children(&asset.read()?))], 0);
        while let Some((parent, has_any)) = all.get(listed).cloned() {
            listed += 1;
            if has_any {
                parent.listing().pages("assets", |children| {
                    for child in children {
                        all.push((Asset::own(text(&child["name"]))?, has_children(&child)));
                    }
                    Ok(self.recursive && all.len() <= MOST_DELETED)
                })?;
            }
            if all.len() > 1 && !self.recursive {
                bail_argument!("{asset} is not empty. Pass recursive: true to delete all that it holds.");
            } else if all.len() > MOST_DELETED {
                bail!("limit_exceeded", "{asset} holds more than {MOST_DELETED} assets. Delete it in parts.");
            }
        }
        for (count, (doomed, _)) in all.iter().rev().filter(|(doomed, _)| asset.holds(doomed)).enumerate() {
            let stopped = |error: Error| Error {
                message: format!("{count} of {} asset(s) were deleted. {}", all.len(), error.message),
                ..error
            };
            call::progress(count as f64 / all.len() as f64)
                .and_then(|()| Request::delete(doomed.to_string()).send())
                .map_err(stopped)?;
        }
        Ok(all.len())
    }

    /// Owners and editors stay as they are. The policy's etag goes back with it, so a change made meanwhile is not undone.
    fn share(&self, asset: &Asset) -> Result<Vec<String>> {
        if self.readers.is_none() && self.public.is_none() {
            bail_argument!("share needs readers or public. ee_describe shows who may read an asset now.");
        }
        let mut policy = asset.act("getIamPolicy", json!({}))?;
        let (everyone, mut readers): (Vec<_>, Vec<_>) =
            readers_of(&policy).into_iter().partition(|member| EVERYONE.contains(&member.as_str()));
        if let Some(given) = &self.readers {
            readers = given.iter().map(|reader| member(reader)).collect::<Result<_>>()?;
        }
        readers.extend(
            self.public.map_or(everyone, |is_public| Vec::from_iter(is_public.then(|| EVERYONE[0].to_owned()))),
        );
        let others = list(&policy["bindings"]).iter().filter(|binding| binding["role"] != READER).cloned();
        policy["bindings"] =
            others.chain((!readers.is_empty()).then(|| json!({"role": READER, "members": readers}))).collect();
        asset.act("setIamPolicy", json!({"policy": policy})).map(|_| readers)
    }
}

/// The service moves only onto a free name, so the old asset is set aside until the new one is in its place.
fn replace(source: &Asset, target: &Asset) -> Result<()> {
    let aside = Asset {
        path: format!("{}_replaced_{:08x}", target.path, RandomState::new().hash_one(0) as u32),
        ..target.clone()
    };
    rename(target, &aside)?;
    if let Err(error) = rename(source, target) {
        let fate = if rename(&aside, target).is_ok() {
            "Both assets are where they were.".to_owned()
        } else {
            format!("The earlier {target} is now {aside}.")
        };
        return Err(Error { message: format!("{} {fate}", error.message), ..error });
    } else if Request::delete(aside.to_string()).send().is_err() {
        warning!("replaced_asset_kept", "The asset that was replaced could not be deleted, and is now {aside}.");
    }
    Ok(())
}

pub fn readers_of(policy: &Value) -> Vec<String> {
    let bindings = list(&policy["bindings"]).iter().filter(|binding| binding["role"] == READER);
    bindings.flat_map(|binding| list(&binding["members"])).map(|member| text(member).to_owned()).collect()
}

fn member(reader: &str) -> Result<String> {
    let reader = reader.trim();
    match reader.split_once(':') {
        Some(("user" | "group" | "serviceAccount" | "domain", name)) if name.contains('.') => Ok(reader.to_owned()),
        None if reader.ends_with(".gserviceaccount.com") => Ok(format!("serviceAccount:{reader}")),
        None if reader.contains('@') => Ok(format!("user:{reader}")),
        _ => Err(err_argument!(
            "{:?} is no reader. Give an email, group:EMAIL or domain:NAME; only public: true opens an asset to all.",
            clip(reader, 60)
        )),
    }
}
