//! The `crs` import.

use geowarrant_geo::crs::{self, Crs, Transformer, registry};
use geowarrant_geo::geometry::Ground;
use wasmtime::Result;
use wasmtime::component::Resource;

use super::bindings::geowarrant::plugin::crs::{
    Area, Ellipsoid, Entry, Geodesic, Host, HostCrs, HostTransformer, MissingOperation, Operation, Unit,
};
use super::bindings::geowarrant::plugin::types::{Bounds, Point, Setting};
use super::{Answer, Guest, from_bounds, from_points, to_bounds, to_points};

impl Host for Guest {
    fn entries(&mut self) -> Result<Vec<Entry>> {
        let convert = |entry: &registry::Entry| Entry {
            id: entry.id.clone(),
            name: entry.name.clone(),
            projection: entry.projection.clone(),
            area: entry.area.clone().map(|(name, bounds)| Area { name, bounds: to_bounds(bounds) }),
        };
        Ok(registry::ENTRIES.iter().map(convert).collect())
    }
}

impl HostCrs for Guest {
    fn parse(&mut self, text: String) -> Answer<Resource<Crs>> {
        Ok(self.table.push(Crs::parse(&text)?)?)
    }

    fn id(&mut self, crs: Resource<Crs>) -> Result<Option<String>> {
        Ok(self.table.get(&crs)?.id.clone())
    }

    fn name(&mut self, crs: Resource<Crs>) -> Result<String> {
        Ok(self.table.get(&crs)?.name.clone())
    }

    fn wkt(&mut self, crs: Resource<Crs>) -> Result<String> {
        Ok(self.table.get(&crs)?.wkt.clone())
    }

    fn proj_string(&mut self, crs: Resource<Crs>) -> Result<Option<String>> {
        Ok(self.table.get(&crs)?.proj_string.clone())
    }

    fn kind(&mut self, crs: Resource<Crs>) -> Result<String> {
        Ok(self.table.get(&crs)?.kind.to_owned())
    }

    fn unit(&mut self, crs: Resource<Crs>) -> Result<Unit> {
        let (name, factor) = self.table.get(&crs)?.unit.clone();
        Ok(Unit { name, factor })
    }

    fn ellipsoid(&mut self, crs: Resource<Crs>) -> Result<Option<Ellipsoid>> {
        Ok(self.table.get(&crs)?.semi_axes.map(|(semi_major, semi_minor)| Ellipsoid { semi_major, semi_minor }))
    }

    fn area_of_use(&mut self, crs: Resource<Crs>) -> Result<Option<Area>> {
        Ok(self.table.get(&crs)?.area_of_use.clone().map(|(name, bounds)| Area { name, bounds: to_bounds(bounds) }))
    }

    fn vertical_name(&mut self, crs: Resource<Crs>) -> Result<Option<String>> {
        Ok(self.table.get(&crs)?.vertical_name.clone())
    }

    fn facts(&mut self, crs: Resource<Crs>) -> Answer<Vec<Setting>> {
        Ok(self
            .table
            .get(&crs)?
            .facts()?
            .into_iter()
            .map(|(name, value)| Setting { name: name.to_owned(), value })
            .collect())
    }

    fn geodesics(&mut self, crs: Resource<Crs>, points: Vec<Point>) -> Answer<Vec<Geodesic>> {
        let legs = Ground::of(self.table.get(&crs)?)?.geodesics(&from_points(points))?;
        Ok(legs.into_iter().map(|(metres, azimuth)| Geodesic { metres, azimuth }).collect())
    }

    fn geographic(&mut self, crs: Resource<Crs>) -> Answer<Resource<Crs>> {
        let base = self.table.get(&crs)?.geographic()?;
        Ok(self.table.push(base)?)
    }

    fn horizontal(&mut self, crs: Resource<Crs>) -> Answer<Resource<Crs>> {
        let flat = self.table.get(&crs)?.horizontal()?;
        Ok(self.table.push(flat)?)
    }

    fn height_reference(&mut self, crs: Resource<Crs>) -> Result<Option<String>> {
        Ok(self.table.get(&crs)?.heights.as_ref().map(|heights| heights.reference.clone()))
    }

    fn period(&mut self, crs: Resource<Crs>) -> Result<Option<f64>> {
        Ok(self.table.get(&crs)?.period())
    }

    fn height_unit(&mut self, crs: Resource<Crs>) -> Result<Option<Unit>> {
        Ok(self
            .table
            .get(&crs)?
            .heights
            .as_ref()
            .map(|heights| Unit { name: heights.unit.0.clone(), factor: heights.unit.1 }))
    }

    fn drop(&mut self, crs: Resource<Crs>) -> Result<()> {
        self.release(crs)
    }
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

    fn drop(&mut self, transformer: Resource<Transformer>) -> Result<()> {
        self.release(transformer)
    }
}
