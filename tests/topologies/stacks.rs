//! Swarm stacks. `tests/swarm` holds their module and their refusals against a real swarm.

use downbeat::check::{Evidence, Severity, Verdict};
use downbeat::load::DockerRuntime;
use downbeat::run::{Check, Report};
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::seeds::seeds_or;

const MEBIBYTE: u64 = 1 << 20;
const HOST_PORT: &str = "ports: [{target: 80, published: 80, mode: host}]";

enum Nodes<'n> {
    Open,
    Alike(usize),
    Listed(&'n [Json]),
}

/// A node as `docker node inspect` prints it.
fn node(name: &str, role: &str, mebibytes: u64) -> Json {
    json!({
        "ID": name,
        "Spec": { "Labels": { "Zone": name }, "Role": role, "Availability": "active" },
        "Description": { "Hostname": name, "Resources": { "NanoCPUs": 2_000_000_000, "MemoryBytes": mebibytes * MEBIBYTE } },
        "Status": { "State": "ready", "Addr": "10.0.0.1" },
    })
}

fn run(text: &str, nodes: &Nodes, runtime: Option<DockerRuntime>) -> Report {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    };
    write(".env", "FROM_FILE=2");
    let check = Check::new(write("stack.yml", text));
    let check = match nodes {
        Nodes::Open => check,
        Nodes::Alike(count) => check.nodes(*count),
        Nodes::Listed(listed) => check.path(write("nodes.json", &json!(listed).to_string())),
    };
    runtime.into_iter().fold(check, Check::runtime).run().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn stack(services: &str, nodes: &Nodes) -> Report {
    let (services, top) = services.split_once(" ## ").unwrap_or((services, ""));
    let text = format!("services: {{{services}}}\n{top}").replace("{I", "{image: x").replace("PORT", HOST_PORT);
    run(&text, nodes, Some(DockerRuntime::Swarm))
}

fn verdict(report: &Report, subject: &str, claim: &str) -> Option<Verdict> {
    let checked = report.subjects.iter().find(|checked| checked.subject == subject)?;
    checked.results.iter().find(|result| result.claim == claim).map(|result| result.verdict)
}

#[track_caller]
fn expect(claim: &str, cases: &[(&str, Nodes, Verdict)]) {
    for (services, nodes, wanted) in cases {
        let report = stack(services, nodes);
        assert_eq!(verdict(&report, "a", claim), Some(*wanted), "{services}\n{report}");
    }
}

use Nodes::{Alike, Listed, Open};
use Verdict::{Fails, Holds, Unknown};

#[test]
fn a_file_is_a_stack_by_its_keys_unless_only_compose_could_run_it() {
    for (keys, is_stack) in [
        ("deploy: {replicas: 2, restart_policy: {condition: any}, placement: {}}", false),
        ("deploy: {placement: {max_replicas_per_node: 1}}", true),
        ("deploy: {update_config: {parallelism: 2}}", true),
        ("deploy: {mode: global}", true),
        ("deploy: {mode: replicated}", false),
        ("deploy: {mode: global}, profiles: [p]", false),
        ("networks: [n]}}\nnetworks: {n: {driver: overlay", true),
    ] {
        let text = format!("services: {{a: {{image: x, {keys}}}}}");
        assert_eq!(run(&text, &Open, None).to_string().contains("a Swarm stack"), is_stack, "{keys}");
        assert!(run(&text, &Open, Some(DockerRuntime::Compose)).to_string().contains("a Compose project"));
    }
}

