//! The symbolic store: the model's variables, and the term that each holds at the current point of a body.
//!
//! Writes are journalled, so that both sides of an `if` can be executed from the same store.

use std::collections::BTreeMap;
use std::rc::Rc;

use hashbrown::HashMap;
use indexmap::IndexMap;

use super::Lowerer;
use super::instances::InstanceId;
use super::layout::Layout;
use crate::language::typing::tree::DeclId;
use crate::model::{ExprId, VarId, Variable};
use crate::source::Span;

/// In a longer journal, looking for writes to a declaration would cost more than reading it again.
const MAX_JOURNAL_SEARCHED: usize = 256;

/// Says which state is read by a variable that has not been written.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Moment {
    /// The current state.
    #[default]
    Now,
    /// The state after a step, that is, the primed variables.
    Next,
    /// An initial state. The first read of a variable makes it an input of the initial command, with any value.
    Start,
}

/// A record of one symbolic execution of an assignment to a machine.
pub struct Assignment {
    pub span: Span,
    /// The condition under which it runs, and writes `variable`.
    pub condition: ExprId,
    pub variable: VarId,
    pub value: ExprId,
}

/// The variables of a `var`, a machine, a node or a channel in one instance.
pub struct Storage {
    /// The layout of each element.
    pub layout: Rc<Layout>,
    /// The first variable of each element, in row-major order.
    pub elements: Vec<VarId>,
}

/// Maps variables to symbolic values, with an undo log.
#[derive(Default)]
pub struct Store {
    pub variables: Vec<Variable>,
    pub storages: HashMap<(DeclId, InstanceId), Storage>,
    /// The elements that start with any value, by their first variables.
    pub free: BTreeMap<VarId, Rc<Layout>>,
    /// The variables that time advances.
    pub timers: Vec<VarId>,
    pub moment: Moment,
    /// While this is `Some`, it records the assignments that are executed.
    pub assignments: Option<Vec<Assignment>>,
    written: HashMap<VarId, ExprId>,
    /// The undo log: each variable that was written, with its value and the store's version before the write.
    journal: Vec<(VarId, Option<ExprId>, usize)>,
    version: usize,
    /// The last version that was handed out. An undo does not reset it, so no version is used for two contents.
    versions: usize,
}

impl Store {
    pub fn storage(&self, id: DeclId, instance: InstanceId) -> &Storage {
        &self.storages[&(id, instance)]
    }

    /// Returns a key for memoisation: two equal keys mean that every variable reads the same.
    pub fn version(&self) -> usize {
        self.version * 3 + self.moment as usize
    }

    /// Does the same as [`Self::version`] for the variables of one declaration, which most writes leave alone.
    pub fn version_of(&self, id: DeclId, instance: InstanceId) -> usize {
        let Storage { layout, elements } = self.storage(id, instance);
        let hull = elements[0]..elements[elements.len() - 1] + layout.width;
        let is_unwritten =
            self.journal.len() <= MAX_JOURNAL_SEARCHED && self.journal.iter().all(|(var, ..)| !hull.contains(var));
        if is_unwritten && self.moment != Moment::Start { self.moment as usize } else { self.version() }
    }

    /// Sets a variable's value, logs the old one for [`Self::undo`], and gives the store a new version.
    pub fn write(&mut self, var: VarId, value: ExprId) {
        self.journal.push((var, self.written.insert(var, value), self.version));
        self.versions += 1;
        self.version = self.versions;
    }

    /// Returns a checkpoint for [`Self::undo`].
    pub fn mark(&self) -> usize {
        self.journal.len()
    }

    /// Rolls back the writes since `mark`, and returns the last value that each of their variables was given.
    pub fn undo(&mut self, mark: usize) -> IndexMap<VarId, ExprId> {
        let final_values = self.journal[mark..].iter().map(|(var, ..)| (*var, self.written[var])).collect();
        for (var, earlier, version) in self.journal.drain(mark..).rev() {
            match earlier {
                Some(value) => self.written.insert(var, value),
                None => self.written.remove(&var),
            };
            self.version = version;
        }
        final_values
    }
}

impl Lowerer<'_> {
    /// Returns the variable's symbolic value at this point.
    pub(super) fn read(&mut self, var: VarId) -> ExprId {
        let domain = self.store.variables[var].domain;
        match (self.store.written.get(&var), self.store.moment) {
            (Some(&value), _) => value,
            (None, Moment::Now) => self.exprs.var(var, domain),
            (None, Moment::Next) => self.exprs.next(var, domain),
            (None, Moment::Start) => {
                let (&first, layout) = self.store.free.range(..=var).next_back().expect("the others are written first");
                let cells = self.choose_cells(&layout.clone());
                (first..).zip(&cells).for_each(|(var, &input)| self.store.write(var, input));
                cells[var - first]
            }
        }
    }

    /// Gives a variable a new value where `condition` holds.
    pub(super) fn write_if(&mut self, condition: ExprId, var: VarId, value: ExprId) {
        let old = self.read(var);
        self.store.write(var, self.exprs.ite(condition, value, old));
    }

    /// Runs `work` with unwritten variables read at `moment`.
    pub(super) fn at_moment<T>(&mut self, moment: Moment, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer_moment = std::mem::replace(&mut self.store.moment, moment);
        let result = work(self);
        self.store.moment = outer_moment;
        result
    }

    /// Suspends the command that is being built, runs `work` on an empty store, and then resumes the command.
    pub(super) fn with_fresh_command<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        use std::mem::take;
        let Store { moment, written, journal, version, assignments, .. } = &mut self.store;
        let assignments = take(assignments);
        let store = (take(moment), take(written), take(journal), take(version));
        let command = (take(&mut self.draft), take(&mut self.raised));
        let result = work(self);
        (self.store.moment, self.store.written, self.store.journal, self.store.version) = store;
        self.store.assignments = assignments;
        (self.draft, self.raised) = command;
        result
    }
}
