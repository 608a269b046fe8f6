//! Boolean circuits as hash-consed graphs of conjunctions and multiplexers, with negation on the edges.

use std::ops::Not;

use hashbrown::HashMap;
use indexmap::IndexSet;

/// A node of a circuit or a variable of a solver, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lit(u32);

impl Lit {
    pub const FALSE: Lit = Lit(0);
    pub const TRUE: Lit = Lit(1);

    /// Returns the literal that is true where the node has this value.
    #[inline]
    pub fn new(node: usize, value: bool) -> Self {
        Lit(2 * node as u32 + u32::from(!value))
    }

    pub fn constant(truth: bool) -> Self {
        Lit::TRUE.being(truth)
    }

    #[inline]
    pub fn node(self) -> usize {
        self.0 as usize / 2
    }

    #[inline]
    pub fn is_positive(self) -> bool {
        self.0.is_multiple_of(2)
    }

    /// Returns the literal that is true where this one has the given value.
    #[inline]
    pub fn being(self, value: bool) -> Self {
        Lit(self.0 ^ u32::from(!value))
    }

    /// Returns a dense index, for tables with an entry for each literal.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Not for Lit {
    type Output = Lit;

    #[inline]
    fn not(self) -> Lit {
        self.being(false)
    }
}

/// What a node computes. Its operands are earlier nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Gate {
    /// Node 0, which is false.
    False,
    /// A free input, which its own number tells from the others.
    Free(usize),
    /// A conjunction of sorted operands.
    And(Box<[Lit]>),
    /// The second operand if the first is true, and otherwise the third.
    If([Lit; 3]),
}

impl Gate {
    #[inline]
    pub fn operands(&self) -> &[Lit] {
        match self {
            Gate::False | Gate::Free(_) => &[],
            Gate::And(operands) => operands,
            Gate::If(operands) => operands,
        }
    }
}

/// A circuit, whose constructors fold constants and share equal gates.
#[derive(Clone)]
pub struct Circuit {
    gates: IndexSet<Gate, hashbrown::DefaultHashBuilder>,
}

impl Default for Circuit {
    fn default() -> Self {
        Circuit { gates: [Gate::False].into_iter().collect() }
    }
}

impl Circuit {
    /// Returns the number of nodes.
    pub fn len(&self) -> usize {
        self.gates.len()
    }

    #[inline]
    pub fn gate(&self, node: usize) -> &Gate {
        &self.gates[node]
    }

    fn add(&mut self, gate: Gate) -> Lit {
        Lit::new(self.gates.insert_full(gate).0, true)
    }

    /// Adds a free input.
    pub fn free(&mut self) -> Lit {
        self.add(Gate::Free(self.len()))
    }

    /// Builds a conjunction.
    pub fn all(&mut self, operands: impl IntoIterator<Item = Lit>) -> Lit {
        let mut operands: Vec<Lit> = operands.into_iter().filter(|&operand| operand != Lit::TRUE).collect();
        operands.sort_unstable();
        operands.dedup();
        match operands[..] {
            [] => Lit::TRUE,
            [only] | [only @ Lit::FALSE, ..] => only,
            _ if operands.windows(2).any(|pair| pair[0] == !pair[1]) => Lit::FALSE,
            _ => self.add(Gate::And(operands.into())),
        }
    }

    /// Builds a disjunction.
    pub fn any(&mut self, operands: impl IntoIterator<Item = Lit>) -> Lit {
        !self.all(operands.into_iter().map(Lit::not))
    }

    pub fn xor(&mut self, a: Lit, b: Lit) -> Lit {
        self.ite(a.min(b), !a.max(b), a.max(b))
    }

    /// Builds a multiplexer. Its first two operands are kept positive, so that equal functions meet more often.
    pub fn ite(&mut self, condition: Lit, then: Lit, otherwise: Lit) -> Lit {
        match (condition, then, otherwise) {
            _ if !condition.is_positive() => self.ite(!condition, otherwise, then),
            (Lit::FALSE, ..) => otherwise,
            _ if then == otherwise => then,
            _ if !then.is_positive() => !self.ite(condition, !then, !otherwise),
            (_, Lit::FALSE, _) => self.all([!condition, otherwise]),
            (_, _, Lit::FALSE) => self.all([condition, then]),
            (_, _, Lit::TRUE) => self.any([!condition, then]),
            _ => self.add(Gate::If([condition, then, otherwise])),
        }
    }

    /// Builds a gate of the same kind on other operands. The gate must not be a free input.
    pub fn rebuild(&mut self, gate: &Gate, operands: Vec<Lit>) -> Lit {
        match gate {
            Gate::False | Gate::Free(_) => Lit::FALSE,
            Gate::And(_) => self.all(operands),
            Gate::If(_) => self.ite(operands[0], operands[1], operands[2]),
        }
    }

    /// Returns `root` with the nodes of `replaced` replaced as it says, and adds the other nodes of its cone to that.
    pub fn substitute(&mut self, root: Lit, replaced: &mut HashMap<usize, Lit>) -> Lit {
        let node = root.node();
        let result = match (replaced.get(&node), self.gate(node).clone()) {
            (Some(&known), _) => known,
            (None, Gate::Free(_)) => return root,
            (None, gate) => {
                let substituted = |&operand: &Lit| crate::stack::grow(|| self.substitute(operand, replaced));
                let operands = gate.operands().iter().map(substituted).collect();
                self.rebuild(&gate, operands)
            }
        };
        replaced.insert(node, result);
        result.being(root.is_positive())
    }

    /// Evaluates every node where these free inputs are as given, and the others are false.
    pub fn simulate(&self, assignment: impl IntoIterator<Item = Lit>) -> Values {
        let mut values = Values(vec![false; self.len()]);
        assignment.into_iter().for_each(|lit| values.0[lit.node()] = lit.is_positive());
        for (node, gate) in self.gates.iter().enumerate() {
            values.0[node] = match gate {
                Gate::False | Gate::Free(_) => continue,
                Gate::And(operands) => operands.iter().all(|&operand| values.holds(operand)),
                &Gate::If([condition, then, otherwise]) => {
                    values.holds(if values.holds(condition) { then } else { otherwise })
                }
            };
        }
        values
    }
}

/// The value of each node of a circuit.
pub struct Values(Vec<bool>);

impl Values {
    pub fn holds(&self, lit: Lit) -> bool {
        self.0[lit.node()] == lit.is_positive()
    }
}
