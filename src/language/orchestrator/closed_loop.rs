//! Builds the system that closes the loop around an orchestrator's policy: an instance of the module in
//! `std:orchestrator`, and an action for each rule.

use hashbrown::HashSet;

use crate::language::build::{Argument, At, Expr, Item};
use crate::policy::{Condition, Orchestrator, Qos, Rule, Task};

const MODULE: &str = "ClosedLoop";

/// Returns the greatest count at which a load that is too high can be too low once one more node or replica shares it.
fn narrow_up_to(orchestrator: &Orchestrator) -> usize {
    let Orchestrator { qos, clusters, tasks, .. } = orchestrator;
    let most_replicas = tasks.iter().filter_map(|task| Some(*task.replicas.as_ref()?.end()));
    let most = clusters.iter().map(|cluster| cluster.most_nodes).chain(most_replicas).max().unwrap_or(1);
    let is_narrow = |count: usize| qos.iter().any(|qos| qos.low * (count + 1) as f64 > qos.high * count as f64);
    (1..=most).rfind(|&count| is_narrow(count)).unwrap_or(0)
}

/// Builds the closed loop of one orchestrator.
struct Builder<'a> {
    orchestrator: &'a Orchestrator,
    at: At,
    /// The user's names. What is built has to avoid them, and they hide the module's.
    taken: HashSet<&'a str>,
}

