//! The working textures that groups draw into, and loading and storing them.

use rastrum_rhi::Format;
use rustc_hash::FxHashMap;
use wgpu::{BindingResource, CommandEncoder, ShaderStages, TextureFormat, TextureSampleType, TextureView};

use crate::context::{Context, DEPTH_FORMAT, RenderPipeline, storage, texture_2d};
use crate::images::Images;
use crate::plan::{Group, Layout, Shape};

/// What stands in for each attachment that a group lacks.
const ABSENT: [TextureFormat; 4] =
    [TextureFormat::Rgba16Float, TextureFormat::R32Uint, TextureFormat::Rgba32Float, DEPTH_FORMAT];

pub(crate) struct Transfer {
    /// By format, size and samples, with whether this submission has used each.
    textures: FxHashMap<(TextureFormat, [u32; 2], u32), (TextureView, bool)>,
    load_layout: wgpu::BindGroupLayout,
    store_layout: wgpu::BindGroupLayout,
    loads: FxHashMap<(Layout, u32), wgpu::RenderPipeline>,
    stores: FxHashMap<(u32, u32), wgpu::ComputePipeline>,
}

fn pages<'a>(images: &'a Images, shape: &Shape) -> [BindingResource<'a>; 4] {
    Format::ALL.map(|format| images.page(format, shape.pages[format as usize]).as_entire_binding())
}

impl Transfer {
    pub fn new(context: &Context) -> Transfer {
        let float = TextureSampleType::Float { filterable: false };
        let textures = [
            (float, false),
            (TextureSampleType::Uint, false),
            (float, false),
            (TextureSampleType::Depth, false),
            (float, true),
        ]
        .map(texture_2d);
        let store_layout = context.layout(
            ShaderStages::COMPUTE,
            (0..).zip([storage(true)].into_iter().chain([storage(false); 4]).chain(textures)),
        );
        let (textures, loads, stores) = Default::default();
        Transfer {
            textures,
            load_layout: context.layout(ShaderStages::FRAGMENT, (0..).zip([storage(true); 4])),
            store_layout,
            loads,
            stores,
        }
    }

    pub fn drop_unused_textures(&mut self) {
        self.textures.retain(|_, (_, used)| std::mem::take(used));
    }

    fn texture(&mut self, context: &Context, format: TextureFormat, size: [u32; 2], samples: u32) -> TextureView {
        let create =
            || (context.texture(format, [size[0], size[1], 1], 1, samples).create_view(&Default::default()), true);
        let (view, used) = self.textures.entry((format, size, samples)).or_insert_with(create);
        *used = true;
        view.clone()
    }

    /// Begins a group's render pass, with everything cleared.
    pub fn begin<'a>(
        &mut self,
        context: &Context,
        encoder: &'a mut CommandEncoder,
        group: &Group,
    ) -> wgpu::RenderPass<'a> {
        let (size, Layout { formats, samples }) = (group.extent(context.cell_side), group.shape.layout);
        let views = formats.map(|format| format.map(|format| self.texture(context, format, size, samples)));
        let store =
            |k: usize| if group.shape.stored >> k & 1 != 0 { wgpu::StoreOp::Store } else { wgpu::StoreOp::Discard };
        let attachment = |location: usize| {
            let view = views[location].as_ref()?;
            let [r, g, b, a] = if location == 0 { group.shape.clear().map(f64::from) } else { [0.0; 4] };
            let ops =
                wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color { r, g, b, a }), store: store(location) };
            Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })
        };
        let depth_ops = Some(wgpu::Operations { load: wgpu::LoadOp::Clear(0.0), store: store(3) });
        let view = &self.texture(context, DEPTH_FORMAT, size, samples);
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[0, 1, 2].map(attachment),
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view,
                depth_ops,
                stencil_ops: None,
            }),
            ..Default::default()
        })
    }

    /// What fills a cell from its targets, if the group loads any. The cell's own group comes first.
    pub fn loader(
        &mut self,
        context: &Context,
        cell_layout: &wgpu::BindGroupLayout,
        images: &Images,
        shape: &Shape,
    ) -> Option<(wgpu::RenderPipeline, wgpu::BindGroup)> {
        let pipeline =
            self.loads.entry((shape.layout, Some(shape.loaded).filter(|&bits| bits != 0)?)).or_insert_with(|| {
                let target = |location: usize| {
                    let write_mask = if shape.loaded >> location & 1 != 0 {
                        wgpu::ColorWrites::ALL
                    } else {
                        wgpu::ColorWrites::empty()
                    };
                    Some(wgpu::ColorTargetState { format: shape.layout.formats[location]?, blend: None, write_mask })
                };
                context.render_pipeline(&RenderPipeline {
                    layout: Some(&context.pipeline_layout(&[cell_layout, &self.load_layout])),
                    module: &context.module(&[include_str!("../wgsl/load.wgsl")]),
                    stages: ["cover", "main"],
                    constants: &[],
                    targets: &[0, 1, 2].map(target),
                    depth: Some((shape.loaded & 8 != 0, wgpu::CompareFunction::Always)),
                    primitive: Default::default(),
                    samples: shape.layout.samples,
                })
            });
        Some((pipeline.clone(), context.bind(&self.load_layout, (0..).zip(pages(images, shape)))))
    }

    /// Writes what a group drew to its targets.
    pub fn store(
        &mut self,
        context: &Context,
        encoder: &mut CommandEncoder,
        images: &Images,
        slots: &wgpu::Buffer,
        group: &Group,
    ) {
        let (shape, size) = (&group.shape, group.extent(context.cell_side));
        let views = [(0, 1), (1, 1), (2, 1), (3, 1), (0, 4)].map(|(k, samples): (usize, u32)| {
            let format = shape.layout.formats.get(k).copied().flatten().unwrap_or(ABSENT[k]);
            let is_read = shape.stored >> k & 1 != 0 && samples == shape.layout.samples;
            self.texture(context, format, if is_read { size } else { [1, 1] }, samples)
        });
        let resources = [slots.as_entire_binding()]
            .into_iter()
            .chain(pages(images, shape))
            .chain(views.iter().map(BindingResource::TextureView));
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(self.stores.entry((shape.stored, shape.loaded)).or_insert_with(|| {
            let (layout, module) =
                (context.pipeline_layout(&[&self.store_layout]), context.module(&[include_str!("../wgsl/store.wgsl")]));
            context.compute_pipeline(
                Some(&layout),
                (&module, "main"),
                &[("STORED", shape.stored.into()), ("LOADED", shape.loaded.into())],
            )
        }));
        pass.set_bind_group(0, &context.bind(&self.store_layout, (0..).zip(resources)), &[]);
        pass.dispatch_workgroups(shape.size[0].div_ceil(32), shape.size[1].div_ceil(8), group.cells.len() as u32);
    }
}
