//! Datasets that are resumed, extended, damaged or migrated, and what their metadata says.

use std::collections::BTreeMap;

use crate::support::*;

const OPTIONS: &str = "--views 3 --size 24x24";
const CHANGED: &str = "has changed since its views were drawn";

fn read_images(directory: &TestDirectory, name: &str) -> BTreeMap<String, Vec<u8>> {
    directory.read_tree(name).into_iter().filter(|(path, _)| path.ends_with(".png")).collect()
}

/// Leaves the model `m` as a killed run would.
fn make_partial(directory: &TestDirectory, dataset: &str) {
    for name in ["transforms.json", "images/0002.png"] {
        std::fs::remove_file(directory.path(&format!("{dataset}/m/{name}"))).unwrap();
    }
}

fn write_environment(directory: &TestDirectory, name: &str, pixel: [u8; 4]) {
    directory.write(name, "");
    std::fs::write(
        directory.path(name),
        [&b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 4\n"[..], &pixel.repeat(8)].concat(),
    )
    .unwrap();
}

/// Checks that after `change`, a complete dataset is refused and left as it is, and a partial one is drawn again whole.
#[track_caller]
fn assert_change_is_detected(
    directory: &TestDirectory,
    [before, after]: [&str; 2],
    change: impl FnOnce(),
    expected_refusal: &str,
) {
    let format_command =
        |output: &str, options: &str| format!("dataset in/m.obj -o {output} {OPTIONS} {options}").trim_end().to_owned();
    directory.succeed(&format_command("complete", before));
    directory.succeed(&format_command("partial", before));
    make_partial(directory, "partial");
    let original_images = read_images(directory, "complete");
    change();
    directory.succeed(&format_command("fresh", after));
    assert_ne!(read_images(directory, "fresh"), original_images, "the change has no effect");

    for _ in 0..2 {
        directory.assert_error(&format_command("complete", after), expected_refusal);
    }
    assert_eq!(read_images(directory, "complete"), original_images);
    directory.succeed(&format_command("partial", after));
    assert_eq!(directory.read_tree("partial/m"), directory.read_tree("fresh/m"));
}

#[test]
fn a_changed_texture_is_detected_even_with_its_size_and_time_restored() {
    let directory = TestDirectory::new();
    directory.write_model("in/m", "map_Kd wood.bmp");
    directory.write_texture("in/wood.bmp", RED);
    let change_texture = || {
        let modified = directory.path("in/wood.bmp").metadata().unwrap().modified().unwrap();
        directory.write_texture("in/wood.bmp", BLUE);
        std::fs::File::options()
            .write(true)
            .open(directory.path("in/wood.bmp"))
            .unwrap()
            .set_modified(modified)
            .unwrap();
    };
    assert_change_is_detected(&directory, ["", ""], change_texture, CHANGED);
}

#[test]
fn a_changed_material_or_a_texture_that_appears_is_detected() {
    let directory = TestDirectory::new();
    directory.write_model("in/m", "Kd 1 0 0");
    assert_change_is_detected(&directory, ["", ""], || directory.write("in/m.mtl", "newmtl it\nKd 0 0 1"), CHANGED);
    let directory = TestDirectory::new();
    directory.write_model("in/m", "map_Kd wood.png");
    assert_change_is_detected(&directory, ["", ""], || directory.write_texture("in/wood.png", RED), CHANGED);
}

#[test]
fn another_asset_root_or_no_external_files_is_detected() {
    for after in ["", "--no-external-files"] {
        let directory = TestDirectory::new();
        directory.write_model("in/m", "map_Kd ../library/wood.png");
        directory.write_texture("library/wood.png", RED);
        assert_change_is_detected(&directory, ["--asset-root library", after], || {}, CHANGED);
    }
}

#[test]
fn another_environment_of_the_same_name_is_detected() {
    let directory = TestDirectory::new();
    directory.write_model("in/m", "Kd 1 1 1");
    write_environment(&directory, "day/sky.hdr", [128, 128, 128, 129]);
    write_environment(&directory, "dusk/sky.hdr", [128, 40, 10, 128]);
    assert_change_is_detected(
        &directory,
        ["--environment day/sky.hdr", "--environment dusk/sky.hdr"],
        || {},
        "an environment file",
    );
}

#[test]
fn a_model_that_is_replaced_during_the_run_is_detected() {
    let directory = TestDirectory::new();
    directory.write("in/a.obj", TETRAHEDRON_OBJ);
    directory.write("in/m.obj", TETRAHEDRON_OBJ);
    let arguments = "dataset in -o views --views 400 --size 24x24 --threads 1";
    let mut run = Background::spawn(directory.command(arguments));
    wait_until(|| directory.path("views/m/images/0000.png").exists());
    directory.write("in/m.obj", TRIANGLE_OBJ);
    assert!(run.wait_for_exit().success());
    directory.assert_error(arguments, CHANGED);
}

#[test]
fn only_a_partial_model_of_another_renderer_version_is_drawn_again() {
    let directory = TestDirectory::new();
    directory.write("in/m.obj", TETRAHEDRON_OBJ);
    let arguments = format!("dataset in -o views {OPTIONS}");
    directory.succeed(&arguments);
    let expected = directory.read_tree("views/m");
    let mut source = directory.json("views/m/source.json");
    source["renderer"] = json!("0.0.1 CPU");
    directory.write("views/m/source.json", &source.to_string());
    directory.write_texture("views/m/images/0000.png", RED);
    directory.write("in/m.obj", TETRAHEDRON_OBJ);
    assert!(directory.succeed(&arguments).contains("1 were already there"));
    make_partial(&directory, "views");
    directory.succeed(&arguments);
    assert_eq!(directory.read_tree("views/m"), expected);
}

#[test]
fn empty_truncated_and_missing_files_are_written_again() {
    let cases = [
        ("nerf", &["m/images/0001.png", "m/depth/0000.png", "m/transforms.json"][..]),
        ("bop", &["train/000001/mask/000002_000000.png", "train/000001/scene_gt.json", "models/obj_000001.ply"]),
    ];
    for (format, names) in cases {
        let directory = TestDirectory::new();
        directory.write("m.obj", TETRAHEDRON_OBJ);
        let arguments = format!("dataset m.obj -o views {OPTIONS} --format {format}");
        directory.succeed(&arguments);
        let expected = directory.read_tree("views");
        for &name in names {
            let path = directory.path(&format!("views/{name}"));
            for length in [Some(0), Some(expected[name].len() - 3), None] {
                length
                    .map_or_else(
                        || std::fs::remove_file(&path),
                        |length| std::fs::write(&path, &expected[name][..length]),
                    )
                    .unwrap();
                assert!(directory.succeed(&arguments).contains("wrote 1 models"), "{name} with {length:?} bytes");
                assert_eq!(directory.read_tree("views"), expected);
            }
        }
    }
}

#[test]
fn a_second_run_into_the_directory_is_refused_until_the_first_has_ended() {
    let directory = TestDirectory::new();
    directory.write("slow.gltf", &create_overdraw_gltf(50_000));
    directory.write("m.obj", TETRAHEDRON_OBJ);
    let run = Background::spawn(directory.command("dataset slow.gltf -o views --views 1"));
    wait_until(|| directory.path("views/slow/source.json").exists());
    directory.assert_error("dataset m.obj -o views --views 1", "another run is writing this dataset");
    drop(run);
    directory.succeed("dataset m.obj -o views --views 1");
    assert_eq!(directory.list_temporary_files("views"), [""; 0]);
}

#[test]
fn a_model_that_uses_one_of_the_datasets_files_is_refused() {
    let directory = TestDirectory::new();
    directory.write_model("m", "map_Ks views/m/images/0000.png");
    directory.succeed(&format!("dataset m.obj -o views {OPTIONS}"));
    make_partial(&directory, "views");
    directory.assert_error(&format!("dataset m.obj -o views {OPTIONS}"), "which the dataset may replace");
}

fn list_model_names(directory: &TestDirectory, dataset: &str) -> Vec<String> {
    let manifest = directory.json(&format!("{dataset}/rastrum-dataset.json"));
    manifest["models"].as_array().unwrap().iter().map(|model| model["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_model_is_listed_once_however_the_inputs_are_given_or_moved() {
    let directory = TestDirectory::new();
    directory.write("a/x/model.obj", TETRAHEDRON_OBJ);
    directory.write("a/y/model.obj", TRIANGLE_OBJ);
    let assert_counts = |inputs: &str, written_count: u32, complete_count: u32| {
        let summary = directory.succeed(&format!("dataset {inputs} -o d {OPTIONS}"));
        assert!(
            summary.starts_with(&format!("wrote {written_count} "))
                && summary.contains(&format!("; {complete_count} were")),
            "{inputs}: {summary}"
        );
    };
    assert_counts("a/x", 1, 0);
    assert_counts("a/x a/y", 1, 1);
    assert_counts("a/y", 0, 1);
    assert_counts("a ./a/x/model.obj", 0, 2);
    std::fs::rename(directory.path("a"), directory.path("b")).unwrap();
    assert_counts("b/y b/x", 0, 2);
    assert_eq!(list_model_names(&directory, "d"), ["model", "y_model"]);
}

#[test]
fn a_models_directory_and_cameras_do_not_depend_on_unrelated_models() {
    let directory = TestDirectory::new();
    ["in/a.obj", "in/a.ply"].into_iter().for_each(|name| directory.write(name, TETRAHEDRON_OBJ));
    directory.succeed(&format!("dataset in/a.ply -o one {OPTIONS}"));
    directory.succeed(&format!("dataset in -o two {OPTIONS}"));
    directory.write("in/0.obj", TETRAHEDRON_OBJ);
    directory.succeed(&format!("dataset in -o three {OPTIONS}"));
    assert_eq!(list_model_names(&directory, "three"), ["0", "a.obj", "a.ply"]);
    assert_eq!(directory.read_tree("three/a.ply"), directory.read_tree("two/a.ply"));
    assert_eq!(directory.read_tree("three/a.ply"), directory.read_tree("one/a"));
}

#[test]
fn what_shows_in_the_colour_shows_in_the_mask_unless_the_threshold_says_otherwise() {
    let directory = TestDirectory::new();
    directory.write_model("m", "d 0.4");
    for (output, option, is_counted) in [("default", "", true), ("half", " --alpha-threshold 0.5", false)] {
        directory.succeed(&format!("dataset m.obj -o {output} {OPTIONS} --msaa 1{option}"));
        let open_image = |kind: &str| image::open(directory.path(&format!("{output}/m/{kind}/0000.png"))).unwrap();
        let is_visible: Vec<bool> = open_image("images").into_rgba8().pixels().map(|pixel| pixel[3] > 0).collect();
        let is_masked: Vec<bool> = open_image("masks").into_luma8().pixels().map(|pixel| pixel[0] > 0).collect();
        assert!(is_visible.contains(&true));
        assert_eq!(is_masked, Vec::from_iter(is_visible.iter().map(|&is_visible| is_visible && is_counted)));
    }
}

/// Checks that instant-ngp's mapping takes the sphere around a box's corners into the unit cube, and fills it.
#[track_caller]
fn assert_fills_unit_cube(transforms: &Value, centre: [f64; 3], radius: f64) {
    let scale = transforms["scale"].as_f64().unwrap();
    assert!((scale * radius - 0.5).abs() < 1e-5, "{scale}");
    for (axis, coordinate) in centre.into_iter().enumerate() {
        assert!((coordinate * scale + transforms["offset"][axis].as_f64().unwrap() - 0.5).abs() < 1e-5);
    }
    assert!(
        transforms["frames"]
            .as_array()
            .unwrap()
            .iter()
            .all(|frame| frame["mask_path"].is_null() && frame["silhouette_path"].is_string())
    );
}

#[test]
fn nerf_metadata_suits_its_readers_and_any_split_of_the_views_is_fair() {
    let directory = TestDirectory::new();
    directory.write("m.obj", "v 100 200 300\nv 140 200 300\nv 100 240 300\nv 100 200 340\nf 1 2 3\nf 1 2 4\n");
    directory.succeed("dataset m.obj -o views --views 200 --size 4x4");
    let transforms = directory.json("views/m/transforms.json");
    assert_fills_unit_cube(&transforms, [120.0, 220.0, 320.0], 20.0 * 3f64.sqrt());
    let frames = transforms["frames"].as_array().unwrap();
    let heights: Vec<f64> = frames.iter().map(|frame| frame["transform_matrix"][1][2].as_f64().unwrap()).collect();
    let compute_mean = |heights: &[f64]| heights.iter().sum::<f64>() / heights.len() as f64;
    assert!(heights.chunks(50).all(|quarter| (compute_mean(quarter) - compute_mean(&heights)).abs() < 0.15));
}

#[track_caller]
fn assert_boxes_follow_bop_toolkit(directory: &TestDirectory, scene: &str) {
    let mask = image::open(directory.path(&format!("{scene}/mask/000001_000000.png"))).unwrap().into_luma8();
    let (xs, ys): (Vec<u32>, Vec<u32>) =
        mask.enumerate_pixels().filter(|pixel| pixel.2[0] > 0).map(|(x, y, _)| (x, y)).unzip();
    let [min_x, min_y, max_x, max_y] =
        [xs.iter().min(), ys.iter().min(), xs.iter().max(), ys.iter().max()].map(Option::unwrap);
    let info = directory.json(&format!("{scene}/scene_gt_info.json"))["1"][0].take();
    assert_eq!([&info["bbox_obj"], &info["bbox_visib"]], [&json!([min_x, min_y, max_x - min_x, max_y - min_y]); 2]);
}

#[test]
fn bop_metadata_follows_bop_toolkit_and_holds_only_finite_vertices() {
    let directory = TestDirectory::new();
    directory.write("a.obj", &format!("{TETRAHEDRON_OBJ}v nan 0 0\nf 1/1 2/1 5/1\n"));
    directory.write("b.obj", &TETRAHEDRON_OBJ.replace("v 1 0 0", "v 100 0 0"));
    directory.succeed(&format!("dataset a.obj -o views {OPTIONS} --format bop"));
    assert_boxes_follow_bop_toolkit(&directory, "views/train/000001");
    let mesh = String::from_utf8(directory.read_bytes("views/models/obj_000001.ply")).unwrap();
    assert!(!mesh.contains("NaN") && mesh.contains("element face 4\n"), "{mesh}");
    directory.succeed("info views/models/obj_000001.ply --strict");

    let scene_scale = directory.json("views/train/000001/scene_camera.json")["0"]["depth_scale"].take();
    assert_eq!(directory.json("views/camera.json")["depth_scale"], scene_scale);
    directory.succeed(&format!("dataset a.obj b.obj -o views {OPTIONS} --format bop"));
    assert!(directory.json("views/camera.json").get("depth_scale").is_none(), "the scenes' scales differ");
}

/// Returns a directory with the datasets, the scene file and the models that release 0.1.0 wrote and read.
fn copy_version_1_files() -> TestDirectory {
    let directory = TestDirectory::new();
    for (name, bytes) in directory.read_tree(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/version-1")) {
        directory.write(&name, "");
        std::fs::write(directory.path(&name), bytes).unwrap();
    }
    directory
}

fn resume_version_1(directory: &TestDirectory, format: &str) -> String {
    directory.succeed(&format!("dataset models -o dataset-v1-{format} --format {format} --views 2 --size 32x32"))
}

#[test]
fn version_1_files_open_and_datasets_are_migrated_with_their_images_unchanged() {
    let directory = copy_version_1_files();
    directory.succeed("render scene-v1.toml -o scene.png --size 8x8 --strict");
    for format in ["nerf", "bop"] {
        let name = format!("dataset-v1-{format}");
        let images = read_images(&directory, &name);
        directory.write(&format!("{name}/.rastrum-Ab12Cd"), "");
        assert!(resume_version_1(&directory, format).contains("2 were already there"));
        assert_eq!(read_images(&directory, &name), images);
        assert_eq!(directory.list_temporary_files(&name), [""; 0]);
        let migrated = directory.read_tree(&name);
        resume_version_1(&directory, format);
        assert_eq!(directory.read_tree(&name), migrated);
    }
    assert_fills_unit_cube(&directory.json("dataset-v1-nerf/box/transforms.json"), [0.0; 3], 0.75f64.sqrt());
    assert_boxes_follow_bop_toolkit(&directory, "dataset-v1-bop/train/000002");
    directory.write_texture("models/t.png", RED);
    directory.assert_error("dataset models -o dataset-v1-nerf --views 2 --size 32x32", CHANGED);
}

#[test]
fn a_partial_model_of_version_1_keeps_its_cameras() {
    let directory = copy_version_1_files();
    let read_poses = |model: &str| {
        let transforms = directory.json(&format!("dataset-v1-nerf/{model}/transforms.json"));
        let frames = transforms["frames"].as_array().unwrap().iter();
        frames
            .flat_map(|frame| serde_json::from_value::<[[f32; 4]; 4]>(frame["transform_matrix"].clone()).unwrap())
            .collect::<Vec<_>>()
    };
    let expected_poses = ["box", "faces"].map(read_poses);
    directory.write("dataset-v1-nerf/box/images/0001.png", "");
    std::fs::remove_dir_all(directory.path("dataset-v1-nerf/faces")).unwrap();
    assert!(resume_version_1(&directory, "nerf").contains("wrote 2 models"));
    assert_eq!(["box", "faces"].map(read_poses), expected_poses);
}
