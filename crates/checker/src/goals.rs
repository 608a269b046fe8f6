//! Reduces each kind of claim to the proof rules in [`super::lemmas`].
//!
//! Negation is pushed down to the state predicates, as in negation normal form. So every set that is computed
//! under-approximates the states where a subformula has the wanted truth value, and a witness that is too small can
//! only lose the proof.

use std::borrow::Cow;
use std::sync::Arc;

use hashbrown::HashMap;

use super::diagram::{ALL, Function, NONE};
use super::lemmas::{Lemmas, Proved};
use super::space::{Graph, Rule};
use super::{Obligation, Rejection};
use downbeat_core::model::{
    Claim, Constraint, Ctl, DeadEnds, ExprId, Formula, Goal, Modality, Model, Scope, Shape, StepSet, VarId, tableau,
};

/// One verdict that has to be proved, with its own list of witnesses.
pub struct Part<'a> {
    /// The model to prove it on: the original, or its product with an LTL tableau.
    pub model: Cow<'a, Model>,
    /// The claim about that model.
    pub claim: Claim,
    /// The verdict to prove.
    pub holds: bool,
}

/// Splits a verdict into the parts to prove. A pass also needs each check that could overrule it to find nothing.
/// With `by_conjunct`, each conjunct of an LTL formula that holds is proved by itself.
pub fn parts<'a>(model: &'a Model, claim: &Claim, holds: bool, by_conjunct: bool) -> Vec<Part<'a>> {
    let checks = model.claims.iter().filter(|check| holds && check.can_overrule(&claim.name));
    let verdicts = [(claim, holds)].into_iter().chain(checks.map(|check| (check, check.expect_failure)));
    verdicts.flat_map(|(claim, holds)| parts_of_goal(model, claim, holds, by_conjunct)).collect()
}

/// Splits the verdict on one goal. Only an LTL formula that holds is rewritten: some fair path has to start, unless
/// that is certain, and the product with the tableau of its negation has to have no fair cycle.
fn parts_of_goal<'a>(model: &'a Model, claim: &Claim, holds: bool, by_conjunct: bool) -> Vec<Part<'a>> {
    let on_model =
        |goal: Goal, holds| Part { model: Cow::Borrowed(model), claim: Claim { goal, ..claim.clone() }, holds };
    let formula = match &claim.goal {
        Goal::Ltl(formula) if holds => formula,
        goal => return vec![on_model(goal.clone(), holds)],
    };
    // `AF false` fails exactly where a fair path starts.
    let never = Formula::constant(false);
    let no_fair_path = Goal::Ctl(Formula::unworded(None, Shape::Ctl(Ctl::AF, vec![never])));
    let no_counterexample = |formula: &Formula| {
        let product = tableau::counterexamples(model, claim, formula);
        Part { claim: product.claims[0].clone(), model: Cow::Owned(product), holds }
    };
    let formulas = if by_conjunct { formula.conjuncts() } else { vec![&**formula] };
    let some_path = (!model.is_always_fair(&claim.fairness)).then(|| on_model(no_fair_path, false));
    some_path.into_iter().chain(formulas.into_iter().map(no_counterexample)).collect()
}

/// Proves that the claim has this verdict, drawing witnesses from the source in `lemmas`.
pub fn require(lemmas: Lemmas, claim: &Claim, holds: bool) -> Result<(), Rejection> {
    let model = lemmas.space.encoding.model;
    // Constraint 0 is that some step is taken at all, which every cycle meets.
    let constraints =
        [Constraint::Taken(model.all_steps())].into_iter().chain(claim.fairness.iter().cloned()).collect();
    let rules = lemmas.space.rules.clone();
    let states = lemmas.space.states;
    GoalChecker {
        lemmas,
        model,
        rules,
        states,
        constraints,
        fair: [None; 2],
        reachable: [None; 2],
        known: HashMap::new(),
    }
    .require(&claim.goal, holds)
}

/// The state of the proof of one claim.
struct GoalChecker<'s, 'a> {
    lemmas: Lemmas<'s, 'a>,
    model: &'a Model,
    rules: Vec<Rule>,
    states: Function,
    constraints: Vec<Constraint>,
    /// The cached sets where provably no fair path starts (index 0), and where provably one does (index 1).
    fair: [Option<Function>; 2],
    /// The cached sets that provably hold only reachable states (index 0), and provably all of them (index 1).
    reachable: [Option<Function>; 2],
    /// The set for each subformula, by its address and the wanted truth value.
    known: HashMap<(*const Formula, bool), Function>,
}

