//! Ten million metric rows through `downbeat trust`, and the check of its orchestrator: `cargo bench --bench trust`.

#[path = "support/measure.rs"]
mod measure;

use std::io::{BufWriter, Write};
use std::process::{Command, Stdio};

use anyhow::Result;

const ROWS: usize = 10_000_000;
const TASKS: [&str; 5] = ["retrieve", "process", "train", "predict", ""];

fn main() -> Result<()> {
    let checked = measure::check("examples/health.orch")?;
    println!("check: {} states, {:.2} s, {} MB\n", measure::states(&checked)?, checked.seconds, checked.megabytes());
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
