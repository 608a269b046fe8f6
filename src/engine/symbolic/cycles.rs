//! Symbolic fair-cycle detection as a greatest fixpoint (Emerson, Lei, 1986; for strong fairness Kesten, Pnueli, Raviv,
//! 1998).
//!
//! A state on a fair cycle can reach something that meets each obligation, and can be reached from it. Both tests
//! remove whole SCCs at a time and keep the sets regular. Trimming the states that have no predecessor or successor
//! removes one layer at a time, and layers make large diagrams, so it is held back until the rest makes slow progress.

use super::Tuning;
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
/// A hull is simplified again once it has changed, and has taken this many times the work of the last time.
const SIMPLIFYING_SHARE: u64 = 16;
/// Closures get at least this many times the work of the last analysis, before the next.
const ANALYSING_SHARE: u64 = 6;

/// A fair core in the making. Each part of the work leaves it valid, so that the work can be paused.
struct Hull {
    core: Region,
    relations: Vec<Relation>,
    /// The most layers that the next round trims.
    layers: usize,
    /// The parts of this round that are done, and the core as the round's forward pass left it.
    done: usize,
    after_forward: Region,
    /// The work that the rounds have spent on trimming.
    trimming_work: u64,
    /// The obligations that every cycle was found to meet, once they have been sought.
    implied: Option<Vec<FairnessObligation>>,
    /// The set that the hull started as. It is more regular than a trimmed one.
    start: Region,
    /// The work that the rounds have spent on closures.
    closures_work: u64,
    /// The work on closures above which the moves are analysed next.
    next_analysis: u64,
}

impl Hull {
    fn new(core: Region, relations: Vec<Relation>) -> Self {
        let after_forward = core.clone();
        Hull {
            start: core.clone(),
            core,
            relations,
            layers: 1,
            done: 0,
            after_forward,
            trimming_work: 0,
            implied: None,
            closures_work: 0,
            next_analysis: 0,
        }
    }

    /// Returns whether the fixpoint has been slow enough for another look at the structure of the moves.
    fn wants_analysis(&self, tuning: &Tuning) -> bool {
        self.closures_work > self.next_analysis.max(tuning.plain_closures)
            || self.implied.is_none() && self.trimming_work > tuning.plain_trimming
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
    /// backwards, and then trims it. A slow round is interrupted to simplify the hull, or to analyse its moves.
    fn shrink(&mut self, hull: &mut Hull, all_obligations: &[FairnessObligation]) -> Result<(), Stop> {
        let meter = self.system.meter();
        loop {
            if hull.wants_analysis(&meter.tuning) {
                self.analyse(hull)?;
            }
            let started = meter.work();
            let mut obligations = self.simplify(hull, all_obligations)?;
            obligations.splice(0..0, hull.implied.iter().flatten().cloned());
            let moves = Moves::new(self.forest(), &hull.relations)?;
            let simplified = hull.core.clone();
            let next_simplification = meter.work() + SIMPLIFYING_SHARE * (meter.work() - started);
            let is_stale = |hull: &Hull| {
                hull.core != simplified && meter.work() > next_simplification || hull.wants_analysis(&meter.tuning)
            };
            while hull.done < 2 * obligations.len() && !is_empty(&hull.core) && !is_stale(hull) {
                let direction = if hull.done < obligations.len() { Direction::Forward } else { Direction::Backward };
                let started = meter.work();
                hull.core = self.narrow(direction, &hull.core, moves, &obligations[hull.done % obligations.len()])?;
                hull.done += 1;
                if hull.done == obligations.len() {
                    hull.after_forward = hull.core.clone();
                }
                hull.closures_work += meter.work() - started;
            }
            if is_empty(&hull.core) {
                return Ok(());
            }
            if hull.done < 2 * obligations.len() {
                continue;
            }
            let started = meter.work();
            hull.core = self.trim(hull.core.clone(), moves, hull.layers)?;
            hull.trimming_work += meter.work() - started;
            // It is a fair core once the backward pass and the trimming change nothing.
            if hull.core == hull.after_forward || is_empty(&hull.core) {
                return Ok(());
            }
            hull.after_forward = hull.core.clone();
            hull.layers = hull.layers.saturating_mul(2);
            hull.done = 0;
        }
    }

    /// Adds the obligations that every cycle meets, the first time. Later on, it removes the cases of frozen digits
    /// that have no cycle.
    fn analyse(&mut self, hull: &mut Hull) -> Result<(), Stop> {
        let meter = self.system.meter();
        let started = meter.work();
        if hull.implied.is_none() {
            let implied = self.implied_obligations(&hull.relations, &hull.core)?;
            if !implied.is_empty() {
                if hull.trimming_work > meter.tuning.plain_trimming {
                    hull.core = hull.start.clone();
                    hull.layers = 1;
                }
                hull.done = 0;
            }
            hull.implied = Some(implied);
        } else {
            hull.core = self.without_settling_cases(&hull.core, &hull.relations)?;
        }
        let pause = (ANALYSING_SHARE * (meter.work() - started)).max(hull.closures_work / 2);
        hull.next_analysis = hull.closures_work + pause;
        Ok(())
    }

    /// Does what needs no fixpoint: drops the moves that pruning rules out, and the states that trigger an obligation
    /// which nothing is left to meet. Returns the obligations without those moves.
    fn simplify(
        &mut self,
        hull: &mut Hull,
        obligations: &[FairnessObligation],
    ) -> Result<Vec<FairnessObligation>, Stop> {
        loop {
            let allowed = self.forest().prune(&mut hull.relations, &hull.core)?;
            // A move that is on no cycle meets no obligation. Otherwise each such move in a row would cost a round.
            let pruned = self.pruned(obligations, &allowed)?;
            let before = hull.core.clone();
            if hull.relations.is_empty() {
                hull.core = self.constant(false);
            }
            for obligation in pruned.iter().filter(|obligation| obligation.has_no_move()) {
                if is_empty(&self.and(&hull.core, &obligation.met_in)?) {
                    hull.core = self.exempt(&hull.core, obligation)?;
                }
            }
            if hull.core == before || is_empty(&hull.core) {
                return Ok(pruned);
            }
        }
    }

    /// Returns the states of `core` that do not trigger the obligation.
    fn exempt(&mut self, core: &Region, obligation: &FairnessObligation) -> Result<Region, Stop> {
        match &obligation.triggered_in {
            Some(trigger) => self.minus(core, &self.spread(trigger)),
            None => Ok(self.constant(false)),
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
        let exempt = self.exempt(core, obligation)?;
        let met = if exempt == *core { core.clone() } else { self.where_met(direction, core, obligation)? };
        if met == *core {
            return Ok(met);
        }
        let connected = self.closure(direction, &met, moves, core)?;
        self.or(&connected, &exempt)
    }

    /// Removes the states that have no predecessor or no successor in `core`, for up to `layers` rounds.
    pub fn trim(&mut self, mut core: Region, moves: Moves, layers: usize) -> Result<Region, Stop> {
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
