//! Random orchestrators. Their policies are sound ones with a few changes, so that many pass and many just fail.

use downbeat::policy::{Action, Observation};

const SOUND: [&str; 7] = [
    "when node_overloaded and cluster_can_grow then add_node",
    "when node_overloaded and can_migrate then migrate",
    "when task_overloaded and task_can_grow then scale_up",
    "when node_overloaded or task_overloaded then migrate",
    "when node_underloaded and cluster_can_shrink then remove_node",
    "when task_underloaded and task_can_shrink then scale_down",
    "when trust_fell then redeploy",
];
const RANGES: [&str; 7] = ["15..80", "15..80", "30..90", "40..80", "0..500", "0..100", "55..80"];

fn rule(rng: &mut fastrand::Rng) -> String {
    let (action, name) = Action::ALL[rng.usize(..6)];
    let literal = |_| {
        let observation = Observation::ALL[rng.usize(..Observation::ALL.len())].1;
        format!("{}{observation}", if rng.u8(..3) == 0 { "not " } else { "" })
    };
    let mut literals = Vec::from_iter((0..2).map(literal));
    literals.truncate(rng.usize(1..3));
    // Without these, most rules would fail `within_capacity`, and test nothing else.
    literals.push(match action {
        Action::AddNode => "cluster_can_grow".into(),
        Action::RemoveNode => "cluster_can_shrink".into(),
        Action::ScaleUp | Action::ScaleDown => "scalable".into(),
        Action::Migrate | Action::Redeploy => "running".into(),
    });
    format!("when {} then {name}", literals.join(" and "))
}

pub fn random(rng: &mut fastrand::Rng) -> String {
    let mut lines = vec![format!("window 1  patience {}", rng.u8(1..4))];
    for metric in 0..rng.u8(1..4) {
        let priority = ["low", "high"][rng.usize(..2)];
        lines.push(format!("qos m{metric} within {} priority {priority}", RANGES[rng.usize(..RANGES.len())]));
    }
    let clusters = [1, 2, 2, 3][rng.usize(..4)];
    for cluster in 0..clusters {
        let most = rng.u8(1..5);
        lines.push(format!("cluster c{cluster} nodes {} of {most}", rng.u8(1..=most)));
    }
    let tasks = [1, 1, 2, 2, 3][rng.usize(..if clusters == 3 { 4 } else { 5 })];
    for task in 0..tasks {
        let kind = ["", "scalable", "scalable", "replicas 2..6", "replicas 1..3 pinned"][rng.usize(..5)];
        let after = if task > 0 && rng.u8(..3) == 0 { "after t0" } else { "" };
        lines.push(format!("task t{task} on c{} {kind} {after}", rng.u8(..clusters)));
    }
    let mut rules = Vec::from(SOUND.map(String::from));
    for _ in 0..rng.u8(..3) {
        let [here, there] = [(); 2].map(|()| rng.usize(..rules.len()));
        match rng.u8(..8) {
            0 => _ = rules.remove(here),
            1 => rules.swap(here, there),
            2 => rules[here] = rules[here].replace(" then", " and severe then"),
            3 => rules.insert(here, rule(rng)),
            4 => lines.push(format!("policy for t{} {{ {} }}", rng.u8(..tasks), rule(rng))),
            _ => rules.insert(here.max(4).min(rules.len()), rule(rng)),
        }
    }
    format!("orchestrator O {{\n{}\npolicy {{\n{}\n}} }}", lines.join("\n"), rules.join("\n"))
}
