//! The search for a shortest plan, and the stages in which it can run.

use std::sync::Arc;

use super::opinions::Shortcuts;
use super::results::{ClaimResult, Verdict};
use super::{Options, systems, topologies};
use crate::protocol::lowering::{self, Target};
use crate::protocol::route;
use crate::protocol::topology::{Call, Plan, PlanStep, Topology};
use crate::source::Diagnostic;

pub struct Planned {
    /// It holds if there is a plan.
    pub result: ClaimResult,
    /// The steps of a stage can run in any order.
    pub stages: Vec<Vec<String>>,
    pub is_shortest: bool,
    /// Some of the steps are what nodes do by themselves, and another order of those may need another plan.
    pub has_reactions: bool,
}

/// On the current rayon thread pool.
pub fn find(
    topology: &Arc<Topology>,
    start: &[usize],
    target: &Target,
    options: &Options,
) -> Result<Planned, Diagnostic> {
    let lowered = lowering::journey(topology, start, target);
    let (answer, obstruction) = topologies::arrival(topology, &lowered, start, target, &options.budget);
    let answers = answer.map(|answer| (lowered.model.claims[0].name.clone(), answer)).into_iter().collect();
    let mut checked = systems::decide(&lowered.model, options, Shortcuts { answers, wants_count: false })?;
    let mut result = checked.results.remove(0);
    result.evidence = obstruction.map(topologies::reasons).filter(|_| result.verdict == Verdict::Fails);
    let Some(trace) = result.trace.take().filter(|_| result.verdict == Verdict::Holds) else {
        return Ok(Planned { result, stages: Vec::new(), is_shortest: false, has_reactions: false });
    };
    let calls: Option<Vec<Call>> = trace.steps.iter().map(|&step| lowered.calls.get(step).copied()).collect();
    let stages = match calls.as_ref().and_then(|calls| route::stages(topology, start, calls)) {
        Some(stages)
            if topologies::plan(topology, &staged(topology, start, &stages), options)?.verdict == Verdict::Holds =>
        {
            stages.iter().map(|stage| stage.iter().map(|&call| topology.label(call)).collect()).collect()
        }
        _ => trace.steps.iter().map(|&step| vec![lowered.model.steps[step].label.clone()]).collect(),
    };
    Ok(Planned { result, stages, is_shortest: !trace.may_be_long, has_reactions: calls.is_none() })
}

fn staged(topology: &Topology, start: &[usize], stages: &[Vec<Call>]) -> Plan {
    let (mut steps, span) = (Vec::new(), topology.span);
    for stage in stages {
        let first = steps.len();
        steps.extend(stage.iter().map(|&call| PlanStep {
            call: Some(call),
            after: Vec::from_iter(first.checked_sub(1)),
            span,
        }));
        steps.push(PlanStep { call: None, after: (first..steps.len()).collect(), span });
    }
    Plan::new(String::new(), span, Ok(start.to_vec()), steps)
}
