//! When frames are drawn while something moves.

use std::time::{Duration, Instant};

/// How fast and for how long a viewer runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pace {
    /// The most frames a second. `None` is the monitor's rate, or 30 on a framebuffer device.
    pub per_second: Option<f32>,
    /// Stop after this many frames.
    pub frames: Option<u32>,
}

/// What a viewer drew.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// How many frames.
    pub frames: u32,
    /// The time from the end of the first to the end of the last.
    pub time: Duration,
}

pub(crate) struct Clock {
    pace: Pace,
    /// When the next frame may start.
    pub due: Instant,
    started: Instant,
    first: Option<Instant>,
    pub tally: Tally,
}

impl Clock {
    pub fn new(pace: Pace) -> Clock {
        Clock { pace, due: Instant::now(), started: Instant::now(), first: None, tally: Tally::default() }
    }

    /// Whether frames are due even if nothing moves, because a number of them was asked for.
    pub fn is_counting(&self) -> bool {
        self.pace.frames.is_some()
    }

    /// Starts a frame, and returns the seconds since the last started.
    pub fn start_frame(&mut self, usual_rate: f32) -> f32 {
        let (now, step) =
            (Instant::now(), Duration::from_secs_f32(1.0 / self.pace.per_second.unwrap_or(usual_rate).max(1e-3)));
        // A frame that starts a little late does not delay the next.
        self.due = if now < self.due + step { self.due } else { now } + step;
        (now - std::mem::replace(&mut self.started, now)).as_secs_f32()
    }

    /// Ends a frame, and says whether it was the last.
    pub fn end_frame(&mut self) -> bool {
        self.tally = Tally {
            frames: self.tally.frames.saturating_add(1),
            time: self.first.get_or_insert_with(Instant::now).elapsed(),
        };
        self.pace.frames.is_some_and(|frames| self.tally.frames >= frames)
    }
}
