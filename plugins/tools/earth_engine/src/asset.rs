//! Assets, by the names that the REST API has for them.

use std::fmt;

use geowarrant_kit::prelude::*;

use crate::service::{self, Request};

const PUBLIC: &str = "projects/earthengine-public";
const LEGACY: &str = "projects/earthengine-legacy";
const MAX_ID_BYTES: usize = 1024;
/// Each stands for anybody at all.
pub const EVERYONE: [&str; 2] = ["allUsers", "allAuthenticatedUsers"];

#[derive(Clone, PartialEq)]
pub struct Asset {
    /// As `projects/my-project`.
    pub project: String,
    /// Empty for the project's root.
    pub path: String,
}

impl fmt::Display for Asset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/assets/{}", self.project, self.path)
    }
}

impl Asset {
    /// A short id is of the public catalog, as in Earth Engine's clients.
    pub fn named(id: &str) -> Result<Self> {
        Self::within(PUBLIC, id)
    }

    /// A short id is of the caller's project. It is never the project's root.
    pub fn own(id: &str) -> Result<Self> {
        let asset = Self::within(&service::project()?, id)?;
        if asset.path.is_empty() {
            Err(err_argument!("{asset} is a project's root. Name an asset in it."))
        } else {
            Ok(asset)
        }
    }

    fn within(usual: &str, given: &str) -> Result<Self> {
        let id = given.trim().trim_start_matches("ee://").trim_end_matches('/');
        let (project, path) = match Vec::from_iter(id.splitn(4, '/'))[..] {
            ["projects", project] | ["projects", project, "assets"] => (format!("projects/{project}"), ""),
            ["projects", project, "assets", path] => (format!("projects/{project}"), path),
            ["projects" | "users", ..] => (LEGACY.to_owned(), id),
            _ => (usual.to_owned(), id),
        };
        let is_plain = |text: &str, signs: &str| {
            text.split('/').all(|part| {
                !part.trim_matches('.').is_empty()
                    && part.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
            })
        };
        if id.is_empty()
            || id.len() > MAX_ID_BYTES
            || !is_plain(&project, "-.:")
            || !(path.is_empty() || is_plain(path, "-_.+~@="))
        {
            bail_argument!(
                "{:?} is no asset id. One has letters, digits, - and _ between slashes, as projects/my-project/assets/forest.",
                clip(given, 100)
            );
        }
        Ok(Self { project, path: path.to_owned() })
    }

    /// As expressions and the catalog have it.
    pub fn id(&self) -> String {
        if self.project == PUBLIC || self.project == LEGACY { self.path.clone() } else { self.to_string() }
    }

    pub fn is_public(&self) -> bool {
        self.project == PUBLIC
    }

    pub fn parent(&self) -> Option<Self> {
        Some(Self { path: self.path.rsplit_once('/')?.0.to_owned(), ..self.clone() })
    }

    pub fn holds(&self, other: &Self) -> bool {
        format!("{other}/").starts_with(&format!("{self}/"))
    }

    pub fn read(&self) -> Result<Value> {
        Request::get(self.to_string()).send()
    }

    pub fn find(&self) -> Result<Option<Value>> {
        Request::get(self.to_string()).find()
    }

    pub fn act(&self, action: &str, body: Value) -> Result<Value> {
        Request::post(format!("{self}:{action}"), body).send()
    }

    pub fn listing(&self) -> Request {
        Request::get(format!(
            "{}:listAssets",
            if self.path.is_empty() { self.project.clone() } else { self.to_string() }
        ))
    }

    /// What lies in a folder or collection can be read by whoever can read that.
    pub fn require_private_parent(&self, may_be_public: bool) -> Result<()> {
        for parent in std::iter::successors(self.parent(), Self::parent).filter(|_| !may_be_public) {
            // Whoever may only write there may not see its policy.
            let policy = parent
                .act("getIamPolicy", json!({}))
                .or_else(|error| if error.code == "remote_unavailable" { Err(error) } else { Ok(Value::Null) })?;
            if list(&policy["bindings"])
                .iter()
                .flat_map(|binding| list(&binding["members"]))
                .any(|member| EVERYONE.contains(&text(member)))
            {
                bail_argument!(
                    "Anybody can read {parent}, so {self} would be public. Choose another folder, or pass public: true."
                );
            }
        }
        Ok(())
    }
}

pub fn has_children(asset: &Value) -> bool {
    ["FOLDER", "IMAGE_COLLECTION"].contains(&text(&asset["type"]))
}
