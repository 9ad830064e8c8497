//! Reservations are estimates, so this compares them with what is really allocated while files are loaded and drawn.
//!
//! It is a program of its own with one test, because it counts the allocations of the whole process.

use std::alloc::{GlobalAlloc, Layout, System};
use std::fmt::Write;
use std::io::Cursor;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rastrum::*;
use serde_json::{Value, json};

/// What a job may allocate without a reservation, whatever its input.
const UNRESERVED_BYTES: usize = 6 << 20;
/// A job may reserve this many times what it allocates.
const MAX_OVERESTIMATE: usize = 3;
const GRID_SIDE: u32 = 450;

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
static PEAK_BYTES: AtomicUsize = AtomicUsize::new(0);

struct PeakCounter;

fn count_allocation(bytes: usize) {
    PEAK_BYTES.fetch_max(LIVE_BYTES.fetch_add(bytes, Relaxed) + bytes, Relaxed);
}

// SAFETY: it passes every call on unchanged.
unsafe impl GlobalAlloc for PeakCounter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count_allocation(layout.size());
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // A large block is remapped and not copied.
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        count_allocation(bytes);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.realloc(block, layout, bytes) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: PeakCounter = PeakCounter;

/// A terrain. With a `roughness` of 1 nearly every edge is sharp, so nearly every corner becomes a vertex.
struct Grid {
    points: Vec<[f32; 3]>,
    triangles: Vec<[u32; 3]>,
}

impl Grid {
    fn new(roughness: f32) -> Grid {
        let compute_point = |index: u32| {
            let height = (index.wrapping_mul(index).wrapping_mul(2_654_435_761) >> 24) as f32 / 16.0 * roughness;
            [(index % GRID_SIDE) as f32, height, (index / GRID_SIDE) as f32]
        };
        let corners = (0..GRID_SIDE * (GRID_SIDE - 1)).filter(|index| index % GRID_SIDE < GRID_SIDE - 1);
        Grid {
            points: (0..GRID_SIDE * GRID_SIDE).map(compute_point).collect(),
            triangles: corners
                .flat_map(|k| [[k, k + GRID_SIDE, k + 1], [k + 1, k + GRID_SIDE, k + GRID_SIDE + 1]])
                .collect(),
        }
    }

    /// `format_face_prefix` gives the statements before each face.
    fn encode_obj(&self, format_face_prefix: impl Fn(usize) -> String) -> Vec<u8> {
        let mut text = "mtllib it.mtl\n".to_owned();
        self.points.iter().for_each(|[x, y, z]| writeln!(text, "v {x} {y} {z}\nvt {x} {z}").unwrap());
        for (index, triangle) in self.triangles.iter().enumerate() {
            let [a, b, c] = triangle.map(|corner| corner + 1);
            writeln!(text, "{}f {a}/{a} {b}/{b} {c}/{c}", format_face_prefix(index)).unwrap();
        }
        text.into_bytes()
    }

    fn encode_stl(&self) -> Vec<u8> {
        let mut bytes = [&[0; 80][..], &(self.triangles.len() as u32).to_le_bytes()].concat();
        for triangle in &self.triangles {
            let corners = triangle.map(|corner| self.points[corner as usize]);
            bytes.extend([&[0; 12][..], bytemuck::cast_slice(&corners), &[0; 2]].concat());
        }
        bytes
    }

    /// Each face has its own colour.
    fn encode_ply(&self) -> Vec<u8> {
        let header = format!(
            "ply\nformat binary_little_endian 1.0\nelement vertex {}\nproperty float x\nproperty float y\nproperty float z\n\
             element face {}\nproperty list uchar int vertex_indices\nproperty uchar red\nproperty uchar green\n\
             property uchar blue\nend_header\n",
            self.points.len(),
            self.triangles.len()
        );
        let mut bytes = [header.as_bytes(), bytemuck::cast_slice(&self.points)].concat();
        for (index, triangle) in self.triangles.iter().enumerate() {
            bytes.extend([&[3][..], bytemuck::cast_slice(triangle), &index.to_le_bytes()[..3]].concat());
        }
        bytes
    }

