//! What the reader takes, and what it refuses.

use super::*;

#[test]
fn what_the_api_server_refuses_is_an_error_at_its_line() {
    let plain = web("", "", "");
    for (text, line, words) in [
        (web("replicas: \"3\",", "", ""), 5, "whole number"),
        (web("replicas: -1,", "", ""), 5, "at least 0"),
        (web("replica: 3,", "", ""), 5, "did you mean `replicas`"),
        (web("strategy: {rollingUpdate: {maxSurge: 0%, maxUnavailable: 0}},", "", ""), 5, "may not be 0"),
        (web("strategy: {rollingUpdate: {maxUnavailable: \"1\"}},", "", ""), 5, "percentage"),
        (web("strategy: {type: Recreate, rollingUpdate: {maxSurge: 1}},", "", ""), 5, "may not be set"),
        (web(&apart(), "", ""), 5, "no key `affinity` at this place"),
        (web("", &apart().replace("podAnti", "podAntii"), ""), 8, "did you mean `podAntiAffinity`"),
        (web("", "nodeSelector: {ssd: yes},", ""), 8, "in quotes"),
        (web("", "", &cpu("2GB")), 9, "quantity"),
        (web("", "", "resources: {requests: {cpu: 2}, limits: {cpu: 1}},"), 9, "more `cpu` than `limits`"),
        (plain.replace("{app: web}", "{app: wbe}"), 6, "does not match"),
        (plain.replace("apps/v1", "v1"), 2, "is `apps/v1`"),
        (plain.replace("Deployment", "Deploymnet"), 3, "did you mean `Deployment`"),
        (plain.replace("kind", "kidn"), 3, "did you mean `kind`"),
        (plain.clone() + &budget("minAvailable: 1, maxUnavailable: 1,"), 14, "together"),
        (plain.clone() + &budget("minAvailable: 1,") + &budget("minAvailable: 0,"), 17, "stands twice"),
        (plain.clone() + &autoscaler(3, 2), 14, "at least 3"),
        (plain.clone() + "  }", 10, "not YAML"),
    ] {
        let ran = check(&text, "");
        ran.refuses(words);
        ran.refuses(&format!("app.yaml:{line}:"));
    }
    check(&web("replicas: 20000,", "", ""), "").refuses("at most 10000 pods");
    check(&(plain.clone() + &nodes(&["1"])), "--nodes 2").refuses("have Node objects");
    check(&plain, "--nodes 2 --zones 3").refuses("cannot be dealt");
    check(&plain, "--node-size memroy=1Gi").refuses("did you mean `memory`");
}

#[test]
fn json_lists_and_standard_input_give_the_same_verdicts() {
    let expected = check(&(web("replicas: 2,", "", "") + &budget("minAvailable: 2,")), "--format json").verdicts();
    assert!(expected.contains(&"drain_ends fails".to_owned()));
    let labels = serde_json::json!({ "app": "web" });
    let template = serde_json::json!({ "metadata": { "labels": labels }, "spec": { "containers": [{ "name": "a", "image": "a" }] } });
    let list = serde_json::json!({ "apiVersion": "v1", "kind": "List", "items": [
        { "apiVersion": "apps/v1beta1", "kind": "Deployment", "metadata": { "name": "web" }, "spec": { "replicas": 2, "template": template } },
        { "apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": { "name": "web" },
          "spec": { "minAvailable": 2, "selector": { "matchLabels": labels } } },
        { "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "web-1", "ownerReferences": [{ "kind": "ReplicaSet" }] } },
    ] });
    let text = format!("{list:#}");
    assert_eq!(run_among(&[("all.json", text.as_bytes())], "check --format json").verdicts(), expected);
    let folder = crate::folder_with(&[("all", text.as_bytes())]);
    let input = std::fs::File::open(folder.path().join("all")).unwrap();
    assert_eq!(crate::finish(crate::command(["check", "-", "--format", "json"]).stdin(input)).verdicts(), expected);
}

#[test]
fn no_report_shows_a_secret() {
    let secret = object("v1", "Secret", "keys", "stringData: {password: hunter2}");
    let text = secret + &web("replicas: 2,", &apart(), "env: [{name: KEY, value: hunter2}],");
    for text in
        [text.clone(), text.replace("value: hunter2", "value: [hunter2]"), text.replace("password: ", "password: : ")]
    {
        let folder = crate::folder_with(&[("app.yaml", text.as_bytes())]);
        let ran = crate::finish(
            crate::command("check --nodes 2 --evidence all --html page.html".split(' ')).current_dir(folder.path()),
        );
        let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
        assert!(ran.code > 0 && !(ran.out + &ran.err + &page).contains("hunter2"));
    }
}

#[test]
fn what_has_no_pod_to_check_is_listed() {
    let job = object("batch/v1", "Job", "migrate", "spec: {}");
    let text = workload("Deployment", "idle", "replicas: 0,", "", "")
        + &workload("Deployment", "api", "", "", "")
        + &job
        + &autoscaler(1, 2);
    let skipped = check(&text, "--format json").json()["skipped"].to_string();
    for words in ["`Deployment/idle` has 0 replicas", "`Job`", "`HorizontalPodAutoscaler/web` scales no workload"] {
        assert!(skipped.contains(words), "{skipped}");
    }
    check(&object("v1", "Service", "web", "spec: {}"), "").refuses("nothing to check");
}
