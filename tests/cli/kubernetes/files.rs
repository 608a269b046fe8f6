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

/// The claim fails or is in doubt for `web` if just the `applied` paths are named, so the whole folder may not pass it.
#[track_caller]
fn is_in_doubt(files: &[(&str, &str)], applied: &str, claim: &str, options: &str) {
    let files = Vec::from_iter(files.iter().map(|&(name, text)| (name, text.as_bytes())));
    let verdicts = |paths: &str| {
        let line = format!("check {paths} --format json --only Deployment/web.{claim} {options}");
        run_among(&files, line.trim()).verdicts()
    };
    let passed = format!("{claim} holds");
    assert!(!verdicts(applied).contains(&passed));
    let whole = verdicts(".");
    assert!(whole.contains(&format!("{claim} unknown")) && !whole.contains(&passed), "{whole:?}");
}

#[test]
fn only_a_workload_of_the_same_name_rules_a_folder_out() {
    let pair = &*web("replicas: 2,", "", "");
    let [tight, roomy] = [1, 9].map(|pods| quota(&format!("hard: {{pods: {pods}}}")));
    let in_dev = pair.to_owned() + &roomy;
    let files = [("apps/dev.yaml", &*in_dev), ("apps/prod.yaml", pair), ("platform/q.yaml", &tight)];
    is_in_doubt(&files, "apps/prod.yaml platform", "comes_up", "");
    let [lax, strict] = [1, 0].map(|pods| budget(&format!("maxUnavailable: {pods},")));
    let files = [("base/web.yaml", pair), ("base/pdb.yaml", &lax), ("prod/pdb.yaml", &strict)];
    is_in_doubt(&files, "base/web.yaml prod", "drain_ends", "");
    let class = object("scheduling.k8s.io/v1", "PriorityClass", "high", "value: 1");
    let own = pair.to_owned() + &class;
    is_in_doubt(
        &[("app.yaml", &own), ("policy/class.yaml", &class), ("policy/pdb.yaml", &strict)],
        "app.yaml policy/pdb.yaml",
        "drain_ends",
        "",
    );
}

#[test]
fn every_kind_among_variants_can_raise_a_doubt_also_through_a_neighbour() {
    let pair = web("replicas: 2,", "", &cpu("500m"));
    let api = workload("Deployment", "api", "", "", "");
    let check = |settled: &str, variant: &str, claim: &str, options: &str| {
        is_in_doubt(
            &[("app.yaml", settled), ("a.yaml", variant), ("b.yaml", variant)],
            "app.yaml a.yaml",
            claim,
            options,
        )
    };
    let class = object("scheduling.k8s.io/v1", "PriorityClass", "std", "value: 1\nglobalDefault: true");
    let scope = "scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [std]}]}";
    check(&(pair.clone() + &quota(&format!("hard: {{pods: 1}}, {scope}"))), &class, "comes_up", "");
    let job = object("batch/v1", "Job", "migrate", "spec: {template: {metadata: {labels: {app: web}}}}");
    check(&(pair.clone() + &budget("maxUnavailable: 1,")), &(job + &api), "drain_ends", "");
    let scaling = autoscaler(4, 5).replace("name: web", "name: api");
    check(&(pair.clone() + &api + &quota("hard: {pods: 4}")), &scaling, "comes_up", "");
    let elsewhere = |text: &str| text.replacen("metadata: {", "metadata: {namespace: other, ", 1);
    let range = object("v1", "LimitRange", "r", "spec: {limits: [{type: Container, defaultRequest: {cpu: 1500m}}]}");
    check(&(pair + &elsewhere(&api)), &elsewhere(&range), "comes_up", "--nodes 1 --node-size cpu=2");
}

#[test]
fn a_variant_gets_no_credit_for_a_file_that_is_named_after_another() {
    let pair = &*web("replicas: 2,", "", "");
    let guard = &*budget("maxUnavailable: 1,");
    let verdicts = |variants: [&str; 2], policy: &str| {
        let files = [(variants[0], pair.as_bytes()), (variants[1], pair.as_bytes()), (policy, guard.as_bytes())];
        let mut found = run_among(&files, "check . --format json --only serves_in_drain").verdicts();
        found.retain(|verdict| verdict != "in_range holds");
        found
    };
    for (variants, policy) in [
        (["app/dev/web.yaml", "app/prod/web.yaml"], "platform/prod/pdb.yaml"),
        (["app/dev/web.yaml", "app/prod/web.yaml"], "app/pdb.Prod.yml"),
        (["web-dev.yaml", "web-prod.yaml"], "policies/prod-budget.yaml"),
        (["prod-eu/web.yaml", "prod-us/web.yaml"], "platform/prod-us/pdb.yaml"),
        (["app/non-prod/web.yaml", "app/prod/web.yaml"], "platform/prod/pdb.yaml"),
        (["app/main-canary/web.yaml", "app/main/web.yaml"], "platform/main/pdb.yaml"),
        (["blue-shop/app/blue/web.yaml", "blue-shop/app/green/web.yaml"], "blue-shop/platform/blue/pdb.yaml"),
        (["blue-shop/blue/web.yaml", "blue-shop/green/web.yaml"], "platform/blue/pdb.yaml"),
    ] {
        let found = verdicts(variants, policy);
        assert_eq!(found.iter().filter(|it| *it == "serves_in_drain holds").count(), 1, "{policy}: {found:?}");
    }
    for (variants, policy) in [
        (["app/dev/web.yaml", "app/prod/web.yaml"], "platform/web/pdb.yaml"),
        (["dev/web.yaml", "prod.yaml"], "pdb.yaml"),
        (["prod-eu/web.yaml", "prod-us/web.yaml"], "platform/prod/pdb.yaml"),
    ] {
        assert_eq!(verdicts(variants, policy), ["serves_in_drain holds"; 2], "{policy}");
    }
    let misnamed = verdicts(["app/dev/web.yaml", "app/prod/web.yaml"], "platform/development/pdb.yaml");
    assert_eq!(misnamed, ["serves_in_drain fails"; 2]);
}

