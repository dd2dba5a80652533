//! `render`: its arguments, and what becomes of the picture.

use geowarrant_kit::prelude::*;

use crate::drawing::Sheet;
use crate::layers::{Source, Spec, extent_of, roomy};
use crate::picture::{Drawn, Picture};
use crate::view::Space;
use crate::{charts, maps};

pub const MOST_LAYERS: u32 = 12;
const DEFAULT_SIZE: [u32; 2] = [1000, 800];

/// Look at data: a map or chart as an image, with its stretch and legend in numbers. Check your results with it.
#[input]
pub struct Render {
    /// What to draw. Default map. A series is over time; distortion is that of crs.
    pub kind: Option<Kind>,
    #[arg(flatten)]
    pub spec: Spec,
    /// Further layers on top, each with uri, band, field and so on. For a series, the features to read at.
    #[arg(length = ..=MOST_LAYERS)]
    pub layers: Option<Vec<Spec>>,
    /// The part to show: minx, miny, maxx, maxy.
    pub bounds: Option<[f64; 4]>,
    /// For a series: [x, y] pairs to read at.
    #[arg(length = 1..=charts::MOST_LINES)]
    pub points: Option<Vec<[f64; 2]>>,
    /// A fit to draw with a series.
    pub fit: Option<geowarrant_series::Method>,
    /// The CRS of bounds and points. Default: the first layer's.
    pub geometry_crs: Option<String>,
    /// The CRS to draw in. Default: the first layer's.
    pub crs: Option<String>,
    /// The error that distortion shows. Default: area.
    pub preserve: Option<maps::Property>,
    /// For a series or animation: a raster for each date.
    pub uris: Option<Vec<InputRaster>>,
    /// A date for each step, where the files do not tell.
    pub dates: Option<Vec<String>>,
    /// The first date to take.
    pub start: Option<String>,
    /// The last date to take.
    pub end: Option<String>,
    /// The heading.
    pub title: Option<String>,
    /// The most pixels across. Default: 1000.
    #[arg(range = 16..=4096)]
    pub width: Option<u32>,
    /// The most pixels down. Default: 800.
    #[arg(range = 16..=4096)]
    pub height: Option<u32>,
    /// The map alone, without legend or margins. Default: under 400 pixels.
    pub bare: Option<bool>,
    /// Also save it, as .png, .jpg or an animation's .gif.
    pub output: Option<OutputDocument>,
}

#[value]
#[derive(Clone, Copy, PartialEq, Default)]
pub enum Kind {
    #[default]
    Map,
    Histogram,
    Series,
    Animation,
    Distortion,
}

impl Tool for Render {
    const TOOLSET: Option<&str> = Some("view");
    type Output = Picture;

    fn plan(&self) -> Result<Plan> {
        let kind = self.kind.unwrap_or_default();
        let only_for = |name: &str, is_given: bool, kinds: &[Kind]| match is_given && !kinds.contains(&kind) {
            true => Err(err_argument!("{name} does not apply to kind {}. Leave it out.", json!(kind))),
            false => Ok(()),
        };
        let (stacks, maps) = ([Kind::Series, Kind::Animation], [Kind::Map, Kind::Animation, Kind::Distortion]);
        only_for("uris", self.uris.is_some(), &stacks)?;
        only_for("A date", self.dates.is_some() || self.start.is_some() || self.end.is_some(), &stacks)?;
        only_for("points", self.points.is_some(), &[Kind::Series])?;
        only_for("fit", self.fit.is_some(), &[Kind::Series])?;
        only_for("preserve", self.preserve.is_some(), &[Kind::Distortion])?;
        only_for("crs", self.crs.is_some(), &maps)?;
        only_for("bare", self.bare.is_some(), &maps)?;
        let extensions: &[&str] =
            if kind == Kind::Animation { &["gif", "png", "jpg", "jpeg"] } else { &["png", "jpg", "jpeg"] };
        if let Some(output) = self.output.as_ref().filter(|output| !extensions.contains(&output.extension().as_str())) {
            let endings = extensions.join(", .");
            let remedy = "For a raster that keeps its place, use raster_convert";
            bail!("unsupported_format", "{output} must end in .{endings}. {remedy}.");
        }
        Ok(Plan::new())
    }

