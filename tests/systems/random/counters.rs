//! Random systems of counters that many steps change by constants, which is where the state equation and stubborn sets
//! apply. Some steps spoil that, so that each reduction has to notice.

use downbeat::budget::Budget;
use downbeat::check::{self, Engine, Options};
use downbeat::engine::reachable;
use downbeat::engine::symbolic::Reachable;
use downbeat::model::Model;
use fastrand::Rng;

use super::{Known, pools, seeds_or};
use crate::spec;

const COUNTERS: usize = 6;

fn counter(rng: &mut Rng) -> String {
    format!("c{}", rng.usize(..COUNTERS))
}

fn condition(rng: &mut Rng, depth: u32) -> String {
    let [a, b, c] = [(); 3].map(|()| counter(rng));
    let number = rng.u8(..4);
    match rng.u8(..if depth == 0 { 7 } else { 12 }) {
        0 => format!("{a} >= {number}"),
        1 => format!("{a} == {number}"),
        2 => format!("{a} + {b} + {c} <= {}", number + 1),
        3 => format!("2 * {a} - {b} != {number}"),
        4 => format!("{a} < {b}"),
        5 => format!("max({a}, {b}) * {c} > {number}"),
        6 => "lit".into(),
        7 => format!("not ({})", condition(rng, depth - 1)),
        choice => format!(
            "({} {} {})",
            condition(rng, depth - 1),
            ["and", "or"][choice as usize % 2],
            condition(rng, depth - 1)
        ),
    }
}

fn step(rng: &mut Rng) -> String {
    let from = rng.usize(..COUNTERS);
    let to = (from + rng.usize(1..3)) % COUNTERS;
    let other = counter(rng);
    let moved = format!("c{from} := c{from} - 1\n c{to} := c{to} + 1");
    let may_move = format!("c{from} > 0 and c{to} < 3");
    match rng.u8(..24) {
        0 => format!("{{ c{to} := (c{to} + 1) % 4 }}"),
        1 => format!("{{ c{to} := {other} }}"),
        2 => format!("{{ choose n in 0..2 where n <= {other}\n c{to} := n }}"),
        3 => format!("{{ c{to} := min(c{to} + 1, 3) }}"),
        4 => format!("when c{from} > 0 {{ {moved} }}"),
        5 => format!("when c{from} >= 2 and c{to} < 3 {{ c{from} := c{from} - 2\n c{to} := c{to} + 1 }}"),
        6 => format!("when not lit and c{from} > 0 {{ lit := true\n c{from} := c{from} - 1 }}"),
        7 => format!("when lit and c{to} < 3 {{ lit := false\n c{to} := c{to} + 1 }}"),
        8 => format!("when {may_move} {{ choose n in 0..3 where n < {other}\n {moved} }}"),
        9..13 => format!("when {may_move} and {} {{ {moved} }}", condition(rng, 1)),
        _ => format!("when {may_move} {{ {moved} }}"),
    }
}

fn system(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let mut lines = Vec::from_iter((0..COUNTERS).map(|counter| format!("var c{counter}: 0..3 = {}", rng.u8(..3))));
    lines.push(format!("var lit: bool = {}", ["true", "false", "any"][rng.usize(..3)]));
    lines.extend(
        (0..rng.u8(3..9)).map(|number| format!("{} s{number} {}", ["action", "event"][rng.usize(..2)], step(rng))),
    );
    lines.push("final when true".into());
    for number in 0..6 {
        lines.push(match number % 3 {
            0 => format!("invariant i{number}: {}", condition(rng, 2)),
            1 => format!("reachable r{number}: {}", condition(rng, 2)),
            _ => format!("property p{number}: AG ({} -> EF {})", condition(rng, 0), condition(rng, 1)),
        });
    }
    format!("system Counters {{\n{}\n}}", lines.join("\n"))
}

/// Counts the points of a diagram, as a share of all points.
fn density(model: &Model, Reachable { owners, states, nodes }: Reachable) -> f64 {
    let mut densities = vec![1.0];
    let of = |densities: &[f64], edge| {
        if let downbeat::certificate::Edge::To { node, .. } = edge { densities[node as usize] } else { 0.0 }
    };
    for node in nodes {
        assert_eq!(node.edges.len() as u64, model.variables[owners[node.digit]].domain.size());
        densities.push(node.edges.iter().map(|&edge| of(&densities, edge)).sum::<f64>() / node.edges.len() as f64);
    }
    of(&densities, states)
}

#[test]
fn reductions_on_counters_give_the_verdicts_of_a_full_search() {
    let [mut locally, mut linearly] = [0; 2];
    let pools = pools();
    for seed in seeds_or(0..1000) {
        let text = system(seed);
        let model = &spec(&text).models[0];
        let context = format!("seed {seed}\n{text}");
        let checked = check::system(model, &Options { engine: Engine::Explicit, ..Options::default() }).unwrap();
        let verdicts = Vec::from_iter(checked.results.iter().map(|result| result.verdict));
        let known = Known::new(model, &verdicts, &context);
        locally += known.compare_local();
        linearly += known.compare_linear();
        if seed % 4 == 0 {
            known.compare_portfolio(&pools);
        }
        if let Some(states) = checked.states {
            let listed = reachable::by_listing(model, &Budget::default()).unwrap();
            let points: u64 = model.variables.iter().map(|variable| variable.domain.size()).product();
            assert_eq!(states, ((density(model, listed) * points as f64) as u64).into(), "{context}");
        }
    }
    assert!(locally > 2000 && linearly > 1000, "{locally} {linearly}");
}
