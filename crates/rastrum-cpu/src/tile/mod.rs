//! The second phase of a pass: one tile, from its list of clusters to its finished pixels.
//!
//! Rasterizing a cluster leaves records of the blocks in which it passed the depth test. Records wait until something
//! depends on their colour, usually the end of the tile. By then most hidden ones have lost their samples to nearer
//! ones, and are never shaded.

pub(crate) mod buffers;
mod transfer;

use std::ops::Range;

use buffers::{Buffers, Region};
use rastrum_rhi::{BufferReservation, DeviceError, Rect};
use rastrum_spmd::kernel::Machine;
use rastrum_spmd::*;

use crate::binning::{Bins, Entry};
use crate::frame::{ClusterRef, PassContext, VertexOutputs};
use crate::image::Window;
use crate::pipeline::Plan;
use crate::raster::{Rasterizer, Screen};
use crate::shade::{Shader, Stage};

/// Records are shaded when there are this many, which keeps them in the cache.
const RECORD_BUDGET: usize = 1 << 14;
/// Cut-outs are tested when this many records wait, so that the survivors can hide what follows.
const UNTESTED_BUDGET: usize = 256;

/// The records that one cluster left.
pub(crate) struct Run {
    pub at: ClusterRef,
    pub records: Range<usize>,
}

/// The memory that one thread works in.
#[derive(Default)]
pub(crate) struct Worker {
    pub vertices: Machine,
    entries: Vec<Entry>,
    pub entries_reservation: BufferReservation,
    runs: Vec<Run>,
    /// The first run whose cut-outs have not been tested.
    untested: usize,
    buffers: Buffers,
    rasterizer: Box<Rasterizer>,
    shader: Box<Shader>,
}

impl Worker {
    /// Draws the part of a pass that lies in `tile`, which is given from the corner of the pass's area.
    pub fn draw_tile(
        &mut self,
        context: &PassContext,
        bins: &[Bins],
        tile: Rect,
        mut windows: [Option<Window>; 4],
    ) -> Result<(), DeviceError> {
        context.budget.check()?;
        let row = (tile.y >> context.tile_shift()) as usize;
        let entry_count: usize = bins.iter().map(|bins| bins.rows[row].len()).sum();
        if entry_count > self.entries.len() {
            let capacity = entry_count.next_power_of_two();
            let bytes = (capacity * size_of::<Entry>()) as u64;
            self.entries_reservation.ensure_capacity(context.budget, bytes, "a tile's clusters")?;
            self.entries.resize(capacity, Entry::default());
        }
        let (count, region) = self.collect_entries(bins, tile, row);
        let screen = Screen::new(context.pass.area, tile);
        if context.pass.samples == 1 {
            transfer::load::<1>(context, &mut self.buffers, region, &mut windows);
            dispatch!(context.isa, simd => self.draw_entries::<_, 1>(simd, context, &screen, count))?;
            transfer::store::<1>(context, &self.buffers, region, tile, &mut windows);
        } else {
            transfer::load::<4>(context, &mut self.buffers, region, &mut windows);
            dispatch!(context.isa, simd => self.draw_entries::<_, 4>(simd, context, &screen, count))?;
            transfer::store::<4>(context, &self.buffers, region, tile, &mut windows);
        }
        Ok(())
    }

    /// Gathers the entries that touch the tile, with their pixels in its own terms, and the region that they span.
    fn collect_entries(&mut self, bins: &[Bins], tile: Rect, row: usize) -> (usize, Region) {
        let origin = [tile.x as u16, tile.y as u16];
        let end = [(tile.x + tile.width - 1) as u16, (tile.y + tile.height - 1) as u16];
        let mut count = 0;
        for bins in bins {
            for entry in &bins.rows[row] {
                self.entries[count] = *entry;
                count += usize::from((entry.first[0] <= end[0]) & (entry.last[0] >= origin[0]));
            }
        }
        let (mut first, mut last) = ([u16::MAX; 2], [0; 2]);
        for entry in &mut self.entries[..count] {
            for axis in 0..2 {
                entry.first[axis] = entry.first[axis].saturating_sub(origin[axis]);
                entry.last[axis] = entry.last[axis].min(end[axis]) - origin[axis];
                (first[axis], last[axis]) = (first[axis].min(entry.first[axis]), last[axis].max(entry.last[axis]));
            }
        }
        (count, if count == 0 { Region::default() } else { Region::around(first, last) })
    }

