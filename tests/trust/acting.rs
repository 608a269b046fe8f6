//! What is ordered, and what is held back.

use serde_json::Value as Json;

use crate::{HEADER, Ran, command, run};

const SPEC: &str = "orchestrator O { window 10  patience 2  progress 80
  qos cpu within 20..80 priority high  qos memory within 20..80
  cluster a nodes 1 of 2  cluster b nodes 1 of 1  cluster c nodes 1 of 2  cluster d nodes 1 of 2
  task first on a  task second on a after first scalable  task third on a after second  task side on c  task other on d }";

/// Each window's rows are given as `cluster,node,task,metric,value`.
pub fn file(windows: &[&str]) -> String {
    let rows = (0..)
        .step_by(10)
        .zip(windows)
        .flat_map(|(time, rows)| rows.split_whitespace().map(move |row| format!("{time},{row}\n")));
    HEADER.to_owned() + &rows.collect::<String>()
}

pub fn story(ran: &Ran) -> Vec<String> {
    let line = |order: &Json| {
        let moves: Vec<&str> = order["moves"].as_array().unwrap().iter().map(|task| task.as_str().unwrap()).collect();
        format!(
            "{} {} {} {}",
            order["action"],
            order["status"],
            moves.join("+"),
            order["to"].as_str().unwrap_or_default()
        )
        .replace('"', "")
        .trim()
        .to_owned()
    };
    let orders = |window: &Json| {
        ["actions", "withheld"]
            .map(|key| window[key].as_array().unwrap().iter().map(line).collect::<Vec<_>>())
            .concat()
            .join(", ")
    };
    ran.windows.iter().map(orders).collect()
}

#[test]
fn an_action_waits_for_the_one_before_and_the_policy_goes_on_from_its_effect() {
    let hot = "a,1,,cpu,95 a,1,second,cpu,70 b,1,,cpu,50 c,1,side,cpu,30 d,1,other,cpu,45";
    let told = story(&run(SPEC, file(&[hot; 5]), &[]));
    assert_eq!(told, ["add_node ordered", "migrate held", "migrate held", "migrate ordered second+third d", ""]);
}

#[test]
fn a_migration_needs_room_and_lets_a_task_that_is_nearly_done_finish() {
    let first = |rows: &str| story(&run(SPEC, file(&[&format!("a,1,first,cpu,90 {rows}")]), &[])).remove(0);
    assert_eq!(first("c,1,,cpu,75 d,1,,cpu,71"), "migrate impossible");
    assert_eq!(first("c,1,,cpu,75 d,1,,cpu,70"), "migrate ordered first+second+third d");
    assert_eq!(first("c,1,,cpu,75 d,1,,cpu,75 a,1,first,progress,85"), "migrate ordered second+third b");
}

#[test]
fn a_collapse_of_trust_moves_the_whole_workflow() {
    let told = story(&run(SPEC, file(&["a,1,first,cpu,50", "a,1,first,cpu,99"]), &[]));
    assert_eq!(told, ["", "migrate ordered first+second+third+other c"]);
}

#[test]
fn missing_data_never_leads_to_an_action() {
    // Without its memory, which was fine, the task's trust falls; and then nothing comes at all.
    let (both, one) = ("a,1,first,cpu,25 a,1,first,memory,50", "a,1,first,cpu,25");
    let ran = run(SPEC, file(&[both, both, one, one, one, one, "", "", one]), &[]);
    assert!(story(&ran).iter().all(|told| !told.contains("ordered")), "{:?}", story(&ran));
    assert!(ran.windows[7]["workflow"].is_null() && ran.windows[2]["gaps"][0]["metric"] == "memory");
}

#[test]
fn neither_silence_nor_its_end_is_taken_for_news() {
    let (both, one) = ("a,1,first,cpu,50 a,1,first,memory,25", "a,1,first,cpu,50");
    let (full, hot) =
        ("b,1,,cpu,79 c,1,,cpu,79 c,2,,cpu,79 d,1,,cpu,79 d,2,,cpu,79 a,1,first,cpu,95", "a,1,first,cpu,95");
    let idle = "a,1,first,cpu,50 a,1,,cpu,10 a,2,,cpu,15";
    let (cramped, lopsided) =
        (format!("{idle} a,1,,memory,50 a,2,,memory,50").replace(",10", ",50"), idle.replace("2,,cpu,15", "2,,cpu,99"));
    for windows in [
        &[one, both, both][..],
        &[both, both, one, one, one, one, one, both, both],
        &[full, hot, hot, hot, hot, hot],
        &[&cramped, idle, idle, idle, idle, idle],
        &[&lopsided],
    ] {
        let told = story(&run(SPEC, file(windows), &[]));
        assert!(told.iter().all(|told| !told.contains("ordered")), "{windows:?} {told:?}");
    }
    assert_eq!(story(&run(SPEC, file(&[idle]), &[])), ["remove_node held"]);
    assert_eq!(story(&run(SPEC, file(&[&format!("{idle} a,1,first,memory,50")]), &[])), ["remove_node ordered"]);
    let uneven = format!("{idle} a,1,first,memory,50").replace("2,,cpu,15", "2,,cpu,75");
    assert_eq!(story(&run(SPEC, file(&[&uneven]), &[])), ["remove_node held"]);
}

