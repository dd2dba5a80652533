//! How large shapes are, in a way that adds up over their pieces.

use geowarrant_kit::prelude::*;

#[derive(Clone, Copy)]
pub struct Size {
    /// In m² and m, or in the coordinates' own unit where there is no CRS.
    pub measure: Measure,
    vertices: u32,
}

/// `edges` is `geodesic` or `straight`. A local CRS is taken as flat.
pub fn measures(shapes: &Geometries, crs: Option<&Crs>, edges: &str) -> Result<Vec<Measure>> {
    if let Some(crs) = crs.filter(|crs| crs.kind() != "local") {
        return shapes.ground_measures(crs, edges);
    }
    let metres = crs.map_or(1.0, |crs| crs.unit().factor);
    Ok(shapes
        .measures()
        .into_iter()
        .map(|flat| Measure { area: flat.area * metres * metres, length: flat.length * metres })
        .collect())
}

impl Size {
    pub fn of_each(shapes: &Geometries, crs: Option<&Crs>) -> Result<Vec<Self>> {
        let measures = measures(shapes, crs, "straight")?;
        Ok(measures
            .into_iter()
            .zip(shapes.vertex_counts())
            .map(|(measure, vertices)| Self { measure, vertices })
            .collect())
    }

    pub fn area(self) -> Option<f64> {
        Some(self.measure.area).filter(|area| *area > 0.0)
    }

    /// Of a line.
    pub fn length(self) -> Option<f64> {
        Some(self.measure.length).filter(|length| *length > 0.0 && self.area().is_none())
    }

    /// By area, by length, or by the number of points. A piece of a lower dimension is none of its whole.
    pub fn share_of(self, whole: Self) -> f64 {
        match (whole.area(), whole.length(), whole.vertices) {
            (Some(area), ..) => self.measure.area / area,
            (_, Some(length), _) => self.measure.length / length,
            (.., 0) => 1.0,
            (.., count) => f64::from(self.vertices) / f64::from(count),
        }
    }

    /// As a rectangle of 30 by 1 is, or more so.
    pub fn is_thin(self) -> bool {
        self.area().is_some_and(|area| self.measure.length.powi(2) > 128.0 * area)
    }
}
