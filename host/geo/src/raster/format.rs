//! The raster formats that can be written, and what each can hold.

use std::collections::BTreeMap;

pub type Options = BTreeMap<String, String>;

pub struct Format {
    pub driver: &'static str,
    pub extensions: &'static [&'static str],
    /// What else people call it.
    pub aliases: &'static [&'static str],
    /// Empty for any.
    pub dtypes: &'static [&'static str],
    /// Empty for any.
    pub band_counts: &'static [u32],
    pub alpha: Alpha,
    /// None of these names a file.
    pub options: &'static [&'static str],
    /// Set unless the caller says otherwise.
    pub defaults: &'static [(&'static str, &'static str)],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Alpha {
    None,
    /// The file says which band it is.
    Marked,
    /// A second or fourth band is always taken for it.
    ByCount,
}

const PLAIN: Format = Format {
    driver: "",
    extensions: &[],
    aliases: &[],
    dtypes: &[],
    band_counts: &[],
    alpha: Alpha::None,
    options: &[],
    defaults: &[],
};
const CLASSIC_TYPES: &[&str] = &["uint8", "int16", "uint16", "int32", "uint32", "float32", "float64"];

pub const FORMATS: &[Format] = &[
    Format {
        driver: "GTiff",
        extensions: &["tif", "tiff"],
        aliases: &["geotiff"],
        alpha: Alpha::Marked,
        options: &[
            "COMPRESS",
            "PREDICTOR",
            "ZLEVEL",
            "ZSTD_LEVEL",
            "LZMA_PRESET",
            "JPEG_QUALITY",
            "WEBP_LEVEL",
            "WEBP_LOSSLESS",
            "MAX_Z_ERROR",
            "NBITS",
            "PHOTOMETRIC",
            "TILED",
            "BLOCKXSIZE",
            "BLOCKYSIZE",
            "BIGTIFF",
            "INTERLEAVE",
            "SPARSE_OK",
            "TFW",
            "GEOTIFF_VERSION",
            "NUM_THREADS",
        ],
        defaults: &[("COMPRESS", "DEFLATE"), ("BIGTIFF", "IF_SAFER"), ("TILED", "YES")],
        ..PLAIN
    },
    Format {
        driver: "COG",
        extensions: &["tif", "tiff", "cog"],
        alpha: Alpha::Marked,
        options: &[
            "COMPRESS",
            "PREDICTOR",
            "LEVEL",
            "QUALITY",
            "MAX_Z_ERROR",
            "BLOCKSIZE",
            "BIGTIFF",
            "OVERVIEWS",
            "OVERVIEW_COUNT",
            "OVERVIEW_RESAMPLING",
            "OVERVIEW_QUALITY",
            "SPARSE_OK",
            "GEOTIFF_VERSION",
            "NUM_THREADS",
        ],
        defaults: &[("COMPRESS", "DEFLATE"), ("BIGTIFF", "IF_SAFER")],
        ..PLAIN
    },
    Format {
        driver: "HFA",
        extensions: &["img"],
        dtypes: CLASSIC_TYPES,
        options: &["COMPRESSED", "BLOCKSIZE"],
        ..PLAIN
    },
    Format {
        driver: "PNG",
        extensions: &["png"],
        dtypes: &["uint8", "uint16"],
        band_counts: &[1, 2, 3, 4],
        alpha: Alpha::ByCount,
        options: &["ZLEVEL", "WORLDFILE"],
        ..PLAIN
    },
    Format {
        driver: "JPEG",
        extensions: &["jpg", "jpeg"],
        dtypes: &["uint8"],
        band_counts: &[1, 3],
        options: &["QUALITY", "PROGRESSIVE", "WORLDFILE"],
        ..PLAIN
    },
    Format {
        driver: "WEBP",
        extensions: &["webp"],
        dtypes: &["uint8"],
        band_counts: &[3, 4],
        alpha: Alpha::ByCount,
        options: &["QUALITY", "LOSSLESS"],
        ..PLAIN
    },
    Format {
        driver: "JP2OpenJPEG",
        extensions: &["jp2"],
        aliases: &["jpeg2000"],
        dtypes: &["uint8", "int16", "uint16"],
        alpha: Alpha::Marked,
        options: &["QUALITY", "REVERSIBLE", "RESOLUTIONS", "BLOCKXSIZE", "BLOCKYSIZE"],
        defaults: &[("QUALITY", "100"), ("REVERSIBLE", "YES"), ("YCBCR420", "NO")],
        ..PLAIN
    },
    Format {
        driver: "GIF",
        extensions: &["gif"],
        dtypes: &["uint8"],
        band_counts: &[1],
        options: &["WORLDFILE"],
        ..PLAIN
    },
    Format {
        driver: "BMP",
        extensions: &["bmp"],
        dtypes: &["uint8"],
        band_counts: &[1, 3],
        options: &["WORLDFILE"],

        ..PLAIN
    },
    Format { driver: "AAIGrid", extensions: &["asc"], dtypes: CLASSIC_TYPES, band_counts: &[1], ..PLAIN },
    Format {
        driver: "netCDF",
        extensions: &["nc"],
        dtypes: CLASSIC_TYPES,
        options: &["COMPRESS", "ZLEVEL"],
        // The history would hold the path in staging.
        defaults: &[("FORMAT", "NC4"), ("COMPRESS", "DEFLATE"), ("WRITE_GDAL_HISTORY", "NO")],
        ..PLAIN
    },
    Format {
        driver: "ENVI",
        extensions: &["dat", "bsq", "envi", "img"],
        dtypes: CLASSIC_TYPES,
        options: &["INTERLEAVE"],
        ..PLAIN
    },
    Format {
        driver: "EHdr",
        extensions: &["bil"],
        dtypes: &["uint8", "int16", "uint16", "int32", "uint32", "float32"],
        ..PLAIN
    },
];

impl Format {
    pub fn is_tiff(&self) -> bool {
        matches!(self.driver, "GTiff" | "COG")
    }

    /// The compression, if with these options it changes values.
    pub fn lossy_method(&self, options: &Options) -> Option<&'static str> {
        let is_on = |name: &str| options.get(name).map(|flag| crate::ffi::is_true(flag));
        let number = |name: &str| options.get(name).and_then(|text| text.parse::<f64>().ok());
        let method = options.get("COMPRESS").filter(|_| self.is_tiff()).map_or(self.driver, String::as_str);
        match method {
            "JPEG" => Some("JPEG"),
            "WEBP" if is_on("LOSSLESS").or(is_on("WEBP_LOSSLESS")) != Some(true) => Some("WEBP"),
            "JP2OpenJPEG"
                if is_on("REVERSIBLE") == Some(false)
                    || options.get("QUALITY").is_some_and(|quality| quality != "100") =>
            {
                Some("JPEG2000")
            }
            "JXL" => Some("JXL"),
            _ if method.starts_with("LERC")
                && options.contains_key("MAX_Z_ERROR")
                && number("MAX_Z_ERROR") != Some(0.0) =>
            {
                Some("LERC")
            }
            _ => None,
        }
    }
}
