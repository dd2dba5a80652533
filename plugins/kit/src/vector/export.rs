//! Writing a layer under a geometry type and a CRS that its format can hold.

use super::{VectorLayout, VectorWriter};
use crate::prelude::*;

/// The code of the error by which a sink asks to start again.
const WIDENED: &str = "geometry_type_widened";

/// One output layer with the fields of an input layer.
pub struct Export {
    pub layout: VectorLayout,
    /// Whether single geometries among multi ones become multi too. If not, the layer is declared to hold any type.
    pub may_promote: bool,
    /// Of the geometries that are handed over.
    crs: Option<Crs>,
    /// The CRS that they are moved to, where the format cannot record theirs.
    fallback: Option<Crs>,
    /// As first declared, and as it stands.
    types: Option<[WkbType; 2]>,
    source_name: String,
}

/// What was written, for a result.
#[output]
#[non_exhaustive]
pub struct Written {
    /// How many features were written.
    pub feature_count: u64,
    /// Their type; Unknown if they differ or there are none, and null for a table.
    pub geometry_type: Option<String>,
    /// [minx, miny, maxx, maxy] in the output's CRS.
    pub bounds: Option<[f64; 4]>,
    /// The output's CRS: the authority's code, or else WKT.
    pub crs: Option<String>,
    /// The attributes of the first features, where a tool has made new ones.
    #[field(omit_if_empty)]
    sample_rows: Option<Vec<Value>>,
}

impl Written {
    /// Of several layers in one file. They have a CRS and bounds only if they share the CRS.
    pub fn together(layers: &[Self]) -> Self {
        let spatial: Vec<&Self> = layers.iter().filter(|layer| layer.geometry_type.is_some()).collect();
        let common = |value: fn(&Self) -> &Option<String>| {
            spatial
                .first()
                .map(|first| value(first))
                .filter(|first| spatial.iter().all(|layer| value(layer) == *first))
                .cloned()
        };
        let crs = common(|layer| &layer.crs);
        let bounds = spatial
            .iter()
            .filter_map(|layer| layer.bounds)
            .map(|[west, south, east, north]| Bounds::new(west, south, east, north));
        Self {
            sample_rows: None,
            feature_count: layers.iter().map(|layer| layer.feature_count).sum(),
            geometry_type: common(|layer| &layer.geometry_type)
                .unwrap_or_else(|| spatial.first().map(|_| "Unknown".to_owned())),
            bounds: bounds.reduce(Bounds::union).filter(|_| crs.is_some()).map(Bounds::to_array),
            crs: crs.flatten(),
        }
    }
}

impl Export {
    /// `crs` is that of the geometries to come. Set any options on `layout`, then call [`Self::check`].
    pub fn new(output: &str, like: &Layer, crs: Option<Crs>) -> Self {
        let layout = VectorLayout::new(output, like);
        crs.iter().for_each(|crs| layout.set_crs(crs));
        Self {
            layout,
            may_promote: true,
            crs,
            fallback: None,
            types: like.wkb_type().map(|declared| [declared; 2]),
            source_name: like.name(),
        }
    }

    /// For the usual case: the layer's own CRS, or WGS 84 for a format such as KML.
    pub fn of(output: &str, like: &Layer) -> Result<Self> {
        Self::in_crs(output, like, like.crs()?)
    }

    /// The same for geometries in this CRS.
    pub fn in_crs(output: &str, like: &Layer, crs: Option<Crs>) -> Result<Self> {
        let mut export = Self::new(output, like, crs);
        export.fall_back_to_wgs84()?;
        export.check(like).map(|()| export)
    }

    pub fn fall_back_to_wgs84(&mut self) -> Result<()> {
        if let Some(crs) =
            self.crs.as_ref().filter(|_| self.types.is_some() && self.layout.has("wgs84") && !self.layout.records_crs())
        {
            let wgs84 = Crs::wgs84()?;
            crs.transformer_to(&wgs84)?;
            self.layout.set_crs(self.fallback.insert(wgs84));
        }
        Ok(())
    }

