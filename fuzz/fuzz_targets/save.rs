#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| repnet_fuzz::save::run(input));
