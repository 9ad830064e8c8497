//! Culling triangles in a compute shader, into an index buffer that is drawn indirectly.

use bytemuck::{Pod, Zeroable};
use rastrum_rhi::{self as rhi, Blend, CommandList, Resources};
use rustc_hash::FxHashMap;
use wgpu::util::DrawIndexedIndirectArgs;
use wgpu::{BufferUsages, CommandEncoder, ShaderStages};

use crate::context::{Context, storage, uniform, window};
use crate::plan::{GROUP_CELLS, Group};
use crate::store::Store;

const WORKGROUP: u32 = 256;
/// A dispatch for fewer triangles than this costs more than drawing them.
const WORTHWHILE: u64 = 8192;
const JOBS_BYTES: u64 = (GROUP_CELLS * size_of::<Job>()) as u64;

/// `Job` in `cull.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    slot: u32,
    first_instance: u32,
    instances: u32,
    draw: u32,
    first_index: u32,
    windings: u32,
    unused: [u32; 2],
}

/// A cell of a group, a draw of the list and a part of its mesh.
pub(crate) type DrawKey = (usize, usize, usize);

pub(crate) struct Culler {
    layout: wgpu::BindGroupLayout,
    pipeline: Option<wgpu::ComputePipeline>,
    jobs: wgpu::Buffer,
    pub arguments: wgpu::Buffer,
    pub survivors: wgpu::Buffer,
}

/// The draws of one part of one mesh, from one buffer of instances.
struct Dispatch {
    key: (rhi::MeshHandle, usize, rhi::BufferHandle),
    offset: u32,
    workgroups: [u32; 2],
}

impl Culler {
    pub fn new(context: &Context) -> Culler {
        let types = [storage(true), storage(true), storage(true), storage(false), storage(false), uniform(true)];
        Culler {
            layout: context.layout(ShaderStages::COMPUTE, (0..).zip(types)),
            pipeline: None,
            jobs: context.buffer(JOBS_BYTES, BufferUsages::UNIFORM | BufferUsages::COPY_DST),
            arguments: context.buffer(256, BufferUsages::STORAGE | BufferUsages::INDIRECT | BufferUsages::COPY_DST),
            survivors: context.buffer(256, BufferUsages::STORAGE | BufferUsages::INDEX),
        }
    }

    /// Culls the group's draws that gain from it. Returns where each one's indirect arguments are.
    pub fn run(
        &mut self,
        context: &Context,
        encoder: &mut CommandEncoder,
        (store, resources, list): (&Store, &Resources, &CommandList),
        group: &Group,
        [slots, instance_list]: [&wgpu::Buffer; 2],
    ) -> FxHashMap<DrawKey, u64> {
        let (mut placed, mut arguments, mut jobs, mut dispatches) =
            (FxHashMap::default(), Vec::new(), Vec::new(), Vec::new());
        let mut indices = 0;
        for (key, draws) in candidates(context, store, resources, list, group) {
            let triangles = u64::from(store.meshes[key.0][key.1].triangles);
            let sizes = || draws.iter().map(|(_, job)| triangles * u64::from(job.instances));
            let total: u64 = sizes().sum();
            if total < WORTHWHILE || (indices + 3 * total) * 4 > context.buffer_bytes {
                continue;
            }
            for draws in draws.chunks(GROUP_CELLS) {
                let workgroups = [sizes().max().unwrap_or(0).div_ceil(WORKGROUP.into()) as u32, draws.len() as u32];
                dispatches.push(Dispatch { key, offset: size_of_val(jobs.as_slice()) as u32, workgroups });
                for &(draw, job) in draws {
                    placed.insert(draw, size_of_val(arguments.as_slice()) as u64);
                    jobs.push(Job { draw: arguments.len() as u32, first_index: indices as u32, ..job });
                    let (first_index, first_instance) = (indices as u32, job.first_instance);
                    arguments.push(DrawIndexedIndirectArgs {
                        index_count: 0,
                        instance_count: 1,
                        first_index,
                        base_vertex: 0,
                        first_instance,
                    });
                    indices += 3 * triangles * u64::from(job.instances);
                }
                jobs.resize(jobs.len().next_multiple_of(256 / size_of::<Job>()), Job::zeroed());
            }
        }
        if dispatches.is_empty() {
            return placed;
        }
        context.reserve(&mut self.jobs, size_of_val(jobs.as_slice()) as u64 + JOBS_BYTES);
        context.refill(&mut self.jobs, &jobs);
        context.refill(&mut self.arguments, &arguments);
        context.reserve(&mut self.survivors, indices * 4);
        self.dispatch(context, encoder, store, [slots, instance_list], &dispatches);
        placed
    }

