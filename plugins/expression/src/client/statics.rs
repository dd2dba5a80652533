//! The functions of classes that are more than one algorithm under its own name.

use geowarrant_kit::prelude::*;

use super::geometry::SHAPES;
use super::{Arguments, Client, Given, Object};

/// Each short name, the filter behind it, and whether that is negated.
const COMPARISONS: &[(&str, &str, bool)] = &[
    ("eq", "equals", false),
    ("neq", "equals", true),
    ("lt", "lessThan", false),
    ("gte", "lessThan", true),
    ("gt", "greaterThan", false),
    ("lte", "greaterThan", true),
];
/// Google's client caps what a query may cost, unless it is told otherwise.
const MOST_BYTES_BILLED: u64 = 100_000_000_000;
/// Of `filterMetadata`.
const OPERATORS: &[(&str, &str)] = &[
    ("equals", "equals"),
    ("less_than", "lessThan"),
    ("greater_than", "greaterThan"),
    ("contains", "stringContains"),
    ("starts_with", "stringStartsWith"),
    ("ends_with", "stringEndsWith"),
];

pub(super) fn names(class: &str) -> impl Iterator<Item = &'static str> {
    let names: &[&str] = match class {
        "Image" => &["cat", "rgb"],
        "Geometry" => &["BBox"],
        "Filter" => &["eq", "neq", "lt", "lte", "gt", "gte", "date", "bounds", "geometry", "inList", "metadata"],
        _ => &[],
    };
    names.iter().copied()
}

impl Client {
    pub fn static_method(&mut self, class: &str, name: &str, arguments: Arguments) -> Result<Object> {
        match (class, name, SHAPES.iter().find(|(shape, _)| *shape == name)) {
            ("Geometry", _, Some((_, depth))) => self.shape(name, *depth, arguments),
            ("Geometry", "BBox", _) => self.bounding_box(arguments),
            ("Image", "cat", _) if arguments.keywords.is_empty() => self.concatenated(arguments.positional),
            ("Image", "rgb", _) => {
                let image = self.concatenated(arguments.named(name, ["r", "g", "b"])?.into())?;
                self.method(
                    image,
                    "select",
                    Arguments::of([json!([".*"]), json!(["vis-red", "vis-green", "vis-blue"])].map(Given::from)),
                )
            }
            ("FeatureCollection", "runBigQuery", _) => {
                let [query, column, most_bytes] =
                    arguments.named(name, ["query", "geometryColumn", "maxBytesBilled"])?;
                self.call(
                    "FeatureCollection.runBigQuery",
                    Arguments::of([query, column, most_bytes.or(MOST_BYTES_BILLED)]),
                )
            }
            ("Filter", "And" | "Or", _) if arguments.keywords.is_empty() => {
                let filters = match &arguments.positional[..] {
                    [only] if only.class() == "List" => only.clone(),
                    all => Given::list(all.to_vec()),
                };
                self.call(&format!("Filter.{}", name.to_lowercase()), Arguments::of([filters]))
            }
            ("Filter", ..) if names(class).any(|own| own == name) => self.short_filter(name, arguments),
            _ => {
                let algorithm = self.algorithm_of(class, name).unwrap_or_else(|| format!("{class}.{name}"));
                self.call(&algorithm, arguments)
            }
        }
    }

    fn short_filter(&mut self, name: &str, arguments: Arguments) -> Result<Object> {
        if let Some((_, filter, is_negated)) = COMPARISONS.iter().find(|(own, ..)| *own == name) {
            return self.comparison(filter, *is_negated, arguments.named(name, ["name", "value"])?);
        }
        match name {
            "date" => {
                let range = self.call("DateRange", Arguments::of(arguments.named(name, ["start", "end"])?))?;
                self.apply(
                    "Filter.dateRangeContains",
                    [("leftValue", range.into()), ("rightField", "system:time_start".into())],
                )
            }
            "inList" => {
                let [field, values, other_field, value] =
                    arguments.named(name, ["leftField", "rightValue", "rightField", "leftValue"])?;
                self.apply(
                    "Filter.listContains",
                    [("leftField", other_field), ("leftValue", values), ("rightField", field), ("rightValue", value)],
                )
            }
            "metadata" => {
                let [field, operator, value] = arguments.named(name, ["name", "operator", "value"])?;
                let operator = text(operator.json()).to_lowercase();
                let (_, filter) =
                    OPERATORS.iter().find(|(own, _)| *own == operator.trim_start_matches("not_")).ok_or_else(|| {
                        err_argument!(
                            "There is no operator {:?}. Use a filter such as ee.Filter.lt(name, value).",
                            clip(&operator, 40)
                        )
                    })?;
                self.comparison(filter, operator.starts_with("not_"), [field, value])
            }
            _ => {
                let [shape, margin] = arguments.named(name, ["geometry", "errorMargin"])?;
                let feature = self.apply("Feature", [("geometry", shape)])?;
                self.apply(
                    "Filter.intersects",
                    [("leftField", ".all".into()), ("rightValue", feature.into()), ("maxError", margin)],
                )
            }
        }
    }

    fn comparison(&mut self, filter: &str, is_negated: bool, operands: [Given; 2]) -> Result<Object> {
        let filter = self.call(&format!("Filter.{filter}"), Arguments::of(operands))?;
        if is_negated { self.call("Filter.not", Arguments::of([filter.into()])) } else { Ok(filter) }
    }
}
