//! The WGSL library's `Lighting`, and the environment's texture.

use glam::{Mat3, Vec3, Vec4};
use rastrum_rhi::{self as rhi, Device, Handle};
use rastrum_scene::{Bounds, Environment, EnvironmentMap, Light, LightKind};

use crate::cache::ResourceCache;
use crate::{LightData, LightingData, RenderError};

/// The length of `Lighting::lights` in WGSL. They are in a uniform buffer, which GPUs read faster than storage.
const MOST_LIGHTS: usize = 1024;
/// The lights in each of `Lighting::large_groups`, and in each of `small_groups`.
const GROUP_SIZES: [usize; 2] = [64, 8];
/// Only the brightest spot lights cast shadows.
const MOST_SHADOWED_SPOTS: usize = 16;
const STUDIO_KEY: (Vec3, f32) = (Vec3::new(1.0, 0.98, 0.95), 1.15);

/// The lights in the order that shaders read them.
#[derive(Default)]
pub(crate) struct Lights {
    pub data: LightingData,
    list: Vec<LightData>,
    rows: Vec<[f32; 4]>,
    directional: usize,
    shadowed_end: usize,
    pub environment: Option<rhi::TextureHandle>,
    /// Counts the changes.
    pub version: u64,
}

impl Lights {
    pub fn update(
        &mut self,
        data: &LightingData,
        device: &mut Device,
        cache: &mut ResourceCache,
    ) -> Result<(), RenderError> {
        if self.version > 0 && self.data == *data {
            return Ok(());
        }
        let key = (data.environment == Environment::Studio).then(|| LightData {
            light: Light {
                color: STUDIO_KEY.0,
                ..Light::new(LightKind::Directional, STUDIO_KEY.1 * data.environment_intensity)
            },
            position: Vec3::ZERO,
            direction: data.environment_rotation * -EnvironmentMap::STUDIO_KEY,
        });
        let all = data.main_light.iter().chain(&data.other_lights).cloned().chain(key);
        let found = all.clone().count();
        if found > MOST_LIGHTS {
            return Err(RenderError::TooManyLights { found, limit: MOST_LIGHTS });
        }
        let list = &mut self.list;
        list.clear();
        list.extend(all);
        let is_point = |data: &LightData| data.light.kind == LightKind::Point;
        list.sort_by_key(|data| (!data.is_directional(), is_point(data)));
        let (directional, spots_end) =
            (list.partition_point(LightData::is_directional), list.partition_point(|data| !is_point(data)));
        list[directional..spots_end].sort_by(|a, b| b.power().total_cmp(&a.power()));
        let shadowed_end = spots_end.min(directional + MOST_SHADOWED_SPOTS);
        put_neighbours_together(&mut list[shadowed_end..]);

        if self.version == 0 || self.data.environment != data.environment {
            self.environment.take().into_iter().for_each(|old| cache.retire(Handle::Texture(old)));
            if let Some(map) = data.environment.map() {
                let pixels = rhi::Pixels::SharedExponent(map.texels().clone());
                self.environment = Some(device.create_texture(rhi::Texture {
                    size: [map.side(); 2],
                    cube: true,
                    mipmaps: true,
                    pixels,
                })?);
                cache.created.textures += 1;
            }
        }
        let mut other_lights = std::mem::take(&mut self.data.other_lights);
        other_lights.clone_from(&data.other_lights);
        self.data = LightingData {
            main_light: data.main_light.clone(),
            other_lights,
            environment: data.environment.clone(),
            ..*data
        };
        (self.directional, self.shadowed_end, self.version) = (directional, shadowed_end, self.version + 1);
        self.write_rows();
        bytemuck::cast_slice(&self.rows).clone_into(device.edit_buffer(cache.shared.lighting));
        Ok(())
    }

    /// The directional light that casts shadows: the scene's brightest, or else the studio's key.
    pub fn main(&self) -> Option<&LightData> {
        self.list[..self.directional].first()
    }

    pub fn shadowed_spots(&self) -> &[LightData] {
        &self.list[self.directional..self.shadowed_end]
    }

    fn write_rows(&mut self) {
        let (map, intensity) = (self.data.environment.map(), self.data.environment_intensity);
        let [directional, shadowed_end, count] =
            [self.directional, self.shadowed_end, self.list.len()].map(|n| f32::from_bits(n as u32));
        let rows = &mut self.rows;
        rows.clear();
        rows.push([directional, shadowed_end, count, map.map_or(0.0, |map| map.side().ilog2() as f32 - 9.0)]);
        let turn = Mat3::from_quat(self.data.environment_rotation.inverse());
        let irradiance = map.map(EnvironmentMap::irradiance).unwrap_or_default().map(|factor| factor * intensity);
        let scale = Vec3::X * map.map_or(0.0, |map| map.scale() * intensity);
        let padded = |vector: Vec3| vector.extend(0.0).to_array();
        rows.extend([turn.x_axis, turn.y_axis, turn.z_axis, scale].into_iter().chain(irradiance).map(padded));
        for size in GROUP_SIZES {
            let end = rows.len() + 2 * MOST_LIGHTS / size;
            for group in self.list[self.shadowed_end..].chunks(size) {
                let reach = |data: &LightData| {
                    [-1.0, 1.0].map(|sign| data.position + sign * data.light.range.unwrap_or(f32::MAX).min(1e37))
                };
                let bounds =
                    Bounds::of(group.iter().flat_map(reach)).unwrap_or(Bounds { min: Vec3::ONE, max: Vec3::ZERO });
                rows.extend([bounds.min, bounds.max].map(padded));
            }
            rows.resize(end, [0.0; 4]);
        }
        let end = rows.len() + 3 * MOST_LIGHTS;
        rows.extend(self.list.iter().flat_map(light_rows).map(|row| row.to_array()));
        rows.resize(end, [0.0; 4]);
    }
}

/// Sorts lights as the leaves of a k-d tree whose cuts fall between groups.
fn put_neighbours_together(lights: &mut [LightData]) {
    let Some(unit) = GROUP_SIZES.into_iter().find(|&size| size < lights.len()) else { return };
    let axis =
        Bounds::of(lights.iter().map(|data| data.position)).map_or(0, |bounds| bounds.half_size().max_position());
    lights.sort_by(|a, b| a.position[axis].total_cmp(&b.position[axis]));
    let (low, high) = lights.split_at_mut(lights.len().div_ceil(unit) / 2 * unit);
    [low, high].into_iter().for_each(put_neighbours_together);
}

/// The WGSL library's `Light`.
fn light_rows(data: &LightData) -> [Vec4; 3] {
    let Light { kind, color, intensity, range, .. } = data.light;
    let (cone_scale, cone_offset) = match kind {
        LightKind::Spot { inner_angle, outer_angle } => {
            let scale = 1.0 / (inner_angle.cos() - outer_angle.cos()).max(1e-3);
            (scale, -outer_angle.cos() * scale)
        }
        _ => (0.0, 1.0),
    };
    let falloff = range.map_or(0.0, |range| range.powi(-2));
    [(-data.direction).extend(falloff), (color * intensity).extend(cone_scale), data.position.extend(cone_offset)]
}
