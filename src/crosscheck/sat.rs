//! The cross-check by SAT, with a solver whose answers are checked.

use varisat::{CnfFormula, ExtendFormula, Lit};

use super::cnf::{Cnf, Size};
use super::{ClaimedRelation, Unconfirmed};
use crate::budget::{Budget, Stop};
use crate::verify::solving::{self, Unsolved};

const MAX_CLAUSES: usize = 1_000_000;
const MAX_LITERALS: usize = 16_000_000;
const PAST_THE_LIMIT: Stop = Stop::Beyond("the SAT encoding would have over 1,000,000 clauses or 16,000,000 literals");

/// Encodes the definition in CNF, unless that would be too large, and asks the two queries.
pub(super) fn confirm(claimed: ClaimedRelation, budget: &Budget) -> Result<(), Unconfirmed> {
    let size = Size::of(claimed.want, claimed.have, claimed.definition);
    if size.clauses > MAX_CLAUSES || size.literals > MAX_LITERALS {
        return Err(PAST_THE_LIMIT.into());
    }
    budget.reserve(size.clauses * 350 + size.literals * 20)?;
    let cnf = Cnf::new(claimed.want, claimed.have, claimed.definition, budget)?;
    claimed.settle(|all, any| {
        let mut formula = CnfFormula::new();
        let mut add = |clause: &[isize]| formula.add_clause(&clause.iter().copied().map(flipped).collect::<Vec<_>>());
        cnf.clauses().for_each(&mut add);
        all.iter().for_each(|&pair| add(&[cnf.related(pair)]));
        if !any.is_empty() {
            add(&any.iter().map(|&pair| cnf.related(pair)).collect::<Vec<_>>());
        }
        satisfiable(&formula, budget)
    })
}

/// Negates a DIMACS literal. With every sign flipped the clauses are Horn clauses, on which varisat's default polarity,
/// false, meets no conflict.
fn flipped(literal: isize) -> Lit {
    Lit::from_dimacs(-literal)
}

/// Decides whether the formula is satisfiable, and answers only once the model or the refutation has been checked.
pub fn satisfiable(formula: &CnfFormula, budget: &Budget) -> Result<bool, Unconfirmed> {
    solving::satisfiable(formula, budget).map_err(|unsolved| match unsolved {
        Unsolved::Stopped(stop) => Unconfirmed::Stopped(stop),
        Unsolved::BadEvidence(fault) => Unconfirmed::BadEvidence(fault),
    })
}
