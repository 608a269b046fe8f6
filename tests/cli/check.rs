use crate::{command, run, run_among};

#[test]
fn every_shipped_spec_comes_out_as_expected_fixed_or_not() {
    for line in
        ["check specs", "check specs/incidents --set FIXED=true", "check specs/reconfigure.orch --set AS_PRINTED=false"]
    {
        let ran = run(line);
        assert_eq!((ran.code, ran.err.as_str()), (0, ""), "{line}\n{}", ran.out);
    }
}

#[test]
fn reports_are_as_their_snapshots() {
    for (name, code) in [("semantics", 0), ("undecided", 1), ("matching_rules", 0), ("evidence", 0), ("ltl", 0)] {
        let ran = run(&format!("check tests/specs/{name}.orch"));
        insta::assert_snapshot!(name, ran.out);
        assert_eq!(ran.code, code);
    }
}

#[test]
fn json_is_as_its_snapshot() {
    insta::assert_snapshot!(
        run("check specs/monitor.orch --set WAITS_FOR_AGENTS=false --only notices --format json").out
    );
}

#[test]
fn the_worst_outcome_picks_the_exit_code() {
    let files: &[(&str, &[u8])] = &[
        ("good.orch", b"system S { final when true }"),
        ("noted.orch", b"system S { action a when false { }  final when true }"),
        (
            "undecided.orch",
            b"system S { var x: 0..1 = 0  action a { x := x + 1 }  expect fail in_range  invariant i: true }",
        ),
        ("broken.orch", b"system S { var x: 0..1 = 0  action a { x := x + 1 }  expect fail in_range }"),
        ("fails.orch", b"system S { }"),
        ("surprise.orch", b"system S { final when true  expect fail no_deadlock }"),
        ("bad.orch", b"system S {"),
    ];
    for (paths, code) in [
        ("good.orch --strict", 0),
        ("noted.orch broken.orch", 0),
        ("noted.orch --strict", 1),
        ("surprise.orch", 1),
        ("good.orch undecided.orch", 3),
        ("undecided.orch fails.orch", 1),
        ("fails.orch bad.orch", 2),
    ] {
        assert_eq!(run_among(files, &format!("check {paths}")).code, code, "{paths}");
    }
    let ran = run_among(files, "check bad.orch good.orch --format json");
    assert_eq!(ran.verdicts(), ["in_range holds", "no_deadlock holds"]);
    assert_eq!((&ran.json()["errors"][0]["code"], &ran.json()["errors"][0]["column"]), (&"E101".into(), &10.into()));
}

#[test]
fn only_keeps_the_built_in_claims_of_the_systems_that_have_the_claim() {
    let ran = run("check specs --only relieves --only Server.tomcat --format json");
    assert_eq!(ran.verdicts(), ["in_range holds", "no_deadlock holds", "relieves holds", "tomcat holds"]);
}

#[test]
fn an_option_that_names_nothing_is_refused() {
    run("check specs --only releives").refuses("did you mean `relieves`?");
    run("check specs --set FIXD=true").refuses("did you mean `FIXED`?");
    run("check specs/fleet.orch --set N=true").refuses("`N` is an integer, and cannot be set to `true`");
    run("check specs/fleet.orch --set N=0").refuses("this range is 0..-1, which is empty");
    run("check specs/fleet.orch --set N").refuses("expected NAME=VALUE");
}

#[test]
fn set_reaches_enums_and_a_systems_own_constants() {
    let spec =
        b"enum Mode { Slow, Fast }  system S { const MODE = Slow  final when true  invariant fast: MODE == Fast }";
    for (setting, code) in [("MODE=Slow", 1), ("MODE=Fast", 0), ("MODE=Mode.Fast", 0), ("MODE=Quick", 2)] {
        assert_eq!(run_among(&[("s.orch", spec)], &format!("check s.orch --set {setting}")).code, code, "{setting}");
    }
}

#[test]
fn a_system_that_cannot_start_is_bad_input() {
    let check = |spec: &[u8]| run_among(&[("s.orch", spec)], "check s.orch");
    check(b"system S { var x: 0..3 = any  initially x > 5 }").refuses("`S` has no initial state");
    check(b"system S { var x: 0..3 = any  initially 6 / x > 1 }")
        .refuses("in an initial state, a value is divided by zero");
}

const ENDLESS: &str = "check specs/services.orch --set N=20 --engine explicit --only stops_in_order --format json";

#[test]
fn limits_end_in_unknown() {
    for (limit, why) in
        [("--time-limit 0.2", "the time limit was reached"), ("--memory-limit 60", "the memory limit was reached")]
    {
        let ran = run(&format!("{ENDLESS} {limit}"));
        assert_eq!(ran.verdicts(), ["in_range unknown", "no_deadlock unknown", "stops_in_order unknown"]);
        assert_eq!((ran.code, &ran.json()["results"][2]["remark"]), (3, &why.into()));
        assert!(ran.json()["results"][0]["states"].is_null());
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_in_unknown_and_keeps_earlier_verdicts() {
    use std::io::{BufRead, BufReader, Read};
    let line = "check specs/autoscaler.orch specs/services.orch --set N=20 --engine explicit";
    let mut child = command(line.split(' ')).stdout(std::process::Stdio::piped()).spawn().unwrap();
    let (mut out, mut text) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    out.read_line(&mut text).unwrap();
    assert!(
        std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    out.read_to_string(&mut text).unwrap();
    assert!(
        text.contains("never_flaps holds") && text.contains("stops_in_order is unknown (the run was interrupted)"),
        "{text}"
    );
    assert_eq!(child.wait().unwrap().code(), Some(3));
}

#[test]
fn a_closed_pipe_ends_quietly_and_is_no_success() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = crate::finish(command(["check", "specs"]).stdout(writer));
    assert_eq!((ran.code, ran.err.as_str()), (141, ""));
}

#[test]
fn both_engines_confirm_every_system_that_they_can_finish() {
    let ran = run(
        "check specs/incidents specs/monitor.orch specs/migration.orch tests/specs/ltl.orch --cross-check all --format json",
    );
    assert!(
        ran.code == 0 && ran.json()["results"].as_array().unwrap().iter().all(|result| result["confirmed"] == true)
    );
    let ran = run("check specs/fleet.orch --set N=31 --only recovers --cross-check all");
    assert!(ran.code == 0 && ran.out.contains("no_deadlock holds (by one engine only)"), "{}", ran.out);
}

#[test]
fn the_symbolic_engine_keeps_to_the_limits() {
    let spec = b"system S { var x[0..1]: 0..999999999 = any  initially x[0] * x[1] % 1000003 == 5 }";
    for (limit, why) in
        [("--time-limit 0.3", "the time limit was reached"), ("--memory-limit 40", "the memory limit was reached")]
    {
        let ran = run_among(&[("s.orch", spec)], &format!("check s.orch --engine symbolic --format json {limit}"));
        assert_eq!(ran.verdicts(), ["in_range unknown", "no_deadlock unknown"]);
        assert_eq!(ran.json()["results"][0]["remark"], why);
    }
}

#[test]
fn a_very_long_trace_keeps_to_the_memory_limit() {
    let spec = b"system S { var x: 0..2000000 = 0  action a { x := x + 1 } }";
    let ran = run_among(&[("s.orch", spec)], "check s.orch --engine explicit --memory-limit 400");
    assert!(
        ran.out.contains("in_range fails (its trace of 2000000 steps is left out: the memory limit was reached)"),
        "{}",
        ran.out
    );
}
