use crate::{run, run_among};

const SPEC: &str =
    "// Größe\nsystem S {\n\tvar größe: 0..1 = 0\n\taction grow { größe := 1 }\n\tinvariant small: größe == 0\n}\n";

#[test]
fn a_file_as_editors_save_it_gives_the_same_report() {
    let report = |bytes: &[u8]| run_among(&[("s.orch", bytes)], "check s.orch").out;
    let clean = report(SPEC.as_bytes());
    assert!(clean.contains("`größe == 0` is false: größe = 1"));
    let marked = format!("\u{feff}{SPEC}");
    for bytes in [
        marked.clone().into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        SPEC.replace('\n', "\r\n").into_bytes(),
        SPEC.replace('\n', "\r").into_bytes(),
        SPEC.replace(' ', "\u{a0}").into_bytes(),
    ] {
        assert_eq!(report(&bytes), clean);
    }
    let latin1: Vec<u8> = SPEC.chars().map(|c| c as u8).collect();
    run_among(&[("s.orch", &latin1)], "check s.orch").refuses("save the file as UTF-8");
}

#[test]
fn an_import_brings_declarations_once_and_no_claims() {
    let files: &[(&str, &[u8])] = &[
        (
            "main.orch",
            b"import \"lib/a.orch\"  import \"lib/b.orch\"  system S { final when true  invariant p: twice(N) == 6 }",
        ),
        ("lib/a.orch", b"import \"b.orch\"  def twice(n: int) = 2 * n  system Stuck { }"),
        ("lib/b.orch", b"const N = 3  protocol P { initial state A }  expect fail exact match m: P for P"),
    ];
    assert_eq!(
        run_among(files, "check main.orch --format json").verdicts(),
        ["in_range holds", "no_deadlock holds", "p holds"]
    );
    assert_eq!(run_among(files, "check main.orch --set N=4").code, 1);
}

#[test]
fn a_bad_import_is_shown_at_its_line() {
    run_among(&[("a.orch", b"import \"b.orch\""), ("b.orch", b"\nimport \"a.orch\"")], "check a.orch")
        .refuses("b.orch:2:8");
    run_among(&[("a.orch", b"import \"gone.orch\"")], "check a.orch").refuses("cannot read `gone.orch`");
}

#[test]
fn finding_nothing_to_check_is_an_error() {
    run("check gone.orch").refuses("cannot read `gone.orch`");
    run_among(&[("d/notes.txt", b"")], "check d")
        .refuses("there is no spec, manifest, TOSCA, Compose, SMV or ISPL file in `d`");
    run_among(&[("d/a.orch", b"const N = 1")], "check d").refuses("there is nothing to check");
}

const LOOPING: &str = "tosca_definitions_version: tosca_simple_yaml_1_3
topology_template:
  node_templates:
    a: {type: Root, requirements: [dependency: b]}
    b: {type: Root, requirements: [dependency: a]}
";

#[test]
fn nothing_that_would_fail_is_silently_left_out() {
    let base = ("d/compose.yaml", &b"services: {web: {image: x, depends_on: [db]}, db: {image: y}}"[..]);
    let beside = |name: &str, text: &[u8]| run_among(&[base, (name, text)], "check d");
    let overlay = beside("d/compose.prod.yaml", b"services: {db: {depends_on: [web]}}");
    assert!(
        overlay.code == 1 && overlay.out.contains("topology compose.prod, a Compose project\n  FAIL  comes_up"),
        "{}",
        overlay.out
    );
    assert_eq!(beside("d/t.yaml", format!("  {}", LOOPING.replace('\n', "\n  ")).as_bytes()).code, 1);
    beside("d/t.yaml", format!("{0}---\n{0}", LOOPING).as_bytes()).refuses("this is a second");
    beside("d/t.yaml", LOOPING.replace("requirements", "requirement").as_bytes())
        .refuses("did you mean `requirements`");
    beside("d/b-compose.yaml", b"services: {a: {image: x, depends-on: [a]}}").refuses("did you mean `depends_on`");
    beside("d/b-compose.yaml", b"services: {caf\xe9: {image: x}, a: {image: x, depends_on: [caf\xe8]}}")
        .refuses("as UTF-8");
    beside("d/m.smv", b"M\0O\0D\0").refuses("as UTF-16 does");
}
