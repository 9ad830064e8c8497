//! Many inputs at once.

use crate::support::*;

#[test]
fn a_bad_file_does_not_stop_the_rest() {
    let directory = TestDirectory::new();
    ["in/a.obj", "in/deep/a.OBJ", "in/.hidden.obj"].into_iter().for_each(|name| directory.write(name, TRIANGLE_OBJ));
    directory.write("in/broken.stl", "solid\nfacet");
    directory.write("in/notes.txt", "");
    let output = directory.run("render in -o out --size 8x8 --format jpg --depth depth.npy --report report.json");
    assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stdout).contains("rendered 2 of 3"));
    assert!(["out/a.jpg", "out/deep/a.jpg", "out/a.depth.npy"].iter().all(|name| directory.path(name).is_file()));
    let report = directory.json("report.json");
    assert_eq!((&report["failed"], &report["inputs"][1]["input"]), (&json!(1), &json!("in/broken.stl")));
    assert!(
        report["inputs"][1]["error"].as_str().unwrap().contains("truncated") && report["inputs"][0]["error"].is_null()
    );
}

#[test]
fn inputs_with_one_stem_get_different_names() {
    let directory = TestDirectory::new();
    ["a.obj", "A.ply", "x/b#1.obj", "y/b#1.obj"].into_iter().for_each(|name| directory.write(name, TRIANGLE_OBJ));
    directory.succeed("render a.obj A.ply x/b#1.obj y/b#1.obj cubes.toml -o out --size 8x8");
    for name in ["A.ply.png", "a.obj.png", "x/b#1.png", "y/b#1.png", "cubes.png"] {
        assert!(directory.path(&format!("out/{name}")).is_file(), "{name}");
    }
    directory.fail("render x -o out --size 8x8 --report out/b#1.png", 1, "two outputs");
    directory.fail("render a.obj A.ply -o one.png", 2, "need a folder");
}

#[test]
fn one_inputs_picture_never_replaces_anothers_texture() {
    let directory = TestDirectory::new();
    directory.write("in/a.obj", TRIANGLE_OBJ);
    directory.write("in/z.obj", &format!("mtllib z.mtl\nusemtl it\n{TRIANGLE_OBJ}"));
    directory.write("in/z.mtl", "newmtl it\nmap_Kd a.png");
    directory.succeed("render cubes.toml -o in/a.png --size 4x4");
    let output = directory.run("render in -o in --size 8x8 --threads 1");
    assert!(String::from_utf8_lossy(&output.stderr).contains("a.png: it is one of the inputs"));
    assert_eq!(["in/a.png", "in/z.png"].map(|name| image::open(directory.path(name)).unwrap().width()), [4, 8]);
}
