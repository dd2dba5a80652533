//! Generating `manifest.json` from a plugin's structs. It runs natively, in the plugin's test.
//!
//! Schemas are cut down to what every MCP client and model API accepts: inlined, one `type` to a node, no `format`.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Map;

use crate::arguments::PATH_MARK;
use crate::plugin::Contents;
use crate::{Domain, Resource, Tool, Value, Workflow, json};

/// They reach only the call's own data. A component imports just those that it uses.
const STANDARD_CAPABILITIES: &[&str] = &["workspace", "crs", "raster", "geometry", "vector", "sql", "parallel"];

/// An entry only describes here, so that the test compiles none of the plugin's own work.
macro_rules! entries {
    ($($entry:ident: $kind:ident => $describe:ident),*) => {$(
        pub struct $entry {
            describe: fn() -> Value,
        }

        impl $entry {
            pub const fn of<T: $kind>() -> Self {
                Self { describe: $describe::<T> }
            }
        }
    )*};
}

entries!(ToolEntry: Tool => tool, DomainEntry: Domain => domain, ResourceEntry: Resource => resource, WorkflowEntry: Workflow => workflow);

pub fn check_manifest(contents: &Contents, crate_folder: &str) {
    let mut manifest = json!({
        "manifest_version": 1,
        "name": contents.name,
        "version": contents.version,
        "capabilities": STANDARD_CAPABILITIES.iter().chain(contents.capabilities).collect::<Vec<_>>(),
        "tools": contents.tools.iter().map(|tool| (tool.describe)()).collect::<Value>(),
        "domains": contents.domains.iter().map(|domain| (domain.describe)()).collect::<Value>(),
        "resources": contents.resources.iter().map(|resource| (resource.describe)()).collect::<Value>(),
        "workflows": contents.workflows.iter().map(|workflow| (workflow.describe)()).collect::<Value>(),
    });
    if !contents.hosts.is_empty() {
        manifest["hosts"] = json!(contents.hosts);
    }
    if let Some(name) = contents.examples {
        let text = std::fs::read_to_string(format!("{crate_folder}/{name}")).expect("the examples can be read");
        manifest["examples"] = text.parse().expect("the examples are JSON");
    }
    let (file, text) = (format!("{crate_folder}/manifest.json"), format!("{manifest:#}\n"));
    if std::fs::read_to_string(&file).is_ok_and(|stored| stored == text) {
        return;
    }
    assert!(
        std::env::var_os("GEOWARRANT_BLESS").is_some(),
        "{file} is out of date; run `geowarrant plugin build`, or this test with GEOWARRANT_BLESS=1"
    );
    std::fs::write(&file, text).expect("manifest.json can be written");
}

fn tool<T: Tool>() -> Value {
    let (mut input, mut output) = (schema::<T>(Side::Input), schema::<T::Output>(Side::Output));
    let mut paths = Vec::new();
    take_paths(&mut input, &mut Vec::new(), &mut paths);
    add_host_arguments(&mut input, &paths);
    take_description(&mut output);
    let mut tool = json!({
        "name": T::NAME,
        "description": take_description(&mut input),
        "domains": T::DOMAINS,
        "pure": T::PURE,
        "toolset": T::TOOLSET,
        "paths": paths,
        "input_schema": input,
        "output_schema": output,
    });
    if T::EDITS {
        tool["edits"] = true.into();
    }
    for (key, value) in [("app", T::APP), ("index_line", T::INDEX_LINE)] {
        if let Some(value) = value {
            tool[key] = value.into();
        }
    }
    tool
}

/// The host reads these for any tool that writes.
fn add_host_arguments(input: &mut Value, paths: &[Value]) {
    let outputs: Vec<_> = paths.iter().filter(|path| path["role"] == "output").collect();
    let has_layer = outputs
        .iter()
        .any(|path| path["at"] == json!(["output"]) && (path["kind"] == "vector" || path["kind"] == "any"));
    if has_layer {
        let description = "The new layer's name.";
        input["properties"]["output_layer"] = json!({"description": description, "type": "string"});
    }
    if !outputs.is_empty() {
        let description = if has_layer {
            "Replace the output, or that GeoPackage layer."
        } else {
            "Replace the output; it goes to the trash."
        };
        input["properties"]["overwrite"] = json!({"description": description, "type": "boolean", "default": false});
    }
}

