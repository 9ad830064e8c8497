//! Moving a tile between its buffers and the targets: clearing, loading, resolving and storing.

use rastrum_rhi::{Format, Rect, View};
use rastrum_spmd::color::Fractions;
use rastrum_spmd::shuffle::{Streaming, blocks_to_rows};
use rastrum_spmd::*;

use super::buffers::{Buffers, Plane, Region, block_index};
use crate::frame::PassContext;
use crate::image::Window;

/// One word of each pixel of four blocks that lie side by side.
type Blocks<S> = [Ints<S>; 4];

const INFINITY: i32 = f32::INFINITY.to_bits() as i32;

pub(super) fn load<const SAMPLES: usize>(
    context: &PassContext,
    buffers: &mut Buffers,
    region: Region,
    windows: &mut [Option<Window>; 4],
) {
    for (format, window) in Format::ALL.into_iter().zip(windows) {
        let loads = context.pass.attachment(format).is_some_and(|attachment| attachment.load);
        match window {
            Some(window) if loads => {
                dispatch!(context.isa, simd => load_target::<_, SAMPLES>(simd, context, format, buffers, region, window));
            }
            None if format != Format::Depth => {}
            _ => dispatch!(context.isa, simd => clear::<_, SAMPLES>(simd, context, format, buffers, region)),
        }
    }
}

pub(super) fn store<const SAMPLES: usize>(
    context: &PassContext,
    buffers: &Buffers,
    region: Region,
    tile: Rect,
    windows: &mut [Option<Window>; 4],
) {
    for (format, window) in Format::ALL.into_iter().zip(windows) {
        if let (Some(window), Some(attachment)) = (window, context.pass.attachment(format))
            && attachment.store
        {
            Streaming::scope(|streaming| {
                let streaming = (context.streams && !attachment.load).then_some(streaming);
                let store = Store::<SAMPLES> { context, buffers, format, loaded: attachment.load, streaming };
                dispatch!(context.isa, simd => store.tile(simd, region, tile, window));
            });
        }
    }
}

fn clear_word(context: &PassContext, format: Format) -> i32 {
    match format {
        Format::Color => i32::from_le_bytes(context.pass.clear_color),
        Format::Depth => INFINITY,
        Format::Id | Format::Normal => 0,
    }
}

#[inline(always)]
fn clear<S: Simd, const SAMPLES: usize>(
    simd: S,
    context: &PassContext,
    format: Format,
    buffers: &mut Buffers,
    region: Region,
) {
    let zero = ints(simd, 0);
    match format {
        Format::Color => {
            let color = Fractions::from_srgb(ints(simd, clear_word(context, format)));
            fill::<S, SAMPLES>(&mut buffers.color[0], region, color.red_blue);
            fill::<S, SAMPLES>(&mut buffers.color[1], region, color.green_alpha);
        }
        Format::Depth => fill::<S, SAMPLES>(&mut buffers.depth, region, zero),
        Format::Id => fill::<S, SAMPLES>(&mut buffers.id, region, zero),
        Format::Normal => {
            for plane in &mut buffers.normal {
                fill::<S, SAMPLES>(plane, region, zero);
            }
        }
    }
}

#[inline(always)]
fn first_index<const SAMPLES: usize>(x: usize, y: usize) -> usize {
    block_index::<SAMPLES>((x | y << 8) as u16)
}

#[inline(always)]
fn fill<S: Simd, const SAMPLES: usize>(plane: &mut Plane, region: Region, value: Ints<S>) {
    let [columns, rows] = region.spans();
    for y in rows.step_by(4) {
        for x in columns.clone().step_by(LANES) {
            let start = first_index::<SAMPLES>(x, y);
            for index in start..start + 4 * SAMPLES {
                plane[index] = value.into();
            }
        }
    }
}

