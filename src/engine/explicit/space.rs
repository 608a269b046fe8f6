//! Implements [`Space`] for the explicit engine, with sets of states as bit sets over their numbers.

use std::cell::OnceCell;

use fixedbitset::FixedBitSet;
use hashbrown::HashMap;

use super::StateId;
use super::agents::{Game, ViewClasses};
use super::cycles::{Fairness, Recurring, Subgraph};
use super::graph::{Graph, POLL_EVERY};
use super::lanes::{LANES, Lanes, lanes_of};
use super::product::Product;
use super::search::{Search, split_range};
use crate::budget::{Budget, Stop};
use crate::engine::space::{Acceptor, Space};
use crate::model::{AgentId, Constraint, ExprId, Model, State, StepSet, Trace, VarId};

/// The number of states on which one thread evaluates a condition at a time.
const BLOCK: usize = 256 * LANES;
/// The few operations on whole sets in one round of a fixpoint take the time of one move for this many states.
const STATES_PER_MOVE: usize = 1024;
/// The classes of this many states are looked up in the time of one move.
const CLASSES_PER_MOVE: usize = 16;

/// The state space of a finished search, or a part of one. Its forward and backward graphs are built when they are first needed.
pub struct StateSpace<'s, 'a> {
    search: &'s Search<'a>,
    /// The number of states, which are the search's first ones.
    states: usize,
    model: &'a Model,
    budget: &'a Budget,
    forward: OnceCell<Result<Graph, Stop>>,
    backward: OnceCell<Result<Graph, Stop>>,
    /// The remaining allowance of moves for products with automata, and for the fixpoints of modal operators.
    product_moves: u64,
    /// The partition of the states by each view that has been asked about.
    views: HashMap<Vec<VarId>, ViewClasses>,
    /// The game of each coalition that has been asked about.
    games: HashMap<Vec<AgentId>, Game>,
}

impl<'s, 'a> StateSpace<'s, 'a> {
    pub fn new(search: &'s Search<'a>, product_moves: u64) -> Self {
        let compiled = search.pool.compiled;
        StateSpace {
            search,
            states: search.table.len(),
            model: compiled.model,
            budget: compiled.budget,
            forward: OnceCell::new(),
            backward: OnceCell::new(),
            product_moves,
            views: HashMap::new(),
            games: HashMap::new(),
        }
    }

    /// Returns the space of the first states of a search that has expanded them, and stored more. Its fair lassos are
    /// the model's, and it is good for nothing else.
    pub fn of_first(search: &'s Search<'a>, states: usize, product_moves: u64) -> Self {
        let forward = Graph::of_first(search, states).into();
        StateSpace { states: states + 1, forward, ..StateSpace::new(search, product_moves) }
    }

    fn forward(&self) -> Result<&Graph, Stop> {
        self.forward.get_or_init(|| Graph::forward(self.search)).as_ref().map_err(Stop::clone)
    }

    fn backward(&self) -> Result<&Graph, Stop> {
        self.backward.get_or_init(|| self.forward()?.reversed(self.budget)).as_ref().map_err(Stop::clone)
    }

    /// Takes work that is no part of the search out of the allowance, and pauses if that runs out.
    fn spend(&mut self, moves: usize) -> Result<(), Stop> {
        self.product_moves = self.product_moves.saturating_sub(moves as u64);
        self.budget.poll()?;
        if self.product_moves == 0 { Err(Stop::Paused) } else { Ok(()) }
    }