impl Builder<'_> {
    /// Returns `word`, with underscores appended until it differs from all of the user's names.
    fn fresh(&self, word: &str) -> String {
        let mut name = word.to_owned();
        while self.taken.contains(name.as_str()) {
            name.push('_');
        }
        name
    }

    /// Refers to a name that the module declares.
    fn of_module(&self, name: &str) -> Expr {
        if self.taken.contains(name) { self.at.member(&self.fresh(MODULE), name) } else { self.at.name(name) }
    }

    /// Refers to the task that a rule is tried on.
    fn task(&self) -> Expr {
        self.at.name(&self.fresh("t"))
    }

    fn monitor(&self) -> Expr {
        self.at.element(self.of_module("Monitor"), self.task())
    }

    fn tasks(&self, indices: impl IntoIterator<Item = usize>) -> Expr {
        self.at.set(indices.into_iter().map(|task| self.at.name(&self.orchestrator.tasks[task].name)))
    }

    fn arguments(&self, known_faults: &[String]) -> impl Iterator<Item = Argument> {
        let Builder { orchestrator, at, .. } = *self;
        let Orchestrator { qos, clusters, tasks, .. } = orchestrator;
        let count = |count: usize| at.int(count as i64);
        let by_task =
            |entry: &dyn Fn(usize, &Task) -> Expr| at.list((0..).zip(tasks).map(|(index, task)| entry(index, task)));
        let most_replicas =
            |task| at.list((0..clusters.len()).map(|cluster| count(*orchestrator.replicas(task, cluster).end())));
        let arguments = [
            ("Task", at.name(&self.fresh("Task"))),
            ("Cluster", at.name(&self.fresh("Cluster"))),
            ("FIRST_PLACE", by_task(&|_, task| at.name(&clusters[task.cluster].name))),
            ("FIRST_NODES", at.list(clusters.iter().map(|cluster| count(cluster.nodes)))),
            ("MOST_NODES", at.list(clusters.iter().map(|cluster| count(cluster.most_nodes)))),
            ("LEAST_REPLICAS", by_task(&|index, task| count(*orchestrator.replicas(index, task.cluster).start()))),
            ("MOST_REPLICAS", by_task(&|index, _| most_replicas(index))),
            ("SCALABLE", by_task(&|_, task| at.bool(task.is_scalable))),
            ("PINNED", by_task(&|_, task| at.bool(task.is_pinned))),
            ("DEPENDANTS", by_task(&|index, _| self.tasks(orchestrator.dependants(index)))),
            ("HAS_FLOOR", at.bool(qos.iter().any(Qos::has_floor))),
            ("NARROW_UP_TO", count(narrow_up_to(orchestrator))),
            ("HAS_LOW_PRIORITY", at.bool(qos.iter().any(|qos| !qos.is_high_priority))),
            ("READS_PROGRESS", at.bool(orchestrator.progress.is_some())),
            ("READS_FAILURES", at.bool(orchestrator.failures.is_some())),
            ("KNOWN_FAULTS", at.set(known_faults.iter().map(|claim| self.of_module(claim)))),
        ];
        arguments.into_iter().map(move |(parameter, value)| at.argument(parameter, value))
    }

    fn condition(&self, condition: &Condition) -> Expr {
        let at = self.at;
        let part = |part: &Condition| crate::stack::grow(|| self.condition(part));
        match condition {
            Condition::Constant(value) => at.bool(*value),
            Condition::Is(observation) => at.inside(self.monitor(), observation.name(), None),
            Condition::Not(inner) => at.not(part(inner)),
            Condition::And(parts) => at.and(parts.iter().map(part)),
            Condition::Or(parts) => at.or(parts.iter().map(part)),
            Condition::Same(sides) => at.equal(part(&sides[0]), part(&sides[1])),
            Condition::If(parts) => at.if_then_else(part(&parts[0]), part(&parts[1]), part(&parts[2])),
        }
    }

    /// Builds the number of the first rule that holds of the task, counting from 1. It is 0 if none does.
    fn first_rule(&self) -> Expr {
        let at = self.at;
        let case = |otherwise, (index, rule): (usize, &Rule)| {
            let is_for_task = rule.tasks.as_ref().map(|tasks| at.is_in(self.task(), self.tasks(tasks.iter().copied())));
            let holds = at.and(is_for_task.into_iter().chain([self.condition(&rule.condition)]));
            at.if_then_else(holds, at.int(index as i64 + 1), otherwise)
        };
        self.orchestrator.rules.iter().enumerate().rev().fold(at.int(0), case)
    }

    /// Builds the action by which the rule with this number decides. A note that it never does is reported `at` it.
    fn decision(&self, at: At, name: &str, number: i64, action: &str) -> Item {
        let is_first = at.equal(at.call(&self.fresh("first_rule"), [self.task()]), at.int(number));
        let guard = at.and([at.is(self.monitor(), "Deciding"), is_first]);
        let call = at.inside(self.monitor(), "decide", Some(vec![self.of_module(action)]));
        at.action(name, (&self.fresh("t"), &self.fresh("Task")), guard, call)
    }
}

/// Returns the items of the system. `known_faults` are the built-in claims that are expected to fail, and `taken` holds
/// the names that the file declares.
pub fn items(orchestrator: &Orchestrator, known_faults: &[String], taken: &[String]) -> Vec<Item> {
    let at = At(orchestrator.span);
    let tasks = orchestrator.tasks.iter().map(|task| &task.name);
    let clusters = orchestrator.clusters.iter().map(|cluster| &cluster.name);
    let taken = taken.iter().chain(tasks.clone()).chain(clusters.clone()).map(String::as_str).collect();
    let builder = Builder { orchestrator, at, taken };
    let mut items = vec![
        at.enumeration(&builder.fresh("Task"), tasks),
        at.enumeration(&builder.fresh("Cluster"), clusters),
        at.open_instance(&builder.fresh(MODULE), MODULE, builder.arguments(known_faults)),
        at.definition(
            &builder.fresh("first_rule"),
            &[(&builder.fresh("t"), &builder.fresh("Task"))],
            builder.first_rule(),
        ),
    ];
    for (number, rule) in (1..).zip(&orchestrator.rules) {
        items.push(builder.decision(At(rule.span), &format!("rule_{number}"), number, rule.action.name()));
    }
    items.push(builder.decision(at, "no_rule", 0, "nothing"));
    items
}
