//! Type-checks a system or topology as a whole.

use super::ids::{FILE_SCOPE, ScopeId};
use super::scopes::Level;
use super::steps::Behaviour;
use super::tree::{DeclId, IdVec, Scoped, System, Type};
use super::{Checker, Context};
use crate::language::syntax::ast::{Item, ItemKind, Name};
use crate::source::{Code, Diagnostic};

/// What a block of items is checked as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    System,
    Topology,
    /// A system that another refines. Its own claims are left out.
    Refined,
    /// A module that is checked only for its errors.
    UnusedModule,
}

fn claim_name(item: &Item) -> Option<&str> {
    if let ItemKind::Claim(claim) = &item.kind { Some(&claim.name.text) } else { None }
}

impl<'a> Checker<'a> {
    /// Checks a system or a topology in a new scope, and returns it with that scope.
    pub(super) fn system(&mut self, name: &'a Name, items: &'a [Item], purpose: Purpose) -> (System, ScopeId) {
        let scope = self.open_scope(FILE_SCOPE, None);
        (self.system_in(scope, self.entries.next_id(), name, items, purpose), scope)
    }

    /// Checks the items as a system in `scope`. Its declarations are those from `first` on.
    pub(super) fn system_in(
        &mut self,
        scope: ScopeId,
        first: DeclId,
        name: &'a Name,
        items: &'a [Item],
        purpose: Purpose,
    ) -> System {
        let is_topology = purpose == Purpose::Topology;
        let mut driven =
            items.iter().filter_map(|item| if let ItemKind::Drives(name) = &item.kind { Some(name) } else { None });
        let topology = if is_topology { Some(name) } else { driven.next() };
        if let Some(second) = driven.next().filter(|_| !is_topology) {
            self.error(
                Diagnostic::at(Code::Duplicate, second.span, "a system drives one topology")
                    .help("let one extend the other"),
            );
        }
        // The topology's declarations share the system's scope. A topology's own items are among them already.
        let topology_items = topology.map_or(Vec::new(), |name| self.topology_items(name));
        let (inherited_claims, topology_items): (Vec<_>, Vec<_>) =
            topology_items.into_iter().partition(|item| claim_name(item).is_some());
        let topology_items = topology_items.into_iter().map(|item| (item, Level::Topology));
        let level = if purpose == Purpose::UnusedModule { Level::Module } else { Level::System };
        let system_items = items.iter().filter(|_| !is_topology).map(|item| (item, level));
        self.scopes[scope].topologies.extend(topology.map(|name| name.text.as_str()));
        self.declare(scope, topology_items.chain(system_items).collect());
        let declarations: Vec<DeclId> = self.entries.ids_from(first).collect();
        self.check_declarations(&declarations);
        // Claims refer to steps, so all steps are collected first, including the implicit ones.
        let mut behaviour = Behaviour::default();
        self.behaviour(scope, items, &mut behaviour);
        let Behaviour { mut steps, groups } = behaviour;
        steps.extend(self.tick(&declarations, &steps));
        let topology =
            topology.map(|name| self.topology(name, &declarations, items, is_topology.then_some(&mut steps), scope));
        let question = self.question.filter(|(system, _)| *system == name.text && purpose != Purpose::Refined);
        let mut system = System {
            name: name.clone(),
            topology,
            declarations,
            steps: IdVec::from(steps),
            initially: Vec::new(),
            finals: Vec::new(),
            assumptions: Vec::new(),
            groups,
            claims: Vec::new(),
            question: question.map(|(_, expr)| self.channel_or_value(expr, &mut Context::new(scope))),
        };
        // A claim of the topology's own replaces an inherited one of the same name.
        let is_kept = |claim: &&Item| is_topology && items.iter().all(|item| claim_name(item) != claim_name(claim));
        for claim in inherited_claims.into_iter().filter(is_kept) {
            self.conditions_and_claims(scope, std::slice::from_ref(claim), purpose, &mut system);
        }
        self.conditions_and_claims(scope, items, purpose, &mut system);
        self.check_claim_names(&system);
        system
    }

    /// Adds the initial and final conditions, the assumptions and the claims among `items`, and those of their
    /// instances, to the system.
    fn conditions_and_claims(&mut self, scope: ScopeId, items: &'a [Item], purpose: Purpose, system: &mut System) {
        let instance = self.scopes[scope].instance;
        let mut claim_names = Vec::new();
        for item in items {
            let context = &mut Context::new(scope);
            match &item.kind {
                _ if !self.within_budget() => break,
                ItemKind::Initially(condition) => {
                    system.initially.push(Scoped { instance, part: self.expr_of_type(condition, &Type::Bool, context) })
                }
                ItemKind::Final(condition) => {
                    system.finals.push(Scoped { instance, part: self.expr_of_type(condition, &Type::Bool, context) })
                }
                ItemKind::Assume { each, condition } => {
                    let each = each.as_ref().map(|binder| self.iteration(binder, context));
                    let condition = self.expr_of_type(condition, &Type::Bool, context);
                    system.assumptions.push(Scoped { instance, part: (each, condition) });
                }
                ItemKind::Claim(claim) if purpose != Purpose::Refined => {
                    claim_names.push(&claim.name);
                    let checked = self.claim(claim, &system.steps, context);
                    system.claims.extend(checked);
                }
                ItemKind::Use(used) => {
                    let body = self.declared_by(scope, &used.name).and_then(|id| self.instance_body(id));
                    if let Some((inside, items)) = body {
                        let check = |this: &mut Self| this.conditions_and_claims(inside, items, purpose, system);
                        crate::stack::grow(|| self.blaming_use(inside, check));
                    }
                }
                _ => {}
            }
        }
        if instance.is_some() {
            self.check_distinct("claim", claim_names);
        }
    }
}
