//! The first phase of a pass: cull clusters, 16 at a time, and list the rest under the rows of tiles that they touch.

use std::ops::Range;

use glam::{Mat4, Vec3, Vec4};
use rastrum_rhi::{BudgetError, BufferReservation, DeviceError, Instance, View};
use rastrum_spmd::kernel::Machine;
use rastrum_spmd::*;

use crate::frame::{ClusterRef, Draw, Frame, PassContext, VertexOutputs};
use crate::geometry::Bounds;

/// The fewest clusters that are worth a task of their own.
const TASK_CLUSTERS: usize = 4096;
/// The budget is checked once in this many units of work.
const BUDGET_CHECK_INTERVAL: usize = 256;
/// More than rounding and snapping can move a vertex, in pixels.
const SLACK: f32 = 0.05;

/// A cluster that may be visible.
#[derive(Clone, Copy, Default)]
pub(crate) struct Entry {
    pub at: ClusterRef,
    /// The first and last pixels that it may cover, in the pass's area.
    pub first: [u16; 2],
    pub last: [u16; 2],
    /// No fragment of it has a greater, which is nearer, depth.
    pub nearest: f32,
}

/// A stretch of a pass's work. Its unit is one part of one instance, counted through the draws in order.
pub(crate) struct Task {
    pub pass: usize,
    pub clusters: usize,
    /// The draw and the unit of it at which the task starts, and those before which it ends.
    span: Range<(usize, usize)>,
}

/// Splits the passes into tasks, in drawing order.
pub(crate) fn split(frame: &Frame, threads: usize, tasks: &mut Vec<Task>) {
    let per_instance = |draw: &Draw| draw.parts.iter().map(|part| part.clusters.len()).sum::<usize>();
    let draws = frame.passes().flat_map(|context| context.draws);
    let total: usize = draws.map(|draw| per_instance(draw) * draw.instances.len()).sum();
    let size = (total / (threads * 4)).max(TASK_CLUSTERS);
    tasks.clear();
    for (pass, PassContext { draws, .. }) in frame.passes().enumerate() {
        for (index, draw) in draws.iter().enumerate() {
            let (units, mut done) = (draw.instances.len() * draw.parts.len(), 0);
            let per_unit = per_instance(draw).div_ceil(draw.parts.len().max(1)).max(1);
            while done < units {
                if tasks.last().is_none_or(|task| task.pass != pass || task.clusters >= size) {
                    tasks.push(Task { pass, clusters: 0, span: (index, done)..(index, done) });
                }
                let task = tasks.last_mut().expect("one was just added");
                let count = (size - task.clusters).div_ceil(per_unit).min(units - done);
                task.span.end = (index, done + count);
                task.clusters += count * per_unit;
                done += count;
            }
        }
    }
}

/// One task's entries for each row of tiles, in drawing order.
#[derive(Default)]
pub(crate) struct Bins {
    pub rows: Vec<Vec<Entry>>,
    /// Covers the capacity of all the rows.
    pub reservation: BufferReservation,
}

