//! The `justifications` import.

use geowarrant_protocol::{Error, Result, err_argument};
use geowarrant_workspace::store::Assessed;
use serde_json::Value;
use wasmtime::component::Resource;

use super::bindings::geowarrant::plugin::justifications::{DomainEntry, Host, HostQuestion};
use super::{Answer, Guest};
use crate::reflection::Gate;

impl Guest {
    fn gate(&self) -> Result<&Gate> {
        let refusal = || Error::new("not_granted", "The justification cache is open only to a tool's run.");
        self.rights.may_write().then_some(&self.call.host.gate).ok_or_else(refusal)
    }
}

fn parse(json: &str) -> Result<Value> {
    serde_json::from_str(json).map_err(|cause| err_argument!("The text is not JSON: {cause}."))
}

impl Host for Guest {
    fn domains(&mut self) -> wasmtime::Result<Vec<DomainEntry>> {
        let domains = self.call.host.catalog.domains.values().map(|domain| &domain.manifest);
        Ok(domains
            .map(|domain| DomainEntry { name: domain.name.clone(), prompt_name: domain.prompt.name.clone() })
            .collect())
    }

    fn stored(&mut self) -> Answer<Vec<String>> {
        Ok(self.gate()?.cache.all().iter().map(Value::to_string).collect())
    }

    fn forget(&mut self, key: String) -> Answer<()> {
        Ok(self.gate()?.cache.forget(&key)?)
    }
}

impl HostQuestion for Guest {
    fn about_choice(&mut self, domain: String, choice: String) -> Answer<Resource<Assessed>> {
        let decision = self.gate()?.about_choice(&domain, parse(&choice)?, &self.call)?;
        Ok(self.table.push(decision)?)
    }

    fn from_refusal(&mut self, id: String) -> Answer<Resource<Assessed>> {
        let decision = self.gate()?.open_decision(&id)?;
        Ok(self.table.push(decision)?)
    }

    getter!(domain(question: Assessed) -> wasmtime::Result<String> = question.domain.clone());

    fn answer(&mut self, question: Resource<Assessed>, justification: String) -> Answer<String> {
        Ok(self.gate()?.answer(self.table.get(&question)?, parse(&justification)?, &self.call)?)
    }

    released_on_drop!(Assessed);
}
