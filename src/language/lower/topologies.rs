//! Lowers a typed topology to a [`Topology`]: expands arrays of nodes, resolves their bindings, and turns each plan
//! into a partial order of calls.

use std::collections::BTreeSet;

use hashbrown::HashMap;

use super::instances::ROOT;
use super::{Lowered, Lowerer, refuse};
use crate::language::typing::tree::{self, ClaimKind, DeclId, Operation, Place, PlanPart, System};
use crate::protocol::topology::{Binding, Call, Node, Plan, PlanStep, Topology};
use crate::source::{Code, Diagnostic};
use crate::spec::limits;

/// Maps each declaration of a node, or of an array of nodes, to the index of its first node in the topology.
pub type NodeOffsets = HashMap<DeclId, usize>;

/// A plan under construction.
struct PlanBuilder<'f> {
    steps: Vec<PlanStep>,
    /// The last steps of each labelled part. Inside a `for`, they are those of every iteration so far.
    labels: HashMap<String, Vec<usize>>,
    node_offsets: &'f NodeOffsets,
}

impl Lowerer<'_> {
    /// Lowers a topology with its plans. The variables of its nodes must have been laid out already.
    pub(super) fn topology(&mut self, system: &System, written: &tree::Topology) -> Lowered<(Topology, NodeOffsets)> {
        let mut node_offsets = NodeOffsets::new();
        let mut count = 0;
        for node in &written.nodes {
            node_offsets.insert(node.id, count);
            count += self.store.storage(node.id, ROOT).elements.len();
        }
        let name = written.name.text.clone();
        let span = written.name.span;
        let hard_recovery = self.settings.hard_recovery;
        let mut topology = Topology { name, span, hard_recovery, ..Topology::default() };
        for node in &written.nodes {
            for locals in self.index_tuples(&self.declaration(node.id).binders)? {
                topology.nodes.push(self.with_locals(locals, |this| this.node(node, &node_offsets))?);
            }
        }
        for plan in &written.plans {
            let mut builder = PlanBuilder { steps: Vec::new(), labels: HashMap::new(), node_offsets: &node_offsets };
            self.with_locals(Vec::new(), |this| this.plan_sequence(&plan.body, Vec::new(), &mut builder))?;
            let mut start = if plan.is_from_up { topology.all_up() } else { Ok(topology.initial()) };
            for (place, state) in &plan.states {
                let nodes = self.with_locals(Vec::new(), |this| this.nodes_at(place, &node_offsets))?;
                start.iter_mut().for_each(|start| start[nodes.clone()].fill(*state));
            }
            let lowered = Plan::new(plan.name.text.clone(), plan.name.span, start, builder.steps);
            topology.plans.push(lowered.aimed(&topology, plan.aim));
        }
        let built_in = system.claims.iter().filter(|claim| matches!(claim.kind, ClaimKind::BuiltIn));
        let plans = written.plans.iter().map(|plan| (&plan.name, &plan.expect));
        for (name, expect) in built_in.map(|claim| (&claim.name, &claim.expect)).chain(plans) {
            if self.expectation(expect.as_ref())? {
                topology.expected_failures.insert(name.text.clone());
            }
        }
        Ok((topology, node_offsets))
    }

    /// Lowers one node. The current locals are its indices in its array.
    fn node(&mut self, written: &tree::TopologyNode, node_offsets: &NodeOffsets) -> Lowered<Node> {
        let declaration = self.declaration(written.id);
        let protocol = written.protocol.clone();
        let name = self.filled(&self.place_name(written.id, ROOT, &self.locals));
        // For each requirement, `is_open` is `None` until an active binding says whether it is open or bound.
        let mut bindings = Vec::new();
        let mut is_open = vec![None; protocol.requirements.len()];
        for &tree::Binding { requirement, ref targets, ref when, span } in &written.bindings {
            if when.as_ref().map(|when| self.constant(when)).transpose()? == Some(0) {
                continue;
            }
            if *is_open[requirement].get_or_insert(targets.is_empty()) != targets.is_empty() {
                let requirement = &protocol.requirements[requirement];
                return refuse(Code::Unbound, span, format!("`{requirement}` of `{name}` is both bound and open"));
            }
            for &(ref place, capability) in targets {
                let providers = self.nodes_at(place, node_offsets)?;
                self.spend(providers.len(), span)?;
                bindings.extend(providers.map(|provider| Binding {
                    requirement,
                    provider,
                    capability,
                    span: place.span,
                }));
            }
        }
        if let Some(requirement) = is_open.iter().position(Option::is_none).map(|index| &protocol.requirements[index]) {
            let error = Diagnostic::at(
                Code::Unbound,
                declaration.name.span,
                format!("`{name}` leaves `{requirement}` unbound"),
            );
            return Err(error
                .help(format!("write `{requirement} -> node.Capability`, or `open {requirement}`"))
                .into());
        }
        let host =
            written.host.as_ref().map(|host| self.nodes_at(host, node_offsets)).transpose()?.map(|nodes| nodes.start);
        Ok(Node { name, span: declaration.name.span, protocol, bindings, host, unimplemented: BTreeSet::new() })
    }

    /// Returns the nodes that a place with constant indices denotes. Omitting the last indices selects a whole
    /// subarray, which is contiguous in row-major order.
    fn nodes_at(&mut self, place: &Place, node_offsets: &NodeOffsets) -> Lowered<std::ops::Range<usize>> {
        let access = self.constantly(|this| this.accesses(place))?.remove(0);
        let positions = self.positions(&access.indices, &access.dimensions, place.span)?;
        let count = access.element_count();
        let first = node_offsets[&place.declaration] + count * self.candidates(&positions)[0].0;
        Ok(first..first + count)
    }

    /// Adds parts to a plan in sequence, after the steps `after`. Returns the steps that whatever follows must wait
    /// for.
    fn plan_sequence(
        &mut self,
        parts: &[PlanPart],
        after: Vec<usize>,
        builder: &mut PlanBuilder,
    ) -> Lowered<Vec<usize>> {
        parts.iter().try_fold(after, |after, part| crate::stack::grow(|| self.plan_part(part, after, builder)))
    }

    /// Adds one part to a plan, after the steps `after`. Returns the steps that whatever follows must wait for.
    fn plan_part(&mut self, part: &PlanPart, after: Vec<usize>, builder: &mut PlanBuilder) -> Lowered<Vec<usize>> {
        let step = match part {
            PlanPart::Sequence(parts) => return self.plan_sequence(parts, after, builder),
            PlanPart::For(binder, body) => {
                let mut values = self.constant_elements(binder)?.into_iter();
                return values.try_fold(after, |after, value| {
                    self.with_value(value, |this| this.plan_sequence(body, after, builder))
                });
            }
            PlanPart::Labelled(label, awaited, part) => {
                let mut after = after;
                for name in awaited {
                    let Some(ends) = builder.labels.get(&name.text) else {
                        return refuse(
                            Code::UnknownName,
                            name.span,
                            format!("no earlier step has the label `{}`", name.text),
                        );
                    };
                    after.extend(ends);
                }
                self.spend(after.len(), label.span)?;
                let after = self.plan_part(part, after, builder)?;
                builder.labels.entry(label.text.clone()).or_default().extend(&after);
                return Ok(after);
            }
            PlanPart::Call(Operation { node, operation }) => {
                let call = Call { node: self.nodes_at(node, builder.node_offsets)?.start, operation: *operation };
                PlanStep { call: Some(call), after, span: node.span }
            }
            PlanPart::Parallel(parts) => {
                let mut ends = after.clone();
                self.plan_parallel(parts, &after, &mut ends, builder)?;
                // A step without a call joins the parallel branches.
                PlanStep { call: None, after: ends, span: Default::default() }
            }
        };
        if builder.steps.len() == limits::PLAN_STEPS {
            return refuse(Code::Limit, step.span, format!("a plan has at most {} steps", limits::PLAN_STEPS));
        }
        builder.steps.push(step);
        Ok(vec![builder.steps.len() - 1])
    }

    /// Adds parts to a plan in parallel, and appends their last steps to `ends`. The iterations of a `for` that stands
    /// directly in `parallel` run in parallel too.
    fn plan_parallel(
        &mut self,
        parts: &[PlanPart],
        after: &[usize],
        ends: &mut Vec<usize>,
        builder: &mut PlanBuilder,
    ) -> Lowered<()> {
        for part in parts {
            let PlanPart::For(binder, body) = part else {
                ends.extend(crate::stack::grow(|| self.plan_part(part, after.to_vec(), builder))?);
                continue;
            };
            for value in self.constant_elements(binder)? {
                let last = self.with_value(value, |this| match &body[..] {
                    [PlanPart::For(..)] => this.plan_parallel(body, after, ends, builder).map(|()| Vec::new()),
                    _ => this.plan_sequence(body, after.to_vec(), builder),
                })?;
                ends.extend(last);
            }
        }
        Ok(())
    }
}
