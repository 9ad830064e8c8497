//! A spinning cube with coloured faces and black edges, for a board with no GPU.
//!
//! `spinning_cube /dev/fb0` draws on that display until it is stopped. With no argument it draws 100 frames of 800x480
//! RGB565 into memory, says how fast that was, and saves the last.

use std::error::Error;
use std::time::Instant;

use rastrum::*;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const FACES: [[u8; 3]; 6] =
    [[230, 57, 70], [244, 162, 40], [250, 225, 70], [60, 175, 90], [50, 120, 225], [155, 90, 205]];

fn main() -> Outcome {
    let colors = FACES.iter().flat_map(|&[red, green, blue]| [Color::rgb(red, green, blue).to_linear().to_array(); 4]);
    let mut scene = Scene::new();
    let mesh = Mesh::cube().with(Attribute::Color, colors.collect())?;
    let cube = scene.add_mesh("cube", mesh, Material::vertex_lit(Color::WHITE), Transform::IDENTITY);

    let mut renderer = Renderer::new();
    renderer.settings.samples = 1;
    let mut draw = |size, frames, show: &mut dyn FnMut(&FrameBuffer) -> Outcome| {
        let camera = Camera { background: Color::rgb(225, 230, 238), ..Camera::default() };
        let view = CameraView::new(camera, Transform::at([0.0, 0.0, 2.6]).looking_at([0.0; 3]));
        let mut frame = renderer.frame(size, Outputs::COLOR)?;
        let mut requests = [CameraRenderRequest::new(&scene, view, &renderer.surface(&frame.target()))?];
        requests[0].post_scene.push(EdgesPass::features().with_width(3.0));
        for number in 0..frames {
            let turn = (number % 360) as f32 * 1f32.to_radians();
            scene.set_transform(cube, Transform::IDENTITY.rotated([turn + 2.0, 2.0 * turn + 0.3, 0.0]))?;
            renderer.render_requests(&scene, &mut requests, &mut frame)?;
            frame.color.iter().try_for_each(&mut *show)?;
        }
        Outcome::Ok(frame)
    };

    #[cfg(target_os = "linux")]
    if let Some(device) = std::env::args_os().nth(1) {
        let mut display = Display::open(device)?;
        return draw(display.layout().size, u64::MAX, &mut |picture| Ok(display.show(picture)?)).map(drop);
    }
    let layout = PixelLayout::packed([800, 480], PixelFormat::Rgb565);
    let (mut pixels, start) = (vec![0; layout.bytes()], Instant::now());
    let last = draw(layout.size, 100, &mut |picture| Ok(layout.write(picture, &mut pixels)?))?;
    println!("{:.0} frames a second", 100.0 / start.elapsed().as_secs_f64());
    Ok(save("spinning_cube.png", last.color.as_ref().ok_or("the frame has no colour")?)?)
}
