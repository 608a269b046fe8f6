//! Runs the engines on a model and compares their answers, so that a disagreement is reported instead of a verdict.

use num_bigint::BigUint;

use super::{Engine, Options};
use crate::budget::Stop;
use crate::engine::auto::Schedule;
use crate::engine::{BadStart, Effort, Findings, Method, Observer, auto, bounded, random};
use crate::model::{Answer, Claim, Goal, Model, Role};

/// The answers of every engine that was run on one model.
pub struct Opinions<'f> {
    /// One entry for each engine. Between equally good answers, the earlier is reported.
    findings: &'f [Findings],
    /// How the engines disagree about the model as a whole, such as in its number of states.
    dispute: Option<String>,
}

/// What the engines say of one claim.
pub struct Opinion<'a> {
    /// The method whose answer is reported.
    pub method: Method,
    /// The answer, or the limit that prevented it. It is `None` where a premise failed.
    pub answer: Option<&'a Result<Answer, Stop>>,
    /// Whether another engine decided the claim too.
    pub is_confirmed: bool,
    /// How the engines disagree, about this claim or about the model.
    pub dispute: Option<String>,
}

/// Answers that a topology's graph gave without a search. They are used only if the user has not picked an engine.
#[derive(Default)]
pub struct Shortcuts {
    /// The known answers, by the name of the claim.
    pub answers: hashbrown::HashMap<String, Answer>,
    /// Whether to try briefly to count the states, even if no claim is left to decide.
    pub wants_count: bool,
}

/// Runs the engines on the claims that have no known answer, and appends the known answers as one more opinion.
fn decide_remaining(
    model: &Model,
    claims: &[&Claim],
    options: &Options,
    mut shortcuts: Shortcuts,
) -> Result<Vec<Findings>, BadStart> {
    // `Stop::Paused` marks a claim that a method has left to the others.
    let known: Vec<_> = claims.iter().map(|claim| shortcuts.answers.remove(&claim.name).ok_or(Stop::Paused)).collect();
    let remaining: Vec<&Claim> =
        claims.iter().zip(&known).filter(|(_, known)| known.is_err()).map(|(&claim, _)| claim).collect();
    let mut findings = Vec::new();
    if !remaining.is_empty() {
        for mut found in auto::decide(model, &remaining, &options.budget, Schedule::DEFAULT, &mut |_| Ok(()))? {
            // Spread the engine's answers back over the positions of all the claims.
            let mut answers = std::mem::take(&mut found.answers).into_iter();
            let answers =
                known.iter().map(|known| known.is_err().then(|| answers.next()).flatten().unwrap_or(Err(Stop::Paused)));
            found.answers = answers.collect();
            findings.push(found);
        }
    } else if shortcuts.wants_count || options.both_engines {
        findings.push(bounded::glance(model, claims, &options.budget)?);
    }
    findings.push(Findings::new(Method::Graph, None, known));
    Ok(findings)
}

/// Runs the selected engine, and then another if a second opinion was asked for. Returns their findings, and how they
/// disagree if they cannot be compared.
pub fn gather(
    model: &Model,
    claims: &[&Claim],
    options: &Options,
    shortcuts: Shortcuts,
    observer: Observer,
) -> Result<(Vec<Findings>, Option<String>), BadStart> {
    let budget = &options.budget;
    let mut dispute = None;
    let mut is_stopped = false;
    let observer: Observer = &mut |findings| observer(findings).inspect_err(|_| is_stopped = true);
    let mut findings = match options.engine {
        Engine::Auto if shortcuts.answers.is_empty() => {
            // Of a model that states nothing, the number of states is half of what is asked.
            let states_nothing = claims.iter().all(|claim| claim.role == Role::BuiltIn);
            let counting = if states_nothing { u64::MAX } else { Schedule::DEFAULT.counting };
            auto::decide(model, claims, budget, Schedule { counting, ..Schedule::DEFAULT }, observer)?
        }
        Engine::Auto => decide_remaining(model, claims, options, shortcuts)?,
        Engine::Explicit => vec![auto::decide_alone(Method::Explicit, model, claims, budget, observer)?],
        Engine::Symbolic => vec![auto::decide_alone(Method::Symbolic, model, claims, budget, observer)?],
        Engine::Sat => vec![auto::decide_alone(Method::Sat, model, claims, budget, observer)?],
        Engine::Random(runs) => vec![random::decide(model, claims, runs, budget)?],
    };
    if options.both_engines && !is_stopped {
        match bounded::second_opinions(model, claims, budget, &findings[0]) {
            Ok(second) => findings.extend(second),
            Err(bad) if findings[0].answers.iter().all(Result::is_err) => return Err(bad),
            Err(_) => dispute = Some("only one engine can start the system".into()),
        }
    }
    Ok((findings, dispute))
}