    /// Builds the product with an automaton from these states, within the allowance.
    fn product<'p>(&mut self, from: &FixedBitSet, acceptor: &'p Acceptor<FixedBitSet>) -> Result<Product<'p>, Stop>
    where
        'a: 'p,
    {
        let mut allowance = self.product_moves;
        let product = Product::new(self.forward()?, from, acceptor, &mut allowance, self.budget);
        self.product_moves = allowance;
        product
    }

    fn subgraph<'g>(&'g self, within: &'g FixedBitSet, using: &'g StepSet) -> Result<Subgraph<'g>, Stop> {
        Ok(Subgraph { graph: self.forward()?, within, using, budget: self.budget })
    }

    fn set_of(&self, states: impl IntoIterator<Item = usize>) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(self.states);
        set.extend(states);
        set
    }

    fn id(&self, state: &State) -> StateId {
        self.search.table.find(&self.search.pool.compiled.packing.pack(state)).expect("a state of this space")
    }

    /// Returns the states in which `condition` is true.
    fn where_true(&self, condition: ExprId) -> Result<FixedBitSet, Stop> {
        let mut set = self.set_of([]);
        let mut first = 0;
        self.for_all_states(
            |lanes| lanes.mask(condition),
            |mask| {
                lanes_of(mask).for_each(|lane| set.insert(first + lane));
                first += LANES;
            },
        )?;
        Ok(set)
    }

    /// Runs `evaluate` on every batch of states in parallel, and passes the results to `take` in order.
    fn for_all_states<T: Send>(
        &self,
        evaluate: impl Fn(&mut Lanes) -> T + Sync,
        mut take: impl FnMut(T),
    ) -> Result<(), Stop> {
        let search = self.search;
        let mut left = 0..self.states;
        while !left.is_empty() {
            let blocks = search.round(&mut left, BLOCK, |expander, block| {
                let batch = |batch| {
                    expander.lanes.load(search.table.states(batch));
                    evaluate(&mut expander.lanes)
                };
                Ok(split_range(block, LANES).map(batch).collect::<Vec<T>>())
            });
            for block in blocks {
                block?.into_iter().for_each(&mut take);
            }
        }
        Ok(())
    }

    /// Partitions the states by the values of these expressions, and returns each state's class.
    fn classes(&self, values: &[ExprId]) -> Result<Vec<u32>, Stop> {
        let mut classes = Vec::new();
        let mut known = HashMap::<Vec<i64>, u32>::new();
        let rows = |lanes: &mut Lanes| {
            let mut rows = vec![0; lanes.all().count_ones() as usize * values.len()];
            for (position, &value) in values.iter().enumerate() {
                rows.iter_mut()
                    .skip(position)
                    .step_by(values.len())
                    .zip(lanes.values(value))
                    .for_each(|(cell, value)| *cell = *value);
            }
            rows
        };
        self.for_all_states(rows, |rows| {
            for row in rows.chunks_exact(values.len().max(1)) {
                let fresh = known.len() as u32;
                classes.push(*known.entry_ref(row).or_insert(fresh));
            }
        })?;
        classes.resize(self.states, 0);
        Ok(classes)
    }

    /// Evaluates the fairness constraints on the stored states.
    fn evaluate_fairness(&mut self, fairness: &[Constraint]) -> Result<Fairness, Stop> {
        let none = StepSet::with_capacity(self.model.steps.len());
        let mut constraints =
            Fairness { weak: none.clone(), strong: none, recurring: Vec::new(), responses: Vec::new() };
        for constraint in fairness {
            match constraint {
                Constraint::Weak(step) => constraints.weak.insert(*step),
                Constraint::Strong(step) => constraints.strong.insert(*step),
                Constraint::Often(condition) => {
                    constraints.recurring.push(Recurring::State(self.where_true(*condition)?))
                }
                &Constraint::Response([trigger, response]) => constraints
                    .responses
                    .push((self.where_true(trigger)?, Recurring::State(self.where_true(response)?))),
                Constraint::TakenIf(steps, trigger) => {
                    constraints.responses.push((self.where_true(*trigger)?, Recurring::Step(steps.clone())))
                }
                Constraint::Taken(steps) => constraints.recurring.push(Recurring::Step(steps.clone())),
                Constraint::TakenOr(steps, excuse) => {
                    constraints.recurring.push(Recurring::StepOrState(steps.clone(), self.where_true(*excuse)?))
                }
                Constraint::Changes(values) => constraints.recurring.push(Recurring::Change(self.classes(values)?)),
            }
        }
        Ok(constraints)
    }

    /// Returns `seed` and what it reaches in `graph` by the steps in `using`, without leaving `through`.
    fn closure(
        &mut self,
        graph: fn(&Self) -> Result<&Graph, Stop>,
        through: &FixedBitSet,
        seed: &FixedBitSet,
        using: &StepSet,
    ) -> Result<FixedBitSet, Stop> {
        let mut unreached = self.minus(through, seed)?;
        if seed.is_clear() || unreached.is_clear() {
            return Ok(seed.clone());
        }
        graph(self)?.spread(seed, &mut unreached, using, self.budget)?;
        self.minus(&(through | seed), &unreached)
    }

    /// Returns the breadth-first search's path to the first state of `to`, if it starts in `from` and stays in
    /// `through`. That path is a shortest one, and needs no graph.
    fn known_path(&self, from: &FixedBitSet, through: &FixedBitSet, to: &FixedBitSet) -> Result<Option<Trace>, Stop> {
        let are_initial = from.maximum() < Some(self.search.initial);
        let Some(end) = to.minimum().filter(|_| are_initial) else { return Ok(None) };
        let (start, moves) = self.search.path_to(end as StateId)?;
        let mut passed = [start].into_iter().chain(moves.iter().map(|&(_, state)| state)).take(moves.len());
        let is_suitable = from[start as usize] && passed.all(|state| through[state as usize]);
        is_suitable.then(|| self.search.trace(start, &moves)).transpose()
    }

    /// Returns a shortest path of at least one move from `from` to `to`, with the states between in `through`.
    fn shortest(&self, from: &FixedBitSet, through: &FixedBitSet, to: &FixedBitSet) -> Result<Trace, Stop> {
        let steps = self.model.all_steps();
        let (start, moves) = self
            .subgraph(through, &steps)?
            .shortest(from.ones().map(|state| state as StateId), |_, state| to[state as usize])?;
        self.search.trace(start, &moves)
    }
}

