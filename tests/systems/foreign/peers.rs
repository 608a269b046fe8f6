//! The real tools, where `DOWNBEAT_TEST_NUSMV` and `DOWNBEAT_TEST_MCMAS` name their programs.

use std::collections::BTreeMap;
use std::process::Command;

/// By formula. It is empty where the tool refuses the file.
pub type Truths = BTreeMap<String, bool>;

fn output(variable: &str, text: &str, arguments: &[&str]) -> Option<String> {
    let (program, folder) = (std::env::var(variable).ok()?, tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("model"), text).unwrap();
    let script = "set on_failure_script_quits\nunset counter_examples\ngo\ncheck_property\nshow_property\nprint_reachable_states\nquit\n";
    std::fs::write(folder.path().join("script"), script).unwrap();
    let output = Command::new(program).args(arguments).arg("model").current_dir(folder.path()).output().unwrap();
    Some(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

/// Every formula has to have a `NAME`. Also gives all that was printed.
pub fn nusmv(text: &str) -> Option<(Truths, String)> {
    let printed = output("DOWNBEAT_TEST_NUSMV", text, &["-source", "script"])?;
    let entry = |line: &str| {
        let words: Vec<&str> = line.trim().strip_prefix('[')?.strip_suffix(']')?.split_whitespace().collect();
        let truth = words.get(1)?.to_lowercase().parse().ok()?;
        Some((words[3..].join(" ").replace('"', ""), truth))
    };
    Some((printed.lines().filter_map(entry).collect(), printed))
}

/// The result of each `COMPUTE` in what NuSMV printed.
pub fn delays(printed: &str) -> BTreeMap<String, String> {
    let entry = |line: &str| match line
        .trim()
        .strip_prefix("[Quantitative")?
        .strip_suffix(']')?
        .split_whitespace()
        .collect::<Vec<_>>()[..]
    {
        [value, _, name] => Some((name.to_owned(), value.replace("Infinite", "infinity"))),
        _ => None,
    };
    printed.lines().filter_map(entry).collect()
}

pub fn mcmas(text: &str) -> Option<(Truths, String)> {
    // Its cache keeps the unfair states of a proposition that a fairness constraint names.
    let printed = output("DOWNBEAT_TEST_MCMAS", text, &["-nobddcache"])?;
    let entry = |line: &str| {
        let (number, rest) = line.trim().strip_prefix("Formula number ")?.split_once(':')?;
        Some((format!("spec{number}"), rest.contains("is TRUE in the model")))
    };
    Some((printed.lines().filter_map(entry).collect(), printed))
}
