//! What must hold for any DEM.

use std::collections::HashSet;

use geowarrant_kit::raster::outline::polygons;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::conditioning::breach::{Limits, breach};
use crate::conditioning::flood::fill;
use crate::lattice::Lattice;
use crate::routing::Network;
use crate::routing::spreading::{Routing, accumulate};
use crate::spacing::{Spacing, Steps};

#[derive(Clone, Debug)]
struct Dem {
    size: [usize; 2],
    signs: [i32; 2],
    /// The step to the next row, where that to the next column is 10 m.
    along_column: [f64; 2],
    cells: Vec<Option<f32>>,
}

impl Dem {
    fn parts(&self) -> (Lattice, Spacing, Vec<f32>) {
        let lattice = Lattice::new(self.size[0], self.size[1], self.signs);
        let mut heights = vec![f32::NAN; lattice.len()];
        for (index, height) in self.cells.iter().enumerate() {
            heights[lattice.cell(index % lattice.width, index / lattice.width)] = height.unwrap_or(f32::NAN);
        }
        (lattice, Spacing::uniform(Steps::new(&lattice, [10.0, 0.0], self.along_column)), heights)
    }
}

/// With few levels it is mostly flats, and with many mostly pits.
fn dem() -> impl Strategy<Value = Dem> {
    let (sign, levels) = (|| prop::sample::select(vec![1, -1]), prop::sample::select(vec![2, 3, 8, 1000]));
    let shape = prop::sample::select(vec![[0.0, 10.0], [0.0, 37.0], [14.0, 6.0]]);
    ([1..40usize, 1..40usize], [sign(), sign()], shape, levels, prop::sample::select(vec![0.7, 0.98, 0.9999]))
        .prop_flat_map(|(size, signs, along_column, levels, valid)| {
            let height = (0..levels).prop_map(move |level| (level - levels / 3) as f32 * 10.0 / levels as f32);
            prop::collection::vec(prop::option::weighted(valid, height), size[0] * size[1]).prop_map(move |cells| Dem {
                size,
                signs,
                along_column,
                cells,
            })
        })
}

fn limits() -> impl Strategy<Value = Limits> {
    (10.0..300.0, 0.5..12.0).prop_map(|(length, depth)| Limits { length, depth })
}

/// Planchon and Darboux's way: flood everything, and let it drain until nothing changes.
fn plainly_filled(lattice: &Lattice, heights: &[f32]) -> Vec<f32> {
    let mut water: Vec<f32> =
        heights.iter().map(|height| if height.is_nan() { f32::NEG_INFINITY } else { f32::INFINITY }).collect();
    loop {
        let before = water.clone();
        for cell in lattice.cells().filter(|cell| !heights[*cell].is_nan()) {
            water[cell] = lattice
                .around(cell)
                .map(|next| water[next])
                .into_iter()
                .fold(f32::INFINITY, f32::min)
                .max(heights[cell]);
        }
        if water == before {
            return water;
        }
    }
}

fn valid(heights: &[f32]) -> Vec<f32> {
    heights.iter().copied().filter(|height| height.is_finite()).collect()
}