#[test]
fn a_refused_stack_has_no_service_that_comes_up() {
    for services in [
        "a: {I, depends_on: {b: {condition: service_started}}}, b: {I}",
        "a: {I, mem_limit: 1g}",
        "a: {build: .}",
        "a: {I} ## name: shop",
        "a: {I} ## version: '2.4'",
        "a: {I, deploy: {update_config: {order: start-first}}} ## version: '3.3'",
        "a: {I, deploy: {restart_policy: {condition: always}}}",
        "a: {I, deploy: {update_config: {failure_action: undo}}}",
        "a: {I, deploy: {mode: global, replicas: 2}}",
        "a: {I, deploy: {mode: replicated-job, update_config: {parallelism: 1}}}",
        "a: {I, deploy: {resources: {limits: {cpus: 0.5}}}}",
        "a: {I, deploy: {placement: {constraints: [node.role = manager]}}}",
        "a: {I, deploy: {endpoint_mode: dnsrr}, ports: ['80:80']}",
        "a: {I, ports: ['80:80']}, b: {I, PORT}",
        "a: {I, networks: [n]} ## networks: {n: {driver: bridge}}",
        "a: {I, volumes: ['data:/d']}",
        "a: {I, environment: {DEBUG: true}}",
        "a: {I, deploy: {resources: {limits: {memory: 512Mi}}}}",
        "a: {I, deploy: {placement: {constraints: [{node.role: manager}]}}}",
        "a: {I} ## version: '3.3'\nx-shared: {}",
        "my.app: {I}",
    ] {
        let report = stack(services, &Open);
        assert_eq!((verdict(&report, "stack", "comes_up"), report.subjects.len()), (Some(Fails), 1), "{services}");
        assert_eq!(verdict(&report, "stack", "update_ends"), Some(Unknown));
    }
    expect(
        "comes_up",
        &[(
            "a: {I, depends_on: [nothing], restart: 'no', deploy: {update_config: {order: start-first}}} ## version: '3'",
            Open,
            Holds,
        )],
    );
}

#[test]
fn a_stack_reads_no_file_of_variables_and_says_so() {
    let report = stack("a: {I, deploy: {replicas: $FROM_FILE}}", &Open);
    assert_eq!((verdict(&report, "stack", "comes_up"), verdict(&report, "a", "comes_up")), (Some(Unknown), None));
    assert!(report.to_string().contains("reads no `.env`"), "{report}");
}

#[test]
fn every_replica_needs_a_place() {
    let mut drained = node("w", "worker", 1024);
    drained["Spec"]["Availability"] = "drain".into();
    let nodes = [node("m", "manager", 1024), node("n", "worker", 512), drained];
    let placed = |constraint: &str| format!("a: {{I, deploy: {{placement: {{constraints: [{constraint}]}}}}}}");
    let with_port_on =
        |one: &str, other: &str| format!("{}, b{}", placed(one), &placed(other)[1..]).replace("{I,", "{I, PORT,");
    let reserving = |replicas: u32| {
        format!("a: {{I, deploy: {{replicas: {replicas}, resources: {{reservations: {{memory: 500M}}}}}}}}")
    };
    expect(
        "comes_up",
        &[
            (&placed("zone != north"), Open, Fails),
            (&placed("node.role == manager, node.role != manager"), Open, Fails),
            (&placed("node.platform.arch == amd64"), Open, Fails),
            (&placed("node.labels.zone == north"), Open, Holds),
            (&with_port_on("node.role == worker", "node.role == manager"), Alike(1), Fails),
            (&with_port_on("node.hostname == m", "node.hostname == n"), Alike(1), Fails),
            (&with_port_on("node.hostname == m", "node.hostname != m"), Alike(2), Holds),
            ("a: {I, PORT, deploy: {mode: replicated-job}}, b: {I, PORT}", Alike(1), Unknown),
            (&placed("node.labels.Zone == N"), Listed(&nodes), Holds),
            (&placed("node.labels.zone == n"), Listed(&nodes), Fails),
            (&placed("node.labels.other != n, Node.Role==Manager"), Listed(&nodes), Holds),
            (&placed("node.hostname == w"), Listed(&nodes), Fails),
            (&placed("node.ip == 10.0.0.0/8"), Listed(&nodes), Holds),
            (&placed("node.ip != 10.0.0.1"), Listed(&nodes), Fails),
            (&reserving(3), Listed(&nodes), Holds),
            (&reserving(4), Listed(&nodes), Fails),
            ("a: {I, PORT, deploy: {replicas: 3}}", Alike(3), Holds),
            ("a: {I, PORT, deploy: {replicas: 3}}", Alike(2), Fails),
            ("a: {I, PORT, deploy: {replicas: 3, mode: replicated-job}}", Alike(1), Holds),
            ("a: {I, PORT, deploy: {replicas: 2, placement: {constraints: [node.hostname == m]}}}", Open, Fails),
            ("a: {I, PORT, deploy: {replicas: 2}}, b: {I, PORT}", Alike(2), Fails),
            ("a: {I, PORT, deploy: {replicas: 2}}, b: {I, PORT}", Open, Holds),
            ("a: {I, PORT}, b: {I, PORT, deploy: {mode: global}}", Open, Fails),
            (
                "a: {I, PORT}, b: {I, PORT, deploy: {mode: global, placement: {constraints: [node.role == manager]}}}",
                Open,
                Holds,
            ),
            (
                "a: {I, PORT, deploy: {placement: {constraints: [node.hostname == m]}}}, b: {I, PORT}",
                Listed(&nodes),
                Unknown,
            ),
        ],
    );
}

