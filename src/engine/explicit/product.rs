//! The synchronous product of the stored graph with a Büchi automaton, and its emptiness check under fairness.

use fixedbitset::FixedBitSet;

use super::StateId;
use super::cycles::{Fairness, Recurring, Subgraph};
use super::graph::{Graph, POLL_EVERY, zeroed};
use super::lasso::Moves;
use crate::budget::{Budget, Stop};
use crate::engine::space::Acceptor;
use crate::model::StepSet;

/// The target of every move that the automaton cannot follow. Such a move has to stay in the product, since fairness
/// depends on which steps are enabled.
const SINK: StateId = 0;
/// This many pairs can be zeroed or ruled out in the time of one move.
const PAIRS_PER_MOVE: usize = 8;

/// A path that ends in a cycle, which begins after `loop_start` moves.
pub struct Lasso {
    pub start: StateId,
    pub moves: Moves,
    pub loop_start: usize,
}

/// The reachable part of the product, as a graph whose states are numbered pairs.
pub struct Product<'a> {
    acceptor: &'a Acceptor<FixedBitSet>,
    budget: &'a Budget,
    graph: Graph,
    /// For each product state, the system's state and the automaton's location. The initial pairs come right after the
    /// sink.
    pairs: Vec<(StateId, u32)>,
    /// The number of initial pairs.
    initial: usize,
}

impl<'a> Product<'a> {
    /// Builds the product breadth first from these states of the system. Each move
    /// is deducted from `allowance`, and the result is [`Stop::Paused`] if that runs out.
    pub fn new(
        system: &Graph,
        from: &FixedBitSet,
        acceptor: &'a Acceptor<FixedBitSet>,
        allowance: &mut u64,
        budget: &'a Budget,
    ) -> Result<Self, Stop> {
        let locations = acceptor.labels.len();
        let mut spend = |moves: usize| {
            *allowance = allowance.saturating_sub(moves as u64);
            if *allowance == 0 { Err(Stop::Paused) } else { Ok(()) }
        };
        spend(system.states() * locations / PAIRS_PER_MOVE)?;
        // A dense table gives each pair its number, and holds `SINK` for a pair that has not been reached.
        let mut numbers: Vec<StateId> = zeroed(system.states() * locations, budget)?;
        let mut number = |pairs: &mut Vec<(StateId, u32)>, state: StateId, location: usize| {
            let number = &mut numbers[state as usize * locations + location];
            if *number == SINK {
                *number = StateId::try_from(pairs.len()).map_err(|_| super::TOO_MANY_STATES)?;
                pairs.push((state, location as u32));
            }
            Ok(*number)
        };
        let mut pairs = vec![(0, 0)];
        let mut graph = Graph::growing();
        for location in acceptor.initial.ones() {
            for state in acceptor.labels[location].intersection(from) {
                number(&mut pairs, state as StateId, location)?;
            }
        }
        let initial = pairs.len() - 1;
        graph.end_state();
        while let Some(&(state, location)) = pairs.get(graph.states()) {
            if graph.states().is_multiple_of(POLL_EVERY) {
                budget.poll()?;
            }
            for (step, to) in system.moves(state) {
                let successors = acceptor.successors[location as usize].iter();
                spend(1 + successors.len() / PAIRS_PER_MOVE)?;
                let mut fitting = successors.filter(|&&next| acceptor.labels[next][to as usize]).peekable();
                if fitting.peek().is_none() {
                    graph.push(step, SINK);
                }
                for &next in fitting {
                    spend(1)?;
                    graph.push(step, number(&mut pairs, to, next)?);
                }
            }
            graph.end_state();
        }
        Ok(Product { acceptor, budget, graph, pairs, initial })
    }

    /// Returns the product states whose system state and location satisfy `is_in`, without the sink.
    fn pairs_where(&self, is_in: impl Fn(usize, usize) -> bool) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(self.pairs.len());
        set.extend(
            (1..self.pairs.len()).filter(|&pair| is_in(self.pairs[pair].0 as usize, self.pairs[pair].1 as usize)),
        );
        set
    }

    /// Lifts the system's fairness constraints to the product, and adds the automaton's acceptance conditions.
    fn lifted(&self, constraints: Fairness) -> Fairness {
        let lift = |recurring: Recurring| match recurring {
            Recurring::State(states) => Recurring::State(self.pairs_where(|state, _| states[state])),
            Recurring::Change(class) => {
                Recurring::Change(self.pairs.iter().map(|&(state, _)| class[state as usize]).collect())
            }
            Recurring::StepOrState(steps, states) => {
                Recurring::StepOrState(steps, self.pairs_where(|state, _| states[state]))
            }
            Recurring::Step(_) => recurring,
        };
        let accepting = self.acceptor.recurring.iter();
        let accepting = accepting
            .map(|(locations, states)| self.pairs_where(|state, location| locations[location] && states[state]));
        let recurring = accepting.map(Recurring::State).chain(constraints.recurring.into_iter().map(lift)).collect();
        let responses = constraints
            .responses
            .into_iter()
            .map(|(trigger, response)| (self.pairs_where(|state, _| trigger[state]), lift(response)))
            .collect();
        Fairness { recurring, responses, ..constraints }
    }

    /// Returns the system's states in the initial pairs that start a fair lasso which the automaton accepts.
    pub fn accepted_starts(&self, constraints: Fairness, steps: &StepSet) -> Result<Vec<usize>, Stop> {
        let mut rejected = self.pairs_where(|_, _| true);
        let whole = Subgraph { graph: &self.graph, within: &rejected, using: steps, budget: self.budget };
        let core = whole.fair_states(&self.lifted(constraints))?;
        if !core.is_clear() {
            rejected.difference_with(&core);
            self.graph.reversed(self.budget)?.spread(&core, &mut rejected, steps, self.budget)?;
        }
        Ok((1..=self.initial).filter(|&pair| !rejected[pair]).map(|pair| self.pairs[pair].0 as usize).collect())
    }

    /// Returns a fair lasso that the automaton accepts, if there is one. Both `constraints` and the result are in terms
    /// of the system's states.
    pub fn accepted(&self, constraints: Fairness, steps: &StepSet) -> Result<Option<Lasso>, Stop> {
        let constraints = self.lifted(constraints);
        let all = self.pairs_where(|_, _| true);
        let whole = Subgraph { graph: &self.graph, within: &all, using: steps, budget: self.budget };
        let core = whole.fair_states(&constraints)?;
        // The stem is a shortest path to a state on a fair cycle, and the loop stays in that state's SCC.
        let (start, mut moves) = match core.minimum() {
            None => return Ok(None),
            Some(first) if first <= self.initial => (first as StateId, Moves::new()),
            Some(_) => whole.shortest(1..=self.initial as StateId, |_, to| core[to as usize])?,
        };
        let entry = moves.last().map_or(start, |&(_, pair)| pair);
        let loop_start = moves.len();
        let component = Subgraph { within: &core, ..whole }.component_of(entry)?;
        moves.extend(Subgraph { within: &component, ..whole }.fair_cycle(entry, &constraints)?);
        moves.iter_mut().for_each(|(_, pair)| *pair = self.pairs[*pair as usize].0);
        Ok(Some(Lasso { start: self.pairs[start as usize].0, moves, loop_start }))
    }
}
