//! `map`: a list of layers that lasts across calls, and the page that shows it.

mod content;
mod html;
mod part;
mod raster;
mod stored;
mod vector;

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use crate::layers::{Legend, Source, Spec};
use crate::request::MOST_LAYERS;
use content::Content;
use stored::Stored;

/// Every result repeats them.
const MOST_LAYER_BYTES: usize = 10_000;
const APP_URI: &str = "ui://render/map";
/// Of the packed data.
const FILE_BYTES: usize = 32 << 20;
const APP_BYTES: usize = 3 << 20;

/// An interactive map for the person, kept across calls. add takes a layer as render does; view writes one HTML file.
#[input]
pub struct Map {
    /// What to do. remove takes a layer's name.
    action: Action,
    /// The map's name. Default: main.
    map: Option<String>,
    #[arg(flatten)]
    spec: Spec,
    /// The heading.
    title: Option<String>,
    /// The background: osm, an https tile template, or none.
    basemap: Option<String>,
    /// The CRS to draw in. Default: Web Mercator.
    crs: Option<String>,
    /// The page that view writes. Default: maps/{map}.html.
    output: Option<OutputDocument>,
}

#[input]
#[derive(Clone, Copy, PartialEq)]
enum Action {
    Add,
    Remove,
    List,
    Clear,
    View,
}

#[output]
pub struct State {
    /// The handle.
    map: String,
    /// Its layers as they were added, the lowest first.
    layers: Vec<Value>,
    /// For list: every map's handle, the latest changed first.
    #[field(omit_if_empty)]
    maps: Vec<String>,
    /// For view: what each layer's colours stand for.
    #[field(omit_if_empty)]
    legends: Vec<Legend>,
    /// For view: the attributes that the page holds, by layer. Its reader can see them all.
    #[field(omit_if_empty)]
    fields: BTreeMap<String, Value>,
    /// For view: the page.
    #[field(omit_if_empty)]
    output: Option<OutputRef>,
}

impl Tool for Map {
    const TOOLSET: Option<&str> = Some("view");
    const APP: Option<&str> = Some(APP_URI);
    type Output = State;

    fn plan(&self) -> Result<Plan> {
        let is_read = |name: &String| {
            self.action == Action::Add || (self.action == Action::Remove && (name == "name" || name == "uri"))
        };
        if let Some(name) = self.spec.given().iter().find(|name| !is_read(name)) {
            bail_argument!("{name} describes a layer. Pass it with action add.");
        } else if self.output.is_some() && self.action != Action::View {
            bail_argument!("Only view writes output.");
        } else if let Some(output) =
            self.output.as_ref().filter(|output| !["html", "htm"].contains(&output.extension().as_str()))
        {
            bail!("unsupported_format", "{output} must end in .html. For a picture, use render.");
        }
        self.basemap.as_deref().map(html::Basemap::parse).transpose()?;
        self.crs.as_deref().map(Crs::parse).transpose()?;
        Ok(Plan::new())
    }

    fn run(&self) -> Result<State> {
        let handle = self.map.as_deref().unwrap_or("main");
        let found = Stored::hold(handle)?;
        if found.is_none() && matches!(self.action, Action::Remove | Action::View) {
            return Err(Stored::missing(handle));
        }
        let is_changed = self.action != Action::List && (found.is_some() || self.action == Action::Add);
        let mut map = found.filter(|_| self.action != Action::Clear).unwrap_or_default();
        for (own, given) in
            [(&mut map.title, &self.title), (&mut map.basemap, &self.basemap), (&mut map.crs, &self.crs)]
        {
            *own = given.clone().or(own.take());
        }
        let mut state = State {
            map: handle.to_owned(),
            layers: Vec::new(),
            maps: Vec::new(),
            legends: Vec::new(),
            fields: BTreeMap::new(),
            output: None,
        };
        match self.action {
            Action::Add => self.add(&mut map)?,
            Action::Remove => self.remove(&mut map)?,
            Action::List => state.maps = Stored::handles(),
            Action::Clear => {}
            Action::View => state.output = self.view(handle, &mut map, &mut state)?,
        }
        state.layers = map.layers.iter().map(Spec::arguments).collect();
        if self.action == Action::Add && report::size_of(&state.layers) > MOST_LAYER_BYTES {
            let cause = format!("The arguments of a map's layers may take {MOST_LAYER_BYTES} bytes together");
            bail!("limit_exceeded", "{cause}. Shorten them, or remove a layer.");
        }
        if is_changed {
            map.save(handle)?;
        }
        Ok(state)
    }
}

