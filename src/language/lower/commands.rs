//! Symbolic execution of a step's guard and body, which yields a guarded command.
//!
//! Loops are unrolled, and the two sides of an `if` are merged into if-then-else terms, so one pass covers all paths.

use super::encoding::Encodings;
use super::places::Access;
use super::steps::StepInstance;
use super::values::Symbolic;
use super::{Lowered, Lowerer};
use crate::language::syntax::ast::Strength;
use crate::language::typing::tree::{DeclarationKind, Expr, Place, Statement};
use crate::model::{Clause, Command, ExprId, Pick};

/// The positions of a command's clauses that cut a branch at the bound of a `bounded var`.
pub type Cuts = Vec<usize>;

/// A command under construction. Its updates are in the store.
pub struct Draft {
    pub clauses: Vec<Clause>,
    /// The number of nondeterministic choices so far.
    pub inputs: usize,
    /// The path condition: when the current statement runs.
    pub path: ExprId,
    pub picks: Vec<Pick>,
    pub cuts: Cuts,
    /// The encodings of values that depend on this command's choices.
    pub encodings: Encodings,
}

impl Default for Draft {
    fn default() -> Self {
        Draft {
            clauses: Vec::new(),
            inputs: 0,
            path: ExprId::TRUE,
            picks: Vec::new(),
            cuts: Vec::new(),
            encodings: Encodings::new(),
        }
    }
}

