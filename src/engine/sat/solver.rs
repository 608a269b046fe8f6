//! An incremental SAT solver, by conflict-driven clause learning (CDCL).
//!
//! IC3 asks many thousands of easy questions, each about a small part of a large circuit. So a question has a *scope*:
//! only its variables are assigned, and a clause that has any other is ignored. A general solver would assign every
//! variable for each question, and could not be paused by counted work.

use super::Meter;
use super::circuit::Lit;
use super::order::DecisionOrder;
use crate::budget::Stop;

/// The index of a clause in its solver.
pub type ClauseId = u32;

/// The reason of a decision or an assumption.
const NO_REASON: ClauseId = ClauseId::MAX;
/// A learnt clause over at most this many decision levels (its glue) is never dropped.
const KEPT_GLUE: usize = 2;
/// The work that is charged for a decision, and for each literal that the analysis of a conflict looks at. The unit is
/// one visit to a watched clause.
const DECISION_WORK: u64 = 6;
const ANALYSIS_WORK: u64 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Value {
    True,
    False,
    Unassigned,
}

/// A clause, whose first two literals are watched.
#[derive(Default)]
struct Clause {
    lits: Vec<Lit>,
    /// For a learnt clause that may be dropped, the last conflict in which it had a part.
    last_used: Option<u64>,
}

#[derive(Clone, Copy)]
struct Watch {
    clause: ClauseId,
    /// Another literal of the clause. While it is true, the clause need not be looked at.
    blocker: Lit,
    is_binary: bool,
}

#[derive(Clone, Copy, Default)]
struct Variable {
    level: u32,
    reason: ClauseId,
    /// The value that it had last, which a decision gives it again.
    phase: bool,
    /// A mark for the analysis of conflicts.
    is_seen: bool,
}

/// The clauses, and the search for one question.
#[derive(Default)]
pub struct Solver {
    clauses: Vec<Clause>,
    free_slots: Vec<ClauseId>,
    is_free: Vec<bool>,
    /// For each literal, the clauses to visit when it becomes false.
    watches: Vec<Vec<Watch>>,
    values: Vec<Value>,
    variables: Vec<Variable>,
    scope: Vec<u32>,
    is_in_scope: Vec<bool>,
    order: DecisionOrder,
    /// Whether `order` holds the scope. Most questions are answered by propagation, and never need it.
    is_ordered: bool,
    trail: Vec<Lit>,
    /// The position in the trail at which each decision level starts.
    level_starts: Vec<usize>,
    propagated: usize,
    /// The variable that switches on the clause of one question, and the clauses that rest on it.
    temporary: Option<usize>,
    temporary_clauses: Vec<ClauseId>,
    core: Vec<Lit>,
    is_contradictory: bool,
    conflicts: u64,
    droppable: usize,
    reductions: usize,
    /// The work that has not been charged to the meter yet.
    pub work: u64,
}

impl Solver {
    /// Returns the number of variables.
    pub fn len(&self) -> usize {
        self.variables.len()
    }

    /// Makes room for this many variables, which must not be fewer than there are.
    pub fn grow(&mut self, variables: usize) {
        self.work += (variables - self.len()) as u64;
        self.watches.resize_with(2 * variables, Vec::new);
        self.values.resize(2 * variables, Value::Unassigned);
        self.variables.resize(variables, Variable::default());
        self.is_in_scope.resize(variables, false);
        self.order.grow(variables);
    }

    /// Adds a variable, and returns its positive literal.
    pub fn new_variable(&mut self) -> Lit {
        self.grow(self.len() + 1);
        Lit::new(self.len() - 1, true)
    }

    /// Returns whether the literal is true in the assignment that the last question found.
    #[inline]
    pub fn holds(&self, lit: Lit) -> bool {
        self.values[lit.index()] == Value::True
    }

    /// Returns the assumptions that made the last question unsatisfiable.
    pub fn core(&self) -> &[Lit] {
        &self.core
    }

    /// Returns the variables of the scope.
    pub fn scope(&self) -> impl Iterator<Item = usize> {
        self.scope.iter().map(|&var| var as usize)
    }

    /// Forgets the last question's assignment, and empties the scope.
    pub fn clear_scope(&mut self) {
        self.reset();
        self.scope.drain(..).for_each(|var| self.is_in_scope[var as usize] = false);
    }

    /// Adds a variable to the scope, and returns whether it is new there.
    #[inline]
    pub fn admit(&mut self, var: usize) -> bool {
        let is_new = !std::mem::replace(&mut self.is_in_scope[var], true);
        if is_new {
            self.scope.push(var as u32);
        }
        is_new
    }

