//! Ten million metric rows through `downbeat trust`, and the check of orchestrators: `cargo bench --bench trust`.

#[path = "support/checking.rs"]
mod checking;
#[path = "support/measure.rs"]
mod measure;

use std::io::{BufWriter, Write};
use std::process::{Command, Stdio};

use anyhow::Result;

const ROWS: usize = 10_000_000;
const TASKS: [&str; 5] = ["retrieve", "process", "train", "predict", ""];
/// A title, the floor of the CPU's range, and whether each third service waits for the one before.
const SERVICES: [(&str, u32, bool); 3] = [
    ("10 services", 15, false),
    ("10 services, 3 of them `after` others", 15, true),
    ("10 services that flap", 50, false),
];

/// Writes an orchestrator with two clusters of up to ten nodes.
fn ten_services(low: u32, has_order: bool) -> String {
    let task = |index: usize| {
        let after = if has_order && index % 3 == 2 { format!("after s{}", index - 1) } else { String::new() };
        format!("task s{index} on {} scalable {after}\n", ["a", "b"][index % 2])
    };
    format!(
        "orchestrator Services {{ window 30  qos cpu within {low}..80 priority high  qos memory within 10..85
           cluster a nodes 3 of 10  cluster b nodes 2 of 10  expect fail when {low} > 40 no_flapping\n{} }}",
        String::from_iter((0..10).map(task))
    )
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    println!("| Orchestrator | States | Seconds | Peak MB |\n|---|--:|--:|--:|");
    let mut specs = vec![("`examples/health.orch`", "examples/health.orch".to_owned())];
    for (title, low, after) in SERVICES {
        let path = folder.path().join(format!("{}.orch", specs.len()));
        std::fs::write(&path, ten_services(low, after))?;
        specs.push((title, path.display().to_string()));
    }
    for (title, path) in specs {
        let checked = checking::check(&path)?;
        println!("| {title} | {} | {:.2} | {} |", checking::states(&checked)?, checked.seconds, checked.megabytes());
    }
    println!();
    println!("| Series | Seconds between samples | Windows | Seconds | Peak MB |\n|--:|--:|--:|--:|--:|");
    for (nodes, interval) in [(3, 1), (9, 5), (1000, 10)] {
        let (file, rng, series) =
            (tempfile::NamedTempFile::new()?, &mut fastrand::Rng::with_seed(1), nodes * TASKS.len() * 3);
        let mut text = BufWriter::new(file.as_file());
        writeln!(text, "time,cluster,node,task,metric,value")?;
        for row in 0..ROWS {
            let (time, node, task) = (1_790_000_000 + row / series * interval, row / 15 % nodes, TASKS[row / 3 % 5]);
            let (cluster, metric) = (["edge", "cloud", "cloud"][node % 3], ["cpu", "memory", "latency"][row % 3]);
            writeln!(text, "{time},{cluster},n{node},{task},{metric},{:.1}", 10.0 + 80.0 * rng.f64())?;
        }
        text.flush()?;
        // Its output is thrown away by a shell, so that none of it is kept here.
        let mut command = Command::new("sh");
        command.args(["-c", r#"exec "$0" trust examples/health.orch --format json --metrics "$1" > /dev/null"#]);
        let run =
            measure::once(command.arg(env!("CARGO_BIN_EXE_downbeat")).arg(file.path()).stdin(Stdio::null()), &[0])?;
        println!(
            "| {series} | {interval} | {} | {:.2} | {} |",
            ROWS / series * interval / 30 + 1,
            run.seconds,
            run.megabytes()
        );
    }
    Ok(())
}
