//! What a directory search takes, and what it says about the rest.

use crate::support::*;

fn list_field(report: &Value, list: &str, field: &str) -> Vec<String> {
    report[list].as_array().unwrap().iter().map(|entry| entry[field].as_str().unwrap().replace('\\', "/")).collect()
}

#[test]
fn models_are_detected_by_content_and_the_rest_is_listed() {
    let directory = TestDirectory::new();
    let corners: Vec<u8> =
        [0.0f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0].iter().flat_map(|value| value.to_le_bytes()).collect();
    directory.write("in/a", TRIANGLE_OBJ);
    directory.write("in/b.json", &sliding());
    std::fs::write(
        directory.path("in/c.bin"),
        [&[0; 80][..], &1u32.to_le_bytes(), &[0; 12], &corners, &[0; 2]].concat(),
    )
    .unwrap();
    directory.write("in/.hidden.obj", TRIANGLE_OBJ);
    directory.write("in/README.md", "# Models\no la la\n");
    directory.write("in/chair.fbx", "; FBX 7.4");
    directory.write("in/package.json", "{\"name\": \"models\"}");
    directory.write("in/part.3mf", "PK\x03\x04");
    directory.write("in/z.mtl", "newmtl it");
    directory.write_texture("in/z.png", RED);
    std::fs::write(directory.path("in/z.bin"), &corners).unwrap();

    let expected_skipped = ["in/.hidden.obj", "in/README.md", "in/chair.fbx", "in/package.json", "in/part.3mf"];
    let summaries = ["render in -o out --report report.json", "dataset in -o views --views 1"]
        .map(|arguments| directory.succeed(&format!("{arguments} --size 8x8")).replace('\\', "/"));
    let report = directory.json("report.json");
    assert_eq!(list_field(&report, "inputs", "input"), ["in/a", "in/b.json", "in/c.bin"]);
    assert_eq!(list_field(&report, "skipped", "path"), expected_skipped);
    assert!(list_field(&report, "skipped", "reason")[4].contains("ZIP archive"));
    for summary in summaries {
        assert!(expected_skipped.iter().all(|path| summary.contains(&format!("skipped {path}: "))), "{summary}");
    }
}

#[test]
fn a_directory_without_a_model_is_an_error_that_says_what_was_skipped() {
    let directory = TestDirectory::new();
    directory.write("in/chair.fbx", "; FBX 7.4");
    directory
        .assert_error("render in -o out --report report.json", "chair.fbx was skipped: its format is not supported");
    assert_eq!(list_field(&directory.json("report.json"), "skipped", "path"), ["in/chair.fbx"]);
}

#[test]
#[cfg(unix)]
fn links_are_followed_only_within_the_inputs_and_the_asset_root() {
    let directory = TestDirectory::new();
    directory.write("private/secret.obj", TRIANGLE_OBJ);
    directory.write("up/real/own.obj", TRIANGLE_OBJ);
    directory.create_link("up/alias.obj", "real/own.obj");
    directory.create_link("up/leak.obj", "../private/secret.obj");
    directory.create_link("up/linked", "../private");
    directory.create_link("up/real/cycle", "..");

    directory.succeed("render up -o out --size 8x8 --report report.json");
    let report = directory.json("report.json");
    assert_eq!(list_field(&report, "inputs", "input"), ["up/alias.obj", "up/real/own.obj"]);
    assert_eq!(list_field(&report, "skipped", "path"), ["up/leak.obj", "up/linked", "up/real/cycle"]);

    directory.succeed("render up -o out --size 8x8 --report report.json --asset-root private");
    let expected = ["up/alias.obj", "up/leak.obj", "up/real/own.obj", "up/linked/secret.obj"];
    assert_eq!(list_field(&directory.json("report.json"), "inputs", "input"), expected);
}
