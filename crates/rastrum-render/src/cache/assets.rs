//! What has been made from each set of assets.

use std::sync::Weak;

use rastrum_rhi::{self as rhi, Device, Format, Handle};
use rastrum_scene::{
    Assets, Material, MaterialHandle, MeshHandle, Revision, ShaderHandle, TextureHandle, TexturePixels,
};

use rustc_hash::FxHashMap;

use super::{MaterialKey, PreparedMaterial, ResourceCache, ShaderKey, material};
use crate::RenderError;
use crate::shader::CompiledShader;

/// Things made from assets, each with the state that its asset was in.
type Made<K, T> = FxHashMap<K, (Option<Revision>, T)>;

#[derive(Default)]
pub(super) struct AssetCache {
    owner: Weak<Revision>,
    revision: Option<[Revision; 4]>,
    /// By mesh and section, with the mesh's feature bits.
    meshes: Made<(MeshHandle, Option<usize>), (rhi::MeshHandle, u32)>,
    /// By texture and whether it holds colour.
    textures: Made<(TextureHandle, bool), rhi::TextureHandle>,
    shaders: Made<ShaderHandle, ShaderKey>,
    materials: Made<MaterialHandle, MaterialKey>,
}

impl AssetCache {
    pub fn is_orphaned(&self) -> bool {
        self.owner.strong_count() == 0
    }
}

impl PreparedMaterial {
    pub(super) fn new(material: Material, shader: Option<ShaderKey>, assets: &Assets) -> PreparedMaterial {
        PreparedMaterial {
            features: material::features(&material, assets),
            opacity: material::Opacity::of(&material, assets),
            slots: material::slots(&material, assets),
            shader,
            buffers: Vec::new(),
            textures: material
                .maps
                .values()
                .map(|map| (map.texture, assets.textures.revision_of(map.texture)))
                .collect(),
            shader_revision: material.shader.map(|shader| (shader, assets.shaders.revision_of(shader))),
            material,
        }
    }

    fn is_current(&self, assets: &Assets) -> bool {
        self.textures.iter().all(|&(texture, revision)| assets.textures.revision_of(texture) == revision)
            && self.shader_revision.is_none_or(|(shader, revision)| assets.shaders.revision_of(shader) == revision)
    }
}

impl ResourceCache {
    /// Forgets what was made from assets that have changed. Call it before the look-ups below.
    pub fn sync(&mut self, assets: &Assets) {
        let key = assets.identity().key();
        let cache = self
            .assets
            .entry(key)
            .or_insert_with(|| AssetCache { owner: assets.identity().watch(), ..Default::default() });
        if cache.revision.replace(assets.revision()) != Some(assets.revision()) {
            self.evict(key, Some(assets));
        }
    }

    /// Retires all that does not match `assets`.
    pub(super) fn evict(&mut self, key: Revision, assets: Option<&Assets>) {
        let Some(cache) = self.assets.get_mut(&key) else { return };
        self.has_evicted = true;
        let meshes = cache.meshes.extract_if(|key, made| assets.and_then(|a| a.meshes.revision_of(key.0)) != made.0);
        self.retired.extend(meshes.map(|(_, (_, (mesh, _)))| Handle::Mesh(mesh)));
        let textures =
            cache.textures.extract_if(|key, made| assets.and_then(|a| a.textures.revision_of(key.0)) != made.0);
        self.retired.extend(textures.map(|(_, (_, texture))| Handle::Texture(texture)));
        let shaders = cache.shaders.extract_if(|&key, made| assets.and_then(|a| a.shaders.revision_of(key)) != made.0);
        self.retired_shaders.extend(shaders.map(|(_, (_, shader))| shader));
        cache.materials.retain(|&handle, &mut (revision, key)| {
            let current = assets
                .is_some_and(|a| a.materials.revision_of(handle) == revision && self.materials[key].is_current(a));
            if let Some(stale) = (!current).then(|| self.materials.remove(key)).flatten() {
                self.retired.extend(stale.buffers.into_iter().map(|(_, buffer)| Handle::Buffer(buffer)));
            }
            current
        });
    }

