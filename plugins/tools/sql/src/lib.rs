//! `vector_sql`.

mod lineage;

use geowarrant_kit::prelude::*;
use geowarrant_kit::report::size_of;
use geowarrant_kit::sql::{Answer, Database};

use lineage::Traced;

plugin! { name: "sql", tools: [VectorSql] }

const DEFAULT_ROWS: u32 = 50;
const SHOWN_TEXT: usize = 2000;
const SHOWN_GEOMETRY: usize = 200;

/// Run one SQLite SELECT over layers and tables. Each has its fields, `fid` and `geometry`, all in one CRS. ST_Area, ST_Length, ST_Distance,
/// ST_DWithin and ST_Buffer are in metres on the ground in any CRS; joins on ST_Intersects, ST_Within and the like use an index.
#[input]
struct VectorSql {
    /// The layers and tables to query, by table name, as {"t": {"uri": "t.csv"}}.
    inputs: Ordered<Input>,
    /// One SELECT statement, with ? or :name for values.
    sql: String,
    /// The values in sql: a list for ?, or an object for :name.
    params: Option<Params>,
    /// The CRS to work and write in. Default: the first input's.
    crs: Option<String>,
    #[arg(flatten)]
    page: Page,
    /// A vector file or table for all rows.
    output: Option<OutputVector>,
}

#[input]
struct Input {
    #[arg(flatten)]
    source: VectorSource,
}

#[value]
#[arg(untagged)]
enum Params {
    Listed(Vec<Value>),
    Named(std::collections::BTreeMap<String, Value>),
}

#[output]
struct Answered {
    /// The columns other than the geometry.
    columns: Vec<Column>,
    /// A page of them, each an object. Geometry is well-known text, and long values are cut.
    rows: Vec<Value>,
    /// How many rows the query gives.
    row_count: u64,
    /// The offset of the next page; null after the last.
    next_offset: Option<u64>,
    /// The CRS of all geometries in the query.
    crs: Option<String>,
    /// How inputs in other CRSs were brought into it.
    reconciled: Vec<Reconciled>,
    /// The file written, if any.
    output: Option<OutputRef>,
    /// What it holds.
    written: Option<Written>,
}

#[output]
struct Column {
    /// Its name.
    name: String,
    /// The type of its values.
    dtype: String,
}

struct Table<'a> {
    name: &'a str,
    layer: Layer,
    reconciler: Option<Reconciler>,
}

impl Tool for VectorSql {
    const INDEX_LINE: Option<&str> =
        Some("(inputs: {table: {uri}}, sql, output): SQLite with ST_ functions, in metres");
    const DOMAINS: &[&str] = &["crs_datum", "quantity"];
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Answered;

    fn plan(&self) -> Result<Plan> {
        let (tables, crs) = self.tables()?;
        let database = Database::new(crs.as_ref());
        tables.iter().try_for_each(|table| database.add_table(table.name, &table.layer))?;
        database.check(&self.sql, &json!(self.params).to_string())?;
        let faults = self.trace(&tables, crs.as_ref(), false)?.map(|traced| traced.faults).unwrap_or_default();
        if let Some(output) = &self.output {
            let is_spatial = tables.iter().any(|table| table.reconciler.is_some());
            Export::in_crs(output.name(), &Layer::define(output.name(), None, &[], is_spatial.then_some(1))?, crs)?;
        }
        let decide = |plan, reconciler: &Reconciler| match self.crs {
            Some(_) => reconciler.plan_as_chosen(plan),
            None => reconciler.plan(plan),
        };

        let plan = Plan::new().unless("sql", faults, self.inputs.0.iter().map(|(_, input)| input.source.dataset()));
        Ok(tables.iter().flat_map(|table| &table.reconciler).fold(plan, decide))
    }

