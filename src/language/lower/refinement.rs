//! Lowers `refines`: substitutes the refinement mapping into the other system's initial condition and its steps.

use hashbrown::HashMap;

use super::enabling::Outcomes;
use super::instances::ROOT;
use super::places::Access;
use super::steps::Steps;
use super::store::Moment;
use super::values::Symbolic;
use super::{Lowered, Lowerer, refuse};
use crate::language::typing::tree::{Mapping, System};
use crate::model::{
    Cause, Clause, Command, ExprId, Exprs, Node, Phrase, Readout, Scope, Substitution, View, ViewKind, rebuild,
};
use crate::source::{Code, Span};

/// The conditions on a transition of the refining system.
pub struct Refinement {
    /// It gives a step of the other system or none. If it starts in an initial state, that gives one of the other's.
    pub holds: ExprId,
    /// It changes nothing in the other system.
    pub stutters: ExprId,
    pub causes: Vec<Cause>,
}

/// Copies terms of the other system into this one.
struct Import<'i> {
    source: &'i Exprs,
    /// The term for each of the other system's variables, before and after a step.
    images: [&'i [ExprId]; 2],
    known: HashMap<ExprId, ExprId>,
}

impl Import<'_> {
    fn apply(&mut self, exprs: &mut Exprs, term: ExprId) -> ExprId {
        if let Some(&known) = self.known.get(&term) {
            return known;
        }
        let copy = match self.source.node(term) {
            Node::Const(value) => exprs.constant(*value),
            Node::Var(var, _) => self.images[0][*var],
            Node::Next(var, _) => self.images[1][*var],
            Node::Fault(_) => ExprId::TRUE,
            node => {
                let operands = Vec::from_iter(node.operands().map(|it| crate::stack::grow(|| self.apply(exprs, it))));
                rebuild(exprs, node, &operands)
            }
        };
        self.known.insert(term, copy);
        copy
    }
}

