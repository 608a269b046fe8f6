//! Substitution of expressions for a command's inputs or for other leaves, with constant folding of the result.

use hashbrown::HashMap;

use super::Choice;
use super::expr::{Domain, ExprId, Exprs, Node};

/// A memoised substitution, which can be applied to many expressions of one graph.
pub struct Substitution<'a> {
    /// The replacement for each input, which is within that input's domain.
    inputs: &'a [ExprId],
    /// The bound leaves, and the results so far.
    known: HashMap<ExprId, ExprId>,
}

impl<'a> Substitution<'a> {
    /// Creates a substitution that replaces input `i` by `inputs[i]`. Inputs past the end of the slice are kept.
    pub fn new(inputs: &'a [ExprId]) -> Self {
        Substitution { inputs, known: HashMap::new() }
    }

    /// Also replaces `leaf` by `value`, which has to be within the leaf's bounds. Call it before rewriting anything
    /// that reads the leaf, since results are cached.
    pub fn bind(&mut self, leaf: ExprId, value: ExprId) {
        self.known.insert(leaf, value);
    }

    /// Returns how many expressions have been looked at, as a measure of the work so far.
    pub fn visited(&self) -> usize {
        self.known.len()
    }

    /// Returns the expression with the substitution applied.
    pub fn apply(&mut self, exprs: &mut Exprs, id: ExprId) -> ExprId {
        if self.inputs.is_empty() && self.known.is_empty() {
            return id;
        }
        if let Some(&known) = self.known.get(&id) {
            return known;
        }
        let node = exprs.node(id).clone();
        let operands: Vec<ExprId> = node.operands().map(|old| crate::stack::grow(|| self.apply(exprs, old))).collect();
        let result = match node {
            Node::Input(input, _) => self.inputs.get(input).copied().unwrap_or(id),
            _ if node.operands().eq(operands.iter().copied()) => id,
            _ => rebuild(exprs, &node, &operands),
        };
        self.known.insert(id, result);
        result
    }
}

/// Quantifies a command's input existentially by Shannon expansion: the result is true where some value that the
/// choice offers makes `condition` true. `may_go_on` is asked before each value, and can refuse a graph that has grown.
pub fn exists_input<E>(
    exprs: &mut Exprs,
    input: usize,
    choice: &Choice,
    condition: ExprId,
    mut may_go_on: impl FnMut(&Exprs) -> Result<(), E>,
) -> Result<ExprId, E> {
    let leaf = exprs.input(input, choice.domain);
    let mut cases = Vec::new();
    for value in choice.domain.values() {
        may_go_on(exprs)?;
        let mut chosen = Substitution::new(&[]);
        chosen.bind(leaf, exprs.constant(value));
        let case = chosen.apply(exprs, condition);
        // A choice that is not active offers its lowest value alone.
        let is_offered = if value == choice.domain.low { ExprId::TRUE } else { choice.active };
        cases.push(exprs.and([is_offered, case]));
        // Other values add nothing to a condition that does not read the input, or that is true already.
        if case == condition || case == ExprId::TRUE {
            break;
        }
    }
    Ok(exprs.or(cases))
}

/// Builds a node with the same operator on other operands, and simplifies it. The node must not be a leaf.
pub fn rebuild(exprs: &mut Exprs, node: &Node, operands: &[ExprId]) -> ExprId {
    let all = operands.iter().copied();
    match (node, operands) {
        (Node::And(_), _) => exprs.and(all),
        (Node::Or(_), _) => exprs.or(all),
        (Node::Sum(_), _) => exprs.sum(all),
        (Node::Min(_), _) => exprs.min(operands),
        (Node::Max(_), _) => exprs.max(operands),
        (Node::Not(_), &[a]) => exprs.not(a),
        (Node::Eq(..), &[a, b]) => exprs.eq(a, b),
        (Node::Le(..), &[a, b]) => exprs.le(a, b),
        (Node::Mul(..), &[a, b]) => exprs.mul(a, b),
        (Node::Div(..), &[a, b]) => exprs.div(a, b),
        (Node::Mod(..), &[a, b]) => exprs.modulo(a, b),
        (Node::If(..), &[condition, then, otherwise]) => exprs.ite(condition, then, otherwise),
        (&Node::Select { low, .. }, [index, options @ ..]) => {
            // The new index may have other bounds, and `select` takes exactly one option for each value within them.
            let index = exprs.clamp(*index, Domain { low, high: low + (options.len() - 1) as i64 });
            let bounds = exprs.bounds(index);
            exprs.select(index, &options[(bounds.low - low) as usize..=(bounds.high - low) as usize])
        }
        _ => unreachable!("a leaf has no operands to change"),
    }
}
