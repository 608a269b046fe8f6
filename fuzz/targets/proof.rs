#![no_main]

use std::sync::LazyLock;

use downbeat::certificate::Certificate;
use downbeat::check::Subject;
use downbeat::load::Spec;

static SPECS: LazyLock<[Spec; 6]> = LazyLock::new(|| {
    ["server", "moodle", "reconfigure", "autoscaler", "monitor", "incidents/hpa_window_flapping"]
        .map(downbeat_fuzz::spec)
});

// The first line names a claim, and the rest is a certificate. All these claims come out as they expect.
libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((name, json)) = text.split_once('\n') else { return };
    let Ok(certificate) = Certificate::from_json(json) else { return };
    for Spec { matches, deployments, models, .. } in &*SPECS {
        let subjects = matches.iter().map(Subject::Match).chain(deployments.iter().map(Subject::Deployment));
        for subject in subjects.chain(models.iter().map(Subject::System)) {
            for question in subject.questions().into_iter().filter(|question| question.name() == name) {
                let accepted = downbeat::verify::verify(question, &certificate, &downbeat_fuzz::within(200).budget);
                assert!(accepted.is_err() || certificate.holds != question.heading().expect_failure, "{name}");
            }
        }
    }
});
