//! Local model checking: CTL, invariants and reachability on the fly, on only the states that a formula asks for.
//!
//! It decides what a few paths can show, however large the model is, and it never counts the states.

mod distance;
mod fragment;
mod search;
mod terms;
mod witness;

use self::fragment::Fragment;
use self::search::{Facts, Searcher, Sighting, Strategy};
use self::terms::{Literal, Term, Terms};
use self::witness::Witness;
use super::expand::{Compiled, Pool};
use super::search::Search;
use crate::budget::{Budget, Stop};
use crate::engine::board::Board;
use crate::engine::ctl::explanation::refutation;
use crate::engine::{AFTER_FAULT, Effort, Findings, Method};
use crate::model::{Answer, Claim, Ctl, DeadEnds, Formula, Goal, Model, Role, Shape, Trace};

/// The strategies that the attempts at a claim take in turn.
const STRATEGIES: [Strategy; 4] = [
    Strategy { is_guided: true, nested_share: 8 },
    Strategy { is_guided: false, nested_share: 1024 },
    Strategy { is_guided: true, nested_share: 128 },
    Strategy { is_guided: false, nested_share: 16 },
];
/// A first attempt may expand about this many states.
const FIRST_STATES: u64 = 64;
/// A nested search may expand about this many states, whatever its share.
const NESTED_STATES: u64 = 2;
/// The allowance of an attempt grows by one part in this many from one round to the next.
const GROWTH_SHARE: u64 = 2;
/// A formula with more operators is left to the engines. Nested `<->` doubles their number at each level.
const MAX_UNFOLDED_SIZE: u64 = 10_000;
/// Marks a claim that the local search has not decided.
const UNDECIDED: Stop = Stop::Beyond("no local search decided it");

/// Decides what local searches can within `work`, in the units of the explicit engine. A first attempt may expand
/// about `first_states` states.
pub fn decide(model: &Model, claims: &[&Claim], budget: &Budget, first_states: u64, work: u64) -> Findings {
    let compiled = Compiled::new(model, budget);
    let pool = Pool::new(&compiled);
    let board = Board::new(claims.len());
    let mut run = LocalRun { allowance: first_states * state_work(model), ..LocalRun::new(&pool, claims, &board) };
    run.advance_by(work);
    run.findings()
}

/// Local searches for all the claims in rounds, which can be paused and resumed.
pub(in crate::engine) struct LocalRun<'a, 'b> {
    pool: &'a Pool<'a>,
    claims: &'a [&'a Claim],
    board: &'b Board,
    terms: Terms,
    /// Each claim that can be searched, with the term that is true in an initial state where its trace starts.
    targets: Vec<(usize, Literal)>,
    /// The states that have been searched, and what is known of them. Both are dropped when they take too much room.
    searched: Option<(Fragment<'a>, Facts)>,
    answers: Vec<Result<Answer, Stop>>,
    random: fastrand::Rng,
    /// The number of attempts so far, counting those that were skipped because their claim was decided.
    attempts: usize,
    /// The allowance of each attempt in this round.
    allowance: u64,
    work: u64,
    granted: u64,
}

impl<'a, 'b> LocalRun<'a, 'b> {
    pub(super) fn new(pool: &'a Pool<'a>, claims: &'a [&'a Claim], board: &'b Board) -> Self {
        let model = pool.compiled.model;
        let mut terms = Terms::new(model.dead_ends == DeadEnds::Ignored);
        let target = |(position, claim): (usize, &&Claim)| Some((position, target(model, claim, &mut terms)?));
        let targets = claims.iter().enumerate().filter_map(target).collect();
        LocalRun {
            pool,
            claims,
            board,
            terms,
            targets,
            searched: None,
            answers: vec![Err(UNDECIDED); claims.len()],
            random: fastrand::Rng::with_seed(0),
            attempts: 0,
            allowance: FIRST_STATES * state_work(model),
            work: 0,
            granted: 0,
        }
    }

    /// Returns the number of open claims that a local search might decide.
    pub fn open_claims(&self) -> usize {
        self.targets.iter().filter(|&&(claim, _)| self.board.is_open(claim)).count()
    }

    /// Returns the work so far.
    pub fn work(&self) -> u64 {
        self.work
    }

    /// Makes attempts until no claim is open, or `work` is spent. What the last attempt overdraws counts against the
    /// next call.
    pub fn advance_by(&mut self, work: u64) {
        self.granted = self.granted.saturating_add(work);
        while self.work < self.granted && self.open_claims() > 0 {
            let (round, turn) = (self.attempts / self.targets.len(), self.attempts % self.targets.len());
            let (claim, target) = self.targets[turn];
            if self.board.is_open(claim) {
                match self.attempt(self.claims[claim], target, STRATEGIES[round % STRATEGIES.len()]) {
                    Ok(None) | Err(Stop::Paused) => {}
                    Ok(Some(answer)) => {
                        self.board.record(claim, &answer);
                        self.answers[claim] = Ok(answer);
                    }
                    // The other engines report limits and faults.
                    Err(_) => return (self.targets, self.searched) = (Vec::new(), None),
                }
            }
            self.attempts += 1;
            if turn + 1 == self.targets.len() {
                self.allowance = self.allowance.saturating_add(self.allowance / GROWTH_SHARE);
            }
        }
    }

    /// Makes one attempt at a claim, and charges its work.
    fn attempt(&mut self, claim: &Claim, target: Literal, strategy: Strategy) -> Result<Option<Answer>, Stop> {
        let model = self.pool.compiled.model;
        self.work += state_work(model);
        self.searched.take_if(|(fragment, facts)| fragment.is_full() || facts.len() > search::MAX_FACTS);
        let (fragment, facts) = match &mut self.searched {
            Some(searched) => searched,
            empty => {
                let started = Search::start(self.pool, self.allowance).inspect_err(|_| self.work += self.allowance)?;
                let table = started.map_err(|_| UNDECIDED)?.table;
                empty.insert((Fragment::new(self.pool.compiled, table), Facts::new()))
            }
        };
        let mut searcher = Searcher {
            // The operators at the top of a formula have an allowance each, and a few of them have to get their turn.
            deadline: fragment.work.saturating_add(self.allowance.saturating_mul(4)),
            fragment,
            facts,
            terms: &self.terms,
            exprs: &model.exprs,
            strategy,
            random: &mut self.random,
            least_allowance: NESTED_STATES * state_work(model),
        };
        let answer = answer(&mut searcher, claim, target, self.allowance);
        self.work += std::mem::take(&mut fragment.work);
        if fragment.has_fault { Err(AFTER_FAULT) } else { answer }
    }

    /// Ends the run, and returns what it has found.
    pub fn findings(self) -> Findings {
        let effort = Effort { work: self.work, depth: None };
        Findings { effort, method: Method::Explicit, states: None, answers: self.answers }
    }
}

