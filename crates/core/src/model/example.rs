//! A small satisfiability solver for one condition: it looks for values that make it true, reachable or not.
//!
//! The method is domain splitting. It halves the domain of one leaf at a time, and the expression constructors fold
//! whatever the narrower bounds decide. No proof rests on it: the evaluator runs whatever inputs it finds.

use hashbrown::{HashMap, HashSet};

use super::{Clause, Command, Domain, ExprId, Exprs, Node, Substitution, rebuild};

/// The search gives up once it has built more terms than this.
const MAX_TERMS: usize = 2_000_000;

/// The search reached its limit on terms before it decided the condition.
pub struct TooHard;

/// A satisfying assignment to variables, next-state variables and inputs. Those that it leaves out do not matter.
pub type Example = Vec<(Node, i64)>;

/// Returns values that satisfy `condition`, or `None` if it is unsatisfiable.
pub fn example(exprs: &Exprs, condition: ExprId) -> Result<Option<Example>, TooHard> {
    if condition == ExprId::FALSE {
        return Ok(None);
    }
    // A few bits of a wide number take few values, which splitting that number would show only at its very end.
    let mut coarse = Search::default();
    let abstracted = coarse.copy(exprs, condition, &|copy, id| {
        matches!(exprs.node(id), Node::Mod(..)).then(|| copy.var(usize::MAX - id.index(), exprs.bounds(id)))
    });
    match coarse.find(abstracted) {
        Ok(None) => return Ok(None),
        found if !coarse.has_replaced => return found,
        _ => {}
    }
    let mut search = Search::default();
    let condition = search.copy(exprs, condition, &|_, _| None);
    search.find(condition)
}

/// Returns inputs with which the command may lead from `state` to `target`, or `None` if there are none.
pub(super) fn inputs_towards(
    exprs: &Exprs,
    command: &Command,
    state: &[i64],
    target: &[i64],
) -> Result<Option<Vec<i64>>, TooHard> {
    let mut search = Search::default();
    let in_state = |copy: &mut Exprs, id| {
        if let Node::Var(var, _) = *exprs.node(id) { Some(copy.constant(state[var])) } else { None }
    };
    let mut conjuncts = Vec::new();
    for clause in &command.clauses {
        if let Clause::Require(guard) = *clause {
            conjuncts.push(search.copy(exprs, guard, &in_state));
        }
    }
    for &(var, value) in &command.updates {
        let value = search.copy(exprs, value, &in_state);
        conjuncts.push(search.exprs.eq_constant(value, target[var]));
    }
    let condition = search.exprs.and(conjuncts);
    let inputs = |example: Example| {
        let value = |(input, domain): (usize, Domain)| {
            example.iter().find(|(leaf, _)| *leaf == Node::Input(input, domain)).map_or(domain.low, |found| found.1)
        };
        command.choices().map(|choice| choice.domain).enumerate().map(value).collect()
    };
    search.find(condition).map(|found| found.map(inputs))
}

/// Gives what stands in a copy for an expression, if that is not the expression itself.
type Replacement<'r> = &'r dyn Fn(&mut Exprs, ExprId) -> Option<ExprId>;

/// The state of one search. It works on a copy of the condition, so that the model's expression graph does not grow.
#[derive(Default)]
struct Search {
    exprs: Exprs,
    /// The copy of each expression so far.
    copies: HashMap<ExprId, ExprId>,
    /// Whether something else stands in for one of them.
    has_replaced: bool,
    /// The conditions that have been tried. Success ends the search, so one that comes up again is unsatisfiable.
    refuted: HashSet<ExprId>,
}

impl Search {
    /// Builds the same leaf as `like`, with another domain.
    fn leaf(&mut self, like: &Node, domain: Domain) -> ExprId {
        match *like {
            Node::Var(var, _) => self.exprs.var(var, domain),
            Node::Next(var, _) => self.exprs.next(var, domain),
            Node::Input(input, _) => self.exprs.input(input, domain),
            _ => self.exprs.constant(domain.high),
        }
    }

