//! One feature for each group: its members merged, or the hull round them.

use geowarrant_kit::prelude::*;

use super::{Details, Job, Operation, VectorOverlay, multi_type};
use crate::aggregates::{self, Aggregates, Group};

pub struct Dissolve<'a> {
    call: &'a VectorOverlay,
    layer: Layer,
    by: Vec<Field>,
    aggregates: Aggregates,
    combined: Combined,
    export: Export,
}

impl<'a> Dissolve<'a> {
    pub fn new(call: &'a VectorOverlay, layer: Layer) -> Result<Self> {
        let mut by = call.by.iter().flatten().map(|name| layer.field(name)).collect::<Result<Vec<_>>>()?;
        let mut seen = Vec::new();
        by.retain(|field| !seen.contains(&field.name) && seen.push_mut(field.name.clone()) == &field.name);
        let aggregates = Aggregates::new(call.aggregates.as_ref(), &layer)?;
        let geometry_type = match (call.operation, &layer.dimensions()?[..]) {
            (Operation::ConvexHull, _) => Some(GeometryType::Polygon.into()),
            (_, dimensions) => multi_type(dimensions),
        };
        let combination = Combination::new(vec![("uri", &layer, seen)], aggregates.output_fields(), geometry_type);
        let (combined, export) = call.lay_out(combination)?;
        Ok(Self { call, layer, by, aggregates, combined, export })
    }
}

impl Job for Dissolve<'_> {
    fn plan(&self) -> Plan {
        self.aggregates.plan(
            Plan::new(),
            &self.call.source.dataset(),
            Some(self.by.iter().map(|field| field.name.clone()).collect()),
        )
    }

    fn run(mut self: Box<Self>) -> Result<(Written, Details)> {
        call::begin_step("Reading", 0.2);
        let (all, mut repairs, mut nowhere) = (self.layer.read_all()?, Repairs::default(), Tally::default());
        let (ids, keys) = (all.ids(), self.by.iter().map(|field| all.cells(field)).collect::<Result<Vec<_>>>()?);
        let order = |one: &u32, other: &u32| {
            let by_each =
                self.by.iter().zip(&keys).map(|(field, values)| {
                    aggregates::compare(field, &values[*one as usize], &values[*other as usize])
                });
            by_each.fold(std::cmp::Ordering::Equal, std::cmp::Ordering::then)
        };
        let mut members: Vec<u32> = (0..ids.len() as u32).collect();
        members.sort_by(order);
        let groups: Vec<Vec<u32>> = members.chunk_by(|one, other| order(one, other).is_eq()).map(Vec::from).collect();

        let columns = self.aggregates.read(&all)?;
        let row = |members: &Vec<u32>| {
            let mut group = Group::default();
            members.iter().for_each(|member| self.aggregates.add(&mut group, &columns, *member));
            self.aggregates.row(group)
        };
        let rows = groups.iter().map(row).collect::<Result<Vec<_>>>()?;

        call::begin_step("Merging", 1.0);
        let valid = repairs.apply(all.geometries(), &ids)?;
        nowhere.add(&indices_where(valid.bounds(), |bounds| bounds.is_none()), &ids);
        let mut merged = valid.union_by(&groups)?;
        if self.call.operation == Operation::ConvexHull {
            merged = merged.derive("convex-hull", self.layer.crs()?.filter(Crs::is_geographic).as_ref())?;
        }
        self.aggregates.describe(&self.layer, &self.combined.layer, false)?;
        // Each group has one row, however many it had.
        for field in &self.by {
            if let Some(mut quantity) = Fields::of(&self.layer)?.recorded(&field.name) {
                quantity.copies = None;
                self.combined.layer.set_quantity(&field.name, &quantity);
            }
        }
        let firsts: Vec<u32> = groups.iter().map(|members| members[0]).collect();
        let (written, ()) =
            self.export.write(|sink| self.combined.write(sink, &[(Some(&all), &firsts)], &rows, &merged))?;
        repairs.warn_of_repairs();
        nowhere.warn(
            "without_geometry",
            "have no geometry, or none left after repair. They count in their group's statistics all the same.",
        );
        Ok((written, Details { repaired_count: repairs.count(), renamed: self.combined.renamed, ..Details::default() }))
    }
}