#[test]
fn updates_rollbacks_and_lost_nodes() {
    let first = "update_config: {order: start-first}";
    let capped =
        |more: &str| format!("a: {{I, deploy: {{replicas: 2, placement: {{max_replicas_per_node: 1}}, {more}}}}}");
    let global = format!("a: {{I, PORT, deploy: {{mode: global, {first}}}}}");
    let stuck = [
        (&*capped(first), Alike(2), Fails),
        (&capped(first), Alike(3), Holds),
        (&capped(""), Alike(2), Holds),
        (&global, Open, Fails),
    ];
    expect("update_ends", &stuck);
    expect("update_ends", &[(&capped(""), Alike(1), Unknown)]);
    expect(
        "serves_in_update",
        &[
            ("a: {I}", Open, Fails),
            (&format!("a: {{I, deploy: {{{first}}}}}"), Open, Holds),
            (&capped(""), Open, Holds),
            (&capped("update_config: {parallelism: 0}"), Open, Fails),
            ("a: {I, deploy: {mode: global}}", Alike(1), Fails),
        ],
    );
    let rollback = capped("rollback_config: {order: start-first}");
    expect(
        "rollback_recovers",
        &[(&rollback, Alike(2), Fails), (&rollback, Alike(3), Holds), (&capped(first), Alike(2), Holds)],
    );
    let managers = |count: usize| {
        Vec::from_iter((0..3).map(|it| node(&format!("n{it}"), if it < count { "manager" } else { "worker" }, 64)))
    };
    expect(
        "survives_node_loss",
        &[
            (&capped(""), Alike(2), Fails),
            (&capped(""), Alike(3), Holds),
            (&capped("restart_policy: {condition: none}"), Alike(3), Fails),
            ("a: {I}", Listed(&managers(2)), Fails),
            ("a: {I}", Listed(&managers(3)), Holds),
        ],
    );
}

#[test]
fn advice_is_given_only_where_it_cures_and_breaks_nothing() {
    let story = |services: &str, claim: &str| {
        let report = stack(services, &Alike(1));
        let result = report.claims().find(|result| result.claim == claim && result.verdict == Fails).unwrap();
        assert!(matches!(&result.evidence, Some(Evidence::Trace(trace)) if trace.reasons.len() == 1));
        (result.story.clone().unwrap().text, result.severity)
    };
    let (stuck, severity) = story("a: {I, PORT, deploy: {update_config: {order: start-first}}}", "update_ends");
    assert!(
        stuck.ends_with("order: stop-first`") && stuck.contains("host-mode port") && severity == Severity::Error,
        "{stuck}"
    );
    assert!(story("a: {I}", "serves_in_update").0.ends_with("order: start-first`"));
    // To start first would make this update hang, and would let two tasks write to that volume.
    assert!(!story("a: {I, PORT}", "serves_in_update").0.contains("start-first"));
    assert!(!story("a: {I, volumes: [./data:/d]}", "serves_in_update").0.contains("start-first"));
}

#[test]
fn advice_on_coming_up_does_not_make_an_update_hang() {
    let services =
        "a: {I, deploy: {replicas: 2, placement: {max_replicas_per_node: 1}, update_config: {order: start-first}}}";
    let told = stack(services, &Alike(1)).to_string();
    assert!(
        told.contains("remove `deploy.placement.max_replicas_per_node`") && !told.contains("replicas: 1"),
        "{told}"
    );
}

#[test]
fn a_verdict_names_the_services_that_it_takes_to_be_elsewhere() {
    let labelled = |label: &str, mode: &str| {
        format!("{{I, PORT, deploy: {{mode: {mode}, placement: {{constraints: [node.labels.{label} == x]}}}}}}")
    };
    let apart = format!("a: {}, b: {}", labelled("app", "replicated"), labelled("edge", "global"));
    for services in [&apart, "a: {I, PORT}, b: {I, PORT, deploy: {replicas: $UNSET}}"] {
        assert!(stack(services, &Alike(1)).to_string().contains("`a` (on other nodes than `b`)"), "{services}");
    }
}

