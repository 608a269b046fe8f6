//! What the other objects and the cluster do to a workload's verdicts.

use super::*;

fn cache(pod: &str) -> String {
    workload("Deployment", "cache", "", pod, "")
}

#[test]
fn like_nodes_meet_only_the_selectors_that_a_node_can() {
    let in_one_zone = web("replicas: 2,", &format!("nodeSelector: {{{ZONE}: east}},"), "");
    assert_told(&in_one_zone, "--nodes 6 --zones 3", "survives_zone_loss", "fails", "");
    assert_told(&web("replicas: 2,", "", ""), "--nodes 6 --zones 3", "survives_zone_loss", "holds", "");
    let not_in = |pool: &str| {
        let terms = format!("[{{matchExpressions: [{{key: pool, operator: NotIn, values: [{pool}]}}]}}]");
        let rule = format!("affinity: {{nodeAffinity: {{{REQUIRED}: {{nodeSelectorTerms: {terms}}}}}}},");
        web("", &format!("nodeSelector: {{pool: a}}, {rule}"), "")
    };
    assert_told(&not_in("a"), "", "comes_up", "fails", "");
    assert_told(&not_in("b"), "", "comes_up", "holds", "selector for `pool`");
}

#[test]
fn daemons_of_other_pools_take_no_room() {
    let daemon = |name, system: &str| {
        workload("DaemonSet", name, "", &format!("nodeSelector: {{kubernetes.io/os: {system}}},"), &cpu("3"))
    };
    let cluster = "--nodes 2 --node-size cpu=4";
    assert_told(&(daemon("web", "linux") + &daemon("agent", "windows")), cluster, "comes_up", "holds", "");
    assert_told(&(daemon("web", "linux") + &daemon("agent", "linux")), cluster, "comes_up", "fails", "");
}

#[test]
fn a_workload_is_no_surer_than_the_neighbour_that_it_needs() {
    let beside = affinity("podAffinity", HOST, "app: cache");
    let follower = web("", &beside, &cpu("1"));
    assert_told(&(follower.clone() + &cache("")), "", "comes_up", "holds", "");
    for neighbour in [cache("schedulingGates: [{name: wait}],"), cache("") + &quota("hard: {requests.cpu: 10}")] {
        assert_told(&(follower.clone() + &neighbour), "", "comes_up", "unknown", "`Deployment/cache`");
    }
    let elsewhere = web("", &format!("nodeSelector: {{pool: a}}, {beside}"), "") + &cache("nodeSelector: {pool: b},");
    assert_told(&elsewhere, "", "comes_up", "unknown", "selects other nodes");
}

#[test]
fn a_rule_of_another_workload_can_leave_it_no_node() {
    let node = |name: &str| {
        let labels = format!("{name}, labels: {{rack: {}}}", &name[..1]);
        object("v1", "Node", &labels, "status: {allocatable: {cpu: 4}}")
    };
    let racks = String::from_iter(["a1", "a2", "a3", "a4", "b1", "b2"].map(node));
    let rest = racks + &web("", "", &cpu("1")) + &workload("Deployment", "hog", "replicas: 2,", "", &cpu("3500m"));
    assert_told(&rest, "", "comes_up", "holds", "");
    assert_told(&(rest + &cache(&affinity("podAntiAffinity", "rack", "app: web"))), "", "comes_up", "fails", "");
}

#[test]
fn a_spread_counts_a_lost_pod_until_it_is_evicted() {
    let selector = "labelSelector: {matchLabels: {app: web}}";
    let rule = format!("{{maxSkew: 2, topologyKey: {HOST}, {selector}, whenUnsatisfiable: DoNotSchedule}}");
    // Each node has two pods or more, so none takes another once the lost one counts as empty.
    let text = web("replicas: 9,", &format!("topologySpreadConstraints: [{rule}],"), "") + &nodes(&["4", "4", "4"]);
    let spec = "import \"app.yaml\"
        system Loss {
          use web = `Deployment/web`()
          reachable replaced: web.cluster.is_lost and web.cluster.total(web.Group.current) > 9
        }";
    let files = [("app.yaml", text.as_bytes()), ("loss.orch", spec.as_bytes())];
    let ran = run_among(&files, "check loss.orch --only replaced");
    assert!(ran.out.contains("replaced holds"), "{}{}", ran.out, ran.err);
}

#[test]
fn what_admission_refuses_never_comes_up() {
    let limited = web("", "", "resources: {requests: {cpu: 100m}, limits: {cpu: 1}},");
    let ratio = |most: u32| {
        let spec = format!("spec: {{limits: [{{type: Container, maxLimitRequestRatio: {{cpu: {most}}}}}]}}");
        limited.clone() + &object("v1", "LimitRange", "sizes", &spec)
    };
    let deployments =
        |most: u32| web("", "", "") + &cache("") + &quota(&format!("hard: {{count/deployments.apps: {most}}}"));
    let scope = "scopeSelector: {matchExpressions: [{scopeName: CrossNamespacePodAffinity, operator: Exists}]}";
    let no_crossing = |rule: String| web("", &rule, "") + &quota(&format!("hard: {{pods: 0}}, {scope}"));
    for (refused, admitted) in [
        (ratio(9), ratio(10)),
        (deployments(1), deployments(2)),
        (no_crossing(apart().replace("topologyKey", "namespaces: [other], topologyKey")), no_crossing(apart())),
    ] {
        assert_told(&refused, "", "comes_up", "fails", "");
        assert_told(&admitted, "", "comes_up", "holds", "");
    }
    // The label of a pod's revision is the name with a hash, and a label has at most 63 characters.
    let named = |length| check(&workload("StatefulSet", &"a".repeat(length), "", "", ""), "--only comes_up").code;
    assert_eq!([named(52), named(55)], [0, 1]);
}

#[test]
fn an_autoscaler_that_cannot_scale_up_is_found() {
    let held_back =
        autoscaler(2, 4).replace("minReplicas", "behavior: {scaleUp: {selectPolicy: Disabled}}, minReplicas");
    assert_told(&(web("", "", &cpu("1")) + &held_back), "", "autoscales", "fails", "");
    assert_told(&(web("", "", &cpu("0")) + &autoscaler(2, 4)), "", "autoscales", "fails", "");
}

#[test]
fn what_other_objects_may_do_is_named() {
    let plain = web("replicas: 2,", "", "");
    let job = object("batch/v1", "Job", "migrate", "spec: {template: {metadata: {labels: {app: web}}}}");
    let guarded = object("v1", "Namespace", "default, labels: {pod-security.kubernetes.io/enforce: restricted}", "");
    let daemon = workload("DaemonSet", "agent", "", "", "");
    let by_labels = apart().replace("topologyKey", "namespaceSelector: {matchLabels: {team: a}}, topologyKey");
    for (others, claim, verdict, words) in [
        (job + &budget("maxUnavailable: 1,"), "drain_ends", "unknown", "`Job/migrate`"),
        (guarded, "comes_up", "holds", "`restricted`"),
        (daemon + &quota("hard: {pods: 10}"), "comes_up", "unknown", "give `--nodes`"),
        (cache(&by_labels), "comes_up", "unknown", "`namespaceSelector`"),
    ] {
        assert_told(&(plain.clone() + &others), "", claim, verdict, words);
    }
}
