//! Certificates of matches.

use downbeat::certificate::{Argument, Certificate};
use downbeat::check::{Subject, Verdict};
use downbeat::protocol::{MatchKind, Protocol};
use downbeat::verify::Obligation;

use crate::forging::{assert_sound, damaged, proved, unmet};
use crate::protocols::{server, strict_tomcat, unstoppable_tomcat};
use crate::{KINDS, claim, literal, random};

#[test]
fn the_checker_accepts_every_proof_and_no_wrong_verdict() {
    let (mut rejected, mut changed) = (0, 0);
    for seed in crate::seeds::seeds_or(0..3000) {
        let ((want, have), rng) = (random::pair(seed, 4, &["a", "b"]), &mut fastrand::Rng::with_seed(seed));
        let (kind, context) = (KINDS[rng.usize(..4).min(2)], format!("seed {seed}"));
        let expected = [Verdict::from(literal::holds(kind, &want, &have))];
        let kept = proved(Subject::Match(&claim(kind, &want, &have)), &expected, &context);
        for _ in 0..4 {
            let (mut sides, kind) =
                ([want.clone(), have.clone()], if rng.bool() { kind } else { KINDS[rng.usize(..3)] });
            let side = &mut sides[rng.usize(..2)];
            side.transitions.retain(|_| rng.u8(..4) > 0);
            side.initial = if rng.bool() { side.initial } else { rng.usize(..side.states.len()) };
            let (other, truth) =
                (claim(kind, &sides[0], &sides[1]), [literal::holds(kind, &sides[0], &sides[1]).into()]);
            changed += usize::from(truth != expected);
            rejected += assert_sound(Subject::Match(&other), &damaged(&kept, rng), &truth, &context);
        }
    }
    assert!(rejected > 2000 && changed > 500, "{rejected} {changed}");
}

#[track_caller]
fn edited(have: &Protocol, kind: MatchKind, edit: impl FnOnce(&mut Certificate)) -> Obligation {
    let (made_for, now) = (claim(MatchKind::Flexible, &server(), have), claim(kind, &server(), have));
    unmet(Subject::Match(&made_for), Subject::Match(&now), "claim", edit)
}

fn relation(edit: impl FnOnce(&mut Vec<downbeat::certificate::Pair>)) -> Obligation {
    edited(&strict_tomcat(), MatchKind::Flexible, |certificate| {
        let Argument::Relation(pairs) = &mut certificate.argument else { panic!() };
        edit(pairs);
    })
}

#[test]
fn the_interfaces_have_to_fit() {
    assert_eq!(edited(&strict_tomcat(), MatchKind::Exact, |_| ()), Obligation::Interfaces);
}

#[test]
fn the_initial_pair_has_to_be_there() {
    assert_eq!(relation(|pairs| _ = pairs.remove(0)), Obligation::InitialPair);
    let no_falls = |certificate: &mut Certificate| certificate.argument = Argument::Falls(Vec::new());
    assert_eq!(edited(&unstoppable_tomcat(), MatchKind::Flexible, no_falls), Obligation::InitialPair);
}

#[test]
fn related_states_have_to_be_compatible() {
    let unfit =
        downbeat::certificate::Pair { want: "Working".into(), have: "NotInstalled".into(), words: Default::default() };
    assert_eq!(relation(|pairs| pairs.push(unfit)), Obligation::Compatible);
}

#[test]
fn each_operation_has_to_be_answered() {
    assert_eq!(relation(|pairs| pairs[0].words["Install"] = vec!["Stop".into()]), Obligation::Answered);
    assert_eq!(relation(|pairs| pairs[0].words.clear()), Obligation::Answered);
}

#[test]
fn a_pair_falls_only_after_all_its_answers() {
    let backwards = |certificate: &mut Certificate| {
        let Argument::Falls(falls) = &mut certificate.argument else { panic!() };
        falls.reverse();
    };
    assert_eq!(edited(&unstoppable_tomcat(), MatchKind::Flexible, backwards), Obligation::Unanswered);
}