    fn dispatch(
        &mut self,
        context: &Context,
        encoder: &mut CommandEncoder,
        store: &Store,
        shared: [&wgpu::Buffer; 2],
        dispatches: &[Dispatch],
    ) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(self.pipeline.get_or_insert_with(|| {
            let (layout, module) = (
                context.pipeline_layout(&[&self.layout, &store.mesh_layout]),
                context.module(&[include_str!("../wgsl/cull.wgsl")]),
            );
            context.compute_pipeline(Some(&layout), (&module, "main"), &[])
        }));
        let mut groups = FxHashMap::default();
        for &Dispatch { key: (mesh, part, instances), offset, workgroups: [x, y] } in dispatches {
            let group = groups.entry(instances).or_insert_with(|| {
                let whole = [shared[0], shared[1], &store.buffers[instances].0, &self.arguments, &self.survivors]
                    .map(wgpu::Buffer::as_entire_binding);
                context.bind(&self.layout, (0..).zip(whole.into_iter().chain([window(&self.jobs, 0, JOBS_BYTES)])))
            });
            pass.set_bind_group(0, &*group, &[offset]);
            pass.set_bind_group(1, &store.meshes[mesh][part].group, &[]);
            pass.dispatch_workgroups(x, y, 1);
        }
    }
}

type Candidates = FxHashMap<(rhi::MeshHandle, usize, rhi::BufferHandle), Vec<(DrawKey, Job)>>;

/// The draws whose vertices are known to go where their matrices put them, and whose triangles may change order.
fn candidates(
    context: &Context,
    store: &Store,
    resources: &Resources,
    list: &CommandList,
    group: &Group,
) -> Candidates {
    let mut found = Candidates::default();
    if !context.device.features().contains(wgpu::Features::INDIRECT_FIRST_INSTANCE) {
        return found;
    }
    let most_triangles =
        u64::from(context.device.limits().max_compute_workgroups_per_dimension.min(1 << 23) * WORKGROUP);
    for (slot, index) in
        group.cells.iter().enumerate().flat_map(|(slot, cell)| cell.pass.draws.clone().map(move |index| (slot, index)))
    {
        let draw = &list.draws[index];
        let (state, instances) = (resources.pipelines[draw.pipeline].state, draw.instances.len() as u64);
        let Some(bounds) = draw.bounds.filter(|bounds| {
            bounds.margin == 0.0 && state.blend == Blend::Replace && state.depth_test && state.depth_write
        }) else {
            continue;
        };
        let [clockwise, counter_clockwise] = state.drawn_windings().map(u32::from);
        let (first_instance, windings) = (draw.instances.start as u32, clockwise | counter_clockwise << 1);
        let job = Job { slot: slot as u32, first_instance, instances: instances as u32, windings, ..Job::zeroed() };
        for (number, part) in store.meshes[draw.mesh].iter().enumerate() {
            if instances << part.vertex_bits <= 1 << 31 && instances * u64::from(part.triangles) <= most_triangles {
                found.entry((draw.mesh, number, bounds.instances)).or_default().push(((slot, index, number), job));
            }
        }
    }
    found
}
