//! The verdicts that the manual gives the claims of a random spec.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use downbeat::check::Verdict;

use super::graph::{Edge, Graph, Obligation, StateSet, backward_reach};
use super::interpret::{Fault, Frame, State, System};
use super::tree::{Binder, Body, Calm, Claim, Expr, Spec};
use super::values::Value;

pub struct Expected {
    /// The reachable states in breadth-first order, or why `in_range` fails.
    pub states: Result<Vec<State>, Fault>,
    pub claims: BTreeMap<String, Answer>,
    pub reaches_bound: bool,
    pub stops_clock: bool,
}

#[derive(Clone, Copy)]
pub struct Answer {
    pub verdict: Verdict,
    /// Whether the manual also allows `unknown`.
    pub may_be_unknown: bool,
    /// The length of a shortest trace, where one is promised.
    pub steps: Option<usize>,
}

impl Answer {
    fn new(verdict: impl Into<Verdict>) -> Self {
        Answer { verdict: verdict.into(), may_be_unknown: false, steps: None }
    }
}

/// Gives none for a system that is too large.
pub fn decide(spec: &Spec) -> Option<Expected> {
    let system = System::new(&spec.constants, &spec.system);
    let mut names = vec!["no_deadlock".to_owned()];
    for scope in &system.scopes {
        names.extend(scope.body.claims.iter().map(|(name, _)| format!("{}{name}", scope.prefix)));
        names.extend((!scope.body.assumptions.is_empty()).then(|| "assumptions_possible".into()));
    }
    let decided = Graph::explore(&system).transpose()?.and_then(|graph| Oracle { system: &system, graph }.decide());
    let mut expected = decided.unwrap_or_else(|fault| Expected {
        states: Err(fault),
        claims: BTreeMap::new(),
        reaches_bound: false,
        stops_clock: false,
    });
    expected.claims.insert("in_range".into(), Answer::new(expected.states.is_ok()));
    for name in names {
        expected.claims.entry(name).or_insert(Answer::new(Verdict::Unknown));
    }
    (!system.is_too_wide.get()).then_some(expected)
}

struct Oracle<'a> {
    system: &'a System<'a>,
    graph: Graph,
}

impl<'a> Oracle<'a> {
    /// Leaves out the claims that rest on a premise which fails.
    fn decide(mut self) -> Result<Expected, Fault> {
        let has_assumptions = self.add_assumptions()?;
        let mut claims = BTreeMap::from([("no_deadlock".to_owned(), self.no_deadlock()?)]);
        for (number, scope) in self.system.scopes.iter().enumerate() {
            for (name, claim) in &scope.body.claims {
                claims.insert(format!("{}{name}", scope.prefix), self.answer(&self.frame(number), claim)?);
            }
        }
        if has_assumptions {
            let possible = self.everywhere(&self.graph.fair_paths(&self.graph.edges, |_| true));
            claims.retain(|_, _| possible.verdict == Verdict::Holds);
            claims.insert("assumptions_possible".into(), possible);
        }
        let reaches_bound = self.reaches_bound();
        let stops_clock = self.stops_clock();
        Ok(Expected { states: Ok(self.graph.states), claims, reaches_bound, stops_clock })
    }

