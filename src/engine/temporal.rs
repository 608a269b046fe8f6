//! Decides the claims about paths (liveness, recoverability, delays, and temporal and modal formulas) on the [`Space`] of either engine.

use std::sync::Arc;

use super::space::Space;
use super::{ctl, ltl};
use crate::budget::Stop;
use crate::model::{Answer, Claim, Constraint, DeadEnds, Formula, Goal, Modality, Model, Shape, Trace};

/// Returns the states in which a fair path starts, which is `EG true` under fairness.
pub fn fair_states<S: Space>(space: &mut S, model: &Model, fairness: &[Constraint]) -> Result<S::Set, Stop> {
    let everything = space.everything();
    if model.is_always_fair(fairness) {
        return Ok(everything);
    }
    // With no constraint and no dead end, every state starts an infinite path, and no cycle has to be found.
    if fairness.is_empty()
        && space.pre_image(&everything, &everything).and_then(|moving| space.is_subset(&everything, &moving))?
    {
        return Ok(everything);
    }
    let core = space.fair_core(&everything, &model.all_steps(), fairness)?;
    space.backward_reach(&everything, &core, &model.all_steps())
}

/// Decides the temporal claims of one model. It caches what they share, and what a second attempt at a paused claim can
/// reuse.
pub struct Temporal<'a, Set> {
    model: &'a Model,
    /// The fairness constraints that were last asked about, and their fair states.
    fair: Option<(&'a [Constraint], Set)>,
    /// The automata of each LTL claim, keyed by the claim's address.
    automata: hashbrown::HashMap<usize, ltl::Automata>,
    /// The labels of each CTL claim that was paused, keyed likewise.
    labels: hashbrown::HashMap<usize, ctl::Labels<Set>>,
}

impl<'a, Set: Clone> Temporal<'a, Set> {
    pub fn new(model: &'a Model) -> Self {
        Temporal { model, fair: None, automata: Default::default(), labels: Default::default() }
    }

    /// Returns [`fair_states`], from the cache if these are the same constraints as last time.
    fn fair(&mut self, space: &mut impl Space<Set = Set>, fairness: &'a [Constraint]) -> Result<Set, Stop> {
        match &self.fair {
            Some((known, fair)) if std::ptr::eq(*known, fairness) => Ok(fair.clone()),
            _ => Ok(self.fair.insert((fairness, fair_states(space, self.model, fairness)?)).1.clone()),
        }
    }

    /// Looks for a fair lasso that refutes the claim, in a space that may be only a part of the model's.
    pub fn refute(&mut self, part: &mut impl Space<Set = Set>, claim: &'a Claim) -> Result<Option<Trace>, Stop> {
        let answer = match &claim.goal {
            Goal::Settles { .. } => self.decide(part, claim)?,
            Goal::Ltl(formula) => self.decide_ltl(part, claim, formula)?,
            _ => return Ok(None),
        };
        Ok(answer.trace)
    }

    fn decide_ltl(&mut self, space: &mut impl Space, claim: &Claim, formula: &Formula) -> Result<Answer, Stop> {
        let automata = self.automata.entry(std::ptr::from_ref(claim).addr()).or_default();
        ltl::decide(space, &claim.fairness, formula, automata)
    }

