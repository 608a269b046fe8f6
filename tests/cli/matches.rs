use varisat::Solver;

use crate::{command, finish, run};

const SERVER: &str = "match specs/server.orch --want Server";

#[test]
fn the_exit_code_says_whether_something_matches() {
    for (have, code) in [(" --have StrictTomcat", 0), (" --have UnstoppableTomcat", 1), ("", 0)] {
        assert_eq!(run(&format!("{SERVER}{have}")).code, code, "{have}");
    }
    run(&format!("{SERVER} --have Tomkat")).refuses("did you mean `Tomcat`?");
}

#[test]
fn without_an_offer_all_the_others_are_ranked() {
    let json = run(&format!("{SERVER} --format json")).json();
    let ranking: Vec<String> = json["matches"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| format!("{} {}", found["have"], found["kind"]))
        .collect();
    assert_eq!(
        ranking.join(" ").replace('"', ""),
        "Apache exact Tomcat plugin StrictTomcat flexible UnstoppableTomcat null"
    );
}

#[test]
fn the_cross_check_is_on_unless_turned_off() {
    for (option, solvers) in [("", serde_json::json!(["sat"])), (" --cross-check off", serde_json::json!([]))] {
        assert_eq!(run(&format!("{SERVER} --format json{option}")).json()["matches"][0]["cross_checked"], solvers);
    }
}

#[test]
fn z3_confirms_where_it_is_installed_and_is_missed_where_it_is_not() {
    let line = format!("{SERVER} --format json --cross-check all");
    if cfg!(feature = "z3") || std::env::var_os("DOWNBEAT_TEST_Z3").is_some() {
        assert_eq!(run(&line).json()["matches"][0]["cross_checked"], serde_json::json!(["sat", "smt"]));
    }
    if !cfg!(feature = "z3") {
        finish(command(line.split(' ')).env("PATH", "")).refuses("needs Z3");
        finish(command("check specs/server.orch --cross-check smt".split(' ')).env("PATH", "")).refuses("needs Z3");
    }
}

#[test]
fn an_exported_match_is_satisfiable_when_it_holds() {
    for (which, holds) in [
        ("--only strict_with_adapter", true),
        ("--only strict_as_it_is", false),
        ("--want Server --have Tomcat --kind exact", false),
        ("--want Server --have Tomcat", true),
    ] {
        let mut solver = Solver::new();
        solver.add_dimacs_cnf(run(&format!("export specs/server.orch --to dimacs {which}")).out.as_bytes()).unwrap();
        assert_eq!(solver.solve().unwrap(), holds, "{which}");
    }
    assert!(run("export specs/server.orch --to smt2 --only tomcat").out.contains("(check-sat)"));
    run("export specs/server.orch --to smt2").refuses("pick one with `--only`");
}

#[test]
fn an_offer_that_does_nothing_ranks_below_one_that_works() {
    let spec = b"protocol Db { initial state Off  state On  start: Off -> On  stop: On -> Off }
      protocol Inert { initial state Only }
      protocol Real { initial state Off  state On  start: Off -> On  halt: On -> Off }";
    let ran = crate::run_among(&[("s.orch", spec)], "match s.orch --want Db --format json");
    assert_eq!(ran.json()["matches"][0]["have"], "Real");
}
