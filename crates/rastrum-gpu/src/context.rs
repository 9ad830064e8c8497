//! Opening a device, and small helpers on it.

use std::time::Duration;

use rastrum_rhi::{Budget, DeviceError};
use wgpu::{BindingType, BufferUsages, ShaderStages};

/// The time between two checks of the budget while the GPU works.
const WAIT_INTERVAL: Duration = Duration::from_millis(50);

/// Which adapter to open, and how much of it to use.
#[derive(Clone, Copy, Debug)]
pub struct GpuOptions {
    /// Whether an adapter that runs on the CPU, such as lavapipe, will do.
    pub allow_software: bool,
    /// The largest buffer to make, if the adapter allows it. Larger meshes and outputs are split.
    pub buffer_bytes: u64,
    /// The longest side of what is drawn at once, if the adapter allows it. Larger outputs are drawn in pieces.
    pub cell_side: u32,
}

impl Default for GpuOptions {
    fn default() -> Self {
        GpuOptions { allow_software: true, buffer_bytes: 512 << 20, cell_side: 4096 }
    }
}

pub(crate) struct Context {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// The options' limits, within the device's.
    pub buffer_bytes: u64,
    pub cell_side: u32,
    /// Whether the adapter runs on the CPU, as lavapipe does.
    pub is_software: bool,
}

impl Context {
    pub fn open(options: GpuOptions) -> Result<Context, DeviceError> {
        let descriptor = wgpu::InstanceDescriptor {
            flags: wgpu::InstanceFlags::empty(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        };
        let wanted = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter = pollster::block_on(wgpu::Instance::new(descriptor.with_env()).request_adapter(&wanted));
        let no_driver = |_| {
            DeviceError::Unavailable(
                "no GPU adapter was found; is a Vulkan, Metal or DirectX 12 driver installed?".to_owned(),
            )
        };
        let adapter = adapter.map_err(no_driver)?;
        let info = adapter.get_info();
        if info.device_type == wgpu::DeviceType::Cpu && !options.allow_software {
            return Err(DeviceError::Unavailable(format!("the only GPU adapter, {}, runs in software", info.name)));
        }
        let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: adapter.features()
                & (wgpu::Features::FLOAT32_FILTERABLE | wgpu::Features::INDIRECT_FIRST_INSTANCE),
            required_limits: adapter.limits(),
            ..Default::default()
        }))
        .map_err(|error| DeviceError::Unavailable(format!("{} cannot be opened: {error}", info.name)))?;
        Ok(Context::new(device, queue, options))
    }

    pub fn new(device: wgpu::Device, queue: wgpu::Queue, options: GpuOptions) -> Context {
        let limits = device.limits();
        let buffer_bytes = options.buffer_bytes.min(limits.max_buffer_size).min(limits.max_storage_buffer_binding_size);
        let cell_side = options.cell_side.clamp(1, limits.max_texture_dimension_2d);
        let is_software = device.adapter_info().device_type == wgpu::DeviceType::Cpu;
        Context { device, queue, buffer_bytes, cell_side, is_software }
    }

    /// Waits until `submission`, or else all submitted work, is done, unless `budget` is exceeded first.
    pub fn wait_for_submission(
        &self,
        submission: Option<wgpu::SubmissionIndex>,
        budget: &Budget,
    ) -> Result<(), DeviceError> {
        let wait = wgpu::PollType::Wait { submission_index: submission, timeout: Some(WAIT_INTERVAL) };
        while let Err(error) = self.device.poll(wait.clone()) {
            match error {
                wgpu::PollError::Timeout => budget.check()?,
                other => return Err(DeviceError::Lost(format!("the GPU did not finish its work: {other}"))),
            }
        }
        Ok(())
    }

    pub fn buffer(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    }

    pub fn buffer_with<T: bytemuck::Pod>(&self, contents: &[T], usage: BufferUsages) -> wgpu::Buffer {
        let buffer = self.buffer(size_of_val(contents) as u64, usage | BufferUsages::COPY_DST);
        self.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(contents));
        buffer
    }

    /// Replaces a buffer if it is smaller than `size`.
    pub fn reserve(&self, buffer: &mut wgpu::Buffer, size: u64) {
        if buffer.size() < size {
            *buffer = self.buffer(size.next_power_of_two().min(self.buffer_bytes).max(size), buffer.usage());
        }
    }

    /// Writes to the start of a buffer, which grows if it must.
    pub fn refill<T: bytemuck::Pod>(&self, buffer: &mut wgpu::Buffer, contents: &[T]) {
        self.reserve(buffer, size_of_val(contents) as u64);
        self.queue.write_buffer(buffer, 0, bytemuck::cast_slice(contents));
    }

    pub fn texture(
        &self,
        format: wgpu::TextureFormat,
        [width, height, layers]: [u32; 3],
        levels: u32,
        samples: u32,
    ) -> wgpu::Texture {
        use wgpu::TextureUsages as Usage;
        let drawable =
            if format == wgpu::TextureFormat::Rgb9e5Ufloat { Usage::empty() } else { Usage::RENDER_ATTACHMENT };
        let writable = if samples == 1 && format.has_color_aspect() { Usage::COPY_DST } else { Usage::empty() };
        self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: layers },
            mip_level_count: levels,
            sample_count: samples,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: writable | drawable | Usage::TEXTURE_BINDING,
            view_formats: &[],
            texture_binding_view_dimension: None,
        })
    }

    pub fn module(&self, parts: &[&str]) -> wgpu::ShaderModule {
        let source = [include_str!("../wgsl/cell.wgsl"), include_str!("../wgsl/pixels.wgsl")]
            .iter()
            .chain(parts)
            .copied()
            .collect::<String>();
        self.device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source.into()),
        })
    }

    pub fn layout(
        &self,
        visibility: ShaderStages,
        types: impl IntoIterator<Item = (u32, BindingType)>,
    ) -> wgpu::BindGroupLayout {
        let entries: Vec<_> = types
            .into_iter()
            .map(|(binding, ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None })
            .collect();
        self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
    }

    pub fn pipeline_layout(&self, groups: &[&wgpu::BindGroupLayout]) -> wgpu::PipelineLayout {
        let groups: Vec<_> = groups.iter().copied().map(Some).collect();
        self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &groups,
            immediate_size: 0,
        })
    }

    pub fn bind<'a>(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: impl IntoIterator<Item = (u32, wgpu::BindingResource<'a>)>,
    ) -> wgpu::BindGroup {
        let entries: Vec<_> =
            resources.into_iter().map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }

    pub fn compute_pipeline(
        &self,
        layout: Option<&wgpu::PipelineLayout>,
        (module, entry_point): (&wgpu::ShaderModule, &str),
        constants: &[(&str, f64)],
    ) -> wgpu::ComputePipeline {
        let compilation_options = wgpu::PipelineCompilationOptions { constants, ..Default::default() };
        let entry_point = Some(entry_point);
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout,
            module,
            entry_point,
            compilation_options,
            cache: None,
        })
    }

    pub fn render_pipeline(&self, description: &RenderPipeline) -> wgpu::RenderPipeline {
        let RenderPipeline {
            layout,
            module,
            stages: [vertex, fragment],
            constants,
            targets,
            depth,
            primitive,
            samples,
        } = *description;
        let compilation_options = wgpu::PipelineCompilationOptions { constants, ..Default::default() };
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout,
            vertex: wgpu::VertexState {
                module,
                entry_point: Some(vertex),
                compilation_options: compilation_options.clone(),
                buffers: &[],
            },
            primitive,
            depth_stencil: depth.map(|(write, compare)| wgpu::DepthStencilState {
                format: DEPTH_FORMAT,
                depth_write_enabled: Some(write),
                depth_compare: Some(compare),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: wgpu::MultisampleState { count: samples, ..Default::default() },
            fragment: Some(wgpu::FragmentState { module, entry_point: Some(fragment), compilation_options, targets }),
            multiview_mask: None,
            cache: None,
        })
    }
}

