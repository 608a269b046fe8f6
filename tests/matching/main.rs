//! Protocol matching, against the paper's definitions taken literally.

mod adapters;
mod cross_check;
mod examples;
#[path = "../support/forging.rs"]
mod forging;
mod limits;
mod literal;
mod proofs;
mod protocols;
mod random;
mod relations;
mod reports;
#[path = "../support/seeds.rs"]
mod seeds;
mod shapes;
mod theorems;

use std::sync::Arc;

use downbeat::budget::Budget;
use downbeat::check::matches::{DecidedClaim, Solvers, StrongestMatch, decide_claim, strongest};
use downbeat::protocol::{MatchClaim, MatchKind, Protocol};

const KINDS: [MatchKind; 3] = [MatchKind::Exact, MatchKind::Plugin, MatchKind::Flexible];
const NO_SOLVERS: Solvers = Solvers { sat: false, smt: false };

/// Plain `cargo test` must pass without Z3.
fn z3_is_expected() -> bool {
    cfg!(feature = "z3") || std::env::var("DOWNBEAT_TEST_Z3").is_ok_and(|value| value == "1")
}

fn claim(kind: MatchKind, want: &Protocol, have: &Protocol) -> MatchClaim {
    let (want, have) = (Arc::new(want.clone()), Arc::new(have.clone()));
    MatchClaim { name: "claim".into(), span: Default::default(), kind, want, have, expect_failure: false }
}

fn decide(kind: MatchKind, want: &Protocol, have: &Protocol, solvers: Solvers) -> DecidedClaim {
    decide_claim(&claim(kind, want, have), solvers, &Budget::default()).unwrap()
}

fn best_match(want: &Protocol, have: &Protocol, solvers: Solvers, matrix: bool) -> StrongestMatch {
    strongest(&Arc::new(want.clone()), &Arc::new(have.clone()), solvers, matrix, &Budget::default()).unwrap()
}
