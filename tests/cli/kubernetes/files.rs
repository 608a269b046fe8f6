//! Which files are applied together.

use super::*;

/// Returns the file and the verdict of each `drain_ends`.
fn drains(files: &[(&str, &str)], paths: &str) -> Vec<String> {
    let files = Vec::from_iter(files.iter().map(|&(name, text)| (name, text.as_bytes())));
    let report = run_among(&files, &format!("check {paths} --format json")).json();
    let results = report["results"].as_array().unwrap();
    let file_of = |position: usize| {
        results[..position].iter().rfind(|it| it["claim"] == "in_range").unwrap()["file"].as_str().unwrap()
    };
    let drains = results.iter().enumerate().filter(|(_, result)| result["claim"] == "drain_ends");
    drains
        .map(|(position, result)| {
            format!("{} {}", file_of(position).trim_start_matches("./"), result["verdict"].as_str().unwrap())
        })
        .collect()
}

#[test]
fn the_files_of_a_run_are_one_application_unless_a_name_repeats() {
    let workload = &*web("", "", "");
    let strict = &*budget("minAvailable: 1,");
    let lax = &*budget("minAvailable: 0,");
    assert_eq!(drains(&[("a/web.yaml", workload), ("b/pdb.yaml", strict)], "."), ["a/web.yaml fails"]);
    assert_eq!(drains(&[("web.yaml", workload), ("pdb.yaml", strict)], "pdb.yaml web.yaml"), ["web.yaml fails"]);
    assert_eq!(drains(&[("web.yaml", workload), ("pdb.yaml", strict)], "web.yaml"), ["web.yaml holds"]);
    let environments = [("dev/web.yaml", workload), ("prod/web.yaml", workload), ("prod/policies/pdb.yaml", strict)];
    assert_eq!(drains(&environments, "."), ["dev/web.yaml holds", "prod/web.yaml fails"]);
    let beside = [("a.yaml", workload), ("b.yaml", workload), ("pdb.yaml", strict)];
    assert_eq!(drains(&beside, "."), ["a.yaml fails", "b.yaml fails"]);
    // Nothing says which of the two budgets is applied.
    assert_eq!(drains(&[("web.yaml", workload), ("a.yaml", strict), ("b.yaml", lax)], "."), ["web.yaml unknown"]);
}

#[test]
fn variants_in_one_folder_do_not_part_the_files_of_others() {
    let workload = &*web("", "", "");
    let strict = &*budget("minAvailable: 1,");
    let tool = &*super::workload("Deployment", "tool", "", "", "");
    let files = [("app/web.yaml", workload), ("ops/pdb.yaml", strict), ("tool/a.yaml", tool), ("tool/b.yaml", tool)];
    let found = drains(&files, ".");
    assert!(found.contains(&"app/web.yaml fails".into()) && !found.contains(&"app/web.yaml holds".into()), "{found:?}");
}

#[test]
fn each_variant_of_a_service_sees_the_variants_of_the_others() {
    let workload = &*web("", "", "");
    let tool = &*super::workload("Deployment", "tool", "", "", "");
    let mut files =
        [("tool/dev.yaml", tool), ("tool/prod.yaml", tool), ("web/dev.yaml", workload), ("web/prod.yaml", workload)];
    assert!(drains(&files, ".").iter().all(|drain| drain.ends_with("holds")));
    let with_budget = tool.to_owned() + &budget("minAvailable: 1,");
    files[1].1 = &with_budget;
    let expected = ["tool/dev.yaml holds", "tool/prod.yaml holds", "web/dev.yaml unknown", "web/prod.yaml unknown"];
    assert_eq!(drains(&files, "."), expected);
}

#[test]
fn a_list_of_any_shape_is_applied_too() {
    let workload = &*web("", "", "");
    let fields =
        r#""metadata": {"name": "web"}, "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}"#;
    let array = format!(r#"[{{"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", {fields}}}]"#);
    let typed = format!(r#"{{"apiVersion": "policy/v1", "kind": "PodDisruptionBudgetList", "items": [{{{fields}}}]}}"#);
    for list in [array, typed] {
        assert_eq!(drains(&[("web.yaml", workload), ("pdb.json", &list)], "."), ["web.yaml fails"], "{list}");
    }
}

#[test]
fn namespaces_are_kept_apart() {
    let within =
        |namespace: &str, text: String| text.replace("{name: web}", &format!("{{name: web, namespace: {namespace}}}"));
    let text = within("a", web("", "", "")) + &within("b", web("", "", "") + &budget("minAvailable: 1,"));
    let out = check(&text, "--only drain_ends").out;
    assert!(
        out.contains("drain_ends holds for `a/Deployment/web`")
            && out.contains("drain_ends fails for `b/Deployment/web`"),
        "{out}"
    );
}

#[test]
fn a_chart_or_a_kustomization_is_listed_with_the_command_that_renders_it() {
    let plain = web("", "", "");
    let files: &[(&str, &[u8])] = &[
        ("web.yaml", plain.as_bytes()),
        ("my chart/Chart.yaml", b"apiVersion: v2\nname: x"),
        ("prod/kustomization.yaml", b"resources: [../base]"),
        ("prod/patches/web.yaml", b"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 2}"),
    ];
    let ran = run_among(files, "check");
    assert_eq!(ran.code, 0, "{}", ran.err);
    for words in ["`helm template './my chart' | downbeat check -`", "`kubectl kustomize ./prod |", "patches/web.yaml"]
    {
        assert!(ran.out.contains(words), "{}", ran.out);
    }
    run_among(files, "check prod/kustomization.yaml").refuses("kubectl kustomize");
}

#[test]
fn a_place_in_what_helm_rendered_names_its_template() {
    let check = |budget_heading: &str, beside: &str, options: &str| {
        let workload = format!("---\n# Source: shop/templates/web.yaml\n{}", web("", "", "").replace("---\n", ""));
        let text = format!("{workload}\n---\n{budget_heading}{}", budget("minAvailable: 1,").replace("---\n", ""));
        let folder = crate::folder_with(&[("rendered", text.as_bytes()), (beside, b"")]);
        let input = std::fs::File::open(folder.path().join("rendered")).unwrap();
        let line = format!("check - --only drain_ends {options}");
        crate::finish(crate::command(line.split_whitespace()).current_dir(folder.path()).stdin(input))
    };
    let heading = "# Source: shop/templates/pdb.yaml\n";
    check(heading, "other", "").shows(1, ", from shop/templates/pdb.yaml)");
    check(heading, "Chart.yaml", "").shows(1, ", from templates/pdb.yaml)");
    let alert = &check(heading, "other", "--format sarif").json()["runs"][0]["results"][0];
    assert_eq!(alert["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "shop/templates/pdb.yaml");
    let unnamed = check("", "other", "").out;
    assert!(!unnamed.lines().find(|line| line.contains("`minAvailable` is 1")).unwrap().contains("from"), "{unnamed}");
}
