//! The closed loop, and that its policy is the one that runs.

use downbeat::check::{self, Evidence, Options, Verdict};
use downbeat::policy::{Action, Observation, Observations};

use crate::compile;

const SOUND: [&str; 4] = [
    "when node_overloaded and cluster_can_grow then add_node",
    "when node_overloaded or (task_overloaded and not task_can_grow) then migrate",
    "when task_overloaded then scale_up",
    "when node_underloaded and cluster_can_shrink then remove_node",
];

/// Its tasks have names that the loop would like for itself.
fn block(within: &str, rules: &[&str], rest: &str) -> String {
    format!(
        "orchestrator O {{ window 10  qos cpu within {within}  cluster a nodes 1 of 2  cluster b nodes 1 of 3
           task load on a scalable  task t on a after load
           policy {{ {} }}\n{rest} }}",
        rules.join("\n")
    )
}

/// Each has to come with a trace.
fn failures(text: &str) -> Vec<String> {
    let checked =
        check::system(&compile(text).unwrap_or_else(|errors| panic!("{errors}")).models[0], &Options::default())
            .unwrap();
    let failed = checked.results.into_iter().filter(|result| result.verdict != Verdict::Holds);
    failed
        .inspect(|result| assert!(matches!(result.evidence, Some(Evidence::Trace(_)))))
        .map(|result| result.claim)
        .collect()
}

#[test]
fn each_harmful_policy_fails_its_own_claim() {
    let [grow, migrate, scale, shrink] = SOUND;
    for (within, rules, expected) in [
        ("40..80", &SOUND[..], ""),
        ("40.5..80", &SOUND, "no_flapping"),
        ("15..80", &[grow, "when task_overloaded then migrate", shrink], "overload_answered"),
        ("15..80", &["when trust_fell then redeploy", grow, migrate, scale], "overload_answered"),
        ("15..80", &[shrink, grow, migrate, scale], "overload_answered"),
        ("15..80", &[grow, migrate, scale, "when trust_fell or trust_level then redeploy"], "completes no_flapping"),
        ("15..80", &[grow, migrate, scale, "when waiting then redeploy"], "completes no_flapping"),
        ("15..80", &[grow, migrate, scale, "when task_gone then redeploy"], ""),
        ("15..80", &["when task_gone then redeploy", grow, migrate, scale], ""),
        ("15..80", &[grow, migrate, scale, "when node_underloaded then remove_node"], "within_capacity"),
        ("15..80", &["when scalable and node_overloaded then scale_up", grow, migrate, scale], "overload_answered"),
        ("15..80", &["when node_overloaded or task_overloaded then migrate"], "overload_answered"),
        // With all its replicas, a task has to go elsewhere.
        ("15..80", &[grow, "when node_overloaded or not scalable then migrate", scale], "overload_answered"),
        // A load of 30 is normal on one node, and low on two.
        (
            "15..80",
            &[grow, migrate, scale, shrink, "when running and not cluster_can_shrink then add_node"],
            "no_flapping",
        ),
        // A task's load and that of its nodes move apart.
        (
            "15..80",
            &[grow, migrate, scale, "when task_underloaded and cluster_can_shrink then remove_node"],
            "no_flapping",
        ),
    ] {
        assert_eq!(failures(&block(within, rules, "")).join(" "), expected, "{within} {rules:?}");
    }
}

#[test]
fn the_default_policy_passes_unless_a_range_is_too_narrow_for_the_counts() {
    for (qos, replicas, expected) in [
        ("qos latency within 0..500", "", ""),
        ("qos cpu within 15..80  qos memory within 15..80  qos latency within 0..500", "scalable", ""),
        ("qos cpu within 15..80  qos memory within 50..80", "replicas 1..2", "no_flapping"),
        // Three replicas at 80 are four at 60.
        ("qos cpu within 60..80", "replicas 3..9", ""),
        ("qos cpu within 60.5..80", "replicas 3..9", "no_flapping"),
    ] {
        let text = format!(
            "orchestrator O {{ window 1  {qos}  failures 2 per 60  progress 90
               cluster a nodes 1 of 1  cluster b nodes 1 of 1  task x on a {replicas}  task y on b pinned }}"
        );
        assert_eq!(failures(&text).join(" "), expected, "{text}");
    }
}

#[test]
fn rules_of_tasks_that_run_out_of_turn_can_undo_each_other() {
    let rules = "policy for load { when running and not node_overloaded and not task_overloaded and cluster_can_grow then add_node }
        policy for t { when node_underloaded and not task_overloaded and cluster_can_shrink then remove_node }";
    assert_eq!(failures(&block("15..80", &SOUND[..3], rules)), ["no_flapping"]);
    assert_eq!(failures(&block("15..80", &SOUND[..3], rules.lines().next().unwrap())), [""; 0]);
}

#[test]
fn names_of_the_user_hide_those_of_the_loop_from_the_user_alone() {
    let text = "const migrate = 1  const Monitor = 2  const no_flapping = 3  type Task = 0..1  const MOST_NODES = 2
        orchestrator O { window 1  qos cpu within 50..80  cluster nodes nodes 1 of MOST_NODES  cluster Cluster nodes 1 of 1
          task first_rule on nodes  task Running on nodes  expect fail no_flapping
          def busy = migrate + Monitor == 3  invariant own: busy  invariant loops: ClosedLoop.nodes[nodes] < 2 }";
    let exported = compile(text).unwrap().orchestrators.remove(0).as_system;
    let exported = text.lines().next().unwrap().to_owned() + "\n" + &exported;
    assert_eq!([failures(text), failures(&exported)], [["no_flapping", "loops"]; 2]);
}

