//! Renderers, scenes and comparisons that the tests share.

pub use rand::rngs::SmallRng;
pub use rand::{RngExt, SeedableRng};
pub use rastrum::glam::{Affine3A, DVec3, Mat4, Quat, Vec2, Vec3, Vec4};
pub use rastrum::*;

pub const RED: Color = Color::rgb(255, 0, 0);
pub const GREEN: Color = Color::rgb(0, 255, 0);
pub const BLUE: Color = Color::rgb(0, 0, 255);
pub const YELLOW: Color = Color::rgb(255, 255, 0);
pub const GREY: Color = Color::rgb(90, 90, 90);

pub fn open(backend: Backend, threads: usize, samples: u32) -> Result<Renderer, DeviceError> {
    let mut renderer = Renderer::with_options(RendererOptions { backend, threads: threads.try_into().ok() })?;
    (renderer.settings.samples, renderer.settings.tone_mapping) = (samples, ToneMapping::None);
    Ok(renderer)
}

pub fn cpu(options: CpuOptions, threads: usize, samples: u32) -> Renderer {
    open(Backend::Cpu(options), threads, samples).unwrap()
}

/// Whether there is a GPU adapter to test. Without one the GPU tests are skipped, which in CI is a failure.
#[cfg(feature = "gpu")]
pub fn has_gpu() -> bool {
    use std::io::Write;
    use std::sync::LazyLock;

    static FOUND: LazyLock<bool> = LazyLock::new(|| {
        let Err(error) = open(Backend::Gpu(GpuOptions::default()), 1, 1) else { return true };
        assert!(std::env::var_os("CI").is_none(), "CI must test the GPU device: {error}");
        // Not `eprintln!`, whose output the test runner hides.
        writeln!(std::io::stderr(), "\nSKIPPED the GPU tests: {error}").ok();
        false
    });
    *FOUND
}

#[cfg(feature = "gpu")]
pub fn gpu(options: GpuOptions, samples: u32) -> Option<Renderer> {
    has_gpu().then(|| open(Backend::Gpu(options), 2, samples).unwrap())
}

/// The default device, with no tone mapping.
pub fn renderer(samples: u32) -> Renderer {
    cpu(CpuOptions::default(), 2, samples)
}

/// The CPU device on each instruction set that this machine has.
pub fn instruction_sets(samples: u32) -> impl Iterator<Item = Renderer> {
    Isa::available().into_iter().map(move |isa| cpu(CpuOptions { isa, ..CpuOptions::default() }, 2, samples))
}

pub fn every_device(samples: u32) -> impl Iterator<Item = Renderer> {
    let devices = instruction_sets(samples);
    #[cfg(feature = "gpu")]
    let devices = devices.chain(gpu(GpuOptions::default(), samples));
    devices
}

/// Runs a test on every device, with and without MSAA.
pub fn on_every_device(mut test: impl FnMut(&mut Renderer)) {
    for samples in [1, 4] {
        for mut renderer in every_device(samples) {
            println!("{} with {samples} samples", renderer.device_name());
            test(&mut renderer);
        }
    }
}

pub fn dark_scene() -> Scene {
    let mut scene = Scene::new();
    scene.environment = Environment::None;
    scene
}

/// Ten units up the z axis, looking down it, so that +X is right and +Y is up.
pub fn front() -> Transform {
    Transform { rotation: Quat::from_xyzw(0.0, 1.0, 0.0, 0.0), ..Transform::at([0.0, 0.0, 10.0]) }
}

pub fn orthographic(height: f32) -> Camera {
    Camera { projection: Projection::Orthographic { height }, near: Some(1.0), far: Some(33.0), ..Camera::default() }
}

/// Sees the square from -1 to 1, from the front.
pub fn front_view() -> CameraView {
    CameraView::new(orthographic(2.0), front())
}

