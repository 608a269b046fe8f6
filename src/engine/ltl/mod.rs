//! Automata-theoretic LTL model checking (Vardi, Wolper, 1986), for either engine.
//!
//! A formula fails exactly if a Büchi automaton for its negation accepts some fair path of the system.

mod automaton;
mod terms;

use fixedbitset::FixedBitSet;
use hashbrown::HashMap;

use self::automaton::Automaton;
use self::terms::{Literal, Proposition, TermId, Terms};
use super::Address;
use super::space::{Acceptor, Space};
use crate::budget::Stop;
use crate::model::{Answer, Constraint, Formula, Trace};

/// The automata that have been built for one formula and truth value, keyed by the disjunct that each accepts.
#[derive(Default)]
pub struct Automata(HashMap<TermId, Result<Automaton, Stop>>);

/// Decides whether `formula` is true on every fair path from an initial state. A counterexample is a lasso.
pub fn decide<S: Space>(
    space: &mut S,
    fairness: &[Constraint],
    formula: &Formula,
    automata: &mut Automata,
) -> Result<Answer, Stop> {
    let lasso = Paths::new(formula, false, Vec::new(), automata).lasso(space, &space.initial(), fairness)?;
    Ok(lasso.map_or(Answer::bare(true), |trace| Answer::shown(false, trace)))
}

/// The paths on which a formula has some truth value.
pub struct Paths<'a, Set> {
    terms: Terms,
    /// Automata grow exponentially, so each disjunct gets its own.
    disjuncts: Vec<TermId>,
    /// The states in which each proposition is true, as far as that has been needed.
    propositions: HashMap<Proposition, Set>,
    automata: &'a mut Automata,
}

impl<'a, Set: Clone> Paths<'a, Set> {
    /// Prepares the search. `labelled` has each state subformula, with the states in which it is true.
    pub fn new(formula: &Formula, truth: bool, labelled: Vec<(&Formula, Set)>, automata: &'a mut Automata) -> Self {
        let mut terms = Terms::default();
        let mut propositions = HashMap::new();
        for (subformula, states) in labelled {
            terms.take_as_proposition(subformula);
            propositions.insert(Proposition::Subformula(Address::of(subformula)), states);
        }
        let wanted = terms.of(formula, truth);
        Paths { disjuncts: terms.disjuncts(wanted), terms, propositions, automata }
    }

    /// Returns one of the paths that is fair and starts in `from`, if there is one.
    pub fn lasso(
        mut self,
        space: &mut impl Space<Set = Set>,
        from: &Set,
        fairness: &[Constraint],
    ) -> Result<Option<Trace>, Stop> {
        let mut too_large = None;
        for disjunct in std::mem::take(&mut self.disjuncts) {
            match self.acceptor(space, disjunct) {
                // Another disjunct may still have a path.
                Err(stop @ Stop::Undecidable(_)) => too_large = Some(stop),
                acceptor => {
                    if let Some(trace) = space.accepted_path(from, &acceptor?, fairness)? {
                        return Ok(Some(trace.rolled_up()));
                    }
                }
            }
        }
        too_large.map_or(Ok(None), Err)
    }

    /// Returns the states of `among` in which one of the paths starts that is fair.
    pub fn starts(
        mut self,
        space: &mut impl Space<Set = Set>,
        among: &Set,
        fairness: &[Constraint],
    ) -> Result<Set, Stop> {
        let mut others = among.clone();
        for disjunct in std::mem::take(&mut self.disjuncts) {
            let acceptor = self.acceptor(space, disjunct)?;
            let found = space.accepted_starts(&others, &acceptor, fairness)?;
            others = space.minus(&others, &found)?;
        }
        space.minus(among, &others)
    }

    /// Builds the automaton of one disjunct, and turns its labels into sets of states. A conjunct `always eventually p`
    /// stays out of the automaton, and becomes an acceptance condition.
    fn acceptor(&mut self, space: &mut impl Space<Set = Set>, disjunct: TermId) -> Result<Acceptor<Set>, Stop> {
        let budget = &space.budget();
        let terms = &self.terms;
        let (recurring, rest): (Vec<TermId>, Vec<TermId>) =
            terms.conjuncts(disjunct).into_iter().partition(|&term| terms.recurring_literal(term).is_some());
        let recurring = Vec::from_iter(recurring.into_iter().filter_map(|term| terms.recurring_literal(term)));
        let automaton =
            self.automata.0.entry(disjunct).or_insert_with(|| Automaton::new(terms, rest, budget)).clone()?;
        let mut labels = Vec::new();
        for label in &automaton.labels {
            budget.poll()?;
            labels
                .push(label.iter().try_fold(space.everything(), |all, &literal| self.narrowed(space, &all, literal))?);
        }
        let mut all_locations = FixedBitSet::with_capacity(labels.len());
        all_locations.insert_range(..);
        let Automaton { initial, successors, accepting, .. } = automaton;
        let mut acceptor = Acceptor { labels, initial, successors, recurring: Vec::new() };
        acceptor.recurring.extend(accepting.into_iter().map(|locations| (locations, space.everything())));
        for literal in recurring {
            let states = self.narrowed(space, &space.everything(), literal)?;
            acceptor.recurring.push((all_locations.clone(), states));
        }
        Ok(acceptor)
    }

    /// Returns the states of `among` in which a literal is true.
    fn narrowed(&mut self, space: &mut impl Space<Set = Set>, among: &Set, literal: Literal) -> Result<Set, Stop> {
        if let Proposition::Condition(condition) = literal.proposition
            && !self.propositions.contains_key(&literal.proposition)
        {
            self.propositions.insert(literal.proposition, space.satisfying(condition, &space.everything())?);
        }
        let states = &self.propositions[&literal.proposition];
        if literal.truth { space.and(among, states) } else { space.minus(among, states) }
    }
}
