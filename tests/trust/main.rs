//! Orchestrators: checked, and run on metrics.

mod acting;
mod checking;
mod closed_loop;
mod faults;
mod prometheus;
mod scoring;
mod secrets;
mod state;

use std::process::{Command, Output};

use downbeat::load::{self, Settings, Spec};
use downbeat::report::diagnostics::render;
use downbeat::source::Sources;
use serde_json::Value as Json;

const HEADER: &str = "time,cluster,node,task,metric,value\n";

fn compile(text: &str) -> Result<Spec, String> {
    let mut sources = Sources::default();
    let loaded = load::load_text("spec.orch".as_ref(), text.into(), &Settings::default(), &mut sources);
    loaded.map_err(|errors| {
        errors.iter().map(|error| anstream::adapter::strip_str(&render(error, &sources)).to_string()).collect()
    })
}

/// `downbeat trust spec.orch --format json`, in a folder that has that spec and `m.csv`.
fn command(spec: &str, metrics: &[u8]) -> (Command, tempfile::TempDir) {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), Command::new(env!("CARGO_BIN_EXE_downbeat")));
    std::fs::write(folder.path().join("spec.orch"), spec).unwrap();
    std::fs::write(folder.path().join("m.csv"), metrics).unwrap();
    command.args(["trust", "spec.orch", "--format", "json"]).current_dir(folder.path());
    command.env("XDG_STATE_HOME", folder.path());
    for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
        command.env_remove(name).env_remove(name.to_uppercase());
    }
    (command, folder)
}

struct Ran {
    code: i32,
    windows: Vec<Json>,
    err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let windows = serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect();
        Ran { code: output.status.code().unwrap(), windows, err: String::from_utf8(output.stderr).unwrap() }
    }
}

fn run(spec: &str, metrics: impl AsRef<[u8]>, options: &[&str]) -> Ran {
    let (mut command, _folder) = command(spec, metrics.as_ref());
    command.args(["--metrics", "m.csv"]).args(options).output().unwrap().into()
}
