//! An orchestrator's adaptation rules, each of which pairs a propositional condition on a task with an action.

use crate::source::Span;

/// An atomic proposition about a task in one window, which a rule's condition can test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Observation {
    /// A metric of the task is above its range.
    TaskOverloaded,
    /// Every metric of the task that has a floor is below it, on every replica, and none is above its range.
    TaskUnderloaded,
    /// A metric of a node that runs the task is above its range, or no node has room for one of its replicas.
    NodeOverloaded,
    /// The same is true of the nodes that run the task.
    NodeUnderloaded,
    /// A violation behind another observation has a high priority, or was there in the window before too.
    Severe,
    /// The task's cluster has fewer nodes than it may have.
    ClusterCanGrow,
    /// The task's cluster has more than one node.
    ClusterCanShrink,
    /// The task's trust is below its running average by more than the tolerance.
    TrustFell,
    /// The task's trust is within the tolerance of its running average.
    TrustLevel,
    /// The task can run as several replicas.
    Scalable,
    /// The task has not started yet.
    Waiting,
    /// The task has started, and is not complete.
    Running,
    /// The task has done all its work.
    Completed,
    /// The task is scalable, and has fewer replicas than it may have.
    TaskCanGrow,
    /// The task is scalable, and has more replicas than it needs to have.
    TaskCanShrink,
    /// The task should be running, and no replica is, nor waits for a node that has room.
    TaskGone,
    /// The task's failure rate is above its limit.
    TaskFailing,
    /// The task is running, with fewer replicas than it needs to have.
    TooFewReplicas,
    /// The task is overloaded, on overloaded nodes, gone or failing, and a migration could be ordered for it now.
    CanMigrate,
}

impl Observation {
    /// Every observation with its name in the language, in the order of the variants.
    pub const ALL: [(Observation, &str); 19] = [
        (Self::TaskOverloaded, "task_overloaded"),
        (Self::TaskUnderloaded, "task_underloaded"),
        (Self::NodeOverloaded, "node_overloaded"),
        (Self::NodeUnderloaded, "node_underloaded"),
        (Self::Severe, "severe"),
        (Self::ClusterCanGrow, "cluster_can_grow"),
        (Self::ClusterCanShrink, "cluster_can_shrink"),
        (Self::TrustFell, "trust_fell"),
        (Self::TrustLevel, "trust_level"),
        (Self::Scalable, "scalable"),
        (Self::Waiting, "waiting"),
        (Self::Running, "running"),
        (Self::Completed, "completed"),
        (Self::TaskCanGrow, "task_can_grow"),
        (Self::TaskCanShrink, "task_can_shrink"),
        (Self::TaskGone, "task_gone"),
        (Self::TaskFailing, "task_failing"),
        (Self::TooFewReplicas, "too_few_replicas"),
        (Self::CanMigrate, "can_migrate"),
    ];

    /// Looks up an observation by its name in the language.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|&(_, known)| known == name).map(|(observation, _)| observation)
    }

    /// Returns the observation's name in the language.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

/// The set of observations that are true of one task, with a bit for each of [`Observation::ALL`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Observations(pub u32);

impl Observations {
    /// Returns whether the observation is true.
    pub fn has(self, observation: Observation) -> bool {
        self.0 >> observation as u32 & 1 == 1
    }

    /// Returns these observations, and that one too if it `holds`.
    pub fn with(self, observation: Observation, holds: bool) -> Self {
        Observations(self.0 | u32::from(holds) << observation as u32)
    }

    /// Returns whether any of these observations is true.
    pub fn has_any(self, observations: &[Observation]) -> bool {
        observations.iter().any(|&observation| self.has(observation))
    }

    /// Iterates over the names of the true observations, in the order of [`Observation::ALL`].
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Observation::ALL.into_iter().filter(move |&(observation, _)| self.has(observation)).map(|(_, name)| name)
    }
}

impl FromIterator<(Observation, bool)> for Observations {
    fn from_iter<I: IntoIterator<Item = (Observation, bool)>>(facts: I) -> Self {
        facts.into_iter().fold(Observations::default(), |all, (observation, holds)| all.with(observation, holds))
    }
}

/// A propositional formula over observations.
#[derive(Clone, Debug)]
pub enum Condition {
    /// The formula always has this truth value.
    Constant(bool),
    /// The observation is true.
    Is(Observation),
    /// The operand is false.
    Not(Box<Condition>),
    /// Every operand is true.
    And(Vec<Condition>),
    /// Some operand is true.
    Or(Vec<Condition>),
    /// Both sides have the same truth value.
    Same(Box<[Condition; 2]>),
    /// A condition, the formula that applies if it holds, and the one that applies otherwise.
    If(Box<[Condition; 3]>),
}

