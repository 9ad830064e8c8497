//! Passes and draws with their handles resolved, as the worker threads read them.

use std::ops::Range;

use rastrum_ir::Program;
use rastrum_rhi::{
    Budget, BufferReservation, CommandList, Descriptor, DeviceError, Instance, Pass, PipelineHandle, Resources,
};
use rastrum_spmd::kernel::{Binding, KernelError, LOOP_LIMIT, Machine, Uniforms};
use rastrum_spmd::{Isa, Lanes};
use rustc_hash::FxHashMap;

use crate::CpuOptions;
use crate::geometry::{Cluster, Part};
use crate::pipeline::Plan;
use crate::store::Store;

/// More output than this would only push textures and meshes out of the cache, and be gone before it is read.
const CACHED_BYTES: usize = 6 << 20;

pub(crate) struct Draw<'a> {
    pub plan: &'a Plan,
    pub parts: &'a [Part],
    pub instances: &'a [u32],
    /// The instances' matrices and the margin, if the draw has bounds.
    pub bounds: Option<(&'a [Instance], f32)>,
    bindings: Range<usize>,
}

/// The memory of a frame, kept for the next.
#[derive(Default)]
pub(crate) struct Lists {
    passes: Vec<(&'static Pass, Range<usize>)>,
    draws: Vec<Draw<'static>>,
    bindings: Vec<Binding<'static>>,
    pub bindings_reservation: BufferReservation,
    bound: FxHashMap<(PipelineHandle, Range<usize>), Range<usize>>,
}

/// An empty list with the memory of another, whose items differ only in their lifetime.
fn recycled<T, U>(list: Vec<T>) -> Vec<U> {
    list.into_iter().filter_map(|_| None).collect()
}

/// Passes that share no target, and so can run at once.
pub(crate) struct Frame<'a> {
    options: CpuOptions,
    /// Each with its draws.
    passes: Vec<(&'a Pass, Range<usize>)>,
    draws: Vec<Draw<'a>>,
    bindings: Vec<Binding<'a>>,
    bindings_reservation: BufferReservation,
    bound: FxHashMap<(PipelineHandle, Range<usize>), Range<usize>>,
    streams: bool,
    budget: &'a Budget,
}

impl<'a> Frame<'a> {
    pub fn new(
        options: CpuOptions,
        (resources, store): (&'a Resources, &'a Store),
        list: &'a CommandList,
        given: &[&'a Pass],
        lists: Lists,
        budget: &'a Budget,
    ) -> Result<Frame<'a>, DeviceError> {
        let (mut passes, mut draws, mut bindings) =
            (recycled(lists.passes), recycled(lists.draws), recycled(lists.bindings));
        let (mut bound, mut bindings_reservation) = (lists.bound, lists.bindings_reservation);
        bound.clear();
        let mut resolve = |draw: &rastrum_rhi::Draw| {
            let plan = &store.plans[draw.pipeline];
            let binding_range = bound.entry((draw.pipeline, draw.sets.clone())).or_insert_with(|| {
                let start = bindings.len();
                bindings.extend(plan.pipeline.module.resources.iter().map(|resource| {
                    let binding =
                        resources.descriptor(&list.sets[draw.sets.clone()], resource).and_then(|found| match found {
                            Descriptor::Buffer(buffer) => {
                                resources.buffers.get(buffer).map(|b| Binding::Buffer(&b.words))
                            }
                            Descriptor::Texture(texture) => store.textures.get(texture).map(Binding::Texture),
                            Descriptor::Sampler(sampler) => Some(Binding::Sampler(sampler)),
                        });
                    binding.unwrap_or(Binding::Empty)
                }));
                start..bindings.len()
            });
            let matrices = |buffer| bytemuck::cast_slice(resources.buffers[buffer].words.as_chunks::<16>().0);
            // The array doubles as it grows, so twice its length covers its next size too.
            bindings_reservation.ensure_capacity(budget, 2 * size_of_val(&*bindings) as u64, "the draws' bindings")?;
            Ok::<_, DeviceError>(Draw {
                plan,
                parts: &store.meshes[plan.order() as usize][draw.mesh],
                instances: &list.instances[draw.instances.clone()],
                bounds: draw.bounds.map(|bounds| (matrices(bounds.instances), bounds.margin)),
                bindings: binding_range.clone(),
            })
        };
        let bytes = |pass: &&Pass| {
            pass.area.width as usize * pass.area.height as usize * 4 * pass.attachments.iter().flatten().count()
        };
        let streams = given.iter().map(bytes).sum::<usize>() > CACHED_BYTES;
        for &pass in given {
            passes.push((pass, draws.len()..draws.len() + pass.draws.len()));
            for draw in &list.draws[pass.draws.clone()] {
                draws.push(resolve(draw)?);
            }
        }
        Ok(Frame { options, passes, draws, bindings, bindings_reservation, bound, streams, budget })
    }

