//! End-to-end tests through the built binary. They are one executable, so that it is linked once.

mod support;

mod aggregation;
mod bad_input;
mod blocks;
mod buffer;
mod calc;
mod classify;
mod clip;
mod command_line;
mod composite;
mod confinement;
mod contour;
mod drop_in;
mod gate;
mod hazards;
mod info;
mod offer;
mod outputs;
mod plugins;
mod protocol;
mod queries;
mod raster_convert;
mod raster_reproject;
mod real_files;
mod resources;
mod sample;
mod simplify;
mod statistics;
mod supervision;
mod tables;
mod terrain;
mod vector_convert;
mod vector_reproject;
mod workflows;
mod zonal;
