//! The `call` import: progress, warnings, the log, the limits and pictures.

use geowarrant_protocol::{Error, Image, clip};
use wasmtime::Result;

use super::bindings::geowarrant::plugin::call::Host;
use super::{Answer, Guest};

const MOST_CITATIONS: usize = 16;
const MOST_IMAGES: usize = 8;
const MAX_IMAGE_BYTES: usize = 3 << 20;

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

    fn cite(&mut self, reference: String) -> Result<()> {
        let reference = clip(&reference, 400);
        if self.citations.len() < MOST_CITATIONS && !self.citations.contains(&reference) {
            self.citations.push(reference);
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

    fn show(&mut self, image: Vec<u8>) -> Answer<()> {
        if !self.rights.running {
            return Err(self.not_granted("show, before the gate,", "a picture").into());
        }
        self.require_room_for_image(image.len())?;
        let unknown = || Error::invalid_argument("Only a PNG, JPEG or GIF can be shown.");
        self.images.push(Image::new(&image).ok_or_else(unknown)?);
        Ok(())
    }
}

impl Guest {
    pub(super) fn require_room_for_image(&self, bytes: usize) -> Result<(), Error> {
        let earlier: usize = self.images.iter().map(Image::bytes).sum();
        if self.images.len() == MOST_IMAGES || earlier + bytes > MAX_IMAGE_BYTES {
            let limit = format!("{MOST_IMAGES} pictures of {} MiB together", MAX_IMAGE_BYTES >> 20);
            return Err(Error::new("limit_exceeded", format!("A reply holds {limit}. Ask for fewer or smaller ones.")));
        }
        Ok(())
    }
}
