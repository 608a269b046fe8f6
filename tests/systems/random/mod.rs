//! Seeded random systems, printed as text and checked by the product, against an interpreter of their own tree and a
//! plain fixpoint evaluator. The two sides share no code.

mod generate;
mod interpret;
mod oracle;
mod tree;

use std::collections::BTreeMap;

use downbeat::check::{self, Options, Outcome};

use crate::{result, spec, trace};

/// `DOWNBEAT_SEEDS=5000..100000` runs others.
fn seeds() -> std::ops::Range<u64> {
    let given = std::env::var("DOWNBEAT_SEEDS").unwrap_or("0..2500".into());
    let (first, end) = given.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn verdicts_counts_trace_lengths_and_notes_are_the_plain_evaluators() {
    let mut seen = BTreeMap::<String, usize>::new();
    for seed in seeds() {
        let system = generate::system(seed);
        let Some(expected) = oracle::decide(&system) else { continue };
        let text = system.to_string();
        let context = format!("seed {seed}\n{text}");
        let checked = check::system(&spec(&text).models[0], &Options::default());
        let Ok(expected) = expected else {
            assert!(checked.is_err(), "{context}");
            continue;
        };
        let checked = checked.unwrap_or_else(|error| panic!("{}\n{context}", error.message));
        assert_eq!(checked.states, expected.states.map(Into::into), "{context}");
        assert_eq!(checked.results.len(), expected.claims.len(), "{context}");
        for claim in &expected.claims {
            let (found, name) = (result(&checked, &claim.name), &claim.name);
            assert_ne!(found.outcome(), Outcome::Bug, "{name}: {:?}\n{context}", found.remark);
            assert_eq!(found.verdict, claim.verdict, "{name}\n{context}");
            if claim.steps.is_some() {
                assert_eq!(trace(found).map(|trace| trace.steps.len()), claim.steps, "{name}\n{context}");
            }
            let kind = name.trim_end_matches(|c: char| c.is_ascii_digit());
            *seen.entry(format!("{kind} {}", claim.verdict)).or_default() += 1;
        }
        let never_taken = checked.notes.iter().filter(|note| note.text.ends_with("is never taken")).count();
        assert_eq!(never_taken, expected.never_taken, "{context}");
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
