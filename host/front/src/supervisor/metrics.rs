//! Counts for Prometheus, and the audit line of each call.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Mutex;
use std::time::Duration;

use geowarrant_protocol::grants::is_plain_name;
use geowarrant_protocol::plugins::JUSTIFICATIONS;
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Outcome, clip};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use serde_json::Value;

pub const AUDIT_TARGET: &str = "audit";
/// Codes come from hosts and plugins, which could make up any number of them.
const MOST_CODES: usize = 300;
const SECONDS: [f64; 12] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 15.0, 60.0, 300.0, 1800.0];

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    registry: Registry,
    codes: Mutex<HashSet<String>>,
    calls: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram, fn() -> Histogram>,
    justifications: Family<Labels<1>, Counter>,
    hazards: Family<Labels<2>, Counter>,
    refusals: Family<Labels<1>, Counter>,
    pub(super) hosts: Gauge,
    pub(super) crashes: Counter,
    running: Gauge,
    waiting: Gauge,
}

/// One call, once it has ended.
pub(super) struct Entry<'a> {
    pub tenant: &'a str,
    /// A name from the catalog, never the caller's own text.
    pub tool: &'a str,
    pub files: Vec<String>,
    pub job_id: Option<&'a str>,
    pub time: Duration,
    pub outcome: &'a Outcome,
}

impl Metrics {
    pub(super) fn new() -> Self {
        fn add<M: prometheus_client::registry::Metric + Clone>(
            registry: &mut Registry,
            name: &str,
            help: &str,
            metric: M,
        ) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("geowarrant");
        let (all, histogram) = (&mut registry, (|| Histogram::new(SECONDS)) as fn() -> Histogram);
        Self {
            calls: add(all, "calls", "Calls by tool, and by ok or their error code", Family::default()),
            durations: add(
                all,
                "call_duration_seconds",
                "Time from arrival to reply",
                Family::new_with_constructor(histogram),
            ),
            justifications: add(
                all,
                "justification_cache",
                "Decisions met from the cache (hit) or asked about (miss)",
                Family::default(),
            ),
            hazards: add(
                all,
                "hazards",
                "Hazards raised in a refusal, and acknowledged in a call that ran",
                Family::default(),
            ),
            refusals: add(all, "http_refusals", "Requests turned away, by status", Family::default()),
            hosts: add(all, "hosts", "Host processes", Gauge::default()),
            crashes: add(all, "host_crashes", "Hosts that died by themselves", Counter::default()),
            running: add(all, "calls_running", "Calls and jobs that have a slot", Gauge::default()),
            waiting: add(all, "calls_waiting", "Calls and jobs that wait for one", Gauge::default()),
            registry,
            codes: Mutex::default(),
        }
    }

    /// In the OpenMetrics text format.
    pub(super) fn text(&self, (running, waiting): (usize, usize)) -> String {
        let mut text = String::new();
        self.running.set(running as i64);
        self.waiting.set(waiting as i64);
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }

    pub fn count_refusal(&self, status: u16) {
        count(&self.refusals, [("status", status.to_string())]);
    }

    fn label(&self, code: &str) -> String {
        let mut codes = self.codes.locked();
        if is_plain_name(code) && codes.len() < MOST_CODES {
            codes.insert(code.to_owned());
        }
        if codes.contains(code) { code } else { "other" }.to_owned()
    }

    pub(super) fn record(&self, entry: Entry) {
        let Entry { tenant, tool, files, job_id, time, outcome } = entry;
        let code = outcome.as_ref().err().map_or("ok".to_owned(), |error| self.label(&error.code));
        count(&self.calls, [("tool", tool.to_owned()), ("outcome", code.clone())]);
        self.durations.get_or_create(&[("tool", tool.to_owned())]).observe(time.as_secs_f64());

        let items = |list: Option<&Value>| {
            list.and_then(Value::as_array).map_or(&[][..], Vec::as_slice).iter().take(32).cloned().collect::<Vec<_>>()
        };
        let (decisions, state) = match outcome {
            Ok(result) => (items(result.get(JUSTIFICATIONS)), "acknowledged"),
            Err(error) => (items(error.details.get("decisions")), "raised"),
        };
        let mut hazards = Vec::new();
        for decision in &decisions {
            if decision["reused"] == true || code == "justification_required" {
                count(&self.justifications, [("result", if outcome.is_ok() { "hit" } else { "miss" }.to_owned())]);
            }
            let findings =
                items(decision.get("findings")).into_iter().filter(|finding| finding["severity"] == "hazard");
            hazards.extend(findings.map(|hazard| self.label(hazard["code"].as_str().unwrap_or_default())));
        }
        hazards.iter().for_each(|hazard| count(&self.hazards, [("code", hazard.clone()), ("state", state.to_owned())]));
        let (milliseconds, tenant, files) = (time.as_millis() as u64, clip(tenant, 100), files.join(", "));
        tracing::info!(target: AUDIT_TARGET, tenant, tool, files, outcome = code, hazards = hazards.join(", "), job_id, milliseconds, "call");
    }
}

fn count<L: Clone + Eq + Hash>(family: &Family<L, Counter>, labels: L) {
    family.get_or_create(&labels).inc();
}
