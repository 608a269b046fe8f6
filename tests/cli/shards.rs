//! `--shard`, and `join`.

use crate::{Checkout, Ran};

const COUNTER: &str = "const TOP = 3
const STOPS = false
system S {
  var n: 0..TOP = 0
  action up when n < TOP { n := n + 1 }
  action down when n > 0 and not STOPS { n := n - 1 }
  action never when n > TOP { n := 0 }
  invariant low: n < 2
  reachable top: n == TOP
  recoverable back: n == 0
}
";

fn checkout() -> Checkout {
    let shop = include_str!("../../examples/kubernetes/shop.yaml");
    Checkout::new(&[
        ("in/s.orch", COUNTER),
        ("in/m.smv", "MODULE main VAR x : boolean; INVARSPEC x; INVARSPEC x | !x; PSLSPEC always x"),
        ("in/shop.yaml", &format!("{shop}\n---\n{}", shop.replace("web", "api"))),
        ("in/compose.yaml", "services: {a: {image: a, depends_on: [b]}, b: {image: b}}"),
        ("in/odd.ymal", "services: {a: {image: a}}"),
    ])
}

/// Runs each shard, and returns the command that joins their reports.
fn run_shards(checkout: &Checkout, line: &str, shards: usize) -> String {
    let save = |shard: usize| {
        checkout.write(&format!("out/{shard}"), &checkout.run(&format!("{line} --shard {shard}/{shards}")).out);
        format!(" out/{shard}")
    };
    "join".to_owned() + &String::from_iter((1..=shards).rev().map(save))
}

fn sorted_results(ran: &Ran) -> Vec<String> {
    let describe = |it: &serde_json::Value| {
        ["file", "set", "subject", "claim", "verdict"].map(|key| it[key].to_string()).join(" ")
    };
    let mut results = Vec::from_iter(ran.json()["results"].as_array().unwrap().iter().map(describe));
    results.sort();
    results
}

#[test]
fn the_shards_together_decide_each_claim_once() {
    let checkout = checkout();
    for inputs in
        ["in", "in/s.orch --strict", "in/s.orch --set TOP=1,3 --set STOPS=false..true", "in --only low --only spec2"]
    {
        let line = format!("check {inputs} --format json");
        let whole = checkout.run(&line);
        for shards in [2, 3, 9] {
            let joined = checkout.run(&run_shards(&checkout, &line, shards));
            assert_eq!(
                (joined.code, sorted_results(&joined)),
                (whole.code, sorted_results(&whole)),
                "{line} in {shards}"
            );
            assert_eq!(joined.json()["skipped"], whole.json()["skipped"]);
        }
    }
}

#[test]
fn one_input_is_divided() {
    let checkout = checkout();
    let count = |line: &str| checkout.run(&format!("check {line} --format json")).verdicts().len();
    assert_eq!([1, 2].map(|shard| count(&format!("in/s.orch --shard {shard}/2"))), [3, 2]);
    assert_eq!([1, 2].map(|shard| count(&format!("in/m.smv --shard {shard}/2"))), [2, 1]);
    assert_eq!([1, 2].map(|shard| 2 * count(&format!("in/shop.yaml --shard {shard}/2"))), [count("in/shop.yaml"); 2]);
}

#[test]
fn every_format_for_programs_is_joined() {
    let checkout = checkout();
    for (format, item) in [("csv", "\n"), ("junit", "<testcase "), ("sarif", "\"level\"")] {
        let line = format!("check in --format {format}");
        let whole = checkout.run(&line);
        let joined = checkout.run(&run_shards(&checkout, &line, 3));
        assert_eq!((joined.code, joined.out.matches(item).count()), (1, whole.out.matches(item).count()), "{format}");
        assert!(!joined.out.contains("exit_code"));
        let last = std::fs::read_to_string(checkout.path("out/3")).unwrap();
        checkout.write("out/3", &last[..last.find("exit_code").unwrap()]);
        checkout.run("join out/1 out/2 out/3").refuses("`out/3` is not the finished report");
    }
}

#[test]
fn only_all_shards_of_one_run_are_joined() {
    let checkout = checkout();
    let join = run_shards(&checkout, "check in --format json", 3);
    checkout.run("join out/1 out/3").refuses("shard 2 of 3 is missing");
    checkout.run("join out/1 out/2 out/2 out/3").refuses("two reports of shard 2");
    checkout.write("out/2", &checkout.run("check in --format csv --shard 2/3").out);
    checkout.run(&join).refuses("different formats");
    for option in ["--strict", "--nodes 3"] {
        checkout.write("out/2", &checkout.run(&format!("check in --format json --shard 2/3 {option}")).out);
        checkout.run(&join).refuses("different work");
    }
    checkout.edit("in/s.orch", "n < 2", "n < 9");
    checkout.write("out/2", &checkout.run("check in --format json --shard 2/3").out);
    checkout.run(&join).refuses("different work");
}

#[test]
fn a_list_makes_a_run_for_each_of_its_values() {
    let checkout = checkout();
    let json =
        checkout.run("check in/s.orch --only top --set TOP=1..2,5,2 --set STOPS=true,false --format json").json();
    let tops = json["results"].as_array().unwrap().iter().filter(|result| result["claim"] == "top");
    let runs = tops.map(|result| format!("{} {}", result["set"]["TOP"], result["set"]["STOPS"]).replace('"', ""));
    assert_eq!(Vec::from_iter(runs), ["1 true", "1 false", "2 true", "2 false", "5 true", "5 false"]);
    checkout.run("check in/s.orch --set TOP=1,").refuses("on each side of a comma");
}
