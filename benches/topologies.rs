//! How long large Compose and TOSCA files take: `cargo bench --bench topologies`.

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

fn compose(rng: &mut Rng, services: usize) -> String {
    let mut text = "services:\n".to_owned();
    for service in 0..services {
        _ = writeln!(text, "  s{service}:\n    image: app\n    restart: always\n    healthcheck: {{test: [CMD, ok]}}");
        text += "    depends_on:\n";
        for other in dependencies(rng, service, if service % 5 == 0 { 5 } else { 4 }) {
            _ = writeln!(text, "      s{other}: {{condition: service_{}}}", ["started", "healthy"][rng.usize(..2)]);
        }
    }
    text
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
    let projects = [60, 600, 6000].map(|size| ("Compose", size, compose(rng, size)));
    for (format, size, text) in
        projects.into_iter().chain([70, 700, 7000].map(|size| ("TOSCA", size, tosca(rng, size))))
    {
        let path = folder.path().join("file.yaml");
        std::fs::write(&path, &text)?;
        let links = text.lines().filter(|line| line.contains("condition") || line.contains("- ")).count();
        let run = measure::check(&path.to_string_lossy())?;
        let states = measure::states(&run).map_or("not counted".into(), |states| format!("{} digits", states.len()));
        println!("| {format} | {size} | {links} | {states} | {:.2} | {} |", run.seconds, run.megabytes());
    }
    Ok(())
}
