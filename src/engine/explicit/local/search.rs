//! Evaluates a term in one state, from the top of the formula down, by searches that start there (after Vergauwen,
//! Lewi, 1993).
//!
//! Every search has an allowance of work, and so there are three truth values. A term is true only with a path in
//! hand, and false only once every state that could have led to one is known not to.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fixedbitset::FixedBitSet;
use hashbrown::HashMap;
use indexmap::IndexMap;

use super::super::StateId;
use super::distance::Distance;
use super::fragment::Fragment;
use super::stubborn::Interference;
use super::terms::{Literal, Term, Terms};
use crate::budget::Stop;
use crate::model::Model;

/// Past this many facts, a search starts afresh.
pub const MAX_FACTS: usize = 1 << 21;

/// A truth value, which is `None` where the allowance did not suffice.
pub type Truth = Option<bool>;

/// The truth values of temporal terms that have been established, by term and state.
pub type Facts = HashMap<(u32, StateId), bool>;

/// How one attempt at a claim searches. No strategy suits every formula, so attempts differ.
#[derive(Clone, Copy)]
pub struct Strategy {
    /// Whether a search prefers states that seem near its goal, and a search for a cycle the first steps. Otherwise
    /// both go depth first in a random order.
    pub is_guided: bool,
    /// A search inside another gets one part in this many of the outer allowance.
    pub nested_share: u64,
    /// Whether a search for a state follows only stubborn sets.
    pub is_reduced: bool,
}

/// One attempt at evaluating terms.
pub struct Searcher<'s, 'a> {
    pub fragment: &'s mut Fragment<'a>,
    pub facts: &'s mut Facts,
    pub terms: &'s Terms,
    /// For each term that is a condition, whether it has been seen false, and whether true.
    pub sighted: &'s mut [[bool; 2]],
    pub model: &'s Model,
    /// What partial-order reduction needs, if this attempt uses it.
    pub interference: Option<&'s mut Interference<'a>>,
    pub strategy: Strategy,
    pub random: &'s mut fastrand::Rng,
    /// The allowance below which that of a nested search does not shrink, which is enough for a few states.
    pub least_allowance: u64,
    /// The count of the fragment's work at which the attempt ends.
    pub deadline: u64,
}

/// Whether a literal is true in one of some states.
pub enum Sighting {
    In(StateId),
    Nowhere,
    Unknown,
}

/// What a search for a cycle knows of a state.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    OnStack,
    Undecided,
}

impl Searcher<'_, '_> {
    /// Returns what is known of a literal in a state without any search.
    pub fn known(&mut self, literal: Literal, state: StateId) -> Truth {
        self.truth(literal, state, 0).expect("with no allowance, no state is expanded")
    }

    /// Evaluates a literal in a state. Each temporal operator at its top may do `allowance` work.
    pub fn truth(&mut self, literal: Literal, state: StateId, allowance: u64) -> Result<Truth, Stop> {
        let term = literal.being(literal.is_positive);
        let key = (literal.term, state);
        self.fragment.work += 1;
        let truth = match self.terms.term(term) {
            _ if term == Literal::TRUE => Some(true),
            _ if self.terms.constant(term).is_some() => self.terms.constant(term),
            Term::Condition(condition) => {
                let truth = self.fragment.holds(*condition, state);
                self.sighted[term.term as usize][usize::from(truth)] = true;
                Some(truth)
            }
            _ if self.facts.contains_key(&key) => Some(self.facts[&key]),
            Term::All(parts) => crate::stack::grow(|| self.all(parts, state, allowance))?,
            _ if allowance == 0 => None,
            temporal => {
                let truth = crate::stack::grow(|| match *temporal {
                    Term::Next(goal) => self.next(goal, state, allowance),
                    Term::Until { through, goal } => self.until(term, through, goal, state, allowance),
                    Term::Forever(inside) => self.forever(term, inside, state, allowance),
                    Term::Condition(_) | Term::All(_) => unreachable!("these are not temporal"),
                })?;
                self.facts.extend(truth.map(|truth| (key, truth)));
                truth
            }
        };
        Ok(truth.map(|truth| truth == literal.is_positive))
    }

