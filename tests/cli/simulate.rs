//! `simulate`: by hand, at random, and along saved traces.

use crate::{Ran, command, finish, run, run_among};

fn by_hand(line: &str, script: &str) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), script).unwrap();
    finish(command(line.split(' ')).stdin(file.reopen().unwrap()))
}

#[test]
fn a_person_takes_steps_takes_them_back_and_asks() {
    let script =
        "take fail\nlist retire\ntake retire(1)\neval available\neval enabled(retire)\n1\nundo\ntrace\nstate\n";
    by_hand("simulate specs/rollout.orch", script).refuses("no move has `fail`");
    let ran = by_hand("simulate specs/rollout.orch", &script["take fail\n".len()..]);
    assert_eq!(ran.code, 0, "{}", ran.err);
    insta::assert_snapshot!(ran.out);
    by_hand("simulate specs/rollout.orch", "eval pod[available + 1]").refuses("the index of `pod` is 4");
    by_hand("simulate specs/rollout.orch", "eval availble").refuses("did you mean `available`");
    by_hand("simulate specs/moodle.orch", "").refuses("`--only` (Moodle, Healer, Runbook)");
    assert!(
        by_hand("simulate specs/moodle.orch --only Moodle", "1\neval ubuntu is Off and not up(Moodle)")
            .out
            .ends_with("true\n")
    );
    assert!(
        by_hand("simulate specs/monitor.orch", "take Monitor.correct_info = true").out.contains("1  Monitor.accept")
    );
}

#[test]
fn random_runs_find_a_bug_in_a_large_model_and_never_say_that_an_invariant_holds() {
    let line = "simulate specs/rollout.orch --random --runs 3 --set REPLICAS=200 --format json";
    let ran = run(line);
    assert_eq!(ran.verdicts()[..2], ["in_range unknown", "no_deadlock unknown"]);
    assert_eq!((ran.verdicts()[3].as_str(), ran.code), ("enough_available fails", 3));
    assert!(ran.out == run(line).out && ran.out != run(&format!("{line} --seed 1")).out);
    run("simulate specs/rollout.orch --seed 1").refuses("--random");
}

#[test]
fn a_saved_trace_tells_whether_a_fix_closed_it() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path().display();
    let checked = run(&format!("check specs/autoscaler.orch --set LOW=50 --itf {at} --format json"));
    std::fs::write(folder.path().join("all.json"), checked.out).unwrap();
    for file in ["Autoscaler.never_flaps.itf.json", "all.json"] {
        let replay = |low: u8| {
            run(&format!("simulate specs/autoscaler.orch --only never_flaps --set LOW={low} --replay {at}/{file}"))
        };
        let (before, after) = (replay(50), replay(15));
        assert!(before.code == 0 && before.out.contains("it shows that never_flaps fails"), "{}", before.out);
        assert!(after.code == 1 && after.out.contains("step 3, `remove_node`, is not enabled"), "{}", after.out);
    }
    let script =
        format!("take load = 9\ntake add_node\nsave {at}/a.itf.json\nundo\nundo\nload {at}/a.itf.json\neval cpu");
    assert!(by_hand("simulate specs/autoscaler.orch", &script).out.ends_with("45\n"));
    by_hand("simulate specs/autoscaler.orch", &format!("save {at}/all.json")).refuses("is there already");
    run("simulate specs/autoscaler.orch --replay README.md").refuses("holds no trace");
}

#[test]
fn a_replay_keeps_the_traces_constants_and_never_mistakes_a_fault_for_a_fix() {
    let spec = |high: u8, claim: &str| {
        format!(
            "const N = 2 system S {{ var x: 0..{high} = 0  var a[0..2]: bool = false  action inc when x < N {{ x := x + 1 }}  final when true  {claim} }}"
        )
    };
    let saved =
        run_among(&[("s.orch", spec(5, "invariant i: x < 3").as_bytes())], "check s.orch --set N=4 --format json").out;
    let replay = |text: String| {
        run_among(&[("s.orch", text.as_bytes()), ("t.json", saved.as_bytes())], "simulate s.orch --replay t.json")
    };
    assert!(replay(spec(5, "invariant i: x < 3")).out.ends_with("it shows that i fails\n"));
    assert!(replay(spec(2, "")).out.contains("step 3, `inc`, breaks `in_range`"));
    assert!(
        replay(spec(5, "reachable q: x == 3 and not a[x]")).out.ends_with("steps\n  it shows that in_range fails\n")
    );
    replay("system Other {}".into()).refuses("no system or topology for `S`");
}

#[test]
fn a_replay_drops_neither_the_loop_nor_a_constant_of_a_rewritten_trace() {
    let saved = run("check specs/autoscaler.orch --set LOW=50 --only never_flaps --format json").json();
    let replay = |pointer: &str, value: serde_json::Value| {
        let mut edited = saved.clone();
        *edited.pointer_mut(pointer).unwrap() = value;
        let folder = crate::folder_with(&[("t.json", edited.to_string().as_bytes())]);
        run(&format!("simulate specs/autoscaler.orch --replay {}/t.json", folder.path().display()))
    };
    replay("/results/2/set/LOW", 50.into()).shows(0, "it shows that never_flaps fails");
    replay("/results/2/trace/loop", "1".into()).refuses("its `loop` is no index");
    replay("/results/2/trace/loop", 3.into()).refuses("its `loop` is past its end");
}

#[test]
fn a_move_can_be_named_as_it_is_shown_or_as_a_saved_trace_has_it() {
    let folder = crate::folder_with(&[(
        "s.orch",
        b"system S { var held: set of 0..3 = {0}  var a[0..9]: 0..3 = 0
            event swap(out: 0..3, new: 1..3) when out in held {
              held := held - {out} + {new, 3}
              for i in 0..9 { a[i] := new }
            } }",
    )]);
    let line = format!("simulate {}/s.orch", folder.path().display());
    for text in ["swap(out = 0, new = 1)", "swap(0, 1)", "held += {1, 3}", "held = {1, 3}", "a[0..9] = 1", "a[4] = 1"] {
        let ran = by_hand(&line, &format!("take {text}\nstate"));
        let taken = "took swap(out = 0, new = 1)  held += {1, 3}, held -= {0}, a[0..9] = 1\n";
        assert!(
            ran.out.contains(taken) && ran.out.ends_with("  held = {1, 3}\n  a[0..9] = 1\n"),
            "{}{}",
            ran.out,
            ran.err
        );
    }
}
