//! What a deployment that runs for long meets: idle metrics beside busy ones, noise, outages, dead nodes and failures.

use serde_json::{Value as Json, json};

use crate::acting::{file, story};
use crate::{HEADER, Ran, run};

fn spec(lines: &str) -> String {
    format!("orchestrator O {{ window 10  patience 2  qos cpu within 20..80 priority high  {lines} }}")
}

/// The actions that were ordered, each with the field that it is about.
fn ordered(ran: &Ran) -> Vec<String> {
    let told = |action: &Json| {
        let name = action["action"].as_str().unwrap();
        let field = if name.ends_with("node") {
            "nodes"
        } else if name.starts_with("scale") {
            "replicas"
        } else {
            "to"
        };
        format!("{} {name} {}", action["task"], action[field]).replace('"', "")
    };
    assert_eq!(ran.code, 0, "{}", ran.err);
    ran.windows.iter().flat_map(|window| window["actions"].as_array().unwrap()).map(told).collect()
}

fn repeated<'r>(parts: &[(&'r str, usize)]) -> Vec<&'r str> {
    parts.iter().flat_map(|&(rows, windows)| vec![rows; windows]).collect()
}

#[test]
fn only_a_load_that_is_low_in_every_metric_and_everywhere_is_an_underload() {
    let spec =
        spec("qos memory within 10..85  qos latency within 0..500  cluster a nodes 2 of 2  task x on a scalable");
    let replicas = |[cpu, other_cpu, memory, latency]: [u32; 4]| {
        let rows = |node, cpu| format!("a,{node},x,cpu,{cpu} a,{node},x,memory,{memory} a,{node},x,latency,{latency} ");
        story(&run(&spec, file(&[&(rows(1, cpu) + &rows(2, other_cpu))]), &[])).remove(0)
    };
    assert_eq!(replicas([10, 10, 5, 250]), "scale_down ordered");
    assert_eq!(replicas([75, 75, 5, 250]), "");
    assert_eq!(replicas([10, 10, 50, 250]), "");
    assert_eq!(replicas([10, 50, 5, 250]), "");
    // One replica might have twice the latency.
    assert_eq!(replicas([10, 10, 5, 251]), "scale_down held");
}

#[test]
fn a_task_scales_between_its_least_and_most_replicas_and_then_migrates() {
    let spec = spec("cluster a nodes 1 of 1  cluster b nodes 1 of 9  task x on a replicas 2..4");
    assert_eq!(ordered(&run(&spec, file(&["a,1,x,cpu,95"; 7]), &[])), ["x scale_up 3", "x scale_up 4", "x migrate b"]);
    let named = |count: usize, cpu: u32| {
        let rows = (0..7)
            .flat_map(|window| (0..count).map(move |replica| format!("{},a,1,x,cpu,{cpu},r{replica}\n", window * 10)));
        ordered(&run(&spec, HEADER.replace('\n', ",replica\n") + &String::from_iter(rows), &[]))
    };
    assert_eq!(named(3, 95)[0], "x scale_up 4");
    assert_eq!(named(3, 5)[0], "x scale_down 2");
    assert_eq!(named(2, 5), [""; 0]);
}

#[test]
fn rules_for_one_task_come_before_the_others_and_a_pinned_task_stays() {
    let spec = spec(
        "cluster a nodes 1 of 2  cluster b nodes 1 of 2  cluster c nodes 1 of 2  task x on a  task y on b pinned
         policy for x { when task_overloaded then add_node }",
    );
    assert_eq!(story(&run(&spec, file(&["a,1,x,cpu,95 b,1,y,cpu,95"]), &[])), ["add_node ordered, migrate impossible"]);
}

#[test]
fn a_task_goes_back_to_a_cluster_only_after_its_load_has_changed() {
    let spec = spec("cluster a nodes 1 of 2  cluster b nodes 1 of 2  task x on a");
    let mut windows = repeated(&[("a,1,x,cpu,95", 1), ("b,1,x,cpu,95", 20)]);
    assert_eq!(ordered(&run(&spec, file(&windows), &[])), ["x migrate b"]);
    windows.extend(repeated(&[("b,1,x,cpu,50", 3), ("b,1,x,cpu,95", 1)]));
    assert_eq!(ordered(&run(&spec, file(&windows), &[])), ["x migrate b", "x migrate a"]);
}

#[test]
fn noise_within_the_range_is_no_fall_of_trust() {
    let spec = spec("cluster a nodes 1 of 1  cluster b nodes 1 of 2  task x on a");
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut windows = Vec::from_iter((0..500).map(|_| format!("a,1,x,cpu,{} b,1,,cpu,50", rng.u32(42..=60))));
    windows.push("a,1,x,cpu,79 b,1,,cpu,50".into());
    let told = story(&run(&spec, file(&Vec::from_iter(windows.iter().map(String::as_str))), &[]));
    assert_eq!(told.join("|").trim_start_matches('|'), "redeploy ordered x b");
}

