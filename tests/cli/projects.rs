//! The settings in `downbeat.toml`. Those tests that need Helm run if `DOWNBEAT_TEST_HELM` is set.

use crate::{Checkout, command, finish};

const GOOD: &str = "MODULE main INVARSPEC TRUE";
const BAD: &str = "MODULE main INVARSPEC FALSE";
const SHOP: &str = include_str!("../../examples/kubernetes/shop.yaml");

fn subjects(checkout: &Checkout, folder: &str, line: &str) -> Vec<String> {
    let json = checkout.run_in(folder, &format!("{line} --format json")).json();
    let name = |result: &serde_json::Value| {
        format!("{} {}", result["file"].as_str().unwrap(), result["subject"].as_str().unwrap())
    };
    Vec::from_iter(std::collections::BTreeSet::from_iter(json["results"].as_array().unwrap().iter().map(name)))
}

#[test]
fn paths_and_exclusions_are_from_the_projects_folder() {
    let settings = "paths = [\"deploy\"]\nexclude = [\"deploy/old\"]";
    let checkout = Checkout::new(&[
        ("downbeat.toml", settings),
        ("a.smv", BAD),
        ("deploy/b.smv", GOOD),
        ("deploy/old/c.smv", BAD),
    ]);
    assert_eq!(subjects(&checkout, "", "check"), ["deploy/b.smv main"]);
    assert_eq!(subjects(&checkout, "deploy", "check"), ["../deploy/b.smv main"]);
    assert_eq!(subjects(&checkout, "deploy", "check ."), ["./b.smv main"]);
    assert_eq!(checkout.run("check deploy/old/c.smv").code, 1);
    assert_eq!(subjects(&checkout, "", "check --no-config").len(), 3);
}

#[test]
fn a_mistake_in_the_settings_is_an_error_with_its_place() {
    for (settings, message) in [
        ("exclud = []", "did you mean `exclude`?"),
        ("[cluster]\nnode_size = {}", "did you mean `node-size`?"),
        ("[[waivers]]", "did you mean `waiver`?"),
        ("[severity]\nlow = \"warnign\"", "did you mean `warning`?"),
        ("[[waiver]]\nclaim = \"a\"\nreason = \"b\"", "missing key `file`"),
        ("\npaths = [\"gone\"]", "downbeat.toml:2:10"),
        ("[cluster]\nnodes = 0", "downbeat.toml:2:9"),
        ("[limits]\ntime-limit = \"soon\"", "a number of seconds"),
        ("exclude = [\"{\"]", "cannot be excluded"),
        ("[[compose]]\nfiles = []", "at least one file"),
        ("[[chart]]\npath = \"oci://registry.example/chart\"", "there is no"),
        ("paths = [", "downbeat.toml:1:"),
    ] {
        Checkout::new(&[("downbeat.toml", settings), ("a.smv", GOOD)]).run("check").refuses(message);
    }
}

#[test]
fn the_cluster_is_a_default_and_makes_no_stack_of_a_compose_file() {
    let compose = "services: {web: {image: web}}";
    let checkout =
        Checkout::new(&[("downbeat.toml", "[cluster]\nnodes = 3"), ("shop.yaml", SHOP), ("compose.yaml", compose)]);
    checkout.run("check").shows(1, "a Compose project");
    assert_eq!(checkout.run("check shop.yaml --nodes 4").code, 0);
    checkout.write("downbeat.toml", "[limits]\ntime-limit = 0");
    assert_eq!(checkout.run("check shop.yaml").code, 3);
    assert_eq!(checkout.run("check shop.yaml --time-limit 600").code, 0);
}

