//! No output replaces an input.

use std::fs;

use crate::proofs::{Folder, POD, files_in};
use crate::{command, finish};

fn shipped(path: &str) -> String {
    fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn project() -> Folder {
    let folder = Folder::with(&[
        ("health.orch", &format!("import \"empty.orch\"\n{}", shipped("examples/health.orch"))),
        ("server.orch", &format!("import \"empty.orch\"\n{}", shipped("specs/server.orch"))),
        ("m.csv", &shipped("examples/health.csv")),
        ("pod.orch", &format!("import \"empty.orch\"\n{POD}")),
        ("empty.orch", ""),
        ("act", "#!/bin/sh\n"),
        ("compose.yaml", "services: { web: { image: web } }"),
        (".env", ""),
    ]);
    for (path, bytes) in files_in(format!("{}/examples/repository", env!("CARGO_MANIFEST_DIR")).as_ref()) {
        folder.write(&format!("repository/{}", path.display()), &String::from_utf8(bytes).unwrap());
    }
    folder
}

#[track_caller]
fn is_refused(folder: &Folder, line: &str, input: &str) {
    let before = folder.read(input);
    folder.run(line).refuses("this run reads it");
    assert_eq!(folder.read(input), before, "{line}");
}

#[cfg(unix)]
#[test]
fn a_named_output_is_never_an_input_under_any_name() {
    let trust = "trust health.orch --metrics m.csv --force --out";
    let adapt = "match server.orch --want Server --have StrictTomcat";
    for (line, input) in [
        (trust, "m.csv"),
        (trust, "health.orch"),
        (trust, "empty.orch"),
        ("trust health.orch --metrics m.csv --exec ./act --force --out", "act"),
        ("trust health.orch --metrics m.csv --html", "empty.orch"),
        (&format!("{adapt} --force --out"), "server.orch"),
        (&format!("{adapt} --html"), "empty.orch"),
        ("check pod.orch --html", "empty.orch"),
        ("check compose.yaml --html", ".env"),
    ] {
        let folder = project();
        let root = folder.0.path();
        std::os::unix::fs::symlink(input, root.join("soft")).unwrap();
        fs::hard_link(root.join(input), root.join("hard")).unwrap();
        for name in [input, &format!("repository/../{input}"), "soft", "hard"] {
            is_refused(&folder, &format!("{line} {name}"), input);
        }
    }
}

#[test]
fn a_file_in_a_folder_of_results_is_never_an_input() {
    for (line, input) in [
        ("prove pod.orch --proofs out", "pod.orch"),
        ("check pod.orch --itf out", "pod.orch"),
        ("reuse --want repository/wanted.yaml --from repository --force --out out", "repository/wanted.yaml"),
    ] {
        let folder = project();
        folder.run(line);
        let out = folder.0.path().join("out");
        let written = out.join(&files_in(&out).last().unwrap().0);
        fs::remove_file(&written).unwrap();
        fs::hard_link(folder.0.path().join(input), written).unwrap();
        is_refused(&folder, line, input);
    }
}

#[test]
fn standard_input_and_a_loaded_trace_are_inputs() {
    let folder = project();
    let from = |input: &str, line: &str| {
        let file = fs::File::open(folder.0.path().join(input)).unwrap();
        finish(command(line.split(' ')).current_dir(folder.0.path()).stdin(file))
    };
    from("m.csv", "trust health.orch --metrics - --force --out m.csv").refuses("as standard input");
    assert_eq!(folder.read("m.csv"), shipped("examples/health.csv"));
    folder.write("script", "save t.itf.json\nsave t.itf.json\nload t.itf.json\ntake crash\nsave t.itf.json\n");
    let ran = from("script", "simulate pod.orch");
    ran.refuses("this run reads it");
    assert!(ran.out.matches("wrote").count() == 2 && !folder.read("t.itf.json").contains("crash"));
}

#[test]
fn metrics_that_cannot_be_opened_cost_no_configuration() {
    let folder = project();
    folder.write("out.yaml", "precious");
    folder.run("trust health.orch --metrics missing.csv --force --out out.yaml").refuses("cannot read");
    assert_eq!(folder.read("out.yaml"), "precious");
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_only_if_the_user_named_it() {
    let folder = project();
    let link = folder.0.path().join("Pod.always_up.itf.json");
    folder.write("target", "precious");
    std::os::unix::fs::symlink("target", &link).unwrap();
    assert_eq!(folder.run("check pod.orch --itf .").code, 1);
    assert!(!link.is_symlink() && folder.read("target") == "precious");

    let link = folder.0.path().join("out.yaml");
    std::os::unix::fs::symlink("target", &link).unwrap();
    assert_eq!(folder.run("trust health.orch --metrics m.csv --force --out out.yaml").code, 0);
    assert!(link.is_symlink() && folder.read("target").starts_with("clusters:"));
}