#[cfg(unix)]
#[test]
fn a_program_gets_each_action_and_only_what_it_did_is_recorded() {
    use std::os::unix::fs::PermissionsExt;
    for (exit, code, nodes) in [(0, 0, 2), (7, 1, 1)] {
        let (mut command, folder) = command(SPEC, file(&["a,$(x),,cpu,95 a,$(x),first,cpu,50"; 2]).as_bytes());
        let (program, read) =
            (folder.path().join("act"), |name: &str| std::fs::read_to_string(folder.path().join(name)).unwrap());
        std::fs::write(&program, format!("#!/bin/sh\ncat >> got\necho \"[$DOWNBEAT_PROMETHEUS_TOKEN]\"\nexit {exit}"))
            .unwrap();
        std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
        command
            .args(["--metrics", "m.csv", "--out", "new.yaml", "--unverified", "--exec"])
            .arg(&program)
            .env("DOWNBEAT_PROMETHEUS_TOKEN", "secret");
        let ran = Ran::from(command.output().unwrap());
        let got: Json = serde_json::from_str(&read("got")).unwrap();
        assert_eq!(
            (ran.code, &*ran.err, &got["action"], &got["violations"][0]["node"]),
            (code, "[]\n", &"add_node".into(), &"$(x)".into())
        );
        assert!(read("new.yaml").contains(&format!("\"a\": {{nodes: {nodes}}}")));
        assert!(Ran::from(command.output().unwrap()).err.contains("is there already"));
    }
}

#[cfg(unix)]
#[test]
fn only_a_verified_policy_acts() {
    let spec = |range: &str, claims: &str| {
        format!(
            "orchestrator O {{ window 10  qos cpu within {range} priority high  cluster a nodes 1 of 2  task x on a  {claims} }}"
        )
    };
    let metrics = file(&["a,1,,cpu,95 a,1,x,cpu,70"]);
    let acts = |ran: Ran, why_not: &str| {
        assert!(ran.err.contains(why_not) && (ran.code == 0) == why_not.is_empty(), "{}", ran.err);
        assert_eq!(story(&ran), if why_not.is_empty() { &["add_node ordered"][..] } else { &[] });
    };
    let exec = ["--exec", "true"];
    acts(run(&spec("15..80", ""), &metrics, &exec), "");
    acts(run(&spec("50..80", ""), &metrics, &exec), "`no_flapping` fails");
    acts(run(&spec("50..80", "expect fail no_flapping"), &metrics, &exec), "`no_flapping` fails");
    acts(run(&spec("15..80", "invariant small: nodes[a] == 1"), &metrics, &exec), "`small` fails");
    acts(run(&spec("15..80", "warning invariant small: nodes[a] == 1"), &metrics, &exec), "");
    acts(run(&spec("50..80", ""), &metrics, &["--exec", "true", "--unverified"]), "");
    acts(run(&spec("50..80", ""), &metrics, &[]), "");
    // What is checked is what runs, so neither an option nor a module of the user's can change the closed loop.
    let overridden = ["--exec", "true", "--set", "ClosedLoop.NARROW_UP_TO=0"];
    acts(run(&spec("50..80", ""), &metrics, &overridden), "ClosedLoop.NARROW_UP_TO");
    acts(run(&format!("module ClosedLoop {{}} {}", spec("50..80", "")), &metrics, &exec), "`no_flapping` fails");

    let (mut trust, folder) = command(&spec("15..80", ""), metrics.as_bytes());
    trust.args(["--metrics", "m.csv", "--exec", "true", "--proofs", "p"]);
    acts(trust.output().unwrap().into(), "`no_flapping` has no valid proof");
    let mut prove = std::process::Command::new(env!("CARGO_BIN_EXE_downbeat"));
    assert!(
        prove
            .args(["prove", "spec.orch", "--proofs", "p"])
            .current_dir(folder.path())
            .output()
            .unwrap()
            .status
            .success()
    );
    acts(trust.output().unwrap().into(), "");
    std::fs::write(folder.path().join("spec.orch"), spec("50..80", "")).unwrap();
    acts(trust.output().unwrap().into(), "`no_flapping` has no valid proof");
}

#[cfg(unix)]
#[test]
fn a_program_and_its_children_end_at_the_timeout_and_with_us() {
    use std::io::{BufRead, BufReader, Read};
    use std::os::unix::fs::PermissionsExt;
    use std::process::Stdio;
    for (timeout, is_killed) in [("0.5", false), ("600", true)] {
        let (mut command, folder) = command(SPEC, file(&["a,1,,cpu,95 a,1,first,cpu,50"]).as_bytes());
        let program = folder.path().join("act");
        std::fs::write(&program, "#!/bin/sh\n(echo started; sleep 20; echo survived) &\nwait").unwrap();
        std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
        command.args(["--metrics", "m.csv", "--unverified", "--exec-timeout", timeout, "--exec"]).arg(&program);
        let mut trust = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(trust.stderr.take().unwrap());
        let mut said = String::new();
        output.read_line(&mut said).unwrap();
        if is_killed {
            trust.kill().unwrap();
        }
        // The output ends only once every process that shares it has.
        output.read_to_string(&mut said).unwrap();
        assert!(!said.contains("survived"), "{said}");
        let ended = trust.wait_with_output().unwrap();
        if !is_killed {
            let ran = Ran::from(ended);
            assert_eq!((ran.code, story(&ran)), (1, vec!["add_node failed".to_owned()]));
        }
    }
}
