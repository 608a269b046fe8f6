//! Results as JUnit XML: a suite for each subject, and a case for each claim.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Finding, findings};
use crate::check::{Checked, Outcome};
use crate::source::{Diagnostic, Sources};

/// `label` tells it from others in a sweep. With `strict`, notes are failures.
pub fn suite(checked: &Checked, sources: &Sources, label: &str, strict: bool) -> TestSuite {
    let (file, subject) = (sources.path(checked.span.file).display(), &checked.subject);
    let name = if label.is_empty() { format!("{file}: {subject}") } else { format!("{file}: {subject} with {label}") };
    let mut suite = TestSuite::new(&name);
    for Finding { result, outcome, headline, details } in findings(checked, sources, strict) {
        // An undecided claim is an error and not a skip, which a CI system would show as a pass.
        let mut status = match outcome {
            Outcome::AsExpected => TestCaseStatus::success(),
            Outcome::Unexpected => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Outcome::Undecided | Outcome::Bug => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        status.set_message(headline).set_description(details.join("\n"));
        let (mut case, place) = (TestCase::new(&result.claim, status), sources.locate(result.span));
        case.set_classname(&name);
        case.extra.extend([
            ("file".into(), place.path.display().to_string().into()),
            ("line".into(), place.line.to_string().into()),
        ]);
        suite.add_test_case(case);
    }
    suite
}

pub fn document(suites: Vec<TestSuite>, errors: &[Diagnostic], sources: &Sources) -> String {
    let (mut report, mut inputs) = (Report::new("downbeat"), TestSuite::new("input errors"));
    for error in errors {
        let (mut status, place) =
            (TestCaseStatus::non_success(NonSuccessKind::Error), error.span.map(|span| sources.locate(span)));
        status.set_message(&error.message).set_description(super::diagnostics::render(error, sources));
        let mut case =
            TestCase::new(place.map_or(error.code.to_string(), |place| format!("{} at {place}", error.code)), status);
        case.set_classname("input errors");
        inputs.add_test_case(case);
    }
    report.add_test_suites(suites.into_iter().chain((!errors.is_empty()).then_some(inputs)));
    report.to_string().expect("memory takes any report")
}
