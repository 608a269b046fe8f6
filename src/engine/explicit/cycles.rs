//! Fair-cycle detection by strongly connected components (SCCs), after Lichtenstein and Pnueli (1985).
//!
//! A cycle through a whole SCC meets every constraint that any cycle in it can meet, except strong fairness. Where a
//! strongly fair step is enabled and never taken, the states that enable it are removed, and the rest is decomposed
//! again.

use fixedbitset::FixedBitSet;

use super::StateId;
use super::graph::{Graph, POLL_EVERY};
use crate::budget::{Budget, Stop};
use crate::model::{StepId, StepSet};

/// The fairness constraints that a cycle has to meet, in terms of the stored states.
pub struct Fairness {
    /// The steps under weak fairness (justice).
    pub weak: StepSet,
    /// The steps under strong fairness (compassion).
    pub strong: StepSet,
    pub recurring: Vec<Recurring>,
    /// Streett pairs: a cycle that visits one of the states has to meet the condition.
    pub responses: Vec<(FixedBitSet, Recurring)>,
}

impl Fairness {
    /// Returns the Streett pairs that a cycle violates if it has exactly these states and the steps that were counted.
    pub fn violated_responses(
        &self,
        visited: &[StateId],
        step_counts: &StepCounts,
    ) -> impl Iterator<Item = &(FixedBitSet, Recurring)> {
        self.responses.iter().filter(|(trigger, response)| {
            visited.iter().any(|&state| trigger[state as usize]) && !step_counts.meets(response, visited)
        })
    }
}

/// A Büchi condition: something that every fair cycle includes.
pub enum Recurring {
    /// The cycle visits one of these states.
    State(FixedBitSet),
    /// The cycle takes one of these steps.
    Step(StepSet),
    /// The cycle takes one of these steps, or visits one of these states.
    StepOrState(StepSet, FixedBitSet),
    /// The cycle visits states of two different classes. The vector gives each state's class.
    Change(Vec<u32>),
}

/// A view of a graph that has only the moves of the steps in `using` between the states of `within`.
#[derive(Clone, Copy)]
pub struct Subgraph<'a> {
    pub graph: &'a Graph,
    pub within: &'a FixedBitSet,
    pub using: &'a StepSet,
    pub budget: &'a Budget,
}

/// Marks the states of the SCC that is being visited.
const CURRENT_SCC: u32 = u32::MAX - 1;
/// Marks the states of the SCCs that have been visited.
const DONE: u32 = u32::MAX;

impl Subgraph<'_> {
    /// Returns whether a move out of one of the subgraph's states stays in the subgraph.
    #[inline]
    pub fn has(&self, (step, to): (StepId, StateId)) -> bool {
        self.using.contains(step) && self.within.contains(to as usize)
    }

    /// Runs Tarjan's SCC algorithm (1972), without recursion, on the states that the roots can reach.
    ///
    /// It calls `visit` on each SCC, in reverse topological order, while exactly its states are marked [`CURRENT_SCC`].
    /// A mark of zero means that a state has not been entered.
    fn components(
        &self,
        roots: impl Iterator<Item = usize>,
        marks: &mut [u32],
        mut visit: impl FnMut(&[StateId], &[u32]),
    ) -> Result<(), Stop> {
        // A state's mark is its position on Tarjan's stack, from 1. A call frame holds a state, the position of its
        // next move, and its lowlink.
        let mut stack = Vec::<StateId>::new();
        let mut calls = Vec::<(StateId, usize, u32)>::new();
        let mut entered = 0usize;
        for root in roots {
            let mut entering = (marks[root] == 0).then_some(root as StateId);
            loop {
                if let Some(state) = entering.take() {
                    stack.push(state);
                    marks[state as usize] = stack.len() as u32;
                    calls.push((state, self.graph.positions(state).start, stack.len() as u32));
                    entered += 1;
                    if entered.is_multiple_of(POLL_EVERY) {
                        self.budget.poll()?;
                    }
                }
                let Some((state, next, lowlink)) = calls.last_mut() else { break };
                let end = self.graph.positions(*state).end;
                // Scan the moves up to the first new state. Finished states have marks too high to lower the lowlink.
                while *next < end && entering.is_none() {
                    let (step, to) = self.graph.get(*next);
                    *next += 1;
                    match marks[to as usize] {
                        _ if !self.has((step, to)) => {}
                        0 => entering = Some(to),
                        mark => *lowlink = mark.min(*lowlink),
                    }
                }
                if entering.is_some() {
                    continue;
                }
                // Return from the call. The state is the root of an SCC if it reaches nothing lower on the stack.
                let state = *state;
                let lowlink = *lowlink;
                calls.pop();
                if lowlink == marks[state as usize] {
                    let component = &stack[lowlink as usize - 1..];
                    component.iter().for_each(|&member| marks[member as usize] = CURRENT_SCC);
                    visit(component, marks);
                    stack.drain(lowlink as usize - 1..).for_each(|member| marks[member as usize] = DONE);
                } else if let Some((_, _, caller_lowlink)) = calls.last_mut() {
                    *caller_lowlink = lowlink.min(*caller_lowlink);
                }
            }
        }
        Ok(())
    }

    /// Returns the SCC that contains `state`.
    pub fn component_of(&self, state: StateId) -> Result<FixedBitSet, Stop> {
        let mut found = FixedBitSet::with_capacity(self.graph.states());
        self.components([state as usize].into_iter(), &mut self.graph.marks(self.budget)?, |component, marks| {
            if marks[state as usize] == CURRENT_SCC {
                found.extend(component.iter().map(|&member| member as usize));
            }
        })?;
        Ok(found)
    }

    /// Returns the states that lie on a fair cycle.
    pub fn fair_states(&self, constraints: &Fairness) -> Result<FixedBitSet, Stop> {
        let empty = FixedBitSet::with_capacity(self.graph.states());
        let mut fair = empty.clone();
        let mut undecided = self.within.clone();
        let mut marks = self.graph.marks(self.budget)?;
        let mut step_counts = StepCounts::new(self.using.len());
        while !undecided.is_clear() {
            let mut to_refine = empty.clone();
            Subgraph { within: &undecided, ..*self }.components(undecided.ones(), &mut marks, |component, marks| {
                let members = component.iter().map(|&state| state as usize);
                step_counts.clear();
                for &state in component {
                    step_counts.visit(self.graph, state);
                    let inside = self
                        .graph
                        .moves(state)
                        .filter(|&(step, to)| self.using[step] && marks[to as usize] == CURRENT_SCC);
                    inside.for_each(|(step, _)| step_counts.take(step));
                }
                // No subset of the SCC has a fair cycle if it has no move, or fails weak fairness or a Büchi condition.
                let is_hopeless = step_counts.taken().next().is_none()
                    || step_counts.starved(&constraints.weak).any(|step| step_counts.is_always_enabled(step))
                    || !constraints.recurring.iter().all(|recurring| step_counts.meets(recurring, component));
                let violated: Vec<_> = constraints.violated_responses(component, &step_counts).collect();
                if is_hopeless {
                } else if step_counts.starved(&constraints.strong).next().is_none() && violated.is_empty() {
                    fair.extend(members);
                } else {
                    // A smaller cycle may be fair if it avoids the states that trigger the violated constraints.
                    let starves =
                        |(step, _): (StepId, StateId)| constraints.strong[step] && !step_counts.is_taken(step);
                    let triggers = |state: usize| violated.iter().any(|(trigger, _)| trigger[state]);
                    to_refine.extend(
                        members.filter(|&state| !triggers(state) && !self.graph.moves(state as StateId).any(starves)),
                    );
                }
            })?;
            to_refine.ones().for_each(|state| marks[state] = 0);
            undecided = to_refine;
        }
        Ok(fair)
    }
}