impl Lowerer<'_> {
    /// Lowers the claim that this system, whose steps are `steps`, refines `target`.
    pub(super) fn refinement(
        &mut self,
        target: &System,
        mappings: &[Mapping],
        steps: &Steps,
        span: Span,
    ) -> Lowered<Refinement> {
        let mut other = Lowerer { terms: self.terms, ..Lowerer::new(self.program, self.sources, self.settings) };
        let Some((views, other_steps)) = other.behaviour(target).filter(|_| other.errors.is_empty()) else {
            return Err(other.errors.swap_remove(0).into());
        };
        let other_starts = other.initial_condition(&other_steps.initial);
        let other_moves = other.transition_relation(&other_steps, span)?;
        self.terms = other.terms;
        let (now, fault) = self.capture_faults(|this| this.images(&mut other, mappings))?;
        self.add_fault_check(fault, Scope::Reachable);
        // The state after a step is reachable too, so the faults there are checked already.
        let (next, _) =
            self.at_moment(Moment::Next, |this| this.capture_faults(|this| this.images(&mut other, mappings)))?;
        let mut import = Import { source: &other.exprs, images: [&now, &next], known: HashMap::new() };
        let [other_starts, other_moves] = [other_starts, other_moves].map(|term| import.apply(&mut self.exprs, term));
        let starts = self.initial_condition(&steps.initial);
        let starts = self.in_current_store(starts, span)?;
        let starts_well = self.exprs.implies(starts, other_starts);
        let kept = Vec::from_iter(now.iter().zip(&next).map(|(&now, &next)| self.exprs.eq(now, next)));
        let stutters = self.exprs.and(kept.iter().copied());
        let moves_well = self.exprs.or([stutters, other_moves]);
        let holds = self.exprs.and([starts_well, moves_well]);
        self.check_limits(holds, span)?;

        let name = &target.name.text;
        let cause = |condition, what| Cause { condition, what, span: None };
        let starts_badly = self.exprs.not(starts_well);
        let moves_badly = self.exprs.not(moves_well);
        let moves_badly = self.exprs.and([starts_well, moves_badly]);
        let mut causes = vec![
            cause(starts_badly, Phrase::new(format!("this is no initial state of `{name}`"))),
            cause(moves_badly, Phrase::new(format!("no step of `{name}` makes this change"))),
        ];
        for view in &views {
            let is_kept = self.exprs.and(kept[view.variables()].iter().copied());
            let changes = self.exprs.not(is_kept);
            let lead = Phrase::new(format!("its `{}` goes from ", view.name));
            let what = lead.readout(image_of(view, &now)).text(" to ").readout(image_of(view, &next));
            causes.push(cause(self.exprs.and([moves_badly, changes]), what));
        }
        Ok(Refinement { holds, stutters, causes })
    }

    /// Returns the condition that the current state is initial. Each choice of the initial command is the value of a
    /// variable, which can therefore stand for it.
    fn initial_condition(&mut self, initial: &Command) -> ExprId {
        let mut chosen = Substitution::new(&[]);
        let mut parts = Vec::new();
        for &(var, value) in &initial.updates {
            let current = self.read(var);
            match self.exprs.node(value) {
                Node::Input(..) => chosen.bind(value, current),
                _ => parts.push(self.exprs.eq(current, value)),
            }
        }
        for clause in &initial.clauses {
            match *clause {
                Clause::Require(condition) => parts.push(condition),
                Clause::Forbid(fault) => parts.push(self.exprs.not(fault)),
                Clause::Choose(_) => {}
            }
        }
        let condition = self.exprs.and(parts);
        chosen.apply(&mut self.exprs, condition)
    }

    /// Returns the condition that one of the steps leads from the current state to the next.
    fn transition_relation(&mut self, steps: &Steps, span: Span) -> Lowered<ExprId> {
        let variables = 0..self.store.variables.len();
        let next = Vec::from_iter(variables.clone().map(|var| self.at_moment(Moment::Next, |this| this.read(var))));
        let keeps = |var: usize| {
            let current = self.read(var);
            self.exprs.eq(next[var], current)
        };
        let kept = Vec::from_iter(variables.map(keeps));
        let mut cases = Vec::new();
        for step in steps.all.iter().filter(|step| !step.command.updates.is_empty()) {
            self.spend(kept.len(), span)?;
            let mut frame = kept.clone();
            let mut updated = Vec::new();
            for &(var, value) in &step.command.updates {
                frame[var] = ExprId::TRUE;
                updated.push(self.exprs.eq(next[var], value));
            }
            let updated = self.exprs.and(updated);
            let moves = self.some_branch(&step.command, Outcomes::moves_where(updated), span)?;
            cases.push(self.exprs.and([moves].into_iter().chain(frame)));
        }
        Ok(self.exprs.or(cases))
    }

    /// Evaluates the mappings, and returns the term for each variable of the other system.
    fn images(&mut self, other: &mut Lowerer, mappings: &[Mapping]) -> Lowered<Vec<ExprId>> {
        let mut images = vec![ExprId::FALSE; other.store.variables.len()];
        for mapping in mappings {
            let declaration = other.declaration(mapping.declaration);
            for instance in other.instances_of(declaration.instance)? {
                let mut path = Vec::from_iter(other.ancestry(instance));
                path.reverse();
                let outer = Vec::from_iter(path.into_iter().flat_map(|it| other.instance_indices(it).iter().cloned()));
                let given = &declaration.binders[..mapping.binders.len() - outer.len()];
                let tuples = other.inside(instance, Vec::new(), |other| other.index_tuples(given))?;
                for (number, indices) in tuples.into_iter().enumerate() {
                    let locals = [&outer[..], &indices].concat();
                    let access = other.access(mapping.declaration, instance, indices)?;
                    for (cell, term) in self.image(other, mapping, &access, &locals)?.into_iter().enumerate() {
                        images[other.variable_at(&access, number, cell)] = term;
                    }
                }
            }
        }
        Ok(images)
    }

    /// Evaluates a mapping for one access in the other system, whose constants are `locals`. Returns the cells.
    fn image(
        &mut self,
        other: &Lowerer,
        mapping: &Mapping,
        access: &Access,
        locals: &[Symbolic],
    ) -> Lowered<Vec<ExprId>> {
        let span = mapping.value.span;
        let name = other.filled(&other.quoted(access));
        let mut own_locals = Vec::new();
        for (local, binder) in locals.iter().zip(&mapping.binders) {
            let constant = other.as_constant(local).expect("an index is constant");
            if !self.layout(&binder.domain)?.contains(&constant) {
                return refuse(Code::Arity, binder.domain.span, format!("this leaves out {name}"));
            }
            own_locals.push(self.lift(&constant));
        }
        let mut value = self.inside(ROOT, own_locals, |this| this.value(&mapping.value))?;
        if mapping.lists_fields {
            let (is_present, list) = value.presence();
            let messages = list.list().items.iter().map(|field| self.tagged(0, vec![field.clone()])).collect();
            value = Symbolic::optional(is_present, self.list(list.list().length, messages));
        }
        let layout = other.layout_at(access);
        self.check_fits_array(&layout, &value, span)?;
        let value = self.range_checked(&value, &layout, span, |_| Phrase::new(format!("{name} is given ")));
        let cells = self.encode(&layout, &value);
        if !self.is_unordered(access.id) {
            return Ok(cells);
        }
        self.spend(cells.len().saturating_mul(cells.len()), span)?;
        Ok(self.sorted(&layout, &cells))
    }
}

/// Returns the value of one of the other system's views, where its variables are `images`.
fn image_of(view: &View, images: &[ExprId]) -> Readout {
    match &view.kind {
        ViewKind::Scalar(var, sort) => Readout::scalar(images[*var], sort.clone()),
        ViewKind::Structured(variables, decoder) => {
            Readout { cells: images[variables.clone()].to_vec(), decoder: decoder.clone() }
        }
    }
}
