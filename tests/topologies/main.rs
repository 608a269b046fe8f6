//! Topologies, through the library.

mod compose;
mod compose_config;
mod compose_random;
mod compose_rules;
mod compose_schema;
#[path = "../support/forging.rs"]
mod forging;
mod language;
mod plans;
mod proofs;
mod random;
#[path = "../support/seeds.rs"]
mod seeds;
mod stacks;
mod tosca;
mod tosca_counts;
mod tosca_names;
mod tosca_workflows;

use std::path::PathBuf;

use downbeat::check::{self, Checked, Engine, Evidence, Options};
use downbeat::load::{self, Input, Printer, Settings, Spec};
use downbeat::protocol::Deployment;
use downbeat::report::diagnostics::render;
use downbeat::source::Sources;

/// Reads the first file, with the others beside it.
fn read_with(files: &[(&str, impl AsRef<[u8]>)], settings: &Settings) -> Result<Spec, String> {
    let (folder, mut sources) = (tempfile::tempdir().unwrap(), Sources::default());
    let paths: Vec<PathBuf> = files.iter().map(|(name, _)| folder.path().join(name)).collect();
    for (path, (_, bytes)) in paths.iter().zip(files) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    let loaded =
        load::load_input(&Input::Named(paths[0].clone()), &load::Given::new(paths.clone()), settings, &mut sources);
    let plain = |error| anstream::adapter::strip_str(&render(error, &sources)).to_string();
    loaded.as_ref().map_err(|errors| errors.iter().map(plain).collect::<String>())?;
    Ok(loaded.unwrap().unwrap())
}

fn read(files: &[(&str, &str)]) -> Spec {
    read_with(files, &Settings::default()).unwrap_or_else(|errors| panic!("{errors}\n{}", files[0].1))
}

#[track_caller]
fn refused(files: &[(&str, &str)], because: &str) {
    let errors = read_with(files, &Settings::default()).err().unwrap_or_default();
    assert!(errors.contains(because), "{errors}");
}

fn spec(text: &str, hard_recovery: bool) -> Spec {
    let mut settings = Settings::default();
    settings.hard_recovery = hard_recovery;
    let mut sources = Sources::default();
    let loaded = load::load_text("spec.orch".as_ref(), text.into(), &settings, &mut sources);
    loaded.unwrap_or_else(|errors| panic!("{}\n{text}", render(&errors[0], &sources)))
}

fn checked_by(engine: Engine, deployment: &Deployment) -> Checked {
    check::deployment(deployment, &Options { engine, ..Options::default() }).unwrap()
}

fn checked(files: &[(&str, &str)]) -> Checked {
    checked_by(Engine::Auto, &read(files).deployments[0])
}

fn exported(deployment: &Deployment) -> String {
    let mut printer = Printer::default();
    printer.deployment(&deployment.topology.name, deployment);
    printer.text
}

/// `claim verdict` for each that does not hold.
fn troubles(checked: &Checked) -> Vec<String> {
    let others = checked.results.iter().filter(|result| result.verdict != check::Verdict::Holds);
    others.map(|result| format!("{} {}", result.claim, result.verdict)).collect()
}

/// All that the results say in words.
fn said(checked: &Checked) -> String {
    let reasons = checked.results.iter().flat_map(|result| match &result.evidence {
        Some(Evidence::Reasons(reasons)) => &reasons[..],
        Some(Evidence::Trace(trace)) => &trace.reasons[..],
        _ => &[],
    });
    let remarks = checked.results.iter().flat_map(|result| &result.remark);
    let lines = reasons.map(|reason| &reason.text).chain(remarks).chain(checked.notes.iter().map(|note| &note.text));
    lines.map(|line| format!("{line}\n")).collect()
}

/// `from to` for each binding, sorted.
fn edges(spec: &Spec) -> Vec<String> {
    let nodes = &spec.deployments[0].topology.nodes;
    let edges = nodes.iter().flat_map(|node| node.bindings.iter().map(|to| (&node.name, &nodes[to.provider].name)));
    Vec::from_iter(edges.map(|(from, to)| format!("{from} {to}")).collect::<std::collections::BTreeSet<_>>())
}
