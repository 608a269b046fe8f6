//! Checks a plan in all of its interleavings at once.
//!
//! Where each node's steps are in a fixed order, its state follows from how many of them are done. While a step is
//! due, a neighbour has done those of its steps that come before it, and any number of those that do not come after.

use fixedbitset::FixedBitSet;

use super::Transition;
use super::route::Situation;
use super::topology::{Plan, PlanStep, Topology};

/// For each step, the steps that come before it.
pub fn ancestry(steps: &[PlanStep]) -> Vec<FixedBitSet> {
    let mut ancestry: Vec<FixedBitSet> = Vec::new();
    for step in steps {
        let mut before = FixedBitSet::with_capacity(steps.len());
        for &earlier in &step.after {
            before.insert(earlier);
            before.union_with(&ancestry[earlier]);
        }
        ancestry.push(before);
    }
    ancestry
}

pub enum Judgement {
    /// For each call, the state in which it leaves its node.
    Valid(Vec<usize>),
    /// After these steps, one is due that is not enabled.
    Stuck(Vec<usize>),
}

/// None for what takes a search: faults, alternatives, and steps of one node in no fixed order.
pub fn judge(topology: &Topology, plan: &Plan, start: &[usize]) -> Option<Judgement> {
    if !topology.is_faultless() || Situation::new(topology, start).fault().is_some() {
        return None;
    }
    let (ancestry, users) = (ancestry(&plan.steps), topology.users());
    let stuck = |step: usize, racing: Option<usize>| {
        let mut done = ancestry[step].clone();
        racing.into_iter().for_each(|other| done.extend(ancestry[other].ones().chain([other])));
        let mut situation = Situation::new(topology, start);
        let made = done.ones().take_while(|&at| plan.steps[at].call.is_none_or(|call| situation.call(call)));
        Some(Judgement::Stuck(made.collect()))
    };
    let mut careers: Vec<Vec<(usize, &Transition)>> = vec![Vec::new(); start.len()];
    for (step, call) in plan.steps.iter().enumerate().filter_map(|(at, step)| Some((at, step.call?))) {
        let last = careers[call.node].last();
        if last.is_some_and(|&(earlier, _)| !ancestry[step][earlier]) {
            return None;
        }
        let state = last.map_or(start[call.node], |(_, way)| way.to);
        let ways = topology.nodes[call.node].protocol.transitions.iter();
        match ways.filter(|way| (way.from, way.operation) == (state, call.operation)).collect::<Vec<_>>()[..] {
            [] => return stuck(step, None),
            [way] => careers[call.node].push((step, way)),
            _ => return None,
        }
    }
    // Each state that a node can be in while the step is due, with the racing step that led there.
    let meanwhile = |node: usize, step: usize| {
        let done = careers[node].iter().take_while(|&&(other, _)| ancestry[step][other]).count();
        let settled = careers[node][..done].last().map_or(start[node], |(_, way)| way.to);
        let racing = careers[node][done..].iter().take_while(|&&(other, _)| other != step && !ancestry[other][step]);
        let states = &topology.nodes[node].protocol.states;
        [(&states[settled], None)]
            .into_iter()
            .chain(racing.map(|&(other, way)| (&states[way.to], Some(other))))
            .collect::<Vec<_>>()
    };
    let mut steps: Vec<(usize, usize, &Transition)> = careers
        .iter()
        .enumerate()
        .flat_map(|(node, career)| career.iter().map(move |&(step, way)| (step, node, way)))
        .collect();
    steps.sort_by_key(|&(step, ..)| step);
    for &(step, node, way) in &steps {
        for binding in topology.nodes[node].bindings.iter().filter(|binding| way.needs.contains(&binding.requirement)) {
            let mut states = meanwhile(binding.provider, step).into_iter();
            if let Some((_, racing)) = states.find(|(state, _)| !state.offers.contains(&binding.capability)) {
                return stuck(step, racing);
            }
        }
        let dropped = &topology.nodes[node].protocol.states[way.from].offers - &way.keeps;
        for (user, binding) in users[node].iter().filter(|(_, binding)| dropped.contains(&binding.capability)) {
            let needs_it = |state: &super::State| {
                if *user == node { &way.needs } else { &state.needs }.contains(&binding.requirement)
            };
            if let Some((_, racing)) = meanwhile(*user, step).into_iter().find(|(state, _)| needs_it(state)) {
                return stuck(step, racing);
            }
        }
    }
    Some(Judgement::Valid(steps.iter().map(|(.., way)| way.to).collect()))
}
