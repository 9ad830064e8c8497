//! From a window's events to commands.

use std::path::PathBuf;

use rastrum::glam::{Vec2, Vec3};
use winit::event::{ElementState, KeyEvent, MouseButton, MouseScrollDelta, WindowEvent};
use winit::keyboard::{Key, KeyCode, ModifiersState, NamedKey, PhysicalKey};

use crate::{Channel, Command, Drag};

/// A pointer that moves fewer pixels of the desktop than this has clicked.
const CLICK_REACH: f32 = 4.0;
const PIXELS_A_NOTCH: f32 = 50.0;
/// These go by their places on the keyboard, whatever letters are on them.
const FLYING_KEYS: [(KeyCode, Vec3); 6] = [
    (KeyCode::KeyW, Vec3::NEG_Z),
    (KeyCode::KeyS, Vec3::Z),
    (KeyCode::KeyA, Vec3::NEG_X),
    (KeyCode::KeyD, Vec3::X),
    (KeyCode::KeyQ, Vec3::NEG_Y),
    (KeyCode::KeyE, Vec3::Y),
];

pub(super) enum Request {
    Command(Command),
    /// A file, or the same one again.
    Open(Option<PathBuf>),
    Quit,
}

#[derive(Default)]
pub(super) struct Input {
    pointer: Vec2,
    press: Option<Press>,
    modifiers: ModifiersState,
    flying: [bool; FLYING_KEYS.len()],
}

struct Press {
    button: MouseButton,
    start: Vec2,
    has_moved: bool,
}

impl Input {
    pub fn interpret(&mut self, event: WindowEvent, scale: f32) -> Option<Request> {
        let command = match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => return Some(Request::Quit),
            WindowEvent::DroppedFile(path) => return Some(Request::Open(Some(path))),
            WindowEvent::KeyboardInput { event, is_synthetic, .. } if !(is_synthetic && event.state.is_pressed()) => {
                return self.key(&event);
            }
            WindowEvent::ModifiersChanged(modifiers) => {
                self.modifiers = modifiers.state();
                return None;
            }
            WindowEvent::Focused(false) => {
                self.flying.fill(false);
                Command::Fly(Vec3::ZERO)
            }
            WindowEvent::CursorMoved { position, .. } => {
                self.move_to(Vec2::new(position.x as f32, position.y as f32), scale)?
            }
            WindowEvent::MouseInput { state: ElementState::Pressed, button, .. } => {
                self.press.get_or_insert(Press { button, start: self.pointer, has_moved: false });
                return None;
            }
            WindowEvent::MouseInput { button, .. } => {
                let press = self.press.take_if(|press| press.button == button)?;
                (button == MouseButton::Left && !press.has_moved).then_some(Command::Pick(press.start))?
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::LineDelta(_, notches), .. } => {
                Command::Zoom(self.pointer, notches)
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::PixelDelta(pixels), .. } => {
                Command::Zoom(self.pointer, pixels.y as f32 / (PIXELS_A_NOTCH * scale))
            }
            _ => return None,
        };
        Some(Request::Command(command))
    }

    fn move_to(&mut self, place: Vec2, scale: f32) -> Option<Command> {
        let before = std::mem::replace(&mut self.pointer, place);
        let press =
            self.press.as_mut().filter(|press| press.has_moved || press.start.distance(place) > CLICK_REACH * scale)?;
        let from = if std::mem::replace(&mut press.has_moved, true) { before } else { press.start };
        let kind = match press.button {
            MouseButton::Left if self.modifiers.control_key() => Drag::Look,
            MouseButton::Left if !self.modifiers.shift_key() => Drag::Orbit,
            _ => Drag::Pan,
        };
        Some(Command::Drag(kind, press.start, place - from))
    }

    fn key(&mut self, event: &KeyEvent) -> Option<Request> {
        let (is_down, letter) =
            (event.state.is_pressed(), event.logical_key.to_text().unwrap_or_default().to_lowercase());
        if is_down && (self.modifiers.control_key() || self.modifiers.super_key()) && letter == "q" {
            return Some(Request::Quit);
        }
        if let Some(index) = FLYING_KEYS.iter().position(|&(code, _)| event.physical_key == PhysicalKey::Code(code)) {
            self.flying[index] = is_down;
            let held = FLYING_KEYS.iter().zip(self.flying).filter(|(_, is_held)| *is_held);
            return Some(Request::Command(Command::Fly(held.map(|(key, _)| key.1).sum::<Vec3>().normalize_or_zero())));
        }
        let command = match (&event.logical_key, letter.as_str()) {
            _ if !is_down => return None,
            (Key::Named(NamedKey::ArrowLeft), _) => Command::Scrub(-1.0),
            (Key::Named(NamedKey::ArrowRight), _) => Command::Scrub(1.0),
            (_, "+" | "=") => Command::Zoom(self.pointer, 1.0),
            (_, "-") => Command::Zoom(self.pointer, -1.0),
            _ if event.repeat => return None,
            (Key::Named(NamedKey::Escape), _) => Command::Dismiss,
            (Key::Named(NamedKey::Space), _) => Command::Play,
            (Key::Named(NamedKey::F1), _) | (_, "h" | "?") => Command::Help,
            (_, "1") => Command::Show(Channel::Color),
            (_, "2") => Command::Show(Channel::Normals),
            (_, "3") => Command::Show(Channel::Depth),
            (_, "4") => Command::Show(Channel::Ids),
            (_, "c") => Command::NextCamera,
            (_, "f") => Command::Frame,
            (_, "g") => Command::Grid,
            (_, "i") => Command::Status,
            (_, "l") => Command::NextLines,
            (_, "n") => Command::NextAnimation,
            (_, "p") => Command::Screenshot,
            (_, "r") => return Some(Request::Open(None)),
            (_, "t") => Command::Spin,
            (_, "v") => Command::Split,
            _ => return None,
        };
        Some(Request::Command(command))
    }
}
