//! The device's own forms of resources, made when a submission first needs them.

use std::sync::Arc;

use rastrum_ir::{Mipmaps, Sampler, ShaderModule, Wrap};
use rastrum_rhi::{
    self as rhi, Blend, Budget, CommandList, Cull, Descriptor, DeviceError, Format, Handle, Pixels, Reservation,
    Resources,
};
use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;
use wgpu::{BindingResource, BindingType, BufferUsages, CommandEncoder, ShaderStages, TextureFormat};

use crate::blit::Blitter;
use crate::context::{Context, RenderPipeline, storage, uniform, window};
use crate::plan::Layout;
use crate::{mesh, shader};

/// A pair of stages, which many pipelines share.
struct Program {
    key: (Arc<ShaderModule>, usize, usize),
    module: wgpu::ShaderModule,
    has_features: bool,
    resources: Vec<(u32, BindingType)>,
    group: wgpu::BindGroupLayout,
    layout: wgpu::PipelineLayout,
}

pub(crate) struct Store {
    /// The first two groups of every pipeline: the cell and the instances, and the mesh.
    pub cell_layout: wgpu::BindGroupLayout,
    pub mesh_layout: wgpu::BindGroupLayout,
    pub blitter: Blitter,
    pub buffers: SecondaryMap<rhi::BufferHandle, (wgpu::Buffer, u64)>,
    pub textures: SecondaryMap<rhi::TextureHandle, (wgpu::Texture, wgpu::TextureView)>,
    pub meshes: SecondaryMap<rhi::MeshHandle, Vec<mesh::Part>>,
    samplers: FxHashMap<Sampler, wgpu::Sampler>,
    programs: SecondaryMap<rhi::PipelineHandle, Arc<Program>>,
    pipelines: FxHashMap<(rhi::PipelineHandle, Layout), wgpu::RenderPipeline>,
    groups: FxHashMap<(rhi::PipelineHandle, Vec<rhi::SetHandle>), wgpu::BindGroup>,
    /// For each texture and mesh. An integrated or software GPU keeps them in host memory, and any stages them there.
    reservations: FxHashMap<Handle, Reservation>,
}

impl Store {
    pub fn new(context: &Context) -> Store {
        let cell_layout =
            context.layout(ShaderStages::VERTEX_FRAGMENT, [(0, uniform(true)), (1, uniform(true)), (2, storage(true))]);
        let mesh_layout =
            context.layout(ShaderStages::VERTEX | ShaderStages::COMPUTE, [(0, storage(true)), (1, storage(true))]);
        let (buffers, textures, meshes, samplers, programs, pipelines, groups) = Default::default();
        Store {
            cell_layout,
            mesh_layout,
            blitter: Blitter::new(context),
            buffers,
            textures,
            meshes,
            samplers,
            programs,
            pipelines,
            groups,
            reservations: FxHashMap::default(),
        }
    }

    pub fn release(&mut self, handle: Handle) {
        self.reservations.remove(&handle);
        match handle {
            Handle::Buffer(handle) => drop(self.buffers.remove(handle)),
            Handle::Texture(handle) => drop(self.textures.remove(handle)),
            Handle::Mesh(handle) => drop(self.meshes.remove(handle)),
            Handle::Set(handle) => self.groups.retain(|(_, sets), _| !sets.contains(&handle)),
            Handle::Pipeline(handle) => {
                self.programs.remove(handle);
                self.pipelines.retain(|&(pipeline, _), _| pipeline != handle);
                self.groups.retain(|(pipeline, _), _| *pipeline != handle);
            }
        }
    }

