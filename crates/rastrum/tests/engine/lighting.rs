//! The environment, many lights, ambient occlusion and the finer kinds of sampling.

use std::f32::consts::{FRAC_PI_2, PI};

use crate::support::*;

fn ball(environment: &Environment, material: Material) -> Scene {
    let mut scene = Scene::new();
    scene.environment = environment.clone();
    scene.add_mesh("ball", Mesh::sphere(), material, Transform::IDENTITY.scaled([1.9; 3]));
    scene
}

#[test]
fn white_things_vanish_in_a_furnace_at_every_roughness() {
    let (furnace, white) = (environment(|_| Vec3::splat(0.5)), Material::default());
    let materials = [
        white.clone(),
        Material { metallic: 0.5, ..white.clone() },
        Material { metallic: 1.0, ..white.clone() },
        Material {
            clearcoat: 1.0,
            clearcoat_roughness: 0.3,
            sheen_color: Vec3::ONE,
            sheen_roughness: 0.5,
            ..white.clone()
        },
        Material { ior: 2.4, specular: 0.6, diffuse_transmission: 0.5, ..white.clone() },
        Material { metallic: 1.0, anisotropy: 0.8, ..white.clone() },
        Material { transmission: 1.0, thickness: 0.5, dispersion: 1.0, ..white },
    ];
    on_every_device(|renderer| {
        renderer.settings.effects.environment_background = true;
        for (material, roughness) in materials.iter().flat_map(|m| [0.0, 0.1, 0.3, 0.5, 0.7, 1.0].map(|r| (m, r))) {
            let frame = draw(renderer, &ball(&furnace, Material { roughness, ..material.clone() }), &front_view(), 16);
            frame.colors().iter().for_each(|&pixel| assert_color(Color(pixel), [0.5, 0.5, 0.5, 1.0]));
        }
    });
}

#[test]
fn diffuse_light_is_the_cosine_weighted_mean_of_the_environment() {
    let sky = environment(|to| Vec3::new(0.5 + 0.3 * to.x, 0.5 + 0.3 * to.z, f32::from(to.y > 0.0)));
    let scene = ball(&sky, Material { specular: 0.0, ..Material::default() });
    on_every_device(|renderer| {
        let frame = draw(renderer, &scene, &front_view(), 33);
        for (x, y) in [(16, 16), (26, 14), (10, 6), (14, 27)] {
            let n = frame.normal_at(x, y);
            assert_color(frame.color_at(x, y), [0.5 + 0.2 * n.x, 0.5 + 0.2 * n.z, 0.5 + 0.5 * n.y, 1.0]);
        }
    });
}

#[test]
fn a_mirror_and_the_background_show_the_environment_as_it_is_turned_and_scaled() {
    let compass = environment(|to| to * 0.4 + 0.4);
    let mut scene = ball(&compass, Material { metallic: 1.0, roughness: 0.0, ..Material::default() });
    on_every_device(|renderer| {
        renderer.settings.effects.environment_background = true;
        for (rotation, intensity, up, behind_eye) in
            [(0.0, 1.0, UpAxis::Y, Vec3::Z), (FRAC_PI_2, 0.5, UpAxis::Y, Vec3::NEG_X), (0.0, 1.0, UpAxis::Z, Vec3::Y)]
        {
            (scene.environment_rotation, scene.environment_intensity, scene.up) = (rotation, intensity, up);
            let frame = draw(renderer, &scene, &front_view(), 65);
            for (pixel, to) in [(frame.color_at(32, 32), behind_eye), (frame.color_at(0, 0), -behind_eye)] {
                assert!(
                    pixel.to_linear().truncate().abs_diff_eq((to * 0.4 + 0.4) * intensity, 0.02),
                    "{pixel:?} for {to}"
                );
            }
            assert_eq!((frame.id_at(0, 0), frame.depth_at(0, 0)), (0, f32::INFINITY));
        }
    });
}

#[test]
fn each_of_hundreds_of_lights_reaches_just_its_own_place() {
    let mut scene = dark_scene();
    add_square(&mut scene, Material { specular: 0.0, ..Material::default() }, [0.0; 3], 1.0);
    let tint = |k: i32| Vec3::new((k % 7) as f32, (k % 5) as f32, (k % 3) as f32) / 8.0;
    for k in 0..400 {
        let kind = if k % 9 == 0 { LightKind::Spot { inner_angle: 0.3, outer_angle: 0.6 } } else { LightKind::Point };
        let light = Light { color: tint(k), range: Some(0.1), ..Light::new(kind, PI * 0.0025) };
        let place = Transform::at([(k % 20) as f32 / 10.0 - 0.95, 0.95 - (k / 20) as f32 / 10.0, 0.05]);
        scene.add(Object::new("light").with_light(light).with_transform(place.looking_along(Vec3::NEG_Z, Vec3::Y)));
    }
    on_every_device(|renderer| {
        let frame = draw(renderer, &scene, &front_view(), 20);
        (0..400).for_each(|k| assert_color(frame.color_at(k % 20, k / 20), (tint(k) * (15.0 / 16.0)).extend(1.0)));
    });
}