    fn of(&mut self, assets: &Assets) -> &mut AssetCache {
        self.assets.get_mut(&assets.identity().key()).expect("the assets were synced")
    }

    /// A section of a mesh and its feature bits, if the mesh exists.
    pub fn mesh(
        &mut self,
        device: &mut Device,
        assets: &Assets,
        handle: MeshHandle,
        section: Option<usize>,
    ) -> Result<Option<(rhi::MeshHandle, u32)>, RenderError> {
        if let Some(&(_, known)) = self.of(assets).meshes.get(&(handle, section)) {
            return Ok(Some(known));
        }
        let Some(mesh) = assets.meshes.get(handle) else { return Ok(None) };
        let reservation =
            device.budget().reserve(super::mesh::count_quad_bytes(mesh), "the quads of points or lines")?;
        let (description, features) = super::mesh::describe(mesh, section);
        let made = (device.create_mesh(description)?, features);
        self.mesh_reservations.insert(made.0, reservation);
        self.of(assets).meshes.insert((handle, section), (assets.meshes.revision_of(handle), made));
        self.created.meshes += 1;
        Ok(Some(made))
    }

    /// A texture, if it exists.
    pub fn texture(
        &mut self,
        device: &mut Device,
        assets: &Assets,
        handle: TextureHandle,
        holds_color: bool,
    ) -> Result<Option<rhi::TextureHandle>, RenderError> {
        let Some(texture) = assets.textures.get(handle) else { return Ok(None) };
        let key = (handle, holds_color || !matches!(texture.pixels(), TexturePixels::Bytes(_)));
        if let Some(&(_, known)) = self.of(assets).textures.get(&key) {
            return Ok(Some(known));
        }
        let pixels = match texture.pixels().clone() {
            TexturePixels::Bytes(bytes) if holds_color => rhi::Pixels::Srgb(bytes),
            TexturePixels::Bytes(bytes) => rhi::Pixels::Linear(bytes),
            TexturePixels::Floats(floats) => rhi::Pixels::Float(floats),
            TexturePixels::Rendered => rhi::Pixels::Copied(Format::Color),
        };
        let made = device.create_texture(rhi::Texture {
            size: texture.size(),
            cube: texture.is_cube(),
            mipmaps: true,
            pixels,
        })?;
        self.of(assets).textures.insert(key, (assets.textures.revision_of(handle), made));
        self.created.textures += 1;
        Ok(Some(made))
    }

    /// A material, or the default if it does not exist.
    pub fn material(&mut self, assets: &Assets, handle: Option<MaterialHandle>) -> Result<MaterialKey, RenderError> {
        if let Some(&(_, known)) = handle.and_then(|handle| self.of(assets).materials.get(&handle)) {
            return Ok(known);
        }
        let Some((handle, material)) = handle.and_then(|handle| Some((handle, assets.materials.get(handle)?))) else {
            return Ok(self.shared.default_material);
        };
        let shader = material.shader.map(|shader| self.shader(assets, shader)).transpose()?.flatten();
        if let Some(shader) = shader {
            material::check_parameters(material, &self.shaders[shader].module)?;
        }
        let prepared = PreparedMaterial::new(material.clone(), shader, assets);
        if prepared.slots.len() > material::SLOTS {
            let reason = format!(
                "its extensions use {} different maps, past the limit of {}",
                prepared.slots.len(),
                material::SLOTS
            );
            return Err(RenderError::Material { material: material.name.clone(), reason });
        }
        let made = self.materials.insert(prepared);
        self.of(assets).materials.insert(handle, (assets.materials.revision_of(handle), made));
        Ok(made)
    }

    fn shader(&mut self, assets: &Assets, handle: ShaderHandle) -> Result<Option<ShaderKey>, RenderError> {
        if let Some(&(_, known)) = self.of(assets).shaders.get(&handle) {
            return Ok(Some(known));
        }
        let Some(shader) = assets.shaders.get(handle) else { return Ok(None) };
        let made = self.shaders.insert(CompiledShader::load(shader)?);
        self.of(assets).shaders.insert(handle, (assets.shaders.revision_of(handle), made));
        Ok(Some(made))
    }
}
