//! What is known so far, so that engines that work side by side do not repeat each other's work.

use std::cell::RefCell;

use num_bigint::BigUint;

use super::Findings;
use crate::budget::Stop;
use crate::model::{Answer, Claim, ExprId, Goal, Role};

/// How far a claim has come. It only ever moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// No engine has a verdict.
    Open,
    /// There is a verdict, whose trace may not be a shortest one.
    LongTrace,
    /// Nothing is left to find out.
    Done,
}

impl Standing {
    /// Returns how far an answer takes its claim.
    pub fn of(answer: &Result<Answer, Stop>) -> Self {
        match answer {
            Ok(Answer { trace: Some(trace), .. }) if trace.may_be_long => Standing::LongTrace,
            Ok(_) | Err(Stop::Undecidable(_)) => Standing::Done,
            Err(_) => Standing::Open,
        }
    }
}

/// That a condition of some formula has the same truth value in every reachable state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constancy {
    pub condition: ExprId,
    pub truth: bool,
}

/// What engines tell each other besides answers. A local search cannot show that a state is out of reach, and the SAT
/// engine cannot follow a formula, so the one conjectures and the other proves.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lemmas {
    /// Each conjecture, with the least number of conjectures of an open claim that has it. The lower that is, the more
    /// its proof is worth.
    pub conjectured: Vec<(Constancy, usize)>,
    pub proved: Vec<Constancy>,
}

/// What the engines have found between them.
#[derive(Clone)]
pub struct Board {
    /// The standing of each claim, in the order of the claims.
    standings: Vec<Standing>,
    /// The number of reachable states, once an engine has counted them.
    pub states: Option<BigUint>,
    pub lemmas: Lemmas,
    /// Whether several engines are at work that can each decide every claim.
    pub has_rivals: bool,
}

impl Board {
    /// Creates a board on which this many claims are open.
    pub fn new(claims: usize) -> Self {
        Board { standings: vec![Standing::Open; claims], states: None, lemmas: Lemmas::default(), has_rivals: false }
    }

    /// Creates the board that these findings make. A premise that fails leaves nothing to ask of the claims after it.
    pub fn of(claims: &[&Claim], all: &[Findings]) -> Self {
        let mut board = Board::new(claims.len());
        for findings in all {
            board.states = board.states.take().or_else(|| findings.states.clone());
            board.lemmas.conjectured.extend(&findings.lemmas.conjectured);
            board.lemmas.proved.extend(&findings.lemmas.proved);
            for (position, (answer, claim)) in findings.answers.iter().zip(claims).enumerate() {
                board.record(position, answer);
                if claim.role == Role::Premise && answer.as_ref().is_ok_and(|answer| !answer.holds) {
                    board.standings[position + 1..].fill(Standing::Done);
                    break;
                }
            }
        }
        // The claims about faults all have the answer of the first.
        let mut about_faults = (0..claims.len()).filter(|&claim| matches!(claims[claim].goal, Goal::NoFault));
        if about_faults.next().is_some_and(|first| !board.is_open(first)) {
            about_faults.for_each(|claim| board.standings[claim] = Standing::Done);
        }
        board
    }

    /// Returns the board of the claims at these positions, without the number of states.
    pub fn only(&self, claims: &[usize]) -> Self {
        let standings = claims.iter().map(|&claim| self.standings[claim]).collect();
        Board { standings, has_rivals: self.has_rivals, ..Board::new(0) }
    }

    /// Returns whether the claim at this position has no verdict.
    pub fn is_open(&self, claim: usize) -> bool {
        self.standings[claim] == Standing::Open
    }

    /// Returns whether nothing is left to find out about the claim at this position.
    pub fn is_done(&self, claim: usize) -> bool {
        self.standings[claim] == Standing::Done
    }

    /// Returns the standings with these claims taken as done.
    pub fn without(&self, is_left_out: impl Fn(usize) -> bool) -> Self {
        let standing = |(claim, &standing)| if is_left_out(claim) { Standing::Done } else { standing };
        Board { standings: self.standings.iter().enumerate().map(standing).collect(), ..Board::new(0) }
    }

    /// Returns whether each claim has come as far as on the other board.
    pub fn stands_as(&self, other: &Board) -> bool {
        self.standings == other.standings
    }

    /// Returns the number of claims that have no verdict.
    pub fn open_claims(&self) -> usize {
        self.standings.iter().filter(|&&standing| standing == Standing::Open).count()
    }

    /// Returns whether every claim has a verdict.
    pub fn is_decided(&self) -> bool {
        !self.standings.contains(&Standing::Open)
    }

    fn record(&mut self, claim: usize, answer: &Result<Answer, Stop>) {
        self.standings[claim] = self.standings[claim].max(Standing::of(answer));
    }
}

/// One engine's copy of the board, with the answers that it has recorded and not handed in yet.
pub struct BoardCopy {
    board: RefCell<Board>,
    news: RefCell<Vec<(usize, Result<Answer, Stop>)>>,
    /// All the lemmas that this engine has proved.
    pub proved: RefCell<Vec<Constancy>>,
}

impl BoardCopy {
    pub fn new(board: Board) -> Self {
        BoardCopy { board: board.into(), news: RefCell::default(), proved: RefCell::default() }
    }

    /// Returns the standing of the claim at this position.
    pub fn standing(&self, claim: usize) -> Standing {
        self.board.borrow().standings[claim]
    }

    /// Returns whether the claim at this position has no verdict.
    pub fn is_open(&self, claim: usize) -> bool {
        self.standing(claim) == Standing::Open
    }

    /// Returns the board of the claims at these positions, without the number of states.
    pub fn only(&self, claims: &[usize]) -> Board {
        self.board.borrow().only(claims)
    }

    /// Returns the conjectures, or `None` if this engine works alone and there will never be any.
    pub fn conjectures(&self) -> Option<Vec<(Constancy, usize)>> {
        let board = self.board.borrow();
        board.has_rivals.then(|| board.lemmas.conjectured.clone())
    }

    /// Records this engine's answer for the claim at this position.
    pub fn record(&self, claim: usize, answer: &Result<Answer, Stop>) {
        self.board.borrow_mut().record(claim, answer);
        self.news.borrow_mut().push((claim, answer.clone()));
    }

    /// Hands in the answers that were recorded since the last call.
    pub fn take_news(&self) -> Vec<(usize, Result<Answer, Stop>)> {
        self.news.take()
    }

    /// Replaces the copy by a board that has all of this engine's answers too.
    pub fn update(&self, board: Board) {
        self.board.replace(board);
    }
}
