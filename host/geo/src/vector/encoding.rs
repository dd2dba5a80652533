//! Text encodings as GDAL knows them.

use std::ffi::{CStr, CString};

use geowarrant_protocol::{Result, bail, bail_argument, clip};

use crate::ffi;

/// GDAL passes text through unconverted when it does not know the encoding, so try it first.
pub fn known(argument: &str, name: &str) -> Result<String> {
    let name = name.to_uppercase().replace('_', "-").replace("WINDOWS-", "CP").replace("UTF8", "UTF-8");
    let name = if ["LATIN1", "LATIN-1"].contains(&name.as_str()) { "ISO-8859-1".to_owned() } else { name };
    let c_name = ffi::c_string(&name)?;
    let (converted, complaints) = ffi::listen(|| recode(c"a", c"UTF-8", &c_name));
    // UTF-16 would end at its first zero byte.
    let is_bytewise = *converted == *c"a" && !name.starts_with("UTF-16") && !name.starts_with("UTF-32");
    if name.is_empty()
        || name.contains('/')
        || !is_bytewise
        || !complaints.failures.is_empty()
        || !complaints.warnings.is_empty()
    {
        bail_argument!(
            "{argument} {:?} is unknown, or not one that this format has. Use a name such as UTF-8, CP1252 or ISO-8859-1.",
            clip(&name, 40)
        );
    }
    Ok(name)
}

/// GDAL drops the letters that an encoding lacks, and says so only once in a process.
pub fn encode(text: &str, encoding: &str) -> Result<Vec<u8>> {
    if text.is_ascii() || encoding == "UTF-8" {
        return Ok(text.into());
    }
    let (own, name) = (ffi::c_string(text)?, ffi::c_string(encoding)?);
    let ((encoded, back), _) = ffi::listen(|| {
        let encoded = recode(&own, c"UTF-8", &name);
        let back = recode(&encoded, &name, c"UTF-8");
        (encoded, back)
    });
    if back != own {
        bail!(
            "unknown_encoding",
            "{encoding} cannot spell {:?}, so nothing was written. Use encoding: UTF-8.",
            clip(text, 60)
        );
    }
    Ok(encoded.into_bytes())
}

fn recode(text: &CStr, from: &CStr, to: &CStr) -> CString {
    // SAFETY: all three are C strings; the result is one too, and is copied before it is freed.
    unsafe {
        let recoded = gdal_sys::CPLRecode(text.as_ptr(), from.as_ptr(), to.as_ptr());
        let copy = CStr::from_ptr(recoded).to_owned();
        gdal_sys::VSIFree(recoded.cast());
        copy
    }
}
