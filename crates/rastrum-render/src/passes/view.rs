//! A camera as the device and the shaders see it.

use bytemuck::{Pod, Zeroable};
use glam::Vec4;
use rastrum_rhi as rhi;

use crate::{CameraData, RenderSurface};

pub(super) fn device_view(camera: &CameraData) -> rhi::View {
    let CameraData { near, far, perspective, .. } = *camera;
    rhi::View {
        clip_from_offset: camera.clip_from_offset().to_cols_array_2d(),
        eye: camera.position.into(),
        near,
        far,
        perspective,
    }
}

/// The WGSL library's `View`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ViewData {
    clip_from_offset: [f32; 16],
    eye: [f32; 3],
    exposure: f32,
    to_eye: [f32; 4],
    size: [f32; 2],
    tone_mapping: u32,
    pixel_scale: f32,
    pub shadow_views: [u32; 3],
    alpha_threshold: f32,
    pub backdrop: [f32; 4],
}

impl ViewData {
    pub fn new(camera: &CameraData, surface: &RenderSurface) -> ViewData {
        ViewData {
            clip_from_offset: camera.clip_from_offset().to_cols_array(),
            eye: camera.position.into(),
            exposure: surface.exposure,
            to_eye: if camera.perspective { Vec4::W } else { camera.view.row(2).with_w(0.0) }.into(),
            size: camera.size.map(|side| side as f32),
            tone_mapping: surface.tone_mapping as u32,
            pixel_scale: surface.effects.supersampling as f32,
            alpha_threshold: surface.alpha_threshold,
            ..ViewData::zeroed()
        }
    }
}
