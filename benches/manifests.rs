//! Kubernetes manifests at sizes that users have: `cargo bench --bench manifests`.

#[path = "support/measure.rs"]
mod measure;

use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};

const HOSTNAME: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const TWELVE_NODES: &str = "--nodes 12 --zones 3";

fn object(version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({ "apiVersion": version, "kind": kind, "metadata": { "name": name }, "spec": spec })
}

/// A workload with a budget, and with an autoscaler if its sizes differ. `keys` are those of its hard spread.
fn workload(kind: &str, name: &str, sizes: [usize; 2], keys: &[&str], is_apart: bool) -> Vec<Value> {
    let selector = json!({ "matchLabels": { "app": name } });
    let spread = |key| json!({ "maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector });
    let terms = Vec::from_iter(is_apart.then(|| json!({ "topologyKey": HOSTNAME, "labelSelector": selector })));
    let pod = json!({
        "containers": [{ "name": "main", "image": "main", "resources": { "requests": { "cpu": "100m" } } }],
        "affinity": { "podAntiAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": terms } },
        "topologySpreadConstraints": Vec::from_iter(keys.iter().map(spread)),
    });
    let template = json!({ "metadata": { "labels": { "app": name } }, "spec": pod });
    let scaling =
        json!({ "scaleTargetRef": { "kind": kind, "name": name }, "minReplicas": sizes[0], "maxReplicas": sizes[1] });
    let mut objects = vec![
        object("apps/v1", kind, name, json!({ "replicas": sizes[0], "selector": selector, "template": template })),
        object("policy/v1", "PodDisruptionBudget", name, json!({ "maxUnavailable": "10%", "selector": selector })),
    ];
    objects.extend((sizes[0] < sizes[1]).then(|| object("autoscaling/v2", "HorizontalPodAutoscaler", name, scaling)));
    objects
}

/// So many workloads of 1 to 10 replicas, of which a third are spread, a fifth kept apart, and a third autoscaled.
fn many(count: usize) -> Vec<Value> {
    let mut rng = fastrand::Rng::with_seed(1);
    let one = |number| {
        let kind = if rng.u8(..5) == 0 { "StatefulSet" } else { "Deployment" };
        let least = rng.usize(1..=10);
        let most = least + if rng.u8(..3) == 0 { rng.usize(1..10) } else { 0 };
        let keys = [ZONE, HOSTNAME];
        let key = keys.get(rng.usize(..6)).copied();
        workload(kind, &format!("w{number}"), [least, most], key.as_slice(), rng.u8(..5) == 0)
    };
    (0..count).flat_map(one).collect()
}

/// So many services of 1 to 3 replicas, each with a file for each environment.
fn variants(count: usize) -> Vec<(String, Vec<Value>)> {
    let files = |number| {
        let name = format!("s{number}");
        [("dev", 1), ("staging", 2), ("prod", 3)].map(|(environment, replicas)| {
            (format!("{name}/{environment}.json"), workload("Deployment", &name, [replicas; 2], &[], false))
        })
    };
    (0..count).flat_map(files).collect()
}

/// Times the check of a folder with these files.
fn print_row(title: &str, files: Vec<(String, Vec<Value>)>, cluster: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (name, objects) in files {
        let file = folder.path().join(name);
        std::fs::create_dir_all(file.parent().context("no folder")?)?;
        std::fs::write(file, json!({ "apiVersion": "v1", "kind": "List", "items": objects }).to_string())?;
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_downbeat"));
    let measured =
        measure::median(command.arg("check").arg(folder.path()).args(cluster.split_whitespace()), &[0, 1, 3])?;
    let cluster = if cluster.is_empty() { "open".to_owned() } else { format!("`{cluster}`") };
    println!("| {title} | {cluster} | {:.2} | {} |", measured.seconds, measured.megabytes());
    Ok(())
}

fn main() -> Result<()> {
    let web = |sizes, key| workload("Deployment", "web", sizes, &[key], false);
    let cases = [
        ("3 to 30 replicas, spread by zone", web([3, 30], ZONE), TWELVE_NODES),
        ("3 to 30 replicas, spread by node", web([3, 30], HOSTNAME), TWELVE_NODES),
        ("30 to 60 replicas, spread by zone", web([30, 60], ZONE), TWELVE_NODES),
        ("30 to 60 replicas, spread by node", web([30, 60], HOSTNAME), TWELVE_NODES),
        ("12 workloads", many(12), ""),
        ("500 workloads", many(500), ""),
        ("500 workloads", many(500), "--nodes 100 --zones 3 --node-size cpu=16"),
    ];
    println!("| Manifests | Cluster | Seconds | Peak MB |\n|---|---|--:|--:|");
    for (title, objects, cluster) in cases {
        print_row(title, vec![("manifests.json".into(), objects)], cluster)?;
    }
    print_row("200 services, each with a folder of 3 variants", variants(200), "")
}
