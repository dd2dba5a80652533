//! The `call` import: progress, warnings, the log, the limits and pictures.

use geowarrant_protocol::{Error, Image, bail, clip};
use wasmtime::Result;

use super::bindings::geowarrant::plugin::call::Host;
use super::{Answer, Guest};
use crate::dispatch::result_limit;

const MOST_CITATIONS: usize = 16;
const MOST_IMAGES: usize = 8;
const MAX_IMAGE_BYTES: usize = 3 << 20;

impl Host for Guest {
    fn begin_step(&mut self, message: String, until: f64) -> Result<()> {
        if self.rights.answers_caller() {
            self.control.begin_step(&message, until);
        }
        Ok(())
    }

    fn progress(&mut self, fraction: f64) -> Answer<()> {
        Ok(self.control.progress(if self.rights.answers_caller() { fraction } else { 0.0 })?)
    }

    fn warn(&mut self, code: String, message: String) -> Result<()> {
        self.warn_caller(&code, &message);
        Ok(())
    }

    fn cite(&mut self, reference: String) -> Result<()> {
        let reference = clip(&reference, 400);
        if self.effects.citations.len() < MOST_CITATIONS && !self.effects.citations.contains(&reference) {
            self.effects.citations.push(reference);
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
            "cells" => Some(self.limits.cells),
            "output_bytes" => Some(self.limits.output_bytes),
            "memory" => Some(self.limits.plugin_memory),
            "block_side" => Some(self.limits.block_side.into()),
            "result_bytes" => Some(result_limit(&self.call.control) as u64),
            _ => None,
        })
    }

    fn show(&mut self, image: Vec<u8>) -> Answer<()> {
        if !self.rights.may_write() {
            return Err(self.not_granted("show, before the gate,", "a picture").into());
        }
        self.require_room_for_image(image.len())?;
        let unknown = || Error::invalid_argument("Only a PNG, JPEG or GIF can be shown.");
        self.effects.images.push(Image::new(&image).ok_or_else(unknown)?);
        Ok(())
    }
}

impl Guest {
    pub(super) fn require_room_for_image(&self, bytes: usize) -> Result<(), Error> {
        let earlier: usize = self.effects.images.iter().map(Image::bytes).sum();
        if self.effects.images.len() == MOST_IMAGES || earlier + bytes > MAX_IMAGE_BYTES {
            let limit = format!("{MOST_IMAGES} pictures of {} MiB together", MAX_IMAGE_BYTES >> 20);
            bail!("limit_exceeded", "A reply holds {limit}. Ask for fewer or smaller ones.");
        }
        Ok(())
    }
}
