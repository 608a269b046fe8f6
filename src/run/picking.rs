//! Lowers only the subjects that a command needs, such as the single model that `simulate`, `validate` and `export --to
//! smv` work on.

use std::borrow::Cow;

use crate::check::{self, Subject};
use crate::load::{Settings, Spec, Unit};
use crate::model::{Model, Outline, SubjectKind};
use crate::source::{Code, Diagnostic, Sources};
use crate::verify::Question;

use super::selection::{outlines, subjects};

/// Whether `only` names the subject or one of its claims.
fn is_named(subject: &Outline, only: &str) -> bool {
    subject.name == only || subject.claim_names().any(|claim| check::names(only, &subject.name, claim))
}

/// Whether some system or topology goes by this name, or has a claim that does.
pub fn has_subject(units: &[Unit], name: &str) -> bool {
    units.iter().flat_map(outlines).any(|subject| subject.kind != SubjectKind::Protocol && is_named(&subject, name))
}

/// Lowers the subjects that are wanted, or gives the errors of the first file that has some.
pub fn lower(
    units: Vec<Unit>,
    settings: &Settings,
    is_wanted: impl Fn(&Outline) -> bool,
    sources: &Sources,
) -> Result<Vec<Spec>, Vec<Diagnostic>> {
    let lowered = |mut unit: Unit| {
        unit.deferred.retain(|subject| is_wanted(&subject.outline));
        unit.lower(sources, settings)
    };
    units.into_iter().map(lowered).collect()
}

/// A system or topology that has been picked and lowered.
pub struct Picked<'o> {
    specs: Vec<Spec>,
    outline: Outline,
    only: Option<&'o str>,
}

/// Lowers just the system or topology that `only` names, itself or by one of its claims. Without a name there must be
/// only one.
///
/// The units have to be read with [`Settings::wants_claim_names`].
pub fn pick<'o>(
    units: Vec<Unit>,
    only: Option<&'o str>,
    settings: &Settings,
    sources: &Sources,
) -> Result<Picked<'o>, Vec<Diagnostic>> {
    let all: Vec<Outline> =
        units.iter().flat_map(outlines).filter(|subject| subject.kind != SubjectKind::Protocol).collect();
    // A file whose claims are not known has errors, and lowering it reports them.
    let fits = |subject: &&Outline| subject.claims.is_none() || only.is_none_or(|only| is_named(subject, only));
    let fitting: Vec<&Outline> = all.iter().filter(fits).collect();
    let (message, candidates) = match (&fitting[..], only) {
        ([outline], _) => {
            let specs = lower(units, settings, |subject| subject.span == outline.span, sources)?;
            return Ok(Picked { specs, outline: (*outline).clone(), only });
        }
        ([], None) => ("there is no system or topology here".to_owned(), Vec::new()),
        ([], Some(only)) => (format!("there is no system or topology for `{only}`"), all.iter().collect()),
        _ => ("there are several systems or topologies here".to_owned(), fitting),
    };
    let names: Vec<&str> = candidates.iter().map(|subject| subject.name.as_str()).collect();
    let help = (!names.is_empty()).then(|| format!("pick one with `--only` ({})", names.join(", ")));
    Err(vec![Diagnostic { help, ..Diagnostic::new(Code::Usage, message) }])
}

impl Picked<'_> {
    /// Returns the selected model, and all claims of its subject. A topology has several models: one for its built-in
    /// claims, one for its stated claims, and one for each plan.
    pub fn model(&self) -> Result<(Cow<'_, Model>, Vec<Question<'_>>), Diagnostic> {
        let is_picked = |subject: &Subject| match subject {
            Subject::System(_) => true,
            Subject::Deployment(deployment) => deployment.topology.span == self.outline.span,
            Subject::Match(_) => false,
        };
        let subject = self.specs.iter().flat_map(subjects).find(is_picked);
        let questions = subject.map_or(Vec::new(), Subject::questions);
        if let Some(Subject::System(model)) = subject {
            return Ok((Cow::Borrowed(model), questions));
        }
        let name = &self.outline.name;
        let is_wanted = |question: &&Question| {
            self.only.is_none_or(|only| only == name || check::names(only, name, question.name()))
        };
        match questions.iter().filter(is_wanted).find_map(|question| question.lowered()) {
            Some((model, _)) => Ok((model, questions)),
            None => Err(Diagnostic::new(Code::Usage, "this has no model")
                .help("for a Compose file, export its spec first with `--to orch`")),
        }
    }
}
