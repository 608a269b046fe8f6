//! Systems: their steps and claims.

use super::paths::{Indices, own_indices};
use super::scopes::FILE_SCOPE;
use super::tree::{Claim, ClaimKind, DeclId, Expr, ExprKind, Meaning, Place, Rest, Statement, Step, System, Type};
use super::{Checker, Context};
use crate::formats::orch::syntax::BUILT_IN;
use crate::formats::orch::syntax::ast::{self, Item, ItemKind, Name, Path, Strength, Temporal};
use crate::source::{Code, Diagnostic};

impl<'a> Checker<'a> {
    pub(super) fn system(&mut self, name: &Name, items: &'a [Item]) -> System {
        let (scope, first) = (self.open_scope(FILE_SCOPE, None), self.entries.len());
        self.declare(scope, items.iter());
        let declarations: Vec<DeclId> = (first..self.entries.len()).collect();
        for &id in &declarations {
            self.declaration(id, None);
        }
        let mut steps = Vec::new();
        self.steps(scope, items, &mut steps);
        let (mut initially, mut finals, mut assumptions, mut claims) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for item in items {
            let context = &mut Context::new(scope);
            match &item.kind {
                ItemKind::Initially(condition) => initially.push(self.typed(condition, Type::Bool, context)),
                ItemKind::Final(condition) => finals.push(self.typed(condition, Type::Bool, context)),
                ItemKind::Assume { each, condition } => {
                    let each = each.as_ref().map(|binder| self.binder(binder, context));
                    assumptions.push((each, self.typed(condition, Type::Bool, context)));
                }
                ItemKind::Claim(claim) => claims.push(self.claim(claim, &steps, context)),
                _ => {}
            }
        }
        self.distinct("claim", claims.iter().map(|claim| &claim.name));
        for Claim { name, kind, .. } in &claims {
            let error = match kind {
                ClaimKind::BuiltIn
                    if name.text == "assumptions_possible"
                        && assumptions.is_empty()
                        && !self.unread.contains("assume") =>
                {
                    Diagnostic::at(
                        Code::Misplaced,
                        name.span,
                        "this system has no `assume often`, so this claim is not checked",
                    )
                }
                ClaimKind::BuiltIn => continue,
                _ if !BUILT_IN.contains(&name.text.as_str()) => continue,
                _ => Diagnostic::at(
                    Code::Duplicate,
                    name.span,
                    format!("`{}` is the name of a built-in claim", name.text),
                ),
            };
            self.error(error);
        }
        System { name: name.clone(), declarations, steps, initially, finals, assumptions, claims }
    }

    fn steps(&mut self, scope: usize, items: &[Item], steps: &mut Vec<Step>) {
        let mut names = Vec::new();
        for item in items {
            let declared =
                |name: &Name| self.lookup(scope, &name.text).filter(|&id| self.entries[id].name.span == name.span);
            match &item.kind {
                ItemKind::Step(step) => {
                    names.push(&step.name);
                    steps.push(self.step(scope, step));
                }
                ItemKind::Machine { name, items, .. } => {
                    if let Some(inside) = declared(name).and_then(|id| self.entries[id].inside) {
                        self.steps(inside, items, steps);
                    }
                }
                ItemKind::Channel { name, lossy: true, .. } => {
                    steps.extend(declared(name).and_then(|id| self.loss(id)))
                }
                _ => {}
            }
        }
        self.distinct("action or event", names);
    }

    fn step(&mut self, scope: usize, step: &ast::Step) -> Step {
        let (mut context, dimensions) = self.context_in(scope);
        let (context, owner) = (&mut context, self.scopes[scope].machine);
        let binders = [dimensions.clone(), self.binders(&step.parameters, context)].concat();
        let mut guards: Vec<Expr> = step.guard.iter().map(|guard| self.typed(guard, Type::Bool, context)).collect();
        let mut body = self.block(&step.body, context);
        if let (Some(arrow), Some(machine)) = (&step.arrow, owner) {
            let span = step.name.span;
            let this = || Place { declaration: machine, arguments: own_indices(&dimensions, span), span };
            let state = Expr { kind: ExprKind::Use(this()), ty: Type::Enum(machine), span };
            let sources = arrow.sources.iter().map(|source| self.member_value(machine, source)).collect();
            guards.insert(0, Expr { kind: ExprKind::In(state.into(), sources), ty: Type::Bool, span });
            body.push(Statement::Assign(this(), self.member_value(machine, &arrow.target)));
        }
        Step { name: step.name.clone(), owner, strength: step.strength, binders, guards, body }
    }

    /// The event by which a lossy channel drops its first message.
    fn loss(&mut self, id: DeclId) -> Option<Step> {
        let channel = self.declaration(id, None)?;
        let span = channel.name.span;
        let place = Place { declaration: id, arguments: own_indices(&channel.binders, span), span };
        Some(Step {
            name: Name { text: "lose".into(), span },
            owner: Some(id),
            strength: Strength::Event,
            binders: channel.binders.clone(),
            guards: Vec::new(),
            body: vec![Statement::Receive(place)],
        })
    }

