//! Rastrum's device in software: a tile-based rasterizer that shades each visible pixel once.
//!
//! Meshes are cut into clusters of up to 64 vertices (`geometry`). A pass then runs in two parallel phases:
//!
//! 1. `binning` culls clusters by their bounds and lists the rest by tile row. No triangle is touched.
//! 2. Each `tile` draws its clusters from start to finish in one core's cache. It skips those that are hidden,
//!    transforms the others and finds what is visible (`raster`), then fills SIMD lanes with visible pixels from
//!    any number of triangles and shades them (`shade`).
//!
//! Tiles never depend on each other or on how the work was split, so images are the same for any number of threads.
//! The device knows no material: it runs whatever programs a pipeline has.

mod backend;
mod binning;
mod frame;
mod geometry;
mod image;
mod pipeline;
mod raster;
mod shade;
mod store;
mod tile;

pub use backend::{CpuBackend, CpuOptions};
pub use rastrum_spmd::{HugePageAllocator, Isa};
