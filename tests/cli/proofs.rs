//! `prove`, `verify`, and what CI systems read.

use std::path::Path;
use std::process::Command;

use crate::{Ran, command, finish, run, run_among};

pub const POD: &str = "const N = 2
system Pod {
  var up: 0..N = N
  event crash when up > 0 { up := up - 1 }
  action restart when up < N { up := up + 1 }
  settles heals: up == N
  invariant always_up: up > 0
}
";

pub struct Folder(pub tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Folder(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn run(&self, line: &str) -> Ran {
        finish(command(line.split(' ')).current_dir(self.0.path()))
    }

    /// `claim verdict status` for each result.
    fn verified(&self, arguments: &str) -> Vec<String> {
        let json = self.run(&format!("verify {arguments} --proofs p --format json")).json();
        let line = |result: &serde_json::Value| {
            format!("{} {} {}", result["claim"], result["verdict"], result["proof"]["status"]).replace('"', "")
        };
        json["results"].as_array().unwrap().iter().map(line).collect()
    }
}

pub fn files_in(folder: &Path) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file());
    files
        .map(|entry| (entry.path().strip_prefix(folder).unwrap().to_owned(), std::fs::read(entry.path()).unwrap()))
        .collect()
}

#[test]
fn the_shipped_proofs_give_every_verdict_of_the_shipped_specs() {
    let verified = run("verify specs --proofs proofs --format json");
    assert_eq!(
        (verified.code, verified.verdicts()),
        (0, run("check specs --format json").verdicts()),
        "{}",
        verified.err
    );
    let files = files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("proofs"));
    assert!(files.iter().map(|(_, bytes)| bytes.len()).sum::<usize>() < 5_000_000);
}

#[test]
fn proofs_are_the_same_on_every_run_and_any_number_of_threads() {
    let [one, two] = ["1", "2"].map(|threads| {
        let folder = tempfile::tempdir().unwrap();
        let line = format!("prove specs/fleet.orch specs/server.orch specs/moodle.orch --threads {threads} --proofs");
        assert_eq!(finish(command(line.split(' ')).arg(folder.path())).code, 0);
        files_in(folder.path())
    });
    assert!(one == two && one.len() > 20);
}

#[test]
fn a_missing_a_damaged_and_a_stale_proof_are_told_apart_by_claim() {
    let folder = Folder::with(&[("pod.orch", POD)]);
    assert_eq!(folder.run("prove pod.orch --proofs p").code, 1);
    let accepted =
        ["in_range holds accepted", "no_deadlock holds accepted", "heals holds accepted", "always_up fails accepted"];
    assert_eq!(folder.verified("pod.orch"), accepted);
    let heals = folder.read("p/pod.orch/Pod.heals.json");
    folder.write("p/pod.orch/Pod.heals.json", &format!("\u{feff}{}", heals.replace('\n', "\r\n")));
    folder.write("pod.orch", &format!("// One pod.\n{}", POD.replace("  ", "\t")));
    assert_eq!(folder.verified("pod.orch"), accepted);

    folder.write("p/pod.orch/Pod.heals.json", &heals[..heals.len() / 2]);
    std::fs::remove_file(folder.0.path().join("p/pod.orch/Pod.no_deadlock.json")).unwrap();
    folder.write("pod.orch", &POD.replace("always_up: up > 0", "always_up: up >= 0"));
    assert_eq!(
        folder.verified("pod.orch")[1..],
        ["no_deadlock unknown missing", "heals unknown damaged", "always_up unknown stale"]
    );
    let ran = folder.run("verify pod.orch --proofs p");
    assert_eq!(ran.code, 1);
    insta::assert_snapshot!(ran.out);

    folder.write("p/pod.orch/Pod.heals.json", &heals.replace("\"format\": 1", "\"format\": 2"));
    assert!(folder.run("verify pod.orch --proofs p").out.contains("it has format 2"));
    assert_eq!([folder.run("prove pod.orch --proofs p").code, folder.run("verify pod.orch --proofs p").code], [0, 0]);
}

#[test]
fn no_claim_is_accepted_without_its_premise() {
    let folder = Folder::with(&[("pod.orch", POD)]);
    folder.run("prove pod.orch --proofs p");
    folder.write("pod.orch", &POD.replace("restart when up < N", "restart"));
    assert_eq!(
        folder.verified("pod.orch --only heals"),
        ["in_range unknown stale", "no_deadlock unknown accepted", "heals unknown accepted"]
    );
    folder.run("prove pod.orch --proofs p");
    assert_eq!(
        folder.verified("pod.orch --only heals"),
        ["in_range fails accepted", "no_deadlock unknown null", "heals unknown null"]
    );
}

