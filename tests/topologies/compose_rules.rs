//! What each rule on a Compose project finds, and what it leaves alone. `tests/swarm` holds the rules against an engine.

use downbeat::check::{Checked, Engine, Severity, Verdict};
use downbeat::load::Settings;

use crate::{checked, checked_by, read_with, said};

/// Each claim that does not hold, with `!` for an error and `?` for a warning.
pub fn marks(checked: &Checked) -> String {
    let failed = checked.results.iter().filter(|result| result.verdict != Verdict::Holds);
    Vec::from_iter(failed.map(|it| format!("{}{}", it.claim, if it.severity == Severity::Error { '!' } else { '?' })))
        .join(" ")
}

/// Spells a project out. `I` is an image, and ` ## ` starts the keys beside `services`.
fn file(short: &str) -> String {
    let (services, top) = short.split_once(" ## ").unwrap_or((short, ""));
    let words = [
        ("{I", "{image: x"),
        ("CHECK", "healthcheck: {test: [CMD, ok]}"),
        ("JOB", "x-downbeat: {job: true}"),
        ("STARTED", "condition: service_started"),
        ("HEALTHY", "condition: service_healthy"),
        ("DONE", "condition: service_completed_successfully"),
        ("OPTIONAL", "required: false"),
    ];
    words.iter().fold(format!("services: {{{services}}}\n{top}"), |text, (word, long)| text.replace(word, long))
}

#[track_caller]
fn expect(cases: &[(&str, &str)]) {
    for (short, wanted) in cases {
        let result = checked(&[("compose.yaml", &file(short))]);
        assert_eq!(marks(&result), *wanted, "{short}\n{}", said(&result));
    }
}

#[test]
fn waits_that_cannot_end() {
    expect(&[
        ("a: {I, depends_on: [b]}, b: {I, links: ['a:alias']}", "comes_up!"),
        ("a: {I, network_mode: 'service:a'}", "comes_up!"),
        ("a: {I, profiles: [p], depends_on: {b: {STARTED, OPTIONAL}}}, b: {I, profiles: [q], links: [a]}", "comes_up!"),
        (
            "a: {I, profiles: [p], depends_on: {b: {STARTED, OPTIONAL}}}, b: {I, profiles: [q], depends_on: {a: {STARTED, OPTIONAL}}}",
            "comes_up?",
        ),
        ("a: {I, depends_on: {b: {HEALTHY}}}, b: {I, healthcheck: {disable: true}}", "comes_up!"),
        ("a: {I, depends_on: {b: {HEALTHY}}}, b: {I, healthcheck: {test: [NONE]}}", "comes_up!"),
        ("a: {I, depends_on: {b: {HEALTHY}}}, b: {image: 'docker.io/library/postgres:17'}", "comes_up!"),
        ("a: {I, depends_on: {b: {HEALTHY}}}, b: {image: 'example.org:5000/postgres'}", "comes_up?"),
        ("a: {I, depends_on: {b: {HEALTHY}}}, b: {I, x-downbeat: {healthcheck: true}}", ""),
        ("a: {I, depends_on: {b: {HEALTHY}}}, b: {I, healthcheck: {test: []}}", "comes_up? wait_succeeds?"),
        ("a: {I, depends_on: {b: {HEALTHY, OPTIONAL}}}, b: {image: redis}", ""),
        ("a: {I, depends_on: {b: {HEALTHY}}}, b: {image: redis, scale: 0}", ""),
        ("a: {I, depends_on: {b: {HEALTHY}}, scale: 0}, b: {image: redis}", "comes_up!"),
        ("a: {I, depends_on: {b: {HEALTHY}}, deploy: {replicas: 0}}, b: {image: redis}", ""),
        ("a: {I, depends_on: {b: {DONE}}}, b: {I, restart: always}", "comes_up!"),
        ("a: {I, depends_on: {b: {DONE, OPTIONAL}}}, b: {I, restart: any}", "comes_up!"),
        ("a: {I, depends_on: {b: {DONE}}, restart: always}, b: {I, restart: no}", ""),
        ("a: {I, depends_on: {j: {DONE}}}, b: {I, depends_on: {j: {HEALTHY}}}, j: {I, CHECK}", "comes_up?"),
        (
            "a: {I, depends_on: {j: {DONE}}}, b: {I, depends_on: {j: {HEALTHY}, a: {STARTED}}}, j: {I, CHECK}",
            "comes_up!",
        ),
        ("a: {I, depends_on: [b]}, b: {I, profiles: [x]}", "comes_up!"),
        ("a: {I, depends_on: [b], profiles: [y]}, b: {I, profiles: [x]}", "comes_up!"),
        ("a: {I, depends_on: [b], profiles: [x]}, b: {I, profiles: [x, y]}", ""),
        ("a: {I, depends_on: {b: {STARTED, OPTIONAL}}}, b: {I, profiles: [x]}", ""),
        ("a: {I, depends_on: {b: {STARTED, OPTIONAL}}, pid: 'service:b'}, b: {I, profiles: [x]}", "comes_up!"),
        ("a: {I, volumes_from: [b]}, b: {I, scale: 0}", "comes_up!"),
        ("a: {I, ipc: 'service:b'}, b: {I}", "comes_up!"),
        ("a: {I, ipc: 'service:b'}, b: {I, ipc: shareable}", ""),
        ("a: {I, pid: 'service:b', depends_on: {b: {DONE}}}, b: {I}", "comes_up!"),
        ("a: {I, volumes_from: [b], depends_on: {b: {DONE}}}, b: {I}", ""),
    ]);
}