    fn run(&self) -> Result<Picture> {
        let kind = self.kind.unwrap_or_default();
        let Drawn { canvas, film, mut picture } = match kind {
            Kind::Map => maps::map(self),
            Kind::Histogram => charts::histogram(self),
            Kind::Series => charts::series(self),
            Kind::Animation => maps::animation(self),
            Kind::Distortion => maps::distortion(self),
        }?;
        let png = canvas.to_png()?;
        canvas.show(&png)?;
        if let Some(output) = &self.output {
            picture.output = Some(match (output.extension().as_str(), &film) {
                ("gif", Some(film)) => output.write(film),
                ("png", _) => output.write(&png),
                _ => output.write(&canvas.to_jpeg(92)?),
            }?);
        }
        picture.kind = kind;
        Ok(picture.fitted())
    }
}

impl Render {
    pub fn sheet(&self, default_title: &str) -> Sheet {
        let other = |given: Option<u32>, default: u32, own: usize| {
            given.map_or(default, |side| (side * DEFAULT_SIZE[own] / DEFAULT_SIZE[1 - own]).clamp(side, 4096))
        };
        let width = self.width.unwrap_or(other(self.height, DEFAULT_SIZE[0], 0));
        let height = self.height.unwrap_or(other(self.width, DEFAULT_SIZE[1], 1));
        Sheet::new(width, height, self.title.as_deref().unwrap_or(default_title), self.bare)
    }

    /// Several files have none of their own.
    pub fn stack_name(&self, quantity: Option<&str>) -> String {
        Some(self.spec.name()).filter(|name| !name.is_empty()).unwrap_or(quantity.unwrap_or("Stack").to_owned())
    }

    /// The lowest first.
    pub fn sources(&self) -> Result<Vec<Source>> {
        let first = self.spec.uri.is_some().then_some(&self.spec);
        if let Some(name) = self.spec.given().first().filter(|_| first.is_none()) {
            bail_argument!("{name} describes uri, which is not given. Put it into one of layers.");
        }
        first.into_iter().chain(self.layers.iter().flatten()).map(Source::open).collect()
    }

    /// That of `bounds` and `points`.
    pub fn geometry_space(&self, default: &Space) -> Result<Space> {
        self.geometry_crs.as_deref().map_or(Ok(default.clone()), Space::named)
    }

    /// West may exceed east where longitudes go round.
    pub fn area(&self, default: &Space) -> Result<Option<(Bounds, Space)>> {
        let Some([west, south, east, north]) = self.bounds else { return Ok(None) };
        let space = self.geometry_space(default)?;
        let east = east + space.period.filter(|_| east < west && space.is_geographic()).unwrap_or(0.0);
        if west >= east || south >= north {
            bail_argument!("bounds are minx, miny, maxx, maxy, with each maximum above its minimum.");
        }
        Ok(Some((Bounds::new(west, south, east, north), space)))
    }

    /// The CRS to draw in, and the part of it to show.
    pub fn scope(&self, sources: &[Source]) -> Result<(Space, Bounds)> {
        let first = sources.first().ok_or_else(|| Error::invalid_argument("Pass uri, or layers."))?.space();
        let space = self.crs.as_deref().map_or(Ok(first.clone()), Space::named)?;
        let bounds = match self.area(first)? {
            Some((bounds, own)) => roomy(own.project(&bounds, &space, "bounds")?.ok_or_else(off_the_map)?, &space),
            None => extent_of(sources, &space)?,
        };
        Ok((space, bounds))
    }
}

pub fn off_the_map() -> Error {
    Error::new(
        "nothing_to_draw",
        "bounds lie where the map's CRS shows nothing. Check geometry_crs, and that x comes first.",
    )
}
