//! The `call` import: progress, warnings, the log and the limits.

use wasmtime::Result;

use super::bindings::geowarrant::plugin::call::Host;
use super::{Answer, Guest};
use crate::protocol::clip;

const MAX_LOG_LINES: usize = 200;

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
        let (plugin, message) = (&self.plugin, clip(&message, 1000));
        self.log_lines += 1;
        // Quoted, so that a guest cannot forge a log line.
        match level.as_str() {
            _ if self.log_lines > MAX_LOG_LINES => {}
            "error" | "panic" => tracing::error!("plugin {plugin}: {message:?}"),
            "warn" => tracing::warn!("plugin {plugin}: {message:?}"),
            "info" => tracing::info!("plugin {plugin}: {message:?}"),
            _ => tracing::debug!("plugin {plugin}: {message:?}"),
        }
        if level == "panic" {
            self.panic = Some(message);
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
