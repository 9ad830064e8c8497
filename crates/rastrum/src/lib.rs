//! A fast 3D renderer that needs no GPU, driver or display.
//!
//! ```
//! use rastrum::*;
//!
//! let mut scene = Scene::new();
//! scene.add_mesh("ball", Mesh::sphere(), Material::colored(Color::rgb(200, 40, 40)), Transform::IDENTITY);
//!
//! let view = CameraView::orbit(&scene, Camera::default(), 0.5, 0.3, [64, 64]);
//! let frame = Renderer::new().render_view(&scene, &view, [64, 64], Outputs::COLOR | Outputs::IDS)?;
//!
//! assert_eq!(frame.ids.unwrap().get(32, 32), Some(1));
//! # Ok::<(), RenderError>(())
//! ```
//!
//! Start from [`Model::load`] or [`Scene`], draw with a [`Renderer`], and write files with [`ImageFiles`].

mod calibration;
mod dataset;
#[cfg(target_os = "linux")]
mod display;
mod files;
mod pixels;
mod renderer;

pub use calibration::*;
pub use dataset::*;
#[cfg(target_os = "linux")]
pub use display::*;
pub use files::*;
pub use glam;
pub use pixels::*;
pub use rastrum_cpu::{CpuOptions, HugePageAllocator, Isa};
#[cfg(feature = "gpu")]
pub use rastrum_gpu::{GpuOptions, wgpu};
pub use rastrum_import::*;
pub use rastrum_overlays::*;
pub use rastrum_render::*;
pub use rastrum_rhi::DeviceError;
pub use rastrum_scene::*;
pub use rastrum_workers::{
    Budget, BudgetError, BudgetOptions, CancellationToken, Reservation, Workers, query_default_memory_limit,
};
pub use renderer::*;

/// The manual's Rust snippets run as tests.
#[cfg(doctest)]
#[doc = concat!(include_str!("../../../docs/rust.md"), include_str!("../../../docs/cameras.md"), include_str!("../../../docs/boards.md"))]
struct Manual;
