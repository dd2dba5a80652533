//! Arguments that name a file. Their types tell the host what the call may read and write.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{PATH_MARK, described_as};
use crate::bindings::geowarrant::plugin::workspace;
use crate::raster::{Affine, Grid, Raster, RasterLayout, Size};
use crate::vector::Vector;
use crate::{Dataset, OutputRef, Result};

macro_rules! file_argument {
    ($(#[$doc:meta])* $name:ident, $role:literal, $kind:literal) => {
        $(#[$doc])*
        #[derive(Clone, Deserialize, Serialize)]
        pub struct $name(String);

        impl $name {
            /// The display name, which is all that a plugin knows of the path.
            pub fn name(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }

        described_as!($name, {"type": "string", PATH_MARK: {"role": $role, "kind": $kind}});
    };
}

file_argument!(
    /// A raster that the call may read.
    InputRaster, "input", "raster"
);
file_argument!(
    /// A vector file that the call may read.
    InputVector, "input", "vector"
);
file_argument!(
    /// A raster that the call may write. The tool gains the argument `overwrite`.
    OutputRaster, "output", "raster"
);
file_argument!(
    /// A layer that the call may write. The tool gains the arguments `overwrite` and, if this is its `output`, `output_layer`.
    OutputVector, "output", "vector"
);

file_argument!(
    /// A raster or a layer that the call may write, as its extension says.
    OutputDataset, "output", "any"
);

file_argument!(
    /// A file that the call may write whole, such as a picture or a report.
    OutputDocument, "output", "document"
);

file_argument!(
    /// A raster or a vector file that the call may read.
    InputDataset, "input", "any"
);

impl InputDataset {
    /// Vectors, unless it opens as a raster only. Naming a layer settles it.
    pub fn dataset(&self, layer: Option<&String>) -> Dataset {
        let [raster, vector] = ["raster", "vector"].map(|kind| Dataset::new(&self.0, kind));
        let has_layers = Vector::open(&vector).is_ok_and(|file| !file.layer_names().is_empty());
        if layer.is_none() && !has_layers && Raster::open(&raster).is_ok() {
            raster
        } else {
            vector.with("layer", layer)
        }
    }
}

impl OutputDocument {
    /// The path that `documents::claim` gives for one that the call does not name.
    pub fn claimed(path: &str, overwrite: bool) -> Result<Self> {
        crate::documents::claim(path, overwrite).map(Self)
    }

    /// In lower case, without the dot.
    pub fn extension(&self) -> String {
        self.0.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default()
    }

    /// The host commits it when `run` succeeds.
    pub fn write(&self, content: &[u8]) -> Result<OutputRef> {
        workspace::write(&self.0, content).map(|()| OutputRef::new(&self.0, crate::json!({})))
    }
}

impl OutputDataset {
    /// If its extension is that of a raster format.
    pub fn raster(&self) -> Option<OutputRaster> {
        let transform = Affine { a: 1.0, b: 0.0, c: 0.0, d: 0.0, e: -1.0, f: 0.0 };
        let layout =
            RasterLayout::new(&self.0, Grid { size: Size { width: 1, height: 1 }, transform }, None, 1, "uint8");
        layout.abilities().is_ok().then(|| OutputRaster(self.0.clone()))
    }

    /// Otherwise.
    pub fn vector(&self) -> Option<OutputVector> {
        self.raster().is_none().then(|| OutputVector(self.0.clone()))
    }
}

impl InputRaster {
    pub fn dataset(&self) -> Dataset {
        Dataset::new(&self.0, "raster")
    }
}

impl OutputVector {
    /// The file as it was written, once its writer has finished.
    pub fn written(&self) -> Dataset {
        Dataset::written(&self.0, "vector")
    }
}

impl OutputRaster {
    /// The file as it was written, once its writer has finished.
    pub fn written(&self) -> Dataset {
        Dataset::written(&self.0, "raster")
    }
}

impl InputVector {
    pub fn dataset(&self) -> Dataset {
        Dataset::new(&self.0, "vector")
    }
}
