//! Renders the results of `check` as JUnit XML, with a test suite for each subject and a test case for each claim.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::joining::{Receipt, SHARD};
use super::{Finding, findings, open_requirements, vacuity_notes};
use crate::check::{Checked, Outcome};
use crate::source::{Diagnostic, Skipped, Sources};

pub(super) const NAME: &str = "downbeat";

/// Builds the test suite of one subject. In a parameter sweep, `label` gives this run's constants; otherwise it is
/// empty. With `strict`, warnings and notes are failures.
pub fn suite(checked: &Checked, sources: &Sources, label: &str, strict: bool) -> TestSuite {
    let file = sources.path(checked.span.file).display();
    let sweep = if label.is_empty() { String::new() } else { format!(" with {label}") };
    let name = format!("{file}: {}{sweep}", checked.subject);
    let mut suite = TestSuite::new(&name);
    let open = open_requirements(checked);
    for Finding { result, outcome, is_warning, headline, details } in findings(checked, sources, strict) {
        // An undecided claim is an error and not a skip, which a CI system would show as a pass. A warning is a skip,
        // since that is the only status which is shown apart and does not fail the build.
        let mut status = match outcome {
            Outcome::AsExpected => TestCaseStatus::success(),
            _ if is_warning => TestCaseStatus::skipped(),
            Outcome::Unexpected => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Outcome::Undecided | Outcome::Bug => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        let label = if result.waiver.is_some() { "waived" } else { "warning" };
        status.set_message(if is_warning { format!("{label}: {headline}") } else { headline });
        status.set_description(details.join("\n"));
        let mut case = TestCase::new(&result.claim, status);
        case.set_classname(&name);
        // A case that passes has no message, so what its verdict rests on goes to its output.
        let conditions = result.conditions().iter().chain(&open).map(|condition| format!("condition: {condition}"));
        let notes = vacuity_notes(checked, result).into_iter().map(|note| format!("note: {note}"));
        let value = result.delay.map(|delay| format!("value: {delay}"));
        let output: Vec<String> = value.into_iter().chain(conditions).chain(notes).collect();
        if !output.is_empty() {
            case.set_system_out(output.join("\n"));
        }
        let place = sources.locate(result.span);
        case.extra.extend([
            ("file".into(), place.path.display().to_string().into()),
            ("line".into(), place.line.to_string().into()),
        ]);
        suite.add_test_case(case);
    }
    suite
}

/// Builds a suite with a skipped case for each file that was not checked. Returns `None` if there are no such files.
pub fn skipped_suite(skipped: &[Skipped]) -> Option<TestSuite> {
    let mut suite = TestSuite::new("skipped files");
    for Skipped { file, reason } in skipped {
        let mut status = TestCaseStatus::skipped();
        status.set_message(reason);
        let mut case = TestCase::new(file.display().to_string(), status);
        case.set_classname("skipped files");
        suite.add_test_case(case);
    }
    (!skipped.is_empty()).then_some(suite)
}

/// Builds a suite without cases that holds a shard's receipt.
pub fn receipt_suite(receipt: &Receipt) -> TestSuite {
    let mut suite = TestSuite::new(SHARD);
    suite.add_property((SHARD, receipt.to_string().as_str()));
    suite
}

/// Renders the XML report. Input errors, if there are any, become the cases of one more suite.
pub fn document(suites: Vec<TestSuite>, errors: &[Diagnostic], sources: &Sources) -> String {
    let mut report = Report::new(NAME);
    let mut error_suite = TestSuite::new("input errors");
    for error in errors {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(&error.message).set_description(super::diagnostics::render(error, sources));
        let place = error.span.map_or(String::new(), |span| format!(" at {}", sources.locate(span)));
        let mut case = TestCase::new(format!("{}{place}", error.code), status);
        case.set_classname("input errors");
        error_suite.add_test_case(case);
    }
    report.add_test_suites(suites.into_iter().chain((!errors.is_empty()).then_some(error_suite)));
    // The writer drops control characters, but not these two, which XML forbids as well.
    report.to_string().expect("memory takes any report").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
