//! Whatever looks like input in a folder is checked, or is an error, or is listed as skipped.

use std::io::Write;
use std::process::Stdio;

use crate::{Ran, command, finish, folder_with, run_among};

const GOOD: (&str, &[u8]) = ("good.orch", b"system Good { final when true }");
const STUCK: &[u8] = b"system Stuck { }";
const BASE: (&str, &[u8]) = ("compose.yaml", b"services: {a: {image: x, depends_on: [b]}, b: {image: x}}");
const CIRCLE: &str = "services:\n  a: {image: x, depends_on: [b]}\n  b: {image: x, depends_on: [a]}\n";
const TEMPLATE: &[u8] = b"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: {{ .name }} }\n";
const TOSCA_CIRCLE: &[u8] = b"tosca_definitions_version: tosca_simple_yaml_1_3
topology_template:
  node_templates:
    a: {type: Root, requirements: [dependency: b]}
    b: {type: Root, requirements: [dependency: a]}
";

impl Ran {
    /// `file: reason` for each skipped file.
    fn skipped(&self) -> Vec<String> {
        let line = |entry: &serde_json::Value| {
            format!(
                "{}: {}",
                entry["file"].as_str().unwrap().trim_start_matches("./"),
                entry["reason"].as_str().unwrap()
            )
        };
        self.json()["skipped"].as_array().unwrap().iter().map(line).collect()
    }
}

fn beside_good(name: &str, text: &[u8]) -> Ran {
    run_among(&[GOOD, (name, text)], "check --format json")
}

fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn tarred(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        tar.append_data(&mut header, name, *bytes).unwrap();
    }
    tar.into_inner().unwrap()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_typo_never_takes_a_failing_file_out_without_a_word() {
    let tosca = std::str::from_utf8(TOSCA_CIRCLE).unwrap();
    // Every edit of one character, of a file whose name gives nothing away.
    for original in [CIRCLE, tosca] {
        let mut files = Vec::new();
        for (at, _) in original.char_indices() {
            for replacement in ["", "q", " ", "{"] {
                let text = format!("{}{replacement}{}", &original[..at], &original[at + 1..]);
                files.push((format!("{}/app.yml", files.len()), text));
            }
        }
        let listed: Vec<(&str, &[u8])> = files.iter().map(|(name, text)| (name.as_str(), text.as_bytes())).collect();
        let json = run_among(&listed, "check --format json").json();
        let entries = ["results", "errors", "skipped"].into_iter().flat_map(|list| json[list].as_array().unwrap());
        let mentioned: std::collections::HashSet<&str> =
            entries.filter_map(|entry| Some(entry["file"].as_str()?.trim_start_matches("./"))).collect();
        let lost: Vec<_> = files.iter().filter(|(name, _)| !mentioned.contains(name.as_str())).collect();
        assert!(lost.is_empty(), "{} are lost, such as:\n{}", lost.len(), lost[0].1);
    }
}

#[test]
fn a_broken_compose_file_is_an_error_under_any_name() {
    for (text, cause) in [
        (format!("{CIRCLE}volume: {{data: {{}}}}"), "did you mean `volumes`?"),
        (CIRCLE.replace("services", "Services"), "did you mean `services`?"),
        (format!("{CIRCLE}service:\n  c: {{image: x}}"), "did you mean `services`?"),
        (format!("{CIRCLE}c: {{image: x}}"), "`c` looks like a service"),
        (format!("{CIRCLE}  c: {{image: x"), "this is not YAML"),
    ] {
        beside_good("app.yml", text.as_bytes()).refuses(cause);
    }
}

#[test]
fn other_tools_files_are_passed_over() {
    for (name, text) in [
        ("travis.yml", "language: rust\nservices: [docker]"),
        ("pipeline.yml", "include: [{local: a.yml}]\nstages: [test]"),
        ("jobs.yml", "include: [a.yml]\ntest: {image: x, script: [make]}"),
        ("config/services.yaml", "services: {mailer: {class: Mailer}}"),
        ("collector.yaml", "service: {pipelines: {traces: {}}}"),
        ("stack.yaml", "resolver: lts-22.0"),
        ("package.json", "{\"name\": \"x\", \"image\": \"logo.png\"}"),
        ("pom.xml", "<project/>"),
        ("notes.txt", CIRCLE),
    ] {
        let ran = beside_good(name, text.as_bytes());
        assert_eq!((ran.code, ran.skipped(), ran.verdicts().len()), (0, vec![], 2), "{name}");
    }
}

