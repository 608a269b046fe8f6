//! Imperative workflows as plans. They are read as if no step failed and no filter held one back.

use indexmap::{IndexMap, IndexSet};

use super::yaml_types::operation_name;
use crate::formats::yaml::{Entry, Read, Yaml, malformed};
use crate::protocol::completion::{self, Heading};
use crate::protocol::route::Situation;
use crate::protocol::topology::{BUILT_IN, Call, MOST_PLAN_STEPS, Plan, PlanStep, Topology, listed};
use crate::source::{Code, Diagnostic, Span};

const MOST_INLINING: usize = 20;
const ACTIVITIES: [&str; 4] = ["call_operation", "delegate", "inline", "set_state"];
/// Each state of the Standard lifecycle that only one operation leads to.
const LEADING_TO: [(&str, &str); 4] =
    [("created", "create"), ("started", "start"), ("stopped", "stop"), ("deleted", "delete")];

fn heading(workflow: &str) -> Heading {
    match workflow {
        "deploy" | "install" => Heading::Up,
        "undeploy" | "uninstall" => Heading::Down,
        _ => Heading::Elsewhere,
    }
}

struct Builder<'a> {
    written: &'a Yaml,
    topology: &'a Topology,
    nodes: IndexMap<&'a str, usize>,
    steps: Vec<PlanStep>,
    /// Operations that no protocol speaks of.
    passed_over: IndexSet<String>,
    has_filters: bool,
    /// Steps that only set a state, each with the operation that leads there.
    markers: Vec<(usize, Call)>,
    doubt: Option<String>,
}

pub fn read(written: &Yaml, topology: &Topology) -> Read<Vec<Plan>> {
    let mut plans = Vec::new();
    for workflow in written.entries_at("workflows")? {
        let nodes = topology.nodes.iter().map(|node| node.name.as_str()).zip(0..).collect();
        let (steps, passed_over, markers, doubt) = Default::default();
        let mut builder = Builder { written, topology, nodes, steps, passed_over, has_filters: false, markers, doubt };
        builder.workflow(workflow, Vec::new(), 0)?;
        builder.place_markers();
        if builder.steps.is_empty() && builder.doubt.is_none() {
            continue;
        }
        let cycle = |step: PlanStep| Diagnostic::at(Code::Cycle, step.span, "this step ends up waiting for itself");
        let (steps, heading) = (completion::sorted(builder.steps).map_err(cycle)?, heading(&workflow.key));
        let (start, from) = match heading {
            _ if builder.doubt.is_some() => (Err(builder.doubt.unwrap_or_default()), None),
            Heading::Up => (Ok(topology.initial()), None),
            Heading::Down => (topology.all_up(), Some("from all nodes up".into())),
            Heading::Elsewhere => likely_start(topology, &steps),
        };
        let passed_over =
            (!builder.passed_over.is_empty()).then(|| format!("no protocol speaks of {}", listed(builder.passed_over)));
        let remarks: Vec<String> = from
            .into_iter()
            .chain(passed_over)
            .chain(builder.has_filters.then(|| "as if every filter passed".into()))
            .collect();
        let is_taken = BUILT_IN.contains(&workflow.key.as_str()) || workflow.key == "well_typed";
        let name = if is_taken { format!("workflow_{}", workflow.key) } else { workflow.key.clone() };
        let remark = (!remarks.is_empty()).then(|| remarks.join("; "));
        let plan = Plan { remark, ..Plan::new(name, workflow.span, start, steps) };
        plans.push(completion::complete(topology, plan, heading));
    }
    Ok(plans)
}

