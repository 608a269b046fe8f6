//! Seeded random systems, printed as text and checked by the product, against an interpreter of their own tree and a
//! plain fixpoint evaluator. The two sides share no code.

mod counters;
mod engines;
mod export;
mod formatting;
mod generate;
mod interpret;
mod logs;
mod oracle;
mod proofs;
mod simulation;
mod symmetric;
mod tableau;
mod tree;
mod wide;

use std::collections::BTreeMap;

use downbeat::budget::Budget;
use downbeat::check::{self, Engine, Options, Outcome, Verdict};
use downbeat::engine::symbolic::{self, Tuning};
use downbeat::model::{Model, Role, replay};

pub use self::engines::{Known, pools};
use self::oracle::Reliance;
pub use crate::seeds::seeds_or;
use crate::{result, spec, trace};

fn seeds() -> std::ops::Range<u64> {
    seeds_or(0..2500)
}

fn compare(model: &Model, engine: Engine, expected: &oracle::Expected, context: &str) {
    let checked = check::system(model, &Options { engine, ..Options::default() });
    let checked = checked.unwrap_or_else(|error| panic!("{}\n{context}", error.message));
    assert_eq!(checked.states, expected.states.map(Into::into), "{engine:?} {context}");
    assert_eq!(checked.results.len(), expected.claims.len(), "{engine:?} {context}");
    for claim in &expected.claims {
        let (found, name) = (result(&checked, &claim.name), &claim.name);
        assert_ne!(found.outcome(), Outcome::Bug, "{engine:?} {name}: {:?}\n{context}", found.remark);
        assert_eq!(found.verdict, claim.verdict, "{engine:?} {name}\n{context}");
        if claim.steps.is_some() {
            assert_eq!(trace(found).map(|trace| trace.steps.len()), claim.steps, "{engine:?} {name}\n{context}");
        }
        let mut notes = checked.notes.iter().filter(|note| note.claim.as_ref() == Some(name));
        let is_noted = notes.any(|note| note.text.contains("excludes a state"));
        assert_eq!(is_noted, claim.assumptions == Reliance::HidesFailure, "{engine:?} {name}\n{context}");
        let names_assumptions = found.remark.as_ref().is_some_and(|remark| remark.contains("assuming often"));
        assert!(names_assumptions || claim.assumptions == Reliance::None, "{engine:?} {name}\n{context}");
    }
    let never_taken = checked.notes.iter().filter(|note| note.text.ends_with("is never taken")).count();
    assert_eq!(never_taken, expected.never_taken, "{engine:?} {context}");
    let lost_moves = checked.notes.iter().filter(|note| note.text.contains("is lost")).count();
    assert_eq!(lost_moves, expected.lost_moves, "{engine:?} {context}");
}

/// With other orders, collections at every turn, and no breadth-first search for traces.
fn compare_restless(model: &Model, expected: &oracle::Expected, context: &str) {
    let claims: Vec<_> = model.claims.iter().filter(|claim| !matches!(claim.role, Role::VacuityCheck { .. })).collect();
    let budget = Budget::default();
    let found = symbolic::decide_with(model, &claims, &budget, Tuning::RESTLESS, &|_| Ok(())).unwrap();
    assert_eq!(found.states, expected.states.map(Into::into), "{context}");
    for ((claim, answer), expected) in claims.iter().zip(found.answers).zip(&expected.claims) {
        let answer = answer.unwrap();
        assert_eq!(Verdict::from(answer.holds), expected.verdict, "{} {context}", claim.name);
        assert_eq!(replay(model, claim, &answer, &budget), Ok(()), "{} {context}", claim.name);
    }
}

#[test]
fn verdicts_counts_trace_lengths_and_notes_are_the_plain_evaluators() {
    let mut seen = BTreeMap::<String, usize>::new();
    let pools = pools();
    for seed in seeds() {
        let system = generate::system(seed);
        let Some(expected) = oracle::decide(&system) else { continue };
        let text = system.to_string();
        let (model, context) = (&spec(&text).models[0], format!("seed {seed}\n{text}"));
        for engine in [Engine::Explicit, Engine::Symbolic] {
            match &expected {
                Ok(expected) => compare(model, engine, expected, &context),
                Err(_) => {
                    assert!(check::system(model, &Options { engine, ..Options::default() }).is_err(), "{context}")
                }
            }
        }
        let Ok(expected) = expected else { continue };
        compare_restless(model, &expected, &context);
        let verdicts = Vec::from_iter(expected.claims.iter().map(|claim| claim.verdict));
        let known = Known::new(model, &verdicts, &context);
        *seen.entry("local".into()).or_default() += known.compare_local();
        *seen.entry("sat".into()).or_default() += known.compare_sat();
        *seen.entry("cone".into()).or_default() += known.compare_cones();
        *seen.entry("linear".into()).or_default() += known.compare_linear();
        *seen.entry("on the fly".into()).or_default() += known.compare_on_the_fly();
        // Starting its threads takes longer than all the other comparisons do.
        if seed % 4 == 0 {
            known.compare_portfolio(&pools);
        }
        for claim in &expected.claims {
            let kind = claim.name.trim_end_matches(|c: char| c.is_ascii_digit());
            *seen.entry(format!("{kind} {}", claim.verdict)).or_default() += 1;
        }
        *seen.entry("lost moves".into()).or_default() += expected.lost_moves;
    }
    assert!(seen["lost moves"] >= 25 && seen["local"] >= 500 && seen["sat"] >= 2500, "{seen:#?}");
    assert!(seen["cone"] >= 500 && seen["linear"] >= 100 && seen["on the fly"] >= 100, "{seen:#?}");
    // The comparison is worth something only while the generator reaches both verdicts of every kind of claim.
    for kind in ["in_range", "assumptions_possible", "no_deadlock"].into_iter().chain(generate::CLAIM_KINDS) {
        for verdict in ["holds", "fails"] {
            assert!(
                seen.get(&format!("{kind} {verdict}")).is_some_and(|&count| count >= 25),
                "{kind} {verdict}: {seen:#?}"
            );
        }
    }
}

#[test]
fn assumptions_are_named_and_noted_where_the_plain_evaluator_needs_them() {
    let mut seen = BTreeMap::<Reliance, usize>::new();
    for seed in seeds_or(0..400) {
        let system = generate::system_with_assumptions(seed);
        let Some(Ok(expected)) = oracle::decide(&system) else { continue };
        let text = system.to_string();
        let model = &spec(&text).models[0];
        for engine in [Engine::Explicit, Engine::Symbolic] {
            compare(model, engine, &expected, &format!("seed {seed}\n{text}"));
        }
        for claim in &expected.claims {
            *seen.entry(claim.assumptions).or_default() += 1;
        }
    }
    assert!(seen.len() == 3 && seen.values().all(|&count| count >= 25), "{seen:?}");
}
