//! Scores against a second-by-second computation, and files as people save them.

use std::collections::BTreeMap;

use crate::{HEADER, run};

const SPEC: &str = "orchestrator O { window 10
  qos cpu weight 3 within 20..80 priority high  qos lag within 0..500 target 200
  cluster a nodes 2 of 2  cluster b nodes 1 of 2
  task x importance 2 on a  task y on b  policy { } }";

/// Cluster, node, task and metric.
type Series = [&'static str; 4];

fn mean(weighted: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
    let pairs: Vec<_> = weighted.collect();
    (!pairs.is_empty()).then(|| {
        pairs.iter().map(|(value, weight)| value * weight).sum::<f64>() / pairs.iter().map(|pair| pair.1).sum::<f64>()
    })
}

#[test]
fn scores_violations_and_decisions_are_those_of_a_count_by_seconds() {
    for seed in 0..60 {
        let (rng, mut rows) = (&mut fastrand::Rng::with_seed(seed), BTreeMap::<(i64, Series), f64>::new());
        for _ in 0..rng.usize(1..250) {
            let ([cluster, node], metric) =
                ([["a", "1"], ["a", "2"], ["b", "1"]][rng.usize(..3)], ["cpu", "lag"][rng.usize(..2)]);
            let value = rng.f64() * if metric == "cpu" { 70.0 } else { 560.0 } + 15.0;
            rows.insert((1000 + rng.i64(0..90), [cluster, node, ["x", "y", ""][rng.usize(..3)], metric]), value);
        }
        let mut lines: Vec<_> = rows
            .iter()
            .map(|((time, names), value)| (time + rng.i64(0..9), format!("{time},{},{value}\n", names.join(","))))
            .collect();
        lines.sort();
        let ran = run(SPEC, HEADER.to_owned() + &lines.into_iter().map(|line| line.1).collect::<String>(), &[]);
        let (first, last) = (rows.keys().next().unwrap().0, rows.keys().last().unwrap().0);
        assert_eq!((ran.code, ran.windows.len() as i64), (0, (last - first) / 10 + 1), "seed {seed} {}", ran.err);
        let (mut before, mut violated) = (None::<f64>, Vec::new());
        for (window, start) in ran.windows.iter().zip((first..).step_by(10)) {
            let standing = |names: Series| {
                let rows = &rows;
                (start..start + 10)
                    .filter_map(move |second| (0..10).find_map(|age| rows.get(&(second - age, names))).copied())
            };
            let local = |[cluster, node, task]: [&'static str; 3]| {
                let score = |metric, target: f64| {
                    mean(
                        standing([cluster, node, task, metric])
                            .map(|value| (value.min(target) / value.max(target), 1.0)),
                    )
                };
                mean(
                    [("cpu", 50.0, 3.0), ("lag", 200.0, 1.0)]
                        .into_iter()
                        .filter_map(|(metric, target, weight)| Some((score(metric, target)?, weight))),
                )
            };
            let aggregated = |cluster, task| {
                mean(["1", "2"].into_iter().filter_map(|node| Some((local([cluster, node, task])?, 1.0))))
            };
            let global =
                |task| mean(["a", "b"].into_iter().filter_map(|cluster| Some((aggregated(cluster, task)?, 1.0))));
            let workflow = mean(
                [("x", 2.0), ("y", 1.0)].into_iter().filter_map(|(task, importance)| Some((global(task)?, importance))),
            );
            for (got, wanted) in [
                (&window["workflow"], workflow),
                (&window["tasks"]["x"], global("x")),
                (&window["clusters"]["y"]["a"], aggregated("a", "y")),
                (&window["nodes"]["x"]["b"]["1"], local(["b", "1", "x"])),
            ] {
                assert!(
                    (got.as_f64().unwrap_or(-1.0) - wanted.unwrap_or(-1.0)).abs() < 1e-9,
                    "seed {seed} at {start}: {got} {wanted:?}"
                );
            }
            let is_outside = |names: &Series| {
                let within = if names[3] == "cpu" { 20.0..=80.0 } else { 0.0..=500.0 };
                mean(standing(*names).map(|value| (value, 1.0))).is_some_and(|value| !within.contains(&value))
            };
            let now: Vec<Series> = rows
                .keys()
                .map(|key| key.1)
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .filter(is_outside)
                .collect();
            let severe = now.iter().filter(|names| names[3] == "cpu" || violated.contains(*names)).count();
            let all = window["violations"].as_array().unwrap();
            let (gone, found): (Vec<_>, Vec<_>) = all.iter().partition(|violation| violation["node"].is_null());
            assert!(gone.iter().all(|violation| global(if violation["task"] == "x" { "x" } else { "y" }).is_none()));
            assert_eq!(
                (found.len(), found.iter().filter(|own| own["severe"] == true).count()),
                (now.len(), severe),
                "seed {seed} at {start}"
            );
            let fell = before.zip(workflow).is_some_and(|(before, now)| now < before - 1e-9);
            assert_eq!(window["decision"], if all.is_empty() { -i64::from(fell) } else { 1 }, "seed {seed} at {start}");
            (before, violated) = (workflow.or(before), now);
        }
    }
}

#[test]
fn a_file_as_a_spreadsheet_saves_it_gives_the_same_scores() {
    let clean = run(SPEC, format!("{HEADER}1767225600,a,1,x,cpu,44.5\n1767225612.5,a,1,x,cpu,60\n"), &[]).windows;
    let saved = "Export of January\r\n\r\nValue;\"Metric\";Task ;Node;Cluster;TIME;note\r\n44,5;cpu;x;1;a;2026-01-01T01:00:00+01:00;\r\n;;;;;;\r\n60; cpu;x;1;a;2026-01-01 00:00:12.5Z;ok";
    let wide: Vec<u8> = format!("\u{feff}{saved}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}{saved}").into_bytes(), wide] {
        let ran = run(SPEC, bytes, &[]);
        assert_eq!((ran.code, &ran.windows), (0, &clean), "{}", ran.err);
    }
}

