//! Automata-theoretic LTL model checking (Vardi, Wolper, 1986), for either engine.
//!
//! A formula fails exactly if a Büchi automaton for its negation accepts some fair path of the system.

mod automaton;
mod terms;

use fixedbitset::FixedBitSet;
use hashbrown::HashMap;

use self::automaton::Automaton;
use self::terms::{Literal, TermId, Terms};
use super::space::{Acceptor, Space};
use crate::budget::Stop;
use crate::model::{Answer, Constraint, Formula};

/// The automata that have been built for one formula, keyed by the disjunct of its negation.
#[derive(Default)]
pub struct Automata(HashMap<TermId, Result<Automaton, Stop>>);

/// Decides whether `formula` is true on every fair path from an initial state. A counterexample is a lasso.
pub fn decide<S: Space>(
    space: &mut S,
    fairness: &[Constraint],
    formula: &Formula,
    automata: &mut Automata,
) -> Result<Answer, Stop> {
    let mut terms = Terms::default();
    let budget = &space.budget();
    let negation = terms.of(formula, false);
    let mut literal_sets = HashMap::new();
    let mut too_large = None;
    let mut states_of = |space: &mut S, literal: Literal| -> Result<S::Set, Stop> {
        if !literal_sets.contains_key(&literal) {
            let set = space.satisfying(literal.condition, &space.everything())?;
            literal_sets.insert(literal, if literal.truth { set } else { space.not(&set)? });
        }
        Ok(literal_sets[&literal].clone())
    };
    // Automata grow exponentially, so each disjunct of the negation gets its own. A conjunct `always eventually p`
    // stays out of the automaton, and becomes an acceptance condition.
    for disjunct in terms.disjuncts(negation) {
        let (recurring, rest): (Vec<TermId>, Vec<TermId>) =
            terms.conjuncts(disjunct).into_iter().partition(|&term| terms.recurring_literal(term).is_some());
        let automaton = match automata.0.entry(disjunct).or_insert_with(|| Automaton::new(&terms, rest, budget)).clone()
        {
            Err(stop @ Stop::Undecidable(_)) => {
                // Another disjunct may still give a counterexample.
                too_large = Some(stop);
                continue;
            }
            built => built?,
        };
        // Turn each label, a conjunction of literals, into a set of states.
        let mut labels = Vec::new();
        for label in &automaton.labels {
            budget.poll()?;
            labels.push(label.iter().try_fold(space.everything(), |all, &literal| {
                let set = states_of(space, literal)?;
                space.and(&all, &set)
            })?);
        }
        let mut all_locations = FixedBitSet::with_capacity(labels.len());
        all_locations.insert_range(..);
        let Automaton { initial, successors, accepting, .. } = automaton;
        let mut acceptor = Acceptor { labels, initial, successors, recurring: Vec::new() };
        acceptor.recurring.extend(accepting.into_iter().map(|states| (states, space.everything())));
        for literal in recurring.into_iter().filter_map(|term| terms.recurring_literal(term)) {
            acceptor.recurring.push((all_locations.clone(), states_of(space, literal)?));
        }
        if let Some(trace) = space.accepted_path(&acceptor, fairness)? {
            return Ok(Answer::shown(false, trace.rolled_up()));
        }
    }
    too_large.map_or(Ok(Answer::bare(true)), Err)
}
