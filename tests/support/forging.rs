//! Certificates kept in memory, and ways to damage them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use downbeat::budget::Budget;
use downbeat::certificate::{Argument, Certificate, Edge, Witness};
use downbeat::check::proofs::{self, CertificateStore};
use downbeat::check::{Engine, Options, Subject, Verdict};
use downbeat::source::Diagnostic;
use downbeat::verify::{Obligation, Rejection, verify};
use fastrand::Rng;
use serde_json::Value as Json;

/// The text of each claim's certificate.
#[derive(Clone, Default, PartialEq, Debug)]
pub struct Kept(pub BTreeMap<String, String>);

impl CertificateStore for Kept {
    fn path(&self, claim: &str) -> PathBuf {
        claim.into()
    }

    fn read(&self, claim: &str) -> Option<Result<Certificate, String>> {
        self.0.get(claim).map(|text| Certificate::from_json(text))
    }

    fn write(&mut self, claim: &str, certificate: &Certificate) -> Result<(), Diagnostic> {
        self.0.insert(claim.into(), certificate.to_json());
        Ok(())
    }
}

/// Proving and then verifying have to give these verdicts.
#[track_caller]
pub fn proved(subject: Subject, expected: &[Verdict], context: &str) -> Kept {
    let (mut kept, options) = (Kept::default(), Options::default());
    for checked in [proofs::prove(subject, &options, &mut kept).unwrap(), proofs::verify(subject, &options, &kept)] {
        let remarks: Vec<_> = checked.results.iter().map(|result| (&result.claim, &result.remark)).collect();
        assert_eq!(
            checked.results.iter().map(|result| result.verdict).collect::<Vec<_>>(),
            expected,
            "{remarks:?}\n{context}"
        );
        assert!(!checked.results.iter().any(|result| result.is_rejected()), "{remarks:?}\n{context}");
    }
    kept
}

/// No verdict but the expected one may be accepted. Gives how many certificates are rejected.
#[track_caller]
pub fn assert_sound(subject: Subject, kept: &Kept, expected: &[Verdict], context: &str) -> usize {
    let checked = proofs::verify(subject, &Options::default(), kept);
    assert_eq!(checked.results.len(), expected.len(), "{context}");
    for (result, &expected) in checked.results.iter().zip(expected) {
        let text = kept.0.get(&result.claim);
        assert!(
            [expected, Verdict::Unknown].contains(&result.verdict),
            "{} {}\n{}\n{context}",
            result.claim,
            result.verdict,
            text.unwrap()
        );
    }
    checked.results.iter().filter(|result| result.is_rejected()).count()
}

/// Damages about half of them, so that premises are often still accepted.
pub fn damaged(kept: &Kept, rng: &mut Rng) -> Kept {
    let mut forged = kept.clone();
    for text in forged.0.values_mut() {
        let mut certificate = Certificate::from_json(text).unwrap();
        match rng.u8(..8) {
            0 => certificate.holds ^= true,
            1 => overreach(&mut certificate, rng),
            2 | 3 => {
                let mut json: Json = serde_json::from_str(text).unwrap();
                let mut words = Vec::new();
                texts(&json, &mut words);
                (0..rng.u8(1..4)).for_each(|_| disturb(&mut json["argument"], &words, rng));
                *text = json.to_string();
                continue;
            }
            _ => {}
        }
        *text = certificate.to_json();
    }
    forged
}

/// Claims the most that could be true.
fn overreach(certificate: &mut Certificate, rng: &mut Rng) {
    if let Argument::Induction(invariant) = &mut certificate.argument {
        invariant.lemmas.retain(|_| rng.bool());
        invariant.lemmas.iter_mut().for_each(|lemma| lemma.0.retain(|_| rng.u8(..4) > 0));
    }
    let (Argument::Sets(all) | Argument::Conjuncts(all)) = &mut certificate.argument else { return };
    let everything = Edge::To { node: 0, weight: 0 };
    for sets in all {
        for witness in &mut sets.witnesses {
            match witness {
                Witness::Set(edge) | Witness::Rank(edge) if rng.bool() => *edge = everything,
                Witness::Cut { kept, .. } if rng.u8(..4) == 0 => *kept = Edge::Undefined,
                _ => {}
            }
        }
        sets.states = if rng.bool() { everything } else { sets.states };
    }
}

fn texts(json: &Json, found: &mut Vec<Json>) {
    match json {
        Json::String(_) => found.push(json.clone()),
        Json::Array(items) => items.iter().for_each(|item| texts(item, found)),
        Json::Object(fields) => fields.values().for_each(|field| texts(field, found)),
        _ => {}
    }
}

fn disturb(json: &mut Json, words: &[Json], rng: &mut Rng) {
    match json {
        Json::Array(items) if !items.is_empty() => {
            let (at, other) = (rng.usize(..items.len()), rng.usize(..items.len()));
            match rng.u8(..8) {
                0 => _ = items.remove(at),
                1 => items.swap(at, other),
                2 => items.insert(at, items[other].clone()),
                _ => disturb(&mut items[at], words, rng),
            }
        }
        Json::Object(fields) if !fields.is_empty() => {
            let key = fields.keys().nth(rng.usize(..fields.len())).unwrap().clone();
            if rng.u8(..12) == 0 { _ = fields.shift_remove(&key) } else { disturb(&mut fields[&key], words, rng) }
        }
        Json::String(text) if text.contains(':') => {
            let (digit, edges) = text.split_once(':').unwrap();
            let mut edges: Vec<&str> = edges.split(' ').collect();
            let (at, other) = (rng.usize(..edges.len()), rng.usize(..edges.len()));
            edges[at] = ["-", "0", "0+1", "1", edges[other]][rng.usize(..5)];
            *text = format!("{digit}:{}", edges.join(" "));
        }
        Json::String(_) => *json = rng.choice(words).unwrap().clone(),
        Json::Number(number) => {
            *json = number.as_i64().unwrap().saturating_add([-1, 1, 2, i64::MAX][rng.usize(..4)]).into()
        }
        _ => *json = 0.into(),
    }
}

/// The obligation that the claim's certificate, once edited, does not meet.
#[track_caller]
pub fn unmet(made_for: Subject, subject: Subject, claim: &str, edit: impl FnOnce(&mut Certificate)) -> Obligation {
    unmet_with(Engine::Auto, made_for, subject, claim, edit)
}

#[track_caller]
pub fn unmet_with(
    engine: Engine,
    made_for: Subject,
    subject: Subject,
    claim: &str,
    edit: impl FnOnce(&mut Certificate),
) -> Obligation {
    let mut kept = Kept::default();
    proofs::prove(made_for, &Options { engine, ..Options::default() }, &mut kept).unwrap();
    let mut certificate = kept.read(claim).unwrap().unwrap();
    edit(&mut certificate);
    let question = subject.questions().into_iter().find(|question| question.name() == claim).unwrap();
    match verify(question, &certificate, &Budget::default()) {
        Err(Rejection::Unmet { obligation, .. }) => obligation,
        other => panic!("{other:?}\n{}", certificate.to_json()),
    }
}