    /// The type that the geometries are expected to have.
    pub fn expect_type(&mut self, expected: impl Into<WkbType>) {
        let expected = expected.into();
        self.types = Some([expected; 2]);
        self.layout.set_geometry_type(expected.code());
    }

    /// Fails where writing would, as far as that can be known beforehand.
    pub fn check(&mut self, like: &Layer) -> Result<()> {
        if self.types.is_some_and(|[first, _]| is_any(first)) && self.layout.has("typed") {
            let types = like.next_batch(64)?.map(|batch| batch.geometries().wkb_types()).unwrap_or_default();
            self.expect_type(types.into_iter().find(|found| !is_any(*found)).unwrap_or(GeometryType::Point.into()));
            like.rewind();
        }
        self.layout.check()
    }

    /// Headers understate, as a shapefile's Polygon does, and cutting makes multi geometries. That is rare enough
    /// to just start again under a wider type, so `produce` may run more than once.
    pub fn write<T>(&mut self, mut produce: impl FnMut(&mut Sink) -> Result<T>) -> Result<(Written, T)> {
        loop {
            let writer = self.layout.create()?;
            match self.fill(Some(&writer), &mut produce) {
                Err(error) if error.code == WIDENED => {}
                outcome => return outcome.and_then(|outcome| writer.finish().map(|()| outcome)),
            }
        }
    }

    /// Copies whole layers into one file. Each is read once beforehand, to settle its type.
    pub fn copy_all(exports: &mut [(Self, Layer)]) -> Result<Vec<Written>> {
        if let [(export, layer)] = exports {
            call::begin_step("Writing features", 1.0);
            return Ok(vec![export.write(|sink| sink.copy(layer))?.0]);
        }
        let (mut writer, mut written, count) = (None::<VectorWriter>, Vec::new(), exports.len() as f64);
        for (export, layer) in exports {
            call::begin_step(&format!("Writing {}", layer.name()), (written.len() + 1) as f64 / count);
            while let Err(error) = export.fill(None, &mut |sink| sink.copy(layer)) {
                if error.code != WIDENED {
                    return Err(error);
                }
            }
            match &writer {
                Some(writer) => writer.next_layer(&export.layout)?,
                None => writer = Some(export.layout.create()?),
            }
            written.push(export.fill(writer.as_ref(), &mut |sink| sink.copy(layer))?.0);
        }
        writer.map_or(Ok(()), |writer| writer.finish()).map(|()| written)
    }

    fn fill<T>(
        &mut self,
        writer: Option<&VectorWriter>,
        produce: &mut impl FnMut(&mut Sink) -> Result<T>,
    ) -> Result<(Written, T)> {
        let mover = self.crs.as_ref().zip(self.fallback.as_ref()).map(|(from, to)| Mover::new(from, to)).transpose()?;
        let mut sink = Sink { export: self, writer, mover, census: Census::default(), sample_rows: None };
        let value = produce(&mut sink)?;
        let Sink { mover, census, sample_rows, .. } = sink;
        mover.iter().for_each(Mover::warn);
        self.warn()?;
        let only_type = census.types.keys().next().copied().filter(|_| census.types.len() == 1);
        let written = Written {
            feature_count: census.features,
            sample_rows,
            geometry_type: self.types.map(|_| only_type.unwrap_or_default().to_string()),
            bounds: census.bounds.map(Bounds::to_array),
            crs: self.fallback.as_ref().or(self.crs.as_ref()).map(Crs::text),
        };
        Ok((written, value))
    }

