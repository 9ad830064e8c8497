//! Shading: from records to colours, with lanes filled across triangles, clusters and instances of one draw.
//!
//! Only now does a cluster get its full vertex stage, and only its visible triangles get attribute planes. Their
//! pixels are packed into batches, and the results are spread back into the blocks that they came from.

mod interpolate;
mod output;
mod planes;

use planes::{Planes, SLOTS};
use rastrum_rhi::DeviceError;
use rastrum_spmd::kernel::{BATCH_LANES, BATCH_VECTORS, Machine};
use rastrum_spmd::*;

use crate::frame::{Draw, PassContext, VertexOutputs};
use crate::geometry::CLUSTER_TRIANGLES;
use crate::pipeline::Inputs;
use crate::raster::Screen;
use crate::tile::Run;
use crate::tile::buffers::{BLOCK_PLACES, Buffers, block_index};

/// Which of a fragment stage's programs to run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    /// Finds which samples are not discarded, and gives those their depth test.
    Coverage,
    Shade,
}

/// The samples of a record that are to be shaded.
#[derive(Clone, Copy, Default)]
struct Piece {
    masks: [u16; 4],
    /// The block's place, with the slot of the triangle's planes in the high half.
    key: i32,
    record: u32,
}

impl Piece {
    /// The lanes that have any sample. Each is shaded once.
    #[inline(always)]
    fn lanes<const SAMPLES: usize>(&self) -> u16 {
        if SAMPLES == 1 { self.masks[0] } else { self.masks[0] | self.masks[1] | self.masks[2] | self.masks[3] }
    }

    #[inline(always)]
    fn only(self, lanes: u16) -> Piece {
        let [a, b, c, d] = self.masks;
        Piece { masks: [a & lanes, b & lanes, c & lanes, d & lanes], ..self }
    }
}

/// A batch's worth of values, and room for a load or store that starts at its last lane.
type Stream = [Lanes; BATCH_VECTORS + 1];

#[derive(Default)]
pub(crate) struct Shader {
    machine: Machine,
    planes: Planes,
    interpolator: interpolate::Interpolator,
    /// How many slots of `planes` are in use.
    slots: usize,
    /// The first `piece_count` wait to be shaded.
    pieces: Vec<Piece>,
    piece_count: usize,
    /// One cluster's visible triangles, and a place in each.
    visible: [[Lanes; CLUSTER_TRIANGLES / LANES + 1]; 2],
    /// For each lane of the batch, its pixel's place and its triangle's slot, like `Piece::key`.
    keys: Stream,
    results: [Stream; 2],
}

/// What is being shaded.
struct Job<'a> {
    context: &'a PassContext<'a>,
    screen: &'a Screen,
    stage: Stage,
    draw: &'a Draw<'a>,
}

impl Job<'_> {
    #[inline(always)]
    fn inputs(&self) -> &Inputs {
        match &self.draw.plan.coverage {
            Some(inputs) if self.stage == Stage::Coverage => inputs,
            _ => &self.draw.plan.shade,
        }
    }
}

