//! One case for each rule, with the verdict and the words that it has to give.

use super::*;

fn spread(key: &str, more: &str) -> String {
    let selector = "labelSelector: {matchLabels: {app: web}}";
    format!(
        "topologySpreadConstraints: [{{{more} maxSkew: 1, topologyKey: {key}, whenUnsatisfiable: DoNotSchedule, {selector}}}],"
    )
}

#[test]
fn a_surge_pod_needs_a_place() {
    let anti = web("replicas: 3,", &apart(), "");
    assert_told(&anti, "--nodes 3", "rollout_ends", "fails", "set `spec.strategy.rollingUpdate.maxUnavailable: 1`");
    assert_told(&anti, "--nodes 4", "rollout_ends", "holds", "");
    assert_told(&anti, "", "comes_up", "holds", "it needs 3 nodes");
    assert_told(&anti, "", "rollout_ends", "holds", "it needs 4 nodes");
    assert_told(&anti, "--nodes 2", "comes_up", "fails", "give it 3 nodes");
    assert_told(&anti, "--nodes 2", "rollout_ends", "unknown", "never comes up");
    // A quarter of 4 is 1, so one old pod may go first.
    assert_told(&web("replicas: 4,", &apart(), ""), "--nodes 4", "rollout_ends", "holds", "");
    assert_told(&web("replicas: 40,", &apart(), ""), "", "survives_node_loss", "holds", "it needs 41 nodes");
    let port = web("replicas: 2,", "hostNetwork: true,", "ports: [{containerPort: 80}],");
    assert_told(&port, "--nodes 2", "rollout_ends", "fails", "host port 80");
    assert_told(&web("", "", &cpu("3")), "--nodes 1 --node-size cpu=4", "rollout_ends", "fails", "insufficient `cpu`");
    let in_zones = web("replicas: 3,", &affinity("podAntiAffinity", ZONE, "app: web"), "");
    assert_told(&in_zones, "--zones 3", "rollout_ends", "fails", "pod anti-affinity");
    assert_told(&in_zones, "--nodes 4", "rollout_ends", "holds", "of its own");
}

#[test]
fn requests_are_counted_as_the_scheduler_does() {
    let sidecar = format!("{{{} name: a, image: a, restartPolicy: Always}}", cpu("1"));
    let init = format!("{{{} name: b, image: b}}", cpu("3"));
    let limits =
        |spec: &str| object("v1", "LimitRange", "team", &format!("spec: {{limits: [{{type: Container, {spec}}}]}}"));
    for (text, verdict) in [
        (web("", &format!("initContainers: [{sidecar}, {init}],"), &cpu("1")), "fails"),
        (web("", &format!("initContainers: [{init}, {sidecar}],"), &cpu("1")), "holds"),
        (web("replicas: 2,", "", "resources: {limits: {cpu: 2}},"), "fails"),
        (web("replicas: 2,", &cpu("2"), &cpu("1")), "fails"),
        (web("replicas: 2,", "", &cpu("1.5")), "holds"),
        (web("replicas: 2,", "", &cpu("15001e-4")), "fails"),
        (web("", "", "resources: {limits: {example.org/gpu: 1}},"), "fails"),
        (web("", "", "") + &limits("default: {cpu: 4}"), "fails"),
        (web("", "", &cpu("2")) + &limits("default: {cpu: 1}"), "fails"),
        (web("", "", &cpu("1")) + &limits("min: {cpu: 2}"), "fails"),
        (web("", "", "") + &limits("max: {cpu: 2}"), "holds"),
    ] {
        assert_told(&(text + &nodes(&["3"])), "", "comes_up", verdict, "");
    }
}

