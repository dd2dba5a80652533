//! One instance of a plugin as the host sees it: what it may do, and what it has done.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use geowarrant_geo::crs::Crs;
use geowarrant_geo::geometry::LongEdges;
use geowarrant_geo::{Destination, Mark, Source, Staged};
use geowarrant_protocol::{Control, Error, Image, Limits, Result, bail, clip, err};
use geowarrant_workspace::store::Handle;
use geowarrant_workspace::{CheckedPath, Delivery, Stamp};
use wasmtime::ResourceLimiter;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::WasiCtx;

use super::Rights;
use super::bindings::geowarrant::plugin::types::Dataset;
use super::log::Log;
use super::scratch::Scratches;
use crate::call::Call;
use crate::instances::Linked;

/// The shared arguments that say how to read `uri`.
pub const READING_SETTINGS: &[&str] = &[
    "variable",
    "select",
    "layer",
    "src_crs",
    "src_nodata",
    "src_encoding",
    "src_decimal",
    "x_field",
    "y_field",
    "geometry_field",
    "long_edges",
    "partial",
    "data_kind",
];
const MAX_HANDLES: usize = 1024;
/// For a bundled plugin, which may combine that many tiles.
const MAX_BUNDLED_HANDLES: usize = 1 << 16;
const MAX_TABLE_ELEMENTS: usize = 1 << 20;

/// What an instance has done, which outlasts it.
#[derive(Default)]
pub struct Effects {
    /// The files behind every dataset that it opened.
    pub files_read: Vec<CheckedPath>,
    /// Each with its file's display name first.
    pub layers_read: BTreeSet<(String, String)>,
    /// The inputs that it chose itself, by display name.
    pub admitted: HashMap<String, CheckedPath>,
    pub citations: Vec<String>,
    pub images: Vec<Image>,
    /// Its finished outputs.
    pub staged: Vec<Staged>,
    pub reserved: Option<Handle>,
    /// The files that are to go.
    pub removed: Vec<(CheckedPath, Stamp)>,
}

pub struct Guest {
    pub(super) wasi: WasiCtx,
    pub(super) table: ResourceTable,
    pub linked: Linked,
    pub(super) call: Arc<Call>,
    pub(super) rights: Rights,
    /// Those of `rights`, by display name.
    inputs: OnceCell<HashMap<String, CheckedPath>>,
    /// Shared with its workers.
    pub(super) scratch: Arc<Scratches>,
    /// The call's, with this plugin's own deadline.
    pub control: Arc<Control>,
    pub limits: Limits,
    pub effects: Effects,
    pub(super) log: Log,
    pub(super) open_scans: usize,
    pub(super) has_job: bool,
    pub(super) has_warp_stream: bool,
    /// The versions of the documents that it read, by absolute path.
    pub(super) documents: HashMap<PathBuf, Stamp>,
    /// The lock on the key of its state that it holds.
    pub(super) held: Option<std::fs::File>,
    /// What `http.download` gave last.
    pub(super) downloads: Vec<CheckedPath>,
    memory_used: u64,
    pub out_of_memory: bool,
    pub panic: Option<String>,
    /// WIT's errors have no room for details, so they wait here in case the guest passes the error on.
    pub last_failure: Option<Error>,
}

impl Guest {
    pub fn new(linked: Linked, call: &Arc<Call>, rights: Rights, control: Arc<Control>) -> Self {
        let (mut table, log, mut limits) =
            (ResourceTable::new(), Log::new(&linked.plugin.manifest.name), call.host.settings.limits);
        table.set_max_capacity(if linked.plugin.allowance.is_some() { MAX_HANDLES } else { MAX_BUNDLED_HANDLES });
        limits.plugin_memory = linked.plugin.allowance.map_or(limits.plugin_memory, |allowance| allowance.memory);
        Self {
            wasi: wasi_context(&log),
            table,
            linked,
            call: call.clone(),
            rights,
            inputs: OnceCell::new(),
            scratch: Arc::default(),
            control,
            limits,
            effects: Effects::default(),
            log,
            open_scans: 0,
            has_job: false,
            has_warp_stream: false,
            documents: HashMap::new(),
            held: None,
            downloads: Vec::new(),
            memory_used: 0,
            out_of_memory: false,
            panic: None,
            last_failure: None,
        }
    }

    pub(super) fn plugin(&self) -> &str {
        &self.linked.plugin.manifest.name
    }

    /// Nobody hears a plan or a domain, which would only say what the run says again.
    pub(super) fn warn_caller(&self, code: &str, message: &str) {
        if self.rights.answers_caller() {
            self.control.warn(code, message);
        }
    }

