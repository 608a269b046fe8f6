//! Limits hold while files are read and lowered, and nothing is lowered that is not asked for. No test here takes the
//! time: without the limit, each input would run for minutes or take gigabytes.

use crate::{finish, folder_with, run_among};

/// Lowering this claim makes about nine million terms.
const HEAVY: &str = "var y: 0..9 = 0  invariant far: all(a in 0..799, b in 0..999: y != a * 1000 + b + 10)";
/// Lowering this is an error, so a run that passes has not lowered it.
const UNLOWERABLE: &str = "system Broken { var x: 0..1 = 2  invariant other: true }";
const LIGHT: &str = "system Light { final when true  invariant fine: true }";

fn heavy_systems() -> String {
    (0..30).map(|number| format!("system S{number} {{ final when true  {HEAVY} }}\n")).collect()
}

#[test]
fn a_limit_in_lowering_leaves_each_claim_unknown_by_name() {
    let spec = format!("{LIGHT}\n{}", heavy_systems());
    let ran =
        run_among(&[("s.orch", spec.as_bytes())], "check s.orch --time-limit 1 --only far --only fine --format json");
    let verdicts = ran.verdicts();
    assert_eq!((ran.code, verdicts[2].as_str(), verdicts.last().unwrap().as_str()), (3, "fine holds", "far unknown"));
    assert_eq!(verdicts.iter().filter(|verdict| verdict.starts_with("far ")).count(), 30);
    assert_eq!(ran.json()["results"][verdicts.len() - 1]["remark"], "the time limit was reached");
}

#[test]
fn every_command_that_lowers_ends_undecided_at_a_limit() {
    let spec = heavy_systems();
    for line in ["check", "prove --proofs p", "verify --proofs p", "simulate", "export --to smv"] {
        let ran = run_among(&[("s.orch", spec.as_bytes())], &format!("{line} s.orch --only S3.far --memory-limit 45"));
        assert!(ran.code == 3 && (ran.out + &ran.err).contains("the memory limit was reached"), "{line}");
    }
}

#[test]
fn files_that_a_limit_keeps_from_being_read_are_unknown() {
    let files: &[(&str, &[u8])] = &[("a.orch", LIGHT.as_bytes()), ("b.orch", LIGHT.as_bytes())];
    let ran = run_among(files, "check --time-limit 0 --format json");
    assert_eq!(ran.code, 3);
    assert_eq!(ran.verdicts(), ["every claim unknown", "in_range unknown", "no_deadlock unknown", "fine unknown"]);
}

#[test]
fn work_that_cannot_stop_by_itself_is_ended_with_a_whole_report() {
    // A parser polls no budget, and the tree of this file takes hundreds of megabytes.
    let stack = format!("services: {{a: {{image: x, command: [{}]}}}}", "a,".repeat(4_000_000));
    let ran = run_among(&[("compose.yaml", stack.as_bytes())], "check compose.yaml --memory-limit 80 --format json");
    assert_eq!((ran.code, ran.verdicts()), (3, vec!["every claim unknown".to_owned()]));
    assert_eq!(ran.json()["results"][0]["remark"], "the memory limit was reached");

    let spec = b"system S { var y[0..59]: 0..9 = any  initially sum(i in 0..59: y[i] * (i + 1)) == 7777 }";
    let ran = run_among(&[("s.orch", spec)], "simulate s.orch --time-limit 0.1");
    assert!(ran.code == 3 && ran.err.contains("the time limit was reached"), "{}", ran.err);
}

#[test]
fn only_what_is_asked_for_is_lowered() {
    let both = format!("{UNLOWERABLE} {LIGHT}");
    let smv = b"MODULE main VAR x: 0..1; ASSIGN init(x) := 2; INVARSPEC NAME other := TRUE";
    let files: &[(&str, &[u8])] =
        &[("a.orch", LIGHT.as_bytes()), ("b.orch", both.as_bytes()), ("c.orch", LIGHT.as_bytes()), ("d.smv", smv)];
    for (line, code) in [
        ("check", 2),
        ("check --only fine", 0),
        ("check d.smv --only other", 2),
        ("check --shard 1/3", 0),
        ("check --shard 2/3", 2),
        ("check --shard 3/3", 0),
        ("export b.orch --to smv --only Light", 0),
        ("simulate b.orch --only Light", 0),
    ] {
        assert_eq!(run_among(files, line).code, code, "{line}");
    }
    run_among(files, "check --shard 1/2 --only ohter").refuses("did you mean `other`?");
}

#[cfg(target_os = "linux")]
#[test]
fn the_end_of_the_address_space_is_a_memory_limit() {
    let counter = "system Counter { var x[0..2]: 0..999 = 0  action a(i: 0..2) { x[i] := (x[i] + 1) % 1000 } }";
    let spec = format!("{LIGHT} {counter}");
    let stack = format!("services: {{a: {{image: x, command: [{}]}}}}", "a,".repeat(7_000_000));
    let folder = folder_with(&[("s.orch", spec.as_bytes()), ("compose.yaml", stack.as_bytes())]);
    for (file, first) in [("s.orch", "in_range holds"), ("compose.yaml", "every claim unknown")] {
        let script = format!("ulimit -v 400000; exec \"$0\" check {file} --engine explicit --format json");
        let mut shell = std::process::Command::new("sh");
        let ran = finish(shell.args(["-c", &script, env!("CARGO_BIN_EXE_downbeat")]).current_dir(folder.path()));
        assert_eq!((ran.code, ran.verdicts()[0].as_str()), (3, first), "{}", ran.err);
        let last = ran.json()["results"].as_array().unwrap().last().unwrap().clone();
        assert_eq!(last["remark"], "the memory limit was reached");
    }
}

/// No engine can tell whether the numbers ever meet.
const STIRRED: &str = "system Stirred {
  var x[0..2]: 0..99999999 = 3
  event stir(i: 0..2) { x[i] := (x[i] * x[(i + 1) % 3] + 11) % 100000000 }
  final when true
  recoverable back: x[0] == 3
  invariant small: x[0] < 1000
}";

#[test]
fn an_unknown_says_how_far_the_search_got_and_what_to_try() {
    let ran = run_among(&[("s.orch", STIRRED.as_bytes())], "check s.orch --only back --time-limit 1 --engine explicit");
    assert_eq!(ran.code, 3);
    let advice = "steps deep; try fewer claims with `--only`, a smaller model, or a higher `--time-limit`";
    assert!(ran.out.contains("the search stored ") && ran.out.contains(advice), "{}", ran.out);
}

#[test]
fn what_needs_little_memory_is_decided_although_a_search_runs_out() {
    let spec = STIRRED.replace("x[0] < 1000", "x[0] < 1000 or x[0] > 999");
    let ran = run_among(&[("s.orch", spec.as_bytes())], "check s.orch --memory-limit 60 --format json");
    assert_eq!(ran.verdicts(), ["in_range holds", "no_deadlock holds", "back unknown", "small holds"]);
}

#[test]
fn the_first_failure_can_end_the_run() {
    let files: &[(&str, &[u8])] =
        &[("a.orch", LIGHT.as_bytes()), ("b.orch", STIRRED.as_bytes()), ("c.orch", LIGHT.as_bytes())];
    let ran = run_among(files, "check --fail-fast --format json");
    assert_eq!(ran.code, 1);
    assert_eq!(
        ran.verdicts()[2..],
        ["fine holds", "in_range unknown", "no_deadlock unknown", "back unknown", "small fails"]
    );
    assert!(ran.err.contains("not checked because of --fail-fast: Light"), "{}", ran.err);
}