    fn run(&self) -> Result<Answered> {
        let (tables, crs) = self.tables()?;
        let traced = self.trace(&tables, crs.as_ref(), self.output.is_some())?.unwrap_or_else(|| {
            warning!(
                "meaning_unchecked",
                "The query's syntax is too unusual to check its sums and means against what the fields hold."
            );
            Traced::default()
        });
        let (database, page) = (Database::new(crs.as_ref()), self.page.rows(DEFAULT_ROWS));
        for (number, Table { name, layer, reconciler }) in tables.iter().enumerate() {
            call::begin_step(&format!("Reading {name}"), 0.4 * (number + 1) as f64 / tables.len() as f64);
            if reconciler.as_ref().map_or(Ok(true), |reconciler| reconciler.is_idle(layer))? {
                database.add_layer(name, layer)?;
                continue;
            }
            database.add_table(name, layer)?;
            layer.for_each_batch(|batch| {
                let shapes = reconciler
                    .iter()
                    .try_fold(batch.geometries(), |shapes, reconciler| reconciler.whole_unrepaired(shapes))?;
                database.add_rows(&batch, &shapes)
            })?;
        }
        call::begin_step("Querying", 0.8);
        let kept = if self.output.is_some() { 0..u64::MAX } else { page.clone() };
        let sql = traced.guards.applied_to(&self.sql);
        let answer = database.query(&sql, &json!(self.params).to_string(), kept.start, kept.end - kept.start)?;
        let mut fields = answer.fields();
        fields.iter_mut().for_each(|field| field.name = traced.guards.as_written(&field.name));
        let crs_text = crs.as_ref().map(Crs::short_text);
        let written = self
            .output
            .as_ref()
            .map(|output| write(&answer, self.fields_to_write(fields.clone(), &tables), &traced, output, crs))
            .transpose()?;

        let mut rows = shown_rows(&answer, &fields, page.start - kept.start, (page.end - page.start) as u32)?;
        let columns: Vec<_> = fields.into_iter().map(|field| Column { name: field.name, dtype: field.dtype }).collect();
        let reconciled: Vec<_> = tables
            .iter()
            .flat_map(|table| &table.reconciler)
            .filter_map(|one| one.report().transpose())
            .collect::<Result<_>>()?;
        let room = RESULT_BYTES.saturating_sub(size_of(&(&columns, &reconciled, &written)));
        Ok(Answered {
            next_offset: self.page.finish(&mut rows, answer.row_count(), room),
            columns,
            rows,
            row_count: answer.row_count(),
            crs: crs_text,
            reconciled,
            output: self
                .output
                .as_ref()
                .map(|output| OutputRef::new(output.name(), json!({"feature_count": answer.row_count()}))),
            written,
        })
    }
}

impl VectorSql {
    /// A column without a name is called by its expression, whose values must not travel in a file.
    fn fields_to_write(&self, mut fields: Vec<Field>, tables: &[Table]) -> Vec<Field> {
        let is_named = |name: &str| {
            let is_quoted =
                |mark: &char| self.sql.contains(&format!("{mark}{name}{}", if *mark == '[' { ']' } else { *mark }));
            ['"', '`', '[', '\''].iter().any(is_quoted) || tables.iter().any(|table| table.layer.field(name).is_ok())
        };
        let has_value = |name: &str| {
            let mut words = name.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
            name.contains('\'') || words.any(|word| word.starts_with(|first: char| first.is_ascii_digit()))
        };
        for (number, field) in
            (1..).zip(&mut fields).filter(|(_, field)| has_value(&field.name) && !is_named(&field.name))
        {
            field.name = format!("column_{number}");
            warning!("column_renamed", "A column with no name was written as {}. Name it with AS.", field.name);
        }
        fields
    }

    fn trace(&self, tables: &[Table], crs: Option<&Crs>, wants_quantities: bool) -> Result<Option<Traced>> {
        let inputs =
            Vec::from_iter(tables.iter().map(|table| lineage::Input { name: table.name, layer: &table.layer }));
        lineage::trace(&self.sql, &inputs, crs.is_some_and(Crs::is_geographic), wants_quantities)
    }

