//! Finding the object under a pixel from the id image, and lighting it up.

mod common;

use common::*;
use rastrum::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut scene = yard();
    add_camera(&mut scene, "main", [0.0, 2.5, 6.5], Camera::default());
    let (mut renderer, mut frame) = (Renderer::new(), Frame::new(SIZE, Outputs::COLOR | Outputs::IDS)?);
    renderer.render(&scene, &mut frame)?;

    let id = frame.ids.as_ref().and_then(|ids| ids.get(170, 150)).ok_or("that pixel is outside the picture")?;
    let picked = scene.find_id(id).and_then(|handle| scene.object(handle)).ok_or("nothing is there")?;
    println!("picked {:?}", picked.name);
    let material = picked.renderers[0].materials[0];
    scene.assets.materials.get_mut(material).ok_or("it has no material")?.emissive = [0.9, 0.6, 0.0].into();

    renderer.render(&scene, &mut frame)?;
    finish(&frame)
}
