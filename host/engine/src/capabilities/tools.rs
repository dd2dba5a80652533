//! The `tools` import.

use std::sync::Arc;
use std::time::Duration;

use geowarrant_protocol::grants::MOST_SECONDS;
use geowarrant_protocol::{Error, Image, MAX_REQUEST_BYTES, Result};
use serde_json::json;

use super::bindings::geowarrant::plugin::tools::{Answer, Host};
use super::{Called, Guest, Rights, parse_object};

impl Host for Guest {
    fn call(
        &mut self,
        tool: String,
        arguments: String,
        seconds: Option<f64>,
    ) -> wasmtime::Result<Result<Answer, String>> {
        let outcome = self.call_tool(&tool, &arguments, seconds);
        self.inner_failure = outcome.as_ref().err().cloned();
        Ok(outcome.map_err(|error| json!(error).to_string()))
    }
}

impl Guest {
    fn call_tool(&mut self, tool: &str, arguments: &str, seconds: Option<f64>) -> Result<Answer> {
        if !self.rights.running {
            return Err(self.not_granted("call, before the gate,", tool));
        } else if arguments.len() > MAX_REQUEST_BYTES {
            let message = format!("A call's arguments may take {} MiB. Pass a file.", MAX_REQUEST_BYTES >> 20);
            return Err(Error::new("limit_exceeded", message));
        }
        let control = seconds.map_or(self.rights.control.clone(), |seconds| {
            let time = Duration::try_from_secs_f64(seconds.min(MOST_SECONDS as f64)).unwrap_or_default();
            let overrun = Error::new("deadline_exceeded", "The call was stopped at its caller's timeout. Raise that.");
            Arc::new(self.rights.control.within(time, overrun))
        });
        let asker = Rights { control, ..self.rights.clone() };
        let Called { mut result, step } = self.rights.server.clone().call(tool, parse_object(arguments)?, &asker)?;
        for image in Image::detach(&mut result) {
            match self.require_room_for_image(image.bytes()) {
                Ok(()) => self.images.push(image),
                Err(error) => self.rights.control.warn("image_not_shown", &error.message),
            }
        }
        Ok(Answer { content: json!(result).to_string(), step: step.map(|step| step.to_string()) })
    }
}