    /// Uploads the buffers, textures and meshes that the list uses and that are missing or stale.
    pub fn prepare(
        &mut self,
        context: &Context,
        encoder: &mut CommandEncoder,
        resources: &Resources,
        list: &CommandList,
        budget: &Budget,
    ) -> Result<(), DeviceError> {
        let sets = list.sets.iter().filter_map(|&set| resources.sets.get(set));
        let bound = sets.flat_map(|set| &set.entries).map(|&(_, descriptor)| descriptor);
        let culled_by = list.draws.iter().filter_map(|draw| Some(Descriptor::Buffer(draw.bounds?.instances)));
        let copied = list.commands.iter().filter_map(|c| {
            if let rhi::Command::Copy { texture, .. } = *c { Some(Descriptor::Texture(texture)) } else { None }
        });
        for descriptor in bound.chain(culled_by).chain(copied) {
            match descriptor {
                Descriptor::Buffer(handle) => resources
                    .buffers
                    .get(handle)
                    .map_or(Ok(()), |buffer| self.update_buffer(context, handle, buffer))?,
                Descriptor::Texture(handle)
                    if !self.textures.contains_key(handle) && resources.textures.contains_key(handle) =>
                {
                    let reservation =
                        budget.reserve(estimate_texture_bytes(&resources.textures[handle]), "a GPU texture")?;
                    self.reservations.insert(Handle::Texture(handle), reservation);
                    let texture = self.upload_texture(context, encoder, &resources.textures[handle])?;
                    self.textures.insert(handle, texture);
                }
                Descriptor::Sampler(sampler) => {
                    for sampler in [sampler, unfiltered(sampler)] {
                        self.samplers.entry(sampler).or_insert_with(|| create_sampler(context, sampler));
                    }
                }
                Descriptor::Texture(_) => {}
            }
        }
        for draw in &list.draws {
            if !self.meshes.contains_key(draw.mesh) {
                let reservation = budget.reserve(estimate_mesh_bytes(&resources.meshes[draw.mesh]), "a GPU mesh")?;
                self.reservations.insert(Handle::Mesh(draw.mesh), reservation);
                self.meshes.insert(draw.mesh, mesh::upload(context, &self.mesh_layout, &resources.meshes[draw.mesh]));
            }
        }
        Ok(())
    }

    fn update_buffer(
        &mut self,
        context: &Context,
        handle: rhi::BufferHandle,
        buffer: &rhi::Buffer,
    ) -> Result<(), DeviceError> {
        let size = (buffer.words.len() as u64 * 4).max(256);
        match self.buffers.get_mut(handle) {
            Some((_, version)) if *version == buffer.version => return Ok(()),
            Some((known, version)) if known.size() == size => *version = buffer.version,
            _ if size > context.buffer_bytes => {
                return Err(DeviceError::TooLarge(format!("a buffer of {size} bytes is past the GPU's limit")));
            }
            known => {
                if known.is_some() {
                    self.groups.clear();
                }
                let created =
                    context.buffer(size, BufferUsages::UNIFORM | BufferUsages::STORAGE | BufferUsages::COPY_DST);
                self.buffers.insert(handle, (created, buffer.version));
            }
        }
        context.queue.write_buffer(&self.buffers[handle].0, 0, bytemuck::cast_slice(&buffer.words));
        Ok(())
    }

