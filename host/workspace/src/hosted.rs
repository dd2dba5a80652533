//! A tenant's view: its own folder and the shares that it was granted, and nothing of where they lie.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use geowarrant_protocol::{Error, HostSettings, Result, clip};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{CheckedPath, Root, Workspace, local_path};

impl Workspace {
    pub fn of(settings: &HostSettings) -> Result<Self> {
        let Some(tenancy) = &settings.tenancy else { return Self::open(&settings.workspaces) };
        let own = settings.workspaces.iter().map(|folder| (None, folder));
        let shared = tenancy.shares.iter().map(|(name, folder)| (Some(name.clone()), folder));
        let open = |(number, (share, folder)): (usize, (Option<String>, &PathBuf))| {
            let what = share.as_ref().map_or("your workspace".to_owned(), |name| format!("the share {name}"));
            let root = Root::opened(folder, number).map_err(|cause| Error::io(&format!("open {what}"), &cause))?;
            Ok(Arc::new(Root { share, files_url: Some(tenancy.files_url.clone()), ..root }))
        };
        Ok(Self { roots: (1..).zip(own.chain(shared)).map(open).collect::<Result<_>>()? })
    }

    pub fn is_hosted(&self) -> bool {
        self.first().files_url.is_some()
    }

    pub fn serves(&self, url: &str) -> bool {
        self.first().files_url.as_ref().is_some_and(|start| url.starts_with(start))
    }

    /// Takes the server's own paths out of an outcome. Data may name a workspace in its own right, and is left as it is.
    pub fn conceal(&self, outcome: &mut Value, scratch: &Path) {
        rewrite_paths(outcome, &|text| text.replace(&*scratch.to_string_lossy(), "[temporary]"));
        let without_roots = |text: &str| {
            self.roots.iter().fold(self.redact(text), |text, root| text.replace(&*root.path.to_string_lossy(), "."))
        };
        for messages in ["/Err", "/Ok/warnings"] {
            outcome.pointer_mut(messages).into_iter().for_each(|messages| rewrite_paths(messages, &without_roots));
        }
    }

    /// `@name/...` leads into a share, and the URL of a file is as good as its name.
    pub(super) fn resolve_hosted(&self, text: &str) -> Result<CheckedPath> {
        let served = text.strip_prefix(self.first().files_url.as_deref().unwrap_or_default());
        let path = served.map_or_else(
            || local_path(text),
            |rest| Ok(percent_decode_str(rest).decode_utf8_lossy().as_ref().into()),
        )?;
        let path = self.through_share(&path);
        self.reach(&path).ok_or_else(|| {
            let shares: String =
                self.roots.iter().filter_map(|root| Some(format!(", or in @{}/", root.share.as_ref()?))).collect();
            let remedy = format!("Use a relative path in your workspace{shares}; PUT under /files/ brings a file in");
            let (code, cause) = match starts_like_a_share(&path) {
                true => ("not_found", "is in no share that you have, and only a share's name may start with @"),
                false => ("outside_workspace", "leads outside the workspace"),
            };
            Error::new(code, format!("{} {cause}. {remedy}.", clip(text, 200)))
        })
    }

    pub(super) fn through_share(&self, path: &Path) -> PathBuf {
        let within =
            |root: &Arc<Root>| Some(root.path.join(path.strip_prefix(format!("@{}", root.share.as_ref()?)).ok()?));
        self.roots.iter().find_map(within).unwrap_or_else(|| path.to_owned())
    }

    /// By its spelling alone. A path that went out and came back would tell which folders exist outside.
    pub(super) fn keeps_inside(&self, path: &Path) -> bool {
        let is_inside = |place: &Path| self.roots.iter().any(|root| place.starts_with(&root.path));
        let mut place = PathBuf::new();
        for part in path.components() {
            match part {
                Component::ParentDir if place.pop() && is_inside(&place) => {}
                Component::ParentDir => return false,
                part => place.push(part),
            }
        }
        is_inside(&place)
    }
}

impl CheckedPath {
    /// A tenant's own `@name/...` would go by the same name as a file in a share.
    pub(super) fn poses_as_shared(&self) -> bool {
        self.root().files_url.is_some() && self.root().share.is_none() && starts_like_a_share(self.relative())
    }
}

fn starts_like_a_share(path: &Path) -> bool {
    let first = path.components().find(|part| *part != Component::CurDir);
    first.is_some_and(|part| part.as_os_str().as_encoded_bytes().starts_with(b"@"))
}

fn rewrite_paths(value: &mut Value, rewrite: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) if text.contains('/') => *text = rewrite(text),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite_paths(item, rewrite)),
        Value::Object(members) => members.values_mut().for_each(|member| rewrite_paths(member, rewrite)),
        _ => {}
    }
}
