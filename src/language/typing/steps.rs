//! Type-checks actions, events and `fair` groups, generates the implicit steps of lossy channels and timers, and
//! resolves references to steps.

use super::domains::Ints;
use super::ids::ScopeId;
use super::paths::{Indices, needed, self_indices};
use super::scopes::Class;
use super::tree::{
    ActionId, Binder, DeclId, Expr, ExprKind, Group, IdVec, Place, Scoped, Statement, Step, StepReference, Type,
};
use super::{Checker, Context};
use crate::language::protocols::duplicate;
use crate::language::syntax::ast::{self, Item, ItemKind, Name, Path, Strength};
use crate::source::{Code, Diagnostic, Span};

const TICK: &str = "tick";

/// The steps of a system in the order of the text, and its `fair` groups.
#[derive(Default)]
pub struct Behaviour {
    pub steps: Vec<Step>,
    pub groups: Vec<Scoped<Group>>,
}

impl Step {
    /// Creates a step that the spec does not write out, with no guard and no body yet.
    pub(super) fn implicit(name: &str, span: Span, owner: Option<DeclId>, binders: Vec<Binder>) -> Self {
        Step {
            name: Name { text: name.into(), span },
            extent: span,
            arrow: None,
            owner,
            instance: None,
            strength: Strength::Event,
            is_prompt: false,
            binders,
            guards: Vec::new(),
            body: Vec::new(),
        }
    }
}

impl<'a> Checker<'a> {
    /// Returns the declaration that `name` makes in `scope`, unless it is a duplicate.
    pub(super) fn declared_by(&self, scope: ScopeId, name: &Name) -> Option<DeclId> {
        self.lookup(scope, &name.text).filter(|&id| std::ptr::eq(self.entries[id].name, name))
    }

    /// Checks the steps and groups among `items`, and inside their machines and instances.
    pub(super) fn behaviour(&mut self, scope: ScopeId, items: &[Item], found: &mut Behaviour) {
        let mut names = Vec::new();
        for item in items {
            match &item.kind {
                _ if !self.within_budget() => break,
                ItemKind::Step(step) => {
                    names.push(&step.name);
                    found.steps.push(self.step(scope, step, item.extent));
                }
                ItemKind::Fair { is_strong, each, steps } => {
                    let part = self.group(scope, *is_strong, each.as_ref(), steps);
                    found.groups.push(Scoped { instance: self.scopes[scope].instance, part });
                }
                ItemKind::Machine { name, items, .. } => {
                    if let Some(inside) = self.declared_by(scope, name).and_then(|id| self.entries[id].inside) {
                        self.behaviour(inside, items, found);
                    }
                }
                ItemKind::Use(instance) => {
                    let body = self.declared_by(scope, &instance.name).and_then(|id| self.instance_body(id));
                    if let Some((inside, items)) = body {
                        crate::stack::grow(|| self.blaming_use(inside, |this| this.behaviour(inside, items, found)));
                    }
                }
                ItemKind::Channel { name, lossy: true, .. } => {
                    found.steps.extend(self.declared_by(scope, name).and_then(|id| self.lose_event(id)))
                }
                _ => {}
            }
        }
        self.check_distinct("action or event", names);
    }

    /// Checks one action or event.
    fn step(&mut self, scope: ScopeId, step: &ast::Step, extent: Span) -> Step {
        let (mut context, dimensions) = self.context_in(scope);
        let context = &mut context;
        let owner = self.scopes[scope].machine;
        let binders = [dimensions.clone(), self.binders(&step.parameters, Ints::Bounded, context)].concat();
        let mut guards: Vec<Expr> =
            step.guard.iter().map(|guard| self.expr_of_type(guard, &Type::Bool, context)).collect();
        let mut body = self.block(&step.body, context);
        let mut ends = None;
        // Desugar a transition: a first guard tests the source states, and a last statement moves to the target.
        if let (Some(arrow), Some(machine)) = (&step.arrow, owner) {
            let span = step.name.span;
            let state = || {
                let place = Place::new(machine, self_indices(&dimensions, span), span);
                Expr { kind: ExprKind::Use(place), ty: Type::Enum(machine), span }
            };
            let sources: Vec<usize> =
                arrow.sources.iter().filter_map(|source| self.variant_position(machine, source)).collect();
            let target = self.member_value(machine, &arrow.target);
            ends = Some((
                sources.clone(),
                if let ExprKind::Value(position) = target.kind { position as usize } else { 0 },
            ));
            guards.insert(0, Expr { kind: ExprKind::Is(state().into(), sources), ty: Type::Bool, span });
            body.push(Statement::Assign(state(), target));
        }
        Step {
            name: step.name.clone(),
            extent,
            arrow: ends,
            owner,
            instance: self.scopes[scope].instance,
            strength: step.strength,
            is_prompt: step.is_prompt,
            binders,
            guards,
            body,
        }
    }

