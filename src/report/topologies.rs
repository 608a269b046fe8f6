//! Renders topologies as JSON and in Graphviz's DOT language, and their management plans as text and as JSON.

use std::fmt::Write;

use serde_json::{Value as Json, json};

use super::counted;
use super::trace::reason_line;
use crate::check::planning::Planned;
use crate::check::{Evidence, Verdict};
use crate::protocol::topology::{Binding, Node, Topology};
use crate::source::{Sources, printable};

/// Returns each topology's nodes, relationships and unbound requirements as JSON.
pub fn json<'a>(topologies: impl Iterator<Item = &'a Topology>) -> Json {
    let topology_json = |topology: &Topology| {
        let node = |node: &Node| {
            let states: Vec<&String> = node.protocol.states.iter().map(|state| &state.name).collect();
            let host = node.host.map(|host| &topology.nodes[host].name);
            json!({ "name": node.name, "protocol": node.protocol.name, "states": states, "host": host })
        };
        let relationship = |(user, binding): (usize, &Binding)| {
            let node = &topology.nodes[user];
            let provider = &topology.nodes[binding.provider];
            json!({
                "from": node.name,
                "to": provider.name,
                "requirement": node.protocol.requirements[binding.requirement],
                "capability": provider.protocol.capabilities[binding.capability],
            })
        };
        json!({
            "name": topology.name,
            "nodes": topology.nodes.iter().map(node).collect::<Json>(),
            "relationships": topology.relationships().map(relationship).collect::<Json>(),
            "open": topology.open_requirements(),
        })
    };
    json!({ "format": 1, "topologies": topologies.map(topology_json).collect::<Json>() })
}

/// Escapes text for a quoted label, in which Graphviz interprets backslashes and HTML entities.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
}

/// Renders a topology as a Graphviz digraph. An edge leads from the node with a requirement to the node that satisfies
/// it, and is bold if that is its host.
pub fn dot(topology: &Topology) -> String {
    let mut text = format!("digraph \"{}\" {{\n  node [shape=box];\n", escaped(&topology.name));
    for (number, node) in topology.nodes.iter().enumerate() {
        let protocol = if node.protocol.name == node.name {
            String::new()
        } else {
            format!("\\n{}", escaped(&node.protocol.name))
        };
        _ = writeln!(text, "  n{number} [label=\"{}{protocol}\"];", escaped(&node.name));
    }
    for (number, binding) in topology.relationships() {
        let node = &topology.nodes[number];
        let style = if node.host == Some(binding.provider) { ", style=bold" } else { "" };
        let requirement = escaped(&node.protocol.requirements[binding.requirement]);
        _ = writeln!(text, "  n{number} -> n{} [label=\"{requirement}\"{style}];", binding.provider);
    }
    text + "}\n"
}

/// Says why there is no plan or why that is unknown, and warns if a plan includes steps that nodes take by themselves.
pub(super) fn explanation(planned: &Planned, sources: &Sources) -> Vec<String> {
    let mut lines = match &planned.result.evidence {
        Some(Evidence::Reasons(reasons)) => reasons.iter().map(|reason| reason_line(reason, sources)).collect(),
        _ => Vec::from_iter(planned.result.remark.clone().filter(|_| planned.result.verdict == Verdict::Unknown)),
    };
    lines.extend(
        planned
            .has_reactions
            .then(|| "nodes take the steps in brackets by themselves, and perhaps in another order".into()),
    );
    lines
}

/// Says in one line whether there is a plan, how long it is, and whether it is a shortest one.
pub(super) fn plan_heading(topology: &Topology, planned: &Planned) -> String {
    let steps = planned.stages.iter().map(Vec::len).sum::<usize>();
    let stages = planned.stages.len();
    match planned.result.verdict {
        Verdict::Holds => {
            let kind = if planned.is_shortest {
                "a shortest plan has"
            } else {
                "a plan, which may not be a shortest one, has"
            };
            format!("{}: {kind} {} in {}", topology.name, counted(steps, "step"), counted(stages, "stage"))
        }
        Verdict::Fails => format!("{}: there is no such plan", topology.name),
        Verdict::Unknown => format!("{}: whether there is a plan is unknown", topology.name),
    }
}

/// Renders a plan as numbered stages, followed by its explanation. The steps of one stage can run in any order.
pub fn plan_text(topology: &Topology, planned: &Planned, sources: &Sources) -> String {
    let mut text = printable(&plan_heading(topology, planned)).into_owned() + "\n";
    let stage_count = planned.stages.len();
    for (number, stage) in (1..).zip(&planned.stages) {
        for (position, step) in stage.iter().enumerate() {
            let number = if position == 0 { number.to_string() } else { String::new() };
            _ = writeln!(text, "  {number:>width$}  {step}", width = stage_count.to_string().len());
        }
    }
    explanation(planned, sources)
        .iter()
        .chain(&topology.assumption)
        .for_each(|line| _ = writeln!(text, "  {}", printable(line)));
    text
}

/// Returns the output of `plan` as JSON. Its `stages` are null unless a plan was found.
pub fn plan_json(topology: &Topology, planned: &Planned, sources: &Sources) -> Json {
    let is_found = planned.result.verdict == Verdict::Holds;
    json!({ "format": 1, "plans": [{
        "topology": topology.name,
        "verdict": planned.result.verdict.to_string(),
        "stages": is_found.then_some(&planned.stages),
        "shortest": planned.is_shortest,
        "explanation": explanation(planned, sources).iter().chain(&topology.assumption).collect::<Vec<_>>(),
    }] })
}