impl<'f> Opinions<'f> {
    /// Collects the findings, and records a dispute if their state counts differ.
    pub fn new(findings: &'f [Findings], dispute: Option<String>) -> Self {
        let mut counts = findings.iter().filter_map(|findings| findings.states.as_ref());
        let count_mismatch = counts.next().and_then(|first| {
            counts.find(|&other| other != first).map(|other| format!("the engines count {first} and {other} states"))
        });
        Opinions { dispute: dispute.or(count_mismatch), findings }
    }

    /// Returns the work of all engines that ran, and the furthest that one of them got.
    pub fn effort(&self) -> Effort {
        let efforts = || self.findings.iter().map(|findings| findings.effort);
        Effort {
            work: efforts().map(|effort| effort.work).sum(),
            stored: efforts().map(|effort| effort.stored).max().unwrap_or(0),
            depth: efforts().filter_map(|effort| effort.depth).max(),
        }
    }

    /// The number of reachable states, if an engine counted them and none disputes it.
    pub fn states(&self) -> Option<BigUint> {
        self.findings.iter().find_map(|findings| findings.states.clone()).filter(|_| self.dispute.is_none())
    }

    /// Does the same as [`Self::on`]. The engines know one kind of fault, and answer the first claim that asks about
    /// it.
    pub fn on_claim(&self, claims: &[&Claim], position: usize) -> Opinion<'_> {
        let is_about_faults = |claim: &&Claim| matches!(claim.goal, Goal::NoFault);
        let first = is_about_faults(&claims[position]).then(|| claims.iter().position(is_about_faults));
        self.on(first.flatten().unwrap_or(position))
    }

    /// Picks the answer to report for the claim at this position, and compares the other answers with it.
    pub fn on(&self, claim: usize) -> Opinion<'_> {
        let decided = self.findings.iter().filter_map(|found| Some((found, found.answers.get(claim)?.as_ref().ok()?)));
        let may_be_long = |answer: &Answer| answer.trace.as_ref().is_some_and(|trace| trace.may_be_long);
        // Prefer an answer whose trace is a shortest one, and then one that the graph gave.
        let Some((best, answer)) =
            decided.clone().min_by_key(|(found, answer)| (may_be_long(answer), found.method != Method::Graph))
        else {
            // No method decided the claim. "Undecidable" is a better reason to give than a limit.
            let is_final = |found: &&Findings| matches!(found.answers.get(claim), Some(Err(Stop::Undecidable(_))));
            let Findings { method, answers, .. } = self.findings.iter().find(is_final).unwrap_or(&self.findings[0]);
            return Opinion { method: *method, answer: answers.get(claim), is_confirmed: false, dispute: None };
        };
        let differing = decided.clone().find(|(_, other)| other.holds != answer.holds).map(|(other, _)| {
            let [holds, fails] =
                if answer.holds { [best, other] } else { [other, best] }.map(|found| found.method.name());
            format!("it holds by `{holds}`, and fails by `{fails}`")
        });
        let other_delay = decided.clone().find_map(|(_, other)| other.delay.zip(answer.delay).filter(|(a, b)| a != b));
        let differing = differing.or(other_delay.map(|(a, b)| format!("the engines compute {a} and {b}")));
        // The SAT engine and the explicit one may rest on the same symmetries, so they do not confirm each other.
        let is_by = |method: Method| decided.clone().any(|(found, _)| found.method == method);
        let is_confirmed = match best.method {
            Method::Graph => is_by(Method::Explicit) || is_by(Method::Symbolic),
            _ => is_by(Method::Symbolic) && (is_by(Method::Explicit) || is_by(Method::Sat) || is_by(Method::Random)),
        };
        Opinion {
            method: best.method,
            answer: best.answers.get(claim),
            is_confirmed,
            dispute: differing.or(self.dispute.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(method: Method, states: u8, verdicts: [Option<bool>; 3]) -> Findings {
        let answers = verdicts.map(|holds| holds.map(Answer::bare).ok_or(Stop::Time)).into();
        Findings::new(method, Some(states.into()), answers)
    }

    #[test]
    fn engines_that_differ_in_a_verdict_or_a_count_are_in_dispute() {
        let compared = |states| {
            let explicit = found(Method::Explicit, 7, [Some(true), Some(true), None]);
            let findings = [explicit, found(Method::Symbolic, states, [Some(true), Some(false), Some(true)])];
            let opinions = Opinions::new(&findings, None);
            [0, 1, 2].map(|claim| opinions.on(claim)).map(|on| (on.method, on.is_confirmed, on.dispute.is_some()))
        };
        assert_eq!(
            compared(7),
            [(Method::Explicit, true, false), (Method::Explicit, true, true), (Method::Symbolic, false, false)]
        );
        let by_symmetry = [Method::Explicit, Method::Sat].map(|method| found(method, 7, [Some(true); 3]));
        assert!(!Opinions::new(&by_symmetry, None).on(0).is_confirmed);
        assert!(compared(8).iter().all(|&(.., is_disputed)| is_disputed));
    }
}
