//! Validates the syntax of an `orchestrator` block, and builds an [`Orchestrator`] from it.

use std::collections::BTreeSet;

use hashbrown::HashMap;

use super::Values;
use crate::language::protocols::duplicate;
use crate::language::syntax::ast::{Expr, ExprKind, Name, Operator};
use crate::language::syntax::orchestrator::{Block, Clause, Line, Number, Policy, observation, operands};
use crate::policy::{
    Action, Cluster, Condition, Failures, Orchestrator, Progress, Qos, Query, Rule, Task, default_rules,
};
use crate::source::{Code, Diagnostic, Span};

/// The limit on the number of metrics, of clusters, of tasks and of rules.
const MAX_PARTS: usize = 200;
/// The default names of the labels by which a query's results identify a cluster, a node and a task.
const LABELS: [&str; 3] = ["cluster", "node", "task"];
/// The label whose value is, by default, the name of a swarm node's cluster.
const CLUSTER_LABEL: &str = "downbeat.cluster";

/// A constraint on a number: its wording for an error message, and its test.
type Bound = (&'static str, fn(f64) -> bool);
const ANY: Bound = ("finite", f64::is_finite);
const POSITIVE: Bound = ("above 0, and finite", |number| number > 0.0 && number.is_finite());
const SHARE: Bound = ("from 0 to 1", |number| (0.0..=1.0).contains(&number));
const PERCENT: Bound = ("from 0 to 100", |number| (0.0..=100.0).contains(&number));
const COUNT: Bound = ("whole, and from 1 to 10,000", |number| number.fract() == 0.0 && (1.0..=1e4).contains(&number));
const TALLY: Bound = ("whole, and from 0 to 10,000", |number| number.fract() == 0.0 && (0.0..=1e4).contains(&number));
const SECONDS: Bound = ("from 0.01 to 100,000,000 seconds", |number| (0.01..=1e8).contains(&number));

/// The head of an entry, and its clauses.
type Entry<'a> = (&'a Clause, &'a [Clause]);

struct Builder<'a> {
    block: &'a Block,
    values: &'a Values,
    errors: &'a mut Vec<Diagnostic>,
}

fn find<'c>(clauses: &'c [Clause], keyword: &str) -> Option<&'c Clause> {
    clauses.iter().find(|clause| clause.keyword.text == keyword)
}

/// Builds the orchestrator, or returns `None` if it has an error. `taken` holds the names that the file declares.
pub fn orchestrator(
    block: &Block,
    values: &Values,
    taken: &[String],
    errors: &mut Vec<Diagnostic>,
) -> Option<Orchestrator> {
    let errors_before = errors.len();
    let mut builder = Builder { block, values, errors };
    builder.check_names(taken);
    let qos = builder.required_entries("qos");
    let clusters = builder.required_entries("cluster");
    let tasks = builder.required_entries("task");
    let loads: Vec<(usize, &Clause)> =
        qos.iter().enumerate().filter_map(|(index, (_, clauses))| Some((index, find(clauses, "load")?))).collect();
    builder.distinct("clause", loads.iter().map(|(_, clause)| &clause.keyword));
    builder.required_entries("window");
    let progress = builder.entries("progress").pop();
    let failures = builder.entries("failures").pop();
    let qos = Vec::from_iter(qos.iter().map(|&entry| builder.qos(entry)));
    let orchestrator = Orchestrator {
        name: block.name.text.clone(),
        span: block.name.span,
        window: builder.setting("window", SECONDS, 1.0),
        tolerance: builder.setting("tolerance", SHARE, 0.05),
        patience: builder.setting("patience", COUNT, 3.0) as u64,
        collapse: builder.setting("collapse", SHARE, 0.3),
        // A metric with no floor is more likely a latency, which does not add up.
        load: loads.first().map(|&(index, _)| index).or(qos.iter().position(Qos::has_floor)).unwrap_or(0),
        qos,
        progress: progress.map(|(head, clauses)| Progress {
            nearly_done: builder.number(head, 0, PERCENT),
            source: builder.source("progress", clauses),
        }),
        failures: failures.map(|(head, clauses)| Failures {
            most: builder.number(head, 0, TALLY),
            period: builder.number(head, 1, SECONDS),
            source: builder.source("failures", clauses),
        }),
        clusters: clusters.iter().map(|&entry| builder.cluster(entry)).collect(),
        tasks: tasks.iter().map(|&entry| builder.task(entry, &clusters, &tasks)).collect(),
        rules: builder.rules(&tasks),
    };
    builder.check_swarm_names(&orchestrator);
    if let Some(task) = (0..tasks.len().min(MAX_PARTS)).find(|&task| orchestrator.dependants(task).contains(&task)) {
        let name = &tasks[task].0.words[0];
        builder.refuse(Code::Cycle, name.span, format!("`{}` ends up waiting for itself", name.text));
    }
    (errors.len() == errors_before).then_some(orchestrator)
}

