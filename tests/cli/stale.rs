//! What becomes of proofs when their spec changes.

use crate::Checkout;

const COUNTER: &str = "system S {
  var n: 0..9 = 0
  action up when n < 3 { n := n + 1 }
  action down when n > 0 { n := n - 1 }
  invariant low: n < 5
  recoverable back: n == 0
}
";

fn proved() -> Checkout {
    let checkout =
        Checkout::new(&[("in/s.orch", COUNTER), ("in/t.orch", COUNTER), ("downbeat.toml", "proofs = \"p\"")]);
    assert_eq!(checkout.run("prove in").code, 0);
    checkout
}

#[test]
fn a_stale_proof_names_the_step_and_can_be_decided() {
    let checkout = proved();
    checkout.edit("in/s.orch", "n < 3", "n < 4");
    let stale = checkout.run("verify in");
    stale.shows(1, "(the step `up` now reaches a state that it did not)\n          see `up` (in/s.orch:3:");
    stale.shows(1, "`--decide` tells");
    let harmless = checkout.run("verify in --decide");
    harmless.shows(1, "stale  low still holds, but its proof is stale");
    assert!(!harmless.out.contains("FAIL") && harmless.out.contains("renews the stale proofs"));
    checkout.edit("in/s.orch", "n < 4", "n < 5");
    let bug = checkout.run("verify in --decide");
    bug.shows(1, "FAIL  low fails (the step `up` now reaches");
    bug.shows(1, "5  up     n = 5");
    bug.shows(1, "stale  back still holds");
}

#[test]
fn a_waiver_does_not_stand_in_for_a_proof() {
    let checkout = proved();
    checkout.edit("in/s.orch", "n < 5", "n < 2 // downbeat: waive unknown low: we know");
    assert_eq!(checkout.run("verify in").code, 1);
}

#[test]
fn the_proofs_of_what_is_gone_are_listed_and_pruned() {
    let checkout = proved();
    checkout.write("p/s.orch/notes.json", "{}");
    assert_eq!(checkout.run("prove in --hard-recovery").code, 0);
    checkout.edit("in/s.orch", "  invariant low: n < 5\n", "");
    std::fs::remove_file(checkout.path("in/t.orch")).unwrap();
    let listed =
        |line: &str| checkout.run(&format!("{line} --format json")).json()["skipped"].as_array().unwrap().len();
    // A run of one file cannot tell whether another is gone.
    assert_eq!(["verify in/s.orch", "verify in --strict", "prove in"].map(listed), [1, 9, 9]);
    checkout.write("elsewhere/t.orch", COUNTER);
    assert_eq!(listed("verify in"), 1);
    std::fs::remove_file(checkout.path("elsewhere/t.orch")).unwrap();
    checkout.write("in/broken.orch", "system");
    assert_eq!(listed("prove in --prune"), 0);
    std::fs::remove_file(checkout.path("in/broken.orch")).unwrap();
    assert_eq!(["prove in --prune", "verify in"].map(listed), [9, 0]);
    let kept =
        ["t.orch", "s.orch/S.low.json", "s.orch/notes.json", "s.orch/hard-recovery/S.low.json", "s.orch/S.back.json"];
    assert_eq!(kept.map(|name| checkout.path(&format!("p/{name}")).exists()), [false, false, true, true, true]);
}

#[test]
fn a_proof_is_small_in_a_diff() {
    let checkout = proved();
    let proof = std::fs::read_to_string(checkout.path("p/s.orch/S.back.json")).unwrap();
    assert!(proof.starts_with("{\n  \"format\": 1,\n  \"holds\": true,\n") && proof.lines().count() == 5, "{proof}");
    assert!(std::fs::read_to_string(checkout.path("p/.gitattributes")).unwrap().contains("*.json -diff"));
}

#[test]
fn a_run_of_a_part_prunes_nothing_that_the_whole_needs() {
    let shop = include_str!("../../examples/kubernetes/shop.yaml");
    let checkout = proved();
    checkout.write("in/k/b.yaml", shop);
    checkout.write("in/k/c.yaml", &shop.replace("web", "api"));
    checkout.write("other/s.orch", &COUNTER.replace("system S", "system Other"));
    checkout.write("downbeat.toml", "proofs = \"p\"\npaths = [\"in\"]");
    assert_eq!(checkout.run("prove").code, 0);
    for part in ["in/k/b.yaml", "in/k", "other/s.orch", "--exclude c.yaml", "--only low"] {
        assert_eq!(checkout.run(&format!("prove --prune {part}")).code, 0, "{part}");
        assert_eq!(checkout.run("verify").code, 0, "{part}");
    }
    checkout.write("in/k/a.yaml", &shop.replace("web", "first"));
    assert_eq!(checkout.run("verify --only Deployment/web").code, 0);
}