#[test]
fn what_two_containers_cannot_both_have() {
    let pair = |one: &str, other: &str| format!("a: {{I, ports: ['{one}']}}, b: {{I, ports: ['{other}']}}");
    expect(&[
        (&pair("80:80", "80:81"), "comes_up!"),
        (&pair("80:80", "127.0.0.1:80:80"), "comes_up!"),
        (&pair("80:80", "[::1]:80:80"), "comes_up!"),
        (&pair("80-90:80-90", "85:1/TCP"), "comes_up!"),
        (&pair("0.0.0.0:80:80", "[::]:80:80"), ""),
        (&pair("127.0.0.2:80:80", "127.0.0.1:80:80"), ""),
        (&pair("80:80", "80:80/udp"), ""),
        (&pair("0:80", "0:80"), ""),
        (&pair("80", "80"), ""),
        (&pair("${UNSET}:80", "${UNSET}:80"), ""),
        (&pair("${UNSET:-80}:80", "80:80"), "comes_up!"),
        (&pair("80-81:80", "80:80"), "comes_up?"),
        (&pair("80-81:80", "80-81:80"), ""),
        (&(pair("80-81:80", "80-81:80") + ", c: {I, ports: ['80-81:80']}"), "comes_up?"),
        ("a: {I, ports: ['80:80']}, b: {I, ports: [{published: '80', target: 81}]}", "comes_up!"),
        ("a: {I, ports: ['80:80', '80:81']}", "comes_up!"),
        ("a: {I, ports: ['80:80', '0.0.0.0:80:80', '79-81:79-81']}", ""),
        ("a: {I, ports: ['80:80'], scale: 2}", "comes_up!"),
        ("a: {I, ports: ['80-81:80'], scale: 2}", ""),
        ("a: {I, ports: ['80-81:80'], scale: 3}", "comes_up!"),
        ("a: {I, ports: ['80:80'], profiles: [p]}, b: {I, ports: ['80:80'], profiles: [q]}", ""),
        ("a: {I, ports: ['80:80'], profiles: [p]}, b: {I, ports: ['80:80'], profiles: [q, p]}", "comes_up!"),
        ("a: {I, ports: ['80:80'], scale: 0}, b: {I, ports: ['80:80']}", ""),
        ("a: {I, ports: ['80:80'], network_mode: host}, b: {I, ports: ['80:80']}", ""),
        ("a: {I, ports: ['80:80'], networks: [n]}, b: {I, ports: ['80:80']} ## networks: {n: {internal: true}}", ""),
        ("a: {I, ports: ['80:80']}, b: {I, ports: ['80:80'], depends_on: {a: {DONE}}}", ""),
        ("a: {I, ports: ['80:80']}, b: {I, ports: ['80:80']}, c: {I, depends_on: {a: {DONE}}}", "comes_up?"),
        ("a: {I, container_name: n}, b: {I, container_name: n, scale: 0}", "comes_up!"),
        ("a: {I, container_name: n, profiles: [p]}, b: {I, container_name: n, profiles: [q]}", ""),
        ("a: {I, container_name: n, deploy: {replicas: 2}}", "comes_up!"),
        (
            "a: &a {I, networks: {n: {ipv4_address: 10.0.0.2}}}, b: *a ## networks: {n: {ipam: {config: [subnet: 10.0.0.0/24]}}}",
            "comes_up!",
        ),
    ]);
}

