//! A directory to run the command in.

use std::collections::BTreeMap;
use std::path::PathBuf;
pub use std::process::{Command, Output};

use std::time::{Duration, Instant};

pub use serde_json::{Value, json};

/// A red cube with a green one on its +X side and a blue one on its +Z side.
pub const CUBES: &str = "version = 1
[[object]]\nname = \"middle\\u001b[31m\"\nshape = 'cube'\nmaterial = { color = 'red', unlit = true }
[[object]]\nshape = 'cube'\nposition = [0.6, 0, 0]\nscale = 0.4\nmaterial = { color = 'lime', unlit = true }
[[object]]\nshape = 'cube'\nposition = [0, 0, 0.6]\nscale = 0.4\nmaterial = { color = 'blue', unlit = true }
";
pub const CAMERAS: &str = "
[[camera]]\nname = 'front'\nposition = [0, 0, 5]\nviewport = [0, 0, 0.5, 1]\nbackground = 'white'
[[camera]]\nname = 'side'\nposition = [5, 0, 0]\nviewport = [0.5, 0, 0.5, 1]\nbackground = 'black'
";
pub const RED: [u8; 4] = [255, 0, 0, 255];
pub const GREEN: [u8; 4] = [0, 255, 0, 255];
pub const BLUE: [u8; 4] = [0, 0, 255, 255];

pub struct TestDirectory(pub tempfile::TempDir);

impl TestDirectory {
    pub fn new() -> TestDirectory {
        let directory = TestDirectory(tempfile::tempdir().unwrap());
        directory.write("cubes.toml", CUBES);
        directory.write("stack.toml", &format!("{CUBES}{CAMERAS}"));
        directory
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rastrum"));
        command
            .args(arguments.split(' '))
            .current_dir(&self.0)
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY")
            .env_remove("WAYLAND_SOCKET");
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    #[track_caller]
    pub fn succeed(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Checks that a command fails with a status and a message, and leaves no file behind.
    #[track_caller]
    pub fn fail(&self, arguments: &str, status: i32, wanted: &str) {
        let count = || std::fs::read_dir(&self.0).unwrap().count();
        let (before, output) = (count(), self.run(arguments));
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(status) && message.contains(wanted),
            "{arguments}: {:?}, {message}",
            output.status
        );
        assert!(output.stdout.is_empty() && count() == before);
    }

    /// Checks that a command fails with status 1 and a message, whatever else it writes.
    #[track_caller]
    pub fn assert_error(&self, arguments: &str, expected: &str) {
        let output = self.run(arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(expected), "{arguments}: {output:?}");
    }

    pub fn read_bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Returns the contents of every file under the directory `name`, by relative path.
    pub fn read_tree(&self, name: &str) -> BTreeMap<String, Vec<u8>> {
        let root = self.path(name);
        let files = walkdir::WalkDir::new(&root).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let read_file = |entry: walkdir::DirEntry| {
            let relative_path = entry.path().strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/");
            Some((relative_path, std::fs::read(entry.path()).ok()?))
        };
        files.filter_map(read_file).collect()
    }

    /// Returns the temporary files and their locks under the directory `name`.
    pub fn list_temporary_files(&self, name: &str) -> Vec<String> {
        self.read_tree(name).into_keys().filter(|path| path.contains(".rastrum-")).collect()
    }

    pub fn write_texture(&self, name: &str, color: [u8; 4]) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        image::RgbaImage::from_pixel(2, 2, color.into()).save(self.path(name)).unwrap();
    }

    /// Writes `STEM.obj`, a tetrahedron, and `STEM.mtl`, which holds `material`.
    pub fn write_model(&self, stem: &str, material: &str) {
        let name = stem.rsplit('/').next().unwrap();
        self.write(&format!("{stem}.obj"), &format!("mtllib {name}.mtl\nusemtl it\n{TETRAHEDRON_OBJ}"));
        self.write(&format!("{stem}.mtl"), &format!("newmtl it\n{material}\n"));
    }

    #[cfg(unix)]
    pub fn create_link(&self, name: &str, target: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&std::fs::read(self.path(name)).unwrap()).unwrap()
    }

    pub fn picture(&self, arguments: &str) -> image::RgbaImage {
        self.succeed(&format!("render {arguments} --size 40x20 -o out.png"));
        image::open(self.path("out.png")).unwrap().into_rgba8()
    }

    /// The header and the words of a `.npy` file.
    pub fn array(&self, name: &str) -> (String, Vec<[u8; 4]>) {
        let bytes = std::fs::read(self.path(name)).unwrap();
        let (header, data) = bytes[10..].split_at(u16::from_le_bytes([bytes[8], bytes[9]]).into());
        assert!(bytes.starts_with(b"\x93NUMPY\x01\x00") && header.ends_with(b"\n") && (header.len() + 10) % 64 == 0);
        (String::from_utf8_lossy(header).trim().to_owned(), data.as_chunks().0.to_vec())
    }
}

/// A triangle that slides 2 along x in one second, in an animation called `slide`.
pub fn sliding() -> String {
    let numbers: [f32; 17] = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0];
    let data: String =
        numbers.iter().flat_map(|number| number.to_le_bytes()).map(|byte| format!("%{byte:02x}")).collect();
    let accessor = |offset, kind, count| json!({ "bufferView": 0, "byteOffset": offset, "componentType": 5126, "type": kind, "count": count });
    let channel = json!({ "sampler": 0, "target": { "node": 0, "path": "translation" } });
    json!({
        "asset": { "version": "2.0" },
        "nodes": [{ "name": "sail", "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
        "animations": [{ "name": "slide", "samplers": [{ "input": 1, "output": 2 }], "channels": [channel] }],
        "accessors": [accessor(0, "VEC3", 3), accessor(36, "SCALAR", 2), accessor(44, "VEC3", 2)],
        "bufferViews": [{ "buffer": 0, "byteLength": 68 }],
        "buffers": [{ "uri": format!("data:,{data}"), "byteLength": 68 }],
    })
    .to_string()
}

pub const TRIANGLE_OBJ: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";
pub const TETRAHEDRON_OBJ: &str =
    "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nvt 0 0\nf 1/1 3/1 2/1\nf 1/1 2/1 4/1\nf 1/1 4/1 3/1\nf 2/1 3/1 4/1\n";

/// Returns a glTF that draws one blended triangle `count` times in the same position. A frame of it takes minutes.
pub fn create_overdraw_gltf(count: u32) -> String {
    let mut gltf: Value = serde_json::from_str(&sliding()).unwrap();
    gltf["accessors"].as_array_mut().unwrap().push(json!({ "componentType": 5126, "type": "VEC3", "count": count }));
    gltf["nodes"][0]["extensions"] = json!({ "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": 3 } } });
    gltf["meshes"][0]["primitives"][0]["material"] = json!(0);
    gltf["materials"] =
        json!([{ "alphaMode": "BLEND", "pbrMetallicRoughness": { "baseColorFactor": [1, 0, 0, 0.3] } }]);
    gltf.to_string()
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    const TIMEOUT: Duration = Duration::from_secs(60);
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < TIMEOUT, "the condition did not hold within {TIMEOUT:?}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// A child process that is killed if the test fails before it ends.
pub struct Background(pub std::process::Child);

impl Background {
    pub fn spawn(mut command: Command) -> Background {
        Background(command.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap())
    }

    pub fn wait_for_exit(&mut self) -> std::process::ExitStatus {
        wait_until(|| self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}
