//! Holds our schema against Docker's own programs, which `DOWNBEAT_TEST_COMPOSE` and `DOWNBEAT_TEST_DOCKER` name. One
//! value of a sound file is given another kind, and both have to agree on whether it is still sound. No engine is needed.

use std::process::Command;

use downbeat::check::{Severity, Verdict};
use downbeat::load::DockerRuntime;
use downbeat::run::Check;
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::seeds::seeds_or;

/// A file that is both a project and a stack.
fn sound_file() -> Json {
    json!({
        "services": {
            "a": {
                "image": "x", "command": ["serve"], "user": "u", "working_dir": "/w", "init": true, "read_only": false,
                "environment": { "A": "b" }, "labels": ["a=b"], "sysctls": { "a": 1 }, "extra_hosts": ["h:10.0.0.1"],
                "healthcheck": { "test": "probe", "interval": "5s", "retries": 3 }, "stop_grace_period": "1m",
                "logging": { "driver": "local", "options": { "max-size": "1m" } }, "ulimits": { "nofile": { "soft": 1, "hard": 2 } },
                "ports": [{ "target": 80, "published": 80, "mode": "host" }], "expose": [90], "dns": ["10.0.0.2"], "cap_add": ["NET_ADMIN"],
                "networks": { "n": { "aliases": ["c"] } }, "secrets": [{ "source": "s", "mode": 256 }], "tmpfs": ["/t"],
                "volumes": [{ "type": "volume", "source": "v", "target": "/v", "read_only": true, "volume": { "nocopy": true } }],
                "deploy": {
                    "replicas": 1, "labels": { "a": "b" },
                    "update_config": { "parallelism": 1, "order": "stop-first", "delay": "1s", "max_failure_ratio": 0.5 },
                    "restart_policy": { "delay": "1s" },
                    "placement": { "max_replicas_per_node": 2, "preferences": [{ "spread": "node.labels.a" }] },
                    "resources": { "limits": { "memory": "64M", "pids": 9 }, "reservations": { "memory": "32M" } },
                },
            },
        },
        "networks": { "n": { "attachable": true, "labels": { "a": "b" }, "driver_opts": { "a": "b" } } },
        "volumes": { "v": { "name": "w" } },
        "secrets": { "s": { "external": true } },
    })
}

fn pointers(value: &Json, pointer: &str, all: &mut Vec<String>) {
    let keys = value.as_object().into_iter().flatten().map(|(key, inner)| (key.clone(), inner));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, inner)| (index.to_string(), inner));
    for (key, inner) in keys.chain(items) {
        all.push(format!("{pointer}/{key}"));
        pointers(inner, &format!("{pointer}/{key}"), all);
    }
}

/// Gives one value another kind, and returns where and which.
fn mutate(file: &mut Json, rng: &mut Rng) -> String {
    let mut all = Vec::new();
    pointers(file, "", &mut all);
    let pointer = &all[rng.usize(1..all.len())];
    let value = file.pointer_mut(pointer).unwrap();
    *value = match rng.u8(..6) {
        0 if value.is_number() || value.is_boolean() => value.to_string().into(),
        0 | 1 if !value.is_number() => json!(7),
        2 if !value.is_boolean() => json!(true),
        3 if !value.is_array() => json!([value]),
        4 if !value.is_object() => json!({ "unheard": "of" }),
        _ => Json::Null,
    };
    format!("{pointer} = {value}")
}

fn compare(program: &str, arguments: &[&str], runtime: DockerRuntime) {
    let mut differences = Vec::new();
    let mut refusals = 0;
    let seeds = seeds_or(0..300);
    for seed in seeds.clone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("compose.yaml");
        let mut file = sound_file();
        let mutation = if seed == 0 { "nothing".into() } else { mutate(&mut file, &mut Rng::with_seed(seed)) };
        std::fs::write(&path, file.to_string()).unwrap();
        let theirs = Command::new(program).args(arguments).current_dir(folder.path()).output().unwrap();
        let report = Check::new(path).runtime(runtime).only("comes_up").run();
        let failure = report.as_ref().map_or(Some(Severity::Error), |report| {
            report.claims().filter(|result| result.verdict == Verdict::Fails).map(|result| result.severity).next()
        });
        // These programs leave some checks to the engine, so only their refusals have to be found, and no type that they
        // take may be called wrong.
        let told = report.map_or_else(|error| error.to_string(), |report| report.to_string());
        let is_wrong = if theirs.status.success() {
            told.contains("must be") && !told.contains("absolute")
        } else {
            failure.is_none()
        };
        if is_wrong || (seed == 0 && failure.is_some()) {
            differences.push(format!("{mutation}: {}\n{told}", String::from_utf8_lossy(&theirs.stderr)));
        }
        refusals += usize::from(!theirs.status.success());
    }
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
    assert!(2 * refusals > seeds.count(), "{refusals}");
}

#[test]
fn compose_refuses_the_same_types() {
    let Ok(compose) = std::env::var("DOWNBEAT_TEST_COMPOSE") else { return };
    compare(&compose, &["config", "--quiet"], DockerRuntime::Compose);
}

#[test]
fn a_stack_refuses_the_same_types() {
    let Ok(docker) = std::env::var("DOWNBEAT_TEST_DOCKER") else { return };
    compare(&docker, &["stack", "config", "--compose-file", "compose.yaml"], DockerRuntime::Swarm);
}