/// A workflow does not say where it starts. It is taken to run on the deployed application, with each node that it
/// moves in the nearest state that has its first operation.
fn likely_start(topology: &Topology, steps: &[PlanStep]) -> (Result<Vec<usize>, String>, Option<String>) {
    let Ok(mut start) = topology.all_up() else { return (topology.all_up(), None) };
    let (mut moved, mut others) = (IndexSet::new(), Vec::new());
    for Call { node, operation } in steps.iter().filter_map(|step| step.call).filter(|call| moved.insert(call.node)) {
        let (name, protocol) = (&topology.nodes[node].name, &topology.nodes[node].protocol);
        let distances = protocol.distances(&[start[node]].into(), protocol.moves());
        let sources = protocol.transitions.iter().filter(|way| way.operation == operation).map(|way| way.from);
        if let Some(state) =
            sources.min_by_key(|&state| distances[state].unwrap_or(usize::MAX)).filter(|&state| state != start[node])
        {
            start[node] = state;
            others.push(format!("{name} {}", protocol.states[state].name));
        }
    }
    let from = if others.is_empty() {
        "from all nodes up".into()
    } else {
        format!("from {} and all other nodes up", listed(others))
    };
    match Situation::new(topology, &start).fault() {
        Some(_) => {
            (Err("the workflow does not say where it starts; give that to `plan --check` with `--from`".into()), None)
        }
        None => (Ok(start), Some(from)),
    }
}

