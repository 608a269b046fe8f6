//! Holds the engines that decide only some claims, and the portfolio of all, against known verdicts.

use downbeat::budget::{Budget, Stop};
use downbeat::check::Verdict;
use downbeat::engine::auto::{self, Schedule};
use downbeat::engine::explicit::{self, local};
use downbeat::engine::symbolic::{Tuning, backward};
use downbeat::engine::{Findings, cone, sat};
use downbeat::model::{Claim, Goal, Model, Role, replay};

/// The claims of a model that are reported, with their right verdicts.
pub struct Known<'a> {
    pub model: &'a Model,
    pub claims: Vec<&'a Claim>,
    verdicts: &'a [Verdict],
    context: &'a str,
}

impl<'a> Known<'a> {
    pub fn new(model: &'a Model, verdicts: &'a [Verdict], context: &'a str) -> Self {
        let claims =
            Vec::from_iter(model.claims.iter().filter(|claim| !matches!(claim.role, Role::VacuityCheck { .. })));
        assert_eq!(claims.len(), verdicts.len(), "{context}");
        Known { model, claims, verdicts, context }
    }

    /// Returns the number of claims up to the first premise that fails. The rest have no verdict.
    fn meaningful(&self) -> usize {
        let fails = |(claim, verdict): (&&Claim, &Verdict)| claim.role == Role::Premise && *verdict == Verdict::Fails;
        self.claims.iter().zip(self.verdicts).position(fails).map_or(self.claims.len(), |premise| premise + 1)
    }

    /// Checks each answer and replays its trace. Returns the positions of the claims that have an answer.
    pub fn compare(&self, found: &Findings) -> Vec<usize> {
        let answers = found.answers.iter().take(self.meaningful()).enumerate();
        let decided = answers.filter_map(|(position, answer)| Some((position, answer.as_ref().ok()?)));
        let checked = decided.map(|(position, answer)| {
            let claim = self.claims[position];
            let context = format!("{:?} on {}: {}", found.method, claim.name, self.context);
            assert_eq!(Verdict::from(answer.holds), self.verdicts[position], "{context}");
            assert_eq!(replay(self.model, claim, answer, &Budget::default()), Ok(()), "{context}");
            position
        });
        checked.collect()
    }

    /// Returns how many claims local searches decide.
    pub fn compare_local(&self) -> usize {
        // A start of a few states' work leaves most searches undecided, which is where a third truth value can go
        // wrong.
        let decided = [1, 3, 64].map(|first_states| {
            self.compare(&local::decide(self.model, &self.claims, &Budget::default(), first_states, 2_000_000)).len()
        });
        decided[0]
    }

    /// Returns how many claims IC3 decides. With its usual thresholds the SAT engine has to decide every safety claim,
    /// unless it cannot tell where a step is disabled.
    pub fn compare_sat(&self) -> usize {
        let decided = [sat::Tuning::RESTLESS, sat::Tuning::default()].map(|tuning| {
            let found = sat::decide(self.model, &self.claims, &Budget::default(), tuning);
            for (claim, answer) in self.claims.iter().zip(&found.answers).take(self.meaningful()) {
                let is_excused = |why: &Stop| {
                    let why = why.to_string();
                    why.contains("too many choices")
                        || matches!(claim.goal, Goal::NoFault) && why.contains("cannot start")
                };
                let is_decided = claim.goal.is_about_paths() || answer.as_ref().err().is_none_or(is_excused);
                assert!(is_decided, "{}: {answer:?}\n{}", claim.name, self.context);
            }
            self.compare(&found).len()
        });
        decided[0]
    }

    /// Returns how many claims are decided on their cones of influence.
    pub fn compare_cones(&self) -> usize {
        self.compare(&cone::decide(self.model, &self.claims, &Budget::default(), Tuning::RESTLESS)).len()
    }

    /// Returns how many claims the backward search decides.
    pub fn compare_backward(&self) -> usize {
        let decided = [Tuning::RESTLESS, Tuning::default()]
            .map(|tuning| self.compare(&backward::decide(self.model, &self.claims, &Budget::default(), tuning)));
        assert_eq!(decided[0], decided[1], "{}", self.context);
        decided[0].len()
    }

    /// Returns how many claims the state equation decides.
    pub fn compare_linear(&self) -> usize {
        self.compare(&sat::linear::decide(self.model, &self.claims, &Budget::default())).len()
    }

    /// Returns how many claims about paths are refuted by a search that has not got through the states.
    pub fn compare_on_the_fly(&self) -> usize {
        let refuted = [100, 400, 2000].map(|work| {
            let found = explicit::decide_within(work, self.model, &self.claims, &Budget::default()).unwrap();
            let is_early = |&claim: &usize| found.states.is_none() && self.claims[claim].goal.is_about_paths();
            self.compare(&found).into_iter().filter(is_early).count()
        });
        refuted.into_iter().sum()
    }

    /// Has all the engines work at once. Between them they decide everything, and alike on any number of threads.
    pub fn compare_portfolio(&self, pools: &[rayon::ThreadPool; 2]) {
        let [alone, together] = pools.each_ref().map(|pool| {
            let decide =
                || auto::decide(self.model, &self.claims, &Budget::default(), Schedule::RESTLESS, &mut |_| Ok(()));
            pool.install(decide).unwrap()
        });
        assert_eq!(format!("{alone:?}"), format!("{together:?}"), "{}", self.context);
        let decided = Vec::from_iter(alone.iter().flat_map(|found| self.compare(found)));
        for claim in (0..self.meaningful()).filter(|&claim| self.verdicts[claim] != Verdict::Unknown) {
            assert!(decided.contains(&claim), "{}: {}", self.claims[claim].name, self.context);
        }
    }
}

/// Returns a pool of one thread, and a pool of several.
pub fn pools() -> [rayon::ThreadPool; 2] {
    [1, 3].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap())
}
