//! The service's list of its algorithms.

use geowarrant_expression::{Client, Given, Graph, Signatures};
use geowarrant_kit::prelude::*;

use crate::kept_for_a_day;
use crate::service::{self, Request};

/// With their descriptions.
pub fn listed() -> Result<Vec<Value>> {
    let fresh = || {
        let answer = Request::get(format!("{}/algorithms", service::project()?)).send()?;
        let found = answer.get("algorithms").filter(|all| !list(all).is_empty()).map(Value::to_string);
        found.ok_or_else(|| {
            err!(
                "remote_failed",
                "Earth Engine lists no algorithms. The operator should check endpoint under [earth_engine]."
            )
        })
    };
    from_json(&kept_for_a_day("algorithms/1", fresh)?)
}

fn signatures_text() -> Result<String> {
    kept_for_a_day("signatures/1", || Ok(json!(Signatures::of(&listed()?)).to_string()))
}

pub fn signatures() -> Result<Signatures> {
    from_json(&signatures_text()?)
}

/// Every Earth Engine algorithm's arguments and result, from which run_code makes `ee`. ee_describe explains one.
#[input]
pub struct Algorithms {}

#[output]
pub struct Listing {
    /// A JSON object by name. `r` is the result's type, and `p` has each argument's name, its type and whether it is optional.
    signatures: String,
}

impl Resource for Algorithms {
    const NAME: &str = "earth_engine_algorithms";
    const URI_TEMPLATE: &str = "earthengine://algorithms";
    type Output = Listing;

    fn read(&self) -> Result<Listing> {
        Ok(Listing { signatures: signatures_text()? })
    }
}

pub fn client() -> Result<Client> {
    Ok(Client { graph: Graph::default(), signatures: signatures()? })
}

pub fn value_of(client: &mut Client, given: Given) -> Result<Value> {
    let node = client.node(given);
    let answer =
        Request::in_project("value:compute", Value::from_iter([("expression", client.graph.serialise(node))]))?
            .send()?;
    Ok(if let Value::Object(mut members) = answer { members.remove("result").unwrap_or_default() } else { Value::Null })
}