/// Estimates the work of expanding one state.
fn state_work(model: &Model) -> u64 {
    8 * (model.steps.len() as u64 + 16)
}

/// Returns the term that is true in an initial state exactly if a claim's trace starts there, or `None` if the claim is
/// beyond a local search. That knows no fairness, so it takes only formulas whose meaning does not depend on it.
fn target(model: &Model, claim: &Claim, terms: &mut Terms) -> Option<Literal> {
    match &claim.goal {
        _ if claim.role != Role::Stated => None,
        Goal::Invariant(condition) | Goal::Reachable(condition) => {
            let goal = terms.add(Term::Condition(*condition)).being(matches!(claim.goal, Goal::Reachable(_)));
            Some(terms.add(Term::Until { through: Literal::TRUE, goal }))
        }
        Goal::Ctl(formula)
            if claim.fairness.is_empty() || model.is_always_fair(&claim.fairness) && !has_infinite_path(formula) =>
        {
            let is_false = !terms.translate(formula);
            (terms.unfolded_size(is_false) <= MAX_UNFOLDED_SIZE).then(|| terms.all([is_false, terms.visible]))
        }
        _ => None,
    }
}

/// Returns whether one of the formula's operators speaks of a path that stays in a set forever.
fn has_infinite_path(formula: &Formula) -> bool {
    let mut seen = hashbrown::HashSet::new();
    let mut pending = vec![formula];
    while let Some(formula) = pending.pop() {
        match formula.shape {
            _ if !seen.insert(std::ptr::from_ref(formula)) => {}
            Shape::Ctl(Ctl::EG | Ctl::AF | Ctl::AU, _) => return true,
            _ => pending.extend(formula.parts().into_iter().map(|part| &**part)),
        }
    }
    false
}

/// Looks for an initial state in which `target` is true, and answers the claim if there is one or surely none.
fn answer(searcher: &mut Searcher, claim: &Claim, target: Literal, allowance: u64) -> Result<Option<Answer>, Stop> {
    let seeks_witness = matches!(claim.goal, Goal::Reachable(_));
    Ok(match (searcher.among_initial_states(target, allowance)?, &claim.goal) {
        (Sighting::Unknown, _) => None,
        (Sighting::In(position), Goal::Ctl(formula)) => {
            let mut answer = refutation(&mut Witness { searcher, position }, formula)?;
            answer.trace.iter_mut().for_each(|trace| trace.may_be_long = !trace.steps.is_empty());
            Some(answer)
        }
        (Sighting::In(position), _) => {
            let trace = Witness { searcher, position }.path_of(target);
            Some(Answer::shown(seeks_witness, Trace { may_be_long: !trace.steps.is_empty(), ..trace }))
        }
        // With no initial state that counts, any formula would be true. The other engines say so.
        (Sighting::Nowhere, Goal::Ctl(_)) => {
            let start = searcher.among_initial_states(searcher.terms.visible, allowance)?;
            matches!(start, Sighting::In(_)).then(|| Answer::bare(true))
        }
        (Sighting::Nowhere, _) => Some(Answer::bare(!seeks_witness)),
    })
}
