//! Streams as lines that run downstream, from a head or a confluence to the next confluence or the outlet.

use geowarrant_kit::prelude::*;

use super::streams::Streams;
use crate::site::Site;

/// Short enough for a shapefile. The area is what drains to a link's last cell.
const FIELDS: [(&str, &str); 5] =
    [("link", "int32"), ("to_link", "int32"), ("strahler", "int32"), ("length_m", "float64"), ("area_m2", "float64")];

pub fn lay_out(output: &OutputVector, site: &Site) -> Result<(Layer, Export)> {
    let layer = Layer::define(
        output.name(),
        None,
        &FIELDS.map(|(name, dtype)| Field::new(name, dtype)),
        Some(GeometryType::LineString.code()),
    )?;
    Export::in_crs(output.name(), &layer, site.channel.crs()?).map(|export| (layer, export))
}

pub fn write(output: &OutputVector, streams: &Streams) -> Result<Written> {
    let (Streams { site, network, orders, areas }, lattice) = (streams, &streams.site.lattice);
    let ((layer, mut export), starts) = (lay_out(output, site)?, Vec::from_iter(streams.link_starts()));
    let (written, ()) = export.write(|sink| {
        let mut drawing = Drawing::new(&layer, None, sink, site.channel.grid.transform);
        for (link, start) in (1..).zip(starts.iter().copied()) {
            let (mut last, mut path, mut length) = (start, vec![lattice.centre(start)], 0.0);
            let next_start = loop {
                length += streams.step_length(last);
                match network.receiver(last) {
                    Some(next) if !streams.starts_link(next) => {
                        path.extend((network.way(next) != network.way(last)).then(|| lattice.centre(next)));
                        last = next;
                    }
                    next => break next,
                }
            };
            if let Some(way) = network.way(last) {
                let (centre, share) = (lattice.centre(last), if next_start.is_some() { 1.0 } else { 0.5 });
                path.push([0, 1].map(|axis| centre[axis] + share * f64::from(lattice.moves[way][axis])));
            }
            let to_link = next_start.and_then(|cell| starts.binary_search(&cell).ok()).map(|index| index + 1);
            let [length, area] = [length, areas[last]].map(|amount| json!(site.measured(amount)));
            drawing.line(&path, vec![json!(link), json!(to_link), json!(orders[start]), length, area])?;
        }
        drawing.finish()
    })?;
    Ok(written)
}
