//! What the built-in material needs besides the scene: the list of lights, and images that are drawn before a request.

mod ground;
mod lights;
mod occlusion;
mod shadow_fit;
mod shadows;
mod workshop;

use glam::Affine3A;
pub(crate) use ground::Ground;
pub(crate) use lights::Lights;
pub(crate) use occlusion::ambient_occlusion;
use rastrum_rhi::TextureHandle;
use rastrum_scene::{Assets, Material, MaterialHandle, Mesh, MeshHandle, Shader};
pub(crate) use shadows::Shadows;
pub(crate) use workshop::Workshop;

/// What one request's draws read besides their own materials.
#[derive(Clone, Copy, Default)]
pub(crate) struct Surroundings {
    pub textures: SharedTextures,
    /// `View::first_shadow`, `first_cascade` and `cascade_count` in WGSL.
    pub shadow_views: [u32; 3],
    /// Where the ground's square is.
    pub ground: Affine3A,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct SharedTextures {
    pub environment: Option<TextureHandle>,
    pub shadow_map: Option<TextureHandle>,
    pub cascades: Option<TextureHandle>,
    pub occlusion: Option<TextureHandle>,
    pub ground: Option<TextureHandle>,
    pub backdrop: Option<TextureHandle>,
}

/// What the renderer's own passes draw with.
pub(crate) struct OwnAssets {
    pub assets: Assets,
    /// Has the passes of `effects.wgsl`.
    pub effects: MaterialHandle,
    pub plane: MeshHandle,
}

impl Default for OwnAssets {
    fn default() -> Self {
        let mut assets = Assets::default();
        let shader = assets.shaders.add(Shader::new("effects", rastrum_shaders::EFFECTS));
        OwnAssets {
            effects: assets.materials.add(Material::shaded(shader)),
            plane: assets.meshes.add(Mesh::plane()),
            assets,
        }
    }
}
