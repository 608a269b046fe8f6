//! What agents see of the stored states, and what they can choose in them.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use hashbrown::HashMap;

use super::StateId;
use super::expand::{Expander, Outcome};
use super::graph::{POLL_EVERY, zeroed};
use super::lanes::{LANES, Lanes, lanes_of};
use super::search::{Search, split_range};
use crate::budget::Stop;
use crate::model::{Actions, AgentId, StepId, VarId};

const TOO_MANY_CHOICES: Stop = Stop::Beyond("a coalition has too many joint actions to list");

/// The partition of the states by the values of some variables.
pub struct ViewClasses {
    /// The class of each state.
    classes: Vec<u32>,
    count: usize,
}

impl ViewClasses {
    pub fn new(search: &Search, view: &[VarId]) -> Result<Self, Stop> {
        let compiled = search.pool.compiled;
        let mut masks = vec![0; compiled.packing.width];
        view.iter().map(|&var| compiled.packing.fields[var]).for_each(|field| masks[field.word] |= field.mask());
        let mut classes: Vec<u32> = zeroed(search.table.len(), compiled.budget)?;
        let mut known = HashMap::<Vec<u64>, u32>::new();
        let mut seen = Vec::new();
        for (state, class) in classes.iter_mut().enumerate() {
            if state.is_multiple_of(POLL_EVERY) {
                compiled.budget.poll()?;
            }
            seen.clear();
            seen.extend(search.table.state(state as StateId).iter().zip(&masks).map(|(word, mask)| word & mask));
            let fresh = known.len() as u32;
            *class = *known.entry_ref(&seen[..]).or_insert(fresh);
        }
        Ok(ViewClasses { classes, count: known.len() })
    }

    /// Returns the states that are in one class with a state of `set`.
    pub fn alike(&self, set: &FixedBitSet) -> impl Iterator<Item = usize> {
        let mut touched = FixedBitSet::with_capacity(self.count);
        touched.extend(set.ones().map(|state| self.classes[state] as usize));
        (0..self.classes.len()).filter(move |&state| touched[self.classes[state] as usize])
    }
}

/// What a coalition can do in one state.
struct Position {
    /// Whether it has an enabled joint action with which there is no move at all.
    can_block: bool,
    /// The joint action and the target of each move, sorted. A joint action is a number with a digit for each member.
    moves: Box<[(u64, StateId)]>,
}

/// The moves of each state, by the joint action of a coalition.
pub struct Game(Vec<Position>);

impl Game {
    /// Expands every state again, and notes the members' actions in each branch.
    pub fn new(search: &Search, coalition: &[AgentId]) -> Result<Self, Stop> {
        let compiled = search.pool.compiled;
        let members =
            Vec::from_iter(coalition.iter().filter_map(|&agent| compiled.model.agents[agent].actions.as_ref()));
        let with_member = |count: u64, member: &&Actions| count.checked_mul(member.enabled.len() as u64);
        members.iter().try_fold(1, with_member).ok_or(TOO_MANY_CHOICES)?;
        let mut left = 0..search.table.len();
        compiled.budget.reserve(left.len() * size_of::<Position>() + search.moves * size_of::<(u64, StateId)>())?;
        let mut positions = Vec::new();
        while !left.is_empty() {
            let expand = |expander: &mut _, block| {
                let batches = split_range(block, LANES).map(|batch| positions_of(search, expander, &members, batch));
                batches.collect::<Result<Vec<_>, _>>()
            };
            for block in search.round(&mut left, search.block_size(search.table.len()), expand) {
                positions.extend(block?.into_iter().flatten());
            }
        }
        Ok(Game(positions))
    }

    /// Returns whether the coalition has a joint action in this state with which no move leads into `set`.
    pub fn can_avoid(&self, state: usize, set: &FixedBitSet) -> bool {
        let Position { can_block, moves } = &self.0[state];
        *can_block
            || moves.chunk_by(|a, b| a.0 == b.0).any(|outcomes| outcomes.iter().all(|&(_, to)| !set[to as usize]))
    }
}

/// Expands one batch of states.
fn positions_of<'a>(
    search: &Search<'a>,
    expander: &mut Expander<'a>,
    members: &[&Actions],
    batch: Range<usize>,
) -> Result<Vec<Position>, Stop> {
    let compiled = search.pool.compiled;
    let mut moves = vec![Vec::new(); batch.len()];
    expander.expand(search.table.states(batch), |lanes: &mut Lanes, step: StepId, outcome: Outcome| {
        let Outcome::Moves(moving, next) = outcome else { return Ok(()) };
        let mut joint = [0; LANES];
        for member in members {
            let taken = lanes.values(member.taken[step]);
            lanes_of(moving)
                .for_each(|lane| joint[lane] = joint[lane] * member.enabled.len() as u64 + taken[lane] as u64);
        }
        for (lane, target) in lanes_of(moving).zip(next.chunks_exact(compiled.packing.width)) {
            moves[lane].push((joint[lane], search.table.find(target).expect("the search found every next state")));
        }
        Ok(())
    })?;
    // Count the enabled joint actions of each state. There is none where any agent cannot act.
    let lanes = &mut expander.lanes;
    let can_act = compiled.model.agents.iter().fold(lanes.all(), |all, agent| all & lanes.mask(agent.can_act));
    let mut enabled: [u64; LANES] = std::array::from_fn(|lane| can_act >> lane & 1);
    for member in members {
        let masks = Vec::from_iter(member.enabled.iter().map(|&condition| lanes.mask(condition)));
        lanes_of(can_act).for_each(|lane| enabled[lane] *= masks.iter().map(|mask| mask >> lane & 1).sum::<u64>());
    }
    let position = |(mut moves, enabled): (Vec<(u64, StateId)>, u64)| {
        moves.sort_unstable();
        moves.dedup();
        Position { can_block: (moves.chunk_by(|a, b| a.0 == b.0).count() as u64) < enabled, moves: moves.into() }
    };
    Ok(moves.into_iter().zip(enabled).map(position).collect())
}
