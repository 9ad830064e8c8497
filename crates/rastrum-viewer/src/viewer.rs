//! The viewer's state.

use std::f32::consts::FRAC_PI_2;
use std::ops::Range;

use anyhow::Result;
use rastrum::glam::{UVec2, Vec2, Vec3};
use rastrum::*;

use crate::drawing::Passes;
use crate::orbit::Orbit;
use crate::panels::Panels;
use crate::{Channel, Content};

/// The panes of the split view, in reading order. The free camera has the second.
pub(crate) const PANES: [(&str, Option<Vec2>); 4] = [
    ("Top", Some(Vec2::new(0.0, FRAC_PI_2))),
    ("", None),
    ("Front", Some(Vec2::ZERO)),
    ("Right", Some(Vec2::new(FRAC_PI_2, 0.0))),
];
pub(crate) const MAIN_PANE: usize = 1;
/// In radians a second, and in heights of the view a second.
const SPIN_SPEED: f32 = 0.8;
const FLYING_SPEED: f32 = 1.2;

/// What the main pane looks through.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lens {
    Free,
    /// One of the model's cameras, by its place in the list.
    File(usize),
    /// All of a scene file's cameras.
    Stack,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Lines {
    #[default]
    None,
    Features,
    Wireframe,
}

/// The things that commands switch.
#[derive(Clone, Copy, Default)]
pub(crate) struct Switches {
    pub channel: Channel,
    pub lines: Lines,
    pub grid: bool,
    /// The status and the axes.
    pub status: bool,
    pub help: bool,
    pub split: bool,
    pub playing: bool,
    pub spinning: bool,
}

/// A model with cameras, a selection and a playing animation. It knows nothing of windows.
pub struct Viewer {
    pub(crate) renderer: Renderer,
    pub(crate) content: Content,
    /// What to go back to if `content` cannot be drawn.
    pub(crate) last_good: Option<Content>,
    pub(crate) bounds: Bounds,
    pub(crate) orbits: [Orbit; 4],
    pub(crate) lens: Lens,
    pub(crate) selection: Option<ObjectHandle>,
    pub(crate) switches: Switches,
    pub(crate) animations: Range<usize>,
    pub(crate) time: f32,
    /// Right, up and back.
    pub(crate) flight: Vec3,
    pub(crate) was_moving: bool,
    pub(crate) frame: Frame,
    /// The pixels in one of the desktop's.
    pub(crate) scale: f32,
    pub(crate) passes: Passes,
    pub(crate) panels: Panels,
    pub(crate) error: Option<String>,
    /// What the last command has to say.
    pub(crate) notice: String,
}

fn bounds(scene: &Scene) -> Bounds {
    scene.bounds().unwrap_or(Bounds { min: Vec3::NEG_ONE, max: Vec3::ONE })
}

impl Viewer {
    /// A viewer with nothing drawn over the model. Give it a size before it draws.
    pub fn new(renderer: Renderer, content: Content) -> Viewer {
        let (scene, bounds) = (&content.model.scene, bounds(&content.model.scene));
        let mut viewer = Viewer {
            renderer,
            bounds,
            orbits: [Orbit::from_view(scene, &content.view, bounds); 4],
            passes: Passes::new(scene, 1.0),
            content,
            last_good: None,
            lens: Lens::Free,
            selection: None,
            switches: Switches::default(),
            animations: 0..0,
            time: 0.0,
            flight: Vec3::ZERO,
            was_moving: false,
            frame: Frame::new([1, 1], Outputs::COLOR).expect("it is not empty"),
            scale: 1.0,
            panels: Panels::new(1.0),
            error: None,
            notice: String::new(),
        };
        viewer.start_afresh();
        viewer
    }

    /// Sets the picture's size, and how many of its pixels lie along one of the desktop's.
    pub fn resize(&mut self, size: [u32; 2], scale: f32) -> Result<()> {
        if size != self.frame.size() {
            self.frame = self.renderer.frame(size, Outputs::COLOR)?;
        }
        if scale != self.scale {
            (self.scale, self.panels, self.passes) = (scale, Panels::new(scale), Passes::new(self.scene(), scale));
            self.select(self.selection);
        }
        Ok(())
    }

    /// Takes the result of a load. The same file keeps its camera and selection; after an error the old model stays.
    pub fn receive(&mut self, loaded: Result<Content>) {
        match loaded {
            Ok(content) => {
                let old = self.replace(content);
                self.last_good.get_or_insert(old);
                (self.error, self.notice) = (None, self.content.model.warnings.first().cloned().unwrap_or_default());
            }
            Err(error) => self.error = Some(format!("{error:#}")),
        }
    }

