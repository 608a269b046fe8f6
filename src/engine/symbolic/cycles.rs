//! Symbolic fair-cycle detection as a greatest fixpoint (Emerson, Lei, 1986; for strong fairness Kesten, Pnueli, Raviv,
//! 1998).
//!
//! A state on a fair cycle can reach something that meets each obligation, and can be reached from it. Both tests
//! remove whole SCCs at a time and keep the sets regular. Trimming the states that have no predecessor or successor
//! removes one layer at a time, and layers make large diagrams, so it is held back until the rest makes slow progress.

use super::diagram::{Digit, Relation};
use super::fairness::FairnessObligation;
use super::product::{Direction, Moves, Product, ProductState, Region, is_empty};
use crate::budget::Stop;

/// The factor by which the allowance of the search for a whole core grows from one turn to the next.
const TURN_GROWTH: u64 = 2;
/// That search gets this many times the work of the probes.
const WHOLE_SEARCHS_SHARE: u64 = 3;
/// Probes start ever further from the initial states, and after this many begin there again.
const PROBES_PER_SWEEP: u32 = 8;

/// A fair core in the making. Each part of the work leaves it valid, so that the work can be paused.
struct Hull {
    core: Region,
    relations: Vec<Relation>,
    /// The most layers that the next round trims.
    layers: usize,
    /// The parts of this round that are done, and the core as the round's forward pass left it.
    done: usize,
    after_forward: Region,
}

impl Hull {
    fn new(core: Region, relations: Vec<Relation>) -> Self {
        Hull { after_forward: core.clone(), core, relations, layers: 1, done: 0 }
    }
}

impl Product<'_, '_> {
    /// Shrinks `core` to an SCC hull: a subset that keeps all its fair cycles, and from each of whose states every
    /// obligation can be met without leaving it.
    pub fn fair_core(
        &mut self,
        core: Region,
        relations: Vec<Relation>,
        obligations: &[FairnessObligation],
    ) -> Result<Region, Stop> {
        let mut hull = Hull::new(core, relations);
        self.shrink(&mut hull, obligations).map(|()| hull.core)
    }

    /// Returns the fair core of some part of `core`, which is empty only if there is no fair cycle at all.
    ///
    /// Where there are cycles, the whole hull can be far more intricate than what a single state reaches. So the search
    /// for it takes turns with probes of such parts.
    pub fn some_fair_core(
        &mut self,
        core: Region,
        relations: Vec<Relation>,
        obligations: &[FairnessObligation],
    ) -> Result<Region, Stop> {
        let meter = self.system.meter();
        // A probe needs the moves that are on no cycle too, to get to one.
        let moves = Moves::new(self.forest(), &relations)?;
        let mut hull = Hull::new(core, relations);
        let mut allowance = meter.tuning.first_hull;
        let mut random = fastrand::Rng::with_seed(0);
        loop {
            if meter.within(allowance, || self.shrink(&mut hull, obligations))?.is_some() {
                return Ok(hull.core);
            }
            let probes = || self.probe(&hull, moves, obligations, &mut random);
            if let Some(core) = meter.within(allowance / WHOLE_SEARCHS_SHARE, probes)? {
                return Ok(core);
            }
            allowance = allowance.saturating_mul(TURN_GROWTH);
        }
    }

