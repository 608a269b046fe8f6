//! A simulated deployment under a constant load, which carries out a controller's orders and gives it samples.

use downbeat::policy::Orchestrator;
use downbeat::trust::{Configuration, Recorder, Sample, time};

/// A metric's value as a part that more capacity does not lessen, and a part that is shared.
#[derive(Clone, Copy, Debug, Default)]
struct Amount {
    fixed: f64,
    shared: f64,
}

impl Amount {
    /// Loads spread over several orders of magnitude, so that each count has some on either side of each threshold.
    fn random(rng: &mut fastrand::Rng, high: f64) -> Self {
        let fixed = if rng.u8(..6) == 0 { high * 1.3 * rng.f64() } else { 0.0 };
        Amount { fixed, shared: high * 0.05 * 100f64.powf(rng.f64()) }
    }
}

#[derive(Debug)]
pub struct World<'a> {
    orchestrator: &'a Orchestrator,
    pub configuration: Configuration,
    /// For each metric, the load of others on each cluster.
    background: Vec<Vec<Amount>>,
    /// For each metric, what each task brings to its cluster's nodes, and what its own replicas bear.
    brought: Vec<Vec<Amount>>,
    borne: Vec<Vec<Amount>>,
    /// How much harder each cluster is on a task.
    harshness: Vec<f64>,
    /// The share of the first node's load that the other nodes have.
    evenness: f64,
}

impl<'a> World<'a> {
    pub fn random(rng: &mut fastrand::Rng, orchestrator: &'a Orchestrator, configuration: Configuration) -> Self {
        let Orchestrator { qos, clusters, tasks, .. } = orchestrator;
        let mut amounts = |count: usize, scale: f64| {
            Vec::from_iter(qos.iter().map(|qos| (0..count).map(|_| Amount::random(rng, qos.high * scale)).collect()))
        };
        World {
            orchestrator,
            configuration,
            background: amounts(clusters.len(), 0.4),
            brought: amounts(tasks.len(), 0.3),
            borne: amounts(tasks.len(), 1.0),
            harshness: clusters.iter().map(|_| [1.0, 1.0, 0.5, 2.0][rng.usize(..4)]).collect(),
            evenness: [1.0, 1.0, 0.3][rng.usize(..3)],
        }
    }

    /// The value of each metric on the busiest node of a cluster.
    fn on_nodes(&self, cluster: usize) -> Vec<f64> {
        let value = |(background, brought): (&Vec<Amount>, &Vec<Amount>)| {
            let here =
                brought.iter().zip(&self.configuration.tasks).filter(|(_, placement)| placement.cluster == cluster);
            let amounts = here.map(|(amount, _)| amount).chain([&background[cluster]]);
            amounts.map(|amount| amount.fixed + amount.shared / self.configuration.nodes[cluster] as f64).sum()
        };
        self.background.iter().zip(&self.brought).map(value).collect()
    }

    fn on_replicas(&self, task: usize) -> Vec<f64> {
        let placement = self.configuration.tasks[task];
        let value = |borne: &Vec<Amount>| borne[task].fixed + borne[task].shared / placement.replicas as f64;
        self.borne.iter().map(|borne| value(borne) * self.harshness[placement.cluster]).collect()
    }

    /// Names a load as the model does. It is too low only if one fewer could share the metrics that have no floor.
    fn load(&self, values: Vec<f64>, count: usize) -> &'static str {
        let metrics = || self.orchestrator.qos.iter().zip(&values);
        let leaves_room = |(qos, &value): (&downbeat::policy::Qos, &f64)| match qos.low > 0.0 {
            true => value < qos.low,
            false => value * count as f64 <= qos.high * (count - 1) as f64,
        };
        match metrics().any(|(qos, &value)| value > qos.high) {
            true => "Overloaded",
            false if metrics().any(|(qos, _)| qos.low > 0.0) && metrics().all(leaves_room) => "Underloaded",
            false => "Normal",
        }
    }

    pub fn demand(&self, cluster: usize) -> &'static str {
        self.load(self.on_nodes(cluster), self.configuration.nodes[cluster])
    }

    pub fn work(&self, task: usize) -> &'static str {
        self.load(self.on_replicas(task), self.configuration.tasks[task].replicas)
    }

    /// The node of each of a task's replicas. Only the first task has to be on the busiest.
    fn hosts(&self, task: usize) -> impl Iterator<Item = usize> {
        let placement = self.configuration.tasks[task];
        (0..placement.replicas).map(move |replica| (task + replica) % self.configuration.nodes[placement.cluster])
    }

    fn share(&self, node: usize) -> f64 {
        if node == 0 { 1.0 } else { self.evenness }
    }

    pub fn has_overloaded_host(&self, task: usize) -> bool {
        let values = self.on_nodes(self.configuration.tasks[task].cluster);
        let is_over =
            |node| self.orchestrator.qos.iter().zip(&values).any(|(qos, value)| value * self.share(node) > qos.high);
        self.hosts(task).any(is_over)
    }

    /// Gives the recorder a sample of every series.
    pub fn report(&self, second: usize, recorder: &mut Recorder) {
        let Orchestrator { qos, clusters, tasks, .. } = self.orchestrator;
        let mut add = |cluster: usize, node: usize, task: &str, replica: usize, values: &[f64], share: f64| {
            for (qos, value) in qos.iter().zip(values) {
                let node = node.to_string();
                let names = [&clusters[cluster].name, &node, task, &qos.name].map(str::as_bytes);
                let sample = Sample { time: second as i64 * time::SECOND, names, value: value * share };
                recorder.add_from(replica.to_string().as_bytes(), sample).unwrap();
            }
        };
        for (cluster, &nodes) in self.configuration.nodes.iter().enumerate() {
            (0..nodes).for_each(|node| add(cluster, node, "", 0, &self.on_nodes(cluster), self.share(node)));
        }
        for (task, placement) in self.configuration.tasks.iter().enumerate() {
            for (replica, node) in self.hosts(task).enumerate() {
                add(placement.cluster, node, &tasks[task].name, replica, &self.on_replicas(task), 1.0);
            }
        }
    }
}
