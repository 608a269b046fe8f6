//! Guesses from a service's name and command what its program does. The files seldom say, so a guess alone never makes
//! an error.

use super::service::{Restart, Service};

/// Programs that do one thing and exit.
const FINITE_PROGRAMS: [&str; 20] = [
    "sleep", "test", "chown", "chmod", "chgrp", "mkdir", "cp", "mv", "rm", "ln", "touch", "echo", "printf", "true",
    "exit", "set", "cd", "sed", "tar", "sysctl",
];
const SHELLS: [&str; 3] = ["sh", "bash", "ash"];
/// Words in the name or the command of a service that runs once.
const JOB_WORDS: [&str; 18] = [
    "build",
    "builder",
    "init",
    "initializer",
    "migrate",
    "migration",
    "migrations",
    "migrator",
    "setup",
    "seed",
    "seeder",
    "bootstrap",
    "upgrade",
    "prepare",
    "provision",
    "configurator",
    "createbuckets",
    "createbucket",
];
/// Parts of a command that tries again, or waits for something first.
const WAITING_WORDS: [&str; 8] =
    ["until ", "while ", "wait-for", "wait_for", "waitfor", "dockerize", "retry", "sleep "];

/// How long a service's program runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    /// It runs until it is stopped.
    Lasting,
    /// Its name or its command suggests that it runs once.
    PerhapsOnce,
    /// Its command is made of programs that exit.
    Once,
    /// It is awaited until it completes, or marked as a job.
    Job,
}

impl Lifetime {
    pub fn may_end(self) -> bool {
        self != Lifetime::Lasting
    }
}

/// Returns the entrypoint and the command as one line. A word that needs a variable is kept as `$`.
pub fn command_line(service: &Service) -> String {
    let words = ["entrypoint", "command"].into_iter().flat_map(|key| service.settings.items_at(key));
    Vec::from_iter(words.map(|word| word.known().map_or("$".into(), |word| word.text))).join(" ")
}

/// Splits a command line into the words of each of its commands, without a shell that only runs them.
fn commands(line: &str) -> Vec<Vec<&str>> {
    let words = |command| {
        let words = str::split_whitespace(command).map(|word| word.trim_matches(['"', '\'']));
        let is_wrapping = |word: &&str| word.is_empty() || word.starts_with('-') || SHELLS.contains(&program(word));
        Vec::from_iter(words.skip_while(is_wrapping))
    };
    line.split(['&', '|', ';', '\n']).map(words).filter(|words| !words.is_empty()).collect()
}

fn program(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// Guesses the lifetime of a service that nothing awaits as a job.
pub fn lifetime(service: &Service) -> Lifetime {
    match service.fact("job") {
        Some(true) => return Lifetime::Job,
        Some(false) => return Lifetime::Lasting,
        None if service.restart == Restart::Always => return Lifetime::Lasting,
        None => {}
    }
    let line = command_line(service);
    let commands = commands(&line);
    // A last `sleep` is there to keep a container alive.
    if commands.iter().all(|words| FINITE_PROGRAMS.contains(&program(words[0])))
        && commands.last().is_some_and(|words| words[0] != "sleep")
    {
        return Lifetime::Once;
    }
    let name = service.name.to_lowercase();
    let mut words = name.split(['-', '_', '.']).chain(commands.last().into_iter().flatten().copied());
    let serves = ["ports", "expose", "healthcheck.test"].iter().any(|path| service.has(path));
    if !serves && words.any(|word| JOB_WORDS.contains(&word)) { Lifetime::PerhapsOnce } else { Lifetime::Lasting }
}

/// Whether the command looks as if it waited for what it needs.
pub fn seems_to_wait(service: &Service) -> bool {
    let line = command_line(service);
    WAITING_WORDS.iter().any(|word| line.contains(word))
}
