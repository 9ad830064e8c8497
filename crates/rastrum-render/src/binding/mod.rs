//! The contract between shaders and the renderer: what a pass may ask for, and where it gets it.

mod layout;
mod plan;
mod semantic;

pub use layout::*;
pub use plan::*;
pub use semantic::*;
