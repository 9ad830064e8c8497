//! Ambient occlusion in screen space, from a depth pass ahead of the request.

use rastrum_rhi::{Format, Rect, TextureHandle};

use super::Workshop;
use crate::extraction::Visibility;
use crate::{RenderError, Semantic, pass_name};

pub(crate) fn ambient_occlusion(
    workshop: &mut Workshop,
    visibility: &Visibility,
) -> Result<TextureHandle, RenderError> {
    let size = visibility.camera.size;
    let sheet = workshop.sheet(Semantic::AmbientOcclusion, Format::Color, size, size)?;
    workshop.draw(&sheet, Rect::of_size(size), (workshop.extractor.duplicate(visibility), true), |context| {
        context.draw_depth(pass_name::DEPTH_ONLY)?;
        ["occlusion", "blur_occlusion"].into_iter().try_for_each(|pass| context.draw_effect(pass))
    })?;
    Ok(workshop.keep(&sheet))
}