    /// The grid is in `grid.bin`, accessor 3 is 100,000 zero vectors, and accessor 4 is 40.
    fn encode_gltf(&self, change: impl FnOnce(&mut Value)) -> Vec<u8> {
        let point_bytes = size_of_val(&*self.points);
        let index_bytes = size_of_val(&*self.triangles);
        let mut gltf = json!({
            "asset": { "version": "2.0" },
            "nodes": [{ "mesh": 0 }],
            "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0, "TEXCOORD_0": 1 }, "indices": 2, "material": 0 }] }],
            "materials": [{}],
            "textures": [{ "source": 0 }],
            "images": [{ "uri": "small.png" }],
            "accessors": [
                { "bufferView": 0, "componentType": 5126, "type": "VEC3", "count": self.points.len() },
                { "bufferView": 0, "componentType": 5126, "type": "VEC2", "count": self.points.len() },
                { "bufferView": 1, "componentType": 5125, "type": "SCALAR", "count": 3 * self.triangles.len() },
                { "componentType": 5126, "type": "VEC3", "count": 100_000 },
                { "componentType": 5126, "type": "VEC3", "count": 40 },
            ],
            "bufferViews": [
                { "buffer": 0, "byteLength": point_bytes },
                { "buffer": 0, "byteOffset": point_bytes, "byteLength": index_bytes },
            ],
            "buffers": [{ "uri": "grid.bin", "byteLength": point_bytes + index_bytes }],
        });
        change(&mut gltf);
        gltf.to_string().into_bytes()
    }
}

fn encode_image(image: impl Into<image::DynamicImage>, format: image::ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn create_side_files(rough: &Grid) -> Vec<(&'static str, Vec<u8>)> {
    let library = "newmtl bumpy\nnorm small.png\nnewmtl large\nmap_Kd large.jpg\nmap_d deep.png\nbump deep.png\n";
    vec![
        ("it.mtl", library.into()),
        ("small.png", encode_image(image::RgbImage::from_pixel(4, 4, [128, 128, 255].into()), image::ImageFormat::Png)),
        ("large.jpg", encode_image(image::RgbImage::new(2048, 2048), image::ImageFormat::Jpeg)),
        ("deep.png", encode_image(image::DynamicImage::new_rgb16(2048, 2048), image::ImageFormat::Png)),
        ("grid.bin", [bytemuck::cast_slice(&rough.points), bytemuck::cast_slice::<_, u8>(&rough.triangles)].concat()),
    ]
}

fn create_models(rough: &Grid) -> Vec<(&'static str, Vec<u8>)> {
    let smooth = Grid::new(0.0);
    let triangle = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\n";
    let instance = |gltf: &mut Value, accessor: u32| {
        gltf["nodes"][0]["extensions"] =
            json!({ "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": accessor } } });
    };
    let keep_one_triangle = |gltf: &mut Value| gltf["accessors"][2]["count"] = json!(3);
    let describe_monitor = |index| {
        format!(
            "[[camera]]\nname = 'c{index}'\ntexture_size = [1024, 1024]\nposition = [0, 0, 3]\nlayers = [1]\n\
             [[object]]\nshape = 'cube'\nmaterial = {{ texture_from = 'c{index}' }}\n"
        )
    };
    let describe_colored_cube =
        |index| format!("[[object]]\nshape = 'cube'\nmaterial = {{ color = '#{index:06x}' }}\n");
    vec![
        ("smooth.obj", smooth.encode_obj(|_| String::new())),
        ("rough.obj", rough.encode_obj(|_| String::new())),
        ("tangents.obj", rough.encode_obj(|index| if index == 0 { "usemtl bumpy\n".into() } else { String::new() })),
        (
            "objects.obj",
            smooth.encode_obj(|index| if index % 20 == 0 { format!("o {index}\n") } else { String::new() }),
        ),
        ("textures.obj", format!("mtllib it.mtl\nusemtl large\n{triangle}f 1/1 2/1 3/1\n").into()),
        ("long-line.obj", format!("{triangle}f 1 2 3\nl {}\n", "1 2 ".repeat(200_000)).into()),
        ("smooth.stl", smooth.encode_stl()),
        ("rough.stl", rough.encode_stl()),
        ("colors.ply", smooth.encode_ply()),
        ("plain.gltf", rough.encode_gltf(|_| {})),
        ("tangents.gltf", rough.encode_gltf(|gltf| gltf["materials"][0]["normalTexture"] = json!({ "index": 0 }))),
        ("points.gltf", rough.encode_gltf(|gltf| gltf["meshes"][0]["primitives"][0]["mode"] = json!(0))),
        ("strip.gltf", rough.encode_gltf(|gltf| gltf["meshes"][0]["primitives"][0]["mode"] = json!(5))),
        (
            "instances.gltf",
            rough.encode_gltf(|gltf| {
                keep_one_triangle(gltf);
                instance(gltf, 3);
            }),
        ),
        (
            "morphs.gltf",
            rough.encode_gltf(|gltf| {
                gltf["accessors"][2]["count"] = json!(3 * 110_000);
                gltf["meshes"][0]["primitives"][0]["targets"] = json!([{ "POSITION": 0 }]);
                gltf["meshes"][0]["weights"] = json!([0.5]);
                instance(gltf, 4);
            }),
        ),
        (
            "nodes.gltf",
            rough.encode_gltf(|gltf| {
                keep_one_triangle(gltf);
                gltf["nodes"] = (0..50_000)
                    .map(|index| json!({ "mesh": 0, "name": "node", "translation": [index, 0, 0] }))
                    .collect();
            }),
        ),
        (
            "materials.gltf",
            rough.encode_gltf(|gltf| {
                keep_one_triangle(gltf);
                gltf["materials"] = vec![json!({}); 40_000].into();
            }),
        ),
        ("targets.toml", format!("version = 1\n{}", (0..4).map(describe_monitor).collect::<String>()).into()),
        ("shapes.toml", format!("version = 1\n{}", "[[object]]\nshape = 'cube'\n".repeat(20_000)).into()),
        (
            "materials.toml",
            format!("version = 1\n{}", (0..10_000).map(describe_colored_cube).collect::<String>()).into(),
        ),
        ("parts.toml", format!("version = 1\n{}", "[[object]]\nmodel = 'objects.obj'\n".repeat(3)).into()),
    ]
}

