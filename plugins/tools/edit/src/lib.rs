//! `vector_edit`.

mod duplicates;
mod fields;
mod shapes;

use geowarrant_kit::prelude::*;

use duplicates::{Alike, Duplicates};
use fields::{Dtype, Schema};
use shapes::{Editor, Force, Orient};

plugin! { name: "edit", tools: [VectorEdit] }

/// Tidy a layer's shapes and fields, or merge layers, into a new file. Give any of the edits; they are made in the order in which they are listed here.
#[input]
struct VectorEdit {
    #[arg(flatten)]
    source: VectorSource,
    #[arg(flatten)]
    target: VectorTarget,
    /// The CRS that the coordinates of uri are really in. It never converts; vector_reproject does.
    assign_crs: Option<String>,
    /// More layers or tables to append, as [{"uri": "b.gpkg"}]. They are moved into the CRS of uri, and fields are matched by name.
    #[arg(length = ..=100)]
    merge: Option<Vec<Merged>>,
    /// With merge: a new field that holds the file which each feature came from.
    source_field: Option<String>,
    /// Cut shapes in degrees along 180°, and count their longitudes from -180.
    split_antimeridian: Option<bool>,
    /// A layer to snap to: onto its nearest vertex within snap_distance, or else its nearest edge.
    snap_to: Option<InputVector>,
    /// Which layer of snap_to.
    snap_layer: Option<String>,
    /// How far a vertex may move to snap_to, in unit.
    #[arg(range = 0..)]
    snap_distance: Option<f64>,
    /// Add vertices until no segment is longer than this on the ground, in unit.
    #[arg(range = 0..)]
    densify: Option<f64>,
    /// The unit of snap_distance and densify. Default m.
    unit: Option<LengthUnit>,
    /// Round coordinates to multiples of this, in the CRS's own unit. Shapes stay valid.
    #[arg(range = 0..)]
    snap_to_grid: Option<f64>,
    /// multi wraps single shapes; single makes a feature of each part.
    force: Option<Force>,
    /// How outer rings run: ccw as in GeoJSON, or cw as in shapefiles. Holes run the other way.
    orient: Option<Orient>,
    /// Leave out features whose geometry is missing or empty.
    drop_empty: Option<bool>,
    /// Keep only the first of features that have the same geometry, the same attributes, or all of both.
    drop_duplicates: Option<Alike>,
    /// The fields to leave out.
    drop_fields: Option<Vec<String>>,
    /// New fields with one value for every feature, as {"year": 2024}. To compute one, use vector_sql.
    add_fields: Option<Ordered<Value>>,
    /// New types, as {"code": "text"}. A value that would change stops the call.
    cast_fields: Option<Ordered<Dtype>>,
    /// New names, as {"old": "new"}.
    rename_fields: Option<Ordered<String>>,
}

#[input]
struct Merged {
    #[arg(flatten)]
    source: VectorSource,
}

#[output]
struct Edited {
    /// The file written.
    output: OutputRef,
    #[field(flatten)]
    written: Written,
    /// How many features the inputs have.
    input_count: u64,
    /// How many were left out as empty.
    empty_count: u64,
    /// How many were left out as duplicates.
    duplicate_count: u64,
    /// The output's fields, each with its type.
    fields: Vec<Value>,
    /// How inputs in other CRSs were brought into that of uri.
    reconciled: Vec<Reconciled>,
}

struct Input {
    dataset: Dataset,
    layer: Layer,
    /// None for uri, and for a table.
    reconciler: Option<Reconciler>,
}

struct Job<'a> {
    inputs: Vec<Input>,
    editor: Editor<'a>,
    schema: Schema,
}

impl Tool for VectorEdit {
    const INDEX_LINE: Option<&str> = Some("(uri, output): merge, snap, densify, dedupe; edit fields");
    const DOMAINS: &[&str] = &["crs_datum"];
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Edited;

    fn plan(&self) -> Result<Plan> {
        Ok(self.prepare()?.0.reconcilers().fold(Plan::new(), |plan, reconciler| reconciler.plan(plan)))
    }

    fn run(&self) -> Result<Edited> {
        let (mut job, mut export) = self.prepare()?;
        let (written, [input_count, empty_count, duplicate_count]) = export.write(|sink| job.write(self, sink))?;
        job.editor.warn();
        let mut fields = Vec::from_iter(
            job.schema.layer.fields().iter().map(|field| json!({"name": field.name, "dtype": field.dtype})),
        );
        report::fit(&mut fields, &mut (RESULT_BYTES / 2));
        let reconciled =
            job.reconcilers().filter_map(|one| one.report().transpose()).take(10).collect::<Result<_>>()?;
        let output = OutputRef::new(self.target.output.name(), json!({"feature_count": written.feature_count}));
        Ok(Edited { output, written, input_count, empty_count, duplicate_count, fields, reconciled })
    }
}

