//! Every verdict gets a proof that the checker accepts, and no forgery gets it to accept what the oracle denies.

use downbeat::check::{Subject, Verdict};
use fastrand::Rng;

use super::tree::{Claim, Expr, System};
use super::{generate, oracle, seeds_or};
use crate::forging::{assert_sound, damaged, proved};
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