#[test]
fn reservations_that_fit_when_they_are_spread_crowd_nothing_out() {
    let nodes = Vec::from_iter((0..10).map(|index| node(&format!("n{index}"), "worker", 8192)));
    let reserving = |memory: &str| format!("resources: {{reservations: {{memory: {memory}}}}}");
    let services = |more: &str| {
        format!(
            "a: {{I, deploy: {{mode: global, {}}}}}, b: {{I, deploy: {{replicas: 8, {}, {more}}}}}",
            reserving("64M"),
            reserving("1G")
        )
    };
    let by_label = services("placement: {preferences: [spread: node.labels.Zone]}");
    expect("comes_up", &[(&services(""), Listed(&nodes), Holds), (&by_label, Listed(&nodes), Unknown)]);
}

/// A service of a random stack.
struct Service {
    /// `None` is a global one.
    replicas: Option<u64>,
    mebibytes: u64,
    has_port: bool,
    max_per_node: u64,
    avoids_first_node: bool,
    settings: Json,
}

fn random_service(rng: &mut Rng) -> Service {
    let order = |rng: &mut Rng| if rng.u8(..3) == 0 { "stop-first" } else { "start-first" };
    Service {
        replicas: (rng.u8(..6) > 0).then(|| rng.u64(1..4)),
        mebibytes: 10 * rng.u64(0..5),
        has_port: rng.u8(..4) == 0,
        max_per_node: rng.u64(0..3),
        avoids_first_node: rng.u8(..5) == 0,
        settings: json!({
            "update_config": { "order": order(rng), "parallelism": rng.u8(..3) },
            "rollback_config": { "order": order(rng) },
            "restart_policy": { "condition": if rng.u8(..6) == 0 { "none" } else { "any" } },
        }),
    }
}

fn file_of(services: &[Service]) -> String {
    let mut file = json!({});
    for (index, service) in services.iter().enumerate() {
        let mut deploy = service.settings.clone();
        match service.replicas {
            Some(replicas) => deploy["replicas"] = replicas.into(),
            None => deploy["mode"] = "global".into(),
        }
        deploy["resources"]["reservations"]["memory"] = format!("{}M", service.mebibytes).into();
        let constraints = Vec::from_iter(service.avoids_first_node.then_some("node.hostname != n0"));
        deploy["placement"] = json!({ "max_replicas_per_node": service.max_per_node, "constraints": constraints });
        let ports = Vec::from_iter(service.has_port.then(|| json!({ "target": 80, "published": 80, "mode": "host" })));
        file["services"][format!("s{index}")] = json!({ "image": "x", "ports": ports, "deploy": deploy });
        if index % 2 == 1 {
            file["services"][format!("s{index}")]["healthcheck"] = json!({ "test": "ok" });
        }
    }
    file.to_string()
}

/// For each service, how many of its tasks each node has.
type Placement = Vec<Vec<u64>>;

/// Returns how many more tasks of a service fit on a node.
fn room(services: &[Service], sizes: &[u64], placement: &Placement, service: usize, node: usize) -> u64 {
    let used = |amount: fn(&Service) -> u64| {
        services.iter().zip(placement).map(|(it, tasks)| amount(it) * tasks[node]).sum::<u64>()
    };
    let Service { mebibytes, has_port, max_per_node, avoids_first_node, .. } = services[service];
    let limits = [
        (sizes[node] - used(|it| it.mebibytes)).checked_div(mebibytes),
        has_port.then(|| 1 - used(|it| it.has_port.into())),
        (max_per_node > 0).then(|| max_per_node - placement[service][node]),
        (avoids_first_node && node == 0).then_some(0),
    ];
    limits.into_iter().flatten().fold(9, u64::min)
}

/// Lists the nodes for which a service still has a task. A global one wants a task on each that it does not avoid.
fn wanted_nodes(service: &Service, tasks: &[u64]) -> Vec<usize> {
    let is_wanted = |&node: &usize| match service.replicas {
        Some(replicas) => tasks.iter().sum::<u64>() < replicas,
        None => tasks[node] == 0 && !(service.avoids_first_node && node == 0),
    };
    (0..tasks.len()).filter(is_wanted).collect()
}

