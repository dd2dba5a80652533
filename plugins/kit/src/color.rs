//! Colours as users write them.

use crate::prelude::*;

/// Red, green, blue and opacity, of any colour of CSS.
pub fn parse_color(text: &str) -> Result<[u8; 4]> {
    let unknown = |_| err_argument!("{:?} is no colour. Write it as red or #cc3311.", clip(text, 40));
    csscolorparser::parse(text).map(|color| color.to_rgba8()).map_err(unknown)
}
