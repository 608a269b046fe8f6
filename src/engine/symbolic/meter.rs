//! The symbolic engine's meter, whose unit of work is a diagram operation that misses the cache.

use super::Tuning;
use crate::budget::Stop;

pub type Meter<'a> = crate::engine::meter::Meter<'a, Tuning>;

impl Meter<'_> {
    /// Charges work, and announces how many nodes there are.
    pub fn spend(&self, work: u64, nodes: usize) -> Result<(), Stop> {
        self.budget.announce(|| format!("{}, {nodes} diagram nodes", self.activity.borrow()));
        self.charge(work)
    }
}
