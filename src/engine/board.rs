//! Which claims are decided so far, so that engines that take turns do not repeat each other's work.

use std::cell::Cell;

use crate::model::Answer;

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

/// The standing of each claim, in the order of the claims.
pub struct Board(Vec<Cell<Standing>>);

impl Board {
    /// Creates a board on which this many claims are open.
    pub fn new(claims: usize) -> Self {
        Board(vec![Cell::new(Standing::Open); claims])
    }

    /// Returns the standing of the claim at this position.
    pub fn standing(&self, claim: usize) -> Standing {
        self.0[claim].get()
    }

    /// Returns whether the claim at this position has no verdict.
    pub fn is_open(&self, claim: usize) -> bool {
        self.standing(claim) == Standing::Open
    }

    /// Returns whether every claim has a verdict.
    pub fn is_decided(&self) -> bool {
        !(0..self.0.len()).any(|claim| self.is_open(claim))
    }

    /// Records that an engine has this answer for the claim at this position.
    pub fn record(&self, claim: usize, answer: &Answer) {
        let may_be_long = answer.trace.as_ref().is_some_and(|trace| trace.may_be_long);
        self.0[claim].set(self.standing(claim).max(if may_be_long { Standing::LongTrace } else { Standing::Done }));
    }
}
