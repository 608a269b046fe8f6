//! The breadth-first search. Threads expand batches against a table that none of them changes; what was not in it is
//! then added in the batches' order, which is why the numbering does not depend on the threads.

use std::ops::Range;

use rayon::prelude::*;

use super::StateId;
use super::expand::{Expander, Outcome, Pool};
use super::lanes::{LANES, Lanes, Mask, lanes_of};
use super::table::{Recent, Table};
use super::watch::{FAULTS, Sighting, Watches};
use crate::budget::Stop;
use crate::engine::BadStart;
use crate::model::{StepId, Trace};

/// The most states that one thread takes at a time.
const BLOCK: usize = 64 * LANES;
/// A block is made smaller where it would give more words of next states than this.
const BLOCK_WORDS: usize = 1 << 16;
const BLOCKS_PER_THREAD: usize = 4;
/// Next states are looked up once there are this many words of them.
const LOOKUP_WORDS: usize = 1024;

pub struct Search<'a> {
    pub pool: &'a Pool<'a>,
    pub table: Table,
    /// The initial states come first.
    pub initial: usize,
    pub moves: usize,
    /// For each batch that found new states: its first state, and the first new one. That is all that a trace needs.
    origins: Vec<(StateId, StateId)>,
}

/// What expanding one block gave.
#[derive(Default)]
struct Harvest {
    /// Packed next states that were not in the table; some are there twice.
    fresh: Vec<u64>,
    /// For each batch, where its part of `fresh` ends.
    ends: Vec<usize>,
    sightings: Vec<(usize, Sighting)>,
    moves: usize,
}

impl Harvest {
    fn note(&mut self, slot: usize, first: usize, lanes: Mask, by: impl FnOnce(u32) -> Option<(StepId, Vec<u64>)>) {
        if lanes != 0 && self.sightings.iter().all(|(seen, _)| *seen != slot) {
            let lane = lanes.trailing_zeros();
            self.sightings.push((slot, Sighting { state: first as StateId + lane, by: by(lane) }));
        }
    }
}

/// `states` in pieces of `size`.
pub fn pieces(states: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    states.clone().step_by(size).map(move |first| first..states.end.min(first + size))
}

impl<'a> Search<'a> {
    /// Finds the initial states.
    pub fn start(pool: &'a Pool<'a>) -> Result<Result<Self, BadStart>, Stop> {
        let (mut table, mut fault) = (Table::new(&pool.compiled.packing)?, None);
        let ended = pool.with(|expander| {
            expander.start(|lanes: &mut Lanes, _, outcome: Outcome| match outcome {
                Outcome::Moves(_, state) => table.insert_each(state, pool.compiled.budget),
                Outcome::Faults(_, condition) => {
                    fault = Some(BadStart::Fault { inputs: lanes.inputs().to_vec(), condition });
                    Err(Stop::Interrupted)
                }
            })
        });
        match (fault, ended, table.len()) {
            (Some(fault), ..) => Ok(Err(fault)),
            (_, Err(stop), _) => Err(stop),
            (_, _, 0) => Ok(Err(BadStart::NoState)),
            (_, _, initial) => Ok(Ok(Search { pool, table, initial, moves: 0, origins: Vec::new() })),
        }
    }

    fn moves_per_state(&self, expanded: usize) -> usize {
        self.moves / expanded.max(1) + 1
    }

    /// How many states to give a thread at a time, going by the moves of the first `expanded`.
    pub fn block_size(&self, expanded: usize) -> usize {
        let words_per_state = self.moves_per_state(expanded) * self.pool.compiled.packing.width;
        if expanded == 0 { LANES } else { (BLOCK_WORDS / words_per_state).next_multiple_of(LANES).clamp(LANES, BLOCK) }
    }

