//! Manifests through the other commands.

use super::*;
use crate::{command, finish, folder_with};

#[test]
fn proofs_are_verified_until_an_edit_breaks_a_claim() {
    let text = web("replicas: 3,", &apart(), "") + &budget("maxUnavailable: 1,");
    let folder = folder_with(&[("app.yaml", text.as_bytes())]);
    let here = |verb: &str, nodes: &str| {
        finish(
            command([verb, "app.yaml", "--proofs", "proofs", "--format", "json", "--nodes", nodes])
                .current_dir(folder.path()),
        )
    };
    for nodes in ["3", "40"] {
        let proved = here("prove", nodes);
        let verified = here("verify", nodes);
        assert!(!proved.verdicts().iter().any(|verdict| verdict.ends_with("unknown")), "{}", proved.out);
        assert_eq!((verified.code, verified.verdicts()), (proved.code, proved.verdicts()));
    }
    std::fs::write(folder.path().join("app.yaml"), text.replace("maxUnavailable: 1", "maxUnavailable: 0")).unwrap();
    let stale = here("verify", "40");
    assert!(stale.code == 1 && stale.verdicts().contains(&"drain_ends unknown".to_owned()), "{}", stale.out);
}

#[test]
fn the_exported_spec_has_the_same_verdicts() {
    let text =
        web("replicas: 3,", &apart(), "") + &budget("minAvailable: 3,") + &workload("DaemonSet", "logs", "", "", "");
    for cluster in ["--nodes 3", "--nodes 30 --zones 3"] {
        let exported = run_among(&[("app.yaml", text.as_bytes())], &format!("export app.yaml --to orch {cluster}")).out;
        let mut of_spec = run_among(&[("app.orch", exported.as_bytes())], "check --format json").verdicts();
        of_spec.retain(|verdict| !["no_deadlock holds", "can_come_up holds"].contains(&&**verdict));
        assert_eq!(of_spec, check(&text, &format!("{cluster} --format json")).verdicts());
    }
}

#[test]
fn a_spec_can_add_a_controller_and_claims() {
    let spec = std::fs::read("examples/kubernetes/descheduler.orch").unwrap();
    let shop = std::fs::read_to_string("examples/kubernetes/shop.yaml").unwrap();
    for (allowance, verdict) in [("1", "keeps_two holds"), ("2", "keeps_two fails")] {
        let shop = shop.replace("maxUnavailable: 1", &format!("maxUnavailable: {allowance}"));
        let verdicts =
            run_among(&[("s.orch", &spec), ("shop.yaml", shop.as_bytes())], "check s.orch --nodes 3 --format json")
                .verdicts();
        assert!(
            verdicts.contains(&verdict.to_owned()) && verdicts.contains(&"web.rollout_ends fails".to_owned()),
            "{verdicts:?}"
        );
    }
}

#[test]
fn a_log_is_held_against_every_run() {
    let text = web("replicas: 3,", &apart(), "");
    for (state, code) in
        [(r#"{"cluster.unready[n7]": 1, "cluster.unready[n5]": 1}"#, 0), (r#"{"cluster.unready[n1]": 2}"#, 1)]
    {
        let log = format!(r#"{{"state": {{"cluster.stage": "Steady", {}}}"#, &state[1..]);
        let files: &[(&str, &[u8])] = &[("app.yaml", text.as_bytes()), ("log", log.as_bytes())];
        let ran = run_among(files, "validate app.yaml --nodes 7 --log log --max-gap 4");
        assert_eq!(ran.code, code, "{}{}", ran.out, ran.err);
    }
}

#[test]
fn warnings_take_a_few_lines_for_all_workloads() {
    let text: String = (0..30).map(|number| workload("Deployment", &format!("w{number}"), "", "", "")).collect();
    let ran = check(&text, "--nodes 3");
    assert!(ran.code == 0 && ran.out.lines().count() < 12 && ran.out.contains("and 24 more"), "{}", ran.out);
    assert_eq!(check(&text, "--nodes 3 --strict").code, 1);
}