    pub fn into_lists(self) -> Lists {
        let Frame { passes, draws, bindings, bindings_reservation, bound, .. } = self;
        Lists {
            passes: recycled(passes),
            draws: recycled(draws),
            bindings: recycled(bindings),
            bindings_reservation,
            bound,
        }
    }

    pub fn passes(&self) -> impl Iterator<Item = PassContext<'_>> {
        (0..self.passes.len()).map(|index| self.pass(index))
    }

    pub fn pass(&self, index: usize) -> PassContext<'_> {
        let (pass, draws) = &self.passes[index];
        PassContext {
            isa: self.options.isa,
            culling: self.options.culling,
            streams: self.streams,
            budget: self.budget,
            pass,
            draws: &self.draws[draws.clone()],
            bindings: &self.bindings,
        }
    }
}

/// One pass, ready to draw.
#[derive(Clone, Copy)]
pub(crate) struct PassContext<'a> {
    pub isa: Isa,
    pub culling: bool,
    /// Whether finished pixels should bypass the cache.
    pub streams: bool,
    pub budget: &'a Budget,
    pub pass: &'a Pass,
    pub draws: &'a [Draw<'a>],
    bindings: &'a [Binding<'a>],
}

/// One cluster of one instance of one draw.
#[derive(Clone, Copy, Default)]
pub(crate) struct ClusterRef {
    pub draw: u32,
    pub instance: u32,
    pub part: u16,
    pub cluster: u16,
}

/// Which of a vertex stage's programs to run.
#[derive(Clone, Copy)]
pub(crate) enum VertexOutputs {
    Position,
    All,
}

impl<'a> PassContext<'a> {
    /// The side of a tile in pixels. Every tile has the same number of samples.
    pub fn tile_shift(&self) -> u32 {
        if self.pass.samples == 1 { 7 } else { 6 }
    }

    #[inline(always)]
    pub fn cluster(&self, at: ClusterRef) -> (&'a Draw<'a>, &'a Part, Cluster) {
        let draw = &self.draws[at.draw as usize];
        let part = &draw.parts[usize::from(at.part)];
        (draw, part, part.clusters[usize::from(at.cluster)])
    }

    /// Runs a program of a draw on the first `vectors` vectors of the machine's registers.
    #[inline(always)]
    pub fn run(
        &self,
        machine: &mut Machine,
        draw: &Draw,
        (entry_point, program): (&str, &Program),
        instance: u32,
        vectors: usize,
    ) -> Result<(), DeviceError> {
        let pipeline = &draw.plan.pipeline;
        let (bindings, immediates) = (&self.bindings[draw.bindings.clone()], &self.pass.immediates);
        let uniforms =
            Uniforms { bindings, immediates, features: pipeline.state.features, instance, budget: self.budget };
        machine
            .run(self.isa, program, &uniforms, vectors)
            .map_err(|error| self.describe_error(error, &pipeline.module.name, entry_point))
    }

    #[cold]
    fn describe_error(&self, error: KernelError, shader: &str, entry_point: &str) -> DeviceError {
        match error {
            KernelError::Interrupted => self.budget.check().expect_err("a failed check keeps failing").into(),
            KernelError::EndlessLoop => DeviceError::EndlessLoop {
                shader: shader.to_owned(),
                entry_point: entry_point.to_owned(),
                limit: LOOP_LIMIT,
            },
        }
    }

    /// Runs the vertex stage on a cluster. Returns the registers of clip x, y, z and w.
    #[inline(always)]
    pub fn transform(
        &self,
        machine: &mut Machine,
        at: ClusterRef,
        outputs: VertexOutputs,
    ) -> Result<[usize; 4], DeviceError> {
        let (draw, part, cluster) = self.cluster(at);
        let stage = draw.plan.pipeline.stages().0;
        let program = [&stage.position, &stage.full][outputs as usize];
        machine.reserve(program);
        for &(register, slot) in &draw.plan.attributes[outputs as usize] {
            let register = &mut machine.registers[register];
            match part.component(cluster, slot) {
                // A fixed count with a limited index, so that this does not become a call to `memcpy`.
                Some(values) => (0..4).for_each(|k| register[k] = values[k.min(values.len() - 1)]),
                None => register[..4].fill(Lanes([if slot % 4 == 3 { 1f32.to_bits() as i32 } else { 0 }; _])),
            }
        }
        self.run(machine, draw, (&stage.name, program), at.instance, cluster.vectors.into())?;
        let clip = &program.outputs[..4];
        Ok([clip[0].into(), clip[1].into(), clip[2].into(), clip[3].into()])
    }
}
