//! The one model that a command works on.

use std::borrow::Cow;

use downbeat::check::{self, Subject};
use downbeat::load::Spec;
use downbeat::model::Model;
use downbeat::source::{Code, Diagnostic};
use downbeat::verify::Question;

/// `only` names a system or topology, or a claim: a topology has one model for its built-in claims, one for its own, and
/// one for each plan. Also gives all claims of that subject.
pub fn model<'s>(specs: &'s [Spec], only: Option<&str>) -> Result<(Cow<'s, Model>, Vec<Question<'s>>), Diagnostic> {
    let is_wanted = |subject: Subject, question: &Question| {
        only.is_none_or(|only| only == subject.name() || check::names(only, subject.name(), question.name()))
    };
    let all = specs.iter().flat_map(super::check::subjects).filter(|subject| !matches!(subject, Subject::Match(_)));
    let has_wanted = |&own: &Subject| own.questions().iter().any(|question| is_wanted(own, question));
    let fitting: Vec<Subject> =
        all.clone().filter(|own| only.is_none_or(|only| only == own.name()) || has_wanted(own)).collect();
    let error = |message: &str, among: Vec<&str>| {
        let help = (!among.is_empty()).then(|| format!("pick one with `--only` ({})", among.join(", ")));
        Diagnostic { help, ..Diagnostic::new(Code::Usage, message) }
    };
    match fitting[..] {
        [subject @ Subject::System(model)] => Ok((Cow::Borrowed(model), subject.questions())),
        [subject] => {
            let questions = subject.questions();
            let lowered = questions.iter().filter(|own| is_wanted(subject, own)).find_map(|own| own.lowered());
            let none = error("this has no model", Vec::new())
                .help("for a Compose file, export its spec first with `--to orch`");
            Ok((lowered.ok_or(none)?.0, questions))
        }
        [] => Err(error(
            &format!("there is no system or topology {}", only.map_or("here".into(), |only| format!("for `{only}`"))),
            all.map(Subject::name).collect(),
        )),
        _ => Err(error("there are several systems or topologies here", fitting.iter().map(|own| own.name()).collect())),
    }
}
