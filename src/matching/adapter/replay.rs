//! Def. 4.8 applied to one given f. It reads the protocols themselves, and trusts no relation and no subgraph.

use fixedbitset::FixedBitSet;
use hashbrown::HashMap;

use super::{AdapterError, Mapping};
use crate::budget::Budget;
use crate::matching::interface::positions;
use crate::matching::moves::{Move, Moves};
use crate::matching::{POLL_INTERVAL, Word};
use crate::protocol::{Features, Protocol};

/// Runs every wanted move from every pair of states that the mapping reaches.
pub fn replay(want: &Protocol, have: &Protocol, mapping: &Mapping, budget: &Budget) -> Result<(), AdapterError> {
    let (moves, offer) = (Moves::of(want), Offer::new(want, have));
    let (words, rows): (&[Word], HashMap<_, _>) = match mapping {
        Mapping::Static(words) => (words, HashMap::new()),
        Mapping::Table(rows) => {
            (&[], rows.iter().map(|row| ((row.want, row.have, row.operation), &row.word)).collect())
        }
    };
    let width = have.states.len();
    budget.reserve(want.states.len() * width / 8)?;
    let mut reached = FixedBitSet::with_capacity(want.states.len() * width);
    reached.insert(want.initial * width + have.initial);
    let (mut pending, mut visited) = (vec![(want.initial, have.initial)], 0usize);
    while let Some((i, j)) = pending.pop() {
        if visited.is_multiple_of(POLL_INTERVAL) {
            budget.poll()?;
        }
        visited += 1;
        let (wanted, offered) = (&want.states[i], &have.states[j]);
        let fault = |what: &str| AdapterError::Invalid(format!("in {} and {}, {what}", wanted.name, offered.name));
        if !offer.meets((&wanted.needs, &wanted.offers), (&offered.needs, &offered.offers)) {
            return Err(fault("the states are not compatible"));
        }
        for asked in &moves.all()[moves.leaving(i)] {
            let word = words.get(asked.operation).or_else(|| rows.get(&(i, j, asked.operation)).copied());
            let Some(end) = word.and_then(|word| offer.run(asked, j, word)) else {
                return Err(fault(&format!("{} is not answered", want.operations[asked.operation])));
            };
            if !reached.put(asked.to * width + end) {
                pending.push((asked.to, end));
            }
        }
    }
    Ok(())
}

struct Offer<'a> {
    steps: Moves<'a>,
    requirement_in_want: Vec<Option<usize>>,
    capability_in_have: Vec<Option<usize>>,
}

impl<'a> Offer<'a> {
    fn new(want: &Protocol, have: &'a Protocol) -> Self {
        Offer {
            steps: Moves::of(have),
            requirement_in_want: positions(&have.requirements, &want.requirements),
            capability_in_have: positions(&want.capabilities, &have.capabilities),
        }
    }

    /// Where the word ends, if it can run under each of the move's alternatives.
    fn run(&self, asked: &Move, start: usize, word: &[usize]) -> Option<usize> {
        word.iter().try_fold(start, |state, &operation| {
            let step = &self.steps[self.steps.find(state, operation)?];
            let runs = asked.alternatives.iter().all(|wanted| {
                let wanted = (&wanted.needs, &wanted.keeps);
                step.alternatives.iter().any(|offered| self.meets(wanted, (&offered.needs, &offered.keeps)))
            });
            runs.then_some(step.to)
        })
    }

    fn meets(&self, (granted, expected): (&Features, &Features), (needed, given): (&Features, &Features)) -> bool {
        let within = |these: &Features, renamed: &[Option<usize>], those: &Features| {
            these.iter().all(|&this| renamed[this].is_some_and(|that| those.contains(&that)))
        };
        within(needed, &self.requirement_in_want, granted) && within(expected, &self.capability_in_have, given)
    }
}
