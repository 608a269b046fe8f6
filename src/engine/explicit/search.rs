//! Parallel breadth-first search with a deterministic numbering of the states.
//!
//! A *batch* is up to 64 states that are expanded together, and a *block* is the batches that one thread takes at a
//! time. Threads expand blocks against a table that none of them changes. The new states are then inserted in the order
//! of the batches, so their numbers do not depend on the threads.

use std::ops::Range;

use rayon::prelude::*;

use super::StateId;
use super::expand::{Expander, Outcome, Pool};
use super::lanes::{LANES, Lanes, Mask, lanes_of};
use super::monitors::{Detection, FAULTS, Monitors};
use super::table::{Recent, Table};
use crate::budget::Stop;
use crate::engine::BadStart;
use crate::engine::Effort;
use crate::model::StepId;

/// The most states that one thread takes at a time.
const BLOCK: usize = 64 * LANES;
/// A block is made smaller if its successors would take more words than this.
const BLOCK_WORDS: usize = 1 << 16;
const BLOCKS_PER_THREAD: usize = 4;
/// Successors are looked up in the table once this many words of them are waiting.
const LOOKUP_WORDS: usize = 1024;

/// A search is closing in once it has expanded this many states for each one that waits.
const CLOSING_IN_SHARE: usize = 3;

/// The work of trying one value of a choice. The unit is one move of a state that takes one word.
const BRANCH_WORK: u64 = 4;
/// The work of storing one word of a new state.
const STORED_WORD_WORK: u64 = 4;
/// With more words of states than this, the table outgrows the processor's caches and costs this many times as much.
const CACHED_WORDS: usize = 1 << 16;
const UNCACHED_FACTOR: u64 = 2;
/// The fixed work of a batch.
const BATCH_WORK: u64 = 16;
/// The batches before this one are charged nothing for their expressions.
const FIRST_MEASURED_BATCH: u64 = 4;

/// A breadth-first search of the reachable states, which can be paused between batches.
pub struct Search<'a> {
    pub pool: &'a Pool<'a>,
    pub table: Table,
    /// The number of initial states, which come first in the table.
    pub initial: usize,
    /// The number of moves out of the states that have been expanded.
    pub moves: usize,
    /// For each batch that discovered states, its first state and the first one that it discovered. Traces are
    /// reconstructed from these.
    pub origins: Vec<(StateId, StateId)>,
    /// The states of the current breadth-first level that are not expanded yet.
    level: Range<usize>,
    depth: usize,
    pub work: u64,
    /// The number of batches that have been added.
    batches: u64,
    /// The work of evaluating the expressions on one batch, as it was last measured.
    evaluation_work: u64,
}

/// The result of expanding one block.
#[derive(Default)]
struct BlockResult {
    /// The packed successors that were not in the table, possibly with duplicates.
    fresh: Vec<u64>,
    batches: Vec<Batch>,
    /// The first detection in the block for each monitor slot.
    detections: Vec<(usize, Detection)>,
    /// The reason that the rest of the block was not expanded, if it was not.
    stop: Option<Stop>,
}

/// The result of expanding one batch.
struct Batch {
    states: Range<usize>,
    /// The batch's range of [`BlockResult::fresh`].
    fresh: Range<usize>,
    moves: usize,
    branches: u64,
}

impl BlockResult {
    /// Records the lowest of `lanes` as the slot's detection, unless it has one. `first` is the state in lane 0.
    fn note(&mut self, slot: usize, first: usize, lanes: Mask, by: impl FnOnce(u32) -> Option<(StepId, Vec<u64>)>) {
        if lanes != 0 && self.detections.iter().all(|(seen, _)| *seen != slot) {
            let lane = lanes.trailing_zeros();
            self.detections.push((slot, Detection { state: first as StateId + lane, by: by(lane) }));
        }
    }
}

/// Splits a range into consecutive ranges of at most `size`.
pub fn split_range(states: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    states.clone().step_by(size).map(move |first| first..states.end.min(first + size))
}

