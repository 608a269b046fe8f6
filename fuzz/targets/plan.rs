#![no_main]

use std::sync::{Arc, LazyLock};

use downbeat::check::{self, Outcome};
use downbeat::load::{self, Spec};
use downbeat::protocol::Deployment;
use downbeat::protocol::completion::{Heading, complete};
use downbeat::protocol::topology::{Plan, Topology};
use downbeat::report::diagnostics;
use downbeat::source::Sources;
use downbeat::validate;

static MOODLE: LazyLock<Spec> = LazyLock::new(|| downbeat_fuzz::spec("moodle"));

// Plans, saved traces and logs.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (file, mut sources) = (tempfile::NamedTempFile::new().unwrap(), Sources::default());
    let topology = &MOODLE.deployments[0].topology;
    std::fs::write(&file, bytes).unwrap();
    for recording in load::load_traces(file.path()).unwrap_or_default() {
        MOODLE.models.iter().for_each(|model| _ = downbeat::simulate::rerun(model, &recording));
    }
    let options = validate::Options { max_states: 100, ..Default::default() };
    MOODLE.models.iter().for_each(|model| _ = validate::log(model, file.path(), bytes, &options));
    match load::load_plan(file.path(), topology, &mut sources) {
        Err(errors) => errors.iter().take(3).for_each(|error| _ = diagnostics::render(error, &sources)),
        Ok(steps) => {
            let plan = Plan::new("plan".into(), steps[0].span, Ok(topology.initial()), steps);
            let topology = Topology { plans: vec![complete(topology, plan, Heading::Up)], ..(**topology).clone() };
            let deployment = Deployment { has_built_in_claims: false, ..Deployment::new(Arc::new(topology)) };
            let checked = check::deployment(&deployment, &downbeat_fuzz::within(100)).unwrap();
            assert_ne!(checked.results[0].outcome(), Outcome::Bug);
        }
    }
});
