//! Samplers do what they say.

use rastrum::glam::Affine2;

use crate::support::*;

fn grey_texture(size: [u32; 2], level: impl Fn(u32, u32) -> u8) -> Texture {
    let texels =
        (0..size[0] * size[1]).map(|k| level(k % size[0], k / size[0])).flat_map(|level| [level, level, level, 255]);
    Texture::from_bytes(size, texels.collect()).unwrap()
}

/// A square that fills the view, with this transform of its coordinates.
fn textured(texture: &Texture, sampler: Sampler, transform: Affine2) -> Scene {
    let mut scene = dark_scene();
    let map = TextureMap { sampler, transform, ..scene.assets.textures.add(texture.clone()).into() };
    add_square(&mut scene, Material::unlit(Color::WHITE).with_map(MapKind::BaseColor, map), [0.0; 3], 1.0);
    scene
}

/// The linear value at one place of a texture, with `texels` texels to a pixel.
fn probe(renderer: &mut Renderer, texture: &Texture, sampler: Sampler, uv: Vec2, texels: f32) -> f32 {
    let scale = Vec2::splat(texels / texture.size()[0] as f32);
    let scene = textured(texture, sampler, Affine2::from_scale_angle_translation(scale, 0.0, uv - scale / 2.0));
    draw(renderer, &scene, &front_view(), 1).color_at(0, 0).to_linear().x
}

#[test]
fn a_trilinear_sample_moves_smoothly_between_levels() {
    // One white block of 2×2 texels in each 4×4: at its centre, level 1 is 1 and level 2 is a quarter.
    let texture = grey_texture([16, 16], |x, y| if x % 4 < 2 && y % 4 < 2 { 255 } else { 0 });
    for mut renderer in instruction_sets(1) {
        for step in 0..=20 {
            let (between, at) = (step as f32 / 20.0, Vec2::splat(5.0 / 16.0));
            let mut value = |mipmaps| {
                probe(&mut renderer, &texture, Sampler { mipmaps, ..Sampler::default() }, at, (1.0 + between).exp2())
            };
            assert!((value(Mipmaps::Linear) - (1.0 - 0.75 * between)).abs() < 0.012, "at level 1 + {between}");
            assert!(step == 10 || (value(Mipmaps::Nearest) - if step < 10 { 1.0 } else { 0.25 }).abs() < 0.005);
            assert_eq!(value(Mipmaps::None), 1.0);
        }
    }
}

#[test]
fn colour_textures_are_filtered_in_linear_light() {
    let texture = grey_texture([2, 2], |x, _| 255 * x as u8);
    on_every_device(|renderer| {
        assert!((probe(renderer, &texture, Sampler::default(), Vec2::splat(0.5), 0.1) - 0.5).abs() < 0.01);
        assert!((probe(renderer, &texture, Sampler::default(), Vec2::splat(0.25), 8.0) - 0.5).abs() < 0.01);
    });
}

#[test]
fn nearest_filters_apply_to_magnification_and_minification_separately() {
    let (texture, at) = (grey_texture([2, 2], |x, _| 255 * x as u8), Vec2::new(0.625, 0.25));
    on_every_device(|renderer| {
        for nearest_magnified in [false, true] {
            let sampler = Sampler {
                nearest_magnified,
                nearest_minified: !nearest_magnified,
                mipmaps: Mipmaps::None,
                ..Sampler::default()
            };
            let wanted = if nearest_magnified { [1.0, 0.75] } else { [0.75, 1.0] };
            for (texels, wanted) in [0.5, 3.0].into_iter().zip(wanted) {
                assert!(
                    (probe(renderer, &texture, sampler, at, texels) - wanted).abs() < 0.01,
                    "{sampler:?} at {texels}"
                );
            }
        }
    });
}

#[test]
fn bilinear_samples_of_any_size_and_wrap_match_a_reference() {
    let mut rng = SmallRng::seed_from_u64(1);
    for (size, wrap) in [
        ([1, 1], Wrap::Repeat),
        ([7, 3], Wrap::Mirror),
        ([17, 8], Wrap::Repeat),
        ([23, 20], Wrap::Clamp),
        ([8, 16], Wrap::Mirror),
    ] {
        let levels: Vec<u8> = (0..size[0] * size[1]).map(|_| rng.random()).collect();
        let texture = grey_texture(size, |x, y| levels[(y * size[0] + x) as usize]);
        let sampler = Sampler { wrap: [wrap, Wrap::Repeat], mipmaps: Mipmaps::None, ..Sampler::default() };
        let scene = textured(
            &texture,
            sampler,
            Affine2::from_scale_angle_translation(Vec2::splat(3.3), 0.0, Vec2::splat(-1.2)),
        );
        let texel = |x: i32, y: i32| {
            let [width, height] = size.map(|side| side as i32);
            let x = match wrap {
                Wrap::Repeat => x.rem_euclid(width),
                Wrap::Clamp => x.clamp(0, width - 1),
                Wrap::Mirror => x.rem_euclid(2 * width).min(2 * width - 1 - x.rem_euclid(2 * width)),
            };
            Color([levels[(y.rem_euclid(height) * width + x) as usize]; 4]).to_linear().x
        };
        on_every_device(|renderer| {
            let frame = draw(renderer, &scene, &front_view(), 64);
            for (x, y) in (0..64).flat_map(|x| (0..64).map(move |y| (x, y))) {
                let at = ((Vec2::new(x as f32, y as f32) + 0.5) / 64.0 * 3.3 - 1.2)
                    * Vec2::from(size.map(|side| side as f32))
                    - 0.5;
                let ([left, top], share) = (at.floor().as_ivec2().to_array(), at - at.floor());
                let row = |y| texel(left, y) * (1.0 - share.x) + texel(left + 1, y) * share.x;
                let wanted = row(top) * (1.0 - share.y) + row(top + 1) * share.y;
                assert!((frame.color_at(x, y).to_linear().x - wanted).abs() < 0.014, "{size:?} {wrap:?} at {x},{y}");
            }
        });
    }
}

#[test]
fn float_textures_are_linear() {
    let texture = Texture::from_floats([2, 1], vec![0.0, 0.0, 0.0, 1.0, 3.0, 3.0, 3.0, 1.0]).unwrap();
    on_every_device(|renderer| {
        assert!((probe(renderer, &texture, Sampler::default(), Vec2::new(0.3125, 0.5), 0.1) - 0.375).abs() < 0.01)
    });
}
