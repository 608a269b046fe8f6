//! Times whole programs, from start to exit.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

const RUNS: usize = 5;

pub struct Measured {
    pub seconds: f64,
    pub peak_bytes: u64,
    pub output: String,
    #[allow(dead_code, reason = "only the race with peers reads it")]
    pub code: Option<i32>,
}

impl Measured {
    pub fn megabytes(&self) -> u64 {
        self.peak_bytes >> 20
    }
}

/// One run, which has to end with one of the exit codes.
pub fn once(command: &mut Command, codes: &[i32]) -> Result<Measured> {
    let started = Instant::now();
    let mut child = command.stdout(Stdio::piped()).spawn().with_context(|| format!("cannot run {command:?}"))?;
    let mut output = String::new();
    child.stdout.take().context("no output")?.read_to_string(&mut output)?;
    let used = child.wait4()?;
    let code = used.status.code();
    ensure!(code.is_some_and(|code| codes.contains(&code)), "{command:?} ended with {}", used.status);
    Ok(Measured { seconds: started.elapsed().as_secs_f64(), peak_bytes: used.rusage.maxrss, output, code })
}

/// The median run of `downbeat check`, in which every claim has to come out as expected. The output is JSON.
pub fn check(arguments: &str) -> Result<Measured> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_downbeat"));
    command.arg("check").args(arguments.split_whitespace()).args(["--format", "json"]);
    median(command.current_dir(env!("CARGO_MANIFEST_DIR")), &[0])
}

/// Each run has to end with one of the exit codes.
pub fn median(command: &mut Command, codes: &[i32]) -> Result<Measured> {
    let mut runs = (0..RUNS).map(|_| once(command, codes)).collect::<Result<Vec<_>>>()?;
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(runs.swap_remove(RUNS / 2))
}

/// The state count in the output of [`check`].
pub fn states(checked: &Measured) -> Result<String> {
    let report: serde_json::Value = serde_json::from_str(&checked.output)?;
    Ok(report["results"][0]["states"].as_str().context("no state count")?.to_owned())
}
