//! A model as a symbolic transition system: its partitioned transition relation and its reachable states, in one
//! variable order.

use std::collections::btree_map::{BTreeMap, Entry};

use hashbrown::{HashMap, HashSet};
use num_bigint::BigUint;

use super::diagram::{Digit, Events, Forest, Moment, Point, Relation, Search, Set, Sifter};
use super::encoder::Encoder;
use super::games::Game;
use super::layout::Layout;
use super::meter::Meter;
use super::order::Order;
use super::rules::{Condition, Rule, Rules};
use crate::budget::Stop;
use crate::engine::BadStart;
use crate::model::{AgentId, Clause, ExprId, Frame, Model, Node, State, StepId, StepKind, StepSet, VarId};

/// A symbolic transition system. Its sets and relations are complete once [`Self::explore`] has succeeded.
pub struct System<'a> {
    pub model: &'a Model,
    pub(super) rules: &'a Rules,
    pub encoder: Encoder<'a>,
    pub initial: Set,
    pub reachable: Set,
    /// A condition that the initial states and the target of every move meet. The relations leave it out, so they are
    /// accurate only for targets within it. It is empty until it has been encoded.
    pub invariant: Set,
    /// The conjuncts that the invariant stands for.
    in_invariant: HashSet<ExprId>,
    /// The relation of each rule that can move, with its step, sorted by step.
    pub moves: Vec<(StepId, Relation)>,
    /// The states in which each rule is a fault, as a subset of the identity relation.
    pub faults: Vec<(StepId, Relation)>,
    /// The reachable states that satisfy each condition that is too intricate to encode over all states.
    intricate: HashMap<ExprId, Set>,
    /// The work that the next search for a shortest trace may take.
    pub shortest_trace: u64,
    /// The number of rules that have been encoded as relations, or put off, so far.
    encoded: usize,
    /// The rules that change nothing and are too intricate to encode before the reachable states are known.
    put_off: Vec<&'a (StepId, Rule)>,
    /// The search for the reachable states, from when it starts until they are known.
    search: Option<Search>,
    /// The conjuncts of each part whose diagram is large or unfinished. A finished one has a single conjunct.
    conjunctions: BTreeMap<Part, Vec<Set>>,
    /// If this is set, conjuncts are joined one at a time, and the work pauses for sifting once their product has more
    /// nodes than this.
    pub max_product: Option<usize>,
    /// The game of each coalition that has been asked about.
    pub(super) games: HashMap<Vec<AgentId>, Game>,
}

/// A part of the system that is encoded as a conjunction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Initial,
    Invariant,
    /// The rule at this position.
    Rule(usize),
    /// The same with all its inputs, for games.
    RuleWithInputs(usize),
}

/// A rule's constraints as diagrams, before its inputs are quantified away.
struct Encoded {
    /// The combinations of current state, inputs and next values that the rule allows.
    allowed: Set,
    /// The position of each condition that can be a fault, and where it is one.
    faults: Vec<(usize, Set)>,
}

impl<'a> System<'a> {
    /// Lays out the variables in `order`. Nothing is encoded until [`Self::explore`] is called.
    pub fn new(model: &'a Model, rules: &'a Rules, order: &Order, meter: &'a Meter<'a>) -> Self {
        System::with_layout(model, rules, Layout::new(&rules.domains, order), meter)
    }

    fn with_layout(model: &'a Model, rules: &'a Rules, layout: Layout, meter: &'a Meter<'a>) -> Self {
        let encoder = Encoder::new(&rules.exprs, layout, meter);
        let none = encoder.forest.constant(false);
        let moves = Vec::new();
        let faults = Vec::new();
        let shortest_trace = meter.tuning.shortest_trace;
        System {
            model,
            rules,
            encoder,
            initial: none.clone(),
            reachable: none.clone(),
            invariant: none,
            in_invariant: HashSet::new(),
            moves,
            faults,
            intricate: HashMap::new(),
            shortest_trace,
            encoded: 0,
            put_off: Vec::new(),
            search: None,
            conjunctions: BTreeMap::new(),
            max_product: None,
            games: HashMap::new(),
        }
    }

    /// Returns the diagrams that the work so far has led to: the states that were found, and the large rules.
    pub fn progress(&self) -> Vec<Set> {
        let searched = self.search.iter().flat_map(|search| [&search.reached, &search.frontier]);
        [&self.reachable].into_iter().chain(searched).chain(self.conjunctions.values().flatten()).cloned().collect()
    }

