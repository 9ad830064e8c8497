//! MTL, which is only ever read beside an OBJ file.

#![no_main]

use std::fs::write;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    write(path("a.obj"), "mtllib a.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n").unwrap();
    write(path("a.mtl"), [b"newmtl a\n", data].concat()).unwrap();
    write(path("a.tga"), [0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 32, 8, 9, 9, 9, 99]).unwrap();
    rastrum_import::Model::load(path("a.obj"), &rastrum_fuzz::options()).unwrap();
});