    fn upload_texture(
        &mut self,
        context: &Context,
        encoder: &mut CommandEncoder,
        from: &rhi::Texture,
    ) -> Result<(wgpu::Texture, wgpu::TextureView), DeviceError> {
        let ([width, height], limit) = (from.size, context.device.limits().max_texture_dimension_2d);
        if width.max(height) > limit {
            return Err(DeviceError::TooLarge(format!(
                "a texture of {width}x{height} pixels is past the GPU's limit of {limit} a side"
            )));
        }
        let halves: Vec<half::f16>;
        let (format, bytes) = match &from.pixels {
            Pixels::Srgb(bytes) => (TextureFormat::Rgba8UnormSrgb, Some(bytes.as_slice())),
            Pixels::Linear(bytes) => (TextureFormat::Rgba8Unorm, Some(bytes.as_slice())),
            Pixels::Float(floats) => {
                halves = floats.iter().map(|value| half::f16::from_f32(value.clamp(-65_504.0, 65_504.0))).collect();
                (TextureFormat::Rgba16Float, Some(bytemuck::cast_slice(&halves)))
            }
            Pixels::SharedExponent(words) => (TextureFormat::Rgb9e5Ufloat, Some(bytemuck::cast_slice(words))),
            Pixels::Copied(Format::Color) => (TextureFormat::Rgba8UnormSrgb, None),
            Pixels::Copied(Format::Id) => (TextureFormat::R32Uint, None),
            Pixels::Copied(Format::Normal) => (TextureFormat::Rgba16Float, None),
            Pixels::Copied(Format::Depth) => (TextureFormat::R32Float, None),
        };
        let (layers, levels) =
            (if from.cube { 6 } else { 1 }, if from.mipmaps { width.max(height).ilog2() + 1 } else { 1 });
        let texture = context.texture(format, [width, height, layers], levels, 1);
        if let Some(mut bytes) = bytes {
            let (brings_levels, texel_bytes) =
                (matches!(from.pixels, Pixels::SharedExponent(_)), format.block_copy_size(None).unwrap_or(4));
            for mip_level in 0..if brings_levels { levels } else { 1 } {
                let size = texture.size().mip_level_size(mip_level, wgpu::TextureDimension::D2);
                let layout = wgpu::TexelCopyBufferLayout {
                    offset: 0,
                    bytes_per_row: Some(size.width * texel_bytes),
                    rows_per_image: Some(size.height),
                };
                context.queue.write_texture(
                    wgpu::TexelCopyTextureInfo { mip_level, ..texture.as_image_copy() },
                    bytes,
                    layout,
                    size,
                );
                bytes = &bytes[(size.width * texel_bytes) as usize * (size.height * layers) as usize..];
            }
            if !brings_levels {
                self.blitter.make_mipmaps(context, encoder, &texture);
            }
        } else {
            Blitter::fill_white(encoder, &texture);
        }
        let dimension = from.cube.then_some(wgpu::TextureViewDimension::Cube);
        let view = texture.create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() });
        Ok((texture, view))
    }

    fn program(
        &mut self,
        context: &Context,
        resources: &Resources,
        handle: rhi::PipelineHandle,
    ) -> Result<Arc<Program>, DeviceError> {
        if let Some(known) = self.programs.get(handle) {
            return Ok(known.clone());
        }
        let pipeline = &resources.pipelines[handle];
        let is_same = |known: &&Arc<Program>| {
            Arc::ptr_eq(&known.key.0, &pipeline.module)
                && (known.key.1, known.key.2) == (pipeline.vertex, pipeline.fragment)
        };
        let program = match self.programs.values().find(is_same) {
            Some(shared) => shared.clone(),
            None => {
                let is_software = context.is_software;
                let shader::Wrapped { module, resources } = shader::wrap(pipeline, is_software)?;
                let has_features =
                    module.overrides.iter().any(|(_, constant)| constant.name.as_deref() == Some("FEATURES"));
                let source = wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(module));
                let module = context
                    .device
                    .create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(&pipeline.module.name), source });
                let group = context.layout(ShaderStages::VERTEX_FRAGMENT, resources.iter().copied());
                let layout = context.pipeline_layout(&[&self.cell_layout, &self.mesh_layout, &group]);
                Arc::new(Program {
                    key: (pipeline.module.clone(), pipeline.vertex, pipeline.fragment),
                    module,
                    has_features,
                    resources,
                    group,
                    layout,
                })
            }
        };
        self.programs.insert(handle, program.clone());
        Ok(program)
    }

    pub fn pipeline(
        &mut self,
        context: &Context,
        resources: &Resources,
        handle: rhi::PipelineHandle,
        layout: Layout,
    ) -> Result<&wgpu::RenderPipeline, DeviceError> {
        if !self.pipelines.contains_key(&(handle, layout)) {
            let (program, pipeline) = (self.program(context, resources, handle)?, &resources.pipelines[handle]);
            let (state, outputs) = (pipeline.state, &pipeline.stages().1.targets);
            let target = |location: usize| {
                let is_written = state.writes[location] && outputs.contains(&(location as u8 * 4));
                let write_mask = if is_written { wgpu::ColorWrites::ALL } else { wgpu::ColorWrites::empty() };
                Some(wgpu::ColorTargetState {
                    format: layout.formats[location]?,
                    blend: (location == 0).then(|| blend(state.blend)),
                    write_mask,
                })
            };
            let cull_mode = match state.cull {
                Cull::None => None,
                Cull::Back => Some(wgpu::Face::Back),
                Cull::Front => Some(wgpu::Face::Front),
            };
            let front_face = if state.mirrored { wgpu::FrontFace::Ccw } else { wgpu::FrontFace::Cw };
            let constants = [("GPU_LEAST_ALPHA", f64::from(state.opaque)), ("FEATURES", f64::from(state.features))];
            let created = context.render_pipeline(&RenderPipeline {
                layout: Some(&program.layout),
                module: &program.module,
                stages: shader::STAGES,
                constants: &constants[..if program.has_features { 2 } else { 1 }],
                targets: &[0, 1, 2].map(target),
                depth: Some((
                    state.depth_write,
                    if state.depth_test { wgpu::CompareFunction::GreaterEqual } else { wgpu::CompareFunction::Always },
                )),
                primitive: wgpu::PrimitiveState { front_face, cull_mode, ..Default::default() },
                samples: layout.samples,
            });
            self.pipelines.insert((handle, layout), created);
        }
        Ok(&self.pipelines[&(handle, layout)])
    }

    /// A draw's logical sets, packed into one group. Its pipeline has been made.
    pub fn group(
        &mut self,
        context: &Context,
        resources: &Resources,
        handle: rhi::PipelineHandle,
        sets: &[rhi::SetHandle],
    ) -> &wgpu::BindGroup {
        self.groups.entry((handle, sets.to_vec())).or_insert_with(|| {
            let program = &self.programs[handle];
            let entry = |&(binding, ty): &(u32, BindingType)| {
                let resource = &program.key.0.resources[binding as usize];
                let bound = match resources.descriptor(sets, resource).expect("the device checks this") {
                    Descriptor::Buffer(buffer) if ty == uniform(false) => {
                        window(&self.buffers[buffer].0, 0, u64::from(resource.words) * 4)
                    }
                    Descriptor::Buffer(buffer) => self.buffers[buffer].0.as_entire_binding(),
                    Descriptor::Texture(texture) => BindingResource::TextureView(&self.textures[texture].1),
                    Descriptor::Sampler(sampler) if resource.only_gathers => {
                        BindingResource::Sampler(&self.samplers[&unfiltered(sampler)])
                    }
                    Descriptor::Sampler(sampler) => BindingResource::Sampler(&self.samplers[&sampler]),
                };
                (binding, bound)
            };
            context.bind(&program.group, program.resources.iter().map(entry))
        })
    }
}

