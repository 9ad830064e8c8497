//! Shadows fall where geometry says.

use std::f32::consts::PI;

use crate::support::*;

const SPOT: LightKind = LightKind::Spot { inner_angle: 0.6, outer_angle: 0.7 };

/// A wall in the plane z = 0, and a card at x = 2, z = 2 that is out of view and has its back to the light.
fn card_and_wall(scale: f32, light: Light, card: impl FnOnce(&mut Assets) -> Material) -> Scene {
    let mut scene = dark_scene();
    add_square(&mut scene, Material::default(), [0.0; 3], 1.5 * scale);
    let (card, away) =
        (card(&mut scene.assets), Transform::at([2.0 * scale, 0.0, 2.0 * scale]).rotated([PI, 0.0, 0.0]));
    scene.add_mesh("card", square(), card, away.scaled([0.25 * scale; 3]));
    add_light(&mut scene, light, Vec3::new(4.0, 0.0, 4.0) * scale);
    scene
}

fn sun() -> Light {
    Light::new(LightKind::Directional, 3.0)
}

/// Checks that pixels of the square from -1 to 1 are black where `depth_inside` is positive, and unchanged where it
/// is negative, but for a margin that the filter blurs.
#[track_caller]
fn assert_shadow(renderer: &mut Renderer, scene: &Scene, scale: f32, depth_inside: impl Fn(Vec2) -> f32) {
    let camera = Camera { projection: Projection::Orthographic { height: 2.0 * scale }, ..Camera::default() };
    let view = CameraView::new(camera, Transform { position: Vec3::Z * scale, ..front() });
    let [plain, shadowed] = [false, true].map(|shadows| {
        renderer.settings.effects.shadows = shadows;
        draw(renderer, scene, &view, 64)
    });
    for (x, y) in (0..64 * 64).map(|k| (k % 64, k / 64)) {
        match depth_inside(Vec2::new(x as f32 - 31.5, 31.5 - y as f32) / 32.0) {
            0.14.. => assert_eq!(shadowed.color_at(x, y), Color::BLACK, "light leaks at {x}, {y}"),
            ..-0.14 => {
                assert!(difference(shadowed.color_at(x, y).0, plain.color_at(x, y).0) <= 1, "a stain at {x}, {y}")
            }
            _ => {}
        }
    }
    assert!(plain.color_at(32, 32).0[0] > 50);
}

#[test]
fn the_sun_and_spot_lights_cast_the_shadow_that_geometry_says_at_any_scale() {
    on_every_device(|renderer| {
        for scale in [1e-4, 1.0, 1e5] {
            for (light, half_side) in [(sun(), 0.25), (Light::new(SPOT, 90.0 * scale * scale), 0.5)] {
                let scene = card_and_wall(scale, light, |_| Material::default());
                assert_shadow(renderer, &scene, scale, |place| half_side - place.abs().max_element());
            }
        }
    });
}

#[test]
fn cut_outs_and_users_shaders_cast_their_own_shape() {
    let cut_out = |assets: &mut Assets| {
        let half = assets
            .textures
            .add(Texture::from_bytes([64, 1], [[[0; 4]; 32], [[255; 4]; 32]].concat().concat()).unwrap());
        Material { alpha_mode: AlphaMode::CutOut(0.5), ..Material::default() }.with_map(MapKind::BaseColor, half)
    };
    let wgsl =
        "@fragment fn forward(in: Surface) -> @location(0) vec4f { if in.uv.x < 0.5 { discard; } return vec4f(1.0); }";
    let spot = || Light::new(SPOT, 90.0);
    on_every_device(|renderer| {
        for scene in [card_and_wall(1.0, spot(), cut_out), card_and_wall(1.0, spot(), |assets| shaded(assets, wgsl))] {
            assert_shadow(renderer, &scene, 1.0, |place| place.x.min(0.5 - place.abs().max_element()));
        }
    });
}

#[test]
fn cascades_keep_a_small_shadow_sharp_in_a_large_scene() {
    let mut scene = card_and_wall(1.0, sun(), |_| Material::default());
    add_square(&mut scene, Material::default(), [0.0, 0.0, -0.01], 300.0);
    let view = CameraView::new(Camera::default(), Transform { position: Vec3::Z * (1.0 + 2f32.sqrt()), ..front() });
    on_every_device(|renderer| {
        assert_shadow(renderer, &scene, 1.0, |place| 0.25 - place.abs().max_element());
        let frame = draw(renderer, &scene, &view, 64);
        assert!(frame.color_at(32, 32) == Color::BLACK && frame.color_at(14, 32).0[0] > 150);
    });
}

#[test]
fn a_curved_surface_does_not_shadow_its_own_lit_side() {
    let mut scene = dark_scene();
    scene.add_mesh("ball", Mesh::sphere(), Material::default(), Transform::IDENTITY.scaled([1.9; 3]));
    add_light(&mut scene, sun(), Vec3::new(1.0, 0.7, 0.3));
    on_every_device(|renderer| {
        let shadowed = draw(renderer, &scene, &front_view(), 200);
        renderer.settings.effects.shadows = false;
        assert!(largest_difference(&shadowed, &draw(renderer, &scene, &front_view(), 200)) <= 1);
    });
}

#[test]
fn a_users_shader_can_receive_shadows_and_they_follow_what_moves() {
    let mut scene = card_and_wall(1.0, sun(), |_| Material::default());
    let wgsl = "@fragment fn forward(in: Surface) -> @location(0) vec4f { return vec4f(main_light_shadow(in.offset, surface_normal(in)), 0.0, 0.0, 1.0); }";
    let (material, card) = (shaded(&mut scene.assets, wgsl), scene.find("card").unwrap());
    add_square(&mut scene, material, [0.0, 0.0, 0.01], 1.0);
    on_every_device(|renderer| {
        for (y, wanted) in [(0.0, Color::BLACK), (0.9, RED)] {
            scene.set_transform(card, Transform::at([2.0, y, 2.0]).scaled([0.25; 3])).unwrap();
            assert_eq!(middle(renderer, &scene), wanted);
        }
    });
}

#[test]
fn the_ground_is_darkest_where_the_model_stands_and_adds_no_id() {
    let mut scene = Scene::new();
    scene.environment = environment(|_| Vec3::ONE);
    scene.add_mesh("ball", Mesh::sphere(), Material::default(), Transform::IDENTITY);
    // From between the ball and the ground, looking down.
    let camera = Camera {
        projection: Projection::Orthographic { height: 4.0 },
        near: Some(1.0),
        far: Some(2.0),
        ..Camera::default()
    };
    let view = CameraView::new(camera, Transform::at([0.0, 0.5, 0.0]).looking_along(Vec3::NEG_Y, Vec3::Z));
    on_every_device(|renderer| {
        renderer.settings.effects.ground = true;
        let frame = draw(renderer, &scene, &view, 41);
        for x in [18, 15, 12, 0] {
            // A sphere of radius r at a distance d and a height r hides (r / d)³ of the sky's light.
            let hidden = (0.5 / f32::hypot((20 - x) as f32 * 4.0 / 41.0, 0.5)).powi(3);
            let found = frame.color_at(x, 20).to_linear();
            assert!(
                (found.w - hidden).abs() < 0.12 && found.truncate() == Vec3::ZERO && frame.id_at(x, 20) == 0,
                "{found} for {hidden}"
            );
        }
    });
}
