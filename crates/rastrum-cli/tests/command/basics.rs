//! One input, one picture.

use crate::support::*;

#[test]
fn camera_options_place_the_camera() {
    let directory = TestDirectory::new();
    for (options, wanted) in [
        ("--orbit 0,0", BLUE),
        ("--orbit 90,0 --ortho", GREEN),
        ("--orbit -90,0", RED),
        ("--orbit 0,90 --up z", BLUE),
        ("--eye -4,0,0 --target -1,0,0", RED),
        ("--eye 0,0,2 --fov 20", BLUE),
    ] {
        assert_eq!(directory.picture(&format!("cubes.toml {options}"))[(20, 10)].0, wanted, "{options}");
    }
}

#[test]
fn a_scene_file_uses_its_own_cameras_unless_told_otherwise() {
    let directory = TestDirectory::new();
    let probe = |options: &str| {
        [(0, 0), (10, 10), (39, 0), (30, 10)].map(|at| directory.picture(&format!("stack.toml{options}"))[at].0)
    };
    assert_eq!(probe(""), [[255; 4], BLUE, [0, 0, 0, 255], GREEN]);
    assert_eq!(probe(" --camera side"), [[0; 4], [0; 4], [0, 0, 0, 255], GREEN]);
    assert_eq!(probe(" --camera 0 --background red"), [RED, BLUE, RED, RED]);
    assert_eq!(probe(" --orbit 0,0")[0], [0; 4]);
}

#[test]
fn the_background_is_transparent_or_for_jpeg_white() {
    let directory = TestDirectory::new();
    assert_eq!(directory.picture("cubes.toml")[(0, 0)].0, [0; 4]);
    assert_eq!(directory.picture("cubes.toml --background #204060")[(0, 0)].0, [32, 64, 96, 255]);
    directory.succeed("render cubes.toml -o out.JPG --size 64x32");
    assert_eq!(image::open(directory.path("out.JPG")).unwrap().into_rgb8()[(0, 0)].0, [255; 3]);
}

#[test]
fn depth_ids_and_normals_are_written_as_numpy_arrays() {
    let directory = TestDirectory::new();
    directory
        .succeed("render cubes.toml --eye 0,0,5 --target 0,0,0 --size 5x3 --depth d.npy --ids i.npy --normals n.npy");
    let [depth, ids, normals] = ["d.npy", "i.npy", "n.npy"].map(|name| directory.array(name));
    assert_eq!(depth.0, "{'descr': '<f4', 'fortran_order': False, 'shape': (3, 5), }");
    assert!(ids.0.contains("<u4") && normals.0.contains("(3, 5, 3)"));
    assert!((f32::from_le_bytes(depth.1[7]) - 4.2).abs() < 1e-5 && f32::from_le_bytes(depth.1[0]) == f32::INFINITY);
    assert_eq!([ids.1[7], ids.1[0]].map(u32::from_le_bytes), [3, 0]);
    assert!((f32::from_le_bytes(normals.1[23]) - 1.0).abs() < 1e-5);
}

#[test]
fn info_gives_facts_as_json_and_as_harmless_text() {
    let directory = TestDirectory::new();
    let facts: Value = serde_json::from_str(&directory.succeed("info stack.toml --json")).unwrap();
    assert_eq!((&facts["triangles"], &facts["bounds"]["max"]), (&json!(36), &json!([0.8, 0.5, 0.8])));
    assert_eq!(
        (&facts["objects"][0]["name"], &facts["cameras"][1]["name"]),
        (&json!("middle\u{1b}[31m"), &json!("side"))
    );
    let text = directory.succeed("info stack.toml");
    assert!(
        text.contains("triangles   36") && text.contains("middle\\u{1b}[31m") && !text.contains('\u{1b}'),
        "{text}"
    );
}

