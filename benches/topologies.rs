//! How long large Compose files, stacks and TOSCA templates take: `cargo bench --bench topologies`.

#[path = "support/checking.rs"]
mod checking;
#[path = "support/measure.rs"]
mod measure;

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::Result;
use fastrand::Rng;

/// Each node depends on `each` earlier ones, as far as there are that many.
fn dependencies(rng: &mut Rng, node: usize, each: usize) -> BTreeSet<usize> {
    rng.choose_multiple(0..node, each).into_iter().collect()
}

/// With `has_profiles`, each service has a profile of its own and the same port, and its dependencies are optional.
fn compose(rng: &mut Rng, services: usize, has_profiles: bool) -> String {
    let mut text = "services:\n".to_owned();
    for service in 0..services {
        _ = writeln!(text, "  s{service}:\n    image: app\n    restart: always\n    healthcheck: {{test: [CMD, ok]}}");
        if has_profiles {
            _ = writeln!(text, "    profiles: [p{service}]\n    ports: ['8080:80']");
        }
        text += if service > 0 { "    depends_on:\n" } else { "" };
        for other in dependencies(rng, service, if service % 5 == 0 { 5 } else { 4 }) {
            let condition = ["started", "healthy"][rng.usize(..2)];
            let optional = if has_profiles { ", required: false" } else { "" };
            _ = writeln!(text, "      s{other}: {{condition: service_{condition}{optional}}}");
        }
    }
    text
}

/// Each service has up to 20 replicas and a reservation, and every fifth a port in host mode.
fn stack(rng: &mut Rng, services: usize) -> String {
    let mut text = "services:\n".to_owned();
    for service in 0..services {
        _ = writeln!(text, "  s{service}:\n    image: app\n    deploy:");
        let has_port = service % 5 == 0;
        let replicas = rng.usize(1..=if has_port { 9 } else { 20 });
        let order = ["stop-first", "start-first"][rng.usize(..2)];
        _ = writeln!(
            text,
            "      replicas: {replicas}\n      update_config: {{order: {order}, parallelism: {}}}",
            rng.usize(..4)
        );
        _ = writeln!(text, "      resources: {{reservations: {{cpus: '0.1', memory: {}M}}}}", 64 * rng.usize(1..5));
        if has_port {
            _ = writeln!(text, "    ports: [{{target: 80, published: {}, mode: host}}]", 8000 + service);
        }
    }
    text
}

/// Lists so many nodes, as `docker node inspect` does.
fn nodes(count: usize) -> String {
    let node = |index: usize| {
        serde_json::json!({
            "ID": index.to_string(),
            "Spec": { "Role": if index < 3 { "manager" } else { "worker" }, "Availability": "active" },
            "Description": { "Resources": { "NanoCPUs": 16_000_000_000u64, "MemoryBytes": 32u64 << 30 } },
            "Status": { "State": "ready" },
        })
    };
    serde_json::Value::from_iter((0..count).map(node)).to_string()
}

/// A quarter of the nodes are machines.
fn tosca(rng: &mut Rng, nodes: usize) -> String {
    let mut text =
        "tosca_definitions_version: tosca_simple_yaml_1_3\ntopology_template:\n  node_templates:\n".to_owned();
    (0..nodes / 4).for_each(|machine| _ = writeln!(text, "    m{machine}: {{type: Compute}}"));
    for node in 0..nodes - nodes / 4 {
        _ = writeln!(text, "    a{node}:\n      type: SoftwareComponent\n      requirements:");
        _ = writeln!(text, "        - host: m{}", rng.usize(..nodes / 4));
        dependencies(rng, node, 3).iter().for_each(|other| _ = writeln!(text, "        - dependency: a{other}"));
    }
    text
}

fn main() -> Result<()> {
    let (folder, rng) = (tempfile::tempdir()?, &mut Rng::with_seed(1));
    println!("| Format | Nodes | Links | States | Seconds | Peak MB |\n|---|--:|--:|--:|--:|--:|");
    let mut files = Vec::from([60, 600, 6000].map(|size| ("Compose", size, compose(rng, size, false))));
    files.push(("Compose, a profile each", 6000, compose(rng, 6000, true)));
    files.extend([70, 700, 7000].map(|size| ("TOSCA", size, tosca(rng, size))));
    for (format, size, text) in files {
        let path = folder.path().join("file.yaml");
        std::fs::write(&path, &text)?;
        let links = text.lines().filter(|line| line.contains("condition") || line.contains("- ")).count();
        let run = checking::check(&path.to_string_lossy())?;
        let states = checking::states(&run).map_or("not counted".into(), |states| format!("{} digits", states.len()));
        println!("| {format} | {size} | {links} | {states} | {:.2} | {} |", run.seconds, run.megabytes());
    }
    println!("\n| Services | Nodes | Seconds | Peak MB |\n|--:|--:|--:|--:|");
    for (services, node_count) in [(30, 10), (300, 100)] {
        let [stack_path, nodes_path] = ["stack.yaml", "nodes.json"].map(|name| folder.path().join(name));
        std::fs::write(&stack_path, stack(rng, services))?;
        std::fs::write(&nodes_path, nodes(node_count))?;
        let run = checking::check(&format!("{} {}", stack_path.display(), nodes_path.display()))?;
        println!("| {services} | {node_count} | {:.2} | {} |", run.seconds, run.megabytes());
    }
    Ok(())
}
