//! The library's way in.

use std::time::Duration;

use downbeat::Check;
use downbeat::check::{Engine, Outcome, SubjectKind, Verdict};
use downbeat::source::Code;

const MIXED: &str = "const N = 1
protocol P { initial state Off  goal state On  Start: Off -> On  Stop: On -> Off }
exact match same: P for P
topology T { node a: P }
system S { final when true  invariant small: N < 2 }";

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("mixed.orch"), MIXED).unwrap();
    std::fs::write(folder.path().join("Chart.yaml"), "apiVersion: v2\nname: web").unwrap();
    folder
}

#[test]
fn a_check_has_every_kind_of_subject_and_what_was_skipped() {
    let folder = folder();
    let report = Check::new(folder.path()).run().unwrap();
    let kinds: Vec<SubjectKind> = report.subjects.iter().map(|subject| subject.kind).collect();
    assert_eq!(kinds, [SubjectKind::Protocol, SubjectKind::Topology, SubjectKind::System]);
    assert_eq!((report.outcome(), report.claims().count(), report.skipped.len()), (Outcome::AsExpected, 8, 1));
    assert!(report.subjects.iter().all(|subject| subject.time > Duration::ZERO));

    let report = Check::new(folder.path()).set("N", 2).only("small").run().unwrap();
    assert_eq!((report.outcome(), report.subjects.len()), (Outcome::Unexpected, 1));
    assert!(report.to_string().contains("\n  FAIL  small fails\n"), "{report}");

    let report = Check::new(folder.path().join("mixed.orch")).time_limit(Duration::ZERO).run().unwrap();
    assert!(report.outcome() == Outcome::Undecided && report.claims().all(|claim| claim.verdict == Verdict::Unknown));
}

#[test]
fn only_the_strict_outcome_counts_a_vacuous_claim() {
    let folder = tempfile::tempdir().unwrap();
    let spec = "system S { var x: bool = false  final when true  invariant empty: x -> false }";
    std::fs::write(folder.path().join("s.orch"), spec).unwrap();
    let report = Check::new(folder.path()).run().unwrap();
    assert_eq!((report.outcome(), report.strict_outcome()), (Outcome::AsExpected, Outcome::Unexpected));
}

#[test]
fn every_mistake_is_an_error_that_the_question_mark_takes() {
    let folder = folder();
    let check = Check::new(folder.path());
    for (mistaken, code, cause) in [
        (check.clone().set("M", 1), Code::Usage, "no constant `M`"),
        (check.clone().only("smal"), Code::Usage, "did you mean `small`?"),
        (check.clone().exclude("*.orch"), Code::Usage, "there is no spec"),
        (check.clone().path("gone.orch"), Code::Unreadable, "gone.orch"),
    ] {
        let error = mistaken.run().unwrap_err();
        assert_eq!(error.diagnostics()[0].code, code);
        let boxed: Box<dyn std::error::Error + Send + Sync> = error.into();
        assert!(boxed.to_string().contains(cause), "{boxed}");
    }
}

#[test]
fn results_say_how_much_work_was_done_and_how_deep() {
    let folder = tempfile::tempdir().unwrap();
    let spec = "const N = 1  system S { var x: 0..N = 0  action up when x < N { x := x + 1 }  final when x == N }";
    std::fs::write(folder.path().join("s.orch"), spec).unwrap();
    let effort =
        |engine, top: usize| Check::new(folder.path()).engine(engine).set("N", top).run().unwrap().subjects[0].effort;
    assert_eq!([0, 1, 70].map(|top| effort(Engine::Explicit, top).depth), [Some(0), Some(1), Some(70)]);
    for engine in [Engine::Explicit, Engine::Symbolic] {
        assert!(effort(engine, 700) == effort(engine, 700) && effort(engine, 700).work > effort(engine, 7).work);
    }
}
