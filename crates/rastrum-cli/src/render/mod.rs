//! `rastrum render`

mod batch;
mod job;
mod names;
mod overlays;
mod report;
mod shots;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use rastrum::{ImageFormat, Outputs, remove_stale_files};
use shots::FrameOptions;

use crate::options::{CameraOptions, InputOptions, PictureOptions};
use crate::signals::{RunControl, run_until_signal};
use crate::terminal;

#[derive(Args)]
pub struct Arguments {
    /// Models or scene files, or folders to search for models
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    files: Destination,
    /// What kind of pictures go into a folder: png, jpg, gif, apng or npy [default: png]
    #[arg(long, value_name = "EXTENSION")]
    format: Option<String>,
    /// Write what became of each input, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    camera: CameraOptions,
    #[command(flatten)]
    picture: PictureOptions,
    #[command(flatten)]
    frames: FrameOptions,
    #[command(flatten)]
    overlays: overlays::OverlayOptions,
    #[command(flatten)]
    reading: InputOptions,
}

/// The files of one input.
#[derive(Args, Clone)]
struct Destination {
    /// The picture: .png, .jpg, .gif, .apng or .npy. For several inputs, a folder
    #[arg(short, long, value_name = "FILE|DIR", required_unless_present_any = ["depth", "ids", "normals"])]
    output: Option<PathBuf>,
    /// Also write the distance along the view axis: .npy, .exr, or .png in millimetres
    #[arg(long, value_name = "FILE")]
    depth: Option<PathBuf>,
    /// Also write the object at each pixel: .npy, .exr or .png
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,
    /// Also write normals in world space: .npy, .exr or .png
    #[arg(long, value_name = "FILE")]
    normals: Option<PathBuf>,
    /// Also write the name of the object with each id, as JSON
    #[arg(long, value_name = "FILE")]
    id_table: Option<PathBuf>,
}

impl Destination {
    fn images(&self) -> impl Iterator<Item = (Outputs, &Path)> {
        let all = [
            (Outputs::COLOR, &self.output),
            (Outputs::DEPTH, &self.depth),
            (Outputs::IDS, &self.ids),
            (Outputs::NORMALS, &self.normals),
        ];
        all.into_iter().filter_map(|(kind, path)| Some((kind, path.as_deref()?)))
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        self.images().map(|(_, path)| path).chain(self.id_table.as_deref())
    }

    fn map(&self, change: impl Fn(&Path) -> PathBuf) -> Destination {
        let [output, depth, ids, normals, id_table] =
            [&self.output, &self.depth, &self.ids, &self.normals, &self.id_table]
                .map(|path| path.as_deref().map(&change));
        Destination { output, depth, ids, normals, id_table }
    }

    fn picture_format(&self) -> Option<ImageFormat> {
        ImageFormat::of(self.output.as_ref()?, Outputs::COLOR).ok()
    }

    fn refuse_wrong_formats(&self) {
        for (kind, path) in self.images() {
            ImageFormat::of(path, kind).unwrap_or_else(|error| terminal::refuse_usage(error));
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let is_folder = |path: &PathBuf| path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
    let is_batch = arguments.inputs.len() > 1 || arguments.inputs.iter().chain(&arguments.files.output).any(is_folder);
    if is_batch {
        return batch::run(arguments);
    }
    if arguments.format.is_some() || arguments.report.is_some() {
        terminal::refuse_usage("--format and --report are for rendering into a folder; end the output with a slash");
    }
    arguments.files.refuse_wrong_formats();
    for path in arguments.files.paths() {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        ensure!(folder.is_none_or(Path::is_dir), "cannot write {}: its folder does not exist", path.display());
    }
    run_until_signal(|| Ok(()), |control| render_single_input(arguments, control))
}

fn render_single_input(arguments: &Arguments, control: &RunControl) -> Result<()> {
    let Arguments { picture, reading, files: destination, .. } = arguments;
    let input = &arguments.inputs[0];
    let directories: HashSet<PathBuf> =
        destination.paths().filter_map(Path::parent).map(|parent| Path::new(".").join(parent)).collect();
    directories.iter().for_each(|directory| remove_stale_files(directory));
    // Searching for references reads the model again, so it is left out where nothing can be replaced.
    let may_be_numbered = arguments.frames.are_given()
        || reading.animation.is_some()
        || destination.picture_format().is_some_and(ImageFormat::is_animated);
    let may_replace = may_be_numbered || destination.paths().any(Path::exists);
    let references = may_replace.then(|| reading.find_references(input, &control.cancellation));
    let policy = picture.create_write_policy(&control.staging, references);

    // The environment is loaded with the renderer, before the input's time starts.
    let mut renderer = picture.renderer(reading)?;
    renderer.set_budget(reading.create_budget(None, None));
    let mut model = reading.load(input, &reading.get_load_options_for(&renderer))?;
    let job = job::Job { arguments, input, destination, policy: &policy, setting: job::Setting::Alone };
    Ok(job.draw_files(&mut renderer, &mut model)?.commit()?)
}
