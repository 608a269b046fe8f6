//! Dynamic variable reordering: a system's diagrams are sifted whenever they have doubled in size.

use super::diagram::Sifter;
use super::system::System;
use crate::budget::Stop;
use crate::engine::BadStart;

/// A turn at exploring is longer than the last by one part in this many.
const TURN_GROWTH_SHARE: u64 = 3;
/// Sifting gets at most this many times the work of a turn at exploring.
const SIFTINGS_FACTOR: u64 = 12;
/// Once a system is explored, sifting first gets one part in this many of the work which that took.
const LAST_SIFTINGS_SHARE: u64 = 8;
/// Sifting makes another pass if the last one left at most this many percent of the nodes.
const ANOTHER_PASS_PERCENT: usize = 60;

/// A system that changes its order as it is explored.
pub struct Reordering<'a> {
    pub system: System<'a>,
    /// The factor by which sifting has shrunk the diagrams, over all turns.
    pub gain: f64,
    /// The work of the next turn.
    turn: u64,
    /// The number of nodes above which the diagrams are sifted next.
    threshold: usize,
    /// The sum of the allowances so far.
    granted: u64,
    /// The work of the turns so far.
    used: u64,
}

impl<'a> Reordering<'a> {
    /// Starts with the order and the progress of another system.
    pub fn like(other: &System<'a>) -> Result<Self, Stop> {
        let tuning = other.meter().tuning;
        Ok(Reordering {
            system: other.reordered(&Sifter::new(&other.encoder.forest, &other.progress()))?,
            gain: 1.0,
            turn: tuning.first_sifting,
            threshold: tuning.first_sifted_size,
            granted: 0,
            used: 0,
        })
    }

    /// Takes whole turns until the reachable states are known, or the allowance is spent. What it takes beyond that is
    /// deducted from the next allowance.
    pub fn explore(&mut self, allowance: u64) -> Result<Option<Result<(), BadStart>>, Stop> {
        let meter = self.system.meter();
        self.granted = self.granted.saturating_add(allowance);
        while self.used < self.granted {
            let started = meter.work();
            if !self.sift_if_due()? {
                break;
            }
            self.system.max_product = Some(self.threshold);
            let resumed = meter.work();
            if let Some(explored) = meter.within(self.turn, || self.system.explore())? {
                return Ok(Some(explored));
            }
            self.turn = self.turn.saturating_add((meter.work() - resumed).div_ceil(TURN_GROWTH_SHARE));
            self.used += meter.work() - started;
        }
        Ok(None)
    }

    /// Sifts the diagrams if they have outgrown the threshold. Returns false if that has to wait for more allowance.
    fn sift_if_due(&mut self) -> Result<bool, Stop> {
        let mut sifter = Sifter::new(&self.system.encoder.forest, &self.system.progress());
        let before = sifter.size();
        if before <= self.threshold {
            return Ok(true);
        }
        let allowance = self.turn.saturating_mul(SIFTINGS_FACTOR);
        if self.granted - self.used < allowance.min(sifter.work_per_pass()) {
            return Ok(false);
        }
        sift(&mut sifter, &self.system, allowance)?;
        self.threshold = 2 * before;
        if has_shrunk(before, &sifter, self.system.meter().tuning.sifted_percent) {
            self.system = self.system.reordered(&sifter)?;
            self.gain *= before as f64 / sifter.size() as f64;
            self.threshold = self.system.meter().tuning.first_sifted_size.max(2 * sifter.size());
        }
        Ok(true)
    }
}

/// Returns an explored system in a better order, if sifting finds one that is worth encoding the rules again. The
/// effort is in proportion to `work`, which is what exploring the system took.
pub fn improved<'a>(system: &System<'a>, work: u64) -> Result<Option<System<'a>>, Stop> {
    let meter = system.meter();
    let tuning = meter.tuning;
    if work < tuning.first_sifting || !system.encoder.forest.has_more_nodes(&system.reachable, tuning.first_sifted_size)
    {
        return Ok(None);
    }
    let mut sifter = Sifter::new(&system.encoder.forest, &system.progress());
    let before = sifter.size();
    let allowance = tuning.first_sifting.max(work / LAST_SIFTINGS_SHARE);
    sift(&mut sifter, system, allowance)?;
    // Most orders cannot be improved much, and the widest digits show that early.
    if has_shrunk(before, &sifter, tuning.sifted_percent) && !has_shrunk(before, &sifter, tuning.improved_percent) {
        sift(&mut sifter, system, 2 * allowance)?;
    }
    if !has_shrunk(before, &sifter, tuning.improved_percent) {
        return Ok(None);
    }
    let mut improved = system.reordered(&sifter)?;
    Ok(meter.within(work, || improved.explore())?.map(|_| improved))
}

/// Sifts for as long as passes pay, and the allowance lasts.
fn sift(sifter: &mut Sifter, system: &System, allowance: u64) -> Result<(), Stop> {
    let layout = &system.encoder.layout;
    let passes = || loop {
        let before = sifter.size();
        sifter.sift(|a, b| layout.owner(a) == layout.owner(b))?;
        if !has_shrunk(before, sifter, ANOTHER_PASS_PERCENT) {
            return Ok(());
        }
    };
    system.meter().within(allowance, passes)?;
    Ok(())
}

/// Returns whether the sifter has fewer nodes than `before`, and at most this many percent of them.
fn has_shrunk(before: usize, sifter: &Sifter, percent: usize) -> bool {
    sifter.size() < before && sifter.size() * 100 <= before * percent
}
