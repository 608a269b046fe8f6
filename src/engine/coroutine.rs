//! Makes an [`Engine`] of a search that cannot return halfway, by running it on a thread of its own.
//!
//! That thread works only while a thread of the pool waits for it, so no more cores are used than the pool has.

use std::cell::Cell;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, Scope, ScopedJoinHandle};

use num_bigint::BigUint;

use super::board::{Board, BoardCopy, Constancy};
use super::meter::{Progress, ProgressCallback};
use super::portfolio::{Engine, Status};
use super::{BadStart, DECIDED_ELSEWHERE, Findings, Method};
use crate::budget::Stop;
use crate::model::Answer;

/// A search that reports its progress to a callback, and records its answers on a board.
type Search<'a> = Box<dyn FnOnce(&BoardCopy, ProgressCallback) -> Result<Findings, BadStart> + Send + 'a>;

/// The total work up to which the search may go on, in its own units, and what is known by now.
type Grant = (u64, Board);

/// What a search says when it has used up a grant.
struct Pause {
    work: u64,
    states: Option<BigUint>,
    answers: Vec<(usize, Result<Answer, Stop>)>,
    proved: Vec<Constancy>,
}

/// The thread of a search that has started. It stops once the channels are closed.
struct Started<'scope> {
    grants: Sender<Grant>,
    pauses: Receiver<Pause>,
    thread: ScopedJoinHandle<'scope, Result<Findings, BadStart>>,
}

/// A search that is paused inside its progress callback.
pub struct Coroutine<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    method: Method,
    /// The positions of the claims that the search can decide.
    claims: Vec<usize>,
    /// The units of the portfolio that take as long as one unit of the search's.
    exchange_rate: f64,
    granted: u64,
    search: Option<Search<'scope>>,
    started: Option<Started<'scope>>,
}

impl<'scope, 'env> Coroutine<'scope, 'env> {
    /// Wraps a search. Its thread is started when it first gets work.
    pub fn new(
        scope: &'scope Scope<'scope, 'env>,
        method: Method,
        claims: Vec<usize>,
        exchange_rate: f64,
        search: impl FnOnce(&BoardCopy, ProgressCallback) -> Result<Findings, BadStart> + Send + 'scope,
    ) -> Self {
        Coroutine { scope, method, claims, exchange_rate, granted: 0, search: Some(Box::new(search)), started: None }
    }

    /// Starts the search with its first grant, or returns `None` if the system has no room for a thread.
    fn start(&self, search: Search<'scope>, (allowance, board): Grant) -> Option<Started<'scope>> {
        let (grants, granted) = channel::<Grant>();
        let (paused, pauses) = channel();
        let run = move || {
            let board = BoardCopy::new(board);
            let allowance = Cell::new(allowance);
            search(&board, &|progress: Progress| {
                while progress.work > allowance.get() {
                    let pause = Pause {
                        work: progress.work,
                        states: progress.states.cloned(),
                        answers: board.take_news(),
                        proved: board.proved.borrow().clone(),
                    };
                    let grant = paused.send(pause).ok().and_then(|()| granted.recv().ok());
                    let (more, known) = grant.ok_or(Stop::Interrupted)?;
                    allowance.set(more);
                    board.update(known);
                }
                if progress.claim.is_some_and(|claim| !board.is_open(claim)) { Err(DECIDED_ELSEWHERE) } else { Ok(()) }
            })
        };
        let thread = thread::Builder::new().spawn_scoped(self.scope, run).ok()?;
        Some(Started { grants, pauses, thread })
    }
}

impl Engine for Coroutine<'_, '_> {
    fn method(&self) -> Method {
        self.method
    }

    fn open_claims(&self, board: &Board) -> usize {
        self.claims.iter().filter(|&&claim| board.is_open(claim)).count()
    }

    fn advance(&mut self, work: u64, board: &Board, findings: &mut Findings) -> Result<Status, BadStart> {
        self.granted = self.granted.saturating_add(work);
        let grant = ((self.granted as f64 / self.exchange_rate) as u64, board.clone());
        let started = match self.search.take() {
            Some(search) => self.start(search, grant),
            // If the thread has gone, the wait below says so.
            None => self.started.take().inspect(|started| _ = started.grants.send(grant)),
        };
        let Some(started) = started else {
            findings.give_up(&Stop::Memory);
            return Ok(Status::Ended);
        };
        let Ok(pause) = started.pauses.recv() else {
            *findings = started.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            return Ok(Status::Ended);
        };
        findings.effort.work = pause.work;
        findings.states = pause.states;
        findings.lemmas.proved = pause.proved;
        pause.answers.into_iter().for_each(|(claim, answer)| findings.answers[claim] = answer);
        self.started = Some(started);
        Ok(Status::Paused)
    }
}
