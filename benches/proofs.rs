//! The time and size of proofs: `cargo bench --bench proofs`.

#[path = "support/checking.rs"]
mod checking;
#[path = "support/measure.rs"]
mod measure;

use std::process::Command;

use anyhow::Result;

const MODELS: [&str; 4] = [
    "specs/services.orch --set N=63",
    "specs/fleet.orch --set N=15",
    "specs/fleet.orch --set N=31",
    "examples/health.orch",
];

fn main() -> Result<()> {
    println!(
        "| Model | States | `check` | `prove` | `verify` | Peak MB of `prove` | KB |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    for model in MODELS {
        let (checked, folder) = (checking::check(model)?, tempfile::tempdir()?);
        let run = |name: &str| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_downbeat"));
            command.arg(name).args(model.split(' ')).arg("--proofs").arg(folder.path());
            measure::once(command.current_dir(env!("CARGO_MANIFEST_DIR")), &[0])
        };
        let (states, proving, verifying, mut bytes) = (checking::states(&checked)?, run("prove")?, run("verify")?, 0);
        for entry in walkdir::WalkDir::new(folder.path()) {
            bytes += Some(entry?.metadata()?).filter(|file| file.is_file()).map_or(0, |file| file.len());
        }
        println!(
            "| `{model}` | {states} | {:.2} | {:.2} | {:.2} | {} | {} |",
            checked.seconds,
            proving.seconds,
            verifying.seconds,
            proving.megabytes(),
            bytes / 1000
        );
    }
    Ok(())
}
