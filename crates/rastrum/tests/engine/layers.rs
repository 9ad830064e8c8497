//! The material extensions, against their specifications.

use std::f32::consts::{FRAC_PI_2, PI};

use crate::support::*;

fn black() -> Material {
    Material { roughness: 0.0, ..Material::colored(Color::BLACK) }
}

#[test]
fn what_is_reflected_head_on_follows_the_ior_the_specular_terms_the_coat_and_the_film() {
    let mut scene = Scene::new();
    scene.environment = environment(|_| Vec3::ONE);
    let map = scene.assets.textures.add(Texture::from_bytes([1, 1], vec![255, 0, 255, 128]).unwrap());
    let object = add_square(&mut scene, black(), [0.0; 3], 1.0);
    let handle = scene.object(object).unwrap().renderers[0].materials[0];
    for (material, wanted) in [
        (Material { ior: 3.0, ..black() }, Vec3::splat(0.25)),
        (
            Material { ior: 3.0, specular: 0.5, specular_color: Vec3::new(2.0, 1.0, 0.0), ..black() },
            Vec3::new(0.25, 0.125, 0.0),
        ),
        (
            Material { ior: 3.0, ..black() }.with_map(MapKind::Specular, map).with_map(MapKind::SpecularColor, map),
            Vec3::new(0.125, 0.0, 0.125),
        ),
        (Material { specular_glossiness: Some(Vec4::new(0.8, 0.4, 0.1, 1.0)), ..black() }, Vec3::new(0.8, 0.4, 0.1)),
        (Material { specular: 0.0, clearcoat: 1.0, emissive: Vec3::X * 0.5, ..black() }, Vec3::new(0.52, 0.04, 0.04)),
    ] {
        *scene.assets.materials.get_mut(handle).unwrap() = material;
        on_every_device(|renderer| {
            let found = middle(renderer, &scene).to_linear().truncate();
            assert!(found.abs_diff_eq(wanted, 0.008), "{found} for {wanted}");
        });
    }
    // A quarter-wave film of the root of the base's index cancels green light, and a half-wave one is not there.
    for (nanometres, green) in [(79.4, 0.0..0.03), (158.8, 0.22..0.27)] {
        let film = Material {
            ior: 3.0,
            iridescence: 1.0,
            iridescence_ior: 3f32.sqrt(),
            iridescence_thickness: [nanometres; 2],
            ..black()
        };
        *scene.assets.materials.get_mut(handle).unwrap() = film;
        on_every_device(|renderer| assert!(green.contains(&middle(renderer, &scene).to_linear().y)));
    }
}

fn lit_from(material: Material, from: [f32; 3], renderer: &mut Renderer) -> f32 {
    let mut scene = dark_scene();
    add_square(&mut scene, material, [0.0; 3], 1.0);
    add_light(&mut scene, Light::new(LightKind::Directional, 1.0), from.into());
    middle(renderer, &scene).to_linear().x
}

#[test]
fn anisotropy_stretches_the_highlight_along_the_tangent() {
    let brushed = Material { metallic: 1.0, roughness: 0.3, anisotropy: 0.8, ..Material::default() };
    on_every_device(|renderer| {
        let (along, across) = (
            lit_from(brushed.clone(), [1.0, 0.0, 1.0], renderer),
            lit_from(brushed.clone(), [0.0, 1.0, 1.0], renderer),
        );
        let turned =
            lit_from(Material { anisotropy_rotation: FRAC_PI_2, ..brushed.clone() }, [0.0, 1.0, 1.0], renderer);
        assert!(along > 50.0 * across && (turned - along).abs() < 0.01, "{along}, {across} and {turned}");
    });
}

#[test]
fn sheen_glows_at_a_grazing_light_and_diffuse_transmission_lights_the_far_side() {
    let cloth = Material { specular: 0.0, sheen_color: Vec3::ONE, sheen_roughness: 1.0, ..black() };
    let leaf =
        Material { specular: 0.0, diffuse_transmission: 0.5, diffuse_transmission_color: Vec3::splat(0.8), ..black() };
    on_every_device(|renderer| {
        // At full roughness the distribution is 3 sin / 2π, and head-on the visibility is a quarter.
        let wanted = 3.0 * 0.5 / (2.0 * PI) * 0.25 * 0.5;
        assert!((lit_from(cloth.clone(), [3f32.sqrt(), 0.0, 1.0], renderer) - wanted).abs() < 0.001);
        assert!((lit_from(leaf.clone(), [0.0, 0.0, -1.0], renderer) - 0.4 / PI).abs() < 0.003);
    });
}

#[test]
fn glass_tints_and_absorbs_what_is_behind_it_which_is_tone_mapped_once() {
    let clear = Material { transmission: 1.0, specular: 0.0, roughness: 0.0, ..Material::default() };
    let tinted = Material {
        thickness: 1.0,
        attenuation_distance: 1.0,
        attenuation_color: Vec3::new(1.0, 0.5, 0.8),
        ..clear.clone()
    };
    let lamp = |emissive: Vec3, glass: &[&Material]| {
        let mut scene = dark_scene();
        add_square(&mut scene, Material { emissive, ..black() }, [0.0, 0.0, -4.0], 2.0);
        glass
            .iter()
            .zip(0..)
            .for_each(|(&glass, k)| _ = add_square(&mut scene, glass.clone(), [0.0, 0.0, k as f32], 2.0));
        scene
    };
    let light = Vec3::new(0.6, 0.5, 0.3);
    on_every_device(|renderer| {
        for tone_mapping in [ToneMapping::None, ToneMapping::Neutral, ToneMapping::Aces, ToneMapping::Agx] {
            renderer.settings.tone_mapping = tone_mapping;
            for (glass, passed) in [(&[&clear][..], Vec3::ONE), (&[&tinted, &clear], Vec3::new(1.0, 0.25, 0.64))] {
                let (found, wanted) =
                    (middle(renderer, &lamp(light, glass)), middle(renderer, &lamp(light * passed, &[])));
                assert!(difference(found.0, wanted.0) <= 3, "{found:?} for {wanted:?} under {tone_mapping:?}");
            }
        }
        assert_eq!(draw(renderer, &lamp(light, &[&clear]), &front_view(), 5).id_at(2, 2), 2);
    });
}

#[test]
fn a_volume_bends_light_by_snells_law_and_blue_most() {
    let mut scene = dark_scene();
    add_square(&mut scene, Material::unlit(Color::WHITE), [-4.0, 0.0, -5.0], 4.0);
    let prism = Material {
        transmission: 1.0,
        specular: 0.0,
        roughness: 0.0,
        thickness: 1.0,
        dispersion: 10.0,
        ..Material::default()
    };
    scene.add_mesh("prism", square(), prism, Transform::IDENTITY.rotated([0.0, PI / 4.0, 0.0]).scaled([2.0; 3]));
    on_every_device(|renderer| {
        renderer.settings.background = Some(Color::BLACK);
        let frame = draw(renderer, &scene, &front_view(), 100);
        for (channel, ior) in [1.375f32, 1.5, 1.625].into_iter().enumerate() {
            let shift = 2.0 * (PI / 4.0 - ((PI / 4.0).sin() / ior).asin()).sin();
            let white = (0..100).filter(|&x| frame.color_at(x, 50).0[channel] > 188).count();
            assert!((white as f32 - 50.0 * (1.0 + shift)).abs() <= 1.0, "{white} pixels at an index of {ior}");
        }
    });
}
