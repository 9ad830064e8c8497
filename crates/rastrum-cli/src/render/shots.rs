//! The pose and the camera of each frame.

use std::ops::Range;

use anyhow::{Result, ensure};
use clap::Args;
use rastrum::*;

use super::Arguments;
use super::overlays::Overlays;
use crate::{terminal, values};

const FRAMES_A_SECOND: f32 = 25.0;
const TURNTABLE_SECONDS: f32 = 3.0;
/// Leaves room for the shadow.
const FILL_WITH_GROUND: f32 = 0.74;
const MOST_FRAMES: u32 = 100_000;
/// How many frames are looked at to find a distance from which all of them fit.
const FRAMING_SAMPLES: usize = 48;

#[derive(Args)]
#[command(next_help_heading = "Frames")]
pub struct FrameOptions {
    /// Go once round the model. Frames go into a .gif or .apng, or are numbered at ### or %03d in each name
    #[arg(long, conflicts_with = "camera")]
    turntable: bool,
    /// How many frames to draw [default: the animation's length, or 3 seconds of a turntable]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MOST_FRAMES.into()))]
    frames: Option<u32>,
    /// Frames a second [default: 25, or what spreads --frames over the animation]
    #[arg(long, value_name = "N", value_parser = values::positive)]
    fps: Option<f32>,
}

impl FrameOptions {
    pub fn are_given(&self) -> bool {
        self.turntable || self.frames.is_some() || self.fps.is_some()
    }
}

pub struct Shots<'a> {
    arguments: &'a Arguments,
    pub count: usize,
    pub per_second: f32,
    /// Whether there are frames, and not just a picture.
    pub is_sequence: bool,
    /// The animations that run from frame to frame.
    playing: Range<usize>,
    lens: Lens,
    overlays: Overlays,
}

enum Lens {
    /// The file's cameras, or one of them.
    Planned(SceneRenderRequestPlanner),
    Framed(Framing),
    /// At `--eye`. These bounds hold every pose.
    Placed(glam::DVec3, Option<Bounds>),
}

