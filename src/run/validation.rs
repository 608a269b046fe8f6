//! A whole validation: from a spec's path and a log to the answer.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Error, pick};
use crate::budget::Budget;
use crate::load::{self, Batch, Exclusions, Settings};
use crate::source::{Diagnostic, Sources};
use crate::validate::{self, Conclusion, Options, Validation};

/// Decides whether a log of a real system is a path of a spec, as `downbeat validate` does.
///
/// ```
/// use downbeat::{Validate, check::Verdict};
///
/// let log = r#"{"step": "demand", "state": {"load": 9}}
///              {"step": "add_node", "state": {"nodes": 3}}"#;
/// let validation = Validate::new("specs/autoscaler.orch").strict().run_on("scaler.jsonl", log.as_bytes())?;
/// assert_eq!((validation.verdict(), validation.line()), (Verdict::Fails, Some(2)));
/// # Ok::<(), downbeat::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Validate {
    spec: PathBuf,
    system: Option<String>,
    constants: Vec<(String, String)>,
    time_limit: Option<Duration>,
    memory_limit: Option<usize>,
    options: Options,
}

impl Validate {
    /// Starts with the file that has the system. Unless told otherwise, any steps may be missing from the log.
    pub fn new(spec: impl Into<PathBuf>) -> Self {
        Validate { spec: spec.into(), ..Validate::default() }
    }

    /// Picks the system or topology, if the file has several.
    pub fn only(self, system: impl Into<String>) -> Self {
        Validate { system: Some(system.into()), ..self }
    }

    /// Gives a constant another value.
    pub fn set(mut self, constant: impl Into<String>, value: impl ToString) -> Self {
        self.constants.push((constant.into(), value.to_string()));
        self
    }

    /// Demands a line for every step.
    pub fn strict(self) -> Self {
        self.max_gap(0)
    }

    /// Demands a line for this step. A name without its indices or arguments means every instance.
    pub fn logged(mut self, step: impl Into<String>) -> Self {
        self.options.logged.push(step.into());
        self
    }

    /// Demands a line for every step but those that are named in this way.
    pub fn unlogged(mut self, step: impl Into<String>) -> Self {
        self.options.unlogged.push(step.into());
        self
    }

    /// Allows at most this many unlogged steps before each line.
    pub fn max_gap(mut self, steps: usize) -> Self {
        self.options.max_gap = Some(steps);
        self
    }

    /// Makes the verdict `unknown` where more than this many states would have to be searched for one line.
    pub fn max_states(mut self, states: usize) -> Self {
        self.options.max_states = states;
        self
    }

    /// Makes the verdict `unknown` if there is none after this long.
    pub fn time_limit(self, time: Duration) -> Self {
        Validate { time_limit: Some(time), ..self }
    }

    /// Makes the verdict `unknown` if reaching it takes the whole process past this many bytes.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Validate { memory_limit: Some(bytes), ..self }
    }

    /// Validates the log in a file.
    ///
    /// # Errors
    /// A bad spec, a bad line, an empty log, or a name that the spec lacks. A line that is not explained is no error.
    pub fn run(&self, log: impl AsRef<Path>) -> Result<Validation, Error> {
        let log = log.as_ref();
        match load::open_input(log) {
            Ok(file) => self.run_on(log, file),
            Err(cause) => Err(Error::new(vec![Diagnostic::unreadable(log, cause)], &Sources::default())),
        }
    }

    /// Validates a log as it comes from a stream, which messages call `name`. The errors are those of [`Self::run`].
    pub fn run_on(&self, name: impl AsRef<Path>, log: impl Read) -> Result<Validation, Error> {
        let mut sources = Sources::default();
        match self.validate(name.as_ref(), log, &mut sources) {
            Ok(validation) => Ok(validation),
            Err(errors) => match &errors[..] {
                [stop] if stop.is_stop() => Ok(Validation {
                    subject: self.system.clone().unwrap_or_else(|| self.spec.display().to_string()),
                    log: name.as_ref().to_owned(),
                    explained: 0,
                    conclusion: Conclusion::Unknown { line: None, reason: stop.message.clone() },
                    notes: Vec::new(),
                }),
                _ => Err(Error::new(errors, &sources)),
            },
        }
    }

    fn validate(&self, name: &Path, log: impl Read, sources: &mut Sources) -> Result<Validation, Vec<Diagnostic>> {
        let options = Options { budget: Budget::new(self.time_limit, self.memory_limit), ..self.options.clone() };
        let mut settings = Settings::new(self.constants.clone());
        settings.budget = options.budget.clone();
        settings.wants_claim_names = true;
        settings.wants_every_run = true;

        let batch = Batch::new(std::slice::from_ref(&self.spec), &[], &Exclusions::default(), std::io::empty());
        let read = batch.read(&settings, sources);
        let mut errors = if read.is_whole() { settings.unused() } else { read.errors.concat() };
        errors.extend(read.stopped.into_iter().map(|(_, stop)| stop));
        if !errors.is_empty() {
            return Err(errors);
        }
        let units = read.units.into_iter().map(|(_, unit)| unit).collect();
        let picked = pick(units, self.system.as_deref(), &settings, sources)?;
        picked.model().and_then(|(model, _)| validate::log(&model, name, log, &options)).map_err(|error| vec![error])
    }
}