    /// Checks a `fair` group.
    fn group(&mut self, scope: ScopeId, is_strong: bool, each: Option<&ast::Binder>, paths: &[Path]) -> Group {
        let (mut context, machine_binders) = self.context_in(scope);
        context.constant = Some("what a `fair` group names");
        let each = each.map(|binder| self.iteration(binder, &mut context));
        let member = |path: &Path| {
            let (reference, step) = self.step_reference(path, &mut context)?;
            if step.strength == Strength::Strong {
                let message = format!("`{}` is strong, and in a group has only the group's fairness", step.name.text);
                self.error(Diagnostic::at(Code::Misplaced, path.span, message).help("move `strong` to the group"));
            }
            Some(reference)
        };
        Group { is_strong, machine_binders, each, steps: paths.iter().filter_map(member).collect() }
    }

    /// Generates the event by which a lossy channel drops a message.
    fn lose_event(&mut self, id: DeclId) -> Option<Step> {
        let channel = self.declaration(id, None)?;
        let span = channel.name.span;
        let place = Place::new(id, self_indices(&channel.binders, span), span);
        Some(Step {
            instance: channel.instance,
            body: vec![Statement::Receive(place, None)],
            ..Step::implicit("lose", span, Some(id), channel.binders.clone())
        })
    }

    /// Generates the step that advances all timers, if there are any.
    pub(super) fn tick(&mut self, declarations: &[DeclId], steps: &[Step]) -> Option<Step> {
        let is_timer = |id: &&DeclId| matches!(self.entries[**id].item(), Some(ItemKind::Var { is_timer: true, .. }));
        let span = self.entries[*declarations.iter().find(is_timer)?].name.span;
        let is_clashing =
            |step: &&Step| step.owner.is_none() && self.is_unprefixed(step.instance) && step.name.text == TICK;
        if let Some(clashing) = steps.iter().find(is_clashing) {
            self.error(duplicate("action", &clashing.name, span).help("a system with a timer has `tick` built in"));
        }
        let tick = Step::implicit(TICK, span, None, Vec::new());
        Some(Step { strength: Strength::Strong, body: vec![Statement::Tick], ..tick })
    }

    /// Checks `enabled(step)`.
    pub(super) fn step_enabled(&mut self, function: &Name, path: &Path, context: &mut Context) -> Option<ExprKind> {
        context.reads_state = true;
        if context.constant.is_some() {
            self.not_constant(function, context);
            return None;
        }
        Some(ExprKind::StepEnabled(self.step_reference(path, context)?.0.into()))
    }

    /// Resolves a reference to some instances of a step, in which the last indices and arguments may be omitted.
    fn step_reference(&mut self, path: &Path, context: &mut Context) -> Option<(StepReference, &'a ast::Step)> {
        let owners = self.owners(path, Indices::Some, context)?;
        if let [owner, member, ..] = owners.rest[..] {
            let id = self.declared_in(&owner.name, &owners, context)?;
            if self.class(id) == Class::Channel {
                let message = "only a step that the spec writes out can be named here";
                self.error(Diagnostic::at(Code::Misplaced, path.span, message));
            } else {
                self.has_no_members(id, &owner.name, &member.name);
            }
            return None;
        }
        let name = &path.last.name;
        let given = path.last.arguments.as_deref().unwrap_or_default();
        // A qualified step is sought in its owner only, and any other from the current scope outwards.
        let scopes: Vec<ScopeId> = owners.scope.map_or_else(|| self.enclosing(context.scope).collect(), |it| vec![it]);
        let written = |&scope: &ScopeId| Some((scope, *self.scopes[scope].steps.get(name.text.as_str())?));
        let Some((scope, step)) = scopes.iter().find_map(written) else {
            let known: Vec<&str> = scopes.iter().flat_map(|&scope| self.scopes[scope].steps.keys().copied()).collect();
            self.report_unknown(name, format!("no action or event `{}` is written here", name.text), known);
            return None;
        };
        self.mention(name, step.name.span, |_| "a step".into());
        if !path.last.indices.is_empty() || !path.last.subscripts.is_empty() {
            self.error(Diagnostic::at(Code::Arity, path.span, "a step's arguments go in round brackets"));
        }
        // The step may not have been checked yet, so its parameters' types come from its syntax.
        let (mut step_context, dimensions) = self.context_in(scope);
        let unbound = |parameter| self.binder_without_binding(parameter, Ints::Bounded, &mut step_context);
        let parameters: Vec<Binder> = step.parameters.iter().map(unbound).collect();
        let mut arguments = match owners.machine {
            Some(machine) => {
                let wanted = if given.is_empty() { Indices::Some } else { Indices::All };
                self.indices(&machine.name, &machine.indices, &dimensions, wanted, context)?
            }
            None => self_indices(&dimensions, path.span),
        };
        let wanted = needed(&parameters, given, Indices::Leading);
        arguments.extend(self.arguments(name, ["argument", "arguments"], given, wanted, context)?);
        let reference = StepReference {
            instances: owners.instances,
            instance: self.scopes[scope].instance,
            owner: self.scopes[scope].machine,
            name: name.text.clone(),
            arguments,
            span: path.span,
        };
        Some((reference, step))
    }

