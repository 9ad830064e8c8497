//! Copies between targets and textures, and mip levels.

use rastrum_rhi::{Format, Rect};
use rustc_hash::FxHashMap;
use wgpu::{BindingResource, BufferUsages, CommandEncoder, TextureFormat};

use crate::context::{Context, RenderPipeline};
use crate::images::Images;

pub(crate) struct Blitter {
    module: wgpu::ShaderModule,
    bilinear: wgpu::Sampler,
    pipelines: FxHashMap<(&'static str, TextureFormat), wgpu::RenderPipeline>,
    import: Option<wgpu::ComputePipeline>,
}

fn view(texture: &wgpu::Texture, level: u32, layer: u32) -> wgpu::TextureView {
    texture.create_view(&wgpu::TextureViewDescriptor {
        dimension: Some(wgpu::TextureViewDimension::D2),
        base_mip_level: level,
        mip_level_count: Some(1),
        base_array_layer: layer,
        array_layer_count: Some(1),
        ..Default::default()
    })
}

fn begin<'a>(encoder: &'a mut CommandEncoder, view: &wgpu::TextureView) -> wgpu::RenderPass<'a> {
    let ops = wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::WHITE), store: wgpu::StoreOp::Store };
    let attachment = wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops };
    encoder
        .begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments: &[Some(attachment)], ..Default::default() })
}

/// Whether a format holds linear light, so that sRGB bytes must be converted for it.
fn is_linear(format: TextureFormat) -> u32 {
    use TextureFormat::{Rg11b10Ufloat, Rgba16Float, Rgba32Float};
    u32::from(
        format.add_srgb_suffix() == format && format.remove_srgb_suffix() != format
            || matches!(format, Rgba16Float | Rgba32Float | Rg11b10Ufloat),
    )
}

impl Blitter {
    pub fn new(context: &Context) -> Blitter {
        let filter = wgpu::FilterMode::Linear;
        let bilinear = context.device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: filter,
            min_filter: filter,
            ..Default::default()
        });
        Blitter {
            module: context.module(&[include_str!("../wgsl/blit.wgsl")]),
            bilinear,
            pipelines: FxHashMap::default(),
            import: None,
        }
    }

    fn pipeline(&mut self, context: &Context, fragment: &'static str, format: TextureFormat) -> wgpu::RenderPipeline {
        let (module, stages, targets) = (&self.module, ["cover", fragment], &[Some(format.into())]);
        let description = RenderPipeline {
            layout: None,
            module,
            stages,
            constants: &[],
            targets,
            depth: None,
            primitive: Default::default(),
            samples: 1,
        };
        self.pipelines.entry((fragment, format)).or_insert_with(|| context.render_pipeline(&description)).clone()
    }

    pub fn fill_white(encoder: &mut CommandEncoder, texture: &wgpu::Texture) {
        (0..texture.mip_level_count()).for_each(|level| drop(begin(encoder, &view(texture, level, 0))));
    }

    pub fn make_mipmaps(&mut self, context: &Context, encoder: &mut CommandEncoder, texture: &wgpu::Texture) {
        for layer in 0..texture.depth_or_array_layers() {
            for level in 1..texture.mip_level_count() {
                let (pipeline, larger) =
                    (self.pipeline(context, "halve", texture.format()), view(texture, level - 1, layer));
                let resources =
                    [(2, BindingResource::TextureView(&larger)), (3, BindingResource::Sampler(&self.bilinear))];
                let mut pass = begin(encoder, &view(texture, level, layer));
                pass.set_pipeline(&pipeline);
                pass.set_bind_group(0, &context.bind(&pipeline.get_bind_group_layout(0), resources), &[]);
                pass.draw(0..3, 0..1);
            }
        }
    }

    /// Fills a texture's largest level from an area of a target.
    pub fn export(
        &mut self,
        context: &Context,
        encoder: &mut CommandEncoder,
        images: &Images,
        (target, area): (usize, Rect),
        texture: &wgpu::Texture,
    ) {
        let image = &images.list[target];
        let fragment = match image.format {
            Format::Color => "copy_color",
            Format::Id => "copy_id",
            Format::Normal => "copy_normal",
            Format::Depth => "copy_depth",
        };
        let pipeline = self.pipeline(context, fragment, texture.format());
        let mut pass = begin(encoder, &view(texture, 0, 0));
        pass.set_pipeline(&pipeline);
        for band in &image.bands {
            let (top, bottom) = (band.rows.start.max(area.y), band.rows.end.min(area.y + area.height));
            if top < bottom {
                let start = band
                    .start
                    .wrapping_add(area.y.wrapping_sub(band.rows.start).wrapping_mul(image.size[0]))
                    .wrapping_add(area.x);
                let rows =
                    context.buffer_with(&[start, image.size[0], is_linear(texture.format()), 0], BufferUsages::UNIFORM);
                let resources =
                    [(0, rows.as_entire_binding()), (1, images.page(image.format, band.page).as_entire_binding())];
                pass.set_bind_group(0, &context.bind(&pipeline.get_bind_group_layout(0), resources), &[]);
                pass.set_scissor_rect(0, top - area.y, area.width, bottom - top);
                pass.draw(0..3, 0..1);
            }
        }
    }

    /// Fills a colour target from a texture of its size.
    pub fn import(
        &mut self,
        context: &Context,
        encoder: &mut CommandEncoder,
        images: &Images,
        target: usize,
        texture: &wgpu::Texture,
    ) {
        let pipeline =
            self.import.get_or_insert_with(|| context.compute_pipeline(None, (&self.module, "import_color"), &[]));
        let (image, source) = (&images.list[target], view(texture, 0, 0));
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        for band in &image.bands {
            let start = band.start.wrapping_sub(band.rows.start * image.size[0]);
            let rows = context.buffer_with(
                &[start, image.size[0], is_linear(texture.format()), band.rows.start],
                BufferUsages::UNIFORM,
            );
            let page = images.page(Format::Color, band.page).as_entire_binding();
            let resources = [(0, rows.as_entire_binding()), (2, BindingResource::TextureView(&source)), (4, page)];
            pass.set_bind_group(0, &context.bind(&pipeline.get_bind_group_layout(0), resources), &[]);
            pass.dispatch_workgroups(image.size[0].div_ceil(64), band.rows.len() as u32, 1);
        }
    }
}
