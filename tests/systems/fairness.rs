//! What decides which paths count: `fair` groups, bounds and time.

use downbeat::check::Verdict;

use crate::language::as_expected;
use crate::{checked, result};

fn verdict(text: &str, claim: &str) -> Verdict {
    result(&checked(text), claim).verdict
}

#[test]
fn a_group_is_owed_a_turn_while_any_of_it_is_enabled() {
    let done = |fairness: &str, gap: &str| {
        let text = format!(
            "system S {{
              var side: 0..2 = 0
              var done: bool = false
              action turn {{ side := (side + 1) % {gap} }}
              event finish(s: 0..1) when side == s {{ done := true }}
              {fairness}
              property ends: eventually done
            }}"
        );
        verdict(&text, "ends") == Verdict::Holds
    };
    assert!(!done("", "2") && !done("fair(s in 0..1: finish(s))", "2"));
    assert!(done("fair finish", "2") && !done("fair finish", "3"));
    assert!(done("strong fair finish", "3") && done("strong fair(s in 0..1: finish(s))", "2"));
}

#[test]
fn an_action_in_a_group_loses_its_own_turn() {
    let text = |group: &str| {
        format!(
            "system S {{ var x[0..1]: bool = false  action flip(i: 0..1) {{ x[i] := not x[i] }}  {group}
              property second: AF x[1] }}"
        )
    };
    assert_eq!(verdict(&text(""), "second"), Verdict::Holds);
    assert_eq!(verdict(&text("fair flip"), "second"), Verdict::Fails);
}

#[test]
fn a_cut_is_no_fault_and_no_deadlock() {
    let checked = checked(
        "system S {
          bounded var term: 0..2 = 0
          bounded var log: list of 0..2 size 1 = []
          event elect { term := term + 1 }
          event append { log := log + [term] }
          invariant can_go_on: enabled(elect) and enabled(append)
        }",
    );
    for result in &checked.results {
        assert_eq!(result.verdict, Verdict::Holds, "{}", result.claim);
        assert_eq!(result.remark.as_deref(), Some("within the bounds of `term`, `log`"));
    }
}

#[test]
fn a_bound_never_makes_a_claim_hold_for_lack_of_paths() {
    let text = "system S {
          bounded var n: 0..2 = 0
          action count { n := n + 1 }
          property safe: AG n < 2
          property linear: always n < 2
          property live: eventually false
          settles rests: false
        }";
    for (claim, wanted) in
        [("safe", Verdict::Fails), ("linear", Verdict::Fails), ("live", Verdict::Unknown), ("rests", Verdict::Unknown)]
    {
        assert_eq!(verdict(text, claim), wanted, "{claim}");
    }
}

#[test]
fn a_claim_about_paths_gets_a_note_where_a_bound_ends_some() {
    let notes = |steps: &str, claim: &str| {
        let text =
            format!("system S {{ bounded var n: 0..2 = 0  var up: bool = false  {steps}  final when true  {claim} }}");
        as_expected(&text);
        Vec::from_iter(checked(&text).notes.into_iter().map(|note| note.text))
    };
    let retry = "action start when not up { choose works in bool  if works { up := true } else { n := n + 1 } }";
    let crash = "action start { up := true }  event crash { up := false  n := n + 1 }";
    assert!(notes(retry, "settles stable: up")[0].starts_with("`start` can pass a bound"));
    assert!(notes(crash, "settles stable: up despite crash")[0].starts_with("`crash` can pass a bound"));
    assert!(notes(crash, "property stable: eventually always up")[0].starts_with("`crash` can pass a bound"));
    assert!(notes(crash, "settles stable: up").is_empty());
    assert!(notes("action start when not up { up := true  n := n + 1 }", "settles stable: up").is_empty());
}

#[test]
fn resting_at_a_bound_refutes_no_claim_about_the_next_state() {
    let text = "system S { bounded var n: 0..2 = 0  var on: bool = false  action flip { n := n + 1  on := not on }
          property alternates: always (not on -> (next on)) }";
    assert_eq!(verdict(text, "alternates"), Verdict::Unknown);
}

#[test]
fn a_loop_of_prompt_actions_gets_a_note_even_if_it_can_end() {
    let notes = |value: &str| {
        let action = format!("prompt action retry when not done {{ done := {value} }}");
        checked(&format!("system S {{ timer t: 0..1 = 0  var done: bool = false  {action}  final when true }}")).notes
    };
    assert!(notes("any")[0].text.starts_with("the clock can stop") && notes("true").is_empty());
}

#[test]
fn what_a_property_forbids_counts_on_the_way_to_a_bound() {
    let text = "system S {
          bounded var n: 0..2 = 0
          var racing: bool = false
          var done: bool = false
          event race when not done { racing := true }
          action count when racing { n := n + 1 }
          action finish when not racing { done := true }
          final when true
          property ends: eventually done
          property both: (always n == 0) and (eventually done)
          property waits: (n == 0 until done)
          property branching: A[n == 0 U done]
        }";
    assert_eq!(verdict(text, "ends"), Verdict::Holds);
    for claim in ["both", "waits", "branching"] {
        assert_eq!(verdict(text, claim), Verdict::Unknown, "{claim}");
    }
}

#[test]
fn time_passes_over_an_action_unless_it_is_prompt() {
    let text = |kind: &str| {
        format!(
            "system S {{ timer t: 0..2 = 0  var done: bool = false  final when true
              {kind} act when not done {{ done := true }}
              invariant at_once: t > 0 -> done
              property in_the_end: AF (done and t == 2) }}"
        )
    };
    assert_eq!(verdict(&text("action"), "at_once"), Verdict::Fails);
    assert_eq!(verdict(&text("action"), "in_the_end"), Verdict::Holds);
    as_expected(&text("prompt action"));
}

#[test]
fn a_stopped_clock_never_makes_a_claim_hold() {
    let text = "system S {
          timer t: 0..2 = 0
          var x: bool = false
          prompt action spin when t == 1 { x := not x }
          property safe: AG not x
          property live: AF t == 2
          settles rests: t == 2
        }";
    for (claim, wanted) in [("safe", Verdict::Fails), ("live", Verdict::Unknown), ("rests", Verdict::Unknown)] {
        assert_eq!(verdict(text, claim), wanted, "{claim}");
    }
}

#[test]
fn a_prompt_action_that_stays_at_a_bound_stops_the_clock() {
    let text = "system S {
          timer t: 0..1 = 0
          bounded var n: 0..0 = 0
          var armed: bool = any
          prompt action count when armed { n := n + 1 }
          final when true
          settles rests: not armed
        }";
    assert_eq!(verdict(text, "rests"), Verdict::Unknown);
}
