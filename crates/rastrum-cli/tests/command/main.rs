//! The `rastrum` command, run as a user runs it.

mod basics;
mod batch;
mod dataset;
#[cfg(all(target_os = "linux", feature = "window"))]
mod desktop;
#[cfg(target_os = "linux")]
mod display;
mod files;
#[cfg(target_os = "linux")]
mod io_errors;
#[cfg(target_os = "linux")]
mod limits;
mod overlays;
mod protection;
mod search;
#[cfg(target_os = "linux")]
mod signals;
mod support;
#[cfg(all(target_os = "linux", feature = "window"))]
mod window;
