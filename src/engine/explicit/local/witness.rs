//! Reads traces off the facts that local searches have established.

use std::sync::Arc;

use indexmap::IndexMap;

use super::super::StateId;
use super::search::Searcher;
use super::terms::{Literal, Term};
use crate::budget::Stop;
use crate::engine::ctl::explanation::Labelling;
use crate::model::{Ctl, Formula, State, StepId, Trace};

/// A position among the states that were searched.
pub struct Witness<'w, 's, 'a> {
    pub searcher: &'w mut Searcher<'s, 'a>,
    pub position: StateId,
}

impl Witness<'_, '_, '_> {
    /// Returns a path for a temporal term that is true at the position, and moves to its end.
    pub fn path_of(&mut self, term: Literal) -> Trace {
        let mut trace = Trace::at(self.state());
        let (moves, loop_start) = match *self.searcher.terms.term(term) {
            Term::Next(goal) => (Vec::from_iter(self.moves_into(goal, self.position).into_iter().take(1)), None),
            Term::Until { goal, .. } => (self.path_to(goal, term), None),
            Term::Forever(_) => self.lasso(term),
            Term::Condition(_) | Term::All(_) => unreachable!("these have no path"),
        };
        for (step, to) in moves {
            trace.push(step, self.searcher.fragment.state(to));
            self.position = to;
        }
        Trace { loop_start, ..trace }
    }

    /// Returns the moves from a state to where a literal is known to be true.
    fn moves_into(&mut self, literal: Literal, from: StateId) -> Vec<(StepId, StateId)> {
        let mut moves = Vec::from_iter(self.searcher.fragment.known_moves(from));
        moves.retain(|&(_, to)| self.searcher.known(literal, to) == Some(true));
        moves
    }

    /// Searches breadth first among the states where `term` is true, which cuts off the detours of the first search.
    fn path_to(&mut self, goal: Literal, term: Literal) -> Vec<(StepId, StateId)> {
        let mut found = IndexMap::from([(self.position, (0, 0))]);
        let mut position = 0;
        loop {
            let (&state, _) = found.get_index(position).expect("the facts promise a path");
            if self.searcher.known(goal, state) == Some(true) {
                break;
            }
            for (step, to) in self.moves_into(term, state) {
                found.entry(to).or_insert((step, position));
            }
            position += 1;
        }
        let mut moves = Vec::new();
        while let Some((&state, &(step, parent))) = found.get_index(position).filter(|_| position > 0) {
            moves.push((step, state));
            position = parent;
        }
        moves.reverse();
        moves
    }

    /// Walks among the states where `term` is true until it can close a loop. Returns the moves, and where it starts.
    fn lasso(&mut self, term: Literal) -> (Vec<(StepId, StateId)>, Option<usize>) {
        let mut visited = indexmap::IndexSet::from([self.position]);
        let mut moves = Vec::new();
        loop {
            let onward = self.moves_into(term, visited[moves.len()]);
            let best = onward.into_iter().max_by_key(|(_, to)| (visited.get_index_of(to), *to));
            let (step, to) = best.expect("the facts promise a lasso");
            moves.push((step, to));
            if let (start, false) = visited.insert_full(to) {
                return (moves, Some(start));
            }
        }
    }
}

impl Labelling for Witness<'_, '_, '_> {
    fn narrow(&mut self, formula: &Formula, truth: bool) -> Result<bool, Stop> {
        Ok(self.searcher.known(self.searcher.terms.translation(formula).literal, self.position) == Some(truth))
    }

    fn follow(&mut self, formula: &Formula, _: Ctl, _: &[Arc<Formula>]) -> Result<Trace, Stop> {
        let mut paths = self.searcher.terms.translation(formula).paths.into_iter().flatten();
        let path = paths.find(|&path| self.searcher.known(path, self.position) == Some(true));
        Ok(self.path_of(path.expect("the operator's value rests on a path")))
    }

    fn state(&self) -> State {
        self.searcher.fragment.state(self.position)
    }
}
