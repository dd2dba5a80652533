//! A house rule: rasters are delivered in a projected CRS in metres.

use geowarrant_sdk::prelude::*;

plugin! { domains: [Target] }

/// We deliver rasters in a projected CRS in metres. Who will use this one, and what do they expect?
#[choice]
struct Target {
    /// The CRS to reproject to.
    dst_crs: Option<String>,
    /// Or the raster whose CRS is taken.
    like: Option<InputRaster>,
}

impl Domain for Target {
    const NAME: &str = "delivery_crs";
    // Every call of it is judged. Its arguments fill the fields of the same names.
    const WATCHES: &[&str] = &["raster_reproject"];
    // With `Asks::OnHazard`, a call that keeps the rule passes without a question.
    const ASKS: Asks = Asks::Always;

    fn assess(&self, case: &Case) -> Result<Findings> {
        let target = match &self.like {
            Some(like) => Crs::required(like.dataset().raster()?.crs()?, like.name())?,
            None => Crs::parse(self.dst_crs.as_deref().unwrap_or_default())?,
        };
        let (source, mut findings) = (&case.datasets[0], Findings::new());
        let from = source.raster()?.crs()?.map_or("no CRS".to_owned(), |crs| crs.label());
        findings.note("change_of_crs", format!("{} goes from {from} to {}.", source.name, target.label()));

        let unit = target.unit();
        if target.is_geographic() || unit.factor != 1.0 {
            let message = format!("The unit of {} is the {}, and we deliver in metres.", target.label(), unit.name);
            findings.hazard("not_in_metres", message).with("unit", unit.name);
            findings.better("the UTM zone of the data", "is in metres, and true to 0.1%");
        }
        Ok(findings)
    }
}
