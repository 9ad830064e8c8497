//! Gathers one request's draws into as few device passes as it can, and gives its clears to the first of them.

use rastrum_rhi::{self as rhi, Attachment, Command, Device, Format, RenderState};

use super::Submission;
use super::view::{ViewData, device_view};
use crate::cache::{PassKey, ResourceCache};
use crate::{CameraData, Outputs, Rect, RenderError, RenderSurface, ResolvedClear, Semantic};

/// The images that something reads although the surface may not have them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    pub depth: bool,
    pub ids: bool,
}

/// What a device pass draws to, besides depth.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Layer {
    samples: u32,
    color: bool,
    /// Ids and normals.
    identity: bool,
}

/// A multisampled draw that wrote depth. Samples do not outlast their pass, so it is drawn again: in the next
/// multisampled pass, and at pixel centres for whatever else needs its depth.
pub(super) struct Replay {
    draw: rhi::Draw,
    pass: PassKey,
    state: RenderState,
    is_item: bool,
}

pub(crate) struct Encoder<'a> {
    pub device: &'a mut Device,
    pub cache: &'a mut ResourceCache,
    pub submission: &'a mut Submission,
    pub surface: RenderSurface,
    /// For each format, whether it is drawn.
    pub wanted: [bool; 4],
    /// A pass with everything but its attachments and draws.
    template: rhi::Pass,
    uncleared: [bool; 4],
    open: Option<(Layer, usize)>,
    /// Whether a draw of the open pass tests or writes depth.
    uses_depth: bool,
}

