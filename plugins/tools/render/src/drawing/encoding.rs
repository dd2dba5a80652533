//! Pictures as files, and as images small enough for a reply.

use geowarrant_kit::prelude::*;
use tiny_skia::Pixmap;

use super::{Canvas, Color, Rect};

/// In Base64 it stays under the megabyte that some clients allow a result.
pub const MAX_SHOWN_BYTES: usize = 700_000;
/// Model APIs refuse longer sides once a conversation has many images.
const MAX_SHOWN_SIDE: u32 = 2000;
/// Below this, a file is small however quickly it is packed.
const QUICKLY_PACKED_PIXELS: usize = 300_000;

pub fn failed(cause: impl std::fmt::Display) -> Error {
    err!("write_failed", "The picture could not be encoded: {cause}. Ask for a smaller one.")
}

pub fn png(width: u32, height: u32, rgba: &[u8]) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    if rgba.len() >= 4 * QUICKLY_PACKED_PIXELS {
        encoder.set_deflate_compression(png::DeflateCompression::Level(3));
    }
    encoder.write_header().and_then(|mut writer| writer.write_image_data(rgba).and(writer.finish())).map_err(failed)?;
    Ok(file)
}

/// A clear pixel is white beneath, for viewers that ignore opacity.
pub fn straight(pixmap: &Pixmap) -> Vec<u8> {
    let mut rgba = pixmap.data().to_vec();
    for (bytes, pixel) in rgba.chunks_exact_mut(4).zip(pixmap.pixels()).filter(|(bytes, _)| bytes[3] < 255) {
        let plain = pixel.demultiply();
        let color = if plain.alpha() == 0 { [255; 3] } else { [plain.red(), plain.green(), plain.blue()] };
        bytes[..3].copy_from_slice(&color);
    }
    rgba
}

impl Canvas {
    pub fn to_png(&self) -> Result<Vec<u8>> {
        png(self.pixmap.width(), self.pixmap.height(), &straight(&self.pixmap))
    }

    pub fn to_jpeg(&self, quality: u8) -> Result<Vec<u8>> {
        let (mut file, [width, height]) = (Vec::new(), self.sides());
        let mut encoder = jpeg_encoder::Encoder::new(&mut file, quality);
        encoder.set_sampling_factor(jpeg_encoder::SamplingFactor::F_1_1);
        encoder.encode(&self.on_white(), width, height, jpeg_encoder::ColorType::Rgb).map_err(failed)?;
        Ok(file)
    }

    /// Shows it to the agent: the PNG if that is small enough, and otherwise a smaller JPEG.
    pub fn show(&self, png: &[u8]) -> Result<()> {
        let (width, height) = (self.pixmap.width(), self.pixmap.height());
        if png.len() <= MAX_SHOWN_BYTES && width.max(height) <= MAX_SHOWN_SIDE {
            return call::show(png);
        }
        let mut factor = (f64::from(MAX_SHOWN_SIDE) / f64::from(width.max(height))).min(1.0);
        loop {
            let shown = if factor < 1.0 { self.resized(factor).to_jpeg(85)? } else { self.to_jpeg(85)? };
            if shown.len() <= MAX_SHOWN_BYTES {
                if factor < 1.0 {
                    let size = report::percent(factor);
                    warning!(
                        "image_reduced",
                        "The picture in this reply is {size} of the size that the result and any output have."
                    );
                }
                return call::show(&shown);
            }
            factor *= 0.75;
        }
    }

    #[must_use]
    pub fn resized(&self, factor: f64) -> Self {
        // Sampling skips pixels beyond a halving.
        if factor < 0.5 {
            return self.resized(0.5).resized(2.0 * factor);
        }
        let [width, height] = self.sides().map(|side| f64::from(side) * factor);
        let mut smaller = Self::new(width as u32, height as u32, 1.0, Color::WHITE);
        smaller.overlay(self, Rect::new(0.0, 0.0, width, height));
        smaller
    }

    fn sides(&self) -> [u16; 2] {
        [self.pixmap.width(), self.pixmap.height()].map(|side| side as u16)
    }

    fn on_white(&self) -> Vec<u8> {
        self.pixmap
            .data()
            .chunks_exact(4)
            .flat_map(|pixel| [0, 1, 2].map(|part| pixel[part].saturating_add(255 - pixel[3])))
            .collect()
    }
}

/// It loops for ever.
#[derive(Default)]
pub struct Film(Option<gif::Encoder<Vec<u8>>>);

impl Film {
    pub fn add(&mut self, picture: &Canvas, seconds: f64) -> Result<()> {
        let [width, height] = picture.sides();
        let mut encoder = match self.0.take() {
            Some(encoder) => encoder,
            None => {
                let mut encoder = gif::Encoder::new(Vec::new(), width, height, &[]).map_err(failed)?;
                encoder.set_repeat(gif::Repeat::Infinite).map(|()| encoder).map_err(failed)?
            }
        };
        let mut frame = gif::Frame::from_rgb_speed(width, height, &picture.on_white(), 10);
        frame.delay = (100.0 * seconds) as u16;
        encoder.write_frame(&frame).map_err(failed)?;
        self.0 = Some(encoder);
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        self.0.map_or(Ok(Vec::new()), |encoder| encoder.into_inner().map_err(failed))
    }
}
