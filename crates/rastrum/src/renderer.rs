//! The renderer, assembled.

use std::num::NonZeroUsize;

use rastrum_cpu::CpuBackend;
use rastrum_rhi::{Device, Workers};
use smallvec::SmallVec;

use crate::*;

/// What draws.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Backend {
    /// The software rasterizer. It loads no driver.
    Cpu(CpuOptions),
    /// The fastest GPU adapter. If there is none, that is an error.
    #[cfg(feature = "gpu")]
    Gpu(GpuOptions),
    /// A device that the application owns, so that it can draw into its own textures with no read-back.
    #[cfg(feature = "gpu")]
    Wgpu(wgpu::Device, wgpu::Queue),
    /// A real GPU if there is one, else the CPU.
    Auto,
}

impl Default for Backend {
    fn default() -> Self {
        Backend::Cpu(CpuOptions::default())
    }
}

impl Backend {
    fn open(self) -> Result<Box<dyn rastrum_rhi::Backend>, DeviceError> {
        Ok(match self {
            Backend::Cpu(options) => Box::new(CpuBackend::new(options)),
            #[cfg(feature = "gpu")]
            Backend::Gpu(options) => Box::new(rastrum_gpu::GpuBackend::open(options)?),
            #[cfg(feature = "gpu")]
            Backend::Wgpu(device, queue) => {
                Box::new(rastrum_gpu::GpuBackend::on_device(device, queue, GpuOptions::default()))
            }
            Backend::Auto => {
                #[cfg(feature = "gpu")]
                if let Ok(hardware) = Backend::Gpu(GpuOptions { allow_software: false, ..GpuOptions::default() }).open()
                {
                    return Ok(hardware);
                }
                Backend::default().open()?
            }
        })
    }
}

/// What a [`Renderer`] draws on.
#[derive(Clone, Debug, Default)]
pub struct RendererOptions {
    /// The device.
    pub backend: Backend,
    /// How many threads it uses. `None` is one for each core.
    pub threads: Option<NonZeroUsize>,
}

/// How a [`Renderer`]'s surfaces start out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RenderSettings {
    /// 1, or 4 for MSAA.
    pub samples: u32,
    /// How light becomes colour.
    pub tone_mapping: ToneMapping,
    /// Multiplies light before tone mapping.
    pub exposure: f32,
    /// A blended surface counts in depth, ids and normals where its alpha is above this.
    pub alpha_threshold: f32,
    /// Replaces the cameras' backgrounds.
    pub background: Option<Color>,
    /// Shadows, the ground and the other optional parts.
    pub effects: Effects,
}

impl Default for RenderSettings {
    fn default() -> Self {
        let RenderSurface { samples, tone_mapping, exposure, alpha_threshold, clear_color, effects, .. } =
            RenderSurface::new([1, 1], Outputs::COLOR);
        RenderSettings { samples, tone_mapping, exposure, alpha_threshold, background: clear_color, effects }
    }
}

/// Draws scenes. Keep one for many frames: it holds what it has made from their meshes, textures and shaders.
pub struct Renderer {
    /// How its surfaces start out.
    pub settings: RenderSettings,
    /// What validates, orders and draws its requests.
    pub scene_renderer: SceneRenderer,
    /// Where a picture is drawn before it is converted.
    staging: Option<Frame>,
}

impl Default for Renderer {
    fn default() -> Self {
        Renderer::with_options(RendererOptions::default()).expect("the CPU is always there")
    }
}

impl Renderer {
    /// A renderer on all the CPU's cores.
    pub fn new() -> Renderer {
        Renderer::default()
    }

    /// A renderer with the forward pipeline.
    pub fn with_options(options: RendererOptions) -> Result<Renderer, DeviceError> {
        Renderer::with_pipeline(options, &ForwardPipelineAsset)
    }

    /// A renderer with a pipeline of the caller's.
    pub fn with_pipeline(options: RendererOptions, asset: &dyn RenderPipelineAsset) -> Result<Renderer, DeviceError> {
        let device = Device::new(options.backend.open()?, Workers::new(options.threads));
        Ok(Renderer {
            settings: RenderSettings::default(),
            scene_renderer: SceneRenderer::new(CameraRenderer::new(device, asset)),
            staging: None,
        })
    }

    /// What it draws on, for people.
    pub fn device_name(&self) -> String {
        self.scene_renderer.camera_renderer.device().name()
    }

    /// The limits of time and memory that its renders are held to.
    pub fn budget(&self) -> &Budget {
        self.scene_renderer.camera_renderer.device().budget()
    }

