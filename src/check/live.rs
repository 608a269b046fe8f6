//! Judges a system's claims while the engines are still at work, to show verdicts early and to stop at a failure.

use super::Options;
use super::opinions::Opinions;
use super::results::{Outcome, Verdict};
use super::systems::judge;
use crate::budget::Stop;
use crate::engine::Findings;
use crate::model::{Claim, Goal, Model, Role};
use crate::verify::premises::Premises;

/// The reason that the other claims get under [`Options::fail_fast`].
pub const FAILED_FAST: Stop = Stop::Beyond("the run stopped at its first failure");

/// The verdicts that have been given so far.
pub struct LiveVerdicts<'a> {
    model: &'a Model,
    claims: &'a [&'a Claim],
    options: &'a Options,
    verdicts: Vec<Verdict>,
}

impl<'a> LiveVerdicts<'a> {
    pub fn new(model: &'a Model, claims: &'a [&'a Claim], options: &'a Options) -> Self {
        LiveVerdicts { model, claims, options, verdicts: vec![Verdict::Unknown; claims.len()] }
    }

    /// Gives the verdicts that these findings add, by the same rules as the final ones.
    pub fn observe(&mut self, findings: &[Findings]) -> Result<(), Stop> {
        let Options { on_verdict, fail_fast, .. } = self.options;
        if on_verdict.is_none() && !fail_fast {
            return Ok(());
        }
        let opinions = Opinions::new(findings, None);
        let overruling = Vec::from_iter(self.claims.iter().filter(|claim| claim.overrules));
        let mut premises = Premises::new(None);
        let mut has_failed = false;
        let reported =
            self.claims.iter().enumerate().filter(|(_, claim)| !matches!(claim.role, Role::VacuityCheck { .. }));
        for (position, claim) in reported {
            let opinion = opinions.on_claim(self.claims, position);
            // A pass that a vacuity check can withdraw waits for the end, and so does the question of whose a fault is.
            let is_final = opinion.answer.is_some_and(|answer| match answer {
                Ok(answer) if answer.holds => !overruling.iter().any(|check| check.can_overrule(&claim.name)),
                Ok(_) => !matches!(claim.goal, Goal::NoFault),
                Err(_) => false,
            });
            if is_final && self.verdicts[position] == Verdict::Unknown {
                let result = judge(self.model, claim, &opinion, premises.doubt_on(claim), &[], self.options);
                self.verdicts[position] = result.verdict;
                has_failed |= result.outcome() == Outcome::Unexpected && !result.is_warning();
                on_verdict
                    .iter()
                    .filter(|_| result.verdict != Verdict::Unknown)
                    .for_each(|tell| tell(&self.model.name, &result));
            }
            premises.record(claim, self.verdicts[position].holds());
        }
        if has_failed && *fail_fast { Err(FAILED_FAST) } else { Ok(()) }
    }
}