    #[inline(always)]
    fn draw_entries<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        context: &PassContext,
        screen: &Screen,
        count: usize,
    ) -> Result<(), DeviceError> {
        self.forget_records();
        let mut previous: Option<&Plan> = None;
        for index in 0..count {
            let entry = self.entries[index];
            let (draw, part, cluster) = context.cluster(entry.at);
            let plan = draw.plan;
            if let Some(previous) = previous.replace(plan).filter(|&previous| !std::ptr::eq(previous, plan)) {
                self.change_pipeline::<SAMPLES>(context, screen, previous, plan)?;
            }
            if index + 2 < count {
                let (_, part, cluster) = context.cluster(self.entries[index + 2].at);
                part.prefetch_geometry(cluster);
            }
            if context.culling && plan.pipeline.state.depth_test && self.buffers.hides::<S, SAMPLES>(simd, &entry) {
                continue;
            }

            let clip = context.transform(&mut self.vertices, entry.at, VertexOutputs::Position)?;
            let registers = &self.vertices.registers;
            let clip = [&registers[clip[0]], &registers[clip[1]], &registers[clip[2]], &registers[clip[3]]];
            let start = self.buffers.record_count;
            self.rasterizer.cluster::<S, SAMPLES>(
                simd,
                screen,
                plan,
                clip,
                part.triangles(cluster),
                cluster,
                &mut self.buffers,
            );
            let end = self.buffers.record_count;
            if end > start {
                self.runs.push(Run { at: entry.at, records: start..end });
                if plan.coverage.is_none() {
                    self.untested = self.runs.len();
                } else if end - self.runs[self.untested].records.start > UNTESTED_BUDGET {
                    self.test_cut_outs::<SAMPLES>(context, screen)?;
                }
                if end > RECORD_BUDGET {
                    self.shade::<SAMPLES>(context, screen)?;
                }
            }
        }
        self.shade::<SAMPLES>(context, screen)
    }

    /// Finishes what the next pipeline's fragments depend on, or would wrongly hide.
    #[inline(never)]
    fn change_pipeline<const SAMPLES: usize>(
        &mut self,
        context: &PassContext,
        screen: &Screen,
        previous: &Plan,
        next: &Plan,
    ) -> Result<(), DeviceError> {
        let effects = |plan: &Plan| (plan.blends(), plan.color.is_some(), plan.id.is_some(), plan.normal.is_some());
        if effects(previous) != effects(next) {
            self.shade::<SAMPLES>(context, screen)
        } else if next.coverage.is_none() {
            self.test_cut_outs::<SAMPLES>(context, screen)
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn test_cut_outs<const SAMPLES: usize>(
        &mut self,
        context: &PassContext,
        screen: &Screen,
    ) -> Result<(), DeviceError> {
        let runs = &self.runs[std::mem::replace(&mut self.untested, self.runs.len())..];
        self.shader.run::<SAMPLES>(context, screen, Stage::Coverage, runs, &mut self.vertices, &mut self.buffers)?;
        self.buffers.untested_depths.clear();
        Ok(())
    }

    #[inline(never)]
    fn shade<const SAMPLES: usize>(&mut self, context: &PassContext, screen: &Screen) -> Result<(), DeviceError> {
        self.test_cut_outs::<SAMPLES>(context, screen)?;
        self.shader.run::<SAMPLES>(context, screen, Stage::Shade, &self.runs, &mut self.vertices, &mut self.buffers)?;
        self.forget_records();
        Ok(())
    }

    fn forget_records(&mut self) {
        self.runs.clear();
        self.buffers.untested_depths.clear();
        (self.untested, self.buffers.record_count) = (0, 0);
    }
}
