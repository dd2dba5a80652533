//! Shapes that stand for others: parts, merged groups, centres, hulls and Voronoi cells.

use geowarrant_protocol::{Control, Result, bail_argument, clip};

use super::members::Member;
use super::seam::Seam;
use super::shape::{Geom, OrInvalid, Part, Shape, gather, merge, pieces};
use super::{Geometries, Geometry, Ground, check_count, on_each};
use crate::{Bounds, Point};

/// A centroid in degrees of a shape under this many metres across is within a centimetre of that on the ground.
const FLAT_ENOUGH: f64 = 500.0;
/// Larger groups are merged in parts of this size, side by side.
const MERGED_AT_ONCE: usize = 4096;

impl Geometries {
    pub fn explode(&self, control: &Control) -> Result<(Self, Vec<u32>)> {
        let (mut parts, mut owners) = (Vec::new(), Vec::new());
        for (owner, members) in (0..).zip(self.in_parallel(control, |_, geometry| Ok(geometry.members()))?) {
            parts.extend(members.into_iter().map(Some));
            parts.resize_with(parts.len().max(owners.len() + 1), || None);
            owners.resize(parts.len(), owner);
        }
        check_count(parts.len()).map(|()| (parts.into_iter().collect(), owners))
    }

    pub fn union_by(&self, groups: &[Vec<u32>], control: &Control) -> Result<Self> {
        check_count(groups.iter().map(Vec::len).sum())?;
        Ok(on_each(groups, control, |_, group| self.select(group)?.merged(control))?.into_iter().collect())
    }

    fn merged(&self, control: &Control) -> Result<Option<Geometry>> {
        let mut members: Vec<_> = self.0.iter().flatten().filter_map(|one| Some((one.bounds()?[0], one))).collect();
        let merge_some = |_, some: &&[(f64, &Geometry)]| {
            merge(some.iter().map(|(_, one)| one.to_shape()).collect::<geos::GResult<_>>().or_invalid()?)
        };
        if members.len() <= MERGED_AT_ONCE {
            return Geometry::from_shape(&merge_some(0, &&members[..])?);
        }
        members.sort_by(|a, b| a.0.total_cmp(&b.0));
        let strips: Vec<_> = members.chunks(MERGED_AT_ONCE.max(members.len().div_ceil(8))).collect();
        Geometry::from_shape(&merge(on_each(&strips, control, merge_some)?)?)
    }

    pub fn derive(&self, shape: &str, ground: Option<&Ground>, control: &Control) -> Result<Self> {
        self.in_parallel(control, |_, geometry| geometry.derive(shape, ground)).map(Self)
    }

    pub fn voronoi(&self, [west, south, east, north]: Bounds) -> Result<Self> {
        let sites = self.0.iter().flatten().map(|site| site.to_shape()).collect::<geos::GResult<_>>().or_invalid()?;
        let frame = Part::line(vec![[west, south], [east, north]]).to_shape()?;
        let cells =
            Shape::create_geometry_collection(sites).or_invalid()?.voronoi(Some(&frame), 0.0, false).or_invalid()?;
        pieces(cells)?.iter().map(Geometry::from_shape).collect()
    }
}

impl Geometry {
    /// With its western parts a turn further east, if it then spans less than half of the world.
    fn across_the_antimeridian(&self) -> Result<Option<Self>> {
        let (mut members, middle) =
            (self.to_members(), self.bounds().map_or(0.0, |[west, _, east, _]| west.midpoint(east)));
        for member in members.iter_mut().filter(|member| member.paths.iter().flatten().all(|vertex| vertex[0] < middle))
        {
            member.paths.iter_mut().flatten().for_each(|vertex| vertex[0] += 360.0);
        }
        let turned = Self::from_members(&members, self)?;
        Ok(turned.bounds().is_some_and(|[west, _, east, _]| east - west < 180.0).then_some(turned))
    }

