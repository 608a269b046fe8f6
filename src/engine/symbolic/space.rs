//! Implements [`Space`] for the symbolic engine, with sets of states as decision diagrams.

use super::diagram::Set;
use super::encoder::Encoder;
use super::fairness::FairnessObligation;
use super::paths::{ProductPath, SearchScope};
use super::product::{Direction, Moves, Product, ProductState, Region, is_empty};
use super::system::System;
use crate::budget::{Budget, Stop};
use crate::engine::space::{Acceptor, Space};
use crate::model::{AgentId, Constraint, ExprId, State, StepSet, Trace, VarId};

/// The part of a product with an automaton that some states reach.
struct Accepting {
    /// Those states, in the locations where the automaton can start with them.
    starts: Region,
    reached: Region,
    /// The fair core of the reached part under `obligations`.
    core: Region,
    /// The acceptance conditions and the fairness constraints together.
    obligations: Vec<FairnessObligation>,
}

impl Product<'_, '_> {
    /// Explores the product from these states of the system.
    fn accepting(&mut self, from: &Set, acceptor: &Acceptor<Set>, fairness: &[Constraint]) -> Result<Accepting, Stop> {
        let steps = self.system.model.all_steps();
        let reachable = self.system.everything();
        let none = self.forest().constant(false);
        let relations = self.system.relations(&steps);
        let moves = self.system.moves_of(&steps)?;
        let in_locations = |locations: &fixedbitset::FixedBitSet, set: &Set| -> Region {
            (0..acceptor.labels.len()).map(|location| if locations[location] { set } else { &none }.clone()).collect()
        };
        let starts = self.and(&in_locations(&acceptor.initial, from), &acceptor.labels)?;
        let mut seed = starts.clone();
        for location in acceptor.initial.ones().filter(|_| *from == self.system.initial) {
            // A location that can wait through anything from the start is reached with every reachable state.
            if acceptor.successors[location].contains(&location) && acceptor.labels[location] == reachable {
                seed[location] = reachable.clone();
            }
        }
        let reached = self.closure(Direction::Forward, &seed, moves, &acceptor.labels)?;
        let mut obligations: Vec<_> =
            acceptor.recurring.iter().map(|(locations, set)| self.visit(in_locations(locations, set))).collect();
        obligations.extend(self.obligations(fairness, &steps)?);
        let core = self.fair_core(reached.clone(), relations, &obligations)?;
        Ok(Accepting { starts, reached, core, obligations })
    }

    /// Prepares a search for paths of these steps inside `within`.
    fn scope<'r>(&mut self, steps: &'r StepSet, within: &'r Region, allowance: u64) -> Result<SearchScope<'r>, Stop> {
        Ok(SearchScope { steps, moves: self.system.moves_of(steps)?, within, allowance })
    }

    /// Returns a path from `from` to `to` inside `within`, such as the stem of a lasso. One has to exist.
    fn stem(&mut self, from: &Region, to: &Region, within: &Region) -> Result<ProductPath, Stop> {
        let steps = self.system.model.all_steps();
        let scope = self.scope(&steps, within, self.system.shortest_trace)?;
        Ok(self.path(from, to, scope)?.expect("the sets promise a path"))
    }
}

impl System<'_> {
    /// Returns the moves of these steps, ready for images in either direction.
    pub fn moves_of(&mut self, steps: &StepSet) -> Result<Moves, Stop> {
        let relations = self.relations(steps);
        Moves::new(self.forest(), &relations)
    }

    /// Returns a trace from an initial state to a state of `to`, whose reachable part is `found`.
    pub fn trace_to(&mut self, to: &Set, found: &Set) -> Result<Trace, Stop> {
        let from = vec![self.initial.clone()];
        let steps = self.model.all_steps();
        let reachable = vec![self.reachable.clone()];
        // With no other constraint, the backward search sees only the variables that matter to `to`.
        let anywhere = vec![self.invariant.clone()];
        let to = self.encoder.forest.and(to, &self.invariant)?;
        let mut product = Product::without_automaton(self);
        let free = product.scope(&steps, &anywhere, product.system.shortest_trace)?;
        let confined = product.scope(&steps, &reachable, 0)?;
        let path = product.path_by_either(&from, (&vec![to], free), (&vec![found.clone()], confined))?;
        product.trace(&path.expect("the sets promise a path"))
    }

    /// Returns `seed` and what it reaches in this direction by the steps in `using`, without leaving `through`.
    fn closure(&mut self, direction: Direction, through: &Set, seed: &Set, using: &StepSet) -> Result<Set, Stop> {
        let events = self.moves_of(using)?.changing(direction);
        let within = self.forest().or(through, seed)?;
        self.forest().closure(seed, events, &within)
    }
}

