//! `validate`: its exit codes, its JSON, and logs on standard input.

use serde_json::json;

use crate::{Ran, command, finish, folder_with, run};

const ROLLOUT: &str = "validate specs/rollout.orch --log examples/rollout.jsonl";

fn piped(line: &str, log: &str) -> Ran {
    let folder = folder_with(&[("log", log.as_bytes())]);
    finish(command(line.split(' ')).stdin(std::fs::File::open(folder.path().join("log")).unwrap()))
}

#[test]
fn each_verdict_has_its_exit_code_and_its_json() {
    let answer = |options: &str| {
        let ran = run(&format!("{ROLLOUT} --format json {options}"));
        json!([ran.code, ran.json()["verdict"], ran.json()["explained"], ran.json()["line"]])
    };
    assert_eq!(answer("--strict"), json!([0, "holds", 6, null]));
    assert_eq!(answer("--set MAX_UNAVAILABLE=0 --strict"), json!([1, "fails", 2, 3]));
    assert_eq!(answer("--set MAX_UNAVAILABLE=0 --max-states 1"), json!([3, "unknown", 2, 3]));
    run(&format!("{ROLLOUT} --strict --max-gap 1")).refuses("cannot be used with");
    run("validate specs/rollout.orch --log specs").refuses("cannot read `specs`");
    run("validate specs/rollout.orch --log README.md").refuses("README.md:1: this is not JSON");
    run("validate - --log -").refuses("cannot both come from standard input");
}

#[test]
fn a_counterexample_is_a_log_of_its_own_spec() {
    let checked = run("check specs/monitor.orch --set WAITS_FOR_AGENTS=false --only notices --format json").json();
    let trace = checked["results"].as_array().unwrap().iter().map(|result| &result["trace"]).find(|it| !it.is_null());
    let steps = trace.unwrap()["steps"].as_array().unwrap().iter();
    let log: String =
        steps.map(|step| format!("{}\n", json!({ "step": step["step"], "state": step["changes"] }))).collect();
    let line = "validate specs/monitor.orch --log - --strict --set WAITS_FOR_AGENTS=";
    assert!(piped(&format!("{line}false"), &log).out.starts_with("ok    <stdin> is a path of Monitoring"));
    assert_eq!(piped(&format!("{line}true"), &log).code, 1);
}

#[test]
fn a_topology_has_logs_too() {
    let line = "validate specs/moodle.orch --log - --strict";
    let log = "{\"step\": \"ubuntu.Install\"}\n{\"step\": \"server.Start\"}";
    piped(line, log).refuses("`--only` (Moodle, Healer, Runbook)");
    let ran = piped(&format!("{line} --only Moodle"), log);
    assert!(ran.code == 1 && ran.out.starts_with("FAIL  <stdin>:2: "), "{}{}", ran.out, ran.err);
}
