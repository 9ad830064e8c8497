//! OBJ.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| rastrum_fuzz::load(b"v 0 0 0\n", data));