/// Runs `job` under a new budget. Returns its result, and a description if the peak reservation is too low or too high.
fn measure_job<T>(name: &str, job: impl FnOnce(Budget) -> T) -> (T, Option<String>) {
    let budget = Budget::new(BudgetOptions { memory_bytes: Some(u64::MAX), ..BudgetOptions::default() });
    let baseline = LIVE_BYTES.load(Relaxed);
    PEAK_BYTES.store(baseline, Relaxed);
    let result = job(budget.clone());
    let allocated = PEAK_BYTES.load(Relaxed) - baseline;
    let reserved = budget.peak_bytes() as usize;
    let summary = format!("{name}: allocated {} MiB, reserved {} MiB", allocated >> 20, reserved >> 20);
    println!("{summary}");
    let is_accurate =
        allocated <= reserved + UNRESERVED_BYTES && reserved <= MAX_OVERESTIMATE * allocated + UNRESERVED_BYTES;
    (result, (!is_accurate).then_some(summary))
}

#[test]
fn reservations_cover_what_loading_and_rendering_allocate() {
    let directory = tempfile::tempdir().unwrap();
    let rough = Grid::new(1.0);
    let models = create_models(&rough);
    for (name, bytes) in create_side_files(&rough).iter().chain(&models) {
        std::fs::write(directory.path().join(name), bytes).unwrap();
    }
    let threads = 2.try_into().ok();
    let mut mismatches = Vec::new();
    for (name, _) in models {
        let load_model = |budget| {
            Model::load(directory.path().join(name), &LoadOptions { budget, threads, ..LoadOptions::default() })
        };
        let (model, load_mismatch) = measure_job(&format!("loading {name}"), load_model);
        let scene = model.unwrap().scene;
        let mut renderer = Renderer::with_options(RendererOptions { threads, ..RendererOptions::default() }).unwrap();
        let (frame, render_mismatch) = measure_job(&format!("rendering {name}"), |budget| {
            renderer.set_budget(budget);
            renderer.render_view(
                &scene,
                &CameraView::orbit(&scene, Camera::default(), 0.5, 0.6, [64, 64]),
                [64, 64],
                Outputs::ALL,
            )
        });
        frame.unwrap();
        mismatches.extend(load_mismatch.into_iter().chain(render_mismatch));
    }
    assert!(mismatches.is_empty(), "{mismatches:#?}");
}
