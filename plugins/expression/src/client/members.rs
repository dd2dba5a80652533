//! Which names there are under `ee`, and what each stands for.

use geowarrant_kit::nearest;
use geowarrant_kit::prelude::*;

use super::{ANY, Arguments, Client, Object, geometry, methods, statics};

use crate::signatures::{family, is_element};

const CLASSES: &[&str] = &[
    "Array",
    "Blob",
    "Classifier",
    "Clusterer",
    "Collection",
    ANY,
    "ConfusionMatrix",
    "Date",
    "DateRange",
    "Dictionary",
    "Element",
    "ErrorMargin",
    "Feature",
    "FeatureCollection",
    "Filter",
    "Geometry",
    "Image",
    "ImageCollection",
    "Join",
    "Kernel",
    "List",
    "Model",
    "Number",
    "PixelType",
    "Projection",
    "Reducer",
    "SelectorSet",
    "String",
    "Terrain",
];
/// Holds every algorithm that belongs to no class.
const ALGORITHMS: &str = "Algorithms";
/// Python cannot have these as names.
const CAPITALISED: [(&str, &str); 3] = [("And", "and"), ("Or", "or"), ("Not", "not")];
/// What Google's client does outside expressions, and what does it here.
const ELSEWHERE: &[(&[&str], &str)] = &[
    (
        &["batch"],
        "Export with ee_export(expression=image, to=\"drive://folder/name\", scale=30), and follow it with ee_tasks()",
    ),
    (
        &["data"],
        "Use ee_describe(asset=id) to read or list assets, ee_manage to change them, ee_tasks, and ee_load for pixels and features",
    ),
    (
        &["getThumbURL", "getThumbId", "getVideoThumbURL", "getFilmstripThumbURL"],
        "Use ee_thumbnail(expression=image, bbox=[...], min=0, max=1)",
    ),
    (&["getDownloadURL"], "Use ee_load(expression=image, bbox=[...], scale=30, output=\"image.tif\")"),
    (&["getMapId"], "Use render(uri=image, bounds=[...]), or map(action=\"add\", uri=image, bounds=[...])"),
    (&["toGeoJSON", "toGeoJSONString"], "Use getInfo()"),
    (
        &["serializer", "deserializer"],
        "An object's serialize() gives its text, and every ee_ tool takes that as expression",
    ),
];

/// What a name under a class or a namespace is.
pub enum Member {
    /// A class, a function or a further namespace, by its path from `ee`.
    Path(String),
    /// It cannot be had, and this says what can.
    Missing(String),
}

/// Where a class's methods come from, the nearest first: how their algorithms' names begin, and how the methods' do.
fn sources(class: &str) -> Vec<(&str, &'static str)> {
    let of_collections = [("Collection", ""), ("AggregateFeatureCollection", "aggregate_")];
    let mut sources = vec![(class, "")];
    sources.extend((class == "ImageCollection").then_some(("reduce", "")));
    sources.extend(of_collections.into_iter().filter(|_| family(class) == "Collection"));
    sources.extend(is_element(class).then_some(("Element", "")));
    sources
}

impl Client {
    pub(super) fn is_class(&self, name: &str) -> bool {
        CLASSES.contains(&name)
    }

    /// The algorithm behind a method.
    pub fn algorithm_of(&self, class: &str, method: &str) -> Option<String> {
        let method = CAPITALISED.iter().find(|(python, _)| *python == method).map_or(method, |(_, own)| own);
        let mut names = sources(class)
            .into_iter()
            .filter_map(|(start, prefix)| Some(format!("{start}.{}", method.strip_prefix(prefix)?)));
        names.find(|name| self.signatures.0.contains_key(name))
    }

    /// Whether an object of the class can be its first argument.
    pub(super) fn takes_receiver(&self, algorithm: &str, class: &str) -> bool {
        self.signatures.0[algorithm].parameters.first().is_some_and(|first| match first.class.as_str() {
            "Object" => class != "Image" && class != "List",
            "Element" => is_element(class),
            own => family(own) == family(class),
        })
    }

