#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| whichone_fuzz::run("a.rules", text));
