//! What the targets share.

use std::time::Duration;

use downbeat::budget::Budget;
use downbeat::check::{self, Engine, Options, Outcome};
use downbeat::load::{self, Settings, Spec};
use downbeat::report::{diagnostics, text};
use downbeat::source::Sources;

pub fn within(milliseconds: u64) -> Options {
    Options { budget: Budget::new(Some(Duration::from_millis(milliseconds)), Some(1 << 30)), ..Options::default() }
}

/// Reading may not panic. One text in eight is also checked, and no two of our checks may disagree on it.
pub fn read(name: &str, text: &str) {
    let mut sources = Sources::default();
    match load::load_text(name.as_ref(), text.into(), &Settings::default(), &mut sources) {
        Err(errors) => errors.iter().take(3).for_each(|error| _ = diagnostics::render(error, &sources)),
        Ok(spec) if text.len().is_multiple_of(8) => {
            let options = Options { engine: Engine::Explicit, both_engines: true, ..within(30) };
            for checked in spec.models.iter().flat_map(|model| check::system(model, &options)) {
                let report = text::verdicts(&checked, &sources, text::Detail::All);
                assert!(checked.results.iter().all(|result| result.outcome() != Outcome::Bug), "{report}");
            }
        }
        Ok(_) => {}
    }
}

/// One of the project's own.
pub fn spec(name: &str) -> Spec {
    let path = format!("{}/../specs/{name}.orch", env!("CARGO_MANIFEST_DIR"));
    load::load(path.as_ref(), &Settings::default(), &mut Sources::default()).unwrap()
}
