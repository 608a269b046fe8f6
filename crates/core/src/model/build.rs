//! Smart constructors of expressions. They fold constants, and simplify by interval analysis of the operands' bounds.

use indexmap::IndexSet;

use super::expr::{Domain, ExprId, Exprs, FaultId, Node, VarId, floor_div, floor_mod};

impl Exprs {
    /// Returns an expression's bounds, widened so that arithmetic on them cannot overflow.
    fn range(&self, id: ExprId) -> (i128, i128) {
        let bounds = self.bounds(id);
        (bounds.low.into(), bounds.high.into())
    }

    fn leaf(&mut self, node: Node, domain: Domain) -> ExprId {
        self.bounded(node, domain.low.into(), domain.high.into())
    }

    /// Adds a node with a Boolean value.
    fn truth(&mut self, node: Node) -> ExprId {
        self.leaf(node, Domain::BOOL)
    }

    /// Adds a node whose value is always that of one of `options`.
    fn one_of(&mut self, node: Node, options: &[ExprId]) -> ExprId {
        let ranges = options.iter().map(|&option| self.range(option));
        let (low, high) = ranges.fold((i128::MAX, i128::MIN), |(l, h), (low, high)| (l.min(low), h.max(high)));
        self.bounded(node, low, high)
    }

    /// Builds the current value of a variable.
    pub fn var(&mut self, var: VarId, domain: Domain) -> ExprId {
        self.leaf(Node::Var(var, domain), domain)
    }

    /// Builds the value of a variable after the step (the primed variable).
    pub fn next(&mut self, var: VarId, domain: Domain) -> ExprId {
        self.leaf(Node::Next(var, domain), domain)
    }

    /// Builds the value of a command's `index`-th choice.
    pub fn input(&mut self, index: usize, domain: Domain) -> ExprId {
        self.leaf(Node::Input(index, domain), domain)
    }

    /// Builds the marker of a fault, which is always true.
    pub fn fault(&mut self, fault: FaultId) -> ExprId {
        self.truth(Node::Fault(fault))
    }

    /// Builds the negation of a Boolean expression.
    pub fn not(&mut self, a: ExprId) -> ExprId {
        match *self.node(a) {
            Node::Const(value) => self.constant(1 - value),
            Node::Not(inner) => inner,
            _ => self.truth(Node::Not(a)),
        }
    }

    /// Builds a conjunction, which is true if there are no operands.
    pub fn and(&mut self, operands: impl IntoIterator<Item = ExprId>) -> ExprId {
        self.junction(operands, ExprId::TRUE, ExprId::FALSE, Node::And)
    }

    /// Builds a disjunction, which is false if there are no operands.
    pub fn or(&mut self, operands: impl IntoIterator<Item = ExprId>) -> ExprId {
        self.junction(operands, ExprId::FALSE, ExprId::TRUE, Node::Or)
    }

    /// Builds a conjunction or disjunction. It keeps the operands' order, by which a fault condition tells which fault
    /// comes first.
    fn junction(
        &mut self,
        operands: impl IntoIterator<Item = ExprId>,
        neutral: ExprId,
        decisive: ExprId,
        node: fn(Box<[ExprId]>) -> Node,
    ) -> ExprId {
        let kept: IndexSet<ExprId, hashbrown::DefaultHashBuilder> =
            operands.into_iter().filter(|&operand| operand != neutral).collect();
        match kept.len() {
            _ if kept.contains(&decisive) => decisive,
            0 => neutral,
            1 => kept[0],
            _ => self.truth(node(kept.into_iter().collect())),
        }
    }

    /// Builds the implication `a -> b`.
    pub fn implies(&mut self, a: ExprId, b: ExprId) -> ExprId {
        let unless = self.not(a);
        self.or([unless, b])
    }

    /// Builds `a == b`.
    pub fn eq(&mut self, a: ExprId, b: ExprId) -> ExprId {
        // A constant goes on the right.
        let (a, b) = if self.as_constant(a).is_some() { (b, a) } else { (a, b) };
        let left = self.bounds(a);
        let right = self.bounds(b);
        match b {
            _ if a == b => ExprId::TRUE,
            _ if left.high < right.low || right.high < left.low => ExprId::FALSE,
            ExprId::TRUE if left == Domain::BOOL => a,
            ExprId::FALSE if left == Domain::BOOL => self.not(a),
            _ => self.truth(Node::Eq(a, b)),
        }
    }

    /// Builds `a == value`.
    pub fn eq_constant(&mut self, a: ExprId, value: i64) -> ExprId {
        let value = self.constant(value);
        self.eq(a, value)
    }

    /// Builds `a <= b`.
    pub fn le(&mut self, a: ExprId, b: ExprId) -> ExprId {
        let left = self.bounds(a);
        let right = self.bounds(b);
        if a == b || left.high <= right.low {
            ExprId::TRUE
        } else if left.low > right.high {
            ExprId::FALSE
        } else {
            self.truth(Node::Le(a, b))
        }
    }

    /// Builds `a < b`, as the negation of `b <= a`.
    pub fn lt(&mut self, a: ExprId, b: ExprId) -> ExprId {
        let at_least = self.le(b, a);
        self.not(at_least)
    }

    /// Builds a sum, with its constant terms folded into one.
    pub fn sum(&mut self, terms: impl IntoIterator<Item = ExprId>) -> ExprId {
        let mut kept = Vec::new();
        let mut offset = 0i128;
        let mut low = 0i128;
        let mut high = 0i128;
        for term in terms {
            let (least, most) = self.range(term);
            (low, high) = (low + least, high + most);
            if least == most {
                offset += least;
            } else {
                kept.push(term);
            }
        }
        if offset != 0 {
            kept.push(self.bounded(Node::Const(0), offset, offset));
        }
        match kept[..] {
            [only] => only,
            _ => self.bounded(Node::Sum(kept.into()), low, high),
        }
    }

