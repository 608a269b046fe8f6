//! The designs in `specs/designs`, at the sizes for which their state counts are known.

use crate::run;

/// Checks a design, whose last system has to have this many states, and only these claims that fail.
#[track_caller]
fn assert_design(arguments: &str, states: &str, failing: &[&str]) {
    let ran = run(&format!("check specs/designs/{arguments} --format json"));
    assert_eq!((ran.code, ran.err.as_str()), (0, ""), "{arguments}\n{}", ran.out);
    let report = ran.json();
    let last = report["results"].as_array().unwrap().last().unwrap();
    assert_eq!(last["states"].as_str(), Some(states), "{arguments}");
    let verdicts = ran.verdicts();
    let failed: Vec<&str> = verdicts.iter().filter_map(|verdict| verdict.strip_suffix(" fails")).collect();
    assert_eq!(failed, failing, "{arguments}");
}

/// The counts are those of the same designs in tlaplus/Examples or Stateright.
#[test]
fn state_counts_are_the_published_ones() {
    assert_design("two_phase.orch", "288", &[]);
    assert_design("two_phase.orch --set N=5", "8832", &[]);
    assert_design("two_phase.orch --set N=6", "50816", &[]);
    assert_design("allocator.orch", "400", &[]);
    assert_design("scheduling_allocator.orch", "1690", &[]);
    assert_design("bakery.orch --set INDUCTIVE=true", "655200", &[]);
    assert_design("lamport_mutex.orch --set N=3 --set MAX_CLOCK=6", "724274", &[]);
}

/// The counts are those of ports that use only bools, integers and arrays.
#[test]
fn structured_values_add_no_states() {
    assert_design("bakery.orch", "2303", &[]);
    assert_design("controller.orch --set N=2", "78820", &[]);
    assert_design("ewd998.orch --set BOUND=3", "1384582", &[]);
    assert_design("paxos.orch", "3921", &[]);
    assert_design("paxos.orch --set BALLOTS=3", "185369", &[]);
    assert_design("raft_election.orch", "5963", &[]);
    assert_design("scheduler.orch --set PODS=6", "28672", &[]);
    assert_design("token_ring_any_order.orch --set N=6", "46656", &[]);
    assert_design("token_ring_any_order.orch --set N=6 --set K=5", "15625", &[]);
}

#[test]
fn each_flawed_variant_fails_where_it_should() {
    assert_design("allocator.orch --set HOARDS=true", "400", &["obtains", "often_content"]);
    assert_design("controller.orch --set N=2 --set CHECKS_VERSION=false", "317308", &["keeps_label"]);
    assert_design("controller.orch --set N=2 --set RESYNCS=false", "81950", &["reconciles"]);
    assert_design("paxos.orch --set N=2 --set QUORUM=1", "721", &["agreement"]);
    assert_design("raft_election.orch --set DURABLE_VOTE=false", "375496", &["one_leader"]);
    assert_design("scheduler.orch --set PODS=6 --set SKEW=0", "28672", &["balanced"]);
    assert_design("token_ring_any_order.orch --set N=6 --set K=4", "4096", &["stabilises"]);
}
