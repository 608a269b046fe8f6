//! Symmetry reduction: the breadth-first search on one representative of each orbit of states.
//!
//! It counts no states. It gives a failure only where a finite path shows one, since a cycle of representatives need
//! not be a fair cycle of the model.

use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, channel};
use std::thread::Scope;

use super::expand::{Compiled, Pool};
use super::run::Run;
use crate::budget::{Budget, Stop};
use crate::engine::board::Board;
use crate::engine::coroutine::Coroutine;
use crate::engine::meter::Meter;
use crate::engine::portfolio::{Engine, Status};
use crate::engine::symmetry::{ReducedClaim, Representatives, Scalarset, Symmetries};
use crate::engine::{BadStart, Findings, Method};
use crate::model::{Answer, Claim, Goal, Model};

/// The reason that a claim has no answer from this search.
const NOT_SYMMETRIC: Stop = Stop::Beyond("symmetry does not decide it");

/// What a [`Quotient`] sets up once it has found a symmetry, and then borrows.
#[derive(Default)]
pub struct Storage<'a> {
    compiled: OnceLock<Compiled<'a>>,
    pool: OnceLock<Pool<'a>>,
    claims: OnceLock<Vec<Claim>>,
    references: OnceLock<Vec<&'a Claim>>,
}

/// A search that has started.
struct Reduced<'a> {
    run: Run<'a>,
    symmetry: &'a Representatives,
    /// The position of each of the run's claims among all the claims.
    positions: Vec<usize>,
    findings: Findings,
}

/// Permutations, and the claims that they serve.
type Reduction = (Vec<Scalarset>, Vec<ReducedClaim>);

/// The search of the quotient. Its first work goes into looking for symmetries.
pub struct Quotient<'a, 'scope, 'env> {
    model: &'a Model,
    claims: &'a [&'a Claim],
    budget: &'a Budget,
    storage: &'a Storage<'a>,
    /// The search for symmetries, and where it leaves its result.
    finder: Coroutine<'scope, 'env>,
    found: Receiver<Result<Reduction, Stop>>,
    reduced: Option<Reduced<'a>>,
}

impl<'a: 'scope, 'scope, 'env> Quotient<'a, 'scope, 'env> {
    pub fn new(
        scope: &'scope Scope<'scope, 'env>,
        model: &'a Model,
        claims: &'a [&'a Claim],
        budget: &'a Budget,
        storage: &'a Storage<'a>,
    ) -> Self {
        let (result, found) = channel();
        let finder = Coroutine::new(scope, Method::Explicit, Vec::new(), 1.0, move |board, on_progress| {
            let meter = Meter::new(budget, (), on_progress);
            let charge = |work| meter.charge(work);
            let reduction = Symmetries::find(model, budget, &charge).and_then(|symmetries| {
                symmetries.ok_or(NOT_SYMMETRIC)?.for_claims(claims, |claim| board.is_open(claim))
            });
            // Nobody waits for it if the run has ended.
            _ = result.send(reduction);
            Ok(Findings::waiting(Method::Explicit, 0))
        });
        Quotient { model, claims, budget, storage, finder, found, reduced: None }
    }
}

impl<'a> Quotient<'a, '_, '_> {
    /// Sets up the search, unless no symmetry serves an open claim. Until that is known it gives [`Stop::Paused`].
    fn reduce(&mut self, work: u64, board: &Board) -> Result<Reduced<'a>, Stop> {
        if let Ok(Status::Paused) = self.finder.advance(work, board, &mut Findings::waiting(Method::Explicit, 0)) {
            return Err(Stop::Paused);
        }
        // There is no result only if the system had no room for a thread.
        let (scalarsets, reduced) = self.found.try_recv().unwrap_or(Err(Stop::Memory))?;
        let storage = self.storage;
        let (positions, claims): (Vec<usize>, Vec<Claim>) =
            reduced.into_iter().map(|it| (it.position, it.claim)).unzip();
        let mut compiled = Compiled::new(self.model, self.budget);
        compiled.symmetry = (!claims.is_empty()).then(|| Representatives::new(scalarsets, self.model.variables.len()));
        let compiled = storage.compiled.get_or_init(|| compiled);
        let claims = storage.claims.get_or_init(|| claims);
        let claims = storage.references.get_or_init(|| claims.iter().collect());
        Ok(Reduced {
            symmetry: compiled.symmetry.as_ref().ok_or(NOT_SYMMETRIC)?,
            run: Run::new(storage.pool.get_or_init(|| Pool::new(compiled)), claims),
            positions,
            findings: Findings::waiting(Method::Explicit, claims.len()),
        })
    }
}

impl Reduced<'_> {
    /// Turns an answer about the quotient into one about the model.
    fn unreduced(&self, answer: &Answer, claim: &Claim, model: &Model, budget: &Budget) -> Result<Answer, Stop> {
        let is_shown_by_a_path = !claim.goal.is_about_paths() || matches!(claim.goal, Goal::Recoverable { .. });
        match &answer.trace {
            _ if !answer.holds && !is_shown_by_a_path => Err(NOT_SYMMETRIC),
            Some(trace) => Ok(Answer::shown(answer.holds, self.symmetry.unfold(model, &claim.goal, trace, budget)?)),
            None => Ok(answer.clone()),
        }
    }
}

impl Engine for Quotient<'_, '_, '_> {
    fn method(&self) -> Method {
        Method::Explicit
    }

    fn open_claims(&self, board: &Board) -> usize {
        match &self.reduced {
            Some(reduced) => reduced.positions.iter().filter(|&&claim| board.is_open(claim)).count(),
            None => board.open_claims(),
        }
    }

    fn is_closing_in(&self) -> bool {
        self.reduced.as_ref().is_none_or(|reduced| reduced.run.is_closing_in())
    }

    fn advance(&mut self, work: u64, board: &Board, findings: &mut Findings) -> Result<Status, BadStart> {
        let mut reduced = match self.reduced.take().map_or_else(|| self.reduce(work, board), Ok) {
            Ok(reduced) => reduced,
            Err(Stop::Paused) => return Ok(Status::Paused),
            Err(stop) => {
                findings.give_up(&stop);
                return Ok(Status::Ended);
            }
        };
        let status = reduced.run.advance(work, &board.only(&reduced.positions), &mut reduced.findings)?;
        for (&position, answer) in reduced.positions.iter().zip(&reduced.findings.answers) {
            if matches!(findings.answers[position], Err(Stop::Paused)) {
                let unreduced = |answer| reduced.unreduced(answer, self.claims[position], self.model, self.budget);
                findings.answers[position] = answer.as_ref().map_err(Stop::clone).and_then(unreduced);
            }
        }
        findings.effort = reduced.findings.effort;
        if status == Status::Ended {
            findings.give_up(&NOT_SYMMETRIC);
        }
        self.reduced = Some(reduced);
        Ok(status)
    }
}
