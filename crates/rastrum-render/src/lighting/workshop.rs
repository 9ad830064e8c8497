//! Drawing images of the renderer's own, through the same passes as any request.

use rastrum_rhi::{Command, Device, Format, Rect, TextureHandle};
use rastrum_scene::{Assets, CameraView};

use super::{OwnAssets, Surroundings};
use crate::cache::ResourceCache;
use crate::extraction::Visibility;
use crate::passes::{Encoder, Needs, Submission};
use crate::*;

/// A blended surface casts shadows and occludes ambient light from this alpha on.
const MIN_OCCLUDER_ALPHA: f32 = 0.5;

pub(crate) struct Workshop<'a> {
    pub device: &'a mut Device,
    pub cache: &'a mut ResourceCache,
    pub submission: &'a mut Submission,
    pub extractor: &'a RenderSceneExtractor,
    pub scene_assets: &'a Assets,
    pub own: &'a mut OwnAssets,
}

/// An image that lasts for one submission, and the texture that keeps it for longer.
pub(super) struct Sheet {
    surface: RenderSurface,
    format: Format,
    pub texture: TextureHandle,
}

impl Workshop<'_> {
    /// The sheet for a purpose. Its texture holds `kept` pixels from the image's corner.
    pub(super) fn sheet(
        &mut self,
        purpose: Semantic,
        format: Format,
        size: [u32; 2],
        kept: [u32; 2],
    ) -> Result<Sheet, RenderError> {
        let surface = RenderSurface {
            target: self.submission.own_target(purpose, size),
            alpha_threshold: MIN_OCCLUDER_ALPHA.next_down(),
            ..RenderSurface::new(size, Outputs::NONE)
        };
        Ok(Sheet { surface, format, texture: self.cache.copy_texture(self.device, purpose, kept, format)? })
    }

    /// Draws in an area of a sheet, after clearing that or not.
    pub(super) fn draw(
        &mut self,
        sheet: &Sheet,
        area: Rect,
        (visibility, clears): (Visibility, bool),
        draw: impl FnOnce(&mut RenderPassContext) -> Result<(), RenderError>,
    ) -> Result<(), RenderError> {
        let (data, surface) =
            (self.extractor.assemble(visibility), RenderSurface { render_area: area, ..sheet.surface });
        let (clear, needs) =
            (ResolvedClear { color: clears, depth: clears, uncovered: Vec::new() }, Needs { depth: true, ids: false });
        let encoder = Encoder::new(self.device, self.cache, self.submission, (surface, &clear), &data.camera, needs);
        let mut context =
            RenderPassContext::new(&data, (self.scene_assets, self.own), encoder, Surroundings::default());
        draw(&mut context)?;
        context.finish()
    }

    /// Draws the depth of what casts shadows.
    pub(super) fn draw_casters(&mut self, sheet: &Sheet, area: Rect, view: &CameraView) -> Result<(), RenderError> {
        let visibility = self.extractor.cull(view, [area.width, area.height]);
        self.draw(sheet, area, (visibility, true), |context| context.draw_depth(pass_name::SHADOW_CASTER))
    }

    /// Copies what was drawn to the sheet's texture.
    pub(super) fn keep(&mut self, sheet: &Sheet) -> TextureHandle {
        let (target, texture) = (self.submission.image(&sheet.surface, sheet.format), sheet.texture);
        let area = Rect::of_size(self.device.resources().textures[texture].size);
        self.submission.list.commands.push(Command::Copy { target, area, texture });
        texture
    }
}
