//! The transition graph of the stored states, in compressed sparse row form.

use std::collections::VecDeque;
use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::StateId;
use super::expand::{Expander, Outcome};
use super::lanes::{LANES, Lanes, lanes_of};
use super::search::{Search, split_range};
use crate::budget::{Budget, Stop};
use crate::model::{StepId, StepSet};

/// The number of states or moves that are processed between two polls of the budget.
pub const POLL_EVERY: usize = 1 << 14;

/// An adjacency list for each state, whose edges are labelled with steps.
pub struct Graph {
    /// The position of each state's first move, followed by the total number of moves.
    starts: Vec<usize>,
    /// The other state of each move, with the step in the bits above `state_bits` if both fit.
    ends: Vec<u32>,
    /// The step of each move if it does not fit in `ends`, and otherwise empty.
    steps: Vec<u32>,
    state_bits: u32,
}

/// Allocates a vector of default values, if the memory limit allows it.
pub fn zeroed<T: Clone + Default>(len: usize, budget: &Budget) -> Result<Vec<T>, Stop> {
    budget.reserve(len * size_of::<T>())?;
    Ok(vec![T::default(); len])
}

impl Graph {
    /// Allocates a graph for the states and moves that the search counted.
    fn allocate(search: &Search) -> Result<Self, Stop> {
        let compiled = search.pool.compiled;
        let states = search.table.len();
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

    /// Returns an empty graph, to be built state by state with [`Self::push`] and [`Self::end_state`].
    pub fn growing() -> Self {
        Graph { starts: vec![0], ends: Vec::new(), steps: Vec::new(), state_bits: u32::BITS }
    }

    /// Adds a move out of the state that is being built.
    pub fn push(&mut self, step: StepId, to: StateId) {
        self.ends.push(to);
        self.steps.push(step as u32);
    }

    /// Finishes the state that is being built, and starts the next.
    pub fn end_state(&mut self) {
        self.starts.push(self.ends.len());
    }

    fn set(&mut self, position: usize, step: StepId, state: StateId) {
        self.ends[position] = (u64::from(state) | (step as u64) << self.state_bits) as u32;
        if let Some(apart) = self.steps.get_mut(position) {
            *apart = step as u32;
        }
    }

    /// Returns the step and the other state of the move at `position`.
    #[inline]
    pub fn get(&self, position: usize) -> (StepId, StateId) {
        let end = u64::from(self.ends[position]);
        let step = self.steps.get(position).map_or(end >> self.state_bits, |&apart| apart.into());
        (step as StepId, (end & !(u64::MAX << self.state_bits)) as StateId)
    }

    /// Returns the positions of a state's moves, for [`Self::get`].
    pub fn positions(&self, state: StateId) -> Range<usize> {
        self.starts[state as usize]..self.starts[state as usize + 1]
    }

    /// Iterates over a state's moves. In a forward graph, those of one step are adjacent.
    #[inline]
    pub fn moves(&self, state: StateId) -> impl Iterator<Item = (StepId, StateId)> + '_ {
        self.positions(state).map(|position| self.get(position))
    }

    /// Returns the number of states.
    pub fn states(&self) -> usize {
        self.starts.len() - 1
    }

    /// Builds the graph by expanding every state again. That is cheaper than storing the moves in every search, since
    /// many need none.
    pub fn forward(search: &Search) -> Result<Self, Stop> {
        let mut graph = Graph::allocate(search)?;
        let compiled = search.pool.compiled;
        let mut left = 0..graph.states();
        let mut state = 0;
        let mut position = 0;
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

    /// Builds the graph of the first states, which have to be expanded. One more state, with no moves, stands for all
    /// the others: it is on no lasso, and the moves to it still show which steps are enabled.
    pub fn of_first(search: &Search, states: usize) -> Result<Self, Stop> {
        let mut graph = Graph::growing();
        let mut left = 0..states;
        while !left.is_empty() {
            let expand = |expander: &mut _, block| moves_of(search, expander, block);
            for block in search.round(&mut left, search.block_size(search.expanded()), expand) {
                let (degrees, moves) = block?;
                let mut moves = moves.into_iter();
                for degree in degrees {
                    moves
                        .by_ref()
                        .take(degree)
                        .for_each(|(step, to)| graph.push(step as StepId, to.min(states as StateId)));
                    graph.end_state();
                }
            }
        }
        graph.end_state();
        Ok(graph)
    }

    /// Builds the transposed graph, which lists each state's predecessors, by a counting sort.
    pub fn reversed(&self, budget: &Budget) -> Result<Self, Stop> {
        let mut reversed = Graph {
            starts: zeroed(self.starts.len(), budget)?,
            ends: zeroed(self.ends.len(), budget)?,
            steps: zeroed(self.steps.len(), budget)?,
            state_bits: self.state_bits,
        };
        for piece in split_range(0..self.ends.len(), POLL_EVERY) {
            budget.poll()?;
            piece.for_each(|position| reversed.starts[self.get(position).1 as usize] += 1);
        }
        for state in 0..self.states() {
            reversed.starts[state + 1] += reversed.starts[state];
        }
        // Each entry is now where a list ends, and moves down to where it starts.
        for piece in split_range(0..self.states(), POLL_EVERY) {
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

    /// Searches breadth first from `seed` by the steps in `using`, and takes what it comes to out of `unreached`.
    pub fn spread(
        &self,
        seed: &FixedBitSet,
        unreached: &mut FixedBitSet,
        using: &StepSet,
        budget: &Budget,
    ) -> Result<(), Stop> {
        let mut expanded = 0usize;
        let mut queue: VecDeque<StateId> = seed.ones().map(|state| state as StateId).collect();
        while let Some(state) = queue.pop_front() {
            for (step, other) in self.moves(state) {
                if unreached[other as usize] && using[step] {
                    unreached.remove(other as usize);
                    queue.push_back(other);
                }
            }
            expanded += 1;
            if expanded.is_multiple_of(POLL_EVERY) {
                budget.poll()?;
                budget.announce(|| format!("following paths, {expanded} states"));
            }
        }
        Ok(())
    }

    /// Allocates a zeroed mark for each state.
    pub fn marks(&self, budget: &Budget) -> Result<Vec<u32>, Stop> {
        zeroed(self.states(), budget)
    }
}

type Moves = Vec<(u32, StateId)>;

/// Expands a block, and returns each state's out-degree and the moves grouped by state.
fn moves_of<'a>(
    search: &Search<'a>,
    expander: &mut Expander<'a>,
    block: Range<usize>,
) -> Result<(Vec<usize>, Moves), Stop> {
    let mut degrees = Vec::new();
    let mut moves = Vec::new();
    let mut branches = Vec::new();
    let mut packed = Vec::new();
    let mut targets = Vec::new();
    for batch in split_range(block, LANES) {
        let mut counts = [0; LANES];
        expander.expand(search.table.states(batch.clone()), |_: &mut Lanes, step: StepId, outcome: Outcome| {
            if let Outcome::Moves(moving, next) = outcome {
                lanes_of(moving).for_each(|lane| counts[lane] += 1);
                branches.push((step as u32, moving));
                packed.extend_from_slice(next);
            }
            Ok(())
        })?;
        search.pool.compiled.represent(&mut packed);
        search.table.find_each(&packed, |_, id| targets.push(id.expect("the search found every next state")));
        packed.clear();
        // The moves came out ordered by step. A counting sort groups them by lane, and so by state.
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
