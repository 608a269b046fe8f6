//! Times a folder of a peer's own models, in the peer and in downbeat.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use walkdir::WalkDir;

use crate::measure::{self, Measured};

/// Below this, the time is mostly that of starting a program.
const LEAST_SECONDS: f64 = 0.1;
/// A peer's run is ended after this long.
const MAX_SECONDS: f64 = 60.0;
/// The exit code of `timeout` for a run that it has ended.
const TIMED_OUT: i32 = 124;
/// The exit code of a peer for a file that it does not take.
const REFUSED: i32 = 1;
/// Ours for such a file, which may be one with no initial state.
const BAD_INPUT: i32 = 2;

/// NuSMV's sets of options, of which the fastest counts: no forward search, cones of influence, and reordering.
pub const NUSMV_OPTIONS: &[&str] = &["-df -coi", "-coi", "-df", "", "-df -coi -dynamic", "-df -dynamic", "-dynamic"];

/// Formulas may be false, or in a logic that we lack.
pub fn check(model: &Path) -> Result<Measured> {
    measure::median(&mut checking(model), &[0, 1, 3])
}

fn checking(model: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_downbeat"));
    command.arg("check").arg(model).args(["--format", "json"]);
    command
}

/// Prints a row for each model that both take. The peer gets `always`, and its best set of options for that model.
pub fn race(folder: &Path, ending: &str, peer: &Path, always: &str, option_sets: &[&str]) -> Result<()> {
    println!("| Model | Best options | Peer, seconds | downbeat, seconds | Times faster |\n|---|---|--:|--:|--:|");
    let row = |name: &str, options: &str, [theirs, ours]: [f64; 2]| {
        println!("| {name} | {options} | {theirs:.3} | {ours:.3} | {:.1} |", theirs / ours)
    };
    let (mut count, mut total) = (0, [0.0; 2]);
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let model = entry?.into_path();
        if model.extension().is_none_or(|own| own != ending) {
            continue;
        }
        if measure::once(checking(&model).stderr(Stdio::null()), &[0, 1, BAD_INPUT, 3])?.code == Some(BAD_INPUT) {
            continue;
        }
        let Some((theirs, options)) = fastest(peer, &model, always, option_sets)? else { continue };
        let times = [theirs, check(&model)?.seconds];
        if times.iter().any(|&seconds| seconds > LEAST_SECONDS) {
            row(&model.strip_prefix(folder)?.display().to_string(), &options, times);
        }
        (count, total) = (count + 1, [total[0] + times[0], total[1] + times[1]]);
    }
    row(&format!("all {count}"), "", total);
    Ok(())
}

/// Returns the peer's least time on a model, and the options that gave it. A `.ord` file is tried as NuSMV's `-i`.
fn fastest(peer: &Path, model: &Path, always: &str, option_sets: &[&str]) -> Result<Option<(f64, String)>> {
    let order = model.with_extension("ord");
    let mut best = (MAX_SECONDS, "none finishes".to_owned());
    for is_ordered in [true, false].into_iter().filter(|&is_ordered| !is_ordered || order.exists()) {
        for options in option_sets {
            let mut command = Command::new("timeout");
            command.arg(best.0.to_string()).arg(peer).args(always.split_whitespace().chain(options.split_whitespace()));
            if is_ordered {
                command.arg("-i").arg(&order);
            }
            let Measured { seconds, code, .. } =
                measure::once(command.arg(model).stderr(Stdio::null()), &[0, REFUSED, TIMED_OUT])?;
            if code == Some(REFUSED) {
                return Ok(None);
            }
            if seconds < best.0 {
                best = (seconds, format!("{options}{}", if is_ordered { " -i" } else { "" }).trim().to_owned());
            }
        }
    }
    Ok(Some(best))
}
