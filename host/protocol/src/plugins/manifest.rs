//! What a plugin says about itself, in the custom section `geowarrant-manifest`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::grants::{PLAIN_NAME, is_host, is_plain_name};
use crate::{Object, clip};

pub const SECTION: &str = "geowarrant-manifest";
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    #[serde(rename = "manifest_version")]
    format: u32,
    pub name: String,
    pub version: String,
    /// The WIT interfaces that it imports, besides `call`.
    #[serde(default)]
    pub capabilities: Vec<String>,
    /// The hosts that it wants to reach.
    #[serde(default)]
    pub hosts: Vec<String>,
    #[serde(default)]
    pub tools: Vec<Arc<Tool>>,
    #[serde(default)]
    pub domains: Vec<Domain>,
    #[serde(default)]
    pub resources: Vec<Resource>,
    /// Prompts that lay out a series of calls.
    #[serde(default)]
    pub workflows: Vec<Workflow>,
    #[serde(default)]
    pub examples: Vec<Example>,
}

/// Calls that can be made in order, as they stand.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Example {
    pub name: String,
    pub description: String,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub note: String,
    pub tool: String,
    pub arguments: Object,
    /// The error code that it is meant to show.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
}

/// It is described as a tool is, with the URI's variables for arguments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resource {
    pub uri_template: String,
    /// The URI under which it gives all its `entries`, if it is a reference text.
    pub reference: Option<String>,
    /// For one that is not JSON. Its result's `text` is then the content, and its `meta` goes with that.
    pub mime_type: Option<String>,
    #[serde(flatten)]
    pub reading: Arc<Tool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub input_schema: Object,
    pub output_schema: Object,
    /// The arguments that name files. They are the call's grant.
    #[serde(default)]
    pub paths: Vec<PathArgument>,
    /// The domains that its plans may put decisions to.
    #[serde(default)]
    pub domains: Vec<String>,
    /// Its result depends only on its arguments and inputs.
    #[serde(default)]
    pub pure: bool,
    /// It changes things that the call does not name as outputs, through `documents` or `http`.
    #[serde(default)]
    pub edits: bool,
    /// The group that an operator switches it on or off with. Default: the plugin's name.
    pub toolset: Option<String>,
    /// The `ui://` resource that shows its results, in clients that have MCP Apps.
    pub app: Option<String>,
    /// A bundled tool that has one is left out of the short list, and found by this line in `call_tool`.
    pub index_line: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PathArgument {
    /// The keys that lead to it; `*` stands for every item or member.
    pub at: Vec<String>,
    pub role: Role,
    /// `raster` or `vector`; also `any`, and for an output `document`.
    pub kind: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Input,
    Output,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Domain {
    pub name: String,
    /// Raising it voids the domain's stored justifications.
    pub revision: u32,
    pub asks: Asks,
    pub prompt: Prompt,
    /// Added to the justification that a refusal lays out.
    #[serde(default)]
    pub extra_fields: Object,
    #[serde(default)]
    pub watches: Vec<Watch>,
    /// The hashes by which releases of gdal-mcp knew the same prompt, so that their stored reasons count.
    #[serde(default)]
    pub gdal_mcp_prompts: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Asks {
    Always,
    OnHazard,
}

/// Makes a decision out of every call of a tool. The call's arguments fill those of the domain's prompt.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Watch {
    pub tool: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Workflow {
    /// Its arguments stand inside JSON texts.
    #[serde(flatten)]
    pub prompt: Prompt,
    /// It is offered only where all of these are.
    pub tools: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prompt {
    pub name: String,
    pub description: String,
    pub arguments: Vec<PromptArgument>,
    /// `{name}` stands for an argument.
    pub template: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PromptArgument {
    pub name: String,
    pub description: String,
    pub required: bool,
    pub default: Option<String>,
}

impl Manifest {
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let manifest = match serde_json::from_slice::<Self>(text) {
            Ok(manifest) if manifest.format == FORMAT_VERSION => manifest,
            failed => return Err(fault_in(text, failed.err())),
        };
        let names: Vec<_> = manifest.names().collect();
        for (index, (kind, name)) in names.iter().enumerate() {
            if !is_plain_name(name) {
                return Err(format!("the {kind} name {:?} must be {PLAIN_NAME}", clip(name, 60)));
            } else if (*kind, *name) == ("tool", super::CALL_TOOL) {
                return Err(format!("the tool name {name} is the server's own"));
            } else if *kind != "scheme" && names[..index].contains(&(kind, name)) {
                return Err(format!("it has the {kind} name {name} twice"));
            }
        }
        if manifest.version.len() > 40 || !manifest.version.bytes().all(|c| c.is_ascii_graphic()) {
            return Err("its version must be at most 40 letters, digits and signs".to_owned());
        } else if let Some(host) = manifest.hosts.iter().find(|host| !is_host(host)) {
            return Err(format!("it asks for {:?}, which is no host", clip(host, 60)));
        }
        let fits_the_form =
            |(name, blank): (&String, &Value)| name == "preserve" || (name == "details" && blank.is_object());
        if let Some(domain) = manifest.domains.iter().find(|domain| !domain.extra_fields.iter().all(fits_the_form)) {
            return Err(format!("the extra_fields of {} can only be preserve, and an object details", domain.name));
        }
        let describes_object = |schema: &Object| schema.get("type").is_some_and(|kind| kind == "object");
        if let Some(tool) = manifest
            .tools
            .iter()
            .chain(manifest.resources.iter().map(|resource| &resource.reading))
            .find(|tool| !describes_object(&tool.input_schema) || !describes_object(&tool.output_schema))
        {
            return Err(format!("the schemas of {} must have the type object", tool.name));
        }
        if let Some(resource) = manifest.resources.iter().find(|resource| {
            resource.reading.edits || resource.reading.paths.iter().any(|path| path.role == Role::Output)
        }) {
            return Err(format!(
                "the resource {} has an output, and a resource can only be read",
                resource.reading.name
            ));
        }
        let is_own = |uri: &String| manifest.resources.iter().any(|resource| resource.uri_template == *uri);
        let is_elsewhere =
            |uri: &&String| uri.starts_with("ui:") && !uri.starts_with(&format!("ui://{}/", manifest.name));
        if let Some(uri) = manifest.resources.iter().map(|resource| &resource.uri_template).find(is_elsewhere) {
            return Err(format!("its app {:?} must lie under ui://{}/", clip(uri, 60), manifest.name));
        } else if let Some(tool) = manifest.tools.iter().find(|tool| !tool.app.iter().all(is_own)) {
            return Err(format!("the app of {} is none of its resources", tool.name));
        }
        Ok(manifest)
    }

    /// The names of its tools, domains and resources.
    pub fn offered(&self) -> Vec<&str> {
        self.names().filter(|(kind, _)| ["tool", "domain", "resource"].contains(kind)).map(|(_, name)| name).collect()
    }

    /// Every name that it takes, with what kind of thing has it.
    pub fn names(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let tools = self.tools.iter().map(|tool| ("tool", tool.name.as_str()));
        let domains = self
            .domains
            .iter()
            .flat_map(|domain| [("domain", domain.name.as_str()), ("prompt", domain.prompt.name.as_str())]);
        let resources = self.resources.iter().map(|resource| ("resource", resource.reading.name.as_str()));
        let workflows = self.workflows.iter().map(|workflow| ("prompt", workflow.prompt.name.as_str()));
        let schemes = self
            .resources
            .iter()
            .map(|resource| ("scheme", resource.uri_template.split(':').next().unwrap_or_default()))
            // Every app has this one.
            .filter(|(_, scheme)| *scheme != "ui");
        std::iter::once(("plugin", self.name.as_str()))
            .chain(tools)
            .chain(domains)
            .chain(resources)
            .chain(workflows)
            .chain(self.examples.iter().map(|example| ("example", example.name.as_str())))
            .chain(schemes)
    }
}

/// The version is blamed first, since a later format has keys that this one does not know.
fn fault_in(text: &[u8], cause: Option<serde_json::Error>) -> String {
    let version = match serde_json::from_slice::<Value>(text) {
        Ok(json) => json["manifest_version"].clone(),
        Err(cause) => return format!("its manifest is not JSON: {cause}"),
    };
    match cause.filter(|_| version == FORMAT_VERSION) {
        Some(cause) => format!("its manifest is malformed: {}", clip(&cause.to_string(), 300)),
        None => {
            let version = clip(&version.to_string(), 20);
            format!("its manifest_version is {version}, and this geowarrant reads {FORMAT_VERSION}")
        }
    }
}

impl PathArgument {
    /// The texts that it marks.
    pub fn texts_in<'a>(&self, arguments: &'a mut Object) -> Vec<&'a mut String> {
        let text = |value: &'a mut Value| if let Value::String(text) = value { Some(text) } else { None };
        values_in(arguments, &self.at).into_iter().filter_map(text).collect()
    }

    /// The lists whose items it marks.
    pub fn lists_in<'a>(&self, arguments: &'a mut Object) -> Vec<&'a mut Vec<Value>> {
        let keys = self.at.split_last().filter(|(last, _)| *last == "*").map_or(&[][..], |(_, keys)| keys);
        values_in(arguments, keys).into_iter().filter_map(Value::as_array_mut).collect()
    }
}

fn values_in<'a>(arguments: &'a mut Object, keys: &[String]) -> Vec<&'a mut Value> {
    let Some((first, rest)) = keys.split_first() else { return Vec::new() };
    arguments.get_mut(first).map(|value| values_at(value, rest)).unwrap_or_default()
}

fn values_at<'a>(value: &'a mut Value, keys: &[String]) -> Vec<&'a mut Value> {
    match (value, keys.split_first()) {
        (value, None) => vec![value],
        (Value::Array(items), Some((key, rest))) if key == "*" => {
            items.iter_mut().flat_map(|item| values_at(item, rest)).collect()
        }
        (Value::Object(members), Some((key, rest))) => {
            let matching = members.iter_mut().filter(|(name, _)| key == "*" || *name == key);
            matching.flat_map(|(_, member)| values_at(member, rest)).collect()
        }
        _ => Vec::new(),
    }
}
