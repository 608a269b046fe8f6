//! Logs of random runs through `downbeat validate`: `cargo bench --bench logs`.

#[path = "support/measure.rs"]
mod measure;

use std::io::{BufWriter, Write};
use std::process::Command;

use anyhow::{Context, Result};
use downbeat::load::{self, Settings};
use downbeat::model::{Evaluator, Model, Value};
use downbeat::simulate::Session;
use downbeat::source::Sources;
use serde_json::{Map, json};

/// What a log has of a run. Each share is the probability that one such thing is logged.
struct Logging {
    name: &'static str,
    share_of_steps: f64,
    share_of_names: f64,
    share_of_variables: f64,
}

const EVERYTHING: Logging =
    Logging { name: "every step and variable", share_of_steps: 1.0, share_of_names: 1.0, share_of_variables: 1.0 };
const NAMES: Logging = Logging { name: "every step, no variable", share_of_variables: 0.0, ..EVERYTHING };
const SPARSE: Logging = Logging {
    name: "a third of the steps, names and variables",
    share_of_steps: 0.33,
    share_of_names: 0.33,
    share_of_variables: 0.33,
};

/// A last line that makes the exact search go over the whole log, since no path explains it.
const IMPOSSIBLE: &str = r#"{"step": "Monitor.accept"}"#;

/// The spec and its constant, the log with its number of lines and its last line, and the options.
const RUNS: [(&str, &str, Logging, usize, &str, &str); 9] = [
    ("monitor", "NODES=2", EVERYTHING, 100_000, "", ""),
    ("monitor", "NODES=2", NAMES, 100_000, "", "--strict"),
    ("monitor", "NODES=2", SPARSE, 100_000, "", ""),
    ("monitor", "NODES=2", SPARSE, 100_000, IMPOSSIBLE, ""),
    ("monitor", "NODES=2", SPARSE, 1_000_000, "", ""),
    ("monitor", "NODES=3", SPARSE, 100_000, IMPOSSIBLE, ""),
    ("monitor", "NODES=4", SPARSE, 10_000, IMPOSSIBLE, ""),
    ("fleet", "N=31", EVERYTHING, 100_000, "", ""),
    ("fleet", "N=31", NAMES, 100_000, "", "--strict"),
];

fn write_run(model: &Model, logging: &Logging, lines: usize, log: &mut impl Write) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut session = Session::new(model);
    if session.trace.is_none() {
        session.take(session.moves(1, &|_| true).found.pop().context("no initial state")?);
    }
    let mut state = session.trace.context("no initial state")?.last().clone();
    let mut written = 0;
    while written < lines {
        let (step, to) = rng.choice(Evaluator::new(model).moves(&state)).context("a dead end")?;
        state = to;
        let step = (rng.f64() < logging.share_of_names).then(|| &model.steps[step].label);
        let views = model.views.iter().filter(|_| rng.f64() < logging.share_of_variables);
        let values: Map<_, _> = views.map(|view| (view.name.clone(), spelt(&view.value(&state)))).collect();
        if rng.f64() < logging.share_of_steps && (step.is_some() || !values.is_empty()) {
            writeln!(log, "{}", json!({ "time": written, "step": step, "state": values }))?;
            written += 1;
        }
    }
    Ok(())
}

fn spelt(value: &Value) -> serde_json::Value {
    match value {
        Value::Bool(truth) => json!(truth),
        Value::Int(number) => json!(number),
        Value::Queue(messages) => messages
            .iter()
            .map(|fields| fields.iter().map(|(name, value)| (name, spelt(value))).collect::<serde_json::Value>())
            .collect(),
        name => json!(name.to_string()),
    }
}

fn main() -> Result<()> {
    println!("| Spec | The log has | Lines | Verdict | Seconds | Peak MB |\n|---|---|--:|---|--:|--:|");
    for (name, constant, logging, lines, last_line, options) in RUNS {
        let path = format!("{}/specs/{name}.orch", env!("CARGO_MANIFEST_DIR"));
        let settings = Settings::new(constant.split_once('=').map(|(name, value)| (name.into(), value.into())));
        let spec = load::load(path.as_ref(), &settings, &mut Sources::default()).ok().context("a bad spec")?;
        let file = tempfile::NamedTempFile::new()?;
        let mut log = BufWriter::new(file.as_file());
        write_run(&spec.models[0], &logging, lines, &mut log)?;
        writeln!(log, "{last_line}")?;
        log.flush()?;

        let mut command = Command::new(env!("CARGO_BIN_EXE_downbeat"));
        command.args(["validate", &path, "--set", constant, "--log"]).arg(file.path()).args(options.split_whitespace());
        let (code, verdict) = if last_line.is_empty() { (0, "holds") } else { (1, "fails at the end") };
        let run = measure::median(&mut command, &[code])?;
        let arguments = format!("{name}.orch --set {constant} {options}");
        let logged = logging.name;
        println!(
            "| `{}` | {logged} | {lines} | {verdict} | {:.2} | {} |",
            arguments.trim(),
            run.seconds,
            run.megabytes()
        );
    }
    Ok(())
}
