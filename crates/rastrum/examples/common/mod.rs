//! The yard that the examples draw.

use rastrum::*;

pub const SIZE: [u32; 2] = [480, 300];
pub const SKY: Color = Color::rgb(190, 215, 240);

/// A lawn with a wall, a crate and a ball, all on layer 0.
pub fn yard() -> Scene {
    let mut scene = Scene::new();
    let things = [
        ("lawn", Mesh::plane(), Color::rgb(120, 160, 90), Transform::IDENTITY.scaled([12.0; 3])),
        ("wall", Mesh::cube(), Color::rgb(215, 205, 185), Transform::at([0.0, 1.0, -3.0]).scaled([7.0, 2.0, 0.4])),
        (
            "crate",
            Mesh::cube(),
            Color::rgb(200, 70, 50),
            Transform::at([-1.3, 0.6, 0.0]).scaled([1.2; 3]).rotated([0.0, 0.5, 0.0]),
        ),
        ("ball", Mesh::sphere(), Color::rgb(60, 120, 220), Transform::at([1.3, 0.7, 0.6]).scaled([1.4; 3])),
    ];
    for (name, mesh, color, transform) in things {
        scene.add_mesh(name, mesh, Material::colored(color), transform);
    }
    scene
}

/// Adds a camera at `eye` that looks at the middle of the yard.
pub fn add_camera(scene: &mut Scene, name: &str, eye: [f32; 3], camera: Camera) -> ObjectHandle {
    let camera = Camera { background: SKY, ..camera };
    scene.add(Object::new(name).with_camera(camera).with_transform(Transform::at(eye).looking_at([0.0, 0.6, 0.0])))
}

/// Writes the picture as `NAME.png`, where NAME is the example's.
pub fn finish(frame: &Frame) -> Result<(), Box<dyn std::error::Error>> {
    let path = concat!(env!("CARGO_CRATE_NAME"), ".png");
    save(path, frame.color.as_ref().ok_or("the frame has no colour")?)?;
    println!("wrote {path}");
    Ok(())
}
