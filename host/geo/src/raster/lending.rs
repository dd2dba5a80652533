//! Handing GDAL a raster that only we can read rightly, for a warp or a copy.
//!
//! It gets a virtual raster whose bands call back for their cells. Those come as we read them, with one nodata value for all that is hidden.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int, c_void};
use std::fmt::Write;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, Weak};

use crate::MAX_CELLS_AT_ONCE;
use gdal_sys::{CPLErr, GDALDataType};
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Result, bail};
use quick_xml::escape::escape;

use super::{Band, GeoTransform, Layout, Raster, Reading, Window};

use crate::ffi;
use crate::open::{self, Kind, Source};

/// The rasters whose cells GDAL reads through us, by a token that cannot be guessed.
static LENT: Mutex<BTreeMap<u64, Weak<Raster>>> = Mutex::new(BTreeMap::new());

/// They tell how the source stores its values, and a reader of the output would apply them again.
const STORAGE_TAGS: &[&str] = &[
    "scale_factor",
    "add_offset",
    "valid_range",
    "valid_min",
    "valid_max",
    "_FillValue",
    "missing_value",
    "_Unsigned",
    "coordinates",
    "grid_mapping",
    "bounds",
];

/// Keeps a raster open, and within reach of GDAL's calls.
pub struct Loan {
    token: u64,
    _raster: Arc<Raster>,
}

impl Loan {
    pub fn of(raster: &Arc<Raster>) -> Self {
        let token = RandomState::new().hash_one(());
        LENT.locked().insert(token, Arc::downgrade(raster));
        Self { token, _raster: raster.clone() }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        LENT.locked().remove(&self.token);
    }
}

/// A virtual raster round these further elements, as a text that GDAL opens like a name.
pub fn frame([width, height]: [u32; 2], transform: Option<GeoTransform>, elements: &str) -> String {
    let transform =
        transform.map(|numbers| element("GeoTransform", &numbers.map(|number| format!("{number:e}")).join(",")));
    format!(
        "<VRTDataset rasterXSize=\"{width}\" rasterYSize=\"{height}\">{}{elements}</VRTDataset>",
        transform.unwrap_or_default()
    )
}

fn element(name: &str, text: &str) -> String {
    format!("<{name}>{}</{name}>", escape(text))
}

fn metadata(tags: Vec<(String, String)>) -> String {
    let lasting =
        tags.iter().filter(|(name, _)| !name.rsplit('#').next().is_some_and(|name| STORAGE_TAGS.contains(&name)));
    let items = String::from_iter(
        lasting.map(|(name, value)| format!("<MDI key=\"{}\">{}</MDI>", escape(name), escape(value))),
    );
    format!("<Metadata>{items}</Metadata>")
}

impl Band {
    fn gdal_dtype(&self) -> String {
        // SAFETY: the name is a static string.
        unsafe { ffi::text(gdal_sys::GDALGetDataTypeName(self.dtype.code)) }.unwrap_or_default()
    }

    fn spelt_nodata(&self) -> Option<String> {
        self.nodata()
            .map(|value| if self.dtype.is_float() { format!("{value:e}").to_lowercase() } else { value.to_string() })
    }

    /// A virtual band that has this one, of the dataset called `name`, at each of these columns.
    pub(super) fn repeated(&self, name: &str, columns: &[u32]) -> String {
        let size = format!("yOff=\"0\" xSize=\"{}\" ySize=\"{}\"", self.raster.width, self.raster.height);
        let from = element("SourceFilename", name) + &element("SourceBand", &self.index.to_string());
        let copy = |column: &u32| {
            format!(
                "<SimpleSource>{from}<SrcRect xOff=\"0\" {size}/><DstRect xOff=\"{column}\" {size}/></SimpleSource>"
            )
        };
        let nodata = self.spelt_nodata().map(|text| element("NoDataValue", &text)).unwrap_or_default();
        format!(
            "<VRTRasterBand dataType=\"{}\">{nodata}{}</VRTRasterBand>",
            self.gdal_dtype(),
            String::from_iter(columns.iter().map(copy))
        )
    }

    fn lent(&self, token: u64) -> String {
        let mut xml = format!(
            "<VRTRasterBand dataType=\"{}\" subClass=\"VRTDerivedRasterBand\">{}",
            self.gdal_dtype(),
            metadata(self.tags())
        );
        let facts = [
            ("Description", self.description()),
            ("UnitType", self.unit()),
            ("NoDataValue", self.spelt_nodata()),
            ("Scale", Some(format!("{:e}", self.scale()))),
            ("Offset", Some(format!("{:e}", self.offset()))),
            ("ColorInterp", Some(self.color_interpretation())),
            ("PixelFunctionType", Some("lent".to_owned())),
        ];
        xml.extend(facts.into_iter().filter_map(|(name, text)| Some(element(name, &text?))));
        let entries = String::from_iter(
            self.colors().iter().map(|(r, g, b, a)| format!("<Entry c1=\"{r}\" c2=\"{g}\" c3=\"{b}\" c4=\"{a}\"/>")),
        );
        xml.extend((!entries.is_empty()).then(|| format!("<ColorTable>{entries}</ColorTable>")));
        let _ = write!(xml, "<PixelFunctionArguments token=\"{token}\" band=\"{}\"/></VRTRasterBand>", self.index);
        xml
    }
}

impl Raster {
    pub(crate) fn register_lending() {
        let arguments = c"<PixelFunctionArgumentsList><Argument type='builtin' value='xoff'/><Argument type='builtin' value='yoff'/></PixelFunctionArgumentsList>";
        // SAFETY: both texts are static, and the function has the signature that GDAL calls.
        unsafe {
            gdal_sys::GDALAddDerivedBandPixelFuncWithArgs(c"lent".as_ptr(), Some(give_cells), arguments.as_ptr())
        };
    }

