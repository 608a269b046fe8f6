//! Four deductive proof rules, for `EU`, its dual, fair `EG` and fair `AF`. Given a witness, such as an inductive
//! invariant or a ranking function, each needs to look at single transitions only, and computes no fixpoint.
//!
//! Each returns a set of states where its property is certainly true. A poor witness gives a smaller set or a
//! rejection.

use super::diagram::{ALL, Function, NONE};
use super::space::{Graph, Rule, Space};
use super::{Obligation, Rejection};
use downbeat_core::certificate::Witness;
use downbeat_core::model::Constraint;

/// The set of states for which a property was proved, or the obligation that fails.
pub type Proved = Result<Function, Rejection>;

/// A request for a witness. The checker answers with a certificate's next one, and the prover searches for the best.
pub enum WitnessRequest<'n> {
    /// Asks for a ranking function that some move lowers until the goal is reached.
    Progress {
        /// The transitions that may be taken.
        rules: &'n [Rule],
        /// The states that a path may pass before the goal.
        through: Function,
        /// The states to reach.
        goal: Function,
    },
    /// Asks for a subset of `safe` that moves leave only from `stop`.
    InductiveInvariant {
        /// The transitions that the set has to be closed under.
        rules: &'n [Rule],
        /// The states whose successors do not matter.
        stop: Function,
        /// The states that the set has to stay within.
        safe: Function,
    },
    /// Asks for a recurrent set, the *core*, inside which every fairness constraint can always be met again.
    FairRecurrentSet {
        /// The graph that the set has to be part of.
        graph: &'n Graph,
        /// The fairness constraints.
        constraints: &'n [Constraint],
    },
    /// Asks for a set that moves leave only from `stop`, and whose other states have no fair cycle.
    FairTermination {
        /// The states that every fair path has to reach.
        stop: Function,
        /// The fairness constraints.
        constraints: &'n [Constraint],
    },
    /// Asks for an order or a cut, which removes moves or states that are on no fair cycle.
    Stage {
        /// What is left of the graph after the earlier stages.
        graph: &'n Graph,
        /// The fairness constraints, which a cut refers to by index.
        constraints: &'n [Constraint],
    },
}

/// A supplier of witnesses. It is not trusted, since every witness is checked.
pub type Source<'s> = &'s mut dyn FnMut(&mut Space, WitnessRequest) -> Result<Witness<Function>, Rejection>;

/// The proof rules, over one state space and one supplier of witnesses.
pub struct Lemmas<'s, 'a> {
    /// The encoded model.
    pub space: &'s mut Space<'a>,
    /// Where the witnesses come from.
    pub source: Source<'s>,
}

impl Lemmas<'_, '_> {
    /// Asks for a witness that has to be a set. Any weights on it are dropped.
    fn set(&mut self, request: WitnessRequest) -> Proved {
        match (self.source)(self.space, request)? {
            Witness::Set(set) => Ok(self.space.at_most(set, i64::MAX)?),
            _ => Err(Obligation::Witnesses.fails("")),
        }
    }

    fn require_within(&mut self, obligation: Obligation, part: Function, whole: Function) -> Result<(), Rejection> {
        obligation.require(self.space.without(part, whole)? == NONE, "")
    }

    /// Checks that no move leaves the set except from `stop`, and returns the set without `stop`.
    fn require_closed(&mut self, rules: &[Rule], set: Function, stop: Function) -> Proved {
        let inner = self.space.without(set, stop)?;
        let outside = self.space.without(ALL, set)?;
        self.space.crossing(rules, inner, outside)?.map_or(Ok(inner), |step| Err(Obligation::Closed.fails(step)))
    }

    /// Proves `E[through U goal]` over these rules by a ranking function, and returns the states that have a rank.
    pub fn prove_eu(&mut self, rules: &[Rule], through: Function, goal: Function) -> Proved {
        let Witness::Rank(rank) = (self.source)(self.space, WitnessRequest::Progress { rules, through, goal })? else {
            return Err(Obligation::Witnesses.fails(""));
        };
        let ranked = self.space.at_most(rank, i64::MAX)?;
        let descending = self.space.pre_image(rules, rank, rank, -1)?;
        let short_of_goal = self.space.without(ranked, goal)?;
        let advancing = self.space.add(descending, through)?;
        self.require_within(Obligation::Progress, short_of_goal, advancing).map(|()| ranked)
    }

