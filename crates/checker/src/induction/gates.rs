//! A graph of AND gates with negated edges, and its clauses for a SAT solver (Tseitin's encoding).

use std::ops::Not;

use hashbrown::{HashMap, HashSet};
use indexmap::IndexSet;
use varisat::{CnfFormula, ExtendFormula, Lit};

use downbeat_core::stack;

/// The output of a gate, or its negation.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bit {
    gate: u32,
    is_negated: bool,
}

/// Gate 0 is the conjunction of nothing.
pub const TRUE: Bit = Bit { gate: 0, is_negated: false };
pub const FALSE: Bit = Bit { gate: 0, is_negated: true };

impl Bit {
    pub fn negated_if(self, negate: bool) -> Bit {
        Bit { is_negated: self.is_negated != negate, ..self }
    }
}

impl Not for Bit {
    type Output = Bit;

    fn not(self) -> Bit {
        self.negated_if(true)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Gate {
    /// A free variable, which its number tells from the others.
    Free(usize),
    And(Vec<Bit>),
}

/// What stands for each gate, by its output, in a copy of a function. It starts with free variables only.
pub type Substitution = HashMap<Bit, Bit>;

/// The gates, each after its operands. Equal gates are one, so a function that a step leaves alone is its own copy.
pub struct Gates(IndexSet<Gate, rustc_hash::FxBuildHasher>);

impl Gates {
    pub fn new() -> Self {
        Gates([Gate::And(Vec::new())].into_iter().collect())
    }

    fn add(&mut self, gate: Gate) -> Bit {
        Bit { gate: self.0.insert_full(gate).0 as u32, is_negated: false }
    }

    pub fn free(&mut self) -> Bit {
        self.add(Gate::Free(self.0.len()))
    }

    pub fn all(&mut self, operands: impl IntoIterator<Item = Bit>) -> Bit {
        let mut operands = Vec::from_iter(operands.into_iter().filter(|&operand| operand != TRUE));
        operands.sort_unstable();
        operands.dedup();
        match operands[..] {
            [only] | [only @ FALSE, ..] => only,
            _ if operands.windows(2).any(|pair| pair[0] == !pair[1]) => FALSE,
            _ => self.add(Gate::And(operands)),
        }
    }

    pub fn any(&mut self, operands: impl IntoIterator<Item = Bit>) -> Bit {
        !self.all(operands.into_iter().map(Bit::not))
    }

    pub fn choose(&mut self, condition: Bit, then: Bit, otherwise: Bit) -> Bit {
        if then == otherwise {
            return then;
        }
        let cases = [self.all([condition, then]), self.all([!condition, otherwise])];
        self.any(cases)
    }

    pub fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        self.choose(a, !b, b)
    }

    /// Copies a function, with other functions in place of some of its free variables.
    pub fn substitute(&mut self, root: Bit, copies: &mut Substitution) -> Bit {
        let output = root.negated_if(root.is_negated);
        let copy = match (copies.get(&output), &self.0[root.gate as usize]) {
            (Some(&known), _) => known,
            (None, Gate::Free(_)) => output,
            (None, Gate::And(operands)) => {
                let mut operands = operands.clone();
                operands.iter_mut().for_each(|operand| *operand = stack::grow(|| self.substitute(*operand, copies)));
                let copy = self.all(operands);
                copies.insert(output, copy);
                copy
            }
        };
        copy.negated_if(root.is_negated)
    }

    /// Runs `work`, and then drops the gates that it has added. So its result must hold no bit.
    pub fn scratch<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let kept = self.0.len();
        let result = work(self);
        self.0.truncate(kept);
        result
    }

    /// Splits a conjunction into parts that are no conjunctions themselves.
    pub fn conjuncts(&self, roots: &[Bit]) -> Vec<Bit> {
        let mut pending = roots.to_vec();
        let mut seen = HashSet::new();
        let mut parts = Vec::new();
        while let Some(bit) = pending.pop() {
            match &self.0[bit.gate as usize] {
                _ if !seen.insert(bit) => {}
                Gate::And(operands) if !bit.is_negated => pending.extend(operands),
                _ => parts.push(bit),
            }
        }
        parts
    }

    /// Returns a formula that is satisfiable exactly if these functions can all be true.
    pub fn formula(&self, roots: &[Bit]) -> CnfFormula {
        // A gate's variable is its position here.
        let mut reached = IndexSet::<u32, rustc_hash::FxBuildHasher>::default();
        let literal = |reached: &mut IndexSet<u32, _>, bit: Bit| {
            Lit::from_index(reached.insert_full(bit.gate).0, !bit.is_negated)
        };
        let mut formula = CnfFormula::new();
        for part in self.conjuncts(roots) {
            let clause = match &self.0[part.gate as usize] {
                Gate::And(operands) if part != FALSE => Vec::from_iter(operands.iter().map(|&operand| !operand)),
                _ => vec![part],
            };
            formula.add_clause(&Vec::from_iter(clause.into_iter().map(|bit| literal(&mut reached, bit))));
        }
        let mut defined = 0;
        while let Some(&gate) = reached.get_index(defined) {
            if let Gate::And(operands) = &self.0[gate as usize] {
                let output = Lit::from_index(defined, true);
                let mut clause = vec![output];
                for &operand in operands {
                    let operand = literal(&mut reached, operand);
                    formula.add_clause(&[!output, operand]);
                    clause.push(!operand);
                }
                formula.add_clause(&clause);
            }
            defined += 1;
        }
        formula
    }
}
