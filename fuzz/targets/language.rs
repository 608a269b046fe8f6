#![no_main]

use downbeat::load::{self, Settings};
use downbeat::source::Sources;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // No file of the machine is read.
    if text.matches("import").count() > text.matches("import \"std:").count() {
        return;
    }
    downbeat_fuzz::read("spec.orch", text);
    let (mut sources, mut settings) = (Sources::default(), Settings::default());
    let file = sources.add("spec.orch", text.into());
    if let Ok(formatted) = load::format(file, text) {
        assert!(text.split_whitespace().flat_map(str::chars).eq(formatted.split_whitespace().flat_map(str::chars)));
        assert_eq!(load::format(file, &formatted).unwrap(), formatted);
    }
    if text.len() % 4 == 1 {
        settings.wants_mentions = true;
        let symbols = load::analyze(file, &settings, &mut sources).symbols;
        let after_dots = text.match_indices('.').map(|(offset, _)| offset + 1).take(8);
        for offset in after_dots.chain([text.floor_char_boundary(text.len() * 2 / 3)]) {
            load::completion::at(&symbols, file, text, offset);
        }
    }
});