#[test]
fn what_compose_or_the_engine_refuses() {
    let refused = [
        "ports: [80], network_mode: 'service:b'",
        "hostname: h, network_mode: 'container:c'",
        "networks: [default], network_mode: host",
        "networks: [n]",
        "networks: {default: {ipv4_address: 10.0.0.2}}",
        "volumes: ['data:/d']",
        "volumes: [{type: volume, source: data, target: /d}]",
        "secrets: [s]",
        "configs: [{source: c}]",
        "healthcheck: {test: [probe]}",
        "healthcheck: {test: probe, interval: 5}",
        "healthcheck: {test: probe, timeout: 5 seconds}",
        "healthcheck: {tset: probe, disable: true}",
        "deploy: {restart_policy: {condition: any, max_attempts: 3}}",
        "restart: 'always:3'",
        "environment: [KEY: value]",
        "user: 1000",
        "mem_limit: 512Mi",
        "mem_limit: 512",
        "mem_limit: 1g, mem_reservation: 2g",
        "healthcheck: {test: probe, retries: three}",
        "volumes: ['./a:/a:ro:z']",
        "volumes: ['./a:data']",
        "volumes: ['./a:/a'], tmpfs: ['/a:size=1m']",
        "volumes: ['data:/d/${UNSET}']",
        "security_opt: [a, a]",
        "container_name: 'a b'",
        "command: \"serve 'open\"",
        "scale: 1, deploy: {replicas: 2}",
        "mem_limit: 1g, deploy: {resources: {limits: {cpus: '1'}}}",
        "replicas: 2",
        "enviroment: {}",
        "environment: ",
        "ports: '80:80'",
        "depends_on: {b: {}}",
    ];
    let taken = [
        "dns_search: [x], ports: [], network_mode: 'service:b'",
        "networks: [default]",
        "volumes: [./data:/d, /e, 'C:\\data:/f', '~/g:/g', '${UNSET}:/h']",
        "healthcheck: {test: probe, interval: 1m30s, timeout: '0'}",
        "deploy: {restart_policy: {condition: on-failure, max_attempts: 3}}",
        "deploy: {restart_policy: {max_attempts: 3}}",
        "mem_limit: 1g, deploy: {resources: {limits: {memory: 1024M}}}",
        "x-anything: 1",
        "environment: [A=1, A=1], read_only: yes, cpus: '0.5', scale: 1.0",
        "command: \"serve 'a \\\" b'\"",
    ];
    for (keys, wanted) in [(&refused[..], "comes_up!"), (&taken, ""), (&["teleport: true"], "comes_up?")] {
        keys.iter().for_each(|keys| expect(&[(&format!("a: {{I, {keys}}}, b: {{I}}"), wanted)]));
    }
    let fixed = |address: &str, pool: &str| {
        format!(
            "a: {{I, networks: {{n: {{ipv4_address: {address}}}}}}} ## networks: {{n: {{ipam: {{config: [{{{pool}}}]}}}}}}"
        )
    };
    expect(&[
        (&fixed("10.0.0.9", "subnet: 10.0.0.0/24"), ""),
        (&fixed("10.0.1.9", "subnet: 10.0.0.0/24"), "comes_up!"),
        (&fixed("10.0.0.1", "subnet: 10.0.0.0/24"), "comes_up!"),
        (&fixed("10.0.0.1", "subnet: 10.0.0.0/24, gateway: 10.0.0.9"), ""),
        ("a: {I, networks: [n, m]} ## networks: {n: &n {ipam: {config: [subnet: 10.0.0.0/24]}}, m: *n}", "comes_up!"),
        ("a: {I} ## volumes: [data]", "comes_up!"),
        ("a: {I} ## secrets: {key: {}}", "comes_up!"),
        ("a: {I, healthcheck: {test: CMD probe}}", "wait_succeeds?"),
        ("a: {I, healthcheck: {test: [CMD, wget -q host]}}, b: {I, depends_on: {a: {HEALTHY}}}", "comes_up!"),
        ("a: {}", "comes_up? whole_project?"),
        ("a: {I, links: [b], network_mode: host}, b: {I}", "comes_up! can_connect?"),
    ]);
}

