//! Times `match`, from two protocols to the text of the JSON report: `cargo bench --bench matching`.
//! Add `-- smt` to time the SMT cross-check too, which needs Z3.

#[path = "../tests/matching/shapes.rs"]
mod shapes;

use std::sync::Arc;
use std::time::Instant;

use downbeat::budget::Budget;
use downbeat::check::matches::{Solvers, StrongestMatch, confirmed_by, rank};
use downbeat::matching::{Adapter, Mapping, Searched};
use downbeat::report::matches::ranking_json;
use shapes::{Shape, shapes};

const RUNS: usize = 3;

fn main() {
    table("no cross-check", 1000, Solvers { sat: false, smt: false });
    table("SAT cross-check", 40, Solvers { sat: true, smt: false });
    if std::env::args().any(|argument| argument == "smt") {
        table("SMT cross-check", 40, Solvers { sat: false, smt: true });
    }
}

fn table(title: &str, states: usize, solvers: Solvers) {
    println!("\n{states} states each, {title}, median of {RUNS} runs\n");
    println!("| Shape | Seconds | Match | Related pairs | Adapter | Cross-checked |\n|---|--:|---|--:|---|---|");
    for Shape { name, want, have } in shapes(states) {
        let (want, offers) = (Arc::new(want), [Arc::new(have)]);
        let mut runs: Vec<_> = (0..RUNS)
            .map(|_| {
                let started = Instant::now();
                let mut ranking = rank(&want, &offers, solvers, false, &Budget::default());
                std::hint::black_box(format!("{:#}", ranking_json(&ranking)));
                (started.elapsed(), ranking.remove(0).outcome)
            })
            .collect();
        runs.sort_by_key(|&(time, _)| time);
        let (time, outcome) = &runs[RUNS / 2];
        println!(
            "| {name} | {:.2} | {} |",
            time.as_secs_f64(),
            outcome.as_ref().map_or_else(ToString::to_string, summary)
        );
    }
}

fn summary(found: &StrongestMatch) -> String {
    let kind = found.kind.map_or("none".into(), |kind| kind.to_string());
    let adapter = match &found.adapter {
        None => "none".into(),
        Some(Err(why)) => format!("left out: {why}"),
        Some(Ok(adapter)) => adapter_summary(adapter),
    };
    let checked = if confirmed_by(&found.cross_checks).is_empty() { "no" } else { "yes" };
    format!("{kind} | {} | {adapter} | {checked}", found.relation.pairs().count())
}

fn adapter_summary(adapter: &Adapter) -> String {
    let form = match &adapter.mapping {
        Mapping::Static(_) => "static".into(),
        Mapping::Table(rows) => format!("{} rows", rows.len()),
    };
    match &adapter.searched {
        Searched::UpTo { word_length, cutoff: Some(why) } => {
            format!("{form}, cut short after length {word_length} ({why:?})")
        }
        _ => form,
    }
}