impl Shader {
    pub fn run<const SAMPLES: usize>(
        &mut self,
        context: &PassContext,
        screen: &Screen,
        stage: Stage,
        runs: &[Run],
        vertices: &mut Machine,
        buffers: &mut Buffers,
    ) -> Result<(), DeviceError> {
        for runs in runs.chunk_by(|a, b| a.at.draw == b.at.draw) {
            let job = Job { context, screen, stage, draw: &context.draws[runs[0].at.draw as usize] };
            if stage == Stage::Coverage || output::is_written(&job) {
                dispatch!(context.isa, simd => self.draw::<_, SAMPLES>(simd, &job, runs, vertices, buffers))?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn draw<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        job: &Job,
        runs: &[Run],
        vertices: &mut Machine,
        buffers: &mut Buffers,
    ) -> Result<(), DeviceError> {
        (self.slots, self.piece_count) = (0, 0);
        self.planes.reserve(job.inputs());
        let only_owners = job.stage == Stage::Shade && !job.draw.plan.blends();
        for (index, run) in runs.iter().enumerate() {
            if let Some(next) = runs.get(index + 1) {
                let (_, part, cluster) = job.context.cluster(next.at);
                part.prefetch_attributes(cluster);
            }
            let triangles = self.collect::<S, SAMPLES>(simd, run, only_owners, buffers);
            if triangles > 0 {
                let clip = job.context.transform(vertices, run.at, VertexOutputs::All)?;
                self.planes.take_vertices(
                    simd,
                    job,
                    &vertices.registers,
                    clip,
                    job.context.cluster(run.at).2.vectors.into(),
                );
                for vector in 0..triangles.div_ceil(LANES) {
                    let (corners, places) = (self.visible[0][vector].ints(simd), self.visible[1][vector].ints(simd));
                    self.planes.fill(job, corners, places, self.slots + vector * LANES);
                }
                self.slots += triangles;
            }
            if self.slots + CLUSTER_TRIANGLES > SLOTS || index + 1 == runs.len() {
                outlined!(simd, self.flush::<S, SAMPLES>(simd, job, buffers))?;
            }
        }
        Ok(())
    }

    /// Adds a run's surviving records to the pieces and their triangles to `visible`, and counts the triangles.
    #[inline(always)]
    fn collect<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        run: &Run,
        only_owners: bool,
        buffers: &Buffers,
    ) -> usize {
        let needed = self.piece_count + run.records.len();
        if self.pieces.len() < needed {
            self.pieces.resize(needed, Piece::default());
        }
        let [words, places] = &mut self.visible;
        let (words, places, pieces) = (flat_mut(words), flat_mut(places), self.pieces.as_mut_slice());
        let (mut triangles, mut previous, mut count) = (0, -1, self.piece_count);
        let unowned = if only_owners { 0 } else { u16::MAX };
        for (index, record) in run.records.clone().zip(&buffers.records[run.records.clone()]) {
            let mut piece = Piece { masks: [0; 4], key: 0, record: index as u32 };
            for sample in 0..SAMPLES {
                let owners = buffers.owner[block_index::<SAMPLES>(record.place) + sample].ints(simd);
                piece.masks[sample] = record.masks[sample] & (mask_bits(owners.simd_eq(index as i32)) | unowned);
            }
            // Written every time and kept only if wanted, which needs no branch.
            let survives = piece.lanes::<SAMPLES>() != 0;
            (words[triangles], places[triangles]) = (record.triangle, record.place.into());
            triangles += usize::from(survives & (record.triangle != previous));
            previous = std::hint::select_unpredictable(survives, record.triangle, previous);
            piece.key = i32::from(record.place) | ((self.slots + triangles) as i32 - 1) << 16;
            pieces[count] = piece;
            count += usize::from(survives);
        }
        self.piece_count = count;
        triangles
    }

    /// Shades all the pieces, in full batches. A piece that straddles two batches is cut in two.
    #[inline(always)]
    fn flush<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        job: &Job,
        buffers: &mut Buffers,
    ) -> Result<(), DeviceError> {
        let (count, mut start) = (std::mem::take(&mut self.piece_count), 0);
        self.slots = 0;
        while start < count {
            let (mut end, mut lanes) = (start, 0);
            for piece in &self.pieces[start..count] {
                let mask = piece.lanes::<SAMPLES>();
                shuffle::store_packed(flat_mut(&mut self.keys), lanes, mask, BLOCK_PLACES.ints(simd) + piece.key);
                (end, lanes) = (end + 1, lanes + mask.count_ones() as usize);
                if lanes >= BATCH_LANES {
                    break;
                }
            }
            let last = self.pieces[end - 1];
            let mut fits = u16::MAX;
            if lanes > BATCH_LANES {
                let mask = last.lanes::<SAMPLES>();
                let room = mask.count_ones() as usize + BATCH_LANES - lanes;
                fits = mask_bits(Lanes::INDEX.ints(simd).expand(mask_of(simd, mask)).simd_lt(room as i32));
                (self.pieces[end - 1], lanes) = (last.only(fits), BATCH_LANES);
            } else if !lanes.is_multiple_of(LANES) {
                // Spare lanes repeat a pixel, so that they take no branch and touch no texel of their own.
                let key = last.key + BLOCK_PLACES.0[last.lanes::<SAMPLES>().trailing_zeros() as usize % LANES];
                store_at(flat_mut(&mut self.keys), lanes, ints(simd, key));
            }

            self.shade_batch(simd, job, lanes.div_ceil(LANES))?;
            let (pieces, registers) = (&self.pieces[start..end], &self.machine.registers);
            output::write::<S, SAMPLES>(
                simd,
                job,
                pieces,
                lanes.div_ceil(LANES),
                registers,
                &mut self.results,
                buffers,
            );
            self.pieces[end - 1] = last.only(!fits);
            start = end - usize::from(fits != u16::MAX);
        }
        Ok(())
    }

    #[inline(always)]
    fn shade_batch<S: Simd>(&mut self, simd: S, job: &Job, vectors: usize) -> Result<(), DeviceError> {
        let stage = job.draw.plan.pipeline.stages().1;
        let program = if job.stage == Stage::Coverage { &stage.coverage } else { &stage.shade };
        self.machine.reserve(program);
        outlined!(
            simd,
            self.interpolator.run(simd, job, &self.planes, &self.keys[..vectors], &mut self.machine.registers)
        );
        job.context.run(&mut self.machine, job.draw, (&stage.name, program), 0, vectors)
    }
}
