//! The engine, tested through its public API. It is one program so that the kernels are linked once.

mod binding;
mod budgets;
mod conventions;
mod extraction;
#[cfg(feature = "gpu")]
mod gpu;
mod layers;
mod lighting;
mod materials;
mod overlays;
mod passes;
mod pixels;
mod planning;
mod rasterizer;
mod sampling;
mod shaders;
mod shadows;
mod stacks;
mod strokes;
mod support;
mod transparency;
