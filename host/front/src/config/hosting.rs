//! The part of the configuration that is about serving many people.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use geowarrant_protocol::Result;
use jsonwebtoken::Algorithm;
use serde::Deserialize;
use url::{Host, Url};

use super::{Config, EarthEngine, MOST_SECONDS, PLAIN_NAME, invalid, is_digest, is_plain_name};

/// What an OAuth subject's name as a tenant starts with.
const SUBJECT_PREFIX: &str = "oauth:";

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Http {
    /// The address that clients use, without `/mcp`.
    pub public_url: Option<Url>,
    /// Further values of the Host header.
    #[serde(default)]
    pub allowed_hosts: Vec<String>,
    /// Web pages that may call the server.
    #[serde(default)]
    pub allowed_origins: Vec<Url>,
    pub tls_certificate: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    pub metrics_token_sha256: Option<String>,
    pub most_hosts: Option<std::num::NonZeroU16>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OAuth {
    pub issuer: String,
    pub audience: String,
    pub jwks_url: Url,
    /// What a client must put before a scope when it asks the issuer for it.
    pub scope_prefix: Option<String>,
    #[serde(default = "usual_algorithms")]
    pub algorithms: Vec<Algorithm>,
    /// Each subject gets a folder in it.
    pub workspaces: PathBuf,
}

fn usual_algorithms() -> Vec<Algorithm> {
    vec![Algorithm::RS256, Algorithm::ES256]
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TenantEntry {
    pub name: String,
    pub workspace: PathBuf,
    /// None once it is revoked.
    pub token_sha256: Option<String>,
    #[serde(default)]
    pub read_only: bool,
    #[serde(default)]
    quota: QuotaEntry,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Share {
    name: String,
    path: PathBuf,
    /// Names, `oauth:` and a subject, or `*`.
    tenants: Vec<String>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QuotaEntry {
    calls: Option<u64>,
    jobs: Option<u64>,
    requests_per_minute: Option<u64>,
    memory_mib: Option<u64>,
    time_seconds: Option<u64>,
    disk_mib: Option<u64>,
    idle_seconds: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Quota {
    pub calls: usize,
    /// Queued or running.
    pub jobs: usize,
    pub requests_per_minute: u64,
    pub memory: u64,
    pub time: Duration,
    pub disk: u64,
    pub idle_time: Duration,
}

/// One tenant as the configuration now has it, with canonical paths.
#[derive(Clone, PartialEq)]
pub struct TenantProfile {
    pub name: String,
    pub workspace: PathBuf,
    pub shares: BTreeMap<String, PathBuf>,
    pub quota: Quota,
    /// None for an OAuth subject.
    pub token_sha256: Option<String>,
    pub read_only: bool,
}

impl TenantProfile {
    /// Whether work that began under an earlier seat may go on under this one.
    pub fn covers(&self, earlier: &Self) -> bool {
        (&self.token_sha256, &self.workspace) == (&earlier.token_sha256, &earlier.workspace)
            && self.read_only <= earlier.read_only
            && earlier.shares.iter().all(|(name, folder)| self.shares.get(name) == Some(folder))
    }
}

impl QuotaEntry {
    fn check(&self) -> Result<(), String> {
        let ranges = [
            ("calls", self.calls, 1..=256),
            ("jobs", self.jobs, 1..=1000),
            ("requests_per_minute", self.requests_per_minute, 1..=100_000_000),
            ("memory_mib", self.memory_mib, 128..=1 << 24),
            ("time_seconds", self.time_seconds, 1..=MOST_SECONDS),
            ("disk_mib", self.disk_mib, 1..=1 << 34),
            ("idle_seconds", self.idle_seconds, 1..=MOST_SECONDS),
        ];
        match ranges.into_iter().find(|(_, value, range)| value.is_some_and(|value| !range.contains(&value))) {
            Some((key, _, range)) => Err(format!("a quota's {key} must be from {} to {}", range.start(), range.end())),
            None => Ok(()),
        }
    }

    fn over(self, general: Self) -> Quota {
        let pick = |key: fn(Self) -> Option<u64>, default: u64| key(self).or(key(general)).unwrap_or(default);
        Quota {
            calls: pick(|entry| entry.calls, 4) as usize,
            jobs: pick(|entry| entry.jobs, 32) as usize,
            requests_per_minute: pick(|entry| entry.requests_per_minute, 6000),
            memory: pick(|entry| entry.memory_mib, 3072) << 20,
            time: Duration::from_secs(pick(|entry| entry.time_seconds, MOST_SECONDS)),
            disk: pick(|entry| entry.disk_mib, 20_480) << 20,
            idle_time: Duration::from_secs(pick(|entry| entry.idle_seconds, 300)),
        }
    }
}

impl Config {
    /// Revoked tenants count, so that revoking the last one does not open the server to all.
    pub fn has_tenants(&self) -> bool {
        !self.tenants.is_empty() || self.oauth.is_some()
    }

    /// A relative path starts at the file's folder.
    pub fn beside(&self, path: &Path) -> PathBuf {
        self.file.parent().unwrap_or(Path::new("")).join(super::expand_home(path))
    }

    /// The same with every folder's canonical path, once it is sure that nobody can reach another's, or any of `private`.
    pub fn with_folders_checked(mut self, private: &[PathBuf]) -> Result<Self> {
        let (config, mut taken) = (self.clone(), Vec::<(String, PathBuf, bool)>::new());
        let mut settle = |owner: String, folder: &mut PathBuf, is_shared: bool| {
            let fault = |what: String| {
                invalid(&config.file, &format!("the folder {} of {owner} {what}", config.beside(folder).display()))
            };
            let found =
                config.beside(folder).canonicalize().ok().filter(|found| found.is_dir() && found.to_str().is_some());
            let found = found.ok_or_else(|| fault("does not exist".to_owned()))?;
            let overlaps = |other: &Path| other.starts_with(&found) || found.starts_with(other);
            if let Some((other, ..)) =
                taken.iter().find(|(_, other, shared)| overlaps(other) && !(is_shared && *shared))
            {
                return Err(fault(format!("overlaps that of {other}")));
            } else if let Some(inside) =
                private.iter().find(|path| path.canonicalize().is_ok_and(|path| path.starts_with(&found)))
            {
                return Err(fault(format!("holds {}, which is the operator's", inside.display())));
            }
            taken.push((owner, found.clone(), is_shared));
            *folder = found;
            Ok(())
        };
        self.tenants
            .iter_mut()
            .try_for_each(|one| settle(format!("the tenant {}", one.name), &mut one.workspace, false))?;
        self.oauth.iter_mut().try_for_each(|oauth| settle("[oauth]".to_owned(), &mut oauth.workspaces, false))?;
        self.shares.iter_mut().try_for_each(|one| settle(format!("the share {}", one.name), &mut one.path, true))?;
        Ok(self)
    }

    /// What this file is and names, which no tenant may reach.
    pub fn private_files(&self) -> Vec<PathBuf> {
        let tls = self.http.tls_certificate.iter().chain(&self.http.tls_key).map(|file| self.beside(file));
        let keys = self.earth_engine.iter().flat_map(EarthEngine::key_files);
        tls.chain(keys).chain([self.file.clone(), self.file.with_file_name("plugins")]).collect()
    }

    /// Every folder that some tenant can reach.
    pub fn hosted_folders(&self) -> Vec<PathBuf> {
        let own =
            self.tenants.iter().map(|tenant| &tenant.workspace).chain(self.oauth.iter().map(|oauth| &oauth.workspaces));
        own.chain(self.shares.iter().map(|share| &share.path)).cloned().collect()
    }

    pub fn seat_of(&self, tenant: &TenantEntry) -> TenantProfile {
        let profile = self.profile(tenant.name.clone(), tenant.workspace.clone(), tenant.quota);
        TenantProfile { token_sha256: tenant.token_sha256.clone(), read_only: tenant.read_only, ..profile }
    }

    /// `folder` is a name that is this subject's alone.
    pub fn seat_of_subject(&self, subject: &str, folder: &str) -> Option<TenantProfile> {
        Some(self.profile(
            format!("{SUBJECT_PREFIX}{subject}"),
            self.oauth.as_ref()?.workspaces.join(folder),
            QuotaEntry::default(),
        ))
    }

    pub fn trial_seat(&self, folder: &Path) -> TenantProfile {
        self.profile("trial".to_owned(), folder.to_owned(), QuotaEntry::default())
    }

    /// What has become of a seat from an earlier configuration.
    pub fn seat_now(&self, earlier: &TenantProfile) -> Option<TenantProfile> {
        self.seat_named(&earlier.name, earlier.workspace.file_name().and_then(|name| name.to_str()).unwrap_or_default())
    }

    /// `folder` counts only for an OAuth subject.
    pub fn seat_named(&self, name: &str, folder: &str) -> Option<TenantProfile> {
        let is_one_name = Path::new(folder).file_name().is_some_and(|last| last == folder);
        match name.strip_prefix(SUBJECT_PREFIX) {
            Some(subject) => self.seat_of_subject(subject, folder).filter(|_| is_one_name),
            None => self.tenants.iter().find(|tenant| tenant.name == name).map(|tenant| self.seat_of(tenant)),
        }
    }

    fn profile(&self, name: String, workspace: PathBuf, quota: QuotaEntry) -> TenantProfile {
        let granted = self.shares.iter().filter(|share| share.tenants.iter().any(|one| *one == name || one == "*"));
        let shares = granted.map(|share| (share.name.clone(), share.path.clone())).collect();
        TenantProfile { name, workspace, shares, quota: quota.over(self.quota), token_sha256: None, read_only: false }
    }

    pub(super) fn check_hosting(&self) -> Result<(), String> {
        self.tenants.iter().map(|tenant| &tenant.quota).chain([&self.quota]).try_for_each(QuotaEntry::check)?;
        let mut seen = HashSet::<(&str, String)>::new();
        let names = self
            .tenants
            .iter()
            .map(|one| ("tenant", &one.name))
            .chain(self.shares.iter().map(|one| ("share", &one.name)));
        for (kind, name) in names {
            if !is_plain_name(name) || !seen.insert((kind, name.clone())) {
                return Err(format!("the {kind} name {name:?} must be used once, and be {PLAIN_NAME}"));
            }
        }
        for token in self.tenants.iter().flat_map(|tenant| &tenant.token_sha256).chain(&self.http.metrics_token_sha256)
        {
            if !is_digest(token) || !seen.insert(("token", token.to_lowercase())) {
                return Err("each token_sha256 must be 64 hexadecimal digits, and differ from the others".to_owned());
            }
        }
        let is_known =
            |name: &str| name == "*" || name.starts_with(SUBJECT_PREFIX) || seen.contains(&("tenant", name.to_owned()));
        if let Some(unknown) = self.shares.iter().flat_map(|share| &share.tenants).find(|name| !is_known(name)) {
            return Err(format!("a share is granted to {unknown:?}, who is no tenant"));
        } else if self.http.tls_certificate.is_some() != self.http.tls_key.is_some() {
            return Err("tls_certificate and tls_key go together".to_owned());
        } else if self
            .http
            .public_url
            .iter()
            .chain(&self.http.allowed_origins)
            .any(|url| !["http", "https"].contains(&url.scheme()))
        {
            return Err("public_url and allowed_origins must start with https:// or http://".to_owned());
        }
        self.oauth.as_ref().map_or(Ok(()), OAuth::check)
    }
}

impl OAuth {
    fn check(&self) -> Result<(), String> {
        let is_loopback = match self.jwks_url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        let is_secret = |algorithm| [Algorithm::HS256, Algorithm::HS384, Algorithm::HS512].contains(algorithm);
        if self.jwks_url.scheme() != "https" && !is_loopback {
            Err("jwks_url must start with https://".to_owned())
        } else if self.algorithms.is_empty() || self.algorithms.iter().any(is_secret) {
            Err("algorithms must list public-key ones, such as RS256".to_owned())
        } else {
            Ok(())
        }
    }
}