impl GoalChecker<'_, '_> {
    /// Proves one goal. All but CTL come down to a set of states that is either invariant or reachable.
    fn require(&mut self, goal: &Goal, holds: bool) -> Result<(), Rejection> {
        // First find the states that satisfy the goal's condition, or for a failure those that violate it.
        let goal_states = match (goal, holds) {
            (Goal::Ctl(formula) | Goal::Modal(formula), _) => return self.require_ctl(formula, holds),
            (Goal::NoFault, true) => self.faultless()?,
            (Goal::NoDeadlock { resting }, true) => self.deadlock_free(*resting)?,
            (Goal::Invariant(condition), true) | (Goal::Reachable(condition), _) => {
                self.condition(*condition, holds)?
            }
            (Goal::StepInvariant { steps, condition }, true) => self.never_moving(steps, *condition, false)?,
            (Goal::Settles { .. }, true) => self.states,
            (Goal::Settles { using, restless: None }, false) => {
                self.fair_path_in(self.states, self.lemmas.space.rules_of(using))?
            }
            (Goal::FairPathsExist, _) => self.fair(holds)?,
            (Goal::Recoverable { target, using }, _) => {
                let rules = self.lemmas.space.rules_of(using);
                let target = self.condition(*target, holds)?;
                if holds {
                    self.lemmas.prove_eu(&rules, self.states, target)?
                } else {
                    self.lemmas.prove_invariant(&rules, NONE, target)?
                }
            }
            _ => return Err(Obligation::Kind.fails("")),
        };
        // A universal claim fails if some initial state can reach a violation, and `reachable` holds if one can reach
        // its goal.
        if holds == matches!(goal, Goal::Reachable(_)) {
            let can_reach = self.lemmas.prove_eu(&self.rules, self.states, goal_states)?;
            return self.require_some_start(can_reach);
        }
        // Otherwise the set has to contain an inductive invariant that contains every initial state.
        let invariant = self.lemmas.prove_invariant(&self.rules, NONE, goal_states)?;
        self.require_every_start(invariant)?;
        // Convergence also takes the absence of fair cycles inside that invariant.
        let Goal::Settles { using, restless } = goal else { return Ok(()) };
        self.constraints.extend(restless.clone());
        self.lemmas.require_no_fair_cycle(
            Graph { states: invariant, rules: self.lemmas.space.rules_of(using) },
            &self.constraints,
        )
    }

    /// Returns the states from which these rules provably have a fair path that stays in `states`.
    fn fair_path_in(&mut self, states: Function, rules: Vec<Rule>) -> Proved {
        self.lemmas.prove_fair_eg(Graph { states, rules }, &self.constraints)
    }

    /// Returns whether the set contains an initial state.
    fn starts_in(&mut self, set: Function) -> Result<bool, Rejection> {
        let initial = self.lemmas.space.initial.clone();
        Ok(self.lemmas.space.sources(&initial, ALL, set, 0)? != NONE)
    }

    fn require_some_start(&mut self, set: Function) -> Result<(), Rejection> {
        Obligation::SomeStart.require(self.starts_in(set)?, "")
    }

    fn require_every_start(&mut self, set: Function) -> Result<(), Rejection> {
        let outside = self.lemmas.space.without(ALL, set)?;
        Obligation::EveryStart.require(!self.starts_in(outside)?, "")
    }

    /// Returns the intersection if `is_and`, and otherwise the union.
    fn join(&mut self, is_and: bool, a: Function, b: Function) -> Proved {
        Ok(if is_and { self.lemmas.space.add(a, b) } else { self.lemmas.space.min(a, b) }?)
    }

    /// Returns the states where a state predicate has this truth value.
    fn condition(&mut self, condition: ExprId, truth: bool) -> Proved {
        let set = self.lemmas.space.encoding.truth(condition)?;
        if truth { self.join(true, self.states, set) } else { Ok(self.lemmas.space.complement(set)?) }
    }

    /// Returns the states from which no move by these steps gives the condition this truth value.
    fn never_moving(&mut self, steps: &StepSet, condition: ExprId, truth: bool) -> Proved {
        let space = &mut *self.lemmas.space;
        let mut rules = Vec::new();
        for (step, mut moves) in space.rules_of(steps) {
            space.encoding.enter(&self.model.steps[step].command);
            let set = space.encoding.truth(condition)?;
            moves.relation = if truth { space.add(moves.relation, set) } else { space.without(moves.relation, set) }?;
            rules.push((step, moves));
        }
        Ok(space.pre_image(&rules, self.states, ALL, 0).and_then(|moving| space.complement(moving))?)
    }

