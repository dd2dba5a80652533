//! `ee_thumbnail`: a picture that Earth Engine draws itself.

use geowarrant_expression::{Arguments, Client, Given, Object};
use geowarrant_kit::prelude::*;

use crate::computation::{Computation, Subject};
use crate::domain;
use crate::region::{Region, Where};
use crate::service::Request;

/// In which shapes look right.
const CRS: &str = "EPSG:3857";

/// Look at an Earth Engine image, or at a collection as an animation, as Earth Engine draws it. It has no legend, and min and max are stored numbers.
#[input]
pub struct EeThumbnail {
    #[arg(flatten)]
    subject: Subject,
    #[arg(flatten)]
    place: Where,
    /// The value that is black, or the palette's first colour.
    min: Option<f64>,
    /// The value that is white, or the palette's last colour.
    max: Option<f64>,
    /// CSS colours for one band, from min to max.
    palette: Option<Vec<String>>,
    /// The most pixels across.
    #[arg(range = 16..=2048, default = 768)]
    size: u32,
    /// The speed of an animation.
    #[arg(range = 0.1..=30.0, default = 2.0)]
    frames_per_second: f64,
    /// Also save it, as .png or an animation's .gif.
    output: Option<OutputDocument>,
}

#[output]
pub struct Thumbnail {
    /// The titles of the datasets that it shows.
    title: String,
    /// The file that was written.
    #[field(omit_if_empty)]
    output: Option<OutputRef>,
}

impl Tool for EeThumbnail {
    const INDEX_LINE: Option<&str> = Some("(expression, bbox, min, max): a picture of an Earth Engine image");
    const DOMAINS: &[&str] = &[domain::NAME];
    type Output = Thumbnail;

    fn plan(&self) -> Result<Plan> {
        let (mut computation, drawn) = self.prepare()?;
        let ending = if drawn.is_collection() { "gif" } else { "png" };
        if let Some(output) = self.output.as_ref().filter(|output| output.extension() != ending) {
            bail!("unsupported_format", "{output} must end in .{ending}.");
        }
        let faults = computation.shape_of(&drawn)?.all_faults();
        Ok(computation.flow.plan(&faults))
    }

    fn run(&self) -> Result<Thumbnail> {
        let (mut computation, drawn) = self.prepare()?;
        computation.shape_of(&drawn)?;
        computation.credit();
        let expression = computation.serialised(&drawn);
        let request = match drawn.is_collection() {
            true => Request::in_project(
                "videoThumbnails",
                json!({"expression": expression, "fileFormat": "GIF", "videoOptions": {"framesPerSecond": self.frames_per_second}}),
            ),
            false => Request::in_project("thumbnails", json!({"expression": expression, "fileFormat": "PNG"})),
        };
        let made = request?.with_query("fields", "name").send()?;
        let picture = Request::get(format!("{}:getPixels", text(&made["name"]))).bytes()?;
        let output = self.output.as_ref().map(|output| output.write(&picture)).transpose()?;
        match call::show(&picture) {
            Err(error) if output.is_some() && error.code == "limit_exceeded" => {
                call::warn("image_not_shown", error.message)
            }
            shown => shown?,
        }
        Ok(Thumbnail { title: computation.title(), output })
    }
}

impl EeThumbnail {
    fn prepare(&self) -> Result<(Computation, Object)> {
        let (mut computation, source) = self.subject.open()?;
        let region = match (self.place.region(&mut computation)?, source.class.as_str()) {
            (Some(region), "Image" | "ImageCollection") => region,
            (None, "Image") => Region::of(&mut computation, source.clone())?,
            (None, "ImageCollection") => bail_argument!("An animation shows an area. Pass bbox, geometry or boundary."),
            (_, other) => bail_argument!(
                "The expression is of the type {other}, and only images are drawn. Use ee_load, and then render."
            ),
        };
        let draw = |client: &mut Client, image: Object| {
            let placed = in_crs(client, image, CRS)?;
            let cut = client.method(
                placed,
                "clipToBoundsAndScale",
                Arguments::by_name([("geometry", region.given()), ("maxDimension", json!(self.size).into())]),
            )?;
            let colors = [("min", json!(self.min)), ("max", json!(self.max)), ("palette", json!(self.palette))];
            client.method(cut, "visualize", Arguments::by_name(colors.map(|(name, value)| (name, Given::from(value)))))
        };
        let drawn = match source.is_collection() {
            true => {
                let near = computation.client.method(source, "filterBounds", Arguments::of([region.given()]))?;
                computation.client.map(near, draw)?
            }
            false => draw(&mut computation.client, source)?,
        };
        Ok((computation, drawn))
    }
}

/// So that `clipToBoundsAndScale` lays its grid out in this CRS, with north up.
pub fn in_crs(client: &mut Client, image: Object, crs: &str) -> Result<Object> {
    client.method(image, "setDefaultProjection", Arguments::of([crs.into(), json!([1, 0, 0, 0, -1, 0]).into()]))
}