    /// Runs `work` on a round of blocks from the start of `states`, and takes them off it.
    pub fn round<T: Send>(
        &self,
        states: &mut Range<usize>,
        size: usize,
        work: impl Fn(&mut Expander<'a>, Range<usize>) -> Result<T, Stop> + Sync,
    ) -> Vec<Result<T, Stop>> {
        let taken =
            states.start..states.end.min(states.start + size * BLOCKS_PER_THREAD * rayon::current_num_threads());
        states.start = taken.end;
        let run =
            |block| self.pool.compiled.budget.poll().and_then(|()| self.pool.with(|expander| work(expander, block)));
        if taken.len() <= size {
            vec![run(taken)]
        } else {
            pieces(taken, size).collect::<Vec<_>>().into_par_iter().with_max_len(1).map(run).collect()
        }
    }

    /// Ends early at a fault.
    pub fn run(&mut self, watches: &mut Watches) -> Result<(), Stop> {
        let (compiled, mut level, mut depth) = (self.pool.compiled, 0..self.initial, 0);
        while !level.is_empty() {
            while !level.is_empty() {
                let (mut first, size) = (level.start, self.block_size(level.start));
                for harvest in self.round(&mut level, size, |expander, block| self.harvest(expander, block, watches)) {
                    let harvest = harvest?;
                    for (slot, sighting) in harvest.sightings {
                        watches.sightings[slot].get_or_insert(sighting);
                    }
                    if watches.has_fault() {
                        return Ok(());
                    }
                    self.moves += harvest.moves;
                    let mut start = 0;
                    for end in harvest.ends {
                        self.add(first, &harvest.fresh[start..end])?;
                        (first, start) = (first + LANES, end);
                    }
                }
                compiled
                    .budget
                    .announce(|| format!("{}: {} states, {depth} steps deep", compiled.model.name, self.table.len()));
            }
            (level, depth) = (level.end..self.table.len(), depth + 1);
        }
        Ok(())
    }

    fn add(&mut self, batch: usize, states: &[u64]) -> Result<(), Stop> {
        let known = self.table.len();
        self.table.insert_each(states, self.pool.compiled.budget)?;
        if self.table.len() > known {
            self.origins.push((batch as StateId, known as StateId));
        }
        Ok(())
    }

    fn harvest(&self, expander: &mut Expander<'a>, block: Range<usize>, watches: &Watches) -> Result<Harvest, Stop> {
        let width = self.pool.compiled.packing.width;
        let (mut harvest, mut unsorted) = (Harvest::default(), Vec::new());
        let mut recent =
            Recent::new(self.table.state(block.start as StateId), block.len() * self.moves_per_state(block.start));
        let mut sort = |unsorted: &mut Vec<u64>, fresh: &mut Vec<u64>| {
            recent.drop_repeats(unsorted);
            self.table.find_each(unsorted, |state, id| {
                if id.is_none() {
                    fresh.extend(state.iter().copied());
                }
            });
            unsorted.clear();
        };
        for batch in pieces(block, LANES) {
            let (first, mut changing): (usize, Mask) = (batch.start, 0);
            expander.expand(self.table.states(batch), |lanes: &mut Lanes, step: StepId, outcome: Outcome| {
                let (moving, next) = match outcome {
                    Outcome::Moves(moving, next) => (moving, next),
                    Outcome::Faults(faulty, _) => {
                        harvest.note(FAULTS, first, faulty, |_| None);
                        return Ok(());
                    }
                };
                let next_of =
                    |lane: u32| &next[(moving & !(Mask::MAX << lane)).count_ones() as usize * width..][..width];
                watches.look_at_moves(lanes, step, moving, |slot, seen| {
                    harvest.note(slot, first, seen, |lane| Some((step, next_of(lane).to_vec())))
                });
                harvest.moves += moving.count_ones() as usize;
                if self.pool.compiled.model.steps[step].command.updates.is_empty() {
                    return Ok(());
                }
                for lane in lanes_of(moving & !changing) {
                    changing |=
                        Mask::from(next_of(lane as u32).iter().ne(&lanes.states()[lane * width..][..width])) << lane;
                }
                unsorted.extend_from_slice(next);
                if unsorted.len() >= LOOKUP_WORDS {
                    sort(&mut unsorted, &mut harvest.fresh);
                }
                Ok(())
            })?;
            sort(&mut unsorted, &mut harvest.fresh);
            harvest.ends.push(harvest.fresh.len());
            let stuck = expander.lanes.all() & !changing;
            watches.look_at_states(&mut expander.lanes, first < self.initial, stuck, |slot, seen| {
                harvest.note(slot, first, seen, |_| None)
            });
        }
        Ok(harvest)
    }

    /// The number of states that differ in more than auxiliary variables.
    pub fn count(&self) -> usize {
        let compiled = self.pool.compiled;
        let mut kept = vec![u64::MAX; compiled.packing.width];
        for (field, _) in
            compiled.packing.fields.iter().zip(&compiled.model.variables).filter(|(_, variable)| variable.auxiliary)
        {
            kept[field.word] &= !field.mask();
        }
        if kept.iter().all(|&word| word == u64::MAX) {
            return self.table.len();
        }
        let project = |state: &[u64]| state.iter().zip(&kept).map(|(word, kept)| word & kept).collect::<Vec<u64>>();
        self.table.states(0..self.table.len()).chunks(kept.len()).map(project).collect::<hashbrown::HashSet<_>>().len()
    }

    /// A shortest path from an initial state. It is found even after a limit was reached.
    pub fn path_to(&self, state: StateId) -> (StateId, Vec<(StepId, StateId)>) {
        self.pool.with(|expander| expander.without_limits(|expander| self.walk_back(expander, state)))
    }

    fn walk_back(&self, expander: &mut Expander<'a>, mut state: StateId) -> (StateId, Vec<(StepId, StateId)>) {
        let (width, mut path) = (self.pool.compiled.packing.width, Vec::new());
        while state as usize >= self.initial {
            let first = self.origins[self.origins.partition_point(|&(_, found)| found <= state) - 1].0;
            // This may reach into the next level, whose states come after the parent.
            let batch = first as usize..(state as usize).min(first as usize + LANES);
            let mut parent = (LANES, 0);
            let search = expander.expand(self.table.states(batch), |_: &mut Lanes, step: StepId, outcome: Outcome| {
                if let Outcome::Moves(moving, next) = outcome
                    && let Some((lane, _)) = lanes_of(moving)
                        .zip(next.chunks_exact(width))
                        .find(|(_, next)| *next == self.table.state(state))
                {
                    parent = parent.min((lane, step));
                }
                Ok(())
            });
            assert!(search.is_ok() && parent.0 < LANES, "a state has a parent in the batch that found it");
            path.push((parent.1, state));
            state = first + parent.0 as StateId;
        }
        path.reverse();
        (state, path)
    }

    pub fn trace(&self, start: StateId, moves: &[(StepId, StateId)]) -> Trace {
        let unpacked = |state: StateId| self.pool.compiled.packing.unpack(self.table.state(state));
        let mut trace = Trace::at(unpacked(start));
        moves.iter().for_each(|&(step, state)| trace.push(step, unpacked(state)));
        trace
    }

    pub fn trace_of(&self, sighting: &Sighting) -> Trace {
        let (start, moves) = self.path_to(sighting.state);
        let mut trace = self.trace(start, &moves);
        if let Some((step, next)) = &sighting.by {
            trace.push(*step, self.pool.compiled.packing.unpack(next));
        }
        trace
    }
}
