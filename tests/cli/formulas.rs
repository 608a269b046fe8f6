//! `--formula`, which adds a claim from the command line.

use crate::{Ran, command, finish, folder_with};

const FILES: [(&str, &[u8]); 6] = [
    ("ends.ispl", b"Agent Al Vars: x:0..2; end Vars Actions={go}; Protocol: x<2:{go}; end Protocol Evolution: x=x+1 if Action=go; end Evolution end Agent
        Evaluation last if Al.x=2; end Evaluation InitStates Al.x=0; end InitStates"),
    ("fair.smv", b"MODULE main VAR n : 0..2; ASSIGN init(n) := 0; next(n) := {n, (n + 1) mod 3}; FAIRNESS n = 1 COMPUTE MIN [n = 0, n = 2]"),
    ("m.smv", b"MODULE main VAR n : 0..2; ASSIGN init(n) := 0; next(n) := min(n + 1, 2);"),
    ("two.orch", b"system A { var a: bool = false  action flip { a := not a } }\nsystem B { var b: bool = false  action flip { b := not b } }"),
    ("psl.smv", b"MODULE main VAR x : boolean; PSLSPEC always x; INVARSPEC x | !x"),
    ("compose.yaml", b"services: {web: {image: nginx}}"),
];

fn check(arguments: &str, formulas: &[&str]) -> Ran {
    let added = formulas.iter().flat_map(|formula| ["--formula", formula]);
    let arguments = ["check", "--format", "json"].into_iter().chain(arguments.split(' ')).chain(added);
    finish(command(arguments).current_dir(folder_with(&FILES).path()))
}

#[test]
fn a_formula_is_in_the_syntax_of_the_file() {
    let smv = check("m.smv", &["INVARSPEC n < 2", "AF n = 2", "n < 2 U n = 2;", "COMPUTE MAX [n = 0, n = 2]"]);
    assert_eq!(smv.verdicts(), ["formula1 fails", "formula2 holds", "formula3 holds", "formula4 holds"]);
    let delay = &smv.json()["results"][3];
    assert_eq!([&delay["value"], &delay["file"]], ["2", "m.smv"]);
    let monitor = concat!(env!("CARGO_MANIFEST_DIR"), "/specs/monitor.ispl");
    let ispl =
        finish(&mut command(["check", monitor, "--format", "json", "--only", "formula1", "--formula", "LTL G ready"]));
    assert_eq!(ispl.verdicts(), ["formula1 fails"]);
    let spec = check("two.orch --only A", &["invariant: not a", "reachable up: a", "always eventually a"]);
    assert_eq!(spec.verdicts()[2..], ["formula1 fails", "formula2 holds", "formula3 holds"]);
    let everywhere = check("two.orch --only B --only formula1", &["invariant: false"]);
    assert_eq!(everywhere.verdicts().iter().filter(|verdict| *verdict == "formula1 fails").count(), 2);
}

#[test]
fn a_path_quantifier_needs_an_infinite_path_wherever_it_stands() {
    let formulas = ["CTL* A(G !last)", "CTL* !E(F last)", "CTL* K(Al, A(G !last))", "EF last"];
    let verdicts = ["formula1 unknown", "formula2 unknown", "formula3 unknown", "formula4 holds"];
    assert_eq!(check("ends.ispl", &formulas).verdicts(), verdicts);
}

#[test]
fn an_exported_delay_keeps_its_value_under_fairness() {
    let folder = folder_with(&FILES);
    let exported = finish(command(["export", "fair.smv", "--to", "smv"]).current_dir(folder.path()));
    std::fs::write(folder.path().join("out.smv"), exported.out).unwrap();
    let ran = finish(command(["check", "out.smv", "--format", "json", "--only", "spec1"]).current_dir(folder.path()));
    assert_eq!(ran.json()["results"][0]["value"], "2");
}

#[test]
fn a_formula_that_cannot_be_checked_is_an_error() {
    for (arguments, formula, message) in [
        ("m.smv", "n < 2", "does not say when"),
        ("two.orch --only A", "not a", "does not say when"),
        ("m.smv", "INVARSPEC m < 2", "(formula1):1:11"),
        ("m.smv", "INVARSPEC n < 2 SPEC AG n < 3", "expected an operator"),
        ("two.orch", "invariant: not a", "`a`"),
        ("two.orch", "", "error"),
        ("psl.smv --only spec2", "INVARSPEC x", "leaves out `formula1`"),
        ("compose.yaml", "invariant: true", "no system to add the formula to"),
    ] {
        let ran = check(arguments, &[formula]);
        assert!(ran.code == 2 && ran.err.contains(message), "{formula}: {}", ran.err);
    }
}

#[test]
fn a_logic_that_we_lack_is_named_before_the_search() {
    let ran = check("psl.smv", &[]);
    assert_eq!((ran.code, ran.err.as_str()), (3, "psl.smv:1:30: spec1 will be unknown: PSL is not supported\n"));
    assert_eq!(ran.verdicts(), ["spec1 unknown", "spec2 holds"]);
}
