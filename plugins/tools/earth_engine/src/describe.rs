//! `ee_describe`.

use geowarrant_expression::{Arguments, Given};
use geowarrant_kit::prelude::*;
use geowarrant_kit::search::{Document, matching};

use crate::asset::Asset;
use crate::catalog::{Entry, Listed};
use crate::computation::{Computation, TIME};
use crate::manage::readers_of;
use crate::region::Where;
use crate::{algorithms, service};

const MOST_ALGORITHMS: usize = 25;

/// Describe an Earth Engine asset: its bands, scale, classes and dates, a collection's count for a date and place, or a folder's children.
/// With algorithm, give that one's signature. With neither, list your own project's assets.
#[input]
pub struct EeDescribe {
    /// An asset's id, such as ESA/WorldCover/v200.
    asset: Option<String>,
    /// An algorithm's name, such as Image.reduceRegion, or words to find one by.
    algorithm: Option<String>,
    /// Count a collection's members from this date.
    start: Option<String>,
    /// The date that the count stops before.
    end: Option<String>,
    #[arg(flatten)]
    place: Where,
    /// The most children to list.
    #[arg(range = 1..=10_000, default = 100)]
    limit: usize,
}

#[output]
#[derive(Default)]
pub struct Description {
    /// The asset's id.
    #[field(omit_if_empty)]
    id: Option<String>,
    /// IMAGE, IMAGE_COLLECTION, TABLE or FOLDER.
    #[field(omit_if_empty)]
    kind: Option<String>,
    /// From the catalog: title, description, licence, citation, and whether it is deprecated.
    #[field(omit_if_empty)]
    about: Option<Value>,
    /// The first and last date: of the members that were counted, or else of the whole asset.
    #[field(omit_if_empty)]
    dates: Option<[Option<String>; 2]>,
    /// Each band's data type, CRS, cell size, scale, offset, unit, classes and bit flags.
    #[field(omit_if_empty)]
    bands: Vec<Value>,
    /// A table's columns, with their types.
    #[field(omit_if_empty)]
    columns: Option<Value>,
    /// The names of an image's properties, or of those of a collection's first image.
    #[field(omit_if_empty)]
    properties: Vec<String>,
    /// How many images or features there are. A public collection is counted only for a date or place.
    #[field(omit_if_empty)]
    count: Option<u64>,
    /// The id and type of what a folder or a collection of your own holds.
    #[field(omit_if_empty)]
    children: Option<Vec<Value>>,
    /// Who may read an asset of your own, besides its owners and editors.
    #[field(omit_if_empty)]
    readers: Option<Vec<String>>,
    /// The algorithm as the service lists it, or those that have the words.
    #[field(omit_if_empty)]
    algorithms: Vec<Value>,
}

impl Tool for EeDescribe {
    type Output = Description;

    fn run(&self) -> Result<Description> {
        match (&self.asset, &self.algorithm) {
            (Some(_), Some(_)) => Err(err_argument!("Pass asset or algorithm, not both.")),
            (_, Some(name)) => Ok(Description { algorithms: algorithms_like(name)?, ..Description::default() }),
            (id, _) => self.of_asset(&Asset::named(&id.clone().map_or_else(service::project, Ok)?)?),
        }
    }
}

impl EeDescribe {
    fn of_asset(&self, asset: &Asset) -> Result<Description> {
        let own = if asset.path.is_empty() { json!({"type": "FOLDER"}) } else { asset.read()? };
        let (kind, is_own, mut room) = (text(&own["type"]), asset.project == service::project()?, crate::room() - 6000);
        let mut description =
            Description { id: Some(asset.id()), kind: Some(kind.to_owned()), ..Description::default() };
        if is_own && !asset.path.is_empty() {
            description.readers = asset.act("getIamPolicy", json!({})).ok().map(|policy| readers_of(&policy));
        }
        if ["IMAGE", "IMAGE_COLLECTION", "TABLE"].contains(&kind) {
            self.add_contents(asset, &own, &mut description, &mut room)?;
        }
        if kind == "FOLDER" || (kind == "IMAGE_COLLECTION" && is_own) {
            let mut children = Vec::new();
            asset.listing().pages("assets", |page| {
                children.extend(
                    page.iter()
                        .map(|child| json!({"id": child.get("id").unwrap_or(&child["name"]), "kind": child["type"]})),
                );
                Ok(children.len() <= self.limit)
            })?;
            if children.drain(children.len().min(self.limit)..).count() + report::fit(&mut children, &mut room) > 0 {
                warning!(
                    "truncated",
                    "Only the first {} children are listed. Raise limit, or call it in run_code, which has more room.",
                    children.len()
                );
            }
            description.children = Some(children);
        }
        Ok(description)
    }