impl Space for StateSpace<'_, '_> {
    type Set = FixedBitSet;

    fn budget(&self) -> Budget {
        self.budget.clone()
    }

    fn everything(&self) -> FixedBitSet {
        let mut set = self.set_of([]);
        set.insert_range(..);
        set
    }

    fn initial(&self) -> FixedBitSet {
        self.set_of(0..self.search.initial.min(self.states))
    }

    fn satisfying(&mut self, condition: ExprId, among: &FixedBitSet) -> Result<FixedBitSet, Stop> {
        let mut set = self.where_true(condition)?;
        set.intersect_with(among);
        Ok(set)
    }

    fn singleton(&mut self, state: &State) -> Result<FixedBitSet, Stop> {
        Ok(self.set_of([self.id(state) as usize]))
    }

    fn and(&mut self, a: &FixedBitSet, b: &FixedBitSet) -> Result<FixedBitSet, Stop> {
        Ok(a & b)
    }

    fn or(&mut self, a: &FixedBitSet, b: &FixedBitSet) -> Result<FixedBitSet, Stop> {
        Ok(a | b)
    }

    fn minus(&mut self, a: &FixedBitSet, b: &FixedBitSet) -> Result<FixedBitSet, Stop> {
        let mut rest = a.clone();
        rest.difference_with(b);
        Ok(rest)
    }

    fn is_empty(&self, set: &FixedBitSet) -> bool {
        set.is_clear()
    }

    fn member(&self, set: &FixedBitSet) -> State {
        let first = set.minimum().expect("a set with a member");
        self.search.pool.compiled.packing.unpack(self.search.table.state(first as StateId))
    }

    fn pre_image(&mut self, set: &FixedBitSet, among: &FixedBitSet) -> Result<FixedBitSet, Stop> {
        let graph = self.forward()?;
        let mut found = self.set_of([]);
        for (count, state) in among.ones().enumerate() {
            if count.is_multiple_of(POLL_EVERY) {
                self.budget.poll()?;
            }
            found.set(state, graph.moves(state as StateId).any(|(_, to)| set[to as usize]));
        }
        Ok(found)
    }

    fn around_predecessors(&mut self, set: &FixedBitSet, among: &FixedBitSet) -> Result<FixedBitSet, Stop> {
        self.spend(self.states / STATES_PER_MOVE)?;
        let graph = self.backward()?;
        let sources = set.ones().flat_map(|state| graph.moves(state as StateId)).map(|(_, from)| from as usize);
        Ok(self.set_of(sources.filter(|&from| among[from])))
    }