#[test]
fn the_folders_above_a_repository_name_no_variant() {
    let pair = &*web("replicas: 2,", "", "");
    let guard = &*budget("maxUnavailable: 1,");
    let files = [("dev/app/dev/web.yaml", pair), ("dev/app/prod/web.yaml", pair), ("dev/ops/dev/pdb.yaml", guard)];
    let checkout = crate::Checkout::new(&files);
    for paths in [".", "../dev", "../dev/app/dev ../dev/app/prod ops"] {
        let ran = checkout.run_in("dev", &format!("check {paths} --format json --only serves_in_drain"));
        let expected = ["in_range holds", "serves_in_drain holds", "in_range holds", "serves_in_drain fails"];
        assert_eq!(ran.verdicts(), expected, "{paths}");
    }
}

#[test]
fn a_variant_gets_the_variant_of_a_policy_that_is_named_after_it() {
    let workload = &*web("", "", "");
    let [lax, strict] = [0, 1].map(|pods| budget(&format!("minAvailable: {pods},")));
    let verdicts = |variants: [&str; 2], policies: &[&str]| {
        let policies = policies.iter().map(|&name| (name, if name.contains("prod") { &*strict } else { &*lax }));
        let files = Vec::from_iter(variants.map(|name| (name, workload)).into_iter().chain(policies));
        Vec::from_iter(drains(&files, ".").iter().map(|drain| drain.rsplit(' ').next().unwrap().to_owned()))
    };
    let folders = ["app/dev/web.yaml", "app/prod/web.yaml"];
    assert_eq!(verdicts(folders, &["ops/dev/pdb.yaml", "ops/prod/pdb.yaml", "ops/qa/pdb.yaml"]), ["holds", "fails"]);
    assert_eq!(verdicts(["web-dev.yaml", "web-prod.yaml"], &["pdb-dev.yaml", "pdb-prod.yaml"]), ["holds", "fails"]);
    // Two of the budgets could be a variant's, or none is.
    assert_eq!(verdicts(folders, &["ops/dev/a.yaml", "ops/dev/b.yaml", "ops/prod/a.yaml"]), ["unknown", "fails"]);
    assert_eq!(verdicts(folders, &["ops/base/pdb.yaml", "ops/dev/pdb.yaml"]), ["unknown"; 2]);
    assert_eq!(verdicts(folders, &["ops/development/pdb.yaml", "ops/production/pdb.yaml"]), ["unknown"; 2]);
}

#[test]
fn a_pass_names_what_only_another_variant_has() {
    let workload = &*web("", "", "");
    let [lax, strict] = [1, 0].map(|pods| budget(&format!("maxUnavailable: {pods},")));
    let mut files = vec![("base/web.yaml", workload), ("base/pdb.yaml", &strict), ("prod/web.yaml", workload)];
    let condition = "unless `PodDisruptionBudget/web` of other files is applied with it";
    assert!(crate::Checkout::new(&files).run("check --only drain_ends").out.contains(condition));
    files.push(("prod/pdb.yaml", &lax));
    assert!(!crate::Checkout::new(&files).run("check --only drain_ends").out.contains("of other files"));
}

#[test]
fn the_nodes_of_several_files_are_no_sure_cluster_for_a_variant() {
    let pair = &*web("replicas: 2,", &apart(), "");
    let [east, west] = ["east", "west"].map(|name| object("v1", "Node", name, ""));
    let files =
        [("app/dev.yaml", pair), ("app/prod.yaml", pair), ("nodes/east.yaml", &east), ("nodes/west.yaml", &west)];
    is_in_doubt(&files, "app/prod.yaml nodes/west.yaml", "comes_up", "");
}

#[test]
fn a_place_in_what_helm_rendered_names_its_template() {
    let check = |budget_heading: &str, beside: &[&str], options: &str| {
        let workload = format!("---\n# Source: shop/templates/web.yaml\n{}", web("", "", "").replace("---\n", ""));
        let text = format!("{workload}\n---\n{budget_heading}{}", budget("minAvailable: 1,").replace("---\n", ""));
        let files = beside.iter().map(|&name| (name, &b""[..])).chain([("rendered", text.as_bytes())]);
        let folder = crate::folder_with(&Vec::from_iter(files));
        let input = std::fs::File::open(folder.path().join("rendered")).unwrap();
        let line = format!("check - --only drain_ends {options}");
        crate::finish(crate::command(line.split_whitespace()).current_dir(folder.path()).stdin(input))
    };
    let heading = "# Source: shop/templates/pdb.yaml\n";
    for (beside, shown, alerted) in [
        (&[][..], "shop/templates/pdb.yaml", "%3Cstdin%3E"),
        (&["shop/templates/pdb.yaml"], "shop/templates/pdb.yaml", "shop/templates/pdb.yaml"),
        (&["Chart.yaml", "templates/pdb.yaml"], "templates/pdb.yaml", "templates/pdb.yaml"),
        (&["Chart.yaml"], "shop/templates/pdb.yaml", "Chart.yaml"),
    ] {
        check(heading, beside, "").shows(1, &format!(", from {shown})"));
        let alert = &check(heading, beside, "--format sarif").json()["runs"][0]["results"][0];
        assert_eq!(alert["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], alerted);
    }
    let unnamed = check("", &[], "").out;
    assert!(!unnamed.lines().find(|line| line.contains("`minAvailable` is 1")).unwrap().contains("from"), "{unnamed}");
}
