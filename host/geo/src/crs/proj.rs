//! The libproj that GDAL links, for what GDAL's C API lacks: parsing that never opens a file or a URL,
//! and the name, accuracy and grids of a transformation.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{NonNull, null, null_mut};

use crate::{Bounds, Point, ffi};

pub struct Operation {
    pub name: String,
    pub accuracy: Option<f64>,
    pub ballpark: bool,
}

/// One that needs grids which are not installed.
#[derive(Clone)]
pub struct MissingOperation {
    pub name: String,
    pub accuracy: Option<f64>,
    pub grids: Vec<String>,
}

/// `PJ_COORD`, a union of four doubles.
#[repr(C)]
struct Coordinate([f64; 4]);

/// `PJ_GRID_INFO`.
#[repr(C)]
struct GridInfo {
    name: [c_char; 32],
    file: [c_char; 260],
    format: [c_char; 8],
    corners: [f64; 4],
    counts: [c_int; 2],
    cell_sizes: [f64; 2],
}

const PJ_FWD: c_int = 1;
const PJ_LOG_NONE: c_int = 0;
const PJ_WKT2_2019: c_int = 2;
const PARTIAL_INTERSECTION: c_int = 1;
const GRID_AVAILABILITY_IGNORED: c_int = 2;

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
    fn proj_create_operation_factory_context(context: Pointer, authority: *const c_char) -> Pointer;
    fn proj_operation_factory_context_destroy(search: Pointer);
    fn proj_operation_factory_context_set_area_of_interest(
        context: Pointer,
        search: Pointer,
        west: f64,
        south: f64,
        east: f64,
        north: f64,
    );
    fn proj_operation_factory_context_set_spatial_criterion(context: Pointer, search: Pointer, criterion: c_int);
    fn proj_operation_factory_context_set_grid_availability_use(context: Pointer, search: Pointer, usage: c_int);
    fn proj_create_operations(context: Pointer, source: Pointer, target: Pointer, search: Pointer) -> Pointer;
    fn proj_list_get_count(list: Pointer) -> c_int;
    fn proj_list_get(context: Pointer, list: Pointer, index: c_int) -> Pointer;
    fn proj_list_destroy(list: Pointer);
    fn proj_coordoperation_get_grid_used_count(context: Pointer, operation: Pointer) -> c_int;
    fn proj_coordoperation_get_grid_used(
        context: Pointer,
        operation: Pointer,
        index: c_int,
        short_name: *mut *const c_char,
        full_name: *mut *const c_char,
        package: *mut *const c_char,
        url: *mut *const c_char,
        is_direct: *mut c_int,
        is_open: *mut c_int,
        is_available: *mut c_int,
    ) -> c_int;
    fn proj_grid_info(name: *const c_char) -> GridInfo;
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

impl Object {
    /// It must be a coordinate operation.
    fn describe(&self) -> Operation {
        let name = self.name();
        let steps: Vec<_> = name.split(" + ").filter(|step| !step.contains("axis order change")).collect();
        // SAFETY: the context and the object are live.
        let (metres, ballpark) = unsafe {
            (
                proj_coordoperation_get_accuracy(context(), self.0.as_ptr()),
                proj_coordoperation_has_ballpark_transformation(context(), self.0.as_ptr()),
            )
        };
        Operation {
            name: steps.join(" + ").replace(" (with axis order normalized for visualization)", ""),
            accuracy: Some(metres).filter(|metres| *metres >= 0.0),
            ballpark: ballpark != 0,
        }
    }

    /// Of a coordinate operation: each grid that is not installed, and whether it is published.
    fn missing_grids(&self) -> Vec<(String, bool)> {
        let operation = self.0.as_ptr();
        // SAFETY: the context and the object are live. PROJ skips null outputs, and its texts are copied at once.
        unsafe {
            let missing = |index| {
                let (mut name, mut url, mut is_available, no) = (null(), null(), 0, null_mut());
                proj_coordoperation_get_grid_used(
                    context(),
                    operation,
                    index,
                    &mut name,
                    no,
                    no,
                    &mut url,
                    no.cast(),
                    no.cast(),
                    &mut is_available,
                );
                ffi::text(name).filter(|_| is_available == 0).map(|name| (name, ffi::text(url).is_some()))
            };
            (0..proj_coordoperation_get_grid_used_count(context(), operation)).filter_map(missing).collect()
        }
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
        Object::own(proj_trans_get_last_used_operation(transformation))
            .filter(|_| moved.0[0].is_finite())
            .map(|used| used.describe())
    }
}

/// The most accurate operation at a place in WGS 84 that lacks a grid. Those whose grids are published come first.
pub fn best_missing(source_wkt: &str, target_wkt: &str, [x, y]: Point) -> Option<MissingOperation> {
    let (source, target) = (ffi::c_string(source_wkt).ok()?, ffi::c_string(target_wkt).ok()?);
    // SAFETY: the strings, the context and the objects are live, and a search or list is used only if it is not null.
    let all: Vec<Object> = unsafe {
        let source = Object::own(proj_create(context(), source.as_ptr()))?;
        let target = Object::own(proj_create(context(), target.as_ptr()))?;
        let search = NonNull::new(proj_create_operation_factory_context(context(), null()))?.as_ptr();
        proj_operation_factory_context_set_area_of_interest(context(), search, x, y, x, y);
        proj_operation_factory_context_set_spatial_criterion(context(), search, PARTIAL_INTERSECTION);
        proj_operation_factory_context_set_grid_availability_use(context(), search, GRID_AVAILABILITY_IGNORED);
        let list = proj_create_operations(context(), source.0.as_ptr(), target.0.as_ptr(), search);
        proj_operation_factory_context_destroy(search);
        let list = NonNull::new(list)?.as_ptr();
        let all = (0..proj_list_get_count(list))
            .filter_map(|index| Object::own(proj_list_get(context(), list, index)))
            .collect();
        proj_list_destroy(list);
        all
    };
    let described = all.iter().map(|operation| (operation.describe(), operation.missing_grids()));
    let rank = |(operation, grids): &(Operation, Vec<(String, bool)>)| {
        (
            grids.iter().any(|(_, is_published)| !is_published),
            operation.accuracy.unwrap_or(f64::MAX).to_bits(),
            grids.len(),
        )
    };
    let (Operation { name, accuracy, .. }, grids) =
        described.filter(|(operation, grids)| !operation.ballpark && !grids.is_empty()).min_by_key(rank)?;
    Some(MissingOperation { name, accuracy, grids: grids.into_iter().map(|(name, _)| name).collect() })
}

/// West, south, east and north in degrees, if PROJ reads the file as a grid.
pub fn grid_extent(file: &str) -> Option<Bounds> {
    let file = ffi::c_string(file).ok()?;
    // SAFETY: the name is a C string, and the struct has the layout that PROJ returns.
    let info = unsafe { proj_grid_info(file.as_ptr()) };
    (info.counts[0] > 0).then(|| info.corners.map(f64::to_degrees))
}
