//! Lazy lowering: a file is parsed and type checked at once, but a subject is expanded only when it is needed.

use std::time::Duration;

use super::{Narrator, Settings, Spec};
use crate::model::{Context, Outline};
use crate::source::{Diagnostic, Skipped, Sources};

type Lowering = Box<dyn FnOnce(&Sources, &Settings) -> Result<Spec, Vec<Diagnostic>>>;

/// A file that has been read but not fully lowered. A model can be thousands of times the size of its text, so systems
/// are lowered one at a time, and only on demand.
#[derive(Default)]
pub struct Unit {
    /// The declarations, and the subjects that need no lowering.
    pub spec: Spec,
    /// The other subjects, in the order in which they are reported.
    pub deferred: Vec<Deferred>,
    /// The parts of its files that look like input and are not checked.
    pub skipped: Vec<Skipped>,
}

/// A subject that has not been lowered yet.
pub struct Deferred {
    /// What is known of the subject without lowering it, such as its name.
    pub outline: Outline,
    /// What its file was taken for, where that is not evident.
    pub context: Option<Context>,
    /// Who tells its verdicts to someone who has never seen its model.
    pub narrator: Option<Box<dyn Narrator>>,
    /// The time that it gets in a run with no time limit, if that is to be bounded.
    pub patience: Option<Duration>,
    lowering: Lowering,
}

impl Deferred {
    pub(crate) fn new(
        outline: Outline,
        lowering: impl FnOnce(&Sources, &Settings) -> Result<Spec, Vec<Diagnostic>> + 'static,
    ) -> Self {
        Deferred { outline, context: None, narrator: None, patience: None, lowering: Box::new(lowering) }
    }

    pub(crate) fn within(self, context: Context) -> Self {
        Deferred { context: Some(context), ..self }
    }

    /// Has `adjust` change the spec once it is lowered.
    pub(crate) fn adjusted(self, adjust: impl FnOnce(&mut Spec) + 'static) -> Self {
        let Deferred { outline, context, narrator, patience, lowering } = self;
        let lowering = move |sources: &Sources, settings: &Settings| {
            let mut spec = lowering(sources, settings)?;
            adjust(&mut spec);
            Ok(spec)
        };
        Deferred { context, narrator, patience, ..Deferred::new(outline, lowering) }
    }

    /// Lowers the subject into a spec of its own. Pass the sources and settings with which its file was read.
    pub fn lower(self, sources: &Sources, settings: &Settings) -> Result<Spec, Vec<Diagnostic>> {
        (self.lowering)(sources, settings).map_err(Diagnostic::in_order)
    }
}

impl From<Spec> for Unit {
    fn from(spec: Spec) -> Self {
        Unit { spec, ..Unit::default() }
    }
}

impl From<Deferred> for Unit {
    fn from(deferred: Deferred) -> Self {
        Unit { deferred: vec![deferred], ..Unit::default() }
    }
}

impl Unit {
    /// Lowers every deferred subject into the spec. A subject with errors is left out, and its errors are added to
    /// `errors`. Lowering stops early if the budget runs out.
    pub fn lower_into_spec(self, sources: &Sources, settings: &Settings, errors: &mut Vec<Diagnostic>) -> Spec {
        let Unit { mut spec, deferred, .. } = self;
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
