//! The properties that can be checked on a model, and the fairness constraints under which they are checked.

use std::sync::Arc;

use super::expr::ExprId;
use super::formula::Formula;
use super::value::Phrase;
use super::{StepId, StepSet};
use crate::source::Span;

/// A named property of a model, with how to report its verdict.
#[derive(Clone, Debug)]
pub struct Claim {
    /// The name under which the claim is selected and reported.
    pub name: String,
    /// Where the claim is written.
    pub span: Span,
    /// Why the claim is checked, and how it bears on the others.
    pub role: Role,
    /// Whether the claim is expected to fail.
    pub expect_failure: bool,
    /// How much an unexpected verdict matters.
    pub severity: Severity,
    /// The property itself.
    pub goal: Goal,
    /// The constraints that an infinite path has to meet in order to count.
    pub fairness: Arc<Fairness>,
    /// The goal's condition as it was written, for explaining a counterexample.
    pub wording: Option<Arc<Formula>>,
    /// A caveat that is reported beside the verdict when the claim holds.
    pub proviso: Option<String>,
    /// Possible explanations of a counterexample. Those that are true at its end are shown in place of the wording.
    /// For a step invariant they are evaluated on the last step, and may read the next state.
    pub causes: Vec<Cause>,
    /// For a vacuity check about a claim: whether a pass of that claim counts only once this check has found nothing.
    /// Otherwise the verdict is unknown, with the note as its reason.
    pub overrules: bool,
}

/// How much it matters when a claim does not come out as expected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Severity {
    /// The claim bears on the exit code.
    #[default]
    Error,
    /// The claim is decided and reported like any other, but bears on the exit code only under `--strict`.
    Warning,
}

impl std::fmt::Display for Severity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
        })
    }
}

/// One possible explanation of why a claim fails in a state.
#[derive(Clone, Debug)]
pub struct Cause {
    /// The states in which the explanation applies.
    pub condition: ExprId,
    /// The explanation, which is filled in from the state.
    pub what: Phrase,
    /// The source text that is to blame, if any.
    pub span: Option<Span>,
}

impl Claim {
    /// Creates a claim that is expected to hold, and is an error if it does not.
    pub fn new(name: &str, span: Span, role: Role, goal: Goal, fairness: Arc<Fairness>) -> Self {
        Claim {
            name: name.to_owned(),
            span,
            role,
            expect_failure: false,
            severity: Severity::Error,
            goal,
            fairness,
            wording: None,
            proviso: None,
            causes: Vec::new(),
            overrules: false,
        }
    }

    /// Returns whether this is a vacuity check that can withdraw a pass of the claim called `name`.
    pub fn can_overrule(&self, name: &str) -> bool {
        self.overrules && matches!(&self.role, Role::VacuityCheck { about: Some(about), .. } if about == name)
    }
}

/// Why a claim is checked, and how its verdict is used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// The claim is always checked, and the claims after it mean nothing if it fails.
    Premise,
    /// The claim is always checked, without being written.
    BuiltIn,
    /// The claim is an ordinary one, which is checked if it is selected.
    Stated,
    /// The claim is not reported itself. If it comes out as expected, another claim may hold only vacuously.
    VacuityCheck {
        /// The vacuity warning to give. With `None`, the outcome means only that a warning cannot be ruled out.
        note: Option<String>,
        /// The name of the claim that the warning concerns, or `None` if it concerns the whole model.
        about: Option<String>,
    },
}

/// The property that a claim asserts.
#[derive(Clone, Debug)]
pub enum Goal {
    /// No reachable branch is a fault, and no fault check is true. Several such claims share the faults by name.
    NoFault,
    /// A fair path starts in every reachable state (machine closure).
    FairPathsExist,
    /// Every reachable state has a step that changes it, or is a valid end state.
    NoDeadlock {
        /// The condition for a valid end state.
        resting: ExprId,
    },
    /// The condition is true in every reachable state: `AG condition`.
    Invariant(ExprId),
    /// A condition is true of every reachable transition by certain steps.
    StepInvariant {
        /// The steps whose transitions are checked.
        steps: StepSet,
        /// The condition, which may read both the current and the next state.
        condition: ExprId,
    },
    /// The condition is true in some reachable state.
    Reachable(ExprId),
    /// From every reachable state, certain steps can lead to a target: `AG EF target`, with `EF` over those steps.
    Recoverable {
        /// The condition that has to stay reachable.
        target: ExprId,
        /// The steps that may be taken to reach it.
        using: StepSet,
    },
    /// The system converges: certain steps form no reachable fair cycle that also meets `restless`.
    Settles {
        /// The steps that a cycle may take.
        using: StepSet,
        /// The constraint that makes a cycle a counterexample. With `None`, every fair cycle is one.
        restless: Option<Constraint>,
    },
    /// As [`Goal::Settles`] without the claim's assumptions (its [`Constraint::Often`]), and only among the states that
    /// they exclude: those from which these steps alone have no fair path. Only vacuity checks ask this, so it has no
    /// trace.
    SettlesWhereExcluded {
        /// The steps that a cycle may take.
        using: StepSet,
        /// The constraint that makes a cycle a counterexample.
        restless: Constraint,
    },
    /// The CTL formula is true in every initial state.
    Ctl(Arc<Formula>),
    /// The LTL formula is true on every fair path from an initial state.
    Ltl(Arc<Formula>),
    /// The formula is true in every initial state, as for [`Goal::Ctl`]. It has operators of knowledge, of strategies
    /// or of CTL*, which few reductions preserve.
    Modal(Arc<Formula>),
    /// Asks for a number and not for a verdict: how many steps it takes from a fair state in which one CTL formula is
    /// true to the first one in which another is (Campos, Clarke, Marrero, Minea, Hiraishi, 1994).
    Delay {
        /// Whether the shortest or the longest path counts.
        extreme: Extreme,
        /// The states in which paths start.
        from: Arc<Formula>,
        /// The states in which they end.
        to: Arc<Formula>,
    },
    /// The property is in a logic that no engine supports. The text says which.
    Unsupported(&'static str),
}

/// Which end of a range of delays is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extreme {
    /// The best case.
    Least,
    /// The worst case.
    Greatest,
}

