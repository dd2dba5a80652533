//! `plugin test`: each case is one call to a real host, in a workspace of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use geowarrant_front::config::{Config, Grant};
use geowarrant_front::plugins::{Component, Sources};
use geowarrant_front::supervisor::{Platform, Reply, Supervisor};
use geowarrant_geo::inline::Inline;
use geowarrant_protocol::plugins::JUSTIFICATIONS;
use geowarrant_protocol::{Error, Object, Outcome, Request, Result, bail, err_argument};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc::unbounded_channel;
use tokio_util::sync::CancellationToken;

use super::build::Project;
use super::expectation::{Expectation, Happened};
use crate::options::ServerOptions;
use crate::{BUILTINS, bundled_plugins, print};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Suite {
    /// For every case.
    #[serde(default)]
    files: BTreeMap<String, Inline>,
    #[serde(default, rename = "case")]
    cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    #[serde(default)]
    files: BTreeMap<String, Inline>,
    tool: String,
    #[serde(default)]
    arguments: Object,
    /// Added to the answers for the plugin's own domains.
    #[serde(default)]
    justification: Object,
    expect: Expectation,
}

struct Bench<'a> {
    options: &'a ServerOptions,
    file: PathBuf,
    component: Component,
    config: Config,
}

pub async fn run(project: &Project, options: &ServerOptions) -> Result<ExitCode> {
    project.folder.read_dir().map_err(|cause| Error::io(&format!("open {}", project.folder.display()), &cause))?;
    let suites = read_suites(&project.folder.join("tests"))?;
    let (file, component) = project.build()?;
    let bench = Bench { options, file, config: granting_all(&component)?, component };
    let (mut passed, mut failed) = (0, 0);
    for suite in &suites {
        for case in &suite.cases {
            let faults = bench.try_case(suite, case).await?;
            print(format!("{} {}", if faults.is_empty() { "ok    " } else { "FAILED" }, case.name));
            faults.iter().flat_map(|fault| fault.lines()).for_each(|line| print(format!("       {line}")));
            *if faults.is_empty() { &mut passed } else { &mut failed } += 1;
        }
    }
    print(format!("{passed} passed, {failed} failed"));
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn read_suites(folder: &Path) -> Result<Vec<Suite>> {
    let mut files: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "toml"));
    files.sort();
    let read = |file: &PathBuf| {
        let text =
            std::fs::read_to_string(file).map_err(|cause| Error::io(&format!("read {}", file.display()), &cause))?;
        toml_edit::de::from_str(&text).map_err(|cause| err_argument!("{} cannot be used: {cause}", file.display()))
    };
    let suites: Vec<Suite> = files.iter().map(read).collect::<Result<_>>()?;
    if suites.iter().all(|suite| suite.cases.is_empty()) {
        let remedy = "`geowarrant plugin new` writes one to follow.";
        bail!("not_found", "No .toml file in {} has a [[case]]. {remedy}", folder.display());
    }
    Ok(suites)
}

/// The author's own plugin gets what it asks for, within the default memory and time.
fn granting_all(component: &Component) -> Result<Config> {
    let wants = bundled_plugins()?.wants(component, &Grant::default());
    let wanted = |key: &str| wants.iter().find(|want| want.key == key).map(|want| want.value.clone());
    wants.iter().for_each(|want| print(format!("An operator will have to grant: {}", want.line())));
    let [hosts, replaces] = ["hosts", "replaces"].map(|key| wanted(key).unwrap_or_default());
    let mut config = Config::default();
    let grant = Grant { capabilities: wanted("capabilities"), hosts, replaces, ..Grant::default() };
    config.plugins.insert(component.manifest.name.clone(), grant);
    Ok(config)
}

impl Bench<'_> {
    /// What differs from the case's expectation.
    async fn try_case(&self, suite: &Suite, case: &Case) -> Result<Vec<String>> {
        let folder = tempfile::tempdir().map_err(|cause| Error::io("make a temporary folder", &cause))?;
        let workspace = folder.path().canonicalize().map_err(Error::internal)?;
        for (name, inline) in suite.files.iter().filter(|(name, _)| !case.files.contains_key(*name)).chain(&case.files)
        {
            let written = if name.contains('/') {
                Err("its name has a folder".into())
            } else {
                inline.write(&workspace.join(name))
            };
            if let Err(cause) = written {
                return Ok(vec![format!("{name} cannot be made: {cause}")]);
            }
        }
        let sources = Sources { builtins: &BUILTINS, config: self.config.clone(), files: vec![self.file.clone()] };
        let mut options = self.options.with(vec![workspace.clone()], sources);
        (options.settings.inherited, options.settings.tool_filter) = Default::default();
        let supervisor = Supervisor::local(&Platform::new(options)?)?;
        let faults = match supervisor.platform.skipped.first() {
            Some(reason) => vec![reason.clone()],
            None => case.expect.faults(&self.converse(&supervisor, case).await, &workspace),
        };
        supervisor.shut_down().await;
        Ok(faults)
    }

    /// Plays an agent that answers whatever the gate asks, and acknowledges every hazard.
    async fn converse(&self, supervisor: &Arc<Supervisor>, case: &Case) -> Happened {
        let mut outcome = call(supervisor, &case.tool, case.arguments.clone()).await;
        let mut decisions = Vec::new();
        if let Some(refusal) = outcome.as_ref().err().filter(|error| error.code == "justification_required") {
            decisions = refusal.details.get("decisions").and_then(Value::as_array).cloned().unwrap_or_default();
            let mut arguments = case.arguments.clone();
            arguments.insert(JUSTIFICATIONS.to_owned(), decisions.iter().map(|one| self.answer(one, case)).collect());
            outcome = call(supervisor, &case.tool, arguments).await;
        }
        decisions.retain(|decision| self.is_own(decision));
        let mut rows = BTreeMap::new();
        for name in case.expect.rows.keys() {
            let arguments = Object::from_iter([("uri".to_owned(), json!(name)), ("limit".to_owned(), json!(1000))]);
            rows.insert(name.clone(), call(supervisor, "vector_query", arguments).await);
        }
        Happened { decisions, outcome, rows }
    }

    /// For a plugin without domains, every decision is.
    fn is_own(&self, decision: &Value) -> bool {
        let domains = &self.component.manifest.domains;
        domains.is_empty() || domains.iter().any(|domain| decision["domain"] == domain.name)
    }

    fn answer(&self, decision: &Value, case: &Case) -> Value {
        let findings = decision["findings"].as_array().into_iter().flatten();
        let mut answer = json!({
            "domain": decision["domain"],
            "decision_id": decision["id"],
            "intent": "Try the plugin out",
            "choice": {"method": decision["method"], "rationale": "The case calls for it", "tradeoffs": "none"},
            "confidence": "high",
            "acknowledged": findings.map(|finding| finding["code"].clone()).collect::<Value>(),
        });
        for (name, value) in case.justification.iter().filter(|_| self.is_own(decision)) {
            answer[name] = value.clone();
        }
        answer
    }
}

async fn call(supervisor: &Arc<Supervisor>, tool: &str, arguments: Object) -> Outcome {
    let request = Request::Call { tool: tool.to_owned(), arguments };
    supervisor.call(request, CancellationToken::new(), unbounded_channel().0).await.map(Reply::into_result)
}
