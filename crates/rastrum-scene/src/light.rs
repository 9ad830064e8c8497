//! Lights, in the units of glTF's KHR_lights_punctual. A light shines along its object's `forward`.

use std::f32::consts::FRAC_PI_2;

use glam::{Quat, Vec3};
pub use rastrum_environment::EnvironmentMap;

/// A source of light.
#[derive(Clone, Debug, PartialEq)]
pub struct Light {
    /// Whether it shines.
    pub enabled: bool,
    /// Its shape.
    pub kind: LightKind,
    /// Its colour in linear light.
    pub color: Vec3,
    /// Lux for a directional light, candela for the others. A white matte surface that faces π lux is white.
    pub intensity: f32,
    /// The distance at which a point or spot light has faded out.
    pub range: Option<f32>,
}

impl Light {
    /// A white light.
    pub fn new(kind: LightKind, intensity: f32) -> Light {
        Light { enabled: true, kind, color: Vec3::ONE, intensity, range: None }
    }
}

/// The shape of a light.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LightKind {
    /// From infinitely far away.
    Directional,
    /// From a point, in all directions.
    Point,
    /// From a point, in a cone.
    Spot {
        /// The angle from the axis at which it starts to fade, in radians.
        inner_angle: f32,
        /// The angle from the axis at which it ends, in radians.
        outer_angle: f32,
    },
}

/// The light that surrounds a scene.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Environment {
    /// Soft boxes and a key light that casts shadows, so that a model with no lights of its own looks good.
    #[default]
    Studio,
    /// Only the scene's own lights.
    None,
    /// A panorama. It casts no shadows, except on the ground.
    Map(EnvironmentMap),
}

impl Environment {
    /// Its panorama.
    pub fn map(&self) -> Option<&EnvironmentMap> {
        match self {
            Environment::Studio => Some(EnvironmentMap::studio()),
            Environment::None => None,
            Environment::Map(map) => Some(map),
        }
    }
}

/// The axis that points up. It turns framed cameras and the environment, never the objects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UpAxis {
    /// +Y is up, and a model's front faces +Z.
    #[default]
    Y,
    /// +Z is up, and a model's front faces -Y.
    Z,
}

impl UpAxis {
    /// The rotation that takes +Y to this axis.
    pub fn rotation(self) -> Quat {
        if self == UpAxis::Y { Quat::IDENTITY } else { Quat::from_rotation_x(FRAC_PI_2) }
    }
}
