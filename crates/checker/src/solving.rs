//! Satisfiability by varisat, which is not trusted: its models are evaluated, and its refutations are checked.

use std::cell::Cell;
use std::io;

use varisat::checker::{CheckedProofStep, Checker, CheckerData, ProofProcessor};
use varisat::{CnfFormula, ExtendFormula, Lit, ProofFormat, Solver};

use downbeat_core::budget::{Budget, Stop};

const CLAUSES_BETWEEN_POLLS: usize = 4096;

/// Why a formula has no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unsolved {
    /// The budget ran out.
    Stopped(Stop),
    /// The solver's model or refutation does not stand up to checking.
    BadEvidence(String),
}

impl From<Stop> for Unsolved {
    fn from(stop: Stop) -> Self {
        Unsolved::Stopped(stop)
    }
}

/// Decides whether the formula is satisfiable, and answers only once the model or the refutation has been checked.
pub fn satisfiable(formula: &CnfFormula, budget: &Budget) -> Result<bool, Unsolved> {
    let (model, proof) = solve(formula, budget)?;
    match &model {
        Some(model) => check_model(formula, model)?,
        None => check_refutation(formula, &proof, budget)?,
    }
    Ok(model.is_some())
}

/// Returns a model if there is one, and the solver's proof log.
fn solve(formula: &CnfFormula, budget: &Budget) -> Result<(Option<Vec<Lit>>, Vec<u8>), Unsolved> {
    let mut proof = Vec::new();
    let mut solver = Solver::new();
    solver.write_proof(Watched { inner: &mut proof, budget }, ProofFormat::Varisat);
    load(formula, budget, |clause| {
        solver.add_clause(clause);
        Ok(())
    })?;
    solver.solve().and_then(|_| solver.close_proof()).map_err(|error| blame(error, budget))?;
    let model = solver.model();
    drop(solver);
    Ok((model, proof))
}

/// Passes each clause to `add`, and polls the budget meanwhile.
fn load(
    formula: &CnfFormula,
    budget: &Budget,
    mut add: impl FnMut(&[Lit]) -> Result<(), Unsolved>,
) -> Result<(), Unsolved> {
    for (number, clause) in formula.iter().enumerate() {
        if number % CLAUSES_BETWEEN_POLLS == 0 {
            budget.poll()?;
        }
        add(clause)?;
    }
    Ok(())
}

/// Classifies an error of the solver or the checker: a stop if the budget caused it, and otherwise bad evidence.
fn blame(error: impl std::error::Error + 'static, budget: &Budget) -> Unsolved {
    let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    let stop = causes.find_map(|cause| cause.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref::<Stop>().cloned());
    stop.or(budget.poll().err()).map_or_else(|| Unsolved::BadEvidence(error.to_string()), Unsolved::Stopped)
}

fn check_model(formula: &CnfFormula, model: &[Lit]) -> Result<(), Unsolved> {
    let mut values = vec![false; formula.var_count()];
    for literal in model {
        if let Some(value) = values.get_mut(literal.index()) {
            *value = literal.is_positive();
        }
    }
    match formula.iter().all(|clause| clause.iter().any(|literal| values[literal.index()] == literal.is_positive())) {
        true => Ok(()),
        false => Err(Unsolved::BadEvidence("its model falsifies a clause".into())),
    }
}

/// Checks that `proof` derives the empty clause from `formula`. varisat's checker alone is not enough, since it also
/// accepts the log of a satisfiable run, and a log that adds clauses of its own.
fn check_refutation(formula: &CnfFormula, proof: &[u8], budget: &Budget) -> Result<(), Unsolved> {
    let loaded = Cell::new(false);
    let mut auditor = Auditor { loaded: &loaded, refuted: false };
    let mut checker = Checker::new();
    checker.add_processor(&mut auditor);
    load(formula, budget, |clause| checker.add_clause(clause).map_err(|error| blame(error, budget)))?;
    loaded.set(true);
    checker.check_proof(Watched { inner: proof, budget }).map_err(|error| blame(error, budget))?;
    drop(checker);
    if auditor.refuted { Ok(()) } else { Err(Unsolved::BadEvidence("its proof refutes nothing".into())) }
}

