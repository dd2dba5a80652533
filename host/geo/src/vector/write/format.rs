//! The vector formats that can be written, and what each can hold.

use geowarrant_common::{GeometryType, WkbType};

/// Which CRSs a format can name. Given another, drivers write the coordinates anyway, and readers take them for degrees.
#[derive(Clone, Copy, PartialEq)]
pub enum CrsSupport {
    Any,
    EpsgCodes,
    Wgs84,
    /// A table has only the numbers.
    None,
}

/// Which geometries one layer can hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Shapes {
    Any,
    /// Those of its declared type, which may be "any".
    AsDeclared,
    /// Points, or multipoints, or lines, or polygons.
    OneKind,
    /// Points as two columns, or else anything as well-known text.
    Columns,
}

/// What a format does to some values, without a word from its driver.
#[derive(Clone, Copy, PartialEq)]
pub enum Loss {
    EmptyText,
    PaddedText,
    LongText,
    ControlCharacters,
    TextOfDigits,
    SixteenthDecimal,
    SixteenthDigit,
    NotANumber,
    TimeZones,
    Microseconds,
}

pub struct Format {
    pub driver: &'static str,
    pub extensions: &'static [&'static str],
    /// What else people call it.
    pub aliases: &'static [&'static str],
    pub crs: CrsSupport,
    pub shapes: Shapes,
    pub has_layers: bool,
    pub needs_geometry: bool,
    pub dataset_options: &'static [&'static str],
    pub layer_options: &'static [&'static str],
    /// The field types that it holds better as text than as what its driver would make of them.
    pub as_text: &'static [&'static str],
    /// Field names that it would take for its own.
    pub reserved: &'static [&'static str],
    pub losses: &'static [Loss],
    /// Its driver changes field types, or skips features, in ways that only show in the finished file.
    pub is_read_back: bool,
}

pub const SHAPEFILE: &str = "ESRI Shapefile";

const PLAIN: Format = Format {
    driver: "",
    extensions: &[],
    aliases: &[],
    crs: CrsSupport::Any,
    shapes: Shapes::AsDeclared,
    has_layers: false,
    needs_geometry: false,
    dataset_options: &[],
    layer_options: &[],
    as_text: &[],
    reserved: &[],
    losses: &[],
    is_read_back: false,
};
const XML_LOSSES: &[Loss] = &[Loss::EmptyText, Loss::PaddedText, Loss::ControlCharacters, Loss::SixteenthDigit];
const SHAPEFILES: Format = Format {
    driver: SHAPEFILE,
    aliases: &["shapefile"],
    shapes: Shapes::OneKind,
    needs_geometry: true,
    as_text: &["list", "time", "datetime", "binary"],
    losses: &[Loss::EmptyText, Loss::PaddedText, Loss::LongText, Loss::SixteenthDecimal],
    is_read_back: true,
    ..PLAIN
};
const GEOJSON: Format = Format {
    crs: CrsSupport::EpsgCodes,
    shapes: Shapes::Any,
    as_text: &["binary"],
    losses: &[Loss::NotANumber],
    ..PLAIN
};
const TABLE: Format = Format {
    crs: CrsSupport::None,
    shapes: Shapes::Columns,
    as_text: &["list", "binary"],
    losses: &[Loss::EmptyText],
    ..PLAIN
};

