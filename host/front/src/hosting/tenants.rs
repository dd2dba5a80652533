//! Who the tenants are now, and what each has open.

use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use super::SERVER_TARGET;
use super::rate::Rate;
use crate::config::{self, Config, TenantProfile};
use crate::mcp::Endpoint;
use crate::supervisor::{Account, Platform, Supervisor, TenantSettings};

/// Each session may keep a stream open.
const MOST_OPEN_REQUESTS: usize = 600;
const MOST_TRANSFERS: usize = 8;
/// Longer than handles last, which a read-only tenant keeps in its temporary folder.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(3600);
/// An editor may empty the file just before it writes it, and that must not end everyone's work.
const SETTLED_AFTER: Duration = Duration::from_millis(500);

pub struct Tenants {
    platform: Arc<Platform>,
    tenant_settings: TenantSettings,
    private: Vec<PathBuf>,
    reading: Mutex<Reading>,
    /// One whose seat has changed stays beside its successor until its work is done.
    open: Mutex<Vec<Arc<Tenant>>>,
}

struct Reading {
    /// None until the file is first read again.
    text: Option<String>,
    at: Instant,
    config: Arc<Config>,
    /// It never goes back to false.
    has_had_tenants: bool,
}

pub struct Tenant {
    pub profile: TenantProfile,
    pub closing: CancellationToken,
    account: Arc<Account>,
    /// With write access, and without.
    endpoints: Mutex<[Option<Arc<Endpoint>>; 2]>,
    rate: Mutex<Rate>,
    last_seen: Mutex<Instant>,
    requests: Arc<Semaphore>,
    transfers: Arc<Semaphore>,
}

impl Tenants {
    pub fn new(
        platform: &Arc<Platform>,
        tenant_settings: TenantSettings,
        config: Config,
        private: Vec<PathBuf>,
    ) -> Self {
        let reading =
            Reading { text: None, at: Instant::now(), has_had_tenants: config.has_tenants(), config: config.into() };
        Self { platform: platform.clone(), tenant_settings, private, reading: reading.into(), open: Mutex::default() }
    }

    /// As the file has it at this moment. None while the server has never had a tenant.
    pub fn config(&self) -> Option<Arc<Config>> {
        let mut reading = self.reading.locked();
        let text = config::text_of(&reading.config.file);
        let seen = text.as_ref().unwrap_or_else(|error| &error.message);
        if reading.text.as_ref() != Some(seen) {
            let was_read = reading.text.replace(seen.clone()).is_some();
            let config = self.reload(&reading.config, text, was_read);
            (reading.has_had_tenants, reading.at) = (reading.has_had_tenants || config.has_tenants(), Instant::now());
            reading.config = config.into();
        }
        reading.has_had_tenants.then(|| reading.config.clone())
    }

    /// A fault in the file leaves the tenants as they were, but a revocation counts wherever it can be read.
    fn reload(&self, earlier: &Config, text: Result<String>, is_news: bool) -> Config {
        let mut kept = earlier.clone();
        let checked = text.and_then(|text| Config::parse(&earlier.file, &text)).and_then(|config| {
            for tenant in &mut kept.tenants {
                tenant
                    .token_sha256
                    .take_if(|token| config.tenants.iter().all(|now| now.token_sha256.as_ref() != Some(token)));
            }
            config.with_folders_checked(&self.private)
        });
        match checked {
            Ok(config) if is_news => {
                tracing::info!(target: SERVER_TARGET, tenants = config.tenants.len(), "the configuration has changed");
                config
            }
            Ok(config) => config,
            Err(error) => {
                tracing::error!("the earlier tenants stay: {error}");
                kept
            }
        }
    }

    pub fn enter(&self, profile: TenantProfile) -> Arc<Tenant> {
        let mut open = self.open.locked();
        if let Some(tenant) = open.iter().find(|tenant| tenant.profile == profile) {
            *tenant.last_seen.locked() = Instant::now();
            return tenant.clone();
        }
        let tenant = Tenant {
            closing: CancellationToken::new(),
            account: Account::new(Some(profile.clone())),
            endpoints: Mutex::default(),
            rate: Rate::new(profile.quota.requests_per_minute).into(),
            last_seen: Instant::now().into(),
            requests: Arc::new(Semaphore::new(MOST_OPEN_REQUESTS)),
            transfers: Arc::new(Semaphore::new(MOST_TRANSFERS)),
            profile,
        };
        open.push_mut(Arc::new(tenant)).clone()
    }

