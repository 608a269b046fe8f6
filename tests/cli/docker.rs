//! The reports, pages, exports and proofs of Compose projects and stacks.

use crate::{command, finish, folder_with, run_among};

const STACK: (&str, &[u8]) = (
    "stack.yml",
    b"x-single: &single
  image: app
  deploy:
    update_config: {order: stop-first}
services:
  edge:
    image: edge
    ports: [{target: 443, published: 443, mode: host}]
    deploy:
      replicas: 2
      update_config: {order: start-first}
  api: *single
  mail: *single
  archive:
    image: archive
    deploy:
      placement: {constraints: [zone == north]}
",
);
const PROJECT: (&str, &[u8]) = (
    "compose.yaml",
    b"services:
  db: {image: postgres, environment: {KEY: hunter2}}
  web: {image: app, profiles: [p], depends_on: {db: {condition: service_healthy}}}
",
);

#[test]
fn a_stack_is_told_claim_by_claim() {
    let reports = ["", " --nodes 2"].map(|nodes| run_among(&[STACK], &format!("check stack.yml{nodes}")));
    assert!(reports.iter().all(|ran| ran.code == 1));
    insta::assert_snapshot!("stack", reports.map(|ran| ran.out).join("\n"));
    let traced = run_among(&[STACK], "check stack.yml --nodes 2 --only edge.update_ends --evidence all").out;
    assert!(
        traced.contains("update_slot") && traced.contains("`edge` will hang") && !traced.contains("std:"),
        "{traced}"
    );
}

