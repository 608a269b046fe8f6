//! The library in use: finds the highest scale-in threshold at which `specs/autoscaler.orch` does not flap.

use std::path::Path;

use downbeat::check::{self, Options, Verdict};
use downbeat::load::{self, Settings};
use downbeat::report::{diagnostics, text};
use downbeat::source::Sources;

fn main() -> Result<(), String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("specs/autoscaler.orch");
    let options = Options { only: vec!["never_flaps".into()], ..Options::default() };
    for low in 1..=80 {
        let (settings, mut sources) = (Settings::new([("LOW".into(), low.to_string())]), Sources::default());
        let spec =
            load::load(&path, &settings, &mut sources).map_err(|errors| diagnostics::render(&errors[0], &sources))?;
        let checked = check::system(&spec.models[0], &options).map_err(|error| error.message)?;
        if checked.results.iter().any(|result| result.verdict != Verdict::Holds) {
            println!("It settles up to LOW = {}. At {low}:", low - 1);
            anstream::print!("{}", text::verdicts(&checked, &sources, text::Detail::All));
            return Ok(());
        }
    }
    println!("It settles at every threshold.");
    Ok(())
}
