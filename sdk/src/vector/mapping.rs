//! Making a new shape from each of a layer's, on every core.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Geometries, Layer, Shape, VectorLayout};
use crate::blocks::{Block, Kernel, conjure, in_workers};
use crate::{Error, OutputRef, OutputVector, Result, call, json, output};

/// A worker gets so many features at a time.
const SHARE: usize = 256;
/// The code of the error by which a pass asks to start again.
const WIDENED: &str = "geometry_type_widened";

/// What a tool wrote.
#[output]
#[non_exhaustive]
pub struct Mapped {
    /// The file written.
    pub output: OutputRef,
    /// How many features it has.
    pub feature_count: u64,
    /// How many of them have no geometry.
    pub without_geometry: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "S: Serialize + DeserializeOwned")]
struct Mapping<S, F>(S, PhantomData<F>);

impl Geometries {
    /// Runs `function` on each shape, over all cores. It runs in other instances, so it takes what it needs from `settings`.
    /// A missing or empty geometry stays missing, and so does one for which it gives none.
    pub fn map_shapes<S, F>(&self, settings: &S, _function: F) -> Result<Self>
    where
        S: Serialize + DeserializeOwned + Clone + 'static,
        F: Fn(&S, Shape) -> Option<Shape> + Copy + 'static,
    {
        let (encoded, kernel) = (self.encode(), Mapping(settings.clone(), PhantomData::<F>));
        Self::decode(&Vec::from_iter(
            in_workers(&kernel, encoded.chunks(SHARE).map(<[_]>::to_vec))?.into_iter().flatten(),
        ))
    }
}

impl<S, F> Kernel for Mapping<S, F>
where
    S: Serialize + DeserializeOwned + 'static,
    F: Fn(&S, Shape) -> Option<Shape> + Copy + 'static,
{
    type Task = Vec<Vec<u8>>;
    type Summary = Vec<Vec<u8>>;

    fn work(&self, _: &mut Block, share: Self::Task) -> Result<Self::Summary> {
        // SAFETY: only `map_shapes` makes a `Mapping`, and it was given the function.
        let function: F = unsafe { conjure() };
        let map = |wkb: &Vec<u8>| Some(function(&self.0, Shape::decode(wkb)?)?.encode());
        Ok(share.iter().map(|wkb| map(wkb).unwrap_or_default()).collect())
    }
}

impl Layer {
    /// Writes every feature with its attributes, and with the shape that `function` makes of its own, as [`Geometries::map_shapes`] does.
    pub fn map_to<S, F>(&self, output: &OutputVector, settings: S, function: F) -> Result<Mapped>
    where
        S: Serialize + DeserializeOwned + Clone + 'static,
        F: Fn(&S, Shape) -> Option<Shape> + Copy + 'static,
    {
        let layout = VectorLayout::new(output.name(), self);
        self.crs()?.iter().for_each(|crs| layout.set_crs(crs));
        let mut declared = self.geometry_type().map_or(1, |code| code % 1000);
        call::begin_step("Computing", 1.0);
        // The shapes settle the layer's type, so it starts again under each that they come to need: theirs, its multi type, and any.
        for attempt in 0..4 {
            layout.set_geometry_type(if declared == 0 && attempt == 0 && layout.has("typed") { 1 } else { declared });
            let (writer, mut counts) = (layout.create()?, [0; 2]);
            let outcome = self.for_each_batch(|batch| {
                if batch.geometries().type_codes().iter().any(|code| *code > 1000) {
                    call::warn(
                        "heights_dropped",
                        "The shapes were worked on in the plane, so Z and M values are not carried over.",
                    );
                }
                let mut shapes = batch.geometries().map_shapes(&settings, function)?;
                let misfit = |shapes: &Geometries| {
                    shapes.type_codes().into_iter().find(|code| *code != 0 && !layout.takes(*code))
                };
                if misfit(&shapes).is_some() && (4..=6).contains(&declared) && attempt > 0 {
                    shapes = shapes.to_multi()?;
                }
                if let Some(found) = misfit(&shapes) {
                    declared = if attempt == 0 || found == declared + 3 { found } else { 0 };
                    return Err(Error::new(
                        WIDENED,
                        "The output's format cannot hold these shapes together. Write a .gpkg.",
                    ));
                }
                counts = [
                    counts[0] + u64::from(batch.count()),
                    counts[1] + shapes.type_codes().iter().filter(|code| **code == 0).count() as u64,
                ];
                writer.write(&batch, &shapes)
            });
            if !outcome.as_ref().is_err_and(|error| error.code == WIDENED && attempt < 3) {
                outcome.and_then(|()| writer.finish())?;
                let [feature_count, without_geometry] = counts;
                return Ok(Mapped {
                    output: OutputRef::new(output.name(), json!({})),
                    feature_count,
                    without_geometry,
                });
            }
        }
        unreachable!("the fourth attempt ends it")
    }
}
