//! Where each product comes from.

use crate::Product;

impl Product {
    /// The publication that defines it.
    pub fn reference(self) -> Option<&'static str> {
        Some(match self {
            Self::Slope | Self::Aspect | Self::Hillshade => {
                "Horn, B. K. P. (1981). Hill shading and the reflectance map. Proceedings of the IEEE 69."
            }
            Self::Curvature => {
                "Zevenbergen, L. W. and Thorne, C. R. (1987). Quantitative analysis of land surface topography. Earth \
                 Surface Processes and Landforms 12."
            }
            Self::Tpi => {
                "Weiss, A. D. (2001). Topographic position and landforms analysis. Poster, ESRI User Conference, San \
                 Diego."
            }
            Self::Tri => {
                "Riley, S. J., DeGloria, S. D. and Elliot, R. (1999). A terrain ruggedness index that quantifies \
                 topographic heterogeneity. Intermountain Journal of Sciences 5."
            }
            Self::Roughness => return None,
        })
    }
}
