//! Moves a set of states over one line of a log: through unlogged steps, and then through the line's own step.
//!
//! This is the subset construction, done lazily as in a regular expression engine. Sets and observations are interned
//! and each result is cached, so a line that comes again in the same situation costs one look-up.

use std::rc::Rc;

use fixedbitset::FixedBitSet;
use hashbrown::{HashMap, HashSet};

use super::Options;
use super::graph::{Graph, GroupId, Groups, Interner, Observation, StateId};
use crate::budget::Stop;
use crate::model::{Model, State};

/// About how many cells of memory one entry of a table takes.
const CELLS_PER_ENTRY: usize = 8;
/// The graph may grow to this many times the states that one search has needed, so that those are not forgotten and
/// expanded again for every line.
const CAPACITY_PER_SEARCH: usize = 3;

/// An index in the sets of a [`Search`].
pub type SetId = usize;
/// An index in the observations of a [`Search`].
pub type ObservationId = usize;

/// Why a line could not be followed, whether or not a path explains it.
pub enum Halt {
    /// More than [`Options::max_states`] states would have to be searched.
    TooManyStates,
    NoInitialState,
    Stopped(Stop),
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Halt::Stopped(stop)
    }
}

/// Some of the states that explain a line with the fewest unlogged steps.
#[derive(Clone, Copy)]
pub struct Nearest {
    pub states: SetId,
    /// The number of those unlogged steps.
    pub gap: usize,
}

/// The operations on sets of states, with their caches.
pub struct Search<'a> {
    pub graph: Graph<'a>,
    options: &'a Options,
    variable_count: usize,
    sets: Interner<Rc<[StateId]>>,
    observations: Interner<Observation>,
    closures: HashMap<SetId, SetId>,
    /// For some states, the lowest one of their strongly connected component under unlogged steps.
    representatives: HashMap<StateId, StateId>,
    /// The closures whose states have representatives.
    condensed: HashSet<SetId>,
    /// Where a line's own step leads from a set, whatever values the line gives, unless that set is much larger.
    moved: HashMap<(SetId, Option<GroupId>), Option<SetId>>,
    images: HashMap<(SetId, ObservationId), SetId>,
    nearest: HashMap<(SetId, ObservationId), Nearest>,
    /// The size of the sets, and of the cached results.
    set_cells: usize,
    observation_cells: usize,
}

impl<'a> Search<'a> {
    pub fn new(model: &'a Model, groups: &'a Groups, options: &'a Options) -> Self {
        Search {
            graph: Graph::new(model, groups, options),
            options,
            variable_count: model.variables.len(),
            sets: Interner::default(),
            observations: Interner::default(),
            closures: HashMap::new(),
            representatives: HashMap::new(),
            condensed: HashSet::new(),
            moved: HashMap::new(),
            images: HashMap::new(),
            nearest: HashMap::new(),
            set_cells: 0,
            observation_cells: 0,
        }
    }

    pub fn members(&self, set: SetId) -> Rc<[StateId]> {
        self.sets[set].clone()
    }

    pub fn intern_set(&mut self, mut members: Vec<StateId>) -> SetId {
        members.sort_unstable();
        members.dedup();
        let size = members.len();
        self.make_room_for(size);
        let (id, is_new) = self.sets.insert_full(members.into());
        self.set_cells += CELLS_PER_ENTRY + if is_new { size / 2 } else { 0 };
        id
    }

    fn make_room_for(&mut self, states: usize) {
        self.graph.capacity = self.graph.capacity.max(CAPACITY_PER_SEARCH * states);
    }

    pub fn intern_observation(&mut self, observation: Observation) -> ObservationId {
        let size = CELLS_PER_ENTRY + 2 * observation.cells.len();
        let (id, is_new) = self.observations.insert_full(observation);
        self.observation_cells += if is_new { size } else { 0 };
        id
    }

    /// Returns whether the observation gives every variable, so that at most one state fits it.
    pub fn is_total(&self, observation: ObservationId) -> bool {
        let cells = &self.observations[observation].cells;
        cells.chunk_by(|(a, _), (b, _)| a == b).count() == self.variable_count
    }

    /// Searches breadth-first along unlogged steps, and shows `visit` each layer with its depth, until it returns a
    /// value.
    fn explore<T>(
        &mut self,
        from: SetId,
        mut visit: impl FnMut(&mut Self, &[StateId], usize) -> Result<Option<T>, Stop>,
    ) -> Result<Option<T>, Halt> {
        let mut layer = self.sets[from].to_vec();
        let mut seen = FixedBitSet::new();
        let mut count = layer.len();
        for depth in 0.. {
            let found = visit(self, &layer, depth)?;
            if found.is_some() || layer.is_empty() || self.options.max_gap == Some(depth) {
                self.make_room_for(count);
                return Ok(found);
            }
            if depth == 0 {
                seen.extend(layer.iter().map(|&state| state as usize));
            }
            for state in std::mem::take(&mut layer) {
                for &next in self.graph.unlogged_successors(state)?.ok_or(Halt::TooManyStates)?.iter() {
                    if !seen.contains(next as usize) {
                        seen.grow_and_insert(next as usize);
                        layer.push(next);
                        count += 1;
                    }
                }
                if count > self.options.max_states {
                    return Err(Halt::TooManyStates);
                }
            }
        }
        Ok(None)
    }

