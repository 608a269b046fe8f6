//! Stores what a run of `trust` remembers, so that the next one neither repeats an action nor forgets one.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use downbeat::source::{Code, Diagnostic};
use downbeat::trust::Memory;
use downbeat::trust::swarm::Change;
use serde::{Deserialize, Serialize};

use crate::cli::file_names::hex_digest;

const FORMAT: u32 = 1;

/// An action that had been begun when the state was stored.
#[derive(Serialize, Deserialize)]
pub struct Pending {
    /// The action and its task, for a message.
    pub title: String,
    /// What it changes in a swarm. For a program, whose work cannot be known, there is nothing.
    pub changes: Vec<Change>,
}

/// All that is stored.
#[derive(Serialize, Deserialize)]
pub struct State {
    format: u32,
    orchestrator: String,
    pub memory: Memory,
    pub pending: Option<Pending>,
}

impl State {
    pub fn text(orchestrator: &str, memory: Memory, pending: Option<Pending>) -> String {
        let state = State { format: FORMAT, orchestrator: orchestrator.into(), memory, pending };
        serde_json::to_string(&state).expect("its maps have numbers for keys")
    }

    /// Reads the state of this orchestrator. `place` names where the text is from.
    pub fn parse(text: &str, orchestrator: &str, place: &str) -> Result<Self, Diagnostic> {
        let why = match serde_json::from_str::<State>(text) {
            Ok(state) if state.format != FORMAT => format!("it has format {}", state.format),
            Ok(state) if state.orchestrator != orchestrator => {
                format!("it is that of `{}`", state.orchestrator.escape_debug())
            }
            Ok(state) => return Ok(state),
            Err(cause) => cause.to_string(),
        };
        let error = Diagnostic::new(Code::Usage, format!("{place} is not a state of `{orchestrator}`: {why}"));
        Err(error.help("remove it to start afresh, or name another file with `--state`"))
    }
}

/// A file of state, which one process at a time can have open.
pub struct StateFile {
    path: PathBuf,
    /// The state is replaced as a whole, so the lock is on a file beside it.
    _lock: File,
}

impl StateFile {
    /// Locks the file, and returns it with the state that it has, if it is there.
    pub fn open(path: &Path, orchestrator: &str) -> Result<(Self, Option<State>), Diagnostic> {
        let place = format!("`{}`", path.display());
        let unusable = |cause: io::Error| {
            let error = Diagnostic::new(Code::Usage, format!("cannot keep the state in {place}: {cause}"));
            error.help("name another file with `--state`")
        };
        // A link is followed, so that it is kept and two names for one file have one lock.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(unusable)?;
        let read = || match fs::read_to_string(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            text => State::parse(&text.map_err(unusable)?, orchestrator, &place).map(Some),
        };
        // No lock is left beside a file that was named by mistake.
        read()?;
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(unusable)?;
        let lock =
            File::options().create(true).append(true).open(path.with_added_extension("lock")).map_err(unusable)?;
        lock.try_lock().map_err(|cause| match cause {
            TryLockError::WouldBlock => {
                Diagnostic::new(Code::Usage, format!("another `trust` runs with the state {place}"))
            }
            TryLockError::Error(cause) => unusable(cause),
        })?;
        let state = read()?;
        Ok((StateFile { path, _lock: lock }, state))
    }

    /// Replaces the state, so that a crash or a loss of power leaves the old one or the new.
    pub fn store(&self, text: &str) -> Result<(), String> {
        let folder = self.path.parent().unwrap_or(&self.path);
        let replace = || -> io::Result<()> {
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(text.as_bytes())?;
            draft.as_file().sync_all()?;
            draft.persist(&self.path)?;
            // Only Unix can open a folder, which is where the new name is stored.
            if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
        };
        replace().map_err(|cause| format!("cannot write `{}`: {cause}", self.path.display()))
    }
}

/// Returns the file for a run that names none, in the user's folder for state. Runs with the same `identity` share it.
pub fn default_path(identity: &str) -> Result<PathBuf, Diagnostic> {
    let stated = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let Some(folder) = stated.or_else(|| Some(std::env::home_dir()?.join(".local/state"))) else {
        return Err(
            Diagnostic::new(Code::Usage, "there is no home folder to keep the state in").help("add `--state FILE`")
        );
    };
    Ok(folder.join("downbeat").join(hex_digest(identity, 8)).with_extension("json"))
}
