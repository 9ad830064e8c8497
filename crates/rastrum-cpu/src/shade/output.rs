//! Spreading a batch's results back into the tile, in the order in which they were drawn.

use rastrum_rhi::{Blend, Format};
use rastrum_spmd::color::Fractions;
use rastrum_spmd::kernel::Register;
use rastrum_spmd::shuffle::{load_packed, store_masked};
use rastrum_spmd::*;

use super::{Job, Piece, Stage, Stream};
use crate::tile::buffers::{Buffers, Plane, block_index};

static ZEROS: Register = [Lanes([0; _]); _];
static ONES: Register = [Lanes([1f32.to_bits() as i32; _]); _];

impl Job<'_> {
    /// The shader's output for a format, if the pass has a target for it.
    #[inline(always)]
    fn output<T>(&self, format: Format, registers: Option<T>) -> Option<T> {
        self.context.pass.attachment(format).and(registers)
    }
}

/// Whether any output of the shader has a target.
pub(super) fn is_written(job: &Job) -> bool {
    let plan = job.draw.plan;
    job.output(Format::Color, plan.color).is_some()
        || job.output(Format::Id, plan.id).is_some()
        || job.output(Format::Normal, plan.normal).is_some()
}

#[inline(always)]
pub(super) fn write<S: Simd, const SAMPLES: usize>(
    simd: S,
    job: &Job,
    pieces: &[Piece],
    vectors: usize,
    registers: &[Register],
    streams: &mut [Stream; 2],
    buffers: &mut Buffers,
) {
    let plan = job.draw.plan;
    if job.stage == Stage::Coverage {
        let discarded = &registers[usize::from(plan.pipeline.stages().1.coverage.outputs[0])];
        streams[0][..discarded.len()].copy_from_slice(discarded);
        return keep_survivors::<S, SAMPLES>(simd, job, pieces, &streams[0], buffers);
    }
    if let Some(channels) = job.output(Format::Color, plan.color) {
        let blend = plan.pipeline.state.blend;
        let channel = |k: usize, absent: &'static Register| channels[k].map_or(absent, |register| &registers[register]);
        let (red, green, blue, alpha) = (channel(0, &ZEROS), channel(1, &ZEROS), channel(2, &ZEROS), channel(3, &ONES));
        for k in 0..vectors.min(kernel::BATCH_VECTORS) {
            let alpha = alpha[k].floats(simd);
            let mut color =
                Fractions::from_floats([red[k].floats(simd), green[k].floats(simd), blue[k].floats(simd), alpha]);
            if blend != Blend::Premultiplied && !alpha.simd_ge(1.0).all_true() {
                color = color.premultiplied();
            }
            (streams[0][k], streams[1][k]) = (color.red_blue.into(), color.green_alpha.into());
        }
        match blend {
            Blend::Replace => spread_color::<S, SAMPLES, false>(simd, pieces, streams, blend, &mut buffers.color),
            _ => spread_color::<S, SAMPLES, true>(simd, pieces, streams, blend, &mut buffers.color),
        }
    }
    if SAMPLES == 1 {
        if let Some(register) = job.output(Format::Id, plan.id) {
            spread_word(simd, pieces, &registers[register], &mut streams[0], &mut buffers.id);
        }
        for (register, plane) in job.output(Format::Normal, plan.normal).into_iter().flatten().zip(&mut buffers.normal)
        {
            spread_word(simd, pieces, &registers[register], &mut streams[0], plane);
        }
    }
}

/// The values from `at` onwards, moved to the lanes of their block.
#[inline(always)]
fn unpack<S: Simd>(simd: S, stream: &Stream, at: usize, lanes: u16) -> Ints<S> {
    load_packed(simd, flat(stream), at % kernel::BATCH_LANES, lanes)
}

#[inline(always)]
fn spread_word<S: Simd>(simd: S, pieces: &[Piece], values: &Register, stream: &mut Stream, plane: &mut Plane) {
    stream[..values.len()].copy_from_slice(values);
    let mut at = 0;
    for piece in pieces {
        let lanes = piece.lanes::<1>();
        store_masked(
            &mut plane[block_index::<1>(piece.key as u16)],
            mask_of(simd, lanes),
            unpack(simd, stream, at, lanes),
        );
        at += lanes.count_ones() as usize;
    }
}

#[inline(always)]
fn spread_color<S: Simd, const SAMPLES: usize, const BLENDS: bool>(
    simd: S,
    pieces: &[Piece],
    streams: &[Stream; 2],
    blend: Blend,
    [red_blue, green_alpha]: &mut [Plane; 2],
) {
    let mut at = 0;
    for piece in pieces {
        let lanes = piece.lanes::<SAMPLES>();
        let color = Fractions {
            red_blue: unpack(simd, &streams[0], at, lanes),
            green_alpha: unpack(simd, &streams[1], at, lanes),
        };
        at += lanes.count_ones() as usize;
        for sample in 0..SAMPLES {
            let index = block_index::<SAMPLES>(piece.key as u16) + sample;
            let mask = mask_of(simd, piece.masks[sample]);
            if BLENDS {
                // Whole stores, because the next piece often loads this block and a masked store cannot be forwarded.
                let below =
                    Fractions { red_blue: red_blue[index].ints(simd), green_alpha: green_alpha[index].ints(simd) };
                let result = if blend == Blend::Add { color.plus(below) } else { color.over(below) };

                red_blue[index] = mask.select(result.red_blue, below.red_blue).into();
                green_alpha[index] = mask.select(result.green_alpha, below.green_alpha).into();
            } else {
                store_masked(&mut red_blue[index], mask, color.red_blue);
                store_masked(&mut green_alpha[index], mask, color.green_alpha);
            }
        }
    }
}

/// Drops discarded samples from their records, and gives the rest the depth test and write that they waited for.
#[inline(always)]
fn keep_survivors<S: Simd, const SAMPLES: usize>(
    simd: S,
    job: &Job,
    pieces: &[Piece],
    discarded: &Stream,
    buffers: &mut Buffers,
) {
    let state = job.draw.plan.pipeline.state;
    let first_untested = buffers.record_count - buffers.untested_depths.len() / SAMPLES;
    let mut at = 0;
    for piece in pieces {
        let (lanes, record) = (piece.lanes::<SAMPLES>(), piece.record as usize);
        let kept = mask_bits(unpack(simd, discarded, at, lanes).simd_eq(0));
        at += lanes.count_ones() as usize;
        for sample in 0..SAMPLES {
            let index = block_index::<SAMPLES>(piece.key as u16) + sample;
            let depth = buffers.untested_depths[(record - first_untested) * SAMPLES + sample].floats(simd);
            let nearer =
                if state.depth_test { mask_bits(depth.simd_ge(buffers.depth[index].floats(simd))) } else { u16::MAX };
            let passed = piece.masks[sample] & kept & nearer;
            store_masked(
                &mut buffers.depth[index],
                mask_of(simd, if state.depth_write { passed } else { 0 }),
                bits(depth),
            );
            store_masked(&mut buffers.owner[index], mask_of(simd, passed), ints(simd, record as i32));
            buffers.records[record].masks[sample] &= passed | !piece.masks[sample];
        }
    }
}
