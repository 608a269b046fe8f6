//! The part of a model's state graph that a log has led to. The reference evaluator expands it on demand.

use std::rc::Rc;

use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use indexmap::IndexSet;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::Options;
use crate::budget::Stop;
use crate::model::{Branch, Change, Command, Evaluator, Model, State, StepId, VarId};

/// How many commands and branches are evaluated between two polls of the budget.
const WORK_PER_POLL: usize = 1024;

/// Numbers the distinct values that are put into it.
pub type Interner<T> = IndexSet<T, DefaultHashBuilder>;
/// An index in the states of a [`Graph`].
pub type StateId = u32;
/// An index in [`Groups::steps`].
pub type GroupId = usize;
/// The group of all steps that can change a state.
pub const ANY_STEP: GroupId = 0;

/// The sets of steps that are followed as one.
pub struct Groups {
    /// The steps of each group.
    pub steps: IndexSet<Vec<StepId>>,
    /// The group of the steps that may have no line.
    pub unlogged: GroupId,
}

/// What one line demands of a move.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Observation {
    /// The steps of which one is taken. With `None`, any one may be, or none.
    pub steps: Option<GroupId>,
    /// The values of some variables after the move, in the order of the variables.
    pub cells: Vec<(VarId, i64)>,
}

impl Observation {
    pub fn new(steps: Option<GroupId>, mut cells: Vec<(VarId, i64)>) -> Self {
        cells.sort_unstable();
        cells.dedup();
        Observation { steps, cells }
    }

    pub fn fits(&self, state: &[i64]) -> bool {
        self.cells.iter().all(|&(var, value)| state[var] == value)
    }

    fn value(&self, var: VarId) -> Option<i64> {
        self.cells.binary_search_by_key(&var, |&(var, _)| var).ok().map(|index| self.cells[index].1)
    }
}

/// The states that were met, and the successors of those that were expanded.
pub struct Graph<'a> {
    evaluator: Evaluator<'a>,
    pub groups: &'a Groups,
    options: &'a Options,
    states: Interner<State>,
    successors: HashMap<(StateId, GroupId), Rc<[StateId]>>,
    /// The groups that had too many successors to list somewhere, such as an `any` over a wide range.
    wide_groups: HashSet<GroupId>,
    /// The number of states up to which successors are listed that may never be needed.
    pub capacity: usize,
    work: usize,
}

impl<'a> Graph<'a> {
    pub fn new(model: &'a Model, groups: &'a Groups, options: &'a Options) -> Self {
        Graph {
            evaluator: Evaluator::new(model),
            groups,
            options,
            states: Interner::default(),
            successors: HashMap::new(),
            wide_groups: HashSet::new(),
            capacity: options.tuning.cached_cells / model.variables.len().max(8),
            work: 0,
        }
    }

    pub fn state(&self, id: StateId) -> &State {
        &self.states[id as usize]
    }

    pub fn intern(&mut self, state: State) -> StateId {
        self.states.insert_full(state).0 as StateId
    }

    /// Returns whether the graph has outgrown its capacity.
    pub fn is_full(&self) -> bool {
        self.states.len() >= self.capacity || self.successors.len() >= 4 * self.capacity
    }

    /// Forgets every state, so that no id is valid any more.
    pub fn clear(&mut self) {
        self.states.clear();
        self.successors.clear();
    }

    /// Counts a piece of work, and polls the budget now and then.
    pub fn spend(&mut self) -> Result<(), Stop> {
        self.work += 1;
        if self.work % WORK_PER_POLL == 1 { self.options.budget.poll() } else { Ok(()) }
    }

