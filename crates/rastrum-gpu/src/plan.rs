//! Cuts passes into cells that fit the adapter, and gathers cells into groups that are drawn at once.

use bytemuck::{Pod, Zeroable};
use rastrum_rhi::{Command, CommandList, Format, IMMEDIATE_WORDS, Pass, Rect, TextureHandle};
use wgpu::TextureFormat;

use crate::images::Images;

/// Cells share working textures of up to this many pixels a side.
const ATLAS_SIDE: u32 = 1024;
/// `Jobs` in `cull.wgsl` has room for this many.
pub(crate) const GROUP_CELLS: usize = 256;

/// A rectangle of a pass, within one band of its targets.
pub(crate) struct Cell<'a> {
    pub pass: &'a Pass,
    /// In the targets.
    rect: Rect,
    /// For each format, its page and its first pixel there.
    places: [(usize, u32); 4],
    target_width: u32,
}

/// The formats and samples of a group's working textures.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    /// For colour, ids and normals.
    pub formats: [Option<TextureFormat>; 3],
    pub samples: u32,
}

/// What the cells of a group have in common.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Shape {
    pub layout: Layout,
    pub size: [u32; 2],
    /// A bit for each format.
    pub loaded: u32,
    pub stored: u32,
    pub pages: [usize; 4],
    pub clear_color: [u8; 4],
}

pub(crate) struct Group<'a> {
    pub shape: Shape,
    pub cells: Vec<Cell<'a>>,
}

pub(crate) enum Step<'a> {
    Draw(Group<'a>),
    Copy { target: usize, area: Rect, texture: TextureHandle },
}

pub(crate) fn plan<'a>(list: &'a CommandList, images: &Images, cell_side: u32) -> Vec<Step<'a>> {
    let mut steps = Vec::new();
    for (waves, copy) in list.stages(images.list.len()) {
        for wave in waves {
            let first = steps.len();
            for cell in wave.into_iter().flat_map(|pass| cells(pass, images, cell_side)) {
                match steps[first..].last_mut() {
                    Some(Step::Draw(group)) if group.shape == cell.shape() && group.has_room(cell_side) => {
                        group.cells.push(cell)
                    }
                    _ => steps.push(Step::Draw(Group { shape: cell.shape(), cells: vec![cell] })),
                }
            }
        }
        if let Some(&Command::Copy { target, area, texture }) = copy {
            steps.push(Step::Copy { target, area, texture });
        }
    }
    steps
}

fn cells<'a>(pass: &'a Pass, images: &Images, side: u32) -> Vec<Cell<'a>> {
    let Some(any) = pass.attachments.iter().flatten().next().map(|attachment| &images.list[attachment.target]) else {
        return Vec::new();
    };
    let (area, target_width, mut cells) = (pass.area, any.size[0], Vec::new());
    for (index, band) in any.bands.iter().enumerate() {
        let (y, bottom) = (band.rows.start.max(area.y), band.rows.end.min(area.y + area.height));
        for x in (area.x..area.x + area.width).step_by(side as usize).filter(|_| y < bottom) {
            let places = pass.attachments.map(|attachment| {
                let band = attachment.map(|attachment| &images.list[attachment.target].bands[index]);
                band.map_or((0, 0), |band| (band.page, band.start + (y - band.rows.start) * target_width + x))
            });
            cells.push(Cell {
                pass,
                rect: Rect { x, y, width: side.min(area.x + area.width - x), height: bottom - y },
                places,
                target_width,
            });
        }
    }
    cells
}

