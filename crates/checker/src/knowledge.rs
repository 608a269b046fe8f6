//! What the proofs of knowledge need besides those of CTL: states that are certainly reachable, and states that look
//! alike. A set is a function that is finite on its members, so `add` intersects two sets and `min` unites them.

use hashbrown::HashMap;

use super::diagram::{ALL, Built, Diagrams, Function, NONE, TransitionRelation};
use super::lemmas::{Lemmas, Proved};
use super::space::Space;
use downbeat_core::budget::Stop;
use downbeat_core::model::VarId;

impl Lemmas<'_, '_> {
    /// Proves states reachable by a ranking function that some move lowers, taken backwards, until an initial state.
    pub(super) fn prove_reachable(&mut self) -> Proved {
        let space = &mut *self.space;
        let states = space.states;
        let initial = space.initial.clone();
        let initial = space.inverse(&initial).and_then(|ending| space.sources(&ending, states, ALL, 0))?;
        let rules = space.rules.clone();
        let backwards = rules.iter().map(|(step, moves)| Ok((*step, space.inverse(moves)?)));
        let backwards = backwards.collect::<Result<Vec<_>, Stop>>()?;
        self.prove_eu(&backwards, states, initial)
    }
}

impl Space<'_> {
    /// Returns the states of `possible` that agree with one of `set` on one of the views. With `is_chained`, it repeats
    /// that until it finds no more.
    pub(super) fn confused_with(
        &mut self,
        set: Function,
        views: &[Vec<VarId>],
        is_chained: bool,
        possible: Function,
    ) -> Built {
        let mut confused = NONE;
        for view in views {
            let digits = self.encoding.first_digit..self.arities.len();
            let is_seen = |digit| self.encoding.owner(digit).is_some_and(|(var, _)| view.contains(&var));
            let hidden = Vec::from_iter(digits.filter(|&digit| !is_seen(digit)));
            let alike = self.without_digits(set, &hidden, &mut HashMap::new())?;
            confused = self.add(alike, possible).and_then(|alike| self.min(confused, alike))?;
        }
        match is_chained && confused != set {
            true => downbeat_core::stack::grow(|| self.confused_with(confused, views, true, possible)),
            false => Ok(confused),
        }
    }
}

impl Diagrams {
    /// Quantifies these digits, which are sorted, out of a set of states existentially.
    fn without_digits(&mut self, set: Function, digits: &[usize], known: &mut HashMap<Function, Function>) -> Built {
        let level = self.level(set);
        if let Some(&found) = (level == usize::MAX).then_some(&set).or(known.get(&set)) {
            return Ok(found);
        }
        let mut child = |this: &mut Self, value| {
            downbeat_core::stack::grow(|| this.without_digits(this.child(set, level, value), digits, known))
        };
        let found = if digits.binary_search(&(level / 2)).is_ok() {
            (0..self.arities[level / 2])
                .try_fold(NONE, |any, value| child(self, value).and_then(|it| self.min(any, it)))?
        } else {
            self.node(level, child)?
        };
        known.insert(set, found);
        Ok(found)
    }

    /// Returns the relation with every move turned round.
    fn inverse(&mut self, moves: &TransitionRelation) -> Result<TransitionRelation, Stop> {
        let relation = self.swapped(moves.relation, &moves.written, &mut HashMap::new())?;
        Ok(TransitionRelation { relation, ..moves.clone() })
    }

    /// Exchanges the current and the next value of each written digit.
    fn swapped(&mut self, relation: Function, written: &[usize], known: &mut HashMap<Function, Function>) -> Built {
        let level = self.level(relation);
        if let Some(&found) = (level == usize::MAX).then_some(&relation).or(known.get(&relation)) {
            return Ok(found);
        }
        let now = level / 2 * 2;
        let is_written = written.binary_search(&(level / 2)).is_ok();
        let found = self.node(now, |this, value| {
            this.node(now + 1, |this, next| {
                let [from, to] = if is_written { [next, value] } else { [value, next] };
                let rest = this.child(this.child(relation, now, from), now + 1, to);
                downbeat_core::stack::grow(|| this.swapped(rest, written, known))
            })
        })?;
        known.insert(relation, found);
        Ok(found)
    }
}
