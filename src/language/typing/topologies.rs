//! Type-checks topologies: nodes, their bindings, plans, and the calls and predicates by which a system uses them.

use std::sync::Arc;

use super::ids::ScopeId;
use super::paths::Indices;
use super::scopes::Class;
use super::tree::{Binding, DeclId, ExprKind, Operation, Place, Plan, PlanPart, Step, Topology, TopologyNode, Type};
use super::{Checker, Context};
use crate::language::syntax::ast::{self, Item, ItemKind, Name, Path};
use crate::protocol::Protocol;
use crate::source::{Code, Diagnostic};

impl<'a> Checker<'a> {
    /// Returns a topology's items, preceded by those of the topologies that it extends. Plans are left out, and so are
    /// the claims that are not inherited.
    pub(super) fn topology_items(&mut self, name: &Name) -> Vec<&'a Item> {
        let mut items: Vec<&Item> = Vec::new();
        let mut chain: Vec<&str> = Vec::new();
        let mut next = Some(name);
        while let Some(name) = next {
            let Some((&known, &(declared, base, declared_items))) = self.topologies.get_key_value(name.text.as_str())
            else {
                let known: Vec<&str> = self.topologies.keys().copied().collect();
                self.report_unknown(name, format!("there is no topology `{}`", name.text), known);
                break;
            };
            self.mention(name, declared.span, |_| "a topology".into());
            if chain.contains(&known) {
                self.error(Diagnostic::at(Code::Cycle, name.span, format!("`{known}` ends up extending itself")));
                return Vec::new();
            }
            chain.push(known);
            items.splice(
                ..0,
                declared_items.iter().filter(|item| {
                    !matches!(item.kind, ItemKind::Plan(_) | ItemKind::Claim(ast::Claim { is_inherited: false, .. }))
                }),
            );
            next = base;
        }
        items
    }

    /// Returns the protocol of `id`, if that is a node whose protocol exists.
    pub(super) fn protocol_of(&self, id: DeclId) -> Option<Arc<Protocol>> {
        let Some(ItemKind::Node(node)) = self.entries[id].item() else { return None };
        self.protocols.get(node.protocol.text.as_str()).cloned()
    }

    /// Checks a topology's nodes and plans. `events` is given for a topology that no system drives, and receives an
    /// event for each operation, so that claims can name them.
    pub(super) fn topology(
        &mut self,
        name: &Name,
        declarations: &[DeclId],
        items: &[Item],
        mut events: Option<&mut Vec<Step>>,
        scope: ScopeId,
    ) -> Topology {
        let nodes: Vec<TopologyNode> = declarations.iter().filter_map(|&id| self.node(id)).collect();
        for node in &nodes {
            let declaration = self.declaration(node.id, None);
            let span = self.entries[node.id].name.span;
            let binders = declaration.as_ref().map_or(&[][..], |declaration| &declaration.binders);
            let event = |name: &String| Step::implicit(name, span, Some(node.id), binders.to_vec());
            events.iter_mut().for_each(|events| events.extend(node.protocol.operations.iter().map(event)));
        }
        let plan = |item: &Item| {
            let ItemKind::Plan(ast::Plan { name, expect, is_from_up, states, aim, body }) = &item.kind else {
                return None;
            };
            let context = &mut Context { constant: Some("an index in a plan"), ..Context::new(scope) };
            let in_state = |(node, state): &(ast::Segment, Name)| {
                let (nodes, protocol) = self.node_place(node, Indices::Some, context)?;
                let known: Vec<String> = protocol.states.iter().map(|state| state.name.clone()).collect();
                Some((nodes, self.position(&protocol.name, "state", &known, state)?))
            };
            let states = states.iter().filter_map(in_state).collect();
            let body = self.plan_parts(body, context);
            Some(Plan {
                name: name.clone(),
                expect: self.expectation(scope, expect.as_ref()),
                is_from_up: *is_from_up,
                states,
                aim: *aim,
                body,
            })
        };
        Topology {
            name: name.clone(),
            is_driven: events.is_none(),
            nodes,
            plans: items.iter().filter_map(plan).collect(),
        }
    }

    /// Finds `name` among the `known` members of the protocol `owner`, or reports that it has no such `kind` of member.
    fn position(&mut self, owner: &str, kind: &str, known: &[String], name: &Name) -> Option<usize> {
        let found = known.iter().position(|known| *known == name.text);
        self.mention_member(owner, kind, name);
        if found.is_none() {
            self.report_unknown(
                name,
                format!("`{owner}` has no {kind} `{}`", name.text),
                known.iter().map(String::as_str),
            );
        }
        found
    }

    /// Checks a node's host and bindings. Returns `None` if `id` is not a node with a known protocol.
    fn node(&mut self, id: DeclId) -> Option<TopologyNode> {
        let (Some(ItemKind::Node(written)), Some(protocol)) = (self.entries[id].item(), self.protocol_of(id)) else {
            return None;
        };
        let mut context = Context::new(self.entries[id].scope);
        let declaration = self.declaration(id, None)?;
        for (dimension, binder) in written.dimensions.iter().zip(&declaration.binders) {
            context.locals.push(super::Local { name: dimension.name.clone(), ty: binder.domain.ty.clone() });
        }
        context.constant = Some("a binding");
        let host = written.host.as_ref().and_then(|host| self.node_place(host, Indices::All, &mut context));
        let mut bindings = Vec::new();
        for (link, name) in written.links.iter().flat_map(|link| link.requirements.iter().map(move |name| (link, name)))
        {
            let requirement = self.position(&protocol.name, "requirement", &protocol.requirements, name);
            let when = link.when.as_ref().map(|when| self.expr_of_type(when, &Type::Bool, &mut context));
            let target = |path: &Path| {
                let (place, provider) = self.node_place(path.owners.first()?, Indices::Some, &mut context)?;
                let capability =
                    self.position(&provider.name, "capability", &provider.capabilities, &path.last.name)?;
                Some((Place { span: path.span, ..place }, capability))
            };
            let targets = link.targets.iter().filter_map(target).collect();
            bindings.extend(requirement.map(|requirement| Binding { requirement, targets, when, span: name.span }));
        }
        Some(TopologyNode { id, protocol, host: host.map(|(place, _)| place), bindings })
    }

    /// Resolves a reference to a node or to a subarray of nodes, and returns it with its protocol.
    fn node_place(
        &mut self,
        node: &ast::Segment,
        wanted: Indices,
        context: &mut Context,
    ) -> Option<(Place, Arc<Protocol>)> {
        let id = self.declared(&node.name, context)?;
        self.mention_declared(&node.name, id);
        let span = node.name.span;
        if self.class(id) != Class::Node {
            self.error(Diagnostic::at(Code::Type, span, format!("`{}` is not a node of a topology", node.name.text)));
            return None;
        }
        let protocol = self.protocol_of(id)?;
        let declaration = self.declaration(id, Some(span))?;
        let arguments = self.indices(&node.name, &node.indices, &declaration.binders, wanted, context)?;
        Some((Place::new(id, arguments, span), protocol))
    }

    /// Resolves `node.operation`.
    pub(super) fn operation(&mut self, path: &Path, context: &mut Context) -> Option<Operation> {
        let (node, protocol) = self.node_place(path.owners.first()?, Indices::All, context)?;
        let operation = self.position(&protocol.name, "operation", &protocol.operations, &path.last.name)?;
        Some(Operation { node: Place { span: path.span, ..node }, operation })
    }

    /// Checks the parts of a plan, and drops those that cannot be resolved.
    fn plan_parts(&mut self, parts: &[ast::PlanPart], context: &mut Context) -> Vec<PlanPart> {
        let check_part = |part: &ast::PlanPart| {
            crate::stack::grow(|| match part {
                ast::PlanPart::Call(path) => self.operation(path, context).map(PlanPart::Call),
                ast::PlanPart::Sequence(parts) => Some(PlanPart::Sequence(self.plan_parts(parts, context))),
                ast::PlanPart::Parallel(parts) => Some(PlanPart::Parallel(self.plan_parts(parts, context))),
                ast::PlanPart::Labelled(label, after, part) => {
                    let part = self.plan_parts(std::slice::from_ref(part), context).pop()?;
                    Some(PlanPart::Labelled(label.clone(), after.clone(), part.into()))
                }
                ast::PlanPart::For(binder, body) => {
                    let repeated =
                        PlanPart::For(self.iteration(binder, context).into(), self.plan_parts(body, context));
                    context.locals.pop();
                    Some(repeated)
                }
            })
        };
        parts.iter().filter_map(check_part).collect()
    }

    /// Checks `enabled(node.operation)`, or `up(…)` or `faulty(…)` of a node or of the whole topology.
    pub(super) fn topology_predicate(
        &mut self,
        name: &Name,
        arguments: &[ast::Expr],
        context: &mut Context,
    ) -> Option<ExprKind> {
        let takes =
            if name.text == "enabled" { "an operation, as in `enabled(db.Start)`" } else { "a node or the topology" };
        let path = match arguments {
            [ast::Expr { kind: ast::ExprKind::Path(path), .. }]
                if path.owners.len() == usize::from(name.text == "enabled") =>
            {
                path
            }
            _ => {
                self.error(Diagnostic::at(Code::Arity, name.span, format!("`{}` takes {takes}", name.text)));
                return None;
            }
        };
        context.reads_state = true;
        if context.constant.is_some() {
            self.not_constant(name, context);
        }
        if !path.owners.is_empty() {
            return self.operation(path, context).map(ExprKind::Enabled);
        }
        // A declaration takes precedence over a topology of the same name.
        let is_whole = path.as_name().is_some_and(|name| {
            self.lookup(context.scope, &name.text).is_none() && self.topologies.contains_key(name.text.as_str())
        });
        if let Some(&(declared, ..)) = self.topologies.get(path.last.name.text.as_str()).filter(|_| is_whole) {
            self.mention(&path.last.name, declared.span, |_| "a topology".into());
        }
        let node = if is_whole { None } else { Some(self.node_place(&path.last, Indices::All, context)?.0) };
        if is_whole && self.chain(context.scope).all(|scope| !scope.topologies.contains(&path.last.name.text.as_str()))
        {
            self.error(Diagnostic::at(
                Code::Misplaced,
                path.span,
                format!("`{}` is not the topology here", path.last.name.text),
            ));
        }
        Some(if name.text == "up" { ExprKind::Up(node) } else { ExprKind::Faulty(node) })
    }

    /// Returns whether the scope is inside a topology, or inside a system that drives one.
    pub(super) fn has_topology(&self, scope: ScopeId) -> bool {
        self.chain(scope).any(|scope| !scope.topologies.is_empty())
    }
}
