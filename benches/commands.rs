//! Commands on a usual input, and on ten times that: `cargo bench --bench commands`.

#[path = "support/checking.rs"]
mod checking;
#[path = "support/measure.rs"]
mod measure;

use std::process::Command;

use anyhow::Result;

/// `{}` is the size, and `{dir}` a folder of inputs.
const RUNS: [(&str, usize); 11] = [
    ("check specs/services.orch --set N={} --html {dir}/page.html", 15),
    ("prove specs/fleet.orch --set N={} --proofs {dir}", 3),
    ("verify specs/fleet.orch --set N={} --proofs {dir}", 3),
    ("simulate specs/fleet.orch --set N={} --random", 15),
    ("export specs/fleet.orch --set N={} --to smv", 15),
    ("plan {dir}/{}.yaml", 20),
    ("plan {dir}/{}.yaml --html {dir}/page.html", 20),
    ("export {dir}/{}.yaml --to svg", 20),
    ("export {dir}/{}.yaml --to orch", 20),
    ("fmt --check {dir}/{}.orch", 200),
    ("match {dir}/{}.orch --want Wanted --have Offered", 20),
];

fn compose(services: usize) -> String {
    let service = |at: usize| format!("  s{at}: {{image: app, depends_on: [s{}]}}\n", (at - 1) / 3);
    format!("services:\n  s0: {{image: app}}\n{}", (1..services).map(service).collect::<String>())
}

/// Two rings of states.
fn protocols(states: usize) -> String {
    let state = |at: usize| format!("  state S{at}\n  next: S{at} -> S{}\n", (at + 1) % states);
    let ring = format!("  initial state S0\n  next: S0 -> S1\n{}", (1..states).map(state).collect::<String>());
    format!("protocol Wanted {{\n{ring}}}\nprotocol Offered {{\n{ring}}}\n")
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for size in [20, 200, 2000] {
        std::fs::write(folder.path().join(format!("{size}.yaml")), compose(size))?;
        std::fs::write(folder.path().join(format!("{size}.orch")), protocols(size))?;
    }
    let checked = checking::check("specs/services.orch --set N=150")?;
    println!(
        "With no page, the first takes {:.2} s at 10 n, for {} states.\n",
        checked.seconds,
        checking::states(&checked)?
    );
    println!("| Command | n | Seconds | Seconds at 10 n | Peak MB at 10 n |\n|---|--:|--:|--:|--:|");
    for (line, usual) in RUNS {
        let run = |size: usize| {
            let word =
                |word: &str| word.replace("{}", &size.to_string()).replace("{dir}", &folder.path().to_string_lossy());
            let mut command = Command::new(env!("CARGO_BIN_EXE_downbeat"));
            // Random runs leave claims unknown.
            measure::median(command.args(line.split(' ').map(word)).current_dir(env!("CARGO_MANIFEST_DIR")), &[0, 3])
        };
        let (small, large, shown) = (run(usual)?, run(10 * usual)?, line.replace("{dir}/", "").replace("{dir}", "DIR"));
        let shown = shown.replace("{}", "n");
        println!("| `{shown}` | {usual} | {:.2} | {:.2} | {} |", small.seconds, large.seconds, large.megabytes());
    }
    Ok(())
}
