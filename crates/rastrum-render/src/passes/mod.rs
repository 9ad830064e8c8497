//! Passes: the steps of a request, and what they draw with.

mod backdrop;
mod context;
mod draw;
mod encoder;
mod full_screen;
mod sequence;
mod submission;
mod view;

pub use context::RenderPassContext;
pub(crate) use encoder::{Encoder, Needs};
pub use full_screen::FullScreenPass;
pub use sequence::{RenderPass, RenderPassSequence};
pub(crate) use submission::Submission;
