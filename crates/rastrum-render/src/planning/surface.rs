//! Where a request draws, and how.

pub use rastrum_rhi::Rect;
use rastrum_scene::{Color, TextureHandle, Viewport};

use crate::Outputs;

/// The whole description of a request's output. Windows, viewports and offscreen images all use it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RenderSurface {
    /// What is drawn into.
    pub target: SurfaceTarget,
    /// The target's width and height.
    pub size: [u32; 2],
    /// The target's images that are drawn.
    pub attachments: Outputs,
    /// No pixel outside this changes.
    pub render_area: Rect,
    /// 1, or 4 for MSAA. Depth, ids and normals always come from the pixel's centre.
    pub samples: u32,
    /// Replaces the cameras' backgrounds.
    pub clear_color: Option<Color>,
    /// How light becomes colour.
    pub tone_mapping: ToneMapping,
    /// Multiplies light before tone mapping.
    pub exposure: f32,
    /// A blended surface counts in depth, ids and normals where its alpha is above this.
    pub alpha_threshold: f32,
    /// What is drawn besides the lit surfaces, and how finely.
    pub effects: Effects,
    /// The state that the target is in. `Undefined` lets its pixels be cleared where they would be loaded.
    pub state_before: TargetState,
    /// The state to leave it in. `Undefined` lets the colour go unstored, and only `Sampled` updates a texture.
    pub state_after: TargetState,
    /// Whether the renderer takes the target from any state and makes textures ready for their consumers. If not,
    /// a target that is not in `state_before`, or not ready for drawing, is an error.
    pub automatic_transitions: bool,
}

impl RenderSurface {
    /// The default for [`RenderSurface::alpha_threshold`], at which only a nearly clear surface is left out.
    pub const ALPHA_THRESHOLD: f32 = 0.02;

    /// All of the first target, with 4× MSAA and neutral tone mapping.
    pub fn new(size: [u32; 2], attachments: Outputs) -> RenderSurface {
        RenderSurface {
            target: SurfaceTarget::Target(0),
            size,
            attachments,
            render_area: Rect::of_size(size),
            samples: 4,
            clear_color: None,
            tone_mapping: ToneMapping::default(),
            exposure: 1.0,
            alpha_threshold: RenderSurface::ALPHA_THRESHOLD,
            effects: Effects::default(),
            state_before: TargetState::DrawnTo,
            state_after: TargetState::ReadBack,
            automatic_transitions: true,
        }
    }

    /// The pixels of a viewport within the render area: every pixel that it touches. `None` if it is not finite.
    pub fn area_of(&self, viewport: Viewport) -> Option<Rect> {
        let span = |start: f32, length: f32, size: u32| {
            let (start, length, size) = (f64::from(start), f64::from(length), f64::from(size));
            let snap = |edge: f64| if (edge - edge.round()).abs() <= size * 4e-7 { edge.round() } else { edge };
            let (low, high) =
                (snap(start * size).floor().clamp(0.0, size), snap((start + length) * size).ceil().clamp(0.0, size));
            (start + length).is_finite().then_some((low as u32, if length > 0.0 { (high - low) as u32 } else { 0 }))
        };
        let parent = self.render_area;
        let ((x, width), (y, height)) =
            (span(viewport.x, viewport.width, parent.width)?, span(viewport.y, viewport.height, parent.height)?);
        Some(Rect { x: parent.x.saturating_add(x), y: parent.y.saturating_add(y), width, height })
    }
}

/// What a surface draws into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SurfaceTarget {
    /// One of the [`crate::RenderTarget`]s that are passed with the requests.
    Target(usize),
    /// One of the scene's rendered textures.
    Texture(TextureHandle),
}

/// What a target is ready for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetState {
    /// Its pixels mean nothing.
    Undefined,
    /// Being drawn to.
    DrawnTo,
    /// Being read by shaders.
    Sampled,
    /// Being read by the program.
    ReadBack,
    /// Being shown on a display.
    Presented,
}

/// How light becomes colour. Unlit materials and backgrounds are not tone-mapped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ToneMapping {
    /// Light above 1 is clamped.
    None = 0,
    /// Khronos PBR Neutral, which keeps base colours true.
    #[default]
    Neutral = 1,
    /// Stephen Hill's fit of ACES, with the input divided by 0.6.
    Aces = 2,
    /// AgX.
    Agx = 3,
}

/// The optional parts of a picture. None of them changes depth, ids or normals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects {
    /// Whether the main directional light and the 16 brightest spot lights cast shadows. By default they do.
    pub shadows: bool,
    /// Whether an unseen ground under the scene catches a soft shadow.
    pub ground: bool,
    /// Whether creases and contacts get less of the environment's light.
    pub ambient_occlusion: bool,
    /// Whether a camera that clears its colour shows the environment, if there is one.
    pub environment_background: bool,
    /// The least [`rastrum_scene::Sampler::anisotropy`] of materials' maps.
    pub anisotropy: u8,
    /// Colour is drawn this many times as wide and as high, then averaged. From 1 to 8.
    pub supersampling: u32,
}

impl Default for Effects {
    fn default() -> Self {
        Effects {
            shadows: true,
            ground: false,
            ambient_occlusion: false,
            environment_background: false,
            anisotropy: 1,
            supersampling: 1,
        }
    }
}
