//! The part of the transition graph that local searches have asked for so far.

use std::ops::Range;

use super::super::StateId;
use super::super::expand::{Compiled, Expander, Outcome};
use super::super::lanes::{LANES, Lanes, Mask};
use super::super::monitors::Monitors;
use super::super::table::Table;
use crate::budget::Stop;
use crate::engine::AFTER_FAULT;
use crate::model::{ExprId, State, StepId};

/// A fragment is full when its states and moves take this many words.
const MAX_WORDS: usize = 1 << 22;
/// The work of trying a step or a value on a single state, in the units of the breadth-first search.
const STEP_WORK: u64 = 4;
/// The work of evaluating a condition on a single state.
const CONDITION_WORK: u64 = 16;

/// Some reachable states, and all the moves of those that have been expanded.
pub struct Fragment<'a> {
    compiled: &'a Compiled<'a>,
    expander: Expander<'a>,
    /// The model's fault checks.
    monitors: Monitors,
    table: Table,
    /// The number of initial states, which come first in the table.
    pub initial: StateId,
    /// For each state that has been expanded, its range of `moves`.
    expanded: hashbrown::HashMap<StateId, Range<u32>>,
    moves: Vec<(u32, StateId)>,
    /// Whether a state that was looked at fails a fault check. Nothing that was read off it can be trusted then.
    pub has_fault: bool,
    /// The work that has not been charged to a claim yet.
    pub work: u64,
}

impl<'a> Fragment<'a> {
    /// Starts a fragment from a table of the initial states.
    pub fn new(compiled: &'a Compiled<'a>, table: Table) -> Self {
        Fragment {
            compiled,
            expander: Expander::new(compiled),
            monitors: Monitors::new(compiled.model, &[]),
            initial: table.len() as StateId,
            work: table.len() as u64,
            table,
            expanded: Default::default(),
            moves: Vec::new(),
            has_fault: false,
        }
    }

    /// Returns whether no more states should be expanded.
    pub fn is_full(&self) -> bool {
        self.table.len() * (self.compiled.packing.width + 2) + self.moves.len() > MAX_WORDS
    }

    pub fn state(&self, id: StateId) -> State {
        self.compiled.packing.unpack(self.table.state(id))
    }

    /// Returns whether a condition is true in a state.
    pub fn holds(&mut self, condition: ExprId, state: StateId) -> bool {
        self.work += CONDITION_WORK;
        let lanes = &mut self.expander.lanes;
        if lanes.states() != self.table.state(state) {
            lanes.load(self.table.state(state));
        }
        self.check_state(state);
        self.expander.lanes.mask(condition) != 0
    }

    /// Runs the fault checks on the state that is loaded.
    fn check_state(&mut self, state: StateId) {
        let report = |_, lanes: Mask| self.has_fault |= lanes != 0;
        self.monitors.check_states(&mut self.expander.lanes, state < self.initial, 0, report);
    }

    /// Evaluates `measure` on these states, a batch at a time.
    pub fn measure(&mut self, states: &[StateId], mut measure: impl FnMut(&mut Lanes) -> Vec<u32>) -> Vec<u32> {
        let mut values = Vec::new();
        for batch in states.chunks(LANES) {
            self.work += CONDITION_WORK * (4 + batch.len() as u64 / 4);
            let packed = Vec::from_iter(batch.iter().flat_map(|&state| self.table.state(state)).copied());
            self.expander.lanes.load(&packed);
            values.extend(measure(&mut self.expander.lanes));
        }
        values
    }

    /// Returns the moves of a state if it has been expanded, and otherwise none.
    pub fn known_moves(&self, state: StateId) -> impl Iterator<Item = (StepId, StateId)> {
        let range = self.expanded.get(&state).cloned().unwrap_or_default();
        self.moves[range.start as usize..range.end as usize].iter().map(|&(step, to)| (step as StepId, to))
    }

    /// Returns the successors of a state. A state that takes more work than `allowance` gives [`Stop::Paused`].
    pub fn successors(&mut self, state: StateId, allowance: u64) -> Result<Vec<StateId>, Stop> {
        self.compiled.budget.poll()?;
        if !self.expanded.contains_key(&state) {
            self.expand(state, allowance)?;
        }
        let successors = Vec::from_iter(self.known_moves(state).map(|(_, to)| to));
        self.work += STEP_WORK * (1 + successors.len() as u64);
        Ok(successors)
    }

    /// Computes the moves of a state. A fault ends all local searches, and the other engines report it.
    fn expand(&mut self, state: StateId, allowance: u64) -> Result<(), Stop> {
        let Compiled { model, budget, packing, .. } = self.compiled;
        let mut steps = Vec::new();
        let mut successors = Vec::new();
        let mut faulty: Mask = 0;
        let visit = |lanes: &mut Lanes, step: StepId, outcome: Outcome| {
            let Outcome::Moves(moving, next) = outcome else { return Err(AFTER_FAULT) };
            self.monitors.check_moves(lanes, step, moving, |_, lanes| faulty |= lanes);
            steps.push(step as u32);
            successors.extend_from_slice(next);
            Ok(())
        };
        let branches = (allowance / STEP_WORK).min((MAX_WORDS / packing.width) as u64);
        let evaluated = self.expander.lanes.work;
        let expanded = self.expander.allowing(branches, |expander| expander.expand(self.table.state(state), visit));
        let tried = STEP_WORK * (self.expander.branches + (model.steps.len() + successors.len()) as u64);
        // That covers guards of the usual size, but not the large relation of a synchronous model.
        self.work += tried.max(self.expander.lanes.work - evaluated);
        expanded?;
        self.check_state(state);
        if faulty != 0 || self.has_fault {
            return Err(AFTER_FAULT);
        }
        self.table.insert_each(&successors, budget)?;
        let first = self.moves.len() as u32;
        let mut steps = steps.into_iter();
        self.table.find_each(&successors, |_, id| self.moves.extend(steps.next().zip(id)));
        self.expanded.insert(state, first..self.moves.len() as u32);
        Ok(())
    }
}
