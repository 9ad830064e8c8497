//! Rastrum's device on wgpu. It runs the same WGSL as the CPU device, and gives the same pictures.
//!
//! Targets live in storage buffers, laid out as the host wants them (`images`). Passes are cut into cells that fit the
//! adapter, and small cells are drawn side by side in one render pass (`plan`). For each such group the device:
//!
//! 1. drops unseen triangles in a compute shader, as GPUs have far more arithmetic than raster units (`culling`);
//! 2. loads what the pass keeps and draws into working textures (`drawing`), through wrappers around the shader's
//!    stages that fetch vertices and pack its sets into one group (`shader`);
//! 3. stores the result to the targets in a compute shader (`transfer`), and starts reading finished ones back while
//!    the next group draws.

mod backend;
mod blit;
mod context;
mod culling;
mod drawing;
mod images;
mod mesh;
mod plan;
mod shader;
mod store;
mod transfer;

pub use backend::GpuBackend;
pub use context::GpuOptions;
pub use wgpu;
