//! The options that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use rastrum::glam::DVec3;

use crate::values;

#[derive(Args, Clone)]
#[command(next_help_heading = "Input")]
pub struct InputOptions {
    /// Treat warnings, such as a missing texture, as errors
    #[arg(long)]
    pub strict: bool,
    /// Let the model name files anywhere under this folder
    #[arg(long, value_name = "DIR", value_parser = values::folder)]
    pub asset_root: Option<PathBuf>,
    /// Open no file besides each input itself: no texture, buffer or material library
    #[arg(long, conflicts_with = "asset_root")]
    pub no_external_files: bool,
    /// Pose the model by this animation, or by `all` of them [default: the rest pose, or the first with --time]
    #[arg(long, value_name = "NAME|INDEX")]
    pub animation: Option<String>,
    /// The moment of the animation
    #[arg(long, value_name = "SECONDS", value_parser = values::not_negative, allow_negative_numbers = true)]
    pub time: Option<f32>,
    /// Use this glTF material variant
    #[arg(long, value_name = "NAME|INDEX")]
    pub variant: Option<String>,
    /// Show this glTF scene [default: the file's own choice]
    #[arg(long, value_name = "INDEX")]
    pub scene: Option<usize>,
    /// Where an OBJ, STL or PLY has no normals, keep edges sharper than this [default: 40]
    #[arg(long, value_name = "DEGREES", value_parser = values::not_negative, allow_negative_numbers = true)]
    pub crease_angle: Option<f32>,
    /// Fail an input that takes longer than this [default: no limit]
    #[arg(long, value_name = "SECONDS", value_parser = values::parse_timeout, allow_negative_numbers = true)]
    pub timeout: Option<std::time::Duration>,
    /// Change a limit for each input, as in memory=512M. The others are file-bytes, texture-side, texture-bytes, triangles,
    /// objects, output-side and output-samples
    #[arg(long, value_name = "NAME=VALUE", value_parser = values::parse_limit)]
    pub limit: Vec<(&'static str, u64)>,
    /// How many threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Camera")]
pub struct CameraOptions {
    /// Frame the whole model from there, in degrees; 0,0 looks at its front [default: 35,20]
    #[arg(long, value_name = "AZIMUTH,ELEVATION", value_parser = values::numbers::<2>, allow_hyphen_values = true)]
    pub orbit: Option<[f64; 2]>,
    /// Put the camera here, in the file's coordinates
    #[arg(long, value_name = "X,Y,Z", value_parser = values::point, allow_hyphen_values = true, conflicts_with = "orbit")]
    pub eye: Option<DVec3>,
    /// Look at this point from --eye [default: the middle of the model]
    #[arg(long, value_name = "X,Y,Z", value_parser = values::point, allow_hyphen_values = true, requires = "eye")]
    pub target: Option<DVec3>,
    /// The vertical field of view [default: 30 when framing, 45 with --eye]
    #[arg(long, value_name = "DEGREES", value_parser = values::field_of_view)]
    pub fov: Option<f32>,
    /// Use an orthographic camera
    #[arg(long)]
    pub ortho: bool,
    /// Use one of the file's cameras, alone
    #[arg(long, value_name = "NAME|INDEX", conflicts_with_all = ["orbit", "eye", "fov", "ortho"])]
    pub camera: Option<String>,
    /// The axis that points up; it turns the camera and the lighting [default: z for STL, else y]
    #[arg(long)]
    pub up: Option<Up>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Picture")]
pub struct PictureOptions {
    /// Width and height in pixels
    #[arg(long, value_name = "WxH", value_parser = values::size, default_value = "1024x1024")]
    pub size: [u32; 2],
    /// Samples in each pixel
    #[arg(long, value_name = "1|4", value_parser = values::samples, default_value = "4")]
    pub msaa: u32,
    /// Draw the colour this many times as wide and high, and average it
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=8), default_value = "1")]
    pub supersample: u32,
    /// Keep slanted textures sharp, with up to this many samples
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=16), default_value = "1")]
    pub anisotropy: u8,
    /// `transparent`, a CSS colour or `environment` [default: transparent; white for JPEG and GIF]
    #[arg(long, value_parser = values::background)]
    pub background: Option<values::Background>,
    /// The light around the model: a panorama in .hdr or .exr, `studio`, or `none` for only the file's lights
    #[arg(long, value_name = "studio|none|FILE", default_value = "studio")]
    pub environment: PathBuf,
    /// Turn the environment about the up axis
    #[arg(long, value_name = "DEGREES", value_parser = values::numbers::<1>, default_value = "0", allow_hyphen_values = true)]
    pub environment_rotation: [f64; 1],
    /// Multiply the environment's light by this
    #[arg(long, value_name = "FACTOR", value_parser = values::not_negative, allow_negative_numbers = true, default_value = "1")]
    pub environment_intensity: f32,
    /// Catch a soft shadow on an unseen ground
    #[arg(long)]
    pub ground: bool,
    /// Darken creases and contacts
    #[arg(long, visible_alias = "ao")]
    pub ambient_occlusion: bool,
    #[arg(skip)]
    pub loaded_environment: std::sync::OnceLock<LoadedEnvironment>,
    /// How light becomes colour; `none` clamps
    #[arg(long, default_value = "neutral")]
    pub tonemap: Tonemap,
    /// Multiply light by this before tone mapping
    #[arg(long, value_name = "FACTOR", value_parser = values::not_negative, allow_negative_numbers = true, default_value = "1")]
    pub exposure: f32,
    /// A blended surface counts in depth, ids, normals and masks where its alpha is above this
    #[arg(long, value_name = "ALPHA", value_parser = values::parse_fraction, allow_negative_numbers = true, default_value_t = rastrum::RenderSurface::ALPHA_THRESHOLD)]
    pub alpha_threshold: f32,
    /// Whether lights cast shadows
    #[arg(long, default_value = "on")]
    pub shadows: Shadows,
    /// The side of each point [default: what closes up a scanned surface]
    #[arg(long, value_name = "PIXELS", value_parser = values::positive)]
    pub point_size: Option<f32>,
    /// The width of each line [default: 1.5]
    #[arg(long, value_name = "PIXELS", value_parser = values::positive)]
    pub line_width: Option<f32>,
    /// What draws
    #[arg(long, default_value = "cpu")]
    pub backend: BackendName,
}

#[derive(Clone)]
pub struct LoadedEnvironment {
    pub environment: rastrum::Environment,
    /// The hash of its file, if it has one.
    pub fingerprint: Option<u128>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Up {
    Y,
    Z,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Tonemap {
    Neutral,
    Aces,
    Agx,
    None,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Shadows {
    On,
    Off,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum BackendName {
    Cpu,
    /// Any GPU adapter
    #[cfg(feature = "gpu")]
    Gpu,
    /// A real GPU if there is one, else the CPU
    Auto,
}
