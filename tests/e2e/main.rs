//! End-to-end tests through the built binary. They are one executable, so that it is linked once.

mod support;

mod bad_input;
mod command_line;
mod confinement;
mod gate;
mod hazards;
mod info;
mod outputs;
mod plugins;
mod protocol;
mod raster_reproject;
mod real_files;
mod statistics;
mod supervision;
mod vector_reproject;