#[test]
fn what_cannot_be_checked_is_listed_with_the_reason() {
    let with_foreign_key = format!("{CIRCLE}steps: []");
    let sources = zipped(&[("a/compose.yaml", CIRCLE.as_bytes())]);
    let chart = gzipped(&tarred(&[("c/Chart.yaml", b"apiVersion: v2")]));
    for (name, text, listed, reason) in [
        ("web.yaml", TEMPLATE, "web.yaml", "Kubernetes"),
        ("web.yaml", b"apiVersion: v1\n{{ if .x }}", "web.yaml", "Kubernetes"),
        ("web.json", br#"{"services": {"web": {"image": "web"}}}"#, "web.json", "known endings"),
        ("ci.yml", with_foreign_key.as_bytes(), "ci.yml", "the key `steps`"),
        ("vars.yml", b"services: {nginx: {ports: [80], restart: true}}", "vars.yml", "is no project"),
        ("tasks/compose.yml", b"- name: install", "tasks/compose.yml", "its name"),
        ("values.yaml", b"services:\n{{ range .x }}\n  a: {image: x}", "values.yaml", "not valid YAML"),
        ("a.tar.xz", b"\0", "a.tar.xz", "known endings"),
        ("a.csar.bak", b"PK\0", "a.csar.bak", "known endings"),
        ("app.ymal", CIRCLE.as_bytes(), "app.ymal", "known endings"),
        ("app.yml.j2", CIRCLE.as_bytes(), "app.yml.j2", "known endings"),
        ("s.orhc", STUCK, "s.orhc", "known endings"),
        ("m.smv.txt", b"MODULE main", "m.smv.txt", "known endings"),
        (".s.orch", STUCK, ".s.orch", "hidden"),
        (".devcontainer/a/compose.yaml", CIRCLE.as_bytes(), ".devcontainer", "hidden"),
        ("library.orch", b"const N = 1", "library.orch", "nothing to check"),
        ("wide.yaml", b"s\0e\0r\0", "wide.yaml", "UTF-16"),
        ("sources.zip", &sources, "sources.zip", "no CSAR"),
        ("broken.zip", b"PK", "broken.zip", "cannot read"),
        ("chart.tgz", &chart, "chart.tgz", "Helm"),
    ] {
        let ran = beside_good(name, text);
        let skipped = ran.skipped();
        assert!(ran.code == 0 && skipped.len() == 1, "{name}: exit {}, {skipped:?}", ran.code);
        assert!(skipped[0].starts_with(&format!("{listed}: ")) && skipped[0].contains(reason), "{skipped:?}");
    }
}

#[test]
fn every_format_lists_what_was_skipped() {
    let folder = folder_with(&[GOOD, ("web.yaml", TEMPLATE)]);
    for format in ["text", "json", "csv", "junit", "sarif"] {
        let ran = finish(command(["check", "--format", format, "--html", "page.html"]).current_dir(folder.path()));
        assert!(ran.code == 0 && ran.out.contains("web.yaml") && ran.out.contains("Kubernetes"), "{}", ran.out);
    }
    assert!(std::fs::read_to_string(folder.path().join("page.html")).unwrap().contains("web.yaml"));
    let only_skipped = run_among(&[("web.yaml", TEMPLATE)], "check");
    only_skipped.refuses("there is no spec");
    assert!(only_skipped.out.contains("web.yaml"));
}

#[test]
fn a_chart_is_listed_once_and_hides_nothing_else() {
    let files: &[(&str, &[u8])] = &[
        ("Chart.yaml", b"apiVersion: v2\nname: x"),
        ("values.yaml", b"services: {api: {image: x, depends_on: [cache]}}"),
        ("templates/web.yaml", TEMPLATE),
        ("ci/stack.yml", CIRCLE.as_bytes()),
    ];
    let ran = run_among(files, "check --format json");
    let listed = "Chart.yaml: a Helm chart is not rendered; run `helm template ./ | downbeat check -`, or list it in downbeat.toml";
    assert_eq!((ran.code, ran.skipped()), (1, vec![listed.to_owned()]));
}

#[test]
fn a_csar_is_checked_however_it_is_packed() {
    let with_metadata: &[(&str, &[u8])] =
        &[("TOSCA-Metadata/TOSCA.meta", b"Entry-Definitions: defs/app.yaml"), ("defs/app.yaml", TOSCA_CIRCLE)];
    for files in [with_metadata, &[("app.yaml", TOSCA_CIRCLE)]] {
        let tar = tarred(files);
        for (name, bytes) in
            [("a.zip", zipped(files)), ("a.tar.gz", gzipped(&tar)), ("a.tgz", gzipped(&tar)), ("a.tar", tar)]
        {
            let ran = beside_good(name, &bytes);
            assert!(ran.code == 1 && ran.verdicts().contains(&"deployable fails".into()), "{name}: {}", ran.err);
        }
    }
    assert_eq!(beside_good("photos.zip", &zipped(&[("a.png", b"")])).skipped(), [""; 0]);
}

#[test]
fn gitignore_and_exclude_leave_out_what_they_name_and_say_so() {
    let files: &[(&str, &[u8])] = &[
        GOOD,
        (".gitignore", b"vendor/\n*.tmp.orch\nnotes.txt"),
        ("notes.txt", b""),
        ("vendor/s.orch", STUCK),
        ("a/.gitignore", b"!kept.tmp.orch"),
        ("a/kept.tmp.orch", GOOD.1),
        ("a/s.tmp.orch", STUCK),
        ("a/old/s.orch", STUCK),
    ];
    for exclusion in ["old", "a/old", "./a/old/", "**/o?d"] {
        let ran = run_among(files, &format!("check --format json --exclude {exclusion}"));
        let listed: Vec<String> = ran.skipped().iter().map(|line| line.split(" `").next().unwrap().into()).collect();
        assert_eq!(listed, ["a/old: excluded by", "a/s.tmp.orch: ignored by", "vendor: ignored by"]);
        assert_eq!((ran.code, ran.verdicts().len()), (0, 4));
    }
    for (line, code) in [
        ("check", 1),
        ("check a --exclude /old", 0),
        ("check good.orch a/old/s.orch --exclude old", 0),
        ("check vendor", 1),
        ("check . a/s.tmp.orch --exclude old", 1),
        ("check --exclude *", 2),
        ("check --exclude {", 2),
    ] {
        assert_eq!(run_among(files, line).code, code, "{line}");
    }
}

#[test]
fn an_override_is_merged_unless_it_is_left_out() {
    let overriding = ("compose.override.yaml", &b"services: {b: {depends_on: [a]}}"[..]);
    let ran = run_among(&[BASE, overriding], "check --format json");
    assert_eq!((ran.code, ran.skipped(), ran.verdicts().len()), (1, vec![], 3));
    let ran = run_among(&[BASE, overriding, (".gitignore", b"*.override.yaml")], "check --format json");
    assert_eq!((ran.code, ran.skipped()), (0, vec!["compose.override.yaml: ignored by `.gitignore`".to_owned()]));
    let ran = run_among(&[GOOD, BASE, overriding], "check --exclude compose.yaml --format json");
    assert!(ran.skipped()[1].starts_with("compose.override.yaml: a part of"), "{:?}", ran.skipped());
}

#[test]
fn a_file_is_left_to_another_only_if_that_is_checked_and_reads_all_of_it() {
    let with_typo: &[u8] = b"services: {base: {image: x}, a: {image: x, depends_on: [dbb]}}";
    let extending = |file: &str| format!("services: {{t: {{extends: {{file: {file}, service: base}}}}}}");
    run_among(&[("compose.yaml", with_typo)], "check .").refuses("`dbb`");
    for name in ["compose.yaml", "docker-compose.prod.yml"] {
        let user = extending(&format!("../app/{name}"));
        run_among(&[(&format!("app/{name}"), with_typo), ("test/compose.yaml", user.as_bytes())], "check")
            .refuses("`dbb`");
    }
    let ran = run_among(
        &[("common.yml", with_typo), ("compose.yaml", extending("common.yml").as_bytes())],
        "check --format json",
    );
    assert!(ran.skipped()[0].contains("extends only some of its services"));

    let whole = ("compose.yaml", &b"include: [parts/api/compose.yaml]\nservices: {db: {image: x}}"[..]);
    let part = ("parts/api/compose.yaml", &b"services: {api: {image: x, depends_on: [db]}}"[..]);
    let ran = run_among(&[whole, part, ("parts/good.orch", GOOD.1)], "check parts --format json");
    assert_eq!(ran.skipped(), ["parts/api/compose.yaml: a part of `compose.yaml`, which is not checked here"]);

    let replaced: &[(&str, &[u8])] =
        &[("compose.yaml", CIRCLE.as_bytes()), (".env", b"COMPOSE_FILE=b.yaml"), ("b.yaml", BASE.1)];
    assert!(run_among(replaced, "check --format json").skipped()[0].starts_with("compose.yaml: `COMPOSE_FILE`"));
}

#[test]
fn a_slip_that_destroys_the_structure_is_still_reported() {
    for text in [
        "services:\na: {image: x}\nb: {image: x}",
        "services\n  a:\n    image: x",
        "services:\n- a: {image: x}",
        "services:\n- {name: a, image: x}",
        "a: {image: x}",
        "service:\n  a: {restart: always}",
        "services:\n  a: {depends-on: [b]}",
    ] {
        let ran = run_among(&[BASE, ("prod.yml", text.as_bytes())], "check");
        assert!((ran.out + &ran.err).contains("prod.yml"), "{text}");
    }
}

#[test]
fn a_warning_that_passes_can_be_asked_for() {
    let template = b"tosca_definitions_version: tosca_2_0\nservice_template: {node_templates: {a: {type: T}}}\nnode_types: {T: {}}";
    let ran = run_among(&[BASE, ("t.yaml", template)], "check --only whole_project --only t.keys_known --format json");
    assert_eq!((ran.code, ran.verdicts()), (0, vec!["whole_project holds".to_owned(), "keys_known holds".to_owned()]));
}

#[cfg(unix)]
#[test]
fn links_are_followed_or_listed() {
    let folder = folder_with(&[("d/good.orch", GOOD.1), ("d/sub/good.orch", GOOD.1), ("elsewhere/s.orch", STUCK)]);
    let link = |target: &str, name: &str| std::os::unix::fs::symlink(target, folder.path().join(name)).unwrap();
    let check = || finish(command(["check", "d", "--format", "json"]).current_dir(folder.path()));
    link("../elsewhere", "d/outside");
    link(".", "d/circle");
    link("gone", "d/dangling");
    let ran = check();
    let listed: Vec<String> = ran.skipped().iter().map(|line| line.split(':').next().unwrap().into()).collect();
    assert_eq!((ran.code, listed), (0, vec!["d/dangling".to_owned(), "d/outside".to_owned()]));
    link("../elsewhere/s.orch", "d/s.orch");
    assert_eq!(check().code, 1);
    link("gone.orch", "d/t.orch");
    check().refuses("cannot read `d/t.orch`");
}

#[test]
fn an_overlay_is_checked_on_its_base_or_is_an_error() {
    let closing: &[u8] = b"services: {b: {depends_on: [a]}}";
    let adding: &[u8] = b"services: {c: {image: x, depends_on: [a]}}";
    let other_base = ("docker-compose.base.yml", BASE.1);
    for (files, code) in [
        (&[BASE, ("prod.yaml", closing)][..], 1),
        (&[BASE, ("overlays/prod.yaml", closing)], 1),
        (&[BASE, ("overlays/compose.more.yaml", adding)], 0),
        (&[other_base, ("docker-compose.prod.yml", closing)], 1),
        (&[BASE, ("prod.yaml", b"services: {b: {depends_on: [nobody]}}")], 2),
        (&[GOOD, ("docker-compose.prod.yml", b"services: {a: {restart: always}}")], 2),
    ] {
        let ran = run_among(files, "check");
        assert!(ran.code == code && (ran.out + &ran.err).contains(files[1].0), "{}", files[1].0);
    }
    let ran = run_among(&[BASE, ("prod.yaml", adding)], "check --format json");
    assert_eq!(ran.json()["results"][3]["conditions"][0], "as an overlay of `./compose.yaml`");
}

#[test]
fn a_part_of_a_project_is_not_checked_alone() {
    let whole = (
        "stack.yml",
        &b"include: [parts/web.yml]\nservices: {db: {extends: {file: common.yml, service: s}, image: x}}"[..],
    );
    let files: &[(&str, &[u8])] = &[
        whole,
        ("parts/web.yml", b"services: {web: {image: x, depends_on: [db]}}"),
        ("common.yml", b"services: {s: {restart: always}}"),
    ];
    let ran = run_among(files, "check --format json");
    assert_eq!((ran.code, ran.skipped(), ran.verdicts().len()), (0, vec![], 3), "{}", ran.err);
}

#[test]
fn a_file_that_could_be_an_overlay_gets_a_warning_where_the_verdicts_differ() {
    let reversed = ("compose.prod.yaml", &b"services: {a: {image: y}, b: {image: y, depends_on: [a]}}"[..]);
    let ran = run_among(&[BASE, reversed], "check");
    assert!(ran.code == 0 && ran.out.contains("warn  whole_project fails"), "{}", ran.out);
    assert!(
        ran.out.contains("`comes_up` holds for this file alone, but fails for it as an overlay of `./compose.yaml`")
    );
    assert_eq!(run_among(&[BASE, reversed], "check --strict").code, 1);
    assert_eq!(run_among(&[BASE, ("compose.prod.yaml", BASE.1)], "check --strict").code, 0);
    let named_alone = run_among(&[("o.yaml", b"services: {a: {restart: always}}")], "check o.yaml --strict");
    assert!(named_alone.code == 1 && named_alone.out.contains("`a` has neither `image` nor `build`"));
}

#[test]
fn standard_input_is_read_in_the_format_that_it_has() {
    let piped = |line: &str, text: &[u8]| {
        let folder = folder_with(&[BASE]);
        std::fs::write(folder.path().join("piped"), text).unwrap();
        let input = Stdio::from(std::fs::File::open(folder.path().join("piped")).unwrap());
        finish(command(line.split(' ')).current_dir(folder.path()).stdin(input))
    };
    let ispl = "-- a lamp\nAgent L Vars: on: boolean; end Vars Actions = {wait}; Protocol: Other: {wait}; end Protocol
        Evolution: on = true if on = true; end Evolution end Agent Evaluation lit if L.on = true; end Evaluation
        InitStates L.on = false; end InitStates Formulae lit; end Formulae";
    for (text, failure) in [
        (STUCK, "no_deadlock fails"),
        (format!("# a stack\n---\n{CIRCLE}").as_bytes(), "comes_up fails"),
        (TOSCA_CIRCLE, "deployable fails"),
        (b"-- a bit\nMODULE main VAR x: boolean; INVARSPEC x", "spec1 fails"),
        (ispl.as_bytes(), "spec1 fails"),
    ] {
        let ran = piped("check - --format json", text);
        assert!(ran.code == 1 && ran.verdicts().contains(&failure.into()), "{failure}: {}", ran.err);
        assert_eq!(ran.json()["results"][0]["file"], "<stdin>");
    }
    assert_eq!(piped("check -f compose.yaml -f -", b"services: {b: {depends_on: [a]}}").code, 1);
    assert_eq!(piped("check - --set N=1..2 --format json", b"const N = 1 system S { }").verdicts().len(), 4);
    for opening in ["record R { b: bool }", "module M(N: int) { }"] {
        assert_eq!(piped("check - --format json", format!("{opening} system S {{ }}").as_bytes()).verdicts().len(), 2);
    }
    for text in [
        "version : '3'\nservices: # all\n  a: {environment: {KEY: hunter2}",
        "KEY=hunter2",
        "module \"db\" { key = \"hunter2\" }",
    ] {
        let ran = piped("check -", text.as_bytes());
        assert!(ran.code == 2 && !ran.err.contains("hunter2"), "{}", ran.err);
    }
    piped("check -", b"").refuses("nothing to check");
    piped("check -", TEMPLATE).refuses("is a template");
}