    fn warn(&self) -> Result<()> {
        let Some([first, last]) = self.types else { return Ok(()) };
        if first.flat.multi() == Some(last.flat)
            && self.layout.takes(last.code())
            && !self.layout.takes(WkbType { flat: first.flat, ..last }.code())
        {
            warning!(
                "promoted_to_multi",
                "Some features of {} have several parts and the format allows one type, so all are {last}.",
                self.source_name
            );
        }
        match &self.crs {
            None => warning!(
                "missing_crs",
                "{} has no CRS, so neither has the output. State it with src_crs.",
                self.source_name
            ),
            Some(crs) if self.fallback.is_some() => warning!(
                "reprojected_to_wgs84",
                "{} cannot record {}, so the coordinates are now WGS 84 longitudes and latitudes. A .gpkg keeps the CRS.",
                self.layout.driver()?,
                crs.label()
            ),
            Some(_) => {}
        }
        Ok(())
    }
}

/// Takes a layer's features, a batch at a time.
pub struct Sink<'a> {
    export: &'a mut Export,
    /// None while only the type is being found.
    writer: Option<&'a VectorWriter>,
    mover: Option<Mover>,
    census: Census,
    sample_rows: Option<Vec<Value>>,
}

impl Sink<'_> {
    /// Writes the batch's attributes with these geometries, one for each feature. Pass any error on.
    pub fn write(&mut self, batch: &Batch, geometries: Geometries) -> Result<()> {
        let geometries = match (&mut self.mover, &self.export.crs, &self.export.fallback) {
            (Some(mover), Some(from), Some(to)) => {
                if self.census.features == 0 {
                    geometries.warn_of_unknown_shift(from, to)?;
                }
                mover.transform(&geometries.read_long_edges(from)?, &batch.ids())?
            }
            _ => geometries,
        };
        let geometries = self.fit(geometries)?;
        self.writer.map_or(Ok(()), |writer| writer.write(batch, &geometries))?;
        self.census.add(&geometries);
        Ok(())
    }

    /// Shows the first rows in the result, so that the caller need not ask what they hold.
    pub(super) fn sample(&mut self, batch: &Batch) -> Result<()> {
        if self.sample_rows.is_none() {
            report::fit(self.sample_rows.insert(batch.first_rows(5)?), &mut 2000);
        }
        Ok(())
    }

    /// Writes every feature of a layer as it is.
    pub fn copy(&mut self, layer: &Layer) -> Result<()> {
        layer.for_each_batch(|batch| self.write(&batch, batch.geometries()))
    }

    fn fit(&mut self, geometries: Geometries) -> Result<Geometries> {
        let Export { layout, may_promote, types: Some([_, declared]), .. } = &mut *self.export else {
            return Ok(geometries);
        };
        let mut misfits = geometries.wkb_types();
        misfits.sort_unstable();
        misfits.dedup();
        misfits.retain(|found| !is_any(*found) && !layout.takes(found.code()));
        let takes_as_multi =
            |found: WkbType| found.flat.multi().is_some_and(|flat| layout.takes(WkbType { flat, ..found }.code()));
        match misfits.iter().copied().find(|found| !takes_as_multi(*found)) {
            None if misfits.is_empty() => Ok(geometries),
            None => geometries.to_multi(),
            Some(found) => {
                let takes_it = |wider: &WkbType| {
                    layout.set_geometry_type(wider.code());
                    layout.takes(found.code()) || takes_as_multi(found)
                };
                let wider = wider_types(*declared, found)
                    .filter(|wider| wider != declared && (*may_promote || is_any(*wider)))
                    .find(takes_it);
                *declared = wider.unwrap_or_default();
                layout.set_geometry_type(declared.code());
                layout.check()?;
                Err(Error::new(WIDENED, "The layer must be written again under a wider geometry type."))
            }
        }
    }
}

fn is_any(declared: WkbType) -> bool {
    declared.flat == GeometryType::Unknown
}

/// The types that might hold both, the narrowest first. The last two stand for any shape.
fn wider_types(declared: WkbType, found: WkbType) -> impl Iterator<Item = WkbType> {
    let any = WkbType::default().with_axes_of(declared).with_axes_of(found);
    let (single, flat) = (declared.flat.min(found.flat), declared.flat.max(found.flat));
    let are_kin = single == flat || single.multi() == Some(flat);
    are_kin.then_some(WkbType { flat, ..any }).into_iter().chain([WkbType::default(), any])
}