pub fn draw(renderer: &mut Renderer, scene: &Scene, view: &CameraView, side: u32) -> Frame {
    renderer.render_view(scene, view, [side; 2], Outputs::ALL).unwrap()
}

pub fn draw_cameras(renderer: &mut Renderer, scene: &Scene, size: [u32; 2]) -> Frame {
    let mut frame = Frame::new(size, Outputs::ALL).unwrap();
    renderer.render(scene, &mut frame).unwrap();
    frame
}

/// A square of side 2 that faces +Z, with the top left of a texture at its top left.
pub fn square() -> Mesh {
    let positions = vec![[-1.0, 1.0, 0.0], [1.0, 1.0, 0.0], [1.0, -1.0, 0.0], [-1.0, -1.0, 0.0]];
    let mesh = Mesh::new(positions, vec![[0, 1, 2], [0, 2, 3]], Winding::Clockwise).unwrap();
    let mesh = mesh.with(Attribute::Uv, vec![[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]]).unwrap();
    mesh.with(Attribute::Normal, vec![[0.0, 0.0, 1.0]; 4])
        .unwrap()
        .with(Attribute::Tangent, vec![[1.0, 0.0, 0.0, 1.0]; 4])
        .unwrap()
}

pub fn add_square(scene: &mut Scene, material: Material, centre: [f32; 3], half_side: f32) -> ObjectHandle {
    scene.add_mesh("square", square(), material, Transform::at(centre).scaled([half_side; 3]))
}

pub fn add_camera(scene: &mut Scene, name: &str, camera: Camera) -> ObjectHandle {
    scene.add(Object::new(name).with_camera(camera).with_transform(front()))
}

pub fn shaded(assets: &mut Assets, wgsl: &str) -> Material {
    Material::shaded(assets.shaders.add(Shader::new("test.wgsl", wgsl)))
}

pub fn two_sided(material: Material) -> Material {
    Material { double_sided: true, ..material }
}

pub fn random_vector(rng: &mut SmallRng, reach: f32) -> Vec3 {
    Vec3::from_array([(); 3].map(|()| rng.random_range(-reach..reach)))
}

pub trait Pixels {
    fn colors(&self) -> &[[u8; 4]];
    fn color_at(&self, x: i32, y: i32) -> Color;
    fn depth_at(&self, x: i32, y: i32) -> f32;
    fn id_at(&self, x: i32, y: i32) -> u32;
    fn normal_at(&self, x: i32, y: i32) -> Vec3;
}

impl Pixels for Frame {
    fn colors(&self) -> &[[u8; 4]] {
        self.color.as_ref().unwrap().pixels()
    }

    fn color_at(&self, x: i32, y: i32) -> Color {
        Color(self.color.as_ref().unwrap().get(x, y).unwrap())
    }

    fn depth_at(&self, x: i32, y: i32) -> f32 {
        self.depth.as_ref().unwrap().get(x, y).unwrap()
    }

    fn id_at(&self, x: i32, y: i32) -> u32 {
        self.ids.as_ref().unwrap().get(x, y).unwrap()
    }

    fn normal_at(&self, x: i32, y: i32) -> Vec3 {
        self.normals.as_ref().unwrap().get(x, y).unwrap().into()
    }
}

pub fn difference(a: [u8; 4], b: [u8; 4]) -> u8 {
    (0..4).map(|k| a[k].abs_diff(b[k])).max().unwrap()
}

#[track_caller]
pub fn assert_color(found: Color, linear: impl Into<Vec4>) {
    let wanted = Color::from_linear(linear.into());
    assert!(difference(found.0, wanted.0) <= 1, "found {found:?}, wanted {wanted:?}");
}

#[track_caller]
pub fn assert_near(found: f32, wanted: f32) {
    assert!((found - wanted).abs() <= 1e-4 * wanted.abs().max(1.0), "found {found}, wanted {wanted}");
}

