//! The libproj that GDAL links, for what GDAL's C API lacks: parsing that never opens a file or a URL,
//! and the name and accuracy of a transformation.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{NonNull, null, null_mut};

use super::Operation;
use crate::{Bounds, Point, ffi};

/// `PJ_COORD`, a union of four doubles.
#[repr(C)]
struct Coordinate([f64; 4]);

const PJ_FWD: c_int = 1;
const PJ_LOG_NONE: c_int = 0;
const PJ_WKT2_2019: c_int = 2;

type Pointer = *mut c_void;

#[link(name = "proj")]
unsafe extern "C" {
    fn proj_context_create() -> Pointer;
    fn proj_context_destroy(context: Pointer) -> Pointer;
    fn proj_context_set_enable_network(context: Pointer, enabled: c_int) -> c_int;
    fn proj_log_level(context: Pointer, level: c_int) -> c_int;
    fn proj_create(context: Pointer, definition: *const c_char) -> Pointer;
    fn proj_destroy(object: Pointer) -> Pointer;
    fn proj_is_crs(object: Pointer) -> c_int;
    fn proj_get_name(object: Pointer) -> *const c_char;
    fn proj_as_wkt(context: Pointer, object: Pointer, dialect: c_int, options: *const *const c_char) -> *const c_char;
    fn proj_area_create() -> Pointer;
    fn proj_area_set_bbox(area: Pointer, west: f64, south: f64, east: f64, north: f64);
    fn proj_area_destroy(area: Pointer);
    fn proj_create_crs_to_crs(context: Pointer, source: *const c_char, target: *const c_char, area: Pointer)
    -> Pointer;
    fn proj_normalize_for_visualization(context: Pointer, object: Pointer) -> Pointer;
    fn proj_trans(object: Pointer, direction: c_int, coordinate: Coordinate) -> Coordinate;
    fn proj_errno_reset(object: Pointer) -> c_int;
    fn proj_trans_get_last_used_operation(object: Pointer) -> Pointer;
    fn proj_coordoperation_get_accuracy(context: Pointer, operation: Pointer) -> f64;
    fn proj_coordoperation_has_ballpark_transformation(context: Pointer, operation: Pointer) -> c_int;
}

struct Context(Pointer);

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: no `Object` outlives the function that made it, so none refers to this context.
        unsafe { proj_context_destroy(self.0) };
    }
}

thread_local! {
    // SAFETY: the settings apply to the context just made.
    static CONTEXT: Context = unsafe {
        let context = proj_context_create();
        proj_log_level(context, PJ_LOG_NONE);
        proj_context_set_enable_network(context, 0);
        Context(context)
    };
}

fn context() -> Pointer {
    CONTEXT.with(|context| context.0)
}

struct Object(NonNull<c_void>);

impl Object {
    fn own(pointer: Pointer) -> Option<Self> {
        NonNull::new(pointer).map(Self)
    }

    fn name(&self) -> String {
        // SAFETY: the object is live, and its name is null or a C string.
        unsafe { ffi::text(proj_get_name(self.0.as_ptr())) }.unwrap_or_default()
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: PROJ gave us the object, and this is its last use.
        unsafe { proj_destroy(self.0.as_ptr()) };
    }
}

/// The name and WKT of the CRS that PROJ makes of `definition`.
pub fn parse(definition: &str) -> Option<(String, String)> {
    let definition = ffi::c_string(definition).ok()?;
    // SAFETY: the context and the object are live; the WKT belongs to the object and is copied.
    unsafe {
        let crs = Object::own(proj_create(context(), definition.as_ptr()))
            .filter(|object| proj_is_crs(object.0.as_ptr()) != 0)?;
        Some((crs.name(), ffi::text(proj_as_wkt(context(), crs.0.as_ptr(), PJ_WKT2_2019, null()))?))
    }
}

/// The operation that PROJ picks at each point. GDAL asks PROJ in the same way, so it picks the same.
pub fn operations(
    source_wkt: &str,
    target_wkt: &str,
    area: Option<Bounds>,
    points: &[Point],
) -> Vec<Option<Operation>> {
    let transformation = transformation(source_wkt, target_wkt, area);
    points.iter().map(|point| operation_at(transformation.as_ref()?, *point)).collect()
}

fn transformation(source_wkt: &str, target_wkt: &str, bounds: Option<Bounds>) -> Option<Object> {
    let (source, target) = (ffi::c_string(source_wkt).ok()?, ffi::c_string(target_wkt).ok()?);
    // SAFETY: the strings, the context and the area are live during the calls; destroying a null area does nothing.
    unsafe {
        let area = bounds.map_or(null_mut(), |[west, south, east, north]| {
            let area = proj_area_create();
            proj_area_set_bbox(area, west, south, east, north);
            area
        });
        let official_order = Object::own(proj_create_crs_to_crs(context(), source.as_ptr(), target.as_ptr(), area));
        proj_area_destroy(area);
        let official_order = official_order?;
        Object::own(proj_normalize_for_visualization(context(), official_order.0.as_ptr()))
    }
}

fn operation_at(transformation: &Object, [x, y]: Point) -> Option<Operation> {
    let transformation = transformation.0.as_ptr();
    // SAFETY: the transformation, the context and the operation are live.
    unsafe {
        proj_errno_reset(transformation);
        let moved = proj_trans(transformation, PJ_FWD, Coordinate([x, y, 0.0, f64::INFINITY]));
        let used =
            Object::own(proj_trans_get_last_used_operation(transformation)).filter(|_| moved.0[0].is_finite())?;
        let name = used.name();
        let steps: Vec<_> = name.split(" + ").filter(|step| !step.contains("axis order change")).collect();
        Some(Operation {
            name: steps.join(" + ").replace(" (with axis order normalized for visualization)", ""),
            accuracy: Some(proj_coordoperation_get_accuracy(context(), used.0.as_ptr()))
                .filter(|metres| *metres >= 0.0),
            ballpark: proj_coordoperation_has_ballpark_transformation(context(), used.0.as_ptr()) != 0,
        })
    }
}
