//! The modal logics and the delays straight from their definitions, on a listed graph. It shares no code with the engines.

use std::collections::{BTreeMap, BTreeSet};

use downbeat::model::{
    Branch, Claim, Constraint, Ctl, DeadEnds, Delay, Evaluator, ExprId, Extreme, Formula, Goal, Ltl, Modality, Model,
    Shape, State,
};
use indexmap::IndexSet;

type Set = BTreeSet<usize>;

fn fixpoint(start: Set, next: impl Fn(&Set) -> Set) -> Set {
    let after = next(&start);
    if after == start { start } else { fixpoint(after, next) }
}

/// The nodes with a successor in `set`.
fn before(successors: &[Set], set: &Set) -> Set {
    (0..successors.len()).filter(|&node| !successors[node].is_disjoint(set)).collect()
}

/// The nodes from which `pre` leads through `through`, either to `goal` or forever and through each of `often` again and
/// again.
fn fair_weak_until(pre: &dyn Fn(&Set) -> Set, through: &Set, goal: &Set, often: &[Set]) -> Set {
    fixpoint(through | goal, |kept| {
        let meeting =
            |often: &Set| pre(&fixpoint(Set::new(), |near| &(goal | &(kept & often)) | &(through & &pre(near))));
        goal | &often.iter().map(meeting).fold(through & &pre(kept), |all, one| &all & &one)
    })
}

pub struct Graph<'a> {
    model: &'a Model,
    states: IndexSet<State>,
    initial: usize,
    successors: Vec<Set>,
    /// For each state, its moves: the action of each agent that has any on record, and the target.
    moves: Vec<Vec<(BTreeMap<usize, i64>, usize)>>,
    often: Vec<Set>,
    /// The states that formulas see.
    visible: Set,
}

impl<'a> Graph<'a> {
    /// Returns `None` if the claim has fairness on anything but states.
    pub fn new(model: &'a Model, claim: &Claim) -> Option<Self> {
        let evaluator = Evaluator::new(model);
        let mut states = IndexSet::new();
        evaluator.find(&model.initial, &evaluator.origin(), None, |branch| {
            states.extend(if let Branch::Move { to, .. } = branch { Some(to) } else { None });
            None::<()>
        });
        let initial = states.len();
        let mut moves = Vec::new();
        while let Some(state) = states.get_index(moves.len()).cloned() {
            let mut found = Vec::new();
            for step in 0..model.steps.len() {
                evaluator.find_in_step(step, &state, None, |branch| {
                    let Branch::Move { inputs, to } = branch else { return None::<()> };
                    let mut frame = evaluator.frame(&state).with_inputs(&inputs);
                    let players =
                        model.agents.iter().enumerate().filter_map(|(id, agent)| Some((id, agent.actions.as_ref()?)));
                    found.push((
                        players.map(|(id, actions)| (id, frame.value(actions.taken[step]))).collect(),
                        states.insert_full(to).0,
                    ));
                    None
                });
            }
            moves.push(found);
        }
        let successors = moves.iter().map(|moves| moves.iter().map(|&(_, to)| to).collect()).collect();
        let mut graph = Graph {
            model,
            visible: (0..states.len()).collect(),
            states,
            initial,
            successors,
            moves,
            often: Vec::new(),
        };
        for constraint in claim.fairness.iter() {
            let condition = match constraint {
                Constraint::Often(condition) => *condition,
                Constraint::Taken(steps) if steps.is_full() => ExprId::TRUE,
                Constraint::Taken(steps) if steps.is_clear() => ExprId::FALSE,
                _ => return None,
            };
            graph.often.push(graph.such_that(|state| evaluator.holds(condition, &graph.states[state])));
        }
        if model.dead_ends != DeadEnds::EndPath {
            graph.visible = graph.staying_in(&graph.visible);
        }
        Some(graph)
    }

    /// Whether a modal formula holds in each initial state that counts.
    pub fn holds(&self, formula: &Formula) -> bool {
        self.visible.range(..self.initial).copied().collect::<Set>().is_subset(&self.label(formula))
    }

    /// The delay that the goal asks for, if it is defined.
    pub fn delay(&self, goal: &Goal) -> Option<Delay> {
        let Goal::Delay { extreme, from, to } = goal else { return None };
        let mut layer = Some(self.label(from)).filter(|starts| !starts.is_empty())?;
        let ends = Some(self.label(to)).filter(|ends| *extreme == Extreme::Least || !ends.is_empty())?;
        for steps in 0..=self.states.len() as u64 {
            if if *extreme == Extreme::Least { !layer.is_disjoint(&ends) } else { layer.is_subset(&ends) } {
                return Some(Delay::Steps(steps));
            }
            layer = &(&layer - &ends).into_iter().flat_map(|state| self.successors[state].clone()).collect::<Set>()
                & &self.visible;
        }
        Some(Delay::Infinite)
    }

