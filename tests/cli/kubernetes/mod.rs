//! Kubernetes manifests, as a user checks them. `tests/kubernetes` holds the model against the real control plane.

mod files;
mod reading;
mod reports;
mod surroundings;
mod verdicts;

use crate::{Ran, run_among};

const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// A workload whose pods have the label `app: NAME`. The other arguments are entries of flow maps, each with a comma.
fn workload(kind: &str, name: &str, spec: &str, pod: &str, container: &str) -> String {
    format!(
        "---\napiVersion: apps/v1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {{{spec}\n  \
         selector: {{matchLabels: {{app: {name}}}}},\n  template: {{metadata: {{labels: {{app: {name}, team: shop}}}},\n    \
         spec: {{{pod}\n      containers: [{{{container} name: main, image: main}}]}}}}}}\n"
    )
}

fn web(spec: &str, pod: &str, container: &str) -> String {
    workload("Deployment", "web", spec, pod, container)
}

fn object(version: &str, kind: &str, name: &str, rest: &str) -> String {
    format!("---\napiVersion: {version}\nkind: {kind}\nmetadata: {{name: {name}}}\n{rest}\n")
}

fn budget(spec: &str) -> String {
    object(
        "policy/v1",
        "PodDisruptionBudget",
        "web",
        &format!("spec: {{{spec} selector: {{matchLabels: {{app: web}}}}}}"),
    )
}

fn quota(spec: &str) -> String {
    object("v1", "ResourceQuota", "team", &format!("spec: {{{spec}}}"))
}

fn autoscaler(least: usize, most: usize) -> String {
    let spec =
        format!("spec: {{scaleTargetRef: {{kind: Deployment, name: web}}, minReplicas: {least}, maxReplicas: {most}}}");
    object("autoscaling/v2", "HorizontalPodAutoscaler", "web", &spec)
}

/// Nodes with so many CPUs each.
fn nodes(sizes: &[&str]) -> String {
    let node = |(number, cpu)| {
        object("v1", "Node", &format!("n{number}"), &format!("status: {{allocatable: {{cpu: {cpu}}}}}"))
    };
    sizes.iter().enumerate().map(node).collect()
}

fn cpu(amount: &str) -> String {
    format!("resources: {{requests: {{cpu: {amount}}}}},")
}

fn affinity(kind: &str, key: &str, labels: &str) -> String {
    format!(
        "affinity: {{{kind}: {{{REQUIRED}: [{{topologyKey: {key}, labelSelector: {{matchLabels: {{{labels}}}}}}}]}}}},"
    )
}

fn apart() -> String {
    affinity("podAntiAffinity", HOST, "app: web")
}

fn check(text: &str, options: &str) -> Ran {
    run_among(&[("app.yaml", text.as_bytes())], format!("check app.yaml {options}").trim())
}

/// Returns the verdict on a claim of `web`, with its remark and its story.
#[track_caller]
fn told(text: &str, options: &str, claim: &str) -> String {
    let ran = check(text, &format!("--format json --only {claim} {options}"));
    let report = ran.json();
    let is_it =
        |result: &&serde_json::Value| result["claim"] == claim && result["subject"].as_str().unwrap().ends_with("/web");
    let result = report["results"].as_array().unwrap().iter().find(is_it).unwrap_or_else(|| panic!("{}", ran.out));
    format!("{} {} {}", result["verdict"].as_str().unwrap(), result["remark"], result["explanation"])
}

#[track_caller]
fn assert_told(text: &str, options: &str, claim: &str, verdict: &str, words: &str) {
    let told = told(text, options, claim);
    assert!(told.starts_with(verdict) && told.contains(words), "{claim}: {told}\n{text}");
}
