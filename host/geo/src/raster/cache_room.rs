//! Widening GDAL's block cache for a while, so that a raster which is read twice is decoded once.

use std::sync::{Mutex, MutexGuard};

const MOST_BYTES: u64 = 512 << 20;

/// Held by the one call that has the room.
static TAKEN: Mutex<()> = Mutex::new(());

pub struct CacheRoom {
    usual: i64,
    _turn: MutexGuard<'static, ()>,
}

impl CacheRoom {
    /// None if the raster would not fit anyway, another call has the room, or the operator has sized the cache.
    pub fn for_bytes(bytes: u64) -> Option<Self> {
        let _turn =
            TAKEN.try_lock().ok().filter(|_| bytes <= MOST_BYTES && std::env::var_os("GDAL_CACHEMAX").is_none())?;
        // SAFETY: GDAL guards its cache with a lock of its own.
        unsafe {
            let usual = gdal_sys::GDALGetCacheMax64();
            gdal_sys::GDALSetCacheMax64(usual + bytes as i64);
            Some(Self { usual, _turn })
        }
    }
}

impl Drop for CacheRoom {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { gdal_sys::GDALSetCacheMax64(self.usual) };
    }
}
