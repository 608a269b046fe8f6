//! The options that affect how input files are read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::budget::Budget;
use crate::source::{Code, Diagnostic, FileId, Sources};

/// What runs a file in the Compose format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DockerRuntime {
    /// `docker compose up`, on one engine.
    Compose,
    /// `docker stack deploy`, on a swarm.
    Swarm,
}

/// One of [`Settings::formulas`], as a source of its own.
pub(crate) struct AddedFormula {
    /// The name of its claim.
    pub name: String,
    pub file: FileId,
}

impl AddedFormula {
    /// Returns what the source of the claim with this name is called.
    pub fn path(name: &str) -> PathBuf {
        format!("({name})").into()
    }
}

/// Options for reading and lowering, including values that override a spec's constants.
///
/// It records which constants the readers look up, so that [`Settings::unused`] can report a misspelt name.
#[derive(Default)]
pub struct Settings {
    values: BTreeMap<String, String>,
    asked: Mutex<BTreeSet<String>>,
    /// Claims to add to each spec, SMV or ISPL file, in its own syntax. They are called `formula1`, `formula2` and so on.
    pub formulas: Vec<String>,
    /// Whether some file has taken them.
    are_formulas_taken: AtomicBool,
    /// Turns on [hard recovery](crate::protocol::topology::Topology::hard_recovery) in the topologies that are read.
    pub hard_recovery: bool,
    /// The variables that are interpolated into Compose files. No report shows their values.
    pub environment: BTreeMap<String, String>,
    /// The profiles of Compose to turn on. With none, a project is checked with no profile and with each one in turn.
    pub profiles: Vec<String>,
    /// What runs the Compose files. With `None`, their keys decide.
    pub runtime: Option<DockerRuntime>,
    /// The number of like nodes on which stacks and manifests are checked.
    pub nodes: Option<usize>,
    /// Whether that number is meant for a whole project, and so is no sign that a Compose file is a stack.
    pub are_nodes_a_default: bool,
    /// The number of zones over which the like nodes of manifests are dealt.
    pub zones: Option<usize>,
    /// What each of those nodes has of some resources, as pairs such as `memory` and `16Gi`. It has enough of others.
    pub node_size: Vec<(String, String)>,
    /// Whether the model of a workload has to keep the runs that can change no verdict, as a real log needs.
    pub wants_every_run: bool,
    /// Whether to print the systems that are built from manifests.
    pub wants_built_source: bool,
    /// Pairs of a URL prefix and a local folder. A TOSCA import with that prefix is looked for in the folder.
    pub url_folders: Vec<(String, PathBuf)>,
    /// Whether to record what each name refers to, as an editor needs.
    pub wants_mentions: bool,
    /// The claims and subjects that the user has picked, as `--only` names them.
    pub named_claims: Vec<String>,
    /// The claims whose severity the user has set.
    pub graded_claims: Vec<String>,
    /// Whether to list the claims of SMV and ISPL files in their outlines, which takes an extra pass over them.
    pub wants_claim_names: bool,
    /// The limits on reading and lowering. Exceeding one gives an error for which [`Diagnostic::is_stop`] is true.
    pub budget: Budget,
    /// A system's name and an expression to lower in its scope, for the simulator. The result is
    /// [`Spec::term`](super::Spec::term).
    pub question: Option<(String, String)>,
}

impl Settings {
    /// Creates settings that override constants, from pairs of a name and a value. A later pair replaces an earlier one
    /// with the same name.
    pub fn new(values: impl IntoIterator<Item = (String, String)>) -> Self {
        Settings { values: values.into_iter().collect(), ..Settings::default() }
    }

    /// Returns the overridden constants and their values, sorted by name.
    pub fn constants(&self) -> Vec<(String, String)> {
        self.values.clone().into_iter().collect()
    }

    /// Whether the user has named or graded the claim. A reader lists a warning that passes only if so.
    pub(crate) fn names(&self, claim: &str) -> bool {
        self.named_claims.iter().chain(&self.graded_claims).any(|named| named.rsplit('.').next() == Some(claim))
    }

    /// Returns the override for a constant, if any, and records that the constant exists.
    pub(crate) fn value_for(&self, constant: &str) -> Option<&str> {
        self.asked.lock().expect("no holder panics").insert(constant.to_owned());
        self.values.get(constant).map(String::as_str)
    }

    /// Adds the text of each formula to `sources`, and records that a file has taken them.
    pub(crate) fn added_formulas(&self, sources: &mut Sources) -> Vec<AddedFormula> {
        self.are_formulas_taken.store(true, Ordering::Relaxed);
        let add = |(name, text): (String, &String)| AddedFormula {
            file: sources.add(AddedFormula::path(&name), text.clone()),
            name,
        };
        self.formula_names().zip(&self.formulas).map(add).collect()
    }

    /// The names of the claims that the formulas become.
    pub fn formula_names(&self) -> impl Iterator<Item = String> {
        (1..=self.formulas.len()).map(|number| format!("formula{number}"))
    }

    /// Returns an error for each overridden constant that no spec read so far declares, and one if no file has taken the
    /// formulas.
    pub fn unused(&self) -> Vec<Diagnostic> {
        let asked = self.asked.lock().expect("no holder panics");
        let error = |name: &String| {
            Diagnostic::new(Code::Usage, format!("there is no constant `{name}` to set"))
                .suggest(name, asked.iter().map(String::as_str))
        };
        let untaken = (!self.formulas.is_empty() && !self.are_formulas_taken.load(Ordering::Relaxed)).then(|| {
            Diagnostic::new(Code::Usage, "there is no system to add the formula to")
                .help("a formula goes with a spec, an SMV file or an ISPL file; a spec can import other files")
        });
        self.values.keys().filter(|name| !asked.contains(*name)).map(error).chain(untaken).collect()
    }
}
