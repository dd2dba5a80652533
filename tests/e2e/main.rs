//! End-to-end tests through the built binary. They are one executable, so that it is linked once.

mod support;

mod bad_input;
mod buffer;
mod clip;
mod command_line;
mod confinement;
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
mod simplify;
mod statistics;
mod supervision;
mod tables;
mod vector_convert;
mod vector_reproject;