impl<'a> Search<'a> {
    /// Enumerates the initial states, or returns [`Stop::Paused`] if that takes more work than `allowance`.
    pub fn start(pool: &'a Pool<'a>, allowance: u64) -> Result<Result<Self, BadStart>, Stop> {
        let compiled = pool.compiled;
        let mut fault = None;
        let mut table = Table::new(&compiled.packing);
        let mut stored = Vec::new();
        let visit = |lanes: &mut Lanes, _, outcome: Outcome| match outcome {
            Outcome::Moves(_, state) => {
                if table.len().is_multiple_of(BLOCK) {
                    compiled.budget.announce(|| format!("{}: {} initial states", compiled.model.name, table.len()));
                }
                stored.clear();
                stored.extend_from_slice(state);
                compiled.represent(&mut stored);
                table.insert_each(&stored, compiled.budget)
            }
            Outcome::Faults(_, condition) => {
                fault = Some(BadStart::Fault { inputs: lanes.inputs().to_vec(), condition });
                Err(Stop::Interrupted)
            }
        };
        let branch_work = BRANCH_WORK + compiled.model.variables.len() as u64 + compiled.representing_work();
        let ended = pool.with(|expander| expander.allowing(allowance / branch_work, |expander| expander.start(visit)));
        match (fault, ended, table.len()) {
            (Some(fault), ..) => Ok(Err(fault)),
            (_, Err(stop), _) => Err(stop),
            (_, _, 0) => Ok(Err(BadStart::NoState)),
            (_, _, initial) => {
                let origins = Vec::new();
                let level = 0..initial;
                Ok(Ok(Search {
                    pool,
                    table,
                    initial,
                    moves: 0,
                    origins,
                    level,
                    depth: 0,
                    work: 0,
                    batches: 0,
                    evaluation_work: 0,
                }))
            }
        }
    }

    /// Returns the work so far, and the depth of the deepest level that has a state.
    pub fn effort(&self) -> Effort {
        let depth = if self.level.is_empty() { self.depth.saturating_sub(1) } else { self.depth };
        Effort { work: self.work, stored: self.table.len(), depth: Some(depth) }
    }

    /// Returns the number of states whose successors are all stored. They come first in the table.
    pub fn expanded(&self) -> usize {
        self.level.start
    }

    /// Returns the mean work for each expanded state, rounded up.
    pub fn work_per_state(&self) -> u64 {
        self.work / self.level.start.max(1) as u64 + 1
    }

    /// Returns whether the states that wait to be expanded are few beside those that have been. While the levels grow
    /// fast, they are most.
    pub fn is_closing_in(&self) -> bool {
        (self.table.len() - self.level.start) * CLOSING_IN_SHARE <= self.level.start
    }

    /// Returns the mean number of moves out of an expanded state, rounded up.
    pub fn mean_moves(&self) -> u64 {
        self.moves_per_state(self.level.start) as u64
    }

    fn moves_per_state(&self, expanded: usize) -> usize {
        self.moves / expanded.max(1) + 1
    }

    /// Returns how many states to give a thread at a time, judging by the moves of the first `expanded` states.
    pub fn block_size(&self, expanded: usize) -> usize {
        let words_per_state = self.moves_per_state(expanded) * self.pool.compiled.packing.width;
        if expanded == 0 { LANES } else { (BLOCK_WORDS / words_per_state).next_multiple_of(LANES).clamp(LANES, BLOCK) }
    }

