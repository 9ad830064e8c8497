//! Errors of the file system are not lost.

use crate::support::*;

fn create_directory_with_mock() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("mock.c", include_str!("faulty_io.c"));
    let compiler =
        Command::new("cc").args(["-shared", "-fPIC", "mock.c", "-o", "mock.so"]).current_dir(&directory.0).status();
    assert!(compiler.unwrap().success());
    directory.write_model("in/m", "map_Kd wood.png");
    directory.write_texture("in/wood.png", RED);
    directory
}

#[track_caller]
fn assert_fails_with_mock(directory: &TestDirectory, arguments: &str, [variable, path]: [&str; 2], expected: &str) {
    let mut command = directory.command(&format!("{arguments} --size 8x8"));
    let output = command.env("LD_PRELOAD", directory.path("mock.so")).env(variable, path).output().unwrap();
    assert!(
        output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains(expected),
        "{output:?}"
    );
}

#[test]
fn an_error_at_close_fails_the_output_and_keeps_the_earlier_file() {
    let directory = create_directory_with_mock();
    directory.write("out/m.png", "earlier");
    for arguments in [
        "in/m.obj -o out/m.png",
        "in -o out",
        "in/m.obj -o out/m.gif --turntable",
        "in/m.obj -o out/m.apng --turntable",
    ] {
        assert_fails_with_mock(&directory, &format!("render {arguments}"), ["FAIL_CLOSE", "/out/"], "quota");
        assert_eq!(directory.read_tree("out"), [("m.png".to_owned(), b"earlier".to_vec())].into());
    }
}

#[test]
fn an_error_at_close_leaves_a_datasets_model_unfinished() {
    let directory = create_directory_with_mock();
    assert_fails_with_mock(&directory, "dataset in -o views --views 2", ["FAIL_CLOSE", "/images/"], "quota");
    assert_eq!(Vec::from_iter(directory.read_tree("views/m").into_keys()), ["source.json"]);
    assert!(directory.succeed("dataset in -o views --views 2 --size 8x8").contains("wrote 1 models"));
}

#[test]
fn a_failed_read_of_a_side_file_is_an_error_and_not_a_warning() {
    let directory = create_directory_with_mock();
    for name in ["wood.png", "m.mtl"] {
        assert_fails_with_mock(
            &directory,
            "render in/m.obj -o m.png",
            ["FAIL_READ", name],
            &format!("reading {name:?} failed"),
        );
    }
}