    /// Returns the system in the order of a sifter that was given [`Self::progress`], with that progress.
    pub fn reordered(&self, sifter: &Sifter) -> Result<Self, Stop> {
        let layout = self.encoder.layout.permuted(sifter.order());
        let mut system = System::with_layout(self.model, self.rules, layout, self.meter());
        let mut sets = sifter.load_into(system.forest())?.into_iter();
        let mut next = || sets.next().expect("the sifter has every set of the progress");
        system.reachable = next();
        system.search = self.search.as_ref().map(|_| {
            let mut search = system.encoder.forest.search_from(&next());
            search.frontier = next();
            search
        });
        for (&part, conjuncts) in &self.conjunctions {
            system.conjunctions.insert(part, conjuncts.iter().map(|_| next()).collect());
        }
        Ok(system)
    }

    /// Returns whether the work was paused while it joined the conjuncts of a part.
    pub fn is_conjoining(&self) -> bool {
        self.conjunctions.values().any(|conjuncts| conjuncts.len() > 1)
    }

    /// Returns whether every rule has been encoded or put off.
    pub fn is_encoded(&self) -> bool {
        self.encoded == self.rules.steps.len()
    }

    pub fn forest(&mut self) -> &mut Forest<'a> {
        &mut self.encoder.forest
    }

    pub fn meter(&self) -> &'a Meter<'a> {
        self.encoder.forest.meter
    }

    /// Encodes the rules, and computes the reachable states. After a pause it can be called again, and keeps most of
    /// its work.
    pub fn explore(&mut self) -> Result<Result<(), BadStart>, Stop> {
        let events = match self.events()? {
            Ok(events) => events,
            Err(bad) => return Ok(Err(bad)),
        };
        let forest = &mut self.encoder.forest;
        if self.reachable.is_empty() {
            let search = self.search.get_or_insert_with(|| forest.search_from(&self.initial));
            self.reachable = forest.resume(search, &self.initial, events, &self.invariant)?;
            self.search = None;
        }
        while let Some(&&(step, ref rule)) = self.put_off.last() {
            let guards = rule.reads().map(|guard| self.reachable_where(guard)).collect::<Result<_, _>>()?;
            let enabled = self.forest().all(guards)?;
            let relation = self.forest().restrict(Relation::IDENTITY, &enabled)?;
            if relation != Relation::EMPTY {
                self.moves.insert(self.moves.partition_point(|&(other, _)| other <= step), (step, relation));
            }
            self.put_off.pop();
        }
        self.confine_idling(&self.reachable.clone()).map(Ok)
    }

    /// Encodes the initial states and the rules that are not encoded yet, and returns the moves that change a state.
    pub fn events(&mut self) -> Result<Result<Events, BadStart>, Stop> {
        if self.initial.is_empty()
            && let Err(bad) = self.start()?
        {
            return Ok(Err(bad));
        }
        if self.invariant.is_empty() {
            self.invariant = self.encode_invariant()?;
        }
        // Restricting idle steps over all states is costly, and affects reachability only if they change something.
        // Otherwise it is done at the end, over the reachable states.
        let model = self.model;
        let idling_changes =
            model.steps.iter().any(|step| step.kind == StepKind::Idle && !step.command.updates.is_empty());
        let meter = self.meter();
        while let Some(entry @ (step, rule)) = self.rules.steps.get(self.encoded) {
            if !rule.is_only_a_guard() || idling_changes {
                self.add(*step, rule)?;
            } else if meter.within(meter.tuning.plain_condition, || self.add(*step, rule))?.is_none() {
                self.conjunctions.remove(&Part::Rule(self.encoded));
                self.put_off.push(entry);
            }
            self.encoded += 1;
        }
        self.encoder.clear_cache();
        if idling_changes {
            let anywhere = self.forest().constant(true);
            self.confine_idling(&anywhere)?;
        }
        let relations = self.relations(&model.all_steps());
        let forest = &mut self.encoder.forest;
        let changing =
            relations.into_iter().map(|relation| forest.changing(relation)).collect::<Result<Vec<_>, _>>()?;
        forest.events(changing).map(Ok)
    }

    /// Computes the initial states, as the image of a single point under the initial command.
    fn start(&mut self) -> Result<Result<(), BadStart>, Stop> {
        let rule = &self.rules.initial;
        let Encoded { allowed, faults } = self.encode(rule, Part::Initial)?;
        if let Some((position, fault)) = faults.first() {
            let layout = &self.encoder.layout;
            let points = self.encoder.forest.least(fault);
            let [now, next]: [State; 2] =
                points.map(|point| (0..layout.domains.len()).map(|var| layout.value(var, &point)).collect());
            let mut frame = Frame::new(&self.rules.exprs, &now).with_next(&next);
            let Clause::Forbid(condition) = self.model.initial.clauses[*position] else {
                unreachable!("a rule has a condition for each clause")
            };
            return Ok(Err(BadStart::Fault {
                inputs: rule.inputs.iter().map(|&id| frame.value(id)).collect(),
                condition,
            }));
        }
        let relation = self.relation(rule, Part::Initial, &allowed)?;
        let forest = &mut self.encoder.forest;
        let layout = &self.encoder.layout;
        let model_digits = layout.digits_where(|var| var < self.model.variables.len());
        let origin = forest.cube(model_digits.map(|digit| (digit, 0)))?;
        let events = forest.events([relation])?;
        self.initial = forest.image(&origin, events, &forest.constant(true))?;
        Ok(if self.initial.is_empty() { Err(BadStart::NoState) } else { Ok(()) })
    }

    /// Joins the conditions on the targets of moves that the initial states meet too. A relation with them in it would
    /// have to track each from the current state on, and be about as large as the product of both diagrams.
    fn encode_invariant(&mut self) -> Result<Set, Stop> {
        let mut conjuncts = Vec::new();
        for &(on_target, on_state) in &self.rules.on_targets {
            let states = self.encoder.truth(on_state)?;
            if self.encoder.forest.minus(&self.initial, &states)?.is_empty() {
                self.in_invariant.insert(on_target);
                conjuncts.push(states);
            }
        }
        conjuncts.sort_by_key(|conjunct| self.encoder.forest.top(conjunct));
        self.conjunctions.entry(Part::Invariant).or_insert(conjuncts);
        self.conjoin(Part::Invariant)
    }

    /// Encodes a rule's conditions and effects. A forbidden condition is a fault only where the earlier conditions are
    /// met.
    fn encode(&mut self, rule: &Rule, part: Part) -> Result<Encoded, Stop> {
        let encoder = &mut self.encoder;
        let is_left_out = |conjunct: ExprId| part != Part::Initial && self.in_invariant.contains(&conjunct);
        let mut faults = Vec::new();
        let next = rule.updates.iter().map(|&(var, _)| (var, Moment::Next));
        let chosen = rule.locals.iter().map(|&var| (var, Moment::Now)).chain(next);
        let mut conjuncts = chosen.map(|(var, moment)| encoder.is_valid(var, moment)).collect::<Result<Vec<_>, _>>()?;
        for (position, condition) in rule.conditions.iter().enumerate() {
            match *condition {
                Condition::Require(condition) if is_left_out(condition) => {}
                Condition::Require(condition) => conjuncts.push(encoder.truth(condition)?),
                Condition::Forbid(condition) => {
                    let so_far = encoder.forest.all(conjuncts)?;
                    let forbidden = encoder.truth(condition)?;
                    faults.push((position, encoder.forest.and(&so_far, &forbidden)?));
                    conjuncts = vec![encoder.forest.minus(&so_far, &forbidden)?];
                }
            }
        }
        faults.retain(|(_, fault)| !fault.is_empty());
        if let Entry::Vacant(entry) = self.conjunctions.entry(part) {
            for &effect in rule.effects.iter().filter(|&&effect| !is_left_out(effect)) {
                conjuncts.push(encoder.truth(effect)?);
            }
            conjuncts.sort_by_key(|conjunct| encoder.forest.top(conjunct));
            entry.insert(conjuncts);
        }
        Ok(Encoded { allowed: self.conjoin(part)?, faults })
    }

    /// Joins what is left of a part's conjuncts.
    fn conjoin(&mut self, part: Part) -> Result<Set, Stop> {
        let forest = &mut self.encoder.forest;
        let conjuncts = self.conjunctions.entry(part).or_default();
        while let (Some(max_product), [.., conjunct, product]) = (self.max_product, &mut conjuncts[..]) {
            *conjunct = forest.and(conjunct, product)?;
            let is_too_large = forest.has_more_nodes(conjunct, max_product);
            conjuncts.pop();
            if is_too_large {
                return Err(Stop::Paused);
            }
        }
        let product = forest.all(conjuncts.clone())?;
        *conjuncts = vec![product.clone()];
        Ok(product)
    }

    /// Quantifies the inputs existentially, and the next values too if `also_next` is set.
    fn without_inputs(&mut self, set: &Set, also_next: bool) -> Result<Set, Stop> {
        let layout = &self.encoder.layout;
        let variables = self.model.variables.len();
        let is_input = |digit: Digit, moment| layout.owner(digit) >= variables || (also_next && moment == Moment::Next);
        self.encoder.forest.exists(set, &is_input)
    }

    /// Builds a rule's relation: the variables that it writes take any values that `allowed` permits, and the others
    /// keep theirs. A large one is kept for sifting.
    fn relation(&mut self, rule: &Rule, part: Part, allowed: &Set) -> Result<Relation, Stop> {
        let allowed = if rule.locals.is_empty() { allowed.clone() } else { self.without_inputs(allowed, false)? };
        if self.encoder.forest.has_more_nodes(&allowed, self.meter().tuning.small_rule) {
            self.conjunctions.insert(part, vec![allowed.clone()]);
        } else {
            self.conjunctions.remove(&part);
        }
        self.writing(rule, &allowed)
    }

    /// Returns the moves that change only what the rule writes, and that `allowed` permits.
    fn writing(&mut self, rule: &Rule, allowed: &Set) -> Result<Relation, Stop> {
        let written = rule.updates.iter().flat_map(|&(var, _)| &self.encoder.layout.digits[var]);
        let havoc = self.encoder.forest.havoc(written.map(|&(digit, _)| digit).collect());
        self.forest().restrict(havoc, allowed)
    }

    /// Builds the relation of the rule at this position, in which the extra variables in `kept` count as state.
    pub(super) fn relation_keeping(&mut self, position: usize, kept: &[VarId]) -> Result<Relation, Stop> {
        let (_, rule) = &self.rules.steps[position];
        let Encoded { allowed, .. } = self.encode(rule, Part::RuleWithInputs(position))?;
        let layout = &self.encoder.layout;
        let is_dropped = |var: VarId| var >= self.model.variables.len() && !kept.contains(&var);
        let allowed = self.encoder.forest.exists(&allowed, &|digit, _| is_dropped(layout.owner(digit)))?;
        self.writing(rule, &allowed)
    }

    /// Encodes one rule, and records its moves and its faults.
    fn add(&mut self, step: StepId, rule: &Rule) -> Result<(), Stop> {
        let Encoded { allowed, faults } = self.encode(rule, Part::Rule(self.encoded))?;
        let faulty = self.forest().any(faults.into_iter().map(|(_, fault)| fault).collect())?;
        let faulty = self.without_inputs(&faulty, true)?;
        let fault = self.forest().restrict(Relation::IDENTITY, &faulty)?;
        let relation = self.relation(rule, Part::Rule(self.encoded), &allowed)?;
        self.faults.extend((fault != Relation::EMPTY).then_some((step, fault)));
        self.moves.extend((relation != Relation::EMPTY).then_some((step, relation)));
        Ok(())
    }

    /// Restricts the idle steps to where no urgent step is enabled. The result is accurate only within `states`.
    fn confine_idling(&mut self, states: &Set) -> Result<(), Stop> {
        let model = self.model;
        let urgent = self.relations(&model.steps_where(|_, step| step.kind == StepKind::Urgent));
        let urgent_enabled = self.sources(urgent, states)?;
        if urgent_enabled.is_empty() {
            return Ok(());
        }
        let forest = &mut self.encoder.forest;
        let may_idle = forest.minus(states, &urgent_enabled)?;
        for (step, relation) in self.moves.iter_mut().chain(&mut self.faults) {
            if model.steps[*step].kind == StepKind::Idle {
                *relation = forest.restrict(*relation, &may_idle)?;
            }
        }
        Ok(())
    }

    /// Returns the relations of all these steps.
    pub fn relations(&self, steps: &StepSet) -> Vec<Relation> {
        steps.ones().flat_map(|step| self.relations_of(step)).collect()
    }

    /// Returns the relations of one step, one for each of its rules that can move.
    pub fn relations_of(&self, step: StepId) -> impl Iterator<Item = Relation> {
        let from = &self.moves[self.moves.partition_point(|&(other, _)| other < step)..];
        from.iter().take_while(move |&&(other, _)| other == step).map(|&(_, relation)| relation)
    }

    /// Returns the relations that leave every state as it is.
    pub fn staying_moves(&mut self) -> Result<Vec<Relation>, Stop> {
        let mut staying = Vec::new();
        for relation in self.relations(&self.model.all_steps()) {
            if self.forest().changing(relation)? == Relation::EMPTY {
                staying.push(relation);
            }
        }
        Ok(staying)
    }

    /// Returns the states of `among` in which one of the relations is enabled.
    pub fn sources(&mut self, relations: Vec<Relation>, among: &Set) -> Result<Set, Stop> {
        let forest = &mut self.encoder.forest;
        let reversed =
            relations.into_iter().map(|relation| forest.reversed(relation)).collect::<Result<Vec<_>, _>>()?;
        let events = forest.events(reversed)?;
        forest.image(&self.invariant, events, among)
    }

    /// Returns the states of `among` in which the condition has this truth value.
    pub fn states_where(&mut self, condition: ExprId, truth: bool, among: &Set) -> Result<Set, Stop> {
        let set = self.encoder.truth(condition)?;
        if truth { self.forest().and(among, &set) } else { self.forest().minus(among, &set) }
    }

    /// Returns a set whose reachable states are those in which the condition is true.
    ///
    /// Over all states, a condition such as "no step is enabled" can take a far larger diagram than the reachable
    /// states do. Its connectives are then applied inside those.
    pub fn reachable_where(&mut self, condition: ExprId) -> Result<Set, Stop> {
        if let Some(known) = self.intricate.get(&condition) {
            return Ok(known.clone());
        }
        let node = self.rules.exprs.node(condition);
        let meter = self.meter();
        let is_connective = matches!(node, Node::Not(_) | Node::And(_) | Node::Or(_));
        let allowance = if is_connective { meter.tuning.plain_condition } else { u64::MAX };
        if let Some(plain) = meter.within(allowance, || self.encoder.truth(condition))? {
            return Ok(plain);
        }
        // These are the states in which every operand so far is true for `and`, and otherwise false.
        let mut left = self.reachable.clone();
        for operand in node.operands() {
            let operand = crate::stack::grow(|| self.reachable_where(operand))?;
            let forest = self.forest();
            left =
                if matches!(node, Node::And(_)) { forest.and(&left, &operand) } else { forest.minus(&left, &operand) }?;
        }
        if matches!(node, Node::Or(_)) {
            left = self.encoder.forest.minus(&self.reachable, &left)?;
        }
        self.intricate.insert(condition, left.clone());
        Ok(left)
    }

    /// Counts the reachable states, taking those that differ only in auxiliary variables as one.
    pub fn count(&mut self) -> Result<BigUint, Stop> {
        let forest = &mut self.encoder.forest;
        let layout = &self.encoder.layout;
        let counts = |var: VarId| self.model.variables.get(var).is_some_and(|var| !var.auxiliary);
        let counted = forest.exists(&self.reachable, &|digit, _| !counts(layout.owner(digit)))?;
        forest.count(&counted, layout.digits_where(counts))
    }

    /// Decodes a point as a state of the model.
    pub fn state(&self, point: &Point) -> State {
        (0..self.model.variables.len()).map(|var| self.encoder.layout.value(var, point)).collect()
    }

    /// Returns the least member of a non-empty set.
    pub fn member(&self, set: &Set) -> Point {
        let [now, _] = self.encoder.forest.least(set);
        now
    }

    /// Returns the set that holds only the state at this point.
    pub fn set_of(&mut self, point: &Point) -> Result<Set, Stop> {
        let layout = &self.encoder.layout;
        let variables = self.model.variables.len();
        self.encoder.forest.cube(layout.digits_where(|var| var < variables).map(|digit| (digit, point[digit])))
    }

    /// Returns the first of `steps` that has the move from `from` to `to`. One has to exist.
    pub fn step_between(&self, from: &Point, to: &Point, steps: &StepSet) -> StepId {
        let changed = from.iter().zip(to).filter(|(a, b)| a != b).count();
        let has_move = |&&(step, relation): &&(StepId, Relation)| {
            steps[step] && self.encoder.forest.relates(relation, from, to, changed)
        };
        self.moves.iter().find(has_move).expect("a move of these steps").0
    }
}
