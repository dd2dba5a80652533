//! A trail as PROV-JSON (W3C Member Submission, 24 April 2013).

use geowarrant_kit::prelude::*;
use serde_json::Map;

use crate::record::{Data, Decision, Step};
use crate::trail::Trail;

const NAMESPACE: &str = "urn:geowarrant:";

#[derive(Default)]
struct Document {
    sections: Map<String, Value>,
    /// Each version of a file, by name and digest.
    versions: Vec<(String, String)>,
    relations: usize,
}

pub fn document(trail: &Trail) -> Value {
    let mut document = Document::default();
    document.sections.insert("prefix".to_owned(), json!({"gw": NAMESPACE}));
    trail.steps.iter().for_each(|step| document.add_step(step, trail));
    document.sections.into()
}

impl Document {
    fn add_step(&mut self, step: &Step, trail: &Trail) {
        let mut attributes = json!({
            "prov:label": step.tool,
            "prov:endTime": step.created_at,
            "gw:arguments": json!(step.arguments).to_string(),
            "gw:citation": step.citations,
            "gw:warning": Value::from_iter(step.warnings.iter().map(|notice| format!("{}: {}", notice.code, notice.message))),
        });
        step.libraries.iter().for_each(|(name, version)| attributes[format!("gw:{name}")] = version.clone());
        let activity = self.put("activity", format!("gw:call-{}", step.call), attributes);
        let plugin = &step.plugin;
        let software = json!({"prov:type": kind("prov:SoftwareAgent"), "prov:label": plugin.name, "gw:version": plugin.version, "gw:digest": plugin.digest});
        let agent = self.put("agent", format!("gw:plugin-{}", plugin.digest.replace(':', "-")), software);
        self.relate("wasAssociatedWith", json!({"prov:activity": activity, "prov:agent": agent}));

        let inputs = Vec::from_iter(step.inputs.iter().map(|input| self.add_input(input, trail)));
        for input in &inputs {
            self.relate("used", json!({"prov:activity": activity, "prov:entity": input}));
        }
        for (index, decision) in step.decisions.iter().enumerate() {
            let entity = self.add_decision(format!("gw:decision-{}-{index}", step.call), decision);
            self.relate(
                "used",
                json!({"prov:activity": activity, "prov:entity": entity, "prov:role": kind("gw:decision")}),
            );
        }
        for output in &step.outputs {
            let entity = self.add_file(output, Some(&step.call));
            self.relate(
                "wasGeneratedBy",
                json!({"prov:entity": entity, "prov:activity": activity, "prov:time": step.created_at}),
            );
            inputs.iter().for_each(|input| self.derive(&entity, input));
        }
    }

    /// It is a step's very output, unless that has gained other layers or been edited since.
    fn add_input(&mut self, input: &Data, trail: &Trail) -> String {
        let makers = trail.steps.iter().filter(|step| input.made_in.contains(&step.call));
        let made = makers.flat_map(|step| {
            step.outputs.iter().filter(|output| input.reads(output)).map(move |output| (output, step))
        });
        let made = Vec::from_iter(
            made.map(|(output, step)| (self.add_file(output, Some(&step.call)), output.digest() == input.digest())),
        );
        if let [(entity, true)] = made.as_slice() {
            return entity.clone();
        }
        let entity = self.add_file(input, None);
        made.iter().for_each(|(earlier, _)| self.derive(&entity, earlier));
        entity
    }

    /// An entity has one generation, so the same bytes written twice are two.
    fn add_file(&mut self, data: &Data, call: Option<&str>) -> String {
        let version = (data.name.clone(), call.unwrap_or(data.digest()).to_owned());
        let index = self.versions.iter().position(|known| *known == version).unwrap_or(self.versions.len());
        self.versions.extend((index == self.versions.len()).then_some(version));
        let attributes = json!({"prov:label": data.name, "gw:layer": data.layer, "gw:digest": data.digest(), "gw:state": data.state});
        self.put("entity", format!("gw:file-{}", index + 1), attributes)
    }

    fn add_decision(&mut self, id: String, decision: &Decision) -> String {
        let findings =
            decision.findings.iter().map(|found| format!("{} {}: {}", found.severity, found.code, found.message));
        let says = |pointer| decision.answer.as_ref().map(|answer| answer.says(pointer));
        let attributes = json!({
            "prov:type": kind("gw:Decision"),
            "gw:domain": decision.domain,
            "gw:method": decision.method,
            "gw:finding": Value::from_iter(findings),
            "gw:intent": says("/intent"),
            "gw:rationale": says("/choice/rationale"),
            "gw:tradeoffs": says("/choice/tradeoffs"),
            "gw:justification": decision.answer.as_ref().map(|answer| answer.justification.to_string()),
        });
        let entity = self.put("entity", id, attributes);
        if let Some(accepted) = decision.answer.as_ref().and_then(|answer| answer.accepted.as_ref()) {
            let person = json!({"prov:type": kind("prov:Person"), "prov:label": text(&accepted["by"]), "gw:acceptedAt": accepted["at"]});
            let agent = self.put("agent", format!("{entity}-person"), person);
            self.relate("wasAttributedTo", json!({"prov:entity": entity, "prov:agent": agent}));
        }
        entity
    }

    fn derive(&mut self, later: &str, earlier: &str) {
        self.relate("wasDerivedFrom", json!({"prov:generatedEntity": later, "prov:usedEntity": earlier}));
    }

    fn relate(&mut self, relation: &str, ends: Value) {
        self.relations += 1;
        self.put(relation, format!("_:r{}", self.relations), ends);
    }

    /// PROV-JSON has neither nulls nor empty lists.
    fn put(&mut self, section: &str, id: String, mut attributes: Value) -> String {
        if let Some(attributes) = attributes.as_object_mut() {
            attributes.retain(|_, value| !value.is_null() && *value != json!([]));
        }
        self.sections.entry(section).or_insert(json!({}))[&id] = attributes;
        id
    }
}

fn kind(name: &str) -> Value {
    json!({"$": name, "type": "xsd:QName"})
}
