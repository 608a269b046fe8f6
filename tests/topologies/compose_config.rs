//! Holds the reading of Compose projects against Compose itself, which `DOWNBEAT_TEST_COMPOSE` names. A project in many
//! files has to get the findings of the one file that `docker compose config` makes of it. No engine is needed.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Output};

use fastrand::Rng;
use serde_json::Value as Json;

use crate::seeds::seeds_or;

const SERVICES: usize = 4;
const PORTS: [&str; 6] = [
    "['80:80']",
    "['127.0.0.1:80:80', 90]",
    "['80:80/udp']",
    "['81-82:80']",
    "[{published: '80', target: 80}]",
    "['${PORT:-81}:81']",
];

/// A project's files, and the variables of the shell in which it is run.
#[derive(Debug, Default)]
struct Project {
    files: Vec<(String, String)>,
    variables: Vec<(&'static str, &'static str)>,
}

fn pick<'t>(rng: &mut Rng, texts: &[&'t str]) -> &'t str {
    texts[rng.usize(..texts.len())]
}

/// Writes `key: value`, now and then with a tag. Compose reads no tag inside `!override`, so none is put there.
fn entry(rng: &mut Rng, key: &str, value: &str) -> String {
    match rng.u8(..14) {
        0 => format!("{key}: !reset null"),
        1 if !value.contains('!') => format!("{key}: !override {value}"),
        _ => format!("{key}: {value}"),
    }
}

/// Writes the keys of a service. It mostly refers to services before it, so that few projects have a cycle.
fn keys(rng: &mut Rng, service: usize) -> Vec<String> {
    let other = |rng: &mut Rng| {
        format!("s{}", if service == 0 || rng.u8(..25) == 0 { rng.usize(..SERVICES) } else { rng.usize(..service) })
    };
    let long = |rng: &mut Rng| {
        let condition = pick(rng, &["started", "healthy", "completed_successfully"]);
        let required = pick(rng, &["", "", ", required: false", ", required: true"]);
        let name = other(rng);
        format!("{{{}}}", entry(rng, &name, &format!("{{condition: service_{condition}{required}}}")))
    };
    let condition = pick(rng, &["any", "none", "on-failure"]);
    let policy = if rng.bool() { entry(rng, "condition", condition) } else { "delay: 1s".into() };
    let values = [
        ("depends_on", 4 * service.min(1), if rng.u8(..3) == 0 { format!("[{}]", other(rng)) } else { long(rng) }),
        ("links", service.min(1), format!("[{}]", other(rng))),
        ("ipc", service.min(1), if rng.bool() { format!("'service:{}'", other(rng)) } else { "host".into() }),
        ("restart", 4, pick(rng, &["always", "'no'", "on-failure", "'${R:-always}'", "'${Q-no}'"]).into()),
        (
            "healthcheck",
            3,
            pick(rng, &["{test: [CMD, ok]}", "{test: [NONE]}", "{disable: true}", "{disable: false}"]).into(),
        ),
        ("profiles", 2, pick(rng, &["[p]", "[q]", "[p, q]", "['', q]"]).into()),
        ("ports", 3, pick(rng, &PORTS).into()),
        ("container_name", 1, pick(rng, &["one", "'${R:-one}'"]).into()),
        ("scale", 1, pick(rng, &["0", "1", "2"]).into()),
        ("networks", 2, pick(rng, &["[back]", "[default, inner]", "{inner: {aliases: [x]}}", "{back: null}"]).into()),
        (
            "volumes",
            2,
            pick(rng, &["['data:/d']", "['./here:/d']", "[{type: volume, source: data, target: /e}]"]).into(),
        ),
        (
            "environment",
            2,
            if rng.bool() { format!("[HOST={}]", other(rng)) } else { format!("{{HOST: {}}}", other(rng)) },
        ),
        ("command", 1, pick(rng, &["[chown, u, /d]", "serve"]).into()),
        ("deploy", 2, format!("{{{}}}", entry(rng, "restart_policy", &format!("{{{policy}}}")))),
    ];
    let written =
        |(key, tenths, value): (&str, usize, String)| (rng.usize(..10) < tenths).then(|| entry(rng, key, &value));
    values.into_iter().filter_map(written).collect()
}

