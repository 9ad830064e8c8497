//! A screen on the wall that shows what another camera sees. That camera is drawn first, into a texture.

mod common;

use std::f32::consts::FRAC_PI_2;

use common::*;
use rastrum::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut scene = yard();
    let feed = scene.assets.textures.add(Texture::rendered([320, 200]));
    add_camera(&mut scene, "security", [0.0, 3.5, -2.5], Camera { target: Some(feed), ..Camera::default() });
    let upright = Transform::at([0.0, 2.0, -2.75]).rotated([FRAC_PI_2, 0.0, 0.0]).scaled([3.2, 1.0, 2.0]);
    scene.add_mesh("monitor", Mesh::plane(), Material::unlit(Color::WHITE).with_map(MapKind::BaseColor, feed), upright);
    add_camera(&mut scene, "main", [0.8, 2.6, 6.5], Camera::default());

    let mut frame = Frame::new(SIZE, Outputs::COLOR)?;
    Renderer::new().render(&scene, &mut frame)?;
    finish(&frame)
}
