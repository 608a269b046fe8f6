//! Widens a state that a solver found to a cube of states that all do the same under the same inputs.
//!
//! It keeps the bits that justify the wanted values: one false operand explains a false conjunction, and a multiplexer
//! needs only the operand that it selects.

use super::circuit::{Gate, Lit};
use super::solver::Solver;
use super::system::System;

/// Scratch space for lifting, with an entry for each node of the circuit.
pub struct Lifter {
    /// An estimate of how many bits of the state it takes to justify each node, where it has been worked out.
    costs: Vec<Option<u32>>,
    is_justified: Vec<bool>,
    touched: Vec<usize>,
}

impl Lifter {
    pub fn new(system: &System) -> Self {
        let nodes = system.circuit.len();
        Lifter { costs: vec![None; nodes], is_justified: vec![false; nodes], touched: Vec::new() }
    }

    /// Returns a sorted cube of states in which the roots have the values that they have in the solver's assignment.
    pub fn lift(&mut self, system: &System, solver: &mut Solver, roots: &[Lit]) -> Vec<Lit> {
        let mut cube = Vec::new();
        let mut pending = roots.to_vec();
        while let Some(lit) = pending.pop() {
            let node = lit.node();
            if std::mem::replace(&mut self.is_justified[node], true) {
                continue;
            }
            self.touched.push(node);
            self.costs[node] = Some(0);
            let output = Lit::new(node, true);
            match system.circuit.gate(node) {
                _ if system.is_state_bit(lit) => cube.push(output.being(solver.holds(output))),
                Gate::And(operands) if !solver.holds(output) => {
                    let falsifying = operands.iter().filter(|&&operand| !solver.holds(operand));
                    pending.extend(falsifying.min_by_key(|operand| self.cost(system, solver, **operand)));
                }
                gate => pending.extend(needed(gate, solver)),
            }
        }
        solver.work += 4 * self.touched.len() as u64;
        for node in self.touched.drain(..) {
            self.costs[node] = None;
            self.is_justified[node] = false;
        }
        cube.sort_unstable();
        system.signals.cube_of(cube)
    }

    fn cost(&mut self, system: &System, solver: &Solver, lit: Lit) -> u32 {
        let node = lit.node();
        if let Some(known) = self.costs[node] {
            return known;
        }
        let cost_of = |operand: Lit| crate::stack::grow(|| self.cost(system, solver, operand));
        let cost = match system.circuit.gate(node) {
            _ if system.is_state_bit(lit) => 1,
            Gate::And(operands) if !solver.holds(Lit::new(node, true)) => {
                operands.iter().copied().filter(|&operand| !solver.holds(operand)).map(cost_of).min().unwrap_or(0)
            }
            gate => needed(gate, solver).map(cost_of).fold(0, u32::saturating_add),
        };
        self.touched.push(node);
        *self.costs[node].insert(cost)
    }
}

/// Returns the operands that the value of a gate rests on, unless it is a false conjunction.
fn needed<'g>(gate: &'g Gate, solver: &Solver) -> impl Iterator<Item = Lit> + use<'g> {
    let unselected = match gate {
        Gate::If([condition, ..]) => Some(1 + usize::from(solver.holds(*condition))),
        _ => None,
    };
    let operands = gate.operands().iter().enumerate();
    operands.filter(move |&(position, _)| Some(position) != unselected).map(|(_, &operand)| operand)
}