#[inline(always)]
fn load_target<S: Simd, const SAMPLES: usize>(
    simd: S,
    context: &PassContext,
    format: Format,
    buffers: &mut Buffers,
    region: Region,
    window: &mut Window,
) {
    let [columns, rows] = region.spans();
    let words = format.pixel_bytes() / 4;
    for y in rows.step_by(4) {
        let lines = window.four_rows(y);
        for x in columns.clone().step_by(LANES) {
            for word in 0..words {
                for (block, value) in read(simd, &lines, x * words + word, words).into_iter().enumerate() {
                    let start = first_index::<SAMPLES>(x, y) + block * SAMPLES;
                    match format {
                        Format::Color => {
                            let color = Fractions::from_srgb(value);
                            for (k, half) in [color.red_blue, color.green_alpha].into_iter().enumerate() {
                                buffers.loaded[k][start] = half.into();
                                (start..start + SAMPLES)
                                    .for_each(|index| buffers.color[k][index] = buffers.loaded[k][start]);
                            }
                        }
                        Format::Depth => {
                            buffers.loaded[2][start] = to_depth(&context.pass.view, from_bits(value)).into();
                            (start..start + SAMPLES).for_each(|index| buffers.depth[index] = buffers.loaded[2][start]);
                        }
                        Format::Id => buffers.id[start] = value.into(),
                        Format::Normal => buffers.normal[word][start] = value.into(),
                    }
                }
            }
        }
    }
}

struct Store<'a, const SAMPLES: usize> {
    context: &'a PassContext<'a>,
    buffers: &'a Buffers,
    format: Format,
    loaded: bool,
    streaming: Option<&'a Streaming>,
}

impl<const SAMPLES: usize> Store<'_, SAMPLES> {
    #[inline(always)]
    fn tile<S: Simd>(&self, simd: S, region: Region, tile: Rect, window: &mut Window) {
        let [columns, rows] = region.spans();
        let cleared = ints(simd, clear_word(self.context, self.format));
        let cleared_color = Fractions::from_srgb(if self.format == Format::Color { cleared } else { ints(simd, 0) });
        for y in (0..tile.height as usize).step_by(4) {
            let mut lines = window.four_rows(y);
            for x in (0..tile.width as usize).step_by(LANES) {
                let drawn = rows.contains(&y) && columns.contains(&x);
                if !drawn && self.loaded {
                    continue;
                }
                let start = first_index::<SAMPLES>(x, y);
                if self.format == Format::Normal {
                    for (word, plane) in self.buffers.normal.iter().enumerate() {
                        let normals = if drawn { blocks(simd, plane, start) } else { [cleared; 4] };
                        lines
                            .iter_mut()
                            .zip(blocks_to_rows(normals))
                            .for_each(|(line, row)| scatter(line, x * 3 + word, 3, row.into()));
                    }
                    continue;
                }
                let mut pixels = [cleared; 4];
                if drawn {
                    if self.loaded {
                        pixels = read(simd, &lines, x, 1);
                    }
                    pixels = blocks_to_rows(match self.format {
                        Format::Color => self.color(simd, start, cleared_color, pixels),
                        Format::Depth => self.depth(simd, start, pixels),
                        _ => blocks(simd, &self.buffers.id, start),
                    });
                }
                for k in 0..4 {
                    self.write(lines[k], x, pixels[k]);
                }
            }
        }
    }

    #[inline(always)]
    fn write<S: Simd>(&self, line: &mut [[u8; 4]], x: usize, pixels: Ints<S>) {
        match (line.get_mut(x..).and_then(<[_]>::first_chunk_mut), self.streaming) {
            // SAFETY: a tile's store writes each pixel once, and streams only where it reads none.
            (Some(whole), Some(streaming)) => unsafe { streaming.store(whole, pixels) },
            (Some(whole), None) => *whole = bytemuck::cast(pixels.to_array()),
            (None, _) => scatter(line, x, 1, pixels.into()),
        }
    }

    #[inline(always)]
    fn color<S: Simd>(&self, simd: S, start: usize, cleared: Fractions<S>, [a, b, c, d]: Blocks<S>) -> Blocks<S> {
        [
            self.color_block(simd, start, cleared, a),
            self.color_block(simd, start + SAMPLES, cleared, b),
            self.color_block(simd, start + 2 * SAMPLES, cleared, c),
            self.color_block(simd, start + 3 * SAMPLES, cleared, d),
        ]
    }

    #[inline(always)]
    fn color_block<S: Simd>(&self, simd: S, index: usize, cleared: Fractions<S>, pixels: Ints<S>) -> Ints<S> {
        let Buffers { color, loaded, .. } = self.buffers;
        let before = match self.loaded {
            true => Fractions { red_blue: loaded[0][index].ints(simd), green_alpha: loaded[1][index].ints(simd) },
            false => cleared,
        };
        let after = Fractions {
            red_blue: resolve::<S, SAMPLES>(simd, &color[0], index),
            green_alpha: resolve::<S, SAMPLES>(simd, &color[1], index),
        };
        let same = after.red_blue.simd_eq(before.red_blue) & after.green_alpha.simd_eq(before.green_alpha);
        if same.all_true() { pixels } else { same.select(pixels, after.to_srgb()) }
    }

    #[inline(always)]
    fn depth<S: Simd>(&self, simd: S, start: usize, mut pixels: Blocks<S>) -> Blocks<S> {
        for (block, pixels) in pixels.iter_mut().enumerate() {
            let before =
                if self.loaded { self.buffers.loaded[2][start + block].floats(simd) } else { floats(simd, 0.0) };
            let after = self.buffers.depth[start + block].floats(simd);
            *pixels = after.simd_eq(before).select(*pixels, bits(to_distance(&self.context.pass.view, after)));
        }
        pixels
    }
}

