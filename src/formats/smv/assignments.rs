//! Checks SMV's `ASSIGN`s, and turns them into constraints on the initial states and on moves.

use std::rc::Rc;

use indexmap::IndexMap;
use petgraph::graph::DiGraph;

use super::Lowering;
use super::choices::{Faults, Value};
use super::expr::{Context, Subscript};
use super::instances::{Entity, Scope};
use crate::formats::relational::Read;
use crate::formats::relational::commands::unknowns;
use crate::formats::relational::tree::Tree;
use crate::formats::relational::values::{Scalar, Type};
use crate::model::{ExprId, Node, VarId};
use crate::source::{Code, Diagnostic, Span};

/// The three forms of an `ASSIGN`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum AssignmentKind {
    /// `init(x) := e`.
    Initial,
    /// `next(x) := e`, in the process with this index.
    Next(usize),
    /// `x := e`, which holds in every state.
    Always,
}

/// What one `ASSIGN` says of one variable.
pub struct Assignment {
    /// The assignment as a constraint on the variable's next-state value.
    constraint: ExprId,
    /// The variables whose next-state values the right-hand side reads, for finding circular assignments.
    reads: Vec<VarId>,
    span: Span,
}

/// An `ASSIGN` as it is written.
struct Written<'w> {
    kind: AssignmentKind,
    /// The whole left side.
    left: &'w Tree<'w>,
    /// The name in it.
    target: &'w Tree<'w>,
    value: &'w Tree<'w>,
}

