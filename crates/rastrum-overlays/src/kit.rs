//! What each of these passes draws with.

use glam::{Affine3A, Vec2, Vec3A};
use rastrum_render::{PassError, RenderPassContext};
use rastrum_scene::*;

/// The colours of the x, y and z axes.
pub(crate) const AXIS_COLORS: [Color; 3] =
    [Color::rgb(226, 72, 78), Color::rgb(106, 176, 46), Color::rgb(62, 132, 232)];

/// A square, and a material with the passes of `overlays.wgsl`.
pub(crate) struct Kit {
    pub assets: Assets,
    pub material: MaterialHandle,
    pub square: MeshHandle,
}

impl Kit {
    pub fn new(color: Color) -> Kit {
        let mut assets = Assets::default();
        let shader = assets.shaders.add(Shader::new("overlays", rastrum_shaders::OVERLAYS));
        let material = assets.materials.add(Material { base_color: color.to_linear(), ..Material::shaded(shader) });
        Kit { square: assets.meshes.add(Mesh::plane()), material, assets }
    }

    pub fn material(&mut self) -> &mut Material {
        self.assets.materials.get_mut(self.material).expect("it is never removed")
    }

    pub fn set(&mut self, name: &str, values: impl IntoIterator<Item: Into<f64>>) {
        self.material().parameters.insert(name.to_owned(), values.into_iter().map(Into::into).collect());
    }

    /// Gives the material a map, in place of the last.
    pub fn set_map(&mut self, kind: MapKind, size: [u32; 2], pixels: Vec<[u8; 4]>) {
        self.assets.textures.retain(|_| false);
        let texture = Texture::from_bytes(size, pixels.into_flattened()).expect("the pixels fill it");
        let map = self.assets.textures.add(texture).into();
        self.material().maps.insert(kind, map);
    }

    /// Draws the square on the picture, from a corner along two sides.
    pub fn draw_flat(
        &self,
        context: &mut RenderPassContext,
        pass: &str,
        corner: Vec2,
        sides: [Vec2; 2],
    ) -> Result<(), PassError> {
        let [corner, across, down] = [corner, sides[0], sides[1]].map(|pixels| pixels.extend(0.0).into());
        let place = Affine3A::from_cols(across, down, Vec3A::Z, corner);
        Ok(context.draw_instances(&self.assets, self.square, self.material, pass, [place])?)
    }

    /// Draws the base colour map, a texel to a pixel.
    pub fn draw_sprite(&self, context: &mut RenderPassContext, corner: Vec2) -> Result<(), PassError> {
        let size = self.sprite_size();
        self.draw_flat(context, "sprite", corner.round(), [size * Vec2::X, size * Vec2::Y])
    }

    pub fn sprite_size(&self) -> Vec2 {
        self.assets.textures.iter().map(|(_, texture)| glam::UVec2::from(texture.size()).as_vec2()).sum()
    }
}

/// The size of a request's area, and the pixels drawn along each pixel of the picture.
pub(crate) fn area(context: &RenderPassContext) -> (Vec2, f32) {
    (glam::UVec2::from(context.scene_data().camera.size).as_vec2(), context.surface().effects.supersampling as f32)
}
