//! The `justifications` import.

use std::sync::Arc;

use geowarrant_protocol::{Error, Result};
use geowarrant_workspace::store::{Assessed, Cache};
use serde_json::Value;
use wasmtime::component::Resource;

use super::bindings::geowarrant::plugin::justifications::{DomainEntry, Host, HostQuestion};
use super::{Answer, Guest, Rights};

/// The gate, as far as a plugin may use it.
pub trait Desk: Send + Sync {
    /// Each domain's name and its prompt's.
    fn domains(&self) -> Vec<(String, String)>;
    fn about_choice(&self, domain: &str, choice: Value, rights: &Rights) -> Result<Assessed>;
    fn open_decision(&self, id: &str) -> Result<Assessed>;
    /// Returns the key.
    fn answer(&self, decision: &Assessed, justification: Value, rights: &Rights) -> Result<String>;
    fn cache(&self) -> &Cache;
}

impl Guest {
    fn desk(&self) -> Result<Arc<dyn Desk>> {
        let refusal = || Error::new("not_granted", "The justification cache is open only to a tool's run.");
        self.rights.desk.clone().filter(|_| self.rights.running).ok_or_else(refusal)
    }
}

fn parse(json: &str) -> Result<Value> {
    serde_json::from_str(json).map_err(|cause| Error::invalid_argument(format!("The text is not JSON: {cause}.")))
}

impl Host for Guest {
    fn domains(&mut self) -> wasmtime::Result<Vec<DomainEntry>> {
        let domains = self.rights.desk.iter().flat_map(|desk| desk.domains());
        Ok(domains.map(|(name, prompt_name)| DomainEntry { name, prompt_name }).collect())
    }

    fn stored(&mut self) -> Answer<Vec<String>> {
        Ok(self.desk()?.cache().all().iter().map(Value::to_string).collect())
    }

    fn forget(&mut self, key: String) -> Answer<()> {
        Ok(self.desk()?.cache().forget(&key)?)
    }
}

impl HostQuestion for Guest {
    fn about_choice(&mut self, domain: String, choice: String) -> Answer<Resource<Assessed>> {
        let decision = self.desk()?.about_choice(&domain, parse(&choice)?, &self.rights)?;
        Ok(self.table.push(decision)?)
    }

    fn from_refusal(&mut self, id: String) -> Answer<Resource<Assessed>> {
        let decision = self.desk()?.open_decision(&id)?;
        Ok(self.table.push(decision)?)
    }

    fn domain(&mut self, question: Resource<Assessed>) -> wasmtime::Result<String> {
        Ok(self.table.get(&question)?.domain.clone())
    }

    fn answer(&mut self, question: Resource<Assessed>, justification: String) -> Answer<String> {
        Ok(self.desk()?.answer(self.table.get(&question)?, parse(&justification)?, &self.rights)?)
    }

    fn drop(&mut self, question: Resource<Assessed>) -> wasmtime::Result<()> {
        self.release(question)
    }
}
