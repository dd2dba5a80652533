//! Accuracy and areas from a sample that is stratified by the mapped classes (Olofsson et al. 2014, equations 1 to 11).

use geowarrant_kit::prelude::*;

use crate::finite;

/// Standard errors in half of a 95% interval.
const Z: f64 = 1.96;

#[output]
#[derive(Clone, Copy)]
pub struct Estimate {
    /// Null where the sample cannot tell.
    pub value: Option<f64>,
    /// Half the width of its 95% confidence interval; null where some class has only one sample.
    pub margin: Option<f64>,
}

impl Estimate {
    fn new(value: f64, variance: f64) -> Self {
        Self { value: finite(value), margin: finite(Z * variance.sqrt()) }
    }
}

pub struct Strata<'a> {
    /// For each mapped class, its samples of each true class.
    pub counts: &'a [Vec<f64>],
    /// Of each mapped class.
    pub areas: &'a [f64],
}

impl Strata<'_> {
    fn size(&self, mapped: usize) -> f64 {
        self.counts[mapped].iter().sum()
    }

    /// The share of a mapped class that is truly another, and the variance of that.
    fn share(&self, mapped: usize, truth: usize) -> [f64; 2] {
        let (size, share) = (self.size(mapped), self.counts[mapped][truth] / self.size(mapped));
        [share, if size > 1.0 + 1e-9 { share * (1.0 - share) / (size - 1.0) } else { f64::NAN }]
    }

    /// The same as an area.
    fn part(&self, mapped: usize, truth: usize) -> [f64; 2] {
        let ([share, variance], area) = (self.share(mapped, truth), self.areas[mapped]);
        if self.size(mapped) > 0.0 { [area * share, area * area * variance] } else { [0.0; 2] }
    }

    fn sum(&self, part: impl Fn(usize) -> [f64; 2]) -> [f64; 2] {
        (0..self.areas.len()).map(part).fold([0.0; 2], |sums, own| [sums[0] + own[0], sums[1] + own[1]])
    }

    /// Of the classes that have a sample. Nothing is known of the others.
    pub fn sampled_area(&self) -> f64 {
        (0..self.areas.len()).filter(|class| self.size(*class) > 0.0).map(|class| self.areas[class]).sum()
    }

    pub fn overall(&self) -> Estimate {
        let ([right, variance], all) = (self.sum(|class| self.part(class, class)), self.sampled_area());
        Estimate::new(right / all, variance / (all * all))
    }

    pub fn area(&self, class: usize) -> Estimate {
        let [area, variance] = self.sum(|mapped| self.part(mapped, class));
        let is_unknown = self.areas[class] > 0.0 && self.size(class) == 0.0;
        if is_unknown { Estimate::new(f64::NAN, f64::NAN) } else { Estimate::new(area, variance) }
    }

    pub fn users(&self, class: usize) -> Estimate {
        let [share, variance] = self.share(class, class);
        Estimate::new(share, variance)
    }

    pub fn producers(&self, class: usize) -> Estimate {
        let ([found, own], [_, all], area) = (
            self.part(class, class),
            self.sum(|mapped| self.part(mapped, class)),
            self.area(class).value.unwrap_or(f64::NAN),
        );
        let share = found / area;
        Estimate::new(share, ((1.0 - share).powi(2) * own + share * share * (all - own).max(0.0)) / (area * area))
    }
}
