//! Input past a limit is refused without the memory or time that it asks for.

use crate::support::*;

/// Runs with 256 MB of memory and 10 seconds of processor time, and returns the message of a refusal.
#[track_caller]
fn refusal(directory: &TestDirectory, arguments: &str) -> String {
    let script = format!("ulimit -d 262144; ulimit -t 10; exec \"$0\" render {arguments} -o out.png --threads 2");
    let output = Command::new("sh")
        .args(["-c", &script, env!("CARGO_BIN_EXE_rastrum")])
        .current_dir(&directory.0)
        .output()
        .unwrap();
    assert!(output.status.code() == Some(1) && !directory.path("out.png").exists(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

/// Runs with 1 GB of address space, and returns the output.
fn run_under_memory_cap(directory: &TestDirectory, arguments: &str) -> Output {
    let script = format!("ulimit -v 1000000; exec \"$0\" {arguments}");
    Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_rastrum")]).current_dir(&directory.0).output().unwrap()
}

/// Writes three tiny files that each need gigabytes into `in`, and one that needs little.
fn write_oversized_inputs(directory: &TestDirectory) {
    let mut points: Value = serde_json::from_str(&sliding()).unwrap();
    points["accessors"][0] = json!({ "componentType": 5126, "type": "VEC3", "count": 20_000_000 });
    points["meshes"][0]["primitives"][0]["mode"] = json!(0);
    directory.write("in/points.gltf", &points.to_string());

    // Run-length packets of 128 white pixels.
    let side = 16_384u16;
    let header = [[0, 0], [11, 0], [0; 2], [0; 2], [0; 2], [0; 2], side.to_le_bytes(), side.to_le_bytes(), [8, 0]];
    std::fs::write(directory.path("in/huge.tga"), [header.as_flattened(), &vec![255; 4 << 20]].concat()).unwrap();
    directory.write_model("in/texture", "map_Kd huge.tga");

    let describe_monitor = |index| {
        format!(
            "[[camera]]\nname = 'c{index}'\ntexture_size = [4096, 4096]\nposition = [0, 0, 3]\nlayers = [1]\n\
             [[object]]\nshape = 'cube'\nmaterial = {{ texture_from = 'c{index}' }}\n"
        )
    };
    directory.write("targets.toml", &format!("version = 1\n{}", (0..40).map(describe_monitor).collect::<String>()));
    directory.write("in/z.obj", TRIANGLE_OBJ);
}

#[test]
fn inputs_past_the_memory_limit_fail_and_the_batch_goes_on() {
    let directory = TestDirectory::new();
    write_oversized_inputs(&directory);
    let arguments = "render targets.toml in -o out --size 64x64 --report report.json";
    let run_with_option = || directory.run(&format!("{arguments} --limit memory=512M"));
    let run_with_default = || run_under_memory_cap(&directory, arguments);
    for (run, expected) in
        [(&run_with_option as &dyn Fn() -> Output, "memory limit of 536870912"), (&run_with_default, "memory limit of")]
    {
        let output = run();
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        let inputs = directory.json("report.json")["inputs"].take();
        for index in 0..3 {
            let error = inputs[index]["error"].as_str().unwrap();
            assert!(error.contains(expected) && error.contains(inputs[index]["input"].as_str().unwrap()), "{error}");
        }
        assert!(inputs[3]["error"].is_null());
    }
}

#[test]
fn an_input_that_needs_more_than_its_share_of_memory_is_rendered_alone() {
    let directory = TestDirectory::new();
    ["in/a.obj", "in/b.obj"].into_iter().for_each(|name| directory.write(name, TRIANGLE_OBJ));
    // The images and their encoding take 400 MB, which is more than half of what the cap leaves.
    let output =
        run_under_memory_cap(&directory, "render in -o out --size 5800x5800 --msaa 1 --shadows off --threads 2");
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn an_excessive_thread_count_is_reduced() {
    let directory = TestDirectory::new();
    let output = run_under_memory_cap(&directory, "render cubes.toml stack.toml -o out --threads 100000");
    assert!(output.status.success(), "{output:?}");
    directory.succeed("render cubes.toml -o a.png --threads 100000");
}

#[test]
fn an_input_past_the_timeout_fails_and_the_batch_goes_on() {
    let directory = TestDirectory::new();
    directory.write("in/overdraw.gltf", &create_overdraw_gltf(50_000));
    directory.write("in/z.obj", TRIANGLE_OBJ);
    for arguments in ["render in -o out --report report.json", "dataset in -o views --views 1"] {
        directory.assert_error(
            &format!("{arguments} --timeout 3 --threads 1"),
            "overdraw.gltf: the timeout of 3 s was exceeded",
        );
    }
    assert!(directory.path("out/z.png").is_file() && directory.path("views/z/transforms.json").is_file());
    assert_eq!(directory.json("report.json")["failed"], 1);
}

#[cfg(feature = "gpu")]
#[test]
fn the_command_exits_without_waiting_for_a_gpu_frame_past_the_timeout() {
    if std::env::var_os("CI").is_none() {
        return eprintln!("skipped: only a software adapter, as in CI, is sure to exceed the timeout");
    }
    let directory = TestDirectory::new();
    directory.write("overdraw.gltf", &create_overdraw_gltf(50_000));
    let command = directory.command("render overdraw.gltf -o out/ --backend gpu --timeout 3 --report report.json");
    assert_eq!(Background::spawn(command).wait_for_exit().code(), Some(1));
    assert!(directory.json("report.json").to_string().contains("the timeout of 3 s was exceeded"));
}

#[test]
fn a_memory_limit_takes_binary_and_decimal_units() {
    let directory = TestDirectory::new();
    for (value, bytes) in [("1K", 1024), ("1k", 1024), ("1KiB", 1024), ("1kB", 1000), ("1.5e3", 1500), ("0.001M", 1048)]
    {
        directory.fail(
            &format!("render cubes.toml -o a.png --limit memory={value}"),
            1,
            &format!("memory limit of {bytes}\n"),
        );
    }
    directory.fail("render cubes.toml -o a.png --limit memory=lots", 2, "such as 512M");
    directory.fail("render cubes.toml -o a.png --timeout 0", 2, "positive number of seconds");
}

/// A TGA header with no pixels.
fn claim_image(directory: &TestDirectory, name: &str, side: u16) {
    let header = [[0, 0], [2, 0], [0; 2], [0; 2], [0; 2], [0; 2], side.to_le_bytes(), side.to_le_bytes(), [32, 8]];
    std::fs::write(directory.path(name), header.as_flattened()).unwrap();
}

#[test]
fn each_default_limit_is_refused_by_name_under_a_cap() {
    let directory = TestDirectory::new();
    let changed = |name: &str, change: &dyn Fn(&mut Value)| {
        let mut gltf: Value = serde_json::from_str(&sliding()).unwrap();
        change(&mut gltf);
        directory.write(name, &gltf.to_string());
    };
    changed("triangles.gltf", &|gltf| gltf["accessors"][0]["count"] = json!(1_500_000_003));
    changed("objects.gltf", &|gltf| {
        gltf["accessors"][2]["count"] = json!(5_000_001);
        gltf["nodes"][0]["extensions"] = json!({ "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": 2 } } });
    });
    changed("zeros.gltf", &|gltf| {
        gltf["accessors"][0] = json!({ "componentType": 5126, "type": "VEC3", "count": 900_000_000 })
    });
    std::fs::File::create(directory.path("huge.stl")).unwrap().set_len((4 << 30) + 1).unwrap();
    for (name, side, count) in [("wide", 16_385, 1), ("many", 16_384, 5)] {
        let keys = ["map_Kd", "map_Ke", "map_Pr", "map_Pm", "norm"][..count].iter();
        let maps: String = keys
            .inspect(|key| claim_image(&directory, &format!("{name}{key}.tga"), side))
            .map(|key| format!("{key} {name}{key}.tga\n"))
            .collect();
        directory.write(&format!("{name}.mtl"), &format!("newmtl it\n{maps}"));
        directory.write(&format!("{name}.obj"), &format!("mtllib {name}.mtl\nusemtl it\n{TRIANGLE_OBJ}"));
    }
    for (arguments, wanted) in [
        ("triangles.gltf", "triangles limit of 500000000"),
        ("objects.gltf", "objects limit of 5000000"),
        ("zeros.gltf", "beyond what its data can describe"),
        ("huge.stl", "file-bytes limit of 4294967296"),
        ("wide.obj", "texture-side limit of 16384"),
        ("many.obj", "texture-bytes limit of 4294967296"),
        ("cubes.toml --size 16385x1", "output-side limit of 16384"),
        ("cubes.toml --size 16384x4097", "output-samples limit of 268435456"),
        ("cubes.toml --limit triangles=35", "triangles limit of 35"),
        ("cubes.toml --limit output-side=1e3", "output-side limit of 1000"),
    ] {
        let message = refusal(&directory, arguments);
        assert!(message.contains(wanted), "{arguments}: {message}");
    }
}

#[test]
fn an_image_that_claims_more_pixels_than_it_has_costs_no_memory() {
    let directory = TestDirectory::new();
    claim_image(&directory, "hollow.tga", 16_000);
    directory.write("it.toml", "version = 1\n[[object]]\nshape = 'cube'\nmaterial = { texture = 'hollow.tga' }");
    assert!(refusal(&directory, "it.toml --strict").contains("\"hollow.tga\" cannot be decoded"));
}

#[test]
fn a_side_file_outside_the_models_folder_is_not_read() {
    let directory = TestDirectory::new();
    std::fs::File::create(directory.path("outside.bin")).unwrap().set_len(1 << 30).unwrap();
    let mut gltf: Value = serde_json::from_str(&sliding()).unwrap();
    gltf["buffers"][0]["uri"] = json!("../outside.bin");
    directory.write("model/it.gltf", &gltf.to_string());
    assert!(refusal(&directory, "model/it.gltf").contains("\"../outside.bin\" lies outside the model's directory"));
}
