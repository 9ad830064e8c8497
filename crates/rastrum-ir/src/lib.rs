//! Compiled shaders as plain data: what the compiler writes and the renderer and devices read.
//!
//! A [`ShaderModule`] is one WGSL file. It keeps the source for GPUs, the resources that it declares, and for each
//! entry point the scalarised [`Program`]s that the CPU device runs across SIMD lanes.

mod error;
mod module;
mod program;
mod sampler;

pub use error::*;
pub use module::*;
pub use program::*;
pub use sampler::*;