    /// With its longitudes counted as those of data with these bounds are, and cut where it then crosses the map's edge.
    pub fn counted_like(&self, data: Bounds, ground: &Ground) -> Result<Self> {
        let (seam, Some([west, _, east, _])) = (Seam::new(ground, data)?, self.bounds()) else {
            return Ok(self.clone());
        };
        let [first, last] = seam.edges();
        if (first <= west && east <= last) || east - west >= 360.0 {
            return Ok(self.clone());
        }
        let onto_the_map = |mut member: Member| {
            member
                .paths
                .iter_mut()
                .flatten()
                .for_each(|vertex| vertex[0] -= 360.0 * ((vertex[0] - first) / 360.0).floor());
            member
        };
        let pieces = |member: Member| match member.dimension {
            0 => Ok(vec![onto_the_map(member)]),
            _ => seam.cut(&member, |_, _| 90.0),
        };
        let pieces = self.to_members().into_iter().map(pieces).collect::<Result<Vec<_>>>()?;
        Self::from_members(&pieces.into_iter().flatten().collect::<Vec<_>>(), self)
    }

    pub(super) fn derive(&self, name: &str, ground: Option<&Ground>) -> Result<Option<Self>> {
        let (Some([west, south, east, north]), shape) = (self.bounds(), self.to_shape().or_invalid()?) else {
            return Ok(None);
        };
        let is_curved = |ground: &&Ground| {
            ground.is_geographic() && (east - west).max(north - south) * ground.metres_per_unit > FLAT_ENOUGH
        };
        if matches!(name, "convex-hull" | "envelope")
            && let Some(ground) = ground.filter(|ground| ground.is_in_degrees() && east - west > 180.0)
            && let Some(derived) =
                self.across_the_antimeridian()?.map(|whole| whole.derive(name, None)).transpose()?.flatten()
        {
            let (seam, members) = (Seam::new(ground, [west, south, east, north])?, derived.to_members());
            let pieces = members.iter().map(|member| seam.cut(member, |_, _| 90.0)).collect::<Result<Vec<_>>>()?;
            return Self::from_members(&pieces.into_iter().flatten().collect::<Vec<_>>(), &derived).map(Some);
        }
        Self::from_shape(&match name {
            "centroid" if let Some(ground) = ground.filter(is_curved) => {
                let ([x, y], turn) = (ground.centroid(shape)?, ground.coordinates(&[[360.0, 0.0]])?[0][0]);
                // In the shape's own count of longitudes.
                return Ok(Some(Self::point(x + turn * (((west + east) / 2.0 - x) / turn).round(), y)));
            }
            "centroid" => shape.get_centroid().or_invalid()?,
            "point-on-surface" => shape.point_on_surface().or_invalid()?,
            "convex-hull" => shape.convex_hull().or_invalid()?,
            "envelope" => shape.envelope().or_invalid()?,
            "boundary" => shape.boundary().or_invalid()?,
            _ => bail_argument!("{:?} is no shape that can be derived.", clip(name, 40)),
        })
    }
}

impl Ground {
    /// The place that is the shape's centroid on the azimuthal equidistant map about that place.
    fn centroid(&self, shape: Shape) -> Result<Point> {
        let parts =
            Part::all_of(shape)?.iter().map(|part| part.map(|path| self.follow(path))).collect::<Result<Vec<_>>>()?;
        let sum = |sum: [f64; 3], position: [f64; 3]| [0, 1, 2].map(|axis| sum[axis] + position[axis]);
        let mut centre = self.place_at(
            parts.iter().flat_map(|part| &part.paths[0]).map(|place| self.position(*place)).fold([0.0; 3], sum),
        );
        for _ in 0..12 {
            let flat = |part: &Part| {
                part.map(|path| Ok(path.iter().map(|place| self.flatten(centre, *place)).collect()))?.to_shape()
            };
            let found = gather(parts.iter().map(flat).collect::<Result<_>>()?)?.get_centroid().or_invalid()?;
            let offset = [found.get_x().or_invalid()?, found.get_y().or_invalid()?];
            centre = self.unflatten(centre, offset);
            if offset[0].hypot(offset[1]) < 10.0 {
                break;
            }
        }
        Ok(self.coordinates(&[centre])?[0])
    }
}
