//! `rastrum bench`

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use clap::Args;
use rastrum::*;
use serde_json::json;

use crate::options::{CameraOptions, InputOptions, PictureOptions};
use crate::signals::{RunControl, run_until_signal};
use crate::{terminal, values};

const ORBIT_VIEWS: usize = 8;

#[derive(Args)]
pub struct Arguments {
    /// A model or scene file. Each of its cameras is drawn, or an orbit of eight if it has none
    input: PathBuf,
    /// The images to make, of color, depth, ids and normals
    #[arg(long, value_name = "LIST", value_parser = values::outputs, default_value = "color")]
    outputs: Outputs,
    /// How many rounds to time, after one that is not timed
    #[arg(long, value_name = "N", default_value = "5", value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Print the time of each round, and the part of it that only one thread worked on, as JSON
    #[arg(long)]
    json: bool,
    /// Write the last round's images into this folder
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    #[command(flatten)]
    camera: CameraOptions,
    #[command(flatten)]
    picture: PictureOptions,
    #[command(flatten)]
    reading: InputOptions,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    run_until_signal(|| Ok(()), |control| run_rounds(arguments, control))
}

fn run_rounds(arguments: &Arguments, control: &RunControl) -> Result<()> {
    let reading = &arguments.reading;
    let mut renderer = arguments.picture.renderer(reading)?;
    renderer.set_budget(reading.create_budget(None, None));
    let mut model = reading.load(&arguments.input, &reading.get_load_options_for(&renderer))?;
    arguments.picture.dress(&mut model, arguments.camera.up);
    let views = views(arguments, &model).with_context(|| arguments.input.display().to_string())?;
    let frame_bytes = arguments.outputs.count_bytes(arguments.picture.size) * views.len().saturating_sub(1) as u64;
    let bytes = frame_bytes + estimate_encoding_bytes(arguments.picture.size, arguments.outputs);
    let reserved = renderer.budget().reserve(bytes, "the output images");
    let _reservation = reserved.with_context(|| arguments.input.display().to_string())?;
    let new_frame = |_| Frame::new(arguments.picture.size, arguments.outputs);
    let mut frames = views.iter().map(new_frame).collect::<Result<Vec<_>, _>>()?;

    let shared = |renderer: &Renderer| renderer.scene_renderer.camera_renderer.device().workers().time_shared();
    let round = |_| {
        let (before, start) = (shared(&renderer), Instant::now());
        renderer
            .render_views(&model.scene, views.iter().map(|(_, view)| view).zip(frames.iter_mut().map(Frame::target)))?;
        let whole = start.elapsed();
        Ok([whole, whole.saturating_sub(shared(&renderer) - before)].map(|time| time.as_secs_f64() * 1000.0).into())
    };
    let rounds: Result<Vec<(f64, f64)>, RenderError> = (0..=arguments.rounds).map(round).collect();
    let (mut times, serial): (Vec<_>, Vec<_>) =
        rounds.with_context(|| arguments.input.display().to_string())?.into_iter().skip(1).unzip();
    if let Some(directory) = &arguments.save {
        let references = reading.find_references(&arguments.input, &control.cancellation);
        let policy = arguments.picture.create_write_policy(&control.staging, [references]).confine_to(directory)?;
        save_frames(directory, policy, views.iter().map(|&(number, _)| number).zip(&frames))?;
    }
    let (device, cameras) = (renderer.device_name(), views.len());
    if arguments.json {
        return terminal::print(
            &json!({ "cameras": cameras, "round_ms": times, "serial_ms": serial, "device": device }).to_string(),
        );
    }
    times.sort_by(f64::total_cmp);
    let (each, [width, height]) = (times[times.len() / 2] / cameras as f64, arguments.picture.size);
    terminal::print(&format!(
        "{each:.3} ms an image, {:.0} images a second ({cameras} cameras at {width}x{height} on {device}, median of {} rounds)",
        1000.0 / each,
        times.len()
    ))
}

/// The views of one round, each with the number that its files get.
fn views(arguments: &Arguments, model: &Model) -> Result<Vec<(usize, CameraView)>> {
    let (options, scene) = (&arguments.camera, &model.scene);
    let of_file = |camera: &ModelCamera| Some((camera.index, scene.camera_view(camera.object)?));
    if let Some(camera) = options.named(model)? {
        return Ok(of_file(camera).into_iter().collect());
    }
    let mut cameras = model.cameras.clone();
    cameras.dedup_by_key(|camera| camera.index);
    if !cameras.is_empty() && !options.are_given() {
        return Ok(cameras.iter().filter_map(of_file).collect());
    }
    let count = if options.eye.is_some() { 1 } else { ORBIT_VIEWS };
    (0..count).map(|k| Ok((k, options.view(scene, arguments.picture.size, k as f32 / count as f32)?))).collect()
}

fn save_frames<'a>(
    directory: &Path,
    policy: WritePolicy,
    frames: impl Iterator<Item = (usize, &'a Frame)>,
) -> Result<()> {
    remove_stale_files(directory);
    let files = ImageFiles::new(policy);
    for (number, frame) in frames {
        for (name, extension) in [("color", "png"), ("depth", "npy"), ("ids", "npy"), ("normals", "npy")] {
            if let Some(image) = name.parse().ok().and_then(|kind| Image::of(frame, kind)) {
                files.add(directory.join(format!("{name}_{number:04}.{extension}")), image)?;
            }
        }
    }
    Ok(files.commit()?)
}
