//! Trust comes from independence, so imports run down the layers only.

use std::path::Path;

/// What each part of the main crate may import besides `budget` and `stack`. Cargo holds the other crates apart.
const ALLOWED: &[(&str, &[&str])] = &[
    ("model", &["source"]),
    ("protocol", &["source", "model"]),
    ("policy", &["source"]),
    ("trust", &["source", "policy"]),
    ("catalog", &["source", "protocol"]),
    ("spec", &["source", "model", "protocol", "policy"]),
    ("language", &["source", "model", "protocol", "policy", "spec"]),
    ("formats", &["source", "model", "certificate", "protocol", "catalog", "spec", "language"]),
    ("load", &["source", "model", "protocol", "catalog", "spec", "language", "formats"]),
    ("engine", &["model", "certificate"]),
    ("prove", &["model", "protocol", "certificate", "engine", "matching", "verify"]),
    ("matching", &["protocol"]),
    ("crosscheck", &["protocol", "verify"]),
    ("check", &["source", "model", "protocol", "engine", "matching", "crosscheck", "certificate", "verify", "prove"]),
    ("simulate", &["source", "model", "load", "check"]),
    ("validate", &["source", "model", "load", "check"]),
    ("reuse", &["source", "protocol", "catalog", "load", "matching", "check"]),
    (
        "report",
        &[
            "source",
            "model",
            "protocol",
            "catalog",
            "matching",
            "crosscheck",
            "check",
            "reuse",
            "policy",
            "trust",
            "validate",
        ],
    ),
    ("run", &["source", "model", "protocol", "load", "check", "verify", "validate", "report"]),
    ("lib", &[]),
];

/// The top-level modules that a file at this depth under `src` names. A group after `crate::` counts as a stranger.
fn imports(code: &str, depth: usize) -> Vec<String> {
    let to_root = "super::".repeat(depth);
    let after = |prefix: &str| {
        code.split(prefix)
            .skip(1)
            .map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    // At depth one, `super` is the root only outside the file's own test module.
    [after("crate::"), if depth > 1 { after(&to_root) } else { Vec::new() }].concat()
}

#[test]
fn imports_run_downwards_and_only_the_command_line_prints() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = 0;
    for entry in
        walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file())
    {
        let path = entry.path().strip_prefix(&root).unwrap().with_extension("");
        let part = path.iter().next().unwrap().to_str().unwrap();
        if matches!(part, "cli" | "main") {
            continue;
        }
        let allowed =
            ALLOWED.iter().find(|(name, _)| *name == part).unwrap_or_else(|| panic!("`{part}` has no layer")).1;
        let code = std::fs::read_to_string(entry.path()).unwrap();
        let depth = path.iter().count() - usize::from(path.ends_with("mod"));
        for import in imports(&code, depth) {
            assert!(
                [part, "budget", "stack"].contains(&&*import) || allowed.contains(&&*import),
                "{} imports `{import}`",
                path.display()
            );
        }
        let outside_tests = code.split("#[cfg(test)]").next().unwrap();
        assert!(depth > 1 || !outside_tests.contains("super::"), "{} reaches the root by `super`", path.display());
        for forbidden in ["println!", "env::", "process::exit"] {
            assert!(!code.contains(forbidden), "{} uses {forbidden}", path.display());
        }
        // Output is kept from replacing an input only if that was opened by `open_input`.
        for reader in ["File::open(", "fs::read(", "fs::read_to_string("] {
            let is_allowed = path == Path::new("formats/opened");
            assert!(is_allowed || !outside_tests.contains(reader), "{} uses {reader}", path.display());
        }
        files += 1;
    }
    assert!(files > 50);
}

#[test]
fn the_rule_sees_every_way_to_name_a_layer() {
    assert_eq!(
        imports("use crate::matching::A; super::super::engine::b(); use crate::{c};", 2),
        ["matching", "", "engine"]
    );
}

#[test]
fn the_checker_can_reach_no_engine() {
    let our_dependencies = |manifest: &str| -> Vec<String> {
        let dependencies = manifest.split_once("dependencies]").unwrap().1.lines();
        dependencies.filter(|line| line.starts_with("downbeat") || line.contains("path")).map(str::to_owned).collect()
    };
    assert_eq!(our_dependencies(include_str!("../../crates/checker/Cargo.toml")), ["downbeat-core.workspace = true"]);
    assert_eq!(our_dependencies(include_str!("../../crates/core/Cargo.toml")), [""; 0]);
}