#[test]
fn bench_times_each_camera_or_an_orbit_and_saves_the_last_round() {
    let directory = TestDirectory::new();
    for (input, cameras) in [("cubes.toml", 8), ("stack.toml", 2)] {
        let report = directory
            .succeed(&format!("bench {input} --size 16x16 --rounds 3 --json --outputs color,ids --save images"));
        let report: Value = serde_json::from_str(&report).unwrap();
        assert_eq!((&report["cameras"], report["round_ms"].as_array().unwrap().len()), (&json!(cameras), 3));
    }
    assert_eq!(image::open(directory.path("images/color_0001.png")).unwrap().into_rgba8()[(8, 8)].0, GREEN);
    assert_eq!(u32::from_le_bytes(directory.array("images/ids_0000.npy").1[8 * 16 + 8]), 3);
}

#[test]
fn a_failure_gives_status_1_names_the_file_and_writes_nothing() {
    let directory = TestDirectory::new();
    directory.write("cut.glb", "glTF");
    directory.write("bad.wgsl", "@fragment fn forward() {\n  oops\n}");
    directory.write("shaded.toml", "version = 1\n[[object]]\nshape = 'cube'\nmaterial = { shader = 'bad.wgsl' }");
    directory.fail("render absent.glb -o out.png", 1, "absent.glb: it cannot be read");
    directory.fail("render cut.glb -o out.png", 1, "cut.glb: the file is truncated");
    directory.fail("info cut.glb --json", 1, "cut.glb");
    directory.fail("render shaded.toml -o out.png", 1, "bad.wgsl:3:1");
    directory.fail("render stack.toml -o out.png --camera back", 1, "the file has 0 \"front\", 1 \"side\"");
    directory.fail("render cubes.toml -o out.png --size 20000x10", 1, "16384");
    directory.fail("render cubes.toml -o out.png --size 8x8 --depth nowhere/d.npy", 1, "nowhere/d.npy");
    directory.fail("render cubes.toml --size 8x8 --ids a.npy --depth ./a.npy", 1, "two outputs");
}

#[test]
fn an_output_never_replaces_an_input() {
    let directory = TestDirectory::new();
    directory.picture("cubes.toml");
    let before = std::fs::read(directory.path("out.png")).unwrap();
    directory.write("uses.toml", "version = 1\n[[object]]\nshape = 'cube'\nmaterial = { texture = 'out.png' }");
    directory.fail("render uses.toml -o ./out.png --size 8x8", 1, "one of the inputs");
    assert_eq!(std::fs::read(directory.path("out.png")).unwrap(), before);
}

#[test]
fn wrong_usage_gives_status_2() {
    let directory = TestDirectory::new();
    for (options, wanted) in [
        ("--size 100", "WIDTHxHEIGHT"),
        ("--msaa 2", "1 or 4"),
        ("--eye 1,2", "3 numbers"),
        ("--fov 180", "less than 180"),
        ("--background nope", "CSS colour"),
        ("--orbit 0,0 --camera 0", "cannot be used with"),
        ("--depth d.txt", ".npy"),
    ] {
        directory.fail(&format!("render cubes.toml -o out.png {options}"), 2, wanted);
    }
}

#[cfg(all(feature = "gpu", target_os = "linux"))]
#[test]
fn with_no_adapter_gpu_is_an_error_and_auto_uses_the_cpu() {
    let directory = TestDirectory::new();
    let without_drivers = |backend: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rastrum"));
        command.args(["bench", "cubes.toml", "--size", "8x8", "--backend", backend]).current_dir(&directory.0);
        command
            .envs(["VK_ICD_FILENAMES", "VK_DRIVER_FILES"].map(|name| (name, directory.path("none.json"))))
            .output()
            .unwrap()
    };
    let (gpu, auto) = (without_drivers("gpu"), without_drivers("auto"));
    assert!(gpu.status.code() == Some(1) && String::from_utf8_lossy(&gpu.stderr).contains("no GPU adapter was found"));
    assert!(auto.status.success() && String::from_utf8_lossy(&auto.stdout).contains("on CPU"));
}
