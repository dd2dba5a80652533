//! Values at stations, along tracks or on an unstructured grid, as a table of points (CF conventions, chapter 9 and appendix H).

use geowarrant_protocol::{Result, bail};
use geowarrant_workspace::CheckedPath;

use super::PointTable;
use super::cf::File;
use super::multidim::{Array, Axis};
use super::{Coding, Dimension};
use crate::columns::Scalar;
use crate::open;

/// The rows are held in memory.
const MAX_ROWS: usize = 2_000_000;

/// How a row's number gives its index along one dimension.
enum Step {
    /// So many rows lie between two of its steps.
    Every(usize),
    /// The station of each observation, in a ragged array.
    Listed(Vec<usize>),
}

/// One row for each observation. None for a file that has no such points.
pub fn read(path: &CheckedPath) -> Result<Option<PointTable>> {
    let file = File::open(path)?;
    let Some([x, y]) = file.stations() else {
        if file.arrays.iter().any(|array| file.is_gridded(array)) {
            return Err(open::wrong_kind(path, open::Kind::Vector));
        }
        return Ok(None);
    };
    let ragged = file
        .arrays
        .iter()
        .find(|array| ["sample_dimension", "instance_dimension"].iter().any(|name| array.attribute(name).is_some()));
    let is_placed = |array: &&Array| ragged.is_some() || x.axes.iter().all(|axis| array.axes.contains(axis));
    let largest = file
        .arrays
        .iter()
        .filter(|array| file.is_data(array))
        .filter(is_placed)
        .max_by_key(|array| array.len())
        .unwrap_or(x);
    let rows = largest.len();
    if rows > MAX_ROWS {
        bail!(
            "limit_exceeded",
            "{path} holds {rows} observations, and at most {MAX_ROWS} can be read as points. Take a subset of its stations or times."
        );
    }
    let mut steps: Vec<(&Axis, Step)> = Vec::new();
    for (index, axis) in largest.axes.iter().enumerate() {
        steps.push((axis, Step::Every(largest.sizes()[index + 1..].iter().product())));
    }
    if let Some((ragged, station)) =
        ragged.zip(x.axes.first()).filter(|(_, station)| largest.axes.len() == 1 && largest.axes[0] != **station)
    {
        let numbers = ragged.coordinates(path)?.into_iter().map(|number| number as usize);
        let stations: Vec<usize> = match ragged.attribute("sample_dimension") {
            Some(_) => numbers
                .enumerate()
                .flat_map(|(station, count)| std::iter::repeat_n(station, count))
                .take(rows + 1)
                .collect(),
            None => numbers.collect(),
        };
        if stations.len() != rows || stations.iter().any(|index| *index >= station.size) {
            return Err(open::damaged(path, &format!("{} does not give each observation one station", ragged.path)));
        }
        steps.push((station, Step::Listed(stations)));
    }
    let (mut table, mut left_out) =
        (PointTable { driver: file.driver.clone(), files: file.files.clone(), ..PointTable::default() }, Vec::new());
    for array in file
        .arrays
        .iter()
        .filter(|array| !array.is_bounds_among(&file.arrays) && array.attribute("grid_mapping_name").is_none())
    {
        let own =
            array.axes.iter().map(|axis| steps.iter().find(|(known, _)| *known == axis)).collect::<Option<Vec<_>>>();
        let Some(own) = own.filter(|_| array.dtype.is_some() || array.is_text) else {
            left_out.push(array.path.as_str());
            continue;
        };
        let index = |row: usize| {
            own.iter().fold(0, |index, (axis, step)| match step {
                Step::Every(stride) => index * axis.size + row / stride % axis.size,
                Step::Listed(stations) => index * axis.size + stations[row],
            })
        };
        let (dtype, values) = column(&file, array)?;
        if let Some(axis) = [x, y].iter().position(|coordinate| coordinate.path == array.path) {
            table.axes[axis] = table.columns.len();
        }
        table.columns.push((array.name().to_owned(), dtype, (0..rows).map(|row| values[index(row)].clone()).collect()));
    }
    if [x, y].iter().any(|coordinate| left_out.contains(&coordinate.path.as_str())) {
        return Ok(None);
    }
    table.is_in_degrees = true;
    table.notes.extend((!left_out.is_empty()).then(|| {
        super::note(
            "fields_left_out",
            format!(
                "These variables of {path} run along other dimensions than {}, and are left out: {}.",
                largest.path,
                left_out.join(", ")
            ),
        )
    }));
    Ok(Some(table))
}

fn column(file: &File, array: &Array) -> Result<(&'static str, Vec<Scalar<'static>>)> {
    let damaged = |said: crate::ffi::Complaints| open::damaged(&file.path, &said.cause());
    let Some((dtype, coding)) = array.meant_dtype().zip(file.coding(array)) else {
        return Ok((
            "text",
            array.read_texts().map_err(damaged)?.into_iter().map(|text| Scalar::Text(text.into())).collect(),
        ));
    };
    let coding = if array.role().is_some() { Coding { range: None, ..coding } } else { coding };
    let numbers = Vec::from_iter(array.read_whole().map_err(damaged)?.into_iter().map(|stored| coding.unpack(stored)));
    let each = |typed: &dyn Fn(usize, f64) -> Scalar<'static>| {
        numbers
            .iter()
            .enumerate()
            .map(|(index, number)| if number.is_nan() { Scalar::Null } else { typed(index, *number) })
            .collect()
    };
    let is_packed = (coding.scale, coding.offset) != (1.0, 0.0);
    Ok(if array.attribute("units").is_some_and(|units| units.contains(" since ")) {
        // Text, since a model's calendar may have a 30th of February.
        let dates = Dimension::of_numbers(array.name(), numbers.clone(), &array.attributes).values;
        ("text", each(&|index, _| Scalar::Text(dates[index].clone().into())))
    } else if dtype.is_float() || is_packed {
        (
            if dtype.name == "float32" && !is_packed { "float32" } else { "float64" },
            each(&|_, number| Scalar::Real(number)),
        )
    } else {
        ("int64", each(&|_, number| Scalar::Integer(number as i64)))
    })
}
