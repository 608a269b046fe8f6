//! Holds the simplex method against Fourier-Motzkin elimination.

use super::simplex::{Bounds, Simplex};
use crate::budget::{Budget, Stop};
use crate::engine::sat::{Meter, Tuning};

const UNKNOWNS: usize = 3;
/// That a sum of multiples of the unknowns is at most the last number.
type Inequality = [i128; UNKNOWNS + 1];

fn has_solution(mut all: Vec<Inequality>) -> bool {
    for unknown in 0..UNKNOWNS {
        let mut rest = Vec::from_iter(all.iter().copied().filter(|it| it[unknown] == 0));
        for above in all.iter().filter(|it| it[unknown] > 0) {
            let joined =
                |below: &Inequality| std::array::from_fn(|at| above[at] * -below[unknown] + below[at] * above[unknown]);
            rest.extend(all.iter().filter(|it| it[unknown] < 0).map(joined));
        }
        all = rest;
    }
    all.iter().all(|it| it[UNKNOWNS] >= 0)
}

#[test]
fn the_simplex_method_finds_a_solution_exactly_where_there_is_one() -> Result<(), Stop> {
    let budget = Budget::default();
    let meter = Meter::new(&budget, Tuning::default(), &|_| Ok(()));
    let mut seen = [0; 2];
    for seed in 0..2000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut simplex = Simplex::default();
        let mut sums = Vec::from_iter((0..UNKNOWNS).map(|own| [0, 1, 2].map(|other| i128::from(own == other))));
        (0..UNKNOWNS).for_each(|_| _ = simplex.free(0, Bounds::default()));
        let mut inequalities = Vec::new();
        // Sums are added, and bounds narrowed, between the searches.
        for _ in 0..8 {
            let factors = [0; UNKNOWNS].map(|_| rng.i128(-3..=3));
            simplex.sum(&Vec::from_iter(factors.into_iter().enumerate()), Bounds::default())?;
            sums.push(factors);
            let column = rng.usize(..sums.len());
            let [a, b, c] = sums[column];
            let bound = rng.i128(-5..=5);
            let is_upper = rng.bool();
            inequalities.push(if is_upper { [a, b, c, bound] } else { [-a, -b, -c, -bound] });
            let bounds = Bounds { low: (!is_upper).then_some(bound), high: is_upper.then_some(bound) };
            let is_solved = simplex.narrow(column, bounds)? && simplex.solve(&meter)?;
            assert_eq!(is_solved, has_solution(inequalities.clone()), "seed {seed}");
            seen[usize::from(is_solved)] += 1;
            if !is_solved {
                break;
            }
        }
    }
    assert!(seen[0] > 500 && seen[1] > 500, "{seen:?}");
    Ok(())
}