/// Runs the scheduler in every order, and returns the placements in which it ends. It gives a task to a node that has
/// the fewest of its service, among those with room.
fn outcomes(services: &[Service], sizes: &[u64]) -> Vec<Placement> {
    let mut seen = indexmap::IndexSet::from([vec![vec![0; sizes.len()]; services.len()]]);
    let mut ends = Vec::new();
    let mut next = 0;
    while let Some(placement) = seen.get_index(next).cloned() {
        next += 1;
        let mut has_moved = false;
        for (index, tasks) in placement.iter().enumerate() {
            let mut nodes = wanted_nodes(&services[index], tasks);
            nodes.retain(|&node| room(services, sizes, &placement, index, node) > 0);
            for &node in nodes.iter().filter(|&&node| nodes.iter().all(|&other| tasks[node] <= tasks[other])) {
                let mut after = placement.clone();
                after[index][node] += 1;
                seen.insert(after);
                has_moved = true;
            }
        }
        ends.extend((!has_moved).then_some(placement));
    }
    ends
}

/// The bounds on what other services take have a plain twin in running the scheduler on all of them.
#[test]
fn a_verdict_among_rivals_is_true_of_every_placement() {
    let mut tally = [0; 3];
    for seed in seeds_or(0..600) {
        let rng = &mut Rng::with_seed(seed);
        let sizes = Vec::from_iter((0..rng.usize(2..5)).map(|_| 20 * rng.u64(2..9)));
        let services = Vec::from_iter((0..rng.usize(2..4)).map(|_| random_service(rng)));
        let nodes =
            Vec::from_iter(sizes.iter().enumerate().map(|(index, &size)| node(&format!("n{index}"), "worker", size)));
        let text = file_of(&services);
        let report = run(&text, &Listed(&nodes), None);
        let ends = outcomes(&services, &sizes);
        let first = &services[0];
        let is_up =
            |placement: &Placement, service: usize| wanted_nodes(&services[service], &placement[service]).is_empty();
        let can_update = |placement: &Placement| {
            let mut rooms = (usize::from(first.avoids_first_node)..sizes.len())
                .map(|node| room(&services, &sizes, placement, 0, node));
            let can_surge =
                if first.replicas.is_some() { rooms.any(|room| room > 0) } else { rooms.all(|room| room > 0) };
            first.settings["update_config"]["order"] == "stop-first" || can_surge
        };
        for claim in ["comes_up", "update_ends"] {
            let is_met = |placement: &Placement| is_up(placement, 0) && (claim == "comes_up" || can_update(placement));
            let others_are_up = |placement: &&Placement| (1..services.len()).all(|other| is_up(placement, other));
            let always = ends.iter().all(is_met);
            let never = !ends.iter().filter(others_are_up).any(is_met);
            let found = verdict(&report, "s0", claim).unwrap();
            assert!(
                found.holds().is_none_or(|holds| if holds { always } else { never }),
                "{claim} {found} seed {seed} on {sizes:?}\n{text}"
            );
            tally[found as usize] += usize::from(claim == "comes_up" && (always || found == Fails));
        }
    }
    let [holds, fails, needlessly_unknown] = tally;
    assert!(holds > 100 && fails > 50 && needlessly_unknown * 8 < holds, "{tally:?}");
}

#[test]
fn the_fewest_nodes_that_a_verdict_names_are_enough_and_needed() {
    let mut named = 0;
    for seed in seeds_or(0..150) {
        let rng = &mut Rng::with_seed(seed);
        let services = [random_service(rng), Service { replicas: Some(1), ..random_service(rng) }];
        let text = file_of(&services[..if services[0].replicas.is_some() { 2 } else { 1 }]);
        let open = run(&text, &Open, None);
        let first = open.subjects.iter().find(|checked| checked.subject == "s0").unwrap();
        for result in first.results.iter().filter(|result| result.claim != "in_range") {
            let count =
                result.conditions().first().map_or(1, |words| words.split(' ').nth(1).unwrap().parse().unwrap());
            let holds_on = |count: usize| {
                count > 0 && verdict(&run(&text, &Alike(count), None), "s0", &result.claim) == Some(Holds)
            };
            let is_true = if result.verdict == Holds { holds_on(count) && !holds_on(count - 1) } else { !holds_on(12) };
            assert!(is_true, "{} on {count} seed {seed}\n{text}", result.claim);
            named += usize::from(count > 1);
        }
    }
    assert!(named > 100, "{named}");
}