    /// Returns the states where no step runs into a fault and no fault check is true. Checks on the initial states are
    /// proved on the spot.
    fn faultless(&mut self) -> Proved {
        let faults = self.lemmas.space.faults.clone();
        let mut faultless = self
            .lemmas
            .space
            .pre_image(&faults, self.states, ALL, 0)
            .and_then(|faulty| self.lemmas.space.complement(faulty))?;
        for check in &self.model.fault_checks {
            let passing = match &check.scope {
                Scope::Initial => {
                    self.condition(check.condition, false).and_then(|set| self.require_every_start(set)).map(|()| ALL)
                }
                Scope::Reachable => self.condition(check.condition, false),
                Scope::Moves(steps) => self.never_moving(steps, check.condition, true),
            }?;
            faultless = self.join(true, faultless, passing)?;
        }
        Ok(faultless)
    }

    /// Returns the valid end states, and the states with a move that changes some digit.
    fn deadlock_free(&mut self, resting: ExprId) -> Proved {
        let resting = self.condition(resting, true)?;
        let mut rules = self.rules.clone();
        let space = &mut *self.lemmas.space;
        for (_, moves) in &mut rules {
            // With a distinct rank for each value, the moves that keep every digit's rank are the self-loops.
            let self_loops = moves.written.iter().try_fold(moves.clone(), |self_loops, &digit| {
                let ranks: Vec<u8> = (0..space.arities[digit] as u8).collect();
                space.by_trend(&self_loops, digit, &ranks).map(|[_, unchanged, _]| unchanged)
            })?;
            moves.relation = space.without(moves.relation, self_loops.relation)?;
        }
        let moving = space.pre_image(&rules, self.states, ALL, 0)?;
        self.join(false, resting, moving)
    }

    /// Returns states where a fair path provably starts, or without `truth` states where provably none does.
    fn fair(&mut self, truth: bool) -> Proved {
        let fair = match self.fair[usize::from(truth)] {
            Some(known) => known,
            None if self.model.is_always_fair(&self.constraints[1..]) => {
                if truth {
                    self.states
                } else {
                    NONE
                }
            }
            None if truth => self.fair_path_in(self.states, self.rules.clone())?,
            None => self.lemmas.prove_fair_af(NONE, &self.constraints)?,
        };
        Ok(*self.fair[usize::from(truth)].insert(fair))
    }

    /// Accounts for path quantifiers that range over fair paths only. With `truth`, it keeps the states of the set that
    /// start a fair path. Without, it adds the states that start none, of which a universal claim is vacuously true.
    fn restrict_to_fair(&mut self, set: Function, truth: bool) -> Proved {
        if self.model.dead_ends == DeadEnds::EndPath {
            return Ok(set);
        }
        self.fair(truth).and_then(|fair| self.join(truth, set, fair))
    }

    /// Proves that the formula holds in every fair initial state and that there is one, or that it fails in one.
    fn require_ctl(&mut self, formula: &Formula, holds: bool) -> Result<(), Rejection> {
        let set = self.formula(formula, holds)?;
        if holds {
            self.restrict_to_fair(set, false).and_then(|set| self.require_every_start(set))?;
        }
        self.restrict_to_fair(if holds { self.states } else { set }, true).and_then(|set| self.require_some_start(set))
    }

    /// Returns an under-approximation of the states where the formula has this truth value.
    fn formula(&mut self, formula: &Formula, truth: bool) -> Proved {
        let key = (std::ptr::from_ref(formula), truth);
        if !self.known.contains_key(&key) {
            let set = downbeat_core::stack::grow(|| self.evaluate(formula, truth))
                .map_err(|rejection| rejection.within(&formula.text))?;
            self.known.insert(key, set);
        }
        Ok(self.known[&key])
    }

