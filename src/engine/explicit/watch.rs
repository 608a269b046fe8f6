//! Safety claims, as things to look out for during the search.

use super::StateId;
use super::lanes::{Lanes, Mask};
use crate::model::{Claim, ExprId, Goal, Model, Scope, StepId, StepSet};

/// Where something was first seen.
#[derive(Clone)]
pub struct Sighting {
    pub state: StateId,
    /// For a condition on moves: the step, and the packed next state.
    pub by: Option<(StepId, Vec<u64>)>,
}

/// Faults are watched whether or not a claim asks, since nothing else means anything after one.
pub const FAULTS: usize = 0;

#[derive(Clone, Copy)]
struct Watch {
    /// Its place among the sightings.
    slot: usize,
    condition: ExprId,
    wanted: bool,
}

impl Watch {
    fn lanes(self, lanes: &mut Lanes) -> Mask {
        if self.wanted { lanes.mask(self.condition) } else { !lanes.mask(self.condition) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Among {
    All,
    Initial,
    /// The states that no step changes.
    Stuck,
}

pub struct Watches {
    on_states: Vec<(Among, Watch)>,
    /// By step.
    on_moves: Vec<Vec<Watch>>,
    /// By claim; none for one that cannot be watched.
    slots: Vec<Option<usize>>,
    sightings: Vec<Option<Sighting>>,
}

impl Watches {
    pub fn new(model: &Model, claims: &[&Claim]) -> Self {
        let mut watches = Watches {
            on_states: Vec::new(),
            on_moves: vec![Vec::new(); model.steps.len()],
            slots: Vec::new(),
            sightings: vec![None; claims.len() + 1],
        };
        for check in &model.fault_checks {
            let watch = Watch { slot: FAULTS, condition: check.condition, wanted: true };
            match &check.scope {
                Scope::Initial => watches.on_states.push((Among::Initial, watch)),
                Scope::Reachable => watches.on_states.push((Among::All, watch)),
                Scope::Moves(steps) => watches.watch_moves(steps, watch),
            }
        }
        for (slot, claim) in (1..).zip(claims) {
            let watch = |condition: &ExprId, wanted| Watch { slot, condition: *condition, wanted };
            watches.slots.push(Some(slot));
            match &claim.goal {
                Goal::NoFault => watches.slots[slot - 1] = Some(FAULTS),
                Goal::NoDeadlock { resting } => watches.on_states.push((Among::Stuck, watch(resting, false))),
                Goal::Invariant(condition) => watches.on_states.push((Among::All, watch(condition, false))),
                Goal::Reachable(condition) => watches.on_states.push((Among::All, watch(condition, true))),
                Goal::StepInvariant { steps, condition } => watches.watch_moves(steps, watch(condition, false)),
                _ => watches.slots[slot - 1] = None,
            }
        }
        watches
    }

    fn watch_moves(&mut self, steps: &StepSet, watch: Watch) {
        steps.ones().for_each(|step| self.on_moves[step].push(watch));
    }

    pub fn covers(&self, claim: usize) -> bool {
        self.slots[claim].is_some()
    }

    pub fn sighting(&self, claim: usize) -> Option<&Sighting> {
        self.sightings[self.slots[claim]?].as_ref()
    }

    /// Takes those of the sightings that are in these states, and are the first of their kind.
    pub fn record(&mut self, sightings: &[(usize, Sighting)], states: &std::ops::Range<usize>) {
        for (slot, sighting) in sightings.iter().filter(|(_, sighting)| states.contains(&(sighting.state as usize))) {
            self.sightings[*slot].get_or_insert_with(|| sighting.clone());
        }
    }

    pub fn has_fault(&self) -> bool {
        self.sightings[FAULTS].is_some()
    }

    /// Tells the slot and the lanes of what is seen in a batch, leaving out what has been seen before.
    pub fn look_at_states(&self, lanes: &mut Lanes, initial: bool, stuck: Mask, mut see: impl FnMut(usize, Mask)) {
        for &(among, watch) in self.on_states.iter().filter(|(_, watch)| self.sightings[watch.slot].is_none()) {
            let candidates = match among {
                Among::Initial if !initial => 0,
                Among::Stuck => stuck,
                _ => lanes.all(),
            };
            if candidates != 0 {
                see(watch.slot, candidates & watch.lanes(lanes));
            }
        }
    }

    /// As [`Self::look_at_states`], for the moves that the lanes are set to.
    pub fn look_at_moves(&self, lanes: &mut Lanes, step: StepId, moving: Mask, mut see: impl FnMut(usize, Mask)) {
        for watch in self.on_moves[step].iter().filter(|watch| self.sightings[watch.slot].is_none()) {
            see(watch.slot, moving & watch.lanes(lanes));
        }
    }
}
