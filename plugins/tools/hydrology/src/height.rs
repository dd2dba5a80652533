//! Heights in the narrowest type that keeps them apart. NaN is nodata.

use std::ops::{Mul, Sub};

use geowarrant_kit::blocks::Stored;

pub trait Height: Stored + PartialOrd + Into<f64> + Sub<Output = Self> + Mul<Output = Self> {
    type Key: Copy + Ord + Into<u64>;

    fn of(value: f64) -> Self;

    /// An integer that sorts as the height does.
    fn key(self) -> Self::Key;

    fn is_void(self) -> bool;
}

macro_rules! height {
    ($float:ty, $key:ty) => {
        impl Height for $float {
            type Key = $key;

            #[inline]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline]
            fn key(self) -> $key {
                // Adding 0 turns -0 into 0.
                let (bits, sign) = ((self + 0.0).to_bits(), 1 << (<$key>::BITS - 1));
                if bits & sign == 0 { bits | sign } else { !bits }
            }

            #[inline]
            fn is_void(self) -> bool {
                self.is_nan()
            }
        }
    };
}

height!(f32, u32);
height!(f64, u64);