impl Builder<'_> {
    fn push(&mut self, call: Option<Call>, after: Vec<usize>, span: Span) -> Read<usize> {
        if self.steps.len() == MOST_PLAN_STEPS {
            return Err(Diagnostic::at(Code::Limit, span, format!("a plan has at most {MOST_PLAN_STEPS} steps")));
        }
        self.steps.push(PlanStep { call, after, span });
        Ok(self.steps.len() - 1)
    }

    /// Gives its last steps.
    fn workflow(&mut self, workflow: &Entry, after: Vec<usize>, depth: usize) -> Read<Vec<usize>> {
        workflow.value.entries("a workflow")?;
        workflow.value.refuse_misspelt(&["steps"])?;
        let steps: IndexMap<&str, &Entry> =
            workflow.value.entries_at("steps")?.into_iter().map(|step| (step.key.as_str(), step)).collect();
        let followers = |step: &Entry, key| -> Read<Vec<usize>> {
            let position = |item: &Yaml| {
                let name = item.text("a step's name")?;
                let unknown = || Diagnostic::at(Code::UnknownName, item.span, format!("there is no step `{name}`"));
                steps.get_index_of(name).ok_or_else(|| unknown().suggest(name, steps.keys().copied()))
            };
            step.value.items_at(key).iter().map(position).collect()
        };
        let successes = steps.values().map(|step| followers(step, "on_success")).collect::<Read<Vec<_>>>()?;
        let failures = steps.values().map(|step| followers(step, "on_failure")).collect::<Read<Vec<_>>>()?;
        let ways: Vec<Vec<usize>> = successes.iter().zip(&failures).map(|(a, b)| [&a[..], b].concat()).collect();
        let followers: IndexSet<usize> = ways.iter().flatten().copied().collect();
        let firsts: Vec<usize> = (0..steps.len()).filter(|step| !followers.contains(step)).collect();
        if let Some(step) = reached(&ways, firsts.clone()).iter().position(|is_reached| !is_reached) {
            let name = &steps[step].key;
            self.doubt = Some(format!("no first step leads to `{name}`, since the steps before it follow each other"));
        }
        let running = reached(&successes, firsts);
        let mut ends = IndexMap::new();
        for (position, step) in steps.values().enumerate().filter(|(position, _)| running[*position]) {
            let first = self.push(None, after.clone(), step.span)?;
            ends.insert(position, (first, self.step(step, first, depth)?));
        }
        for (position, (_, last)) in &ends {
            successes[*position].iter().for_each(|next| self.steps[ends[next].0].after.extend(last));
        }
        Ok(ends.into_values().flat_map(|(_, last)| last).chain(after).collect())
    }

    fn step(&mut self, step: &Entry, first: usize, depth: usize) -> Read<Vec<usize>> {
        step.value.refuse_misspelt(&["activities", "on_success", "on_failure", "target"])?;
        self.has_filters |= step.value.get("filter").is_some();
        let mut targets = Vec::new();
        if let Some(target) = step.value.get("target") {
            let group = self.written.get("groups").and_then(|groups| groups.get(target.as_text()?));
            for member in group.map_or(std::slice::from_ref(target), |group| group.items_at("members")) {
                let name = member.text("a target")?;
                let unknown =
                    || Diagnostic::at(Code::UnknownName, member.span, format!("there is no node template `{name}`"));
                targets.push(*self.nodes.get(name).ok_or_else(|| unknown().suggest(name, self.nodes.keys().copied()))?);
            }
        }
        // A relationship's operations move no node.
        targets.retain(|_| step.value.get("target_relationship").is_none());
        let mut last = vec![first];
        for Entry { key, span, value, .. } in step.value.named_at("activities")? {
            let name = || value.get("operation").or(value.get("workflow")).unwrap_or(value).text("an activity");
            let operations: Vec<String> = match (key.as_str(), name()) {
                ("inline", name) => {
                    let inlined = self.written.get("workflows").and_then(|all| all.entry(name.as_ref().ok()?));
                    let inlined = inlined.ok_or_else(|| malformed(value.span, "there is no such workflow"))?;
                    if depth == MOST_INLINING {
                        return Err(Diagnostic::at(
                            Code::Cycle,
                            *span,
                            format!("workflows inline each other in a circle, or more than {MOST_INLINING} deep"),
                        ));
                    }
                    last = self.workflow(inlined, last, depth + 1)?;
                    continue;
                }
                ("call_operation" | "delegate", _) if step.value.get("target").is_none() => {
                    return Err(malformed(step.span, "this step has no `target`"));
                }
                ("call_operation", name) => {
                    let (interface, operation) = name?
                        .rsplit_once('.')
                        .ok_or_else(|| malformed(value.span, "expected `Interface.operation`"))?;
                    vec![operation_name(interface, operation)]
                }
                ("delegate", name) => match heading(name?) {
                    Heading::Up => ["create", "configure", "start"].map(|name| operation_name("Standard", name)).into(),
                    Heading::Down => ["stop", "delete"].map(|name| operation_name("Standard", name)).into(),
                    Heading::Elsewhere => continue,
                },
                ("set_state", state) => {
                    let marks = targets.iter().map(|&node| self.marker(node, state.clone()?, last.clone(), *span));
                    let marks = marks.collect::<Read<Vec<_>>>()?;
                    last = if marks.is_empty() { last } else { marks };
                    continue;
                }
                _ => return Err(malformed(*span, format!("there is no activity `{key}`")).suggest(key, ACTIVITIES)),
            };
            let ends = targets
                .iter()
                .map(|&node| self.calls(node, &operations, last.clone(), *span))
                .collect::<Read<Vec<_>>>()?;
            last = if ends.is_empty() { last } else { ends.concat() };
        }
        Ok(last)
    }

    fn marker(&mut self, node: usize, state: &str, after: Vec<usize>, span: Span) -> Read<usize> {
        let (step, of) = (self.push(None, after, span)?, &self.topology.nodes[node]);
        let name =
            LEADING_TO.iter().find(|(known, _)| *known == state).map(|(_, name)| operation_name("Standard", name));
        let silent = of.unimplemented.iter().find(|&&at| Some(&of.protocol.operations[at]) == name.as_ref());
        self.markers.extend(silent.map(|&operation| (step, Call { node, operation })));
        Ok(step)
    }

    /// An operation that has no implementation, and that no step calls, happens where its state is set.
    fn place_markers(&mut self) {
        let mut called: IndexSet<Call> = self.steps.iter().filter_map(|step| step.call).collect();
        for &(step, call) in self.markers.iter().filter(|(_, call)| called.insert(*call)) {
            self.steps[step].call = Some(call);
        }
    }

    fn calls(&mut self, node: usize, operations: &[String], mut after: Vec<usize>, span: Span) -> Read<Vec<usize>> {
        for name in operations {
            match self.topology.nodes[node].protocol.operations.iter().position(|known| known == name) {
                Some(operation) => after = vec![self.push(Some(Call { node, operation }), after, span)?],
                None => _ = self.passed_over.insert(name.clone()),
            }
        }
        Ok(after)
    }
}

fn reached(followers: &[Vec<usize>], mut open: Vec<usize>) -> Vec<bool> {
    let mut reached = vec![false; followers.len()];
    while let Some(step) = open.pop() {
        open.extend(followers[step].iter().filter(|_| !reached[step]));
        reached[step] = true;
    }
    reached
}
