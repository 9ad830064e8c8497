//! The built-in material against the formulas of glTF and of the tone mappers.

use std::f32::consts::PI;

use crate::support::*;

/// Appendix B of the glTF 2.0 specification, times the cosine.
fn brdf(material: &Material, normal: Vec3, to_light: Vec3, to_eye: Vec3) -> Vec3 {
    let (base, half, a2) =
        (material.base_color.truncate(), (to_light + to_eye).normalize(), material.roughness.powi(4));
    let (nl, nv) = (normal.dot(to_light), normal.dot(to_eye));
    let distribution = a2 / (PI * (normal.dot(half).powi(2) * (a2 - 1.0) + 1.0).powi(2));
    let specular = distribution
        / [nl, nv].map(|cosine| cosine + (a2 + (1.0 - a2) * cosine * cosine).sqrt()).iter().product::<f32>();
    let schlick = |f0: Vec3| f0 + (1.0 - f0) * (1.0 - to_eye.dot(half)).powi(5);
    let dielectric = (base / PI).lerp(Vec3::splat(specular), schlick(Vec3::splat(0.04)).x);
    dielectric.lerp(schlick(base) * specular, material.metallic) * nl.max(0.0)
}

fn lit(material: Material, light: Light, from: Vec3) -> Scene {
    let mut scene = dark_scene();
    add_square(&mut scene, material, [0.0; 3], 1.0);
    add_light(&mut scene, light, from);
    scene
}

#[test]
fn a_directional_light_follows_the_gltf_brdf() {
    let mut rng = SmallRng::seed_from_u64(1);
    on_every_device(|renderer| {
        for metallic in [0.0, 1.0].repeat(6) {
            let base_color = (random_vector(&mut rng, 0.4) + 0.5).extend(1.0);
            let material =
                Material { base_color, metallic, roughness: rng.random_range(0.2..1.0), ..Material::default() };
            let to_light = (random_vector(&mut rng, 1.0) + Vec3::Z * 0.7).normalize();
            let wanted = brdf(&material, Vec3::Z, to_light, Vec3::Z) * 2.0;
            assert_color(
                middle(renderer, &lit(material, Light::new(LightKind::Directional, 2.0), to_light)),
                wanted.extend(1.0),
            );
        }
    });
}

#[test]
fn point_and_spot_lights_fall_off_with_distance_range_and_angle() {
    let (material, from) = (Material::default(), Vec3::new(0.0, 0.0, 2.0));
    let full = brdf(&material, Vec3::Z, Vec3::Z, Vec3::Z) * 6.0 / 4.0;
    on_every_device(|renderer| {
        let point = Light::new(LightKind::Point, 6.0);
        assert_color(middle(renderer, &lit(material.clone(), point.clone(), from)), full.extend(1.0));
        let ranged = lit(material.clone(), Light { range: Some(2.5), ..point }, from);
        assert_color(middle(renderer, &ranged), (full * (1.0 - 0.8f32.powi(4))).extend(1.0));
        let spot =
            lit(material.clone(), Light::new(LightKind::Spot { inner_angle: 0.05, outer_angle: 0.3 }, 6.0), from);
        assert_color(middle(renderer, &spot), full.extend(1.0));
        assert_eq!(draw(renderer, &spot, &front_view(), 5).color_at(0, 2), Color::BLACK);
    });
}

#[test]
fn each_map_and_the_vertex_colours_multiply_their_factor() {
    let light = Light::new(LightKind::Directional, 2.0);
    let to_light = Vec3::new(0.3, 0.5, 1.0).normalize();
    let mut scene = lit(Material::default(), light, to_light);
    let mut texel = |texel: [u8; 4]| scene.assets.textures.add(Texture::from_bytes([1, 1], texel.to_vec()).unwrap());
    let material = Material {
        metallic: 1.0,
        roughness: 0.8,
        emissive: Vec3::splat(0.5),
        normal_scale: 0.5,
        ..Material::default()
    }
    .with_map(MapKind::BaseColor, texel([200, 100, 50, 255]))
    .with_map(MapKind::MetallicRoughness, texel([9, 204, 0, 255]))
    .with_map(MapKind::Normal, texel([51, 204, 255, 255]))
    .with_map(MapKind::Emissive, texel([0, 0, 128, 255]));
    let mesh = square().with(Attribute::Color, vec![[0.5, 1.0, 1.0]; 4]).unwrap();
    scene.add_mesh("mapped", mesh, material, Transform::at([0.0, 0.0, 1.0]));

    let base_color = Color::rgb(200, 100, 50).to_linear() * Vec4::new(0.5, 1.0, 1.0, 1.0);
    let normal = Vec3::new(-0.3, 0.3, 1.0).normalize();
    let reflected =
        brdf(&Material { base_color, roughness: 0.64, ..Material::default() }, normal, to_light, Vec3::Z) * 2.0;
    on_every_device(|renderer| {
        assert_color(
            middle(renderer, &scene),
            (reflected + Color::rgb(0, 0, 128).to_linear().truncate() * 0.5).extend(1.0),
        );
        assert!(draw(renderer, &scene, &front_view(), 5).normal_at(2, 2).abs_diff_eq(normal, 2e-3));
    });
}

