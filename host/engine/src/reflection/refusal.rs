//! What the agent is told. Most clients show the model neither prompts nor `_meta`, so the text must be enough.

use geowarrant_protocol::plugins::manifest::Domain;
use geowarrant_protocol::plugins::{JUSTIFICATIONS, blank_form};
use geowarrant_protocol::{Error, err};
use geowarrant_workspace::store::{Assessed, Severity};
use serde_json::{Value, json};

#[derive(Clone)]
pub enum Standing {
    Unanswered,
    /// A stored reason does not hold for this data.
    CachedFails(Vec<String>),
    Rejected(Vec<String>),
}

pub struct Open<'a> {
    pub domain: &'a Domain,
    pub prompt_args: &'a Value,
    pub measured: &'a Assessed,
    pub standing: Standing,
    pub share: Option<Share>,
}

/// The items of a batch that make one decision. The findings shown are the first one's.
pub struct Share {
    pub count: usize,
    pub examined: usize,
    pub unseen: usize,
    pub examples: Vec<String>,
}

pub fn refuse(tool: &str, open: &[Open]) -> Error {
    let choices = if open.len() == 1 { "1 choice".to_owned() } else { format!("{} choices", open.len()) };
    let (code, opening) = match open.iter().any(|decision| matches!(decision.standing, Standing::Rejected(_))) {
        true => (
            "justification_rejected",
            format!("Justification rejected: {tool} still needs a sound reason for {choices} of method."),
        ),
        false => (
            "justification_required",
            format!("Epistemic preflight required: {tool} needs your reason for {choices} of method."),
        ),
    };
    let mut lines = vec![format!("{opening} Nothing was written.")];
    for (number, decision) in (1..).zip(open) {
        lines.extend(decision.describe(number));
    }
    lines.push("\nEither change the choice, or repeat the call with this argument added and every <...> filled in. A reason is asked for once and then remembered.".to_owned());
    if open.iter().any(|decision| decision.measured.hazards().next().is_some()) {
        lines.push("A HAZARD means that the result will probably be wrong. To go ahead all the same, put its code in \"acknowledged\", say why in the rationale, and tell the user.".to_owned());
    }
    if open.iter().any(|decision| decision.share.is_some()) {
        lines.push("One answer serves the whole batch. An item whose hazard no answer acknowledges is held back and reported while the rest run, so leave out the form of a hazard that you do not accept.".to_owned());
    }
    let forms: Vec<_> = open.iter().map(|decision| format!("  {}", decision.form())).collect();
    lines.push(format!("{{\"{JUSTIFICATIONS}\": [\n{}\n]}}", forms.join(",\n")));
    Error::new(code, lines.join("\n")).with("decisions", open.iter().map(Open::to_json).collect())
}

pub fn reject(objections: &[String]) -> Error {
    err!("justification_rejected", "The justification was rejected and not stored. {}", objections.join(" "))
}

impl Open<'_> {
    fn describe(&self, number: usize) -> Vec<String> {
        let measured = self.measured;
        let mut lines = vec![format!(
            "\n{number}. {}: {} (prompt {}, decision_id {})",
            measured.domain,
            measured.method,
            self.domain.prompt.name,
            measured.id()
        )];
        if let Some(Share { count, examined, unseen, examples }) = &self.share {
            let others =
                if *unseen > 0 { format!(" assessed so far (there are {unseen} more)") } else { String::new() };
            lines.push(format!("   for {count} of {examined} item(s){others}, such as {}", examples.join(", ")));
        }
        for finding in &measured.findings {
            let severity = if finding.severity == Severity::Hazard { "HAZARD" } else { "note" };
            lines.push(format!("   {severity} {}: {}", finding.code, finding.message));
        }
        lines.extend(measured.better.iter().map(|option| format!("   better: {} ({})", option.method, option.reason)));
        let label = if matches!(self.standing, Standing::Rejected(_)) {
            "REJECTED"
        } else {
            "your earlier reason does not hold here"
        };
        lines.extend(self.objections().iter().map(|objection| format!("   {label}: {objection}")));
        lines
    }

    fn objections(&self) -> &[String] {
        match &self.standing {
            Standing::Unanswered => &[],
            Standing::CachedFails(objections) | Standing::Rejected(objections) => objections,
        }
    }

    fn form(&self) -> Value {
        let mut form = blank_form(self.domain, &self.measured.method);
        if self.measured.hazards().next().is_some() {
            form["acknowledged"] = json!([]);
        }
        form
    }

    fn to_json(&self) -> Value {
        let measured = self.measured;
        let findings = measured.findings.iter().map(|found| json!({"code": found.code, "severity": found.severity, "message": found.message, "evidence": found.evidence}));
        let mut decision = json!({
            "id": measured.id(),
            "domain": measured.domain,
            "method": measured.method,
            "prompt_name": self.domain.prompt.name,
            "prompt_args": self.prompt_args,
            "findings": findings.collect::<Value>(),
            "better": measured.better,
            "objections": self.objections(),
        });
        if let Some(share) = &self.share {
            (decision["count"], decision["examples"]) = (share.count.into(), json!(share.examples));
        }
        decision
    }
}