    /// Copies an expression of `from` into the search's graph.
    fn copy(&mut self, from: &Exprs, id: ExprId, replace: Replacement) -> ExprId {
        if let Some(&known) = self.copies.get(&id) {
            return known;
        }
        let node = from.node(id);
        let replacement = replace(&mut self.exprs, id);
        self.has_replaced |= replacement.is_some();
        let copy = match replacement {
            Some(replacement) => replacement,
            None if from.depth(id) == 0 => self.leaf(node, from.bounds(id)),
            None => {
                let operands =
                    Vec::from_iter(node.operands().map(|old| crate::stack::grow(|| self.copy(from, old, replace))));
                rebuild(&mut self.exprs, node, &operands)
            }
        };
        self.copies.insert(id, copy);
        copy
    }

    /// Searches depth first for values that satisfy `condition`.
    fn find(&mut self, condition: ExprId) -> Result<Option<Example>, TooHard> {
        if condition == ExprId::TRUE || condition == ExprId::FALSE || !self.refuted.insert(condition) {
            return Ok((condition == ExprId::TRUE).then(Vec::new));
        }
        if self.exprs.ids().len() > MAX_TERMS {
            return Err(TooHard);
        }
        if let Node::Or(cases) = self.exprs.node(condition).clone() {
            return cases.iter().find_map(|&case| crate::stack::grow(|| self.find(case)).transpose()).transpose();
        }
        // Split the last leaf. In the condition for a fault, the guards come first and the fault itself last, and that
        // is the likeliest part to be unsatisfiable.
        let last = |&id: &ExprId| {
            self.exprs.node(id).operands().filter(|&operand| self.exprs.as_constant(operand).is_none()).last()
        };
        let leaf = std::iter::successors(Some(condition), last).last().unwrap_or(condition);
        let node = self.exprs.node(leaf).clone();
        let Domain { low, high } = self.exprs.bounds(leaf);
        let middle = low + (high - low) / 2;
        for half in [Domain { low, high: middle }, Domain { low: middle + 1, high }] {
            let narrower = self.leaf(&node, half);
            let mut substitution = Substitution::new(&[]);
            substitution.bind(leaf, narrower);
            let rest = substitution.apply(&mut self.exprs, condition);
            if let Some(mut example) = crate::stack::grow(|| self.find(rest))? {
                // If the narrowed leaf was split again, it has a value already. Otherwise any in this half will do.
                let value = example
                    .iter()
                    .position(|(other, _)| other == self.exprs.node(narrower))
                    .map(|position| example.remove(position).1);
                example.push((node, value.unwrap_or(half.low)));
                return Ok(Some(example));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Frame;

    const DOMAIN: Domain = Domain { low: -2, high: 3 };

    fn number(exprs: &mut Exprs, rng: &mut fastrand::Rng, depth: u8) -> ExprId {
        if depth == 0 {
            return if rng.bool() { exprs.var(rng.usize(..3), DOMAIN) } else { exprs.constant(rng.i64(-3..4)) };
        }
        let [a, b] = [(); 2].map(|()| number(exprs, rng, depth - 1));
        match rng.u8(..5) {
            0 => exprs.mul(a, b),
            1 => exprs.div(a, b),
            2 => exprs.modulo(a, b),
            3 => exprs.min(&[a, b]),
            _ => exprs.sum([a, b]),
        }
    }

    #[test]
    fn there_is_an_example_exactly_if_some_state_is_one() {
        for seed in 0..2000 {
            let exprs = &mut Exprs::default();
            let rng = &mut fastrand::Rng::with_seed(seed);
            let [a, b, c] = [(); 3].map(|()| {
                let [left, right] = [(); 2].map(|()| number(exprs, rng, 2));
                if rng.bool() { exprs.eq(left, right) } else { exprs.lt(left, right) }
            });
            let either = exprs.or([b, c]);
            let condition = exprs.and([a, either]);
            let holds = |state: [i64; 3]| Frame::new(exprs, &state).holds(condition);
            let exists = (0..216).any(|n| holds([n % 6 - 2, n / 6 % 6 - 2, n / 36 - 2]));
            let found = example(exprs, condition).ok().expect("a small condition");
            let value = |var| {
                found.iter().flatten().find(|(node, _)| *node == Node::Var(var, DOMAIN)).map_or(0, |found| found.1)
            };
            assert_eq!((found.is_some(), holds([0, 1, 2].map(value))), (exists, exists), "seed {seed}");
        }
    }
}
