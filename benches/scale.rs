//! How time grows with size in each family of `specs/`, and what the choice of engine costs:
//! `cargo bench --bench scale`.

#[path = "support/checking.rs"]
mod checking;
#[path = "support/measure.rs"]
mod measure;

use anyhow::Result;

/// A name, the spec with the constant that is its size, and the sizes.
const GROWTH: [(&str, &str, &[u32]); 6] = [
    ("services, tree", "services.orch --set N", &[15, 63, 255, 511, 1023]),
    ("services, chain", "services.orch --set FAN_OUT=1 --set N", &[25, 125, 250, 500]),
    ("fleet", "fleet.orch --set N", &[15, 31, 63, 127, 255]),
    ("rollout", "rollout.orch --set REPLICAS", &[10, 20, 40, 60]),
    ("monitor", "monitor.orch --set NODES", &[4, 6, 8, 10]),
    ("migration", "migration.orch --set N", &[4, 6, 8, 10]),
];

/// Around the sizes at which the better engine changes.
const CHOICE: [&str; 8] = [
    "services.orch --set N=6",
    "services.orch --set N=9",
    "fleet.orch --set N=8",
    "rollout.orch --set REPLICAS=8",
    "monitor.orch --set NODES=4",
    "monitor.orch --set NODES=5",
    "migration.orch --set N=5",
    "autoscaler.orch --set MAX_NODES=60",
];

fn main() -> Result<()> {
    println!("| Family | Size | States | Seconds | Peak MB |\n|---|--:|--:|--:|--:|");
    for (family, spec, sizes) in GROWTH {
        for size in sizes {
            let run = checking::check(&format!("specs/{spec}={size}"))?;
            let states = checking::states(&run)?;
            let states = format!("{}.{}e{}", &states[..1], &states[1..2], states.len() - 1);
            println!("| {family} | {size} | {states} | {:.2} | {} |", run.seconds, run.megabytes());
        }
    }
    println!("\n| Model | Explicit | Symbolic | Auto |\n|---|--:|--:|--:|");
    for model in CHOICE {
        print!("| `specs/{model}` |");
        for engine in ["explicit", "symbolic", "auto"] {
            print!(" {:.3} |", checking::check(&format!("specs/{model} --engine {engine}"))?.seconds);
        }
        println!();
    }
    Ok(())
}
