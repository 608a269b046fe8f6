//! Integer expressions as a hash-consed DAG, in which equal terms are one node. Truth values are 0 and 1.

use indexmap::IndexMap;

/// An index in [`super::Model::variables`].
pub type VarId = usize;
/// An index in [`super::Model::faults`].
pub type FaultId = usize;

/// Identifies an expression in [`Exprs`]. Ids are in topological order: operands come before the nodes that use them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ExprId(u32);

impl ExprId {
    /// The constant 0, in every graph.
    pub const FALSE: ExprId = ExprId(0);
    /// The constant 1, in every graph.
    pub const TRUE: ExprId = ExprId(1);
    /// [`Self::FALSE`] as an integer.
    pub const ZERO: ExprId = ExprId::FALSE;

    /// Returns the id as a dense index, for tables with an entry for each expression.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A range of integers with both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Domain {
    /// The least value.
    pub low: i64,
    /// The greatest value.
    pub high: i64,
}

impl Domain {
    /// The domain of truth values.
    pub const BOOL: Domain = Domain { low: 0, high: 1 };
    /// The size of the largest domain that decision diagrams encode as a single digit.
    pub const MAX_IN_ONE_DIGIT: usize = 32;

    /// Returns the number of values, saturating at `u64::MAX`.
    pub fn size(self) -> u64 {
        self.high.abs_diff(self.low).saturating_add(1)
    }

    /// Returns the values in ascending order.
    pub fn values(self) -> std::ops::RangeInclusive<i64> {
        self.low..=self.high
    }

    /// Returns whether the value is in the range.
    pub fn contains(self, value: i64) -> bool {
        self.values().contains(&value)
    }

    /// Returns how decision diagrams encode a value's offset from `low`: the shift and arity of each digit, the most
    /// significant first. Stored proofs rely on this encoding.
    pub fn digits(self) -> Vec<(u32, u8)> {
        const DIGIT_BITS: u32 = 2;
        match self.size() - 1 {
            0 => Vec::new(),
            max_offset if max_offset < Domain::MAX_IN_ONE_DIGIT as u64 => vec![(0, max_offset as u8 + 1)],
            max_offset => {
                let shifts = (0..=max_offset.ilog2() / DIGIT_BITS).rev().map(|place| place * DIGIT_BITS);
                shifts.map(|shift| (shift, (max_offset >> shift).min((1 << DIGIT_BITS) - 1) as u8 + 1)).collect()
            }
        }
    }
}

impl std::fmt::Display for Domain {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}..{}", self.low, self.high)
    }
}

/// The operator and operands of one expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// An integer constant.
    Const(i64),
    /// The current value of a variable.
    Var(VarId, Domain),
    /// The value of a variable after the step. It occurs only in conditions on transitions.
    Next(VarId, Domain),
    /// The value of the enclosing command's choice with this index.
    Input(usize, Domain),
    /// A marker that is always true, and tells which fault this part of a fault condition stands for.
    Fault(FaultId),
    /// The negation of a truth value.
    Not(ExprId),
    /// A conjunction.
    And(Box<[ExprId]>),
    /// A disjunction.
    Or(Box<[ExprId]>),
    /// Whether the operands are equal.
    Eq(ExprId, ExprId),
    /// Whether the first operand is at most the second.
    Le(ExprId, ExprId),
    /// The sum of the operands.
    Sum(Box<[ExprId]>),
    /// The least of the operands.
    Min(Box<[ExprId]>),
    /// The greatest of the operands.
    Max(Box<[ExprId]>),
    /// The product of the operands.
    Mul(ExprId, ExprId),
    /// The quotient that [`floor_div`] defines.
    Div(ExprId, ExprId),
    /// The remainder that [`floor_mod`] defines.
    Mod(ExprId, ExprId),
    /// The second operand if the first is true, and otherwise the third.
    If(ExprId, ExprId, ExprId),
    /// A table look-up, whose value is `options[index - low]`.
    Select {
        /// The index, which is always within the table.
        index: ExprId,
        /// The value of the index that selects the first option.
        low: i64,
        /// The entries of the table.
        options: Box<[ExprId]>,
    },
}

impl Node {
    /// Returns the node's operands, from left to right.
    pub fn operands(&self) -> impl Iterator<Item = ExprId> + '_ {
        let (fixed, listed): ([Option<ExprId>; 3], &[ExprId]) = match self {
            Node::Const(_) | Node::Var(..) | Node::Next(..) | Node::Input(..) | Node::Fault(_) => ([None; 3], &[]),
            Node::Not(a) => ([Some(*a), None, None], &[]),
            Node::And(list) | Node::Or(list) | Node::Sum(list) | Node::Min(list) | Node::Max(list) => ([None; 3], list),
            Node::Eq(a, b) | Node::Le(a, b) | Node::Mul(a, b) | Node::Div(a, b) | Node::Mod(a, b) => {
                ([Some(*a), Some(*b), None], &[])
            }
            Node::If(a, b, c) => ([Some(*a), Some(*b), Some(*c)], &[]),
            Node::Select { index, options, .. } => ([Some(*index), None, None], options),
        };
        fixed.into_iter().flatten().chain(listed.iter().copied())
    }
}