    /// Decides a claim about paths. Safety claims are not accepted, since each engine decides those itself.
    pub fn decide(&mut self, space: &mut impl Space<Set = Set>, claim: &'a Claim) -> Result<Answer, Stop> {
        let everything = space.everything();
        match &claim.goal {
            Goal::FairPathsExist => {
                let fair = self.fair(space, &claim.fairness)?;
                holds_everywhere(space, &fair)
            }
            Goal::Recoverable { target, using } => {
                let target = space.satisfying(*target, &everything)?;
                let recovering = space.backward_reach(&everything, &target, using)?;
                holds_everywhere(space, &recovering)
            }
            Goal::Settles { using, restless } => {
                // A counterexample is a fair cycle that also meets `restless`, so that becomes one more constraint.
                let constraints: Vec<Constraint> = restless.iter().chain(claim.fairness.iter()).cloned().collect();
                let core = space.some_fair_core(using, &constraints)?;
                let mut answer = space.not(&core).and_then(|outside_core| holds_everywhere(space, &outside_core))?;
                if let Some(trace) = &mut answer.trace {
                    trace.append(space.fair_loop(trace.last(), &core, using, &constraints)?);
                }
                Ok(answer)
            }
            Goal::SettlesWhereExcluded { using, restless } => {
                // Find the states that the assumptions exclude, which are those with no fair path of these steps. Then
                // look for a cycle among them with the assumptions dropped.
                let fair_cycles = space.fair_core(&everything, using, &claim.fairness)?;
                let admitted = space.backward_reach(&everything, &fair_cycles, using)?;
                let excluded = space.not(&admitted)?;
                let on_steps = claim.fairness.iter().filter(|constraint| !matches!(constraint, Constraint::Often(_)));
                let constraints: Vec<Constraint> = [restless].into_iter().chain(on_steps).cloned().collect();
                let hidden_cycles = space.fair_core(&excluded, using, &constraints)?;
                Ok(Answer::bare(space.is_empty(&hidden_cycles)))
            }
            Goal::Ctl(formula) | Goal::Modal(formula) => {
                // A path quantifier of CTL* is about infinite paths whatever a dead end means, as LTL is.
                if has_path_quantifier(formula) {
                    let fair = self.fair(space, &claim.fairness)?;
                    require_fair_start(space, &fair)?;
                }
                let visible = if self.model.dead_ends == DeadEnds::EndPath {
                    everything
                } else {
                    self.fair(space, &claim.fairness)?
                };
                require_fair_start(space, &visible)?;
                let key = std::ptr::from_ref(claim).addr();
                let mut labels = self.labels.remove(&key).unwrap_or_default();
                let answer = ctl::decide(space, self.model, &claim.fairness, visible, formula, &mut labels);
                if matches!(answer, Err(Stop::Paused)) {
                    self.labels.insert(key, labels);
                }
                answer
            }
            Goal::Ltl(formula) => {
                let fair = self.fair(space, &claim.fairness)?;
                require_fair_start(space, &fair)?;
                self.decide_ltl(space, claim, formula)
            }
            Goal::Delay { extreme, from, to } => {
                let fair = self.fair(space, &claim.fairness)?;
                let delay = ctl::delays::compute(space, self.model, &claim.fairness, fair, *extreme, [from, to])?;
                Ok(Answer { delay: Some(delay), ..Answer::bare(true) })
            }
            Goal::Unsupported(why) => Err(Stop::Undecidable(why)),
            _ => unreachable!("each engine decides safety claims by itself"),
        }
    }
}

fn has_path_quantifier(formula: &Arc<Formula>) -> bool {
    let mut pending = formula.modal_subformulas();
    while let Some(part) = pending.pop() {
        if let Shape::Modal(Modality::AllPaths | Modality::SomePath, _) = part.shape {
            return true;
        }
        pending.extend(part.parts().into_iter().flat_map(Formula::modal_subformulas));
    }
    false
}

/// Guards against vacuity: if no fair path starts in an initial state, any formula would be true.
fn require_fair_start<S: Space>(space: &mut S, fair: &S::Set) -> Result<(), Stop> {
    let starts = space.and(&space.initial(), fair)?;
    if space.is_empty(&starts) { Err(Stop::Undecidable("no fair path starts in an initial state")) } else { Ok(()) }
}

/// Decides whether every reachable state is in `good`. The counterexample is a path to one that is not.
fn holds_everywhere<S: Space>(space: &mut S, good: &S::Set) -> Result<Answer, Stop> {
    let bad = space.not(good)?;
    if space.is_empty(&bad) {
        return Ok(Answer::bare(true));
    }
    Ok(Answer::shown(false, space.path(&space.initial(), &space.everything(), &bad)?))
}
