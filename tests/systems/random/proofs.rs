//! Every verdict gets a proof that the checker accepts, and no forgery gets it to accept what the oracle denies.

use downbeat::budget::Budget;
use downbeat::certificate::{Argument, Certificate, Invariant};
use downbeat::check::proofs::CertificateStore;
use downbeat::check::{Subject, Verdict};
use downbeat::prove::Prover;
use downbeat::verify::{Question, induction};
use fastrand::Rng;

use super::tree::{Claim, Expr, System};
use super::{generate, oracle, seeds_or};
use crate::forging::{Kept, assert_sound, damaged, proved};
use crate::spec;

fn verdicts(system: &System) -> Option<Vec<Verdict>> {
    Some(oracle::decide(system)?.ok()?.claims.iter().map(|claim| claim.verdict).collect())
}

fn negate(condition: &mut Expr) {
    *condition = Expr::Unary("not", std::mem::replace(condition, Expr::Len).into());
}

/// A system with the same variables and claims, for which a proof of the other may nearly do.
fn flipped(seed: u64, rng: &mut Rng) -> System {
    let mut system = generate::system(seed);
    let (step, claim) = (rng.usize(..system.steps.len()), rng.usize(..system.claims.len()));
    match (rng.u8(..6), &mut system.claims[claim].1) {
        (0, _) => negate(&mut system.steps[step].guard),
        (1, _) => system.steps[step].body.clear(),
        (2, _) => {
            system.steps.iter_mut().for_each(|step| step.strength = if rng.bool() { "event" } else { step.strength })
        }
        (3, _) => system.assumptions.iter_mut().for_each(negate),
        (_, Claim::Invariant(it) | Claim::Reachable(it) | Claim::Recoverable(it, _) | Claim::Settles(it, _)) => {
            negate(it)
        }
        (_, Claim::After(_, it) | Claim::Property(it) | Claim::Ltl(it)) => negate(it),
        _ => system.variables.iter_mut().for_each(|variable| variable.initial = None),
    }
    system
}

#[test]
fn the_checker_accepts_every_proof_and_no_wrong_verdict() {
    let (mut rejected, mut changed) = (0, 0);
    for seed in seeds_or(0..1250) {
        let (system, rng) = (generate::system(seed), &mut Rng::with_seed(seed));
        let (Some(expected), text) = (verdicts(&system), system.to_string()) else { continue };
        let (model, context) = (&spec(&text).models[0], format!("seed {seed}\n{text}"));
        let kept = proved(Subject::System(model), &expected, &context);
        // A long run spends its time on more systems.
        if seed >= 5000 && !seed.is_multiple_of(16) {
            continue;
        }
        rejected += assert_sound(Subject::System(model), &damaged(&kept, rng), &expected, &context);
        for _ in 0..2 {
            let other = flipped(seed, rng);
            let (Some(truth), text) = (verdicts(&other), other.to_string()) else { continue };
            let (model, context) = (&spec(&text).models[0], format!("{context}\nflipped to\n{text}"));
            changed += truth.iter().zip(&expected).filter(|(a, b)| a != b).count();
            assert_sound(Subject::System(model), &kept, &truth, &context);
            rejected += assert_sound(Subject::System(model), &damaged(&kept, rng), &truth, &context);
        }
    }
    assert!(rejected > 3000 && changed > 1000, "{rejected} {changed}");
}

/// Replaces each certificate that could be an induction by one, unless the states' diagram is found first. Gives how
/// many are replaced, and how many of those need lemmas.
#[track_caller]
pub fn prefer_induction(subject: Subject, kept: &mut Kept, context: &str) -> [usize; 2] {
    let (budget, mut counts) = (Budget::default(), [0; 2]);
    for question in subject.questions() {
        let (Question::Stated(model, index), Some(Ok(old))) = (question, kept.read(question.name())) else { continue };
        if induction::can_show(model, &model.claims[index], old.holds) {
            let mut prover = Prover::new(&budget);
            prover.is_uncounted = true;
            let new = prover.certify(question, old.holds, None);
            let new = new.unwrap_or_else(|why| panic!("{}: {why}\n{context}", question.name()));
            if let Argument::Induction(invariant) = &new.argument {
                counts = [counts[0] + 1, counts[1] + usize::from(!invariant.lemmas.is_empty())];
            }
            kept.write(question.name(), &new).unwrap();
        }
    }
    counts
}

#[test]
fn the_checker_accepts_every_induction_and_no_wrong_verdict() {
    let (mut inductions, mut with_lemmas, mut rejected) = (0, 0, 0);
    for seed in seeds_or(0..1000) {
        let (system, rng) = (generate::system(seed), &mut Rng::with_seed(seed));
        let (Some(expected), text) = (verdicts(&system), system.to_string()) else { continue };
        let (model, context) = (&spec(&text).models[0], format!("seed {seed}\n{text}"));
        let subject = Subject::System(model);
        let mut kept = proved(subject, &expected, &context);
        let [replaced, strengthened] = prefer_induction(subject, &mut kept, &context);
        (inductions, with_lemmas) = (inductions + replaced, with_lemmas + strengthened);
        assert_eq!(assert_sound(subject, &kept, &expected, &context), 0, "{context}");
        rejected += assert_sound(subject, &damaged(&kept, rng), &expected, &context);
        // Each claim in turn is said to be inductive by itself, with either verdict.
        for (claim, holds) in kept.0.keys().flat_map(|claim| [(claim, true), (claim, false)]) {
            let bare = Certificate { holds, argument: Argument::Induction(Invariant::default()), example: None };
            let forged = Kept(kept.0.clone().into_iter().chain([(claim.clone(), bare.to_json())]).collect());
            assert_sound(subject, &forged, &expected, &context);
        }
        let other = flipped(seed, rng);
        let (Some(truth), text) = (verdicts(&other), other.to_string()) else { continue };
        let context = format!("{context}\nflipped to\n{text}");
        rejected += assert_sound(Subject::System(&spec(&text).models[0]), &kept, &truth, &context);
    }
    assert!(inductions > 1000 && with_lemmas > 50 && rejected > 500, "{inductions} {with_lemmas} {rejected}");
}
