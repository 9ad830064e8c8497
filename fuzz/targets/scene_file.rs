//! Scene files.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| rastrum_fuzz::load(b"version = 1\n", data));