impl Space for System<'_> {
    type Set = Set;

    fn budget(&self) -> Budget {
        self.meter().budget.clone()
    }

    fn everything(&self) -> Set {
        self.reachable.clone()
    }

    fn initial(&self) -> Set {
        self.initial.clone()
    }

    fn satisfying(&mut self, condition: ExprId, among: &Set) -> Result<Set, Stop> {
        self.reachable_where(condition).and_then(|set| self.and(among, &set))
    }

    fn singleton(&mut self, state: &State) -> Result<Set, Stop> {
        self.set_of(&self.encoder.layout.point(state))
    }

    fn and(&mut self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.forest().and(a, b)
    }

    fn or(&mut self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.forest().or(a, b)
    }

    fn minus(&mut self, a: &Set, b: &Set) -> Result<Set, Stop> {
        self.forest().minus(a, b)
    }

    fn is_empty(&self, set: &Set) -> bool {
        set.is_empty()
    }

    fn member(&self, set: &Set) -> State {
        self.state(&System::member(self, set))
    }

    fn pre_image(&mut self, set: &Set, among: &Set) -> Result<Set, Stop> {
        let moves = self.moves_of(&self.model.all_steps())?;
        self.encoder.forest.image(set, moves.all(Direction::Backward), among)
    }

    fn around_successors(&mut self, set: &Set) -> Result<Set, Stop> {
        // The image of a large set is about as large, and less regular than the reachable states.
        if self.forest().size(set) * 2 > self.encoder.forest.size(&self.reachable) && !self.is_single(set)? {
            return Ok(self.everything());
        }
        let moves = self.moves_of(&self.model.all_steps())?;
        self.encoder.forest.image(set, moves.all(Direction::Forward), &self.reachable)
    }

    fn indistinguishable(&mut self, set: &Set, view: &[VarId]) -> Result<Set, Stop> {
        let Encoder { forest, layout, .. } = &mut self.encoder;
        let seen = forest.exists(set, &|digit, _| view.binary_search(&layout.owner(digit)).is_err())?;
        forest.and(&seen, &self.reachable)
    }

    fn avoiding(&mut self, coalition: &[AgentId], set: &Set, among: &Set) -> Result<Set, Stop> {
        self.controllably_avoiding(coalition, set, among)
    }

    fn looping(&mut self, among: &Set) -> Result<Set, Stop> {
        let staying = self.staying_moves()?;
        self.sources(staying, among)
    }

    fn backward_reach(&mut self, through: &Set, goal: &Set, using: &StepSet) -> Result<Set, Stop> {
        self.closure(Direction::Backward, through, goal, using)
    }

    fn forward_reach(&mut self, from: &Set, through: &Set) -> Result<Set, Stop> {
        self.closure(Direction::Forward, through, from, &self.model.all_steps())
    }

    fn fair_core(&mut self, within: &Set, using: &StepSet, fairness: &[Constraint]) -> Result<Set, Stop> {
        let relations = self.relations(using);
        let mut product = Product::without_automaton(self);
        let obligations = product.obligations(fairness, using)?;
        Ok(product.fair_core(vec![within.clone()], relations, &obligations)?.remove(0))
    }

    fn some_fair_core(&mut self, using: &StepSet, fairness: &[Constraint]) -> Result<Set, Stop> {
        let relations = self.relations(using);
        let reachable = self.everything();
        let mut product = Product::without_automaton(self);
        let obligations = product.obligations(fairness, using)?;
        Ok(product.some_fair_core(vec![reachable], relations, &obligations)?.remove(0))
    }

    fn path(&mut self, from: &Set, through: &Set, to: &Set) -> Result<Trace, Stop> {
        let within = self.or(through, to)?;
        let from = self.and(from, &within)?;
        let mut product = Product::without_automaton(self);
        let path = product.stem(&vec![from], &vec![to.clone()], &vec![within])?;
        product.trace(&path)
    }

    fn one_move(&mut self, from: &Set, to: &Set) -> Result<Trace, Stop> {
        let steps = self.model.all_steps();
        let moves = self.moves_of(&steps)?;
        let mut product = Product::without_automaton(self);
        let to = vec![to.clone()];
        let starts = product.image(Direction::Backward, &to, moves, &vec![from.clone()])?;
        let start = product.member(&starts).expect("the sets promise a move");
        let path = product.one_move(&start, moves, &steps, &to)?.expect("the start has a move");
        product.trace(&path)
    }

    fn fair_loop(
        &mut self,
        start: &State,
        core: &Set,
        using: &StepSet,
        fairness: &[Constraint],
    ) -> Result<Trace, Stop> {
        let start = ProductPath::at(ProductState { location: 0, point: self.encoder.layout.point(start) });
        let mut product = Product::without_automaton(self);
        let core = vec![core.clone()];
        let obligations = product.obligations(fairness, using)?;
        let scope = product.scope(using, &core, product.system.meter().tuning.shortest_leg)?;
        let path = product.fair_cycle(start, &obligations, scope)?;
        product.trace(&path)
    }

    fn accepted_path(
        &mut self,
        from: &Set,
        acceptor: &Acceptor<Set>,
        fairness: &[Constraint],
    ) -> Result<Option<Trace>, Stop> {
        let steps = self.model.all_steps();
        let mut product = Product::new(self, acceptor.successors.clone());
        let Accepting { starts, reached, core, obligations } = product.accepting(from, acceptor, fairness)?;
        if is_empty(&core) {
            return Ok(None);
        }
        let stem = product.stem(&starts, &core, &reached)?;
        let scope = product.scope(&steps, &core, product.system.meter().tuning.shortest_leg)?;
        let path = product.fair_cycle(stem, &obligations, scope)?;
        product.trace(&path).map(Some)
    }

    fn accepted_starts(&mut self, from: &Set, acceptor: &Acceptor<Set>, fairness: &[Constraint]) -> Result<Set, Stop> {
        let moves = self.moves_of(&self.model.all_steps())?;
        let mut product = Product::new(self, acceptor.successors.clone());
        let Accepting { starts, reached, core, .. } = product.accepting(from, acceptor, fairness)?;
        let leading_there = product.closure(Direction::Backward, &core, moves, &reached)?;
        let accepted = product.and(&starts, &leading_there)?;
        self.forest().any(accepted)
    }
}