    /// Adds a clause, and returns its id unless the known facts leave fewer than two literals of it.
    pub fn add_clause(&mut self, lits: impl IntoIterator<Item = Lit>) -> Option<ClauseId> {
        self.reset();
        let mut lits = Vec::from_iter(lits.into_iter().filter(|&lit| !self.holds(!lit)));
        lits.sort_unstable();
        lits.dedup();
        self.work += DECISION_WORK * lits.len() as u64;
        match lits[..] {
            _ if lits.iter().any(|&lit| self.holds(lit)) || lits.windows(2).any(|pair| pair[0] == !pair[1]) => {}
            [] => self.is_contradictory = true,
            [fact] => {
                self.assign(fact, NO_REASON);
                self.is_contradictory |= self.propagate().is_some();
            }
            _ => return Some(self.attach(Clause { lits, last_used: None })),
        }
        None
    }

    /// Removes clauses. What was learnt from them stays, so other clauses have to imply them.
    pub fn remove_clauses(&mut self, ids: &[ClauseId]) {
        self.reset();
        self.detach(ids);
    }

    fn attach(&mut self, clause: Clause) -> ClauseId {
        let id = self.free_slots.pop().unwrap_or_else(|| {
            self.clauses.push(Clause::default());
            self.is_free.push(true);
            self.clauses.len() as ClauseId - 1
        });
        let is_binary = clause.lits.len() == 2;
        for watched in 0..2 {
            let blocker = clause.lits[1 - watched];
            self.watches[clause.lits[watched].index()].push(Watch { clause: id, blocker, is_binary });
        }
        self.droppable += usize::from(clause.last_used.is_some());
        self.clauses[id as usize] = clause;
        self.is_free[id as usize] = false;
        id
    }

    fn detach(&mut self, ids: &[ClauseId]) {
        let mut watched = Vec::new();
        for &id in ids {
            let clause = std::mem::take(&mut self.clauses[id as usize]);
            watched.extend(&clause.lits[..2]);
            self.droppable -= usize::from(clause.last_used.is_some());
            self.is_free[id as usize] = true;
        }
        watched.sort_unstable();
        watched.dedup();
        for watches in watched.into_iter().map(Lit::index) {
            self.work += self.watches[watches].len() as u64 / 4;
            self.watches[watches].retain(|watch| !self.is_free[watch.clause as usize]);
        }
        self.free_slots.extend(ids);
    }

    /// Goes back to the facts, and removes what held only for the last question.
    fn reset(&mut self) {
        self.is_ordered = false;
        self.backtrack(0);
        if !self.temporary_clauses.is_empty() {
            let temporary = std::mem::take(&mut self.temporary_clauses);
            self.detach(&temporary);
        }
    }

    fn level(&self) -> usize {
        self.level_starts.len()
    }

    fn assign(&mut self, lit: Lit, reason: ClauseId) {
        self.values[lit.index()] = Value::True;
        self.values[(!lit).index()] = Value::False;
        let level = self.level() as u32;
        self.variables[lit.node()] = Variable { level, reason, phase: lit.is_positive(), is_seen: false };
        self.trail.push(lit);
    }

    fn backtrack(&mut self, level: usize) {
        let Some(&start) = self.level_starts.get(level) else { return };
        for lit in self.trail.drain(start..) {
            self.values[lit.index()] = Value::Unassigned;
            self.values[(!lit).index()] = Value::Unassigned;
            if self.is_ordered && self.is_in_scope[lit.node()] {
                self.order.push(lit.node());
            }
        }
        self.level_starts.truncate(level);
        self.propagated = start;
    }