    /// Adds an output that the call does not name.
    pub(super) fn take_as_output(&mut self, path: CheckedPath, overwrite: bool) -> Result<()> {
        let Rights::Run(run) = &mut self.rights else { return Err(self.not_granted("write", &path.to_string())) };
        run.outputs.push(Destination { path, overwrite, layer: None });
        Ok(())
    }

    pub(super) fn source(&self, dataset: &Dataset) -> Result<Source> {
        self.control.check()?;
        let setting = |name: &str| {
            dataset.settings.iter().find(|setting| setting.name == name).map(|setting| setting.value.clone())
        };
        let number = |text: &str| {
            text.trim_matches(['[', ']', '"', ' '])
                .parse()
                .map_err(|_| Error::invalid_argument("src_nodata must be a number, or a list of them."))
        };
        let window = |text: String| {
            serde_json::from_str(&format!("[{text}]"))
                .map_err(|_| Error::invalid_argument("window must be four whole numbers."))
        };
        let path = match setting("staged") {
            Some(_) => self
                .effects
                .staged
                .iter()
                .find(|output| output.target.to_string() == dataset.name)
                .map(Staged::main_file),
            None => self.input(&dataset.name),
        };
        Ok(Source {
            path: path.ok_or_else(|| self.not_granted("read", &dataset.name))?,
            variable: setting("variable"),
            layer: setting("layer"),
            crs: setting("src_crs")
                .as_deref()
                .map(|text| Crs::parse(&self.call.host.geo.registry, text))
                .transpose()?,
            nodata: setting("src_nodata").iter().flat_map(|list| list.split(',')).map(number).collect::<Result<_>>()?,
            select: setting("select"),
            geometry_field: setting("geometry_field"),
            takes_any_geometry: setting("any_geometry").is_some(),
            encoding: setting("src_encoding"),
            decimal: setting("src_decimal").map(|mark| if mark == "comma" { Mark::Comma } else { Mark::Dot }),
            x_field: setting("x_field"),
            y_field: setting("y_field"),
            long_edges: setting("long_edges").map_or(Ok(LongEdges::ByRule), |name| super::named(&name))?,
            allows_partial: setting("partial").is_some_and(|flag| flag == "true"),
            alpha_is_data: setting("alpha").is_some_and(|meaning| meaning == "data"),
            window: setting("window").map(window).transpose()?,
        })
    }

    pub(super) fn input(&self, name: &str) -> Option<CheckedPath> {
        let by_name = || self.rights.inputs().iter().rev().map(|input| (input.to_string(), input.clone())).collect();
        self.inputs
            .get_or_init(by_name)
            .get(name)
            .or(self.effects.admitted.get(name))
            .or_else(|| self.downloads.iter().find(|file| file.to_string() == name))
            .cloned()
    }

    /// Gives its display name.
    pub(super) fn take_as_input(&mut self, path: CheckedPath) -> String {
        let name = path.to_string();
        self.effects.admitted.insert(name.clone(), path);
        name
    }

    pub(super) fn destination(&self, name: &str) -> Result<Destination> {
        let granted = self.rights.outputs().iter().find(|output| output.path.to_string() == name);
        granted.cloned().ok_or_else(|| self.not_granted("write", name))
    }

    pub(super) fn begin_writing(&self, destination: &Destination) -> Result<()> {
        if !self.rights.may_write() {
            return Err(self.not_granted("write, before the gate,", &destination.path.to_string()));
        }
        self.control.check()
    }

    pub(super) fn check_reading(&self, cells: f64) -> Result<()> {
        let limit = self.limits.cells;
        if cells > limit as f64 {
            bail!(
                "limit_exceeded",
                "The call would read {cells} cells; the limit is {limit} (--max-cells). Use fewer bands, a sample or a smaller raster."
            );
        }
        Ok(())
    }

    pub(super) fn hand_over(&mut self, staged: Staged) {
        self.effects.staged.retain(|earlier| earlier.target != staged.target);
        self.effects.staged.push(staged);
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
        err!(
            "not_granted",
            "The plugin {} tried to {action} {:?}, which this call does not grant it. A plugin may use only the inputs and outputs that its manifest marks; tell its author.",
            self.plugin(),
            clip(name, 200)
        )
    }
}

/// One budget for all of a component's memories.
impl ResourceLimiter for Guest {
    fn memory_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> wasmtime::Result<bool> {
        let total = self.memory_used.saturating_add(desired.saturating_sub(current) as u64);
        self.out_of_memory = total > self.limits.plugin_memory;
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

fn wasi_context(log: &Log) -> WasiCtx {
    let mut context = WasiCtx::builder();
    context
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .stdout(log.clone())
        .stderr(log.clone())
        .build()
}
