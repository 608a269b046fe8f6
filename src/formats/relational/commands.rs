//! Turns a transition relation, given as a conjunction of constraints, into one guarded command.
//!
//! The unknowns are the inputs and the next-state values. One that an equation defines is computed, and only the others
//! are chosen nondeterministically. Each conjunct is tested right after the last choice that it reads, so that an
//! engine which enumerates the choices prunes a branch early.

use hashbrown::{HashMap, HashSet};
use indexmap::IndexSet;

use super::draft::Input;
use crate::model::{Choice, Clause, Command, ExprId, Exprs, Node, Pick, Readout, Substitution, Variable};

/// Returns the inputs and next-state values that an expression reads.
pub fn unknowns(exprs: &Exprs, id: ExprId) -> Vec<ExprId> {
    let mut pending = vec![id];
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    while let Some(id) = pending.pop() {
        if !exprs.is_of_one_state(id) && seen.insert(id) {
            found.extend((exprs.depth(id) == 0).then_some(id));
            pending.extend(exprs.node(id).operands());
        }
    }
    // Inputs come first, since next-state values usually follow from them.
    found.sort_by_key(|&leaf| match *exprs.node(leaf) {
        Node::Input(input, _) => (0, input),
        Node::Next(var, _) => (1, var),
        _ => (2, 0),
    });
    found
}

/// Flattens nested conjunctions into their distinct conjuncts, in the order in which they were written.
fn conjuncts(exprs: &Exprs, constraints: &[ExprId]) -> IndexSet<ExprId> {
    let mut pending = Vec::from_iter(constraints.iter().rev().copied());
    let mut seen = IndexSet::new();
    while let Some(id) = pending.pop() {
        if let (true, Node::And(parts)) = (seen.insert(id), exprs.node(id)) {
            pending.extend(parts.iter().rev());
        }
    }
    seen.retain(|&id| id != ExprId::TRUE && !matches!(exprs.node(id), Node::And(_)));
    seen
}

/// If a conjunct is an equation or a literal that fixes an unknown, returns that unknown and its value.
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

/// Orders the choices and tests of a command. An unknown is settled once it has been chosen or computed.
struct Scheduler<'a> {
    exprs: &'a mut Exprs,
    /// The expression that defines each unknown. An entry is removed when it is tried, so that a cycle of definitions
    /// is broken by choosing one of its unknowns.
    definitions: HashMap<ExprId, ExprId>,
    /// Each conjunct, with the number of its unknowns that are not settled yet.
    conjuncts: Vec<(ExprId, usize)>,
    /// For each unknown, the indices of the conjuncts that read it.
    readers: HashMap<ExprId, Vec<usize>>,
    settled: HashSet<ExprId>,
    /// The value of each settled unknown, in terms of the current state and the choices.
    values: Substitution<'static>,
    choices: usize,
    clauses: Vec<Clause>,
}

/// Builds a command whose branches are exactly the solutions of `constraints`. A variable that they do not constrain
/// may take any next value. Also returns the value in its branches of each input that they read.
pub fn command(
    exprs: &mut Exprs,
    variables: &[Variable],
    inputs: &[Input],
    constraints: &[ExprId],
) -> (Command, Vec<Option<ExprId>>) {
    let flattened = conjuncts(exprs, constraints);
    let reads: Vec<Vec<ExprId>> = flattened.iter().map(|&conjunct| unknowns(exprs, conjunct)).collect();
    // The order is reversed so that the first of two equations for one unknown wins.
    let definitions = flattened.iter().rev().filter_map(|&conjunct| definition(exprs, conjunct)).collect();
    let conjuncts = flattened.iter().copied().zip(reads.iter().map(Vec::len)).collect();
    let mut readers = HashMap::<_, Vec<_>>::new();
    for (conjunct, leaves) in reads.iter().enumerate() {
        leaves.iter().for_each(|&leaf| readers.entry(leaf).or_default().push(conjunct));
    }
    let settled = HashSet::new();
    let values = Substitution::new(&[]);
    let clauses = Vec::new();
    let mut scheduler = Scheduler { exprs, definitions, conjuncts, readers, settled, values, choices: 0, clauses };
    // Guards on the current state alone are tested before any choice is made.
    (0..flattened.len()).filter(|&index| reads[index].is_empty()).for_each(|index| scheduler.require(flattened[index]));
    reads.iter().flatten().for_each(|&leaf| scheduler.settle(leaf));
    // Each variable gets an update, unless its next value turns out to be its current one.
    let mut updates = Vec::new();
    for (var, Variable { domain, .. }) in variables.iter().enumerate() {
        let next = scheduler.exprs.next(var, *domain);
        scheduler.settle(next);
        let value = scheduler.values.apply(scheduler.exprs, next);
        updates.extend(
            (!matches!(*scheduler.exprs.node(value), Node::Var(same, _) if same == var)).then_some((var, value)),
        );
    }
    let value = |input: &Input| {
        scheduler.settled.contains(&input.leaf).then(|| scheduler.values.apply(scheduler.exprs, input.leaf))
    };
    let values = Vec::from_iter(inputs.iter().map(value));
    let shown = inputs.iter().zip(&values).filter_map(|(input, &value)| {
        let (name, sort) = input.shown.clone()?;
        Some(Pick { name, active: ExprId::TRUE, value: Readout::scalar(value?, sort) })
    });
    (Command { shown: shown.collect(), clauses: scheduler.clauses, updates, is_relation: true }, values)
}

impl Scheduler<'_> {
    /// Appends the test of a conjunct whose unknowns are all settled, unless it has become trivially true.
    fn require(&mut self, conjunct: ExprId) {
        let condition = self.values.apply(self.exprs, conjunct);
        self.clauses.extend((condition != ExprId::TRUE).then_some(Clause::Require(condition)));
    }

    /// Gives an unknown its value, from its definition or else by a new choice, and then tests the conjuncts that were
    /// waiting only for it.
    fn settle(&mut self, leaf: ExprId) {
        let definition = self.definitions.remove(&leaf);
        for other in definition.map_or(Vec::new(), |value| unknowns(self.exprs, value)) {
            crate::stack::grow(|| self.settle(other));
        }
        // In a cycle of definitions, the recursion above has settled this unknown already.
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