impl<'a> Encoder<'a> {
    pub fn new(
        device: &'a mut Device,
        cache: &'a mut ResourceCache,
        submission: &'a mut Submission,
        (mut surface, clear): (RenderSurface, &ResolvedClear),
        camera: &CameraData,
        needs: Needs,
    ) -> Encoder<'a> {
        if !surface.attachments.contains(Outputs::COLOR) {
            surface.samples = 1;
        }
        let mut wanted = Format::ALL.map(|format| surface.attachments.has(format));
        wanted[Format::Depth as usize] |= needs.depth;
        wanted[Format::Id as usize] |= needs.ids;
        let template = rhi::Pass {
            area: surface.render_area,
            samples: 1,
            attachments: [None; 4],
            clear_color: surface.clear_color.unwrap_or_default().0,
            view: device_view(camera),
            immediates: bytemuck::cast(ViewData::new(camera, &surface)),
            draws: 0..0,
        };
        submission.replays.clear();
        let color = clear.covers(surface.render_area);
        let uncleared = [color, color, color, clear.depth];
        let mut encoder =
            Encoder { device, cache, submission, surface, wanted, template, uncleared, open: None, uses_depth: false };
        for &area in clear.uncovered.iter().filter(|_| !color) {
            let images = encoder.images([wanted[0], wanted[1], wanted[2], false]);
            encoder.submission.clear_area(area, images, encoder.template.clear_color);
        }
        encoder
    }

    fn images(&mut self, present: [bool; 4]) -> [Option<usize>; 4] {
        Format::ALL.map(|format| present[format as usize].then(|| self.submission.image(&self.surface, format)))
    }

    /// Whether ids and normals can be drawn along with colour.
    pub fn is_fused(&self) -> bool {
        self.surface.samples == 1
    }

    pub(super) fn color_layer(&self) -> Layer {
        Layer { samples: self.surface.samples, color: true, identity: self.is_fused() }
    }

    /// For what gains nothing from samples.
    pub(super) fn screen_layer(&self) -> Layer {
        Layer { samples: 1, ..self.color_layer() }
    }

    pub(super) fn identity_layer(&self) -> Layer {
        Layer { samples: 1, color: self.is_fused(), identity: true }
    }

    /// Adds a draw, whose pipeline is made here from `pass` and `state`.
    pub(super) fn draw(
        &mut self,
        layer: Layer,
        (pass, state): (PassKey, RenderState),
        is_item: bool,
        draw: impl FnOnce(rhi::PipelineHandle) -> rhi::Draw,
    ) -> Result<(), RenderError> {
        self.enter(layer)?;
        let draw = draw(self.cache.pipeline(self.device, pass, state)?);
        if layer.samples > 1 && state.depth_write {
            self.submission.replays.push(Replay {
                draw: draw.clone(),
                pass,
                state: RenderState { writes: [false; 3], ..state },
                is_item,
            });
        }
        self.uses_depth |= state.depth_test || state.depth_write;
        self.submission.list.draws.push(draw);
        Ok(())
    }

    /// The object-id pass draws all the items, so their depth needs no replay.
    pub(super) fn forget_item_replays(&mut self) {
        self.submission.replays.retain(|replay| !replay.is_item);
    }

    fn enter(&mut self, layer: Layer) -> Result<(), RenderError> {
        if self.open.is_some_and(|(open, _)| open == layer) {
            return Ok(());
        }
        self.end_pass();
        if layer.samples == 1 && !self.submission.replays.is_empty() {
            let mut replays = std::mem::take(&mut self.submission.replays);
            for Replay { draw, pass, state, is_item } in replays.drain(..) {
                self.draw(self.identity_layer(), (pass, state), is_item, |pipeline| rhi::Draw { pipeline, ..draw })?;
            }
            self.submission.replays = replays;
            return self.enter(layer);
        }
        self.open = Some((layer, self.submission.list.draws.len()));
        for Replay { draw, pass, state, .. } in &self.submission.replays {
            let pipeline = self.cache.pipeline(self.device, *pass, *state)?;
            self.submission.list.draws.push(rhi::Draw { pipeline, ..draw.clone() });
        }
        Ok(())
    }

    /// What shaders get as `view`, from the next device pass on.
    pub(super) fn view(&mut self) -> &mut ViewData {
        bytemuck::cast_mut(&mut self.template.immediates)
    }

    fn end_pass(&mut self) {
        let Some((layer, first_draw)) = self.open.take() else { return };
        let depth = std::mem::take(&mut self.uses_depth);
        let images =
            self.images([layer.color, layer.identity && self.wanted[1], layer.identity && self.wanted[2], depth]);
        let attachments = Format::ALL.map(|format| {
            let (target, uncleared) = (images[format as usize]?, &mut self.uncleared[format as usize]);
            let attachment =
                Attachment { target, load: !*uncleared, store: format != Format::Depth || layer.samples == 1 };
            *uncleared &= !attachment.store;
            Some(attachment)
        });
        let draws = first_draw..self.submission.list.draws.len();
        self.submission.list.commands.push(Command::Pass(rhi::Pass {
            samples: layer.samples,
            attachments,
            draws,
            ..self.template.clone()
        }));
    }

    /// Brings the images up to date with all that was drawn and cleared.
    fn settle(&mut self) -> Result<(), RenderError> {
        if !self.submission.replays.is_empty() {
            self.enter(self.identity_layer())?;
        }
        self.flush([true; 4]);
        Ok(())
    }

    /// Ends the open pass, and does the clears of some formats that no pass has done.
    fn flush(&mut self, formats: [bool; 4]) {
        self.end_pass();
        let due = [0, 1, 2, 3]
            .map(|k| formats[k] && std::mem::take(&mut self.uncleared[k]) && (self.wanted[k] || k == 0 || k == 3));
        if due.contains(&true) {
            let images = self.images(due);
            self.submission.clear_area(self.template.area, images, self.template.clear_color);
        }
    }

    /// Copies part of the camera's area, given from its corner, to the texture that passes read it from.
    pub(super) fn snapshot(
        &mut self,
        purpose: Semantic,
        format: Format,
        part: Rect,
    ) -> Result<rhi::TextureHandle, RenderError> {
        if format == Format::Color {
            self.flush([true, false, false, false])
        } else {
            self.settle()?
        }
        let area = Rect { x: self.template.area.x + part.x, y: self.template.area.y + part.y, ..part };
        let target = self.submission.image(&self.surface, format);
        let texture = self.cache.copy_texture(self.device, purpose, [area.width, area.height], format)?;
        self.submission.list.commands.push(Command::Copy { target, area, texture });
        Ok(texture)
    }

    pub fn finish(mut self) -> Result<(), RenderError> {
        if !self.wanted[Format::Depth as usize] {
            self.submission.replays.clear();
        }
        self.settle()
    }
}