#[test]
fn files_of_one_name_and_the_runs_of_a_sweep_keep_their_proofs_apart() {
    let folder = Folder::with(&[("envs/a/pod.orch", POD), ("envs/b/pod.orch", &POD.replace("N = 2", "N = 3"))]);
    folder.run("prove envs/a/pod.orch envs/b/pod.orch --proofs q").refuses("would both have their proofs");
    folder.run("prove envs/a envs/b --proofs q --shard 2/2").refuses("would both have their proofs");
    folder.run("prove envs --proofs p");
    folder.run("prove envs --proofs p --set N=4..5");
    for arguments in ["envs", "envs/b", "envs/b/pod.orch", "envs/a/pod.orch --set N=5"] {
        assert!(folder.verified(arguments).iter().all(|line| line.ends_with("accepted")), "{arguments}");
    }
}

#[test]
fn a_failure_that_takes_sets_keeps_its_trace_and_a_match_its_own_file() {
    let more = "protocol Pod { initial state A }  exact match heals: Pod for Pod\n".to_owned()
        + &POD.replace("invariant always_up:", "property always_up: AG");
    let folder = Folder::with(&[("pod.orch", &more)]);
    folder.run("prove pod.orch --proofs p");
    let json = folder.run("verify pod.orch --proofs p --format json").json();
    assert!(folder.verified("pod.orch").iter().all(|line| line.ends_with("accepted")));
    assert_eq!(json["results"][4]["trace"]["steps"][1]["changes"]["up"], 0);
}

#[test]
fn shards_deal_out_every_file_of_every_run_once() {
    let results = |shard: &str| {
        let ran =
            run(&format!("check specs/fleet.orch specs/services.orch --set N=2..4 --format json --shard {shard}"));
        assert_eq!(ran.code, 0);
        ran.json()["results"].as_array().unwrap().iter().map(ToString::to_string).collect::<Vec<_>>()
    };
    let (mut whole, parts) = (results("1/1"), ["1/4", "2/4", "3/4", "4/4"].map(results));
    let mut dealt = parts.concat();
    whole.sort();
    dealt.sort();
    assert!(whole == dealt && parts.iter().all(|part| !part.is_empty()) && results("999/999").is_empty());
    run("check specs --shard 0/2").refuses("I from 1 to N");
}

/// A failure with a trace, a note, an input error, an undecided claim, and a name that XML and URIs have to escape.
fn report(format: &str) -> Ran {
    let idle = POD.replace("  settles", "  action never when up > N { up := 0 }\n  settles");
    let broken = POD.replace("restart when up < N", "restart");
    let files = [("a <&> ü.orch", idle.as_bytes()), ("b.orch", broken.as_bytes()), ("c.orch", b"system \x01")];
    run_among(&files, &format!("check . --format {format}"))
}

#[test]
fn junit_has_each_claim_with_its_line_and_trace() {
    let ran = report("junit");
    assert_eq!(ran.code, 2);
    insta::assert_snapshot!(ran.out);
    // With Python's `junitparser` installed, `DOWNBEAT_TEST_READERS` names the folder of its environment.
    let Ok(readers) = std::env::var("DOWNBEAT_TEST_READERS") else { return };
    let script = "import sys, junitparser as j
for suite in j.JUnitXml.fromstring(sys.argv[1].encode()):
    print(*(case.name + ''.join(':' + type(r).__name__ for r in case.result) for case in suite))";
    let read = finish(Command::new(format!("{readers}/bin/python")).args(["-c", script, &ran.out]));
    let cases = "in_range no_deadlock heals always_up:Failure\nin_range:Failure no_deadlock:Error heals:Error always_up:Error\n";
    assert!(read.out.starts_with(cases), "{}{}", read.out, read.err);
}