impl<'a> Builder<'a> {
    fn refuse(&mut self, code: Code, span: Span, message: String) {
        self.errors.push(Diagnostic::at(code, span, message));
    }

    /// Returns the entries that start with `keyword`, or all entries if that is empty.
    fn entries(&self, keyword: &str) -> Vec<Entry<'a>> {
        let all =
            self.block.lines.iter().filter_map(|line| {
                if let Line::Entry(head, clauses) = line { Some((head, &clauses[..])) } else { None }
            });
        all.filter(|(head, _)| keyword.is_empty() || head.keyword.text == keyword).collect()
    }

    /// Returns the entries that start with `keyword`, and reports an error if there are none or too many.
    fn required_entries(&mut self, keyword: &str) -> Vec<Entry<'a>> {
        let mut entries = self.entries(keyword);
        let name = &self.block.name;
        match entries.len() {
            0 => self.refuse(Code::Syntax, name.span, format!("`{}` has no `{keyword}`", name.text)),
            1..=MAX_PARTS => {}
            _ => self.refuse(Code::Limit, name.span, format!("an orchestrator has at most {MAX_PARTS} of `{keyword}`")),
        }
        entries.truncate(MAX_PARTS);
        entries
    }

    fn distinct<'n>(&mut self, kind: &str, names: impl IntoIterator<Item = &'n Name>) {
        let mut seen = HashMap::new();
        for name in names {
            self.errors.extend(seen.insert(&name.text, name.span).map(|first| duplicate(kind, name, first)));
        }
    }

    /// Reports duplicate names, settings and clauses, and clusters or tasks that would shadow a name in `taken`.
    fn check_names(&mut self, taken: &[String]) {
        let named =
            |keyword| self.entries(keyword).into_iter().map(|(head, _)| head.words.first().unwrap_or(&head.keyword));
        let places: Vec<_> = named("cluster").chain(named("task")).collect();
        let metrics: Vec<_> = named("qos").chain(named("progress")).chain(named("failures")).collect();
        for name in places.iter().filter(|name| taken.contains(&name.text)) {
            self.refuse(Code::Hides, name.span, format!("`{}` would hide another name", name.text));
        }
        self.distinct("name", places);
        self.distinct("metric", metrics);
        self.distinct(
            "setting",
            self.entries("").into_iter().filter(|(head, _)| head.words.is_empty()).map(|(head, _)| &head.keyword),
        );
        for (_, clauses) in self.entries("") {
            self.distinct(
                "clause",
                clauses.iter().map(|clause| {
                    if clause.words.len() == 2 && clause.keyword.text == "label" {
                        &clause.words[0]
                    } else {
                        &clause.keyword
                    }
                }),
            );
        }
    }

    /// Reports two clusters with one label, and two tasks that a service's name could stand for.
    fn check_swarm_names(&mut self, Orchestrator { clusters, tasks, .. }: &Orchestrator) {
        let label =
            |Cluster { label: (key, value), span, .. }: &Cluster| Name { text: format!("{key}={value}"), span: *span };
        let names = |task: &Task| {
            BTreeSet::from([&task.name, &task.service])
                .into_iter()
                .map(|text| Name { text: text.clone(), span: task.span })
                .collect::<Vec<_>>()
        };
        // Two entries of the same name have been reported already.
        if self.errors.is_empty() {
            self.distinct("label", &Vec::from_iter(clusters.iter().map(label)));
            self.distinct("service", &Vec::from_iter(tasks.iter().flat_map(names)));
        }
    }

    /// Returns a clause's number at `position`, and reports an error if it violates the bound.
    fn number(&mut self, clause: &Clause, position: usize, (demand, fits): Bound) -> f64 {
        let (number, span) = match &clause.numbers[position] {
            &Number::Decimal(number, span) => (number, span),
            Number::Whole(expr) => (self.values[&expr.span] as f64, expr.span),
        };
        if !fits(number) {
            self.refuse(Code::BadConstant, span, format!("this is {number}, and has to be {demand}"));
        }
        number
    }

    fn setting(&mut self, keyword: &str, bound: Bound, default: f64) -> f64 {
        self.entries(keyword).first().map_or(default, |(head, _)| self.number(head, 0, bound))
    }

    /// Returns an entry's mandatory clause, or reports that it is missing.
    fn required_clause(&mut self, (head, clauses): Entry<'a>, keyword: &str) -> Option<&'a Clause> {
        if find(clauses, keyword).is_none() {
            self.refuse(Code::Syntax, head.words[0].span, format!("`{}` has no `{keyword}`", head.words[0].text));
        }
        find(clauses, keyword)
    }

    /// Finds `name` among `known`, or reports that there is no such `kind` of thing.
    fn position<'n>(&mut self, kind: &str, name: &Name, known: impl Iterator<Item = &'n str> + Clone) -> Option<usize> {
        let found = known.clone().position(|candidate| candidate == name.text);
        let unknown = || Diagnostic::at(Code::UnknownName, name.span, format!("there is no {kind} `{}`", name.text));
        self.errors.extend(found.is_none().then(|| unknown().suggest(&name.text, known)));
        found
    }

    /// Builds the query by which a metric is fetched. By default, its text is the metric's name.
    fn source(&mut self, metric: &str, clauses: &[Clause]) -> Query {
        let mut labels = LABELS.map(String::from);
        for label in clauses.iter().filter(|clause| clause.keyword.text == "label") {
            if let Some(index) = self.position("label for a", &label.words[0], LABELS.into_iter()) {
                labels[index].clone_from(&label.words[1].text);
            }
        }
        let text = find(clauses, "query").map_or(metric, |query| &query.words[0].text).to_owned();
        Query { text, labels, step: find(clauses, "step").map(|step| self.number(step, 0, SECONDS)) }
    }

    fn qos(&mut self, entry @ (head, clauses): Entry<'a>) -> Qos {
        let name = head.words[0].text.clone();
        let within = self.required_clause(entry, "within");
        let [low, high] = within.map_or([0.0, 1.0], |within| [0, 1].map(|end| self.number(within, end, ANY)));
        let target = find(clauses, "target").map_or(low.midpoint(high), |target| self.number(target, 0, ANY));
        match within.map(|within| within.keyword.span) {
            Some(span) if low >= high => {
                self.refuse(Code::EmptyRange, span, format!("this range is {low}..{high}, which leaves no room"))
            }
            Some(span) if !(low..=high).contains(&target) => {
                self.refuse(Code::BadConstant, span, format!("the target {target} is outside {low}..{high}"))
            }
            Some(span) if target == 0.0 => {
                self.refuse(Code::BadConstant, span, "the target is 0, beside which every other value scores 0".into())
            }
            _ => {}
        }
        let priority = find(clauses, "priority")
            .and_then(|clause| self.position("priority", &clause.words[0], ["low", "high"].into_iter()));
        let weight = find(clauses, "weight").map_or(1.0, |clause| self.number(clause, 0, POSITIVE));
        let source = self.source(&name, clauses);
        Qos { name, weight, low, high, target, is_high_priority: priority == Some(1), source }
    }

    fn cluster(&mut self, entry @ (head, clauses): Entry<'a>) -> Cluster {
        let [nodes, most_nodes] = self
            .required_clause(entry, "nodes")
            .map_or([1, 1], |clause| [0, 1].map(|index| self.number(clause, index, COUNT) as usize));
        if nodes > most_nodes {
            self.refuse(Code::BadConstant, head.words[0].span, format!("it has {nodes} nodes of at most {most_nodes}"));
        }
        let Name { text: name, span } = head.words[0].clone();
        let written = find(clauses, "label").map(|clause| &clause.words[0]);
        let label = written.and_then(|written| written.text.split_once('=')).filter(|(key, _)| !key.is_empty());
        if let Some(written) = written.filter(|_| label.is_none()) {
            self.refuse(Code::BadConstant, written.span, "a node's label is written `key=value`".into());
        }
        let (key, value) = label.unwrap_or((CLUSTER_LABEL, &name));
        Cluster { label: (key.into(), value.into()), name, nodes, most_nodes, span }
    }

    fn task(&mut self, entry @ (head, clauses): Entry<'a>, clusters: &[Entry], tasks: &[Entry]) -> Task {
        let [clusters, tasks] =
            [clusters, tasks].map(|all| all.iter().map(|(head, _)| head.words[0].text.as_str()).collect::<Vec<_>>());
        let cluster = self
            .required_clause(entry, "on")
            .and_then(|on| self.position("cluster", &on.words[0], clusters.iter().copied()));
        let after = find(clauses, "after").into_iter().flat_map(|after| &after.words);
        let replicas = find(clauses, "replicas").map(|clause| {
            let [least, most] = [0, 1].map(|end| self.number(clause, end, COUNT) as usize);
            if least > most {
                self.refuse(
                    Code::EmptyRange,
                    clause.keyword.span,
                    format!("this range is {least}..{most}, which is empty"),
                );
            }
            least..=most
        });
        Task {
            name: head.words[0].text.clone(),
            span: head.words[0].span,
            service: find(clauses, "service").unwrap_or(head).words[0].text.clone(),
            is_pinned: find(clauses, "pinned").is_some(),
            cluster: cluster.unwrap_or(0),
            after: after.filter_map(|name| self.position("task", name, tasks.iter().copied())).collect(),
            importance: find(clauses, "importance").map_or(1.0, |clause| self.number(clause, 0, POSITIVE)),
            is_scalable: find(clauses, "scalable").is_some() || replicas.is_some(),
            replicas,
        }
    }

    /// Translates a rule's condition, whose leaves are observations and constants that have been evaluated.
    fn condition(&self, expr: &Expr) -> Condition {
        if let Some(known) = observation(expr)
            .map(Condition::Is)
            .or(self.values.get(&expr.span).map(|&value| Condition::Constant(value != 0)))
        {
            return known;
        }
        let operands = operands(expr).unwrap_or_default();
        let not = |inner| Condition::Not(Box::new(inner));
        let part = |index: usize| crate::stack::grow(|| self.condition(operands[index]));
        match expr.kind {
            ExprKind::Not(_) => not(part(0)),
            ExprKind::And(_) => Condition::And((0..operands.len()).map(part).collect()),
            ExprKind::Or(_) => Condition::Or((0..operands.len()).map(part).collect()),
            ExprKind::If(..) => Condition::If(Box::new([0, 1, 2].map(part))),
            ExprKind::Binary(Operator::Implies, ..) => Condition::Or(vec![not(part(0)), part(1)]),
            ExprKind::Binary(Operator::Ne, ..) => not(Condition::Same(Box::new([0, 1].map(part)))),
            ExprKind::Binary(..) => Condition::Same(Box::new([0, 1].map(part))),
            _ => part(0),
        }
    }

    /// Builds the rules in the order in which they are tried: those for named tasks, and then those of the policy for
    /// all, or else the default ones.
    fn rules(&mut self, tasks: &[Entry]) -> Vec<Rule> {
        let policies = self
            .block
            .lines
            .iter()
            .filter_map(|line| if let Line::Policy(policy) = line { Some(policy) } else { None });
        let (general, particular): (Vec<&Policy>, Vec<&Policy>) = policies.partition(|policy| policy.tasks.is_empty());
        if let Some(second) = general.get(1) {
            self.refuse(Code::Limit, second.span, "an orchestrator has one policy for all tasks".into());
        }
        let mut rules = Vec::new();
        for policy in particular.iter().chain(&general) {
            if rules.len() + policy.rules.len() > MAX_PARTS {
                self.refuse(Code::Limit, policy.span, format!("an orchestrator has at most {MAX_PARTS} rules"));
                break;
            }
            let known = tasks.iter().map(|(head, _)| head.words[0].text.as_str());
            let named =
                Vec::from_iter(policy.tasks.iter().filter_map(|name| self.position("task", name, known.clone())));
            for (when, then) in &policy.rules {
                let Some(action) = self.position("action", then, Action::ALL.iter().map(|(_, name)| *name)) else {
                    continue;
                };
                let tasks = (!policy.tasks.is_empty()).then(|| named.clone());
                rules.push(Rule {
                    condition: self.condition(when),
                    action: Action::ALL[action].0,
                    tasks,
                    span: when.span,
                });
            }
        }
        if general.is_empty() {
            rules.extend(default_rules(self.block.name.span));
        }
        rules
    }
}
