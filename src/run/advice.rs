//! Tells the failures of a model that was built from another format in the terms of that file, with advice that has
//! been checked.

use crate::check::proofs::Standing;
use crate::check::{self, Checked, Evidence, Options, Reason, Severity, Verdict};
use crate::load::{Remedy, Settings, Story};
use crate::source::Sources;

/// Whether the edit makes the claim hold, and breaks no error's claim that has not failed.
fn cures(
    remedy: Remedy,
    claim: &str,
    checked: &Checked,
    sources: &Sources,
    settings: &Settings,
    options: &Options,
) -> bool {
    let has_failed = |name: &str| checked.results.iter().any(|it| it.claim == name && it.verdict == Verdict::Fails);
    let errors = remedy
        .edited
        .outline
        .claims
        .iter()
        .flatten()
        .filter(|it| it.severity == Severity::Error && !has_failed(&it.name));
    let only = errors.map(|heading| heading.name.clone()).chain([claim.to_owned()]).collect();
    let options = Options { only, both_engines: false, on_verdict: None, ..options.clone() };
    let edited = remedy.edited.lower(sources, settings).ok();
    let decided = edited.and_then(|spec| check::system(spec.models.first()?, &options).ok());
    decided.is_some_and(|decided| decided.results.iter().all(|result| result.verdict == Verdict::Holds))
}

/// Gives each claim that fails its story, in place of an explanation in the names of the model.
pub fn tell(checked: &mut Checked, stories: Vec<Story>, sources: &Sources, settings: &Settings, options: &Options) {
    for Story { claim, mut finding, remedies } in stories {
        let failed =
            checked.results.iter().position(|result| result.claim == claim && result.verdict == Verdict::Fails);
        let Some(position) = failed else { continue };
        // To verify a proof takes no search, and neither does its report.
        let is_verified =
            checked.results[position].proof.as_ref().is_some_and(|proof| proof.standing == Standing::Accepted);
        for remedy in remedies.into_iter().filter(|_| !is_verified) {
            let advice = remedy.advice.clone();
            if cures(remedy, claim, checked, sources, settings, options) {
                finding.text += &format!("; {advice}");
                break;
            }
        }
        let result = &mut checked.results[position];
        if let Some(Evidence::Trace(trace)) = &mut result.evidence {
            trace.reasons = vec![Reason {
                depth: 0,
                text: format!("`{}` {}", checked.subject, finding.text),
                span: Some(finding.span),
            }];
        }
        result.span = finding.span;
        result.story = Some(finding);
    }
}
