//! Lets only a verified policy act: its claims are checked, or its stored proofs are verified, before the first action.

use std::path::{Path, PathBuf};

use downbeat::check::{self, ClaimResult, Options, Outcome, Subject, Verdict, proofs};
use downbeat::load::{Origin, Settings, Spec};
use downbeat::policy::{BUILT_IN, Orchestrator};
use downbeat::source::{Code, Diagnostic};

use crate::cli::limits;
use crate::cli::store::{Folder, Proofs};

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Verification")]
pub struct Arguments {
    /// Verify the proofs that `prove` wrote to this folder before acting, instead of checking the policy
    #[arg(long, value_name = "DIR", requires = "actor")]
    proofs: Option<PathBuf>,
    /// Act on the policy without checking it
    #[arg(long, requires = "actor", conflicts_with = "proofs")]
    unverified: bool,
}

/// Returns whether this result keeps the policy from acting. `expect fail` excuses no built-in claim, since it only
/// says that the fault is known.
fn is_obstacle(result: &ClaimResult) -> bool {
    let is_built_in = BUILT_IN.contains(&result.claim.as_str());
    (is_built_in && result.verdict != Verdict::Holds)
        || (!result.is_warning() && result.outcome() != Outcome::AsExpected)
}

/// Returns an error unless the orchestrator, which is declared in the spec at `path`, may act.
pub fn admit(
    arguments: &Arguments,
    orchestrator: &Orchestrator,
    (path, spec): (&Path, &Spec),
    settings: &Settings,
) -> Result<(), Diagnostic> {
    if arguments.unverified {
        return Ok(());
    }
    let model = spec.models.iter().find(|model| model.span == orchestrator.span);
    let subject = Subject::System(model.expect("each orchestrator has a closed loop"));
    let options = Options { budget: limits::budget(None, None), ..Options::default() };
    let (checked, command) = match &arguments.proofs {
        None => (check::subject(subject, &options)?, "check"),
        Some(root) => {
            let origin = Origin { named: path.to_owned(), file: path.to_owned(), name: path.to_owned() };
            let stored = Proofs::new(root).folder(&origin, &[subject.outline()], &settings.constants(), false)?;
            (proofs::verify(subject, &options, &Folder::new(&stored, subject)), "verify")
        }
    };
    let worded = |result: &ClaimResult| match result.verdict {
        Verdict::Unknown if arguments.proofs.is_some() => format!("`{}` has no valid proof", result.claim),
        Verdict::Unknown => format!("`{}` is unknown", result.claim),
        verdict => format!("`{}` {verdict}", result.claim),
    };
    let obstacles = Vec::from_iter(checked.results.iter().filter(|result| is_obstacle(result)).map(worded));
    if obstacles.is_empty() {
        return Ok(());
    }
    let message = format!("`{}` is not verified, and so may not act: {}", orchestrator.name, obstacles.join(", "));
    let help = format!("`downbeat {command}` says why. Only print the actions, or add `--unverified`");
    Err(Diagnostic::at(Code::Usage, orchestrator.span, message).help(help))
}
