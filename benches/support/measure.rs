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
    let seconds = started.elapsed().as_secs_f64();
    let run = Measured { seconds, peak_bytes: used.rusage.maxrss, output, code: used.status.code() };
    let last_line = run.output.lines().next_back().unwrap_or_default();
    ensure!(run.code.is_some_and(|code| codes.contains(&code)), "{command:?} ended with {}: {last_line}", used.status);
    Ok(run)
}

/// Each run has to end with one of the exit codes.
pub fn median(command: &mut Command, codes: &[i32]) -> Result<Measured> {
    let mut runs = (0..RUNS).map(|_| once(command, codes)).collect::<Result<Vec<_>>>()?;
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(runs.swap_remove(RUNS / 2))
}
