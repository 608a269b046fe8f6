//! Fair cycles, from strongly connected components (Lichtenstein, Pnueli, 1985).
//!
//! A cycle through a whole component meets everything that any cycle in it can meet, except strong fairness: where a
//! strong step is enabled and never taken, the states that enable it go, and what is left is split again.

use fixedbitset::FixedBitSet;

use super::StateId;
use super::graph::{Graph, POLL_EVERY};
use crate::budget::{Budget, Stop};
use crate::model::{StepId, StepSet};

/// Fairness constraints, in terms of the stored states.
pub struct Demands {
    pub weak: StepSet,
    pub strong: StepSet,
    pub recurring: Vec<Recurring>,
    /// A cycle through the first set passes through the second.
    pub responses: Vec<[FixedBitSet; 2]>,
}

impl Demands {
    /// The responses that a cycle through just these states owes, and lacks.
    pub fn unanswered(&self, visited: &[StateId]) -> impl Iterator<Item = &[FixedBitSet; 2]> {
        self.responses.iter().filter(|pair| {
            pair.each_ref().map(|side| visited.iter().any(|&state| side[state as usize])) == [true, false]
        })
    }
}

/// Something that a cycle has to include.
pub enum Recurring {
    State(FixedBitSet),
    Step(StepSet),
    /// Two states of different classes; each state has its class here.
    Change(Vec<u32>),
}

/// The moves of `using` between states of `within`.
#[derive(Clone, Copy)]
pub struct Subgraph<'a> {
    pub graph: &'a Graph,
    pub within: &'a FixedBitSet,
    pub using: &'a StepSet,
    pub budget: &'a Budget,
}

/// Marks of states whose component is known: the one at hand, or an earlier one.
const AT_HAND: u32 = u32::MAX - 1;
const DONE: u32 = u32::MAX;

