#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| downbeat_fuzz::read("model.smv", text));
