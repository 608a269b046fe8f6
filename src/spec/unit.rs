//! Lazy lowering: a file is parsed and type checked at once, but a subject is expanded only when it is needed.

use super::{Settings, Spec};
use crate::model::{Context, Outline};
use crate::protocol::Finding;
use crate::source::{Diagnostic, Sources};

type Lowering = Box<dyn FnOnce(&Sources, &Settings) -> Result<Spec, Vec<Diagnostic>>>;

/// A file that has been read but not fully lowered. A model can be thousands of times the size of its text, so systems
/// are lowered one at a time, and only on demand.
#[derive(Default)]
pub struct Unit {
    /// The declarations, and the subjects that need no lowering.
    pub spec: Spec,
    /// The other subjects, in the order in which they are reported.
    pub deferred: Vec<Deferred>,
}

/// A subject that has not been lowered yet.
pub struct Deferred {
    /// What is known of the subject without lowering it, such as its name.
    pub outline: Outline,
    /// What its file was taken for, where that is not evident.
    pub context: Option<Context>,
    /// How to tell the failures of its claims to someone who has never seen its model.
    pub stories: Vec<Story>,
    lowering: Lowering,
}

/// What the failure of a claim means in the terms of the user's file. A reader may draft it with other remedies `R`.
pub struct Story<R = Remedy> {
    /// The name of the claim.
    pub claim: &'static str,
    /// The sentence that follows the subject's name, and the line to change.
    pub finding: Finding,
    /// The edits that may cure it. The first one that does is advised.
    pub remedies: Vec<R>,
}

impl<R> Story<R> {
    /// Converts the remedies, and drops those that give `None`.
    pub(crate) fn with_remedies<T>(self, convert: impl FnMut(R) -> Option<T>) -> Story<T> {
        Story {
            claim: self.claim,
            finding: self.finding,
            remedies: self.remedies.into_iter().filter_map(convert).collect(),
        }
    }
}

/// An edit to the user's file.
pub struct Remedy {
    /// The edit, in words.
    pub advice: String,
    /// The subject as it is after the edit.
    pub edited: Deferred,
}

impl Deferred {
    pub(crate) fn new(
        outline: Outline,
        lowering: impl FnOnce(&Sources, &Settings) -> Result<Spec, Vec<Diagnostic>> + 'static,
    ) -> Self {
        Deferred { outline, context: None, stories: Vec::new(), lowering: Box::new(lowering) }
    }

    pub(crate) fn within(self, context: Context) -> Self {
        Deferred { context: Some(context), ..self }
    }

    /// Has `adjust` change the spec once it is lowered.
    pub(crate) fn adjusted(self, adjust: impl FnOnce(&mut Spec) + 'static) -> Self {
        let Deferred { outline, context, stories, lowering } = self;
        let lowering = move |sources: &Sources, settings: &Settings| {
            let mut spec = lowering(sources, settings)?;
            adjust(&mut spec);
            Ok(spec)
        };
        Deferred { context, stories, ..Deferred::new(outline, lowering) }
    }

    /// Lowers the subject into a spec of its own. Pass the sources and settings with which its file was read.
    pub fn lower(self, sources: &Sources, settings: &Settings) -> Result<Spec, Vec<Diagnostic>> {
        (self.lowering)(sources, settings).map_err(Diagnostic::in_order)
    }
}

impl From<Spec> for Unit {
    fn from(spec: Spec) -> Self {
        Unit { spec, deferred: Vec::new() }
    }
}

impl From<Deferred> for Unit {
    fn from(deferred: Deferred) -> Self {
        Unit { spec: Spec::default(), deferred: vec![deferred] }
    }
}

impl Unit {
    /// Lowers every deferred subject into the spec. A subject with errors is left out, and its errors are added to
    /// `errors`. Lowering stops early if the budget runs out.
    pub fn lower_into_spec(self, sources: &Sources, settings: &Settings, errors: &mut Vec<Diagnostic>) -> Spec {
        let Unit { mut spec, deferred } = self;
        for subject in deferred {
            match subject.lower(sources, settings) {
                Ok(lowered) => {
                    spec.models.extend(lowered.models);
                    spec.deployments.extend(lowered.deployments);
                    spec.term = spec.term.or(lowered.term);
                }
                Err(found) => errors.extend(found),
            }
            if errors.iter().any(Diagnostic::is_stop) {
                break;
            }
        }
        *errors = Diagnostic::in_order(std::mem::take(errors));
        spec
    }

    /// Lowers every deferred subject, or gives the errors of all of them.
    pub fn lower(self, sources: &Sources, settings: &Settings) -> Result<Spec, Vec<Diagnostic>> {
        let mut errors = Vec::new();
        let spec = self.lower_into_spec(sources, settings, &mut errors);
        if errors.is_empty() { Ok(spec) } else { Err(errors) }
    }
}
