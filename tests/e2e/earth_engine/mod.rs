//! Earth Engine, against a mock that Google's own client also talks to.

mod access;
mod client;
mod gate;
mod loading;
mod managing;

const DEM: &str = "USGS/SRTMGL1_003";
const COVER: &str = "ESA/WorldCover/v200";
const LANDSAT: &str = "LANDSAT/LC08/C02/T1_L2";
const DISTRICTS: &str = "FAO/GAUL/2015/level1";
