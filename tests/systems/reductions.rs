//! Verdicts without the whole state space, on models that no search of all states could finish.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use downbeat::budget::{Budget, Stop};
use downbeat::check::{self, Checked, ClaimResult, Engine, Options, Verdict};
use downbeat::engine::auto::{self, Schedule};
use downbeat::engine::{Findings, explicit};
use downbeat::model::{Claim, Role, replay};

use crate::{result, spec, trace};

/// Jobs go to the workers that have the fewest. `claims` follow the steps.
fn pool(jobs: usize, workers: usize, claims: &str) -> String {
    format!(
        "type Job = 1..{jobs}
        type Worker = 1..{workers}
        system Pool {{
          var given[Job]: 0..{workers} = 0
          def held(w: Worker) = count(j in Job: given[j] == w)
          action give(j: Job, w: Worker) when given[j] == 0 and all(v in Worker: held(w) <= held(v)) {{ given[j] := w }}
          event withdraw(j: Job) {{ given[j] := 0 }}
          final when true
          {claims}
        }}"
    )
}

/// Beside a lamp, three numbers are stirred in a way that no diagram can hold.
const STIRRED: &str = "system S {
  var x[0..2]: 0..99999999 = 3
  var is_lit: bool = true
  var level: 0..9 = 0
  event stir(i: 0..2) { x[i] := (x[i] * x[(i + 1) % 3] + 11) % 100000000 }
  event rise when level < 8 { level := level + 2 }
  event fail { is_lit := false }
  final when true
  invariant even: level != 7
  invariant lit: is_lit
}";

fn verdicts(checked: &Checked) -> Vec<Verdict> {
    checked.results.iter().map(|result| result.verdict).collect()
}

#[test]
fn a_claim_needs_only_its_cone_of_influence() {
    for engine in [Engine::Sat, Engine::Auto] {
        let checked = check::system(&spec(STIRRED).models[0], &Options { engine, ..Options::default() }).unwrap();
        assert_eq!(verdicts(&checked), [Verdict::Holds, Verdict::Holds, Verdict::Holds, Verdict::Fails]);
        assert_eq!((result(&checked, "even").engine, &checked.states), ("sat", &None));
        assert!(checked.notes_complete);
    }
}

#[test]
fn a_hard_claim_does_not_keep_a_vacuous_pass_from_being_seen() {
    let claims = "invariant empty: level == 1 -> is_lit  property hard: AG EF (x[0] == 123456 and x[1] == 654321) }";
    let spec = spec(&format!("{}{claims}", &STIRRED[..STIRRED.find("invariant").unwrap()]));
    let claims = Vec::from_iter(&spec.models[0].claims);
    let is_about_empty =
        |claim: &&Claim| matches!(&claim.role, Role::VacuityCheck { about: Some(name), .. } if name == "empty");
    let check = claims.iter().position(is_about_empty).unwrap();
    let is_decided = |findings: &[Findings]| findings.iter().any(|found| found.answers[check].is_ok());
    let mut stop_then = |findings: &[Findings]| if is_decided(findings) { Err(Stop::Interrupted) } else { Ok(()) };
    let budget = Budget::new(Some(Duration::from_secs(600)), None);
    assert!(is_decided(&auto::decide(&spec.models[0], &claims, &budget, Schedule::DEFAULT, &mut stop_then).unwrap()));
}

#[test]
fn a_trace_under_symmetry_ends_with_the_very_move_that_breaks_the_claim() {
    for relation in ["!=", "=="] {
        let spec = spec(&format!(
            "system S {{
              var leader: 0..2 = 1
              var is_up[0..1]: bool = true
              event elect {{ leader := any }}
              final when true
              invariant terms on elect: leader {relation} before(leader)
            }}"
        ));
        let (model, budget) = (&spec.models[0], Budget::default());
        let claim = model.claims.iter().find(|claim| claim.name == "terms").unwrap();
        let answer = explicit::decide_by_symmetry(model, &[claim], &budget).unwrap().answers.remove(0).unwrap();
        assert_eq!((answer.holds, replay(model, claim, &answer, &budget)), (false, Ok(())), "{relation}");
    }
}

