//! LTL, for any engine: a formula fails exactly if an automaton for its negation accepts some fair path.

mod automaton;
mod terms;

use fixedbitset::FixedBitSet;
use hashbrown::HashMap;

use self::automaton::Automaton;
use self::terms::{Literal, TermId, Terms};
use super::space::{Acceptor, Space};
use crate::budget::Stop;
use crate::model::{Answer, Constraint, Formula};

/// Those of one formula that have been built, by the way to fail.
#[derive(Default)]
pub struct Automata(HashMap<TermId, Result<Automaton, Stop>>);

pub fn decide<S: Space>(
    space: &mut S,
    fairness: &[Constraint],
    formula: &Formula,
    automata: &mut Automata,
) -> Result<Answer, Stop> {
    let (mut terms, budget) = (Terms::default(), &space.budget());
    let (negation, mut sets, mut too_large) = (terms.of(formula, false), HashMap::new(), None);
    let mut states_of = |space: &mut S, literal: Literal| -> Result<S::Set, Stop> {
        if !sets.contains_key(&literal) {
            let set = space.satisfying(literal.condition)?;
            sets.insert(literal, if literal.truth { set } else { space.not(&set)? });
        }
        Ok(sets[&literal].clone())
    };
    // Automata grow exponentially, so each way to fail gets its own, and what recurs is asked for as fairness is.
    for way in terms.disjuncts(negation) {
        let (recurring, rest): (Vec<TermId>, Vec<TermId>) =
            terms.conjuncts(way).into_iter().partition(|&term| terms.recurring_literal(term).is_some());
        let automaton = match automata.0.entry(way).or_insert_with(|| Automaton::new(&terms, rest, budget)).clone() {
            Err(stop @ Stop::Undecidable(_)) => {
                too_large = Some(stop);
                continue;
            }
            built => built?,
        };
        let mut labels = Vec::new();
        for label in &automaton.labels {
            budget.poll()?;
            labels.push(label.iter().try_fold(space.everything(), |all, &literal| {
                let set = states_of(space, literal)?;
                space.and(&all, &set)
            })?);
        }
        let mut any_state = FixedBitSet::with_capacity(labels.len());
        any_state.insert_range(..);
        let Automaton { initial, successors, accepting, .. } = automaton;
        let mut acceptor = Acceptor { labels, initial, successors, recurring: Vec::new() };
        acceptor.recurring.extend(accepting.into_iter().map(|states| (states, space.everything())));
        for literal in recurring.into_iter().filter_map(|term| terms.recurring_literal(term)) {
            acceptor.recurring.push((any_state.clone(), states_of(space, literal)?));
        }
        if let Some(trace) = space.accepted_path(&acceptor, fairness)? {
            return Ok(Answer::shown(false, trace.rolled_up()));
        }
    }
    too_large.map_or(Ok(Answer::bare(true)), Err)
}
