//! The `geometry` import.

use geowarrant_geo::WkbType;
use geowarrant_geo::crs::{Crs, Transformer};
use geowarrant_geo::geometry::{Fit, Geometries, Ground, Index, LongEdges, Region, Surface, Surroundings};
use wasmtime::Result;
use wasmtime::component::Resource;

use super::bindings::geowarrant::plugin::geometry::{
    Fate, Host, HostGeometries, HostIndex, HostRegion, HostSurroundings, Measure, Neighbour, Pair, Path, Vertex,
    VertexPath,
};
use super::bindings::geowarrant::plugin::types::{Bounds, Point, Window};
use super::{Answer, Guest, from_bounds, named, to_bounds, to_points};

type Handle = Resource<Geometries>;

impl Host for Guest {}

impl Guest {
    fn ground(&self, crs: Option<Resource<Crs>>) -> Answer<Option<Ground>> {
        crs.map(|crs| Ok(Ground::of(self.table.get(&crs)?)?)).transpose()
    }

    fn surface(&self, crs: Option<Resource<Crs>>) -> Answer<Surface> {
        let crs = crs.map(|crs| self.table.get(&crs)).transpose()?;
        Ok(crs.map_or(Ok(Surface::Flat(1.0)), |crs| Surface::of(crs, crs))?)
    }

    /// Makes a new batch from one that the guest holds.
    fn remake(
        &mut self,
        geometries: Handle,
        work: impl FnOnce(&Self, &Geometries) -> Answer<Geometries>,
    ) -> Answer<Handle> {
        let made = work(self, self.table.get(&geometries)?)?;
        Ok(self.table.push(made)?)
    }
}

impl HostGeometries for Guest {
    fn parse(&mut self, texts: Vec<String>) -> Answer<Handle> {
        Ok(self.table.push(Geometries::parse(&texts)?)?)
    }

    fn decode(&mut self, encoded: Vec<Vec<u8>>) -> Answer<Handle> {
        Ok(self.table.push(Geometries::decode(&encoded)?)?)
    }

    fn join(&mut self, batches: Vec<Handle>) -> Answer<Handle> {
        let joined =
            Geometries::join(&batches.iter().map(|batch| self.table.get(batch)).collect::<Result<Vec<_>, _>>()?)?;
        Ok(self.table.push(joined)?)
    }

    fn select(&mut self, geometries: Handle, indices: Vec<u32>) -> Answer<Handle> {
        self.remake(geometries, |_, all| Ok(all.select(&indices)?))
    }

    getter!(type_codes(geometries: Geometries) -> Result<Vec<u32>> =
        geometries.wkb_types().into_iter().map(WkbType::code).collect());

    getter!(bounds(geometries: Geometries) -> Result<Vec<Option<Bounds>>> =
        geometries.bounds().into_iter().map(|bounds| bounds.map(to_bounds)).collect());

    getter!(total_bounds(geometries: Geometries) -> Result<Option<Bounds>> = geometries.extent().map(to_bounds));
    getter!(vertex_counts(geometries: Geometries) -> Result<Vec<u32>> = geometries.vertex_counts());
    getter!(measures(geometries: Geometries) -> Result<Vec<Measure>> =
        geometries.measures().into_iter().map(|(area, length)| Measure { area, length }).collect());

    fn ground_measures(&mut self, geometries: Handle, crs: Resource<Crs>, edges: String) -> Answer<Vec<Measure>> {
        let ground = Ground::of(self.table.get(&crs)?)?;
        let measures = self.table.get(&geometries)?.ground_measures(&ground, named(&edges)?, &self.control)?;
        Ok(measures.into_iter().map(|(area, length)| Measure { area, length }).collect())
    }

    getter!(texts(geometries: Geometries) -> Result<Vec<Option<String>>> = geometries.texts());

    fn paths(&mut self, geometries: Handle, index: u32) -> Answer<Vec<Vec<Point>>> {
        Ok(self.table.get(&geometries)?.paths(index)?.into_iter().map(to_points).collect())
    }

    fn outlines(&mut self, geometries: Handle) -> Result<Vec<Vec<Path>>> {
        let to_path = |(points, fill)| Path { points: to_points(points), fill };
        Ok(self
            .table
            .get(&geometries)?
            .outlines()
            .into_iter()
            .map(|paths| paths.into_iter().map(to_path).collect())
            .collect())
    }

