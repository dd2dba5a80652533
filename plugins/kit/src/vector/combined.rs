//! An output layer with columns from several inputs and some of its own, each under a name of its own.

use crate::bindings::geowarrant::plugin::vector::BorrowedField;
use crate::prelude::*;

/// A pick that leaves a source's columns null.
pub const NOBODY: u32 = u32::MAX;

/// The columns that an output is to have.
pub struct Combination<'a> {
    sources: Vec<(&'static str, &'a Layer, Vec<String>)>,
    added: Vec<Field>,
    geometry_type: Option<WkbType>,
    keeps_ids: bool,
}

/// An output's layer, and the fields that had to take another name in it.
#[non_exhaustive]
pub struct Combined {
    pub layer: Layer,
    pub renamed: Vec<Renamed>,
    /// For each source: what a record calls it, and the names here of the columns that it lends.
    lent: Vec<(String, Vec<String>)>,
}

/// A field whose name was taken.
#[output]
#[derive(Clone)]
pub struct Renamed {
    /// The argument that names its layer.
    input: &'static str,
    /// The field's name in its input.
    field: String,
    /// The field's name in the output.
    name: String,
}

#[easy_ext::ext(LayerColumns)]
pub impl Layer {
    /// The field or key of this name, or all the members of a struct, as the layer spells them.
    fn names_for(&self, name: &str) -> Result<Vec<String>> {
        let prefix = format!("{}.", name.trim().to_lowercase());
        let members =
            Vec::from_iter(self.column_names().into_iter().filter(|own| own.to_lowercase().starts_with(&prefix)));
        self.field(name)
            .map(|field| vec![field.name])
            .or_else(|error| if members.is_empty() { Err(error) } else { Ok(members) })
    }

    /// Its fields, after its key if that has a name of its own.
    fn column_names(&self) -> Vec<String> {
        let key = self.key().filter(|key| !key.eq_ignore_ascii_case("fid"));
        key.into_iter().chain(self.fields().into_iter().map(|field| field.name)).collect()
    }
}

impl<'a> Combination<'a> {
    /// Each source comes with what a result calls it, and the fields that it lends.
    /// Added fields keep their names, so that a stale column is never taken for a new one.
    pub fn new(
        sources: Vec<(&'static str, &'a Layer, Vec<String>)>,
        added: Vec<Field>,
        geometry_type: Option<WkbType>,
    ) -> Self {
        Self { sources, added, geometry_type, keeps_ids: false }
    }

    /// For an output with one feature for each of the first source's.
    #[must_use]
    pub fn keeping_ids(self) -> Self {
        Self { keeps_ids: true, ..self }
    }

    /// That of the first source.
    pub fn crs(&self) -> Result<Option<Crs>> {
        self.sources.first().map_or(Ok(None), |(_, layer, _)| layer.crs())
    }

    /// A borrowed name that is taken gets its source's number.
    pub fn define(self, output: &str) -> Result<Combined> {
        let mut taken: Vec<String> = self.added.iter().map(|field| field.name.to_lowercase()).collect();
        let wanted: Vec<String> =
            self.sources.iter().flat_map(|(.., fields)| fields).map(|field| field.to_lowercase()).collect();
        let (mut borrowed, mut renamed) = (Vec::new(), Vec::new());
        for (source, (input, layer, fields)) in (0..).zip(&self.sources) {
            let own_key = layer.key().filter(|_| source == 0 && self.keeps_ids);
            taken.extend(own_key.as_ref().map(|key| key.to_lowercase()));
            for field in fields.iter().filter(|field| own_key.as_ref() != Some(field)) {
                let numbered = (source + 1..)
                    .map(|number| format!("{field}_{number}"))
                    .filter(|name| !wanted.contains(&name.to_lowercase()));
                let name = std::iter::once(field.clone())
                    .chain(numbered)
                    .find(|name| !taken.contains(&name.to_lowercase()))
                    .unwrap_or_default();
                taken.push(name.to_lowercase());
                renamed.extend((name != *field).then(|| Renamed { input, field: field.clone(), name: name.clone() }));
                borrowed.push(BorrowedField { source, field: field.clone(), name });
            }
        }
        if !renamed.is_empty() {
            let changes: Vec<_> =
                renamed.iter().map(|one| format!("{} of {} is {}", one.field, one.input, one.name)).collect();
            warning!(
                "field_renamed",
                "{} name(s) were taken, so {}.",
                changes.len(),
                report::clip(&changes.join("; "), 500)
            );
        }
        report::fit(&mut renamed, &mut (report::RESULT_BYTES / 2));
        let layers: Vec<&Layer> = self.sources.iter().map(|(_, layer, _)| *layer).collect();
        let layer = Layer::combine(
            output,
            &layers,
            &borrowed,
            &self.added,
            self.geometry_type.map(WkbType::code),
            self.keeps_ids,
        )?;
        let lent_by = |(source, (input, layer, _)): (u32, &(&str, &Layer, _))| {
            let names = borrowed.iter().filter(|field| field.source == source).map(|field| field.name.clone());
            (format!("{input} {}", layer.name()), names.collect())
        };
        Ok(Combined { layer, renamed, lent: (0..).zip(&self.sources).map(lent_by).collect() })
    }
}

impl Combined {
    /// Records that one source's features were copied whole. Call it before the output is finished.
    pub fn mark_copied(&self, source: usize, into: Copied) -> Result<()> {
        self.lent.get(source).map_or(Ok(()), |(of, fields)| self.layer.mark_copied(fields, into, of))
    }

    /// Writes a feature for each row of added values. Each source comes with every feature's place in its batch.
    pub fn write(
        &self,
        sink: &mut Sink,
        sources: &[(Option<&Batch>, &[u32])],
        rows: &[Vec<Value>],
        geometries: &Geometries,
    ) -> Result<()> {
        let batches: Vec<_> = sources.iter().map(|(batch, _)| *batch).collect();
        for first in (0..rows.len()).step_by(BATCH_SIZE as usize) {
            let range = first..rows.len().min(first + BATCH_SIZE as usize);
            let picks: Vec<_> = sources.iter().map(|(_, picks)| picks[range.clone()].to_vec()).collect();
            let batch = self.layer.batch_from(&batches, &picks, &rows[range.clone()])?;
            sink.sample(&batch)?;
            sink.write(&batch, geometries.select(&range.map(|row| row as u32).collect::<Vec<_>>())?)?;
        }
        Ok(())
    }
}
