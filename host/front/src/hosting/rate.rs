//! A token bucket, which lets a tenant spend ten seconds' requests at once.

use std::time::{Duration, Instant};

const BURST_SECONDS: f64 = 10.0;
/// Opening a session takes several.
const LEAST_BURST: f64 = 10.0;

pub struct Rate {
    per_second: f64,
    saved: f64,
    at: Instant,
}

impl Rate {
    pub fn new(per_minute: u64) -> Self {
        Self { per_second: per_minute as f64 / 60.0, saved: f64::INFINITY, at: Instant::now() }
    }

    /// The error is how long to wait.
    pub fn spend(&mut self, now: Instant) -> Result<(), Duration> {
        let earned = now.saturating_duration_since(self.at).as_secs_f64() * self.per_second;
        (self.saved, self.at) = ((self.saved + earned).min((self.per_second * BURST_SECONDS).max(LEAST_BURST)), now);
        if self.saved < 1.0 {
            return Err(Duration::from_secs_f64((1.0 - self.saved) / self.per_second));
        }
        self.saved -= 1.0;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_followed_by_the_steady_rate() {
        let (mut rate, start) = (Rate::new(120), Instant::now());
        assert_eq!((0..30).filter(|_| rate.spend(start).is_ok()).count(), 20);
        assert_eq!(rate.spend(start), Err(Duration::from_millis(500)));
        assert_eq!((0..30).filter(|_| rate.spend(start + Duration::from_secs(3)).is_ok()).count(), 6);
    }
}
