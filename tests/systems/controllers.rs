//! What the language has for real controllers: timers, `enabled`, `is not` and several binders.

use downbeat::check::Verdict;

use crate::language::as_expected;
use crate::{checked, compile, result, trace};

#[test]
fn timers_advance_together_and_only_when_no_prompt_action_is_enabled() {
    let checked = checked(
        "system S {
          timer slow: 0..5 = 0
          var rings: 0..3 = 0
          var noise: bool = false
          machine Bell[b: 0..0] {
            timer fast: 0..2 = 0
            initial state On
            prompt ring: On -> On when fast == 2 and rings < 3 { fast := 0  rings := rings + 1 }
          }
          event crackle { noise := not noise }
          invariant in_step: slow < 5 -> slow == 2 * rings + Bell[0].fast
          invariant urgent on tick: before(not enabled(Bell.ring))
          property time_passes: AF slow == 5
          reachable all_rung: rings == 3 and Bell[0].fast == 2
        }",
    );
    assert!(checked.results.iter().all(|result| result.verdict == Verdict::Holds), "{:?}", checked.results);
    let labels: Vec<&str> =
        trace(result(&checked, "all_rung")).unwrap().steps.iter().map(|step| &*step.label).collect();
    assert_eq!(labels.join(" "), "tick tick Bell[0].ring ".repeat(3) + "tick tick");
    as_expected("system S { timer t: -1..1 = -1  expect fail no_deadlock  settles runs_out: t == 1 }");
}

#[test]
fn enabled_sees_choices_blocking_faults_and_the_state_at_that_point() {
    as_expected(
        "system S {
          var x: 0..3 = any
          var seen: bool = true
          channel c(n: 0..3) size 1
          initially enabled(halve)
          event halve { choose h in 0..3 where 2 * h == x  x := h }
          event put(n: 0..3) when len(c) == 0 and n <= x { send c(n) }
          action take { receive c(n)  x := n  seen := enabled(halve) }
          invariant even: enabled(halve) <-> x % 2 == 0
          invariant starts_even on put: before(len(c) == 0 and enabled(put)) and not enabled(put)
          invariant by_argument: all(n in 0..3: enabled(put(n)) <-> len(c) == 0 and n <= x) and (enabled(put(x)) <-> not enabled(take))
          invariant after_the_assignment on take: seen == (x % 2 == 0)
          final when true
        }",
    );
}

#[test]
fn negated_states_and_several_binders_mean_what_their_long_forms_do() {
    as_expected(
        "system S {
          var timer: bool = true
          machine M { initial state A  state B, C  one: A -> B  two: B -> C  back: C -> A }
          invariant negated: (M is not A <-> not M is A) and (M is not {A, C} <-> M is B) and not M is not {A, B, C}
          invariant counted: count(a in 0..2, b in 0..2, c in bool: a < b) == 6 and sum(a in 1..2, b in 1..3: a * b) == 18
          invariant extremes: min(a in 1..2, b in 1..3: a - b) == -2 and some(a in 0..2, b in 0..2: a * b == 4)
          property nested: all(a in bool, b in bool: AG EF (M is B or a and b))
          property timer_is_a_name: AG timer
          expect fail invariant ordered: all(a in 0..2, b in 0..2: a <= b)
        }",
    );
}

#[test]
fn mistakes_with_them_are_named() {
    for (body, message) in [
        ("action a when enabled(b) {}  action b when not enabled(a) {}", "depends on itself"),
        ("action a {}  var x: bool = enabled(a)", "must be constant"),
        ("action scale {}  final when enabled(scael)", "did you mean `scale`"),
        ("action a(n: 0..1) {}  final when enabled(a(0, 1))", "takes 1 argument, not 2"),
        ("timer t: bool = false", "its domain is a range"),
        ("timer t: 0..1 = 0  action tick {}", "has `tick` built in"),
    ] {
        let errors = compile(&format!("system S {{ {body} }}")).unwrap_err();
        assert!(errors.contains(message), "{errors}");
    }
    assert!(compile("import \"std:k8s\"").unwrap_err().contains("there are std:cache, std:kubernetes"));
}

#[test]
fn a_step_that_would_go_wrong_is_enabled() {
    as_expected(
        "system S { var x: 0..2 = any  action a { x := x + 1 }  initially enabled(a) and x == 2  expect fail in_range }",
    );
    as_expected(
        "system S { var x: 0..2 = 0  var ok: bool = false  final when true
          action inc when x == 2 { x := x + 1 }
          action probe { x := 2  ok := enabled(inc)  x := 0 }
          reachable seen: ok }",
    );
}

#[test]
fn time_waits_for_handlers_and_a_clock_that_stops_gets_a_note() {
    as_expected(
        "protocol Db { provides D  initial state Off  goal state On offers D  Start: Off -> On  Stop: On -> Off }
        protocol Api { requires D  initial state Off  goal state On needs D  Start: Off -> On  on fault On -> Off }
        topology T { node db: Db  node api: Api { D -> db.D } }
        system S { drives T  timer t: 0..2 = 2  final when true
          action boot when enabled(db.Start) and t == 2 { call db.Start }
          action join when enabled(api.Start) { call api.Start }
          event crash when enabled(db.Stop) { call db.Stop  t := 0 }
          invariant prompt: faulty(api) -> t == 0 }",
    );
    let notes = |body: &str| {
        checked(&format!(
            "system S {{ timer t: 0..3 = 0  var x: bool = false  prompt action a when t == 1 {{ {body} }} }}"
        ))
        .notes
    };
    assert!(notes("x := not x")[0].text.starts_with("the clock can stop") && notes("x := not x  t := 0").is_empty());
}
