//! A layer of an ArcGIS FeatureServer or MapServer, by the REST API's `query`.

use geowarrant_protocol::{Result, err, list};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Client, Download, Filter, Pager};

const NUMBERS: &[&str] = &["OID", "SmallInteger", "Integer", "BigInteger", "Double"];

pub struct Layer<'a> {
    client: &'a Client<'a>,
    path: String,
    description: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Page {
    error: Value,
    count: Option<u64>,
    object_ids: Option<Vec<i64>>,
    features: Vec<Box<RawValue>>,
    exceeded_transfer_limit: bool,
    spatial_reference: Value,
    has_z: bool,
    has_m: bool,
}

/// It reports faults with the status of a success.
fn check(client: &Client, error: &Value) -> Result<()> {
    let said = [&error["message"], &error["details"][0]].map(|text| text.as_str().unwrap_or_default()).join(" ");
    match error["code"].as_u64() {
        _ if error.is_null() => Ok(()),
        Some(401 | 403 | 498 | 499) => {
            Err(err!("remote_denied", "Access to {} was refused. Add a valid token to its URL.", client.path))
        }
        _ => Err(client.fault(&format!("says: {}", said.trim().trim_end_matches('.')))),
    }
}

impl<'a> Layer<'a> {
    pub fn open(client: &'a Client<'a>) -> Result<Self> {
        let describe = |path: &str| {
            let description: Value = client.json(&client.url(path, &[("f", "json".to_owned())]))?;
            check(client, &description["error"]).map(|()| description)
        };
        let mut path = client.service.url.path().trim_end_matches('/').to_owned();
        if !path.ends_with(|last: char| last.is_ascii_digit()) {
            let server = describe(&path)?;
            let layers = [list(&server["layers"]), list(&server["tables"])].concat();
            let [only] = &layers[..] else {
                let choices = Vec::from_iter(layers.iter().map(|own| format!("/{} for {}", own["id"], own["name"])));
                return Err(client.choice_needed("End its URL with one of these", &choices));
            };
            path = format!("{path}/{}", only["id"]);
        }
        let description = describe(&path)?;
        if !description["fields"].is_array() {
            return Err(client.fault("has no fields, so it is no layer of features"));
        }
        Ok(Self { client, path, description })
    }

    fn query(&self, filter: &[(&str, String)], more: &[(&str, String)]) -> Result<Page> {
        let page: Page =
            self.client.json(&self.client.url(&format!("{}/query", self.path), &[filter, more].concat()))?;
        check(self.client, &page.error).map(|()| page)
    }

    /// Each name and type.
    fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        list(&self.description["fields"])
            .iter()
            .filter_map(|field| field["name"].as_str().zip(field["type"].as_str()?.strip_prefix("esriFieldType")))
    }

    fn parameters(&self, filter: &Filter) -> Vec<(&'static str, String)> {
        let comparable = self.fields().filter(|(_, kind)| *kind == "String" || NUMBERS.contains(kind));
        let fields = Vec::from_iter(comparable.map(|(name, kind)| (name.to_owned(), kind != "String")));
        let own = self.client.service.parameter("where").map(|own| format!("({own})"));
        let tests = Vec::from_iter(
            own.into_iter().chain(filter.comparisons.iter().filter_map(|test| Some(test.among(&fields)?.as_sql()))),
        );
        let mut all = vec![
            ("f", "json".to_owned()),
            ("where", if tests.is_empty() { "1=1".to_owned() } else { tests.join(" AND ") }),
        ];
        if let Some([west, south, east, north]) = filter.bounds.filter(|_| {
            self.description["geometryType"].is_string() && self.client.service.parameter("geometry").is_none()
        }) {
            all.push(("geometry", format!("{west},{south},{east},{north}")));
            all.extend(
                [
                    ("geometryType", "esriGeometryEnvelope"),
                    ("inSR", "4326"),
                    ("spatialRel", "esriSpatialRelIntersects"),
                ]
                .map(|(name, value)| (name, value.to_owned())),
            );
        }
        all
    }

    fn reference(&self) -> &Value {
        [&self.description["extent"]["spatialReference"], &self.description["spatialReference"]]
            .into_iter()
            .find(|own| own.is_object())
            .unwrap_or(&Value::Null)
    }
}

impl Pager for Layer<'_> {
    fn crs(&self) -> Option<String> {
        let reference = self.reference();
        let code = reference["latestWkid"].as_u64().or(reference["wkid"].as_u64());
        let coded = code.map(|code| format!("{}:{code}", if code < 32_768 { "EPSG" } else { "ESRI" }));
        coded.or(reference["wkt"].as_str().map(str::to_owned))
    }

    fn download(&self, filter: &Filter, download: &mut Download) -> Result<[String; 2]> {
        let (described, filter, yes) = (&self.description, self.parameters(filter), || "true".to_owned());
        let count = self.query(&filter, &[("returnCountOnly", yes())])?.count;
        download.expect(count)?;
        let size =
            described["maxRecordCount"].as_u64().filter(|most| *most > 0).unwrap_or(1000).min(download.page_size());
        let key = self
            .fields()
            .find(|(_, kind)| *kind == "OID")
            .map(|(name, _)| name)
            .or(described["objectIdField"].as_str());
        let mut wanted = vec![("outFields", "*".to_owned()), ("returnGeometry", yes())];
        wanted.extend(
            [("hasZ", "returnZ"), ("hasM", "returnM")]
                .into_iter()
                .filter(|(has, _)| described[has] == true)
                .map(|(_, name)| (name, yes())),
        );
        let mut head = json!({"geometryType": described["geometryType"], "spatialReference": self.reference(), "fields": described["fields"]});
        let mut take = |more: &[(&str, String)], download: &mut Download| {
            let page = self.query(&filter, &[&wanted, more].concat())?;
            if page.spatial_reference.is_object() {
                (head["spatialReference"], head["hasZ"], head["hasM"]) =
                    (page.spatial_reference, page.has_z.into(), page.has_m.into());
            }
            let goes_on = download.add(page.features.iter().map(|feature| (feature.get(), key.is_some())), ",")?;
            Result::<_>::Ok((page.features.len() as u64, goes_on, page.exceeded_transfer_limit))
        };
        if described["advancedQueryCapabilities"]["supportsPagination"] == false {
            let mut ids = self.query(&filter, &[("returnIdsOnly", yes())])?.object_ids.unwrap_or_default();
            ids.sort_unstable();
            // A URL has room for no more.
            for some in ids.chunks(size.min(200) as usize).take(if download.is_sample { 1 } else { usize::MAX }) {
                take(&[("objectIds", Vec::from_iter(some.iter().map(i64::to_string)).join(","))], download)?;
            }
        } else {
            let (mut offset, order) = (0, key.unwrap_or_default().to_owned());
            while !download.has_all() && offset < super::MOST_FEATURES {
                let place = [
                    ("orderByFields", order.clone()),
                    ("resultOffset", offset.to_string()),
                    ("resultRecordCount", size.to_string()),
                ];
                // A server that tests the box after paging may give an empty page before the last.
                offset += match take(&place, download)? {
                    (0, _, true) if !download.is_sample => size,
                    (given, true, has_more) if has_more || count.is_some() => given,
                    _ => break,
                };
            }
        }
        let mut head: geowarrant_protocol::Object = serde_json::from_value(head).unwrap_or_default();
        head.retain(|_, member| !member.is_null());
        let head = Value::from(head).to_string();
        Ok([format!("{},\"features\":[", &head[..head.len() - 1]), "]}".to_owned()])
    }
}