    /// Whether GDAL would read the file as we do.
    pub(super) fn is_plain(&self) -> bool {
        let is_coded = self.reading.coding.as_ref().is_some_and(|coding| {
            coding.missing.len() > 1 || coding.range.is_some() || coding.is_divisor || self.driver == "HDF4Image"
        });
        let has_false_alpha = self.alpha.is_none() && !self.source.alpha_is_data && self.has_alpha_tag();
        self.cube().is_none() && self.source.nodata.len() <= 1 && !is_coded && !has_false_alpha
    }

    /// Itself where it is plain.
    pub(super) fn lend_all(self: &Arc<Self>) -> Result<Arc<Self>> {
        if self.is_plain() { Ok(self.clone()) } else { self.lend(&Vec::from_iter(1..=self.band_count)) }
    }

    fn lend(self: &Arc<Self>, bands: &[u32]) -> Result<Arc<Self>> {
        let (loan, mut elements) = (Loan::of(self), metadata(self.tags()));
        let point = |([column, row], [x, y]): &([f64; 2], [f64; 2])| {
            format!("<GCP Pixel=\"{column}\" Line=\"{row}\" X=\"{x}\" Y=\"{y}\"/>")
        };
        let (points, crs) = (
            String::from_iter(self.control_points().iter().map(point)),
            self.crs()?.map(|crs| crs.wkt.clone()).unwrap_or_default(),
        );
        elements.extend(
            (!points.is_empty()).then(|| format!("<GCPList Projection=\"{}\">{points}</GCPList>", escape(&crs))),
        );
        elements.extend((points.is_empty() && !crs.is_empty()).then(|| element("SRS", &crs)));
        for index in bands {
            elements += &Band::new(self, *index)?.lent(loan.token);
        }
        let name = frame([self.width, self.height], self.transform(), &elements);
        let dataset = open::open_named(&name, Kind::Raster, &[]).map_err(|said| self.damaged(&said))?;
        let source = Source { nodata: Vec::new(), ..self.source.clone() };
        Ok(Arc::new(Self::around(
            source,
            &self.registry,
            name,
            dataset,
            Reading { _loan: Some(loan), ..Reading::default() },
        )))
    }
}

impl Layout {
    /// The same, described like a raster that GDAL can read by itself.
    pub(super) fn lent(mut self) -> Result<Self> {
        if let Some((source, bands)) = self.described_like.as_ref().filter(|(source, _)| !source.is_plain()) {
            self.described_like = Some((source.lend(bands)?, (1..=bands.len() as u32).collect()));
        }
        Ok(self)
    }
}

/// Gives `put` each row of the window that GDAL asks for.
fn read_rows(arguments: &[String], [width, height]: [u32; 2], mut put: impl FnMut(u32, &[f64])) -> Result<()> {
    let argument =
        |name: &str| arguments.iter().find_map(|item| item.strip_prefix(name)?.strip_prefix('=')?.parse::<u64>().ok());
    let raster = argument("token").and_then(|token| LENT.locked().get(&token)?.upgrade());
    let (Some(raster), [Some(index), Some(column), Some(top)]) = (raster, ["band", "xoff", "yoff"].map(argument))
    else {
        return Err(Error::invalid_argument("no raster is lent under that token"));
    };
    let (band, step) = (Band::new(&raster, index as u32)?, (MAX_CELLS_AT_ONCE as u32 / 4 / width.max(1)).max(1));
    let (nodata, is_wide) = (band.nodata(), band.dtype.name.ends_with("int64"));
    for first in (0..height).step_by(step as usize) {
        let tile = band.read(Window {
            column: column as u32,
            row: top as u32 + first,
            width,
            height: step.min(height - first),
        })?;
        let mut cells = tile.values.into_doubles();
        for (cell, valid) in cells.iter_mut().zip(tile.valid.unwrap_or_default()) {
            *cell = nodata.filter(|_| valid == 0).unwrap_or(*cell);
        }
        if is_wide && cells.iter().any(|cell| cell.abs() >= 2f64.powi(53) && Some(*cell) != nodata) {
            bail!("unsupported_dtype", "it has integers beyond 2^53, which would be rounded");
        }
        (first..).zip(cells.chunks_exact(width as usize)).for_each(|(row, cells)| put(row, cells));
    }
    Ok(())
}

unsafe extern "C" fn give_cells(
    _sources: *mut *mut c_void,
    _count: c_int,
    buffer: *mut c_void,
    width: c_int,
    height: c_int,
    _source_type: GDALDataType::Type,
    buffer_type: GDALDataType::Type,
    cell_bytes: c_int,
    row_bytes: c_int,
    arguments: *mut *mut c_char,
) -> CPLErr::Type {
    // SAFETY: GDAL passes a string list, and a buffer of that many rows and cells with those spacings.
    unsafe {
        let put = |row: u32, cells: &[f64]| {
            let line = buffer.byte_offset(row as isize * row_bytes as isize);
            gdal_sys::GDALCopyWords(
                cells.as_ptr().cast(),
                GDALDataType::GDT_Float64,
                8,
                line,
                buffer_type,
                cell_bytes,
                width,
            );
        };
        let Err(error) = read_rows(&ffi::texts(arguments), [width as u32, height as u32], put) else {
            return CPLErr::CE_None;
        };
        gdal_sys::CPLError(
            CPLErr::CE_Failure,
            1,
            c"%s".as_ptr(),
            ffi::c_string(error.message).unwrap_or_default().as_ptr(),
        );
    }
    CPLErr::CE_Failure
}