#[test]
fn a_redeployment_goes_to_a_better_place_or_says_that_there_is_none() {
    let spec = spec("cluster a nodes 1 of 1  cluster b nodes 1 of 2  task x on a");
    let last = |elsewhere: &str| {
        let windows = [50, 50, 78].map(|cpu| format!("a,1,x,cpu,{cpu} {elsewhere}"));
        run(&spec, file(&windows.each_ref().map(String::as_str)), &[]).windows.remove(2)
    };
    assert_eq!(last("b,1,,cpu,50")["actions"][0]["to"], "b");
    for elsewhere in ["", "b,1,,cpu,75", "b,1,,cpu,50 b,2,,cpu,81"] {
        assert_eq!(last(elsewhere)["withheld"][0]["reason"], "there is no better place");
    }
}

#[test]
fn a_task_that_is_gone_is_a_violation_for_as_long_as_it_is() {
    let spec = spec("cluster a nodes 1 of 1  task x on a  task y on a  policy for x { when task_gone then redeploy }");
    let both = "a,1,x,cpu,50 a,1,y,cpu,50";
    let ran = run(&spec, file(&repeated(&[(both, 2), ("a,1,y,cpu,50", 20), (both, 1)])), &[]);
    let decisions = Vec::from_iter(ran.windows.iter().map(|window| window["decision"].as_i64().unwrap()));
    assert_eq!(decisions, [&[0; 2][..], &[1; 20], &[0]].concat());
    let violation = json!({ "cluster": "a", "node": null, "task": "x", "metric": "replicas", "value": 0.0, "within": [1, 1], "severe": true });
    assert_eq!(ran.windows[21]["violations"], json!([violation]));
    assert_eq!(ordered(&ran), ["x redeploy null"]);
    // If nothing reports at all, it is the monitoring that is gone.
    assert_eq!(ordered(&run(&spec, file(&repeated(&[(both, 2), ("", 20), (both, 1)])), &[])), [""; 0]);
}

#[test]
fn nodes_that_die_are_replaced_and_a_moment_of_silence_is_no_death() {
    let spec = spec("cluster a nodes 3 of 3  cluster b nodes 1 of 9  task x on a");
    let all = "a,1,,cpu,33 a,2,,cpu,33 a,3,,cpu,33 a,1,x,cpu,50";
    let one = "a,1,,cpu,99 a,1,x,cpu,50";
    assert_eq!(ordered(&run(&spec, file(&repeated(&[(all, 2), (one, 6)])), &[])), ["x add_node 2", "x add_node 3"]);
    assert_eq!(ordered(&run(&spec, file(&[all, one, all, one, all]), &[])), [""; 0]);
}

#[test]
fn the_failure_rate_counts_the_increases_of_a_counter_within_the_period() {
    let spec =
        spec("failures 2 per 40  cluster a nodes 1 of 1  task x on a  policy { when task_failing then redeploy }");
    let windows = [7, 8, 8, 2, 2, 2, 2, 2].map(|count| format!("a,1,x,cpu,50 a,1,x,failures,{count}"));
    let ran = run(&spec, file(&windows.each_ref().map(String::as_str)), &[]);
    let counts = ran.windows.iter().map(|window| window["failure_rates"]["x"].as_f64().unwrap() * 40.0);
    assert_eq!(Vec::from_iter(counts), [0.0, 1.0, 1.0, 3.0, 3.0, 2.0, 2.0, 0.0]);
    let violated = ran.windows.iter().map(|window| window["violations"][0]["metric"] == "failures");
    assert_eq!(Vec::from_iter(violated), [false, false, false, true, true, false, false, false]);
    assert_eq!(ordered(&ran), ["x redeploy null"]);
}

#[test]
fn the_best_placement_meets_the_qos_and_fits() {
    let ranked = |most_nodes: u32, rows: &str| {
        let spec = spec(&format!(
            "cluster a nodes 1 of {most_nodes}  cluster b nodes 1 of 9  task x on a  task y on a importance 3"
        ));
        run(&spec, file(&[rows]), &["--rank"]).windows.remove(0)
    };
    let hot = ranked(1, "a,1,x,cpu,85 b,1,x,cpu,21 a,1,y,cpu,85 b,1,y,cpu,5");
    assert_eq!([&hot["ranking"]["x"][0]["cluster"], &hot["ranking"]["y"][0]["cluster"]], ["b", "b"]);
    assert_eq!(hot["placement"], json!({ "x": "b", "y": null }));
    // Both do best on `a`. Where only one fits, it is the one that matters more, though the other would lose more.
    let rivals = "a,1,x,cpu,50 b,1,x,cpu,30 a,1,y,cpu,50 b,1,y,cpu,40";
    assert_eq!(ranked(2, rivals)["placement"], json!({ "x": "a", "y": "a" }));
    assert_eq!(ranked(1, rivals)["placement"], json!({ "x": "b", "y": "a" }));
}