#[test]
fn a_quota_counts_all_workloads_of_its_namespace() {
    let quota = |spec: &str| object("v1", "ResourceQuota", "team", &format!("spec: {{{spec}}}"));
    let both = web("replicas: 2,", "", &cpu("1")) + &workload("Deployment", "batch", "", "", &cpu("1"));
    assert_told(&(both.clone() + &quota("hard: {cpu: 3}")), "", "rollout_ends", "fails", "room for 2 of its pods");
    assert_told(&(both.clone() + &quota("hard: {cpu: 4}")), "", "rollout_ends", "holds", "");
    assert_told(&(both.clone() + &quota("hard: {pods: 2}")), "", "comes_up", "fails", "set `spec.hard.pods: 4`");
    assert_told(&(both.clone() + &quota("hard: {pods: 1}, scopes: [BestEffort]")), "", "comes_up", "holds", "");
    assert_told(&(both + &quota("hard: {limits.memory: 1Gi}")), "", "comes_up", "fails", "to set `limits.memory`");
}

#[test]
fn a_budget_can_block_a_drain() {
    let two = web("replicas: 2,", "", "");
    for (spec, verdict) in [
        ("minAvailable: 2,", "fails"),
        ("minAvailable: 51%,", "fails"),
        ("", "fails"),
        ("maxUnavailable: 1%,", "holds"),
    ] {
        assert_told(&(two.clone() + &budget(spec)), "", "drain_ends", verdict, "");
    }
    let generous = two.clone() + &budget("maxUnavailable: 100%,");
    assert_told(&generous, "", "drain_ends_if_unready", "fails", "AlwaysAllow");
    assert_told(&generous, "", "serves_in_drain", "fails", "its budget allows that");
    let twice =
        generous + &object("policy/v1", "PodDisruptionBudget", "all", "spec: {maxUnavailable: 9, selector: {}}");
    assert_told(&twice, "", "drain_ends", "fails", "remove `PodDisruptionBudget/all`");
    assert_told(&twice.replace("policy/v1\n", "policy/v1beta1\n"), "", "drain_ends", "holds", "");
    // The pods of another workload can be what the budget needs.
    let shared =
        web("", "", "") + &object("policy/v1", "PodDisruptionBudget", "all", "spec: {minAvailable: 1, selector: {}}");
    assert_told(&shared, "", "drain_ends", "fails", "");
    assert_told(&(shared + &workload("Deployment", "batch", "", "", "")), "", "drain_ends", "holds", "");
}

#[test]
fn a_closed_node_still_counts_in_a_spread() {
    let spread_out = |more| web("replicas: 6,", &spread(HOST, more), "") + &budget("maxUnavailable: 1,");
    assert_told(&spread_out(""), "--nodes 3", "drain_ends", "fails", "a cordoned node still counts");
    assert_told(&spread_out(""), "--nodes 3", "survives_node_loss", "fails", "nodeTaintsPolicy: Honor");
    assert_told(&spread_out("nodeTaintsPolicy: Honor,"), "--nodes 3", "survives_node_loss", "holds", "");
    let by_zone = web("replicas: 30,", &spread(ZONE, ""), "");
    assert_told(&by_zone, "--nodes 12 --zones 3", "survives_node_loss", "holds", "");
    assert_told(&by_zone, "--nodes 12 --zones 3", "survives_zone_loss", "fails", "a lost node still counts");
}

#[test]
fn other_workloads_can_take_the_room() {
    let crowded = nodes(&["1", "1", "1"]) + &workload("Deployment", "batch", "replicas: 2,", "", &cpu("500m"));
    assert_told(&(crowded.clone() + &web("", "", &cpu("600m"))), "", "rollout_ends", "fails", "depending on where");
    let class = object("scheduling.k8s.io/v1", "PriorityClass", "high", "value: 10");
    let preempting = crowded + &web("", "priorityClassName: high,", &cpu("600m")) + &class;
    assert_told(&preempting, "", "rollout_ends", "holds", "");
    assert_told(&(preempting + "preemptionPolicy: Never"), "", "rollout_ends", "fails", "");
    let daemons = nodes(&["1"]) + &workload("DaemonSet", "logs", "", "", &cpu("500m")) + &web("", "", &cpu("600m"));
    assert_told(&daemons, "", "comes_up", "fails", "insufficient `cpu`");
    // These are too many for one model. They fit, but may leave no node with 2 CPUs.
    let many: String =
        (0..20).map(|number| workload("Deployment", &format!("w{number}"), "", "", &cpu("500m"))).collect();
    assert_told(
        &(many.clone() + &web("", "", &cpu("2"))),
        "--nodes 4 --node-size cpu=4",
        "comes_up",
        "unknown",
        "may take the room",
    );
    assert_told(&(many + &web("", "", &cpu("2"))), "--nodes 9 --node-size cpu=4", "rollout_ends", "holds", "");
}