impl Lowerer<'_> {
    /// Builds the command of one instance of a step.
    pub(super) fn command(&mut self, instance: &StepInstance) -> Lowered<(Command, Cuts)> {
        let step = &self.steps[instance.action];
        let result = self.inside(instance.instance, instance.arguments.clone(), |this| {
            step.guards.iter().try_for_each(|guard| this.require_conjuncts(guard))?;
            this.block(&step.body, step.strength)
        });
        // Finish even after an error, to reset the store. An update that changes nothing is dropped.
        let (mut command, cuts) = self.finish_command();
        command.updates.retain(|&(var, value)| value != self.read(var));
        result.map(|()| (command, cuts))
    }

    /// Returns the command that has been built, and resets the store for the next one.
    pub(super) fn finish_command(&mut self) -> (Command, Cuts) {
        let Draft { clauses, picks, cuts, .. } = std::mem::take(&mut self.draft);
        (Command { clauses, updates: self.store.undo(0).into_iter().collect(), is_relation: false, shown: picks }, cuts)
    }

    /// Turns the faults raised so far into a clause, so that they count even if the branch is blocked later.
    pub(super) fn flush_faults(&mut self) {
        let raised = self.exprs.or(self.raised.drain(..));
        match self.exprs.and([self.draft.path, raised]) {
            ExprId::FALSE => {}
            fault => self.draft.clauses.push(Clause::Forbid(fault)),
        }
    }

    /// Blocks the current path wherever `condition` is false.
    pub(super) fn require(&mut self, condition: ExprId) {
        self.flush_faults();
        match self.exprs.implies(self.draft.path, condition) {
            ExprId::TRUE => {}
            required => self.draft.clauses.push(Clause::Require(required)),
        }
        // The rest of this path is dead code.
        if condition == ExprId::FALSE {
            self.draft.path = ExprId::FALSE;
        }
    }

    /// Requires `condition` with one clause for each conjunct, so that an engine can prune a branch before it makes the
    /// next choice.
    pub(super) fn require_conjuncts(&mut self, condition: &Expr) -> Lowered<()> {
        if self.draft.path == ExprId::FALSE {
            return Ok(());
        }
        let Some((true, operands)) = self.junction_of(condition)? else {
            return self.term(condition).map(|condition| self.require(condition));
        };
        operands.iter().try_for_each(|operand| {
            self.for_operand(operand, |this, counts| match counts {
                ExprId::TRUE => crate::stack::grow(|| this.require_conjuncts(operand.expr)),
                _ => this
                    .term_if(counts, operand.expr)
                    .map(|it| this.exprs.implies(counts, it))
                    .map(|it| this.require(it)),
            })
        })
    }

    /// Executes statements in order until the path is dead. The locals that they bind go out of scope at the end.
    fn block(&mut self, statements: &[Statement], strength: Strength) -> Lowered<()> {
        let outer_local_count = self.locals.len();
        for statement in statements {
            if self.draft.path == ExprId::FALSE {
                break;
            }
            crate::stack::grow(|| self.statement(statement, strength))?;
            self.flush_faults();
        }
        self.locals.truncate(outer_local_count);
        Ok(())
    }

    fn statement(&mut self, statement: &Statement, strength: Strength) -> Lowered<()> {
        match statement {
            Statement::Assign(target, value) => self.assign(target, value),
            Statement::Let(value) => self.value(value).map(|value| self.locals.push(value)),
            Statement::If(condition, then, otherwise) => {
                let condition = self.term(condition)?;
                self.branch(condition, |this, is_then| this.block(if is_then { then } else { otherwise }, strength))
            }
            Statement::For(binder, body) => self.elements(binder)?.into_iter().try_for_each(|(value, is_member)| {
                self.with_value(value, |this| {
                    let qualifies = this.qualifies(binder, is_member)?;
                    this.execute_if(qualifies, |this| this.block(body, strength))
                })
            }),
            Statement::Choose(binder, cost) => self.choose_for(binder, cost.as_ref()),
            Statement::Require(condition) => self.require_conjuncts(condition),
            Statement::Send(channel, values) => self
                .execute_at(channel, |this, channel| this.send(channel, values, strength).map(|()| Symbolic::Undefined))
                .map(drop),
            Statement::Receive(channel, filter) => {
                let message = self.execute_at(channel, |this, channel| this.receive(channel, filter.as_ref()))?;
                let count = self.declaration(channel.declaration).fields[0].len();
                self.locals.extend((0..count).map(|position| message.field(0, position).clone()));
                Ok(())
            }
            Statement::Run(place) => {
                self.spend(1, place.span)?;
                let DeclarationKind::Procedure(body) = &self.declaration(place.declaration).kind else {
                    unreachable!("typing found a procedure")
                };
                let run = |this: &mut Self, called: &Access| {
                    this.inside(called.instance, called.indices.clone(), |this| this.block(body, strength))
                };
                self.execute_at(place, |this, called| run(this, called).map(|()| Symbolic::Undefined)).map(drop)
            }
            Statement::Call(operation) => self.call(operation),
            Statement::Tick => self.tick(),
        }
    }

    /// Executes `work` on each access of a place, where that one is selected. Returns the value that it gives there.
    fn execute_at(
        &mut self,
        place: &Place,
        mut work: impl FnMut(&mut Self, &Access) -> Lowered<Symbolic>,
    ) -> Lowered<Symbolic> {
        let mut value = Symbolic::Undefined;
        for access in self.accesses(place)? {
            self.execute_if(access.is_selected, |this| {
                work(this, &access).map(|selected| value = this.merge(access.is_selected, &selected, &value))
            })?;
        }
        Ok(value)
    }

    /// Executes `work` on the paths where `condition` holds.
    fn execute_if(&mut self, condition: ExprId, mut work: impl FnMut(&mut Self) -> Lowered<()>) -> Lowered<()> {
        if condition == ExprId::TRUE {
            return work(self);
        }
        self.branch(
            condition,
            |this, is_then| if is_then && this.draft.path != ExprId::FALSE { work(this) } else { Ok(()) },
        )
    }

    /// Executes both sides of an `if` from the same store, each under its path condition, and merges their writes.
    /// `side` is told whether it is to run the one for which the condition holds.
    fn branch(&mut self, condition: ExprId, mut side: impl FnMut(&mut Self, bool) -> Lowered<()>) -> Lowered<()> {
        self.flush_faults();
        let outer_path = self.draft.path;
        let mark = self.store.mark();
        let negated = self.exprs.not(condition);
        let mut run = |condition: ExprId, is_then: bool| -> Lowered<_> {
            self.draft.path = self.exprs.and([outer_path, condition]);
            side(self, is_then)?;
            self.flush_faults();
            Ok(self.store.undo(mark))
        };
        let then = run(condition, true)?;
        let otherwise = run(negated, false)?;
        self.draft.path = outer_path;
        // A variable that only one side writes keeps its old value on the other.
        for &var in then.keys().chain(otherwise.keys().filter(|var| !then.contains_key(*var))) {
            let old = self.read(var);
            let [then, otherwise] = [&then, &otherwise].map(|written| written.get(&var).copied().unwrap_or(old));
            self.store.write(var, self.exprs.ite(condition, then, otherwise));
        }
        Ok(())
    }
}
