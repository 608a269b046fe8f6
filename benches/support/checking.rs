//! Times `downbeat check` on models whose claims all come out as expected.

use std::process::Command;

use anyhow::{Context, Result};

use crate::measure::{Measured, median};

/// The median run of `downbeat check`, in which every claim has to come out as expected. The output is JSON.
pub fn check(arguments: &str) -> Result<Measured> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_downbeat"));
    command.arg("check").args(arguments.split_whitespace()).args(["--format", "json"]);
    median(command.current_dir(env!("CARGO_MANIFEST_DIR")), &[0])
}

/// The state count in the output of [`check`].
pub fn states(checked: &Measured) -> Result<String> {
    let report: serde_json::Value = serde_json::from_str(&checked.output)?;
    Ok(report["results"][0]["states"].as_str().context("no state count")?.to_owned())
}
