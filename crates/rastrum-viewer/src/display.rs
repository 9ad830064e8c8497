//! The viewer on a framebuffer device, with no input.

use std::sync::mpsc::channel;
use std::time::Instant;

use anyhow::Result;
use rastrum::Display;

use crate::pace::Clock;
use crate::source::Source;
use crate::{Loader, Pace, Tally, Viewer};

const FRAMES_A_SECOND: f32 = 30.0;

/// Draws on a display for as long as `pace` says. It follows changes to the files, and sleeps while nothing moves.
pub fn run_display(mut viewer: Viewer, loader: Loader, display: &mut Display, pace: Pace) -> Result<Tally> {
    let (sender, loads) = channel();
    let _watching = Source::start(&viewer.content, loader, move |content| drop(sender.send(content)));
    let mut clock = Clock::new(pace);
    viewer.resize(display.layout().size, 1.0)?;
    loop {
        viewer.advance(clock.start_frame(FRAMES_A_SECOND));
        display.show(viewer.draw())?;
        if clock.end_frame() {
            return Ok(clock.tally);
        }
        let loaded = match viewer.is_moving() || clock.is_counting() {
            true => loads.recv_timeout(clock.due.saturating_duration_since(Instant::now())).ok(),
            false => Some(loads.recv()?),
        };
        loaded.into_iter().for_each(|content| viewer.receive(content));
    }
}
