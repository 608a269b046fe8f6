//! Type-checks claims.

use super::paths::Indices;
use super::scopes::Class;
use super::tree::{ActionId, Claim, ClaimKind, IdVec, SettleTarget, Step, System, Type};
use super::{Checker, Context};
use crate::language::syntax::ast::{self, Name, Path, Temporal};
use crate::language::syntax::{BUILT_IN, TOPOLOGY_BUILT_IN};
use crate::source::{Code, Diagnostic};

impl<'a> Checker<'a> {
    /// Checks that claims and plans have distinct names, that none takes the name of a built-in claim, and that each
    /// built-in claim after `expect fail` applies to this system.
    pub(super) fn check_claim_names(&mut self, system: &System) {
        let plans = system.topology.iter().flat_map(|topology| &topology.plans).map(|plan| (&plan.name, false));
        let names: Vec<(&Name, bool)> = system
            .claims
            .iter()
            .filter(|claim| self.is_unprefixed(claim.instance))
            .map(|claim| (&claim.name, matches!(claim.kind, ClaimKind::BuiltIn)))
            .chain(plans)
            .collect();
        self.check_distinct("claim", names.iter().map(|(name, _)| *name));
        let is_driven = system.topology.as_ref().map(|topology| topology.is_driven);
        for (name, is_built_in) in names {
            let text = name.text.as_str();
            // For the name of a built-in claim, this is the reason why the system does not have it, if there is one.
            let why_not = match text {
                _ if TOPOLOGY_BUILT_IN.contains(&text) => (is_driven != Some(false)).then_some("this is no topology"),
                "calls_enabled" => (is_driven != Some(true)).then_some("nothing here drives a topology"),
                "in_range" => None,
                _ if !BUILT_IN.contains(&text) => continue,
                _ if is_driven == Some(false) => Some("this is no system"),
                "assumptions_possible" if system.assumptions.is_empty() && !self.unread.contains("assume") => {
                    Some("this system has no `assume often`")
                }
                _ => None,
            };
            match (is_built_in, why_not) {
                (true, Some(why)) => self.error(Diagnostic::at(
                    Code::Misplaced,
                    name.span,
                    format!("{why}, so this claim is not checked"),
                )),
                (false, _) if why_not.is_none() || text == "assumptions_possible" => self.error(Diagnostic::at(
                    Code::Duplicate,
                    name.span,
                    format!("`{text}` is the name of a built-in claim"),
                )),
                _ => {}
            }
        }
    }

    /// Checks a claim, and returns `None` if an error leaves nothing to build.
    pub(super) fn claim(
        &mut self,
        claim: &'a ast::Claim,
        steps: &IdVec<ActionId, Step>,
        context: &mut Context,
    ) -> Option<Claim> {
        let scope = context.scope;
        let kind = match &claim.kind {
            ast::ClaimKind::BuiltIn => ClaimKind::BuiltIn,
            ast::ClaimKind::Invariant { on, condition } => {
                context.allows_before = !on.is_empty();
                ClaimKind::Invariant {
                    on: self.named_steps(on, steps, scope),
                    condition: self.expr_of_type(condition, &Type::Bool, context),
                }
            }
            ast::ClaimKind::Reachable(target) => ClaimKind::Reachable(self.expr_of_type(target, &Type::Bool, context)),
            ast::ClaimKind::Recoverable { target, despite } => ClaimKind::Recoverable {
                target: self.expr_of_type(target, &Type::Bool, context),
                despite: self.events(despite, steps, scope),
            },
            ast::ClaimKind::Settles { target, despite } => {
                let target = match target {
                    ast::SettleTarget::In(expr) => SettleTarget::In(self.expr_of_type(expr, &Type::Bool, context)),
                    ast::SettleTarget::Unchanged(watched) => self.unchanged(watched, context),
                    ast::SettleTarget::Never(named) => SettleTarget::Never(self.named_steps(named, steps, scope)),
                };
                ClaimKind::Settles { target, despite: self.events(despite, steps, scope) }
            }
            ast::ClaimKind::Property(formula) => {
                let formula = self.condition(formula, true, context);
                ClaimKind::Property { formula, is_ltl: matches!(context.logic, Some((Temporal::Ltl(_), _))) }
            }
            ast::ClaimKind::Refines { target, mappings } => self.refinement(target, mappings, scope)?,
        };
        let expect = self.expectation(scope, claim.expect.as_ref());
        let instance = self.scopes[scope].instance;
        Some(Claim { name: claim.name.clone(), instance, expect, severity: claim.severity, kind })
    }

    /// Checks the arguments of `unchanged(…)`, and separates the places, which may be whole arrays, from other values.
    fn unchanged(&mut self, watched: &[ast::Expr], context: &mut Context) -> SettleTarget {
        let mut values = Vec::new();
        let mut places = Vec::new();
        if let Some(id) =
            self.lookup(context.scope, "unchanged").filter(|&id| self.class(id) == Class::Definition(true))
        {
            let message = "in a `settles` claim, `unchanged(…)` could mean this definition or the built-in one";
            let error = Diagnostic::at(Code::AmbiguousName, self.entries[id].name.span, message);
            self.error(error.help("rename the definition"));
        }
        for expr in watched {
            match expr.as_path().filter(|path| self.names_storage(path, context)) {
                Some(path) => places.extend(self.place(path, Indices::Some, context).map(|(place, _)| place)),
                None => values.push(self.expr(expr, context)),
            }
        }
        SettleTarget::Unchanged { values, places }
    }

    /// Returns whether the path names a variable, machine or channel, or an array of them, and no item of a list.
    fn names_storage(&mut self, path: &Path, context: &Context) -> bool {
        let declaration = self.peek(path, context).and_then(|id| self.declaration(id, None));
        let Some(declaration) = declaration.filter(|declaration| declaration.is_storage()) else { return false };
        let inherited = declaration.machine.and_then(|id| self.declaration(id, None)).map_or(0, |it| it.binders.len());
        let selects_item = !path.last.indices.is_empty() && declaration.binders.len() == inherited;
        path.last.arguments.is_none() && path.last.subscripts.is_empty() && !selects_item
    }
}
