//! From one model to all its files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use rastrum::*;

use super::shots::Shots;
use super::{Arguments, Destination, names};
use crate::terminal;

/// Frames are drawn a few at a time and then encoded side by side. This bounds the memory that they take.
const PIXELS_AT_ONCE: usize = 16 << 20;
/// Under a memory limit, the frames that are encoded together take at most its share of one in this many.
const MEMORY_LIMIT_OVER_GROUP: u64 = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Alone,
    /// Names come from the inputs, so they hold no placeholders.
    InBatch,
}

/// One input and where its files go.
pub struct Job<'a> {
    pub arguments: &'a Arguments,
    pub input: &'a Path,
    pub destination: &'a Destination,
    pub policy: &'a WritePolicy,
    pub setting: Setting,
}

impl Job<'_> {
    /// Returns the files, ready to be committed.
    pub fn draw_files(&self, renderer: &mut Renderer, model: &mut Model) -> Result<ImageFiles> {
        let Job { arguments, destination, .. } = *self;
        let is_alone = self.setting == Setting::Alone;
        let size = arguments.picture.size;
        let describe_input = || self.input.display().to_string();
        arguments.picture.dress(model, arguments.camera.up);
        let movie_path = destination
            .output
            .as_deref()
            .filter(|_| destination.picture_format().is_some_and(ImageFormat::is_animated));
        let has_placeholder = is_alone && destination.images().any(|(_, path)| names::has_placeholder(path));
        let holds_frames = movie_path.is_some() || (has_placeholder && arguments.reading.animation.is_some());
        let shots = Shots::plan(arguments, model, holds_frames, renderer.budget()).with_context(describe_input)?;

        let outputs: Outputs = destination.images().map(|(kind, _)| kind).collect();
        let frame_bytes = estimate_encoding_bytes(size, outputs);
        let max_group_bytes =
            arguments.reading.get_memory_limit().map_or(u64::MAX, |limit| limit / MEMORY_LIMIT_OVER_GROUP);
        let group_size = (PIXELS_AT_ONCE / (size[0] as usize * size[1] as usize))
            .min(usize::try_from(max_group_bytes / frame_bytes).unwrap_or(usize::MAX))
            .clamp(1, renderer.thread_count())
            .min(shots.count);
        let reserved = renderer.budget().reserve(frame_bytes * group_size as u64, "the output images");
        let _reservation = reserved.with_context(describe_input)?;
        let mut frames: Vec<Frame> = (0..group_size).map(|_| Frame::new(size, outputs)).collect::<Result<_, _>>()?;

        let files = ImageFiles::new(self.policy.clone());
        let mut movie =
            movie_path.map(|path| files.start_movie(path, size, shots.count as u32, shots.per_second)).transpose()?;
        let stills: Vec<(Outputs, &Path)> = destination.images().skip(movie.is_some().into()).collect();
        let progress =
            if is_alone && shots.count > 1 { terminal::progress(shots.count) } else { ProgressBar::hidden() };
        for first in (0..shots.count).step_by(group_size) {
            let frames = &mut frames[..group_size.min(shots.count - first)];
            for (number, frame) in (first..).zip(&mut *frames) {
                shots.draw(renderer, &mut model.scene, number, frame).with_context(describe_input)?;
                if let Some(color) = frame.color.as_mut().filter(|_| needs_white(arguments, destination)) {
                    lay_over_white(color);
                }
            }
            let mut images: Vec<(PathBuf, Image)> = Vec::new();
            for (number, frame) in (first..).zip(&*frames) {
                for &(kind, path) in &stills {
                    let mut path = path.to_owned();
                    if shots.is_sequence {
                        path = names::numbered(&path, number, is_alone);
                        WritePolicy::refuse_link(&path)?;
                    }
                    images.extend(Image::of(frame, kind).map(|image| (path, image)));
                }
            }
            let workers = renderer.scene_renderer.camera_renderer.device().workers();
            workers.map(&images, |(path, image)| files.add(path, *image)).into_iter().collect::<Result<(), _>>()?;
            if let Some(movie) = &mut movie {
                movie.add(&frames.iter().flat_map(|frame| &frame.color).collect::<Vec<_>>())?;
            }
            progress.inc(frames.len() as u64);
        }
        movie.map(Movie::finish).transpose()?;
        if let Some(path) = &destination.id_table {
            files.add_json(path, &model.scene.id_names())?;
        }
        Ok(files)
    }
}

fn needs_white(arguments: &Arguments, to: &Destination) -> bool {
    arguments.picture.background.is_none() && to.picture_format().is_some_and(|format| !format.keeps_alpha())
}

fn lay_over_white(picture: &mut FrameBuffer) {
    picture.pixels_mut().iter_mut().for_each(|pixel| *pixel = Color(*pixel).over(Color::WHITE).0);
}