    pub fn endpoint(&self, tenant: &Tenant, read_only: bool) -> Result<Arc<Endpoint>> {
        let slot = &mut tenant.endpoints.locked()[usize::from(read_only)];
        if tenant.closing.is_cancelled() {
            return Err(Error::unavailable("your access has just changed"));
        } else if let Some(endpoint) = slot {
            return Ok(endpoint.clone());
        }
        // An OAuth subject's folder is made at their first visit.
        if tenant.profile.token_sha256.is_none() {
            let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&tenant.profile.workspace);
            made.map_err(|cause| Error::io("make your workspace", &cause))?;
        }
        let supervisor = Supervisor::for_tenant(&self.platform, &tenant.account, read_only, &self.tenant_settings)?;
        Ok(slot.insert(Arc::new(Endpoint::new(supervisor))).clone())
    }

    /// Retires idle hosts, and ends what the configuration no longer allows.
    pub async fn tidy(&self) {
        let Some(config) = self.config() else { return };
        let (is_settled, open) = (self.reading.locked().at.elapsed() > SETTLED_AFTER, self.open.locked().clone());
        for tenant in open {
            let (mut idle_time, mut sessions) = (Duration::MAX, 0);
            for endpoint in tenant.endpoints() {
                if endpoint.supervisor.idle_time() > tenant.profile.quota.idle_time {
                    endpoint.supervisor.retire_host();
                }
                (idle_time, sessions) =
                    (idle_time.min(endpoint.supervisor.idle_time()), sessions + endpoint.session_count().await);
            }
            let is_busy = idle_time.is_zero() || tenant.transfers.available_permits() < MOST_TRANSFERS;
            let has_ended = match config.seat_now(&tenant.profile) {
                Some(profile) if profile == tenant.profile => {
                    !is_busy && sessions == 0 && idle_time.min(tenant.last_seen.locked().elapsed()) > FORGOTTEN_AFTER
                }
                profile => is_settled && !(is_busy && profile.is_some_and(|profile| profile.covers(&tenant.profile))),
            };
            if has_ended {
                self.open.locked().retain(|other| !Arc::ptr_eq(other, &tenant));
                self.platform.work.spawn(async move { tenant.close().await });
            }
        }
    }

    pub async fn close_all(&self) {
        let open = std::mem::take(&mut *self.open.locked());
        futures_util::future::join_all(open.iter().map(|tenant| tenant.close())).await;
    }
}

impl Tenant {
    /// The permit is held for as long as the request is open.
    pub fn admit_request(&self) -> Result<OwnedSemaphorePermit> {
        let too_fast = |wait| {
            Error::overloaded(
                &format!("you may make {} requests a minute", self.profile.quota.requests_per_minute),
                wait,
            )
        };
        self.rate.locked().spend(Instant::now()).map_err(too_fast)?;
        permit(&self.requests, MOST_OPEN_REQUESTS, "requests")
    }

    pub fn admit_transfer(&self) -> Result<OwnedSemaphorePermit> {
        permit(&self.transfers, MOST_TRANSFERS, "transfers")
    }

    fn endpoints(&self) -> Vec<Arc<Endpoint>> {
        self.endpoints.locked().iter().flatten().cloned().collect()
    }

    async fn close(&self) {
        self.closing.cancel();
        futures_util::future::join_all(self.endpoints().iter().map(|endpoint| endpoint.close())).await;
    }
}

fn permit(from: &Arc<Semaphore>, most: usize, what: &str) -> Result<OwnedSemaphorePermit> {
    let full = |_| Error::overloaded(&format!("you have {most} {what} under way"), Duration::from_secs(2));
    from.clone().try_acquire_owned().map_err(full)
}