impl Lowering<'_> {
    /// Checks the assignment `left := value`, and records it for [`Self::constrain`].
    pub(super) fn assign(&mut self, left: &Tree, value: &Tree, scope: &Rc<Scope>) -> Read<()> {
        let (kind, target) = match (left.symbol(), &left.parts[..]) {
            ("(", [function, target]) if function.symbol() == "init" => (AssignmentKind::Initial, target),
            ("(", [function, target]) if function.symbol() == "next" => (AssignmentKind::Next(scope.process), target),
            _ => (AssignmentKind::Always, left),
        };
        let name = self.place(target, scope)?;
        // Initial and invariant assignments relate values within one state, which is written as the next one.
        let context = Context::new(scope, !matches!(kind, AssignmentKind::Next(_)));
        self.assign_to(&name, &Written { kind, left, target, value }, context)
    }

    /// Assigns a variable, each cell of a word, or each element of an array.
    fn assign_to(&mut self, name: &str, written: &Written, context: Context) -> Read<()> {
        let misplaced =
            || written.target.error(Code::Misplaced, format!("`{name}` is no variable that can be assigned like this"));
        let (entity, _) =
            self.entities.get(name).cloned().ok_or_else(|| self.unknown(name, written.target, context.scope))?;
        let cells = match &entity {
            &Entity::Array(range) => {
                return range.values().try_for_each(|position| {
                    let subscripts = [context.subscripts, &[Subscript { position, range }]].concat();
                    self.assign_to(
                        &format!("{name}[{position}]"),
                        written,
                        Context { subscripts: &subscripts, ..context },
                    )
                });
            }
            Entity::Word(_, cells) => cells,
            other => std::slice::from_ref(other),
        };
        let assignable = |cell: &Entity| match cell {
            Entity::Variable(var, of) if written.kind == AssignmentKind::Initial || !self.frozen.contains(var) => {
                Ok((*var, of.clone()))
            }
            _ => Err(misplaced()),
        };
        let variables = cells.iter().map(assignable).collect::<Read<Vec<_>>>()?;
        let mut values = vec![self.value(written.value, context)?];
        if let Entity::Word(of, _) = entity {
            let wrong_type =
                || written.value.error(Code::Type, format!("this is not of the type of `{name}`, which is `{of}`"));
            let stored =
                values[0].word().filter(|word| word.of == of).ok_or_else(wrong_type)?.cells(&mut self.draft.exprs);
            self.refuse_faults(std::mem::take(&mut values[0].faults))?;
            values = stored.into_iter().map(|cell| Value::of(Scalar::Int(cell), Faults::new())).collect();
        }
        variables
            .into_iter()
            .zip(values)
            .try_for_each(|((var, of), value)| self.assign_variable(name, var, &of, value, written))
    }

    /// Records that one of the model's variables takes a value, or one of a set of values.
    fn assign_variable(&mut self, name: &str, var: VarId, of: &Type, mut value: Value, written: &Written) -> Read<()> {
        let &Written { kind, left, value: tree, .. } = written;
        let next = self.draft.stored(var, true);
        let exprs = &mut self.draft.exprs;
        let wrong_type = || {
            tree.error(Code::Type, format!("this is not of the type of `{name}`"))
                .help("the truth values are `TRUE` and `FALSE`")
        };
        let exceeds = value.exceeds(exprs, of).ok_or_else(wrong_type)?;
        // A single value gives an equation, and a set gives a membership constraint.
        let stored = value.pick(exprs, |exprs, scalar| Some(of.store(exprs, scalar)?.0));
        let constraint = stored
            .map(|stored| exprs.eq(next, stored))
            .or_else(|| value.has(exprs, &of.read(next)))
            .ok_or_else(wrong_type)?;
        let parts = value.members.iter().flat_map(|(member, &condition)| member.reads().into_iter().chain([condition]));
        let variable = |leaf| if let Node::Next(var, _) = exprs.node(leaf) { Some(*var) } else { None };
        let reads = parts.flat_map(|part| unknowns(exprs, part)).filter_map(variable).collect();
        let mut faults = std::mem::take(&mut value.faults);
        self.may_fail(&mut faults, exceeds, tree, &format!("this can be a value that `{name}` cannot hold"));
        self.refuse_faults(faults).and_then(|()| self.draft.within_limits(constraint, tree.span))?;
        // `x := e` conflicts with every other assignment to `x`; the other forms conflict only with their like.
        let others = (0..self.processes.len())
            .map(AssignmentKind::Next)
            .chain([AssignmentKind::Initial])
            .filter(|_| kind == AssignmentKind::Always);
        if let Some(first) =
            [kind, AssignmentKind::Always].into_iter().chain(others).find_map(|other| self.assigned.get(&(var, other)))
        {
            return Err(left
                .error(Code::Duplicate, format!("`{name}` is assigned twice"))
                .related(first.span, "first here"));
        }
        self.assigned.insert((var, kind), Assignment { constraint, reads, span: left.span });
        Ok(())
    }

    /// Adds the recorded assignments to the initial condition and the transition relation, and reports circular ones.
    pub(super) fn constrain(&mut self) {
        let draft = &mut self.draft;
        let mut writers = IndexMap::<VarId, Vec<ExprId>>::new();
        writers.extend(self.frozen.iter().map(|&var| (var, Vec::new())));
        for (&(var, kind), &Assignment { constraint, .. }) in &self.assigned {
            if let AssignmentKind::Next(process) = kind {
                let runs = draft.selector.map_or(ExprId::TRUE, |selector| {
                    draft.exprs.eq_constant(draft.inputs[selector].leaf, process as i64)
                });
                draft.moves.push(draft.exprs.implies(runs, constraint));
                writers.entry(var).or_default().push(runs);
            } else {
                draft.initially.push(constraint);
                draft.moves.extend((kind == AssignmentKind::Always).then_some(constraint));
            }
        }
        // Add the frame conditions: a variable keeps its value unless a process that assigns it runs. A frozen variable
        // has no such process.
        for (var, runs) in writers {
            let next = draft.stored(var, true);
            let now = draft.stored(var, false);
            let is_kept = draft.exprs.eq(next, now);
            draft.moves.push(draft.exprs.or(runs.into_iter().chain([is_kept])));
        }
        // The assignments that apply together, initially or in one process's step, must not depend on each other in a
        // cycle.
        for phase in (0..self.processes.len()).map(AssignmentKind::Next).chain([AssignmentKind::Initial]) {
            let applicable =
                self.assigned.iter().filter(|((_, kind), _)| *kind == AssignmentKind::Always || *kind == phase);
            let edges = applicable.clone().flat_map(|(&(var, _), assignment)| {
                assignment.reads.iter().map(move |&other| (var as u32, other as u32))
            });
            let Err(cycle) = petgraph::algo::toposort(&DiGraph::<(), ()>::from_edges(edges), None) else { continue };
            let culprits = applicable.filter(|((var, _), _)| *var == cycle.node_id().index()).take(1);
            draft.errors.extend(
                culprits.map(|(_, assignment)| {
                    Diagnostic::at(Code::Cycle, assignment.span, "this value depends on itself")
                }),
            );
        }
    }
}
