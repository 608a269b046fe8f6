//! As much of a relation as shows the verdict on the initial states.

use fixedbitset::FixedBitSet;
use hashbrown::{HashMap, HashSet};
use indexmap::IndexMap;

use super::Word;
use super::pairing::Pairing;
use super::relation::{Answering, Relation};
use crate::budget::{Budget, Stop};

/// For each pair of a wanted and an offered state, a word for each operation.
pub type Answers = IndexMap<(usize, usize), Vec<(usize, Word)>>;

/// The pairs that the initial one leads to, which has to be related. A word ends at the nearest related state.
pub fn answers(pairing: &Pairing, relation: &Relation, budget: &Budget) -> Result<Answers, Stop> {
    let Pairing { moves, steps, .. } = pairing;
    let (mut answers, mut distances) =
        (Answers::from([((pairing.want.initial, pairing.have.initial), Vec::new())]), HashMap::new());
    for next in 0.. {
        let Some((&(want, have), _)) = answers.get_index(next) else { break };
        budget.poll()?;
        for wanted in moves.leaving(want) {
            let (target, mut path) = (moves[wanted].to, Vec::new());
            if relation.answering() == Answering::Namesake {
                path.extend(pairing.namesake_step(wanted, have));
            } else {
                let is_related = |state| relation.contains(target, state);
                let distances = distances
                    .entry(wanted)
                    .or_insert_with(|| pairing.distances(wanted, is_related, &FixedBitSet::new()));
                let onward = |state: usize| {
                    pairing.allowed_from(wanted, state).find(|&step| distances[steps[step].to] < distances[state])
                };
                path.extend(std::iter::successors(onward(have), |&step| onward(steps[step].to)));
            }
            answers.entry((target, path.last().map_or(have, |&step| steps[step].to))).or_default();
            answers[next].push((moves[wanted].operation, path.into_iter().map(|step| steps[step].operation).collect()));
        }
    }
    Ok(answers)
}

/// What the fall of the initial pair rests on, in order: a wanted state, its operation, and offered states that cannot answer.
pub fn falls(pairing: &Pairing, relation: &Relation, budget: &Budget) -> Result<Vec<(usize, usize, Vec<usize>)>, Stop> {
    let is_listed = |&(want, have): &(usize, usize)| pairing.compatible[want][have] && !relation.contains(want, have);
    let (mut open, mut needed, mut met) =
        (vec![(pairing.want.initial, pairing.have.initial)], HashSet::new(), HashSet::new());
    while let Some(pair @ (want, have)) = open.pop() {
        budget.poll()?;
        if is_listed(&pair) && needed.insert(pair) {
            let wanted = relation.cause(want, have);
            let ends = match relation.answering() {
                Answering::Word => newly_reached(pairing, wanted, have, &mut met),
                Answering::Namesake => {
                    let step = pairing.namesake_step(wanted, have).filter(|&step| pairing.allowed(wanted)[step]);
                    step.map(|step| pairing.steps[step].to).into_iter().collect()
                }
            };
            open.extend(ends.into_iter().map(|end| (pairing.moves[wanted].to, end)));
        }
    }
    let mut needed = Vec::from_iter(needed);
    needed.sort_unstable_by_key(|&(want, have)| (relation.round(want, have), want, have));
    met.clear();
    let fall = |(want, have): (usize, usize)| {
        let wanted = relation.cause(want, have);
        let states = if relation.answering() == Answering::Word {
            newly_reached(pairing, wanted, have, &mut met)
        } else {
            vec![have]
        };
        (!states.is_empty()).then_some((want, pairing.moves[wanted].operation, states))
    };
    Ok(needed.into_iter().filter_map(fall).collect())
}

/// Where the words that the move allows lead from `start`, but for the states that were met for this move before.
fn newly_reached(pairing: &Pairing, wanted: usize, start: usize, met: &mut HashSet<(usize, usize)>) -> Vec<usize> {
    let (mut open, mut reached) = (vec![start], Vec::new());
    while let Some(state) = open.pop() {
        if met.insert((wanted, state)) {
            reached.push(state);
            open.extend(pairing.allowed_from(wanted, state).map(|step| pairing.steps[step].to));
        }
    }
    reached
}