    fn claim(&mut self, claim: &ast::Claim, steps: &[Step], context: &mut Context) -> Claim {
        let kind = match &claim.kind {
            ast::ClaimKind::BuiltIn => ClaimKind::BuiltIn,
            ast::ClaimKind::Invariant { on, condition } => {
                context.allows_before = !on.is_empty();
                ClaimKind::Invariant {
                    on: self.named_steps(on, steps),
                    condition: self.typed(condition, Type::Bool, context),
                }
            }
            ast::ClaimKind::Reachable(target) => ClaimKind::Reachable(self.typed(target, Type::Bool, context)),
            ast::ClaimKind::Recoverable { target, despite } => ClaimKind::Recoverable {
                target: self.typed(target, Type::Bool, context),
                despite: self.events(despite, steps),
            },
            ast::ClaimKind::Settles { rest, despite } => {
                let rest = match rest {
                    ast::Rest::In(target) => Rest::In(self.typed(target, Type::Bool, context)),
                    ast::Rest::Unchanged(watched) => self.unchanged(watched, context),
                    ast::Rest::Never(named) => Rest::Never(self.named_steps(named, steps)),
                };
                ClaimKind::Settles { rest, despite: self.events(despite, steps) }
            }
            ast::ClaimKind::Property(formula) => {
                let formula = self.condition(formula, true, context);
                ClaimKind::Property { formula, is_ltl: matches!(context.logic, Some((Temporal::Ltl(_), _))) }
            }
        };
        Claim { name: claim.name.clone(), expect: self.expectation(context.scope, claim.expect.as_ref()), kind }
    }

    fn unchanged(&mut self, watched: &[ast::Expr], context: &mut Context) -> Rest {
        let (mut values, mut places) = (Vec::new(), Vec::new());
        if let Some(id) = self.lookup(context.scope, "unchanged")
            && let ast::ItemKind::Def { name, parameters, .. } = self.entries[id].item
            && !parameters.is_empty()
        {
            let message = "in a `settles` claim, `unchanged(…)` could mean this definition or the built-in one";
            self.error(Diagnostic::at(Code::AmbiguousName, name.span, message).help("rename the definition"));
        }
        for expr in watched {
            match &expr.kind {
                ast::ExprKind::Path(path) if self.names_storage(path, context) => {
                    places.extend(self.place(path, Indices::Some, context).map(|(place, _)| place));
                }
                _ => values.push(self.expr(expr, context)),
            }
        }
        Rest::Unchanged { values, places }
    }

    /// Whether the path leads to a variable, machine or channel, whatever its indices.
    fn names_storage(&self, path: &Path, context: &Context) -> bool {
        let scope = match &path.owner {
            Some(owner) => self.lookup(context.scope, &owner.name.text).and_then(|id| self.entries[id].inside),
            None => Some(context.scope),
        };
        let declaration = scope
            .and_then(|scope| self.lookup(scope, &path.last.name.text))
            .and_then(|id| self.declarations[id].as_ref());
        path.last.arguments.is_none()
            && declaration
                .is_some_and(|declaration| matches!(declaration.meaning, Meaning::Var { .. } | Meaning::Channel { .. }))
    }

    fn named_steps(&mut self, paths: &[Path], steps: &[Step]) -> Vec<usize> {
        paths.iter().filter_map(|path| self.named_step(path, steps)).collect()
    }

    fn named_step(&mut self, path: &Path, steps: &[Step]) -> Option<usize> {
        let segments = || path.owner.iter().chain([&path.last]);
        if segments().any(|segment| !segment.indices.is_empty() || segment.arguments.is_some()) {
            let error = Diagnostic::at(Code::Arity, path.span, "a claim names an action or event as a whole");
            self.error(error.help("leave out its indices and arguments"));
        }
        let parts = |step: &'_ Step| (step.owner.map(|id| self.entries[id].name.text.clone()), step.name.text.clone());
        let wanted = (path.owner.as_ref().map(|owner| owner.name.text.clone()), path.last.name.text.clone());
        let found = steps.iter().position(|step| parts(step) == wanted);
        if found.is_none() && !segments().any(|segment| self.unread.contains(&segment.name.text)) {
            let dotted =
                |(owner, name): (Option<String>, String)| owner.map_or(name.clone(), |owner| format!("{owner}.{name}"));
            let namesake = steps.iter().find(|step| step.name.text == wanted.1).map(|step| dotted(parts(step)));
            let (written, known): (String, Vec<String>) =
                (dotted(wanted), steps.iter().map(|step| dotted(parts(step))).collect());
            let error =
                Diagnostic::at(Code::UnknownName, path.span, format!("there is no action or event `{written}`"));
            self.error(match namesake {
                Some(meant) => error.fix(format!("did you mean `{meant}`?"), meant),
                None => error.suggest(&written, known.iter().map(String::as_str)),
            });
        }
        found
    }

    fn events(&mut self, paths: &[Path], steps: &[Step]) -> Vec<usize> {
        let mut event = |path: &Path| {
            let step = self.named_step(path, steps)?;
            if steps[step].strength != Strength::Event {
                let message = format!("`despite` takes events, and `{}` is an action", path.last.name.text);
                self.error(Diagnostic::at(Code::Type, path.span, message).help("actions always go on"));
            }
            Some(step)
        };
        paths.iter().filter_map(&mut event).collect()
    }
}
