//! The `crs` import.

use geowarrant_geo::crs::{self, Crs, Transformer};
use geowarrant_geo::geometry::Ground;
use wasmtime::Result;
use wasmtime::component::Resource;

use super::bindings::geowarrant::plugin::crs::{
    Area, Ellipsoid, Entry, Geodesic, Host, HostCrs, HostTransformer, MissingOperation, Operation, Scale, Unit,
};
use super::bindings::geowarrant::plugin::types::{Bounds, Point, Setting};
use super::{Answer, Guest, from_bounds, from_points, to_bounds, to_points};

impl Host for Guest {
    fn entries(&mut self) -> Result<Vec<Entry>> {
        let convert = |entry: &crs::Entry| Entry {
            id: entry.id.clone(),
            name: entry.name.clone(),
            projection: entry.projection.clone(),
            area: entry.area.clone().map(|(name, bounds)| Area { name, bounds: to_bounds(bounds) }),
        };
        Ok(self.call.host.geo.registry.entries().iter().map(convert).collect())
    }
}

impl HostCrs for Guest {
    fn parse(&mut self, text: String) -> Answer<Resource<Crs>> {
        Ok(self.table.push(Crs::parse(&self.call.host.geo.registry, &text)?)?)
    }

    getter!(id(crs: Crs) -> Result<Option<String>> = crs.id.clone());
    getter!(name(crs: Crs) -> Result<String> = crs.name.clone());
    getter!(wkt(crs: Crs) -> Result<String> = crs.wkt.clone());
    getter!(proj_string(crs: Crs) -> Result<Option<String>> = crs.proj_string.clone());
    getter!(kind(crs: Crs) -> Result<String> = crs.kind.to_owned());

    fn unit(&mut self, crs: Resource<Crs>) -> Result<Unit> {
        let (name, factor) = self.table.get(&crs)?.unit.clone();
        Ok(Unit { name, factor })
    }

    getter!(ellipsoid(crs: Crs) -> Result<Option<Ellipsoid>> =
        crs.semi_axes.map(|(semi_major, semi_minor)| Ellipsoid { semi_major, semi_minor }));

    getter!(area_of_use(crs: Crs) -> Result<Option<Area>> =
        crs.area_of_use.clone().map(|(name, bounds)| Area { name, bounds: to_bounds(bounds) }));

    getter!(vertical_name(crs: Crs) -> Result<Option<String>> = crs.vertical_name.clone());
    getter!(facts(crs: Crs) -> Answer<Vec<Setting>> =
        crs.facts()?.into_iter().map(|(name, value)| Setting { name: name.to_owned(), value }).collect());

    fn geodesics(&mut self, crs: Resource<Crs>, points: Vec<Point>) -> Answer<Vec<Geodesic>> {
        let legs = Ground::of(self.table.get(&crs)?)?.geodesics(&from_points(points))?;
        Ok(legs.into_iter().map(|(metres, azimuth)| Geodesic { metres, azimuth }).collect())
    }

    fn scales(&mut self, crs: Resource<Crs>, points: Vec<Point>) -> Answer<Vec<Scale>> {
        let scales = Ground::of(self.table.get(&crs)?)?.scales(&from_points(points))?;
        Ok(scales.into_iter().map(|own| own.0).map(|[xx, xy, yy]| Scale { xx, xy, yy }).collect())
    }

    fn geographic(&mut self, crs: Resource<Crs>) -> Answer<Resource<Crs>> {
        let base = self.table.get(&crs)?.geographic()?;
        Ok(self.table.push(base)?)
    }

    fn horizontal(&mut self, crs: Resource<Crs>) -> Answer<Resource<Crs>> {
        let flat = self.table.get(&crs)?.horizontal()?;
        Ok(self.table.push(flat)?)
    }

    getter!(height_reference(crs: Crs) -> Result<Option<String>> =
        crs.heights.as_ref().map(|heights| heights.reference.clone()));

    getter!(period(crs: Crs) -> Result<Option<f64>> = crs.period());
    getter!(height_unit(crs: Crs) -> Result<Option<Unit>> =
        crs.heights.as_ref().map(|heights| Unit { name: heights.unit.0.clone(), factor: heights.unit.1 }));

    released_on_drop!(Crs);
}

impl HostTransformer for Guest {
    fn between(
        &mut self,
        source: Resource<Crs>,
        target: Resource<Crs>,
        area: Option<Bounds>,
    ) -> Answer<Resource<Transformer>> {
        let area = area.map(from_bounds);
        let transformer = Transformer::new(self.table.get(&source)?, self.table.get(&target)?, area)?;
        Ok(self.table.push(transformer)?)
    }

    fn transform(&mut self, transformer: Resource<Transformer>, points: Vec<Point>) -> Answer<Vec<Point>> {
        Ok(to_points(self.table.get(&transformer)?.transform(&from_points(points))?))
    }

    fn operations(&mut self, transformer: Resource<Transformer>, points: Vec<Point>) -> Answer<Vec<Option<Operation>>> {
        let operations = self.table.get(&transformer)?.operations(&from_points(points))?;
        let convert = |crs::Operation { name, accuracy, ballpark }| Operation { name, accuracy, ballpark };
        Ok(operations.into_iter().map(|operation| operation.map(convert)).collect())
    }

    fn height_shifts(&mut self, transformer: Resource<Transformer>, points: Vec<Point>) -> Answer<Vec<f64>> {
        Ok(self.table.get(&transformer)?.heights(points.into_iter().map(|Point { x, y }| [x, y, 0.0]))?)
    }

    fn best_missing(
        &mut self,
        transformer: Resource<Transformer>,
        place: Point,
        heights: bool,
    ) -> Result<Option<MissingOperation>> {
        let missing = self.table.get(&transformer)?.best_missing([place.x, place.y], heights);
        Ok(missing.map(|crs::MissingOperation { name, accuracy, grids }| MissingOperation { name, accuracy, grids }))
    }

    released_on_drop!(Transformer);
}