    fn tables(&self) -> Result<(Vec<Table<'_>>, Option<Crs>)> {
        let datasets: Vec<Dataset> = self.inputs.0.iter().map(|(_, input)| input.source.dataset()).collect();
        let only_passes_on = datasets.len() == 1
            && self.crs.is_none()
            && self.output.is_none()
            && !self.sql.to_lowercase().contains("st_");
        let open = |dataset: &Dataset| {
            if only_passes_on { dataset.clone().with_edges_kept().layer() } else { dataset.layer() }
        };
        let layers = datasets.iter().map(open).collect::<Result<Vec<_>>>()?;
        let first = layers.iter().position(|layer| layer.geometry_type().is_some());
        let crs = || match (&self.crs, first) {
            (Some(text), _) => Crs::parse(text).map(Some),
            (None, first) => first.map_or(Ok(None), |first| layers[first].crs()),
        };
        let (common, mut reconcilers) = (crs()?, Vec::new());
        let extent = match first {
            // One layer is brought in line with nothing.
            Some(_) if layers.len() == 1 && self.crs.is_none() => None,
            Some(first) if layers[first].crs()?.map(|own| own.text()) == common.as_ref().map(Crs::text) => {
                layers[first].extent()?
            }
            _ => Some(Bounds::new(0.0, 0.0, 0.0, 0.0)),
        };
        for (number, (dataset, layer)) in datasets.iter().zip(&layers).enumerate() {
            let onto = first.filter(|first| *first != number).map(|first| &datasets[first]);
            // The first sets how longitudes are counted, so its own stay.
            let extent = extent.filter(|_| onto.is_some() || self.crs.is_some());
            reconcilers.push(
                layer.geometry_type().map(|_| Reconciler::new(dataset, layer, onto, crs()?, extent)).transpose()?,
            );
        }
        let tables = self.inputs.0.iter().zip(layers).zip(reconcilers).map(|(((name, _), layer), reconciler)| Table {
            name,
            layer,
            reconciler,
        });
        Ok((tables.collect(), common))
    }
}

fn write(
    answer: &Answer,
    fields: Vec<Field>,
    traced: &Traced,
    output: &OutputVector,
    crs: Option<Crs>,
) -> Result<Written> {
    let (layer, all) = answer.as_layer(output.name(), &Vec::from_iter(fields.into_iter().map(|field| field.name)))?;
    traced.quantities.iter().for_each(|(name, quantity)| layer.set_quantity(name, quantity));
    call::begin_step("Writing", 1.0);
    let mut export = Export::in_crs(output.name(), &layer, crs.filter(|_| answer.geometry_name().is_some()))?;
    let (written, ()) = export.write(|sink| {
        (0..all.count()).step_by(BATCH_SIZE as usize).try_for_each(|first| {
            let rows = all.select(&Vec::from_iter(first..all.count().min(first + BATCH_SIZE)))?;
            sink.write(&rows, rows.geometries().without_empty()?)?;
            call::progress(f64::from(first) / f64::from(all.count()))
        })
    })?;
    Ok(written)
}

fn shown_rows(answer: &Answer, fields: &[Field], first: u64, count: u32) -> Result<Vec<Value>> {
    let ((rows, shapes), geometry) = (answer.read(first, count)?, answer.geometry_name());
    let brief = |value: Value| value.as_str().map(|text| clip(text, SHOWN_TEXT).into()).unwrap_or(value);
    let row = |(values, text): (Vec<Value>, Option<String>)| {
        let shape = geometry.as_deref().map(|name| (name, text.map(|text| clip(&text, SHOWN_GEOMETRY)).into()));
        fields.iter().map(|field| field.name.as_str()).zip(values.into_iter().map(brief)).chain(shape).collect()
    };
    Ok(from_json::<Vec<Vec<Value>>>(&rows)?.into_iter().zip(shapes.texts()).map(row).collect())
}