    /// Proves by an inductive invariant that every path by these rules stays in `safe`, up to and including its first
    /// state in `stop`. Returns the invariant.
    pub fn prove_invariant(&mut self, rules: &[Rule], stop: Function, safe: Function) -> Proved {
        let set = self.set(WitnessRequest::InductiveInvariant { rules, stop, safe })?;
        self.require_within(Obligation::Safe, set, safe)?;
        self.require_closed(rules, set, stop).map(|_| set)
    }

    /// Proves that a fair path stays in the graph (fair `EG`), and returns the states where it is proved.
    ///
    /// The witness is a core in which each constraint can be met from every state where it applies. A path can then go
    /// to a bottom SCC of the core and tour all of it forever, which is fair.
    pub fn prove_fair_eg(&mut self, graph: Graph, constraints: &[Constraint]) -> Proved {
        let core = self.set(WitnessRequest::FairRecurrentSet { graph: &graph, constraints })?;
        self.require_within(Obligation::Safe, core, graph.states)?;
        for constraint in constraints {
            let applicable = self.space.where_applies(constraint, core)?;
            let mut met = self.space.where_met(constraint, &graph.rules, core)?;
            // A ranking function is needed only if some state does not meet the constraint at once.
            if self.space.without(applicable, met)? != NONE {
                met = self.prove_eu(&graph.rules, core, met)?;
            }
            self.require_within(Obligation::Fair, applicable, met)?;
        }
        if core == graph.states { Ok(core) } else { self.prove_eu(&graph.rules, graph.states, core) }
    }

    /// Proves fair `AF stop`, and returns the states where it is proved: a set that moves leave only from `stop`, and
    /// that has no fair cycle outside `stop`.
    pub fn prove_fair_af(&mut self, stop: Function, constraints: &[Constraint]) -> Proved {
        let set = self.set(WitnessRequest::FairTermination { stop, constraints })?;
        let rules = self.space.rules.clone();
        let states = self.require_closed(&rules, set, stop)?;
        self.require_no_fair_cycle(Graph { states, rules }, constraints).map(|()| set)
    }

    /// Proves that the graph has no fair cycle, by stages that each preserve all fair cycles until no state is left.
    pub fn require_no_fair_cycle(&mut self, mut graph: Graph, constraints: &[Constraint]) -> Result<(), Rejection> {
        while graph.states != NONE {
            match (self.source)(self.space, WitnessRequest::Stage { graph: &graph, constraints })? {
                Witness::Order { digit, ranks } => graph.rules = self.apply_order(&graph, digit, &ranks)?,
                Witness::Cut { duty: index, kept } => {
                    graph.states = self.cut(&graph, Obligation::Witnesses.found(constraints.get(index), "")?, kept)?
                }
                _ => return Err(Obligation::Witnesses.fails("")),
            }
        }
        Ok(())
    }

    /// Checks that no move in the graph raises the digit's rank. Returns the moves that keep it, since one that lowers
    /// it is then on no cycle.
    fn apply_order(&mut self, graph: &Graph, digit: usize, ranks: &[u8]) -> Result<Vec<Rule>, Rejection> {
        let digit = digit.saturating_add(self.space.encoding.first_digit);
        let mut rules = Vec::new();
        Obligation::Witnesses.require(self.space.arities.get(digit) == Some(&ranks.len()), "")?;
        for (step, moves) in &graph.rules {
            let [_, keeping, rising] = self.space.by_trend(moves, digit, ranks)?;
            if let Some(step) = self.space.crossing(&[(*step, rising)], graph.states, graph.states)? {
                return Err(Obligation::Order.fails(step));
            }
            rules.extend((keeping.relation != NONE).then_some((*step, keeping)));
        }
        Ok(rules)
    }

    /// Checks a cut, and returns the graph's states without those that it shows to be on no fair cycle.
    fn cut(&mut self, graph: &Graph, constraint: &Constraint, kept: Function) -> Proved {
        let rest = self.space.without(graph.states, kept)?;
        let kept = self.space.without(graph.states, rest)?;
        // If the border is crossed in one direction at most, each cycle lies wholly on one side.
        if self.space.crossing(&graph.rules, rest, kept)?.is_some()
            && let Some(step) = self.space.crossing(&graph.rules, kept, rest)?
        {
            return Err(Obligation::Border.fails(step));
        }
        // No cycle in `rest` meets the constraint, so no fair one passes a state there in which it applies.
        Obligation::Unmet.require(self.space.where_met(constraint, &graph.rules, rest)? == NONE, "")?;
        let applicable = self.space.where_applies(constraint, rest)?;
        Ok(self.space.without(graph.states, applicable)?)
    }
}
