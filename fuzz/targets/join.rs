//! The reports of shards, which are separated by NUL here.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let reports = Vec::from_iter(text.split('\0').map(|report| ("shard".into(), report.to_owned())));
    if let Ok(joined) = downbeat::report::joining::join(&reports) {
        assert_eq!(joined.exit_codes.len(), reports.len());
    }
});
