//! `check`, `plan`, `match` and `export` on topologies.

use crate::{run, run_among};

const XML: &[u8] = include_bytes!("../topologies/shop.tosca");
const TOSKER: &[u8] = b"tosca_definitions_version: tosca_simple_yaml_1_0
topology_template:
  node_templates:
    box: {type: tosker.nodes.Container}
    app: {type: tosker.nodes.Software, requirements: [host: box]}
";

#[test]
fn the_moodle_application_is_as_its_snapshot() {
    let ran = run("check specs/moodle.orch");
    assert_eq!(ran.code, 0);
    insta::assert_snapshot!("moodle", ran.out + &run("plan specs/moodle.orch --from up --to mysql=Unavailable").out);
}

#[test]
fn a_plan_file_is_valid_until_dependent_steps_are_swapped() {
    let check =
        |plan: &str| run_among(&[("a.yaml", TOSKER), ("a.plan", plan.as_bytes())], "plan a.yaml --check a.plan");
    assert_eq!(check("# up\r\nbox:Standard.create\r\nbox:Standard.start\r\n\r\napp:Standard.create").code, 0);
    let swapped = check("box:Standard.create\napp:Standard.create\nbox:Standard.start");
    assert_eq!(swapped.code, 1);
    assert!(swapped.out.contains("`app.Standard.create` is not enabled: it needs `host`"), "{}", swapped.out);
    assert!(swapped.out.contains("a.plan:2:1"), "{}", swapped.out);
    check("box:Standard.create\nbax:Standard.start").refuses("a.plan:2:1");
}

#[test]
fn no_plan_is_exit_one_and_a_bad_start_is_refused() {
    let plan = |options: &str| run_among(&[("a.yaml", TOSKER)], &format!("plan a.yaml {options}"));
    assert_eq!(plan("--format json").json()["plans"][0]["stages"].as_array().unwrap().len(), 5);
    assert_eq!(plan("--to app=running,box=created").code, 1);
    plan("--from app=running").refuses("no plan can start from");
    plan("--to app=flying").refuses("`app` has no state `flying`");
}

#[test]
fn a_folders_other_files_are_passed_over() {
    let files: [(&str, &[u8]); 6] = [
        ("d/compose.yaml", b"services: {a: {image: a}, b: {image: b, depends_on: [a]}}"),
        ("d/compose.override.yaml", b"services: {a: {depends_on: [b]}}"),
        ("d/deployment.yaml", b"kind: Deployment\nspec: {{ .Values.spec }}: ["),
        ("d/ci.yml", b"services: [postgres]"),
        ("d/pom.xml", b"<project/>"),
        ("d/shop.tosca", XML),
    ];
    let ran = run_among(&files, "check d --format json");
    assert_eq!((ran.code, &ran.verdicts()[..2]), (1, &["comes_up fails", "no_race holds"].map(String::from)[..]));
    assert_eq!(ran.verdicts().len(), 8);
    assert_eq!(run_among(&files, "check d/compose.yaml").code, 0);
    assert_eq!(run_among(&files, "check -f d/compose.yaml -f d/compose.override.yaml").code, 1);
    run_among(&files, "check d/ci.yml").refuses("`services` has to be a map");
}

#[test]
fn a_url_can_be_mapped_to_a_folder() {
    let main = b"tosca_definitions_version: tosca_simple_yaml_1_3
imports: ['https://example.invalid/v1/types.yaml']
topology_template: {node_templates: {a: {type: Compute}, b: {type: App, requirements: [host: a]}}}";
    let files: [(&str, &[u8]); 2] =
        [("a.yaml", main), ("v/types.yaml", b"node_types: {App: {derived_from: SoftwareComponent}}")];
    assert_eq!(run_among(&files, "check a.yaml").code, 3);
    assert_eq!(run_among(&files, "check a.yaml --map-url https://example.invalid/v1=v").code, 0);
}

#[test]
fn node_types_can_be_matched() {
    let ran = run_among(&[("a.tosca", XML)], "match a.tosca --want Vm --format json");
    assert_eq!((ran.code, &ran.json()["matches"][0]["have"]), (1, &"App".into()));
    assert_eq!(run_among(&[("a.tosca", XML)], "match a.tosca --want App --have App").code, 0);
}

#[test]
fn exports_keep_names_as_text() {
    let files: [(&str, &[u8]); 1] =
        [("c.yaml", br#"services: {'a"b': {image: x, depends_on: [if], restart: on-failure}, if: {image: x}}"#)];
    let exports = ["orch", "json", "dot"].map(|format| run_among(&files, &format!("export c.yaml --to {format}")).out);
    assert_eq!(run_among(&[("c.orch", exports[0].as_bytes())], "check c.orch").code, 1);
    insta::assert_snapshot!("exports", exports.concat());
}

#[test]
fn a_folders_projects_are_put_together_as_compose_does() {
    let base: (&str, &[u8]) = ("compose.yaml", b"services: {a: {image: a}, b: {image: b, depends_on: [a]}}");
    let cycle: &[u8] = b"services: {a: {image: a, depends_on: [b]}}";
    assert_eq!(run_among(&[base, ("docker-compose.override.yml", cycle)], "check .").code, 1);
    assert_eq!(run_among(&[base, ("compose.prod.yaml", cycle)], "check .").code, 1);
    let listed = run_among(&[base, ("x.txt", cycle), (".env", b"COMPOSE_FILE=compose.yaml:x.txt")], "check .");
    assert!(listed.code == 1 && !listed.out.contains("x.txt"), "{}", listed.out);
    let whole: (&str, &[u8]) = ("compose.yaml", b"include: [a/compose.yaml]\nservices: {b: {image: b}}");
    assert_eq!(run_among(&[whole, ("a/compose.yaml", cycle)], "check .").code, 0);
}

#[test]
fn a_workflow_is_completed_anew_for_another_start() {
    let file = b"tosca_definitions_version: tosca_simple_yaml_1_3
topology_template:
  node_templates: {vm: {type: Compute}, app: {type: SoftwareComponent, requirements: [host: vm]}}
  workflows: {deploy: {steps: {go: {target: app, activities: [call_operation: Standard.start]}}}}";
    assert_eq!(run_among(&[("a.yaml", file)], "plan a.yaml --check deploy --from app=configured,up").code, 0);
}