impl Map {
    /// It takes the place of one with the same name.
    fn add(&self, map: &mut Stored) -> Result<()> {
        let (source, name) = (Source::open(&self.spec)?, self.spec.name());
        source.extent(source.space())?;
        if let Source::Vector(layer) = &source {
            layer.carried_fields()?;
        }
        let layer = self.spec.with(json!({"name": name}))?;
        let file = |spec: &Spec| spec.uri.as_ref().map(ToString::to_string);
        match map.layers.iter().position(|other| other.name() == name) {
            Some(place) if self.spec.name.is_none() && file(&map.layers[place]) != file(&layer) => {
                bail_argument!("Another file on the map is called {name}. Pass name.");
            }
            Some(place) => map.layers[place] = layer,
            None if map.layers.len() >= 2 * MOST_LAYERS as usize => {
                bail!("limit_exceeded", "A map holds {} layers. Remove one, or start another map.", map.layers.len());
            }
            None => map.layers.push(layer),
        }
        Ok(())
    }

    fn remove(&self, map: &mut Stored) -> Result<()> {
        let names = Vec::from_iter(map.layers.iter().map(Spec::name));
        let is_meant = |layer: &Spec| match (&self.spec.name, &self.spec.uri) {
            (Some(name), _) => layer.name() == *name,
            (None, uri) => uri.as_ref().map(|uri| uri.name()) == layer.uri.as_ref().map(|uri| uri.name()),
        };
        map.layers.retain(|layer| !is_meant(layer));
        match map.layers.len() < names.len() {
            true => Ok(()),
            false => Err(err!("not_found", "The map has no such layer. Pass name, one of {names:?}.")),
        }
    }

    fn view(&self, handle: &str, map: &mut Stored, state: &mut State) -> Result<Option<OutputRef>> {
        let Content { packed, mut legends, fields } = Content::of(map, handle, FILE_BYTES)?;
        let share = report::RESULT_BYTES / 2 / legends.len().max(1);
        for legend in &mut legends {
            legend.shorten(share / 150);
            legend.legend.truncate(share / 100);
        }
        (state.legends, state.fields) = (legends, fields);
        let page = html::page(Some(&packed), map.basemap()?.as_ref());
        let output = match &self.output {
            Some(output) => output.clone(),
            None => {
                // The last page may be replaced unasked, unless someone has changed it.
                let path = format!("maps/{handle}.html");
                let is_ours = documents::read(&path).is_ok_and(|text| Some(checksum(&text)) == map.page_checksum);
                map.page_checksum = Some(checksum(&page));
                match OutputDocument::claimed(&path, is_ours) {
                    Err(error) if error.code == "read_only" => {
                        call::warn(
                            "read_only",
                            "This server writes no files, so only a client with MCP Apps shows the map.",
                        );
                        return Ok(None);
                    }
                    claimed => claimed?,
                }
            }
        };
        let remedy = |error: Error| match error.code == "output_exists" && self.output.is_none() {
            true => Error::new(
                &error.code,
                format!("{output} exists, and is not as this map left it. Pass output, with overwrite to replace it."),
            ),
            false => error,
        };
        output.write(page.as_bytes()).map_err(remedy).map(Some)
    }
}

fn checksum(text: &str) -> u32 {
    zlib_rs::adler32::adler32(1, text.as_bytes())
}

/// The map's page without data, for clients that have MCP Apps.
#[input]
pub struct App {}

impl Resource for App {
    const NAME: &str = "map_app";
    const URI_TEMPLATE: &str = APP_URI;
    const MIME_TYPE: Option<&str> = Some("text/html;profile=mcp-app");
    type Output = Value;

    fn read(&self) -> Result<Value> {
        let basemap = html::Basemap::parse("osm")?;
        let meta = json!({"ui": {"csp": {"resourceDomains": html::origins(basemap.as_ref())}, "prefersBorder": true}});
        Ok(json!({"text": html::page(None, basemap.as_ref()), "meta": meta}))
    }
}

/// A map's layers, packed for its app.
#[input]
pub struct MapData {
    map: String,
}

impl Resource for MapData {
    const URI_TEMPLATE: &str = "map://{map}";
    type Output = Value;

    fn read(&self) -> Result<Value> {
        let map = Stored::find(&self.map)?.ok_or_else(|| Stored::missing(&self.map))?;
        Ok(json!({"packed": Content::of(&map, &self.map, APP_BYTES)?.packed}))
    }

    fn complete(_: &str) -> Result<Vec<String>> {
        Ok(Stored::handles())
    }
}
