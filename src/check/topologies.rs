//! Decides a topology's claims. Static analysis of its graph decides what it can, and the engines decide the rest.

use std::sync::Arc;

use super::opinions::Shortcuts;
use super::results::{Checked, ClaimResult, Evidence, Note, Reason, SubjectKind, Verdict};
use super::{Options, systems};
use crate::budget::{Budget, Stop};
use crate::engine::Method;
use crate::model::{Answer, Branch, Evaluator, Model, StepId, Trace};
use crate::protocol::interleavings::{self, Judgement};
use crate::protocol::lowering::{self, Lowered, Target};
use crate::protocol::reach::ReachOverApprox;
use crate::protocol::route::{self, Situation};
use crate::protocol::topology::{BUILT_IN, Call, Plan, Topology};
use crate::protocol::{Deployment, Finding, Inspection};
use crate::source::Diagnostic;

/// The engine name that is reported for a verdict from the graph alone.
pub(super) const BY_GRAPH: &str = Method::Graph.name();
/// States are not counted for larger topologies, where setting an engine up takes longer than the count is allowed.
const MAX_COUNTED_NODES: usize = 1000;

/// The results of a topology before any claim is decided.
pub(super) fn blank(topology: &Topology) -> Checked {
    Checked { open: topology.open_requirements(), ..Checked::new(&topology.name, SubjectKind::Topology, topology.span) }
}

/// Decides a topology's claims and plans, on the current rayon thread pool.
pub fn deployment(deployment: &Deployment, options: &Options) -> Result<Checked, Diagnostic> {
    let topology = &deployment.topology;
    let mut checked = blank(&deployment.topology);
    let is_wanted = |claim: &str| options.selects(&topology.name, claim);
    for inspection in deployment.inspections.iter().filter(|inspection| is_wanted(inspection.claim)) {
        checked.inspect(inspection);
    }
    if deployment.has_built_in_claims && BUILT_IN.into_iter().any(is_wanted) {
        built_in(topology, options, &mut checked)?;
    }
    for planned in topology.plans.iter().filter(|planned| is_wanted(&planned.name)) {
        checked.results.push(plan(topology, planned, options)?);
    }
    if let Some(model) = deployment.stated.as_ref().filter(|model| model.claim_names().any(is_wanted)) {
        let stated = systems::system(model, options)?;
        checked.states = checked.states.or(stated.states);
        checked.notes_complete = stated.notes_complete;
        checked.effort.work += stated.effort.work;
        checked.effort.depth = checked.effort.depth.max(stated.effort.depth);
        checked.results.extend(stated.results);
        checked.notes.extend(stated.notes);
    }
    Ok(checked)
}

/// Turns the findings of a static analysis into the evidence for a failure.
pub fn reasons(findings: Vec<Finding>) -> Evidence {
    Evidence::Reasons(
        findings.into_iter().map(|Finding { text, span }| Reason { depth: 0, text, span: Some(span) }).collect(),
    )
}

impl Checked {
    /// Adds the result and the notes of a static check, which needs no search.
    fn inspect(&mut self, Inspection { claim, severity, problems, doubt, condition, notes, graph, .. }: &Inspection) {
        let mut result =
            ClaimResult::unknown(claim, problems.first().map_or(self.span, |first| first.span), false, BY_GRAPH);
        result.severity = *severity;
        result.graph.clone_from(graph);
        match (&problems[..], doubt) {
            ([], None) => result.verdict = Verdict::Holds,
            ([], Some(doubt)) => result.remark = Some(doubt.clone()),
            _ => (result.verdict, result.evidence) = (Verdict::Fails, Some(reasons(problems.clone()))),
        }
        result.rest_on(condition);
        self.results.push(result);
        self.notes.extend(notes.iter().map(|note| Note {
            text: note.text.clone(),
            span: note.span,
            claim: Some((*claim).into()),
        }));
    }
}

/// Builds the trace that takes these deterministic steps from the initial state, or `None` if one is not enabled. The
/// trace is later replayed like an engine's.
fn trace_of_steps(
    model: &Model,
    steps: impl IntoIterator<Item = StepId>,
    budget: &Budget,
) -> Result<Option<Trace>, Stop> {
    let evaluator = Evaluator::new(model);
    let outcome = |branch| if let Branch::Move { to, .. } = branch { Some(to) } else { None };
    let Some(start) = evaluator.find(&model.initial, &evaluator.origin(), None, outcome) else { return Ok(None) };
    let mut trace = Trace::at(start);
    for step in steps {
        budget.poll()?;
        let Some(updates) = evaluator.first_updates(step, trace.last()) else { return Ok(None) };
        trace.push_updates(step, updates);
    }
    Ok(Some(trace))
}

