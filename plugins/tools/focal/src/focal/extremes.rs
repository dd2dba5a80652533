//! The highest or lowest under stencils. Each row of one is covered by two runs whose length is a power of two.

use geowarrant_kit::space::Area;

use super::stencil::{Frame, Stencil};

#[inline]
fn higher(one: f64, other: f64) -> f64 {
    if one < other { other } else { one }
}

/// `sign` is 1 for the highest, and -1 for the lowest.
pub fn of(frame: &Frame, cells: &[f64], stencils: &[(Area, Stencil)], sign: f64) -> Vec<f64> {
    let mut runs = Vec::from_iter(cells.iter().map(|cell| higher(f64::NEG_INFINITY, cell * sign)));
    let (mut found, mut longer) = (vec![f64::NEG_INFINITY; frame.inner.cells()], Vec::new());
    let longest =
        stencils.iter().flat_map(|(_, own)| &own.0).map(|(_, columns)| columns.end - columns.start).max().unwrap_or(0);
    for length in (0..).map(|power| 1i64 << power).take_while(|length| *length <= longest) {
        if length > 1 {
            longer.clear();
            longer.extend(runs.iter().zip(&runs[length as usize / 2..]).map(|(one, other)| higher(*one, *other)));
            std::mem::swap(&mut runs, &mut longer);
        }
        for (patch, stencil) in stencils {
            let rows = Vec::from_iter(
                stencil.0.iter().filter(|(_, columns)| (length..2 * length).contains(&(columns.end - columns.start))),
            );
            for (first, own) in frame.rows_of(*patch) {
                for (row, columns) in &rows {
                    let from = |column: i64| {
                        &runs[first.wrapping_add_signed((row * frame.area.width as i64 + column) as isize)..]
                    };
                    let pairs = from(columns.start).iter().zip(from(columns.end - length));
                    found[own.clone()]
                        .iter_mut()
                        .zip(pairs)
                        .for_each(|(best, (left, right))| *best = higher(*best, higher(*left, *right)));
                }
            }
        }
    }
    found.iter().map(|best| if *best == f64::NEG_INFINITY { f64::NAN } else { best * sign }).collect()
}
