//! Detects dead stores to a transition's own machine. Such an assignment is lost, because the transition moves the
//! machine to its target after the body has run.

use hashbrown::HashSet;
use indexmap::IndexMap;

use super::enabling::Outcomes;
use super::{Lowered, Lowerer};
use crate::language::typing::tree::{ActionId, DeclId, DeclarationKind, Statement};
use crate::model::ExprId;
use crate::source::{Code, Span};
use crate::spec::limits;

/// An assignment that may be lost.
pub struct LostMove {
    pub span: Span,
    /// The text of the warning, or `None` if the condition was too large to compute.
    pub note: Option<String>,
    /// Holds in the states from which a step runs the assignment and then overwrites it with another value.
    pub condition: ExprId,
}

impl Lowerer<'_> {
    /// Returns whether any of the statements, at any depth or in a procedure that they call, assigns to `machine`.
    fn assigns(&self, statements: &[Statement], machine: DeclId) -> bool {
        let mut pending = Vec::from_iter(statements);
        let mut procedures = HashSet::new();
        while let Some(statement) = pending.pop() {
            match statement {
                Statement::Assign(target, _) if target.root().is_some_and(|it| it.declaration == machine) => {
                    return true;
                }
                Statement::If(_, then, otherwise) => pending.extend(then.iter().chain(otherwise)),
                Statement::For(_, body) => pending.extend(body),
                Statement::Run(called) if procedures.insert(called.declaration) => {
                    if let DeclarationKind::Procedure(body) = &self.declaration(called.declaration).kind {
                        pending.extend(body);
                    }
                }
                _ => {}
            }
        }
        false
    }

    /// Finds the assignments in this step's body that may be lost. Only a transition can have any.
    pub(super) fn lost_moves(&mut self, action: ActionId) -> Lowered<Vec<LostMove>> {
        let step = &self.steps[action];
        let Some((_, target)) = &step.arrow else { return Ok(Vec::new()) };
        let Some(machine) = step.owner else { return Ok(Vec::new()) };
        // The last statement of a transition is its own move.
        let [written @ .., _] = &step.body[..] else { return Ok(Vec::new()) };
        if !self.assigns(written, machine) {
            return Ok(Vec::new());
        }
        let conditions = match self.loss_conditions(action) {
            // A spec is not refused for the sake of a note. Its report says that the search for notes was cut short.
            Err(error) if error.code == Code::Limit => {
                return Ok(vec![LostMove { span: step.name.span, note: None, condition: ExprId::TRUE }]);
            }
            conditions => conditions?,
        };
        let transition = self.step_name(step);
        let target = &self.declaration(machine).values[*target];
        let lost_move = |(span, cases): (Span, Vec<ExprId>)| {
            let assignment = self.text(span);
            let note = format!("`{assignment}` is lost: `{transition}` then moves the same machine to `{target}`");
            LostMove { span, note: Some(note), condition: self.exprs.or(cases) }
        };
        Ok(conditions.into_iter().map(lost_move).collect())
    }

    /// Maps each assignment to the transition's own machine, by its span, to the conditions under which it is lost.
    /// There is one for each time that an instance of the step executes it.
    fn loss_conditions(&mut self, action: ActionId) -> Lowered<IndexMap<Span, Vec<ExprId>>> {
        let mut conditions = IndexMap::<Span, Vec<ExprId>>::new();
        for instance in self.step_instances(action, limits::INSTANCES)? {
            self.store.assignments = Some(Vec::new());
            let built = self.command(&instance);
            let assignments = self.store.assignments.take().unwrap_or_default();
            let (command, _) = built?;
            // The last assignment is the move, unless the body always blocks before it.
            let is_move = |span: Span| span == self.steps[action].body.last().and_then(assignment_span).unwrap_or(span);
            let Some((own_move, earlier)) = assignments.split_last().filter(|(last, _)| is_move(last.span)) else {
                continue;
            };
            for assignment in earlier.iter().filter(|assignment| assignment.variable == own_move.variable) {
                let names_target = self.exprs.eq(assignment.value, own_move.value);
                let differs = self.exprs.not(names_target);
                // The condition may read the step's choices, and counts only on a branch that does not block.
                let is_lost = self.exprs.and([assignment.condition, differs]);
                if is_lost != ExprId::FALSE {
                    let happens = self.has_branch(&command, Outcomes::moves_where(is_lost), assignment.span)?;
                    conditions.entry(assignment.span).or_default().push(happens);
                }
            }
        }
        Ok(conditions)
    }
}

fn assignment_span(statement: &Statement) -> Option<Span> {
    if let Statement::Assign(target, value) = statement { Some(target.span.to(value.span)) } else { None }
}
