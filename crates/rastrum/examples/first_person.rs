//! A held tool that never pokes through walls: an overlay camera clears depth, and draws only the tool's layer.

mod common;

use common::*;
use rastrum::*;

const HELD: u8 = 1;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut scene = yard();
    // The head is so near the wall that the far end of the tool is inside it.
    let head = add_camera(&mut scene, "head", [0.0; 3], Camera { layers: !(1 << HELD), ..Camera::default() });
    scene.set_transform(head, Transform::at([3.3, 1.5, -2.2]).looking_at([-3.0, 1.0, -4.0]))?;
    let hands = Camera { stack: CameraStack::Overlay, layers: 1 << HELD, ..Camera::default() };
    scene.add_child(head, Object::new("hands").with_camera(hands))?;

    let (cube, orange) = (
        scene.assets.meshes.add(Mesh::cube()),
        scene.assets.materials.add(Material::colored(Color::rgb(240, 130, 30))),
    );
    let grip = Transform::at([-0.3, -0.22, 1.3]).scaled([0.08, 0.08, 1.6]);
    scene.add_child(head, Object::new("tool").with_mesh(cube, orange).with_transform(grip).with_layer(HELD))?;

    let mut frame = Frame::new(SIZE, Outputs::COLOR)?;
    Renderer::new().render(&scene, &mut frame)?;
    finish(&frame)
}