impl<'a> Shots<'a> {
    /// `holds_frames` says that the output's name calls for frames, if there is an animation to play.
    pub fn plan(arguments: &'a Arguments, model: &mut Model, holds_frames: bool, budget: &Budget) -> Result<Shots<'a>> {
        let (&FrameOptions { turntable, frames, fps }, reading) = (&arguments.frames, &arguments.reading);
        let asked = frames.is_some() || fps.is_some();
        let plays = match turntable {
            true => reading.animation.is_some() && reading.time.is_none(),
            false => asked || (holds_frames && reading.time.is_none()),
        };
        let playing = if plays { reading.animations(model, true)? } else { 0..0 };
        ensure!(
            turntable || !asked || !playing.is_empty(),
            "it has no animation to play; add --turntable to go round it"
        );

        let length = model.scene.animations[playing.clone()].iter().map(Animation::duration).fold(0.0, f32::max);
        let left = Some(length - reading.time.unwrap_or(0.0)).filter(|&left| left > 0.0);
        let per_second = fps.or(frames.zip(left).map(|(frames, left)| frames as f32 / left)).unwrap_or(FRAMES_A_SECOND);
        let seconds = left.unwrap_or(if turntable { TURNTABLE_SECONDS } else { 0.0 });
        let count = frames.unwrap_or((seconds * per_second).round() as u32).max(1);
        ensure!(count <= MOST_FRAMES, "{count} frames is past the limit of {MOST_FRAMES}; give --frames");

        let has_drawable_pose =
            !playing.is_empty() || model.scene.animations.is_empty() || model.scene.bounds().is_some();
        ensure!(has_drawable_pose, "the file has nothing to draw in this pose; choose another with --time");

        let override_camera = arguments.camera.named(model)?.map(|camera| camera.object);
        if override_camera.is_some_and(|camera| usable_camera(&model.scene, camera).is_none()) {
            let warning = "the camera that --camera names is switched off, so the others draw";
            ensure!(!reading.strict, warning);
            terminal::report("warning", warning);
        }
        let has_own =
            model.format == Format::Scene && usable_cameras(&model.scene).any(|view| view.camera.target.is_none());
        let (is_sequence, lens) =
            (turntable || !playing.is_empty(), Lens::Planned(SceneRenderRequestPlanner { override_camera }));
        let overlays = arguments.overlays.passes(&model.scene, arguments.picture.size)?;
        let mut shots = Shots { overlays, arguments, count: count as usize, per_second, is_sequence, playing, lens };
        if override_camera.is_none() && (turntable || !has_own || arguments.camera.are_given()) {
            shots.lens = shots.steady_lens(&mut model.scene, budget)?;
        }
        Ok(shots)
    }

    fn steady_lens(&self, scene: &mut Scene, budget: &Budget) -> Result<Lens, BudgetError> {
        let (camera, samples) = (&self.arguments.camera, (0..self.count).step_by(self.count.div_ceil(FRAMING_SAMPLES)));
        let poses = samples.clone().take(if self.playing.is_empty() { 1 } else { usize::MAX });
        let corners = poses.filter(|_| camera.target.is_none() && budget.check().is_ok()).filter_map(|frame| {
            self.pose(scene, frame);
            scene.bounds()
        });
        let bounds = Bounds::of(corners.flat_map(|bounds| [bounds.min, bounds.max]));
        if let Some(eye) = camera.eye {
            return Ok(Lens::Placed(eye, bounds));
        }
        let mut framing = Framing::new(scene, bounds, camera.lens(1.0), self.arguments.picture.size);
        if self.arguments.picture.ground {
            framing.fill = FILL_WITH_GROUND;
        }
        for frame in samples {
            budget.check()?;
            let (azimuth, elevation) = camera.angles(self.turn(frame));
            self.pose(scene, frame);
            framing.fit(scene, azimuth, elevation);
        }
        Ok(Lens::Framed(framing))
    }

    fn turn(&self, frame: usize) -> f32 {
        if self.arguments.frames.turntable { frame as f32 / self.count as f32 } else { 0.0 }
    }

    fn pose(&self, scene: &mut Scene, frame: usize) {
        if !self.playing.is_empty() {
            scene.animate(
                self.playing.clone(),
                self.arguments.reading.time.unwrap_or(0.0) + frame as f32 / self.per_second,
            );
        }
    }

    pub fn draw(&self, renderer: &mut Renderer, scene: &mut Scene, number: usize, frame: &mut Frame) -> Result<()> {
        self.pose(scene, number);
        let (camera, surface) = (&self.arguments.camera, renderer.surface(&frame.target()));
        let alone = |view| {
            let mut requests = SceneRenderRequestPlanner::plan_textures(scene, &surface)?;
            requests.push(CameraRenderRequest::new(scene, view, &surface)?);
            Ok::<_, RenderError>(requests)
        };
        let mut requests = match &self.lens {
            Lens::Placed(eye, bounds) => alone(camera.placed(scene, *eye, || *bounds, self.turn(number))?)?,
            Lens::Framed(framing) => {
                let (azimuth, elevation) = camera.angles(self.turn(number));
                alone(framing.view(azimuth, elevation))?
            }
            Lens::Planned(planner) => {
                // Viewports need not cover the whole picture.
                if let (Some(color), Some(background)) = (&mut frame.color, surface.clear_color) {
                    color.pixels_mut().fill(background.0);
                }
                planner.plan(scene, &surface)?
            }
        };
        ensure!(!requests.is_empty(), "no camera draws anything: they are switched off, or their viewports are empty");
        if frame.color.is_some() {
            self.overlays.attach(&mut requests);
        }
        Ok(renderer.render_requests(scene, requests, frame)?)
    }
}
