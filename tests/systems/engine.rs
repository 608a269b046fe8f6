//! What random systems are too small for, and the parts of the model that the language does not use.

use downbeat::budget::Budget;
use downbeat::check::{self, Engine, Options, Verdict};
use downbeat::model::{DeadEnds, StepKind};

use crate::{both_engines, checked, result, spec, trace};

#[test]
fn the_results_are_the_same_on_any_number_of_threads() {
    let services = include_str!("../../specs/services.orch").replace("N = 5", "N = 7");
    let migration = include_str!("../../specs/migration.orch")
        .replace("N = 3", "N = 4")
        .replace("CLEANS_UP = true", "CLEANS_UP = false");
    let migration = migration.replace("  settles", "  property rests: AG AF at_rest\n  settles");
    for (text, engine) in
        [&services, &migration].into_iter().flat_map(|text| [(text, Engine::Explicit), (text, Engine::Auto)])
    {
        let check = || check::system(&spec(text).models[0], &Options { engine, ..Options::default() }).unwrap();
        let on = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(check);
        let alone = on(1);
        assert!(alone.states > Some(20_000u32.into()) && alone.results.iter().any(|result| trace(result).is_some()));
        for threads in [2, 5] {
            assert_eq!(format!("{:?}", on(threads)), format!("{alone:?}"));
        }
    }
}

#[test]
fn wide_states_are_counted_exactly() {
    let checked = checked(
        "system S {
          var digit[0..4]: 0..4000000000 = 3999999990
          event up(i: 0..4) when digit[i] < 3999999999 { digit[i] := digit[i] + 1 }
          reachable top: all(i in 0..4: digit[i] == 3999999999)
        }",
    );
    assert_eq!(checked.states, Some(100_000u32.into()));
    assert_eq!(trace(result(&checked, "top")).unwrap().steps.len(), 45);
}

#[test]
fn moves_keep_their_steps_when_state_and_step_do_not_share_a_word() {
    let checked = checked(
        "system S {
          var x: 0..69999 = any
          event unused(i: 0..39999) when false { }
          event up when x < 69999 { x := x + 1 }
          action down when x > 0 { x := x / 2 }
          recoverable to_zero: x == 0
          recoverable to_one: x == 1
          settles calm: x == 0
          settles restless: x == 0 despite up
        }",
    );
    let verdicts: Vec<Verdict> = checked.results[2..].iter().map(|result| result.verdict).collect();
    assert_eq!(verdicts, [Verdict::Holds, Verdict::Fails, Verdict::Holds, Verdict::Fails]);
}

#[test]
fn a_limit_keeps_what_has_a_trace_and_never_says_holds() {
    let text = "system S {
      var bit[0..39]: bool = false
      event set(i: 0..39) { bit[i] := true }
      invariant few: count(i in 0..39: bit[i]) < 2
      reachable first: bit[0]
      invariant trivial: bit[0] or not bit[0]
      property live: AG EF bit[0]
    }";
    let budget = Budget::default();
    let interrupter = budget.clone();
    let options = Options {
        budget: budget.observed(move |_| interrupter.interrupt()),
        engine: Engine::Explicit,
        ..Options::default()
    };
    let checked = check::system(&spec(text).models[0], &options).unwrap();
    let verdicts: Vec<Verdict> = checked.results.iter().map(|result| result.verdict).collect();
    assert_eq!(
        verdicts,
        [Verdict::Unknown, Verdict::Unknown, Verdict::Fails, Verdict::Holds, Verdict::Unknown, Verdict::Unknown]
    );
    assert_eq!(result(&checked, "live").remark.as_deref(), Some("the run was interrupted"));
    assert!(checked.states.is_none() && checked.notes.is_empty() && !checked.notes_complete);
}

#[test]
fn a_state_with_no_step_stutters_is_ignored_or_ends_the_path() {
    let text = "system S {
      var x: 0..2 = 0
      action spin when x != 2 { choose y in 1..2 where x == 0 or y == 1  x := y }
      property seen: EF x == 2
      property goes_on: AG EX true
      property lasts: EF EG x == 2
    }";
    for (dead_ends, expected) in [
        (DeadEnds::Stutter, [true; 3]),
        (DeadEnds::Ignored, [false, true, false]),
        (DeadEnds::EndPath, [true, false, false]),
    ] {
        let mut model = spec(text).models.remove(0);
        model.dead_ends = dead_ends;
        model.steps.retain(|step| step.kind != StepKind::Idle || dead_ends == DeadEnds::Stutter);
        let checked = check::system(&model, &both_engines()).unwrap();
        assert_eq!(
            ["seen", "goes_on", "lasts"].map(|name| result(&checked, name).verdict),
            expected.map(Verdict::from),
            "{dead_ends:?}"
        );
    }
}

#[test]
fn auxiliary_variables_are_left_out_of_the_count() {
    let mut model = spec("system S { var x: 0..2 = any  var y: 0..4 = any  initially y <= x }").models.remove(0);
    model.variables[1].auxiliary = true;
    assert_eq!(check::system(&model, &both_engines()).unwrap().states, Some(3u8.into()));
}

#[test]
fn what_no_engine_can_decide_is_said_without_storing_every_state() {
    let text = "system S {
      var bit[0..29]: bool = false
      event flip(i: 0..29) { bit[i] := not bit[i] }
      property huge: all(i in 1..12: always (bit[i] -> eventually not bit[i])) -> always eventually bit[0]
    }";
    let options = Options { budget: Budget::new(None, Some(2 << 30)), ..Options::default() };
    let checked = check::system(&spec(text).models[0], &options).unwrap();
    assert_eq!(checked.states, Some((1u32 << 30).into()));
    assert!(result(&checked, "huge").remark.as_ref().unwrap().contains("automaton is too large"));
}

#[test]
fn a_large_product_is_left_to_the_other_engine() {
    let text = "system S {
      var bit[0..9]: bool = false
      action flip(i: 0..9) { bit[i] := not bit[i] }
      property small: always eventually bit[0]
      property large: all(i in 1..4: always (bit[i] -> eventually not bit[i])) -> always eventually bit[0]
    }";
    let checked = check::system(&spec(text).models[0], &Options::default()).unwrap();
    let large = result(&checked, "large");
    assert_eq!((large.verdict, large.engine), (Verdict::Holds, "symbolic"));
}

#[test]
fn a_local_search_takes_no_witness_from_a_state_with_a_fault() {
    let text = |target: &str| {
        format!(
            "system S {{ var i: 0..2 = 0  var a[0..1]: bool = false  action up when i < 2 {{ i := i + 1 }}
             reachable far: {target} }}"
        )
    };
    let is_decided = |target: &str| {
        let model = &crate::spec(&text(target)).models[0];
        let claims = Vec::from_iter(model.claims.iter().filter(|claim| claim.name == "far"));
        downbeat::engine::explicit::local::decide(model, &claims, &Default::default(), 64, 100_000).answers[0].is_ok()
    };
    assert!(is_decided("i == 1 and not a[i]"));
    assert!(!is_decided("i == 2 and not a[i]"));
}

#[test]
fn a_table_is_not_grown_if_the_time_limit_would_come_first() {
    use downbeat::budget::{Budget, Stop};
    let hour = Budget::new(Some(std::time::Duration::from_secs(3600)), None);
    assert_eq!(hour.reserve_table(1 << 30), Ok(()));
    assert_eq!(hour.reserve_table(1 << 50), Err(Stop::Time));
    assert_eq!(Budget::default().reserve_table(1 << 50), Ok(()));
}