/// Counts which steps are enabled, and which are taken, in the states of a cycle or an SCC.
pub struct StepCounts {
    visits: usize,
    /// For each step, the number of visits at which it was enabled, and whether it was taken.
    counts: Vec<(usize, bool)>,
    /// The steps with a count above zero, so that clearing costs only what was counted.
    enabled: Vec<StepId>,
}

impl StepCounts {
    pub fn new(steps: usize) -> Self {
        StepCounts { visits: 0, counts: vec![(0, false); steps], enabled: Vec::new() }
    }

    fn clear(&mut self) {
        self.visits = 0;
        self.enabled.drain(..).for_each(|step| self.counts[step] = (0, false));
    }

    /// Counts a visit to `state`, and each step that it enables.
    pub fn visit(&mut self, graph: &Graph, state: StateId) {
        self.visits += 1;
        let mut previous = None;
        for (step, _) in graph.moves(state).filter(|&(step, _)| previous.replace(step) != Some(step)) {
            if self.counts[step].0 == 0 {
                self.enabled.push(step);
            }
            self.counts[step].0 += 1;
        }
    }

    /// Records that a step was taken from a visited state.
    pub fn take(&mut self, step: StepId) {
        self.counts[step].1 = true;
    }

    fn is_taken(&self, step: StepId) -> bool {
        self.counts[step].1
    }

    /// Returns whether the step was enabled at every visit.
    pub fn is_always_enabled(&self, step: StepId) -> bool {
        self.counts[step].0 == self.visits
    }

    fn taken(&self) -> impl Iterator<Item = StepId> {
        self.enabled.iter().copied().filter(|&step| self.is_taken(step))
    }

    /// Returns those of `steps` that were enabled at some visit and never taken.
    pub fn starved(&self, steps: &StepSet) -> impl Iterator<Item = StepId> {
        self.enabled.iter().copied().filter(|&step| steps[step] && !self.is_taken(step))
    }

    /// Returns whether the visited states and the steps taken meet the condition.
    pub fn meets(&self, recurring: &Recurring, visited: &[StateId]) -> bool {
        let visits = |wanted: &FixedBitSet| visited.iter().any(|&state| wanted[state as usize]);
        let takes = |wanted: &StepSet| self.taken().any(|step| wanted[step]);
        match recurring {
            Recurring::State(wanted) => visits(wanted),
            Recurring::Step(wanted) => takes(wanted),
            Recurring::StepOrState(steps, states) => takes(steps) || visits(states),
            Recurring::Change(class) => {
                visited.iter().any(|&state| class[state as usize] != class[visited[0] as usize])
            }
        }
    }
}
