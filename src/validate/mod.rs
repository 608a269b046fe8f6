//! Trace validation: decides whether a log of a real system is a path of a model.
//!
//! A line of a log gives a step, some variables after that step, or both. Steps that have no line may come between
//! them, as far as [`Options`] allows. [`log`] works on a model, and `Validate` on files.

mod explanation;
mod graph;
mod names;
mod search;
mod tracker;

use std::io::Read;
use std::path::{Path, PathBuf};

pub use self::explanation::{Allowed, Conflict, Mismatch, Possible};
use self::names::Names;
use self::search::{Halt, Search};
use self::tracker::Tracker;
use crate::budget::Budget;
use crate::check::Verdict;
use crate::load::log_file::Log;
use crate::model::Model;
use crate::source::{Code, Diagnostic};

/// The default of [`Options::max_states`].
pub const MAX_STATES: usize = 100_000;

/// Which steps may be missing from a log, and the limits of the search. By default any may be, any number of times.
#[derive(Clone)]
pub struct Options {
    /// The steps that always have a line. A name without its indices or arguments means every instance.
    pub logged: Vec<String>,
    /// If there are any, the only steps that may have no line.
    pub unlogged: Vec<String>,
    /// The most unlogged steps before each line. With 0, every step has a line.
    pub max_gap: Option<usize>,
    /// The most states that are searched for one line. Where more would be needed, the verdict is unknown.
    pub max_states: usize,
    /// The limits on time and memory, past which the verdict is unknown.
    pub budget: Budget,
    #[doc(hidden)]
    pub tuning: Tuning,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            logged: Vec::new(),
            unlogged: Vec::new(),
            max_gap: None,
            max_states: MAX_STATES,
            budget: Budget::default(),
            tuning: Tuning { beam: 32, cached_cells: 1 << 22, max_listed_successors: 1024, max_pending_lines: 1 << 18 },
        }
    }
}

/// Sizes that trade time for memory. Tests make them tiny, so that short logs take every path through the search.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The most states that the optimistic search keeps after a line.
    pub beam: usize,
    /// About how many integers each cache may hold.
    pub cached_cells: usize,
    /// The most successors that are cached for a line's own step.
    pub max_listed_successors: usize,
    /// The most lines by which the exact search may lag behind.
    pub max_pending_lines: usize,
}

/// The answer for one log. It is displayed as `downbeat validate` prints it, without colours.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Validation {
    /// The name of the system.
    pub subject: String,
    /// The name of the log.
    pub log: PathBuf,
    /// How many lines, from the first on, some path explains. Blank lines do not count.
    pub explained: usize,
    /// Whether that is all of them, and if not, why.
    pub conclusion: Conclusion,
    /// Caveats, such as what the log has that was not read.
    pub notes: Vec<String>,
}

/// How the validation of a log ended.
#[derive(Clone, Debug)]
pub enum Conclusion {
    /// Some path of the model explains every line.
    Path,
    /// No path explains the log up to this line, though one explains the lines before it.
    Unexplained(Box<Mismatch>),
    /// A limit was reached.
    Unknown {
        /// The number of the line that was being followed, if the log was begun.
        line: Option<usize>,
        /// Which limit it was.
        reason: String,
    },
}

impl Validation {
    /// Returns the verdict on the claim that the log is a path of the model.
    pub fn verdict(&self) -> Verdict {
        match self.conclusion {
            Conclusion::Path => Verdict::Holds,
            Conclusion::Unexplained(_) => Verdict::Fails,
            Conclusion::Unknown { .. } => Verdict::Unknown,
        }
    }

    /// Returns the number of the line that is not explained, or at which a limit was reached.
    pub fn line(&self) -> Option<usize> {
        match &self.conclusion {
            Conclusion::Path => None,
            Conclusion::Unexplained(mismatch) => Some(mismatch.line),
            Conclusion::Unknown { line, .. } => *line,
        }
    }
}

/// Follows a log in the model, up to the first line that is not explained. Messages call the log `path`.
///
/// # Errors
/// A line that is malformed or does not fit the model's names and domains, a log with no line, or an option that names
/// no step.
pub fn log(model: &Model, path: &Path, input: impl Read, options: &Options) -> Result<Validation, Diagnostic> {
    let names = Names::new(model, options)?;
    let mut tracker = Tracker::new(Search::new(model, &names.groups, options), options);
    let mut log = Log::new(path, input);
    let mut explained = 0;
    let mut first_gap = None;
    let conclusion = loop {
        let Some(entry) = log.next_entry()? else { break Conclusion::Path };
        let line = names.resolve(&entry).map_err(|error| log.locate(error))?;
        let reason = match tracker.follow(line.observation()) {
            Ok(true) => {
                explained += 1;
                first_gap = first_gap.or(tracker.has_assumed_steps.then_some(log.line));
                continue;
            }
            Ok(false) => {
                let allowed = explanation::allowed(model, &mut tracker, &line, options).ok();
                let values = line.shown_values();
                break Conclusion::Unexplained(Box::new(Mismatch {
                    line: log.line,
                    step: entry.step,
                    values,
                    allowed,
                }));
            }
            Err(Halt::NoInitialState) => {
                return Err(Diagnostic::at(Code::InitialState, model.span, "this system has no initial state"));
            }
            Err(Halt::TooManyStates) => format!(
                "more than {} states would have to be searched; log more, allow fewer unlogged steps, or raise \
                 `--max-states`",
                options.max_states
            ),
            Err(Halt::Stopped(stop)) => stop.to_string(),
        };
        break Conclusion::Unknown { line: Some(log.line), reason };
    };
    let is_path = matches!(conclusion, Conclusion::Path);
    if is_path && explained == 0 {
        return Err(Diagnostic::new(
            Code::Usage,
            format!("there is nothing to validate: `{}` is empty", path.display()),
        ));
    }

    let mut notes = Vec::new();
    if let (Conclusion::Unexplained(_), Some(proviso)) = (&conclusion, &model.proviso) {
        notes.push(format!("paths are searched only {proviso}"));
    }
    let is_unrestricted = options.logged.is_empty() && options.unlogged.is_empty() && options.max_gap.is_none();
    if let Some(line) = first_gap.filter(|_| is_path && is_unrestricted) {
        notes.push(format!(
            "unlogged steps were assumed, first before line {line}, and any step may be one; `--strict` allows none, \
             and `--unlogged` some"
        ));
    }
    // A misspelt `state` would otherwise weaken the check without a word.
    if !log.other_fields.is_empty() {
        let fields: Vec<String> = log.other_fields.iter().map(|field| format!("`{field}`")).collect();
        notes.push(format!("only `step` and `state` are read, and not {}", fields.join(", ")));
    }
    Ok(Validation { subject: model.name.clone(), log: path.to_owned(), explained, conclusion, notes })
}
