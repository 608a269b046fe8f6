//! Every wanted run, up to a length, through the workflows as they were written.

use std::collections::BTreeMap;
use std::sync::Arc;

use downbeat::budget::Budget;
use downbeat::check::matches::{self, Solvers};
use downbeat::load::yaml::{self, Yaml};
use downbeat::load::{self, Settings, Spec};
use downbeat::matching::Mapping;
use downbeat::protocol::boundary::{self, Composition};
use downbeat::protocol::topology::Topology;
use downbeat::protocol::{Features, Protocol, Transition};
use downbeat::reuse::adapters;
use downbeat::source::Sources;

const LENGTH: usize = 6;

fn spec(text: &str) -> Spec {
    load::load_text("a.orch".as_ref(), text.into(), &Settings::default(), &mut Sources::default()).unwrap()
}

/// An orchestrator that knows the written template, and the nodes' own protocols.
#[derive(Clone)]
struct Orchestrator<'a> {
    template: &'a Yaml,
    offer: &'a Topology,
    wanted: &'a Protocol,
    states: Vec<usize>,
    marks: BTreeMap<String, String>,
}

impl Orchestrator<'_> {
    fn mapped(&self, section: &str, name: &str) -> Option<(usize, &str)> {
        let pair = self.template.get("substitution_mappings")?.get(section)?.texts_at(name).unwrap();
        Some((self.offer.nodes.iter().position(|node| Some(&&*node.name) == pair.first())?, pair[1]))
    }

    /// The nodes need no more than is granted and keep what is expected, while one of them takes this way.
    fn assert_within(&self, granted: &Features, expected: &Features, moving: Option<(usize, &Transition)>) {
        let now = |node: usize| {
            let state = &self.offer.nodes[node].protocol.states[self.states[node]];
            moving
                .filter(|&(at, _)| at == node)
                .map_or((&state.needs, &state.offers), |(_, way)| (&way.needs, &way.keeps))
        };
        for (at, node) in self.offer.nodes.iter().enumerate() {
            for &needed in now(at).0 {
                let is_granted =
                    granted.iter().any(|&own| self.wanted.requirements[own] == node.protocol.requirements[needed]);
                let bindings: Vec<_> = node.bindings_of(needed).collect();
                assert!(
                    bindings.iter().all(|to| now(to.provider).1.contains(&to.capability))
                        && (is_granted || !bindings.is_empty())
                );
            }
        }
        for &capability in expected {
            let (node, own) = self.mapped("capabilities", &self.wanted.capabilities[capability]).unwrap();
            assert!(now(node).1.iter().any(|&at| self.offer.nodes[node].protocol.capabilities[at] == own));
        }
    }

    /// First steps run one after the other here, so a filter sees what an earlier one has set.
    fn run(&mut self, workflow: &str, asked: &Transition) {
        let steps = self.template.get("workflows").unwrap().get(workflow).unwrap().entries_at("steps").unwrap();
        let followers =
            |step: &Yaml| step.texts_at("on_success").unwrap().into_iter().map(String::from).collect::<Vec<_>>();
        let later: Vec<String> = steps.iter().flat_map(|step| followers(&step.value)).collect();
        let mut due: Vec<String> =
            steps.iter().map(|step| step.key.clone()).filter(|name| !later.contains(name)).rev().collect();
        while let Some(name) = due.pop() {
            let step = &steps.iter().find(|step| step.key == name).unwrap().value;
            let target = step.text_at("target").unwrap().unwrap();
            assert!(self.template.get("node_templates").unwrap().get(target).is_some());
            let demanded = step
                .items_at("filter")
                .first()
                .map(|filter| filter.items_at("state")[0].text_at("equal").unwrap().unwrap());
            if demanded.is_some_and(|state| self.marks.get(target).map_or("initial", String::as_str) != state) {
                continue;
            }
            for activity in step.named_at("activities").unwrap() {
                match (&*activity.key, activity.value.as_text().unwrap()) {
                    ("inline", inner) => self.run(inner, asked),
                    ("set_state", state) => _ = self.marks.insert(target.into(), state.into()),
                    (_, operation) => self.call(target, operation.strip_prefix("Lifecycle.").unwrap(), asked),
                }
            }
            due.extend(followers(step));
        }
    }

    fn call(&mut self, target: &str, operation: &str, asked: &Transition) {
        let node = self.offer.nodes.iter().position(|node| node.name == target).unwrap();
        let protocol = &self.offer.nodes[node].protocol;
        let way = protocol
            .transitions
            .iter()
            .find(|way| way.from == self.states[node] && protocol.operations[way.operation] == operation);
        self.assert_within(&asked.needs, &asked.keeps, Some((node, way.unwrap())));
        self.states[node] = way.unwrap().to;
    }

    fn follow(&self, state: usize, length: usize) {
        self.assert_within(&self.wanted.states[state].needs, &self.wanted.states[state].offers, None);
        for asked in self.wanted.transitions.iter().filter(|way| way.from == state && length > 0) {
            let interface = self
                .template
                .get("substitution_mappings")
                .unwrap()
                .get("interfaces")
                .unwrap()
                .get("Lifecycle")
                .unwrap();
            let mut next = self.clone();
            next.run(interface.text_at(&self.wanted.operations[asked.operation]).unwrap().unwrap(), asked);
            next.follow(asked.to, length - 1);
        }
    }
}

