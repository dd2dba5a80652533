//! The `call` import: progress, warnings, the log and the limits.

use wasmtime::Result;

use super::bindings::geowarrant::plugin::call::Host;
use super::{Answer, Guest};
use crate::protocol::clip;

impl Host for Guest {
    fn begin_step(&mut self, message: String, until: f64) -> Result<()> {
        if self.rights.running {
            self.rights.control.begin_step(&message, until);
        }
        Ok(())
    }

    fn progress(&mut self, fraction: f64) -> Answer<()> {
        Ok(self.rights.control.progress(if self.rights.running { fraction } else { 0.0 })?)
    }

    fn warn(&mut self, code: String, message: String) -> Result<()> {
        if self.rights.running {
            self.rights.control.warn(&code, &message);
        }
        Ok(())
    }

    fn log(&mut self, level: String, message: String) -> Result<()> {
        match level.as_str() {
            // It is logged with the trap that follows.
            "panic" => self.panic = Some(clip(&message, 1000)),
            level => self.log.write(level, &message),
        }
        Ok(())
    }

    fn limit(&mut self, name: String) -> Result<Option<u64>> {
        Ok(match name.as_str() {
            "cells" => Some(self.rights.limits.cells),
            "output_bytes" => Some(self.rights.limits.output_bytes),
            "memory" => Some(self.rights.limits.plugin_memory),
            "block_side" => Some(self.rights.limits.block_side.into()),
            _ => None,
        })
    }
}