/// Writes a document that has some of the services, or all. With `library`, they may extend those of that file.
fn document(rng: &mut Rng, has_all: bool, library: Option<&str>) -> String {
    let mut lines = Vec::new();
    let mut defined = Vec::new();
    for service in 0..SERVICES {
        if !has_all && !defined.is_empty() && rng.bool() {
            continue;
        }
        let mut keys = keys(rng, service);
        keys.push("image: x".into());
        match (rng.u8(..6), library, defined.first()) {
            (0 | 1, Some(file), _) => {
                keys.push(format!("extends: {{file: {file}, service: s{}}}", rng.usize(..=service)))
            }
            (2, _, Some(earlier)) => keys.push(format!("extends: s{earlier}")),
            _ => {}
        }
        let tag = if rng.u8(..20) == 0 && !keys.concat().contains('!') { "!override " } else { "" };
        lines.push(format!("  s{service}: {tag}{{{}}}\n", keys.join(", ")));
        defined.push(service);
    }
    let declared = [
        "",
        "networks: {back: {}, inner: {}}\nvolumes: {data: {}}\n",
        "networks: {back: null, inner: {internal: true}}\n",
        "volumes: {data: null}\n",
    ];
    format!("{}services:\n{}", pick(rng, &declared), lines.concat())
}

fn variables(rng: &mut Rng) -> String {
    let lines = [
        "R=no",
        "export\tR=on-failure # a comment",
        "R: \"no\"",
        "Q='always'",
        "Q=\"${R:-always}\"",
        "P=\"C:\\\\\"",
        "P='it\\'s\nR=no'",
        "P=\"\\\" \\$R\"",
        "# R=no",
        "PORT=80",
        "COMPOSE_PROFILES=p",
    ];
    String::from_iter((0..rng.usize(..4)).map(|_| format!("{}\n", pick(rng, &lines))))
}

fn random_project(rng: &mut Rng) -> Project {
    let mut project = Project::default();
    let mut add = |name: &str, text: String| project.files.push((name.into(), text));
    let library = Some("parts/library.yaml");
    let more = if rng.u8(..4) == 0 { format!("---\n{}", document(rng, false, None)) } else { String::new() };
    add("parts/library.yaml", document(rng, true, None) + &more);
    let include = pick(
        rng,
        &["", "", "include: [parts/one.yaml]\n", "include: [parts/one.yaml, 'parts/${COMPOSE_PROJECT_NAME}.yaml']\n"],
    );
    add("parts/one.yaml", document(rng, true, Some("library.yaml")));
    add("parts/shop.yaml", document(rng, true, None));
    add("parts/.env", variables(rng));
    let more = if rng.u8(..4) == 0 { format!("---\n{}", document(rng, false, library)) } else { String::new() };
    let main = format!("name: Shop\n{include}{}{more}", document(rng, include.is_empty(), library));
    let mut settings = variables(rng);
    if rng.u8(..5) == 0 {
        settings += "COMPOSE_FILE=main.yaml:parts/later.yaml\n";
        add("main.yaml", main);
        add("parts/later.yaml", document(rng, false, library));
    } else {
        add("compose.yaml", main);
        for name in ["compose.override.yaml", "compose.override.yml"] {
            if rng.bool() {
                add(name, document(rng, false, library));
            }
        }
    }
    let has_own_file = rng.u8(..5) == 0;
    add(if has_own_file { "own.env" } else { ".env" }, settings);
    project.variables.extend(has_own_file.then_some(("COMPOSE_ENV_FILES", "own.env")));
    project.variables.extend((rng.u8(..5) == 0).then_some(("R", "always")));
    project
}

fn run(program: &str, arguments: &[&str], folder: &Path, variables: &[(&str, &str)]) -> Output {
    Command::new(program)
        .args(arguments)
        .current_dir(folder)
        .env_clear()
        .envs(variables.iter().copied())
        .output()
        .unwrap()
}

