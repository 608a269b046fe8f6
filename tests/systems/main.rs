//! Systems, through the library.

mod assumptions;
mod controllers;
mod data;
mod diagnostics;
mod engine;
mod fairness;
mod foreign;
#[path = "../support/forging.rs"]
mod forging;
mod kubernetes;
mod language;
mod layers;
mod library;
mod logs;
mod lost_moves;
mod manifests;
mod modules;
mod outlines;
mod proofs;
mod random;
mod reductions;
mod refinement;
mod replay;
mod scale;
#[path = "../support/seeds.rs"]
mod seeds;
mod severity;
mod shapes;
mod showing;
mod spelling;
mod standard_modules;
mod structured;

use downbeat::check::{self, Checked, ClaimResult, Engine, Evidence, Options, ShownTrace};
use downbeat::load::{self, Settings, Spec};
use downbeat::report::diagnostics::render;
use downbeat::source::Sources;

fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}

fn compile(text: &str) -> Result<Spec, String> {
    let mut sources = Sources::default();
    let loaded = load::load_text("spec.orch".as_ref(), text.into(), &Settings::default(), &mut sources);
    loaded.map_err(|errors| errors.iter().map(|error| plain(&render(error, &sources)) + "\n").collect())
}

fn spec(text: &str) -> Spec {
    compile(text).unwrap_or_else(|errors| panic!("{errors}\n{text}"))
}

/// By the explicit engine, with the symbolic one to dispute it.
fn both_engines() -> Options {
    Options { engine: Engine::Explicit, both_engines: true, ..Options::default() }
}

fn checked(text: &str) -> Checked {
    check::system(&spec(text).models[0], &both_engines()).unwrap()
}

fn result<'a>(checked: &'a Checked, claim: &str) -> &'a ClaimResult {
    checked.results.iter().find(|result| result.claim == claim).unwrap()
}

fn trace(result: &ClaimResult) -> Option<&ShownTrace> {
    match &result.evidence {
        Some(Evidence::Trace(trace)) => Some(trace),
        _ => None,
    }
}

fn state_count(text: &str) -> u64 {
    checked(text).states.unwrap().try_into().unwrap()
}

/// Returns why `in_range` fails.
fn fault_of(text: &str) -> String {
    let checked = checked(text);
    let trace = trace(result(&checked, "in_range")).unwrap_or_else(|| panic!("nothing goes wrong in {text}"));
    trace.reasons.iter().map(|reason| reason.text.as_str()).collect()
}

#[track_caller]
fn assert_refused(text: &str, message: &str) {
    let errors = compile(text).err().unwrap_or_else(|| panic!("accepted: {text}"));
    assert!(errors.contains(message), "{errors}");
}
