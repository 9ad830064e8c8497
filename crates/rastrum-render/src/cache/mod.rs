//! Device resources for assets, made on first use and freed with what they were made from.

mod assets;
mod material;
mod mesh;
mod sets;

use std::sync::Arc;

use assets::AssetCache;
pub(crate) use material::Opacity;
use rastrum_rhi::{self as rhi, Device, Format, Handle, RenderState};
use rastrum_scene::{MapKind, Material, Revision, ShaderHandle, TextureHandle};
use rustc_hash::FxHashMap;
pub(crate) use sets::Bindings;
use sets::SetKey;
use slotmap::{SlotMap, new_key_type};

use crate::shader::CompiledShader;
use crate::{PassResourceLayout, RenderError, Semantic};

/// A copy outlasts this many submissions that do not use it, so that an overlay or a pick costs no new shadow map.
const COPY_LIFE: u8 = 3;

new_key_type! {
    pub(crate) struct ShaderKey;
    pub(crate) struct MaterialKey;
    pub(crate) struct LayoutKey;
}

/// One pass of one shader.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct PassKey {
    pub shader: ShaderKey,
    pub pass: usize,
}

/// How many of each thing a renderer has. A frame like the last creates nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are the things counted")]
pub struct CacheCounters {
    pub layouts: usize,
    pub pipelines: usize,
    pub descriptor_sets: usize,
    pub buffers: usize,
    pub textures: usize,
    pub meshes: usize,
}

pub(crate) struct PreparedMaterial {
    pub material: Material,
    pub features: u32,
    pub opacity: Opacity,
    /// The maps of its extensions that have a slot. Others that are the same share it.
    slots: Vec<MapKind>,
    shader: Option<ShaderKey>,
    /// Its values as each shader that has drawn it lays them out.
    buffers: Vec<(ShaderKey, rhi::BufferHandle)>,
    /// The state that its textures and shader were in, or `None` for those that were missing.
    textures: Vec<(TextureHandle, Option<Revision>)>,
    shader_revision: Option<(ShaderHandle, Option<Revision>)>,
}

pub(crate) struct ResourceCache {
    pub shaders: SlotMap<ShaderKey, CompiledShader>,
    pub materials: SlotMap<MaterialKey, PreparedMaterial>,
    pub layouts: SlotMap<LayoutKey, PassResourceLayout>,
    layout_of: FxHashMap<PassKey, LayoutKey>,
    pipelines: FxHashMap<(PassKey, RenderState), rhi::PipelineHandle>,
    sets: FxHashMap<SetKey, rhi::SetHandle>,
    assets: FxHashMap<Revision, AssetCache>,
    mesh_reservations: FxHashMap<rhi::MeshHandle, rhi::Reservation>,
    /// Copies of images for passes to read, and how many submissions have ended since each was used.
    snapshots: FxHashMap<(Semantic, [u32; 2]), (rhi::TextureHandle, u8)>,
    pub shared: Shared,
    /// Freed after the submission, which may still name them.
    retired: Vec<Handle>,
    retired_shaders: Vec<ShaderKey>,
    has_evicted: bool,
    pub created: CacheCounters,
}

/// What lasts as long as the renderer.
pub(crate) struct Shared {
    pub instances: rhi::BufferHandle,
    /// The instances of meshes that passes draw themselves.
    pub loose_instances: rhi::BufferHandle,
    pub lighting: rhi::BufferHandle,
    pub screen: rhi::MeshHandle,
    pub shadow_receiver: rhi::BufferHandle,
    /// A 2D texture and a cube.
    white: [rhi::TextureHandle; 2],
    built_in: ShaderKey,
    default_material: MaterialKey,
}

impl ResourceCache {
    pub fn new(device: &mut Device) -> ResourceCache {
        let (mut shaders, mut materials) = (SlotMap::with_key(), SlotMap::with_key());
        let white = [false, true].map(|cube| {
            let pixels = rhi::Pixels::Linear(Arc::new(vec![255; if cube { 24 } else { 4 }]));
            device.create_texture(rhi::Texture { size: [1, 1], cube, mipmaps: false, pixels }).expect("it is valid")
        });
        let mut screen =
            rhi::Mesh { attributes: Default::default(), indices: Arc::new(vec![0, 1, 2]), triangles: 0..1 };
        let corners = vec![-1.0, 1.0, 0.0, 3.0, 1.0, 0.0, -1.0, -3.0, 0.0];
        screen.attributes[0] = Some(rhi::Attribute { values: Arc::new(corners), components: 3 });
        let [instances, loose_instances, lighting, shadow_receiver] =
            [(); 4].map(|()| device.create_buffer(vec![0; 32]));
        let shared = Shared {
            instances,
            loose_instances,
            lighting,
            screen: device.create_mesh(screen).expect("it is valid"),
            shadow_receiver,
            white,
            built_in: shaders.insert(CompiledShader::built_in()),
            default_material: materials.insert(PreparedMaterial::new(Material::default(), None, &Default::default())),
        };
        let (layouts, layout_of, pipelines, sets, assets, snapshots, retired, retired_shaders, has_evicted, created) =
            Default::default();
        ResourceCache {
            shaders,
            materials,
            layouts,
            layout_of,
            pipelines,
            sets,
            assets,
            mesh_reservations: FxHashMap::default(),
            snapshots,
            shared,
            retired,
            retired_shaders,
            has_evicted,
            created,
        }
    }

