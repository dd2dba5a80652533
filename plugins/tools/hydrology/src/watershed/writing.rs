//! Watersheds as polygons or as a raster of labels.

use geowarrant_kit::prelude::*;
use geowarrant_kit::raster::outline;
use geowarrant_kit::vector::Extent;

use super::Watershed;
use super::basins::Basins;
use crate::outlets::Outlets;
use crate::site::Site;

/// Short enough for a shapefile.
const FIELDS: [(&str, &str); 8] = [
    ("outlet", "int32"),
    ("drains_to", "int32"),
    ("cell_count", "int64"),
    ("area_m2", "float64"),
    ("relief_m", "float64"),
    ("longest_m", "float64"),
    ("moved_m", "float64"),
    ("truncated", "bool"),
];

pub enum Target {
    Labels(Canvas),
    Polygons(Layer, Export),
}

impl Target {
    pub fn new(output: &OutputDataset, site: &Site, outlets: &Outlets, is_split: bool) -> Result<Self> {
        if let Some(raster) = output.raster() {
            let canvas = RasterTarget::from(&raster).canvas(&site.channel, "uint16")?;
            canvas.layout.set_label(1, "watershed", "");
            return Ok(Self::Labels(
                canvas.with_nodata(Some(0.0)).holding([Quantity::derived(Kind::Identifier, "it numbers basins")]),
            ));
        }
        let mut fields = FIELDS.map(|(name, dtype)| Field::new(name, dtype)).to_vec();
        fields.extend(is_split.then(|| Field::new("local_m2", "float64")));
        let layer = match &outlets.features {
            Some((points, _)) => points.extended(output.name(), fields, Some(GeometryType::MultiPolygon.code()))?,
            None => Layer::define(output.name(), None, &fields, Some(GeometryType::MultiPolygon.code()))?,
        };
        Export::in_crs(output.name(), &layer, site.channel.crs()?).map(|export| Self::Polygons(layer, export))
    }

    pub fn write(
        self,
        site: &Site,
        outlets: &Outlets,
        basins: &Basins,
        watersheds: &[Watershed],
        is_split: bool,
    ) -> Result<()> {
        let (layer, mut export) = match self {
            Self::Labels(canvas) => {
                return site
                    .write(&canvas, |cell| if basins.labels[cell] == 0 { f64::NAN } else { basins.labels[cell].into() })
                    .map(drop);
            }
            Self::Polygons(layer, export) => (layer, export),
        };
        if watersheds.iter().all(|watershed| watershed.off_stream) {
            layer.mark_untrue(Extent::Area, "their outlets lay beside the stream; pass snap_distance".to_owned());
        }
        let (lattice, labels) = (&site.lattice, &basins.labels);
        let mut tops = vec![Vec::new(); basins.all.len()];
        for cell in
            lattice.cells().filter(|cell| labels[*cell] != 0 && labels[*cell] != labels[cell - lattice.stride()])
        {
            let parted = basins.parted(labels[cell], if is_split { 0 } else { labels[cell - lattice.stride()] });
            parted
                .take(if is_split { 1 } else { usize::MAX })
                .for_each(|label| tops[usize::from(label)].push(cell as u32));
        }
        export.write(|sink| {
            let base = outlets.features.as_ref().map(|(_, batch)| batch);
            let mut drawing = Drawing::new(&layer, base, sink, site.channel.grid.transform);
            for watershed in watersheds {
                let (label, members) = (watershed.label, basins.members(watershed.label, is_split));
                let polygons = outline::polygons(lattice.stride(), &tops[usize::from(label)], |cell| {
                    members[usize::from(labels[cell])]
                });
                let Watershed {
                    outlet,
                    drains_to,
                    cell_count,
                    area_m2,
                    relief_m,
                    longest_flow_path_m,
                    moved_m,
                    truncated,
                    ..
                } = watershed;
                let mut row = [json!(outlet), json!(drains_to), json!(cell_count)].to_vec();
                row.extend([area_m2, relief_m, longest_flow_path_m, moved_m].map(|amount| json!(amount)));
                row.push(json!(truncated));
                row.extend(is_split.then(|| json!(watershed.local_area_m2)));
                drawing.polygons(&polygons, row)?;
                call::progress(*outlet as f64 / watersheds.len() as f64)?;
            }
            drawing.finish()
        })?;
        Ok(())
    }
}