    fn junction<'f>(&mut self, is_and: bool, parts: impl IntoIterator<Item = (&'f Arc<Formula>, bool)>) -> Proved {
        parts.into_iter().try_fold(if is_and { self.states } else { NONE }, |joined, (part, truth)| {
            self.formula(part, truth).and_then(|set| self.join(is_and, joined, set))
        })
    }

    fn evaluate(&mut self, formula: &Formula, truth: bool) -> Proved {
        match (formula.state, &formula.shape) {
            (Some(condition), _) => self.condition(condition, truth),
            (_, Shape::Not(inner)) => self.formula(inner, !truth),
            (_, Shape::And(parts)) => self.junction(truth, parts.iter().map(|part| (part, truth))),
            (_, Shape::Or(parts)) => self.junction(!truth, parts.iter().map(|part| (part, truth))),
            (_, Shape::Implies(left, right)) => self.junction(!truth, [(left, !truth), (right, truth)]),
            (_, Shape::Iff(left, right)) => {
                let one = self.junction(true, [(left, true), (right, truth)])?;
                let other = self.junction(true, [(left, false), (right, !truth)])?;
                self.join(false, one, other)
            }
            (_, Shape::Ctl(operator, operands)) => {
                let first = self.formula(&operands[0], truth)?;
                let last = self.formula(&operands[operands.len() - 1], truth)?;
                self.temporal(*operator, operator.is_existential() == truth, first, last)
            }
            (_, Shape::Modal(Modality::Knowledge { observers, is_common }, operands)) => {
                let operand = self.formula(&operands[0], truth)?;
                let views = Vec::from_iter(observers.iter().map(|observer| self.model.view_of(observer)));
                self.knowledge(&views, *is_common, operand, truth)
            }
            (_, Shape::Atom(_) | Shape::Ltl(..) | Shape::Modal(..)) => Err(Obligation::Kind.fails("")),
        }
    }

    /// Proves an operator of knowledge, given the set where its operand has the wanted truth value.
    ///
    /// To show knowledge, every state that may be reachable and fair counts as an alternative. To refute it, only those
    /// count that certainly are.
    fn knowledge(&mut self, views: &[Vec<VarId>], is_common: bool, operand: Function, truth: bool) -> Proved {
        let reachable = self.reachable(truth)?;
        if !truth {
            let possible = self.restrict_to_fair(reachable, true)?;
            let refuting = self.join(true, possible, operand)?;
            return Ok(self.lemmas.space.confused_with(refuting, views, is_common, possible)?);
        }
        let unfair = self.restrict_to_fair(NONE, false)?;
        let space = &mut *self.lemmas.space;
        let possible = space.without(reachable, unfair)?;
        let doubtful = space.without(possible, operand)?;
        Ok(space
            .confused_with(doubtful, views, is_common, possible)
            .and_then(|unknown| space.without(reachable, unknown))?)
    }

    /// Returns a set that provably holds every reachable state, or without `is_all` one that holds no other.
    fn reachable(&mut self, is_all: bool) -> Proved {
        let reachable = match self.reachable[usize::from(is_all)] {
            Some(known) => known,
            None if is_all => {
                let invariant = self.lemmas.prove_invariant(&self.rules, NONE, self.states)?;
                self.require_every_start(invariant).map(|()| invariant)?
            }
            None => self.lemmas.prove_reachable()?,
        };
        Ok(*self.reachable[usize::from(is_all)].insert(reachable))
    }

    /// Proves a CTL operator, given the sets where its first and last operands have the wanted truth value.
    ///
    /// `by_one_path` says that the operator is existential once negation is pushed in: a true `E` or a false `A`.
    /// Otherwise it is the universal dual, and `through` holds the states where a path is released from staying in
    /// `goal`.
    fn temporal(&mut self, operator: Ctl, by_one_path: bool, first: Function, last: Function) -> Proved {
        let (through, goal) = match operator {
            Ctl::EG | Ctl::AF if by_one_path => return self.fair_path_in(last, self.rules.clone()),
            Ctl::EG | Ctl::AF => return self.lemmas.prove_fair_af(last, &self.constraints),
            Ctl::EU => (first, last),
            // `A[p until q]` is false exactly if `E[not q until not p and not q]` or `EG not q`.
            Ctl::AU => (last, self.join(by_one_path, first, last)?),
            Ctl::EX | Ctl::AX | Ctl::EF | Ctl::AG => (if by_one_path { self.states } else { NONE }, last),
        };
        let goal = self.restrict_to_fair(goal, by_one_path)?;
        let space = &mut *self.lemmas.space;
        let finite = match (operator, by_one_path) {
            (Ctl::EX | Ctl::AX, true) => space.pre_image(&self.rules, self.states, goal, 0)?,
            (Ctl::EX | Ctl::AX, false) => {
                let outside = space.without(ALL, goal)?;
                space.pre_image(&self.rules, self.states, outside, 0).and_then(|leaving| space.complement(leaving))?
            }
            (_, true) => self.lemmas.prove_eu(&self.rules, through, goal)?,
            (_, false) => self.lemmas.prove_invariant(&self.rules, through, goal)?,
        };
        if operator != Ctl::AU {
            return Ok(finite);
        }
        self.temporal(Ctl::AF, by_one_path, last, last).and_then(|infinite| self.join(!by_one_path, finite, infinite))
    }
}
