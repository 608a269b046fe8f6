//! Waivers, severities and the baseline.

use crate::Checkout;

const COUNTER: &str = "const TOP = 3
system S {
  var n: 0..TOP = 0
  action up when n < TOP { n := n + 1 }
  action down when n > 0 { n := n - 1 }
  invariant low: n < 2
  invariant lower: n < 1
}
";
const TWO_FAULTS: &str = "services:
  web:
    image: web
    depends_on:
      db: {condition: service_healthy}
      cache: {condition: service_healthy}
  db: {image: db, healthcheck: {disable: true}}
  cache: {image: cache, healthcheck: {disable: true}}
";
const SHOP: &str = include_str!("../../examples/kubernetes/shop.yaml");

fn waiver(claim: &str, more: &str) -> String {
    format!("[[waiver]]\nfile = \"s.orch\"\nsubject = \"S\"\nclaim = \"{claim}\"\nreason = \"we know\"\n{more}\n")
}

#[test]
fn a_waiver_accepts_its_finding_and_no_other() {
    let checkout = Checkout::new(&[("s.orch", COUNTER), ("downbeat.toml", &waiver("low", ""))]);
    checkout.run("check").shows(1, "waived  low fails (we know)");
    checkout.write("downbeat.toml", &(waiver("low", "") + &waiver("lower", "")));
    checkout.run("check --strict").shows(0, "2 as expected, 2 waived");
    let json = checkout.run("check --format json").json();
    assert_eq!([&json["results"][2]["verdict"], &json["results"][2]["waived"]], ["fails", "we know"]);
    assert_eq!(checkout.run("check --format sarif").json()["runs"][0]["results"], serde_json::json!([]));
    checkout.run("check --format junit").shows(0, "<skipped message=\"waived: low fails");
    checkout.run("check --format csv").shows(0, ",waived\n");
    checkout.run("check --fail-fast").shows(0, "2 waived");
    assert_eq!(checkout.run("check --no-config").code, 1);
    checkout.write("other/s.orch", COUNTER);
    assert_eq!(checkout.run("check").code, 1);
    assert_eq!(checkout.run_in("other", "check ../s.orch").code, 0);
    assert_eq!(checkout.run_in("other", "check s.orch").code, 1);
}

#[test]
fn the_waiver_that_is_offered_makes_the_run_pass() {
    for (name, text) in [("s.orch", COUNTER), ("compose.yaml", TWO_FAULTS), ("deploy/shop.yaml", SHOP)] {
        let mut settings = String::from("strict = true\n[cluster]\nnodes = 3\n");
        let checkout = Checkout::new(&[(name, text), ("downbeat.toml", &settings)]);
        let mut offers = 0;
        while let Some((_, offer)) = checkout.run("check").err.split_once("with a reason:\n") {
            checkout.write("downbeat.toml", &(settings.clone() + offer));
            checkout.run("check").refuses("gives its `reason`");
            settings += &offer.replace("reason = \"\"", "reason = \"we know\"");
            checkout.write("downbeat.toml", &settings);
            offers += 1;
            assert!(offers < 9, "{settings}");
        }
        assert!(offers >= 2, "{name}");
        checkout.run("check").shows(0, " waived");
    }
}

#[test]
fn a_waiver_names_one_of_several_findings() {
    let entry = "[[waiver]]\nfile = \"compose.yaml\"\nclaim = \"comes_up\"\nreason = \"we know\"\n";
    let checkout = Checkout::new(&[("compose.yaml", TWO_FAULTS), ("downbeat.toml", entry)]);
    checkout.run("check").shows(1, "fits several findings");
    checkout.write("downbeat.toml", &format!("{entry}finding = \"`db`\""));
    let ran = checkout.run("check");
    ran.shows(1, "1 other finding waived");
    assert!(ran.out.contains("`cache` cannot") && !ran.out.contains("`db` cannot"), "{}", ran.out);
    checkout.edit(
        "compose.yaml",
        "{image: cache, healthcheck: {disable: true}}",
        "{image: cache, healthcheck: {disable: true}} # downbeat: waive comes_up: it has its own",
    );
    checkout.run("check").shows(0, "we know; it has its own");
}

