//! Models that no explicit search could finish, with counts from closed forms.

use downbeat::budget::Budget;
use downbeat::check::{self, Checked, Engine, Options, Outcome, Verdict};
use num_bigint::BigUint;

use crate::{result, spec, trace};

#[track_caller]
fn as_expected(text: &str) -> Checked {
    let checked = check::system(&spec(text).models[0], &Options::default()).unwrap();
    for result in &checked.results {
        assert_eq!(result.outcome(), Outcome::AsExpected, "{}: {:?}", result.claim, result.remark);
    }
    assert!(checked.notes.is_empty() && checked.notes_complete);
    checked
}

fn power(base: u32, exponent: u32) -> Option<BigUint> {
    Some(BigUint::from(base).pow(exponent))
}

#[test]
fn a_tree_is_ordered_well_however_its_services_are_numbered() {
    // 7 and 18 are inverses modulo 125.
    let fleet = include_str!("../../specs/fleet.orch")
        .replace("N = 4", "N = 125")
        .replace("reachable deploys: all_running", "");
    let scrambled = fleet.replace("Node[(s - 1) / 2]", "Node[(s * 18 % N - 1) / 2 * 7 % N]");
    assert_eq!(as_expected(&scrambled).states, power(5, 125));
}

#[test]
fn counts_indices_and_channels_are_not_expanded_state_by_state() {
    let counted = as_expected(
        "system S {
          var on[0..199]: bool = false
          event set(i: 0..199) when count(j in 0..199: on[j]) < 3 { on[i] := true }
          action clear(i: 0..199) { on[i] := false }
          expect fail invariant few: count(j in 0..199: not on[j]) > 197
        }",
    );
    assert_eq!(counted.states, Some((1u32 + 200 + 200 * 199 / 2 + 200 * 199 * 198 / 6).into()));
    assert_eq!(trace(result(&counted, "few")).unwrap().steps.len(), 3);
    let indexed = as_expected(
        "system S {
          var load[0..29]: 0..2 = 0
          var at: 0..29 = 0
          event point { at := any }
          action add { load[at] := (load[at] + 1) % 3 }
          property returns: AG EF load[at] == 0
        }",
    );
    assert_eq!(indexed.states, power(3, 30).map(|loads| loads * 30u8));
    let queued = as_expected(
        "system S {
          channel wire(a: bool, b: 0..1) size 24
          event put(a: bool, b: 0..1) when len(wire) < 24 { send wire(a, b) }
          action take { receive wire(a, b) }
          settles drains: len(wire) == 0
        }",
    );
    assert_eq!(queued.states, power(4, 25).map(|all| all / 3u8));
}

#[test]
fn wide_variables_cost_their_bits() {
    let checked = as_expected(
        "system S {
          var wanted: 0..3999999999 = any
          var actual: 0..3999999999 = 0
          event change { wanted := any }
          event drift { choose v in 0..1999999999 where v < wanted  actual := v + 1 }
          action reconcile when actual != wanted { actual := wanted }
          settles converges: actual == wanted
          expect fail invariant small: actual + wanted < 7000000000
        }",
    );
    assert_eq!(checked.states, power(4_000_000_000, 2));
}

#[test]
fn a_trace_that_may_not_be_shortest_says_so() {
    let chain =
        include_str!("../../specs/services.orch").replace("N = 5", "N = 500").replace("FAN_OUT = 2", "FAN_OUT = 1");
    let checked = as_expected(&chain);
    let orphaned = result(&checked, "never_orphaned");
    assert_eq!(orphaned.remark.as_deref(), Some("the trace may not be a shortest one"));
    assert!(trace(orphaned).unwrap().steps.len() >= 1001);
}

#[test]
fn ltl_decides_a_fleet() {
    let claims = "property repairs: all(s in Service: always (Node[s] is Failed -> eventually Node[s] is Absent))
      expect fail property stays_up: eventually always all_running
      property once_calm: (eventually always all(s in Service: not Node[s] is Failed)) -> eventually always all_running
      settles";
    let fleet = include_str!("../../specs/fleet.orch").replace("N = 4", "N = 31").replace("settles", claims);
    assert_eq!(as_expected(&fleet).states, power(5, 31));
}

#[test]
fn a_deep_model_goes_to_the_explicit_engine() {
    let checked = as_expected("system S { var x: 0..999999 = 1  action a { x := (x * 21 + 1) % 1000000 } }");
    assert_eq!((checked.states, checked.results[0].engine), (power(10, 6), "explicit"));
}

#[test]
fn when_neither_engine_finishes_a_shallow_trace_is_kept() {
    let text = "system S {
      var x[0..2]: 0..999999999 = 1
      event mix(i: 0..2) { x[i] := (x[i] * x[(i + 1) % 3] + 7) % 1000000000 }
      invariant small: x[0] < 100
      invariant positive: x[0] + x[1] + x[2] > 0
    }";
    for (engine, small) in [(Engine::Auto, Verdict::Fails), (Engine::Symbolic, Verdict::Unknown)] {
        let budget = Budget::default();
        let interrupter = budget.clone();
        let options =
            Options { engine, budget: budget.observed(move |_| interrupter.interrupt()), ..Options::default() };
        let checked = check::system(&spec(text).models[0], &options).unwrap();
        assert_eq!((result(&checked, "small").verdict, &checked.states), (small, &None));
        assert_eq!(result(&checked, "positive").remark.as_deref(), Some("the run was interrupted"));
    }
}
