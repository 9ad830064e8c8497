//! A scene's lights, in world space.

use glam::{Affine3A, Quat, Vec3};
use rastrum_scene::{Environment, Light, LightKind, Scene, UpAxis};
use rastrum_shaders::feature;

/// A light in the world.
#[derive(Clone, Debug, PartialEq)]
pub struct LightData {
    /// The light.
    pub light: Light,
    /// Where it is.
    pub position: Vec3,
    /// The way that it shines.
    pub direction: Vec3,
}

impl LightData {
    pub(super) fn new(light: &Light, world: &Affine3A) -> LightData {
        let direction = Vec3::from(world.z_axis).normalize_or(Vec3::Z);
        LightData { light: light.clone(), position: world.translation.into(), direction }
    }

    pub(crate) fn is_directional(&self) -> bool {
        self.light.kind == LightKind::Directional
    }

    pub(crate) fn power(&self) -> f32 {
        self.light.intensity * self.light.color.element_sum()
    }
}

/// All the light in a scene.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LightingData {
    /// The brightest directional light.
    pub main_light: Option<LightData>,
    /// The scene's other lights.
    pub other_lights: Vec<LightData>,
    /// The light from all around.
    pub environment: Environment,
    /// Turns the environment's own space, where +Y is up, into the world's.
    pub environment_rotation: Quat,
    /// Multiplies the environment's light.
    pub environment_intensity: f32,
    /// The scene's up axis.
    pub up: UpAxis,
}

impl LightingData {
    pub(super) fn new(mut lights: Vec<LightData>, scene: &Scene) -> LightingData {
        let directional = lights.iter().enumerate().filter(|(_, light)| light.is_directional());
        let brightest = directional.min_by(|a, b| b.1.power().total_cmp(&a.1.power())).map(|(index, _)| index);
        LightingData {
            main_light: brightest.map(|index| lights.remove(index)),
            other_lights: lights,
            environment: scene.environment.clone(),
            environment_rotation: scene.up.rotation() * Quat::from_rotation_y(scene.environment_rotation),
            environment_intensity: scene.environment_intensity,
            up: scene.up,
        }
    }

    /// The bits of `FEATURES` that depend on the light.
    pub(crate) fn features(&self) -> u32 {
        let has_nearby = !self.other_lights.iter().all(LightData::is_directional);
        (u32::from(has_nearby) * feature::HAS_NEARBY_LIGHTS)
            | (u32::from(self.environment != Environment::None) * feature::HAS_ENVIRONMENT)
    }
}
