//! One instance of a plugin as the host sees it: what it may do, and what it has done.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use geowarrant_geo::crs::Crs;
use geowarrant_geo::geometry::LongEdges;
use geowarrant_geo::raster::Shelf;
use geowarrant_geo::{Destination, Mark, Source, Staged};
use geowarrant_protocol::{Control, Error, Image, Limits, Result, Tenancy, clip, is_url};
use geowarrant_workspace::remote::{Visit, samples};
use geowarrant_workspace::store::{Handle, Handles, Jobs, Saved};
use geowarrant_workspace::{CheckedPath, Delivery, Stamp, Workspace};
use wasmtime::ResourceLimiter;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::WasiCtx;

use super::bindings::geowarrant::plugin::types::Dataset;
use super::log::Log;
use super::{Crew, Desk, Server, wasi};

/// The shared arguments that say how to read `uri`.
pub const READING_SETTINGS: &[&str] = &[
    "variable",
    "layer",
    "src_crs",
    "src_nodata",
    "src_encoding",
    "src_decimal",
    "x_field",
    "y_field",
    "long_edges",
    "partial",
    "data_kind",
];
const MAX_HANDLES: usize = 1024;
const MAX_TABLE_ELEMENTS: usize = 1 << 20;

/// What one instance may touch.
#[derive(Clone)]
pub struct Rights {
    pub control: Arc<Control>,
    pub limits: Limits,
    pub cores: usize,
    pub inputs: Vec<CheckedPath>,
    pub outputs: Vec<Destination>,
    /// Only a tool's `run` may write or warn.
    pub running: bool,
    pub rasters: Arc<Shelf>,
    pub desk: Option<Arc<dyn Desk>>,
    /// Only the `handles`, `catalog`, `documents` and `jobs` imports reach these three, and a third party needs a grant for those.
    pub handles: Arc<Handles>,
    pub workspace: Workspace,
    pub jobs: Jobs,
    /// Likewise for `http` and `state`.
    pub visit: Arc<Visit>,
    pub saved: Saved,
    /// The only hosts that a third party may reach.
    pub hosts: Option<Vec<String>>,
    /// Its tool may change documents and remote things that the call does not name as outputs.
    pub edits: bool,
    pub read_only: bool,
    pub server: Arc<dyn Server>,
    /// The bytes that are left of a disk quota, for this call and those that it makes.
    pub room: Option<Arc<AtomicU64>>,
    pub tenancy: Option<Arc<Tenancy>>,
    /// What its outputs say of how they were made.
    pub note: Arc<str>,
    /// Its plugin has the `tools` import.
    pub calls_tools: bool,
    /// Within an item of a batch: the reasons that stand for all its items.
    pub batch_answers: Option<Arc<[geowarrant_workspace::store::Justification]>>,
    /// What its records call it, where that is known beforehand.
    pub call_id: Option<String>,
}

impl Rights {
    /// What an argument that names an input stands for. `plugin` is a third party that asks, with its hosts.
    pub fn resolve_input(&self, text: &str, plugin: Option<(String, Vec<String>)>) -> Result<CheckedPath> {
        match text {
            url if self.is_remote(url) => self.visit.input(url, plugin),
            uri if uri.starts_with(samples::SCHEME) => self.visit.sample(uri),
            path => self.handles.resolve(path).unwrap_or_else(|| self.workspace.input(path)),
        }
    }

    /// A tenant's own files have URLs too.
    pub fn is_remote(&self, text: &str) -> bool {
        is_url(text) && !self.workspace.serves(text)
    }
}

pub struct Guest {
    pub(super) wasi: WasiCtx,
    pub(super) table: ResourceTable,
    pub(super) plugin: String,
    pub rights: Rights,
    pub(super) open_scans: usize,
    /// None for a worker, which cannot start jobs.
    pub(super) crew: Option<Arc<dyn Crew>>,
    pub(super) has_job: bool,
    pub(super) log: Log,
    memory_used: u64,
    pub out_of_memory: bool,
    pub panic: Option<String>,
    /// The files behind every dataset that it opened.
    pub files_read: Vec<CheckedPath>,
    /// Each with its file's display name first.
    pub layers_read: BTreeSet<(String, String)>,
    pub citations: Vec<String>,
    /// Of the last call that it made, if that failed.
    pub inner_failure: Option<Error>,
    /// Its finished outputs.
    pub staged: Vec<Staged>,
    pub reserved: Option<Handle>,
    /// The inputs that it chose itself, by display name.
    pub admitted: HashMap<String, CheckedPath>,
    /// The versions of the documents that it read, by absolute path.
    pub(super) documents: HashMap<PathBuf, Stamp>,
    /// Those that are to go.
    pub removed: Vec<(CheckedPath, Stamp)>,
    pub images: Vec<Image>,
    /// The lock on the key of its state that it holds.
    pub(super) held: Option<std::fs::File>,
}

