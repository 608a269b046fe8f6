//! Times a folder of a peer's own models, in the peer and in downbeat.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use walkdir::WalkDir;

use crate::measure::{self, Measured};

/// Below this, the time is mostly that of starting a program.
const LEAST_SECONDS: f64 = 0.1;

/// Formulas may be false, or in a logic that we lack.
pub fn check(model: &Path) -> Result<Measured> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_downbeat"));
    measure::median(command.arg("check").arg(model).args(["--format", "json"]), &[0, 1, 3])
}

pub fn race(folder: &Path, ending: &str, peer: &Path, options: &[&str]) -> Result<()> {
    println!("| Model | Peer, seconds | downbeat, seconds | Times faster |\n|---|--:|--:|--:|");
    let row =
        |name: &str, [theirs, ours]: [f64; 2]| println!("| {name} | {theirs:.3} | {ours:.3} | {:.1} |", theirs / ours);
    let (mut count, mut total) = (0, [0.0; 2]);
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let model = entry?.into_path();
        if model.extension().is_none_or(|own| own != ending) {
            continue;
        }
        let times =
            [measure::once(Command::new(peer).args(options).arg(&model), &[0])?.seconds, check(&model)?.seconds];
        if times.iter().any(|&seconds| seconds > LEAST_SECONDS) {
            row(&model.strip_prefix(folder)?.display().to_string(), times);
        }
        (count, total) = (count + 1, [total[0] + times[0], total[1] + times[1]]);
    }
    row(&format!("all {count}"), total);
    Ok(())
}
