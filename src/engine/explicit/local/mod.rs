//! Local model checking: CTL, invariants and reachability on the fly, on only the states that a formula asks for.
//!
//! It decides what a few paths can show, however large the model is, and it never counts the states.

mod distance;
mod fragment;
mod search;
mod stubborn;
mod terms;
mod witness;

use indexmap::IndexMap;

use self::fragment::Fragment;
use self::search::{Facts, Searcher, Sighting, Strategy};
use self::stubborn::Interference;
use self::terms::{Literal, Term, Terms};
use self::witness::Witness;
use super::expand::{Compiled, Pool};
use super::search::Search;
use crate::budget::{Budget, Stop};
use crate::engine::board::{Board, Constancy};
use crate::engine::ctl::explanation::refutation;
use crate::engine::portfolio::{Engine, Status};
use crate::engine::{AFTER_FAULT, BadStart, Findings, Method};
use crate::model::{Answer, Claim, DeadEnds, ExprId, Goal, Model, Role, Trace};

/// The strategies that the attempts at a claim take in turn.
const STRATEGIES: [Strategy; 4] = [
    Strategy { is_guided: true, nested_share: 8, is_reduced: true },
    Strategy { is_guided: false, nested_share: 1024, is_reduced: true },
    Strategy { is_guided: true, nested_share: 128, is_reduced: false },
    Strategy { is_guided: false, nested_share: 16, is_reduced: false },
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
    let mut run = LocalRun { allowance: first_states * state_work(model), ..LocalRun::new(&pool, claims) };
    let mut findings = Findings::waiting(Method::Explicit, claims.len());
    run.advance_by(work, &Board::new(claims.len()), &mut findings);
    findings.give_up(&UNDECIDED);
    findings
}

/// Local searches for all the claims in rounds, which can be paused and resumed.
pub(in crate::engine) struct LocalRun<'a> {
    pool: &'a Pool<'a>,
    claims: &'a [&'a Claim],
    terms: Terms,
    /// Each claim that can be searched, with the term that is true in an initial state where its trace starts.
    targets: Vec<(usize, Literal)>,
    /// The states that have been searched, and what is known of them. Both are dropped when they take too much room.
    searched: Option<(Fragment<'a>, Facts)>,
    /// For each term that is a condition, whether it has been seen false, and whether true.
    sighted: Vec<[bool; 2]>,
    /// This is found when an attempt first needs it. Some models have none.
    interference: Option<Option<Interference<'a>>>,
    random: fastrand::Rng,
    /// The number of attempts so far, counting those that were skipped because their claim was decided.
    attempts: usize,
    /// The allowance of each attempt in this round.
    allowance: u64,
    work: u64,
    granted: u64,
}