/// Tries to decide from the graph alone whether `target` is reachable from `start`. Returns the answer, if there is
/// one, and the obstruction if the target is unreachable.
pub fn reachability_by_graph(
    topology: &Topology,
    lowered: &Lowered,
    start: &[usize],
    target: &Target,
    budget: &Budget,
) -> Result<(Option<Answer>, Option<Vec<Finding>>), Stop> {
    // What an over-approximation of the reachable states excludes is unreachable.
    if let Some(findings) = ReachOverApprox::new(topology, start).obstruction(target) {
        return Ok((Some(Answer::bare(false)), Some(findings)));
    }
    budget.poll()?;
    // Otherwise a direct route, if there is one, is a witness.
    let steps: hashbrown::HashMap<Call, StepId> = lowered.calls.iter().copied().zip(0..).collect();
    let calls = route::direct(topology, start, target).filter(|_| Situation::new(topology, start).fault().is_none());
    let Some(calls) = calls else { return Ok((None, None)) };
    let trace = trace_of_steps(&lowered.model, calls.iter().map(|call| steps[call]), budget)?;
    Ok((trace.map(|trace| Answer::shown(true, trace)), None))
}

/// Decides the selected built-in claims, and adds their results to `checked`.
fn built_in(topology: &Arc<Topology>, options: &Options, checked: &mut Checked) -> Result<(), Diagnostic> {
    let lowered = lowering::built_in(topology);
    let start = topology.initial();
    let goals = topology.goals();
    let model = &lowered.model;
    let reach = ReachOverApprox::new(topology, &start);
    // If a limit is reached here, the engines reach it too and report it.
    let reachability = goals
        .as_ref()
        .ok()
        .and_then(|goals| reachability_by_graph(topology, &lowered, &start, goals, &options.budget).ok());
    let (deployable, obstruction) = reachability.unwrap_or_default();
    let holds = |is_sure: bool| is_sure.then(|| Answer::bare(true));
    let recoverable = match &goals {
        // The goals are unreachable, so the initial state is itself a counterexample.
        _ if obstruction.is_some() => {
            trace_of_steps(model, [], &options.budget).ok().flatten().map(|start| Answer::shown(false, start))
        }
        goals => holds(goals.as_ref().is_ok_and(|goals| reach.ascent(goals).is_some())),
    };
    // These are in the order of `BUILT_IN`.
    let answers = [deployable, holds(topology.is_faultless()), recoverable, holds(reach.descent().is_some())];
    let answers =
        BUILT_IN.into_iter().zip(answers).filter_map(|(claim, answer)| Some((claim.to_owned(), answer?))).collect();
    let mut decided =
        systems::decide(model, options, Shortcuts { answers, wants_count: topology.nodes.len() <= MAX_COUNTED_NODES })?;
    for claim in BUILT_IN.into_iter().filter(|claim| options.selects(&topology.name, claim)) {
        let found =
            decided.results.iter().position(|result| result.claim == claim).map(|index| decided.results.remove(index));
        // The model lacks the claims about the goals if the topology's goals are not defined.
        let mut result = found.unwrap_or_else(|| {
            let mut result =
                ClaimResult::unknown(claim, topology.span, topology.expected_failures.contains(claim), BY_GRAPH);
            result.remark = goals.clone().err();
            result
        });
        if claim == "deployable" && result.verdict == Verdict::Fails {
            result.remark = Some("all nodes are never up at once".into());
            result.evidence = obstruction.clone().map(reasons);
        }
        result.rest_on(&topology.assumption);
        checked.results.push(result);
    }
    checked.states = decided.states;
    checked.effort = decided.effort;
    Ok(())
}

/// Decides whether every interleaving of the plan runs to completion and ends in the plan's target.
pub fn plan(topology: &Arc<Topology>, plan: &Plan, options: &Options) -> Result<ClaimResult, Diagnostic> {
    let undecided = |why: String| {
        let expect_failure = topology.expected_failures.contains(&plan.name);
        Ok(ClaimResult { remark: Some(why), ..ClaimResult::unknown(&plan.name, plan.span, expect_failure, BY_GRAPH) })
    };
    let start = match &plan.start {
        Ok(start) => start,
        Err(why) => return undecided(why.clone()),
    };
    if let Err(stop) = options.budget.poll() {
        return undecided(stop.to_string());
    }
    let judgement = interleavings::judge(topology, plan, start);
    let model = lowering::plan(topology, plan, start).model;
    let answer = match judgement {
        None => None,
        Some(Judgement::Valid(_)) => Some(Answer::bare(true)),
        Some(Judgement::Stuck(done)) => {
            // The model has a step only for each step of the plan that calls an operation.
            let calls: Vec<usize> = (0..plan.steps.len()).filter(|&step| plan.steps[step].call.is_some()).collect();
            match trace_of_steps(&model, done.iter().filter_map(|step| calls.binary_search(step).ok()), &options.budget)
            {
                Ok(trace) => trace.map(|trace| Answer::shown(false, trace)),
                Err(stop) => return undecided(stop.to_string()),
            }
        }
    };
    let answers = answer.map(|answer| (plan.name.clone(), answer)).into_iter().collect();
    let options = Options { only: Vec::new(), ..options.clone() };
    let mut result = systems::decide(&model, &options, Shortcuts { answers, wants_count: false })?.results.remove(0);
    result.rest_on(&plan.remark);
    result.rest_on(&topology.assumption);
    Ok(result)
}