#[test]
fn a_stack_is_proved_exported_and_validated_as_its_systems() {
    let folder = folder_with(&[STACK, ("log", br#"{"state": {"status": "Updating", "old": 0, "new": 0}}"#)]);
    let run = |line: &str| finish(command(line.split(' ')).current_dir(folder.path()));
    let verdicts = run("check stack.yml --nodes 2 --format json").verdicts();
    assert_eq!(run("prove stack.yml --nodes 2 --proofs p --format json").verdicts(), verdicts);
    let decided = |verdicts: Vec<String>| Vec::from_iter(verdicts.into_iter().filter(|it| !it.ends_with("unknown")));
    assert_eq!(decided(run("verify stack.yml --nodes 2 --proofs p --format json").verdicts()), decided(verdicts));
    assert_eq!(run("verify stack.yml --nodes 1 --proofs p --only edge.comes_up").code, 1);

    std::fs::write(folder.path().join("s.orch"), run("export stack.yml --nodes 2 --to orch").out).unwrap();
    assert!(run("check s.orch --only edge.update_ends").out.contains("update_ends fails"));
    assert_eq!(run("validate stack.yml --only api --log log").code, 0);
    assert_eq!(run("validate stack.yml --only archive --log log").code, 1);
}

#[test]
fn a_list_of_nodes_has_to_be_whole_and_the_only_cluster() {
    let broken: (&str, &[u8]) =
        ("nodes.json", b"[\n{\"ID\": \"a\", \"Spec\": {\"Role\": \"worker\", \"Availability\": 1}}]");
    run_among(&[STACK, broken], "check stack.yml nodes.json").refuses("nodes.json:2");
    let node = br#"{"ID": "a", "Spec": {"Role": "worker", "Availability": "active"}, "Description": {}, "Status": {"State": "ready"}}"#;
    for word in ["worker", "active", "ready"] {
        let misspelt = String::from_utf8_lossy(node).replace(word, &word.to_uppercase());
        run_among(&[STACK, ("nodes.json", misspelt.as_bytes())], "check stack.yml nodes.json")
            .refuses(&format!("`{word}`"));
    }
    run_among(&[STACK, ("nodes.json", node)], "check stack.yml nodes.json --nodes 2").refuses("not by both");
    let ran = run_among(&[STACK, ("nodes.json", node)], "check stack.yml nodes.json");
    assert!(ran.out.contains("on the 1 node listed") && !ran.out.contains("skipped"), "{}", ran.out);
}

#[test]
fn the_page_marks_the_service_to_change_in_the_graph() {
    let folder = folder_with(&[PROJECT]);
    assert_eq!(finish(command(["check", "--html", "a.html"]).current_dir(folder.path())).code, 1);
    let page = std::fs::read_to_string(folder.path().join("a.html")).unwrap();
    assert!(page.matches("part faulty").count() == 1 && page.contains("profile p") && !page.contains("hunter2"));
}

#[test]
fn a_long_report_is_cut_to_a_screen_and_the_json_is_whole() {
    let services = String::from_iter((0..50).map(|it| format!("  s{it}: {{image: x, ports: ['80:80']}}\n")));
    let text = format!("services:\n{services}");
    let files = [("compose.yaml", text.as_bytes())];
    let shown = run_among(&files, "check").out;
    assert!(shown.lines().count() < 24 && shown.contains("… 41 more"), "{shown}");
    assert_eq!(
        run_among(&files, "check --format json").json()["results"][0]["explanation"].as_array().unwrap().len(),
        49
    );
}

/// Such a proof has for each profile an order of all services that start with it.
#[test]
fn a_proof_with_whole_orders_verifies() {
    let text = b"services: {a: {image: x}, b: {image: x, links: [a]}, c: {image: x, links: [b], profiles: [p]}}";
    let folder = folder_with(&[("compose.yaml", text)]);
    let run = |line: &str| finish(command(line.split(' ')).current_dir(folder.path())).code;
    assert_eq!(run("prove compose.yaml --proofs p"), 0);
    let path = folder.path().join("p/compose.yaml/compose.comes_up.json");
    let mut proof: serde_json::Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    for (with_profile, code) in [(["a", "b", "c"], 0), (["a", "c", "b"], 1)] {
        *proof.pointer_mut("/argument/orders").unwrap() = serde_json::json!([["a", "b"], with_profile]);
        std::fs::write(&path, proof.to_string()).unwrap();
        assert_eq!(run("verify compose.yaml --proofs p"), code);
    }
}

#[test]
fn a_part_that_uses_its_projects_network_is_not_checked_alone() {
    let part = b"services: {b: {image: x, networks: [n]}}";
    let main = |more: &str| format!("{more}\nservices: {{a: {{image: x}}}}\nnetworks: {{n: {{}}}}");
    for (name, more) in
        [("sub/compose.yml", "include: [sub/compose.yml]"), ("part.yml", "include: [part.yml]"), ("extra.yml", "")]
    {
        let ran = run_among(&[("compose.yaml", main(more).as_bytes()), (name, part)], "check");
        assert_eq!(ran.code, 0, "{}", ran.out);
    }
    assert_eq!(run_among(&[("compose.yaml", part)], "check").code, 1);
}

#[test]
fn the_files_of_a_stack_are_merged_by_its_own_rules() {
    let base = b"version: '3.8'
services:
  a: {image: x, ports: [{target: 80, published: 80, mode: host}], deploy: {replicas: 2}}
  b: {image: x, deploy: {replicas: 2, placement: {max_replicas_per_node: 1}}}";
    let merged = |version: &str, services: &str| {
        let overlay = format!("{version}\nservices: {{{services}}}");
        run_among(&[("s.yml", base), ("o.yml", overlay.as_bytes())], "check -f s.yml -f o.yml --nodes 1").out
    };
    let same = "version: '3.8'";
    assert!(merged("", "a: {}").contains("version mismatched"));
    assert!(merged(same, "a: {ports: ['80:8080']}").contains("comes_up holds for `a`"));
    assert!(
        merged(same, "b: {deploy: {placement: {max_replicas_per_node: 0}}}").contains("comes_up fails for `a`, `b`")
    );
    assert!(merged(same, "a: {ports: !override []}").contains("does not honour `!override`"));
    let overriding = b"version: '3.8'\nservices: {a: {deploy: {replicas: 1}}, b: {deploy: {replicas: 1}}}";
    assert_eq!(run_among(&[("compose.yml", base), ("compose.override.yml", overriding)], "check --nodes 1").code, 1);
}

#[test]
fn a_cluster_that_is_given_is_never_ignored() {
    let plain: (&str, &[u8]) = ("app.yml", b"services: {a: {image: x, deploy: {replicas: 2}}}");
    assert!(run_among(&[plain], "check app.yml --nodes 1").out.contains("a Swarm stack, on 1 node"));
    run_among(&[plain, ("nodes.JSON", b"")], "check app.yml nodes.JSON").refuses("lists no node");
}