    fn such_that(&self, is_in: impl Fn(usize) -> bool) -> Set {
        self.visible.iter().copied().filter(|&state| is_in(state)).collect()
    }

    fn staying_in(&self, set: &Set) -> Set {
        fair_weak_until(&|set| before(&self.successors, set), set, &Set::new(), &self.often)
    }

    fn label(&self, formula: &Formula) -> Set {
        if let Some(condition) = formula.state {
            return self.such_that(|state| Evaluator::new(self.model).holds(condition, &self.states[state]));
        }
        let all = &self.visible;
        if let Shape::Modal(quantifier @ (Modality::AllPaths | Modality::SomePath), path) = &formula.shape {
            return if *quantifier == Modality::SomePath {
                self.some_path(&path[0], true)
            } else {
                all - &self.some_path(&path[0], false)
            };
        }
        let parts = Vec::from_iter(formula.parts().into_iter().map(|part| self.label(part)));
        let first = &parts[0];
        let last = &parts[parts.len() - 1];
        let next = |set: &Set| all & &before(&self.successors, set);
        let until = |through: &Set, goal: &Set| fixpoint(Set::new(), |near| goal | &(through & &next(near)));
        match &formula.shape {
            Shape::Ctl(Ctl::EX, _) => next(last),
            Shape::Ctl(Ctl::AX, _) => all - &next(&(all - last)),
            Shape::Ctl(Ctl::EF, _) => until(all, last),
            Shape::Ctl(Ctl::AG, _) => all - &until(all, &(all - last)),
            Shape::Ctl(Ctl::EG, _) => self.staying_in(last),
            Shape::Ctl(Ctl::AF, _) => all - &self.staying_in(&(all - last)),
            Shape::Modal(Modality::Knowledge { observers, is_common }, _) => {
                let are_alike = |a: usize, b: usize, observer: &[usize]| {
                    observer
                        .iter()
                        .flat_map(|&agent| &self.model.agents[agent].view)
                        .all(|&var| self.states[a][var] == self.states[b][var])
                };
                let known = |set: &Set| {
                    let others = all - set;
                    self.such_that(|state| {
                        !others.iter().any(|&other| observers.iter().any(|observer| are_alike(state, other, observer)))
                    })
                };
                if *is_common { fixpoint(all.clone(), |common| known(&(last & common))) } else { known(last) }
            }
            Shape::Modal(Modality::Strategy(coalition, operator), _) => {
                self.enforceable(coalition, *operator, first, last)
            }
            shape => self
                .such_that(|state| connective(shape, &Vec::from_iter(parts.iter().map(|part| part.contains(&state))))),
        }
    }

    /// The states in which the coalition has enabled actions with which every move to a visible state is into `set`.
    fn controllable(&self, coalition: &[usize], set: &Set) -> Set {
        self.such_that(|state| {
            let holds = |&condition| Evaluator::new(self.model).holds(condition, &self.states[state]);
            let mut choices = vec![Vec::new()];
            for (member, actions) in
                coalition.iter().filter_map(|&member| Some((member, self.model.agents[member].actions.as_ref()?)))
            {
                let enabled = (0..).zip(&actions.enabled).filter(|(_, condition)| holds(condition));
                choices = enabled
                    .flat_map(|(action, _)| {
                        choices.iter().map(move |others| [&others[..], &[(member, action)]].concat())
                    })
                    .collect();
            }
            let is_safe = |choice: &Vec<(usize, i64)>| {
                let mut outcomes = self.moves[state]
                    .iter()
                    .filter(|(taken, _)| choice.iter().all(|(member, action)| taken[member] == *action));
                outcomes.all(|(_, to)| set.contains(to) || !self.visible.contains(to))
            };
            self.model.agents.iter().all(|agent| holds(&agent.can_act)) && choices.iter().any(is_safe)
        })
    }

