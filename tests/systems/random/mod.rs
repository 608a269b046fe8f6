//! Seeded random systems, printed as text and checked by the product, against an interpreter of their own tree and a
//! plain fixpoint evaluator. The two sides share no code.

mod export;
mod formatting;
mod generate;
mod interpret;
mod oracle;
mod proofs;
mod simulation;
mod tableau;
mod tree;
mod wide;

use std::collections::BTreeMap;

use downbeat::budget::Budget;
use downbeat::check::{self, Engine, Options, Outcome, Verdict};
use downbeat::engine::symbolic::{self, Tuning};
use downbeat::model::{Model, Role, replay};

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
    }
    let never_taken = checked.notes.iter().filter(|note| note.text.ends_with("is never taken")).count();
    assert_eq!(never_taken, expected.never_taken, "{engine:?} {context}");
}

/// With other orders, collections at every turn, and no breadth-first search for traces.
fn compare_restless(model: &Model, expected: &oracle::Expected, context: &str) {
    let claims: Vec<_> = model.claims.iter().filter(|claim| !matches!(claim.role, Role::Probe { .. })).collect();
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
        for claim in &expected.claims {
            let kind = claim.name.trim_end_matches(|c: char| c.is_ascii_digit());
            *seen.entry(format!("{kind} {}", claim.verdict)).or_default() += 1;
        }
    }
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
