//! `reuse`, and the files that it and `match` write.

use crate::{command, finish, run, run_among};

const REUSE: &str = "reuse --want examples/repository/wanted.yaml:WebEnvironment --from examples/repository";

#[test]
fn a_file_that_is_there_is_replaced_only_when_asked() {
    let folder = tempfile::tempdir().unwrap();
    let (second, adapter) = (folder.path().join("WebEnvironment-2.yaml"), folder.path().join("adapter.yaml"));
    let commands = [
        (format!("{REUSE} --top 2"), folder.path(), &second),
        ("match specs/server.orch --want Server --have StrictTomcat".into(), &adapter, &adapter),
    ];
    for (files, (line, out, file)) in [1, 3].into_iter().zip(commands) {
        let run = |more: &[&str]| finish(command(line.split(' ')).arg("--out").arg(out).args(more));
        std::fs::write(file, "mine").unwrap();
        run(&[]).refuses("is there already");
        assert_eq!(
            (std::fs::read_to_string(file).unwrap(), folder.path().read_dir().unwrap().count()),
            ("mine".into(), files)
        );
        assert_eq!(run(&["--force"]).code, 0);
        assert!(std::fs::read_to_string(file).unwrap().contains("substitution_mappings"));
    }
}

#[test]
fn a_broken_file_is_reported_and_misses_say_what_they_lack() {
    let files: [(&str, &[u8]); 5] = [
        ("r/wanted.yaml", include_bytes!("../../examples/repository/wanted.yaml")),
        ("r/types.yaml", include_bytes!("../../examples/repository/types.yaml")),
        ("r/blog.yaml", include_bytes!("../../examples/repository/blog.yaml")),
        ("r/broken.tosca", b"<Definitions"),
        ("r/compose.yaml", b"services: {a: {image: a}}"),
    ];
    let ran = run_among(&files, "reuse --want r/wanted.yaml --from r --format json");
    ran.refuses("r/broken.tosca:1");
    assert_eq!(ran.json()["elected"][0]["closure"], serde_json::json!(["web", "maria", "front", "back"]));
    let missed = run_among(&files[..3], "reuse --want r/wanted.yaml --from r --operator exact");
    assert!(missed.code == 1 && missed.out.contains("`maria` has `sql` of type MariaRuntime"), "{}", missed.out);
    run_among(&files, "reuse --want r/types.yaml --from r").refuses("several node types");
    run_among(&files[..2], "reuse --want r/wanted.yaml --from r").refuses("no service template");
}

#[test]
fn a_limit_is_no_proof_that_nothing_matches() {
    assert_eq!(run(&format!("{REUSE} --time-limit 0")).code, 3);
}

#[test]
fn a_topology_can_be_the_offer() {
    let ran = run("match specs/moodle.orch --want Machine --have Moodle --format json");
    assert_eq!((ran.code, &ran.json()["matches"][0]["kind"]), (0, &"flexible".into()));
}
