//! Systems: their steps and claims.

use super::paths::{Indices, own_indices};
use super::scopes::{FILE_SCOPE, Level};
use super::tree::{Claim, ClaimKind, DeclId, Expr, ExprKind, Meaning, Place, Rest, Statement, Step, System, Type};
use super::{Checker, Context};
use crate::formats::orch::syntax::ast::{self, Item, ItemKind, Name, Path, Strength, Temporal};
use crate::formats::orch::syntax::{BUILT_IN, TOPOLOGY_BUILT_IN};
use crate::source::{Code, Diagnostic};

impl<'a> Checker<'a> {
    pub(super) fn system(&mut self, name: &'a Name, items: &'a [Item], is_topology: bool) -> System {
        let (scope, first) = (self.open_scope(FILE_SCOPE, None), self.entries.len());
        let mut driven =
            items.iter().filter_map(|item| if let ItemKind::Drives(name) = &item.kind { Some(name) } else { None });
        let topology = if is_topology { Some(name) } else { driven.next() };
        if let Some(second) = driven.next().filter(|_| !is_topology) {
            self.error(
                Diagnostic::at(Code::Duplicate, second.span, "a system drives one topology")
                    .help("let one extend the other"),
            );
        }
        let nodes =
            topology.map_or(Vec::new(), |name| self.inherited(name)).into_iter().map(|item| (item, Level::Topology));
        let own = items.iter().filter(|_| !is_topology).map(|item| (item, Level::System));
        self.scopes[scope].topologies.extend(topology.map(|name| name.text.as_str()));
        self.declare(scope, nodes.chain(own).collect());
        let declarations: Vec<DeclId> = (first..self.entries.len()).collect();
        for &id in &declarations {
            self.declaration(id, None);
        }
        let mut steps = Vec::new();
        self.steps(scope, items, &mut steps);
        let topology =
            topology.map(|name| self.topology(name, &declarations, items, is_topology.then_some(&mut steps), scope));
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
        let system =
            System { name: name.clone(), topology, declarations, steps, initially, finals, assumptions, claims };
        self.check_claim_names(&system);
        system
    }

    fn check_claim_names(&mut self, system: &System) {
        let plans = system.topology.iter().flat_map(|topology| &topology.plans).map(|plan| (&plan.name, false));
        let names: Vec<(&Name, bool)> = system
            .claims
            .iter()
            .map(|claim| (&claim.name, matches!(claim.kind, ClaimKind::BuiltIn)))
            .chain(plans)
            .collect();
        self.distinct("claim", names.iter().map(|(name, _)| *name));
        let is_driven = system.topology.as_ref().map(|topology| topology.is_driven);
        for (name, is_built_in) in names {
            let text = name.text.as_str();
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
