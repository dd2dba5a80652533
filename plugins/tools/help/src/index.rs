//! Searching. Every entry is made from a manifest, a reference resource or the manual when it is asked for.

use geowarrant_kit::prelude::*;
use geowarrant_kit::search::{Document, matching, words};

use crate::{manual, operations, section};

const PAGE: usize = 10;
const FILLERS: &str = "a an and are by calculate can compute do does for from get how i in into is it make my of on or the to use what when which with";

#[output]
#[derive(Clone)]
pub struct Entry {
    /// tool, domain, example, prompt, resource, reference or topic.
    kind: &'static str,
    /// Its name.
    name: String,
    /// Its description, or the passage that fits.
    summary: String,
    /// For a tool, how it does the task.
    #[field(omit_if_empty)]
    how: Option<String>,
    /// The arguments with which help gives all of it. A resource's URI has variables to fill in.
    more: Value,
    /// Its words that weigh least.
    #[field(skip)]
    details: String,
}

pub struct Found {
    pub matches: Vec<Entry>,
    pub note: Option<String>,
    pub next_offset: Option<usize>,
}

pub fn search(query: &str, offset: usize) -> Result<Found> {
    let mut wanted = words(query);
    wanted.retain(|word| !FILLERS.split(' ').any(|filler| filler == word));
    let (all, operations) = (entries(&wanted)?, operations::matching(query));
    let tool = |name: &str| all.iter().find(|entry| entry.kind == "tool" && entry.name == name);
    let mut found = Vec::new();
    for operation in &operations.offered {
        let how = Some(operation.how.to_owned()).filter(|how| !how.is_empty());
        found.extend(tool(operation.tool).map(|entry| Entry { how, ..entry.clone() }));
    }
    let document = |entry: &Entry| match entry.kind {
        "tool" | "domain" | "example" => Document::new([&entry.name, &entry.summary, "", &entry.details]),
        _ => Document::new(["", &entry.name, "", &format!("{} {}", entry.summary, entry.details)]),
    };
    // Words that are scattered over a page, or only the common ones, say nothing of its subject.
    let is_about_it = |entry: &Entry| {
        let own =
            Document::new([&entry.name, &entry.summary, "", if entry.kind == "topic" { "" } else { &entry.details }]);
        let needed = if operations.missing.is_some() { wanted.len() } else { wanted.len() - wanted.len() / 4 };
        wanted.iter().filter(|word| own.has(word)).count() >= needed
    };
    let mut others = matching(all.clone(), &wanted.join(" "), document);
    others.retain(|entry| is_about_it(entry) && !found.iter().any(|known| known.more == entry.more));
    if let Some(missing) = &operations.missing {
        // Only a third party can have added it.
        let bundled = Vec::from_iter(section("plugins")?.into_iter().filter(|plugin| plugin["bundled"] == true));
        let tools = section("tools")?;
        let added = tools.iter().filter(|tool| bundled.iter().all(|plugin| plugin["name"] != tool["plugin"]));
        let fits = added
            .filter(|tool| missing.is_named_in(&format!("{} {}", text(&tool["name"]), text(&tool["description"]))));
        (found, others) = (fits.filter_map(|fit| tool(text(&fit["name"])).cloned()).collect(), Vec::new());
    }
    found.extend(others);
    let note = found.iter().all(|entry| entry.kind != "tool").then(|| {
        match (&operations.missing, operations.offered.first()) {
            (Some(missing), _) => format!(
                "There is no tool for {}. Tell the user, and do not imitate it with another method.",
                missing.how
            ),
            (_, Some(withheld)) => {
                format!("There is no tool for that on this server, which does not offer {}.", withheld.tool)
            }
            _ if found.is_empty() => {
                "There is no tool that is known by these words. If the task has a usual GIS name, try that. Otherwise tell the user."
                    .to_owned()
            }
            _ => "There is no tool by these words, but the matches speak of them.".to_owned(),
        }
    });
    let next_offset = Some(offset + PAGE).filter(|next| *next < found.len());
    let shortened = |entry: Entry| Entry { summary: report::clip(&entry.summary, 500), ..entry };
    Ok(Found { matches: found.into_iter().skip(offset).take(PAGE).map(shortened).collect(), note, next_offset })
}

fn entries(wanted: &[String]) -> Result<Vec<Entry>> {
    let mut all = Vec::new();
    let mut add = |kind, name: &str, summary: &str, more: Value, details: String| {
        all.push(Entry { kind, name: name.to_owned(), summary: summary.to_owned(), how: None, more, details });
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
