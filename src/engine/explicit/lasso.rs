//! The parts of a lasso-shaped counterexample: shortest paths in the stored graph, and a short fair cycle made of them.

use std::collections::VecDeque;

use hashbrown::HashMap;

use super::StateId;
use super::cycles::{Fairness, Recurring, StepCounts, Subgraph};
use super::graph::POLL_EVERY;
use crate::budget::Stop;
use crate::model::StepId;

/// A path without its first state, as each step and the state that it leads to.
pub type Moves = Vec<(StepId, StateId)>;

impl Subgraph<'_> {
    /// Finds, breadth first, a shortest path that ends in a wanted move and has all its other moves in the subgraph.
    /// Returns its first state and its moves, of which there is at least one. Such a path has to exist.
    pub fn shortest(
        &self,
        from: impl Iterator<Item = StateId>,
        is_wanted: impl Fn(StepId, StateId) -> bool,
    ) -> Result<(StateId, Moves), Stop> {
        let mut queue: VecDeque<StateId> = from.collect();
        let mut parents: HashMap<StateId, Option<(u32, StateId)>> = queue.iter().map(|&state| (state, None)).collect();
        for expanded in 1usize.. {
            let mut state = queue.pop_front().expect("the sets promise a path");
            if expanded.is_multiple_of(POLL_EVERY) {
                self.budget.poll()?;
            }
            if let Some(last) = self.graph.moves(state).find(|&(step, to)| is_wanted(step, to)) {
                let mut moves = vec![last];
                while let Some((step, before)) = parents[&state] {
                    moves.push((step as StepId, state));
                    state = before;
                }
                moves.reverse();
                return Ok((state, moves));
            }
            for (step, to) in self.graph.moves(state).filter(|&next| self.has(next)) {
                parents.entry(to).or_insert_with(|| {
                    queue.push_back(to);
                    Some((step as u32, state))
                });
            }
        }
        unreachable!("the queue ends before the count does")
    }

    /// Builds a fair cycle through `start`, where the subgraph is one fair SCC.
    ///
    /// It greedily takes a shortest path to an obligation that is not met yet, and returns to `start` when all are. The
    /// way back may incur new obligations, so this repeats until none is left at `start`.
    pub fn fair_cycle(&self, start: StateId, constraints: &Fairness) -> Result<Moves, Stop> {
        let mut moves = Moves::new();
        let mut visited = vec![start];
        let mut step_counts = StepCounts::new(self.using.len());
        step_counts.visit(self.graph, start);
        loop {
            let current = visited[visited.len() - 1];
            let seek = |is_wanted: &dyn Fn(StepId, StateId) -> bool| {
                self.shortest([current].into_iter(), |step, to| self.has((step, to)) && is_wanted(step, to))
            };
            let meet = |recurring: &Recurring| {
                seek(&|step, to| match recurring {
                    Recurring::State(wanted) => wanted[to as usize],
                    Recurring::Step(wanted) => wanted[step],
                    Recurring::StepOrState(steps, states) => steps[step] || states[to as usize],
                    Recurring::Change(class) => class[to as usize] != class[start as usize],
                })
            };
            let (_, leg) = if let Some(recurring) =
                constraints.recurring.iter().find(|recurring| !step_counts.meets(recurring, &visited))
            {
                meet(recurring)?
            } else if let Some(starved_step) =
                step_counts.starved(&constraints.weak).find(|&step| step_counts.is_always_enabled(step))
            {
                // Weak fairness is met by taking the step, or by visiting a state that disables it.
                seek(&|step, to| step == starved_step || self.graph.moves(to).all(|(step, _)| step != starved_step))?
            } else if let Some(starved_step) = step_counts.starved(&constraints.strong).next() {
                seek(&|step, _| step == starved_step)?
            } else if let Some((_, response)) = constraints.violated_responses(&visited, &step_counts).next() {
                meet(response)?
            } else if current != start || moves.is_empty() {
                seek(&|_, to| to == start)?
            } else {
                return Ok(moves);
            };
            for &(step, to) in &leg {
                step_counts.take(step);
                step_counts.visit(self.graph, to);
                visited.push(to);
            }
            moves.extend(leg);
        }
    }
}
