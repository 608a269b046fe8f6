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
use crate::model::StepId;

/// The most states that one thread takes at a time.
const BLOCK: usize = 64 * LANES;
/// A block is made smaller where it would give more words of next states than this.
const BLOCK_WORDS: usize = 1 << 16;
const BLOCKS_PER_THREAD: usize = 4;
/// Next states are looked up once there are this many words of them.
const LOOKUP_WORDS: usize = 1024;

/// Work, in moves of a state of one word: of trying one value of a choice, of storing a word, and of a batch itself.
const BRANCH_WORK: u64 = 4;
const STORED_WORD_WORK: u64 = 4;
const BATCH_WORK: u64 = 16;

pub struct Search<'a> {
    pub pool: &'a Pool<'a>,
    pub table: Table,
    /// The initial states come first.
    pub initial: usize,
    pub moves: usize,
    /// For each batch that found new states: its first state, and the first new one. That is all that a trace needs.
    pub origins: Vec<(StateId, StateId)>,
    /// What is left of the level being expanded.
    level: Range<usize>,
    depth: usize,
    pub work: u64,
}

/// What expanding one block gave.
#[derive(Default)]
struct Harvest {
    /// Packed next states that were not in the table; some are there twice.
    fresh: Vec<u64>,
    batches: Vec<Batch>,
    sightings: Vec<(usize, Sighting)>,
    /// Why the block's other batches are missing.
    stop: Option<Stop>,
}

struct Batch {
    states: Range<usize>,
    /// Its part of the harvest.
    fresh: Range<usize>,
    moves: usize,
    branches: u64,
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
    /// Finds the initial states, unless that is more work than is allowed.
    pub fn start(pool: &'a Pool<'a>, allowance: u64) -> Result<Result<Self, BadStart>, Stop> {
        let (compiled, mut fault) = (pool.compiled, None);
        let mut table = Table::new(&compiled.packing);
        let visit = |lanes: &mut Lanes, _, outcome: Outcome| match outcome {
            Outcome::Moves(_, state) => {
                if table.len().is_multiple_of(BLOCK) {
                    compiled.budget.announce(|| format!("{}: {} initial states", compiled.model.name, table.len()));
                }
                table.insert_each(state, compiled.budget)
            }
            Outcome::Faults(_, condition) => {
                fault = Some(BadStart::Fault { inputs: lanes.inputs().to_vec(), condition });
                Err(Stop::Interrupted)
            }
        };
        let branch_work = BRANCH_WORK + compiled.model.variables.len() as u64;
        let ended = pool.with(|expander| expander.allowing(allowance / branch_work, |expander| expander.start(visit)));
        match (fault, ended, table.len()) {
            (Some(fault), ..) => Ok(Err(fault)),
            (_, Err(stop), _) => Err(stop),
            (_, _, 0) => Ok(Err(BadStart::NoState)),
            (_, _, initial) => {
                let (origins, level) = (Vec::new(), 0..initial);
                Ok(Ok(Search { pool, table, initial, moves: 0, origins, level, depth: 0, work: 0 }))
            }
        }
    }

    pub fn work_per_state(&self) -> u64 {
        self.work / self.level.start.max(1) as u64 + 1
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

    /// Ends early at a fault. It pauses between two batches, so where it does depends on no thread.
    pub fn run(&mut self, watches: &mut Watches, allowance: u64) -> Result<(), Stop> {
        let (compiled, branches) = (self.pool.compiled, allowance.saturating_sub(self.work) / BRANCH_WORK);
        while !self.level.is_empty() {
            let (mut left, size) = (self.level.clone(), self.block_size(self.level.start));
            let harvests = self.round(&mut left, size, |expander, block| {
                Ok(expander.allowing(branches, |expander| self.harvest(expander, block, watches)))
            });
            for harvest in harvests {
                let harvest = harvest?;
                for batch in &harvest.batches {
                    if self.work > allowance {
                        return Err(Stop::Paused);
                    }
                    watches.record(&harvest.sightings, &batch.states);
                    if watches.has_fault() {
                        return Ok(());
                    }
                    self.add(batch, &harvest.fresh[batch.fresh.clone()])?;
                }
                harvest.stop.map_or(Ok(()), Err)?;
            }
            let (name, states) = (&compiled.model.name, self.table.len());
            compiled.budget.announce(|| format!("{name}: {states} states, {} steps deep", self.depth));
            if self.level.is_empty() {
                (self.level, self.depth) = (self.level.end..states, self.depth + 1);
            }
        }
        Ok(())
    }

    fn add(&mut self, batch: &Batch, states: &[u64]) -> Result<(), Stop> {
        let (compiled, known) = (self.pool.compiled, self.table.len());
        self.table.insert_each(states, compiled.budget)?;
        if self.table.len() > known {
            self.origins.push((batch.states.start as StateId, known as StateId));
        }
        (self.moves, self.level.start) = (self.moves + batch.moves, batch.states.end);
        let (model, width) = (compiled.model, compiled.packing.width);
        self.work += BATCH_WORK
            + (model.steps.len() + model.variables.len() + batch.moves * width.div_ceil(2)) as u64
            + BRANCH_WORK * batch.branches
            + STORED_WORD_WORK * ((self.table.len() - known) * width) as u64;
        Ok(())
    }

    fn harvest(&self, expander: &mut Expander<'a>, block: Range<usize>, watches: &Watches) -> Harvest {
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
            let (known, mut moves) = (harvest.fresh.len(), 0);
            let expanded = expander.expand(
                self.table.states(batch.clone()),
                |lanes: &mut Lanes, step: StepId, outcome: Outcome| {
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
                    moves += moving.count_ones() as usize;
                    if self.pool.compiled.model.steps[step].command.updates.is_empty() {
                        return Ok(());
                    }
                    for lane in lanes_of(moving & !changing) {
                        changing |=
                            Mask::from(next_of(lane as u32).iter().ne(&lanes.states()[lane * width..][..width]))
                                << lane;
                    }
                    unsorted.extend_from_slice(next);
                    if unsorted.len() >= LOOKUP_WORDS {
                        sort(&mut unsorted, &mut harvest.fresh);
                    }
                    Ok(())
                },
            );
            if expanded.is_err() {
                return Harvest { stop: expanded.err(), ..harvest };
            }
            sort(&mut unsorted, &mut harvest.fresh);
            let (fresh, branches) = (known..harvest.fresh.len(), expander.branches);
            harvest.batches.push(Batch { states: batch, fresh, moves, branches });
            let stuck = expander.lanes.all() & !changing;
            watches.look_at_states(&mut expander.lanes, first < self.initial, stuck, |slot, seen| {
                harvest.note(slot, first, seen, |_| None)
            });
        }
        harvest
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
}
