//! The symbolic tableau for LTL (after Clarke, Grumberg, Hamaguchi, 1994): the product of a model with the tableau of a
//! negated formula, whose fair paths are the counterexamples to that formula.
//!
//! Each step guesses which temporal subformulas have to hold from the next state on, and the next step is blocked
//! unless it keeps those promises. Whether it can depends on the state alone, so on an infinite path a step is enabled
//! exactly where it is in the system, and fairness means what it did.

use std::sync::Arc;

use hashbrown::HashMap;

use super::{
    Choice, Claim, Clause, Constraint, DeadEnds, Domain, ExprId, Formula, Goal, Ltl, Model, Shape, Substitution, VarId,
    Variable,
};

/// The product under construction. In its expressions, input `i` stands for the `i`-th guess.
struct Tableau {
    model: Model,
    /// The conditions that every step has to meet, to bear out the previous step's guesses.
    promises: Vec<ExprId>,
    /// The updates of the tableau's variables, which every step makes.
    updates: Vec<(VarId, ExprId)>,
    guesses: usize,
    fairness: Vec<Constraint>,
    /// The translation of each subformula, by its address and polarity.
    known: HashMap<(*const Formula, bool), ExprId>,
}

/// Builds the product of the model with the tableau of the negated formula. Its one claim is that it has no fair cycle.
pub fn counterexamples(model: &Model, claim: &Claim, formula: &Formula) -> Model {
    let model = Model { dead_ends: DeadEnds::Ignored, ..model.clone() };
    let fairness = claim.fairness.to_vec();
    let mut tableau =
        Tableau { model, promises: Vec::new(), updates: Vec::new(), guesses: 0, fairness, known: HashMap::new() };
    let fails = tableau.now(formula, false);
    let is_first = tableau.remember(ExprId::TRUE, |_, _| ExprId::FALSE);
    let Tableau { mut model, mut promises, updates, guesses, fairness, .. } = tableau;
    // Only the first step has to promise that the formula is false.
    promises.push(model.exprs.implies(is_first, fails));
    let promises_kept = model.exprs.and(promises);
    let exprs = &mut model.exprs;
    for command in model.steps.iter_mut().map(|step| &mut step.command) {
        // The guesses become further inputs of each command, numbered after those that it has.
        let first_guess = command.choices().count();
        let inputs: Vec<ExprId> =
            (first_guess..first_guess + guesses).map(|input| exprs.input(input, Domain::BOOL)).collect();
        let guess = Choice { domain: Domain::BOOL, active: ExprId::TRUE, shown: None };
        let mut renumbered = Substitution::new(&inputs);
        command.clauses.extend(vec![Clause::Choose(guess); guesses]);
        command.clauses.push(Clause::Require(renumbered.apply(exprs, promises_kept)));
        command.updates.extend(updates.iter().map(|&(var, value)| (var, renumbered.apply(exprs, value))));
    }
    let goal = Goal::Settles { using: model.all_steps(), restless: None };
    Model { claims: vec![Claim { goal, fairness: Arc::new(fairness), ..claim.clone() }], ..model }
}

impl Tableau {
    /// Adds a Boolean variable that starts as `initial`, and returns it. `next` builds its update from its current
    /// value.
    fn remember(&mut self, initial: ExprId, next: impl FnOnce(&mut Self, ExprId) -> ExprId) -> ExprId {
        let var = self.model.variables.len();
        self.model.variables.push(Variable { domain: Domain::BOOL, auxiliary: true });
        self.model.initial.updates.push((var, initial));
        let now = self.model.exprs.var(var, Domain::BOOL);
        let next = next(self, now);
        self.updates.push((var, next));
        now
    }

    /// Adds a guess about the next state. Returns it, and the variable that holds the previous step's guess.
    fn guess(&mut self) -> (ExprId, ExprId) {
        let guess = self.model.exprs.input(self.guesses, Domain::BOOL);
        self.guesses += 1;
        (guess, self.remember(ExprId::FALSE, |_, _| guess))
    }

    fn join(&mut self, is_and: bool, parts: impl IntoIterator<Item = ExprId>) -> ExprId {
        if is_and { self.model.exprs.and(parts) } else { self.model.exprs.or(parts) }
    }

    fn junction<'f>(&mut self, is_and: bool, parts: impl IntoIterator<Item = (&'f Arc<Formula>, bool)>) -> ExprId {
        let parts: Vec<ExprId> = parts.into_iter().map(|(part, truth)| self.now(part, truth)).collect();
        self.join(is_and, parts)
    }

    /// Returns a condition that implies that the formula has this truth value now, provided that all promises are kept.
    fn now(&mut self, formula: &Formula, truth: bool) -> ExprId {
        let key = (std::ptr::from_ref(formula), truth);
        if !self.known.contains_key(&key) {
            let condition = crate::stack::grow(|| self.translate(formula, truth));
            self.known.insert(key, condition);
        }
        self.known[&key]
    }

    /// Translates one operator, pushing negation inwards as in negation normal form.
    fn translate(&mut self, formula: &Formula, truth: bool) -> ExprId {
        match (formula.state, &formula.shape) {
            (Some(condition), _) => {
                if truth {
                    condition
                } else {
                    self.model.exprs.not(condition)
                }
            }
            (_, Shape::Not(inner)) => self.now(inner, !truth),
            (_, Shape::And(parts)) => self.junction(truth, parts.iter().map(|part| (part, truth))),
            (_, Shape::Or(parts)) => self.junction(!truth, parts.iter().map(|part| (part, truth))),
            (_, Shape::Implies(left, right)) => self.junction(!truth, [(left, !truth), (right, truth)]),
            (_, Shape::Iff(left, right)) => {
                let cases = [true, false].map(|side| self.junction(true, [(left, side), (right, side == truth)]));
                self.join(false, cases)
            }
            (_, Shape::Ltl(operator, operands)) => {
                let first = self.now(&operands[0], truth);
                let last = self.now(&operands[operands.len() - 1], truth);
                self.temporal(*operator, truth, first, last)
            }
            (_, Shape::Atom(_) | Shape::Ctl(..) | Shape::Modal(..)) => {
                unreachable!("an atom has a state condition, and logics do not mix")
            }
        }
    }

    /// Unfolds a temporal operator by its expansion law, such as `p U q = q or (p and X (p U q))`. The operands are
    /// translated with the same polarity `truth` already.
    fn temporal(&mut self, operator: Ltl, truth: bool, first: ExprId, last: ExprId) -> ExprId {
        // Under this polarity, `is_until` tells a least fixpoint (until) from its dual (release).
        let (later, promised) = self.guess();
        let is_until = truth != (operator == Ltl::Always);
        let (now, promised_condition) = match operator {
            Ltl::Next => (later, last),
            Ltl::Until | Ltl::Eventually | Ltl::Always => {
                let goes_on = if operator == Ltl::Until { self.join(is_until, [first, later]) } else { later };
                let now = self.join(!is_until, [last, goes_on]);
                if is_until {
                    // An eventuality must not be put off forever, which takes a Büchi acceptance condition.
                    let is_served = self.remember(ExprId::TRUE, |this, _| this.model.exprs.implies(promised, last));
                    self.fairness.push(Constraint::Often(is_served));
                }
                (now, now)
            }
        };
        let is_kept = self.model.exprs.implies(promised, promised_condition);
        self.promises.push(is_kept);
        now
    }
}
