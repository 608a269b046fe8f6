//! Shortest paths in the stored graph, and a short fair loop made of them.

use std::collections::VecDeque;

use hashbrown::HashMap;

use super::StateId;
use super::cycles::{Demands, Recurring, Subgraph, Tally};
use super::graph::POLL_EVERY;
use crate::budget::Stop;
use crate::model::StepId;

pub type Moves = Vec<(StepId, StateId)>;

impl Subgraph<'_> {
    /// A shortest path of at least one move that ends in a wanted move; all the other moves are in the subgraph.
    /// There has to be one.
    pub fn shortest(
        &self,
        from: impl Iterator<Item = StateId>,
        is_wanted: impl Fn(StepId, StateId) -> bool,
    ) -> Result<(StateId, Moves), Stop> {
        let mut queue: VecDeque<StateId> = from.collect();
        let mut came_by: HashMap<StateId, Option<(u32, StateId)>> = queue.iter().map(|&state| (state, None)).collect();
        for expanded in 1usize.. {
            let mut state = queue.pop_front().expect("the sets promise a path");
            if expanded.is_multiple_of(POLL_EVERY) {
                self.budget.poll()?;
            }
            if let Some(last) = self.graph.moves(state).find(|&(step, to)| is_wanted(step, to)) {
                let mut moves = vec![last];
                while let Some((step, before)) = came_by[&state] {
                    moves.push((step as StepId, state));
                    state = before;
                }
                moves.reverse();
                return Ok((state, moves));
            }
            for (step, to) in self.graph.moves(state).filter(|&next| self.has(next)) {
                came_by.entry(to).or_insert_with(|| {
                    queue.push_back(to);
                    Some((step as u32, state))
                });
            }
        }
        unreachable!("the queue ends before the count does")
    }

    /// A fair loop from `start`, where the subgraph is one fair component. It goes to whatever it still owes, and home
    /// again, until it owes nothing there.
    pub fn tour(&self, start: StateId, demands: &Demands) -> Result<Moves, Stop> {
        let (mut moves, mut visited, mut tally) = (Moves::new(), vec![start], Tally::new(self.using.len()));
        tally.visit(self.graph, start);
        loop {
            let here = visited[visited.len() - 1];
            let seek = |is_wanted: &dyn Fn(StepId, StateId) -> bool| {
                self.shortest([here].into_iter(), |step, to| self.has((step, to)) && is_wanted(step, to))
            };
            let (_, leg) =
                if let Some(recurring) = demands.recurring.iter().find(|recurring| !tally.meets(recurring, &visited)) {
                    seek(&|step, to| match recurring {
                        Recurring::State(wanted) => wanted[to as usize],
                        Recurring::Step(wanted) => wanted[step],
                        Recurring::Change(class) => class[to as usize] != class[start as usize],
                    })?
                } else if let Some(owed) = tally.starved(&demands.weak).find(|&step| tally.is_always_enabled(step)) {
                    seek(&|step, to| step == owed || self.graph.moves(to).all(|(step, _)| step != owed))?
                } else if let Some(owed) = tally.starved(&demands.strong).next() {
                    seek(&|step, _| step == owed)?
                } else if let Some([_, answering]) = demands.unanswered(&visited).next() {
                    seek(&|_, to| answering[to as usize])?
                } else if here != start || moves.is_empty() {
                    seek(&|_, to| to == start)?
                } else {
                    return Ok(moves);
                };
            for &(step, to) in &leg {
                tally.take(step);
                tally.visit(self.graph, to);
                visited.push(to);
            }
            moves.extend(leg);
        }
    }
}