#[test]
fn users_claims_and_the_export_speak_of_the_loop() {
    let claims = "progress 80  expect fail when true no_flapping\n def home = place[t] == a  invariant stays: home  invariant small: nodes[a] <= 2";
    let text = block("50..80", &SOUND, claims);
    let exported = compile(&text).unwrap().orchestrators.remove(0).as_system;
    assert!(exported.contains("KNOWN_FAULTS = {no_flapping}"));
    assert_eq!([failures(&text), failures(&exported)], [["no_flapping", "stays"]; 2]);
}

fn condition(rng: &mut fastrand::Rng, depth: u8) -> String {
    let mut part = || condition(rng, depth - 1);
    let parts = if depth == 0 { Default::default() } else { [part(), part(), part()] };
    match if depth == 0 { 9 } else { rng.u8(..9) } {
        0 => format!("(not {})", parts[0]),
        1 => format!("(if {} then {} else {})", parts[0], parts[1], parts[2]),
        9 if rng.u8(..12) == 0 => ["(ON)", "(1 > 2)"][rng.usize(..2)].into(),
        9 => Observation::ALL[rng.usize(..Observation::ALL.len())].1.into(),
        kind => {
            format!("({} {} {})", parts[0], ["and", "and", "or", "->", "<->", "==", "!="][kind as usize - 2], parts[1])
        }
    }
}

#[test]
fn the_run_time_and_the_checked_model_decide_alike() {
    for seed in 0..25 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let conditions: Vec<String> = (0..rng.usize(1..7)).map(|at| condition(rng, at as u8 % 4)).collect();
        let rules: Vec<String> =
            conditions.iter().map(|own| format!("when {own} then {}", Action::ALL[rng.usize(..6)].1)).collect();
        let text =
            format!("const ON = true\n{}", block("15..80", &rules.iter().map(String::as_str).collect::<Vec<_>>(), ""));
        let declared = compile(&text).unwrap_or_else(|errors| panic!("{errors}")).orchestrators.remove(0);
        let (system, orchestrator) = (&declared.as_system, &declared.orchestrator);
        // The model's own definition, and the rules as they were written, against what runs.
        let checked_rules = &system[system.find("def first_rule").unwrap()..system.find("action rule_1").unwrap()];
        let written: String =
            (1..).zip(&conditions).map(|(number, own)| format!("if {own} then {number} else ")).collect();
        let samples = Vec::from_iter((0..2000).map(|_| rng.u32(..1 << Observation::ALL.len())));
        let runs = |&bits: &u32| orchestrator.first_rule(0, Observations(bits)).map_or(0, |rule| rule + 1);
        let table = Vec::from_iter(samples.iter().map(runs));
        let observations =
            Observation::ALL.map(|(own, name)| format!("def {name} = BITS[sample] / {} % 2 == 1", 1 << own as u32));
        let twin = format!(
            "const ON = true  enum Task {{ load }}  const BITS[0..1999] = {samples:?}  const RUNS[0..1999] = {table:?}
             system S {{ var sample: 0..1999 = any  final when true\n{checked_rules}
               machine Monitor[u: Task] {{ initial state Only  {}  def written = {written} 0 }}
               invariant agree: first_rule(load) == RUNS[sample] and Monitor[load].written == RUNS[sample] }}",
            observations.join("  ")
        );
        assert_eq!(failures(&twin), [""; 0], "{text}");
        for (number, rule) in (1..).zip(&orchestrator.rules) {
            assert!(system.contains(&format!("== {number} {{ Monitor[t_].decide({}) }}", rule.action.name())));
        }
    }
}

#[test]
fn mistakes_are_named() {
    for (rest, because) in [
        ("task u on c", "there is no cluster `c`"),
        ("task u on a after u", "ends up waiting for itself"),
        ("task a on a", "declared twice"),
        ("qos memory weight 2", "`memory` has no `within`"),
        ("qos memory within 80..15", "leaves no room"),
        ("qos memory within 0..1 wieght 2", "did you mean `weight`"),
        ("qos memory within 0..1 weight 0", "has to be above 0"),
        ("cluster c nodes 4 of 3", "4 nodes of at most 3"),
        ("task u on a replicas 3..2", "which is empty"),
        ("task u on a service \"t\"", "declared twice"),
        ("cluster c nodes 1 of 1 label \"zone\"", "is written `key=value`"),
        ("cluster c nodes 1 of 1 label \"downbeat.cluster=a\"", "declared twice"),
        ("policy for u { }", "there is no task `u`"),
        ("policy { }", "one policy for all tasks"),
        ("failures 1.5 per 60", "has to be whole"),
        ("invariant completes: true", "declared twice"),
        ("window 5", "declared twice"),
        ("invariant i: nodes[a] < 1.5", "numbers are whole"),
    ] {
        let errors = compile(&block("15..80", &SOUND, rest)).unwrap_err();
        assert!(errors.contains(because), "{errors}");
    }
    assert!(
        compile(&block("15..80", &["when overloaded then grow"], ""))
            .unwrap_err()
            .contains("a rule can observe task_overloaded")
    );
}
