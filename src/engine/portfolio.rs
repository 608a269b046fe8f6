//! Runs engines side by side, in rounds.
//!
//! In a round each engine does an amount of counted work, and sees only what was known when the round began. So what
//! they find does not depend on how many threads there are, or on which is the fastest.

use rayon::prelude::*;

use super::board::Board;
use super::{BadStart, Findings, Method};
use crate::budget::Stop;
use crate::model::Claim;

/// A way to decide claims, which advances by counted work and gives its answers as it reaches them.
pub trait Engine: Send {
    fn method(&self) -> Method;

    /// Returns how many of the open claims the engine might still decide.
    fn open_claims(&self, board: &Board) -> usize;

    /// Returns whether there are signs that the engine will be through soon.
    fn is_closing_in(&self) -> bool {
        false
    }

    /// Does about this much more work, in units of one move of the explicit search, and brings `findings` up to date. A
    /// claim that it is not through with has [`Stop::Paused`] there.
    fn advance(&mut self, work: u64, board: &Board, findings: &mut Findings) -> Result<Status, BadStart>;
}

/// Whether an engine has more to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Paused,
    Ended,
}

/// A callback that gets the findings of all engines whenever a claim has come further. It can end the run, with the
/// reason that the open claims then get.
pub type Observer<'a> = &'a mut dyn FnMut(&[Findings]) -> Result<(), Stop>;

/// Some engines, and what they have found.
pub struct Portfolio<'a> {
    pub claims: &'a [&'a Claim],
    /// An engine is dropped as soon as it ends, which frees its memory for the others.
    engines: Vec<Option<Box<dyn Engine + 'a>>>,
    /// The findings of each engine.
    pub findings: Vec<Findings>,
    pub board: Board,
}

impl<'a> Portfolio<'a> {
    pub fn new(claims: &'a [&'a Claim], engines: Vec<Box<dyn Engine + 'a>>) -> Self {
        let findings = engines.iter().map(|engine| Findings::waiting(engine.method(), claims.len())).collect();
        Portfolio {
            claims,
            engines: engines.into_iter().map(Some).collect(),
            findings,
            board: Board::new(claims.len()),
        }
    }

    /// Returns whether the engine at this position has not ended.
    pub fn is_running(&self, engine: usize) -> bool {
        self.engines[engine].is_some()
    }

    /// Returns how many of the open claims the engine at this position might still decide.
    pub fn open_claims(&self, engine: usize) -> usize {
        self.open_on(engine, &self.board)
    }

    /// Does the same as [`Self::open_claims`] for another board.
    pub fn open_on(&self, engine: usize, board: &Board) -> usize {
        self.engines[engine].as_ref().map_or(0, |engine| engine.open_claims(board))
    }

    /// Returns whether there are signs that the engine at this position will be through soon.
    pub fn is_closing_in(&self, engine: usize) -> bool {
        self.engines[engine].as_ref().is_some_and(|engine| engine.is_closing_in())
    }

    /// Ends the engine at this position.
    pub fn retire(&mut self, engine: usize) {
        self.engines[engine] = None;
    }

    /// Gives each engine its amount of work, on the current rayon thread pool. The inner error is the observer's.
    pub fn round(&mut self, work: &[u64], observer: Observer) -> Result<Result<(), Stop>, BadStart> {
        let board = &self.board;
        let turns = self.engines.iter_mut().zip(&mut self.findings).zip(work);
        let turns = Vec::from_iter(turns.filter(|((engine, _), work)| engine.is_some() && **work > 0));
        let advanced = turns.into_par_iter().with_max_len(1).map(|((slot, findings), &work)| {
            let status = slot.as_mut().map_or(Ok(Status::Ended), |engine| engine.advance(work, board, findings))?;
            slot.take_if(|_| status == Status::Ended);
            Ok(())
        });
        // The first engine's error is taken, and not the one that came soonest.
        advanced.collect::<Vec<_>>().into_iter().collect::<Result<(), _>>()?;
        let mut board = Board::of(self.claims, &self.findings);
        board.has_rivals = self.board.has_rivals;
        let has_news = !std::mem::replace(&mut self.board, board).stands_as(&self.board);
        Ok(if has_news { observer(&self.findings) } else { Ok(()) })
    }

    /// Ends the engines, and returns their findings. An open claim that one was not through with gets this reason.
    pub fn finish(mut self, reason: &Stop) -> Vec<Findings> {
        for findings in &mut self.findings {
            for (claim, answer) in findings.answers.iter_mut().enumerate() {
                if matches!(answer, Err(Stop::Paused)) {
                    *answer = Err(if self.board.is_open(claim) { reason.clone() } else { super::DECIDED_ELSEWHERE });
                }
            }
        }
        self.findings
    }
}
