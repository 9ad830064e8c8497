//! Passes for editors and technical pictures. Add them to a request's sequences; they work on every device.
//!
//! | Pass | Sequence |
//! |---|---|
//! | [`GridPass`], [`EdgesPass`], [`OutlinePass`] | `post_scene` |
//! | [`AxesPass`], [`TextPass`] | `overlay` |
//!
//! Their sizes are in pixels of the finished picture.

mod axes;
mod creases;
mod edges;
mod grid;
mod kit;
mod lettering;
mod outline;
mod text;

pub use axes::AxesPass;
pub use edges::EdgesPass;
pub use grid::GridPass;
pub use outline::OutlinePass;
pub use text::{Corner, TextPass};
