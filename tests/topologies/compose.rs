//! How Compose files are read, and what their topologies say.

use std::fmt::Write;

use downbeat::check::{Checked, Engine, Severity, Verdict};
use downbeat::load::Settings;

use crate::{checked, checked_by, edges, exported, read, read_with, refused, said, spec};

/// For brevity these files name no images, and the warnings about that are left out.
fn troubles(checked: &Checked) -> Vec<String> {
    let errors = checked.results.iter().filter(|it| it.verdict != Verdict::Holds && it.severity == Severity::Error);
    errors.map(|result| format!("{} {}", result.claim, result.verdict)).collect()
}

#[test]
fn extends_includes_merge_keys_and_variables_are_followed() {
    let main = "include: [sub/part.yaml]
x-base: &base {depends_on: [db]}
services:
  web: {<<: *base, volumes_from: ['data:ro', 'container:other']}
  worker: {extends: {file: base.yaml, service: job}, depends_on: ['${QUEUE:-none}', '${UNSET:-data}']}
  data: {}
  queue: {}";
    let spec = read(&[
        ("compose.yaml", main),
        ("base.yaml", "services: {job: {depends_on: [db]}}"),
        ("sub/part.yaml", "services: {db: {depends_on: [$DISK]}, disk: {}}"),
        (".env", "# names\nexport QUEUE=\"queue\"\n"),
        ("sub/.env", "DISK=disk # a comment"),
    ]);
    assert_eq!(edges(&spec), ["db disk", "web data", "web db", "worker data", "worker db", "worker queue"]);
}

#[test]
fn includes_are_merged_and_profiles_can_be_turned_on() {
    let parts =
        [("1.yaml", "services: {a: {depends_on: [b]}, b: {}}"), ("2.yaml", "services: {a: {}, b: {links: [a]}}")];
    assert_eq!(
        troubles(&checked(&[("compose.yaml", "include: [1.yaml, 2.yaml]"), parts[0], parts[1]])),
        ["comes_up fails"]
    );
    let hidden = ("compose.yaml", "services: {a: {depends_on: [b]}, b: {profiles: [x]}}");
    assert_eq!(troubles(&checked(&[hidden, (".env", "COMPOSE_PROFILES=y,x")])), [""; 0]);
}

#[test]
fn files_are_merged_as_compose_merges_them() {
    let lost = |main: &str, others: &[(&str, &str)]| {
        let base = "services: {web: {restart: always, depends_on: [db]}, db: {restart: '${R:-always}'}}\n";
        troubles(&checked(&[&[("compose.yaml", &*format!("{base}{main}"))], others].concat()))
            == ["survives_reboot fails"]
    };
    assert!(!lost("", &[]));
    assert!(lost("---\nservices: {db: {deploy: {restart_policy: {delay: 5s}}}}", &[]));
    assert!(lost("", &[(".env", "P=\"C:\\\\\"\nexport\tR=no\nQ=\"x\"")]));
    // The tags of a file that is extended do not reach the earlier files.
    let library = ("lib.yaml", "services: {base: {depends_on: !reset []}}");
    assert!(lost("---\nservices: {web: {extends: {file: lib.yaml, service: base}}, db: {restart: 'no'}}", &[library]));
    let main = "name: Shop\ninclude: ['${COMPOSE_PROJECT_NAME}.yaml']\nservices: {web: {extends: base}}";
    let spec = read(&[("compose.yaml", main), ("shop.yaml", "services: {base: {depends_on: [db]}, db: {}}")]);
    assert_eq!(edges(&spec), ["base db", "web db"]);
}

#[test]
fn no_variables_value_is_ever_shown() {
    let mut settings = Settings::default();
    settings.environment.insert("SECRET".into(), "hunter2".into());
    for text in [
        "services: {a: {depends_on: [$SECRET]}}",
        "services: {a: {restart: $SECRET}}",
        "services: {a: {extends: {file: $SECRET.yaml, service: b}}}",
        "services: {a: {extends: $SECRET}}",
        "include: [$SECRET]",
        "services: {a: {networks: [$SECRET]}}",
        "services: {a: {volumes: ['$SECRET:/data']}}",
        "services: {a: {secrets: [$SECRET]}}",
        "services: {a: {depends_on: [b], profiles: [$SECRET]}, b: {profiles: [x]}}",
    ] {
        let shown = read_with(&[("compose.yaml", text)], &settings)
            .map(|spec| said(&checked_by(Engine::Auto, &spec.deployments[0])) + &exported(&spec.deployments[0]));
        let shown = shown.unwrap_or_else(|errors| errors);
        assert!(shown.contains("$SECRET") && !shown.contains("hunter2"), "{shown}");
    }
    let errors = read_with(&[("compose.yaml", "include: [.env]"), (".env", "A=hunter2")], &settings).unwrap_err();
    assert!(errors.contains("a file of variables") && !errors.contains("hunter2"), "{errors}");
    let errors = read_with(&[("compose.yaml", "services: {a: {}}"), (".env", "A='hunter2")], &settings).unwrap_err();
    assert!(errors.contains(".env:1") && !errors.contains("hunter2"), "{errors}");
    let errors = read_with(&[("compose.yaml", "services: {a: {}}"), (".env", "A hunter2=1")], &settings).unwrap_err();
    assert!(errors.contains("may not have a space") && !errors.contains("hunter2"), "{errors}");
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    for (text, because) in [
        ("services:\n  a:\n    depends_on: [dv]\n  db: {}", "compose.yaml:3:18"),
        ("services:\n  a: {}\n  a: {}", "the key `a` stands twice"),
        ("services: {a: {depends_on: {b: {condition: healthy}}}, b: {}}", "`condition` has to be one of"),
        ("services: {a: {extends: b}, b: {extends: a}}", "ends up extending itself"),
        ("services: {a: {environment: {A: 1, A: 2}}}", "the key `A` stands twice"),
        ("x-a: &a {}\nservices: {a: {<<: *a, <<: *a}}", "the key `<<` stands twice"),
        ("services: {a: {restart: 'false'}}", "`restart` has to be one of"),
        ("services: {a: {ports: ['80:http']}}", "this port cannot be read"),
        ("services: {a: {ports: ['80-82:80-81']}}", "this port cannot be read"),
        ("services: {a: {scale: -1}}", "has to be a whole number"),
        ("services: {a: {command: 'echo ${'}}", "is never closed"),
        ("include: [compose.yaml]", "ends up including itself"),
        ("include: ['https://example.invalid/compose.yaml']", "fetches nothing"),
        ("services: {a: {restart: '${POLICY:?}'}}", "`POLICY` is required"),
        ("services:\n  a:\n\timage: x", "this is not YAML"),
    ] {
        refused(&[("compose.yaml", text)], because);
    }
}