    /// Sets the limits of time and memory for all later renders. A timeout counts from [`Budget::new`], so each job
    /// needs a new budget. After a render has exceeded one, the renderer remains usable.
    pub fn set_budget(&mut self, budget: Budget) {
        self.scene_renderer.camera_renderer.set_budget(budget);
    }

    /// Frees what was made from scenes that have been dropped, which otherwise happens after the next render.
    pub fn release_unused_memory(&mut self) {
        self.scene_renderer.camera_renderer.release_unused_memory();
    }

    /// How many threads it uses.
    pub fn thread_count(&self) -> usize {
        self.scene_renderer.camera_renderer.device().workers().threads()
    }

    /// A new frame, if one of this size can be drawn with the settings and fits in the budget.
    pub fn frame(&self, size: [u32; 2], outputs: Outputs) -> Result<Frame, RenderError> {
        self.scene_renderer.check_size(size, self.settings.samples)?;
        let _reservation = self.budget().reserve(outputs.count_bytes(size), "the output images")?;
        Frame::new(size, outputs)
    }

    /// A surface for all of a target, with the settings.
    pub fn surface(&self, target: &RenderTarget) -> RenderSurface {
        let RenderSettings { samples, tone_mapping, exposure, alpha_threshold, background, effects } = self.settings;
        RenderSurface {
            samples,
            tone_mapping,
            exposure,
            alpha_threshold,
            clear_color: background,
            effects,
            ..target.surface()
        }
    }

    /// The requests that [`Renderer::render`] would draw, so that passes can be added to them.
    pub fn plan(&self, scene: &Scene, frame: &mut Frame) -> Result<Vec<CameraRenderRequest>, RenderError> {
        SceneRenderRequestPlanner::default().plan(scene, &self.surface(&frame.target()))
    }

    /// Draws requests into one frame.
    pub fn render_requests(
        &mut self,
        scene: &Scene,
        requests: impl AsMut<[CameraRenderRequest]>,
        frame: &mut Frame,
    ) -> Result<(), RenderError> {
        self.scene_renderer.render(scene, requests, &mut [frame.target()])
    }

    /// Draws the scene's own cameras, stacked, into one frame.
    pub fn render(&mut self, scene: &Scene, frame: &mut Frame) -> Result<(), RenderError> {
        let requests = self.plan(scene, frame)?;
        self.render_requests(scene, requests, frame)
    }

    /// Draws one view into a new frame.
    pub fn render_view(
        &mut self,
        scene: &Scene,
        view: &CameraView,
        size: [u32; 2],
        outputs: Outputs,
    ) -> Result<Frame, RenderError> {
        let mut frame = self.frame(size, outputs)?;
        self.render_views(scene, [(view, frame.target())])?;
        Ok(frame)
    }

    /// Draws one view into the caller's own pixels. Once it has drawn a frame like this one, it allocates nothing.
    ///
    /// For stacks and passes, keep a [`Frame`] and the requests, and use [`PixelLayout::write`].
    pub fn render_to_pixels(
        &mut self,
        scene: &Scene,
        view: &CameraView,
        layout: PixelLayout,
        pixels: &mut [u8],
    ) -> Result<(), RenderError> {
        layout.check(pixels.len())?;
        let kept = self.staging.take().filter(|frame| frame.size() == layout.size);
        let mut frame = kept.map_or_else(|| self.frame(layout.size, Outputs::COLOR), Ok)?;
        self.render_views(scene, [(view, frame.target())])?;
        self.staging.insert(frame).color.iter().try_for_each(|picture| layout.write(picture, pixels))
    }

    /// Draws each view into a target of its own, all at once. This is much faster than one call for each.
    ///
    /// Each view fills its whole target, whatever its viewport and clear mode. Rendered textures are drawn first.
    pub fn render_views<'a>(
        &mut self,
        scene: &Scene,
        views: impl IntoIterator<Item = (&'a CameraView, RenderTarget<'a>)>,
    ) -> Result<(), RenderError> {
        let (mut requests, mut targets) = (SmallVec::<_, 8>::new(), SmallVec::<_, 8>::new());
        for (view, target) in views {
            let surface = RenderSurface { target: SurfaceTarget::Target(targets.len()), ..self.surface(&target) };
            if targets.is_empty() {
                requests.extend(SceneRenderRequestPlanner::plan_textures(scene, &surface)?);
            }
            let camera = Camera {
                target: None,
                viewport: Viewport::FULL,
                clear: ClearMode::ColorAndDepth,
                ..view.camera.clone()
            };
            requests.push(CameraRenderRequest::new(scene, CameraView { camera, ..view.clone() }, &surface)?);
            targets.push(target);
        }
        self.scene_renderer.render(scene, requests, &mut targets)
    }
}
