//! The shortcuts that make Kubernetes manifests quick to check, each against the plain model.

mod generate;

use std::collections::BTreeMap;
use std::path::PathBuf;

use downbeat::budget::Budget;
use downbeat::certificate::{Argument, Certificate};
use downbeat::check::proofs::{self, CertificateStore};
use downbeat::check::{self, Options, Subject, Verdict};
use downbeat::load::{self, Settings};
use downbeat::model::Model;
use downbeat::source::{Diagnostic, Sources};
use downbeat::verify::{self, Question};
use serde_json::{Value, json};

use self::generate::{Generator, HOSTNAME};
use crate::seeds::seeds_or;

/// Returns the models of `web`, of which there are two if its rollouts are hard.
fn models(objects: &[Value], settings: &Settings) -> Vec<Model> {
    let file = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    serde_json::to_writer(&file, &json!({ "apiVersion": "v1", "kind": "List", "items": objects })).unwrap();
    let mut spec = load::load(file.path(), settings, &mut Sources::default()).unwrap();
    spec.models.retain(|model| model.name.ends_with("/web"));
    spec.models
}

fn verdicts(models: &[Model]) -> BTreeMap<String, Verdict> {
    let results = models.iter().flat_map(|model| check::system(model, &Options::default()).unwrap().results);
    results.map(|result| (result.claim, result.verdict)).collect()
}

fn settings(nodes: Option<usize>, wants_every_run: bool) -> Settings {
    let mut settings = Settings::default();
    settings.nodes = nodes;
    settings.wants_every_run = wants_every_run;
    settings
}

fn has_variable(models: &[Model], part: &str) -> bool {
    models.iter().flat_map(|model| &model.views).any(|view| view.name.contains(part))
}

#[test]
fn reductions_change_no_verdict() {
    let mut pooled = 0;
    let mut failures = 0;
    for seed in seeds_or(0..120) {
        let mut generator = Generator { rng: fastrand::Rng::with_seed(seed), rule_odds: 25 };
        let (nodes, replicas, others) =
            generator.pick(&[(6, 2, 0), (6, 3, 0), (7, 2, 0), (4, 4, 0), (2, 7, 0), (6, 1, 1), (4, 2, 2)]);
        let web = generator.workload("web", replicas);
        let mut objects = generator.policies(&web);
        objects.push(web);
        objects.extend((others > 0).then(|| generator.workload("batch", others)));
        // An open cluster is pooled however few its pods are.
        let is_open = replicas + others <= 2 && generator.chance(30);
        let like_nodes = (!is_open && generator.chance(25)).then_some(nodes);
        objects.extend(generator.nodes(if is_open || like_nodes.is_some() { 0 } else { nodes }));
        let reduced = models(&objects, &settings(like_nodes, false));
        let plain = verdicts(&models(&objects, &settings(like_nodes, true)));
        assert_eq!(verdicts(&reduced), plain, "seed {seed}: {}", json!(objects));
        assert_ne!(plain.get("in_range"), Some(&Verdict::Fails), "seed {seed}");
        pooled += usize::from(has_variable(&reduced, " more]"));
        failures += usize::from(plain.get("rollout_ends") == Some(&Verdict::Fails));
    }
    assert!(pooled > 10 && failures > 3, "{pooled} were pooled, and {failures} rollouts fail");
}