#[test]
fn aliases_are_never_expanded() {
    let levels = (1..60).map(|level| format!("x-{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1));
    let text = format!("x-0: &a0 [x]\n{}services: {{a: {{command: *a59}}}}", levels.collect::<String>());
    assert_eq!(troubles(&checked(&[("compose.yaml", &text)])), ["comes_up fails"]);
    let maps = (1..60).map(|level| format!("x-{level}: &a{level} {{deploy: *a{0}, limits: *a{0}}}\n", level - 1));
    let nested = format!("x-0: &a0 {{}}\n{}services: {{a: {{logging: *a59, build: *a59}}}}", maps.collect::<String>());
    assert_eq!(troubles(&checked(&[("compose.yaml", &format!("{nested}\n---\n{nested}"))])), ["comes_up fails"]);
    refused(&[("compose.yaml", &text.replace("command", "depends_on"))], "has to be a single value");
}

fn random_project(rng: &mut fastrand::Rng) -> String {
    let (count, mut text) = (rng.usize(2..6), "services:\n".to_owned());
    for service in 0..count {
        let restart = ["no", "no", "on-failure", "always"][rng.usize(..4)];
        let health = ["test: [CMD, ok]", "test: [CMD, ok]", "test: [CMD, ok]", "", "disable: true"][rng.usize(..5)];
        let (job, scale) = (rng.u8(..4) == 0, rng.u8(..20));
        _ = write!(text, "  s{service}: {{image: x, restart: {restart}, healthcheck: {{{health}}}, scale: {scale}, ");
        _ = write!(text, "x-downbeat: {{job: {job}}}, depends_on: {{");
        for other in 0..count {
            let condition = ["started", "started", "healthy", "completed_successfully"][rng.usize(..4)];
            if rng.u8(..if other < service { 2 } else { 40 }) == 0 {
                _ = write!(text, "s{other}: {{condition: service_{condition}, required: {}}}, ", rng.u8(..8) > 0);
            }
        }
        text += "}}\n";
    }
    text
}

/// The exported spec has a flag for each finding. With all of them off, what is left is a search of the topology, which
/// shares no logic with the rules.
#[test]
fn the_rules_verdicts_are_those_of_a_search_of_the_topology() {
    let mut failures = [0; 2];
    for seed in 0..1500 {
        let text = random_project(&mut fastrand::Rng::with_seed(seed));
        let deployment = read(&[("compose.yaml", &text)]).deployments.remove(0);
        let by_rules = checked_by(Engine::Auto, &deployment);
        let verdicts: Vec<Verdict> = by_rules.results.iter().map(|result| result.verdict).collect();
        crate::forging::proved(downbeat::check::Subject::Deployment(&deployment), &verdicts, &text);
        let unflagged = exported(&deployment).replace("` = true", "` = false");
        let by_search = checked_by(Engine::Explicit, &spec(&unflagged, false).deployments[0]);
        let errors = troubles(&by_rules);
        // The rules also report the races of services that never get to start.
        let is_comparable = [true, !errors.contains(&"comes_up fails".into())];
        for ((claim, is_comparable), failures) in ["comes_up", "no_race"].iter().zip(is_comparable).zip(&mut failures) {
            let twin = by_search.results.iter().find(|twin| twin.claim == *claim).unwrap();
            let fails = errors.contains(&format!("{claim} fails"));
            assert!(
                !is_comparable || fails == (twin.verdict == Verdict::Fails),
                "{claim} seed {seed}\n{text}\n{unflagged}"
            );
            *failures += usize::from(fails && is_comparable);
        }
    }
    assert!(failures.iter().all(|count| (50..1400).contains(count)), "{failures:?}");
}
