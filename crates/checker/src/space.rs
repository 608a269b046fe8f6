//! The symbolic state space of a proof: a model's transition relations, the certificate's diagrams, and pre-images.

use std::ops::{Deref, DerefMut};

use super::diagram::{ALL, Built, Diagrams, Function, NONE, TransitionRelation};
use super::encoding::Encoding;
use super::{Obligation, Rejection};
use downbeat_core::budget::{Budget, Stop};
use downbeat_core::certificate::{Edge, Node, Sets};
use downbeat_core::model::{Constraint, Model, StepId, StepKind, StepSet};

/// One step of the model, with its transition relation.
pub type Rule = (StepId, TransitionRelation);

/// A subgraph of the state space: the transitions of `rules` that start and end in `states`.
#[derive(Clone)]
pub struct Graph {
    /// The vertices.
    pub states: Function,
    /// The transition relations, which may have been narrowed.
    pub rules: Vec<Rule>,
}

/// A model and the diagrams of one certificate, in one manager. It dereferences to that manager.
pub struct Space<'a> {
    /// The translator of the model's expressions, which owns the manager.
    pub encoding: Encoding<'a>,
    /// The universe of the proof, which contains all its sets. It need not be closed under moves.
    pub states: Function,
    /// The relation of the initial command, whose image is the set of initial states.
    pub initial: TransitionRelation,
    /// The transition relation of each step, indexed by [`StepId`].
    pub rules: Vec<Rule>,
    /// The branches of each step that are faults, indexed by [`StepId`].
    pub faults: Vec<Rule>,
    /// The function of each of the certificate's nodes.
    table: Vec<Function>,
}

impl Deref for Space<'_> {
    type Target = Diagrams;

    fn deref(&self) -> &Diagrams {
        &self.encoding.diagrams
    }
}

impl DerefMut for Space<'_> {
    fn deref_mut(&mut self) -> &mut Diagrams {
        &mut self.encoding.diagrams
    }
}

impl<'a> Space<'a> {
    /// Reads the certificate's table of nodes, and encodes only how the model starts.
    pub(super) fn without_steps(model: &'a Model, sets: &Sets, budget: &Budget) -> Result<Self, Rejection> {
        let mut encoding = Encoding::new(model, &sets.digits, budget)?;
        let [initial, faulty] = encoding.command(&model.initial)?;
        Obligation::Starts.require(initial.relation != NONE && faulty.relation == NONE, "")?;
        let mut space =
            Space { encoding, states: ALL, initial, rules: Vec::new(), faults: Vec::new(), table: vec![ALL] };
        sets.nodes.iter().try_for_each(|node| space.read_node(node))?;
        space.states = space.read(sets.states).and_then(|states| Ok(space.at_most(states, i64::MAX)?))?;
        Ok(space)
    }

    /// Encodes the model under the certificate's variable order, and reads the certificate's table of nodes.
    pub fn new(model: &'a Model, sets: &Sets, budget: &Budget) -> Result<Self, Rejection> {
        let mut space = Space::without_steps(model, sets, budget)?;
        for (id, step) in model.steps.iter().enumerate() {
            let [moves, faults] = space.encoding.command(&step.command)?;
            space.rules.push((id, moves));
            space.faults.push((id, faults));
        }
        // Idle steps are enabled only where no urgent step is.
        let urgent = space.rules_of(&model.steps_where(|_, step| step.kind == StepKind::Urgent));
        let urgent_enabled = space.pre_image(&urgent, space.states, ALL, 0)?;
        let may_idle = space.complement(urgent_enabled)?;
        for (step, moves) in space.rules.iter_mut().chain(&mut space.faults) {
            if model.steps[*step].kind == StepKind::Idle {
                moves.relation = space.encoding.diagrams.add(moves.relation, may_idle)?;
            }
        }
        Ok(space)
    }

    /// Checks that a stored node is well formed and ordered, and appends its function to the table.
    fn read_node(&mut self, node: &Node) -> Result<(), Rejection> {
        let digit = node.digit.saturating_add(self.encoding.first_digit);
        let children = node.edges.iter().map(|&edge| self.follow(edge)).collect::<Result<Vec<_>, _>>()?;
        let is_ordered = children.iter().all(|&child| self.level(child) / 2 > digit);
        Obligation::Table.require(self.arities.get(digit) == Some(&children.len()) && is_ordered, "")?;
        let function = self.node(2 * digit, |_, value| Ok(children[value]))?;
        self.table.push(function);
        Ok(())
    }

    /// Returns the function of a stored edge, whose node has to be in the table already.
    fn follow(&self, edge: Edge) -> Result<Function, Rejection> {
        let Edge::To { node, weight } = edge else { return Ok(NONE) };
        Ok(Obligation::Table.found(self.table.get(node as usize), "")?.plus(weight.into()))
    }

