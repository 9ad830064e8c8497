//! Transparent output, and solid models that are marked as blended.

use crate::support::*;

#[test]
fn a_transparent_render_laid_over_a_colour_equals_a_render_on_that_colour() {
    let (mut scene, page) = (Scene::new(), Color::rgb(250, 200, 120));
    scene.environment_intensity = 0.3;
    let glass = Material { transmission: 1.0, roughness: 0.0, ..Material::default() };
    for (x, material) in
        [(-1.2, Material::colored(RED)), (0.0, Material::colored(Color([0, 90, 255, 100]))), (1.2, glass)]
    {
        scene.add_mesh("ball", Mesh::sphere(), material, Transform::at([x, 0.0, 0.0]));
    }
    on_every_device(|renderer| {
        renderer.settings.effects.ground = true;
        let clear = draw(renderer, &scene, &view_from([0.0, 2.0, 5.0]), 96);
        renderer.settings.background = Some(page);
        let on_page = draw(renderer, &scene, &view_from([0.0, 2.0, 5.0]), 96);
        let laid = clear
            .colors()
            .iter()
            .map(|&pixel| Color(pixel).to_linear())
            .map(|top| page.to_linear().lerp(top.with_w(1.0), top.w));
        let errors: Vec<u8> =
            laid.zip(on_page.colors()).map(|(laid, &pixel)| difference(Color::from_linear(laid).0, pixel)).collect();
        // Where glass reflects more than it stops, straight alpha cannot say so.
        assert!(errors.iter().filter(|&&error| error > 3).count() < 10, "up to {:?}", errors.iter().max());
        assert!(clear.colors().iter().filter(|pixel| (20..230).contains(&pixel[3])).count() > 500);
    });
}

#[test]
fn a_solid_model_marked_as_blended_hides_its_far_side() {
    // The near, red square comes first in the mesh, and the far, green one after it.
    let positions =
        [0.5, -0.5].iter().flat_map(|&z| square().positions().iter().map(|&[x, y, _]| [x, y, z]).collect::<Vec<_>>());
    let mesh =
        Mesh::new(positions.collect(), vec![[0, 1, 2], [0, 2, 3], [4, 5, 6], [4, 6, 7]], Winding::Clockwise).unwrap();
    let mesh = mesh.with(Attribute::Uv, [[[0.1, 0.5]; 4], [[0.9, 0.5]; 4]].concat()).unwrap();
    on_every_device(|renderer| {
        for (near, between, alpha, wanted) in [
            (255, 255, 1.0, [1.0, 0.0, 0.0, 1.0]),
            (255, 0, 1.0, [1.0, 0.0, 0.0, 1.0]),
            (255, 255, 0.95, [1.0, 0.0, 0.0, 0.95]),
            (128, 0, 1.0, [0.502, 0.498, 0.0, 1.0]),
        ] {
            let mut scene = dark_scene();
            let texels = [[255, 0, 0, near], [255, 0, 0, near], [0, 0, 0, between], [0, 255, 0, 255], [0, 255, 0, 255]];
            let texture = scene.assets.textures.add(Texture::from_bytes([5, 1], texels.concat()).unwrap());
            let material =
                Material { alpha_mode: AlphaMode::Blend, base_color: Vec3::ONE.extend(alpha), ..Material::unlit(RED) };
            scene.add_mesh(
                "solid",
                mesh.clone(),
                two_sided(material.with_map(MapKind::BaseColor, texture)),
                Transform::IDENTITY,
            );
            assert_color(middle(renderer, &scene), wanted);
        }
    });
}
