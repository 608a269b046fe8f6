//! The solver on random circuits, against their truth tables.

use fastrand::Rng;

use super::circuit::{Circuit, Lit, Values};
use super::queries::CircuitSolver;
use super::{Meter, Tuning};
use crate::budget::Budget;

const INPUTS: usize = 9;

fn literal(circuit: &Circuit, rng: &mut Rng) -> Lit {
    Lit::new(rng.usize(..circuit.len()), rng.bool())
}

fn literals(most: usize, circuit: &Circuit, rng: &mut Rng) -> Vec<Lit> {
    (0..rng.usize(1..=most)).map(|_| literal(circuit, rng)).collect()
}

fn circuit(rng: &mut Rng) -> Circuit {
    let mut circuit = Circuit::default();
    (0..INPUTS).for_each(|_| _ = circuit.free());
    for _ in 0..rng.usize(10..120) {
        let [a, b, c] = [(); 3].map(|()| literal(&circuit, rng));
        _ = match rng.u8(..4) {
            0 => circuit.all([a, b, c]),
            1 => circuit.any([a, b]),
            2 => circuit.xor(a, b),
            _ => circuit.ite(a, b, c),
        };
    }
    circuit
}

fn truth_table(circuit: &Circuit) -> Vec<Values> {
    let row = |row: usize| circuit.simulate((0..INPUTS).map(|input| Lit::new(input + 1, row >> input & 1 == 1)));
    (0..1 << INPUTS).map(row).collect()
}

#[test]
fn gates_that_are_simplified_keep_their_meaning() {
    let mut circuit = Circuit::default();
    let leaves = [Lit::FALSE, circuit.free(), circuit.free(), circuit.free()].map(|lit| [lit, !lit]).concat();
    let mut built = Vec::new();
    for &a in &leaves {
        for &b in &leaves {
            for &c in &leaves {
                built.push(([a, b, c], [circuit.all([a, b, c]), circuit.xor(a, b), circuit.ite(a, b, c)]));
            }
        }
    }
    for row in 0..8 {
        let values = circuit.simulate((0..3).map(|input| Lit::new(input + 1, row >> input & 1 == 1)));
        for (operands, gates) in &built {
            let [a, b, c] = operands.map(|lit| values.holds(lit));
            assert_eq!(gates.map(|lit| values.holds(lit)), [a && b && c, a != b, if a { b } else { c }]);
        }
    }
}

#[test]
fn answers_assignments_and_cores_agree_with_the_truth_table() {
    let budget = Budget::default();
    let mut answers = [0; 2];
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let meter = Meter::new(&budget, if seed % 2 == 0 { Tuning::RESTLESS } else { Tuning::default() }, &|_| Ok(()));
        let circuit = circuit(rng);
        let mut rows = truth_table(&circuit);
        let mut queries = CircuitSolver::new(&circuit);
        for _ in 0..60 {
            let any = |values: &Values, clause: &[Lit]| clause.iter().any(|&lit| values.holds(lit));
            if rng.u8(..12) == 0 {
                let clause = literals(4, &circuit, rng);
                queries.constrain(&circuit, &clause);
                rows.retain(|values| any(values, &clause));
            }
            let assumptions = literals(6, &circuit, rng);
            let extra = rng.bool().then(|| literals(3, &circuit, rng));
            let meets = |values: &Values, assumptions: &[Lit]| {
                assumptions.iter().all(|&lit| values.holds(lit))
                    && extra.as_ref().is_none_or(|extra| any(values, extra))
            };
            // A question that is paused must leave the solver fit for the next.
            _ = meter.within(rng.u64(..200), || queries.solve(&circuit, &assumptions[1..], extra.as_deref(), &meter));
            let is_satisfiable = queries.solve(&circuit, &assumptions, extra.as_deref(), &meter).unwrap();
            assert_eq!(is_satisfiable, rows.iter().any(|values| meets(values, &assumptions)), "seed {seed}");
            answers[usize::from(is_satisfiable)] += 1;
            if is_satisfiable {
                assert!(meets(&circuit.simulate(queries.true_inputs(&circuit)), &assumptions), "seed {seed}");
            } else {
                let core =
                    Vec::from_iter(assumptions.iter().copied().filter(|lit| queries.solver.core().contains(lit)));
                assert!(!rows.iter().any(|values| meets(values, &core)), "seed {seed}");
            }
        }
    }
    assert!(answers.iter().all(|&count| count > 5000), "{answers:?}");
}

#[test]
fn more_pigeons_than_holes_do_not_fit() {
    let budget = Budget::default();
    for (pigeons, tuning) in [(6, Tuning::RESTLESS), (7, Tuning::RESTLESS), (7, Tuning::default())] {
        let mut circuit = Circuit::default();
        let sits = Vec::from_iter((0..pigeons).map(|_| [(); 6].map(|()| circuit.free())));
        let mut queries = CircuitSolver::new(&circuit);
        for (pigeon, holes) in sits.iter().enumerate() {
            queries.constrain(&circuit, holes);
            let pairs = sits[..pigeon].iter().flat_map(|other| other.iter().zip(holes));
            pairs.for_each(|(&a, &b)| queries.exclude(&circuit, &[a, b]));
        }
        let meter = Meter::new(&budget, tuning, &|_| Ok(()));
        assert_eq!(queries.solve(&circuit, &[], None, &meter), Ok(pigeons == 6));
    }
}