    /// Returns a diagram of the certificate, restricted to [`Self::states`].
    pub fn read(&mut self, edge: Edge) -> Result<Function, Rejection> {
        let function = self.follow(edge)?;
        let states = self.states;
        Ok(self.add(function, states)?)
    }

    /// Returns the complement of a set within [`Self::states`].
    pub fn complement(&mut self, set: Function) -> Built {
        self.encoding.diagrams.without(self.states, set)
    }

    /// Returns the transition relations of these steps.
    pub fn rules_of(&self, steps: &StepSet) -> Vec<Rule> {
        steps.ones().map(|step| self.rules[step].clone()).collect()
    }

    /// Computes the pre-image under several rules, as the union of [`Diagrams::sources`] for each.
    pub fn pre_image<'r>(
        &mut self,
        rules: impl IntoIterator<Item = &'r Rule>,
        from: Function,
        to: Function,
        slack: i64,
    ) -> Built {
        rules.into_iter().try_fold(NONE, |any, (_, moves)| {
            let sources = self.sources(moves, from, to, slack)?;
            self.min(any, sources)
        })
    }

    /// Returns the label of a step that has a move from the one set into the other, if there is one.
    pub fn crossing(&mut self, rules: &[Rule], from: Function, to: Function) -> Result<Option<&'a str>, Stop> {
        for (step, moves) in rules {
            if self.sources(moves, from, to, 0)? != NONE {
                return Ok(Some(&self.encoding.model.steps[*step].label));
            }
        }
        Ok(None)
    }

    /// Partitions the moves into those that lower the rank of the digit's value, those that keep it, and those that
    /// raise it.
    pub fn by_trend(
        &mut self,
        moves: &TransitionRelation,
        digit: usize,
        ranks: &[u8],
    ) -> Result<[TransitionRelation; 3], Stop> {
        let is_written = moves.written.binary_search(&digit).is_ok();
        let mut parts = [moves.clone(), moves.clone(), moves.clone()];
        for (part, trend) in parts.iter_mut().zip([-1, 0, 1]) {
            let has_trend =
                |now: usize, next: usize| ranks[if is_written { next } else { now }].cmp(&ranks[now]) as i8 == trend;
            let condition = self.node(2 * digit, |diagrams, now| {
                diagrams.node(2 * digit + 1, |_, next| Ok(if has_trend(now, next) { ALL } else { NONE }))
            })?;
            part.relation = self.add(part.relation, condition)?;
        }
        Ok(parts)
    }

    /// Returns the states of `among` where a fairness constraint applies: a fair cycle through one has to meet it. Only
    /// strong fairness and compassion are conditional; the others apply everywhere.
    pub fn where_applies(&mut self, constraint: &Constraint, among: Function) -> Built {
        match *constraint {
            Constraint::Strong(step) => self.encoding.diagrams.sources(&self.rules[step].1, among, ALL, 0),
            Constraint::Response([asking, _]) | Constraint::TakenIf(_, asking) => {
                self.where_met(&Constraint::Often(asking), &[], among)
            }
            _ => Ok(among),
        }
    }

    /// Returns the states of `among` that meet a fairness constraint themselves, or by a move of `rules` inside
    /// `among`.
    pub fn where_met(&mut self, constraint: &Constraint, rules: &[Rule], among: Function) -> Built {
        let rules_of_step = |wanted: StepId| rules.iter().filter(move |(step, _)| *step == wanted);
        match constraint {
            &Constraint::Weak(step) => {
                let enabled = self.where_applies(&Constraint::Strong(step), among)?;
                let disabled = self.without(among, enabled)?;
                let taken = self.pre_image(rules_of_step(step), among, among, 0)?;
                self.min(disabled, taken)
            }
            &Constraint::Strong(step) => self.pre_image(rules_of_step(step), among, among, 0),
            Constraint::Often(condition) | Constraint::Response([_, condition]) => {
                self.encoding.truth(*condition).and_then(|truth| self.add(among, truth))
            }
            Constraint::Taken(steps) | Constraint::TakenIf(steps, _) => {
                self.pre_image(rules.iter().filter(|(step, _)| steps[*step]), among, among, 0)
            }
            Constraint::TakenOr(steps, excuse) => {
                let excused = self.where_met(&Constraint::Often(*excuse), rules, among)?;
                let taken = self.where_met(&Constraint::Taken(steps.clone()), rules, among)?;
                self.min(excused, taken)
            }
            // On a cycle, a value that changes at all also falls.
            Constraint::Changes(values) => values.iter().try_fold(NONE, |any, &value| {
                let value = self.encoding.value(value).and_then(|value| self.add(among, value))?;
                self.pre_image(rules, value, value, -1).and_then(|falling| self.min(any, falling))
            }),
        }
    }
}