impl Subgraph<'_> {
    #[inline]
    pub fn has(&self, (step, to): (StepId, StateId)) -> bool {
        self.using.contains(step) && self.within.contains(to as usize)
    }

    /// Tarjan's algorithm, without recursion. It shows each component that the roots lead to, the first root's last
    /// among its own, while exactly its states are marked [`AT_HAND`].
    fn components(
        &self,
        roots: impl Iterator<Item = usize>,
        marks: &mut [u32],
        mut visit: impl FnMut(&[StateId], &[u32]),
    ) -> Result<(), Stop> {
        // A state's mark is its place on `open`, from 1. A call holds a state, its next move, and the lowest mark seen.
        let (mut open, mut calls, mut entered) = (Vec::<StateId>::new(), Vec::<(StateId, usize, u32)>::new(), 0usize);
        for root in roots {
            let mut entering = (marks[root] == 0).then_some(root as StateId);
            loop {
                if let Some(state) = entering.take() {
                    open.push(state);
                    marks[state as usize] = open.len() as u32;
                    calls.push((state, self.graph.positions(state).start, open.len() as u32));
                    entered += 1;
                    if entered.is_multiple_of(POLL_EVERY) {
                        self.budget.poll()?;
                    }
                }
                let Some((state, next, lowest)) = calls.last_mut() else { break };
                let end = self.graph.positions(*state).end;
                while *next < end && entering.is_none() {
                    let (step, to) = self.graph.get(*next);
                    *next += 1;
                    match marks[to as usize] {
                        _ if !self.has((step, to)) => {}
                        0 => entering = Some(to),
                        mark => *lowest = mark.min(*lowest),
                    }
                }
                if entering.is_some() {
                    continue;
                }
                let (state, lowest) = (*state, *lowest);
                calls.pop();
                if lowest == marks[state as usize] {
                    let component = &open[lowest as usize - 1..];
                    component.iter().for_each(|&member| marks[member as usize] = AT_HAND);
                    visit(component, marks);
                    open.drain(lowest as usize - 1..).for_each(|member| marks[member as usize] = DONE);
                } else if let Some((_, _, above)) = calls.last_mut() {
                    *above = lowest.min(*above);
                }
            }
        }
        Ok(())
    }

    pub fn component_of(&self, state: StateId) -> Result<FixedBitSet, Stop> {
        let mut found = FixedBitSet::with_capacity(self.graph.states());
        self.components([state as usize].into_iter(), &mut self.graph.marks(self.budget)?, |component, marks| {
            if marks[state as usize] == AT_HAND {
                found.extend(component.iter().map(|&member| member as usize));
            }
        })?;
        Ok(found)
    }

    /// The states that lie on a fair cycle.
    pub fn fair_states(&self, demands: &Demands) -> Result<FixedBitSet, Stop> {
        let none = FixedBitSet::with_capacity(self.graph.states());
        let (mut fair, mut undecided, mut marks) = (none.clone(), self.within.clone(), self.graph.marks(self.budget)?);
        let mut tally = Tally::new(self.using.len());
        while !undecided.is_clear() {
            let mut again = none.clone();
            Subgraph { within: &undecided, ..*self }.components(undecided.ones(), &mut marks, |component, marks| {
                let members = component.iter().map(|&state| state as usize);
                tally.clear();
                for &state in component {
                    tally.visit(self.graph, state);
                    let inside =
                        self.graph.moves(state).filter(|&(step, to)| self.using[step] && marks[to as usize] == AT_HAND);
                    inside.for_each(|(step, _)| tally.take(step));
                }
                let is_hopeless = tally.taken().next().is_none()
                    || tally.starved(&demands.weak).any(|step| tally.is_always_enabled(step))
                    || !demands.recurring.iter().all(|recurring| tally.meets(recurring, component));
                let unanswered: Vec<_> = demands.unanswered(component).collect();
                if is_hopeless {
                } else if tally.starved(&demands.strong).next().is_none() && unanswered.is_empty() {
                    fair.extend(members);
                } else {
                    let starves = |(step, _): (StepId, StateId)| demands.strong[step] && !tally.is_taken(step);
                    let asks = |state: usize| unanswered.iter().any(|[asking, _]| asking[state]);
                    again.extend(
                        members.filter(|&state| !asks(state) && !self.graph.moves(state as StateId).any(starves)),
                    );
                }
            })?;
            again.ones().for_each(|state| marks[state] = 0);
            undecided = again;
        }
        Ok(fair)
    }
}

/// Which steps some states enable, and which are taken among them. Clearing costs only what was counted.
pub struct Tally {
    visits: usize,
    /// By step: at how many visits it was enabled, and whether it was taken.
    counts: Vec<(usize, bool)>,
    enabled: Vec<StepId>,
}

impl Tally {
    pub fn new(steps: usize) -> Self {
        Tally { visits: 0, counts: vec![(0, false); steps], enabled: Vec::new() }
    }

    fn clear(&mut self) {
        self.visits = 0;
        self.enabled.drain(..).for_each(|step| self.counts[step] = (0, false));
    }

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

    /// From a state that has been visited.
    pub fn take(&mut self, step: StepId) {
        self.counts[step].1 = true;
    }

    fn is_taken(&self, step: StepId) -> bool {
        self.counts[step].1
    }

    pub fn is_always_enabled(&self, step: StepId) -> bool {
        self.counts[step].0 == self.visits
    }

    fn taken(&self) -> impl Iterator<Item = StepId> {
        self.enabled.iter().copied().filter(|&step| self.is_taken(step))
    }

    /// Those of `steps` that were enabled somewhere, and not taken.
    pub fn starved(&self, steps: &StepSet) -> impl Iterator<Item = StepId> {
        self.enabled.iter().copied().filter(|&step| steps[step] && !self.is_taken(step))
    }

    pub fn meets(&self, recurring: &Recurring, visited: &[StateId]) -> bool {
        match recurring {
            Recurring::State(wanted) => visited.iter().any(|&state| wanted[state as usize]),
            Recurring::Step(wanted) => self.taken().any(|step| wanted[step]),
            Recurring::Change(class) => {
                visited.iter().any(|&state| class[state as usize] != class[visited[0] as usize])
            }
        }
    }
}
