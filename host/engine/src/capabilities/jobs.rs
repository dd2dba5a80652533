//! The `jobs` import.

use std::sync::Arc;
use std::time::{Duration, Instant};

use geowarrant_protocol::{Result, bail_argument, err_argument};
use geowarrant_workspace::store::Job;
use serde_json::{Value, json};

use super::bindings::geowarrant::plugin::jobs::Host;
use super::{Answer, Guest};
use crate::call::Call;

const POLL: Duration = Duration::from_millis(50);
const MOST_ROWS: u32 = 1000;

impl Host for Guest {
    fn all(&mut self) -> wasmtime::Result<Vec<String>> {
        Ok(self.call.host.jobs.all().iter().map(shown).collect())
    }

    fn find(&mut self, id: String, patience: f64) -> Answer<String> {
        let started = Instant::now();
        loop {
            let job = self.call.host.jobs.find(&id)?;
            if job.has_ended() || started.elapsed().as_secs_f64() >= patience.max(0.0) {
                return Ok(shown(&job));
            }
            self.control.progress(job.progress)?;
            std::thread::sleep(POLL);
        }
    }

    fn cancel(&mut self, id: String) -> Answer<()> {
        Ok(self.call.host.jobs.request_cancellation(&id)?)
    }

    fn batch(&mut self, plan: String, justifications: String) -> Answer<String> {
        let (plan, answers) = (parse(&plan)?, parse(&justifications)?);
        Ok(self.batching()?.begin_batch(plan, answers)?)
    }

    fn resume(&mut self, id: String, justifications: String) -> Answer<()> {
        let answers = parse(&justifications)?;
        Ok(self.batching()?.resume_batch(id.trim(), answers)?)
    }

    fn report(&mut self, id: String, offset: u32, limit: u32) -> Answer<String> {
        Ok(self.call.host.jobs.batch(&id)?.report(offset as usize, limit.min(MOST_ROWS) as usize)?.to_string())
    }
}

impl Guest {
    fn batching(&self) -> Result<&Arc<Call>> {
        if !(self.rights.may_write() && self.linked.plugin.has("tools")) {
            return Err(self.not_granted("start, without the tools import or before the gate,", "a batch"));
        } else if self.call.batch_answers.is_some() {
            bail_argument!("An item of a batch cannot start another. Start each by itself.");
        }
        Ok(&self.call)
    }
}

fn parse<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| err_argument!("The batch cannot be read: {cause}. Correct it."))
}

fn shown(job: &Job) -> String {
    let mut shown = json!(job);
    if let (Value::Object(counts), Value::Object(fields)) = (shown["batch"].take(), &mut shown) {
        fields.extend(counts);
    }
    shown.to_string()
}
