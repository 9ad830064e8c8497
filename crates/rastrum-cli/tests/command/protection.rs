//! No run replaces a file that an input references, or reaches one that it should not.

use crate::support::*;

const REFERENCED: &str = "a.png: it is one of the inputs, or a file that an input references";

/// Writes `in/a.obj`, whose picture is `in/a.png`, and a texture of that name. The other model decides whether it survives.
#[track_caller]
fn assert_texture_survives(arguments: &str, write_other_model: impl Fn(&TestDirectory)) {
    let directory = TestDirectory::new();
    directory.write("in/a.obj", TRIANGLE_OBJ);
    directory.write_texture("in/a.png", RED);
    let texture = directory.read_bytes("in/a.png");
    write_other_model(&directory);
    directory.assert_error(&format!("render {arguments} --size 8x8"), REFERENCED);
    assert_eq!(directory.read_bytes("in/a.png"), texture);
}

#[test]
fn a_texture_that_is_not_loaded_is_not_replaced() {
    for material in
        ["map_Ks a.png", "disp -bm 2 A.PNG", "refl -type sphere C:\\art\\a.png", "newmtl unused\nmap_Kd a.png"]
    {
        for arguments in ["in -o in", "in/z.obj -o in/a.png", "in/z.obj -o out/ --report in/a.png"] {
            assert_texture_survives(arguments, |directory| directory.write_model("in/z", material));
        }
    }
}