impl<'a> LocalRun<'a> {
    pub(super) fn new(pool: &'a Pool<'a>, claims: &'a [&'a Claim]) -> Self {
        let model = pool.compiled.model;
        let mut terms = Terms::new(model.dead_ends == DeadEnds::Ignored);
        let target = |(position, claim): (usize, &&Claim)| Some((position, target(model, claim, &mut terms)?));
        let targets = claims.iter().enumerate().filter_map(target).collect();
        LocalRun {
            pool,
            claims,
            sighted: vec![[false; 2]; terms.len()],
            terms,
            targets,
            searched: None,
            interference: None,
            random: fastrand::Rng::with_seed(0),
            attempts: 0,
            allowance: FIRST_STATES * state_work(model),
            work: 0,
            granted: 0,
        }
    }

    /// Makes attempts until no claim is open, or `work` is spent. What the last attempt overdraws counts against the
    /// next call.
    fn advance_by(&mut self, work: u64, board: &Board, findings: &mut Findings) -> Status {
        self.granted = self.granted.saturating_add(work);
        let is_open = |claim: usize, findings: &Findings| board.is_open(claim) && findings.answers[claim].is_err();
        let mut open = self.targets.iter().filter(|&&(claim, _)| is_open(claim, findings)).count();
        while self.work < self.granted && open > 0 {
            let round = self.attempts / self.targets.len();
            let turn = self.attempts % self.targets.len();
            let (claim, target) = self.targets[turn];
            if is_open(claim, findings) {
                let attempt = self.attempt(self.claims[claim], target, STRATEGIES[round % STRATEGIES.len()]);
                findings.effort.work = self.work;
                match attempt {
                    Ok(None) | Err(Stop::Paused) => {}
                    Ok(Some(answer)) => {
                        findings.answers[claim] = Ok(answer);
                        open -= 1;
                    }
                    // The other engines report limits and faults.
                    Err(_) => return Status::Ended,
                }
            }
            self.attempts += 1;
            if turn + 1 == self.targets.len() {
                self.allowance = self.allowance.saturating_add(self.allowance / GROWTH_SHARE);
            }
        }
        if open == 0 { Status::Ended } else { Status::Paused }
    }

    /// Returns the conditions of the open CTL claims that have been seen with only one truth value.
    fn conjectures(&self, board: &Board) -> Vec<(Constancy, usize)> {
        let mut conjectures = IndexMap::<Constancy, usize>::new();
        let is_open = |claim: usize| board.is_open(claim) && matches!(self.claims[claim].goal, Goal::Ctl(_));
        for &(_, target) in self.targets.iter().filter(|&&(claim, _)| is_open(claim)) {
            let conjecture = |(term, condition): (u32, ExprId)| {
                let [was_false, was_true] = self.sighted[term as usize];
                (was_false != was_true).then_some(Constancy { condition, truth: was_true })
            };
            let of_claim = Vec::from_iter(self.terms.open_conditions(target).into_iter().filter_map(conjecture));
            for &constancy in &of_claim {
                let least = conjectures.entry(constancy).or_insert(usize::MAX);
                *least = of_claim.len().min(*least);
            }
        }
        conjectures.into_iter().collect()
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
        if strategy.is_reduced && self.interference.is_none() {
            let mut interference = Interference::new(model, self.pool.compiled.budget)?;
            self.work += interference.as_mut().map_or(0, |interference| std::mem::take(&mut interference.work));
            self.interference = Some(interference);
        }
        let mut searcher = Searcher {
            // The operators at the top of a formula have an allowance each, and a few of them have to get their turn.
            deadline: fragment.work.saturating_add(self.allowance.saturating_mul(4)),
            fragment,
            facts,
            terms: &self.terms,
            sighted: &mut self.sighted,
            model,
            interference: self.interference.as_mut().and_then(Option::as_mut).filter(|_| strategy.is_reduced),
            strategy,
            random: &mut self.random,
            least_allowance: NESTED_STATES * state_work(model),
        };
        let answer = answer(&mut searcher, claim, target, self.allowance);
        self.work += std::mem::take(&mut fragment.work);
        if fragment.has_fault { Err(AFTER_FAULT) } else { answer }
    }
}

impl Engine for LocalRun<'_> {
    fn method(&self) -> Method {
        Method::Explicit
    }

    fn open_claims(&self, board: &Board) -> usize {
        self.targets.iter().filter(|&&(claim, _)| board.is_open(claim)).count()
    }

    fn advance(&mut self, work: u64, board: &Board, findings: &mut Findings) -> Result<Status, BadStart> {
        self.terms.simplify(&board.lemmas.proved);
        let status = self.advance_by(work, board, findings);
        findings.lemmas.conjectured = if status == Status::Paused { self.conjectures(board) } else { Vec::new() };
        Ok(status)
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
            if claim.fairness.is_empty() || model.is_always_fair(&claim.fairness) && !formula.has_infinite_path() =>
        {
            let is_false = !terms.translate(formula);
            (terms.unfolded_size(is_false) <= MAX_UNFOLDED_SIZE).then(|| terms.all([is_false, terms.visible]))
        }
        _ => None,
    }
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