impl Guest {
    pub fn new(plugin: &str, rights: Rights, crew: Option<Arc<dyn Crew>>) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        let log = Log::new(plugin);
        Self {
            wasi: wasi::context(&log),
            table,
            plugin: plugin.to_owned(),
            rights,
            open_scans: 0,
            crew,
            has_job: false,
            log,
            memory_used: 0,
            out_of_memory: false,
            panic: None,
            files_read: Vec::new(),
            layers_read: BTreeSet::new(),
            citations: Vec::new(),
            inner_failure: None,
            staged: Vec::new(),
            reserved: None,
            admitted: HashMap::new(),
            documents: HashMap::new(),
            removed: Vec::new(),
            images: Vec::new(),
            held: None,
        }
    }

    pub(super) fn source(&self, dataset: &Dataset) -> Result<Source> {
        self.rights.control.check()?;
        let setting = |name: &str| {
            dataset.settings.iter().find(|setting| setting.name == name).map(|setting| setting.value.clone())
        };
        let number = |text: String| text.parse().map_err(|_| Error::invalid_argument("src_nodata must be a number."));
        let window = |text: String| {
            serde_json::from_str(&format!("[{text}]"))
                .map_err(|_| Error::invalid_argument("window must be four whole numbers."))
        };
        let path = match setting("staged") {
            Some(_) => {
                self.staged.iter().find(|output| output.target.to_string() == dataset.name).map(Staged::main_file)
            }
            None => self.input(&dataset.name),
        };
        Ok(Source {
            path: path.ok_or_else(|| self.not_granted("read", &dataset.name))?,
            variable: setting("variable"),
            layer: setting("layer"),
            crs: setting("src_crs").as_deref().map(Crs::parse).transpose()?,
            nodata: setting("src_nodata").map(number).transpose()?,
            encoding: setting("src_encoding"),
            decimal: setting("src_decimal").map(|mark| if mark == "comma" { Mark::Comma } else { Mark::Dot }),
            x_field: setting("x_field"),
            y_field: setting("y_field"),
            long_edges: setting("long_edges").map_or(Ok(LongEdges::ByRule), |name| name.parse())?,
            allows_partial: setting("partial").is_some_and(|flag| flag == "true"),
            alpha_is_data: setting("alpha").is_some_and(|meaning| meaning == "data"),
            window: setting("window").map(window).transpose()?,
        })
    }

    pub(super) fn input(&self, name: &str) -> Option<CheckedPath> {
        self.rights.inputs.iter().find(|input| input.to_string() == name).or(self.admitted.get(name)).cloned()
    }

    /// Gives its display name.
    pub(super) fn take_as_input(&mut self, path: CheckedPath) -> String {
        let name = path.to_string();
        self.admitted.insert(name.clone(), path);
        name
    }

    pub(super) fn destination(&self, name: &str) -> Result<Destination> {
        let granted = self.rights.outputs.iter().find(|output| output.path.to_string() == name);
        granted.cloned().ok_or_else(|| self.not_granted("write", name))
    }

    pub(super) fn begin_writing(&self, destination: &Destination) -> Result<()> {
        if !self.rights.running {
            return Err(self.not_granted("write, before the gate,", &destination.path.to_string()));
        }
        self.rights.control.check()
    }

    pub(super) fn check_reading(&self, cells: f64) -> Result<()> {
        let limit = self.rights.limits.cells;
        if cells > limit as f64 {
            let message = format!(
                "The call would read {cells} cells; the limit is {limit} (--max-cells). Use fewer bands, a sample or a smaller raster."
            );
            return Err(Error::new("limit_exceeded", message));
        }
        Ok(())
    }

    pub(super) fn hand_over(&mut self, staged: Staged) {
        self.staged.retain(|earlier| earlier.target != staged.target);
        self.staged.push(staged);
    }

    /// For an output that GDAL does not write.
    pub(super) fn stage_whole(&mut self, target: CheckedPath, delivery: Delivery, content: &[u8]) -> Result<()> {
        delivery.check(&target)?;
        let staged = Staged::plain(target, delivery)?;
        let file = staged.main_file();
        let written = file.root().dir().write(file.relative(), content);
        written.map_err(|cause| Error::io(&format!("write {}", staged.target), &cause))?;
        self.hand_over(staged);
        Ok(())
    }

    pub(super) fn not_granted(&self, action: &str, name: &str) -> Error {
        Error::new(
            "not_granted",
            format!(
                "The plugin {} tried to {action} {:?}, which this call does not grant it. A plugin may use only the inputs and outputs that its manifest marks; tell its author.",
                self.plugin,
                clip(name, 200)
            ),
        )
    }
}

/// One budget for all of a component's memories.
impl ResourceLimiter for Guest {
    fn memory_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> wasmtime::Result<bool> {
        let total = self.memory_used.saturating_add(desired.saturating_sub(current) as u64);
        self.out_of_memory = total > self.rights.limits.plugin_memory;
        if !self.out_of_memory {
            self.memory_used = total;
        }
        Ok(!self.out_of_memory)
    }

    fn table_growing(&mut self, _current: usize, desired: usize, _maximum: Option<usize>) -> wasmtime::Result<bool> {
        Ok(desired <= MAX_TABLE_ELEMENTS)
    }

    fn tables(&self) -> usize {
        64
    }

    fn memories(&self) -> usize {
        8
    }
}