    /// Looks for an initial state in which a literal is true, starting at a random one.
    pub fn among_initial_states(&mut self, literal: Literal, allowance: u64) -> Result<Sighting, Stop> {
        let first = self.random.u32(..self.fragment.initial);
        let mut sighting = Sighting::Nowhere;
        for state in (first..self.fragment.initial).chain(0..first) {
            match self.truth(literal, state, allowance)? {
                Some(true) => return Ok(Sighting::In(state)),
                Some(false) => {}
                None if self.fragment.work >= self.deadline => return Ok(Sighting::Unknown),
                None => sighting = Sighting::Unknown,
            }
        }
        Ok(sighting)
    }

    fn all(&mut self, parts: &[Literal], state: StateId, allowance: u64) -> Result<Truth, Stop> {
        let mut all = Some(true);
        for &part in parts {
            let allowance = match part {
                _ if part != self.terms.visible || allowance == 0 => allowance,
                // Nearly every state is visible, so that is asked last, and only to complete a witness.
                _ if all.is_none() => 0,
                _ => u64::MAX,
            };
            match self.truth(part, state, allowance)? {
                Some(true) => {}
                Some(false) => return Ok(Some(false)),
                None => all = None,
            }
        }
        Ok(all)
    }

    /// Returns the count of work at which a search that starts now has to end.
    fn end_of(&self, allowance: u64) -> u64 {
        self.deadline.min(self.fragment.work.saturating_add(allowance))
    }

    /// Returns the allowance of a search inside one that has `allowance`.
    fn nested(&self, allowance: u64) -> u64 {
        (allowance / self.strategy.nested_share).max(self.least_allowance)
    }

    /// Returns the successors of a state, or `None` if the search that ends at `end` has to give up.
    fn successors(&mut self, state: StateId, end: u64) -> Result<Option<Vec<StateId>>, Stop> {
        if self.fragment.work >= end || self.fragment.is_full() {
            return Ok(None);
        }
        match self.fragment.successors(state, self.deadline - self.fragment.work) {
            Err(Stop::Paused) => Ok(None),
            successors => successors.map(Some),
        }
    }

    fn next(&mut self, goal: Literal, state: StateId, allowance: u64) -> Result<Truth, Stop> {
        let Some(mut successors) = self.successors(state, self.deadline)? else { return Ok(None) };
        self.random.shuffle(&mut successors);
        let share = (allowance / successors.len().clamp(1, self.strategy.nested_share as usize) as u64).max(1);
        let end = self.end_of(allowance);
        let mut some = Some(false);
        for successor in successors {
            // Past the end, a successor is still worth a look, but not a search of any size.
            match self.truth(goal, successor, if self.fragment.work < end { share } else { 1 })? {
                Some(true) => return Ok(Some(true)),
                Some(false) => {}
                None => some = None,
            }
        }
        Ok(some)
    }

    /// Searches best first for a path through `through` to `goal`. `term` is the whole operator.
    fn until(
        &mut self,
        term: Literal,
        through: Literal,
        goal: Literal,
        start: StateId,
        allowance: u64,
    ) -> Result<Truth, Stop> {
        let end = self.end_of(allowance);
        let nested = self.nested(allowance).min(allowance);
        // Each state that was found, with the position of the one that it was found from.
        let mut found = IndexMap::<StateId, usize, hashbrown::DefaultHashBuilder>::from_iter([(start, 0)]);
        // Of equally near states the newest comes first, which makes the search depth first.
        let mut frontier = BinaryHeap::from([(Reverse(0), 0)]);
        let mut is_exhaustive = true;
        while let Some((_, mut position)) = frontier.pop() {
            let (&state, _) = found.get_index(position).expect("the frontier holds positions");
            let known = self.facts.get(&(term.term, state)).copied();
            match if known.is_some() { known } else { self.truth(goal, state, nested)? } {
                Some(true) => loop {
                    let (&on_path, &parent) = found.get_index(position).expect("a parent is a position");
                    self.facts.insert((term.term, on_path), true);
                    if std::mem::replace(&mut position, parent) == 0 {
                        return Ok(Some(true));
                    }
                },
                Some(false) if known.is_some() => continue,
                Some(false) => {}
                None => is_exhaustive = false,
            }
            let may_pass = self.truth(through, state, nested)?;
            is_exhaustive &= may_pass.is_some();
            if may_pass != Some(true) {
                if self.fragment.work > end && !frontier.is_empty() {
                    return Ok(None);
                }
                continue;
            }
            let Some(all) = self.successors(state, end)? else { return Ok(None) };
            let mut successors = self.stubborn_successors(through, goal, state).unwrap_or(all);
            self.random.shuffle(&mut successors);
            let first = found.len();
            successors
                .retain(|&successor| !found.contains_key(&successor) && found.insert(successor, position).is_none());
            let distances = match self.strategy.is_guided {
                true => {
                    self.fragment.measure(&successors, |lanes| Distance::of(goal, self.terms, &self.model.exprs, lanes))
                }
                false => vec![0; successors.len()],
            };
            frontier.extend(distances.into_iter().map(Reverse).zip(first..));
        }
        if is_exhaustive {
            self.facts.extend(found.into_keys().map(|state| ((term.term, state), false)));
        }
        Ok(is_exhaustive.then_some(false))
    }