/// Divides, rounding down. Division by zero gives 0, to keep it total; the front end adds a fault for that case.
pub fn floor_div(a: i64, b: i64) -> i64 {
    match b {
        0 => 0,
        _ => a / b - i64::from(a % b != 0 && (a < 0) != (b < 0)),
    }
}

/// Returns the remainder of [`floor_div`], which has the divisor's sign. A divisor of zero gives 0.
pub fn floor_mod(a: i64, b: i64) -> i64 {
    match a.checked_rem(b) {
        None => 0,
        Some(rest) if rest != 0 && (rest < 0) != (b < 0) => rest + b,
        Some(rest) => rest,
    }
}

/// What is computed once for each node, from its operands.
#[derive(Clone, Copy, Debug)]
struct NodeInfo {
    bounds: Domain,
    depth: u32,
    /// One more than the number of the last input that it reads.
    inputs: u32,
    reads_next: bool,
}

/// The arena of hash-consed expressions. Its constructors simplify as they build.
#[derive(Clone, Debug)]
pub struct Exprs {
    nodes: IndexMap<Node, NodeInfo, hashbrown::DefaultHashBuilder>,
    overflowed: bool,
}

impl Default for Exprs {
    fn default() -> Self {
        let mut exprs = Exprs { nodes: IndexMap::default(), overflowed: false };
        exprs.constant(0);
        exprs.constant(1);
        exprs
    }
}

impl Exprs {
    /// Returns the operator and operands of an expression.
    pub fn node(&self, id: ExprId) -> &Node {
        self.nodes.as_slice().get_index(id.index()).expect("an id of this graph").0
    }

    /// Returns all ids in topological order, operands first.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = ExprId> + use<> {
        (0..self.nodes.len() as u32).map(ExprId)
    }

    /// Returns an interval that contains every value that the expression can take.
    pub fn bounds(&self, id: ExprId) -> Domain {
        self.nodes[id.index()].bounds
    }

    /// Returns the height of the expression, which is 0 for a leaf.
    pub fn depth(&self, id: ExprId) -> usize {
        self.nodes[id.index()].depth as usize
    }

    /// Returns how many of a command's inputs have to be chosen before the expression can be evaluated.
    pub fn inputs_needed(&self, id: ExprId) -> usize {
        self.nodes[id.index()].inputs as usize
    }

    /// Returns whether the expression reads only the current state, and neither an input nor a next value.
    pub fn is_of_one_state(&self, id: ExprId) -> bool {
        self.inputs_needed(id) == 0 && !self.nodes[id.index()].reads_next
    }

    /// Returns the expression's value, if it is a constant.
    pub fn as_constant(&self, id: ExprId) -> Option<i64> {
        match self.node(id) {
            Node::Const(value) => Some(*value),
            _ => None,
        }
    }

    /// Returns whether a node built since the last call may overflow 64 bits. A front end must refuse such a model.
    pub fn take_overflow(&mut self) -> bool {
        std::mem::take(&mut self.overflowed)
    }

    /// Builds an integer constant.
    pub fn constant(&mut self, value: i64) -> ExprId {
        self.insert(Node::Const(value), Domain { low: value, high: value })
    }

    /// Adds a node whose values lie in `low..=high`, or the constant if that is one value.
    pub(super) fn bounded(&mut self, node: Node, low: i128, high: i128) -> ExprId {
        // Symmetric, so that negating and dividing cannot overflow.
        const MAX_MAGNITUDE: i128 = i64::MAX as i128;
        if low < -MAX_MAGNITUDE || high > MAX_MAGNITUDE {
            self.overflowed = true;
            return ExprId::FALSE;
        }
        if low == high {
            return self.constant(low as i64);
        }
        self.insert(node, Domain { low: low as i64, high: high as i64 })
    }

    fn insert(&mut self, node: Node, bounds: Domain) -> ExprId {
        let inputs = if let Node::Input(input, _) = node { input as u32 + 1 } else { 0 };
        let mut info = NodeInfo { bounds, depth: 0, inputs, reads_next: matches!(node, Node::Next(..)) };
        for operand in node.operands().map(|operand| self.nodes[operand.index()]) {
            (info.depth, info.inputs) = (info.depth.max(operand.depth + 1), info.inputs.max(operand.inputs));
            info.reads_next |= operand.reads_next;
        }
        ExprId(self.nodes.insert_full(node, info).0 as u32)
    }
}
