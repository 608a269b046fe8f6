//! Seeded random manifests: some nodes, a workload `web`, and at times others.

use fastrand::Rng;
use serde_json::{Value, json};

pub const HOSTNAME: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

pub struct Generator {
    pub rng: Rng,
    /// How likely a workload is to have each kind of rule, in percent.
    pub rule_odds: u8,
}

pub fn object(version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({ "apiVersion": version, "kind": kind, "metadata": { "name": name }, "spec": spec })
}

impl Generator {
    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn nodes(&mut self, count: usize) -> Vec<Value> {
        let zones = self.rng.usize(1..=3);
        let sizes = [self.pick(&[1, 2, 8]), self.pick(&[2, 4, 8])];
        let node = |number: usize| {
            let taints = if self.chance(8) { json!([{ "key": "db", "effect": "NoSchedule" }]) } else { json!([]) };
            let mut node = object("v1", "Node", &format!("n{number}"), json!({ "taints": taints }));
            let disk = self.pick(&["ssd", "ssd", "hdd"]);
            node["metadata"]["labels"] = json!({ ZONE: format!("z{}", number % zones), "disk": disk });
            let size = json!({ "cpu": self.pick(&sizes), "memory": self.pick(&["2Gi", "8Gi", "8Gi"]) });
            node["status"] = json!({ "allocatable": size });
            node
        };
        (1..=count).map(node).collect()
    }

    fn selector(&mut self, name: &str) -> Value {
        json!({ "matchLabels": if self.chance(25) { json!({ "team": "shop" }) } else { json!({ "app": name }) } })
    }

    fn term(&mut self, name: &str, key: &str) -> Value {
        let keys: &[&str] = if self.chance(25) { &["pod-template-hash"] } else { &[] };
        json!({ "topologyKey": key, "labelSelector": self.selector(name), "matchLabelKeys": keys })
    }

    fn pod(&mut self, name: &str) -> Value {
        let requests =
            json!({ "cpu": self.pick(&["100m", "500m", "700m", "1"]), "memory": self.pick(&["64Mi", "1Gi"]) });
        let mut pod =
            json!({ "containers": [{ "name": "main", "image": "main", "resources": { "requests": requests } }] });
        if self.chance(self.rule_odds / 3) {
            pod["containers"][0]["ports"] = json!([{ "containerPort": 80, "hostPort": 80 }]);
        }
        if self.chance(12) {
            pod["nodeSelector"] = json!({ "disk": "ssd" });
        }
        if self.chance(8) {
            pod["tolerations"] = json!([{ "operator": "Exists" }]);
        }
        if self.chance(self.rule_odds) {
            let key = self.pick(&[HOSTNAME, HOSTNAME, HOSTNAME, ZONE]);
            pod["affinity"]["podAntiAffinity"] = json!({ REQUIRED: [self.term(name, key)] });
        }
        if self.chance(self.rule_odds / 5) {
            let key = self.pick(&[HOSTNAME, ZONE]);
            pod["affinity"]["podAffinity"] = json!({ REQUIRED: [self.term(name, key)] });
        }
        let mut spreads = Vec::new();
        for key in [ZONE, HOSTNAME] {
            let mut spread = self.term(name, key);
            spread["whenUnsatisfiable"] = json!("DoNotSchedule");
            spread["maxSkew"] = json!(self.pick(&[1, 1, 2]));
            spread["minDomains"] = json!(self.pick(&[1, 1, 1, 1, 3]));
            spread["nodeTaintsPolicy"] = json!(self.pick(&["Ignore", "Ignore", "Honor"]));
            spreads.extend(self.chance(self.rule_odds).then_some(spread));
        }
        pod["topologySpreadConstraints"] = json!(spreads);
        pod
    }

    pub fn workload(&mut self, name: &str, replicas: usize) -> Value {
        let kind = self.pick(&["Deployment", "Deployment", "Deployment", "Deployment", "StatefulSet", "DaemonSet"]);
        let template = json!({ "metadata": { "labels": { "app": name, "team": "shop" } }, "spec": self.pod(name) });
        let mut spec =
            json!({ "selector": { "matchLabels": { "app": name } }, "template": template, "replicas": replicas });
        let pace = self.pick(&[json!([1, 0]), json!([0, 1]), json!([0, "50%"]), json!(["50%", 0]), json!([1, 1])]);
        let rolling = json!({ "rollingUpdate": { "maxSurge": pace[0], "maxUnavailable": pace[1] } });
        match kind {
            "Deployment" => {
                spec["strategy"] = self.pick(&[json!({}), json!({ "type": "Recreate" }), rolling.clone(), rolling])
            }
            "StatefulSet" => spec["podManagementPolicy"] = json!(self.pick(&["OrderedReady", "Parallel"])),
            _ => {
                spec["replicas"] = Value::Null;
                spec["updateStrategy"] = if pace == json!([1, 1]) { Value::Null } else { rolling };
            }
        }
        object("apps/v1", kind, name, spec)
    }

    /// Returns a budget, a quota and an autoscaler for `web`, or some of them.
    pub fn policies(&mut self, web: &Value) -> Vec<Value> {
        let key = self.pick(&["minAvailable", "maxUnavailable"]);
        let amount = self.pick(&[json!(1), json!(1), json!(2), json!("50%"), json!("100%")]);
        let budget = json!({ key: amount, "selector": self.selector("web") });
        let quota = json!({ "hard": { "pods": self.rng.usize(3..8) } });
        let most = web["spec"]["replicas"].as_u64().unwrap_or(1);
        let autoscaler = json!({ "scaleTargetRef": { "kind": web["kind"], "name": "web" }, "maxReplicas": most });
        let all = [
            (60, object("policy/v1", "PodDisruptionBudget", "web", budget)),
            (10, object("v1", "ResourceQuota", "team", quota)),
            (15, object("autoscaling/v2", "HorizontalPodAutoscaler", "web", autoscaler)),
        ];
        all.into_iter().filter(|&(odds, _)| self.chance(odds)).map(|(_, object)| object).collect()
    }
}