impl Bins {
    pub fn fill(&mut self, context: &PassContext, task: &Task, machine: &mut Machine) -> Result<(), DeviceError> {
        self.rows.iter_mut().for_each(Vec::clear);
        let rows = (context.pass.area.height as usize).div_ceil(1 << context.tile_shift());
        self.rows.resize_with(rows.max(self.rows.len()), Vec::new);
        let Range { start, end } = task.span;
        for (index, draw) in context.draws.iter().enumerate().take(end.0 + 1).skip(start.0) {
            let first = if index == start.0 { start.1 } else { 0 };
            let units = first..if index == end.0 { end.1 } else { draw.instances.len() * draw.parts.len() };
            if !units.is_empty() {
                dispatch!(context.isa, simd => self.add_draw(simd, context, index, units, machine))?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn add_draw<S: Simd>(
        &mut self,
        simd: S,
        context: &PassContext,
        index: usize,
        units: Range<usize>,
        machine: &mut Machine,
    ) -> Result<(), DeviceError> {
        let draw = &context.draws[index];
        let (mut instance, mut part) = (units.start / draw.parts.len(), units.start % draw.parts.len());
        for unit in units {
            if (unit + 1).is_multiple_of(BUDGET_CHECK_INTERVAL) {
                context.budget.check()?;
            }
            let mut at =
                ClusterRef { draw: index as u32, instance: draw.instances[instance], part: part as u16, cluster: 0 };
            let placement = match draw.bounds {
                Some((instances, margin)) if context.culling => {
                    let ahead = draw.instances.get(instance + 8).map_or(0, |&ahead| ahead as usize);
                    shuffle::prefetch(instances, ahead);
                    Some(Placement::new(&context.pass.view, &instances[at.instance as usize], margin, draw))
                }
                _ => None,
            };
            let clusters = draw.parts[part].clusters.len();
            for (group, bounds) in draw.parts[part].bounds.iter().enumerate() {
                at.cluster = (group * LANES) as u16;
                let lanes = first_lanes(clusters - group * LANES);
                let extent = match &placement {
                    Some(placement) => placement.project(simd, bounds),
                    None if context.culling => measure(simd, context, at, lanes, machine)?,
                    None => Extent::everywhere(simd),
                };
                self.add(context, at, lanes, &extent)?;
            }
            (instance, part) = if part + 1 == draw.parts.len() { (instance + 1, 0) } else { (instance, part + 1) };
        }
        Ok(())
    }

    #[inline(always)]
    fn add<S: Simd>(
        &mut self,
        context: &PassContext,
        at: ClusterRef,
        lanes: u16,
        extent: &Extent<S>,
    ) -> Result<(), BudgetError> {
        let (simd, area) = (extent.nearest.simd, context.pass.area);
        let reach = SLACK + if context.pass.samples == 1 { 0.0 } else { 0.375 };
        let mut visible = extent.visible & !extent.nearest.simd_lt(0.0);
        let (mut first, mut last) = ([ints(simd, 0); 2], [ints(simd, 0); 2]);
        for (axis, size) in [area.width as f32, area.height as f32].into_iter().enumerate() {
            let (low, high) = (extent.low[axis], extent.high[axis]);
            let (low, high) = if axis == 0 { (low, high) } else { (-high, -low) };
            // NaN comes out as the whole area.
            first[axis] = truncate(limit(low.mul_add(size / 2.0, size / 2.0 - 0.5 - reach), 0.0, size).ceil());
            last[axis] = -truncate(limit(-high.mul_add(size / 2.0, size / 2.0 - 0.5 + reach), 1.0 - size, 1.0).ceil());
            visible &= first[axis].simd_le(last[axis]);
        }
        let (first, last) = (Lanes::from(first[0] | (first[1] << 16u32)), Lanes::from(last[0] | (last[1] << 16u32)));
        let (nearest, shift) = (Lanes::from(extent.nearest), context.tile_shift());
        for lane in set_bits(lanes & mask_bits(visible)) {
            let (first, last) = (first.0[lane], last.0[lane]);
            let entry = Entry {
                at: ClusterRef { cluster: at.cluster + lane as u16, ..at },
                first: [first as u16, (first >> 16) as u16],
                last: [last as u16, (last >> 16) as u16],
                nearest: nearest.float(lane),
            };
            for row in entry.first[1] >> shift..(entry.last[1] >> shift) + 1 {
                let entries = &mut self.rows[usize::from(row)];
                if entries.len() == entries.capacity() {
                    grow_row(entries, &mut self.reservation, context)?;
                }
                entries.push(entry);
            }
        }
        Ok(())
    }
}

/// Doubles the capacity of one row of some bins.
#[cold]
#[inline(never)]
fn grow_row(
    entries: &mut Vec<Entry>,
    reservation: &mut BufferReservation,
    context: &PassContext,
) -> Result<(), BudgetError> {
    let added_count = entries.capacity().max(4);
    let bytes = reservation.bytes() + (added_count * size_of::<Entry>()) as u64;
    reservation.ensure_capacity(context.budget, bytes, "the rasterizer's tile bins")?;
    entries.reserve_exact(added_count);
    Ok(())
}

/// Where 16 clusters may lie, in normalised device coordinates.
struct Extent<S: Simd> {
    low: [Floats<S>; 2],
    high: [Floats<S>; 2],
    nearest: Floats<S>,
    visible: Mask<S>,
}

impl<S: Simd> Extent<S> {
    #[inline(always)]
    fn everywhere(simd: S) -> Self {
        let (infinity, visible) = (floats(simd, f32::INFINITY), Mask::splat(simd, true));
        Extent { low: [-infinity; 2], high: [infinity; 2], nearest: infinity, visible }
    }
}

/// One instance as the camera sees it.
struct Placement {
    /// The rows of the matrix from object space to clip space.
    rows: [Vec4; 4],
    margin: f32,
    /// The eye in homogeneous object space, signed so that triangles whose normals point to it are culled.
    culling_eye: Option<Vec4>,
}

impl Placement {
    #[inline(always)]
    fn new(view: &View, instance: &Instance, margin: f32, draw: &Draw) -> Placement {
        let mut rows = [Vec4::W; 4];
        for (k, row) in instance.rows.iter().enumerate() {
            rows[k] = Vec4::from_array(*row) - Vec4::W * view.eye[k];
        }
        let transposed = Mat4::from_cols(rows[0], rows[1], rows[2], rows[3])
            * Mat4::from_cols_array_2d(&view.clip_from_offset).transpose();
        let [x, y, z, w] = [transposed.x_axis, transposed.y_axis, transposed.z_axis, transposed.w_axis];

        // The eye is the point that clip x, y and w all map to zero. With this sign, a triangle whose normal points
        // to it runs counter-clockwise on screen.
        let [clockwise, counter_clockwise] = draw.plan.draws_winding;
        let culling_eye = (clockwise != counter_clockwise && margin == 0.0).then(|| {
            let [a, b, c]: [glam::Vec3A; 3] = [x, y, w].map(glam::Vec3A::from_vec4);
            let direction = a.cross(b) * w.w + b.cross(c) * x.w + c.cross(a) * y.w;
            let eye = Vec3::from(direction).extend(-a.cross(b).dot(c));
            eye / eye.abs().max_element() * if clockwise { 1.0 } else { -1.0 }
        });
        Placement { rows: [x, y, z, w], margin, culling_eye }
    }

    #[inline(always)]
    fn project<S: Simd>(&self, simd: S, bounds: &Bounds) -> Extent<S> {
        let centre = load3(simd, &bounds.centre);
        let [x, y, z] = load3(simd, &bounds.half_size);
        let half_size = [x + self.margin, y + self.margin, z + self.margin];
        let [x_row, y_row, z_row, w_row] = self.rows;
        let w = plane(w_row, centre);
        let least_w = w - plane(w_row.abs().with_w(0.0), half_size);
        let (inverse_w, inverse_least_w) = (floats(simd, 1.0) / w, floats(simd, 1.0) / least_w);

        let mut extent = Extent::everywhere(simd);
        let in_front = least_w.simd_gt(w * 1e-3) & w.simd_gt(0.0);
        for (axis, row) in [x_row, y_row, z_row].into_iter().enumerate() {
            // Over the box, `row / w` strays from its value at the centre by at most this much.
            let middle = plane(row, centre) * inverse_w;
            let mut stray = floats(simd, if axis == 2 { row.w.abs() * 2e-6 } else { 0.0 });
            for k in 0..3 {
                stray = middle.mul_add(-w_row[k], row[k]).abs().mul_add(half_size[k], stray);
            }
            stray *= inverse_least_w;
            if axis == 2 {
                extent.nearest = in_front.select(middle.abs().mul_add(1e-5, middle + stray), extent.nearest);
            } else {
                extent.low[axis] = in_front.select(middle - stray, extent.low[axis]);
                extent.high[axis] = in_front.select(middle + stray, extent.high[axis]);
            }
        }
        if !in_front.all_true() {
            for side in [w_row + x_row, w_row - x_row, w_row + y_row, w_row - y_row, w_row - z_row] {
                extent.visible &= !(plane(side, centre) + plane(side.abs().with_w(0.0), half_size)).simd_lt(0.0);
            }
        }
        if let Some(eye) = self.culling_eye {
            let to_eye =
                [centre[0].mul_add(-eye.w, eye.x), centre[1].mul_add(-eye.w, eye.y), centre[2].mul_add(-eye.w, eye.z)];
            let radius = dot(half_size, half_size).sqrt() * eye.w.abs();
            let needed = dot(to_eye, to_eye).sqrt().mul_add(bounds.cone_sine.floats(simd), radius);
            // A length that underflows to zero proves nothing.
            extent.visible &= !(dot(to_eye, load3(simd, &bounds.cone_axis)).simd_gt(needed) & needed.simd_gt(1e-15));
        }
        extent
    }
}

/// The extents of clusters whose vertex stage promises no bounds, found by running it.
#[inline(always)]
fn measure<S: Simd>(
    simd: S,
    context: &PassContext,
    first: ClusterRef,
    lanes: u16,
    machine: &mut Machine,
) -> Result<Extent<S>, DeviceError> {
    let mut extent = Extent::everywhere(simd);
    for lane in set_bits(lanes) {
        let at = ClusterRef { cluster: first.cluster + lane as u16, ..first };
        let clip = context.transform(machine, at, VertexOutputs::Position)?;
        let (mut low, mut high) = ([floats(simd, f32::INFINITY); 3], [floats(simd, f32::NEG_INFINITY); 3]);
        let mut projects = Mask::splat(simd, true);
        for vector in 0..usize::from(context.cluster(at).2.vectors) {
            let w = machine.registers[clip[3]][vector].floats(simd);
            for axis in 0..3 {
                let value = machine.registers[clip[axis]][vector].floats(simd) / w;
                (low[axis], high[axis]) = (low[axis].min(value), high[axis].max(value));
                projects &= w.simd_gt(0.0) & value.is_finite();
            }
        }
        if projects.all_true() {
            for axis in 0..2 {
                (extent.low[axis][lane], extent.high[axis][lane]) = (low[axis].reduce_min(), high[axis].reduce_max());
            }
            extent.nearest[lane] = high[2].reduce_max() * (1.0 + 1e-5);
        }
    }
    Ok(extent)
}

#[inline(always)]
fn load3<S: Simd>(simd: S, [x, y, z]: &[Lanes; 3]) -> [Floats<S>; 3] {
    [x.floats(simd), y.floats(simd), z.floats(simd)]
}

#[inline(always)]
fn plane<S: Simd>(row: Vec4, [x, y, z]: [Floats<S>; 3]) -> Floats<S> {
    x.mul_add(row.x, y.mul_add(row.y, z.mul_add(row.z, row.w)))
}

#[inline(always)]
fn dot<S: Simd>(a: [Floats<S>; 3], b: [Floats<S>; 3]) -> Floats<S> {
    a[0].mul_add(b[0], a[1].mul_add(b[1], a[2] * b[2]))
}
