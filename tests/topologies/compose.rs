//! Compose files.

use std::fmt::Write;

use downbeat::check::{Checked, Engine, Verdict};
use downbeat::load::Settings;

use crate::{checked, checked_by, edges, exported, read, read_with, refused, said, spec};

/// For brevity these files name no images, and the warning about that is left out.
fn troubles(checked: &Checked) -> Vec<String> {
    crate::troubles(checked).into_iter().filter(|trouble| trouble != "whole_project fails").collect()
}

fn project(services: &str) -> Vec<String> {
    troubles(&checked(&[("compose.yaml", &format!("services: {{ {services} }}"))]))
}

#[test]
fn each_claim_fails_for_its_own_causes_and_for_no_working_file() {
    let (healthy, done) = ("{condition: service_healthy}", "{condition: service_completed_successfully}");
    let optional = "{condition: service_completed_successfully, required: false}";
    let (job, db) = ("x-downbeat: {job: true}", "db: {healthcheck: {test: [CMD, ok]}}");
    for (services, trouble) in [
        ("a: {depends_on: [b]}, b: {links: ['a:alias']}".into(), "comes_up fails"),
        ("a: {network_mode: 'service:a'}".into(), "comes_up fails"),
        (format!("a: {{depends_on: {{b: {healthy}}}}}, b: {{healthcheck: {{disable: true}}}}"), "comes_up fails"),
        (format!("a: {{depends_on: {{b: {healthy}}}}}, b: {{healthcheck: {{test: [NONE]}}}}"), "comes_up fails"),
        (format!("a: {{depends_on: {{b: {healthy}}}}}, b: {{}}"), ""),
        (format!("a: {{depends_on: {{b: {done}}}}}, b: {{restart: always}}"), "comes_up fails"),
        (format!("a: {{depends_on: {{b: {done}}}, restart: always}}, b: {{restart: no}}"), ""),
        (format!("a: {{depends_on: {{b: {optional}}}}}, b: {{restart: always}}"), "comes_up fails"),
        (format!("a: {{depends_on: {{b: {optional}}}, ipc: 'service:b'}}, b: {{profiles: [x]}}"), "comes_up fails"),
        ("a: {depends_on: [b]}, b: {profiles: [x]}".into(), "comes_up fails"),
        ("a: {depends_on: [b], profiles: [y]}, b: {profiles: [x]}".into(), "comes_up fails"),
        ("a: {depends_on: [b], profiles: [x]}, b: {profiles: [x, y]}".into(), ""),
        ("a: {depends_on: {b: {condition: service_started, required: false}}}, b: {profiles: [x]}".into(), ""),
        (format!("a: {{depends_on: [db], {job}}}, {db}"), "no_race fails"),
        (format!("a: {{depends_on: [db], {job}, restart: on-failure}}, {db}"), ""),
        (format!("a: {{depends_on: [db, b], {job}}}, b: {{depends_on: {{db: {healthy}}}}}, {db}"), ""),
        (format!("a: {{depends_on: [db]}}, {db}"), ""),
        (format!("a: {{depends_on: [b], {job}}}, c: {{depends_on: {{b: {healthy}}}}}, b: {{}}"), "no_race fails"),
        (format!("a: {{depends_on: [b], {job}}}, b: {{healthcheck: {{disable: false}}}}"), ""),
        ("a: {depends_on: [b], restart: always}, b: {provider: {type: cloud}}".into(), ""),
        ("a: {depends_on: [b], restart: unless-stopped}, b: {restart: on-failure}".into(), "survives_reboot fails"),
        ("a: {depends_on: [b], restart: always}, b: {deploy: {restart_policy: {condition: any}}}".into(), ""),
    ] {
        assert_eq!(project(&services).join(", "), trouble, "{services}");
    }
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
        "services: {a: {depends_on: [b]}, b: {profiles: [$SECRET]}}",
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
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    for (text, because) in [
        ("services:\n  a:\n    depends_on: [dv]\n  db: {}", "compose.yaml:3:18"),
        ("services:\n  a: {}\n  a: {}", "the key `a` stands twice"),
        ("services: {a: {depends_on: {b: {condition: healthy}}}, b: {}}", "`condition` has to be one of"),
        ("services: {a: {extends: b}, b: {extends: a}}", "ends up extending itself"),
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
    assert_eq!(troubles(&checked(&[("compose.yaml", &text)])), [""; 0]);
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

#[test]
fn the_graphs_verdicts_are_those_of_a_search_of_the_exported_spec() {
    let mut failures = [0; 3];
    for seed in 0..1500 {
        let text = random_project(&mut fastrand::Rng::with_seed(seed));
        let deployment = read(&[("compose.yaml", &text)]).deployments.remove(0);
        let (by_graph, again) = (checked_by(Engine::Auto, &deployment).results, exported(&deployment));
        let by_search = checked_by(Engine::Explicit, &spec(&again, false).deployments[0]).results;
        let verdicts: Vec<Verdict> = by_graph.iter().map(|result| result.verdict).collect();
        crate::forging::proved(downbeat::check::Subject::Deployment(&deployment), &verdicts, &text);
        for (result, failures) in by_graph.iter().zip(&mut failures) {
            let twin = by_search.iter().find(|twin| twin.claim == result.claim).unwrap();
            // The graph also reports the races of services that never get to start.
            if result.claim != "no_race" || by_graph[0].verdict == Verdict::Holds {
                assert_eq!(result.verdict, twin.verdict, "{} seed {seed}\n{text}\n{again}", result.claim);
                *failures += usize::from(result.verdict == Verdict::Fails);
            }
        }
    }
    assert!(failures.iter().all(|count| (50..1400).contains(count)), "{failures:?}");
}
