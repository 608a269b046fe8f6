//! Shows that a permutation leaves an expression's meaning as it is, by a normal form that it has to map to itself.
//!
//! Each rewrite keeps the meaning, so a wrong symmetry is never accepted. A true one can be missed, where the elements
//! are treated alike by different formulas.

use hashbrown::HashMap;

use super::Allowance;
use super::scalarset::Scalarset;
use crate::budget::Stop;
use crate::model::{Domain, ExprId, Exprs, Node, Substitution, VarId, rebuild};

/// A condition is split on several variables at once only if that makes at most this many cases.
const MAX_CASES: u64 = 256;
/// It is split on a single variable if that has at most this many values.
const MAX_VALUES: u64 = 4096;

/// How an expression uses the variables that hold elements.
#[derive(Clone, Default)]
struct Usage {
    /// Whether its value is always that of a holder or a constant, so that permuting those permutes it.
    is_element: bool,
    /// If so, the holders whose values it can have.
    passed_on: Leaves,
    /// The holders whose values it uses otherwise than in an equation between elements.
    computed_with: Leaves,
}

/// A set of leaves with few combinations of values, or else too many leaves to split on.
#[derive(Clone, PartialEq)]
enum Leaves {
    Few(Vec<ExprId>),
    Many,
}

impl Default for Leaves {
    fn default() -> Self {
        Leaves::Few(Vec::new())
    }
}

impl Leaves {
    fn add(&mut self, other: &Leaves, exprs: &Exprs) {
        let (Leaves::Few(leaves), Leaves::Few(others)) = (&mut *self, other) else {
            *self = Leaves::Many;
            return;
        };
        leaves.extend(others);
        leaves.sort_unstable();
        leaves.dedup();
        let cases = leaves.iter().fold(1u64, |cases, &leaf| cases.saturating_mul(exprs.bounds(leaf).size()));
        if cases > if leaves.len() == 1 { MAX_VALUES } else { MAX_CASES } {
            *self = Leaves::Many;
        }
    }
}

/// The normal forms of expressions, for one choice of the variables that hold elements.
pub struct NormalForms {
    holders: Vec<VarId>,
    usages: HashMap<ExprId, Usage>,
    forms: HashMap<ExprId, ExprId>,
}

/// Builds a node with the operands of commutative operators flattened and sorted.
fn build_sorted(exprs: &mut Exprs, node: &Node, mut operands: Vec<ExprId>) -> ExprId {
    if matches!(node, Node::And(_) | Node::Or(_) | Node::Sum(_) | Node::Min(_) | Node::Max(_)) {
        let is_alike = |id: ExprId| std::mem::discriminant(exprs.node(id)) == std::mem::discriminant(node);
        let flat = |id: ExprId| if is_alike(id) { exprs.node(id).operands().collect() } else { vec![id] };
        operands = operands.into_iter().flat_map(flat).collect();
    }
    if !matches!(node, Node::Le(..) | Node::Div(..) | Node::Mod(..) | Node::If(..) | Node::Select { .. }) {
        operands.sort_unstable();
    }
    rebuild(exprs, node, &operands)
}

/// Returns whether the operand at this position is one whose value the node passes on.
fn is_branch(node: &Node, position: usize) -> bool {
    matches!(node, Node::If(..) | Node::Select { .. }) && position > 0
}

impl NormalForms {
    /// Creates an empty table. The holders have to be sorted.
    pub fn new(holders: Vec<VarId>) -> Self {
        NormalForms { holders, usages: HashMap::new(), forms: HashMap::new() }
    }

    fn usage(&mut self, exprs: &Exprs, id: ExprId) -> Usage {
        if self.holders.is_empty() {
            return Usage::default();
        }
        if let Some(known) = self.usages.get(&id) {
            return known.clone();
        }
        let node = exprs.node(id);
        let operands = Vec::from_iter(node.operands().map(|it| crate::stack::grow(|| self.usage(exprs, it))));
        let mut usage = Usage::default();
        match *node {
            Node::Const(_) => usage.is_element = true,
            Node::Var(var, domain) | Node::Next(var, domain) if self.holders.binary_search(&var).is_ok() => {
                usage.is_element = true;
                // With two values, a permutation is a negation, which can be done wherever the variable stands.
                usage.passed_on = Leaves::Few(if domain == Domain::BOOL { Vec::new() } else { vec![id] });
            }
            Node::If(..) | Node::Select { .. } => usage.is_element = operands[1..].iter().all(|it| it.is_element),
            _ => {}
        }
        // A side that computes with holders may well be a constant once those are split on.
        let is_equation = matches!(node, Node::Eq(..))
            && operands.iter().all(|it| it.is_element || it.computed_with != Leaves::default());
        for (position, operand) in operands.iter().enumerate() {
            usage.computed_with.add(&operand.computed_with, exprs);
            match usage.is_element && is_branch(node, position) {
                true => usage.passed_on.add(&operand.passed_on, exprs),
                false if is_equation => {}
                false => usage.computed_with.add(&operand.passed_on, exprs),
            }
        }
        self.usages.insert(id, usage.clone());
        usage
    }