/// Returns each claim's verdict on the project, with its findings. Places are left out, and so is all that depends on
/// how a file is written: its advice, its spelling of a port, and which findings share a line.
fn findings(folder: &Path, variables: &[(&str, &str)]) -> Vec<(String, BTreeSet<String>)> {
    let output = run(
        env!("CARGO_BIN_EXE_downbeat"),
        &["check", ".", "--exclude", "parts", "--format", "json"],
        folder,
        variables,
    );
    let report: Json = serde_json::from_slice(&output.stdout).unwrap();
    let gist = |line: &Json| {
        let text = line.as_str().unwrap().trim_start_matches("warning: ");
        let text = [" (", ";"].iter().fold(text, |text, end| text.split(end).next().unwrap());
        // The words and the names alternate, and each service is a finding of its own.
        let parts = Vec::from_iter(text.split('`'));
        let is_service = |name: &str| name.len() == 2 && name.starts_with('s');
        let names = Vec::from_iter(parts.iter().skip(1).step_by(2).filter(|name| is_service(name)));
        let after_subjects = parts.iter().skip_while(|part| !is_service(part)).skip(1).step_by(2);
        let words = String::from_iter(after_subjects.filter(|words| **words != ", ").copied());
        Vec::from_iter(names.into_iter().map(|name| format!("{name}:{words}")))
    };
    let is_of_project = |result: &&Json| {
        ["compose", "main"].iter().any(|name| result["subject"] == *name) && result["claim"] != "whole_project"
    };
    let told = |result: &Json| {
        let lines = ["explanation", "notes"].into_iter().flat_map(|key| result[key].as_array().into_iter().flatten());
        (format!("{} {} {}", result["claim"], result["severity"], result["verdict"]), lines.flat_map(gist).collect())
    };
    report["results"].as_array().unwrap().iter().filter(is_of_project).map(told).collect()
}

#[test]
fn a_project_gets_the_findings_of_what_compose_makes_of_it() {
    let Ok(compose) = std::env::var("DOWNBEAT_TEST_COMPOSE") else { return };
    let seeds = seeds_or(0..300);
    let mut compared = Vec::new();
    let mut differences = Vec::new();
    for seed in seeds.clone() {
        let project = random_project(&mut Rng::with_seed(seed));
        let [folder, flat] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        std::fs::create_dir(folder.path().join("parts")).unwrap();
        project.files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        let config = |options: &[&str]| run(&compose, options, folder.path(), &project.variables);
        let merged = config(&["--profile", "*", "config", "--no-consistency"]);
        // Tags can leave what Compose's schema refuses, such as a dependency with no condition.
        if !merged.status.success() {
            continue;
        }
        let environment = String::from_utf8(config(&["config", "--no-consistency", "--environment"]).stdout).unwrap();
        let profiles = Vec::from_iter(
            environment.lines().filter_map(|line| line.split_once('=')).filter(|(name, _)| *name == "COMPOSE_PROFILES"),
        );
        std::fs::write(flat.path().join("compose.yaml"), &merged.stdout).unwrap();
        let wanted = findings(flat.path(), &profiles);
        let found = findings(folder.path(), &project.variables);
        if found != wanted {
            let files = String::from_iter(project.files.iter().map(|(name, text)| format!("# {name}\n{text}")));
            differences
                .push(format!("seed {seed} {:?}\n{files}found  {found:?}\nwanted {wanted:?}", project.variables));
        }
        // What Compose refuses by its own checks has to be an error.
        if !config(&["config", "--quiet"]).status.success()
            && !found.first().is_none_or(|(line, _)| line.ends_with("\"error\" \"fails\""))
        {
            differences.push(format!("seed {seed} is refused, and found {found:?}"));
        }
        compared.push(wanted);
    }
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n\n"));
    assert!(2 * compared.len() > seeds.count(), "Compose refuses all but {} projects", compared.len());
    for outcome in ["holds", "fails"].map(|verdict| format!("\"{verdict}\"")) {
        let has_outcome = |claim: usize| {
            compared.iter().any(|told| told.get(claim).is_some_and(|(line, _)| line.ends_with(&outcome)))
        };
        assert!((0..3).all(has_outcome), "no project {outcome} for some claim");
    }
}