    fn enforceable(&self, coalition: &[usize], operator: Ltl, first: &Set, last: &Set) -> Set {
        let all = &self.visible;
        let first = if operator == Ltl::Until { first } else { all };
        let unavoidable = |set: &Set| all - &self.controllable(coalition, &(all - set));
        let fair = if self.often.is_empty() {
            all.clone()
        } else {
            fair_weak_until(&unavoidable, all, &Set::new(), &self.often)
        };
        match operator {
            Ltl::Next => self.controllable(coalition, &(last | &(all - &fair))),
            Ltl::Always => fixpoint(all.clone(), |kept| last & &self.controllable(coalition, kept)),
            _ if self.often.is_empty() && last.is_empty() => Set::new(),
            _ if self.often.is_empty() => {
                fixpoint(Set::new(), |near| last | &(first & &self.controllable(coalition, near)))
            }
            _ => all - &fair_weak_until(&unavoidable, &(all - last), &(&(&fair - last) - first), &self.often),
        }
    }

    /// The states that start a fair path on which the formula has this truth value, by a tableau: a node is a state with
    /// a guess, for each temporal subformula, of what has to be true from the next state on.
    fn some_path(&self, formula: &Formula, truth: bool) -> Set {
        let mut tableau = Tableau::default();
        tableau.collect(self, formula);
        let guesses = 1 << tableau.temporal.len();
        let nodes =
            Vec::from_iter(self.visible.iter().flat_map(|&state| (0..guesses).map(move |guess| (state, guess))));
        let such_that = |is_in: &dyn Fn((usize, usize)) -> bool| {
            Set::from_iter((0..nodes.len()).filter(|&node| is_in(nodes[node])))
        };
        // What the guess before a node has to be.
        let promise = |node| {
            let is_kept = |part: &&Formula| {
                tableau.holds(if let Shape::Ltl(Ltl::Next, _) = part.shape { part.parts()[0] } else { part }, node)
            };
            tableau.temporal.iter().rev().fold(0, |bits, part| 2 * bits + usize::from(is_kept(part)))
        };
        let promises = Vec::from_iter(nodes.iter().map(|&node| promise(node)));
        let pre = |set: &Set| {
            let targets = BTreeSet::from_iter(set.iter().map(|&node| (nodes[node].0, promises[node])));
            such_that(&|(state, guess)| self.successors[state].iter().any(|&to| targets.contains(&(to, guess))))
        };
        let mut often = Vec::from_iter(self.often.iter().map(|set| such_that(&|(state, _)| set.contains(&state))));
        for part in tableau.temporal.iter().filter(|part| !matches!(part.shape, Shape::Ltl(Ltl::Next, _))) {
            let pending = !matches!(part.shape, Shape::Ltl(Ltl::Always, _));
            let last = part.parts().pop().unwrap();
            often.push(such_that(&|node| tableau.holds(part, node) != pending || tableau.holds(last, node) == pending));
        }
        let fair = fair_weak_until(&pre, &such_that(&|_| true), &Set::new(), &often);
        fair.into_iter()
            .map(|node| nodes[node])
            .filter(|&node| tableau.holds(formula, node) == truth)
            .map(|(state, _)| state)
            .collect()
    }
}

fn connective(shape: &Shape, parts: &[bool]) -> bool {
    match shape {
        Shape::Not(_) => !parts[0],
        Shape::And(_) => !parts.contains(&false),
        Shape::Or(_) => parts.contains(&true),
        Shape::Implies(..) => !parts[0] || parts[1],
        _ => panic!("the generators write no {shape:?}"),
    }
}

#[derive(Default)]
struct Tableau<'f> {
    temporal: Vec<&'f Formula>,
    leaves: BTreeMap<*const Formula, Set>,
}

impl<'f> Tableau<'f> {
    fn collect(&mut self, graph: &Graph, formula: &'f Formula) {
        if formula.state.is_some() || matches!(formula.shape, Shape::Modal(..)) {
            self.leaves.insert(formula, graph.label(formula));
            return;
        }
        self.temporal.extend(matches!(formula.shape, Shape::Ltl(..)).then_some(formula));
        formula.parts().into_iter().for_each(|part| self.collect(graph, part));
    }

    fn holds(&self, formula: &Formula, node @ (state, guess): (usize, usize)) -> bool {
        if let Some(states) = self.leaves.get(&std::ptr::from_ref(formula)) {
            return states.contains(&state);
        }
        let parts = Vec::from_iter(formula.parts().into_iter().map(|part| self.holds(part, node)));
        let later =
            self.temporal.iter().position(|&part| std::ptr::eq(part, formula)).is_some_and(|bit| guess >> bit & 1 == 1);
        match &formula.shape {
            Shape::Ltl(Ltl::Next, _) => later,
            Shape::Ltl(Ltl::Eventually, _) => parts[0] || later,
            Shape::Ltl(Ltl::Always, _) => parts[0] && later,
            Shape::Ltl(Ltl::Until, _) => parts[1] || parts[0] && later,
            shape => connective(shape, &parts),
        }
    }
}
