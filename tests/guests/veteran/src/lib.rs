//! A plugin of the first release, built against that release's own WIT. It has every export, and must never need a change.
#![cfg(target_arch = "wasm32")]
#![allow(clippy::undocumented_unsafe_blocks, clippy::too_many_arguments, reason = "the bindings are generated")]

use exports::geowarrant::plugin::{domain, resources, tool, worker};
use geowarrant::plugin::parallel::{Block, Job};
use geowarrant::plugin::raster::{Raster, RasterLayout};
use geowarrant::plugin::types::{Dataset, Error, Values, Window};
use geowarrant::plugin::{call, workspace};
use serde_json::{Value, json};

wit_bindgen::generate!({ path: "../../releases/0.1/wit", world: "plugin" });

struct Veteran;

fn text(arguments: &str, name: &str) -> String {
    arguments.parse::<Value>().unwrap_or_default()[name].as_str().unwrap_or_default().to_owned()
}

fn input(arguments: &str) -> Dataset {
    Dataset { name: text(arguments, "uri"), kind: "raster".to_owned(), settings: Vec::new() }
}

impl tool::Guest for Veteran {
    fn plan(_tool: String, arguments: String) -> Result<Vec<tool::Decision>, Error> {
        let (domain, choice, context) = ("negation".to_owned(), "{}".to_owned(), "{}".to_owned());
        Ok(vec![tool::Decision { domain, choice, context, datasets: vec![input(&arguments)], defaulted: false }])
    }

    fn run(_tool: String, arguments: String) -> Result<String, Error> {
        let source = Raster::open(&input(&arguments))?;
        let (size, output) = (source.size(), text(&arguments, "output"));
        let writer = RasterLayout::like(&output, &source, &[1], "float32")?.create()?;
        let row = |row| Block { window: Window { column: 0, row, width: size.width, height: 1 }, task: Vec::new() };
        let job = Job::new(&[], 0);
        job.add_input(&source, 1, 0, 0)?;
        job.start(&Vec::from_iter((0..size.height).map(row)))?;
        while job.next(Some(&writer))?.is_some() {}
        writer.finish()?;
        call::warn("upside_down", "Ridges are now valleys.");
        Ok(json!({"output": {"$output": output, "meta": {}}}).to_string())
    }
}

impl worker::Guest for Veteran {
    fn prepare(_kernel: Vec<u8>) -> Result<(), Error> {
        Ok(())
    }

    fn work(_window: Window, _task: Vec<u8>, inputs: Vec<Option<Values>>) -> Result<worker::Outcome, Error> {
        let negated = |band| match band {
            Values::Single(cells) => Values::Single(cells.into_iter().map(|cell| -cell).collect()),
            Values::Double(cells) => Values::Double(cells.into_iter().map(|cell| -cell).collect()),
        };
        Ok(worker::Outcome { bands: inputs.into_iter().flatten().map(negated).collect(), summary: Vec::new() })
    }
}

impl domain::Guest for Veteran {
    fn canonicalise(_domain: String, _choice: String) -> Result<domain::CanonicalChoice, Error> {
        Ok(domain::CanonicalChoice { value: "{}".to_owned(), method: "negation".to_owned(), aliases: Vec::new() })
    }

    fn assess(name: String, choice: String, _: String, datasets: Vec<Dataset>) -> Result<domain::Assessment, Error> {
        let crs = Raster::open(&datasets[0])?.crs()?.and_then(|crs| crs.id()).unwrap_or_default();
        let finding = domain::Finding {
            code: "loses_sign".to_owned(),
            severity: "hazard".to_owned(),
            message: format!("It lies in {crs}."),
            evidence: "{}".to_owned(),
            scope: workspace::fingerprint(&datasets[0])?,
        };
        Ok(domain::Assessment {
            choice: Self::canonicalise(name, choice)?,
            findings: vec![finding],
            better: Vec::new(),
        })
    }

    fn review(_domain: String, _assessment: domain::Assessment, _justification: String) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }
}

impl resources::Guest for Veteran {
    fn read(_name: String, variables: String) -> Result<String, Error> {
        Ok(json!({"echo": text(&variables, "word")}).to_string())
    }

    fn complete(_name: String, _variable: String) -> Result<Vec<String>, Error> {
        Ok(vec!["ridge".to_owned()])
    }
}

export!(Veteran);
