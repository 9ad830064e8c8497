//! What each feature costs, on a small job and on one with ten times the pixels or the input.
//!
//! `cargo bench --bench features [-- NAME]` prints the median milliseconds of a frame.

use std::time::Instant;

use rastrum::glam::{Affine3A, Vec3};
use rastrum::*;

/// What a case changes. It may return what to do before each frame.
type Setup = fn(&mut Scene, &mut RenderSettings, usize) -> Option<fn(&mut Scene, f32)>;

const TOON: &str = include_str!("../../../examples/toon.wgsl");

/// Nine balls on a floor, which fill the picture.
fn stage() -> Scene {
    let mut scene = Scene::new();
    let (mesh, material) = (
        scene.assets.meshes.add(Mesh::sphere()),
        scene.assets.materials.add(Material::colored(Color::rgb(200, 90, 60))),
    );
    for k in 0..9 {
        scene.add(Object::new("ball").with_mesh(mesh, material).with_transform(Transform::at([
            (k % 3 - 1) as f32,
            0.5,
            (k / 3 - 1) as f32,
        ])));
    }
    scene.add_mesh("floor", Mesh::plane(), Material::default(), Transform::IDENTITY.scaled([8.0; 3]));
    scene
}

fn balls(scene: &mut Scene, change: impl FnOnce(&mut Material)) -> Option<fn(&mut Scene, f32)> {
    change(scene.assets.materials.get_mut(scene.object(scene.find("ball")?)?.renderers[0].materials[0])?);
    None
}

fn move_a_ball(scene: &mut Scene, time: f32) {
    scene.set_transform(scene.find("ball").unwrap(), Transform::at([-1.0, 0.5 + time * 0.01, -1.0])).unwrap();
}

fn scattered(k: usize) -> Vec3 {
    (Vec3::new(0.819_172_5, 0.671_043_6, 0.549_700_5).as_dvec3() * k as f64).fract().as_vec3()
        * Vec3::new(4.0, 1.0, 4.0)
        - Vec3::new(2.0, 0.0, 2.0)
}

/// A ball of about this many triangles, and what deforms it.
fn deformed(scene: &mut Scene, triangles: usize, skinned: bool) -> Option<fn(&mut Scene, f32)> {
    let (ball, copies) = (Mesh::sphere(), triangles / 4096);
    let positions: Vec<[f32; 3]> = (0..copies)
        .flat_map(|k| ball.positions().iter().map(move |&p| (Vec3::from(p) * 0.2 + scattered(k)).into()))
        .collect();
    let corners =
        (0..copies).flat_map(|k| ball.triangles().iter().map(move |t| t.map(|i| i + k as u32 * 65 * 33))).collect();
    let normals = ball.attribute(Attribute::Normal)?.0.as_chunks::<3>().0.repeat(copies);
    let (count, rest) = (
        positions.len(),
        Mesh::new(positions, corners, Winding::Clockwise).ok()?.with(Attribute::Normal, normals).ok()?,
    );
    let (object, joint) =
        (scene.add_mesh("body", rest.clone(), Material::default(), Transform::IDENTITY), scene.find("floor")?);
    let joints = [(object, Affine3A::IDENTITY), (joint, Affine3A::from_scale(Vec3::splat(0.125)))].into();
    let skin =
        skinned.then(|| Skin { joints, influences: [(0, 0.4), (1, 0.3), (0, 0.2), (1, 0.1)].repeat(count).into() });
    let targets = vec![vec![(Attribute::Position, vec![0.01; 3 * count])]; if skinned { 0 } else { 4 }].into();
    scene.object_mut(object)?.morph_weights = vec![0.5; 4];
    scene.deformers.push(Deformer { object, mesh: scene.object(object)?.renderers[0].mesh, rest, targets, skin });
    Some(|scene, _| scene.deform())
}

macro_rules! set {
    ($place:expr, $value:expr) => {{
        $place = $value;
        None
    }};
}