#[test]
fn sarif_has_each_failure_on_its_line_with_its_trace() {
    let ran = report("sarif");
    let results = ran.json()["runs"][0]["results"].clone();
    let rules: Vec<&str> =
        results.as_array().unwrap().iter().map(|result| result["ruleId"].as_str().unwrap()).collect();
    assert_eq!(
        rules[..6],
        ["heals/condition", "always_up", "downbeat/note", "in_range", "no_deadlock/undecided", "heals/undecided"]
    );
    assert_eq!(rules.last(), Some(&"downbeat/E101"));
    let place = &results[1]["locations"][0]["physicalLocation"];
    assert_eq!(
        (&place["artifactLocation"]["uri"], &place["region"]["startLine"]),
        (&"a%20%3C%26%3E%20%C3%BC.orch".into(), &8.into())
    );
    assert_eq!(
        results[1]["codeFlows"][0]["threadFlows"][0]["locations"][2]["location"]["message"]["text"],
        "crash: up = 0"
    );
    let Ok(readers) = std::env::var("DOWNBEAT_TEST_READERS") else { return };
    let folder = Folder::with(&[("good.json", &ran.out), ("bad.json", &ran.out.replace("\"error\"", "\"fatal\""))]);
    let codes = ["good.json", "bad.json"].map(|name| {
        let mut validator = Command::new(format!("{readers}/bin/check-jsonschema"));
        finish(
            validator
                .args(["--regex-variant", "python", "--schemafile", &format!("{readers}/sarif.json"), name])
                .current_dir(folder.0.path()),
        )
        .code
    });
    assert_eq!(codes, [0, 1]);
}

/// The names of the files in a folder, as a file system that ignores case and composition sees them.
fn folded_names(folder: &Path) -> std::collections::HashSet<String> {
    use unicode_normalization::UnicodeNormalization;
    files_in(folder).iter().map(|(path, _)| path.to_str().unwrap().nfd().collect::<String>().to_lowercase()).collect()
}

#[test]
fn no_two_claims_share_a_proof_or_a_trace() {
    let long = "ü".repeat(200);
    let [long_a, long_b] = ["a", "b"].map(|last| format!("{long}{last}"));
    let names = ["safe", "Safe", "safe-2", "a—", "a 14", "a_14", "\u{c5}", "\u{212b}", &long_a, &long_b, "plain"];
    // Each claim fails by a trace of its own, so no proof fits another.
    let claims: String = (1..).zip(names).map(|(n, name)| format!("invariant `{name}`: x != {n}\n")).collect();
    let system = |name| format!("system {name} {{ var x: 0..20 = 0  action a {{ x := (x + 1) % 20 }}\n{claims} }}\n");
    let folder = Folder::with(&[("s.orch", &(system("Pod") + &system("POD") + &system("Other")))]);
    assert_eq!(folder.run("prove s.orch --proofs p --itf traces").code, 1);
    let verified = folder.verified("s.orch");
    assert!(verified.len() == 3 * (names.len() + 2) && verified.iter().all(|line| line.ends_with("accepted")));
    assert_eq!(folded_names(&folder.0.path().join("p/s.orch")).len(), verified.len());
    assert_eq!(folded_names(&folder.0.path().join("traces")).len(), 3 * names.len());
    assert!(folder.0.path().join("p/s.orch/Other.plain.json").is_file());

    // A claim's file does not depend on which claims are asked for.
    folder.run("prove s.orch --proofs one --only Pod.plain --only Other.safe");
    let all = files_in(&folder.0.path().join("p"));
    let some = files_in(&folder.0.path().join("one"));
    assert!(some.len() == 7 && some.iter().all(|file| all.contains(file)));
}

#[test]
fn a_proof_is_still_found_when_its_claim_gets_a_rival() {
    let folder = Folder::with(&[("pod.orch", POD)]);
    folder.run("prove pod.orch --proofs p");
    folder.write("pod.orch", &POD.replace("  invariant", "  invariant Always_up: up >= 0\n  invariant"));
    assert_eq!(folder.verified("pod.orch")[4], "always_up fails accepted");
}

#[test]
fn no_two_settings_share_a_folder() {
    let long = "L".repeat(300);
    let spec = format!("const N = 1 const n = 1 const {long} = 1 system S {{ var x: 0..N = N  final when true }}");
    let folder = Folder::with(&[("s.orch", &spec)]);
    let settings = ["N", "n", &long].map(|name| format!("s.orch --set {name}=2"));
    assert!(settings.iter().all(|set| folder.run(&format!("prove {set} --proofs p")).code == 0));
    assert!(settings.iter().all(|set| folder.run(&format!("verify {set} --proofs p")).code == 0));
    assert_eq!(folded_names(&folder.0.path().join("p/s.orch")).len(), 3 * 2);
}
