//! SMV and ISPL. Random models go through both engines, the proof checker and, where they are installed, the real tools.

mod agents;
mod generate_ispl;
mod generate_smv;
mod generate_words;
mod nets;
pub mod peers;
mod rules;
mod textbook;
mod words;

use downbeat::check::{self, Checked, Outcome, Subject, Verdict};
use downbeat::load;
use downbeat::model::Model;
use downbeat::report::diagnostics::render;
use downbeat::source::Sources;

use self::peers::Truths;
use crate::random::{Known, pools};
use crate::{both_engines, forging, plain};

pub fn read(name: &str, text: &str) -> Result<(Model, Checked), String> {
    let mut sources = Sources::default();
    let read = load::load_text(name.as_ref(), text.into(), &Default::default(), &mut sources).and_then(|mut spec| {
        check::system(&spec.models[0], &both_engines())
            .map(|checked| (spec.models.remove(0), checked))
            .map_err(|error| vec![error])
    });
    read.map_err(|errors| errors.iter().map(|error| plain(&render(error, &sources)) + "\n").collect())
}

/// A letter for each formula: `h` holds, `f` fails, `u` is unknown.
fn letters(name: &str, text: &str) -> String {
    let (_, checked) = read(name, text).unwrap_or_else(|errors| panic!("{errors}\n{text}"));
    checked.results.iter().map(|result| ['h', 'f', 'u'][result.verdict as usize]).collect()
}

/// Beside a real tool, whose word on formulas without a fair path is "true".
fn compare(name: &str, generate: fn(u64) -> String, peer: fn(&str) -> Option<(Truths, String)>) {
    let (mut seen, mut differing) = ([0; 4], Vec::new());
    let [mut decided_locally, mut decided_backwards, mut decided_on_cones] = [0; 3];
    let pools = pools();
    for seed in crate::random::seeds_or(0..500) {
        let text = generate(seed);
        let (ours, context) = (read(name, &text), format!("seed {seed}\n{text}"));
        let results = ours.as_ref().map_or(&[][..], |(_, checked)| &checked.results);
        results.iter().for_each(|result| seen[result.verdict as usize] += 1);
        seen[3] += usize::from(ours.is_err());
        assert!(results.iter().all(|result| result.outcome() != Outcome::Bug), "{results:?}\n{context}");
        let verdicts: Vec<Verdict> = results.iter().map(|result| result.verdict).collect();
        if let Ok((model, checked)) = &ours {
            assert_eq!(crate::shapes::compare_restless(model, &verdicts, &context), checked.states, "{context}");
            let known = Known::new(model, &verdicts, &context);
            decided_locally += known.compare_local();
            decided_backwards += known.compare_backward();
            decided_on_cones += known.compare_cones();
            known.compare_sat();
            known.compare_linear();
            known.compare_on_the_fly();
            // The few models with millions of moves would take most of the time.
            if checked.effort.work < 200_000 {
                known.compare_portfolio(&pools);
            }
        }
        if let (Ok((model, _)), false) = (&ours, verdicts.contains(&Verdict::Unknown)) {
            forging::proved(Subject::System(model), &verdicts, &context);
        }
        let trips_nusmv = text.contains("COMPASSION") && (text.contains("IVAR") || text.contains("process"));
        let Some((theirs, printed)) = (!trips_nusmv).then(|| peer(&text)).flatten() else { continue };
        let truths: Truths =
            results.iter().map(|result| (result.claim.clone(), result.verdict != Verdict::Fails)).collect();
        let cannot_start = ours.as_ref().is_err_and(|error| error.contains("no initial state"));
        if truths != theirs && !(cannot_start && theirs.values().all(|&truth| truth)) {
            let last = printed.lines().rev().take(6).collect::<Vec<_>>().join("\n");
            differing.push(format!("{context}ours {truths:?} {:?}\ntheirs {theirs:?}\n{last}\n", ours.as_ref().err()));
        }
    }
    differing.sort_by_key(String::len);
    assert!(differing.is_empty(), "{} differ:\n{}", differing.len(), differing[..differing.len().min(4)].join("\n"));
    let decided = [decided_locally, decided_backwards, decided_on_cones];
    assert!(decided_locally > 200 && decided_backwards > 10 && decided_on_cones > 200, "{decided:?}");
    assert!(seen[0].min(seen[1]) > 400 && seen[2] > 10 && seen[3] < seen[0] / 4, "{seen:?}");
}

#[test]
fn random_smv_models_get_one_verdict_from_all() {
    compare("m.smv", generate_smv::model, peers::nusmv);
}

#[test]
fn random_ispl_models_get_one_verdict_from_all() {
    compare("m.ispl", generate_ispl::model, peers::mcmas);
}