    /// Returns all states to which the allowed unlogged steps lead from a set, with the set itself.
    pub fn closure(&mut self, from: SetId) -> Result<SetId, Halt> {
        if let Some(&known) = self.closures.get(&from) {
            return Ok(known);
        }
        // Sets that meet the same components have the same closure, which is then searched only once.
        let representative = |state| *self.representatives.get(state).unwrap_or(state);
        let roots = self.intern_set(self.sets[from].iter().map(representative).collect());
        let closure = match self.closures.get(&roots) {
            Some(&known) => known,
            None => self.search_closure(roots)?,
        };
        self.closures.extend([(from, closure), (roots, closure)]);
        Ok(closure)
    }

    fn search_closure(&mut self, from: SetId) -> Result<SetId, Halt> {
        let mut all = Vec::new();
        self.explore(from, |_, layer, _| {
            all.extend(layer);
            Ok(None::<()>)
        })?;
        let first_new_set = self.sets.len();
        let closure = self.intern_set(all);
        // Components pay only for a closure that comes again, and say nothing of paths of a bounded length.
        if closure < first_new_set && self.options.max_gap.is_none() && self.condensed.insert(closure) {
            for component in self.graph.components(&self.sets[closure])? {
                let lowest = component.iter().copied().fold(StateId::MAX, StateId::min);
                self.representatives.extend(component.into_iter().map(|state| (state, lowest)));
            }
        }
        Ok(closure)
    }

    /// Returns the states after a line that names these steps and gives no value, unless they are many more than the
    /// sources. Lines that differ only in their values can all be filtered from this set.
    fn moved(&mut self, sources: SetId, steps: Option<GroupId>) -> Result<Option<SetId>, Stop> {
        if let Some(&known) = self.moved.get(&(sources, steps)) {
            return Ok(known);
        }
        let limit = 2 * self.sets[sources].len();
        let found = self.graph.after(&self.sets[sources], &Observation::new(steps, Vec::new()), limit + 1)?;
        let moved = (found.len() <= limit).then(|| self.intern_set(found));
        self.moved.insert((sources, steps), moved);
        Ok(moved)
    }

    /// Returns all states in which the system can be after a line.
    pub fn exact(&mut self, from: SetId, observation: ObservationId) -> Result<SetId, Halt> {
        let sources = self.closure(from)?;
        if let Some(&known) = self.images.get(&(sources, observation)) {
            return Ok(known);
        }
        self.options.budget.poll()?;
        let limit = self.options.max_states;
        let moved = self.moved(sources, self.observations[observation].steps)?;
        let wanted = &self.observations[observation];
        let found = match moved {
            Some(moved) => self.sets[moved].iter().copied().filter(|&to| wanted.fits(self.graph.state(to))).collect(),
            None => self.graph.after(&self.sets[sources], wanted, limit.saturating_add(1))?,
        };
        if found.len() > limit {
            return Err(Halt::TooManyStates);
        }
        let image = self.intern_set(found);
        self.images.insert((sources, observation), image);
        Ok(image)
    }

    /// Returns a few of the states in which the system can be after a line, or `None` if there is none at all.
    pub fn nearest(&mut self, from: SetId, observation: ObservationId) -> Result<Option<Nearest>, Halt> {
        if let Some(&known) = self.nearest.get(&(from, observation)) {
            return Ok(Some(known));
        }
        let limit = if self.is_total(observation) { 1 } else { self.options.tuning.beam.min(self.options.max_states) };
        let nearest = self.explore(from, |search, layer, gap| {
            let found = search.graph.after(layer, &search.observations[observation], limit)?;
            Ok((!found.is_empty()).then(|| Nearest { states: search.intern_set(found), gap }))
        })?;
        self.nearest.extend(nearest.map(|nearest| ((from, observation), nearest)));
        Ok(nearest)
    }

    /// Empties the caches if they are full, and gives the sets that are kept new ids.
    pub fn trim<'s>(&mut self, kept: impl IntoIterator<Item = &'s mut SetId>) {
        let max_set_cells = self.options.tuning.cached_cells.max(CELLS_PER_ENTRY * self.graph.capacity);
        if !self.graph.is_full() && self.set_cells < max_set_cells {
            return;
        }
        let states = |set: SetId| self.sets[set].iter().map(|&state| self.graph.state(state).clone()).collect();
        let kept: Vec<(Vec<State>, _)> = kept.into_iter().map(|set| (states(*set), set)).collect();
        self.graph.clear();
        self.sets.clear();
        self.closures.clear();
        self.representatives.clear();
        self.condensed.clear();
        self.moved.clear();
        self.images.clear();
        self.nearest.clear();
        self.set_cells = 0;
        for (states, set) in kept {
            let members = states.into_iter().map(|state| self.graph.intern(state)).collect();
            *set = self.intern_set(members);
        }
    }

    pub fn has_many_observations(&self) -> bool {
        self.observation_cells >= self.options.tuning.cached_cells
    }

    /// Forgets every observation, so that no id of one is valid any more.
    pub fn clear_observations(&mut self) {
        self.observations.clear();
        self.images.clear();
        self.nearest.clear();
        self.observation_cells = 0;
    }
}
