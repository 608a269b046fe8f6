//! The operations on sets of states that the temporal and modal logics need, which both engines implement.

use fixedbitset::FixedBitSet;

use crate::budget::{Budget, Stop};
use crate::model::{AgentId, Constraint, ExprId, State, StepSet, Trace, VarId};

/// A generalised Büchi automaton whose labels are sets of the system's states. Its own states are called locations, to
/// tell them from the system's.
pub struct Acceptor<Set> {
    /// For each location, the states that the system may be in while the automaton is there.
    pub labels: Vec<Set>,
    /// The locations in which a run may start.
    pub initial: FixedBitSet,
    /// For each location, the locations that may come next.
    pub successors: Vec<Vec<usize>>,
    /// The acceptance conditions. For each pair, an accepting run is infinitely often in one of the locations while the
    /// system is in one of the states.
    pub recurring: Vec<(FixedBitSet, Set)>,
}

/// A model's reachable state space. Every set is a set of reachable states.
///
/// A *move* is one transition between two states, and a *step* is the action of the model that makes it.
pub trait Space {
    /// The engine's representation of a set of states.
    type Set: Clone;

    /// Returns the limits that the engine runs under.
    fn budget(&self) -> Budget;
    /// Returns the set of all reachable states.
    fn everything(&self) -> Self::Set;
    /// Returns the set of initial states.
    fn initial(&self) -> Self::Set;
    /// Returns the states of `among` in which `condition` is true.
    fn satisfying(&mut self, condition: ExprId, among: &Self::Set) -> Result<Self::Set, Stop>;
    /// Returns the set that holds only `state`, which has to be reachable.
    fn singleton(&mut self, state: &State) -> Result<Self::Set, Stop>;

    fn and(&mut self, a: &Self::Set, b: &Self::Set) -> Result<Self::Set, Stop>;
    fn or(&mut self, a: &Self::Set, b: &Self::Set) -> Result<Self::Set, Stop>;
    fn minus(&mut self, a: &Self::Set, b: &Self::Set) -> Result<Self::Set, Stop>;
    fn is_empty(&self, set: &Self::Set) -> bool;
    /// Returns a member of a non-empty set, and always the same one.
    fn member(&self, set: &Self::Set) -> State;

    /// Returns the states of `among` that have a move into `set`.
    fn pre_image(&mut self, set: &Self::Set, among: &Self::Set) -> Result<Self::Set, Stop>;
    /// Returns a set that holds every successor of the states of `set`. It may hold more, where that is cheaper.
    fn around_successors(&mut self, _set: &Self::Set) -> Result<Self::Set, Stop> {
        Ok(self.everything())
    }
    /// Returns a part of `among` that holds all its states with a move into `set`. It may hold more, where that is
    /// cheaper.
    fn around_predecessors(&mut self, _set: &Self::Set, among: &Self::Set) -> Result<Self::Set, Stop> {
        Ok(among.clone())
    }
    /// Returns the states that agree with some state of `set` on all the variables of `view`.
    fn indistinguishable(&mut self, set: &Self::Set, view: &[VarId]) -> Result<Self::Set, Stop>;
    /// Returns the states of `among` in which every agent can act, and the coalition can pick actions with which no
    /// move leads into `set`. This is the controllable pre-image of the complement of `set`.
    fn avoiding(&mut self, coalition: &[AgentId], set: &Self::Set, among: &Self::Set) -> Result<Self::Set, Stop>;
    /// Returns some of the states of `among` that have a move to themselves. An engine that finds all cycles just as
    /// fast returns none.
    fn looping(&mut self, among: &Self::Set) -> Result<Self::Set, Stop> {
        self.minus(among, among)
    }
    /// Computes `E[through U goal]` over the steps in `using`: `goal`, and the states that can reach it without leaving
    /// `through`.
    fn backward_reach(&mut self, through: &Self::Set, goal: &Self::Set, using: &StepSet) -> Result<Self::Set, Stop>;
    /// Returns `from`, and the states that it can reach without leaving `through`.
    fn forward_reach(&mut self, from: &Self::Set, through: &Self::Set) -> Result<Self::Set, Stop>;
    /// Returns a *fair core* of `within`: a subset that holds all of its fair cycles, and from each of whose states one
    /// of them can be reached inside the subset. Only the steps in `using` count.
    fn fair_core(&mut self, within: &Self::Set, using: &StepSet, fairness: &[Constraint]) -> Result<Self::Set, Stop>;
    /// Returns a set from each of whose states a fair cycle can be reached inside it, and which is empty only if there
    /// is no fair cycle. Unlike a fair core it need not hold them all, which can make it far cheaper.
    fn some_fair_core(&mut self, using: &StepSet, fairness: &[Constraint]) -> Result<Self::Set, Stop> {
        self.fair_core(&self.everything(), using, fairness)
    }

    /// Returns a path from `from` to `to` whose states before the last are in `through`. One has to exist.
    fn path(&mut self, from: &Self::Set, through: &Self::Set, to: &Self::Set) -> Result<Trace, Stop>;
    /// Returns a trace of one move from `from` to `to`. One has to exist.
    fn one_move(&mut self, from: &Self::Set, to: &Self::Set) -> Result<Trace, Stop>;
    /// Returns a lasso that starts in a state of a fair core, stays in the core, and has a fair loop.
    fn fair_loop(
        &mut self,
        start: &State,
        core: &Self::Set,
        using: &StepSet,
        fairness: &[Constraint],
    ) -> Result<Trace, Stop>;

    /// Checks the product with the automaton for emptiness. Returns a fair lasso from a state of `from` that the
    /// automaton accepts, if there is one.
    fn accepted_path(
        &mut self,
        from: &Self::Set,
        acceptor: &Acceptor<Self::Set>,
        fairness: &[Constraint],
    ) -> Result<Option<Trace>, Stop>;
    /// Returns all the states of `from` in which such a lasso starts.
    fn accepted_starts(
        &mut self,
        from: &Self::Set,
        acceptor: &Acceptor<Self::Set>,
        fairness: &[Constraint],
    ) -> Result<Self::Set, Stop>;

    /// Returns the complement of `set` among the reachable states.
    fn not(&mut self, set: &Self::Set) -> Result<Self::Set, Stop> {
        self.minus(&self.everything(), set)
    }

    /// Returns whether the two sets have a state in common.
    fn meets(&mut self, a: &Self::Set, b: &Self::Set) -> Result<bool, Stop> {
        self.and(a, b).map(|both| !self.is_empty(&both))
    }

    /// Returns whether every state of `part` is in `whole`.
    fn is_subset(&mut self, part: &Self::Set, whole: &Self::Set) -> Result<bool, Stop> {
        self.minus(part, whole).map(|rest| self.is_empty(&rest))
    }

    /// Returns whether the set has exactly one state.
    fn is_single(&mut self, set: &Self::Set) -> Result<bool, Stop> {
        if self.is_empty(set) {
            return Ok(false);
        }
        let member = self.singleton(&self.member(set))?;
        self.is_subset(set, &member)
    }
}
