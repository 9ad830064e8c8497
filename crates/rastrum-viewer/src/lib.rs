//! Rastrum's interactive viewer. It uses only the public API, so it is also an example of an editor.
//!
//! A [`Viewer`] holds the state and draws. `run_window` and [`run_display`] give it a screen and its input.

mod commands;
#[cfg(target_os = "linux")]
mod display;
mod drawing;
mod inspection;
mod orbit;
mod pace;
mod panels;
mod source;
mod viewer;
#[cfg(feature = "window")]
mod window;

pub use commands::{Command, Drag};
#[cfg(target_os = "linux")]
pub use display::run_display;
pub use inspection::Channel;
pub use pace::{Pace, Tally};
pub use source::{Content, Loader};
pub use viewer::Viewer;
#[cfg(feature = "window")]
pub use window::run_window;