/// The written text, and whether its adapter is static. None where there is no match.
fn replayed(wanted: &Arc<Protocol>, offer: &Topology, composition: &Composition) -> Option<(String, bool)> {
    let (have, solvers) = (Arc::new(composition.protocol.clone()), Solvers { sat: false, smt: false });
    let mapping =
        matches::strongest(wanted, &have, solvers, false, &Budget::default()).unwrap().adapter?.unwrap().mapping;
    let text = adapters::service_template(wanted, offer, composition, &mapping);
    let file = yaml::parse(Default::default(), &text).unwrap().remove(0);
    let template = file.get("topology_template").unwrap();
    Orchestrator { template, offer, wanted, states: offer.initial(), marks: BTreeMap::new() }
        .follow(wanted.initial, LENGTH);
    Some((text, matches!(mapping, Mapping::Static(_))))
}

/// OpenStack's parser knows no workflows, which come last.
fn assert_accepted(text: &str) {
    crate::assert_accepted(text.split("\n  workflows:").next().unwrap());
}

#[test]
fn the_papers_tomcat_is_adapted_as_in_its_figure() {
    let protocols = spec(include_str!("../../specs/server.orch")).protocols;
    let named = |name: &str| protocols.iter().find(|protocol| protocol.name == name).unwrap();
    let (offer, composition) = adapters::alone(named("StrictTomcat"));
    let (text, _) = replayed(named("Server"), &offer, &composition).unwrap();
    insta::assert_snapshot!("tomcat", text);
    assert_accepted(&text);
}

#[test]
fn a_whole_topology_can_be_the_offer() {
    let site = "protocol Site { provides Site  initial state Down  state Up offers Site  Start: Down -> Up  Stop: Up -> Down }";
    let spec = spec(&format!("{}{site}", include_str!("../../specs/moodle.orch")));
    let (wanted, offer) =
        (spec.protocols.iter().find(|own| own.name == "Site").unwrap(), &spec.deployments[0].topology);
    let composition = boundary::compose(offer, &offer.boundary_for(wanted), &Budget::default()).unwrap();
    let (text, is_static) = replayed(wanted, offer, &composition).unwrap();
    assert!(!is_static);
    assert_accepted(&text);
}

fn random_protocol(rng: &mut fastrand::Rng, name: &str, states: usize) -> String {
    let mut text = format!("protocol {name} {{ requires R  provides C  initial state S0\n");
    for state in 1..states {
        text +=
            &format!("state S{state} {} {}\n", ["", "", "needs R"][rng.usize(..3)], ["", "offers C"][rng.usize(..2)]);
    }
    for (state, operation) in (0..states).flat_map(|state| ["a", "b"].map(|operation| (state, operation))) {
        text += &if rng.u8(..5) > 0 {
            format!("{operation}: S{state} -> S{}\n", rng.usize(..states))
        } else {
            String::new()
        };
    }
    text + "}\n"
}

#[test]
fn random_adapters_answer_every_wanted_run() {
    let mut kinds = BTreeMap::<_, usize>::new();
    for seed in 0..1200 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let protocols =
            [("W", 3), ("A", 4), ("B", 2)].map(|(name, states)| random_protocol(rng, name, states)).concat();
        let spec = spec(&format!("{protocols} topology T {{ node b: B {{ open R }}  node a: A {{ R -> b.C }} }}"));
        let ([wanted, alone], whole) = ([0, 1].map(|at| &spec.protocols[at]), &spec.deployments[0].topology);
        let composed =
            ((**whole).clone(), boundary::compose(whole, &whole.boundary_for(wanted), &Budget::default()).unwrap());
        for (offer, composition) in [adapters::alone(alone), composed] {
            *kinds
                .entry((offer.nodes.len(), replayed(wanted, &offer, &composition).map(|(_, is_static)| is_static)))
                .or_default() += 1;
        }
    }
    assert!(kinds.len() == 6 && kinds.values().all(|&count| count >= 15), "{kinds:?}");
}
