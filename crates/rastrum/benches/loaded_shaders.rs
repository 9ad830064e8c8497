//! Times the built-in shader as compiled kernels and as a shader loaded at run time, on the same frames.
//!
//! `cargo bench --bench loaded_shaders -- FILE WIDTH HEIGHT [all]`, where `all` asks for depth and ids too.

use std::time::Instant;

use rastrum::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [path, width, height, rest @ ..] = arguments.as_slice() else {
        println!("give a model with cameras, a width and a height");
        return Ok(());
    };
    let size = [width.parse()?, height.parse()?];
    let outputs = if rest.is_empty() { Outputs::COLOR } else { Outputs::COLOR | Outputs::DEPTH | Outputs::IDS };
    let mut compiled = Model::load(path, &LoadOptions::default())?.scene;
    compiled.environment = Environment::None;
    let mut loaded = compiled.clone();
    let shader = loaded.assets.shaders.add(Shader::new("built-in", BUILT_IN_SHADER));
    for (handle, _) in compiled.assets.materials.iter() {
        loaded.assets.materials.get_mut(handle).ok_or("a clone has the same handles")?.shader = Some(shader);
    }

    let ((fast, wanted), (slow, found)) = (time(&compiled, size, outputs)?, time(&loaded, size, outputs)?);
    let verdict = if found == wanted { "identical" } else { "DIFFERENT" };
    println!("compiled {fast:.2} ms an image, loaded {slow:.2} ms: {:.2} times as long, images {verdict}", slow / fast);
    Ok(())
}

/// The median milliseconds for an image, and the images.
fn time(scene: &Scene, size: [u32; 2], outputs: Outputs) -> Result<(f64, Vec<Frame>), RenderError> {
    let (mut renderer, views) = (Renderer::new(), usable_cameras(scene).collect::<Vec<_>>());
    renderer.settings = RenderSettings { samples: 1, tone_mapping: ToneMapping::None, ..renderer.settings };
    let mut frames = vec![Frame::new(size, outputs)?; views.len()];
    let round = |_| {
        let start = Instant::now();
        renderer.render_views(scene, views.iter().zip(frames.iter_mut().map(Frame::target)))?;
        Ok(start.elapsed().as_secs_f64() * 1000.0 / views.len() as f64)
    };
    let mut times = (0..11).map(round).collect::<Result<Vec<_>, RenderError>>()?;
    times.sort_by(f64::total_cmp);
    Ok((times[5], frames))
}
