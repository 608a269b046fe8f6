//! An outline is made without lowering, and has to name what lowering then gives.

use std::path::PathBuf;

use downbeat::check::Subject;
use downbeat::load::{Batch, Exclusions, Settings};
use downbeat::model::{Outline, SubjectKind};
use downbeat::source::Sources;

fn headings(outline: &Outline) -> Vec<String> {
    let claims = outline.claims.iter().flatten();
    // A topology is outlined with `in_range`, which it may turn out not to need.
    let certain = claims.filter(|claim| outline.kind != SubjectKind::Topology || claim.name != "in_range");
    let mut headings: Vec<String> =
        certain.map(|claim| format!("{} {} {}", claim.name, claim.expect_failure, claim.severity)).collect();
    headings.sort();
    headings
}

#[test]
fn outlines_name_the_claims_that_lowering_gives() {
    let folder = tempfile::tempdir().unwrap();
    let smv = r#"MODULE cell VAR x: boolean; SPEC x INVARSPEC NAME set := x INVARSPEC NAME "set" := x
        MODULE main VAR a: cell; "b 1": cell; LTLSPEC G a.x"#;
    std::fs::write(folder.path().join("m.smv"), smv).unwrap();
    let compose = "services: {a: {image: a, restart: always}}";
    std::fs::write(folder.path().join("compose.yaml"), compose).unwrap();
    let root = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
    let paths = [root.join("specs"), root.join("tests/specs"), root.join("examples/health.orch"), folder.path().into()];
    let mut settings = Settings::default();
    settings.wants_claim_names = true;
    // Compose's warnings are all outlined, but one that holds is listed only if it is named.
    settings.named_claims = ["wait_succeeds", "stays_connected", "can_connect", "whole_project"].map(Into::into).into();
    let mut sources = Sources::default();
    let read = Batch::new(&paths, &[], &Exclusions::default(), std::io::empty()).read(&settings, &mut sources);
    assert!(read.is_whole());
    let mut compared = 0;
    for deferred in read.units.into_iter().flat_map(|(_, unit)| unit.deferred) {
        let outline = deferred.outline.clone();
        let spec = deferred.lower(&sources, &settings).unwrap();
        let subject = spec.models.first().map(Subject::System).or(spec.deployments.first().map(Subject::Deployment));
        let lowered = subject.unwrap().outline();
        assert_eq!(
            (&outline.name, outline.kind, headings(&outline)),
            (&lowered.name, lowered.kind, headings(&lowered))
        );
        compared += 1;
    }
    assert!(compared > 30);
}