fn resource<R: Resource>() -> Value {
    let (mut variables, mut paths) = (schema::<R>(Side::Input), Vec::new());
    take_paths(&mut variables, &mut Vec::new(), &mut paths);
    let mut resource = json!({
        "name": R::NAME,
        "uri_template": R::URI_TEMPLATE,
        "description": take_description(&mut variables),
        "paths": paths,
        "input_schema": variables,
        "output_schema": {"type": "object"},
    });
    for (key, value) in [("reference", R::REFERENCE), ("mime_type", R::MIME_TYPE)] {
        if let Some(value) = value {
            resource[key] = value.into();
        }
    }
    resource
}

fn prompt<T: JsonSchema>(name: &str, template: &str) -> Value {
    let mut fields = schema::<T>(Side::Input);
    let description = take_description(&mut fields);
    let argument = |(name, field): (&String, &Value)| {
        let required = fields["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let mut argument = json!({"name": name, "description": field["description"].as_str().unwrap_or_default(), "required": required});
        if field["default"].is_string() {
            argument["default"] = field["default"].clone();
        }
        argument
    };
    let arguments: Value = fields["properties"].as_object().into_iter().flatten().map(argument).collect();
    json!({"name": name, "description": description, "arguments": arguments, "template": template})
}

fn workflow<W: Workflow>() -> Value {
    let mut workflow = prompt::<W>(W::NAME, W::PROMPT);
    workflow["tools"] = json!(W::TOOLS);
    workflow
}

/// For a domain that has no prompt of its own.
fn plain_prompt(prompt: &Value) -> String {
    let names = prompt["arguments"].as_array().into_iter().flatten().filter_map(|argument| argument["name"].as_str());
    let fields: Vec<_> = names.map(|name| format!("{name}: {{{name}}}")).collect();
    format!("You are about to choose {}. {}", fields.join(", "), prompt["description"].as_str().unwrap_or_default())
}

fn domain<D: Domain>() -> Value {
    let name = if D::PROMPT_NAME.is_empty() { format!("justify_{}", D::NAME) } else { D::PROMPT_NAME.to_owned() };
    let mut prompt = prompt::<D>(&name, D::PROMPT);
    let mut extra_fields = json!({});
    for (name, placeholder) in D::EXTRA_FIELDS {
        *if *name == "preserve" { &mut extra_fields[name] } else { &mut extra_fields["details"][name] } =
            json!(placeholder);
    }
    if D::PROMPT.is_empty() {
        prompt["template"] = plain_prompt(&prompt).into();
    }
    json!({
        "name": D::NAME,
        "revision": D::REVISION,
        "asks": D::ASKS,
        "prompt": prompt,
        "extra_fields": extra_fields,
        "watches": D::WATCHES.iter().map(|tool| json!({"tool": tool})).collect::<Value>(),
        "gdal_mcp_prompts": D::GDAL_MCP_PROMPTS,
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Input,
    Output,
}

fn schema<T: JsonSchema>(side: Side) -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let settings = if side == Side::Input { settings.for_deserialize() } else { settings.for_serialize() };
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    simplify(&mut schema, side);
    if let Some(root) = schema.as_object_mut().filter(|root| !root.contains_key("properties")) {
        root.insert("properties".to_owned(), json!({}));
    }
    schema
}

fn simplify(schema: &mut Value, side: Side) {
    if *schema == true {
        *schema = json!({});
    }
    let Value::Object(node) = schema else { return };
    node.retain(|key, value| {
        !(["$schema", "title", "format"].contains(&key.as_str())
            || value.is_null()
            || (key == "additionalProperties" && *value == true))
    });
    if let Some(Value::String(text)) = node.get_mut("description") {
        *text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    join_documented_cases(node);
    split_nullable(node);
    for (key, child) in node.iter_mut() {
        match (key.as_str(), child) {
            ("properties", Value::Object(children)) => children.values_mut().for_each(|child| simplify(child, side)),
            ("anyOf", Value::Array(children)) => children.iter_mut().for_each(|child| simplify(child, side)),
            ("items" | "additionalProperties", child) => simplify(child, side),
            _ => {}
        }
    }
    if side == Side::Input {
        drop_null_option(node);
        if node.contains_key("properties") {
            node.insert("additionalProperties".to_owned(), false.into());
        }
    }
}

/// An enum whose cases have doc comments comes as `oneOf`. It becomes a plain `enum`, with the comments in its description.
fn join_documented_cases(node: &mut Map<String, Value>) {
    let Some(Value::Array(cases)) = node.shift_remove("oneOf") else { return };
    if !cases.iter().all(|case| case["const"].is_string() || case["enum"].is_array()) {
        node.insert("anyOf".to_owned(), cases.into());
        return;
    }
    let names = |case: &Value| case["enum"].as_array().cloned().unwrap_or_else(|| vec![case["const"].clone()]);
    let notes =
        cases.iter().filter_map(|case| Some(format!("{}: {}", case["const"].as_str()?, case["description"].as_str()?)));
    let own = node.get("description").and_then(Value::as_str).map(str::to_owned);
    node.insert("description".to_owned(), own.into_iter().chain(notes).collect::<Vec<_>>().join(" ").into());
    node.insert("type".to_owned(), "string".into());
    node.insert("enum".to_owned(), cases.iter().flat_map(names).collect());
}

/// `{"type": [T, "null"]}` becomes `{"anyOf": [{"type": T}, {"type": "null"}]}`.
fn split_nullable(node: &mut Map<String, Value>) {
    let Some(kind) = node.get("type").and_then(Value::as_array).and_then(|kinds| kinds.first()).cloned() else {
        return;
    };
    let mut inner = std::mem::take(node);
    node.extend(["description", "default"].into_iter().filter_map(|key| inner.shift_remove_entry(key)));
    inner.insert("type".to_owned(), kind);
    if let Some(Value::Array(options)) = inner.get_mut("enum") {
        options.retain(|option| !option.is_null());
    }
    node.insert("anyOf".to_owned(), json!([inner, {"type": "null"}]));
}

/// The host reads a null argument as absent, so input schemas need not mention null.
fn drop_null_option(node: &mut Map<String, Value>) {
    let Some(Value::Array(options)) = node.get_mut("anyOf") else { return };
    options.retain(|option| option["type"] != "null");
    if let [Value::Object(only)] = &options.clone()[..] {
        node.shift_remove("anyOf");
        for (key, value) in only {
            node.entry(key).or_insert_with(|| value.clone());
        }
    }
}

fn take_description(schema: &mut Value) -> Value {
    schema.as_object_mut().and_then(|root| root.shift_remove("description")).unwrap_or_else(|| "".into())
}

fn take_paths(schema: &mut Value, at: &mut Vec<String>, paths: &mut Vec<Value>) {
    let Value::Object(node) = schema else { return };
    if let Some(mark) = node.shift_remove(PATH_MARK) {
        paths.push(json!({"at": at, "role": mark["role"], "kind": mark["kind"]}));
    }
    let options = node.get_mut("anyOf").and_then(Value::as_array_mut).into_iter().flatten();
    options.for_each(|option| take_paths(option, at, paths));
    let mut descend = |step: &str, child: &mut Value| {
        at.push(step.to_owned());
        take_paths(child, at, paths);
        at.pop();
    };
    for (key, child) in node {
        match (key.as_str(), child) {
            ("properties", Value::Object(children)) => {
                children.iter_mut().for_each(|(name, child)| descend(name, child))
            }
            ("items" | "additionalProperties", child) => descend("*", child),
            _ => {}
        }
    }
}
