//! Runs that are interrupted or killed.

use std::os::unix::process::ExitStatusExt;

use crate::support::*;

const SIGINT: i32 = 2;
const SIGKILL: i32 = 9;
const SIGTERM: i32 = 15;
/// The movie's temporary file is open from before its first frame, which for `slow.gltf` takes minutes.
const SLOW_BATCH: &str = "render in -o out --format apng --size 1024x1024 --threads 1 --report report.json";

fn start_slow_batch(directory: &TestDirectory) -> Background {
    directory.write("in/a.obj", TRIANGLE_OBJ);
    directory.write("in/deep/slow.gltf", &create_overdraw_gltf(50_000));
    let run = Background::spawn(directory.command(SLOW_BATCH));
    wait_until(|| !directory.list_temporary_files("out/deep").is_empty());
    run
}

fn send_signal(run: &mut Background, signal: i32) {
    let sent = Command::new("sh").args(["-c", &format!("kill -{signal} {}", run.0.id())]).status();
    assert!(sent.unwrap().success());
    assert_eq!(run.wait_for_exit().signal(), Some(signal));
}

#[test]
fn a_signal_inside_a_frame_leaves_the_finished_outputs_a_report_and_no_temporary_file() {
    for signal in [SIGINT, SIGTERM] {
        let directory = TestDirectory::new();
        send_signal(&mut start_slow_batch(&directory), signal);
        assert_eq!(directory.list_temporary_files(""), [""; 0]);
        assert_eq!(Vec::from_iter(directory.read_tree("out").into_keys()), ["a.apng"]);
        let report = directory.json("report.json");
        assert_eq!(
            [&report["interrupted"], &report["rendered"], &report["failed"]],
            [&json!(true), &json!(1), &json!(1)]
        );
        assert!(report["inputs"][1]["error"].as_str().unwrap().contains("interrupted"));
    }
}

#[test]
fn a_signal_leaves_no_temporary_file_of_a_single_input_or_a_dataset() {
    for arguments in ["render slow.gltf -o out/a.apng", "dataset slow.gltf -o out"] {
        let directory = TestDirectory::new();
        directory.write("slow.gltf", &create_overdraw_gltf(50_000));
        std::fs::create_dir(directory.path("out")).unwrap();
        let mut run = Background::spawn(directory.command(arguments));
        wait_until(|| !directory.list_temporary_files("out").is_empty());
        send_signal(&mut run, SIGTERM);
        assert_eq!(directory.list_temporary_files("out"), [""; 0]);
    }
}

#[test]
fn the_next_run_clears_what_a_killed_run_left_and_not_what_a_live_one_uses() {
    let directory = TestDirectory::new();
    let mut run = start_slow_batch(&directory);
    let temporary_files = directory.list_temporary_files("out");
    directory.succeed("render in/a.obj -o out/deep/other.png --size 8x8");
    assert_eq!(directory.list_temporary_files("out"), temporary_files);

    send_signal(&mut run, SIGKILL);
    assert_eq!(directory.list_temporary_files("out"), temporary_files);
    directory.write("in/deep/slow.gltf", &sliding());
    directory.succeed("render in -o out --size 8x8");
    assert_eq!(directory.list_temporary_files("out"), [""; 0]);
}