    /// Returns the distinct states that fit `wanted` after one of the commands, up to `limit` of them.
    fn evaluate<'c>(
        &mut self,
        commands: impl Iterator<Item = &'c Command>,
        from: &[i64],
        wanted: &Observation,
        limit: usize,
    ) -> Result<Interner<State>, Stop> {
        let evaluator = self.evaluator;
        let mut found = Interner::default();
        for command in commands {
            self.spend()?;
            let visit = |branch| {
                if let Branch::Move { to, .. } = branch
                    && wanted.fits(&to)
                {
                    found.insert(to);
                }
                self.spend().map(|()| found.len() >= limit).map(|is_enough| is_enough.then_some(())).transpose()
            };
            if evaluator.find_towards(command, from, |var| wanted.value(var), visit).transpose()?.is_some() {
                break;
            }
        }
        Ok(found)
    }

    fn evaluate_group(
        &mut self,
        from: StateId,
        group: GroupId,
        wanted: &Observation,
        limit: usize,
    ) -> Result<Interner<State>, Stop> {
        let evaluator = self.evaluator;
        let from = self.state(from).clone();
        // The evaluator prunes by what a command updates, so it would try every branch of one that misses a change.
        let changes = Change::by_updates(&from, wanted.cells.iter().copied());
        let updates_them =
            |command: &&Command| changes.iter().all(|change| command.updates.iter().any(|&(var, _)| var == change.var));
        let commands =
            self.groups.steps[group].iter().filter_map(|&step| evaluator.command_in(step, &from)).filter(updates_them);
        self.evaluate(commands, &from, wanted, limit)
    }

    /// Returns up to `limit` initial states that have the observed values.
    pub fn initial(&mut self, wanted: &Observation, limit: usize) -> Result<Vec<StateId>, Stop> {
        let command = &self.evaluator.model.initial;
        let found = self.evaluate([command].into_iter(), &self.evaluator.origin(), wanted, limit)?;
        Ok(found.into_iter().map(|state| self.intern(state)).collect())
    }

    /// Returns all successors by a group of steps, or `None` if there are more than `limit` and they are not cached.
    fn successors(&mut self, from: StateId, group: GroupId, limit: usize) -> Result<Option<Rc<[StateId]>>, Stop> {
        if let Some(known) = self.successors.get(&(from, group)) {
            return Ok(Some(known.clone()));
        }
        let found = self.evaluate_group(from, group, &Observation::default(), limit.saturating_add(1))?;
        if found.len() > limit {
            self.wide_groups.insert(group);
            return Ok(None);
        }
        let ids: Rc<[StateId]> = found.into_iter().map(|state| self.intern(state)).collect();
        self.successors.insert((from, group), ids.clone());
        Ok(Some(ids))
    }

    /// Returns the successors by unlogged steps, or `None` if there are too many.
    pub fn unlogged_successors(&mut self, from: StateId) -> Result<Option<Rc<[StateId]>>, Stop> {
        self.spend()?;
        self.successors(from, self.groups.unlogged, self.options.max_states)
    }

    /// Splits sorted states, which unlogged steps do not leave, into their strongly connected components.
    pub fn components(&mut self, states: &[StateId]) -> Result<Vec<Vec<StateId>>, Stop> {
        let mut edges = Vec::new();
        for (from, &state) in (0..).zip(states) {
            let successors = self.unlogged_successors(state)?.unwrap_or_default();
            edges.extend(successors.iter().filter_map(|to| Some((from, states.binary_search(to).ok()? as u32))));
        }
        let components = kosaraju_scc(&DiGraph::<(), (), u32>::from_edges(edges));
        Ok(components.iter().map(|nodes| nodes.iter().map(|node| states[node.index()]).collect()).collect())
    }

    /// Returns up to `limit` states in which the observed move from one of `sources` can end.
    pub fn after(&mut self, sources: &[StateId], wanted: &Observation, limit: usize) -> Result<Vec<StateId>, Stop> {
        let mut found = Interner::default();
        if wanted.steps.is_none() {
            found.extend(sources.iter().copied().filter(|&source| wanted.fits(self.state(source))).take(limit));
        }
        let group = wanted.steps.unwrap_or(ANY_STEP);
        for &source in sources {
            if found.len() >= limit {
                break;
            }
            self.spend()?;
            let listed = if self.is_full() || self.wide_groups.contains(&group) {
                self.successors.get(&(source, group)).cloned()
            } else {
                self.successors(source, group, self.options.tuning.max_listed_successors)?
            };
            match listed {
                Some(listed) => found.extend(listed.iter().copied().filter(|&to| wanted.fits(self.state(to)))),
                // The evaluator can go straight to the choices that give the observed values.
                None => {
                    let fitting = self.evaluate_group(source, group, wanted, limit)?;
                    found.extend(fitting.into_iter().map(|state| self.intern(state)));
                }
            }
        }
        Ok(found.into_iter().take(limit).collect())
    }
}
