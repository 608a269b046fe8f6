//! The nine scenarios of El-Kassabi et al.'s section 6.5, simulated with and without adaptation:
//! `cargo run --release --example scenarios -- scenarios.svg`.
//!
//! The load model: the data's size and any foreign load are in percent of one node, and a cluster's nodes share them
//! evenly. Memory is 10% and 0.7 of a node's load. A node does at most 100 a window, and the rest queues. Each sample is
//! off by up to 2%. An order takes effect in the next window.

mod plot;

use anyhow::{Context, Result, anyhow};
use downbeat::load::{self, Settings};
use downbeat::policy::Orchestrator;
use downbeat::source::Sources;
use downbeat::trust::{Controller, Outcome, Recorder, Sample, time};

const WINDOWS: usize = 40;
const SPEC: &str = "
const NODES = 1
const MOST = 6
orchestrator Scenario {
  window 30
  patience 2
  qos cpu    weight 2 within 15..80 priority high
  qos memory weight 1 within 0..80 target 47.5 priority high // an idle node still uses some, so it has no floor
  cluster local  nodes NODES of MOST
  cluster remote nodes 4 of 6
  task process on local scalable
}";

#[derive(Clone, Copy)]
struct Point {
    cpu: f64,
    memory: f64,
    task_cpu: f64,
    trust: f64,
    /// For a job of one window's work, as a multiple of its time on idle nodes.
    run_time: f64,
    nodes: f64,
}

struct Scenario {
    title: &'static str,
    /// At first, and at most.
    nodes: [usize; 2],
    /// By window: the workflow's own, and that of others.
    load: fn(f64) -> [f64; 2],
    shown: fn(&Point) -> f64,
}

const SCENARIOS: [Scenario; 9] = [
    Scenario {
        title: "1. More services: node CPU, %",
        nodes: [1, 6],
        load: |at| [30.0, 20.0 * (at / 8.0).floor()],
        shown: |own| own.cpu,
    },
    Scenario {
        title: "2. More data: node memory, %",
        nodes: [1, 6],
        load: |at| [30.0 + 2.5 * at, 0.0],
        shown: |own| own.memory,
    },
    Scenario {
        title: "3. More data: task CPU, %",
        nodes: [2, 6],
        load: |at| [60.0 + 4.0 * at, 20.0],
        shown: |own| own.task_cpu,
    },
    Scenario {
        title: "4. Two steps of growth: trust",
        nodes: [1, 6],
        load: |at| [47.0 + 3.5 * at.min(33.0), 0.0],
        shown: |own| own.trust,
    },
    Scenario { title: "5. Too many nodes: node CPU, %", nodes: [6, 6], load: |_| [66.0, 0.0], shown: |own| own.cpu },
    Scenario {
        title: "6. Less data: trust",
        nodes: [3, 6],
        load: |at| [(140.0 - 6.0 * at).max(25.0), 0.0],
        shown: |own| own.trust,
    },
    Scenario {
        title: "7. Growth in two stages: node CPU, %",
        nodes: [1, 6],
        load: |at| [40.0 + 5.0 * (at.min(12.0) + (at - 22.0).max(0.0)), 0.0],
        shown: |own| own.cpu,
    },
    Scenario {
        title: "8. Several nodes at once: run time",
        nodes: [1, 6],
        load: |_| [330.0, 0.0],
        shown: |own| own.run_time,
    },
    Scenario {
        title: "9. A full cluster migrates: run time",
        nodes: [2, 2],
        load: |at| [100.0 + 5.0 * at, 0.0],
        shown: |own| own.run_time,
    },
];

fn orchestrator([nodes, most]: [usize; 2]) -> Result<Orchestrator> {
    let settings = Settings::new([("NODES".into(), nodes.to_string()), ("MOST".into(), most.to_string())]);
    let spec = load::load_text("scenario.orch".as_ref(), SPEC.into(), &settings, &mut Sources::default());
    Ok(spec.map_err(|errors| anyhow!("{}", errors[0].message))?.orchestrators.remove(0).orchestrator)
}

fn simulate(scenario: &Scenario, orchestrator: &Orchestrator, adapts: bool) -> Result<Vec<Point>> {
    let (mut recorder, mut controller) = (Recorder::new(orchestrator), Controller::new(orchestrator));
    let (mut rng, mut points) = (fastrand::Rng::with_seed(1), Vec::new());
    for window in 0..WINDOWS {
        let (cluster, start) = (controller.configuration.tasks[0].cluster, window as f64 * orchestrator.window);
        let (nodes, [own, foreign]) = (controller.configuration.nodes[cluster], (scenario.load)(window as f64));
        let load = (own + if cluster == 0 { foreign } else { 0.0 }) / nodes as f64;
        let (cpu, memory) = (load.min(100.0), (10.0 + 0.7 * load).min(100.0));
        let task_cpu = cpu * own / (load * nodes as f64);
        for (second, node) in
            (0..10).flat_map(|sample| (0..nodes).map(move |node| (3.0 * f64::from(sample), node.to_string())))
        {
            for (task, metric, value) in
                [("", "cpu", cpu), ("", "memory", memory), ("process", "cpu", task_cpu), ("process", "memory", memory)]
            {
                let names = [&orchestrator.clusters[cluster].name, &node, task, metric].map(str::as_bytes);
                let (time, value) = (time::from_seconds(start + second), value * (0.98 + 0.04 * rng.f64()));
                recorder.add(Sample { time, names, value }).map_err(|why| anyhow!(why))?;
            }
        }
        let scores = recorder.close_by(time::from_seconds(start + orchestrator.window)).context("no window")?;
        let cycle = controller
            .close(scores, &mut |_, _| if adapts { Outcome::Ordered } else { Outcome::Held("the baseline".into()) });
        let trust = cycle.scores.workflow.context("no score")?;
        points.push(Point { cpu, memory, task_cpu, trust, run_time: (load / 100.0).max(1.0), nodes: nodes as f64 });
    }
    Ok(points)
}

fn main() -> Result<()> {
    let path = std::env::args_os().nth(1).context("name the SVG file to write")?;
    let mut panels = Vec::new();
    println!("| Simulated scenario | Mean without adaptation | Mean with it | Nodes at the end |\n|---|--:|--:|--:|");
    for scenario in &SCENARIOS {
        let orchestrator = orchestrator(scenario.nodes)?;
        let runs = [simulate(scenario, &orchestrator, false)?, simulate(scenario, &orchestrator, true)?];
        let lines = runs.each_ref().map(|run| run.iter().map(scenario.shown).collect::<Vec<f64>>());
        let [without, with] = lines.each_ref().map(|line| line.iter().sum::<f64>() / WINDOWS as f64);
        println!("| {} | {without:.2} | {with:.2} | {} |", scenario.title, runs[1][WINDOWS - 1].nodes);
        panels.push((scenario.title, lines));
    }
    Ok(std::fs::write(path, plot::svg(&panels))?)
}