/// A spread constraint that can never be broken puts all workloads into one model, and changes nothing else.
#[test]
fn rivals_are_left_out_only_where_they_cannot_break_a_claim() {
    let mut left_out = 0;
    for seed in seeds_or(0..100) {
        let mut generator = Generator { rng: fastrand::Rng::with_seed(seed), rule_odds: 15 };
        let replicas = generator.rng.usize(1..=2);
        let web = generator.workload("web", replicas);
        let mut objects = vec![web.clone(), generator.workload("batch", 4 - replicas)];
        objects.extend(generator.policies(&web));
        objects.extend(generator.nodes(4));
        let apart = models(&objects, &Settings::default());
        let harmless = json!({
            "maxSkew": 100, "topologyKey": HOSTNAME, "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": { "matchLabels": { "team": "shop" } }
        });
        let spreads = objects[0]["spec"]["template"]["spec"]["topologySpreadConstraints"].as_array_mut().unwrap();
        if has_variable(&apart, "batch") || spreads.iter().any(|spread| spread["topologyKey"] == HOSTNAME) {
            continue;
        }
        spreads.push(harmless);
        let together = verdicts(&models(&objects, &Settings::default()));
        let has_quota = objects.iter().any(|object| object["kind"] == "ResourceQuota");
        for (claim, verdict) in verdicts(&apart) {
            // Another workload can also keep all pods from sharing a node, which the warning on that ignores.
            let is_cautious = claim == "serves_in_drain" && verdict == Verdict::Fails;
            // The constraint makes `web` depend on pods that a quota may refuse.
            let is_doubted = has_quota && together[&claim] == Verdict::Unknown;
            assert!(
                is_cautious || is_doubted || together[&claim] == verdict,
                "seed {seed}, {claim}: {}",
                json!(objects)
            );
        }
        left_out += 1;
    }
    assert!(left_out > 15, "{left_out}");
}

/// Keeps the certificate of `in_range`.
struct FirstProof(Option<Certificate>);

impl CertificateStore for FirstProof {
    fn path(&self, _: &str) -> PathBuf {
        PathBuf::new()
    }

    fn read(&self, _: &str) -> Option<Result<Certificate, String>> {
        None
    }

    fn write(&mut self, claim: &str, certificate: &Certificate) -> Result<(), Diagnostic> {
        self.0 = self.0.take().or((claim == "in_range").then(|| certificate.clone()));
        Ok(())
    }
}

fn listing_of(model: &Model) -> Certificate {
    let mut store = FirstProof(None);
    let model = Model { favors_explicit_search: true, ..model.clone() };
    proofs::prove(Subject::System(&model), &Options::default(), &mut store).unwrap();
    store.0.unwrap()
}

fn is_proved(model: &Model, claim: &str, certificate: &Certificate) -> bool {
    let index = model.claims.iter().position(|it| it.name == claim).unwrap();
    verify::verify(Question::Stated(model, index), certificate, &Budget::default()).is_ok()
}

#[test]
fn a_listing_proves_exactly_the_claims_that_hold() {
    let mut refused = 0;
    for seed in seeds_or(0..25) {
        let mut generator = Generator { rng: fastrand::Rng::with_seed(seed), rule_odds: 30 };
        let web = generator.workload("web", 2);
        let objects = [generator.policies(&web), generator.nodes(2), vec![web]].concat();
        for model in models(&objects, &Settings::default()) {
            let listing = listing_of(&model);
            assert!(matches!(listing.argument, Argument::Listing(_)), "seed {seed}");
            for (claim, verdict) in verdicts(std::slice::from_ref(&model)) {
                assert_eq!(is_proved(&model, &claim, &listing), verdict == Verdict::Holds, "seed {seed}, {claim}");
                refused += usize::from(verdict != Verdict::Holds);
            }
        }
    }
    assert!(refused > 20);
}

#[test]
fn a_listing_has_to_be_the_reachable_states_of_a_model_with_no_cycle() {
    let counter = |steps: &str| {
        let claims = "settles ends: x == 2  reachable passes_one: x == 1";
        crate::spec(&format!("system S {{ var x: 0..3 = 0  {steps}  final when true  {claims} }}")).models.remove(0)
    };
    let climb = "action up when x < 2 { x := x + 1 }";
    let listing = listing_of(&counter(climb));
    assert!(["in_range", "ends", "passes_one"].iter().all(|claim| is_proved(&counter(climb), claim, &listing)));
    for (steps, claim) in [
        ("action up when x < 3 { x := x + 1 }", "ends"),
        (&format!("{climb} action down when x == 2 {{ x := 1 }}"), "ends"),
        (&format!("{climb} action stay when x == 1 {{ x := 1 }}"), "ends"),
        ("event up when x < 2 { x := x + 1 }", "ends"),
        ("action up when x < 2 { x := 2 }", "passes_one"),
        (&format!("{climb} action over when x == 2 {{ x := x + 2 }}"), "in_range"),
    ] {
        assert!(!is_proved(&counter(steps), claim, &listing), "{steps}");
    }
}