#[test]
fn ambient_occlusion_darkens_a_crease_and_leaves_open_surfaces_alone() {
    let mut scene = ball(&environment(|_| Vec3::splat(0.5)), Material::default());
    scene.remove(scene.find("ball").unwrap());
    for side in [-1.0, 1.0] {
        let wall = Transform::at([side * 2f32.sqrt(), 0.0, 2f32.sqrt()]).rotated([0.0, -side * PI / 4.0, 0.0]);
        scene.add_mesh("wall", square(), Material::default(), wall.scaled([2.0; 3]));
    }
    on_every_device(|renderer| {
        renderer.settings.effects.ambient_occlusion = true;
        let frame = draw(renderer, &scene, &front_view(), 96);
        assert_color(frame.color_at(12, 48), [0.5, 0.5, 0.5, 1.0]);
        assert!((0.2..0.42).contains(&frame.color_at(47, 48).to_linear().x), "{:?}", frame.color_at(47, 48));
    });
}

#[test]
fn a_highlight_far_brighter_than_white_keeps_a_smooth_edge() {
    let mut scene = dark_scene();
    add_square(&mut scene, Material { emissive: Vec3::splat(1000.0), ..Material::default() }, [-2.0, 0.0, 0.0], 2.0);
    on_every_device(|renderer| {
        renderer.settings = RenderSettings { samples: 4, background: Some(Color::BLACK), ..RenderSettings::default() };
        assert_color(middle(renderer, &scene), [0.5, 0.5, 0.5, 1.0]);
    });
}

#[test]
fn supersampling_averages_colour_and_leaves_the_other_images_alone() {
    let mut scene = dark_scene();
    add_square(&mut scene, Material::unlit(RED), [-2.0 + 0.4 / 6.0, 0.0, 0.0], 2.0);
    on_every_device(|renderer| {
        renderer.settings.samples = 1;
        let plain = draw(renderer, &scene, &front_view(), 5);
        renderer.settings.effects.supersampling = 3;
        let fine = draw(renderer, &scene, &front_view(), 5);
        assert_eq!([1, 2, 3].map(|x| fine.color_at(x, 2)), [RED, Color([255, 0, 0, 170]), Color::TRANSPARENT]);
        assert!((plain.depth, plain.ids, plain.normals) == (fine.depth, fine.ids, fine.normals));
    });
}

#[test]
fn anisotropic_filtering_keeps_stripes_that_trilinear_filtering_blurs_away() {
    let mut scene = dark_scene();
    let stripes = (0..64 * 64).flat_map(|k| [if k % 8 < 4 { 255 } else { 0 }, 0, 0, 255]).collect();
    let texture = scene.assets.textures.add(Texture::from_bytes([64, 64], stripes).unwrap());
    let squeezed = TextureMap { transform: glam::Affine2::from_scale(Vec2::new(1.0, 8.0)), ..texture.into() };
    add_square(&mut scene, Material::unlit(Color::WHITE).with_map(MapKind::BaseColor, squeezed), [0.0; 3], 1.0);
    on_every_device(|renderer| {
        let contrast = |renderer: &mut Renderer| {
            let frame = draw(renderer, &scene, &front_view(), 64);
            frame.color_at(33, 30).0[0].abs_diff(frame.color_at(37, 30).0[0])
        };
        assert!(contrast(renderer) < 3);
        renderer.settings.effects.anisotropy = 8;
        // Older software GPUs take the setting and ignore it.
        assert!(contrast(renderer) > 240 || renderer.device_name().contains("llvmpipe"));
    });
}

#[test]
fn texture_gather_gives_one_channel_of_four_texels() {
    let mut scene = dark_scene();
    let texture =
        scene.assets.textures.add(Texture::from_floats([2, 2], (0..16).map(|k| k as f32 / 16.0).collect()).unwrap());
    let wgsl = "@fragment fn forward(in: Surface) -> @location(0) vec4f {
        let four = textureGather(1, base_color_texture, linear_clamp_sampler, in.uv);
        return vec4f(four.xy, four.z - four.w, 1.0); }";
    let material = shaded(&mut scene.assets, wgsl).with_map(MapKind::BaseColor, texture);
    add_square(&mut scene, material, [0.0; 3], 1.0);
    on_every_device(|renderer| {
        let frame = draw(renderer, &scene, &front_view(), 5);
        assert_color(frame.color_at(2, 2), [9.0 / 16.0, 13.0 / 16.0, 0.25, 1.0]);
        assert_color(frame.color_at(4, 0), [5.0 / 16.0, 5.0 / 16.0, 0.0, 1.0]);
    });
}
