//! The SIMD layer under Rastrum's CPU device.
//!
//! All code is written once against vectors of 16 lanes, which are one register on AVX-512, two on AVX2, four on NEON
//! and a loop elsewhere. The same width everywhere gives the same order of work, and so the same image, everywhere.
//! The few operations that `fearless_simd` lacks are in [`shuffle`], behind safe functions.
//!
//! Generic functions must be `#[inline(always)]` and reached through [`dispatch!`] or [`outline`]: anything that the
//! compiler leaves out of line, closures included, loses the instruction set and runs many times slower.

pub mod color;
mod interpreter;
mod isa;
pub mod kernel;
mod lanes;
mod memory;
pub mod ops;
pub mod shuffle;
pub mod texture;

pub use fearless_simd::prelude::*;
pub use isa::*;
pub use lanes::*;
pub use memory::{HugePageAllocator, allocate_zeroed};
