//! The agents of a multi-agent system, and the modal operators that speak of what they know and what they can enforce
//! (Fagin, Halpern, Moses, Vardi, 1995; Alur, Henzinger, Kupferman, 2002).

use super::{ExprId, Ltl, Model, VarId};

/// An index in [`Model::agents`].
pub type AgentId = usize;

/// A part of a system that sees only some variables, and picks an action of its own in every move.
#[derive(Clone, Debug)]
pub struct Agent {
    /// The name that explanations use.
    pub name: String,
    /// The variables that it sees. It cannot tell two states apart that agree on them.
    pub view: Vec<VarId>,
    /// The states in which it has an action to pick. Where one agent has none, no group can enforce anything.
    pub can_act: ExprId,
    /// Its actions. This is `None` if they make no difference to any move, or no claim is about its strategies.
    pub actions: Option<Actions>,
}

/// The actions among which an agent picks, numbered from 0.
#[derive(Clone, Debug)]
pub struct Actions {
    /// For each action, the states in which the agent may pick it. There may still be no move with it.
    pub enabled: Vec<ExprId>,
    /// For each step, the action that the agent takes in a branch of it, in terms of the state and that step's inputs.
    pub taken: Vec<ExprId>,
}

/// An operator beyond CTL and LTL. Like a CTL operator, it is true or false of a state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Modality {
    /// The operand is true in every reachable state that one of the observers cannot tell from this one. Under
    /// fairness, only the states that start a fair path count.
    Knowledge {
        /// Each observer is a group that pools what its members see. One with no members sees nothing.
        observers: Vec<Vec<AgentId>>,
        /// Whether the same goes for every chain of such states, which makes it common knowledge.
        is_common: bool,
    },
    /// The coalition has a strategy that makes this operator true of the operands, whatever the other agents do. It
    /// sees the whole state.
    Strategy(Vec<AgentId>, Ltl),
    /// CTL*'s `A`: the operand, a path formula, is true on every infinite fair path from this state.
    AllPaths,
    /// CTL*'s `E`: it is true on some such path.
    SomePath,
}

impl Model {
    /// Returns the variables that at least one of these agents sees, in ascending order.
    pub fn view_of(&self, group: &[AgentId]) -> Vec<VarId> {
        let seen = group.iter().flat_map(|&agent| &self.agents[agent].view);
        seen.copied().collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }
}
