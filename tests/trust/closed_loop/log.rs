//! Writes a run of the controller as a log of the closed loop's model.

use downbeat::policy::{Action, Observation, Orchestrator};
use downbeat::trust::{Order, Outcome};
use serde_json::{Value as Json, json};

use super::world::World;

/// The steps that have no line. No event of the world is among them, so the model has to explain a run by its constant
/// load alone.
pub const UNLOGGED: [&str; 2] = ["end_hold", "start"];

pub struct Log<'a> {
    orchestrator: &'a Orchestrator,
    pub text: String,
    /// Whether the load has changed, so that trust may be off its average.
    has_shifted: bool,
}

impl<'a> Log<'a> {
    /// Begins a log in which all tasks run, whatever their order.
    pub fn new(orchestrator: &'a Orchestrator, world: &World) -> Self {
        let mut log = Log { orchestrator, text: String::new(), has_shifted: false };
        for name in orchestrator.tasks.iter().map(|task| &task.name) {
            log.line(Some(format!("stray({name})")), json!({ format!("seen[{name}]"): "Running" }));
        }
        log.loads(world, 0..orchestrator.clusters.len(), 0..orchestrator.tasks.len());
        log
    }

    fn line(&mut self, step: Option<String>, state: Json) {
        self.text += &format!("{}\n", json!({ "step": step, "state": state }));
    }

    fn loads(&mut self, world: &World, clusters: impl Iterator<Item = usize>, tasks: impl Iterator<Item = usize>) {
        for cluster in clusters {
            let name = &self.orchestrator.clusters[cluster].name;
            self.line(
                Some(format!("shift_demand({name})")),
                json!({ format!("demand[{name}]"): world.demand(cluster) }),
            );
        }
        for task in tasks {
            let name = &self.orchestrator.tasks[task].name;
            self.line(Some(format!("shift_work({name})")), json!({ format!("work[{name}]"): world.work(task) }));
        }
    }

    /// Records that the world has another load from now on.
    pub fn shift(&mut self, world: &World) {
        self.has_shifted = true;
        self.loads(world, 0..self.orchestrator.clusters.len(), 0..self.orchestrator.tasks.len());
    }

    /// Records that the controller may have forgotten what it has tried for a task.
    pub fn new_trouble(&mut self, task: usize) {
        let name = &self.orchestrator.tasks[task].name;
        let state = json!({ format!("tried[{name}]"): [], format!("was_restarted[{name}]"): false });
        self.line(Some(format!("revise_remedies({name})")), state);
    }

    /// Records an order with what led to it. `world` is as the order leaves it.
    pub fn order(&mut self, order: &Order, world: &World) {
        use Observation::*;
        let Orchestrator { tasks, clusters, rules, .. } = self.orchestrator;
        let task = &tasks[order.task].name;
        let cluster = &clusters[order.cluster].name;
        let monitor = format!("Monitor[{task}]");
        let named = |cases: [(Observation, &'static str); 2], otherwise| {
            cases.into_iter().find(|&(observation, _)| order.observed.has(observation)).map_or(otherwise, |case| case.1)
        };
        if self.has_shifted && !order.observed.has(TrustLevel) {
            self.line(Some("drift".into()), json!({}));
        }
        let seen = json!({
            format!("{monitor}.node_load"): named([(NodeOverloaded, "Overloaded"), (NodeUnderloaded, "Underloaded")], "Normal"),
            format!("{monitor}.task_load"): named([(TaskOverloaded, "Overloaded"), (TaskUnderloaded, "Underloaded")], "Normal"),
            format!("{monitor}.trend"): named([(TrustFell, "Below"), (TrustLevel, "Level")], "Above"),
            format!("{monitor}.is_severe"): order.observed.has(Severe),
            format!("{monitor}.can_migrate"): order.observed.has(CanMigrate),
        });
        self.line(Some(format!("{monitor}.analyse")), seen);
        self.line(Some(format!("rule_{}({task})", order.rule + 1)), json!({}));
        let after = &order.configuration;
        let counts = json!({
            &monitor: "Collecting",
            format!("nodes[{cluster}]"): after.nodes[order.cluster],
            format!("demand[{cluster}]"): world.demand(order.cluster),
            format!("replicas[{task}]"): after.tasks[order.task].replicas,
            format!("work[{task}]"): world.work(order.task),
        });
        let (target, movers) = order.destination.clone().unwrap_or((order.cluster, Vec::new()));
        let target = &clusters[target].name;
        let moved = |mover: usize| {
            let name = &tasks[mover].name;
            let placement = after.tasks[mover];
            json!({ format!("place[{name}]"): clusters[placement.cluster].name, format!("replicas[{name}]"): placement.replicas })
        };
        match (&order.outcome, rules[order.rule].action) {
            (Outcome::Impossible(_), _) => self.line(Some(format!("{monitor}.keep")), json!({})),
            (Outcome::Held(_), _) => self.line(Some(format!("{monitor}.give_up")), json!({})),
            (_, Action::Migrate) => {
                self.line(Some(format!("{monitor}.move({target})")), moved(order.task));
                for &mover in movers.iter().filter(|&&mover| mover != order.task) {
                    self.line(Some(format!("relocate({}, {target})", tasks[mover].name)), moved(mover));
                }
            }
            (_, Action::Redeploy) => self.line(Some(format!("{monitor}.deploy_anew({target})")), moved(order.task)),
            _ => self.line(None, counts),
        }
        if order.outcome == Outcome::Ordered && !movers.is_empty() {
            self.loads(world, 0..clusters.len(), movers.into_iter());
        }
    }
}