impl Condition {
    /// Evaluates the condition, given the observations that are true.
    pub fn holds(&self, observed: Observations) -> bool {
        match self {
            Condition::Constant(value) => *value,
            Condition::Is(observation) => observed.has(*observation),
            Condition::Not(inner) => !inner.holds(observed),
            Condition::And(parts) => parts.iter().all(|part| part.holds(observed)),
            Condition::Or(parts) => parts.iter().any(|part| part.holds(observed)),
            Condition::Same(sides) => sides[0].holds(observed) == sides[1].holds(observed),
            Condition::If(parts) => parts[if parts[0].holds(observed) { 1 } else { 2 }].holds(observed),
        }
    }

    /// Writes the condition in the spec language.
    pub fn text(&self) -> String {
        let operand = |part: &Condition| match part {
            Condition::Constant(_) | Condition::Is(_) => part.text(),
            Condition::Not(_) if !matches!(self, Condition::Same(_)) => part.text(),
            _ => format!("({})", part.text()),
        };
        match self {
            Condition::Constant(value) => value.to_string(),
            Condition::Is(observation) => observation.name().into(),
            Condition::Not(inner) => format!("not {}", operand(inner)),
            Condition::And(parts) => parts.iter().map(operand).collect::<Vec<_>>().join(" and "),
            Condition::Or(parts) => parts.iter().map(operand).collect::<Vec<_>>().join(" or "),
            Condition::Same(sides) => format!("{} == {}", operand(&sides[0]), operand(&sides[1])),
            Condition::If(parts) => {
                format!("(if {} then {} else {})", operand(&parts[0]), operand(&parts[1]), operand(&parts[2]))
            }
        }
    }
}

/// An adaptation that a rule can order for a task or its cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Adds a node to the task's cluster.
    AddNode,
    /// Removes a node from the task's cluster.
    RemoveNode,
    /// Adds a replica of the task.
    ScaleUp,
    /// Removes a replica of the task.
    ScaleDown,
    /// Moves the task and its dependants to the most trusted other cluster that has room for them.
    Migrate,
    /// Deploys the task again, on a better cluster if there is one.
    Redeploy,
}

impl Action {
    /// Every action with its name in the language, in the order of the variants.
    pub const ALL: [(Action, &str); 6] = [
        (Self::AddNode, "add_node"),
        (Self::RemoveNode, "remove_node"),
        (Self::ScaleUp, "scale_up"),
        (Self::ScaleDown, "scale_down"),
        (Self::Migrate, "migrate"),
        (Self::Redeploy, "redeploy"),
    ];

    /// Returns the action's name in the language.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

/// A rule of the form `when condition then action`. For each task, only the first rule that holds applies.
#[derive(Clone, Debug)]
pub struct Rule {
    /// The formula that has to hold of the task's observations.
    pub condition: Condition,
    /// The adaptation to order when it holds.
    pub action: Action,
    /// The indices of the tasks that the rule is for, or `None` if it is for all.
    pub tasks: Option<Vec<usize>>,
    /// Where the rule is written.
    pub span: Span,
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "when {} then {}", self.condition.text(), self.action.name())
    }
}

/// Returns the rules of the paper's Algorithm 2, in which a repair comes before a redeployment, and steady trust calls
/// for none.
pub fn default_rules(span: Span) -> Vec<Rule> {
    use Condition::{And, Is, Not, Or};
    use Observation::*;
    let rules = [
        (And(vec![Is(NodeOverloaded), Is(ClusterCanGrow)]), Action::AddNode),
        (And(vec![Is(NodeOverloaded), Is(CanMigrate)]), Action::Migrate),
        (And(vec![Is(TaskOverloaded), Is(TaskCanGrow)]), Action::ScaleUp),
        (Or(vec![Is(NodeOverloaded), Is(TaskOverloaded)]), Action::Migrate),
        (And(vec![Is(TooFewReplicas), Is(TaskCanGrow)]), Action::ScaleUp),
        (And(vec![Is(NodeUnderloaded), Is(ClusterCanShrink)]), Action::RemoveNode),
        // An idle task scores low wherever it is.
        (And(vec![Is(TrustFell), Not(Is(TaskUnderloaded).into())]), Action::Redeploy),
        (And(vec![Is(TaskUnderloaded), Is(TaskCanShrink)]), Action::ScaleDown),
    ];
    rules.map(|(condition, action)| Rule { condition, action, tasks: None, span }).into()
}