impl Goal {
    /// Returns whether deciding the goal takes reasoning about paths, and not just a test of each reachable state or
    /// transition.
    pub fn is_about_paths(&self) -> bool {
        matches!(
            self,
            Goal::FairPathsExist
                | Goal::Recoverable { .. }
                | Goal::Settles { .. }
                | Goal::SettlesWhereExcluded { .. }
                | Goal::Ctl(_)
                | Goal::Ltl(_)
                | Goal::Modal(_)
                | Goal::Delay { .. }
                | Goal::Unsupported(_)
        )
    }

    /// Returns the expressions that the goal refers to.
    pub fn conditions(&self) -> Vec<ExprId> {
        match self {
            Goal::NoFault | Goal::FairPathsExist | Goal::Unsupported(_) => Vec::new(),
            Goal::NoDeadlock { resting: condition }
            | Goal::Invariant(condition)
            | Goal::StepInvariant { condition, .. }
            | Goal::Reachable(condition)
            | Goal::Recoverable { target: condition, .. } => vec![*condition],
            Goal::Settles { restless, .. } => restless.iter().flat_map(Constraint::conditions).copied().collect(),
            Goal::SettlesWhereExcluded { restless, .. } => restless.conditions().to_vec(),
            Goal::Ctl(formula) | Goal::Ltl(formula) | Goal::Modal(formula) => formula.conditions(),
            Goal::Delay { from, to, .. } => [from.conditions(), to.conditions()].concat(),
        }
    }
}

/// An infinite path is fair when it meets every constraint.
pub type Fairness = Vec<Constraint>;

/// A fairness constraint on infinite paths.
#[derive(Clone, Debug)]
pub enum Constraint {
    /// Weak fairness: infinitely often, the step is taken or is disabled.
    Weak(StepId),
    /// Strong fairness: if the step is enabled infinitely often, it is taken infinitely often.
    Strong(StepId),
    /// Justice (a Büchi condition): the condition is true infinitely often.
    Often(ExprId),
    /// Compassion (a Streett pair): if the first condition is true infinitely often, so is the second.
    Response([ExprId; 2]),
    /// Infinitely often, one of the steps is taken.
    Taken(StepSet),
    /// Weak fairness of a group: infinitely often, one of the steps is taken or the condition is true. The condition
    /// says where none of them is owed a turn.
    TakenOr(StepSet, ExprId),
    /// Strong fairness of a group: if the condition is true infinitely often, one of the steps is taken infinitely
    /// often.
    TakenIf(StepSet, ExprId),
    /// Infinitely often, one of the values changes.
    Changes(Vec<ExprId>),
}

impl Constraint {
    /// Returns the expressions that the constraint refers to.
    pub fn conditions(&self) -> &[ExprId] {
        match self {
            Constraint::Often(condition) | Constraint::TakenOr(_, condition) | Constraint::TakenIf(_, condition) => {
                std::slice::from_ref(condition)
            }
            Constraint::Response(pair) => pair,
            Constraint::Changes(values) => values,
            Constraint::Weak(_) | Constraint::Strong(_) | Constraint::Taken(_) => &[],
        }
    }
}

/// A fault condition that belongs to no step, such as an index out of bounds inside a claim.
#[derive(Clone, Debug)]
pub struct FaultCheck {
    /// The states or transitions on which the condition is evaluated.
    pub scope: Scope,
    /// The fault condition, which is true where something goes wrong.
    pub condition: ExprId,
}

/// Where a [`FaultCheck`] applies.
#[derive(Clone, Debug)]
pub enum Scope {
    /// It applies in every initial state.
    Initial,
    /// It applies in every reachable state.
    Reachable,
    /// It applies to every reachable transition by these steps, and may read both states.
    Moves(StepSet),
}