    /// Returns enough successors of an expanded state to reach the goal if any do, where partial-order reduction
    /// applies: the path may pass any state, and the goal is a condition that is false here.
    fn stubborn_successors(&mut self, through: Literal, goal: Literal, state: StateId) -> Option<Vec<StateId>> {
        let interference = self.interference.as_mut().filter(|_| through == Literal::TRUE)?;
        let (condition, truth) = self.terms.condition_of(goal)?;
        if self.fragment.holds(condition, state) == truth {
            return None;
        }
        let mut enabled = FixedBitSet::with_capacity(self.model.steps.len());
        enabled.extend(self.fragment.known_moves(state).map(|(step, _)| step));
        let stubborn = interference.stubborn(&self.fragment.state(state), &enabled, condition, truth);
        self.fragment.work += std::mem::take(&mut interference.work);
        Some(self.fragment.known_moves(state).filter(|&(step, _)| stubborn[step]).map(|(_, to)| to).collect())
    }

    /// Searches depth first for a lasso inside `inside`. `term` is the whole operator.
    ///
    /// The first move back into the stack ends the search, so a state whose successors have all failed is on no cycle.
    fn forever(&mut self, term: Literal, inside: Literal, start: StateId, allowance: u64) -> Result<Truth, Stop> {
        let end = self.end_of(allowance);
        let nested = self.nested(allowance).min(allowance);
        let mut marks = HashMap::new();
        // Each state of the path, with its successors that are left and whether all the others have failed for sure.
        let mut stack: Vec<(StateId, Vec<StateId>, bool)> = Vec::new();
        let mut state = start;
        loop {
            let mut outcome = match self.facts.get(&(term.term, state)) {
                Some(&known) => Some(known),
                None if marks.contains_key(&state) => None,
                None if self.fragment.work > end => return Ok(None),
                None => self.truth(inside, state, nested)?,
            };
            if outcome == Some(true) {
                let Some(mut successors) = self.successors(state, end)? else { return Ok(None) };
                marks.insert(state, Mark::OnStack);
                let closes = |successor: &StateId| {
                    marks.get(successor) == Some(&Mark::OnStack)
                        || self.facts.get(&(term.term, *successor)) == Some(&true)
                };
                if successors.iter().any(closes) {
                    let path = stack.into_iter().map(|(on_path, ..)| on_path).chain([state]);
                    self.facts.extend(path.map(|on_path| ((term.term, on_path), true)));
                    return Ok(Some(true));
                }
                // Always taking the first step keeps most of a system still, and so closes a loop soon.
                if self.strategy.is_guided {
                    successors.reverse()
                } else {
                    self.random.shuffle(&mut successors)
                }
                stack.push((state, successors, true));
                outcome = Some(false);
            } else if outcome.is_none() {
                marks.insert(state, Mark::Undecided);
            }
            // Backtrack to the last state that has a successor left.
            state = loop {
                let Some((on_path, left, is_sure)) = stack.last_mut() else { return Ok(outcome) };
                *is_sure &= outcome.is_some();
                if let Some(successor) = left.pop() {
                    break successor;
                }
                outcome = is_sure.then_some(false);
                self.facts.extend(outcome.map(|truth| ((term.term, *on_path), truth)));
                marks.insert(*on_path, Mark::Undecided);
                stack.pop();
            };
        }
    }
}
