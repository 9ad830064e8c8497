//! The interface between Rastrum's renderer and whatever draws: the rendering hardware interface.
//!
//! The choices that shape it:
//!
//! - **Work is data.** A whole frame, of any number of cameras, is one [`CommandList`]. A back end sees every draw
//!   before it starts, so it can cull, reorder and spread the work as it likes.
//! - **Targets are the caller's memory.** A submission borrows the images that it draws into.
//! - **Samples are transient.** Multisampling lasts for one pass: loading copies a pixel to all its samples, and
//!   storing resolves them.
//! - **Validation happens once,** in [`Device`], which also owns every resource's description. A [`Backend`] makes
//!   its own form of a resource when it first needs it, and trusts what it is given.

mod commands;
mod device;
mod resources;
mod validation;

pub use commands::*;
pub use device::*;
pub use rastrum_workers::{Budget, BudgetError, BufferReservation, Reservation, Workers};
pub use resources::*;