pub const FORMATS: &[Format] = &[
    Format {
        driver: "GPKG",
        extensions: &["gpkg"],
        aliases: &["geopackage"],
        has_layers: true,
        as_text: &["list", "time"],
        losses: &[Loss::NotANumber],
        ..PLAIN
    },
    Format { extensions: &["shp"], ..SHAPEFILES },
    Format { extensions: &["zip"], has_layers: true, ..SHAPEFILES },
    Format { driver: "GeoJSON", extensions: &["geojson", "json"], ..GEOJSON },
    Format {
        driver: "GeoJSONSeq",
        extensions: &["geojsonl", "geojsons"],
        crs: CrsSupport::Wgs84,
        layer_options: &["COORDINATE_PRECISION=15"],
        ..GEOJSON
    },
    Format {
        driver: "FlatGeobuf",
        extensions: &["fgb"],
        needs_geometry: true,
        as_text: &["list", "time"],
        losses: &[Loss::EmptyText],
        is_read_back: true,
        ..PLAIN
    },
    Format {
        driver: "GML",
        extensions: &["gml"],
        crs: CrsSupport::EpsgCodes,
        has_layers: true,
        as_text: &["binary"],
        losses: XML_LOSSES,
        ..PLAIN
    },
    Format {
        driver: "KML",
        extensions: &["kml"],
        aliases: &["libkml"],
        reserved: &[
            "timestamp",
            "begin",
            "end",
            "altitudeMode",
            "tessellate",
            "extrude",
            "visibility",
            "drawOrder",
            "icon",
        ],
        crs: CrsSupport::Wgs84,
        shapes: Shapes::Any,
        has_layers: true,
        as_text: &["bool", "list", "int64", "date", "time", "datetime", "binary"],
        losses: XML_LOSSES,
        ..PLAIN
    },
    Format {
        driver: "GPX",
        extensions: &["gpx"],
        reserved: &[
            "ele",
            "time",
            "magvar",
            "geoidheight",
            "fix",
            "sat",
            "hdop",
            "vdop",
            "pdop",
            "ageofdgpsdata",
            "dgpsid",
            "number",
        ],
        crs: CrsSupport::Wgs84,
        shapes: Shapes::OneKind,
        needs_geometry: true,
        dataset_options: &["GPX_USE_EXTENSIONS=YES"],
        layer_options: &["FORCE_GPX_TRACK=YES"],
        as_text: &[
            "bool", "int16", "int32", "int64", "float32", "float64", "list", "date", "time", "datetime", "binary",
        ],
        losses: &[Loss::EmptyText, Loss::PaddedText, Loss::ControlCharacters, Loss::TextOfDigits],
        ..PLAIN
    },
    Format {
        driver: "OpenFileGDB",
        extensions: &["gdb"],
        aliases: &["filegdb"],
        shapes: Shapes::OneKind,
        has_layers: true,
        as_text: &["list", "time"],
        losses: &[Loss::TimeZones],
        is_read_back: true,
        ..PLAIN
    },
    Format {
        driver: "Parquet",
        extensions: &["parquet", "geoparquet"],
        aliases: &["geoparquet"],
        shapes: Shapes::Any,
        ..PLAIN
    },
    Format {
        driver: "PMTiles",
        extensions: &["pmtiles"],
        crs: CrsSupport::Wgs84,
        shapes: Shapes::Any,
        has_layers: true,
        needs_geometry: true,
        ..PLAIN
    },
    Format { driver: "CSV", extensions: &["csv"], ..TABLE },
    Format {
        driver: "XLSX",
        extensions: &["xlsx"],
        has_layers: true,
        as_text: &["list", "binary", "time"],
        losses: &[Loss::EmptyText, Loss::SixteenthDigit],
        ..TABLE
    },
];

impl Format {
    /// With those that nearly every format has.
    pub fn all_losses(&self) -> impl Iterator<Item = Loss> {
        self.losses.iter().copied().chain((!["Parquet", "CSV"].contains(&self.driver)).then_some(Loss::Microseconds))
    }

    /// Whether a layer of one type holds a geometry of another as it is.
    pub fn takes(&self, declared: WkbType, found: WkbType) -> bool {
        let (is_any, has_the_axes) = (declared.flat == GeometryType::Unknown, declared.with_axes_of(found) == declared);
        match self.shapes {
            Shapes::Any => true,
            // It drops any axis that the layer does not declare.
            Shapes::AsDeclared if self.driver == "FlatGeobuf" => found == declared || (is_any && has_the_axes),
            // Curve types take their straight kin.
            Shapes::AsDeclared => is_any || found == declared || declared.flat > GeometryType::GeometryCollection,
            Shapes::OneKind if matches!(declared.flat.dimension(), Some(1 | 2)) => {
                found.flat.dimension() == declared.flat.dimension() && has_the_axes
            }
            Shapes::OneKind => found.flat == declared.flat && has_the_axes,
            Shapes::Columns => declared != GeometryType::Point.into() || found == declared,
        }
    }
}

pub const TILES_DRIVER: &str = "PMTiles";
pub const MOST_ZOOM: u8 = 20;