    fn vertex_paths(&mut self, geometries: Handle) -> Result<Vec<Vec<VertexPath>>> {
        let convert = |geowarrant_geo::geometry::Path { vertices, is_ring }| VertexPath {
            vertices: vertices.into_iter().map(|[x, y, z, m]| Vertex { x, y, z, m }).collect(),
            is_ring,
        };
        Ok(self
            .table
            .get(&geometries)?
            .vertex_paths()
            .into_iter()
            .map(|paths| paths.into_iter().map(convert).collect())
            .collect())
    }

    fn with_vertex_paths(&mut self, geometries: Handle, all: Vec<Vec<VertexPath>>) -> Answer<Handle> {
        let convert = |VertexPath { vertices, is_ring }| geowarrant_geo::geometry::Path {
            vertices: vertices.into_iter().map(|Vertex { x, y, z, m }| [x, y, z, m]).collect(),
            is_ring,
        };
        let all = Vec::from_iter(all.into_iter().map(|paths| paths.into_iter().map(convert).collect()));
        self.remake(geometries, |_, own| Ok(own.with_vertex_paths(&all)?))
    }

    fn wrap_x(&mut self, geometries: Handle, x: f64, shift: f64) -> Answer<Handle> {
        self.remake(geometries, |guest, all| Ok(all.edited(&guest.control, |own| own.wrapped(x, shift).map(Some))?))
    }

    fn transform(&mut self, geometries: Handle, transformer: Resource<Transformer>) -> Answer<Handle> {
        self.remake(geometries, |guest, all| Ok(all.transform(guest.table.get(&transformer)?, &guest.control)?))
    }

    fn transform_and_cut(
        &mut self,
        geometries: Handle,
        transformer: Resource<Transformer>,
        indices: Vec<u32>,
    ) -> Answer<Handle> {
        self.remake(geometries, |guest, all| {
            let (transformer, control) = (guest.table.get(&transformer)?, &guest.control);
            let (moved, (cut, _)) = (
                all.transform(transformer, control)?,
                all.select(&indices)?.reproject(transformer, Fit::Vertices, control)?,
            );
            let mut places: Vec<u32> = (0..all.wkb_types().len() as u32).collect();
            (places.len() as u32..).zip(indices).for_each(|(place, index)| places[index as usize] = place);
            Ok(Geometries::join(&[&moved, &cut])?.select(&places)?)
        })
    }

    fn reproject(
        &mut self,
        geometries: Handle,
        transformer: Resource<Transformer>,
        fit: String,
    ) -> Answer<(Handle, Vec<Fate>)> {
        let (moved, fates) =
            self.table.get(&geometries)?.reproject(self.table.get(&transformer)?, named(&fit)?, &self.control)?;
        let convert = |geowarrant_geo::geometry::Fate { cut, torn, flattened }| Fate { cut, torn, flattened };
        Ok((self.table.push(moved)?, fates.into_iter().map(convert).collect()))
    }

    fn read_long_edges(&mut self, geometries: Handle, crs: Resource<Crs>) -> Answer<Handle> {
        self.remake(geometries, |guest, all| {
            let mut read = all.clone();
            read.read_long_edges(guest.table.get(&crs)?, LongEdges::ByRule, LongEdges::ask_for_vertices)?;
            Ok(read)
        })
    }

    fn affine(&mut self, geometries: Handle, factors: (f64, f64, f64, f64, f64, f64)) -> Answer<Handle> {
        self.remake(geometries, |guest, all| Ok(all.affine(factors.into(), &guest.control)?))
    }

    fn densify(&mut self, geometries: Handle, length: f64) -> Answer<Handle> {
        self.remake(geometries, |guest, all| Ok(all.densify(length, &guest.control)?))
    }

    getter!(encode(geometries: Geometries) -> Result<Vec<Vec<u8>>> = geometries.encode());

    fn digests(&mut self, geometries: Handle) -> Answer<Vec<Option<(u64, u64)>>> {
        let halves = |digest: [u8; 32]| [0, 1].map(|half| u64::from_le_bytes(digest.as_chunks().0[half])).into();
        Ok(self.table.get(&geometries)?.digests(&self.control)?.into_iter().map(|digest| digest.map(halves)).collect())
    }

