//! Finds a shortest plan as the witness of a reachability claim, and groups its steps into stages that can run in
//! parallel.

use std::sync::Arc;

use super::opinions::Shortcuts;
use super::results::{ClaimResult, Evidence, ShownStep, ShownTrace, Verdict};
use super::{Options, systems, topologies};
use crate::budget::Stop;
use crate::protocol::lowering::{self, Target};
use crate::protocol::topology::{Call, Topology};
use crate::protocol::{interleavings, route};
use crate::source::Diagnostic;

/// A plan between two states of a topology, or why there is none.
pub struct Planned {
    /// The verdict, which is `Holds` if there is a plan.
    pub result: ClaimResult,
    /// The plan in stages. The steps of one stage can run in any order.
    pub stages: Vec<Vec<String>>,
    /// The plan as a trace, in which each stage is one step.
    pub course: Option<ShownTrace>,
    /// Whether no plan has fewer steps.
    pub is_shortest: bool,
    /// Whether some steps are reactions, which nodes take by themselves. Another order of those may need another plan.
    pub has_reactions: bool,
}

impl Planned {
    fn without_plan(result: ClaimResult) -> Self {
        Planned { result, stages: Vec::new(), course: None, is_shortest: false, has_reactions: false }
    }

    fn stopped(topology: &Topology, stop: &Stop) -> Self {
        let unknown = ClaimResult::unknown("plan", topology.span, false, topologies::BY_GRAPH);
        Planned::without_plan(ClaimResult { remark: Some(stop.to_string()), ..unknown })
    }
}

/// Searches for a shortest plan from `start` to `target`, on the current rayon thread pool. The topology's graph is
/// tried before the engines.
pub fn find(
    topology: &Arc<Topology>,
    start: &[usize],
    target: &Target,
    options: &Options,
) -> Result<Planned, Diagnostic> {
    let by_graph = lowering::journey(topology, start, target, &options.budget).and_then(|lowered| {
        Ok((topologies::reachability_by_graph(topology, &lowered, start, target, &options.budget)?, lowered))
    });
    let ((answer, obstruction), lowered) = match by_graph {
        Ok(found) => found,
        Err(stop) => return Ok(Planned::stopped(topology, &stop)),
    };
    let answers = answer.map(|answer| (lowered.model.claims[0].name.clone(), answer)).into_iter().collect();
    let mut checked = systems::decide(&lowered.model, options, Shortcuts { answers, wants_count: false })?;
    let mut result = checked.results.remove(0);
    let shown = result.evidence.take();
    result.evidence = obstruction.map(topologies::reasons).filter(|_| result.verdict == Verdict::Fails);
    let Some(trace) = result.trace.take().filter(|_| result.verdict == Verdict::Holds) else {
        return Ok(Planned::without_plan(result));
    };
    // A reaction is no call, so `calls` is `None` if the witness has one.
    let calls: Option<Vec<Call>> = trace.steps.iter().map(|&step| lowered.calls.get(step).copied()).collect();
    // Use parallel stages only if the steps of each are confirmed to commute. Otherwise each step is a stage.
    let stages: Vec<Vec<String>> = match calls.as_ref().and_then(|calls| route::stages(topology, start, calls)) {
        Some(stages) if interleavings::stages_commute(topology, start, &stages) => {
            stages.iter().map(|stage| stage.iter().map(|&call| topology.label(call)).collect()).collect()
        }
        _ => trace.steps.iter().map(|&step| vec![lowered.model.steps[step].label.clone()]).collect(),
    };
    let course = if let Some(Evidence::Trace(shown)) = shown { Some(merge_stages(shown, &stages)) } else { None };
    Ok(Planned { result, stages, course, is_shortest: !trace.may_be_long, has_reactions: calls.is_none() })
}

/// Merges the steps of each stage into one step of the trace. Stages keep the order of each node's steps, so each step
/// still makes the same changes.
fn merge_stages(shown: ShownTrace, stages: &[Vec<String>]) -> ShownTrace {
    // Each label gets a stack of changes, with those of its first occurrence on top.
    let mut changes = hashbrown::HashMap::<String, Vec<_>>::new();
    shown.steps.into_iter().rev().for_each(|step| changes.entry(step.label).or_default().push(step.changes));
    let step = |labels: &Vec<String>| ShownStep {
        label: labels.join(", "),
        changes: labels.iter().filter_map(|label| changes.get_mut(label)?.pop()).flatten().collect(),
        ..ShownStep::default()
    };
    ShownTrace { steps: stages.iter().map(step).collect(), reasons: Vec::new(), ..shown }
}
