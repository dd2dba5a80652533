//! A vector tool. The host reads the features, runs their shapes on every core, and commits the output with their attributes.

use geowarrant_sdk::prelude::*;

plugin! { tools: [Boxes] }

/// Write a box round each feature.
#[input]
struct Boxes {
    /// The features.
    uri: InputVector,
    /// The file to write.
    output: OutputVector,
    /// How much to add on each side, as a share of the box's longer side.
    #[arg(range = 0..=10, default = 0.0)]
    padding: f64,
}

impl Tool for Boxes {
    const NAME: &str = "padded_boxes";
    type Output = Mapped;

    fn run(&self) -> Result<Mapped> {
        self.uri.dataset().layer()?.spatial()?.map_to(&self.output, self.padding, |padding, shape| {
            let own = Bounds::of(shape.vertices())?;
            let margin = padding * own.width().max(own.height());
            let (west, south, east, north) =
                (own.min_x - margin, own.min_y - margin, own.max_x + margin, own.max_y + margin);
            Some(Shape::polygon(
                [(west, south), (east, south), (east, north), (west, north)].map(|(x, y)| Point { x, y }).into(),
            ))
        })
    }
}