impl VectorEdit {
    fn check_arguments(&self) -> Result<()> {
        let needs = [
            ("snap_to", self.snap_to.is_some(), "snap_distance", self.snap_distance.is_some()),
            ("snap_distance", self.snap_distance.is_some(), "snap_to", self.snap_to.is_some()),
            ("snap_layer", self.snap_layer.is_some(), "snap_to", self.snap_to.is_some()),
            ("source_field", self.source_field.is_some(), "merge", self.merge.is_some()),
            ("unit", self.unit.is_some(), "snap_distance or densify", self.snap_distance.or(self.densify).is_some()),
        ];
        if let Some((given, _, needed, _)) = needs.into_iter().find(|(_, is_given, _, is_met)| *is_given && !is_met) {
            bail_argument!("{given} needs {needed}. Give both, or neither.");
        } else if self.assign_crs.is_some() && self.source.src_crs.is_some() {
            bail_argument!("assign_crs and src_crs say the same thing. Give one.");
        }
        let extension = self.target.output.name().rsplit('.').next().unwrap_or_default().to_lowercase();
        match (&self.orient, extension.as_str()) {
            (Some(Orient::Cw), "geojson" | "json") | (Some(Orient::Ccw), "shp" | "zip" | "gdb") => {
                bail_argument!(
                    "A .{extension} always has its rings the other way round. Leave out orient, or write a .gpkg."
                )
            }
            _ => {}
        }
        Ok(())
    }

    fn inputs(&self) -> Result<Vec<Input>> {
        let first = self.source.dataset().with("src_crs", self.assign_crs.as_ref());
        let reads_edges = self.merge.is_some() || self.moves_vertices() || self.split_antimeridian == Some(true);
        let open =
            |dataset: &Dataset| if reads_edges { dataset.layer() } else { dataset.clone().with_edges_kept().layer() };
        let layer = open(&first)?;
        if self.assign_crs.is_some() {
            shapes::check_assigned(&layer)?;
        }
        let mut merged = Vec::new();
        for dataset in self.merge.iter().flatten().map(|merged| merged.source.dataset()) {
            let own = open(&dataset)?;
            if own.geometry_type().is_some() != layer.geometry_type().is_some() {
                bail_argument!(
                    "Of {} and {}, only one has geometry. Give the table x_field and y_field, or use vector_join.",
                    first.name,
                    dataset.name
                );
            }
            let reconciler = own
                .geometry_type()
                .map(|_| Reconciler::new(&dataset, &own, Some(&first), layer.crs()?, layer.extent()?));
            merged.push(Input { reconciler: reconciler.transpose()?, dataset, layer: own });
        }
        Ok([Input { dataset: first, layer, reconciler: None }].into_iter().chain(merged).collect())
    }

    fn prepare(&self) -> Result<(Job<'_>, Export)> {
        self.check_arguments()?;
        let inputs = self.inputs()?;
        let editor = Editor::new(self, &inputs[0])?;
        let (output, layers) = (self.target.output.name(), Vec::from_iter(inputs.iter().map(|input| &input.layer)));
        let schema = Schema::define(self, output, &layers, editor.geometry_type(&layers)?)?;
        let export = Export::in_crs(output, &schema.layer, inputs[0].layer.crs()?)?;
        Ok((Job { inputs, editor, schema }, export))
    }
}

impl Job<'_> {
    fn reconcilers(&self) -> impl Iterator<Item = &Reconciler> {
        self.inputs.iter().flat_map(|input| &input.reconciler).chain(self.editor.reconciler())
    }

    /// Gives how many features there were, and how many were empty and duplicates.
    fn write(&mut self, edit: &VectorEdit, sink: &mut Sink) -> Result<[u64; 3]> {
        let (mut counts, mut duplicates, mut is_split) = ([0; 3], edit.drop_duplicates.map(Duplicates::new), false);
        self.editor.start()?;
        for (number, Input { dataset, layer, reconciler }) in self.inputs.iter().enumerate() {
            call::begin_step(&format!("Editing {}", layer.name()), (number + 1) as f64 / self.inputs.len() as f64);
            layer.for_each_batch(|batch| {
                let shapes =
                    reconciler.iter().try_fold(batch.geometries(), |shapes, own| own.whole_unrepaired(shapes))?;
                let (shapes, owners) = self.editor.apply(shapes, &batch.ids())?;
                is_split |= owners.len() > batch.count() as usize;
                let mut kept =
                    indices_where(shapes.bounds(), |bounds| bounds.is_some() || edit.drop_empty != Some(true));
                let present = kept.len();
                if let Some(duplicates) = &mut duplicates {
                    duplicates.keep_new(&mut kept, &shapes, &owners, || self.schema.compared(number, &batch))?;
                }
                counts = [
                    counts[0] + u64::from(batch.count()),
                    counts[1] + (owners.len() - present) as u64,
                    counts[2] + (present - kept.len()) as u64,
                ];
                for some in kept.chunks(BATCH_SIZE as usize) {
                    let picks = Vec::from_iter(some.iter().map(|part| owners[*part as usize]));
                    sink.write(&self.schema.batch(number, &dataset.name, &batch, picks)?, shapes.select(some)?)?;
                }
                Ok(())
            })?;
        }
        if is_split {
            self.schema.layer.mark_copied(
                &self.schema.layer.column_names(),
                Copied::Pieces,
                &self.inputs[0].layer.name(),
            )?;
        }
        Ok(counts)
    }
}
