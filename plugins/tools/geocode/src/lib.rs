//! `geocode`.

mod boundaries;
mod service;

use geowarrant_kit::prelude::*;

plugin! { name: "geocode", capabilities: ["documents", "http", "state"], tools: [Geocode] }

const MAX_NAME_CHARACTERS: usize = 300;

/// Find a place by name. Gives candidates, each with a WGS 84 bbox for stac_search; check which one is meant.
#[input]
struct Geocode {
    /// The place to find, as "Springfield, Illinois".
    place_name: String,
    /// How many candidates to give. Default 5.
    #[arg(range = 1..=20)]
    limit: Option<u32>,
}

#[output]
struct Places {
    /// The likeliest first.
    places: Vec<Candidate>,
    /// Whom to credit wherever the result is shown.
    attribution: String,
}

#[output]
struct Candidate {
    /// The place's full name.
    name: String,
    /// What it is, or which field matched.
    kind: String,
    /// Longitude and latitude.
    point: [f64; 2],
    /// [west, south, east, north]. West exceeds east across the antimeridian.
    bbox: Option<[f64; 4]>,
    /// From a layer: its first attributes, to tell it from others.
    #[field(omit_if_empty)]
    attributes: Option<Value>,
}

impl Tool for Geocode {
    const INDEX_LINE: Option<&str> = Some("(place_name): find a place");
    const TOOLSET: Option<&str> = Some("geocoding");
    type Output = Places;

    fn run(&self) -> Result<Places> {
        let name = self.place_name.split_whitespace().collect::<Vec<_>>().join(" ");
        if !name.contains(char::is_alphanumeric) || name.chars().count() > MAX_NAME_CHARACTERS {
            bail_argument!("place_name must be a name of up to {MAX_NAME_CHARACTERS} characters.");
        }
        let openings: Value = from_json(&http::openings())?;
        let source = openings["geocoder"].as_str().unwrap_or_default();
        let mut found = if source.starts_with("http") && source.contains("://") {
            service::search(source, &name)?
        } else {
            boundaries::search(source, &name)?
        };
        match found.places.len() {
            0 => {
                warning!("no_places", "Nothing is called {name:?}. Try another spelling, or a larger place.")
            }
            1 => {}
            count => warning!(
                "ambiguous_place",
                "{count} or more places match. Check which one is meant, or add its region after a comma."
            ),
        }
        found.places.truncate(self.limit.unwrap_or(5) as usize);
        report::fit(&mut found.places, &mut report::RESULT_BYTES.clone());
        Ok(found)
    }
}