    fn frame(&self, scope: usize) -> Frame<'a> {
        self.system.frame(scope, &self.graph.states[0])
    }

    fn in_each_state<T>(
        &self,
        frame: &Frame<'a>,
        evaluate: impl Fn(Frame<'a>) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        self.graph.states.iter().map(|state| evaluate(frame.at(state))).collect()
    }

    fn truth(&self, frame: &Frame<'a>, condition: &'a Expr) -> Result<StateSet, Fault> {
        self.in_each_state(frame, |own| own.holds(condition))
    }

    /// For each value that a binder ever has: the states in which it has it, and those in which `condition` is true.
    fn cases(
        &self,
        frame: &Frame<'a>,
        binder: &'a Binder,
        condition: &'a Expr,
    ) -> Result<Vec<(StateSet, StateSet)>, Fault> {
        let bound = self.in_each_state(frame, |own| own.qualifying(binder))?;
        let values: BTreeSet<&Value> = bound.iter().flatten().collect();
        let case = |value: &Value| {
            let truth = self.truth(&frame.with(&binder.name, value.clone()), condition)?;
            Ok((bound.iter().map(|own| own.contains(value)).collect(), truth))
        };
        values.into_iter().map(case).collect()
    }

    /// Gives whether there are any.
    fn add_assumptions(&mut self) -> Result<bool, Fault> {
        for (number, scope) in self.system.scopes.iter().enumerate() {
            for (binder, condition) in &scope.body.assumptions {
                for (bound, truth) in self.cases(&self.frame(number), binder, condition)? {
                    let met = bound.iter().zip(truth).map(|(is_bound, is_true)| !is_bound || is_true).collect();
                    self.graph.obligations.push(Obligation::often(met, Vec::new()));
                }
            }
        }
        Ok(self.system.scopes.iter().any(|scope| !scope.body.assumptions.is_empty()))
    }

    fn everywhere(&self, good: &StateSet) -> Answer {
        let steps = good.iter().position(|is_good| !is_good).map(|state| self.graph.depths[state]);
        Answer { steps, ..Answer::new(steps.is_none()) }
    }

    fn no_deadlock(&self) -> Result<Answer, Fault> {
        let mut good = self.graph.sources(&self.graph.edges, |edge| edge.from != edge.to);
        let mut excuses = vec![self.graph.at_bound.clone()];
        for (number, scope) in self.system.scopes.iter().enumerate() {
            excuses.extend(scope.body.resting.as_ref().map(|own| self.truth(&self.frame(number), own)).transpose()?);
        }
        for (state, is_good) in good.iter_mut().enumerate() {
            *is_good |= excuses.iter().any(|excuse| excuse[state]);
        }
        Ok(self.everywhere(&good))
    }

    fn reaches_bound(&self) -> bool {
        self.graph.at_bound.contains(&true)
    }

    /// Whether there is a state from which actions alone cannot bring the prompt ones to an end.
    fn stops_clock(&self) -> bool {
        let free = self.graph.states.iter().map(|state| !self.system.is_prompted(state)).collect();
        backward_reach(free, &self.graph.calm_edges(&[])).contains(&false)
    }

    /// The answer for a claim that may hold only because paths are missing: they are cut, or the clock has stopped.
    fn on_fair_paths(&self, holds: bool) -> Answer {
        match holds {
            true if self.stops_clock() => Answer::new(Verdict::Unknown),
            _ => Answer { may_be_unknown: holds && self.reaches_bound(), ..Answer::new(holds) },
        }
    }

    fn answer(&self, frame: &Frame<'a>, claim: &'a Claim) -> Result<Answer, Fault> {
        let graph = &self.graph;
        Ok(match claim {
            Claim::Invariant(condition) => self.everywhere(&self.truth(frame, condition)?),
            Claim::After(steps, condition) => {
                let instances = frame.select(std::slice::from_ref(steps))?;
                let mut holds = true;
                for edge in graph.edges_where(|edge| edge.is_by(&instances)) {
                    holds &= frame.at(&graph.states[edge.from]).stepped_to(&graph.states[edge.to]).holds(condition)?;
                }
                Answer::new(holds)
            }
            Claim::Reachable(goal) => {
                let steps = self.truth(frame, goal)?.iter().position(|&is_goal| is_goal).map(|own| graph.depths[own]);
                Answer { steps, ..Answer::new(steps.is_some()) }
            }
            Claim::Recoverable(goal, despite) => {
                self.everywhere(&backward_reach(self.truth(frame, goal)?, &graph.calm_edges(&frame.select(despite)?)))
            }
            Claim::Settles(calm, despite) => self.settles(frame, calm, &graph.calm_edges(&frame.select(despite)?))?,
            Claim::AlwaysPossible(goal) => {
                let holds = !backward_reach(self.truth(frame, goal)?, &graph.edges).contains(&false);
                Answer::new(holds)
            }
            Claim::Response { binder, goal, .. } => {
                let is_answered = |(asked, answered): &(StateSet, StateSet)| {
                    let waiting = graph.fair_paths(&graph.edges_where(|edge| !answered[edge.from]), |_| true);
                    !asked.iter().zip(waiting).any(|(&is_asked, can_wait)| is_asked && can_wait)
                };
                let cases = self.cases(frame, binder, goal)?;
                // A claim that never waits holds on any paths, but the product need not see that.
                let never_waits =
                    cases.iter().all(|(asked, answered)| asked.iter().zip(answered).all(|(a, b)| !a || *b));
                if never_waits {
                    return Ok(Answer {
                        may_be_unknown: self.stops_clock() || self.reaches_bound(),
                        ..Answer::new(true)
                    });
                }
                self.on_fair_paths(cases.iter().all(is_answered))
            }
            Claim::Refines(other, mapping) => Answer::new(self.refines(frame, other, mapping)?),
        })
    }

    fn settles(&self, frame: &Frame<'a>, calm: &'a Calm, edges: &[Edge]) -> Result<Answer, Fault> {
        let restless = match calm {
            Calm::True(goal) => {
                let truth = self.truth(frame, goal)?;
                self.graph.fair_paths(edges, |edge| !truth[edge.from])
            }
            Calm::Unchanged(value) => {
                let values = self.in_each_state(frame, |own| own.value(value))?;
                self.graph.fair_paths(edges, |edge| values[edge.from] != values[edge.to])
            }
            Calm::Never(steps) => {
                let instances = frame.select(std::slice::from_ref(steps))?;
                self.graph.fair_paths(edges, |edge| edge.is_by(&instances))
            }
        };
        if self.reaches_bound() && !self.graph.fair_paths(edges, |_| true).contains(&true) {
            return Ok(Answer::new(Verdict::Unknown));
        }
        Ok(Answer { may_be_unknown: false, ..self.on_fair_paths(!restless.contains(&true)) })
    }

    fn refines(&self, frame: &Frame<'a>, other: &'a Body, mapping: &'a [Expr]) -> Result<bool, Fault> {
        let images = self.in_each_state(frame, |own| {
            let values = other.variables.iter().zip(mapping).map(|(given, it)| own.value(it)?.within(&given.domain));
            values.collect::<Result<_, _>>().map(Rc::new)
        })?;
        let other = System::new(self.system.constants, other);
        let starts = other.initial_states();
        let moves: BTreeSet<_> = self.graph.edges.iter().map(|edge| (&images[edge.from], &images[edge.to])).collect();
        let is_allowed = |(from, to): (&State, &State)| {
            from == to || other.instances.iter().any(|instance| other.run(instance, from).successors.contains(to))
        };
        let starts_there =
            images.iter().zip(&self.graph.depths).all(|(image, &depth)| depth > 0 || starts.contains(image));
        let refines = starts_there && moves.into_iter().all(is_allowed);
        self.system.is_too_wide.update(|is_too_wide| is_too_wide || other.is_too_wide.get());
        Ok(refines)
    }
}
