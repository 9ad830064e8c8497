//! Two cameras side by side. Each part gets its own background, with no clear mode to set.

mod common;

use common::*;
use rastrum::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut scene = yard();
    let half = |x| Camera { viewport: Viewport::new(x, 0.0, 0.5, 1.0), ..Camera::default() };
    add_camera(&mut scene, "left", [-4.0, 2.0, 6.0], half(0.0));
    add_camera(&mut scene, "right", [6.0, 4.0, 3.0], half(0.5));

    let mut frame = Frame::new(SIZE, Outputs::COLOR)?;
    Renderer::new().render(&scene, &mut frame)?;
    finish(&frame)
}
