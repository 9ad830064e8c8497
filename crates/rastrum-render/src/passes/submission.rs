//! The commands of all the requests of one render, and the images that they use.

use std::ops::Range;

use rastrum_rhi::{self as rhi, Attachment, Command, CommandList, Device, Format, Rect};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::encoder::Replay;
use crate::cache::Bindings;
use crate::{RenderError, RenderSurface, RenderTarget, Semantic, SurfaceTarget};

/// One for each image. Those of a few cameras need no allocation.
type ByImage<T> = SmallVec<T, 32>;

struct Image {
    size: [u32; 2],
    format: Format,
    /// The caller's target that holds it. Without one it lasts for this submission.
    owner: Option<usize>,
    /// Whether what it holds at the end matters.
    kept: bool,
}

#[derive(Default)]
pub(crate) struct Submission {
    pub list: CommandList,
    /// Where the sets of each binding are in the list.
    pub bound: FxHashMap<Bindings, Range<usize>>,
    pub loose_instances: Vec<rhi::Instance>,
    /// For each run of the present request's items, whether its ids and normals were drawn along with its colour.
    pub(super) identified: Vec<bool>,
    pub(super) replays: Vec<Replay>,
    images: Vec<Image>,
    image_of: FxHashMap<(SurfaceTarget, Format, bool), usize>,
    own_targets: Vec<(Semantic, [u32; 2])>,
}

impl Submission {
    pub fn clear(&mut self) {
        self.list.clear();
        self.bound.clear();
        self.loose_instances.clear();
        self.images.clear();
        self.image_of.clear();
        self.own_targets.clear();
    }

    /// A target that no caller can have, for an image of the renderer's own. Cameras take turns with it.
    pub fn own_target(&mut self, purpose: Semantic, size: [u32; 2]) -> SurfaceTarget {
        let index =
            self.own_targets.iter().position(|&known| known == (purpose, size)).unwrap_or(self.own_targets.len());
        self.own_targets.extend((index == self.own_targets.len()).then_some((purpose, size)));
        SurfaceTarget::Target(usize::MAX - index)
    }

    /// The index of a surface's image of one format.
    pub fn image(&mut self, surface: &RenderSurface, format: Format) -> usize {
        let owner = match surface.target {
            SurfaceTarget::Target(index) if surface.attachments.has(format) => Some(index),
            _ => None,
        };
        *self.image_of.entry((surface.target, format, owner.is_some())).or_insert_with(|| {
            self.images.push(Image { size: surface.size, format, owner, kept: owner.is_some() });
            self.images.len() - 1
        })
    }

    /// Says that nobody will look at a surface's colour.
    pub fn discard_color(&mut self, surface: &RenderSurface) {
        let image = self.image(surface, Format::Color);
        self.images[image].kept = false;
    }

    /// Adds a pass that only clears.
    pub fn clear_area(&mut self, area: Rect, images: [Option<usize>; 4], color: [u8; 4]) {
        self.list.commands.push(clear_pass(area, images, color));
    }

    /// Drops stores, attachments and passes whose results nothing reads, and clears what is read before it is written.
    fn prune(&mut self) {
        let mut needed: ByImage<bool> = self.images.iter().map(|image| image.kept).collect();
        let commands = &mut self.list.commands;
        commands.reverse();
        commands.retain_mut(|command| {
            match command {
                Command::Copy { target, .. } => needed[*target] = true,
                Command::Pass(pass) => {
                    pass.attachments
                        .iter_mut()
                        .flatten()
                        .for_each(|attachment| attachment.store &= needed[attachment.target]);
                    if !pass.attachments.iter().flatten().any(|attachment| attachment.store) {
                        return false;
                    }
                    for (format, slot) in Format::ALL.into_iter().zip(&mut pass.attachments) {
                        *slot =
                            slot.filter(|attachment| attachment.store || (attachment.load && format == Format::Depth));
                        if let Some(Attachment { target, load, .. }) = *slot {
                            needed[target] = load || pass.area != Rect::of_size(self.images[target].size);
                        }
                    }
                }
            }
            true
        });
        for (index, image) in
            self.images.iter().enumerate().filter(|(index, image)| needed[*index] && image.owner.is_none())
        {
            let images = Format::ALL.map(|format| (format == image.format).then_some(index));
            commands.push(clear_pass(Rect::of_size(image.size), images, [0; 4]));
        }
        commands.reverse();
    }

    pub fn submit(&mut self, device: &mut Device, targets: &mut [RenderTarget]) -> Result<(), RenderError> {
        self.prune();
        let mut memory: SmallVec<_, 8> = targets.iter_mut().map(RenderTarget::memory).collect();
        let (mut used, mut places): (ByImage<_>, ByImage<_>) =
            (SmallVec::new(), std::iter::repeat_n(None, self.images.len()).collect());
        let mut renumber = |index: &mut usize| {
            *index = *places[*index].get_or_insert_with(|| {
                let Image { size, format, owner, .. } = self.images[*index];
                used.push(rhi::Target {
                    size,
                    format,
                    memory: owner
                        .and_then(|owner| memory[owner][format as usize].take())
                        .unwrap_or(rhi::Memory::Transient),
                });
                used.len() - 1
            });
        };
        for command in &mut self.list.commands {
            match command {
                Command::Copy { target, .. } => renumber(target),
                Command::Pass(pass) => {
                    pass.attachments.iter_mut().flatten().for_each(|attachment| renumber(&mut attachment.target))
                }
            }
        }
        Ok(device.submit(&self.list, &mut used)?)
    }
}

fn clear_pass(area: Rect, images: [Option<usize>; 4], clear_color: [u8; 4]) -> Command {
    let attachments = images.map(|image| image.map(|target| Attachment { target, load: false, store: true }));
    Command::Pass(rhi::Pass {
        area,
        samples: 1,
        attachments,
        clear_color,
        view: Default::default(),
        immediates: [0; _],
        draws: 0..0,
    })
}