/// The working textures hold premultiplied colour.
fn blend(mode: Blend) -> wgpu::BlendState {
    use wgpu::BlendFactor::{One, OneMinusSrcAlpha, SrcAlpha, Zero};
    let (source, dst_factor) = match mode {
        Blend::Replace => (SrcAlpha, Zero),
        Blend::Alpha => (SrcAlpha, OneMinusSrcAlpha),
        Blend::Premultiplied => (One, OneMinusSrcAlpha),
        Blend::Add => (SrcAlpha, One),
    };
    let component = |src_factor| wgpu::BlendComponent { src_factor, dst_factor, operation: wgpu::BlendOperation::Add };
    wgpu::BlendState { color: component(source), alpha: component(One) }
}

fn unfiltered(sampler: Sampler) -> Sampler {
    Sampler { nearest_magnified: true, nearest_minified: true, mipmaps: Mipmaps::None, ..sampler }
}

fn create_sampler(context: &Context, sampler: Sampler) -> wgpu::Sampler {
    let filter = |nearest| if nearest { wgpu::FilterMode::Nearest } else { wgpu::FilterMode::Linear };
    let [address_mode_u, address_mode_v] = sampler.wrap.map(|wrap| match wrap {
        Wrap::Repeat => wgpu::AddressMode::Repeat,
        Wrap::Clamp => wgpu::AddressMode::ClampToEdge,
        Wrap::Mirror => wgpu::AddressMode::MirrorRepeat,
    });
    context.device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u,
        address_mode_v,
        mag_filter: filter(sampler.nearest_magnified),
        min_filter: filter(sampler.nearest_minified),
        mipmap_filter: if sampler.mipmaps == Mipmaps::Linear {
            wgpu::MipmapFilterMode::Linear
        } else {
            wgpu::MipmapFilterMode::Nearest
        },
        // A quarter rounds to the first level, and still tells minification from magnification.
        lod_max_clamp: if sampler.mipmaps == Mipmaps::None { 0.25 } else { 32.0 },
        anisotropy_clamp: sampler.most_taps().into(),
        ..Default::default()
    })
}

/// The texture, its mip levels, which add a third, and the staging copy of its first level.
fn estimate_texture_bytes(texture: &rhi::Texture) -> u64 {
    let face_count = if texture.cube { 6 } else { 1 };
    let texel_bytes = if matches!(texture.pixels, Pixels::Float(_)) { 8 } else { 4 };
    u64::from(texture.size[0]) * u64::from(texture.size[1]) * face_count * texel_bytes * 7 / 3
}

/// The mesh's buffers and their staging copies.
fn estimate_mesh_bytes(mesh: &rhi::Mesh) -> u64 {
    let index_count = mesh.triangles.len() as u64 * 3;
    let component_count: usize = mesh.attributes.iter().flatten().map(|attribute| attribute.components).sum();
    let vertex_count = (mesh.positions().len() as u64).min(3 * index_count);
    2 * 4 * (index_count + vertex_count * component_count as u64)
}
