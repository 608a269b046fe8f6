//! Renders the output of `trust`: each window's trust scores and the actions that the rules order, as text and as JSON,
//! and the resulting configuration as YAML.

use std::fmt::Write;

use serde_json::{Value as Json, json};

use crate::policy::{Action, Orchestrator};
use crate::trust::{
    Breakdown, Configuration, Cycle, History, Order, Outcome, Record, Scores, SeriesKey, Violation, message_sizes, time,
};

/// The most violations and gaps that are listed in text for one window or one order.
const LINES_SHOWN: usize = 12;

/// Renders the results for one orchestrator, which gives names to their task, cluster, metric and rule indices.
#[derive(Clone, Copy)]
pub struct Wording<'a>(
    /// The orchestrator that the results belong to.
    pub &'a Orchestrator,
);

/// Converts a time to seconds, as an integer if it is a whole number of them.
fn seconds(time: time::Micros) -> Json {
    if time % time::SECOND == 0 { (time / time::SECOND).into() } else { time::to_seconds(time).into() }
}

fn score(score: Option<f64>) -> String {
    score.map_or("no data".into(), |score| format!("{score:.3}"))
}

impl Wording<'_> {
    fn task(&self, task: usize) -> &str {
        &self.0.tasks[task].name
    }

    fn cluster(&self, cluster: usize) -> &str {
        &self.0.clusters[cluster].name
    }

    fn subject_text(&self, SeriesKey { task, cluster, node, metric }: &SeriesKey) -> String {
        let task = task.map_or(String::new(), |task| format!("{} on ", self.task(task)));
        format!("{} of {task}{}/{}", self.0.qos[*metric].name, self.cluster(*cluster), node.escape_debug())
    }

    /// Says which metric left its range, where, and past which bound.
    pub(super) fn violation_text(&self, Violation { subject, value, is_above, .. }: &Violation) -> String {
        let qos = &self.0.qos[subject.metric];
        let subject = self.subject_text(subject);
        if *is_above {
            format!("{subject} is {value:.2}, above {}", qos.high)
        } else {
            format!("{subject} is {value:.2}, below {}", qos.low)
        }
    }

    fn breakdown_text(&self, Breakdown { task, failures, .. }: &Breakdown) -> String {
        match failures.zip(self.0.failures.as_ref()) {
            Some((count, limit)) => {
                format!("{} has failed {count} times in {} s, above {}", self.task(*task), limit.period, limit.most)
            }
            None => format!("{} is gone", self.task(*task)),
        }
    }

    /// Describes an action and the rule that called for it. If it was ordered, the violations and the trust behind it
    /// follow.
    pub(super) fn order_text(&self, scores: &Scores, order: &Order) -> String {
        let rule = &self.0.rules[order.rule];
        let cluster = self.cluster(order.cluster);
        let after = &order.configuration;
        let effect = match (&order.outcome, &order.destination, rule.action) {
            (Outcome::Held(why), ..) => format!("is held: {why}"),
            (Outcome::Impossible(why), ..) => format!("is not possible: {why}"),
            (Outcome::Failed(why), ..) => format!("failed: {why}"),
            (Outcome::Undone(why), ..) => format!("failed, and is undone: {why}"),
            (_, Some((to, movers)), _) => {
                format!(
                    "moves {} to {}",
                    movers.iter().map(|&task| self.task(task)).collect::<Vec<_>>().join(", "),
                    self.cluster(*to)
                )
            }
            (.., Action::AddNode | Action::RemoveNode) => {
                let node = order.node.as_ref().map_or(String::new(), |node| format!(" ({node})"));
                format!("takes the nodes of {cluster} to {}{node}", after.nodes[order.cluster])
            }
            (.., Action::Redeploy) => format!("on {cluster}, since there is no better place"),
            _ => format!("takes its replicas to {}", after.tasks[order.task].replicas),
        };
        let mut text = format!(
            "  {}: {} {effect}\n      by rule {}: {rule}\n",
            self.task(order.task),
            rule.action.name(),
            order.rule + 1
        );
        if order.outcome == Outcome::Ordered {
            order
                .violations
                .iter()
                .take(LINES_SHOWN)
                .for_each(|violation| _ = writeln!(text, "      {}", self.violation_text(violation)));
            let trust = scores.tasks[order.task].zip(order.average_trust);
            trust.into_iter().for_each(|(now, average)| {
                _ = writeln!(text, "      its trust is {now:.3}, and was {average:.3} on average")
            });
        }
        text
    }

    /// Renders the line that opens the report, with the window's length and the sizes of the monitoring messages.
    pub fn heading(&self, configuration: &Configuration) -> String {
        let nodes = configuration.nodes.iter().sum();
        let sizes = message_sizes(self.0, nodes, 0);
        let Orchestrator { name, window, .. } = self.0;
        format!(
            "{name}: windows of {window} s. A request takes {} bytes, a reply {} and one for each violation, and the replies of {nodes} nodes {}.\n",
            sizes.request, sizes.reply, sizes.all_replies
        )
    }

    /// Renders one window: the trust of each task, cluster and node, then the violations and gaps, then the actions.
    pub fn cycle_text(&self, Cycle { scores, decision, silent, breakdowns, orders, .. }: &Cycle) -> String {
        let mut text =
            format!("\n{}: workflow {}, decision {decision}\n", time::shown(scores.start), score(scores.workflow));
        let width = self.0.tasks.iter().map(|task| task.name.chars().count()).max().unwrap_or(0);
        for (task, trust) in
            scores.tasks.iter().enumerate().filter(|(task, trust)| trust.is_some() || silent.contains(task))
        {
            _ = write!(text, "  {:width$}  {}", self.task(task), score(*trust));
            for &(_, cluster, trust) in scores.aggregated.iter().filter(|entry| entry.0 == task) {
                let locals = scores.local.iter().filter(|local| (local.task, local.cluster) == (task, cluster));
                let locals: Vec<String> =
                    locals.map(|local| format!("{} {:.3}", local.node.escape_debug(), local.score)).collect();
                _ = write!(text, "  {} {trust:.3} ({})", self.cluster(cluster), locals.join(", "));
            }
            text.push('\n');
        }
        let severity = |is_severe: bool| if is_severe { "severe" } else { "moderate" };
        for breakdown in breakdowns {
            _ = writeln!(text, "  {}: {}", severity(breakdown.is_severe), self.breakdown_text(breakdown));
        }
        let violations = scores
            .violations
            .iter()
            .map(|violation| format!("{}: {}", severity(violation.is_severe), self.violation_text(violation)));
        let gaps = scores.gaps.iter().map(|gap| {
            format!("gap: no {}{}", if gap.has_stopped { "new " } else { "" }, self.subject_text(&gap.subject))
        });
        let partial =
            scores.partial.iter().map(|&metric| format!("gap: {} is known only in part", self.0.qos[metric].name));
        let gaps = partial.chain(gaps);
        let more = (scores.violations.len() + scores.partial.len() + scores.gaps.len())
            .checked_sub(LINES_SHOWN + 1)
            .map(|more| format!("and {} more", more + 1));
        violations.chain(gaps).take(LINES_SHOWN).chain(more).for_each(|line| _ = writeln!(text, "  {line}"));
        text + &orders.iter().map(|order| self.order_text(scores, order)).collect::<String>()
    }

    fn subject_json(&self, SeriesKey { task, cluster, node, metric }: &SeriesKey) -> Json {
        json!({ "cluster": self.cluster(*cluster), "node": **node, "task": task.map(|task| self.task(task)), "metric": self.0.qos[*metric].name })
    }

    fn violation_json(&self, violation: &Violation) -> Json {
        let mut json = self.subject_json(&violation.subject);
        let qos = &self.0.qos[violation.subject.metric];
        (json["value"], json["within"], json["severe"]) =
            (violation.value.into(), json!([qos.low, qos.high]), violation.is_severe.into());
        json
    }

    /// Returns a breakdown in the form of a violation, of the metric `failures` or `replicas`.
    fn breakdown_json(
        &self,
        &Breakdown { task, failures, is_severe }: &Breakdown,
        configuration: &Configuration,
    ) -> Json {
        let cluster = configuration.tasks[task].cluster;
        let replicas = self.0.replicas(task, cluster);
        let (metric, value, within) = match failures.zip(self.0.failures.as_ref()) {
            Some((count, limit)) => ("failures", count, json!([0.0, limit.most])),
            None => ("replicas", 0.0, json!([replicas.start(), replicas.end()])),
        };
        json!({
            "cluster": self.cluster(cluster),
            "node": null,
            "task": self.task(task),
            "metric": metric,
            "value": value,
            "within": within,
            "severe": is_severe,
        })
    }

    /// Returns an action as JSON, with its status, its rule and the observations behind it. `scores` are those of its
    /// window.
    pub fn order_json(&self, scores: &Scores, order: &Order) -> Json {
        let rule = &self.0.rules[order.rule];
        let after = &order.configuration;
        let (status, reason) = match &order.outcome {
            Outcome::Ordered => ("ordered", None),
            Outcome::Held(why) => ("held", Some(why)),
            Outcome::Impossible(why) => ("impossible", Some(why)),
            Outcome::Failed(why) | Outcome::Undone(why) => ("failed", Some(why)),
        };
        json!({
            "start": seconds(scores.start),
            "task": self.task(order.task),
            "action": rule.action.name(),
            "status": status,
            "reason": reason,
            "cluster": self.cluster(order.cluster),
            "nodes": after.nodes[order.cluster],
            "node": order.node,
            "replicas": after.tasks[order.task].replicas,
            "to": order.destination.as_ref().map(|(cluster, _)| self.cluster(*cluster)),
            "moves": order.destination.iter().flat_map(|(_, movers)| movers).map(|&task| self.task(task)).collect::<Json>(),
            "rule": order.rule + 1,
            "condition": rule.condition.text(),
            "observed": order.observed.names().collect::<Json>(),
            "violations": order.violations.iter().map(|violation| self.violation_json(violation)).collect::<Json>(),
            "trust": scores.tasks[order.task],
            "average_trust": order.average_trust,
        })
    }

    /// Returns one window's scores, violations, gaps and actions as JSON.
    pub fn cycle_json(
        &self,
        Cycle { scores, decision, silent, breakdowns, failure_rates, orders }: &Cycle,
        configuration: &Configuration,
    ) -> Json {
        let sizes = message_sizes(self.0, configuration.nodes.iter().sum(), scores.violations.len());
        let mut tasks = json!({});
        let mut clusters = json!({});
        let mut nodes = json!({});
        scores
            .tasks
            .iter()
            .enumerate()
            .filter(|(_, trust)| trust.is_some())
            .for_each(|(task, &trust)| tasks[self.task(task)] = trust.into());
        scores
            .aggregated
            .iter()
            .for_each(|&(task, cluster, trust)| clusters[self.task(task)][self.cluster(cluster)] = trust.into());
        scores.local.iter().for_each(|local| {
            nodes[self.task(local.task)][self.cluster(local.cluster)][&*local.node] = local.score.into()
        });
        let partial = scores.partial.iter().map(|&metric| json!({ "metric": self.0.qos[metric].name }));
        let gaps = scores.gaps.iter().map(|gap| self.subject_json(&gap.subject)).chain(partial);
        let (ordered, withheld): (Vec<_>, Vec<_>) = orders.iter().partition(|order| order.outcome == Outcome::Ordered);
        let [actions, withheld] =
            [ordered, withheld].map(|group| group.into_iter().map(|order| self.order_json(scores, order)).collect());
        let violations = scores.violations.iter().map(|violation| self.violation_json(violation));
        let breakdowns = breakdowns.iter().map(|breakdown| self.breakdown_json(breakdown, configuration));
        // This moves the parts in, where `json!` would copy them.
        Json::from_iter([
            ("format", 1.into()),
            ("start", seconds(scores.start)),
            ("workflow", scores.workflow.into()),
            ("tasks", tasks),
            ("clusters", clusters),
            ("nodes", nodes),
            ("violations", violations.chain(breakdowns).collect()),
            ("failure_rates", (0..).zip(failure_rates).map(|(task, &rate)| (self.task(task), rate)).collect()),
            ("gaps", gaps.chain(silent.iter().map(|&task| json!({ "task": self.task(task) }))).collect()),
            ("decision", (*decision).into()),
            ("actions", actions),
            ("withheld", withheld),
            (
                "message_bytes",
                json!({ "request": sizes.request, "reply": sizes.reply, "all_replies": sizes.all_replies }),
            ),
        ])
    }

    /// Renders each cluster's number of nodes and each task's cluster and replicas as YAML. Names are quoted as JSON
    /// strings, which are valid in YAML too.
    pub fn configuration_yaml(&self, Configuration { nodes, tasks }: &Configuration) -> String {
        let mut text = "clusters:\n".to_owned();
        nodes
            .iter()
            .enumerate()
            .for_each(|(cluster, nodes)| _ = writeln!(text, "  {}: {{nodes: {nodes}}}", json!(self.cluster(cluster))));
        text += "tasks:\n";
        for (task, placement) in tasks.iter().enumerate() {
            _ = writeln!(
                text,
                "  {}: {{cluster: {}, replicas: {}}}",
                json!(self.task(task)),
                json!(self.cluster(placement.cluster)),
                placement.replicas
            );
        }
        text
    }

    /// Renders a line for each task, which ranks the clusters by its record there, and then the best placement.
    pub fn ranking_text(&self, history: &History) -> String {
        let rated = |(cluster, record): (usize, Record)| {
            let remark = if record.meets_qos() || record.windows() == 0 { "" } else { " (misses its QoS)" };
            format!("{} {}{remark}", self.cluster(cluster), score(record.trust()))
        };
        let line = |task: usize| {
            format!(
                "{}: {}\n",
                self.task(task),
                Vec::from_iter(history.ranking(task).into_iter().map(rated)).join(", ")
            )
        };
        let placed = |(task, cluster): (usize, &Option<usize>)| match cluster {
            Some(cluster) => format!("{} on {}", self.task(task), self.cluster(*cluster)),
            None => format!("{} has met its QoS nowhere", self.task(task)),
        };
        let placement = match history.best_placement() {
            Some(best) => {
                let title = if best.is_best { "The best placement" } else { "The best placement that was found" };
                format!("{title}: {}", Vec::from_iter(best.clusters.iter().enumerate().map(placed)).join(", "))
            }
            None => "No placement was found that meets the QoS and fits the clusters".into(),
        };
        format!("{}\n{placement}\n", String::from_iter((0..self.0.tasks.len()).map(line)))
    }

    /// Returns the ranking of [`Self::ranking_text`] as JSON, with the number of windows behind each score.
    pub fn ranking_json(&self, history: &History) -> Json {
        let rated = |(cluster, record): (usize, Record)| {
            json!({
                "cluster": self.cluster(cluster),
                "trust": record.trust(),
                "windows": record.windows(),
                "meets_qos": record.meets_qos(),
            })
        };
        let ranked = |task: usize| (self.task(task), Json::from_iter(history.ranking(task).into_iter().map(rated)));
        let placed = |(task, cluster): (usize, &Option<usize>)| (self.task(task), cluster.map(|it| self.cluster(it)));
        let best = history.best_placement();
        json!({
            "format": 1,
            "ranking": Json::from_iter((0..self.0.tasks.len()).map(ranked)),
            "placement": best.as_ref().map(|best| Json::from_iter(best.clusters.iter().enumerate().map(placed))),
            "is_best": best.is_some_and(|best| best.is_best),
        })
    }
}