/// Follows every cell to its end, which shows that there is no cycle, and counts the visits.
fn walked(network: &Network, heights: &[f32], must_leave: bool) -> Vec<u32> {
    let mut visits = vec![0; heights.len()];
    for mut cell in network.cells() {
        let mut steps = 0..heights.len();
        visits[cell] += 1;
        while let Some(next) = network.receiver(cell) {
            assert!(steps.next().is_some(), "a cycle");
            assert!(heights[next] <= heights[cell], "uphill");
            visits[next] += 1;
            cell = next;
        }
        assert!(!must_leave || network.way(cell).is_some(), "a sink");
    }
    visits
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn filling_gives_the_lowest_surface_that_drains_and_lowers_no_cell(dem in dem()) {
        let (lattice, _, before) = dem.parts();
        let (mut narrow, mut wide) = (before.clone(), before.iter().map(|height| f64::from(*height)).collect::<Vec<_>>());
        fill(&lattice, &mut narrow);
        fill(&lattice, &mut wide);
        prop_assert!(valid(&narrow).iter().zip(valid(&before)).all(|(new, old)| *new >= old));
        prop_assert_eq!(valid(&narrow), valid(&plainly_filled(&lattice, &before)));
        prop_assert_eq!(valid(&narrow), valid(&wide.into_iter().map(|height| height as f32).collect::<Vec<_>>()));
    }

    #[test]
    fn every_cell_reaches_an_outlet_and_the_outlets_add_up(dem in dem(), limits in prop::option::of(limits())) {
        let (lattice, spacing, mut heights) = dem.parts();
        match limits {
            Some(limits) => drop(breach(&lattice, &spacing, &mut heights, limits)),
            None => fill(&lattice, &mut heights),
        }
        let network = Network::steepest(&lattice, &spacing, &heights);
        let (counts, cells) = (network.counts(), dem.cells.iter().flatten().count());
        prop_assert_eq!(&counts, &walked(&network, &heights, true));
        let outlets = || network.cells().filter(|cell| network.receiver(*cell).is_none());
        prop_assert_eq!(outlets().map(|cell| counts[cell] as usize).sum::<usize>(), cells);
        for routing in [Routing::Dinf, Routing::Mfd] {
            let mut shares = vec![1.0; heights.len()];
            accumulate(routing, &network, &spacing, &heights, &mut shares);
            prop_assert!((outlets().map(|cell| shares[cell]).sum::<f64>() - cells as f64).abs() < 1e-8, "{:?}", routing);
            prop_assert!(shares.iter().all(|share| *share >= 1.0));
        }
    }

    #[test]
    fn without_conditioning_only_closed_floors_are_sinks(dem in dem()) {
        let (lattice, spacing, heights) = dem.parts();
        let network = Network::steepest(&lattice, &spacing, &heights);
        prop_assert_eq!(network.counts(), walked(&network, &heights, false));
        for cell in network.cells().filter(|cell| network.is_sink(*cell)) {
            prop_assert!(lattice.around(cell).into_iter().all(|next| heights[next] > heights[cell] || network.is_sink(next)));
        }
    }

    #[test]
    fn breaching_keeps_its_depth_and_raises_no_more_than_filling(dem in dem(), limits in limits()) {
        let (lattice, spacing, before) = dem.parts();
        let mut after = before.clone();
        breach(&lattice, &spacing, &mut after, limits);
        for ((old, new), filled) in valid(&before).into_iter().zip(valid(&after)).zip(valid(&plainly_filled(&lattice, &before))) {
            prop_assert!(new <= filled && f64::from(old) - f64::from(new) <= limits.depth);
        }
        let mut unlimited = before.clone();
        breach(&lattice, &spacing, &mut unlimited, Limits { length: 1e6, depth: 1e6 });
        prop_assert!(valid(&unlimited).into_iter().zip(valid(&before)).all(|(new, old)| new <= old));
    }

    #[test]
    fn outlines_are_simple_rings_that_hold_just_their_cells(dem in dem()) {
        let (lattice, _, heights) = dem.parts();
        let is_inside = |cell: usize| heights[cell] >= 0.0;
        let tops: Vec<u32> = lattice.cells().filter(|cell| is_inside(*cell) && !is_inside(cell - lattice.stride())).map(|cell| cell as u32).collect();
        let polygons = polygons(lattice.stride(), &tops, is_inside);
        for ring in polygons.iter().flatten() {
            prop_assert_eq!(ring.iter().map(|corner| corner.map(f64::to_bits)).collect::<HashSet<_>>().len(), ring.len() - 1);
        }
        for cell in (0..lattice.height).flat_map(|row| lattice.row(row)) {
            let [x, y] = lattice.centre(cell);
            let holds = |ring: &Vec<[f64; 2]>| ring.windows(2).filter(|ends| ends[0][1] > y && (ends[0][0] < x) != (ends[1][0] < x)).count() % 2 == 1;
            let holders = polygons.iter().filter(|rings| holds(&rings[0]) && !rings[1..].iter().any(holds)).count();
            prop_assert_eq!(holders, usize::from(is_inside(cell)));
        }
    }
}
