//! Constraints on next values and inputs, as one command.
//!
//! What an equation defines is computed, and only the rest is chosen. Each constraint comes right after the last choice
//! that it reads, so that an engine which tries the choices in turn drops a branch early.

use hashbrown::{HashMap, HashSet};
use indexmap::IndexSet;

use super::draft::Input;
use crate::model::{Choice, Clause, Command, ExprId, Exprs, Node, Substitution, Variable};

/// The next values and inputs that an expression reads.
pub fn unknowns(exprs: &Exprs, id: ExprId) -> Vec<ExprId> {
    let (mut open, mut seen, mut found) = (vec![id], HashSet::new(), Vec::new());
    while let Some(id) = open.pop() {
        if !exprs.is_of_one_state(id) && seen.insert(id) {
            found.extend((exprs.depth(id) == 0).then_some(id));
            open.extend(exprs.node(id).operands());
        }
    }
    // Inputs first, since next values follow from them.
    found.sort_by_key(|&leaf| match *exprs.node(leaf) {
        Node::Input(input, _) => (0, input),
        Node::Next(var, _) => (1, var),
        _ => (2, 0),
    });
    found
}

fn conjuncts(exprs: &Exprs, constraints: &[ExprId]) -> IndexSet<ExprId> {
    let (mut open, mut seen) = (Vec::from_iter(constraints.iter().rev().copied()), IndexSet::new());
    while let Some(id) = open.pop() {
        if let (true, Node::And(parts)) = (seen.insert(id), exprs.node(id)) {
            open.extend(parts.iter().rev());
        }
    }
    seen.retain(|&id| id != ExprId::TRUE && !matches!(exprs.node(id), Node::And(_)));
    seen
}

/// The unknown that a conjunct gives a value, and the value.
fn definition(exprs: &Exprs, conjunct: ExprId) -> Option<(ExprId, ExprId)> {
    let is_unknown = |id: ExprId| matches!(exprs.node(id), Node::Next(..) | Node::Input(..));
    match *exprs.node(conjunct) {
        _ if is_unknown(conjunct) => Some((conjunct, ExprId::TRUE)),
        Node::Not(inner) if is_unknown(inner) => Some((inner, ExprId::FALSE)),
        Node::Eq(a, b) if is_unknown(a) => Some((a, b)),
        Node::Eq(a, b) if is_unknown(b) => Some((b, a)),
        _ => None,
    }
}

struct Scheduler<'a> {
    exprs: &'a mut Exprs,
    /// One is taken out when it is tried, so that in a circle of definitions one unknown is chosen.
    definitions: HashMap<ExprId, ExprId>,
    /// Each with the number of its unknowns that are not settled.
    conjuncts: Vec<(ExprId, usize)>,
    readers: HashMap<ExprId, Vec<usize>>,
    settled: HashSet<ExprId>,
    values: Substitution<'static>,
    choices: usize,
    clauses: Vec<Clause>,
}

pub fn command(exprs: &mut Exprs, variables: &[Variable], inputs: &[Input], constraints: &[ExprId]) -> Command {
    let all = conjuncts(exprs, constraints);
    let reads: Vec<Vec<ExprId>> = all.iter().map(|&conjunct| unknowns(exprs, conjunct)).collect();
    let definitions = all.iter().rev().filter_map(|&conjunct| definition(exprs, conjunct)).collect();
    let (conjuncts, mut readers) =
        (all.iter().copied().zip(reads.iter().map(Vec::len)).collect(), HashMap::<_, Vec<_>>::new());
    for (conjunct, leaves) in reads.iter().enumerate() {
        leaves.iter().for_each(|&leaf| readers.entry(leaf).or_default().push(conjunct));
    }
    let (settled, values, clauses) = (HashSet::new(), Substitution::new(&[]), Vec::new());
    let mut scheduler = Scheduler { exprs, definitions, conjuncts, readers, settled, values, choices: 0, clauses };
    (0..all.len()).filter(|&at| reads[at].is_empty()).for_each(|at| scheduler.require(all[at]));
    reads.iter().flatten().for_each(|&leaf| scheduler.settle(leaf));
    let mut updates = Vec::new();
    for (var, Variable { domain, .. }) in variables.iter().enumerate() {
        let next = scheduler.exprs.next(var, *domain);
        scheduler.settle(next);
        let value = scheduler.values.apply(scheduler.exprs, next);
        updates.extend(
            (!matches!(*scheduler.exprs.node(value), Node::Var(same, _) if same == var)).then_some((var, value)),
        );
    }
    let read = inputs.iter().filter(|input| scheduler.settled.contains(&input.leaf));
    let shown = read.filter_map(|input| {
        input.shown.clone().map(|(name, sort)| (name, sort, scheduler.values.apply(scheduler.exprs, input.leaf)))
    });
    Command { shown: shown.collect(), clauses: scheduler.clauses, updates, is_relation: true }
}

impl Scheduler<'_> {
    fn require(&mut self, conjunct: ExprId) {
        let condition = self.values.apply(self.exprs, conjunct);
        self.clauses.extend((condition != ExprId::TRUE).then_some(Clause::Require(condition)));
    }

    fn settle(&mut self, leaf: ExprId) {
        let definition = self.definitions.remove(&leaf);
        for other in definition.map_or(Vec::new(), |value| unknowns(self.exprs, value)) {
            crate::stack::grow(|| self.settle(other));
        }
        if self.exprs.as_constant(leaf).is_some() || !self.settled.insert(leaf) {
            return;
        }
        let domain = self.exprs.bounds(leaf);
        // The equation stays among the constraints, and blocks a value that had to be clamped.
        let value = match definition.map(|value| self.values.apply(self.exprs, value)) {
            Some(value) => self.exprs.clamp(value, domain),
            None => {
                self.clauses.push(Clause::Choose(Choice { domain, active: ExprId::TRUE, shown: None }));
                self.choices += 1;
                self.exprs.input(self.choices - 1, domain)
            }
        };
        self.values.bind(leaf, value);
        for reader in self.readers.remove(&leaf).unwrap_or_default() {
            self.conjuncts[reader].1 -= 1;
            if let (conjunct, 0) = self.conjuncts[reader] {
                self.require(conjunct);
            }
        }
    }
}
