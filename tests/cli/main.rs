//! The program, as a user runs it.

mod building;
mod check;
mod designs;
mod docker;
mod editing;
mod files;
mod fmt;
mod folders;
mod formulas;
mod imports;
mod kubernetes;
mod limits;
mod lsp;
mod matches;
mod pages;
mod projects;
mod proofs;
mod reports;
mod reuse;
mod saving;
mod shards;
mod simulate;
mod stale;
mod sweeps;
mod topologies;
mod validate;
mod waivers;

use std::process::Command;

struct Ran {
    code: i32,
    out: String,
    err: String,
}

fn command<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_downbeat"));
    command.args(arguments).current_dir(env!("CARGO_MANIFEST_DIR")).env_remove("CLICOLOR_FORCE");
    command
}

fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

fn run(line: &str) -> Ran {
    finish(&mut command(line.split(' ')))
}

fn folder_with(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}

/// Runs in a folder that holds these files.
fn run_among(files: &[(&str, &[u8])], line: &str) -> Ran {
    finish(command(line.split(' ')).current_dir(folder_with(files).path()))
}

/// A folder in which several commands are run.
struct Checkout(tempfile::TempDir);

impl Checkout {
    fn new(files: &[(&str, &str)]) -> Self {
        let checkout = Checkout(folder_with(&[(".git/HEAD", b"")]));
        files.iter().for_each(|(name, text)| checkout.write(name, text));
        checkout
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    fn edit(&self, name: &str, old: &str, new: &str) {
        let text = std::fs::read_to_string(self.path(name)).unwrap();
        assert!(text.contains(old), "{text}");
        self.write(name, &text.replace(old, new));
    }

    fn run_in(&self, folder: &str, line: &str) -> Ran {
        finish(command(line.split(' ')).current_dir(self.path(folder)))
    }

    fn run(&self, line: &str) -> Ran {
        self.run_in("", line)
    }
}

impl Ran {
    #[track_caller]
    fn shows(&self, code: i32, text: &str) {
        assert!(self.code == code && self.out.contains(text), "exit {}: {}{}", self.code, self.out, self.err);
    }

    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap()
    }

    /// `claim verdict` for each result.
    fn verdicts(&self) -> Vec<String> {
        let line = |result: &serde_json::Value| {
            format!("{} {}", result["claim"].as_str().unwrap(), result["verdict"].as_str().unwrap())
        };
        self.json()["results"].as_array().unwrap().iter().map(line).collect()
    }

    #[track_caller]
    fn refuses(&self, because: &str) {
        assert!(self.code == 2 && self.err.contains(because), "exit {}: {}", self.code, self.err);
    }
}

#[test]
fn every_command_has_an_example_in_its_help_and_in_the_manual_page() {
    let (help, page) = (run("--help").out, run("man").out);
    let listed = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap().lines();
    let names: Vec<&str> =
        listed.filter_map(|line| line[2..].split(' ').next()).filter(|name| !["", "help"].contains(name)).collect();
    assert!(names.len() > 12);
    for (name, example) in names.iter().map(|name| (name, format!("Example:\n  downbeat {name}"))) {
        assert!(run(&format!("{name} --help")).out.contains(&example) && page.contains(&example), "{name}");
    }
}

#[test]
fn the_starter_passes_and_replaces_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let here = |line: &str| finish(command(line.split(' ')).current_dir(folder.path()));
    assert_eq!(
        ["init", "check . --strict", "fmt --check .", "check . --set REPAIRS=false"].map(|line| here(line).code),
        [0, 0, 0, 1]
    );
    here("init").refuses("is there already");
}

#[test]
fn the_manuals_commands_give_what_it_shows() {
    trycmd::TestCases::new().case("README.md").case("docs/*.md");
}
