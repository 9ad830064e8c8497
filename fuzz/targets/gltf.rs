//! glTF and GLB. The corpus tells the format.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| rastrum_fuzz::load(b"", data));