#[test]
fn races() {
    let awaited = |rest: &str| format!("last: {{I, depends_on: {{a: {{DONE}}}}}}, db: {{I, CHECK}}, {rest}");
    expect(&[
        (&awaited("a: {I, depends_on: [db]}"), "no_race!"),
        (&awaited("a: {I, depends_on: [db], restart: on-failure}"), ""),
        (&awaited("a: {I, depends_on: [db], x-downbeat: {retries: true}}"), ""),
        (&awaited("a: {I, depends_on: [db], command: 'until probe; do sleep 1; done'}"), "no_race?"),
        (&awaited("a: {I, depends_on: {db: {STARTED}, b: {HEALTHY}}}, b: {I, CHECK, depends_on: {db: {HEALTHY}}}"), ""),
        (&awaited("a: {I, depends_on: {db: {HEALTHY, OPTIONAL}}}"), "no_race?"),
        (&awaited("a: {I, depends_on: [b]}, b: {I}"), "no_race?"),
        (&awaited("a: {I}, b: {I, depends_on: [a]}"), "no_race?"),
        (&awaited("a: {I}, b: {I, depends_on: [a, last]}"), ""),
        ("a: {I, depends_on: [db]}, db: {I, CHECK}", ""),
        ("a: {I, JOB}", "wait_succeeds?"),
        ("db-migrate: {I}", "wait_succeeds?"),
        ("db-migrate: {I, x-downbeat: {job: false}}", ""),
        ("a: {I, command: 'sh -c \"migrate && serve\"'}", ""),
        ("a: {I}, b: {I, profiles: [p], depends_on: {a: {DONE}}}", "wait_succeeds?"),
    ]);
}

#[test]
fn restarts_and_networks() {
    expect(&[
        ("a: {I, depends_on: [b], restart: unless-stopped}, b: {I, restart: on-failure}", "survives_reboot!"),
        ("a: {I, depends_on: [b], restart: always}, b: {I, deploy: {restart_policy: {condition: any}}}", ""),
        ("a: {I, depends_on: [b], restart: always}, b: {provider: {type: cloud}}", ""),
        ("a: {I, depends_on: [b], restart: on-failure}, b: {I}", "survives_reboot?"),
        ("a: {I, depends_on: [b], restart: always}, b: {I, command: [chown, u, /d]}", "no_race? wait_succeeds?"),
        ("a: {I, network_mode: 'service:b'}, b: {I}", ""),
        ("a: {I, network_mode: 'service:b', depends_on: [b]}, b: {I}", "stays_connected?"),
        ("a: {I, network_mode: 'service:b', depends_on: {b: {STARTED, restart: true}}}, b: {I}", ""),
        ("a: {I, network_mode: 'service:b'}, b: {I, restart: always}", "stays_connected?"),
    ]);
    let apart = |keys: &str| {
        format!("a: {{I, {keys}}}, db: {{I, networks: [n]}} ## networks: {{n: {{name: x}}, m: {{name: x}}}}")
    };
    expect(&[
        (&apart("links: [db]"), "can_connect?"),
        (&apart("environment: [PGHOST=db]"), "can_connect?"),
        (&apart("environment: {URL: 'postgres://user:word@db/shop'}"), "can_connect?"),
        (&apart("command: [serve, '--store=db:5432']"), "can_connect?"),
        (&apart("environment: {URL: 'postgres://db:1234@example.org/db', NAME: db}"), ""),
        (&apart("depends_on: [db]"), ""),
        (&apart("links: [db], networks: [m]"), ""),
        (&apart("environment: [PGHOST=db], network_mode: 'service:db'"), ""),
    ]);
}