#[test]
fn an_occlusion_map_darkens_the_environment() {
    let shade = |renderer: &mut Renderer, red: u8, occlusion_strength: f32| {
        let mut scene = Scene::new();
        let map = scene.assets.textures.add(Texture::from_bytes([1, 1], vec![red, 255, 255, 255]).unwrap());
        let material = Material { occlusion_strength, ..Material::colored(GREY) }.with_map(MapKind::Occlusion, map);
        add_square(&mut scene, material, [0.0; 3], 1.0);
        middle(renderer, &scene).0[0]
    };
    on_every_device(|renderer| {
        let open = shade(renderer, 255, 1.0);
        assert!(shade(renderer, 0, 1.0) + 10 < open && shade(renderer, 0, 0.0) == open);
    });
}

#[test]
fn normals_are_in_world_space_flat_where_missing_and_turned_to_the_eye_on_back_faces() {
    let slanted = Transform::IDENTITY.rotated([0.0, 0.5, 0.0]);
    let bare = Mesh::new(square().positions().to_vec(), square().triangles().to_vec(), Winding::Clockwise).unwrap();
    on_every_device(|renderer| {
        for mesh in [square(), bare.clone()] {
            for scale in [[1.0, 1.0, 1.0], [-1.0, 3.0, 0.01], [1.0, 1.0, -1.0]] {
                let mut scene = dark_scene();
                scene.add_mesh("slanted", mesh.clone(), two_sided(Material::default()), slanted.scaled(scale));
                assert!(
                    draw(renderer, &scene, &front_view(), 8).normal_at(4, 4).abs_diff_eq(slanted.forward(), 5e-3),
                    "scaled by {scale:?}"
                );
            }
        }
    });
}

#[test]
fn tone_mappers_give_their_published_values() {
    on_every_device(|renderer| {
        for (tone_mapping, light, wanted) in [
            (ToneMapping::None, 1.5, 1.0),
            (ToneMapping::Neutral, 0.5, 0.46),
            (ToneMapping::Neutral, 2.0, 0.96),
            (ToneMapping::Aces, 0.6, 0.6191),
            (ToneMapping::Agx, 0.18, 0.2145),
        ] {
            let mut scene = dark_scene();
            add_square(
                &mut scene,
                Material { emissive: Vec3::splat(light / 2.0), ..Material::default() },
                [0.0; 3],
                1.0,
            );
            renderer.settings = RenderSettings { tone_mapping, exposure: 2.0, ..renderer.settings };
            assert_color(middle(renderer, &scene), Vec3::splat(wanted).extend(1.0));
        }
    });
}

#[test]
fn each_section_of_a_mesh_has_the_material_of_its_slot() {
    let sections =
        vec![MeshSection { triangles: 0..1, material_slot: 1 }, MeshSection { triangles: 1..2, material_slot: 0 }];
    let mut scene = dark_scene();
    let mesh = scene.assets.meshes.add(square().with_sections(sections).unwrap());
    let materials = [RED, GREEN].map(|color| scene.assets.materials.add(Material::unlit(color))).to_vec();
    scene.add(Object { renderers: vec![MeshRenderer { mesh, materials, enabled: true }], ..Object::new("halves") });
    on_every_device(|renderer| {
        let frame = draw(renderer, &scene, &front_view(), 8);
        assert_eq!([frame.color_at(6, 1), frame.color_at(1, 6)], [GREEN, RED]);
    });
}

#[test]
fn meshes_and_textures_refuse_data_that_does_not_fit() {
    let out_of_range = Mesh::new(vec![[0.0; 3]; 3], vec![[0, 1, 3]], Winding::Clockwise);
    assert_eq!(out_of_range.unwrap_err(), MeshError::IndexOutOfRange { index: 3, vertices: 3 });
    assert!(matches!(square().with(Attribute::Uv, vec![[0.0; 2]; 3]), Err(MeshError::WrongCount { found: 3, .. })));
    assert!(matches!(square().with(Attribute::Position, vec![[0.0; 2]; 4]), Err(MeshError::WrongComponents { .. })));
    assert!(square().with_sections(vec![MeshSection { triangles: 1..3, material_slot: 0 }]).is_err());
    assert!(Texture::from_bytes([2, 2], vec![0; 15]).is_err() && Texture::from_bytes([0, 0], Vec::new()).is_err());
}

#[test]
fn a_normal_map_needs_no_tangents() {
    let square = square();
    let bare = Mesh::new(square.positions().to_vec(), square.triangles().to_vec(), Winding::Clockwise).unwrap();
    let bare = bare.with(Attribute::Normal, vec![[0.0, 0.0, 1.0]; 4]).unwrap();
    for (left, scale) in [(0.0, [1.0, 1.0, 1.0]), (1.0, [1.0, 1.0, 1.0]), (0.0, [1.0, -1.0, 1.0])] {
        let mut scene = dark_scene();
        let map = scene.assets.textures.add(Texture::from_bytes([1, 1], vec![51, 204, 255, 255]).unwrap());
        let mesh =
            bare.clone().with(Attribute::Uv, vec![[left, 0.0], [1.0 - left, 0.0], [1.0 - left, 1.0], [left, 1.0]]);
        let material = Material::default().with_map(MapKind::Normal, map);
        scene.add_mesh("bare", mesh.unwrap(), material, Transform::IDENTITY.scaled(scale));
        let wanted = (Vec3::new(1.2 * left - 0.6, 0.6, 1.0) * Vec3::from(scale)).normalize();
        on_every_device(|renderer| {
            assert!(draw(renderer, &scene, &front_view(), 5).normal_at(1, 2).abs_diff_eq(wanted, 2e-3))
        });
    }
}
