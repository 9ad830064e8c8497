//! STL, as text and as binary.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| rastrum_fuzz::load(b"solid", data));