    /// Assigns what the clauses force, and returns a clause that is false if there is one. Facts, at level 0, are
    /// propagated outside the scope too, since they are never undone.
    fn propagate(&mut self) -> Option<ClauseId> {
        let is_scoped = self.level() > 0;
        let mut conflict = None;
        while conflict.is_none()
            && let Some(&assigned) = self.trail.get(self.propagated)
        {
            self.propagated += 1;
            let falsified = !assigned;
            let mut watches = std::mem::take(&mut self.watches[falsified.index()]);
            self.work += 1 + watches.len() as u64;
            let mut position = 0;
            while let Some(watch) = watches.get_mut(position) {
                position += 1;
                let is_idle = |solver: &Self, lit: Lit| match solver.values[lit.index()] {
                    Value::True => true,
                    Value::False => false,
                    Value::Unassigned => is_scoped && !solver.is_in_scope[lit.node()],
                };
                if is_idle(self, watch.blocker) {
                    continue;
                }
                if !watch.is_binary {
                    let lits = &mut self.clauses[watch.clause as usize].lits;
                    if lits[0] == falsified {
                        lits.swap(0, 1);
                    }
                    watch.blocker = lits[0];
                    if is_idle(self, watch.blocker) {
                        continue;
                    }
                    let lits = &mut self.clauses[watch.clause as usize].lits;
                    self.work += 1 + lits.len() as u64 / 8;
                    if let Some(other) = (2..lits.len()).find(|&at| self.values[lits[at].index()] != Value::False) {
                        lits.swap(1, other);
                        position -= 1;
                        self.watches[lits[1].index()].push(watches.swap_remove(position));
                        continue;
                    }
                }
                // Every literal but the blocker is false.
                if self.holds(!watch.blocker) {
                    conflict = Some(watch.clause);
                    break;
                }
                self.assign(watch.blocker, watch.clause);
            }
            self.watches[falsified.index()] = watches;
        }
        conflict
    }

    /// Returns whether some assignment to the scope satisfies the assumptions, the clauses within the scope, and the
    /// clause `extra` if there is one. The scope has to hold the variables of the first and of the last.
    pub fn solve(&mut self, assumptions: &[Lit], extra: Option<&[Lit]>, meter: &Meter) -> Result<bool, Stop> {
        self.reset();
        self.core.clear();
        let mut assumed = Vec::new();
        if let Some(extra) = extra {
            // Where the facts contradicted an earlier such clause, its switch has become false for good.
            let unused = self.temporary.filter(|&switch| !self.holds(Lit::new(switch, false)));
            let switch = unused.unwrap_or_else(|| self.new_variable().node());
            self.temporary = Some(switch);
            self.admit(switch);
            let clause = self.add_clause(extra.iter().copied().chain([Lit::new(switch, false)]));
            self.temporary_clauses.extend(clause);
            assumed.push(Lit::new(switch, true));
        }
        assumed.extend(assumptions);
        self.search(&assumed, meter)
    }

    /// Charges the work so far, if it is enough to be worth a look at the limits.
    pub fn poll(&mut self, meter: &Meter) -> Result<(), Stop> {
        if self.work < meter.tuning.poll { Ok(()) } else { meter.charge(std::mem::take(&mut self.work)) }
    }

