//! Compiles the built-in WGSL to Rust.

use std::path::PathBuf;
use std::{env, fs};

#[path = "src/sources.rs"]
mod sources;

fn main() {
    println!("cargo::rerun-if-changed=wgsl");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    // Where nearly every processor has vector instructions, scalar kernels would only double this crate's build time.
    let compiles_scalar_kernels =
        !env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|name| name == "x86_64" || name == "aarch64");
    for (name, source) in
        [("built-in", sources::BUILT_IN), ("effects", sources::EFFECTS), ("overlays", sources::OVERLAYS)]
    {
        let module = rastrum_shaderc::compile(name, source, sources::LIBRARY).unwrap_or_else(|error| {
            panic!("{error}\n{}", source.lines().nth(error.line - 1).unwrap_or_default());
        });
        fs::write(out.join(format!("{name}.rs")), rastrum_shaderc::to_rust(&module, compiles_scalar_kernels))
            .expect("OUT_DIR is writable");
    }
}