#[test]
fn full_nodes_with_nowhere_to_go_do_not_keep_a_task_from_being_scaled() {
    let rows = ["a,1,,cpu,88 a,1,x,cpu,95"];
    let alone = spec("cluster a nodes 1 of 1  task x on a replicas 1..2");
    assert_eq!(ordered(&run(&alone, file(&rows), &[])), ["x scale_up 2"]);
    let with_room = spec("cluster a nodes 1 of 1  cluster b nodes 1 of 2  task x on a replicas 1..2");
    assert_eq!(ordered(&run(&with_room, file(&rows), &[])), ["x migrate b"]);
}

#[test]
fn tasks_that_break_down_together_twice_are_each_redeployed_twice() {
    let spec = spec("cluster a nodes 1 of 1  task x on a  task y on a  policy { when task_gone then redeploy }");
    let all = "a,1,,cpu,50 a,1,x,cpu,50 a,1,y,cpu,50";
    let round = repeated(&[(all, 9), ("a,1,,cpu,50", 3), ("a,1,,cpu,50 a,1,x,cpu,50", 3)]);
    assert_eq!(ordered(&run(&spec, file(&round.repeat(2)), &[])), ["x redeploy null", "y redeploy null"].repeat(2));
}

#[test]
fn only_the_nodes_of_its_own_cluster_bear_on_a_task() {
    let spec = spec("cluster a nodes 1 of 2  cluster b nodes 1 of 2  task x on a");
    assert_eq!(story(&run(&spec, file(&["a,1,,cpu,50 a,1,x,cpu,50 b,1,,cpu,95 b,1,x,cpu,50"]), &[])), [""]);
}

#[test]
fn a_node_that_was_removed_may_go_on_reporting() {
    let spec = spec("cluster a nodes 2 of 2  task x on a");
    let windows = repeated(&[("a,1,,cpu,10 a,2,,cpu,1 a,1,x,cpu,50", 9), ("a,1,,cpu,95 a,2,,cpu,1 a,1,x,cpu,50", 2)]);
    assert_eq!(ordered(&run(&spec, file(&windows), &[])), ["x remove_node 1", "x add_node 2"]);
}

#[test]
fn a_removal_that_overloaded_a_latency_is_not_repeated_at_that_load() {
    let spec = spec("qos latency within 0..500  cluster a nodes 2 of 2  task x on a scalable");
    let two = |cpu: u32| format!("a,1,x,cpu,{cpu} a,1,x,latency,200 a,2,x,cpu,{cpu} a,2,x,latency,200");
    let [idle, idler] = [18, 16].map(two);
    let mut windows = repeated(&[(&idle, 1), ("a,1,x,cpu,36 a,1,x,latency,900", 3), (&idle, 20)]);
    assert_eq!(ordered(&run(&spec, file(&windows), &[])), ["x scale_down 1", "x scale_up 2"]);
    windows.push(&idler);
    assert_eq!(ordered(&run(&spec, file(&windows), &[])).len(), 3);
}

#[test]
fn no_capacity_is_lost_while_it_is_needed() {
    let spec = spec("cluster a nodes 3 of 3  cluster b nodes 1 of 2  task x on a scalable  task y on a");
    let nodes = "a,1,,cpu,10 a,2,,cpu,10 a,3,,cpu,10";
    let told = story(&run(&spec, file(&[&format!("{nodes} a,1,x,cpu,81 a,2,x,cpu,1 a,3,x,cpu,1 a,1,y,cpu,50")]), &[]));
    assert_eq!(told, ["migrate impossible, remove_node held"]);
    let spec = self::spec("cluster a nodes 3 of 3  task x on a replicas 3..6");
    let windows = repeated(&[("a,1,x,cpu,50 a,2,x,cpu,50 a,3,x,cpu,50", 1), ("a,1,x,cpu,50", 7)]);
    assert_eq!(ordered(&run(&spec, file(&windows), &[])), ["x scale_up 2", "x scale_up 3"]);
}

#[test]
fn a_task_that_has_run_beside_its_dependant_is_gone_and_not_complete() {
    let spec = spec("cluster a nodes 1 of 1  task db on a  task web on a after db");
    let last_decision = |overlap: usize| {
        let windows =
            repeated(&[("a,1,db,cpu,50", 1), ("a,1,db,cpu,50 a,1,web,cpu,50", overlap), ("a,1,web,cpu,50", 5)]);
        run(&spec, file(&windows), &[]).windows.pop().unwrap()["decision"].clone()
    };
    assert_eq!([last_decision(2), last_decision(3)], [0, 1]);
}