/// Watches the checked steps for the empty clause, and rejects a clause that is added after the formula was loaded.
struct Auditor<'a> {
    loaded: &'a Cell<bool>,
    refuted: bool,
}

impl ProofProcessor for Auditor<'_> {
    fn process_step(&mut self, step: &CheckedProofStep, _: CheckerData) -> anyhow::Result<()> {
        match step {
            CheckedProofStep::AddClause { .. } if self.loaded.get() => anyhow::bail!("the proof assumes a new clause"),
            CheckedProofStep::AtClause { clause: [], .. } => self.refuted = true,
            _ => {}
        }
        Ok(())
    }
}

/// A proof stream that fails once the budget is spent. Neither the solver nor the checker has a time limit, but both
/// stop on an I/O error.
struct Watched<'a, T> {
    inner: T,
    budget: &'a Budget,
}

impl<T: io::Write> io::Write for Watched<'_, T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.budget.poll().map_err(io::Error::other)?;
        self.inner.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

impl<T: io::Read> io::Read for Watched<'_, T> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.budget.poll().map_err(io::Error::other)?;
        self.inner.read(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONTRADICTION: [[isize; 2]; 4] = [[1, 2], [1, -2], [-1, 2], [-1, -2]];

    fn formula(clauses: &[[isize; 2]]) -> CnfFormula {
        CnfFormula::from(clauses.iter().map(|clause| clause.map(Lit::from_dimacs).to_vec()))
    }

    fn log_of(formula: &CnfFormula) -> Vec<u8> {
        solve(formula, &Budget::default()).unwrap().1
    }

    fn is_rejected(formula: &CnfFormula, proof: &[u8]) -> bool {
        matches!(check_refutation(formula, proof, &Budget::default()), Err(Unsolved::BadEvidence(_)))
    }

    #[test]
    fn a_refutation_holds_only_whole_and_for_its_own_formula() {
        let contradiction = formula(&CONTRADICTION);
        let proof = log_of(&contradiction);
        assert_eq!(check_refutation(&contradiction, &proof, &Budget::default()), Ok(()));
        assert!(is_rejected(&contradiction, &proof[..proof.len() / 2]));
        assert!(is_rejected(&formula(&CONTRADICTION[..3]), &proof));
    }

    #[test]
    fn the_log_of_a_satisfiable_run_is_no_refutation() {
        let satisfiable = formula(&CONTRADICTION[..3]);
        assert!(is_rejected(&satisfiable, &log_of(&satisfiable)));
    }

    #[test]
    fn a_proof_may_not_bring_its_own_clauses() {
        let given = formula(&CONTRADICTION[..3]);
        let mut proof = Vec::new();
        let mut solver = Solver::new();
        solver.write_proof(&mut proof, ProofFormat::Varisat);
        solver.add_formula(&given);
        assert!(solver.solve().unwrap());
        solver.add_formula(&formula(&CONTRADICTION[3..]));
        assert!(!solver.solve().unwrap());
        drop(solver);
        assert!(is_rejected(&given, &proof));
    }

    #[test]
    fn a_model_has_to_satisfy_every_clause() {
        let satisfiable = formula(&CONTRADICTION[..3]);
        assert_eq!(check_model(&satisfiable, &[1, 2].map(Lit::from_dimacs)), Ok(()));
        assert!(check_model(&satisfiable, &[1, -2].map(Lit::from_dimacs)).is_err());
    }

    #[test]
    fn a_stop_inside_the_checker_is_not_blamed_on_the_proof() {
        let spent = Budget::default();
        spent.interrupt();
        let error = Checker::new().check_proof(Watched { inner: &[0u8][..], budget: &spent }).unwrap_err();
        assert_eq!(blame(error, &Budget::default()), Unsolved::Stopped(Stop::Interrupted));
    }
}
