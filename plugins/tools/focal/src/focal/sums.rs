//! Sums under stencils, from a summed-area table (Crow 1984). A square takes four of its entries, and a circle one for each of
//! its corners. A circle with many goes through the Fourier transform instead, whose time hardly depends on it.

use geowarrant_kit::blocks::lanes;
use geowarrant_kit::space::Area;

use super::fourier;
use super::stencil::{Frame, Stencil};

/// Up to here the table is faster.
const MOST_CORNERS: usize = 200;

/// Steps in the table, each with how often it counts.
type Corners = Vec<(isize, i32)>;

fn corners(signed: &[(&Stencil, i32)], stride: usize) -> Corners {
    let mut all = Corners::new();
    for (stencil, sign) in signed {
        for (row, columns) in &stencil.0 {
            let at = |down: i64, column: i64| ((row + down) * stride as i64 + column) as isize;
            all.extend([
                (at(1, columns.end), *sign),
                (at(1, columns.start), -sign),
                (at(0, columns.end), -sign),
                (at(0, columns.start), *sign),
            ]);
        }
    }
    all.sort_unstable();
    let merged = all.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|own| own.1).sum()));
    merged.filter(|(_, times)| *times != 0).collect()
}

/// `plane` has the frame's cells, and no NaN. Gives the block's.
pub fn of(frame: &Frame, plane: &[f64], stencils: &[(Area, Stencil)]) -> Vec<f64> {
    let (stride, usual) = (frame.area.width + 1, &stencils[stencils.len() / 2].1);
    let is_large = corners(&[(usual, 1)], stride).len() > MOST_CORNERS;
    let mut sums = if is_large { fourier::sums(frame, plane, usual) } else { vec![0.0; frame.inner.cells()] };
    let (mut table, mut line) = (None, Vec::new());
    for (patch, stencil) in stencils {
        // What is left to add where a patch's stencil is not the usual one.
        let corners = corners(&[(stencil, 1), (usual, -i32::from(is_large))], stride);
        if corners.is_empty() {
            continue;
        }
        let (table, unit) = table.get_or_insert_with(|| summed(frame, plane, stencils));
        let listed = |sign: i32| {
            Vec::from_iter(
                corners.iter().flat_map(|(at, times)| std::iter::repeat_n(*at, (times * sign).max(0) as usize)),
            )
        };
        let (added, taken) = (listed(1), listed(-1));
        for (first, own) in frame.rows_of(*patch) {
            let entries =
                |at: isize| &table[(first + first / frame.area.width).wrapping_add_signed(at)..][..patch.width];
            line.clear();
            line.resize(patch.width, 0i64);
            for (added, taken) in added.chunks(2).zip(taken.chunks(2)) {
                // An odd pair out meets one that cancels.
                let [a, b, c, d] =
                    [added[0], taken[0], *added.get(1).unwrap_or(&0), *taken.get(1).unwrap_or(&0)].map(entries);
                for (cell, sum) in line[..patch.width].iter_mut().enumerate() {
                    *sum = sum.wrapping_add(a[cell].wrapping_sub(b[cell])).wrapping_add(c[cell].wrapping_sub(d[cell]));
                }
            }
            sums[own].iter_mut().zip(&line).for_each(|(sum, whole)| *sum += *whole as f64 * *unit);
        }
    }
    sums
}

/// In whole numbers of some unit, which may wrap round. So what lies outside a window cancels exactly.
fn summed(frame: &Frame, plane: &[f64], stencils: &[(Area, Stencil)]) -> (Vec<i64>, f64) {
    let largest =
        lanes::fold(plane, f64::MIN_POSITIVE.sqrt(), |most, cell| if cell.abs() > most { cell.abs() } else { most })
            .fold(0.0, f64::max);
    let most = stencils.iter().map(|(_, stencil)| stencil.cells()).max().unwrap_or(1).max(1);
    let unit = ((largest * most as f64).log2().ceil() - 61.0).exp2();
    let (stride, scale) = (frame.area.width + 1, unit.recip());
    let mut table = vec![0i64; stride * (frame.area.height + 1)];
    for (row, cells) in plane.chunks_exact(frame.area.width).enumerate() {
        let (above, own) = table[row * stride..].split_at_mut(stride);
        let mut left = 0i64;
        for ((entry, above), cell) in own[1..].iter_mut().zip(&above[1..]).zip(cells) {
            left = left.wrapping_add((cell * scale) as i64);
            *entry = above.wrapping_add(left);
        }
    }
    (table, unit)
}
