//! Runs other model checkers beside downbeat on twins of `specs/services.orch`:
//! `cargo bench --bench peers -- --spin spin --nusmv PATH --mcmas PATH`. Each peer's answers are compared with ours.
//! With `--models FOLDER`, it times the SMV and ISPL files there instead.

#[path = "../support/checking.rs"]
mod checking;
#[path = "../support/measure.rs"]
mod measure;
mod models;
mod twins;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Parser;
use measure::Measured;
use twins::Services;

/// The verdicts of the four claims, which `downbeat check` expects too.
const VERDICTS: [bool; 4] = [true, true, true, false];

#[derive(Parser)]
struct Peers {
    /// SPIN, which needs gcc
    #[arg(long, value_name = "PROGRAM")]
    spin: Option<PathBuf>,
    #[arg(long, value_name = "PROGRAM")]
    nusmv: Option<PathBuf>,
    #[arg(long, value_name = "PROGRAM")]
    mcmas: Option<PathBuf>,
    #[arg(long, value_name = "FOLDER")]
    models: Option<PathBuf>,
    /// Spare NuSMV its counterexamples on those models
    #[arg(long, requires = "models")]
    no_traces: bool,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let (peers, folder) = (Peers::parse(), tempfile::tempdir()?);
    if let Some(models) = &peers.models {
        let always = if peers.no_traces { "-dcx" } else { "" };
        peers.nusmv.iter().try_for_each(|peer| models::race(models, "smv", peer, always, models::NUSMV_OPTIONS))?;
        return peers.mcmas.iter().try_for_each(|peer| models::race(models, "ispl", peer, "", &[""]));
    }
    let (tree, chain) = (|size| Services { size, fan_out: 2 }, |size| Services { size, fan_out: 1 });
    println!("| Model | Checker | Claims | Seconds | Peak MB | Times faster |\n|---|---|---|--:|--:|--:|");
    if let Some(program) = &peers.spin {
        spin(program, tree(10), folder.path())?;
    }
    if let Some(program) = &peers.nusmv {
        [tree(21), chain(25)].into_iter().try_for_each(|services| nusmv(program, services, folder.path()))?;
    }
    if let Some(program) = &peers.mcmas {
        [tree(13), chain(25)].into_iter().try_for_each(|services| mcmas(program, services, folder.path()))?;
    }
    Ok(())
}

fn row(services: Services, checker: &str, claims: &str, run: &Measured, peer: Option<&Measured>) {
    let shape = if services.fan_out == 1 { "chain" } else { "tree" };
    let ratio = peer.map_or(String::new(), |peer| format!("{:.1}", peer.seconds / run.seconds));
    let (size, seconds, megabytes) = (services.size, run.seconds, run.megabytes());
    println!("| {shape} of {size} | {checker} | {claims} | {seconds:.3} | {megabytes} | {ratio} |");
}

fn ours(services: Services, options: &str) -> Result<Measured> {
    checking::check(&format!(
        "specs/services.orch --set N={} --set FAN_OUT={} {options}",
        services.size, services.fan_out
    ))
}

/// Only the search is timed, and not the compilation of SPIN's verifier.
fn spin(program: &Path, services: Services, folder: &Path) -> Result<()> {
    std::fs::write(folder.join("twin.pml"), services.promela())?;
    measure::once(Command::new(program).args(["-a", "twin.pml"]).current_dir(folder), &[0])?;
    measure::once(
        Command::new("gcc").args(["-O2", "-DSAFETY", "-DBFS", "-o", "pan", "pan.c"]).current_dir(folder),
        &[0],
    )?;
    let peer = measure::once(Command::new(folder.join("pan")).current_dir(folder), &[0])?;
    row(services, "SPIN", "first", &peer, None);
    for (claims, only) in [("first", "--only stops_in_order"), ("all four", "")] {
        let run = ours(services, &format!("--engine explicit {only}"))?;
        let stored = format!(" {} states, stored", checking::states(&run)?);
        ensure!(peer.output.contains("errors: 0") && peer.output.contains(&stored), "SPIN differs:\n{}", peer.output);
        row(services, "downbeat, explicit", claims, &run, Some(&peer));
    }
    Ok(())
}

fn nusmv(program: &Path, services: Services, folder: &Path) -> Result<()> {
    std::fs::write(folder.join("twin.smv"), services.smv())?;
    let peer = measure::once(Command::new(program).args(["-df", "-dcx"]).arg(folder.join("twin.smv")), &[0])?;
    compare(services, "NuSMV", &peer, &folder.join("twin.smv"), ["-- specification", "is true"])
}

fn mcmas(program: &Path, services: Services, folder: &Path) -> Result<()> {
    std::fs::write(folder.join("twin.ispl"), services.ispl())?;
    let peer = measure::once(Command::new(program).arg(folder.join("twin.ispl")), &[0])?;
    compare(services, "MCMAS", &peer, &folder.join("twin.ispl"), ["Formula number", "is TRUE"])
}

/// The peer prints a line with `verdict` for each claim, and `truth` in it if the claim holds.
fn compare(services: Services, name: &str, peer: &Measured, twin: &Path, [verdict, truth]: [&str; 2]) -> Result<()> {
    let verdicts = peer.output.lines().filter(|line| line.contains(verdict)).map(|line| line.contains(truth));
    ensure!(verdicts.eq(VERDICTS), "{name} differs:\n{}", peer.output);
    row(services, name, "all four", peer, None);
    row(services, "downbeat", "all four", &ours(services, "")?, Some(peer));
    let run = models::check(twin)?;
    let report: serde_json::Value = serde_json::from_str(&run.output)?;
    ensure!((0..VERDICTS.len()).map(|at| report["results"][at]["verdict"] == "holds").eq(VERDICTS), "{report}");
    row(services, "downbeat, on the twin", "all four", &run, Some(peer));
    Ok(())
}
