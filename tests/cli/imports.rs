//! A spec that imports a TOSCA or Compose file is reported at that file's lines, and never quotes them.

use crate::{command, finish, folder_with, run_among};

pub const COMPOSE: (&str, &[u8]) = (
    "compose.yaml",
    b"services:
  web: {image: a, depends_on: [db], restart: always, environment: {KEY: hunter2}}
  db: {image: b, environment: {KEY: hunter2}}
",
);
const TOSCA: (&str, &[u8]) = (
    "app.yaml",
    b"tosca_definitions_version: tosca_simple_yaml_1_0
node_types:
  Cache: {derived_from: tosca.nodes.Root, description: hunter2}
topology_template:
  node_templates:
    db: {type: Cache, description: hunter2}
",
);

#[test]
fn a_clash_with_an_imported_name_has_the_place_of_that_name() {
    for (file, mine, place) in [
        (COMPOSE, "topology Mine extends Theirs { const db = 1 }", "compose.yaml:3:3"),
        (COMPOSE, "protocol web { initial state S }", "compose.yaml:2:3"),
        (TOSCA, "topology Mine extends Theirs { const db = 1 }", "app.yaml:6:5"),
        (TOSCA, "protocol Cache { initial state S }", "app.yaml:3:3"),
    ] {
        let spec = format!("import \"{}\" as Theirs\n{mine}", file.0);
        let ran = run_among(&[file, ("a.orch", spec.as_bytes())], "check a.orch");
        assert!(ran.code == 2 && ran.err.contains(place) && !ran.err.contains("hunter2"), "{mine}: {}", ran.err);
    }
}

#[test]
fn the_page_places_a_step_at_its_service() {
    let spec = b"import \"compose.yaml\" as Shop\ntopology Mine extends Shop { invariant idle: web is stopped }";
    let folder = folder_with(&[COMPOSE, ("a.orch", spec)]);
    let ran = finish(command(["check", "a.orch", "--html", "a.html"]).current_dir(folder.path()));
    assert!(ran.code == 1 && ran.out.contains("idle fails"), "{}{}", ran.out, ran.err);
    let page = std::fs::read_to_string(folder.path().join("a.html")).unwrap();
    assert!(page.contains("compose.yaml:2") && page.contains("compose.yaml:3"));
    assert!(!page.contains("hunter2") && !ran.out.contains("hunter2"));
}

#[test]
fn any_name_means_the_same_in_an_import_and_in_an_export() {
    let words = "record module use procedure require fair refines prompt bounded unordered optional set list of none \
        tail prefix up node plan";
    let mut names: Vec<(String, String)> = words.split(' ').map(|word| (word.into(), word.into())).collect();
    names.push(("a`b".into(), r"a\u{60}b".into()));
    let services: String =
        names.iter().map(|(name, _)| format!("  \"{name}\": {{image: a, depends_on: [db]}}\n")).collect();
    let compose = format!("services:\n  db: {{image: b}}\n{services}");
    let exported = run_among(&[("c.yaml", compose.as_bytes())], "export c.yaml --to orch").out;
    let title = exported.lines().find_map(|line| line.strip_prefix("topology ")?.strip_suffix(" {")).unwrap();
    let stopped: String = names.iter().map(|(_, spelt)| format!(" and `{spelt}` is stopped")).collect();
    let claim = format!("{{ invariant ordered: db is stopped -> true{stopped} }}");
    for spec in [
        format!("import \"c.yaml\" as Theirs topology Mine extends Theirs {claim}"),
        format!("import \"c.orch\" topology Mine extends {title} {claim}"),
    ] {
        let files = [("c.yaml", compose.as_bytes()), ("c.orch", exported.as_bytes()), ("a.orch", spec.as_bytes())];
        let ran = run_among(&files, "check a.orch --only ordered --format json");
        assert!(ran.code == 0 && ran.verdicts() == ["ordered holds"], "{}{}", ran.out, ran.err);
    }
}
