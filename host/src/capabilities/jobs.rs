//! The `jobs` import.

use std::time::{Duration, Instant};

use serde_json::json;

use super::bindings::geowarrant::plugin::jobs::Host;
use super::{Answer, Guest};

const POLL: Duration = Duration::from_millis(50);

impl Host for Guest {
    fn all(&mut self) -> wasmtime::Result<Vec<String>> {
        Ok(self.rights.jobs.all().iter().map(|job| json!(job).to_string()).collect())
    }

    fn find(&mut self, id: String, patience: f64) -> Answer<String> {
        let started = Instant::now();
        loop {
            let job = self.rights.jobs.find(&id)?;
            if job.has_ended() || started.elapsed().as_secs_f64() >= patience.max(0.0) {
                return Ok(json!(job).to_string());
            }
            self.rights.control.progress(job.progress)?;
            std::thread::sleep(POLL);
        }
    }

    fn cancel(&mut self, id: String) -> Answer<()> {
        Ok(self.rights.jobs.request_cancellation(&id)?)
    }
}