#[inline(always)]
fn blocks<S: Simd>(simd: S, plane: &Plane, start: usize) -> Blocks<S> {
    [plane[start].ints(simd), plane[start + 1].ints(simd), plane[start + 2].ints(simd), plane[start + 3].ints(simd)]
}

/// The mean of a block's samples. Two fractions add up to less than 16 bits, so the halves of a lane stay apart.
#[inline(always)]
fn resolve<S: Simd, const SAMPLES: usize>(simd: S, plane: &Plane, index: usize) -> Ints<S> {
    if SAMPLES == 1 {
        return plane[index].ints(simd);
    }
    let [a, b, c, d] = blocks(simd, plane, index);
    let (first, second) = (((a + b) >> 1u32) & 0x7fff_7fff, ((c + d) >> 1u32) & 0x7fff_7fff);
    ((first + second + 0x0001_0001) >> 1u32) & 0x7fff_7fff
}

#[inline(always)]
fn to_distance<S: Simd>(view: &View, depth: Floats<S>) -> Floats<S> {
    let [scale, offset] = view.depth_terms();
    let linear = depth * scale + offset;
    if view.perspective { floats(depth.simd, 1.0) / linear } else { linear }
}

/// A depth that went to a distance and back may come out a little nearer. It is pushed back by more than that, so that
/// the surface that wrote it still passes the test.
#[inline(always)]
fn to_depth<S: Simd>(view: &View, distance: Floats<S>) -> Floats<S> {
    let [scale, offset] = view.depth_terms();
    let slack = (distance.abs() + if view.perspective { 0.0 } else { offset.abs() }) * 1e-6;
    let linear = if view.perspective { floats(distance.simd, 1.0) / (distance + slack) } else { distance + slack };
    limit((linear - offset) / scale, 0.0, f32::INFINITY)
}

/// Sixteen words of each line, `step` apart from `first`, as blocks. Past a line's end they are zero.
#[inline(always)]
fn read<S: Simd>(simd: S, lines: &[&mut [[u8; 4]]; 4], first: usize, step: usize) -> Blocks<S> {
    let mut rows = [ints(simd, 0); 4];
    for (row, line) in rows.iter_mut().zip(lines) {
        let line = line.get(first..).unwrap_or_default();
        *row = match line.first_chunk::<LANES>() {
            Some(whole) if step == 1 => Ints::load_array(simd, bytemuck::cast(*whole)),
            _ => gather(line, step).ints(simd),
        };
    }
    blocks_to_rows(rows)
}

#[inline(never)]
fn gather(line: &[[u8; 4]], step: usize) -> Lanes {
    Lanes(std::array::from_fn(|lane| line.get(lane * step).map_or(0, |word| i32::from_ne_bytes(*word))))
}

#[inline(never)]
fn scatter(line: &mut [[u8; 4]], first: usize, step: usize, values: Lanes) {
    line.iter_mut().skip(first).step_by(step).zip(values.0).for_each(|(word, value)| *word = value.to_ne_bytes());
}