#[test]
fn a_local_dockerfile_tells_whether_there_is_a_check() {
    let staged = "FROM alpine AS base\nFROM base AS checked\nHEALTHCHECK --interval=5s \\\n  CMD probe\nFROM checked";
    for (build, dockerfile, wanted) in [
        ("db", staged, ""),
        ("{context: db, target: base}", staged, "comes_up!"),
        ("{dockerfile: db/Dockerfile}", "FROM example/db\nhealthcheck NONE", "comes_up!"),
        ("db", "FROM example/db", "comes_up?"),
        ("db", "FROM $BASE", "comes_up?"),
        ("db", "FROM python\nHEALTHCHECK CMD probe\nRUN python <<END\nfrom alpine import x\nEND", ""),
        ("elsewhere", staged, "comes_up?"),
        ("{dockerfile_inline: 'FROM scratch'}", staged, "comes_up!"),
    ] {
        let text = file(&format!("a: {{I, depends_on: {{b: {{HEALTHY}}}}}}, b: {{image: postgres, build: {build}}}"));
        assert_eq!(
            marks(&checked(&[("compose.yaml", &text), ("db/Dockerfile", dockerfile)])),
            wanted,
            "{build} {dockerfile}"
        );
    }
}

#[test]
fn an_anchor_that_many_services_use_is_one_finding() {
    let users = String::from_iter((0..20).map(|user| format!("  user{user}: {{<<: *user}}\n")));
    let text = format!(
        "x-user: &user {{image: x, networks: [missing], depends_on: [db]}}\nservices:\n{users}  db: {{image: x, healthcheck: {{test: ok}}}}"
    );
    let told = said(&checked(&[("compose.yaml", &text)]));
    assert!(told.lines().count() == 2 && told.lines().all(|line| line.contains("and 14 more")), "{told}");
}

#[test]
fn a_pass_names_the_variables_that_it_takes_on_trust() {
    let text =
        file("a: {I, ports: ['${PORT}:${PORT}'], environment: {A: $HARMLESS, B: '${KEY:?}'}, env_file: [a.env]}");
    let result = checked(&[("compose.yaml", &text)]);
    assert_eq!(result.results[0].conditions(), ["given sound values for `KEY`, `PORT`; given the missing `a.env`"]);
}

#[test]
fn a_profile_may_replace_those_of_the_variable() {
    let text = file("cpu: {I, profiles: [cpu], ports: ['80:80']}, gpu: {I, profiles: [gpu], ports: ['80:80']}");
    assert_eq!(marks(&checked(&[("compose.yaml", &text), (".env", "COMPOSE_PROFILES=cpu")])), "comes_up?");
    assert_eq!(marks(&checked(&[("compose.yaml", &text), (".env", "COMPOSE_PROFILES=cpu,gpu")])), "comes_up!");
}

#[test]
fn asked_profiles_are_on_together_and_no_other_is_tried() {
    let text = file(
        "a: {I, profiles: [p], ports: ['80:80']}, b: {I, profiles: [q], ports: ['80:80']}, c: {I, profiles: [r], links: [a]}",
    );
    for (profiles, wanted) in [
        (&["p"][..], ""),
        (&["p", "r"], ""),
        (&["p", "q"], "comes_up!"),
        (&["r"], "comes_up!"),
        (&["typo"], "comes_up!"),
    ] {
        let mut settings = Settings::default();
        settings.profiles = profiles.iter().map(|&name| name.to_owned()).collect();
        let spec = read_with(&[("compose.yaml", &text)], &settings).unwrap();
        assert_eq!(marks(&checked_by(Engine::Auto, &spec.deployments[0])), wanted, "{profiles:?}");
    }
}
