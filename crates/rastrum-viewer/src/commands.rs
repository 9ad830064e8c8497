//! What a user can do.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use rastrum::glam::{Vec2, Vec3};
use rastrum::*;

use crate::viewer::{Lens, Lines, MAIN_PANE};
use crate::{Channel, Viewer};

/// Radians for each pixel of the desktop that the pointer moves.
const TURN_RATE: f32 = 0.008;
/// What one notch of the wheel multiplies the distance by.
const ZOOM_STEP: f32 = 0.85;
const SCRUB_STEPS: f32 = 40.0;

/// What moving the pointer does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drag {
    /// Goes round what the camera looks at. In a side view it pans.
    Orbit,
    /// Slides the camera.
    Pan,
    /// Turns the camera where it stands.
    Look,
}

/// One thing that a user asks for. Places are pixels from the picture's top left.
#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// The pointer went down at a place, and has just moved by some pixels.
    Drag(Drag, Vec2, Vec2),
    /// Moves the camera of the pane at a place nearer, by some notches of a wheel.
    Zoom(Vec2, f32),
    /// Keeps moving right, up and back at these shares of full speed.
    Fly(Vec3),
    /// Selects what is at a place.
    Pick(Vec2),

    /// Closes the help, or else selects nothing.
    Dismiss,
    /// Looks at the selection, or at everything.
    Frame,
    /// Looks through the next of the file's cameras, or after the last the free one.
    NextCamera,
    /// Looks through the camera on an object, or the free one.
    UseCamera(Option<ObjectHandle>),
    /// Switches the four-way view.
    Split,
    /// Plays or pauses.
    Play,
    /// Pauses, and goes some steps through the animation.
    Scrub(f32),
    /// Goes to the start of the next animation.
    NextAnimation,
    /// Goes to a time of some animations.
    Pose(Range<usize>, f32),
    /// Starts or stops going round the model.
    Spin,
    /// Chooses what surfaces show.
    Show(Channel),
    /// Switches the grid.
    Grid,
    /// Goes from no lines to feature edges to a wireframe.
    NextLines,
    /// Switches the status panel and the axes.
    Status,
    /// Switches the list of controls.
    Help,
    /// Saves the picture, without its panels, under a new name in the current folder.
    Screenshot,
}

impl Viewer {
    /// Does what a user asks. A failure shows in the picture.
    pub fn apply(&mut self, command: Command) {
        if !matches!(command, Command::Fly(_)) {
            self.notice.clear();
        }
        let switches = &mut self.switches;
        match command {
            Command::Drag(kind, from, by) => self.drag(kind, self.pane_at(from), by),
            Command::Zoom(place, notches) => {
                let bounds = self.bounds;
                self.steer(self.pane_at(place)).zoom(ZOOM_STEP.powf(notches), bounds);
            }
            Command::Fly(flight) => self.flight = flight,
            Command::Pick(place) => match self.id_at(place) {
                Ok(id) => self.select(self.scene().find_id(id)),
                Err(error) => self.notice = error.to_string(),
            },

            Command::Dismiss if switches.help => switches.help = false,
            Command::Dismiss => self.select(None),
            Command::Frame => self.frame_selection(),
            Command::NextCamera => {
                let mut after = self.lenses().skip_while(|&lens| lens != self.lens).skip(1).chain(self.lenses());
                self.lens = after.next().unwrap_or(Lens::Free);
            }
            Command::UseCamera(object) => {
                self.lens = self
                    .content
                    .model
                    .cameras
                    .iter()
                    .position(|camera| Some(camera.object) == object)
                    .map_or(Lens::Free, Lens::File);
            }
            Command::Split => {
                switches.split ^= true;
                self.aim_side_panes();
            }
            Command::Play => switches.playing ^= true,
            Command::Scrub(steps) => {
                switches.playing = false;
                self.seek(self.time + steps * self.duration() / SCRUB_STEPS);
            }
            Command::NextAnimation => {
                let next = if self.animations.end < self.scene().animations.len() { self.animations.end } else { 0 };
                self.apply(Command::Pose(next..next + 1, 0.0));
            }
            Command::Pose(animations, time) => {
                self.animations = self.scene().animations.get(animations.clone()).map_or(0..0, |_| animations);
                self.seek(time);
            }
            Command::Spin => switches.spinning ^= true,
            Command::Show(channel) => switches.channel = channel,
            Command::Grid => switches.grid ^= true,
            Command::NextLines => {
                switches.lines = [Lines::Features, Lines::Wireframe, Lines::None][switches.lines as usize]
            }
            Command::Status => switches.status ^= true,
            Command::Help => switches.help ^= true,
            Command::Screenshot => {
                self.notice = self
                    .screenshot()
                    .map_or_else(|error| error.to_string(), |path| format!("Saved {}", path.display()));
            }
        }
    }

    fn pane_at(&self, place: Vec2) -> usize {
        if self.switches.split { place.cmpge(self.size() / 2.0).bitmask() as usize } else { MAIN_PANE }
    }

    fn drag(&mut self, kind: Drag, pane: usize, by: Vec2) {
        let angles = by * Vec2::new(-1.0, 1.0) * TURN_RATE / self.scale;
        let height = self.size().y / if self.switches.split { 2.0 } else { 1.0 };
        match (kind, pane) {
            (Drag::Orbit, MAIN_PANE) => self.steer(pane).turn(angles),
            (Drag::Look, MAIN_PANE) => self.steer(pane).look(angles / 3.0),
            _ => self.steer(pane).shift(Vec3::new(-by.x, by.y, 0.0) / height),
        }
    }

    fn frame_selection(&mut self) {
        let scene = self.scene();
        let bounds =
            self.selection.and_then(|object| scene.bounds_of(object)).or_else(|| scene.bounds()).unwrap_or(self.bounds);
        let aspect = self.size().x / self.size().y;
        (0..4).for_each(|pane| self.steer(pane).frame(bounds, aspect));
    }

    fn screenshot(&mut self) -> Result<PathBuf> {
        self.draw_scene()?;
        let stem = self.content.path.file_stem().unwrap_or_default().to_string_lossy();
        let mut names = (1..).map(|number| PathBuf::from(format!("{stem}-{number:03}.png")));
        let path = names.find(|path| path.symlink_metadata().is_err()).expect("the numbers do not end");
        self.frame.color.iter().try_for_each(|picture| save(&path, picture))?;
        Ok(path)
    }
}