    /// The pass that draws a material: its own shader's, or else the built-in one of that name.
    pub fn find_pass(&self, material: MaterialKey, name: &str, mesh_features: u32) -> Option<PassKey> {
        let prepared = &self.materials[material];
        let find = |shader| {
            Some(PassKey {
                shader,
                pass: self.shaders[shader].description.find_for(name, &prepared.material, mesh_features)?,
            })
        };
        prepared.shader.and_then(find).or_else(|| find(self.shared.built_in))
    }

    pub fn layout(&mut self, pass: PassKey) -> Result<LayoutKey, RenderError> {
        if let Some(&known) = self.layout_of.get(&pass) {
            return Ok(known);
        }
        let layout = self.layouts.insert(self.shaders[pass.shader].layout(pass.pass)?);
        self.layout_of.insert(pass, layout);
        self.created.layouts += 1;
        Ok(layout)
    }

    pub fn pipeline(
        &mut self,
        device: &mut Device,
        pass: PassKey,
        state: RenderState,
    ) -> Result<rhi::PipelineHandle, RenderError> {
        if let Some(&known) = self.pipelines.get(&(pass, state)) {
            return Ok(known);
        }
        let shader = &self.shaders[pass.shader];
        let (vertex, fragment) = shader.stages(pass.pass);
        let pipeline =
            device.create_pipeline(rhi::Pipeline { module: shader.module.clone(), vertex, fragment, state })?;
        self.pipelines.insert((pass, state), pipeline);
        self.created.pipelines += 1;
        Ok(pipeline)
    }

    /// The texture that holds a copy of an area of this size, for one purpose. It lasts while submissions ask for it.
    pub fn copy_texture(
        &mut self,
        device: &mut Device,
        purpose: Semantic,
        size: [u32; 2],
        format: Format,
    ) -> Result<rhi::TextureHandle, RenderError> {
        let texture = match self.snapshots.get(&(purpose, size)) {
            Some(&(known, _)) => known,
            None => {
                self.created.textures += 1;
                let (mipmaps, pixels) = (purpose == Semantic::Backdrop, rhi::Pixels::Copied(format));
                device.create_texture(rhi::Texture { size, cube: false, mipmaps, pixels })?
            }
        };
        self.snapshots.insert((purpose, size), (texture, 0));
        Ok(texture)
    }

    /// Frees a resource after the submission.
    pub fn retire(&mut self, handle: Handle) {
        self.retired.push(handle);
    }

    /// Frees the copies that recent submissions did not use, and what belongs to assets that are gone. Call it after
    /// each submission.
    pub fn collect(&mut self, device: &mut Device) {
        let unused = self.snapshots.extract_if(|_, (_, age)| std::mem::replace(age, *age + 1) == COPY_LIFE);
        self.retired.extend(unused.map(|(_, (texture, _))| Handle::Texture(texture)));
        self.release_orphans(device);
    }

    /// Frees what belongs to assets that are gone, and all that was made from it.
    pub fn release_orphans(&mut self, device: &mut Device) {
        let gone: Vec<Revision> =
            self.assets.iter().filter(|(_, cache)| cache.is_orphaned()).map(|(&key, _)| key).collect();
        for key in gone {
            self.evict(key, None);
            self.assets.remove(&key);
        }
        if !std::mem::take(&mut self.has_evicted) && self.retired.is_empty() {
            return;
        }

        self.retired_shaders.drain(..).for_each(|shader| drop(self.shaders.remove(shader)));
        let (shaders, materials, layouts) = (&self.shaders, &self.materials, &mut self.layouts);
        self.layout_of.retain(|pass, layout| shaders.contains_key(pass.shader) || layouts.remove(*layout).is_none());
        let pipelines = self.pipelines.extract_if(|(pass, _), _| !shaders.contains_key(pass.shader));
        self.retired.extend(pipelines.map(|(_, pipeline)| Handle::Pipeline(pipeline)));
        for handle in self.retired.drain(..) {
            if let Handle::Mesh(mesh) = handle {
                self.mesh_reservations.remove(&mesh);
            }
            device.destroy(handle);
        }
        let sets: Vec<_> = self.sets.extract_if(|key, _| !key.is_alive(layouts, materials, device)).collect();
        sets.into_iter().for_each(|(_, set)| device.destroy(Handle::Set(set)));
    }

    /// How many things are alive.
    pub fn live(&self, device: &Device) -> CacheCounters {
        let resources = device.resources();
        CacheCounters {
            layouts: self.layouts.len(),
            pipelines: resources.pipelines.len(),
            descriptor_sets: resources.sets.len(),
            buffers: resources.buffers.len(),
            textures: resources.textures.len(),
            meshes: resources.meshes.len(),
        }
    }
}