#[test]
fn each_controller_has_its_own_rollout() {
    assert_told(
        &web("replicas: 3, strategy: {type: Recreate},", "", ""),
        "",
        "serves_in_rollout",
        "fails",
        "`Recreate`",
    );
    let stateful = |spec| workload("StatefulSet", "web", spec, "", "");
    assert_told(&stateful("replicas: 3,"), "", "rollback_recovers", "fails", "podManagementPolicy: Parallel");
    assert_told(&stateful("replicas: 3,"), "", "survives_node_loss", "fails", "once the Node is deleted");
    assert_told(&stateful(""), "", "serves_in_rollout", "fails", "its only pod");
    assert_told(
        &stateful("updateStrategy: {rollingUpdate: {partition: 1}},"),
        "",
        "rollout_ends",
        "unknown",
        "`partition`",
    );
    let surge = "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},";
    let daemon = workload("DaemonSet", "web", surge, "", "ports: [{containerPort: 80, hostPort: 80}],");
    assert_told(&daemon, "--nodes 500", "rollout_ends", "fails", "maxSurge: 0");
    let old_default = web("", "", "").replace("apps/v1", "extensions/v1beta1");
    assert_told(&old_default, "", "serves_in_rollout", "fails", "");
}

#[test]
fn an_autoscaler_can_set_any_size() {
    let scaled = web("", &apart(), &cpu("1")) + &autoscaler(2, 9);
    assert_told(&scaled, "--nodes 3", "comes_up", "holds", "");
    assert_told(&scaled, "--nodes 3", "rollout_ends", "fails", "at 3 replicas");
    assert_told(&scaled, "--nodes 3", "autoscales", "fails", "reach 4 replicas");
    assert_told(&scaled, "", "autoscales", "holds", "it needs 9 nodes");
    assert_told(
        &(web("replicas: 2,", "", &cpu("1")) + &autoscaler(2, 9)),
        "",
        "autoscales",
        "fails",
        "remove `spec.replicas`",
    );
    assert_told(&(web("", "", "") + &autoscaler(2, 9)), "", "autoscales", "fails", "no request for `cpu`");
}

#[test]
fn what_is_not_modelled_is_named() {
    let mount = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],";
    let claim = object("v1", "PersistentVolumeClaim", "data", "spec: {accessModes: [ReadWriteOnce]}");
    let scaler = object("keda.sh/v1alpha1", "ScaledObject", "load", "spec: {scaleTargetRef: {name: web}}");
    let elsewhere = budget("maxUnavailable: 0,").replace("{name: web}", "{name: web, namespace: shop}");
    for (text, verdict, words) in [
        (web("", "schedulerName: gang,", ""), "unknown", "custom scheduler"),
        (web("", mount, "") + &claim, "unknown", "ReadWriteOnce"),
        (web("strategy: {type: Recreate},", mount, "") + &claim, "holds", ""),
        (web("", mount, ""), "holds", "ReadWriteOnce"),
        (web("", &affinity("podAffinity", HOST, "app: db"), ""), "unknown", "do not have"),
        (web("", "priorityClassName: high,", "") + &nodes(&["1"]), "unknown", "`PriorityClass/high`"),
        (web("paused: true,", "", ""), "unknown", "paused"),
        (web("", "", "") + &scaler, "holds", "`ScaledObject/load`"),
        (web("", "", "") + &elsewhere, "holds", "another namespace"),
    ] {
        assert_told(&text, "", "rollout_ends", verdict, words);
    }
}