    fn indistinguishable(&mut self, set: &FixedBitSet, view: &[VarId]) -> Result<FixedBitSet, Stop> {
        self.spend(self.states / CLASSES_PER_MOVE)?;
        if !self.views.contains_key(view) {
            self.views.insert(view.to_vec(), ViewClasses::new(self.search, view)?);
        }
        Ok(self.set_of(self.views[view].alike(set)))
    }

    fn avoiding(&mut self, coalition: &[AgentId], set: &FixedBitSet, among: &FixedBitSet) -> Result<FixedBitSet, Stop> {
        self.spend(among.count_ones(..))?;
        if !self.games.contains_key(coalition) {
            self.games.insert(coalition.to_vec(), Game::new(self.search, coalition)?);
        }
        let game = &self.games[coalition];
        Ok(self.set_of(among.ones().filter(|&state| game.can_avoid(state, set))))
    }

    fn backward_reach(
        &mut self,
        through: &FixedBitSet,
        goal: &FixedBitSet,
        using: &StepSet,
    ) -> Result<FixedBitSet, Stop> {
        self.closure(Self::backward, through, goal, using)
    }

    fn forward_reach(&mut self, from: &FixedBitSet, through: &FixedBitSet) -> Result<FixedBitSet, Stop> {
        self.closure(Self::forward, through, from, &self.model.all_steps())
    }

    fn fair_core(
        &mut self,
        within: &FixedBitSet,
        using: &StepSet,
        fairness: &[Constraint],
    ) -> Result<FixedBitSet, Stop> {
        if within.is_clear() {
            return Ok(within.clone());
        }
        let constraints = self.evaluate_fairness(fairness)?;
        self.budget.announce(|| format!("{}: looking for fair cycles", self.model.name));
        self.subgraph(within, using)?.fair_states(&constraints)
    }

    fn path(&mut self, from: &FixedBitSet, through: &FixedBitSet, to: &FixedBitSet) -> Result<Trace, Stop> {
        if !from.is_disjoint(to) {
            return Ok(Trace::at(self.member(&(from & to))));
        }
        self.known_path(from, through, to)?.map_or_else(|| self.shortest(&(from & through), through, to), Ok)
    }

    fn one_move(&mut self, from: &FixedBitSet, to: &FixedBitSet) -> Result<Trace, Stop> {
        self.shortest(from, &self.set_of([]), to)
    }

    fn fair_loop(
        &mut self,
        start: &State,
        core: &FixedBitSet,
        using: &StepSet,
        fairness: &[Constraint],
    ) -> Result<Trace, Stop> {
        let start = self.id(start);
        let constraints = self.evaluate_fairness(fairness)?;
        let component = self.subgraph(core, using)?.component_of(start)?;
        let moves = self.subgraph(&component, using)?.fair_cycle(start, &constraints)?;
        Ok(Trace { loop_start: Some(0), ..self.search.trace(start, &moves)? })
    }

    fn accepted_path(
        &mut self,
        from: &FixedBitSet,
        acceptor: &Acceptor<FixedBitSet>,
        fairness: &[Constraint],
    ) -> Result<Option<Trace>, Stop> {
        let constraints = self.evaluate_fairness(fairness)?;
        let Some(lasso) = self.product(from, acceptor)?.accepted(constraints, &self.model.all_steps())? else {
            return Ok(None);
        };
        Ok(Some(Trace { loop_start: Some(lasso.loop_start), ..self.search.trace(lasso.start, &lasso.moves)? }))
    }

    fn accepted_starts(
        &mut self,
        from: &FixedBitSet,
        acceptor: &Acceptor<FixedBitSet>,
        fairness: &[Constraint],
    ) -> Result<FixedBitSet, Stop> {
        let constraints = self.evaluate_fairness(fairness)?;
        let starts = self.product(from, acceptor)?.accepted_starts(constraints, &self.model.all_steps())?;
        Ok(self.set_of(starts))
    }
}