pub(crate) const DEPTH_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;

#[derive(Clone, Copy)]
pub(crate) struct RenderPipeline<'a> {
    pub layout: Option<&'a wgpu::PipelineLayout>,
    pub module: &'a wgpu::ShaderModule,
    pub stages: [&'a str; 2],
    pub constants: &'a [(&'a str, f64)],
    pub targets: &'a [Option<wgpu::ColorTargetState>],
    /// Whether it writes depth, and its test.
    pub depth: Option<(bool, wgpu::CompareFunction)>,
    pub primitive: wgpu::PrimitiveState,
    pub samples: u32,
}

pub(crate) fn storage(read_only: bool) -> BindingType {
    BindingType::Buffer {
        ty: wgpu::BufferBindingType::Storage { read_only },
        has_dynamic_offset: false,
        min_binding_size: None,
    }
}

pub(crate) fn uniform(has_dynamic_offset: bool) -> BindingType {
    BindingType::Buffer { ty: wgpu::BufferBindingType::Uniform, has_dynamic_offset, min_binding_size: None }
}

pub(crate) fn texture_2d((sample_type, multisampled): (wgpu::TextureSampleType, bool)) -> BindingType {
    BindingType::Texture { sample_type, view_dimension: wgpu::TextureViewDimension::D2, multisampled }
}

/// Part of a buffer, to bind.
pub(crate) fn window(buffer: &wgpu::Buffer, offset: u64, size: u64) -> wgpu::BindingResource<'_> {
    wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size: size.try_into().ok() })
}
