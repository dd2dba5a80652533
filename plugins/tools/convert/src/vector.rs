//! `vector_convert`.

use geowarrant_kit::prelude::*;

/// A layer takes three of a plugin's thousand handles.
const MAX_LAYERS: usize = 250;

/// Convert all layers of a vector file or table, or one, to .gpkg, .shp, .zip (shapefiles), .geojson, .fgb, .kml, .gml, .gpx, .csv, .xlsx, .gdb, .parquet or .pmtiles.
/// Types, nulls, Z and M survive, or a warning says what the format lost. A table's coordinates become points.
#[input]
pub struct VectorConvert {
    #[arg(flatten)]
    source: VectorSource,
    #[arg(flatten)]
    target: VectorTarget,
    /// GDAL's name for the format. Default: by the extension.
    driver: Option<String>,
    /// The text encoding of a shapefile or CSV output. Default UTF-8; UTF-8-BOM suits Excel.
    encoding: Option<String>,
    /// Top-level members for a GeoJSON output.
    members: Option<std::collections::BTreeMap<String, Value>>,
    /// The closest zoom of a .pmtiles output.
    max_zoom: Option<u8>,
}

#[output]
pub struct Converted {
    /// The file written.
    output: OutputRef,
    /// GDAL's name for the input's format.
    src_driver: String,
    /// GDAL's name for the output's format.
    dst_driver: String,
    /// The encoding of the output's text.
    encoding: String,
    /// For several layers, the count is their sum, and the rest is what they have in common.
    #[field(flatten)]
    written: Written,
    /// Each layer that was written.
    layers: Vec<ConvertedLayer>,
}

#[output]
struct ConvertedLayer {
    /// The layer's name in the input.
    name: String,
    #[field(flatten)]
    written: Written,
}

impl Tool for VectorConvert {
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Converted;

    fn run(&self) -> Result<Converted> {
        let vector = Vector::open(&self.source.dataset().with_edges_kept())?;
        let mut exports = self.prepare(&vector)?;
        let layout = &exports[0].0.layout;
        let (src_driver, dst_driver, encoding) =
            (vector.driver(), layout.driver()?, self.encoding(layout.has("encodings")));
        let written = Export::copy_all(&mut exports)?;

        let is_legacy = |layer: &Written| {
            layer.geometry_type.is_some() && !matches!(layer.crs.as_deref(), Some("EPSG:4326" | "EPSG:4979"))
        };
        if dst_driver == "GeoJSON" && written.iter().any(is_legacy) {
            call::warn(
                "geojson_not_wgs84",
                "The CRS is kept in a crs member, which GIS programs read and web maps ignore. For the web, use vector_reproject to EPSG:4326.",
            );
        }
        let whole = Written::together(&written);
        let mut layers: Vec<_> = exports
            .iter()
            .zip(written)
            .map(|((_, layer), written)| ConvertedLayer { name: layer.name(), written })
            .collect();
        if report::fit(&mut layers, &mut (report::RESULT_BYTES / 2)) > 0 {
            warning!(
                "truncated",
                "All {} layers were written, but layers lists only the first {}.",
                exports.len(),
                layers.len()
            );
        }
        let meta = json!({"src_driver": src_driver, "dst_driver": dst_driver, "encoding": encoding});
        Ok(Converted {
            output: OutputRef::new(self.target.output.name(), meta),
            src_driver,
            dst_driver,
            encoding,
            written: whole,
            layers,
        })
    }
}

impl VectorConvert {
    fn prepare(&self, vector: &Vector) -> Result<Vec<(Export, Layer)>> {
        let names = vector.layer_names();
        if self.source.layer.is_some() || names.len() <= 1 {
            return Ok(vec![self.export(vector.layer(None)?, None)?]);
        }
        let first = vector.layer(Some(&names[0]))?;
        let layout = self.unchecked(&first)?.layout;
        // The one sheet of a workbook that has coordinates may do.
        if let (false, Ok(only)) = (layout.has("layers") && self.target.output_layer.is_none(), vector.layer(None)) {
            return Ok(vec![self.export(only, None)?]);
        }
        let obstacle = match () {
            () if !layout.has("layers") => format!("{} holds one; a .gpkg holds them all", layout.driver()?),
            () if self.target.output_layer.is_some() => "output_layer names one".to_owned(),
            () if names.len() > MAX_LAYERS => format!("one call converts at most {MAX_LAYERS}"),
            () => return names.iter().map(|name| self.export(vector.layer(Some(name))?, Some(name))).collect(),
        };
        let (uri, choices) = (&self.source.uri, report::clip(&names.join(", "), 1000));
        Err(err!(
            "layer_required",
            "{uri} holds {} layers, and {obstacle}. Pass layer as one of: {choices}.",
            names.len()
        ))
    }

    fn unchecked(&self, layer: &Layer) -> Result<Export> {
        let export = Export::new(self.target.output.name(), layer, layer.crs()?);
        self.driver.iter().for_each(|driver| export.layout.set_driver(driver));
        self.encoding.iter().for_each(|encoding| export.layout.set_encoding(encoding));
        self.members.iter().for_each(|members| export.layout.set_members(&json!(members).to_string()));
        self.max_zoom.into_iter().for_each(|zoom| export.layout.set_max_zoom(zoom));
        Ok(export)
    }

    fn export(&self, layer: Layer, name: Option<&str>) -> Result<(Export, Layer)> {
        let mut export = self.unchecked(&layer)?;
        name.into_iter().for_each(|name| export.layout.set_name(name));
        export.fall_back_to_wgs84()?;
        export.check(&layer)?;
        Ok((export, layer))
    }

    fn encoding(&self, has_choice: bool) -> String {
        let asked = self.encoding.clone().unwrap_or_else(|| "UTF-8".to_owned());
        if has_choice || asked.replace(['-', '_'], "").eq_ignore_ascii_case("utf8") {
            return asked;
        }
        call::warn("option_ignored", "Only a shapefile or CSV file has a choice of encoding, so the output is UTF-8.");
        "UTF-8".to_owned()
    }
}
