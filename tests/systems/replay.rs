//! The replay has to reject what an engine with a bug could answer.

use downbeat::budget::Budget;
use downbeat::engine::explicit;
use downbeat::model::{Answer, Claim, Model, Rejection, Trace, replay};

use crate::spec;

const SPEC: &str = "system S {
  var open: bool = false
  var passed: bool = false
  var broken: bool = false
  action toggle { open := not open }
  action pass when open { passed := true }
  strong action repair when open and broken { broken := false }
  event wreck { broken := true }
  invariant whole: not broken
  reachable gets_through: passed
  recoverable mends: not broken
  settles heals: not broken
  settles rests: unchanged(passed)
  property passes: AG (not passed -> AF passed)
  property opens: always eventually open
}";

const TOGGLE: usize = 0;
const PASS: usize = 1;
const REPAIR: usize = 2;
const WRECK: usize = 3;
const IDLE: usize = 4;

fn claim<'a>(model: &'a Model, name: &str) -> &'a Claim {
    model.claims.iter().find(|claim| claim.name == name).unwrap()
}

fn walk(steps: &[(usize, [i64; 3])], loop_start: Option<usize>) -> Trace {
    let mut trace = Trace::at(vec![0; 3]);
    steps.iter().for_each(|(step, state)| trace.push(*step, state.to_vec()));
    Trace { loop_start, ..trace }
}

#[track_caller]
fn rejects(name: &str, answer: Answer, because: &str) {
    let model = &spec(SPEC).models[0];
    assert_eq!(
        replay(model, claim(model, name), &answer, &Budget::default()),
        Err(Rejection::Wrong(because.to_owned()))
    );
}

#[test]
fn a_path_has_to_be_one_of_the_model() {
    let fails = |trace| Answer::shown(false, trace);
    rejects("whole", fails(Trace::at(vec![0, 0, 1])), "the trace does not start in an initial state");
    rejects("whole", fails(walk(&[(PASS, [0, 1, 0])], None)), "step 1 of the trace is not possible");
    rejects("whole", fails(walk(&[(WRECK, [1, 0, 1])], None)), "step 1 of the trace is not possible");
    rejects("whole", fails(walk(&[(IDLE, [0, 0, 0])], None)), "step 1 of the trace is not possible");
    rejects("heals", fails(walk(&[(WRECK, [0, 0, 1])], Some(0))), "the loop does not close");
    rejects("heals", fails(walk(&[(WRECK, [0, 0, 1])], Some(1))), "the loop does not close");
}

#[test]
fn a_trace_has_to_show_its_verdict() {
    let toggled = || walk(&[(TOGGLE, [1, 0, 0])], None);
    for name in ["in_range", "no_deadlock", "whole", "mends", "heals", "passes"] {
        rejects(name, Answer::shown(false, toggled()), "the trace does not show the verdict");
        rejects(name, Answer::bare(false), "the verdict has no trace");
    }
    rejects("gets_through", Answer::shown(true, toggled()), "the trace does not show the verdict");
    rejects("whole", Answer::shown(true, toggled()), "the trace contradicts the verdict");
    let busy = walk(&[(TOGGLE, [1, 0, 0]), (TOGGLE, [0, 0, 0])], Some(0));
    rejects("rests", Answer::shown(false, busy), "the trace does not show the verdict");
}

#[test]
fn a_loop_has_to_be_fair_and_free_of_stopped_events() {
    let fails = |steps: &[(usize, [i64; 3])], start| Answer::shown(false, walk(steps, Some(start)));
    rejects("heals", fails(&[(WRECK, [0, 0, 1]), (WRECK, [0, 0, 1])], 1), "the loop is not fair");
    rejects("heals", fails(&[(WRECK, [0, 0, 1]), (TOGGLE, [1, 0, 1]), (TOGGLE, [0, 0, 1])], 1), "the loop is not fair");
    let with_event = [(WRECK, [0, 0, 1]), (TOGGLE, [1, 0, 1]), (REPAIR, [1, 0, 0]), (TOGGLE, [0, 0, 0])];
    rejects("heals", fails(&with_event, 0), "the trace does not show the verdict");
}

#[test]
fn a_formulas_argument_has_to_fit_its_trace() {
    let model = &spec(SPEC).models[0];
    let passes = claim(model, "passes");
    let answer = explicit::decide(model, &[passes], &Budget::default()).unwrap().answers.remove(0).unwrap();
    assert_eq!(replay(model, passes, &answer, &Budget::default()), Ok(()));
    let other = &spec(SPEC).models[0];
    assert!(replay(other, claim(other, "passes"), &answer, &Budget::default()).is_err(), "it argues another formula");
    let damages: [fn(&mut Answer); 4] = [
        |answer| answer.trace.as_mut().unwrap().loop_start = None,
        |answer| answer.argument.as_mut().unwrap().because.clear(),
        |answer| answer.argument.as_mut().unwrap().because[0].because[0].truth = false,
        |answer| {
            answer.trace =
                Some(walk(&[(TOGGLE, [1, 0, 0]), (PASS, [1, 1, 0]), (TOGGLE, [0, 1, 0]), (TOGGLE, [1, 1, 0])], Some(2)))
        },
    ];
    for damage in damages {
        let mut damaged = answer.clone();
        damage(&mut damaged);
        assert_eq!(
            replay(model, passes, &damaged, &Budget::default()),
            Err(Rejection::Wrong("the trace does not show the verdict".into()))
        );
    }
}

#[test]
fn a_loop_has_to_break_its_ltl_formula() {
    let toggling = || walk(&[(TOGGLE, [1, 0, 0]), (TOGGLE, [0, 0, 0])], Some(0));
    rejects("opens", Answer::shown(false, toggling()), "the trace does not show the verdict");
    rejects("opens", Answer::shown(false, walk(&[], None)), "the trace does not show the verdict");
    rejects(
        "opens",
        Answer::shown(false, walk(&[(WRECK, [0, 0, 1]), (WRECK, [0, 0, 1])], Some(1))),
        "the loop is not fair",
    );
}