#[test]
fn a_comment_waives_what_its_line_causes() {
    let checkout = Checkout::new(&[("s.orch", COUNTER), ("shop.yaml", SHOP)]);
    checkout.edit("s.orch", "n < 2", "n < 2 // downbeat: waive lower: the wrong line");
    checkout.run("check s.orch").shows(1, "a waiver of `lower` matches no finding (s.orch:6:27)");
    checkout.edit(
        "s.orch",
        "waive lower: the wrong line",
        "waive low: fine\r\n// downbeat: waive lower: too\n// More.",
    );
    checkout.run("check s.orch --strict").shows(0, "2 waived");
    checkout.edit("s.orch", "waive low: fine", "waive low");
    checkout.run("check s.orch").refuses("gives a reason");
    checkout.edit("shop.yaml", "  strategy:", "  strategy: # downbeat: waive rollout_ends: it is recreated");
    checkout.run("check shop.yaml --nodes 3 --only rollout_ends").shows(0, "waived  rollout_ends fails");
    checkout.edit("shop.yaml", "\n", "\r");
    checkout.run("check shop.yaml --nodes 3 --only rollout_ends").shows(0, "(it is recreated)\n");
}

#[test]
fn a_waiver_of_a_failure_does_not_cover_a_doubt_nor_the_other_way_round() {
    let entry = "[[waiver]]\nfile = \"m.smv\"\nsubject = \"main\"\nclaim = \"on\"\nreason = \"we know\"\n";
    let model = "MODULE main VAR x : boolean; PSLSPEC NAME on := always x;";
    let checkout = Checkout::new(&[("m.smv", model), ("downbeat.toml", entry)]);
    let undecided = checkout.run("check");
    assert!(undecided.code == 3 && !undecided.out.contains("matches no finding"));
    checkout.write("downbeat.toml", &format!("{entry}verdict = \"unknown\""));
    checkout.run("check").shows(0, "waived  on is unknown");
    checkout.edit("m.smv", "PSLSPEC NAME on := always", "INVARSPEC NAME on :=");
    assert_eq!(checkout.run("check").code, 1);
}

#[test]
fn a_waiver_that_matches_nothing_is_reported_where_that_is_certain() {
    let settings = waiver("low", "") + &waiver("lower", "") + &waiver("in_rang", "");
    let checkout =
        Checkout::new(&[("s.orch", COUNTER), ("t.smv", "MODULE main INVARSPEC TRUE"), ("downbeat.toml", &settings)]);
    checkout.run("check").shows(0, "`in_rang` matches no finding; did you mean `in_range`? (downbeat.toml:13:1)");
    assert_eq!(checkout.run("check --strict").code, 1);
    checkout.edit("downbeat.toml", &waiver("in_rang", ""), "");
    for part in ["t.smv", "--only low", "--shard 1/2", "--shard 2/2", "--shard 1/7", "--shard 3/7"] {
        assert_eq!(checkout.run(&format!("check --strict {part}")).code, 0, "{part}");
    }
    checkout.edit("s.orch", "n < 2", "n < 9");
    let warns = |shard| checkout.run(&format!("check s.orch --shard {shard}/2")).out.contains("waivers_in_use");
    assert_eq!([1, 2].map(warns), [true, false]);
    std::fs::remove_file(checkout.path("s.orch")).unwrap();
    checkout.run("check").shows(0, "a waiver of `lower` matches no finding");
}

#[test]
fn a_waiver_can_be_for_some_values_of_a_sweep() {
    let settings = waiver("low", "set = { TOP = 2 }") + &waiver("lower", "");
    let checkout = Checkout::new(&[("s.orch", COUNTER), ("downbeat.toml", &settings)]);
    assert_eq!(["1,2", "1..3"].map(|tops| checkout.run(&format!("check --set TOP={tops}")).code), [0, 1]);
}

