//! Tells the verdicts on a model that was built from another format in the terms of that file.

use hashbrown::HashMap;

use super::{Deferred, Settings};
use crate::model::{Model, Picture, Severity, Trace};
use crate::protocol::Finding;
use crate::source::Sources;

/// What the failure of a claim means to someone who has never seen the model.
pub struct Story {
    /// The sentence that follows the subject's name, and the line to change.
    pub headline: Finding,
    /// The lines that cause it, the main one first.
    pub causes: Vec<Finding>,
    /// An edit that has been checked to cure it.
    pub advice: Option<Finding>,
    /// A picture of each state of the counterexample, or none.
    pub pictures: Vec<Picture>,
}

/// Knows the file that a subject was built from.
pub trait Narrator {
    /// Tells of each claim that fails, given its name and its counterexample.
    fn tell(&mut self, model: &Model, failures: &[(&str, &Trace)], inquiry: &Inquiry) -> Vec<Option<Story>>;

    /// Returns what is to be said beside some of the claims that hold.
    fn remarks(&mut self, _passed: &[&str], _inquiry: &Inquiry) -> Vec<(&'static str, String)> {
        Vec::new()
    }
}

/// A function that decides some claims of a model, and gives the verdicts that it reaches.
pub type Decider<'a> = &'a dyn Fn(&Model, &[&str]) -> HashMap<String, bool>;

/// Lets a [`Narrator`] have other models checked, such as that of an edited file.
pub struct Inquiry<'a> {
    /// The sources with which the subject's file was read.
    pub sources: &'a Sources,
    /// The settings with which it was read.
    pub settings: &'a Settings,
    /// The subject's claims that were decided or tried, and do not hold.
    pub missed: &'a [&'a str],
    /// It is `None` where stored proofs are verified, which takes no search.
    pub decider: Option<Decider<'a>>,
}

impl Inquiry<'_> {
    /// Returns whether each of these claims holds. One that is not decided is left out.
    pub fn verdicts(&self, model: &Model, claims: &[&str]) -> HashMap<String, bool> {
        self.decider.map(|decide| decide(model, claims)).unwrap_or_default()
    }
}

/// A story that is written before it is known whether the claim fails. A reader may draft it with other remedies `R`.
pub(crate) struct Draft<R = Remedy> {
    pub claim: &'static str,
    pub headline: Finding,
    /// The edits that may cure it. The first one that does is advised.
    pub remedies: Vec<R>,
}

/// An edit to the user's file.
pub(crate) struct Remedy {
    pub advice: String,
    /// The subject as it is after the edit.
    pub edited: Deferred,
}

impl<R> Draft<R> {
    /// Converts the remedies, and drops those that give `None`.
    pub fn with_remedies<T>(self, convert: impl FnMut(R) -> Option<T>) -> Draft<T> {
        Draft {
            claim: self.claim,
            headline: self.headline,
            remedies: self.remedies.into_iter().filter_map(convert).collect(),
        }
    }
}

impl Remedy {
    /// Returns the advice if the claim holds after the edit, and so does each error that has not failed.
    fn checked(self, claim: &str, failures: &[(&str, &Trace)], inquiry: &Inquiry) -> Option<String> {
        let headings = self.edited.outline.claims.clone()?;
        let has_failed = |name: &str| failures.iter().any(|&(failed, _)| failed == name);
        let kept =
            headings.iter().filter(|it| it.name == claim || (it.severity == Severity::Error && !has_failed(&it.name)));
        let kept = Vec::from_iter(kept.map(|heading| heading.name.as_str()));
        let spec = self.edited.lower(inquiry.sources, inquiry.settings).ok()?;
        let verdicts = inquiry.verdicts(spec.models.first()?, &kept);
        kept.iter().all(|claim| verdicts.get(*claim) == Some(&true)).then_some(self.advice)
    }
}

impl Narrator for Vec<Draft> {
    fn tell(&mut self, _: &Model, failures: &[(&str, &Trace)], inquiry: &Inquiry) -> Vec<Option<Story>> {
        let tell = |&(claim, _): &(&str, &Trace)| {
            let Draft { headline, remedies, .. } = self.swap_remove(self.iter().position(|it| it.claim == claim)?);
            let mut remedies = remedies.into_iter().filter(|_| inquiry.decider.is_some());
            let advice = remedies.find_map(|remedy| remedy.checked(claim, failures, inquiry));
            let advice = advice.map(|text| Finding { text, span: headline.span });
            Some(Story { headline, causes: Vec::new(), advice, pictures: Vec::new() })
        };
        failures.iter().map(tell).collect()
    }
}