#[test]
fn each_set_of_compose_files_is_checked_with_its_profiles() {
    let base = "services:\n  web: {image: web}\n  debug: {image: d, profiles: [debug], depends_on: [web]}";
    let overlay = "services:\n  web: {image: web, healthcheck: {disable: true}}\n  debug: {image: d, depends_on: {web: {condition: service_healthy}}}";
    let settings = "[[compose]]\nfiles = [\"compose.yaml\"]\nprofiles = [\"debug\"]
        [[compose]]\nfiles = [\"compose.yaml\", \"prod.yaml\"]\nprofiles = [\"debug\"]";
    let checkout = Checkout::new(&[("downbeat.toml", settings), ("compose.yaml", base), ("prod.yaml", overlay)]);
    assert_eq!(
        subjects(&checkout, "", "check"),
        ["./compose.yaml compose", "compose.yaml compose+debug", "compose.yaml prod+debug", "prod.yaml prod+debug"]
    );
    assert_eq!(["compose+debug", "prod+debug"].map(|set| checkout.run(&format!("check --only {set}")).code), [0, 1]);
    assert_eq!(subjects(&checkout, "", "check compose.yaml"), ["compose.yaml compose"]);
}

#[test]
fn a_chart_that_cannot_be_rendered_is_an_error() {
    let checkout = Checkout::new(&[("a.smv", GOOD), ("shop/Chart.yaml", ""), ("shop/charts/part/Chart.yaml", "")]);
    checkout.write("parts/Chart.yaml", "type: library");
    assert_eq!(checkout.run("init downbeat.toml").code, 0);
    let settings = std::fs::read_to_string(checkout.path("downbeat.toml")).unwrap();
    assert!(settings.ends_with("\n\n[[chart]]\npath = \"shop\"\n") && !settings.contains("part"), "{settings}");
    finish(command(["check"]).current_dir(checkout.path("")).env("PATH", "")).refuses("cannot run `helm`");
    assert_eq!(["a.smv", "--exclude shop"].map(|part| checkout.run(&format!("check {part}")).code), [0, 0]);
}

#[test]
fn a_chart_is_rendered_with_each_set_of_values() {
    if std::env::var_os("DOWNBEAT_TEST_HELM").is_none() {
        return;
    }
    let settings =
        "[cluster]\nnodes = 3\n[[chart]]\npath = \"shop\"\n[[chart]]\npath = \"shop\"\nvalues = [\"big, prod.yaml\"]\n";
    let checkout = Checkout::new(&[
        ("downbeat.toml", settings),
        ("shop/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0"),
        ("shop/values.yaml", "replicas: 2"),
        ("big, prod.yaml", "replicas: 3"),
        ("shop/templates/web.yaml", &SHOP.replace("replicas: 3", "replicas: {{ .Values.replicas }}")),
    ]);
    let ran = checkout.run("check --only rollout_ends");
    ran.shows(1, "shop/(rendered with big, prod.yaml): Kubernetes manifests, on 3 nodes\n  FAIL");
    ran.shows(1, "shop/(rendered): Kubernetes manifests, on 3 nodes\n  ok");
    ran.shows(1, ", from shop/templates/web.yaml)");
    assert!(!ran.out.contains("skipped"), "{}", ran.out);
    let waiver = "[[waiver]]\nfile = \"shop\"\nsubject = \"Deployment/web\"\nclaim = \"rollout_ends\"\nreason = \"r\"";
    checkout.write("downbeat.toml", &format!("{settings}{waiver}"));
    assert_eq!(checkout.run("check shop").code, 0);
    assert_eq!(["prove", "verify"].map(|it| checkout.run(&format!("{it} --proofs p")).code), [0, 0]);
    checkout.write("quota.yaml", "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: 1}}}");
    checkout.run("check").shows(0, "unless `ResourceQuota/q` of other files is applied with it");
    for changed in ["big, prod.yaml", "shop/conf/more.txt"] {
        for shard in [1, 2] {
            checkout.write(changed, &format!("replicas: {shard}"));
            let report = checkout.run(&format!("check shop --shard {shard}/2 --format json")).out;
            checkout.write(&format!("{shard}.json"), &report);
        }
        checkout.run("join 1.json 2.json").refuses("different work");
    }
    checkout.write("shop/templates/web.yaml", "{{ nothing }}");
    checkout.run("check").refuses("`helm` cannot render this");
}

#[test]
fn a_kustomization_is_rendered() {
    if std::env::var_os("DOWNBEAT_TEST_HELM").is_none() {
        return;
    }
    let kustomization = "resources: [shop.yaml]\nnamePrefix: prod-";
    let checkout = Checkout::new(&[("prod/kustomization.yaml", kustomization), ("prod/shop.yaml", SHOP)]);
    checkout.run("init downbeat.toml");
    let ran = checkout.run("check --nodes 3");
    ran.shows(1, "rollout_ends fails for `Deployment/prod-web`");
    assert!(!ran.out.contains("skipped"), "{}", ran.out);
    assert!(!checkout.run_in("prod", "check .").out.contains("skipped"));
    checkout.write("prod/more/unused.yaml", SHOP);
    checkout.run("check").shows(0, "does not use it; name it to have it checked\n  - ./prod/more/unused.yaml\n");
}
