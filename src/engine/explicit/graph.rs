//! The moves between the stored states, in flat arrays.

use std::ops::Range;

use super::StateId;
use super::expand::{Expander, Outcome};
use super::lanes::{LANES, Lanes, lanes_of};
use super::search::{Search, pieces};
use crate::budget::{Budget, Stop};
use crate::model::StepId;

/// How many states or moves are looked at between two polls of the budget.
pub const POLL_EVERY: usize = 1 << 14;

pub struct Graph {
    /// Where each state's moves start; one more at the end.
    starts: Vec<usize>,
    /// The other state of each move, and above it the step if that fits.
    ends: Vec<u32>,
    /// The steps, if they do not.
    steps: Vec<u32>,
    state_bits: u32,
}

pub fn zeroed<T: Clone + Default>(len: usize, budget: &Budget) -> Result<Vec<T>, Stop> {
    budget.reserve(len * size_of::<T>())?;
    Ok(vec![T::default(); len])
}

impl Graph {
    fn with_room(search: &Search) -> Result<Self, Stop> {
        let (compiled, states) = (search.pool.compiled, search.table.len());
        let bits = |count: usize| usize::BITS - count.leading_zeros();
        let fits = bits(states) + bits(compiled.model.steps.len()) <= u32::BITS;
        let apart = if fits { 0 } else { search.moves };
        compiled.budget.reserve(8 * states + 4 * (search.moves + apart))?;
        Ok(Graph {
            starts: vec![0; states + 1],
            ends: vec![0; search.moves],
            steps: vec![0; apart],
            state_bits: if fits { bits(states) } else { u32::BITS },
        })
    }

    /// One whose states are added in turn, each as its moves and then its end.
    pub fn growing() -> Self {
        Graph { starts: vec![0], ends: Vec::new(), steps: Vec::new(), state_bits: u32::BITS }
    }

    pub fn push(&mut self, step: StepId, to: StateId) {
        self.ends.push(to);
        self.steps.push(step as u32);
    }

    pub fn end_state(&mut self) {
        self.starts.push(self.ends.len());
    }

    fn set(&mut self, position: usize, step: StepId, state: StateId) {
        self.ends[position] = (u64::from(state) | (step as u64) << self.state_bits) as u32;
        if let Some(apart) = self.steps.get_mut(position) {
            *apart = step as u32;
        }
    }

    #[inline]
    pub fn get(&self, position: usize) -> (StepId, StateId) {
        let end = u64::from(self.ends[position]);
        let step = self.steps.get(position).map_or(end >> self.state_bits, |&apart| apart.into());
        (step as StepId, (end & !(u64::MAX << self.state_bits)) as StateId)
    }

    pub fn positions(&self, state: StateId) -> Range<usize> {
        self.starts[state as usize]..self.starts[state as usize + 1]
    }

    /// In a forward graph, the moves of one step are together.
    #[inline]
    pub fn moves(&self, state: StateId) -> impl Iterator<Item = (StepId, StateId)> + '_ {
        self.positions(state).map(|position| self.get(position))
    }

    pub fn states(&self) -> usize {
        self.starts.len() - 1
    }

    /// Expands every state once more. That costs less than it would to keep moves for searches that need none.
    pub fn forward(search: &Search) -> Result<Self, Stop> {
        let (mut graph, compiled) = (Graph::with_room(search)?, search.pool.compiled);
        let (mut left, mut state, mut position) = (0..graph.states(), 0, 0);
        while !left.is_empty() {
            for block in search.round(&mut left, search.block_size(graph.states()), |expander, block| {
                moves_of(search, expander, block)
            }) {
                let (degrees, moves) = block?;
                for degree in degrees {
                    graph.starts[state + 1] = graph.starts[state] + degree;
                    state += 1;
                }
                for (step, to) in moves {
                    graph.set(position, step as StepId, to);
                    position += 1;
                }
            }
            compiled
                .budget
                .announce(|| format!("{}: the moves of {state} of {} states", compiled.model.name, graph.states()));
        }
        Ok(graph)
    }

    /// The same moves, listed by the state that they lead to.
    pub fn reversed(&self, search: &Search) -> Result<Self, Stop> {
        let (mut reversed, budget) = (Graph::with_room(search)?, search.pool.compiled.budget);
        for piece in pieces(0..self.ends.len(), POLL_EVERY) {
            budget.poll()?;
            piece.for_each(|position| reversed.starts[self.get(position).1 as usize] += 1);
        }
        for state in 0..self.states() {
            reversed.starts[state + 1] += reversed.starts[state];
        }
        // Each entry is now where a list ends, and moves down to where it starts.
        for piece in pieces(0..self.states(), POLL_EVERY) {
            budget.poll()?;
            for from in piece {
                for (step, to) in self.moves(from as StateId) {
                    reversed.starts[to as usize] -= 1;
                    reversed.set(reversed.starts[to as usize], step, from as StateId);
                }
            }
        }
        Ok(reversed)
    }

    /// A number for each state, all zero.
    pub fn marks(&self, budget: &Budget) -> Result<Vec<u32>, Stop> {
        zeroed(self.states(), budget)
    }
}

type Moves = Vec<(u32, StateId)>;

/// Each state's number of moves, and the moves state by state.
fn moves_of<'a>(
    search: &Search<'a>,
    expander: &mut Expander<'a>,
    block: Range<usize>,
) -> Result<(Vec<usize>, Moves), Stop> {
    let (mut degrees, mut moves) = (Vec::new(), Vec::new());
    let (mut branches, mut packed, mut targets) = (Vec::new(), Vec::new(), Vec::new());
    for batch in pieces(block, LANES) {
        let mut counts = [0; LANES];
        expander.expand(search.table.states(batch.clone()), |_: &mut Lanes, step: StepId, outcome: Outcome| {
            if let Outcome::Moves(moving, next) = outcome {
                lanes_of(moving).for_each(|lane| counts[lane] += 1);
                branches.push((step as u32, moving));
                packed.extend_from_slice(next);
            }
            Ok(())
        })?;
        search.table.find_each(&packed, |_, id| targets.push(id.expect("the search found every next state")));
        packed.clear();
        let mut total = moves.len();
        let mut cursors = counts.map(|count| {
            total += count;
            total - count
        });
        moves.resize(total, (0, 0));
        let mut found = targets.drain(..);
        for (step, moving) in branches.drain(..) {
            for (lane, target) in lanes_of(moving).zip(&mut found) {
                moves[cursors[lane]] = (step, target);
                cursors[lane] += 1;
            }
        }
        degrees.extend(&counts[..batch.len()]);
    }
    Ok((degrees, moves))
}