    fn densify_on_ground(&mut self, geometries: Handle, metres: f64, crs: Resource<Crs>) -> Answer<Handle> {
        let surface = self.surface(Some(crs))?;
        self.remake(geometries, |guest, all| {
            Ok(all.edited(&guest.control, |own| own.densified(metres, &surface).map(Some))?)
        })
    }

    fn orient(&mut self, geometries: Handle, shells_anticlockwise: bool) -> Answer<Handle> {
        self.remake(geometries, |guest, all| {
            Ok(all.edited(&guest.control, |own| Ok(Some(own.oriented(shells_anticlockwise))))?)
        })
    }

    fn snap_to_grid(&mut self, geometries: Handle, size: f64) -> Answer<Handle> {
        self.remake(geometries, |guest, all| Ok(all.edited(&guest.control, |own| own.snapped_to_grid(size))?))
    }

    fn to_multi(&mut self, geometries: Handle) -> Answer<Handle> {
        self.remake(geometries, |_, all| Ok(all.to_multi()))
    }

    fn faults(&mut self, geometries: Handle) -> Answer<Vec<Option<String>>> {
        Ok(self.table.get(&geometries)?.faults(&self.control)?)
    }

    fn repair(&mut self, geometries: Handle, indices: Vec<u32>, keep_collapsed: bool) -> Answer<Handle> {
        self.remake(geometries, |guest, all| Ok(all.repair(&indices, keep_collapsed, &guest.control)?))
    }

    fn union(&mut self, geometries: Handle) -> Answer<Handle> {
        self.remake(geometries, |guest, all| Ok(all.union(&guest.control)?))
    }

    fn union_by(&mut self, geometries: Handle, groups: Vec<Vec<u32>>) -> Answer<Handle> {
        self.remake(geometries, |guest, all| Ok(all.union_by(&groups, &guest.control)?))
    }

    fn explode(&mut self, geometries: Handle) -> Answer<(Handle, Vec<u32>)> {
        let (parts, owners) = self.table.get(&geometries)?.explode(&self.control)?;
        Ok((self.table.push(parts)?, owners))
    }

    fn derive(&mut self, geometries: Handle, shape: String, ground: Option<Resource<Crs>>) -> Answer<Handle> {
        let ground = self.ground(ground)?;
        self.remake(geometries, |guest, all| Ok(all.derive(&shape, ground.as_ref(), &guest.control)?))
    }

    fn voronoi(&mut self, geometries: Handle, bounds: Bounds) -> Answer<Handle> {
        self.remake(geometries, |_, all| Ok(all.voronoi(from_bounds(bounds))?))
    }

    fn label(&mut self, geometries: Handle, window: Window, all_touched: bool) -> Answer<Vec<u32>> {
        Ok(self.table.get(&geometries)?.label([window.column, window.row, window.width, window.height], all_touched)?)
    }

    fn intersects(&mut self, geometries: Handle, region: Resource<Region>) -> Answer<Vec<bool>> {
        Ok(self.table.get(&geometries)?.intersects(self.table.get(&region)?, &self.control)?)
    }

    fn clip(&mut self, geometries: Handle, region: Resource<Region>) -> Answer<Handle> {
        self.remake(geometries, |guest, all| Ok(all.clip(guest.table.get(&region)?, &guest.control)?))
    }

    fn buffer(
        &mut self,
        geometries: Handle,
        distance: f64,
        segments: u32,
        ground: Option<Resource<Crs>>,
    ) -> Answer<Handle> {
        let ground = self.ground(ground)?;
        self.remake(geometries, |guest, all| Ok(all.buffer(distance, segments, ground.as_ref(), &guest.control)?))
    }

