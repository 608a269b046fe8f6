//! The stored graph in step with an automaton, and a fair loop in it that the automaton accepts.

use fixedbitset::FixedBitSet;

use super::StateId;
use super::cycles::{Demands, Recurring, Subgraph};
use super::graph::{Graph, POLL_EVERY, zeroed};
use super::tour::Moves;
use crate::budget::{Budget, Stop};
use crate::engine::space::Acceptor;
use crate::model::StepSet;

/// Where a move leads that the automaton cannot follow. The move has to stay, since fairness asks what is enabled.
const SINK: StateId = 0;
/// So many pairs are cleared or ruled out in the time of one move.
const PAIRS_PER_MOVE: usize = 8;

pub struct Lasso {
    pub start: StateId,
    pub moves: Moves,
    pub loop_start: usize,
}

pub struct Product<'a> {
    acceptor: &'a Acceptor<FixedBitSet>,
    budget: &'a Budget,
    graph: Graph,
    /// The system's state and the automaton's. The initial pairs come right after the sink.
    pairs: Vec<(StateId, u32)>,
    initial: usize,
}

impl<'a> Product<'a> {
    /// The first `initial` states of the system are its initial ones. Each move is taken from the allowance.
    pub fn new(
        system: &Graph,
        initial: usize,
        acceptor: &'a Acceptor<FixedBitSet>,
        allowance: &mut u64,
        budget: &'a Budget,
    ) -> Result<Self, Stop> {
        let phases = acceptor.labels.len();
        let mut spend = |moves: usize| {
            *allowance = allowance.saturating_sub(moves as u64);
            if *allowance == 0 { Err(Stop::Paused) } else { Ok(()) }
        };
        spend(system.states() * phases / PAIRS_PER_MOVE)?;
        let mut numbers: Vec<StateId> = zeroed(system.states() * phases, budget)?;
        let mut number = |pairs: &mut Vec<(StateId, u32)>, state: StateId, phase: usize| {
            let number = &mut numbers[state as usize * phases + phase];
            if *number == SINK {
                *number = StateId::try_from(pairs.len()).map_err(|_| super::TOO_MANY_STATES)?;
                pairs.push((state, phase as u32));
            }
            Ok(*number)
        };
        let (mut pairs, mut graph) = (vec![(0, 0)], Graph::growing());
        for phase in acceptor.initial.ones() {
            for state in acceptor.labels[phase].ones().take_while(|&state| state < initial) {
                number(&mut pairs, state as StateId, phase)?;
            }
        }
        let initial = pairs.len() - 1;
        graph.end_state();
        while let Some(&(state, phase)) = pairs.get(graph.states()) {
            if graph.states().is_multiple_of(POLL_EVERY) {
                budget.poll()?;
            }
            for (step, to) in system.moves(state) {
                let successors = acceptor.successors[phase as usize].iter();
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

    fn pairs_where(&self, is_in: impl Fn(usize, usize) -> bool) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(self.pairs.len());
        set.extend(
            (1..self.pairs.len()).filter(|&pair| is_in(self.pairs[pair].0 as usize, self.pairs[pair].1 as usize)),
        );
        set
    }

    fn lifted(&self, demands: Demands) -> Demands {
        let lift = |recurring: Recurring| match recurring {
            Recurring::State(states) => Recurring::State(self.pairs_where(|state, _| states[state])),
            Recurring::Change(class) => {
                Recurring::Change(self.pairs.iter().map(|&(state, _)| class[state as usize]).collect())
            }
            Recurring::Step(_) => recurring,
        };
        let accepting = self.acceptor.recurring.iter();
        let accepting =
            accepting.map(|(phases, states)| self.pairs_where(|state, phase| phases[phase] && states[state]));
        let recurring = accepting.map(Recurring::State).chain(demands.recurring.into_iter().map(lift)).collect();
        let responses = demands
            .responses
            .into_iter()
            .map(|pair| pair.map(|side| self.pairs_where(|state, _| side[state])))
            .collect();
        Demands { recurring, responses, ..demands }
    }

    /// `demands` and the result are in the system's states.
    pub fn accepted(&self, demands: Demands, steps: &StepSet) -> Result<Option<Lasso>, Stop> {
        let (demands, all) = (self.lifted(demands), self.pairs_where(|_, _| true));
        let whole = Subgraph { graph: &self.graph, within: &all, using: steps, budget: self.budget };
        let core = whole.fair_states(&demands)?;
        let (start, mut moves) = match core.minimum() {
            None => return Ok(None),
            Some(first) if first <= self.initial => (first as StateId, Moves::new()),
            Some(_) => whole.shortest(1..=self.initial as StateId, |_, to| core[to as usize])?,
        };
        let (entry, loop_start) = (moves.last().map_or(start, |&(_, pair)| pair), moves.len());
        let component = Subgraph { within: &core, ..whole }.component_of(entry)?;
        moves.extend(Subgraph { within: &component, ..whole }.tour(entry, &demands)?);
        moves.iter_mut().for_each(|(_, pair)| *pair = self.pairs[*pair as usize].0);
        Ok(Some(Lasso { start: self.pairs[start as usize].0, moves, loop_start }))
    }
}