    fn add_contents(&self, asset: &Asset, own: &Value, description: &mut Description, room: &mut usize) -> Result<()> {
        let (mut computation, entry) = (Computation::new()?, Entry::of(asset)?);
        let class = [("IMAGE", "Image"), ("TABLE", "FeatureCollection")]
            .iter()
            .find(|(kind, _)| own["type"] == *kind)
            .map_or("ImageCollection", |(_, class)| class);
        let mut object = computation.client.make(class, asset.id().as_str().into())?;
        let (region, is_dated) = (self.place.region(&mut computation)?, self.start.is_some() || self.end.is_some());
        if is_dated {
            object = computation.dated(object, [&self.start, &self.end])?;
        }
        if let Some(region) = region.as_ref().filter(|_| object.is_collection()) {
            object = computation.client.method(object, "filterBounds", Arguments::of([region.given()]))?;
        }
        // To count millions of scenes takes the service minutes.
        let is_counted = object.is_collection()
            && (is_dated || region.is_some() || !asset.is_public() || class == "FeatureCollection");
        let mut ask = |method: &str, argument: Option<Value>| {
            computation.client.method(object.clone(), method, Arguments::of(argument.map(Given::from))).map(Given::from)
        };
        let mut asked = vec![match class {
            "Image" => object.clone().into(),
            "ImageCollection" => ask("first", None)?,
            _ => ask("limit", Some(json!(0)))?,
        }];
        if is_counted {
            asked.push(ask("size", None)?);
        }
        if is_counted && class == "ImageCollection" {
            asked.extend([ask("aggregate_min", Some(json!(TIME)))?, ask("aggregate_max", Some(json!(TIME)))?]);
        }
        let answers = computation.value_of(Given::List(asked))?;

        let of_asset = ["startTime", "endTime"].map(|name| own[name].as_str().map(str::to_owned));
        let dates = match class {
            "ImageCollection" if is_counted => [2, 3].map(|place| crate::instant(&answers[place])),
            _ if of_asset[0].is_some() => of_asset,
            _ => entry.dates.clone(),
        };
        description.dates = Some(dates).filter(|dates| dates[0].is_some());
        description.count = answers[1].as_u64();
        description.columns = answers[0].get("columns").filter(|columns| report::size_of(columns) < *room).cloned();
        description.about = entry.is_in_catalog.then(|| {
            json!({"title": entry.title, "description": entry.description, "licence": entry.licence, "citation": entry.citation.as_deref().map(|text| clip(text, 600)), "is_deprecated": entry.is_deprecated})
        });
        description.properties =
            answers[0]["properties"].as_object().into_iter().flatten().map(|(name, _)| name.clone()).collect();
        report::fit(&mut description.properties, &mut 2500);
        description.bands = bands(list(&answers[0]["bands"]), &entry, room);
        Ok(())
    }
}

/// What the catalog says of each, with what the service does. Long legends give way first.
fn bands(described: &[Value], entry: &Entry, room: &mut usize) -> Vec<Value> {
    let names = match described {
        [] => Vec::from_iter(entry.bands.iter().map(|band| band.name.as_str())),
        _ => Vec::from_iter(described.iter().map(|band| text(&band["id"]))),
    };
    let with_at_most = |most: usize| {
        let band = |(place, name): (usize, &&str)| {
            let mut listed = entry
                .bands
                .iter()
                .find(|band| band.name == *name)
                .cloned()
                .unwrap_or_else(|| Listed { name: (*name).to_owned(), ..Listed::default() });
            let class_count = listed.classes.len();
            listed.classes.truncate(most);
            let mut band = json!(Listed { asset: None, ..listed });
            if let Some(own) = described.get(place) {
                let kind = &own["data_type"];
                band["dtype"] = if kind["precision"] == "int" {
                    format!("int from {} to {}", kind["min"], kind["max"]).into()
                } else {
                    kind["precision"].clone()
                };
                band["crs"] = own["crs"].clone();
            }
            if class_count > most {
                band["class_count"] = class_count.into();
            }
            band
        };
        Vec::from_iter(names.iter().enumerate().map(band))
    };
    let mut bands = [usize::MAX, 40, 10]
        .into_iter()
        .map(with_at_most)
        .find(|bands| report::size_of(bands) < *room)
        .unwrap_or_else(|| with_at_most(0));
    if report::fit(&mut bands, room) > 0 {
        warning!(
            "truncated",
            "Only the first {} of {} bands are described. run_code has room for all.",
            bands.len(),
            names.len()
        );
    }
    bands
}

fn algorithms_like(given: &str) -> Result<Vec<Value>> {
    let name_of = |listed: &Value| text(&listed["name"]).trim_start_matches("algorithms/").to_owned();
    let (all, wanted) =
        (algorithms::listed()?, given.trim().trim_start_matches("ee.").trim_start_matches("Algorithms."));
    let client = Computation::new()?.client;
    let behind = wanted
        .split_once('.')
        .and_then(|(class, method)| client.algorithm_of(class, method))
        .unwrap_or_else(|| wanted.to_owned());
    if let Some(found) = all.iter().find(|listed| name_of(listed).eq_ignore_ascii_case(&behind)) {
        let mut found = found.clone();
        found["name"] = name_of(&found).into();
        return Ok(vec![found]);
    }
    let shown = Vec::from_iter(
        all.iter()
            .filter(|listed| listed["hidden"] != true)
            .map(|listed| (name_of(listed), text(&listed["description"]))),
    );
    let document = |(name, description): &(String, &str)| {
        let parted = name.chars().flat_map(|letter| letter.is_uppercase().then_some(' ').into_iter().chain([letter]));
        Document::new([name, &String::from_iter(parted), "", description])
    };
    let found = matching(shown, wanted, document);
    if found.is_empty() {
        bail!(
            "not_found",
            "No algorithm has those words. The nearest name is {}.",
            geowarrant_kit::nearest(wanted, client.signatures.0.keys().map(String::as_str)).unwrap_or_default()
        );
    }
    let brief = |(name, description): &(String, &str)| json!({"name": name, "call": client.signatures.0.get(name).map(|own| own.spelled(name)), "description": clip(description, 160)});
    Ok(found.iter().take(MOST_ALGORITHMS).map(brief).collect())
}
