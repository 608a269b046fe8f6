//! Manifests, Compose and TOSCA, which are told apart by their text, and the waivers in their comments.

#![no_main]

use downbeat::load::{Batch, Exclusions, Settings};
use downbeat::report::diagnostics;
use downbeat::run::waivers::Waivers;
use downbeat::source::Sources;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut sources = Sources::default();
    let mut settings = Settings::default();
    settings.budget = downbeat_fuzz::within(200).budget;
    let read = Batch::new(&["-".into()], &[], &Exclusions::default(), bytes).read(&settings, &mut sources);
    let mut errors = [read.errors.concat(), Waivers::default().read_comments(&sources)].concat();
    errors.extend(read.units.into_iter().filter_map(|(_, unit)| unit.lower(&sources, &settings).err()).flatten());
    errors.iter().take(3).for_each(|error| _ = diagnostics::render(error, &sources));
});