#[test]
fn a_severity_changes_what_fails_the_run() {
    let checkout =
        Checkout::new(&[("s.orch", COUNTER), ("downbeat.toml", "[severity]\nlow = \"warning\"\nlower = \"warning\"")]);
    checkout.run("check").shows(0, "2 warnings");
    checkout.edit("downbeat.toml", "lower", "lowre");
    checkout.run("check").shows(1, "`lowre` has a severity, and no file has such a claim; did you mean `lower`?");
}

#[test]
fn a_severity_keeps_no_formula_from_any_system() {
    let spec = "system safe { var a: bool = false  event flip { a := not a }  invariant safe: true }
        system other { var a: bool = true  event flip { a := not a } }";
    let checkout = Checkout::new(&[("s.orch", spec), ("downbeat.toml", "[severity]\nsafe = \"error\"")]);
    checkout.run("check --formula AG(a)").shows(1, "2 not as expected");
}

#[test]
fn a_numbered_formula_is_known_by_its_text() {
    let model = "MODULE main VAR x : 0..3; INVARSPEC x < 2";
    let checkout = Checkout::new(&[("m.smv", model), ("downbeat.toml", "baseline = \"known.toml\"")]);
    assert_eq!(["check --write-baseline", "check"].map(|line| checkout.run(line).code), [0, 0]);
    checkout.edit("m.smv", "x < 2", "x < 1");
    let ran = checkout.run("check");
    assert!(ran.code == 1 && ran.err.contains("finding = \"INVARSPEC x < 1\""), "{}", ran.err);
    let waiver = "[[waiver]]\nfile = \"m.smv\"\nsubject = \"main\"\nclaim = \"spec1\"\nreason = \"r\"\n";
    for (finding, code) in [("", 1), ("finding = \"INVARSPEC x\"", 1), ("finding = \"INVARSPEC x < 1\"", 0)] {
        checkout.write("downbeat.toml", &format!("{waiver}{finding}"));
        assert_eq!(checkout.run("check").code, code, "{finding}");
    }
}

#[test]
fn a_comment_waives_a_numbered_formula_only_on_its_own_line() {
    let code = |model: &str, options: &str| Checkout::new(&[("m.smv", model)]).run(&format!("check {options}")).code;
    assert_eq!(code("MODULE main VAR x : boolean;\nSPEC AG x -- downbeat: waive spec1: r", "m.smv"), 0);
    assert_eq!(code("MODULE main VAR x : boolean; -- downbeat: waive spec1: r\nSPEC AG x", "m.smv"), 1);
    assert_eq!(code("MODULE main VAR x : boolean; -- downbeat: waive formula1: r", "--formula AG(x)"), 1);
}

#[test]
fn a_formula_of_the_command_line_is_waived_only_by_its_text() {
    let spec = "system main { var x: bool = true  event flip { x := not x } }";
    for (file, text) in [("m.smv", "MODULE main VAR x : boolean;"), ("s.orch", spec)] {
        let checkout = Checkout::new(&[(file, text)]);
        let waiver = format!("[[waiver]]\nfile = '{file}'\nsubject = 'main'\nclaim = 'formula1'\nreason = 'r'\n");
        for (finding, code) in [("", 1), ("finding = 'AX(x)'", 1), ("finding = 'AG(x)'", 0)] {
            checkout.write("downbeat.toml", &format!("{waiver}{finding}"));
            assert_eq!(checkout.run("check --formula AG(x)").code, code, "{file} {finding}");
        }
    }
}

