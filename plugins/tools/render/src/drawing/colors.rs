//! Colours, and colour maps whose lightness changes evenly.

use colorous::Gradient;
use geowarrant_kit::prelude::*;

/// Red, green, blue and opacity.
#[derive(Clone, Copy, PartialEq)]
pub struct Color(pub [u8; 4]);

impl Color {
    pub const CLEAR: Self = Self([0; 4]);
    pub const WHITE: Self = Self::gray(255);
    pub const INK: Self = Self::gray(34);
    pub const FAINT_INK: Self = Self::gray(102);
    pub const RULE: Self = Self::gray(226);
    pub const MISSING: Self = Self::gray(204);

    pub const fn gray(level: u8) -> Self {
        Self([level, level, level, 255])
    }

    pub fn parse(text: &str) -> Result<Self> {
        geowarrant_kit::parse_color(text).map(Self)
    }

    /// The first ten are Tableau's. Later ones go round the hues by the golden angle.
    pub fn distinct(index: usize) -> Self {
        let turned = || colorous::SINEBOW.eval_continuous((index as f64 * 0.381_966).fract());
        colorous::TABLEAU10
            .get(index)
            .map_or_else(|| Self::from(turned()).shaded(0.6 + 0.2 * (index % 3) as f32), |own| (*own).into())
    }

    #[must_use]
    pub fn faded(self, opacity: f64) -> Self {
        let [red, green, blue, alpha] = self.0;
        Self([red, green, blue, (f64::from(alpha) * opacity).round() as u8])
    }

    #[must_use]
    pub fn shaded(self, light: f32) -> Self {
        let [red, green, blue, alpha] = self.0;
        let dim = |channel: u8| (f32::from(channel) * light + 0.5) as u8;
        Self([dim(red), dim(green), dim(blue), alpha])
    }

    pub fn is_pale(self) -> bool {
        let [red, green, blue, _] = self.0.map(f64::from);
        0.3 * red + 0.59 * green + 0.11 * blue > 170.0
    }

    pub fn hex(self) -> String {
        let [red, green, blue, _] = self.0;
        format!("#{red:02x}{green:02x}{blue:02x}")
    }
}

impl From<colorous::Color> for Color {
    fn from(colorous::Color { r, g, b }: colorous::Color) -> Self {
        Self([r, g, b, 255])
    }
}

const SEQUENTIAL: &[(&str, Gradient)] = &[
    ("viridis", colorous::VIRIDIS),
    ("magma", colorous::MAGMA),
    ("inferno", colorous::INFERNO),
    ("plasma", colorous::PLASMA),
    ("cividis", colorous::CIVIDIS),
    ("turbo", colorous::TURBO),
    ("greys", colorous::GREYS),
    ("blues", colorous::BLUES),
    ("greens", colorous::GREENS),
    ("oranges", colorous::ORANGES),
    ("reds", colorous::REDS),
    ("ylgn", colorous::YELLOW_GREEN),
    ("ylgnbu", colorous::YELLOW_GREEN_BLUE),
    ("ylorrd", colorous::YELLOW_ORANGE_RED),
    ("ylorbr", colorous::YELLOW_ORANGE_BROWN),
    ("cyclic", colorous::RAINBOW),
];
const DIVERGING: &[(&str, Gradient)] = &[
    ("rdbu", colorous::RED_BLUE),
    ("brbg", colorous::BROWN_GREEN),
    ("puor", colorous::PURPLE_ORANGE),
    ("rdylgn", colorous::RED_YELLOW_GREEN),
    ("rdylbu", colorous::RED_YELLOW_BLUE),
    ("spectral", colorous::SPECTRAL),
];
const LISTED: &[(&str, &str)] =
    &[("gray", "black,white"), ("terrain", "#3f7d54,#8fb469,#d9cf8f,#c19a6b,#a58a7b,#f5f2ef")];

#[derive(Clone)]
pub struct Colormap {
    pub name: String,
    pub is_diverging: bool,
    /// 256 of them.
    steps: Vec<Color>,
}

impl Colormap {
    /// A name, which `_r` reverses, or colours with commas between.
    pub fn named(text: &str) -> Result<Self> {
        let name = text.trim().to_lowercase();
        let (stem, is_reversed) = name.strip_suffix("_r").map_or((name.as_str(), false), |stem| (stem, true));
        let known = SEQUENTIAL.iter().chain(DIVERGING).find(|(own, _)| *own == stem);
        let listed = LISTED.iter().find(|(own, _)| *own == stem).map_or(stem, |(_, colors)| colors);
        let mut steps: Vec<Color> = match known {
            Some((_, gradient)) => (0..256).map(|step| gradient.eval_rational(step, 256).into()).collect(),
            None if listed.contains(',') => blended(&listed.split(',').map(Color::parse).collect::<Result<Vec<_>>>()?),
            None => {
                let names = SEQUENTIAL.iter().chain(DIVERGING).map(|own| own.0).chain(LISTED.iter().map(|own| own.0));
                let (given, names) = (report::clip(text, 40), Vec::from_iter(names).join(", "));
                bail_argument!(
                    "{given:?} is no colormap. Use hillshade, one of {names}, with _r to reverse it, or colours such as white,navy."
                );
            }
        };
        if is_reversed {
            steps.reverse();
        }
        Ok(Self { is_diverging: DIVERGING.iter().any(|(own, _)| *own == stem), name: report::clip(&name, 100), steps })
    }

    /// Beyond 0 and 1 it keeps its end colours.
    pub fn at(&self, fraction: f64) -> Color {
        self.steps[((fraction * 255.0 + 0.5) as usize).min(255)]
    }

    /// For one of `count` ordered classes.
    pub fn step(&self, index: usize, count: usize) -> Color {
        self.at(if count < 2 { 0.5 } else { index as f64 / (count - 1) as f64 })
    }
}

fn blended(stops: &[Color]) -> Vec<Color> {
    let color = |step: u8| {
        let place = f64::from(step) / 255.0 * (stops.len() - 1) as f64;
        let before = (place as usize).min(stops.len() - 2);
        let [from, to] = [before, before + 1].map(|stop| stops[stop].0.map(f64::from));
        Color(std::array::from_fn(|part| {
            (from[part] + (to[part] - from[part]) * (place - before as f64)).round() as u8
        }))
    };
    (0..=255).map(color).collect()
}
