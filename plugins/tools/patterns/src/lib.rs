//! `vector_grid`, `vector_cluster` and `spatial_autocorrelation`: units to count in, and the patterns that features form.

mod autocorrelation;
mod cluster;
mod grid;
mod neighbours;

use geowarrant_kit::prelude::*;

plugin! { name: "patterns", tools: [grid::VectorGrid, cluster::VectorCluster, autocorrelation::SpatialAutocorrelation] }
