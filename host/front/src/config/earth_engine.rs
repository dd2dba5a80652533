//! `[earth_engine]`: where the service is, and whose projects and credentials are used there.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use url::Url;

use super::network::Secret;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EarthEngine {
    project: String,
    credentials: Option<PathBuf>,
    access_token: Option<Secret>,
    tenants: Option<Vec<String>>,
    pub endpoint: Option<Url>,
    /// The folder of the official catalog's `catalog.json`.
    pub catalog: Option<Url>,
    pub community_catalog: Option<Url>,
    /// Of tenants who have their own.
    #[serde(default, rename = "account")]
    others: Vec<AccountEntry>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AccountEntry {
    pub project: String,
    /// A service account's key, or a user's refresh token.
    pub credentials: Option<PathBuf>,
    pub access_token: Option<Secret>,
    /// Whose calls it serves. Default: everyone's.
    pub tenants: Option<Vec<String>>,
}

impl EarthEngine {
    /// The section's own comes last, for whoever has no other.
    pub fn accounts(&self) -> Vec<AccountEntry> {
        let Self { project, credentials, access_token, tenants, mut others, .. } = self.clone();
        others.push(AccountEntry { project, credentials, access_token, tenants });
        others
    }

    pub fn key_files(&self) -> Vec<PathBuf> {
        self.accounts().into_iter().filter_map(|account| account.credentials).collect()
    }

    pub(super) fn placed(mut self, place: impl Fn(&Path) -> PathBuf) -> Self {
        let files = self.others.iter_mut().flat_map(|account| &mut account.credentials).chain(&mut self.credentials);
        files.for_each(|file| *file = place(file));
        self
    }
}
