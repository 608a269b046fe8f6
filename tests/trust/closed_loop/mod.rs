//! Runs random policies against a simulated deployment, and holds what happens against what `check` says of them.

mod log;
mod specs;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;

use downbeat::check::{self, Options, Verdict};
use downbeat::model::Model;
use downbeat::policy::{Action, Orchestrator};
use downbeat::trust::{Controller, Order, Outcome, Recorder, time};
use downbeat::validate;

use self::log::Log;
use self::world::World;
use crate::compile;

const WORLDS: usize = 6;
/// No policy that comes to rest takes half as long.
const MAX_WINDOWS: usize = 400;
/// An order is held for `patience` windows, and as many more while a series that has ended is waited for.
const QUIET_WINDOWS: usize = 12;

/// A controller that acts on a world, and the log of it.
struct Run<'a> {
    orchestrator: &'a Orchestrator,
    recorder: Recorder<'a>,
    controller: Controller<'a>,
    world: World<'a>,
    log: Log<'a>,
    second: usize,
    /// The orders of the last window.
    orders: Vec<Order>,
}

impl Run<'_> {
    /// Goes on until nothing more is ordered, and returns whether that happens.
    fn comes_to_rest(&mut self, seen: &mut BTreeMap<&'static str, usize>) -> bool {
        let mut quiet = 0;
        for _ in 0..MAX_WINDOWS {
            self.world.report(self.second, &mut self.recorder);
            self.second += 1;
            let scores = self.recorder.close_by(self.second as i64 * time::SECOND).unwrap();
            self.orders = self.controller.close(scores, &mut |_, _| Outcome::Ordered).orders;
            quiet += 1;
            for order in &self.orders {
                // What is seen while samples are outdated leads to nothing.
                if matches!(&order.outcome, Outcome::Held(why) if why.contains("on its way") || why.contains("data is missing"))
                {
                    continue;
                }
                if order.outcome == Outcome::Ordered {
                    self.world.configuration = order.configuration.clone();
                    *seen.entry(self.orchestrator.rules[order.rule].action.name()).or_default() += 1;
                    quiet = 0;
                }
                self.log.order(order, &self.world);
            }
            assert_eq!(self.controller.configuration, self.world.configuration, "the counts are those of the world");
            if quiet >= QUIET_WINDOWS {
                return true;
            }
        }
        false
    }

    /// Returns whether an overload is left at rest although capacity could be added for it, or although no rule has
    /// sought another cluster.
    fn leaves_overload(&self) -> bool {
        let Orchestrator { tasks, clusters, rules, .. } = self.orchestrator;
        let configuration = &self.world.configuration;
        (0..tasks.len()).any(|task| {
            let placement = configuration.tasks[task];
            let can_scale = self.world.work(task) == "Overloaded"
                && placement.replicas < *self.orchestrator.replicas(task, placement.cluster).end();
            let can_add = match self.world.has_overloaded_host(task) {
                true => configuration.nodes[placement.cluster] < clusters[placement.cluster].most_nodes,
                false if self.world.work(task) != "Overloaded" => return false,
                false => can_scale,
            };
            let is_refused_migration = |order: &Order| {
                order.task == task
                    && rules[order.rule].action == Action::Migrate
                    && matches!(order.outcome, Outcome::Impossible(_))
            };
            can_add || (clusters.len() > 1 && !tasks[task].is_pinned && !self.orders.iter().any(is_refused_migration))
        })
    }
}

fn assert_is_path(model: &Model, log: &str, context: &str) {
    let options = validate::Options { unlogged: log::UNLOGGED.map(String::from).into(), ..Default::default() };
    let validation = validate::log(model, "run".as_ref(), log.as_bytes(), &options).unwrap();
    let before = Vec::from_iter(log.lines().take(validation.explained + 1));
    assert_eq!(validation.verdict(), Verdict::Holds, "{context}\n{}\n{validation}", before.join("\n"));
}

fn try_policies(seeds: Range<u64>) {
    let mut seen = BTreeMap::new();
    for seed in seeds {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let text = specs::random(rng);
        let spec = compile(&text).unwrap_or_else(|errors| panic!("{text}\n{errors}"));
        let orchestrator = &spec.orchestrators[0].orchestrator;
        let results = check::system(&spec.models[0], &Options::default()).unwrap().results;
        assert!(results.iter().all(|result| result.verdict != Verdict::Unknown), "seed {seed}");
        let holds =
            |claim: &str| results.iter().any(|result| result.claim == claim && result.verdict == Verdict::Holds);
        *seen.entry("passed").or_default() +=
            usize::from(results.iter().all(|result| result.verdict == Verdict::Holds));
        for number in 0..WORLDS {
            let controller = Controller::new(orchestrator);
            let world = World::random(rng, orchestrator, controller.configuration.clone());
            let log = Log::new(orchestrator, &world);
            let recorder = Recorder::new(orchestrator);
            let mut run = Run { orchestrator, recorder, controller, world, log, second: 0, orders: Vec::new() };
            let context = format!("seed {seed}, world {number}:\n{text}");
            // A second load starts from wherever the first has left the deployment, and makes trust fall.
            for is_second_load in [false, true] {
                if is_second_load {
                    run.world = World::random(rng, orchestrator, run.world.configuration.clone());
                    run.log.shift(&run.world);
                    (0..orchestrator.tasks.len()).for_each(|task| run.log.new_trouble(task));
                }
                if !run.comes_to_rest(&mut seen) {
                    assert!(!holds("no_flapping"), "it flaps at {context}");
                    *seen.entry("flapped").or_default() += 1;
                    break;
                }
                if run.leaves_overload() {
                    assert!(!holds("overload_answered"), "an overload is left at {context}");
                    *seen.entry("left an overload").or_default() += 1;
                }
            }
            assert_is_path(&spec.models[0], &run.log.text, &context);
        }
    }
    // The test means something only if every action is taken, many policies pass, and both faults do occur.
    assert!(
        seen.len() == Action::ALL.len() + 3 && seen.values().all(|&count| count >= 10) && seen["passed"] >= 50,
        "{seen:?}"
    );
}

#[test]
fn what_passes_comes_to_rest_and_answers_overloads_and_every_run_is_a_path_of_the_model() {
    let count = std::env::var("DOWNBEAT_TEST_POLICIES").map_or(300, |count| count.parse().unwrap());
    std::thread::scope(|scope| {
        for half in [0..count / 2, count / 2..count] {
            scope.spawn(|| try_policies(half));
        }
    });
}
