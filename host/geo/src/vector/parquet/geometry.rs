//! Which columns hold geometry, by GeoParquet 1.1 or by Parquet's own logical types.

use geowarrant_common::{GeometryType, WkbType};
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::basic::LogicalType;
use serde_json::Value;

use crate::Bounds;
use crate::columns::dtype_of;

/// What both standards mean where no CRS is given.
const DEFAULT_CRS: &str = "EPSG:4326";
const USUAL_NAMES: &[&str] = &["geometry", "geom", "wkb_geometry", "wkb"];

#[derive(Clone, Default)]
pub struct GeometryColumn {
    pub name: String,
    pub declared: WkbType,
    /// The type that its nested coordinates make. None for well-known binary.
    pub native: Option<GeometryType>,
    /// Any spelling. None where it is said to be unknown.
    pub crs: Option<String>,
    pub extent: Option<Bounds>,
    /// The paths of the columns that hold each feature's west, south, east and north.
    pub covering: Option<[Vec<String>; 4]>,
    pub has_geodesic_edges: bool,
}

pub fn key_value<'a>(file: &'a ArrowReaderMetadata, key: &str) -> Option<&'a str> {
    file.metadata().file_metadata().key_value_metadata()?.iter().find(|pair| pair.key == key)?.value.as_deref()
}

/// The primary one first. A fault completes "... cannot be read:".
pub fn columns_of(file: &ArrowReaderMetadata) -> Result<Vec<GeometryColumn>, String> {
    let geo = key_value(file, "geo").map(str::parse::<Value>).transpose();
    let geo = geo.map_err(|cause| format!("its GeoParquet metadata is not JSON ({cause})"))?.unwrap_or_default();
    let mut columns = Vec::new();
    for (field, root) in file.schema().fields().iter().zip(file.parquet_schema().root_schema().get_fields()) {
        let (name, is_binary) = (field.name().clone(), dtype_of(field.data_type()) == "binary");
        let plain = GeometryColumn { name, ..GeometryColumn::default() };
        let spelled = |crs: &Option<String>| match crs.as_deref().map(|crs| crs.split_once(':').unwrap_or(("", crs))) {
            None | Some(("", "")) => Some(DEFAULT_CRS.to_owned()),
            Some(("srid", "0")) => None,
            Some(("srid", code)) => Some(format!("EPSG:{code}")),
            Some(("projjson", key)) => key_value(file, key).map(str::to_owned),
            _ => crs.clone(),
        };
        columns.extend(match (geo["columns"].get(field.name()), root.get_basic_info().logical_type_ref()) {
            (Some(described), _) => Some(described_by(described, plain)?),
            (_, Some(LogicalType::Geometry(own))) => Some(GeometryColumn { crs: spelled(&own.crs), ..plain }),
            (_, Some(LogicalType::Geography(own))) => {
                Some(GeometryColumn { crs: spelled(&own.crs), has_geodesic_edges: true, ..plain })
            }
            _ => (geo.is_null() && is_binary && USUAL_NAMES.contains(&&*field.name().to_lowercase())).then_some(plain),
        });
    }
    columns.sort_by_key(|column| geo["primary_column"] != column.name);
    Ok(columns)
}

fn described_by(described: &Value, plain: GeometryColumn) -> Result<GeometryColumn, String> {
    let named = |name: &str| {
        let all = (0..4).flat_map(|axes| (1..=7).map(move |code| WkbType::from_code(axes * 1000 + code)));
        { all }.find(|own| own.to_string().eq_ignore_ascii_case(name))
    };
    let native = match described["encoding"].as_str().unwrap_or("WKB") {
        "WKB" | "wkb" => None,
        other => Some(
            named(other.trim_start_matches("geoarrow."))
                .ok_or(format!("its geometry has the unknown encoding {other:?}"))?
                .flat,
        ),
    };
    let only_type = match geowarrant_protocol::list(&described["geometry_types"]) {
        [only] => only.as_str().and_then(named),
        _ => None,
    };
    let extent = match serde_json::from_value::<Vec<f64>>(described["bbox"].clone()).unwrap_or_default()[..] {
        [west, south, east, north] | [west, south, _, east, north, _] if west <= east => {
            Some([west, south, east, north])
        }
        _ => None,
    };
    let path = |side: &str| serde_json::from_value(described["covering"]["bbox"][side].clone()).ok();
    Ok(GeometryColumn {
        declared: only_type
            .filter(|own| native.is_none_or(|flat| flat == own.flat))
            .or(native.map(WkbType::from))
            .unwrap_or_default(),
        native,
        crs: match described.get("crs") {
            None => Some(DEFAULT_CRS.to_owned()),
            Some(Value::Null) => None,
            Some(Value::String(text)) => Some(text.clone()),
            Some(definition) => Some(definition.to_string()),
        },
        extent,
        covering: (|| Some([path("xmin")?, path("ymin")?, path("xmax")?, path("ymax")?]))(),
        has_geodesic_edges: described["edges"].as_str().is_some_and(|edges| edges != "planar"),
        ..plain
    })
}