impl Cell<'_> {
    fn shape(&self) -> Shape {
        let pass = self.pass;
        let bits = |test: fn(rastrum_rhi::Attachment) -> bool| {
            (0..4).filter(|&k| pass.attachments[k].is_some_and(test)).map(|k| 1 << k).sum()
        };
        let loaded = bits(|attachment| attachment.load);
        // Eight bits are enough, and twice as fast, until colour is divided by a small alpha.
        let color = if loaded & 1 == 0 && pass.clear_color[3] == 255 {
            TextureFormat::Rgba8UnormSrgb
        } else {
            TextureFormat::Rgba16Float
        };
        let formats = [
            (Format::Color, color),
            (Format::Id, TextureFormat::R32Uint),
            (Format::Normal, TextureFormat::Rgba32Float),
        ];
        Shape {
            layout: Layout {
                formats: formats.map(|(kind, format)| pass.attachment(kind).map(|_| format)),
                samples: pass.samples,
            },
            size: [self.rect.width, self.rect.height],
            loaded,
            stored: bits(|attachment| attachment.store),
            pages: self.places.map(|(page, _)| page),
            clear_color: pass.clear_color,
        }
    }
}

impl Shape {
    /// The clear colour, linear and premultiplied.
    pub fn clear(&self) -> [f32; 4] {
        let [red, green, blue, alpha] = self.clear_color.map(|byte| f32::from(byte) / 255.0);
        let linear = |x: f32| alpha * if x <= 0.04045 { x / 12.92 } else { ((x + 0.055) / 1.055).powf(2.4) };
        [linear(red), linear(green), linear(blue), alpha]
    }
}

/// `GpuSlot` in `cell.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct CellData {
    immediates: [u32; IMMEDIATE_WORDS],
    to_half: [u32; 64 - IMMEDIATE_WORDS],
    clip_from_offset: [[f32; 4]; 4],
    window: [f32; 4],
    clear: [f32; 4],
    starts: [u32; 4],
    eye: [f32; 3],
    perspective: u32,
    pub corner: [u32; 2],
    size: [u32; 2],
    to_area: [f32; 2],
    depth_terms: [f32; 2],
    target_width: u32,
    clear_bytes: u32,
    samples: u32,
    to_end: [u32; 21],
}

impl Group<'_> {
    fn has_room(&self, cell_side: u32) -> bool {
        let [across, down] = self.shape.size.map(|side| (ATLAS_SIDE.min(cell_side) / side) as usize);
        self.cells.len() < (across * down).min(GROUP_CELLS)
    }

    fn columns(&self, cell_side: u32) -> u32 {
        (ATLAS_SIDE.min(cell_side) / self.shape.size[0]).clamp(1, self.cells.len() as u32)
    }

    /// The size of the working textures.
    pub fn extent(&self, cell_side: u32) -> [u32; 2] {
        let columns = self.columns(cell_side);
        [columns * self.shape.size[0], (self.cells.len() as u32).div_ceil(columns) * self.shape.size[1]]
    }

    pub fn data(&self, cell_side: u32) -> Vec<CellData> {
        let (columns, size @ [width, height]) = (self.columns(cell_side), self.shape.size);
        let data = |(index, cell): (u32, &Cell)| {
            let (area, view, corner) =
                (cell.pass.area, cell.pass.view, [index % columns * width, index / columns * height]);
            let [left, top, area_width, area_height, width, height] =
                [cell.rect.x - area.x, cell.rect.y - area.y, area.width, area.height, width, height]
                    .map(|pixels| pixels as f32);
            CellData {
                immediates: cell.pass.immediates,
                clip_from_offset: view.clip_from_offset,
                window: [
                    area_width / width,
                    area_height / height,
                    (area_width - 2.0 * left - width) / width,
                    (2.0 * top + height - area_height) / height,
                ],
                clear: self.shape.clear(),
                starts: cell.places.map(|(_, start)| start),
                eye: view.eye,
                perspective: view.perspective.into(),
                corner,
                size,
                to_area: [left - corner[0] as f32, top - corner[1] as f32],
                depth_terms: view.depth_terms(),
                target_width: cell.target_width,
                clear_bytes: u32::from_le_bytes(cell.pass.clear_color),
                samples: cell.pass.samples,
                ..CellData::zeroed()
            }
        };
        (0..).zip(&self.cells).map(data).collect()
    }
}