#[test]
fn like_parts_are_searched_once_and_traces_are_the_models() {
    let claims = "invariant even: all(w in Worker: held(w) <= 5)
        invariant light: all(w in Worker: held(w) <= 4)
        settles done: all(j in Job: given[j] != 0)";
    let checked = check::system(&spec(&pool(20, 4, claims)).models[0], &Options::default()).unwrap();
    assert_eq!(verdicts(&checked), [Verdict::Holds, Verdict::Holds, Verdict::Holds, Verdict::Fails, Verdict::Holds]);
    assert_eq!(trace(result(&checked, "light")).unwrap().steps.len(), 17);
}

#[test]
fn an_element_that_a_claim_names_stays_in_place() {
    let model = &spec(&pool(12, 3, "invariant apart: given[1] == 0 or given[1] != given[2]")).models[0];
    let found = explicit::decide_by_symmetry(model, &Vec::from_iter(&model.claims), &Budget::default()).unwrap();
    assert_eq!(found.answers[2].as_ref().unwrap().trace.as_ref().unwrap().steps.len(), 4);
    // Of 12 jobs on 3 workers there are millions of states.
    assert!(found.effort.stored < 2000, "{}", found.effort.stored);
}

#[test]
fn a_claim_that_names_every_element_leaves_the_others_their_symmetry() {
    let claims = "var lamp[0..1]: bool = false
        event flip(l: 0..1) { lamp[l] := not lamp[l] }
        settles still: unchanged(given)
        recoverable done: all(j in Job: given[j] != 0)";
    let model = &spec(&pool(12, 3, claims)).models[0];
    let found = explicit::decide_by_symmetry(model, &Vec::from_iter(&model.claims), &Budget::default()).unwrap();
    assert!(found.answers[3].as_ref().is_ok_and(|answer| answer.holds) && found.effort.stored < 2000);
}

#[test]
fn a_cycle_of_representatives_is_no_counterexample() {
    // Without fairness to each, one job could spin while the other waits. With it, both get done.
    let text = "system S {
      var is_done[0..1]: bool = false
      action spin(j: 0..1) when not is_done[j] { }
      action finish(j: 0..1) when not is_done[j] { is_done[j] := true }
      final when true
      settles done: all(j in 0..1: is_done[j])
    }";
    let model = &spec(text).models[0];
    let found = explicit::decide_by_symmetry(model, &Vec::from_iter(&model.claims), &Budget::default()).unwrap();
    assert!(found.answers[1].is_ok() && found.answers[2].is_err());
    assert_eq!(result(&crate::checked(text), "done").verdict, Verdict::Holds);
}

#[test]
fn a_condition_on_the_start_is_tested_as_soon_as_its_variables_are_chosen() {
    for condition in ["if wide then all(i in 0..19: x[i] <= 0) else all(i in 0..19: x[i] == 9)", "wide or not wide"] {
        let text = format!(
            "system S {{
              var wide: bool = any
              var x[0..19]: 0..9 = any
              initially ({condition}) and (wide -> all(i in 0..19: x[i] == 0)) and (not wide -> all(i in 0..19: x[i] == 9))
              final when true
            }}"
        );
        assert_eq!(crate::state_count(&text), 2);
    }
}

#[test]
fn verdicts_are_told_as_they_come_and_a_failure_can_end_the_run() {
    let told = Arc::new(Mutex::new(Vec::new()));
    let listener = told.clone();
    let on_verdict = move |system: &str, result: &ClaimResult| {
        listener.lock().unwrap().push(format!("{system}.{} {}", result.claim, result.verdict))
    };
    let options = Options { on_verdict: Some(Arc::new(on_verdict)), ..Options::default() };
    check::system(&spec(STIRRED).models[0], &options).unwrap();
    assert_eq!(*told.lock().unwrap(), ["S.lit fails", "S.in_range holds", "S.no_deadlock holds", "S.even holds"]);

    let options = Options { fail_fast: true, ..Options::default() };
    let checked = check::system(&spec(STIRRED).models[0], &options).unwrap();
    assert_eq!(verdicts(&checked), [Verdict::Unknown, Verdict::Unknown, Verdict::Unknown, Verdict::Fails]);
    assert_eq!(result(&checked, "even").remark.as_deref(), Some("the run stopped at its first failure"));
    // A failure that was expected ends nothing.
    let expected = STIRRED.replace("invariant lit", "expect fail invariant lit");
    assert_eq!(result(&check::system(&spec(&expected).models[0], &options).unwrap(), "even").verdict, Verdict::Holds);
}
