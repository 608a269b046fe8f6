//! Bounded model checking (Biere, Cimatti, Clarke, Zhu, 1999) and induction, on copies of a circuit for each step.

use hashbrown::HashMap;

use super::Meter;
use super::circuit::{Circuit, Gate, Lit};
use super::encoding::GATE_WORK;
use super::queries::CircuitSolver;
use super::system::{Run, System};
use crate::budget::Stop;

/// A system's circuit, and what its nodes are at each position of a path. Only the cones that are asked for are copied.
struct Unrolling<'a> {
    system: &'a System<'a>,
    circuit: Circuit,
    copies: Vec<HashMap<usize, Lit>>,
    queries: CircuitSolver,
}

impl<'a> Unrolling<'a> {
    /// Creates an unrolling whose first state has these literals, and is otherwise free.
    fn new(system: &'a System, fixed: &[Lit]) -> Self {
        let fixed_bits = fixed.iter().filter(|&&lit| system.is_state_bit(lit));
        let first = fixed_bits.map(|lit| (lit.node(), Lit::constant(lit.is_positive()))).collect();
        Unrolling { system, circuit: Circuit::default(), copies: vec![first], queries: CircuitSolver::default() }
    }

    /// Returns the copy of a literal at this position.
    fn at(&mut self, position: usize, lit: Lit) -> Lit {
        self.copies.resize_with(self.copies.len().max(position + 1), HashMap::new);
        let node = lit.node();
        if let Some(copy) = self.copies[position].get(&node) {
            return copy.being(lit.is_positive());
        }
        let system = self.system;
        let copy = crate::stack::grow(|| match system.circuit.gate(node) {
            Gate::Free(_) if position > 0 && system.is_state_bit(lit) => {
                self.at(position - 1, system.next(Lit::new(node, true)))
            }
            Gate::Free(_) => self.circuit.free(),
            gate => {
                let operands = gate.operands().iter().map(|&operand| self.at(position, operand)).collect();
                self.circuit.rebuild(gate, operands)
            }
        });
        self.queries.solver.work += 2 * GATE_WORK;
        self.copies[position].insert(node, copy);
        copy.being(lit.is_positive())
    }

    fn solve(&mut self, assumptions: &[Lit], meter: &Meter) -> Result<bool, Stop> {
        self.queries.solve(&self.circuit, assumptions, None, meter)
    }

    /// Returns the free inputs of the system's circuit that are true at this position in the last answer.
    fn true_at(&self, position: usize, is_wanted: impl Fn(Lit) -> bool) -> Vec<Lit> {
        let is_true = |&(&node, &copy): &(&usize, &Lit)| {
            matches!(self.system.circuit.gate(node), Gate::Free(_)) && self.queries.is_true(copy)
        };
        let lits = self.copies[position].iter().filter(is_true).map(|(&node, _)| Lit::new(node, true));
        lits.filter(|&lit| is_wanted(lit)).collect()
    }
}

/// A search for a shortest run that hits a target, which can be paused and resumed.
pub struct BoundedSearch<'a> {
    unrolling: Unrolling<'a>,
    is_hit: Lit,
    /// No shorter run hits the target.
    pub depth: usize,
}

impl<'a> BoundedSearch<'a> {
    /// Starts a search. `fixed` has literals of every initial state.
    pub fn new(system: &'a System, fixed: &[Lit], is_hit: Lit) -> Self {
        let mut unrolling = Unrolling::new(system, fixed);
        let is_initial = unrolling.at(0, system.is_initial);
        unrolling.queries.constrain(&unrolling.circuit, &[is_initial]);
        BoundedSearch { unrolling, is_hit, depth: 0 }
    }

    /// Returns the number of nodes that the search holds.
    pub fn size(&self) -> usize {
        self.unrolling.circuit.len()
    }

    /// Tries one depth after another, until the target is hit or `deepest` is done.
    pub fn search_up_to(&mut self, deepest: usize, meter: &Meter) -> Result<Option<Run>, Stop> {
        let unrolling = &mut self.unrolling;
        while self.depth <= deepest {
            let is_hit = unrolling.at(self.depth, self.is_hit);
            if unrolling.solve(&[is_hit], meter)? {
                let system = unrolling.system;
                let inputs =
                    (0..=self.depth).map(|position| unrolling.true_at(position, |lit| !system.is_state_bit(lit)));
                let start = unrolling.true_at(0, |lit| system.is_state_bit(lit));
                return Ok(Some(Run { start, inputs: inputs.collect(), is_shortest: true }));
            }
            unrolling.queries.solver.add_clause([!is_hit]);
            unrolling.queries.solver.work += GATE_WORK;
            self.depth += 1;
            unrolling.queries.solver.poll(meter)?;
        }
        Ok(None)
    }
}

/// The step of a proof by induction, which can be paused and resumed.
pub struct Induction<'a> {
    unrolling: Unrolling<'a>,
    /// That the first state misses the target, and that the second hits it.
    counterexample: [Lit; 2],
}

impl<'a> Induction<'a> {
    pub fn new(system: &'a System, is_hit: Lit) -> Self {
        let mut unrolling = Unrolling::new(system, &[]);
        let counterexample = [unrolling.at(0, !is_hit), unrolling.at(1, is_hit)];
        for clause in &system.in_domain {
            let clause = Vec::from_iter(clause.iter().map(|&lit| unrolling.at(0, lit)));
            unrolling.queries.constrain(&unrolling.circuit, &clause);
        }
        Induction { unrolling, counterexample }
    }

    /// Returns whether no step leads from a state that misses the target to one that hits it.
    pub fn holds(&mut self, meter: &Meter) -> Result<bool, Stop> {
        self.unrolling.solve(&self.counterexample, meter).map(|has_counterexample| !has_counterexample)
    }
}
