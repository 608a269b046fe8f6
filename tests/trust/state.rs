//! What one run leaves for the next.

#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value as Json;

use crate::acting::{file, story};
use crate::{Ran, command};

const SPEC: &str = "orchestrator O { window 10  patience 2  qos cpu within 20..80 priority high  failures 2 per 100
  cluster a nodes 1 of 2  cluster b nodes 1 of 2  task x on a replicas 1..3  task y on b }";

/// Returns a command that acts on `m.csv` by this script, and keeps its state in `state.json`.
fn acting(spec: &str, script: &str) -> (Command, tempfile::TempDir) {
    let (mut command, folder) = command(spec, b"");
    let program = folder.path().join("act");
    std::fs::write(&program, format!("#!/bin/sh\n{script}")).unwrap();
    std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
    command.args(["--metrics", "m.csv", "--unverified", "--state", "state.json", "--exec"]).arg(program);
    (command, folder)
}

fn on(command: &mut Command, folder: &Path, windows: &[&str]) -> Ran {
    std::fs::write(folder.join("m.csv"), file(windows)).unwrap();
    command.output().unwrap().into()
}

#[test]
fn runs_that_each_get_more_of_a_recording_order_what_one_run_would() {
    let mut total = 0;
    for seed in 0..15 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut windows = Vec::new();
        while windows.len() < 40 {
            let [node, x, y] = [(); 3].map(|()| [10, 50, 50, 95][rng.usize(..4)]);
            let second_node = if rng.bool() { format!("a,2,,cpu,{node}") } else { String::new() };
            windows.extend(vec![format!("a,1,,cpu,{node} {second_node} a,1,x,cpu,{x} b,1,y,cpu,{y}"); rng.usize(1..8)]);
        }
        let windows = Vec::from_iter(windows.iter().map(String::as_str));
        let ordered = |cuts: &[usize]| {
            let (mut command, folder) = acting(SPEC, "cat >> got");
            cuts.iter().for_each(|&cut| assert_eq!(on(&mut command, folder.path(), &windows[..cut]).code, 0));
            let got = std::fs::read_to_string(folder.path().join("got")).unwrap_or_default();
            // The last digit of a stored average may differ.
            Vec::from_iter(got.lines().map(|line| line.split_once("average_trust").unwrap().0.to_owned()))
        };
        let whole = ordered(&[windows.len()]);
        assert_eq!(ordered(&[rng.usize(1..20), rng.usize(20..40), windows.len(), windows.len()]), whole, "seed {seed}");
        total += whole.len();
    }
    assert!(total > 50, "{total}");
}

#[test]
fn an_action_that_is_cut_short_is_ordered_again_only_if_the_samples_call_for_it() {
    let hot = "a,1,,cpu,95 a,1,x,cpu,50";
    let relieved = "a,1,,cpu,50 a,2,,cpu,50 a,1,x,cpu,50";
    for (later, expected) in
        [(relieved, [""; 5]), (hot, ["", "add_node held", "add_node held", "add_node held", "add_node ordered"])]
    {
        let (mut command, folder) = acting(SPEC, "[ -e begun ] || { touch begun; echo begun; sleep 60; }");
        std::fs::write(folder.path().join("m.csv"), file(&[hot])).unwrap();
        let mut first = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(first.stderr.take().unwrap()).read_line(&mut String::new()).unwrap();
        let rival = Ran::from(command.output().unwrap());
        assert!(rival.code == 2 && rival.err.contains("another `trust` runs"), "{}", rival.err);
        first.kill().unwrap();
        first.wait().unwrap();
        let ran = on(&mut command, folder.path(), &[hot, later, later, later, later]);
        assert!(ran.err.contains("the last run ended during `add_node` for `x`"), "{}", ran.err);
        assert_eq!(story(&ran), expected);
    }
}

#[test]
fn the_state_follows_names_when_the_spec_is_edited() {
    let (mut command, folder) = acting(SPEC, "");
    let hot = "b,1,y,cpu,95";
    assert_eq!(story(&on(&mut command, folder.path(), &[hot])), ["migrate ordered y a"]);
    let edited = "orchestrator O { window 10  patience 2  qos cpu within 20..80 priority high
      cluster c nodes 1 of 1  cluster b nodes 1 of 2  cluster a nodes 1 of 2  task y on b }";
    std::fs::write(folder.path().join("spec.orch"), edited).unwrap();
    let moved = "a,1,y,cpu,95";
    let ran = on(&mut command, folder.path(), &[hot, moved, moved, moved]);
    assert_eq!(story(&ran), ["", "migrate held", "migrate held", "migrate impossible"]);
    let last: &Json = &ran.windows[3]["withheld"][0];
    assert_eq!(last["cluster"], "a");
}

#[test]
fn a_file_that_is_not_this_orchestrators_state_is_refused_and_kept() {
    let (mut command, folder) = acting(SPEC, "");
    let path = folder.path().join("state.json");
    on(&mut command, folder.path(), &["a,1,x,cpu,50"]);
    let stored = std::fs::read_to_string(&path).unwrap();
    for (text, because) in [
        (stored.replace("\"O\"", "\"P\""), "it is that of `P`"),
        (stored.replace("\"format\":1", "\"format\":2"), "it has format 2"),
        (stored[..stored.len() / 2].into(), "is not a state of `O`"),
    ] {
        std::fs::write(&path, &text).unwrap();
        let ran = on(&mut command, folder.path(), &["a,1,x,cpu,95"; 2]);
        assert!(ran.code == 2 && ran.err.contains(because) && ran.windows.is_empty(), "{}", ran.err);
        assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
    }
}

#[test]
fn an_action_that_keeps_failing_lets_other_tasks_have_theirs() {
    let spec = "orchestrator O { window 10  patience 1  qos cpu within 20..80  cluster a nodes 2 of 2
      task x on a scalable  task y on a scalable }";
    let (mut command, folder) = acting(spec, "! grep -q scale_down");
    let ran = on(&mut command, folder.path(), &["a,1,x,cpu,5 a,2,x,cpu,5 a,1,y,cpu,95"; 3]);
    assert_eq!(story(&ran)[2], "scale_up ordered, scale_down held");
}