    fn search(&mut self, assumptions: &[Lit], meter: &Meter) -> Result<bool, Stop> {
        let mut restarts = 0;
        let mut next_restart = self.conflicts;
        while !self.is_contradictory {
            if let Some(conflict) = self.propagate() {
                self.learn_from(conflict);
                self.poll(meter)?;
            } else if self.conflicts >= next_restart {
                restarts += 1;
                next_restart = self.conflicts + meter.tuning.restart * luby(restarts);
                self.backtrack(0);
                self.reduce_if_due(meter);
                self.poll(meter)?;
            } else if let Some(&assumption) = assumptions.get(self.level()) {
                if self.holds(!assumption) {
                    self.find_core(assumption);
                    return Ok(false);
                }
                self.level_starts.push(self.trail.len());
                if !self.holds(assumption) {
                    self.assign(assumption, NO_REASON);
                }
            } else if let Some(decision) = self.next_decision() {
                self.level_starts.push(self.trail.len());
                self.assign(decision, NO_REASON);
            } else {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns the most active unassigned variable of the scope, with the value that it had last.
    fn next_decision(&mut self) -> Option<Lit> {
        let is_unassigned = |values: &[Value], var: usize| values[Lit::new(var, true).index()] == Value::Unassigned;
        if !std::mem::replace(&mut self.is_ordered, true) {
            self.order.clear();
            self.work += self.scope.len() as u64;
            let open = self.scope.iter().map(|&var| var as usize).filter(|&var| is_unassigned(&self.values, var));
            open.for_each(|var| self.order.push(var));
        }
        loop {
            self.work += DECISION_WORK;
            let var = self.order.pop()?;
            if is_unassigned(&self.values, var) {
                return Some(Lit::new(var, self.variables[var].phase));
            }
        }
    }

    /// Learns a clause from a conflict, and jumps back to where it forces a literal.
    fn learn_from(&mut self, conflict: ClauseId) {
        self.conflicts += 1;
        if self.level() == 0 {
            self.is_contradictory = true;
            return;
        }
        let mut lits = self.analyse(conflict);
        self.order.decay();
        let is_temporary = lits.iter().any(|lit| Some(lit.node()) == self.temporary);
        let level_of = |lit: &Lit| self.variables[lit.node()].level as usize;
        lits[1..].sort_unstable_by_key(|lit| std::cmp::Reverse(level_of(lit)));
        let glue = lits.chunk_by(|a, b| level_of(a) == level_of(b)).count();
        self.backtrack(lits.get(1).map_or(0, level_of));
        let forced = lits[0];
        let reason = match lits.len() {
            1 => NO_REASON,
            _ => {
                let last_used = (glue > KEPT_GLUE).then_some(self.conflicts);
                let id = self.attach(Clause { lits, last_used });
                self.temporary_clauses.extend(is_temporary.then_some(id));
                id
            }
        };
        self.assign(forced, reason);
    }

    /// Resolves a conflict back to the first unique implication point, which comes first in the result.
    fn analyse(&mut self, conflict: ClauseId) -> Vec<Lit> {
        let mut learnt = vec![Lit::FALSE];
        let mut reason = conflict;
        let mut resolved = None;
        let mut unresolved = 0;
        let mut position = self.trail.len();
        loop {
            let clause = &mut self.clauses[reason as usize];
            clause.last_used = clause.last_used.and(Some(self.conflicts));
            self.work += ANALYSIS_WORK * clause.lits.len() as u64;
            for &lit in clause.lits.iter().filter(|lit| Some(lit.node()) != resolved) {
                let variable = &mut self.variables[lit.node()];
                if variable.level > 0 && !std::mem::replace(&mut variable.is_seen, true) {
                    self.order.bump(lit.node());
                    if variable.level as usize == self.level_starts.len() {
                        unresolved += 1;
                    } else {
                        learnt.push(lit);
                    }
                }
            }
            let is_seen = |lit: &Lit| self.variables[lit.node()].is_seen;
            position = self.trail[..position].iter().rposition(is_seen).expect("a conflict has this level in it");
            learnt[0] = !self.trail[position];
            resolved = Some(learnt[0].node());
            let variable = &mut self.variables[learnt[0].node()];
            variable.is_seen = false;
            reason = variable.reason;
            unresolved -= 1;
            if unresolved == 0 {
                break;
            }
        }
        // A literal is redundant if the rest of its reason is in the clause too.
        let is_covered = |lit: &Lit| self.variables[lit.node()].is_seen || self.variables[lit.node()].level == 0;
        let is_needed = |lit: &&Lit| match self.variables[lit.node()].reason {
            NO_REASON => true,
            reason => !self.clauses[reason as usize].lits.iter().all(is_covered),
        };
        let minimised = learnt[..1].iter().chain(learnt[1..].iter().filter(is_needed)).copied().collect();
        learnt.iter().for_each(|lit| self.variables[lit.node()].is_seen = false);
        minimised
    }

    /// Collects the assumptions that make the assumption `failed` false, and that one itself.
    fn find_core(&mut self, failed: Lit) {
        self.core.push(failed);
        let mut pending = vec![!failed];
        let mut seen = Vec::new();
        while let Some(lit) = pending.pop() {
            let variable = &mut self.variables[lit.node()];
            if variable.level == 0 || std::mem::replace(&mut variable.is_seen, true) {
                continue;
            }
            seen.push(lit.node());
            match variable.reason {
                NO_REASON => self.core.push(lit),
                reason => pending.extend(self.clauses[reason as usize].lits.iter().map(|&other| !other)),
            }
        }
        self.work += ANALYSIS_WORK * seen.len() as u64;
        seen.into_iter().for_each(|var| self.variables[var].is_seen = false);
    }

    /// Drops the half of the learnt clauses that have gone unused for longest, if there are too many. It runs at level
    /// 0, where no clause is needed as a reason.
    fn reduce_if_due(&mut self, meter: &Meter) {
        let first = meter.tuning.first_reduction;
        if self.droppable <= first + self.reductions * first.div_ceil(16) {
            return;
        }
        self.reductions += 1;
        self.work += self.clauses.len() as u64;
        let aged = (0..).zip(&self.clauses).filter_map(|(id, clause)| Some((clause.last_used?, id)));
        let mut aged: Vec<(u64, ClauseId)> = aged.collect();
        aged.sort_unstable();
        self.detach(&Vec::from_iter(aged[..aged.len().div_ceil(2)].iter().map(|&(_, id)| id)));
        self.temporary_clauses.retain(|&id| !self.is_free[id as usize]);
    }
}

/// Returns a term of Luby's sequence 1, 1, 2, 1, 1, 2, 4, …, which spaces the restarts. The first has position 1.
fn luby(position: u64) -> u64 {
    let half = 1 << position.ilog2();
    if position == 2 * half - 1 { half } else { luby(position - half + 1) }
}
