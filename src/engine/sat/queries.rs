//! Asks a SAT solver about a circuit. A gate gets its clauses (Tseitin's encoding) when a question first reaches it,
//! and the scope of a question is its cone of influence.

use fixedbitset::FixedBitSet;

use super::Meter;
use super::circuit::{Circuit, Gate, Lit};
use super::solver::Solver;
use crate::budget::Stop;

/// A solver whose first variables are the nodes of a circuit.
#[derive(Default)]
pub struct CircuitSolver {
    pub solver: Solver,
    /// The nodes that have their clauses.
    encoded: FixedBitSet,
    /// The variables that are in every scope, since a constraint has them.
    pinned: FixedBitSet,
}

impl CircuitSolver {
    /// Creates a solver for the circuit. If the circuit is to grow, the solver must get no variables of its own.
    pub fn new(circuit: &Circuit) -> Self {
        let mut queries = CircuitSolver::default();
        queries.make_room(circuit);
        queries
    }

    fn make_room(&mut self, circuit: &Circuit) {
        if self.encoded.len() < circuit.len() {
            self.solver.grow(circuit.len());
            self.encoded.grow(circuit.len());
        }
    }

    /// Puts these variables, and their cones, in the scope of every later question.
    pub fn pin(&mut self, lits: &[Lit]) {
        lits.iter().for_each(|lit| self.pinned.grow_and_insert(lit.node()));
    }

    /// Adds a clause that every later answer has to satisfy.
    pub fn constrain(&mut self, circuit: &Circuit, clause: &[Lit]) {
        self.make_room(circuit);
        self.pin(clause);
        self.solver.add_clause(clause.iter().copied());
    }

    /// Rules out the assignments in which all of these literals are true.
    pub fn exclude(&mut self, circuit: &Circuit, cube: &[Lit]) {
        self.constrain(circuit, &Vec::from_iter(cube.iter().map(|&lit| !lit)));
    }

    /// Returns whether the assumptions and the clause `extra` can all be true. If so, the free inputs that matter have
    /// their values in the solver, and the others may be taken as false.
    pub fn solve(
        &mut self,
        circuit: &Circuit,
        assumptions: &[Lit],
        extra: Option<&[Lit]>,
        meter: &Meter,
    ) -> Result<bool, Stop> {
        self.make_room(circuit);
        self.solver.clear_scope();
        let roots = assumptions.iter().chain(extra.unwrap_or_default()).map(|lit| lit.node());
        let mut pending = Vec::from_iter(roots.chain(self.pinned.ones()).filter(|&node| self.solver.admit(node)));
        while let Some(node) = pending.pop() {
            if node < circuit.len() {
                let gate = circuit.gate(node);
                if !self.encoded.put(node) {
                    self.encode(Lit::new(node, true), gate);
                    self.solver.poll(meter)?;
                }
                self.solver.work += gate.operands().len() as u64;
                pending.extend(gate.operands().iter().map(|lit| lit.node()).filter(|&node| self.solver.admit(node)));
            }
        }
        self.solver.solve(assumptions, extra, meter)
    }

    /// Adds the clauses that make `output` the value of the gate.
    fn encode(&mut self, output: Lit, gate: &Gate) {
        let solver = &mut self.solver;
        match gate {
            Gate::False => _ = solver.add_clause([!output]),
            Gate::Free(_) => {}
            Gate::And(operands) => {
                operands.iter().for_each(|&operand| _ = solver.add_clause([!output, operand]));
                solver.add_clause(operands.iter().map(|&operand| !operand).chain([output]));
            }
            &Gate::If([condition, then, otherwise]) => {
                for (unless, operand) in [(!condition, then), (condition, otherwise)] {
                    solver.add_clause([unless, !operand, output]);
                    solver.add_clause([unless, operand, !output]);
                }
            }
        }
    }

    /// Returns whether a free input or a constant is true in the last answer.
    pub fn is_true(&self, lit: Lit) -> bool {
        lit == Lit::TRUE || lit.node() < self.encoded.len() && self.solver.holds(lit)
    }

    /// Returns the free inputs that are true in the last answer.
    pub fn true_inputs(&self, circuit: &Circuit) -> impl Iterator<Item = Lit> {
        let is_free = |&node: &usize| node < circuit.len() && matches!(circuit.gate(node), Gate::Free(_));
        self.solver.scope().filter(is_free).map(|node| Lit::new(node, true)).filter(|&lit| self.solver.holds(lit))
    }
}