    /// All that there is under a path. The empty one is `ee`.
    fn names_under(&self, path: &str) -> Vec<String> {
        let under = |start: String, prefix: &'static str| {
            let names = self.signatures.0.range(start.clone()..).map_while(move |(name, _)| name.strip_prefix(&start));
            names.map(move |rest| {
                let own = rest.split('.').next().unwrap_or_default();
                format!(
                    "{prefix}{}",
                    CAPITALISED.iter().find(|(_, name)| *name == own).map_or(own, |(python, _)| python)
                )
            })
        };
        let owned = |names: &[&str]| Vec::from_iter(names.iter().map(|name| (*name).to_owned()));
        match path.strip_prefix(ALGORITHMS) {
            _ if path.is_empty() => {
                owned(&[CLASSES, &[ALGORITHMS, "Authenticate", "Initialize", "apply", "call"]].concat())
            }
            Some(rest) => under(format!("{rest}.").trim_start_matches('.').to_owned(), "").collect(),
            None if self.is_class(path) => {
                let shapes = geometry::SHAPES.iter().map(|(name, _)| *name).filter(|_| path == "Geometry");
                let own = owned(&Vec::from_iter(methods::names(path).chain(statics::names(path)).chain(shapes)));
                sources(path)
                    .into_iter()
                    .flat_map(|(start, prefix)| under(format!("{start}."), prefix))
                    .chain(own)
                    .collect()
            }
            None => Vec::new(),
        }
    }

    pub fn member(&self, path: &str, name: &str) -> Member {
        let is_method = self.is_class(path) && self.algorithm_of(path, name).is_some();
        let names = if is_method { Vec::new() } else { self.names_under(path) };
        let whole = format!("{path}.{name}").trim_start_matches('.').to_owned();
        if is_method || names.iter().any(|own| own == name) {
            return Member::Path(whole);
        }
        let has_it =
            |class: &&&str| self.algorithm_of(class, name).is_some() || methods::names(class).any(|own| own == name);
        let remedy = match (
            ELSEWHERE.iter().find(|(names, _)| names.contains(&name)),
            ["Image", "Feature", "Number", "List"].iter().find(has_it),
        ) {
            (Some((_, remedy)), _) => (*remedy).to_owned(),
            (_, Some(class)) if [ANY, "Element"].contains(&path) => {
                format!("Say what it is first, as in ee.{class}(x).{name}(...)")
            }
            (_, Some(&"Image")) if path == "ImageCollection" => {
                format!("Write map(lambda image: image.{name}(...)), or make one image of it first")
            }
            _ => format!("The nearest name is {}", nearest(name, names.iter().map(String::as_str)).unwrap_or_default()),
        };
        Member::Missing(format!("There is no ee.{} here. {remedy}.", clip(&whole, 100)))
    }

    /// What a path from `member` gives when it is called.
    pub fn call_path(&mut self, path: &str, mut arguments: Arguments) -> Result<Object> {
        match path.split_once('.') {
            Some((ALGORITHMS, name)) => self.call(name, arguments),
            Some((class, name)) if methods::names(class).any(|own| own == name) && !arguments.positional.is_empty() => {
                let first = arguments.positional.remove(0);
                let receiver = self.make(class, first)?;
                self.method(receiver, name, arguments)
            }
            Some((class, name)) => self.static_method(class, name, arguments),
            None if ["call", "apply"].contains(&path) && !arguments.positional.is_empty() => {
                let name = arguments.positional.remove(0);
                if path == "apply" {
                    arguments
                        .keywords
                        .extend(arguments.positional.pop().and_then(|given| given.members()).unwrap_or_default());
                }
                self.call(text(name.json()), arguments)
            }
            None => self.construct(path, arguments),
        }
    }
}