    pub(crate) fn replace(&mut self, content: Content) -> Content {
        let old = std::mem::replace(&mut self.content, content);
        (self.bounds, self.passes) = (bounds(self.scene()), Passes::new(self.scene(), self.scale));
        if old.path != self.content.path {
            self.start_afresh();
            return old;
        }
        let (model, before) = (&self.content.model, self.selection.and_then(|handle| old.model.scene.object(handle)));
        let same_place = self
            .selection
            .filter(|&handle| model.scene.object(handle).zip(before).is_some_and(|(a, b)| a.name == b.name));
        let selection = same_place.or_else(|| model.scene.find(&before.filter(|object| !object.name.is_empty())?.name));
        if !self.lenses().any(|lens| lens == self.lens) {
            self.lens = Lens::Free;
        }
        if self.animations.is_empty() || self.animations.end > model.scene.animations.len() {
            self.animations = 0..model.scene.animations.len().min(1);
        }
        self.select(selection);
        if self.time > 0.0 {
            self.seek(self.time);
        }
        old
    }

    fn start_afresh(&mut self) {
        self.orbits[MAIN_PANE] = Orbit::from_view(self.scene(), &self.content.view, self.bounds);
        (self.animations, self.time) = (0..self.scene().animations.len().min(1), 0.0);
        self.lens = self.lenses().find(|&lens| lens == Lens::Stack).unwrap_or(Lens::Free);
        self.select(None);
        self.aim_side_panes();
    }

    pub(crate) fn aim_side_panes(&mut self) {
        for (pane, (_, angles)) in PANES.into_iter().enumerate() {
            if let Some(angles) = angles {
                self.orbits[pane] = self.orbits[MAIN_PANE].flattened(angles);
                self.orbits[pane].frame(self.bounds, self.size().x / self.size().y);
            }
        }
    }

    pub(crate) fn scene(&self) -> &Scene {
        &self.content.model.scene
    }

    pub(crate) fn size(&self) -> Vec2 {
        UVec2::from(self.frame.size()).as_vec2()
    }

    pub(crate) fn lenses(&self) -> impl Iterator<Item = Lens> + use<> {
        let model = &self.content.model;
        let has_stack =
            model.format == Format::Scene && usable_cameras(&model.scene).any(|view| view.camera.target.is_none());
        has_stack.then_some(Lens::Stack).into_iter().chain((0..model.cameras.len()).map(Lens::File)).chain([Lens::Free])
    }

    /// The view of a pane. Of a stack it is the first camera's.
    pub(crate) fn view(&self, pane: usize) -> CameraView {
        let own = match self.lens {
            Lens::File(index) if pane == MAIN_PANE => {
                self.scene().camera_view(self.content.model.cameras[index].object)
            }
            Lens::Stack if pane == MAIN_PANE => usable_cameras(self.scene()).find(|view| view.camera.target.is_none()),
            _ => None,
        };
        own.unwrap_or_else(|| self.orbits[pane].view(self.bounds))
    }

    /// The camera of a pane, to move. It takes over from one of the file's.
    pub(crate) fn steer(&mut self, pane: usize) -> &mut Orbit {
        if pane == MAIN_PANE && self.lens != Lens::Free {
            (self.orbits[pane], self.lens) =
                (Orbit::from_view(self.scene(), &self.view(pane), self.bounds), Lens::Free);
        }
        &mut self.orbits[pane]
    }

    pub(crate) fn select(&mut self, selection: Option<ObjectHandle>) {
        self.selection = selection;
        self.passes.outline(&self.content.model.scene, selection, self.scale);
    }

    pub(crate) fn duration(&self) -> f32 {
        self.scene().animations[self.animations.clone()].iter().map(Animation::duration).fold(0.0, f32::max)
    }

    pub(crate) fn seek(&mut self, time: f32) {
        self.time = time.clamp(0.0, self.duration());
        if !self.animations.is_empty() {
            self.content.model.scene.animate(self.animations.clone(), self.time);
        }
    }

    /// Whether the picture changes with time alone.
    pub fn is_moving(&self) -> bool {
        self.switches.spinning || self.flight != Vec3::ZERO || (self.switches.playing && self.duration() > 0.0)
    }

    /// Lets some seconds pass since the last call. They do not count if nothing was moving then.
    pub fn advance(&mut self, seconds: f32) {
        let is_moving = self.is_moving();
        if !std::mem::replace(&mut self.was_moving, is_moving) {
            return;
        }
        if self.switches.playing && self.duration() > 0.0 {
            self.seek((self.time + seconds) % self.duration());
        }
        if self.switches.spinning {
            self.steer(MAIN_PANE).turn(Vec2::X * SPIN_SPEED * seconds);
        }
        if self.flight != Vec3::ZERO {
            let step = self.flight * FLYING_SPEED * seconds;
            self.steer(MAIN_PANE).shift(step);
        }
    }
}