#[test]
fn a_texture_of_a_model_that_fails_or_is_skipped_is_not_replaced() {
    let models = [
        ("in/z.obj", format!("v 0 0\nmtllib z.mtl\n{TRIANGLE_OBJ}")),
        ("in/z.gltf", r#"{"asset": {"version": "2.0"}, "images": [{"uri": "%61.png"}], "nodes": [{"#.to_owned()),
        ("in/z.gltf", sliding().replacen('{', r#"{"images": [{"uri" : "a.png"}],"#, 1)),
        ("in/z.ply", "ply\nformat ascii 1.0\nelement vertex many\ncomment TextureFile a.png\nend_header\n".to_owned()),
        ("in/z.dae", "<?xml version='1.0'?><COLLADA><init_from>./a.png</init_from></COLLADA>".to_owned()),
        ("in/z.toml", "version = 1\n[[object]]\nshape = 'cube'\nmaterial = { texture = 'a.png' }\nfog =".to_owned()),
    ];
    for (name, text) in models {
        assert_texture_survives("in -o in", |directory| {
            directory.write("in/z.mtl", "newmtl it\nmap_Kd a.png");
            directory.write(name, &text);
        });
    }
}

#[test]
fn a_texture_of_a_scene_files_model_or_outside_the_models_directory_is_not_replaced() {
    assert_texture_survives("in/scene.toml -o in/a.png", |directory| {
        directory.write_model("in/z", "map_Ks a.png");
        directory.write("in/scene.toml", "version = 1\n[[object]]\nmodel = 'z.obj'");
    });
    assert_texture_survives("other/z.obj -o in/a.png", |directory| {
        directory.write_model("other/z", "map_Kd ../in/a.png")
    });
}

#[test]
fn images_beside_a_model_whose_references_cannot_be_read_are_not_replaced() {
    let directory = TestDirectory::new();
    directory.write("in/a.obj", TRIANGLE_OBJ);
    directory.write_model("in/z", "map_Kd a.png");
    directory.write_texture("in/a.png", RED);
    let texture = directory.read_bytes("in/a.png");
    for option in ["--limit file-bytes=50", "--no-external-files"] {
        directory.assert_error(&format!("render in -o in --size 8x8 {option}"), "whose references could not be read");
        assert_eq!(directory.read_bytes("in/a.png"), texture);
    }
}

#[test]
fn earlier_pictures_beside_the_models_are_replaced() {
    let directory = TestDirectory::new();
    directory.write_model("in/a", "map_Kd wood.png");
    directory.write_texture("in/wood.png", RED);
    directory.write("in/README.md", "![](a.png)");
    for side in [4, 8] {
        directory.succeed(&format!("render in -o in --size {side}x{side} --report in/report.json"));
        assert_eq!(image::open(directory.path("in/a.png")).unwrap().width(), side);
    }
}

#[test]
fn a_new_picture_does_not_become_a_later_inputs_missing_texture() {
    let directory = TestDirectory::new();
    directory.write("in/a.obj", TRIANGLE_OBJ);
    directory.write_model("in/z", "map_Kd a.png");
    directory.succeed("render in -o in --size 8x8 --threads 1 --report report.json");
    assert_eq!(directory.json("report.json")["inputs"][1]["warnings"], json!(["texture \"a.png\" is missing"]));
    assert!(directory.path("in/a.png").is_file());
}

#[test]
#[cfg(unix)]
fn a_derived_output_is_not_written_through_a_link() {
    let directory = TestDirectory::new();
    directory.write("up/m.obj", TRIANGLE_OBJ);
    directory.write("up/deep/n.obj", TRIANGLE_OBJ);
    directory.write("private/victim.txt", "precious");
    for link in ["up/m.png", "up/m_0000.png", "up/color_0000.png"] {
        directory.create_link(link, "../private/victim.txt");
    }
    directory.create_link("out/deep", "../private");
    directory.succeed("dataset up/m.obj -o views --views 1 --size 8x8");
    std::fs::remove_dir_all(directory.path("views/m")).unwrap();
    directory.create_link("views/m", "../private");
    for arguments in [
        "render up -o up",
        "render up -o out",
        "render up/m.obj -o up/m.png --turntable --frames 2",
        "bench up/m.obj --rounds 1 --save up",
        "dataset up/m.obj -o views --views 1",
    ] {
        directory.assert_error(&format!("{arguments} --size 8x8"), "is a symbolic link");
        assert_eq!(directory.read_tree("private"), [("victim.txt".to_owned(), b"precious".to_vec())].into());
    }
}

#[test]
#[cfg(unix)]
fn an_output_that_the_user_names_is_written_through_a_link() {
    let directory = TestDirectory::new();
    directory.write("real.png", "");
    directory.create_link("link.png", "real.png");
    directory.succeed("render cubes.toml -o link.png --size 8x8");
    assert!(directory.path("link.png").is_symlink() && directory.read_bytes("real.png").starts_with(b"\x89PNG"));
}

#[test]
fn only_a_toml_file_is_a_scene_file() {
    let directory = TestDirectory::new();
    directory.write("private.obj", TRIANGLE_OBJ);
    for name in ["b.stl", "b", "b.TOML"] {
        directory.write(name, "version = 1\n[[object]]\nmodel = 'private.obj'");
    }
    directory.fail("render b.stl -o b.png", 1, "must end in .toml");
    directory.fail("render b -o b.png", 1, "must end in .toml");
    directory.succeed("render b.TOML -o b.png --size 8x8");
}

#[test]
fn no_external_files_opens_only_the_input() {
    let directory = TestDirectory::new();
    directory.write_model("m", "Kd 1 0 0");
    directory.write("scene.toml", "version = 1\n[[object]]\nmodel = 'm.obj'");
    let facts: Value = serde_json::from_str(&directory.succeed("info m.obj --json --no-external-files")).unwrap();
    assert_eq!(
        facts["warnings"],
        json!(["material file \"m.mtl\" is not opened, because external files are disabled"])
    );
    directory.fail("render scene.toml -o a.png --no-external-files", 1, "external files are disabled");
}

#[test]
fn a_file_with_nothing_to_draw_is_an_error_except_for_info() {
    let directory = TestDirectory::new();
    directory.write("empty.gltf", r#"{"asset": {"version": "2.0"}, "nodes": [{}]}"#);
    directory.fail("render empty.gltf -o a.png", 1, "empty.gltf: the file has nothing to draw");
    assert!(directory.succeed("info empty.gltf").contains("triangles   0"));
    directory.write("shrunk.gltf", &sliding().replace(r#""name":"sail""#, r#""scale":[0,0,0]"#));
    directory.fail("render shrunk.gltf -o a.png", 1, "nothing to draw in this pose");
}