    fn simplify(
        &mut self,
        geometries: Handle,
        method: String,
        tolerance: f64,
        topology: String,
        ground: Option<Resource<Crs>>,
    ) -> Answer<Handle> {
        if method != "douglas-peucker"
            || !["none", "feature"].contains(&&*topology)
            || tolerance.is_nan()
            || tolerance < 0.0
        {
            let remedy = "For visvalingam or shared borders, call the tool vector_simplify";
            return Err(geowarrant_protocol::err_argument!(
                "simplify takes douglas-peucker, for each feature, with a tolerance of 0 or more. {remedy}."
            )
            .into());
        }
        let surface = self.surface(ground)?;
        self.remake(geometries, |guest, all| {
            Ok(all.edited(&guest.control, |own| own.simplified(tolerance, &surface).map(Some))?)
        })
    }

    fn rasterize(&mut self, geometries: Handle, width: u32, height: u32, all_touched: bool) -> Answer<Vec<u8>> {
        Ok(self.table.get(&geometries)?.rasterize(width, height, all_touched)?)
    }

    released_on_drop!(Geometries);
}

impl HostRegion for Guest {
    fn of(&mut self, geometries: Handle) -> Answer<Resource<Region>> {
        let region = Region::of(self.table.get(&geometries)?)?;
        Ok(self.table.push(region)?)
    }

    released_on_drop!(Region);
}

impl HostIndex for Guest {
    fn of(&mut self, geometries: Handle) -> Result<Resource<Index>> {
        let index = Index::of(self.table.get(&geometries)?);
        Ok(self.table.push(index)?)
    }

    fn pairs(&mut self, index: Resource<Index>, batch: Handle, predicate: String) -> Answer<Vec<Pair>> {
        let pairs = self.table.get(&index)?.pairs(self.table.get(&batch)?, predicate.parse()?, &self.control)?;
        Ok(pairs.into_iter().map(|[own, other]| Pair { own, other }).collect())
    }

    fn snap(
        &mut self,
        index: Resource<Index>,
        batch: Handle,
        metres: f64,
        crs: Option<Resource<Crs>>,
    ) -> Answer<Handle> {
        let surface = self.surface(crs)?;
        self.remake(batch, |guest, all| {
            let targets = guest.table.get(&index)?.snap_targets();
            Ok(all.edited(&guest.control, |own| targets.snap(own, metres, true, &surface).map(Some))?)
        })
    }

    fn intersections(&mut self, index: Resource<Index>, batch: Handle, pairs: Vec<Pair>) -> Answer<Handle> {
        self.remake(batch, |guest, all| {
            Ok(guest.table.get(&index)?.intersections(all, &from_pairs(pairs), &guest.control)?)
        })
    }

    fn remainders(&mut self, index: Resource<Index>, batch: Handle, pairs: Vec<Pair>) -> Answer<Handle> {
        self.remake(batch, |guest, all| {
            Ok(guest.table.get(&index)?.remainders(all, &from_pairs(pairs), &guest.control)?)
        })
    }

    released_on_drop!(Index);
}

fn from_pairs(pairs: Vec<Pair>) -> Vec<[u32; 2]> {
    pairs.into_iter().map(|pair| [pair.own, pair.other]).collect()
}

impl HostSurroundings for Guest {
    fn of(
        &mut self,
        geometries: Handle,
        crs: Resource<Crs>,
        batch_crs: Resource<Crs>,
    ) -> Answer<Resource<Surroundings>> {
        let (crs, batch_crs) = (self.table.get(&crs)?, self.table.get(&batch_crs)?);
        let (own, batches) = (Surface::of(crs, batch_crs)?, Surface::of(batch_crs, batch_crs)?);
        let surroundings = Surroundings::of(self.table.get(&geometries)?, &own, batches.into(), &self.control)?;
        Ok(self.table.push(surroundings)?)
    }

    fn neighbours(
        &mut self,
        held: Resource<Surroundings>,
        batch: Handle,
        metres: f64,
        nearest: bool,
    ) -> Answer<Vec<Neighbour>> {
        self.nearest(held, batch, metres, nearest.into())
    }

    fn nearest(
        &mut self,
        held: Resource<Surroundings>,
        batch: Handle,
        metres: f64,
        count: u32,
    ) -> Answer<Vec<Neighbour>> {
        let found =
            self.table.get(&held)?.neighbours(self.table.get(&batch)?, metres, count as usize, &self.control)?;
        Ok(found.into_iter().map(|([own, other], metres)| Neighbour { pair: Pair { own, other }, metres }).collect())
    }

    released_on_drop!(Surroundings);
}
