//! Searching. Every entry is made from a manifest, a reference resource or the manual when it is asked for.

use geowarrant_sdk::json::text;
use geowarrant_sdk::prelude::*;
use geowarrant_sdk::search::{Document, matching, words};
use geowarrant_sdk::{directory, from_json};

use crate::{manual, section};

const PAGE: usize = 10;
const FILLERS: &str = "a an and are by calculate can compute do does for from get how i in into is it make my of on or the to use what when which with";

#[output]
pub struct Entry {
    /// tool, domain, example, prompt, resource, reference or topic.
    kind: &'static str,
    /// Its name.
    name: String,
    /// Its description, or the passage that fits.
    summary: String,
    /// The arguments with which help gives all of it. A resource's URI has variables to fill in.
    more: Value,
    /// Its words that weigh least.
    #[field(skip)]
    details: String,
}

pub fn search(query: &str, offset: usize) -> Result<(Vec<Entry>, Option<usize>)> {
    let mut wanted = words(query);
    wanted.retain(|word| !FILLERS.split(' ').any(|filler| filler == word));
    let document = |entry: &Entry| match entry.kind {
        "tool" | "domain" | "example" => Document::new([&entry.name, &entry.summary, "", &entry.details]),
        _ => Document::new(["", &entry.name, "", &format!("{} {}", entry.summary, entry.details)]),
    };
    let found = matching(entries(&wanted)?, &wanted.join(" "), document);
    let next = Some(offset + PAGE).filter(|next| *next < found.len());
    let shortened = |entry: Entry| Entry { summary: report::clip(&entry.summary, 500), ..entry };
    Ok((found.into_iter().skip(offset).take(PAGE).map(shortened).collect(), next))
}

fn entries(wanted: &[String]) -> Result<Vec<Entry>> {
    let mut all = Vec::new();
    let mut add = |kind, name: &str, summary: &str, more: Value, details: String| {
        all.push(Entry { kind, name: name.to_owned(), summary: summary.to_owned(), more, details });
    };
    for (kind, details) in [("tool", "input_schema"), ("example", "steps"), ("prompt", "arguments")] {
        for item in section(&format!("{kind}s"))? {
            add(
                kind,
                text(&item["name"]),
                text(&item["description"]),
                json!({kind: item["name"]}),
                prose(&item[details]),
            );
        }
    }
    for domain in section("domains")? {
        let prompt = &domain["prompt"];
        add(
            "domain",
            text(&domain["name"]),
            text(&prompt["description"]),
            json!({"topic": domain["name"]}),
            prompt["template"].to_string(),
        );
    }
    for resource in section("resources")? {
        let uri = text(&resource["uri_template"]);
        add("resource", uri, text(&resource["description"]), json!({"resource": uri}), String::new());
        // A third party's that fails does not end the search.
        let Some(Ok(content)) = resource["reference"].as_str().map(directory::read) else { continue };
        for entry in from_json::<Value>(&content)?["entries"].as_array().into_iter().flatten() {
            let texts = Vec::from_iter(entry.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str()));
            if let [name, rest @ ..] = &texts[..] {
                add("reference", name, &rest.join("; "), json!({"resource": resource["reference"]}), entry.to_string());
            }
        }
    }
    for manual::Section { topic, text } in manual::sections() {
        let hits =
            |passage: &&str| Some(words(passage)).map(|own| wanted.iter().filter(|word| own.contains(word)).count());
        let passage = text
            .split("\n\n")
            .flat_map(|block| block.split("\n- "))
            .flat_map(|item| item.split("\n|"))
            .min_by_key(|passage| std::cmp::Reverse(hits(passage)));
        add("topic", &topic, &passage.unwrap_or_default().replace('\n', " "), json!({"topic": topic}), text.to_owned());
    }
    Ok(all)
}

/// The texts in it, without the names of its members, which every schema shares.
fn prose(value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(prose).collect(),
        Value::Object(members) => {
            members.iter().filter(|(name, _)| !name.starts_with("src_")).map(|(_, member)| prose(member)).collect()
        }
        other => format!("{} ", text(other)),
    }
}
