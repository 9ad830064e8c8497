//! A map in a corner: an overlay camera that looks straight down, and sees a marker that the player does not.

mod common;

use common::*;
use rastrum::*;

const MAP_ONLY: u8 = 1;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut scene = yard();
    let player =
        add_camera(&mut scene, "player", [2.0, 1.8, 5.0], Camera { layers: !(1 << MAP_ONLY), ..Camera::default() });
    let (ball, yellow) =
        (scene.assets.meshes.add(Mesh::sphere()), scene.assets.materials.add(Material::unlit(Color::rgb(255, 220, 0))));
    scene.add_child(player, Object::new("marker").with_mesh(ball, yellow).with_layer(MAP_ONLY))?;

    let map = Camera {
        stack: CameraStack::Overlay,
        clear: ClearMode::ColorAndDepth,
        viewport: Viewport::new(0.72, 0.04, 0.25, 0.4),
        projection: Projection::Orthographic { height: 13.0 },
        ..Camera::default()
    };
    add_camera(&mut scene, "map", [0.0, 20.0, 0.0], map);

    let mut frame = Frame::new(SIZE, Outputs::COLOR)?;
    Renderer::new().render(&scene, &mut frame)?;
    finish(&frame)
}