    /// Searches what one state after another reaches, until it finds a fair core or runs out of states. Each state is
    /// one that meets the first obligation. Those near an initial state come first, since they make the simplest trace.
    fn probe(
        &mut self,
        hull: &Hull,
        moves: Moves,
        obligations: &[FairnessObligation],
        random: &mut fastrand::Rng,
    ) -> Result<Region, Stop> {
        let mut starts = hull.core.clone();
        if let Some(first) = obligations.first().filter(|first| first.triggered_in.is_none()) {
            let allowed = self.forest().prune(&mut hull.relations.clone(), &hull.core)?;
            let first = self.pruned(std::slice::from_ref(first), &allowed)?;
            starts = self.where_met(Direction::Backward, &hull.core, &first[0])?;
        }
        for probe in (0..PROBES_PER_SWEEP).cycle() {
            let Some(location) = starts.iter().position(|set| !set.is_empty()) else { break };
            let mut point = self.system.member(&self.system.initial);
            for (digit, value) in Digit::all(point.len()).zip(&mut point) {
                if random.u32(..PROBES_PER_SWEEP.pow(2)) < probe * probe {
                    *value = random.usize(..self.forest().arity(digit)) as u8;
                }
            }
            self.forest().move_into(&starts[location], &mut point);
            let start = self.singleton(&ProductState { location, point })?;
            let reached = self.closure(Direction::Forward, &start, moves, &hull.core)?;
            let core = self.fair_core(reached.clone(), hull.relations.clone(), obligations)?;
            if !is_empty(&core) {
                return Ok(core);
            }
            starts = self.minus(&starts, &reached)?;
        }
        Ok(starts)
    }

    /// Goes on with the rounds of the fixpoint. Each narrows the core by every obligation, first forwards and then
    /// backwards, and then trims it.
    fn shrink(&mut self, hull: &mut Hull, obligations: &[FairnessObligation]) -> Result<(), Stop> {
        loop {
            let allowed = self.forest().prune(&mut hull.relations, &hull.core)?;
            // A move that is on no cycle meets no obligation. Otherwise each such move in a row would cost a round.
            let obligations = self.pruned(obligations, &allowed)?;
            let moves = Moves::new(self.forest(), &hull.relations)?;
            let passes = [Direction::Forward, Direction::Backward]
                .map(|direction| obligations.iter().map(move |it| (direction, it)));
            for (direction, obligation) in passes.into_iter().flatten().skip(hull.done) {
                if is_empty(&hull.core) {
                    return Ok(());
                }
                hull.core = self.narrow(direction, &hull.core, moves, obligation)?;
                hull.done += 1;
                if hull.done == obligations.len() {
                    hull.after_forward = hull.core.clone();
                }
            }
            hull.core = self.trim(hull.core.clone(), moves, hull.layers)?;
            // It is a fair core once the backward pass and the trimming change nothing.
            if hull.core == hull.after_forward || is_empty(&hull.core) {
                return Ok(());
            }
            hull.after_forward = hull.core.clone();
            hull.layers = hull.layers.saturating_mul(2);
            hull.done = 0;
        }
    }

    /// Returns the states of `core` in which the obligation is met: by a visit, or by a move inside `core` that ends
    /// or, in the backward direction, starts there.
    fn where_met(
        &mut self,
        direction: Direction,
        core: &Region,
        obligation: &FairnessObligation,
    ) -> Result<Region, Stop> {
        let mut met = self.and(core, &obligation.met_in)?;
        for move_set in &obligation.met_by {
            if met == *core {
                break;
            }
            let ends = self.ends(direction, move_set, core)?;
            met = self.or(&met, &ends)?;
        }
        Ok(met)
    }

    /// Keeps the states of `core` that do not trigger the obligation, and those that are reached, in this direction,
    /// from where it is met.
    fn narrow(
        &mut self,
        direction: Direction,
        core: &Region,
        moves: Moves,
        obligation: &FairnessObligation,
    ) -> Result<Region, Stop> {
        let exempt = match &obligation.triggered_in {
            Some(trigger) => self.minus(core, &self.spread(trigger))?,
            None => self.constant(false),
        };
        let met = if exempt == *core { core.clone() } else { self.where_met(direction, core, obligation)? };
        if met == *core {
            return Ok(met);
        }
        let connected = self.closure(direction, &met, moves, core)?;
        self.or(&connected, &exempt)
    }

    /// Removes the states that have no predecessor or no successor in `core`, for up to `layers` rounds.
    fn trim(&mut self, mut core: Region, moves: Moves, layers: usize) -> Result<Region, Stop> {
        for _ in 0..layers {
            let entered = self.image(Direction::Forward, &core, moves, &core)?;
            let left = self.image(Direction::Backward, &entered, moves, &entered)?;
            if left == std::mem::replace(&mut core, left.clone()) {
                break;
            }
        }
        Ok(core)
    }
}