/// Each case's name, whether it is the input that grows or else the picture, and its set-up.
const CASES: &[(&str, bool, Setup)] = &[
    ("one light, no MSAA", false, |scene, settings, _| {
        scene.add(
            Object::new("sun")
                .with_light(Light::new(LightKind::Directional, 3.0))
                .with_transform(Transform::at([1.0, 3.0, 2.0]).looking_at(Vec3::ZERO)),
        );
        (scene.environment, settings.samples, settings.tone_mapping) = (Environment::None, 1, ToneMapping::None);
        set!(settings.effects.shadows, false)
    }),
    ("default without shadows", false, |_, settings, _| set!(settings.effects.shadows, false)),
    ("default", false, |_, _, _| None),
    ("a caster moves", false, |_, _, _| Some(move_a_ball)),
    ("ground, a caster moves", false, |_, settings, _| {
        settings.effects.ground = true;
        Some(move_a_ball)
    }),
    ("ambient occlusion", false, |_, settings, _| set!(settings.effects.ambient_occlusion, true)),
    ("supersampling 2", false, |_, settings, _| set!(settings.effects.supersampling, 2)),
    ("textured", false, |scene, _, _| textured(scene)),
    ("textured, anisotropy 8", false, |scene, settings, _| {
        settings.effects.anisotropy = 8;
        textured(scene)
    }),
    ("clearcoat", false, |scene, _, _| balls(scene, |it| it.clearcoat = 1.0)),
    ("sheen", false, |scene, _, _| balls(scene, |it| it.sheen_color = Vec3::ONE)),
    ("ior and specular", false, |scene, _, _| balls(scene, |it| it.ior = 2.0)),
    ("iridescence", false, |scene, _, _| balls(scene, |it| it.iridescence = 1.0)),
    ("anisotropy", false, |scene, _, _| balls(scene, |it| it.anisotropy = 1.0)),
    ("diffuse transmission", false, |scene, _, _| balls(scene, |it| it.diffuse_transmission = 0.5)),
    ("glass", false, |scene, _, _| balls(scene, |it| (it.transmission, it.thickness, it.roughness) = (1.0, 1.0, 0.0))),
    ("rough glass, dispersion", false, |scene, _, _| {
        balls(scene, |it| (it.transmission, it.thickness, it.dispersion) = (1.0, 1.0, 1.0))
    }),
    ("blended", false, |scene, _, _| balls(scene, |it| (it.base_color.w, it.alpha_mode) = (0.5, AlphaMode::Blend))),
    ("user's shader", false, |scene, _, _| {
        let shader = scene.assets.shaders.add(Shader::new("toon", TOON));
        balls(scene, |it| it.shader = Some(shader))
    }),
    ("vertex-lit", false, |scene, _, _| balls(scene, |it| it.vertex_lit = true)),
    ("100 point lights", true, |scene, _, scale| {
        let light = Light { range: Some(0.6 / (scale as f32).cbrt()), ..Light::new(LightKind::Point, 0.02) };
        (0..100 * scale).for_each(|k| {
            _ = scene.add(Object::new("lamp").with_light(light.clone()).with_transform(Transform::at(scattered(k))))
        });
        None
    }),
    ("100,000 points", true, |scene, _, scale| {
        let (points, material) = (
            (0..100_000 * scale).map(|k| scattered(k).into()),
            Material { point_size: Some(2.0), ..Material::default() },
        );
        scene.add_mesh("cloud", Mesh::point_cloud(points.collect()), material, Transform::IDENTITY);
        None
    }),
    ("10,000 lines", true, |scene, _, scale| {
        let ends = (0..20_000 * scale).map(|k| (scattered(k / 2) + (k % 2) as f32 * 0.05).into()).collect();
        let mesh = Mesh::lines(ends, (0..10_000 * scale as u32).map(|k| [2 * k, 2 * k + 1]).collect()).ok()?;
        scene.add_mesh("straw", mesh, Material::default(), Transform::IDENTITY);
        None
    }),
    ("skin, 40,000 triangles", true, |scene, _, scale| deformed(scene, 40_960 * scale, true)),
    ("morphs, 40,000 triangles", true, |scene, _, scale| deformed(scene, 40_960 * scale, false)),
];

fn textured(scene: &mut Scene) -> Option<fn(&mut Scene, f32)> {
    let texture = scene
        .assets
        .textures
        .add(Texture::from_bytes([2048; 2], (0..4u32 << 22).map(|k| (k / 37) as u8).collect()).ok()?);
    let floor = scene.object(scene.find("floor")?)?.renderers[0].materials[0];
    scene.assets.materials.get_mut(floor)?.maps.insert(MapKind::BaseColor, texture.into());
    balls(scene, |it| _ = it.maps.insert(MapKind::BaseColor, texture.into()))
}

fn time(setup: Setup, scale: usize, size: [u32; 2]) -> Result<f64, RenderError> {
    let (mut scene, mut renderer) = (stage(), Renderer::new());
    let (step, mut frame) = (setup(&mut scene, &mut renderer.settings, scale), Frame::new(size, Outputs::COLOR)?);
    let view = CameraView::new(Camera::default(), Transform::at([1.0, 2.6, 2.6]).looking_at([0.0, 0.2, 0.0]));
    let mut round = |number: u8| {
        let start = Instant::now();
        step.inspect(|step| step(&mut scene, number.into()));
        renderer.render_views(&scene, [(&view, frame.target())]).map(|()| start.elapsed().as_secs_f64() * 1000.0)
    };
    let mut times = (0..9).map(&mut round).collect::<Result<Vec<_>, _>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[4])
}

fn main() -> Result<(), RenderError> {
    let wanted = std::env::args().nth(1).filter(|name| name != "--bench").unwrap_or_default();
    println!("| Case | 608×342 | ten times | what grows |\n|---|--:|--:|---|");
    for &(name, input_grows, setup) in CASES.iter().filter(|case| case.0.contains(&wanted)) {
        let (scale, size, grows) = if input_grows { (10, [608, 342], "input") } else { (1, [1920, 1080], "pixels") };
        println!("| {name} | {:.1} | {:.1} | {grows} |", time(setup, 1, [608, 342])?, time(setup, scale, size)?);
    }
    Ok(())
}
