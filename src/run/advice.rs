//! Has a narrator tell the verdicts on a model that was built from another format, and decides the models that it asks
//! about.

use std::time::Duration;

use crate::check::proofs::Standing;
use crate::check::{self, Checked, ClaimResult, Engine, Evidence, Options, Reason, Severity, Verdict};
use crate::load::{Inquiry, Narrator, Settings, Story};
use crate::model::Model;
use crate::protocol::Finding;
use crate::source::Sources;

/// The time for one question of a narrator. Advice is a courtesy, and must not hold up the verdicts.
const TIME_FOR_A_QUESTION: Duration = Duration::from_secs(10);

/// Puts a story in place of the explanation in the names of the model.
fn retell(result: &mut ClaimResult, subject: &str, Story { headline, causes, advice, pictures }: Story) {
    let cause = causes.first().map(|cause| format!(": {}", cause.text));
    let cure = advice.as_ref().map(|advice| format!("; {}", advice.text));
    let in_one_line = [Some(headline.text.clone()), cause, cure].into_iter().flatten().collect::<String>();
    let is_brief = causes.is_empty() || result.severity == Severity::Warning;
    let story = Finding { text: if is_brief { in_one_line } else { headline.text }, span: headline.span };
    if let Some(Evidence::Trace(trace)) = &mut result.evidence {
        let cure = advice.map(|Finding { text, span }| Finding { text: format!("to cure it, {text}"), span });
        let details = causes.into_iter().chain(cure).filter(|_| !is_brief);
        let first =
            Reason { depth: 0, text: format!("`{subject}` {}", story.text), span: is_brief.then_some(story.span) };
        let rest = details.map(|Finding { text, span }| Reason { depth: 1, text, span: Some(span) });
        trace.reasons = [first].into_iter().chain(rest).collect();
        trace.pictures = pictures;
    }
    result.span = story.span;
    result.story = Some(story);
}

/// Gives each claim that fails its story, and each that holds the narrator's remark.
pub fn tell(
    checked: &mut Checked,
    model: &Model,
    narrator: &mut dyn Narrator,
    sources: &Sources,
    settings: &Settings,
    options: &Options,
) {
    let decide = |model: &Model, claims: &[&str]| {
        let only = claims.iter().map(|&claim| claim.to_owned()).collect();
        let budget = options.budget.for_at_most(TIME_FOR_A_QUESTION);
        let engine = if matches!(options.engine, Engine::Random(_)) { options.engine } else { Engine::Auto };
        let options = Options { only, budget, engine, ..Options::default() };
        let results = check::subject(check::Subject::System(model), &options).into_iter().flat_map(|it| it.results);
        results.filter_map(|result| Some((result.claim, result.verdict.holds()?))).collect()
    };
    let results = &checked.results;
    let names = |holds: bool| {
        Vec::from_iter(results.iter().filter(|it| (it.verdict == Verdict::Holds) == holds).map(|it| it.claim.as_str()))
    };
    // To verify a proof takes no search, and neither does its report.
    let is_verified =
        results.iter().filter_map(|it| it.proof.as_ref()).any(|proof| proof.standing != Standing::Written);
    let inquiry = Inquiry { sources, settings, missed: &names(false), decider: (!is_verified).then_some(&decide) };
    let failed = results.iter().enumerate().filter(|(_, result)| result.verdict == Verdict::Fails);
    let (positions, failures): (Vec<usize>, Vec<_>) =
        failed.filter_map(|(position, result)| Some((position, (&*result.claim, result.trace.as_ref()?)))).unzip();
    let stories = if failures.is_empty() { Vec::new() } else { narrator.tell(model, &failures, &inquiry) };
    let remarks = if is_verified { Vec::new() } else { narrator.remarks(&names(true), &inquiry) };
    for (position, story) in positions.into_iter().zip(stories) {
        story.into_iter().for_each(|story| retell(&mut checked.results[position], &checked.subject, story));
    }
    for (claim, remark) in remarks {
        checked.results.iter_mut().filter(|result| result.claim == claim).for_each(|result| result.add_remark(&remark));
    }
}