    /// Builds `a + value`.
    pub fn plus_constant(&mut self, a: ExprId, value: i64) -> ExprId {
        let value = self.constant(value);
        self.sum([a, value])
    }

    /// Builds `-a`.
    pub fn neg(&mut self, a: ExprId) -> ExprId {
        let minus_one = self.constant(-1);
        self.mul(a, minus_one)
    }

    /// Builds `a * b`.
    pub fn mul(&mut self, a: ExprId, b: ExprId) -> ExprId {
        match (a, b) {
            // `TRUE` is also the constant 1.
            (ExprId::TRUE, other) | (other, ExprId::TRUE) => other,
            _ => {
                let (a_low, a_high) = self.range(a);
                let (b_low, b_high) = self.range(b);
                let mut corners = [a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high];
                corners.sort_unstable();
                self.bounded(Node::Mul(a, b), corners[0], corners[3])
            }
        }
    }

    /// Builds the quotient that [`floor_div`] defines.
    pub fn div(&mut self, a: ExprId, b: ExprId) -> ExprId {
        let left = self.bounds(a);
        let right = self.bounds(b);
        // The quotient is monotone in each operand on either side of zero.
        let divisors = [right.low, right.high, -1, 0, 1].into_iter().filter(|&divisor| right.contains(divisor));
        let corners = divisors.flat_map(|divisor| [floor_div(left.low, divisor), floor_div(left.high, divisor)]);
        let (low, high) = corners.fold((i64::MAX, i64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        if b == ExprId::TRUE { a } else { self.leaf(Node::Div(a, b), Domain { low, high }) }
    }

    /// Builds the remainder that [`floor_mod`] defines.
    pub fn modulo(&mut self, a: ExprId, b: ExprId) -> ExprId {
        let left = self.bounds(a);
        let right = self.bounds(b);
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => self.constant(floor_mod(a, b)),
            _ if left.low >= 0 && left.high < right.low => a,
            // Between two multiples of the divisor, the remainder grows with the dividend.
            (_, Some(period @ 1..)) if floor_div(left.low, period) == floor_div(left.high, period) => self
                .leaf(Node::Mod(a, b), Domain { low: floor_mod(left.low, period), high: floor_mod(left.high, period) }),
            _ => self.leaf(Node::Mod(a, b), Domain { low: right.low.min(-1) + 1, high: right.high.max(1) - 1 }),
        }
    }

    /// Builds the minimum of `operands`, which must not be empty.
    pub fn min(&mut self, operands: &[ExprId]) -> ExprId {
        self.extreme(operands, 1, Node::Min)
    }

    /// Builds the maximum of `operands`, which must not be empty.
    pub fn max(&mut self, operands: &[ExprId]) -> ExprId {
        self.extreme(operands, -1, Node::Max)
    }

    /// Builds a minimum if `sign` is 1, and a maximum if it is -1.
    fn extreme(&mut self, operands: &[ExprId], sign: i128, node: fn(Box<[ExprId]>) -> Node) -> ExprId {
        let scaled = |(low, high): (i128, i128)| if sign > 0 { (low, high) } else { (-high, -low) };
        let range = |id: ExprId| scaled(self.range(id));
        // The least upper bound caps the result, so any other operand that cannot go below it is dropped.
        let best = *operands.iter().min_by_key(|&&id| range(id).1).expect("at least one operand");
        let high = range(best).1;
        let kept: Box<[ExprId]> = operands.iter().copied().filter(|&id| id == best || range(id).0 < high).collect();
        let low = kept.iter().map(|&id| range(id).0).fold(high, i128::min);
        let (low, high) = scaled((low, high));
        if kept.len() == 1 { best } else { self.bounded(node(kept), low, high) }
    }

    /// Builds the value of `domain` that is nearest to `a`.
    pub fn clamp(&mut self, a: ExprId, domain: Domain) -> ExprId {
        let bounds = self.bounds(a);
        let low = self.constant(domain.low);
        let high = self.constant(domain.high);
        let raised = if bounds.low < domain.low { self.max(&[a, low]) } else { a };
        if bounds.high > domain.high { self.min(&[raised, high]) } else { raised }
    }

    /// Builds the condition that `a` is not in `domain`.
    pub fn outside(&mut self, a: ExprId, domain: Domain) -> ExprId {
        let low = self.constant(domain.low);
        let high = self.constant(domain.high);
        let sides = [self.lt(a, low), self.lt(high, a)];
        self.or(sides)
    }

    /// Builds `if condition then … else …`.
    pub fn ite(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId) -> ExprId {
        match (condition, then, otherwise) {
            (ExprId::TRUE, ..) => then,
            (ExprId::FALSE, ..) => otherwise,
            _ if then == otherwise => then,
            (_, ExprId::TRUE, ExprId::FALSE) => condition,
            (_, ExprId::FALSE, ExprId::TRUE) => self.not(condition),
            _ => self.one_of(Node::If(condition, then, otherwise), &[then, otherwise]),
        }
    }

    /// Builds a table look-up. `options` has one entry for each value within the index's bounds, from the lowest up.
    pub fn select(&mut self, index: ExprId, options: &[ExprId]) -> ExprId {
        let bounds = self.bounds(index);
        assert_eq!(bounds.size(), options.len() as u64);
        if options.iter().all(|&option| option == options[0]) {
            return options[0];
        }
        self.one_of(Node::Select { index, low: bounds.low, options: options.into() }, options)
    }
}
