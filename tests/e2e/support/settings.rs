//! The same data in several places on the Earth, and checking results there against an oracle in one run.

use super::{Grid, Space, Value, json, layer_of, noise};

/// Where a grid of cells about 30 to 55 m wide lies.
#[derive(Clone, Copy)]
pub struct Setting {
    pub name: &'static str,
    pub crs: &'static str,
    pub corner: (f64, f64),
    pub cell: f64,
}

pub const SETTINGS: [Setting; 4] = [
    Setting { name: "utm", crs: "EPSG:32633", corner: (500_000.0, 5_000_000.0), cell: 30.0 },
    Setting { name: "north", crs: "EPSG:4326", corner: (10.0, 60.03), cell: 0.0005 },
    Setting { name: "seam", crs: "EPSG:4326", corner: (179.975, -17.0), cell: 0.0005 },
    Setting { name: "mercator", crs: "EPSG:3857", corner: (1_100_000.0, 8_400_000.0), cell: 80.0 },
];

impl Setting {
    /// Its map is true, so tools measure radii on that.
    pub fn is_flat(self) -> bool {
        self.name == "utm"
    }

    pub fn file(self, ending: &str) -> String {
        format!("{}_{ending}", self.name)
    }

    pub fn grid(self, width: usize, height: usize) -> Grid {
        Grid::new((width, height), self.crs, self.corner, self.cell)
    }

    /// Of a column and row. Longitudes stay within 180 degrees.
    pub fn place(self, column: f64, row: f64) -> [f64; 2] {
        let x = self.corner.0 + column * self.cell;
        [if self.crs == "EPSG:4326" && x > 180.0 + 1e-9 { x - 360.0 } else { x }, self.corner.1 - row * self.cell]
    }

    /// Columns and rows as the coordinates of well-known text.
    pub fn path(self, cells: &[[f64; 2]]) -> String {
        Vec::from_iter(cells.iter().map(|[column, row]| self.place(*column, *row)).map(|[x, y]| format!("{x} {y}")))
            .join(",")
    }

    pub fn write_layer(self, space: &Space, ending: &str, features: &[(String, Value)]) -> String {
        space.write(&self.file(ending), layer_of(self.crs[5..].parse().unwrap(), features));
        self.file(ending)
    }

    /// Scattered over 100 by 80 cells, with a smooth `z` and a whole `weight`.
    pub fn write_points(self, space: &Space, count: usize) -> String {
        let point = |n: usize| {
            let (column, row) = (100.0 * noise(n, 1), 80.0 * noise(n, 2));
            let z = 50.0 + 20.0 * (column / 17.0).sin() + 15.0 * (row / 13.0).cos() + 3.0 * noise(n, 3);
            (
                format!("POINT({})", self.path(&[[column, row]])),
                json!({"z": z, "weight": 1 + n % 4, "noise": noise(n, 4)}),
            )
        };
        self.write_layer(space, &format!("{count}.geojson"), &Vec::from_iter((0..count).map(point)))
    }
}

/// Each is what the oracle is asked, and the error that it may find.
#[track_caller]
pub fn assert_agrees(space: &Space, oracle: &str, checks: &[(Value, f64)]) {
    let errors = space.oracle(oracle, &[&Value::from_iter(checks.iter().map(|(check, _)| check.clone())).to_string()]);
    let failed =
        checks.iter().zip(errors.as_array().unwrap()).filter(|((_, most), error)| error.as_f64().unwrap() > *most);
    let failed = Vec::from_iter(failed.map(|((check, _), error)| format!("{error} for {:.200}", check.to_string())));
    assert!(failed.is_empty() && !checks.is_empty(), "{}", failed.join("; "));
}