    /// Returns the normal form of an expression. A condition that computes with a few holders, such as
    /// `home != -1 and up[home]`, is split into a case for each of their values.
    pub fn of(&mut self, exprs: &mut Exprs, id: ExprId, allowance: &Allowance) -> Result<ExprId, Stop> {
        if let Some(&known) = self.forms.get(&id) {
            return Ok(known);
        }
        let node = exprs.node(id).clone();
        let is_condition = matches!(node, Node::Not(_) | Node::And(_) | Node::Or(_) | Node::Eq(..) | Node::Le(..));
        let (node, operands) = match self.usage(exprs, id).computed_with {
            Leaves::Few(leaves) if is_condition && !leaves.is_empty() => {
                (Node::Or([].into()), cases(exprs, id, &leaves, allowance)?)
            }
            _ => (node.clone(), node.operands().collect()),
        };
        allowance.spend(1 + operands.len())?;
        let normalised = operands.iter().map(|&operand| crate::stack::grow(|| self.of(exprs, operand, allowance)));
        let operands = normalised.collect::<Result<Vec<_>, _>>()?;
        let form = match node {
            Node::Fault(_) => ExprId::TRUE,
            _ if operands.is_empty() => id,
            _ => build_sorted(exprs, &node, operands),
        };
        self.forms.insert(id, form);
        Ok(form)
    }
}

/// Returns the disjuncts of a condition's Shannon expansion on these leaves.
fn cases(exprs: &mut Exprs, condition: ExprId, leaves: &[ExprId], allowance: &Allowance) -> Result<Vec<ExprId>, Stop> {
    let count: u64 = leaves.iter().map(|&leaf| exprs.bounds(leaf).size()).product();
    let case = |mut number: u64| {
        let mut substitution = Substitution::new(&[]);
        let mut conjuncts = Vec::new();
        for &leaf in leaves {
            let domain = exprs.bounds(leaf);
            let value = exprs.constant(domain.low + (number % domain.size()) as i64);
            number /= domain.size();
            substitution.bind(leaf, value);
            conjuncts.push(exprs.eq(leaf, value));
        }
        conjuncts.push(substitution.apply(exprs, condition));
        allowance.spend(substitution.visited() / 2).map(|()| exprs.and(conjuncts))
    };
    (0..count).map(case).collect()
}

/// A permutation, as a map from normal forms to normal forms.
pub struct Renaming<'a> {
    scalarset: &'a Scalarset,
    permutation: &'a [usize],
    /// The variable that each variable becomes.
    pub targets: Vec<VarId>,
    /// The images so far. The flag says that the expression is taken as an element, whose value is permuted too.
    images: HashMap<(ExprId, bool), Option<ExprId>>,
}

impl<'a> Renaming<'a> {
    pub fn new(scalarset: &'a Scalarset, permutation: &'a [usize], variables: usize) -> Self {
        Renaming { scalarset, permutation, targets: scalarset.targets(permutation, variables), images: HashMap::new() }
    }

    /// Returns the expression that has, in the image of any state, the value that this one has in the state itself.
    /// There is none if it computes with a holder.
    pub fn image(&mut self, exprs: &mut Exprs, forms: &mut NormalForms, id: ExprId) -> Option<ExprId> {
        self.image_as(false, exprs, forms, id)
    }

    /// Returns the number of expressions that have been mapped.
    pub fn work(&self) -> usize {
        self.images.len()
    }

    fn image_as(&mut self, is_element: bool, exprs: &mut Exprs, forms: &mut NormalForms, id: ExprId) -> Option<ExprId> {
        if let Some(&known) = self.images.get(&(id, is_element)) {
            return known;
        }
        let image = crate::stack::grow(|| self.compute(is_element, exprs, forms, id));
        self.images.insert((id, is_element), image);
        image
    }

    fn compute(&mut self, is_element: bool, exprs: &mut Exprs, forms: &mut NormalForms, id: ExprId) -> Option<ExprId> {
        let permuted = |value: i64| self.scalarset.value_after(self.permutation, value);
        match exprs.node(id).clone() {
            Node::Const(value) => Some(if is_element { exprs.constant(permuted(value)) } else { id }),
            leaf @ (Node::Var(var, domain) | Node::Next(var, domain)) => {
                let target = self.targets[var];
                let renamed =
                    if matches!(leaf, Node::Var(..)) { exprs.var(target, domain) } else { exprs.next(target, domain) };
                match is_element || self.scalarset.holders.binary_search(&var).is_err() {
                    true => Some(renamed),
                    false if domain != Domain::BOOL => None,
                    false => Some(if permuted(0) == 0 { renamed } else { exprs.not(renamed) }),
                }
            }
            node => {
                let is_equation =
                    matches!(node, Node::Eq(..)) && node.operands().all(|it| forms.usage(exprs, it).is_element);
                let images = node.operands().enumerate().map(|(position, operand)| {
                    self.image_as(is_equation || is_element && is_branch(&node, position), exprs, forms, operand)
                });
                let images = images.collect::<Option<_>>()?;
                Some(build_sorted(exprs, &node, images))
            }
        }
    }
}
