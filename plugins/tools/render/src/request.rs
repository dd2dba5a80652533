//! What a picture is to show, and on what medium.

use crate::drawing::Sheet;
use crate::layers::{Source, Spec, extent_of, roomy};
use crate::picture::Drawn;
use crate::view::Space;
use geowarrant_kit::prelude::*;

use crate::picture::Kind;

pub const MOST_LAYERS: u32 = 12;
pub const MOST_LINES: u32 = 20;
const DEFAULT_SIZE: [u32; 2] = [1000, 800];
/// Its text is then 8 points high across a page.
const PAGE_SIZE: [u32; 2] = [720, 580];
const PRINTED_PIXELS: f64 = 2000.0;

/// A figure, as render takes it.
#[input]
pub struct Request {
    /// What to draw. Default map. A series is over time; distortion is that of crs.
    pub kind: Option<Kind>,
    #[arg(flatten)]
    pub spec: Spec,
    /// Further layers on top. For a series, the features to read at.
    #[arg(length = ..=MOST_LAYERS)]
    pub layers: Option<Vec<Spec>>,
    /// The part to show: minx, miny, maxx, maxy.
    pub bounds: Option<[f64; 4]>,
    /// For a series: [x, y] pairs to read at.
    #[arg(length = 1..=MOST_LINES)]
    pub points: Option<Vec<[f64; 2]>>,
    /// A fit to draw with a series.
    pub fit: Option<geowarrant_series::Method>,
    /// The CRS of bounds and points. Default: the first layer's.
    pub geometry_crs: Option<String>,
    /// The CRS to draw in. Default: the first layer's.
    pub crs: Option<String>,
    /// The error that distortion shows. Default: area.
    pub preserve: Option<Property>,
    /// A raster for each date.
    pub uris: Option<Vec<InputRaster>>,
    /// Each step's date, if the files lack it.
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
    /// No legend or margins. Default: under 400 pixels.
    pub bare: Option<bool>,
    /// A source line.
    pub source: Option<String>,
    /// A date beside it.
    pub date: Option<String>,
    /// Outlines for a locator inset.
    pub locator: Option<InputVector>,
}

#[input]
#[derive(Clone, Copy, PartialEq, Default)]
pub enum Property {
    #[default]
    Area,
    Distance,
    Shape,
}

/// What a figure is drawn for.
#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    Pixels,
    Film,
    Vector,
    /// Part of a report, which has a caption for it.
    Page,
}

pub struct Call<'a> {
    pub request: &'a Request,
    pub medium: Medium,
}

impl std::ops::Deref for Call<'_> {
    type Target = Request;

    fn deref(&self) -> &Request {
        self.request
    }
}

impl Call<'_> {
    pub fn sheet(&self, default_title: &str) -> Sheet {
        let usual = if self.medium == Medium::Page { PAGE_SIZE } else { DEFAULT_SIZE };
        let other = |given: Option<u32>, own: usize| {
            given.map_or(usual[own], |side| (side * usual[own] / usual[1 - own]).clamp(side, 4096))
        };
        let (width, height) =
            (self.width.unwrap_or(other(self.height, 0)), self.height.unwrap_or(other(self.width, 1)));
        let title = self.title.as_deref().unwrap_or(if self.medium == Medium::Page { "" } else { default_title });
        let mut sheet = Sheet::new(width, height, title, self.bare);
        sheet.is_vector = matches!(self.medium, Medium::Vector | Medium::Page);
        if sheet.is_vector {
            // Rasters are to be sharp in print.
            sheet.scale *= (PRINTED_PIXELS / f64::from(width.max(height))).floor().max(1.0);
        }
        if self.credit().is_some() {
            sheet = sheet.furnished();
            sheet.height -= Drawn::CREDIT;
        }
        sheet
    }
}

impl Request {
    pub fn check(&self, kind: Kind) -> Result<()> {
        let only_for = |name: &str, is_given: bool, applies: bool| match is_given && !applies {
            true => Err(err_argument!("{name} does not apply to kind {}. Leave it out.", json!(kind))),
            false => Ok(()),
        };
        let is_stack = matches!(kind, Kind::Series | Kind::Animation);
        only_for("uris", self.uris.is_some(), is_stack)?;
        only_for("A date", self.dates.is_some() || self.start.is_some() || self.end.is_some(), is_stack)?;
        only_for("points", self.points.is_some(), kind == Kind::Series)?;
        only_for("fit", self.fit.is_some(), kind == Kind::Series)?;
        only_for("preserve", self.preserve.is_some(), kind == Kind::Distortion)?;
        only_for("crs", self.crs.is_some(), !kind.is_chart())?;
        only_for("bare", self.bare.is_some(), !kind.is_chart() && kind != Kind::Panels)?;
        only_for("size", self.spec.size.is_some(), !kind.is_chart())?;
        only_for("versus", self.spec.versus.is_some(), !kind.is_chart() || matches!(kind, Kind::Line | Kind::Scatter))?;
        only_for("locator", self.locator.is_some(), kind == Kind::Map)?;
        only_for("A source line", self.credit().is_some(), kind != Kind::Animation)?;
        if self.bare == Some(true) && (self.credit().is_some() || self.locator.is_some()) {
            bail_argument!("A bare map has no room for source, date or locator. Leave out bare.");
        }
        Ok(())
    }

    pub fn credit(&self) -> Option<String> {
        let source = self.source.as_ref().map(|source| format!("Source: {}", source.trim_start_matches("Source: ")));
        Some(Vec::from_iter(source.into_iter().chain(self.date.clone())).join("  ·  ")).filter(|line| !line.is_empty())
    }

    /// Each file that it shows, with its layer.
    pub fn files(&self) -> Vec<(String, Option<String>)> {
        let specs = [&self.spec].into_iter().chain(self.layers.iter().flatten());
        let layers = specs.filter_map(|spec| Some((spec.uri.as_ref()?.to_string(), spec.layer.clone())));
        let others =
            self.uris.iter().flatten().map(ToString::to_string).chain(self.locator.iter().map(ToString::to_string));
        layers.chain(others.map(|name| (name, None))).collect()
    }

    /// Several files have none of their own.
    pub fn stack_name(&self, quantity: Option<&str>) -> String {
        Some(self.spec.caption()).filter(|name| !name.is_empty()).unwrap_or(quantity.unwrap_or("Stack").to_owned())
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