    /// Takes a few blocks for each thread off the front of `states`, runs `work` on them in parallel, and returns the
    /// results in order.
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
            split_range(taken, size).collect::<Vec<_>>().into_par_iter().with_max_len(1).map(run).collect()
        }
    }

    /// Searches until every state is expanded, a fault is found, or the work exceeds `allowance`. It pauses between two
    /// batches, at a point that does not depend on the threads.
    pub fn run(&mut self, monitors: &mut Monitors, allowance: u64) -> Result<(), Stop> {
        let compiled = self.pool.compiled;
        let branches = allowance.saturating_sub(self.work) / BRANCH_WORK;
        while !self.level.is_empty() {
            // States that the allowance will not cover would be expanded for nothing.
            let affordable = allowance.checked_sub(self.work).ok_or(Stop::Paused)? / self.work_per_state();
            let affordable = (affordable.min(self.level.len() as u64) as usize + 1).next_multiple_of(LANES);
            let mut left = self.level.start..self.level.end.min(self.level.start + affordable);
            let size = self.block_size(self.level.start);
            let results = self.round(&mut left, size, |expander, block| {
                Ok(expander.allowing(branches, |expander| self.expand_block(expander, block, monitors)))
            });
            // Merge on one thread and in order, which is what makes the numbering deterministic.
            for result in results {
                let result = result?;
                for batch in &result.batches {
                    if self.work > allowance {
                        return Err(Stop::Paused);
                    }
                    monitors.record(&result.detections, &batch.states);
                    if monitors.has_fault() {
                        return Ok(());
                    }
                    self.measure_evaluation(batch, monitors);
                    self.add(batch, &result.fresh[batch.fresh.clone()])?;
                }
                result.stop.map_or(Ok(()), Err)?;
            }
            let name = &compiled.model.name;
            let states = self.table.len();
            compiled.budget.announce(|| format!("{name}: {states} states, {} steps deep", self.depth));
            if self.level.is_empty() {
                (self.level, self.depth) = (self.level.end..states, self.depth + 1);
            }
        }
        Ok(())
    }

    /// Now and then, expands a batch again to count the work of its expressions. Counting that of every batch would
    /// depend on the threads, since monitors that have fired are switched off only between rounds.
    fn measure_evaluation(&mut self, batch: &Batch, monitors: &Monitors) {
        self.batches += 1;
        if self.batches.is_power_of_two() && self.batches >= FIRST_MEASURED_BATCH {
            self.evaluation_work = self.pool.with(|expander| {
                let before = expander.lanes.work;
                self.expand_block(expander, batch.states.clone(), monitors);
                expander.lanes.work - before
            });
        }
    }

    /// Inserts a batch's successors into the table, and charges its work.
    fn add(&mut self, batch: &Batch, states: &[u64]) -> Result<(), Stop> {
        let compiled = self.pool.compiled;
        let known = self.table.len();
        self.table.insert_each(states, compiled.budget)?;
        if self.table.len() > known {
            self.origins.push((batch.states.start as StateId, known as StateId));
        }
        (self.moves, self.level.start) = (self.moves + batch.moves, batch.states.end);
        let model = compiled.model;
        let width = compiled.packing.width;
        let accesses =
            (batch.moves * width.div_ceil(2)) as u64 + STORED_WORD_WORK * ((self.table.len() - known) * width) as u64;
        self.work += BATCH_WORK
            + self.evaluation_work
            + (model.steps.len() + model.variables.len()) as u64
            + BRANCH_WORK * batch.branches
            + compiled.representing_work() * batch.moves as u64
            + accesses * if known * width > CACHED_WORDS { UNCACHED_FACTOR } else { 1 };
        Ok(())
    }

    /// Expands a block and runs the monitors on it. It only reads the table, so threads can do this side by side.
    fn expand_block(&self, expander: &mut Expander<'a>, block: Range<usize>, monitors: &Monitors) -> BlockResult {
        let width = self.pool.compiled.packing.width;
        let mut result = BlockResult::default();
        let mut pending = Vec::new();
        let mut recent =
            Recent::new(self.table.state(block.start as StateId), block.len() * self.moves_per_state(block.start));
        // Moves the pending successors that are not in the table to `fresh`.
        let mut flush = |pending: &mut Vec<u64>, fresh: &mut Vec<u64>| {
            self.pool.compiled.represent(pending);
            recent.drop_repeats(pending);
            self.table.find_each(pending, |state, id| {
                if id.is_none() {
                    fresh.extend(state.iter().copied());
                }
            });
            pending.clear();
        };
        for batch in split_range(block, LANES) {
            let first = batch.start;
            let mut changing: Mask = 0;
            let fresh_start = result.fresh.len();
            let mut moves = 0;
            let expanded = expander.expand(
                self.table.states(batch.clone()),
                |lanes: &mut Lanes, step: StepId, outcome: Outcome| {
                    let (moving, next) = match outcome {
                        Outcome::Moves(moving, next) => (moving, next),
                        Outcome::Faults(faulty, _) => {
                            result.note(FAULTS, first, faulty, |_| None);
                            return Ok(());
                        }
                    };
                    // Successors are stored densely, so a lane's index is the number of moving lanes below it.
                    let next_of =
                        |lane: u32| &next[(moving & !(Mask::MAX << lane)).count_ones() as usize * width..][..width];
                    monitors.check_moves(lanes, step, moving, |slot, seen| {
                        result.note(slot, first, seen, |lane| Some((step, next_of(lane).to_vec())))
                    });
                    moves += moving.count_ones() as usize;
                    if self.pool.compiled.model.steps[step].command.updates.is_empty() {
                        return Ok(());
                    }
                    // The deadlock check needs to know which states have a move that changes them.
                    for lane in lanes_of(moving & !changing) {
                        changing |=
                            Mask::from(next_of(lane as u32).iter().ne(&lanes.states()[lane * width..][..width]))
                                << lane;
                    }
                    pending.extend_from_slice(next);
                    if pending.len() >= LOOKUP_WORDS {
                        flush(&mut pending, &mut result.fresh);
                    }
                    Ok(())
                },
            );
            if expanded.is_err() {
                return BlockResult { stop: expanded.err(), ..result };
            }
            flush(&mut pending, &mut result.fresh);
            let fresh = fresh_start..result.fresh.len();
            let branches = expander.branches;
            result.batches.push(Batch { states: batch, fresh, moves, branches });
            let stuck = expander.lanes.all() & !changing;
            monitors.check_states(&mut expander.lanes, first < self.initial, stuck, |slot, seen| {
                result.note(slot, first, seen, |_| None)
            });
        }
        result
    }

    /// Counts the states, taking those that differ only in auxiliary variables as one.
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
}