#[test]
fn a_row_that_cannot_be_used_is_reported_and_changes_nothing() {
    let file =
        |row: &str| format!("{HEADER}0,a,1,x,cpu,40\n15,a,1,x,cpu,50\n31,a,1,x,cpu,60\n{row}\n32,a,1,x,cpu,70\n");
    for (row, because) in [
        ("31,a,1,x,cpu,NaN", "the value `NaN` is not a number"),
        ("31,a,1,x,cpu,4,5", "it has 7 cells"),
        ("31,a,1,x,cpu,61", "has the value 60 at that time already"),
        ("31,a,1,x,disk,4", "no metric `disk`"),
        ("31,c,1,x,cpu,4", "no cluster `c`"),
        ("3,a,1,x,cpu,4", "more than a window after later ones"),
        ("3100,a,1,x,cpu,4", "far ahead"),
        ("1767225600000,a,1,x,cpu,4", "too large to be in seconds"),
        ("2026-01-01T00:00:00,a,1,x,cpu,4", "no time zone"),
    ] {
        let ran = run(SPEC, file(row), &[]);
        assert!(ran.code == 2 && ran.err.contains("m.csv:5: ") && ran.err.contains(because), "{}", ran.err);
        assert_eq!(ran.windows, run(SPEC, file(""), &[]).windows);
    }
    assert!(run(SPEC, "time,cluster,node,task,value\n", &[]).err.contains("`metric` is missing"));
    for (text, because) in [
        (file("\n\n31,a,1,x,disk,4").replace('\n', "\r\n"), "m.csv:7: "),
        (file("\n31,a,1,x,disk,4"), "m.csv:6: "),
        (file("31,a,\"1,x,cpu,4"), "m.csv:5: this row is left out: a quote"),
        (file("31,a,1,x,cpu,1.200").replace(',', ";"), "may be a decimal sign or set off thousands"),
        (format!("{HEADER}1000,a,1,x,cpu,4\n0,a,1,x,cpu,4"), "m.csv:2: "),
        (file("").replace('\n', "\r"), "carriage return alone"),
    ] {
        let ran = run(SPEC, text, &[]);
        assert!(ran.code == 2 && ran.err.contains(because), "{because}: {}", ran.err);
    }
    assert!(run(SPEC, HEADER, &[]).err.contains("no sample"));
}

#[test]
fn clusters_are_ranked_by_a_tasks_history() {
    let ranking = &run(SPEC, format!("{HEADER}0,a,1,x,cpu,25\n0,b,1,x,cpu,40\n0,b,1,y,cpu,50"), &["--rank"]).windows[0]
        ["ranking"];
    let pair = |task: &str, at: usize| {
        (
            ranking[task][at]["cluster"].as_str().unwrap(),
            ranking[task][at]["trust"].as_f64().map(|trust| (trust * 1e9).round() / 1e9),
        )
    };
    assert_eq!([pair("x", 0), pair("x", 1), pair("y", 1)], [("b", Some(0.8)), ("a", Some(0.5)), ("a", None)]);
}
