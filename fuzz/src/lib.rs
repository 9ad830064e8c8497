//! What the fuzz targets share.

use rastrum_import::{Limits, LoadOptions, Model};

/// One thread, and texture limits that keep an honest large image under the fuzzer's own memory limit.
pub fn options() -> LoadOptions {
    let limits = Limits { texture_bytes: 64 << 20, ..Limits::default() };
    LoadOptions { threads: 1.try_into().ok(), limits, ..LoadOptions::default() }
}

/// Loads `data` after a start that tells its format, then poses and measures what it got.
pub fn load(start: &[u8], data: &[u8]) {
    if let Ok(mut model) = Model::from_bytes("fuzz.toml", &[start, data].concat(), &options()) {
        model.scene.animate(0..model.scene.animations.len(), 0.5);
        model.scene.bounds();
    }
}