/// Textured, cut-out, blended and mirrored things on a floor, under every kind of light.
pub fn busy_scene(seed: u64) -> Scene {
    let (mut scene, mut rng) = (Scene::new(), SmallRng::seed_from_u64(seed));
    let mut texture = |rng: &mut SmallRng, texel: fn(&mut SmallRng) -> [u8; 4]| {
        scene.assets.textures.add(Texture::from_bytes([16, 16], (0..256).flat_map(|_| texel(rng)).collect()).unwrap())
    };
    let noise = texture(&mut rng, |rng| rng.random());
    let bumps = texture(&mut rng, |rng| [rng.random_range(90..166), rng.random_range(90..166), 240, 255]);
    let textured = Material::default().with_map(MapKind::BaseColor, noise);
    let materials = [
        textured.clone().with_map(MapKind::Normal, bumps).with_map(MapKind::Occlusion, noise),
        two_sided(Material { alpha_mode: AlphaMode::CutOut(0.5), ..textured.clone() }),
        Material::colored(Color([40, 120, 220, 150])),
        Material { metallic: 1.0, roughness: 0.4, ..Material::colored(YELLOW) },
        Material::unlit(GREY),
    ]
    .map(|material| scene.assets.materials.add(material));
    let meshes = [Mesh::sphere(), Mesh::cube()].map(|mesh| scene.assets.meshes.add(mesh));
    for k in 0..30 {
        let scale = (random_vector(&mut rng, 0.4) + 1.0) * if k % 7 == 0 { -1.0 } else { 1.0 };
        let transform = Transform::at(random_vector(&mut rng, 2.5)).rotated(random_vector(&mut rng, 3.0)).scaled(scale);
        scene.add(
            Object::new(format!("thing {k}")).with_mesh(meshes[k % 2], materials[k % 5]).with_transform(transform),
        );
    }
    scene.add_mesh("floor", Mesh::plane(), textured, Transform::at([0.0, -2.0, 0.0]).scaled([40.0; 3]));
    let spot = LightKind::Spot { inner_angle: 0.2, outer_angle: 0.6 };
    for (kind, place) in [(LightKind::Point, [4.0, 1.0, 0.0]), (spot, [0.0, 5.0, 1.0])] {
        scene.add(
            Object::new("light")
                .with_light(Light::new(kind, 12.0))
                .with_transform(Transform::at(place).looking_at(Vec3::ZERO)),
        );
    }
    scene
}

pub fn view_from(eye: impl Into<Vec3>) -> CameraView {
    CameraView::new(Camera::default(), Transform::at(eye).looking_at(Vec3::ZERO))
}

/// An environment whose radiance in each direction is given.
pub fn environment(radiance: impl Fn(Vec3) -> Vec3) -> Environment {
    let pixel = |k: u32| {
        let (azimuth, drop) = (
            ((k % 128) as f32 - 63.5) / 64.0 * std::f32::consts::PI,
            ((k / 128) as f32 + 0.5) / 64.0 * std::f32::consts::PI,
        );
        radiance(Vec3::new(azimuth.cos() * drop.sin(), drop.cos(), azimuth.sin() * drop.sin())).to_array()
    };
    Environment::Map(
        EnvironmentMap::from_equirectangular([128, 64], &(0..128 * 64).map(pixel).collect::<Vec<_>>(), None).unwrap(),
    )
}

pub fn add_light(scene: &mut Scene, light: Light, from: Vec3) {
    scene.add(Object::new("light").with_light(light).with_transform(Transform::at(from).looking_at(Vec3::ZERO)));
}

/// The most that any channel of any pixel differs by.
pub fn largest_difference(a: &Frame, b: &Frame) -> u8 {
    a.colors().iter().zip(b.colors()).map(|(&a, &b)| difference(a, b)).max().unwrap()
}

pub fn middle(renderer: &mut Renderer, scene: &Scene) -> Color {
    draw(renderer, scene, &front_view(), 5).color_at(2, 2)
}
