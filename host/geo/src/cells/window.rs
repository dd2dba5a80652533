//! A rectangle of a raster's cells.

#[derive(Clone, Copy)]
pub struct Window {
    pub column: u32,
    pub row: u32,
    pub width: u32,
    pub height: u32,
}

impl Window {
    pub fn cells(self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }
}