#[test]
fn with_a_baseline_only_what_is_new_fails() {
    let files = [("s.orch", COUNTER), ("app/compose.yaml", TWO_FAULTS), ("downbeat.toml", "baseline = \"known.toml\"")];
    let checkout = Checkout::new(&files);
    checkout.run("check").refuses("`--write-baseline` writes a baseline");
    checkout.run("check --write-baseline --baseline downbeat.toml").refuses("is no baseline");
    assert_eq!(checkout.run("check --write-baseline").code, 0);
    checkout.edit("app/compose.yaml", "services:", "# The lines move.\nservices:");
    checkout.run_in("app", "check --strict").shows(0, "it is in the baseline");
    checkout.edit(
        "app/compose.yaml",
        "  db: {image: db, healthcheck: {disable: true}}",
        "      queue: {condition: service_healthy}\n  db: {image: db, healthcheck: {disable: true}}\n  queue: {image: q, healthcheck: {disable: true}}",
    );
    let ran = checkout.run("check");
    assert!(ran.code == 1 && ran.out.contains("`queue` cannot") && !ran.out.contains("`db` cannot"), "{}", ran.out);
    checkout.write("app/compose.yaml", TWO_FAULTS);
    checkout.edit("s.orch", "n < 2", "n < 9");
    checkout.run("check").shows(0, "a finding of `low` is gone");

    let before = std::fs::read(checkout.path("known.toml")).unwrap();
    checkout.write("broken.orch", "system");
    checkout.run("check --write-baseline").refuses("is not written");
    assert_eq!(std::fs::read(checkout.path("known.toml")).unwrap(), before);
}

#[test]
fn a_baseline_is_not_cut_down_by_a_run_of_a_part() {
    let checkout = Checkout::new(&[("s.orch", COUNTER), ("downbeat.toml", "baseline = \"known.toml\"")]);
    checkout.run("check --write-baseline --exclude s.orch").refuses("cannot be used with");
    assert_eq!(
        ["--set TOP=2,3", "--strict"].map(|it| checkout.run(&format!("check --write-baseline {it}")).code),
        [0, 0]
    );
    assert_eq!(["--set TOP=2,3", "--strict"].map(|it| checkout.run(&format!("check {it}")).code), [0, 0]);
}

#[test]
fn a_cycle_that_joins_a_known_one_is_new() {
    let compose = "services:\n  a: {image: x, depends_on: [b]}\n  b: {image: x, depends_on: [a]}\n  c: {image: x, depends_on: [b]}";
    let checkout = Checkout::new(&[("compose.yaml", compose), ("downbeat.toml", "baseline = \"known.toml\"")]);
    assert_eq!(checkout.run("check --write-baseline").code, 0);
    checkout.edit("compose.yaml", "[a]", "[a, c]");
    checkout.run("check").shows(1, "a -> b -> a, and other cycles through `c`");
}

#[test]
fn a_comment_can_be_for_one_of_the_subjects_that_cite_its_line() {
    let spec = "module M() {\n  invariant never: false // downbeat: waive m.never for A: fine\n}\n// downbeat: waivers are above
        system A { use m = M()  final when true }\nsystem B { use m = M()  final when true }";
    let checkout = Checkout::new(&[("s.orch", spec)]);
    assert_eq!(["A", "B"].map(|system| checkout.run(&format!("check --only {system}")).code), [0, 1]);
}

#[test]
fn accepting_that_a_workload_stays_down_accepts_what_is_unknown_for_that() {
    let checkout = Checkout::new(&[("shop.yaml", SHOP), ("downbeat.toml", "[severity]\ncomes_up = \"warning\"")]);
    checkout.run("check --nodes 2").shows(0, "warn  comes_up fails");
    checkout.write(
        "downbeat.toml",
        &waiver("comes_up", "").replace("s.orch", "shop.yaml").replace("\"S\"", "\"Deployment/web\""),
    );
    checkout.run("check --nodes 2 --strict").shows(0, "waived  comes_up fails");
}

#[test]
fn verify_has_the_findings_that_check_has() {
    let settings = "proofs = \"p\"\nbaseline = \"known.toml\"";
    let checkout = Checkout::new(&[("compose.yaml", TWO_FAULTS), ("downbeat.toml", settings)]);
    assert_eq!(["prove --write-baseline", "verify"].map(|line| checkout.run(line).code), [0, 0]);
    checkout.write("downbeat.toml", "[[waiver]]\nfile = \"compose.yaml\"\nclaim = \"comes_up\"\nreason = \"both\"");
    checkout.run("verify --proofs p").shows(1, "`cache` cannot");
}
