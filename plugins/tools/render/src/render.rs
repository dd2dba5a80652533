//! `render`: which picture is drawn, and what becomes of it.

use geowarrant_kit::prelude::*;

use crate::drawing::pdf;
use crate::picture::Kind;
use crate::picture::{Drawn, Picture};
use crate::request::{Call, Medium, Request};
use crate::{charts, maps};

/// Look at data: a map or chart as an image, with its legend in numbers. Check your results with it.
#[input]
pub struct Render {
    #[arg(flatten)]
    request: Request,
    /// Also save it: .png, .jpg, .svg, .pdf or .gif.
    output: Option<OutputDocument>,
}

impl Tool for Render {
    const TOOLSET: Option<&str> = Some("view");
    type Output = Picture;

    fn plan(&self) -> Result<Plan> {
        let kind = self.request.kind.unwrap_or_default();
        self.request.check(kind)?;
        let endings: &[&str] = if kind == Kind::Animation {
            &["gif", "png", "jpg", "jpeg"]
        } else {
            &["png", "jpg", "jpeg", "svg", "pdf"]
        };
        if let Some(output) = self.output.as_ref().filter(|output| !endings.contains(&output.extension().as_str())) {
            let remedy = "For a raster that keeps its place, use raster_convert";
            bail!("unsupported_format", "{output} must end in .{}. {remedy}.", endings.join(", ."));
        }
        Ok(Plan::new())
    }

    fn run(&self) -> Result<Picture> {
        let medium = match self.output.as_ref().map(OutputDocument::extension).as_deref() {
            Some("gif") => Medium::Film,
            Some("svg" | "pdf") => Medium::Vector,
            _ => Medium::Pixels,
        };
        let Drawn { canvas, film, mut picture } = self.request.draw(self.request.kind.unwrap_or_default(), medium)?;
        let png = canvas.to_png()?;
        canvas.show(&png)?;
        if let Some(output) = &self.output {
            let title = self.request.title.clone().unwrap_or_else(|| self.request.spec.caption());
            picture.output = Some(match (output.extension().as_str(), &film) {
                ("gif", Some(film)) => output.write(film),
                ("png", _) => output.write(&png),
                ("svg", _) => output.write(canvas.to_svg(&title)?.as_bytes()),
                ("pdf", _) => output.write(&pdf::document(&title, None, [&canvas])?),
                _ => output.write(&canvas.to_jpeg(92)?),
            }?);
        }
        Ok(picture.fitted())
    }
}

impl Request {
    pub fn draw(&self, kind: Kind, medium: Medium) -> Result<Drawn> {
        let call = &Call { request: self, medium };
        let mut drawn = match kind {
            Kind::Map => maps::map(call),
            Kind::Panels => maps::panels(call),
            Kind::Animation => maps::animation(call),
            Kind::Distortion => maps::distortion(call),
            Kind::Histogram => charts::histogram(call),
            Kind::Series => charts::series(call),
            Kind::Bar => charts::bars(call),
            Kind::Box => charts::boxes(call),
            Kind::Line | Kind::Scatter => charts::pairs(call, kind == Kind::Line),
        }?;
        drawn.picture.kind = kind;
        Ok(match self.credit() {
            Some(credit) => drawn.credited(&credit),
            None => drawn,
        })
    }
}
