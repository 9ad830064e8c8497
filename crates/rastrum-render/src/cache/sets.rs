//! Descriptor sets: each semantic's resource, put where a layout wants it.

use rastrum_ir::{Mipmaps, Sampler, Wrap};
use rastrum_rhi::{self as rhi, Descriptor, Device, Format};
use rastrum_scene::{Assets, MapKind};
use slotmap::SlotMap;
use smallvec::SmallVec;

use super::{LayoutKey, MaterialKey, PreparedMaterial, ResourceCache, ShaderKey, material};
use crate::lighting::SharedTextures;
use crate::{PassResourceLayout, RenderError, ResourceBinding, ResourceKind, Semantic};

const LINEAR_CLAMP: Sampler = Sampler {
    nearest_magnified: false,
    nearest_minified: false,
    mipmaps: Mipmaps::Linear,
    wrap: [Wrap::Clamp; 2],
    anisotropy: 0,
};

/// What a draw's sets are made from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Bindings {
    pub shader: ShaderKey,
    pub layout: LayoutKey,
    pub material: MaterialKey,
    pub instances: rhi::BufferHandle,
    /// The size of the camera's area.
    pub size: [u32; 2],
    pub textures: SharedTextures,
    pub anisotropy: u8,
}

/// Besides its layout and number, a set is known only by what it depends on, so that draws share it where they can.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct SetKey {
    layout: LayoutKey,
    set: u32,
    instances: Option<rhi::BufferHandle>,
    material: Option<MaterialKey>,
    /// Its samplers, and the textures that are not the material's.
    others: SmallVec<Descriptor, 16>,
}

impl SetKey {
    pub fn is_alive(
        &self,
        layouts: &SlotMap<LayoutKey, PassResourceLayout>,
        materials: &SlotMap<MaterialKey, PreparedMaterial>,
        device: &Device,
    ) -> bool {
        let is_gone = |other: &Descriptor| matches!(*other, Descriptor::Texture(t) if !device.resources().textures.contains_key(t));
        layouts.contains_key(self.layout)
            && self.material.is_none_or(|key| materials.contains_key(key))
            && !self.others.iter().any(is_gone)
    }
}

impl Semantic {
    /// The format of the target that it is a copy of.
    pub(crate) fn snapshot(self) -> Option<Format> {
        match self {
            Semantic::SceneColor => Some(Format::Color),
            Semantic::SceneDepth => Some(Format::Depth),
            Semantic::SceneIds => Some(Format::Id),
            _ => None,
        }
    }
}

impl ResourceCache {
    /// Appends a draw's sets to `out`.
    pub fn bind(
        &mut self,
        device: &mut Device,
        assets: &Assets,
        from: Bindings,
        out: &mut Vec<rhi::SetHandle>,
    ) -> Result<(), RenderError> {
        for index in 0..self.layouts[from.layout].sets().len() {
            let layout = &self.layouts[from.layout].sets()[index];
            let (set, bindings) = (layout.set, SmallVec::<_, 32>::from(&layout.bindings[..]));
            let mut key = SetKey { layout: from.layout, set, instances: None, material: None, others: SmallVec::new() };
            for binding in &bindings {
                match binding.semantic {
                    Semantic::PerObject => key.instances = Some(from.instances),
                    Semantic::Material
                    | Semantic::BaseColorTexture
                    | Semantic::MapTexture(_)
                    | Semantic::ExtensionTexture(_) => key.material = Some(from.material),
                    _ if binding.kind == ResourceKind::ConstantBuffer => {}
                    _ => key.others.push(self.descriptor(device, assets, from, binding)?),
                }
            }
            if !self.sets.contains_key(&key) {
                let entry = |binding: &ResourceBinding| {
                    Ok((binding.slot.binding, self.descriptor(device, assets, from, binding)?))
                };
                let entries = bindings.iter().map(entry).collect::<Result<_, RenderError>>()?;
                self.sets.insert(key.clone(), device.create_set(rhi::DescriptorSet { set, entries }));
                self.created.descriptor_sets += 1;
            }
            out.push(self.sets[&key]);
        }
        Ok(())
    }

    fn descriptor(
        &mut self,
        device: &mut Device,
        assets: &Assets,
        from: Bindings,
        binding: &ResourceBinding,
    ) -> Result<Descriptor, RenderError> {
        let (prepared, cube) = (&self.materials[from.material], binding.kind == ResourceKind::TextureCube);
        let kind = match binding.semantic {
            Semantic::BaseColorTexture => Some(MapKind::BaseColor),
            Semantic::MapTexture(kind) | Semantic::MapSampler(kind) => Some(kind),
            Semantic::ExtensionTexture(slot) | Semantic::ExtensionSampler(slot) => {
                prepared.slots.get(usize::from(slot)).copied()
            }
            _ => None,
        };
        let map = kind.and_then(|kind| prepared.material.maps.get(&kind)).copied();
        let texture = match binding.semantic {
            Semantic::PerObject => return Ok(Descriptor::Buffer(from.instances)),
            Semantic::Material => return Ok(Descriptor::Buffer(self.material_buffer(device, from))),
            Semantic::Lighting => return Ok(Descriptor::Buffer(self.shared.lighting)),
            Semantic::ShadowReceiver => return Ok(Descriptor::Buffer(self.shared.shadow_receiver)),
            Semantic::LinearClampSampler | Semantic::ShadowSampler => return Ok(Descriptor::Sampler(LINEAR_CLAMP)),
            Semantic::MapSampler(_) | Semantic::ExtensionSampler(_) => {
                let sampler = map.map(|map| map.sampler).unwrap_or_default();
                let anisotropy = Some(sampler.anisotropy.max(from.anisotropy)).filter(|&taps| taps > 1).unwrap_or(0);
                return Ok(Descriptor::Sampler(Sampler { anisotropy, ..sampler }));
            }
            Semantic::EnvironmentTexture => from.textures.environment.filter(|_| cube),
            Semantic::ShadowMap => from.textures.shadow_map,
            Semantic::ShadowCascades => from.textures.cascades,
            Semantic::AmbientOcclusion => from.textures.occlusion,
            Semantic::GroundShadow => from.textures.ground,
            Semantic::Backdrop => from.textures.backdrop,
            semantic if let Some(format) = semantic.snapshot() => {
                Some(self.copy_texture(device, semantic, from.size, format)?)
            }
            _ => match map
                .filter(|map| assets.textures.get(map.texture).is_some_and(|texture| texture.is_cube() == cube))
            {
                Some(map) => self.texture(device, assets, map.texture, kind.is_some_and(MapKind::holds_color))?,
                None => None,
            },
        };
        Ok(Descriptor::Texture(texture.unwrap_or(self.shared.white[usize::from(cube)])))
    }

    fn material_buffer(&mut self, device: &mut Device, from: Bindings) -> rhi::BufferHandle {
        let prepared = &mut self.materials[from.material];
        if let Some(&(_, known)) = prepared.buffers.iter().find(|(shader, _)| *shader == from.shader) {
            return known;
        }
        let buffer = device.create_buffer(material::words(prepared, &self.shaders[from.shader].module));
        prepared.buffers.push((from.shader, buffer));
        self.created.buffers += 1;
        buffer
    }
}
