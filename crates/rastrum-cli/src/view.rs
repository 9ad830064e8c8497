//! `rastrum view`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use rastrum::*;
use rastrum_viewer::{Command, Content, Loader, Pace, Tally, Viewer};

use crate::options::{CameraOptions, InputOptions, PictureOptions};
use crate::{terminal, values};

#[derive(Args, Clone)]
#[command(mut_arg("size", |size| size.default_value("1280x720")))]
pub struct Arguments {
    /// A model or scene file
    input: PathBuf,
    /// Draw on this framebuffer device, such as /dev/fb0, and open no window
    #[arg(long, value_name = "DEVICE")]
    display: Option<PathBuf>,
    /// Use this in place of what the device reports. Formats are rgba8, xrgb8888 and rgb565
    #[arg(long, value_name = "WxH,FORMAT[,STRIDE]", value_parser = values::layout, requires = "display")]
    display_layout: Option<PixelLayout>,
    /// Keep going round the model
    #[arg(long)]
    turntable: bool,
    /// Stop after this many frames, and print how fast they came
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    frames: Option<u32>,
    /// The most frames a second [default: the monitor's rate, or 30 with --display]
    #[arg(long, value_name = "N", value_parser = values::positive)]
    fps: Option<f32>,
    #[command(flatten)]
    camera: CameraOptions,
    #[command(flatten)]
    picture: PictureOptions,
    #[command(flatten)]
    reading: InputOptions,
}

pub fn run(mut arguments: Arguments) -> Result<()> {
    let pace = Pace { per_second: arguments.fps, frames: arguments.frames };
    let tally = match arguments.display.clone() {
        #[cfg(target_os = "linux")]
        Some(path) => {
            let opened = arguments
                .display_layout
                .map_or_else(|| Display::open(&path), |layout| Display::with_layout(&path, layout));
            let mut display = opened.with_context(|| format!("cannot draw on {}", path.display()))?;
            arguments.picture.size = display.layout().size;
            let (viewer, loader) = open(arguments)?;
            rastrum_viewer::run_display(viewer, loader, &mut display, pace)?
        }
        #[cfg(not(target_os = "linux"))]
        Some(_) => anyhow::bail!("framebuffer devices are only on Linux"),
        #[cfg(feature = "window")]
        None => {
            let (size, (mut viewer, loader)) = (arguments.picture.size, open(arguments)?);
            [Command::Grid, Command::Status].into_iter().for_each(|command| viewer.apply(command));
            rastrum_viewer::run_window(viewer, loader, size, pace)?
        }
        #[cfg(not(feature = "window"))]
        None => anyhow::bail!("this build opens no windows; give --display, or use `rastrum render`"),
    };
    match tally {
        Tally { frames: frames @ 2.., time } if pace.frames.is_some() => {
            terminal::print(&format!("{:.1} frames a second", f64::from(frames - 1) / time.as_secs_f64()))
        }
        _ => Ok(()),
    }
}

fn open(arguments: Arguments) -> Result<(Viewer, Loader)> {
    let Arguments { input, camera, picture, reading, .. } = &arguments;
    let (mut renderer, content) = (picture.renderer(reading)?, load(&arguments, input)?);
    // The timeout covers loading, as drawing goes on for as long as the viewer is open.
    renderer.set_budget(Budget::new(BudgetOptions {
        memory_bytes: reading.get_memory_limit(),
        ..BudgetOptions::default()
    }));
    renderer.settings.background = renderer.settings.background.map(|color| color.over(Color::BLACK));
    let named = camera.named(&content.model).with_context(|| input.display().to_string())?.map(|camera| camera.object);
    let animations = reading.animations(&content.model, false)?;
    let commands = [
        (named.is_some() || camera.are_given(), Command::UseCamera(named)),
        (!animations.is_empty(), Command::Pose(animations, reading.time.unwrap_or(0.0))),
        (reading.animation.is_some() && reading.time.is_none(), Command::Play),
        (arguments.turntable, Command::Spin),
    ];
    let mut viewer = Viewer::new(renderer, content);
    commands.into_iter().filter(|(is_asked, _)| *is_asked).for_each(|(_, command)| viewer.apply(command));
    Ok((viewer, Box::new(move |path| load(&arguments, path))))
}

fn load(arguments: &Arguments, path: &Path) -> Result<Content> {
    // A file that is dropped on the window has animations, variants and scenes of its own.
    let plain = InputOptions { animation: None, time: None, variant: None, scene: None, ..arguments.reading.clone() };
    let reading = if path == arguments.input { &arguments.reading } else { &plain };
    let options = reading.load_options(reading.create_budget(None, None));
    let mut model = reading.load(path, &options)?;
    arguments.picture.dress(&mut model, arguments.camera.up);
    Ok(Content {
        path: path.to_owned(),
        view: arguments.camera.view(&model.scene, arguments.picture.size, 0.0)?,
        model,
    })
}
