//! Random runs, saved traces and `enabled`, against the reference and the plain evaluator.

use downbeat::check::{self, Engine, Evidence, Options, Outcome, Runs, Verdict};
use downbeat::load::{self, Settings};
use downbeat::model::{Evaluator, Goal, Value};
use downbeat::report::itf;
use downbeat::simulate::{Session, rerun};
use downbeat::source::Sources;

use super::{generate, oracle, seeds_or};
use crate::spec;

#[test]
fn random_runs_give_only_true_verdicts_and_find_most_traces() {
    let (mut found, mut missed) = (0, 0);
    for seed in seeds_or(0..600) {
        let system = generate::system(seed);
        let Some(Ok(expected)) = oracle::decide(&system) else { continue };
        let options = Options { engine: Engine::Random(Runs { seed, count: 20, steps: 30 }), ..Options::default() };
        let checked = check::system(&spec(&system.to_string()).models[0], &options).unwrap();
        for (result, expected) in checked.results.iter().zip(&expected.claims) {
            let context = format!("{} {:?} seed {seed}\n{system}", result.claim, result.remark);
            assert!(
                result.outcome() != Outcome::Bug && (result.verdict == Verdict::Unknown) == result.trace.is_none(),
                "{context}"
            );
            if expected.steps.is_some() && !expected.name.starts_with("recoverable") {
                *if result.trace.is_some() { &mut found } else { &mut missed } += 1;
            }
            assert!(
                [result.verdict, expected.verdict].contains(&Verdict::Unknown) || result.verdict == expected.verdict,
                "{context}"
            );
        }
    }
    assert!(found > 500 && missed < found / 5, "{found} {missed}");
}

#[test]
fn a_trace_that_is_saved_replays_and_shows_the_same() {
    let (file, mut loops) = (tempfile::NamedTempFile::new().unwrap(), 0);
    for seed in seeds_or(0..250) {
        let model = &spec(&generate::system(seed).to_string()).models[0];
        for result in check::system(model, &Options::default()).map_or(Vec::new(), |checked| checked.results) {
            let Some(Evidence::Trace(shown)) = &result.evidence else { continue };
            std::fs::write(file.path(), itf::text(shown, "spec.orch".as_ref(), "Random", None, &[])).unwrap();
            let again = rerun(model, &load::load_traces(file.path()).unwrap()[0]);
            assert_eq!((&again.trace, &again.obstacle, again.notes.len()), (&result.trace, &None, 0), "seed {seed}");
            let goal = &model.claims.iter().find(|claim| claim.name == result.claim).unwrap().goal;
            let is_shown = again
                .shows
                .iter()
                .any(|(claim, holds)| claim.name == result.claim && result.verdict == (*holds).into());
            assert_eq!(
                is_shown,
                !matches!(goal, Goal::Ctl(_) | Goal::Recoverable { .. } | Goal::FairPathsExist),
                "seed {seed}"
            );
            loops += usize::from(shown.loop_start.is_some());
        }
    }
    assert!(loops > 100);
}

#[test]
fn enabled_is_what_the_evaluator_finds() {
    let mut seen = [0; 2];
    for seed in seeds_or(0..60) {
        let (mut sources, mut rng) = (Sources::default(), fastrand::Rng::with_seed(seed));
        let text = generate::system(seed).to_string();
        let spec = load::load_text("spec.orch".as_ref(), text.clone(), &Settings::default(), &mut sources).unwrap();
        let (model, mut session) = (&spec.models[0], Session::new(&spec.models[0]));
        for _ in 0..4 {
            let Some(chosen) = rng.choice(session.moves(30, &|_| true).found) else { break };
            session.take(chosen);
            let state = session.trace.as_ref().unwrap().last();
            for (id, step) in
                model.steps.iter().enumerate().filter(|(_, step)| !step.label.ends_with("lose") && step.span.is_some())
            {
                let is_enabled = Evaluator::new(model).find_in_step(id, state, None, Some).is_some();
                let said = session.evaluate(&format!("enabled({})", step.label), Settings::default(), &mut sources);
                assert_eq!(said, Ok(Value::Bool(is_enabled)), "{} in {state:?}, seed {seed}\n{text}", step.label);
                seen[usize::from(is_enabled)] += 1;
            }
        }
    }
    assert!(seen[0].min(seen[1]) > 100, "{seen:?}");
}
