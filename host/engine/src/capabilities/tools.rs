//! The `tools` import.

use std::sync::Arc;
use std::time::Duration;

use geowarrant_protocol::grants::MOST_SECONDS;
use geowarrant_protocol::plugins::ToolEntry;
use geowarrant_protocol::{Error, Event, Image, MAX_REQUEST_BYTES, Result, bail};
use serde_json::json;

use super::bindings::geowarrant::plugin::tools::{Answer, Host};
use super::{Guest, parse_object};
use crate::dispatch::Called;

impl Host for Guest {
    fn call(
        &mut self,
        tool: String,
        arguments: String,
        seconds: Option<f64>,
    ) -> wasmtime::Result<Result<Answer, String>> {
        let outcome = self.call_tool(&tool, &arguments, seconds);
        self.last_failure = outcome.as_ref().err().cloned();
        Ok(outcome.map_err(|error| json!(error).to_string()))
    }
}

impl Guest {
    fn call_tool(&mut self, tool: &str, arguments: &str, seconds: Option<f64>) -> Result<Answer> {
        if !self.rights.may_write() {
            return Err(self.not_granted("call, before the gate,", tool));
        } else if arguments.len() > MAX_REQUEST_BYTES {
            bail!("limit_exceeded", "A call's arguments may take {} MiB. Pass a file.", MAX_REQUEST_BYTES >> 20);
        }
        let control = seconds.map_or(self.control.clone(), |seconds| {
            let time = Duration::try_from_secs_f64(seconds.min(MOST_SECONDS as f64)).unwrap_or_default();
            let overrun = Error::new("deadline_exceeded", "The call was stopped at its caller's timeout. Raise that.");
            Arc::new(self.control.within(time, overrun))
        });
        let (inner, arguments) = (self.call.nested(&control)?, parse_object(arguments)?);
        let called = inner.carry_out(|call| call.control.check().and_then(|()| call.tool(tool, arguments)));
        if self.call.host.catalog.tool(tool).is_ok_and(ToolEntry::writes_outputs) {
            control.send(Event::Committed);
        }
        let Called { mut result, step } = called?;
        for image in Image::detach(&mut result) {
            match self.require_room_for_image(image.bytes()) {
                Ok(()) => self.effects.images.push(image),
                Err(error) => self.control.warn("image_not_shown", &error.message),
            }
        }
        Ok(Answer { content: json!(result).to_string(), step: step.map(|step| step.to_string()) })
    }
}