    /// Resolves the steps that a claim in `scope` names to their ids in `steps`.
    pub(super) fn named_steps(
        &mut self,
        paths: &[Path],
        steps: &IdVec<ActionId, Step>,
        scope: ScopeId,
    ) -> Vec<ActionId> {
        paths.iter().filter_map(|path| self.named_step(path, steps, scope)).collect()
    }

    /// Returns the names by which a claim inside `outer` refers to the step, or `None` if it cannot see the step.
    fn step_path<'s>(&self, step: &'s Step, outer: Option<DeclId>) -> Option<Vec<&'s str>>
    where
        'a: 's,
    {
        let is_inside = outer.is_none() || self.instance_chain(step.instance).any(|id| Some(id) == outer);
        let open = self.instance_chain(step.instance).find(|&id| self.is_unprefixed(Some(id)));
        let mut path: Vec<&str> = self.instance_names(step.instance, outer.or(open));
        path.extend(step.owner.map(|id| self.entries[id].name.text.as_str()));
        path.push(&step.name.text);
        (is_inside || matches!(step.body[..], [Statement::Tick])).then_some(path)
    }

    fn named_step(&mut self, path: &Path, steps: &IdVec<ActionId, Step>, scope: ScopeId) -> Option<ActionId> {
        if !path.segments().all(ast::Segment::is_bare) {
            let error = Diagnostic::at(Code::Arity, path.span, "a claim names an action or event as a whole");
            self.error(error.help("leave out its indices and arguments"));
        }
        let outer = self.scopes[scope].instance;
        let name = &path.last.name;
        let wanted: Vec<&str> = path.segments().map(|segment| segment.name.text.as_str()).collect();
        let found = steps
            .find_id(|step| step.name.text == name.text && self.step_path(step, outer).is_some_and(|it| it == wanted));
        if let Some(found) = found {
            let step = &steps[found];
            let owners: Vec<DeclId> = step.owner.into_iter().chain(self.instance_chain(step.instance)).collect();
            path.owners.iter().rev().zip(owners).for_each(|(owner, id)| self.mention_declared(&owner.name, id));
            self.mention_step(name, step);
        } else if !path.segments().any(|segment| self.unread.contains(&segment.name.text)) {
            let known: Vec<Vec<&str>> = steps.iter().filter_map(|step| self.step_path(step, outer)).collect();
            let namesake = known.iter().find(|known| known.last() == wanted.last()).map(|known| known.join("."));
            let known: Vec<String> = known.iter().map(|known| known.join(".")).collect();
            let written = wanted.join(".");
            let error =
                Diagnostic::at(Code::UnknownName, path.span, format!("there is no action or event `{written}`"));
            self.error(match namesake {
                Some(meant) => error.fix(format!("did you mean `{meant}`?"), meant),
                None => error.suggest(&written, known.iter().map(String::as_str)),
            });
        }
        found
    }

    /// Resolves the steps after `despite`, which have to be events.
    pub(super) fn events(&mut self, paths: &[Path], steps: &IdVec<ActionId, Step>, scope: ScopeId) -> Vec<ActionId> {
        let mut event = |path: &Path| {
            let step = self.named_step(path, steps, scope)?;
            if steps[step].strength != Strength::Event {
                let message = format!("`despite` takes events, and `{}` is an action", path.last.name.text);
                self.error(Diagnostic::at(Code::Type, path.span, message).help("actions always go on"));
            }
            Some(step)
        };
        paths.iter().filter_map(&mut event).collect()
    }
}
