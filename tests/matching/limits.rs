//! Large protocols, stated limits and spent budgets.

use std::time::Duration;

use downbeat::budget::{Budget, Stop};
use downbeat::check::matches::{MatchError, Solvers, confirmed_by, decide_claim};
use downbeat::crosscheck::{ClaimedRelation, Definition, Solver, Unconfirmed, confirm};
use downbeat::matching::Mapping;
use downbeat::protocol::MatchKind;
use downbeat::report::matches::{claim_lines, claim_notes};

use crate::protocols::{server, strict_tomcat};
use crate::shapes::{Shape, shapes};
use crate::{NO_SOLVERS, best_match, claim, decide, literal, z3_is_expected};

fn shape(name: &str, size: usize) -> Shape {
    shapes(size).into_iter().find(|shape| shape.name == name).unwrap()
}

#[test]
fn sat_confirms_every_shape() {
    for Shape { name, want, have } in shapes(16) {
        let found = best_match(&want, &have, Solvers::default(), false);
        assert_eq!(confirmed_by(&found.cross_checks), [Solver::Sat], "{name}");
    }
}

#[test]
fn past_its_size_a_match_says_that_it_is_not_cross_checked() {
    let Shape { want, have, .. } = shape("chain", 120);
    let decided = decide(MatchKind::Flexible, &want, &have, Solvers::default());
    assert!(decided.holds() && confirmed_by(&decided.cross_checks).is_empty());
    assert!(claim_lines(&decided).iter().any(|line| line.starts_with("not cross-checked by SAT (varisat): the SAT")));
    let matrix = best_match(&want, &have, NO_SOLVERS, true).matrix.unwrap();
    assert!(matrix.rounds.is_empty() && matches!(matrix.cut_short, Some(Stop::Beyond(_))));
}

#[test]
fn a_large_table_meets_the_definition() {
    let Shape { want, have, .. } = shape("random, up and down", 200);
    let adapter = best_match(&want, &have, NO_SOLVERS, false).adapter.unwrap().unwrap();
    let Mapping::Table(rows) = adapter.mapping else { panic!("a static adapter") };
    let row = |key| rows.binary_search_by_key(&key, |row| (row.want, row.have, row.operation)).ok();
    assert!(literal::reached_by(&want, &have, |i, j, o| Some(rows[row((i, j, o))?].word.clone())).is_some());
}

#[test]
fn a_large_protocol_under_other_names_gets_the_renaming() {
    let Shape { want, have, .. } = shape("random, renamed", 300);
    let adapter = best_match(&want, &have, NO_SOLVERS, false).adapter.unwrap().unwrap();
    assert_eq!(adapter.mapping, Mapping::Static(vec![vec![0], vec![1], vec![2], vec![3]]));
}

#[test]
fn a_search_that_is_cut_short_says_so() {
    let Shape { want, have, .. } = shape("ring, an operation a state", 600);
    let decided = decide(MatchKind::Flexible, &want, &have, NO_SOLVERS);
    let notes = claim_notes(&decided);
    assert!(notes.iter().any(|note| note.contains("was cut short, so a better one may exist")), "{notes:?}");
}

#[test]
fn an_interrupt_ends_a_query_that_is_under_way() {
    let Shape { want, have, .. } = shape("random, never up", 40);
    for solver in [Solver::Sat].into_iter().chain(z3_is_expected().then_some(Solver::Smt)) {
        let budget = Budget::default();
        // The relation is read once the encoding is built, just before the solver starts.
        let contains = &|_, _| {
            budget.interrupt();
            false
        };
        let claimed = ClaimedRelation { want: &want, have: &have, definition: Definition::FSimulation, contains };
        assert_eq!(confirm(claimed, solver, &budget), Err(Unconfirmed::Stopped(Stop::Interrupted)), "{solver}");
    }
}

#[test]
fn a_spent_budget_gives_no_verdict() {
    let claim = claim(MatchKind::Flexible, &server(), &strict_tomcat());
    let budgets = [(Budget::new(Some(Duration::ZERO), None), Stop::Time), (Budget::new(None, Some(1)), Stop::Memory)];
    for (budget, stop) in budgets {
        assert_eq!(decide_claim(&claim, Solvers::default(), &budget).unwrap_err(), MatchError::Stopped(stop));
    }
}
