//! The Rust side of `benchmarks/interfaces.py`: `job FOLDER WIDTH HEIGHT FRAMES plain|overlays OUT` loads each file of a
//! folder, draws frames of its animation and saves them.

use rastrum::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [folder, width, height, frames, style, out] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        println!("benchmarks/interfaces.py runs this");
        return Ok(());
    };
    let (size, frames) = ([width.parse()?, height.parse()?], frames.parse::<u16>()?);
    let (mut renderer, mut frame) = (Renderer::new(), Frame::new(size, Outputs::COLOR)?);
    for entry in std::fs::read_dir(folder)? {
        let (entry, mut passes) = (entry?, RenderPassSequence::default());
        if entry.path().extension().is_some_and(|extension| extension == "wgsl") {
            continue;
        }
        let mut scene = Model::load(entry.path(), &LoadOptions::default())?.scene;
        let lens = Camera { projection: Projection::Perspective { fov: 30f32.to_radians() }, ..Camera::default() };
        let view = CameraView::orbit(&scene, lens, 35f32.to_radians(), 20f32.to_radians(), size);
        if style == "overlays" {
            passes = passes
                .with(GridPass::under(&scene))
                .with(EdgesPass::features())
                .with(OutlinePass::around(&scene, scene.find("body")));
        }
        for number in 0..frames {
            scene.animate([0], f32::from(number) / f32::from(frames));
            let mut request = CameraRenderRequest::new(&scene, view.clone(), &renderer.surface(&frame.target()))?;
            request.post_scene = passes.clone();
            renderer.render_requests(&scene, [request], &mut frame)?;
            frame
                .color
                .iter()
                .try_for_each(|picture| save(format!("{out}/{}-{number}.png", entry.file_name().display()), picture))?;
        }
    }
    Ok(())
}
