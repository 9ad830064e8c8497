//! How a shader program runs: on a batch of lanes, with its values in a file of registers.
//!
//! A batch is several vectors wide. That spreads the cost of each branch on uniform values and of each choice of
//! texture format over many lanes, so that one shader serves every material.

use rastrum_ir::{Code, Program, Query, Sample, Sampler};
use rastrum_workers::{Budget, BudgetError};

use crate::interpreter;
use crate::texture::{self, Footprints, Texture};
use crate::*;

/// The most vectors in a batch.
pub const BATCH_VECTORS: usize = 16;
/// The most lanes in a batch.
pub const BATCH_LANES: usize = BATCH_VECTORS * LANES;
/// The most loop iterations that one run of a program may take.
pub const LOOP_LIMIT: u32 = 1 << 20;
/// The budget is checked once in this many runs, and once in this many loop iterations of one run.
const BUDGET_CHECK_INTERVAL: u32 = 64;

/// One value for each lane of a batch.
pub type Register = [Lanes; BATCH_VECTORS];

/// How many steps a compiled loop takes over some vectors.
///
/// Where a vector needs several of the processor's registers, a step does half of one. That halves the registers that
/// the loop's values need, and the compiler drops all work on the other half, which nothing stores.
#[inline(always)]
pub fn steps<S: Simd>(simd: S, vectors: usize) -> usize {
    if shuffle::is_wide(simd) { vectors } else { 2 * vectors }
}

/// The lanes of a register that belong to a step.
#[inline(always)]
pub fn load<S: Simd>(simd: S, register: &Register, step: usize) -> Ints<S> {
    if shuffle::is_wide(simd) {
        return register[step].ints(simd);
    }
    let half = fearless_simd::i32x8::load_array_ref(simd, &flat(register).as_chunks().0[step]);
    half.combine(half)
}

/// Sets those lanes.
#[inline(always)]
pub fn store<S: Simd>(register: &mut Register, step: usize, value: Ints<S>) {
    match shuffle::is_wide(value.simd) {
        true => register[step] = value.into(),
        false => flat_mut(register).as_chunks_mut().0[step] = value.split().0.to_array(),
    }
}

/// A program compiled to Rust at build time.
pub struct Kernel(pub fn(&mut Batch<'_>) -> Result<(), KernelError>);

/// Why a program did not run to its end.
#[derive(Clone, Copy, Debug)]
pub enum KernelError {
    /// It took more than [`LOOP_LIMIT`] loop iterations.
    EndlessLoop,
    /// [`Budget::check`] failed, as it will from now on. The cause is left out to keep this type one byte.
    Interrupted,
}

impl From<BudgetError> for KernelError {
    fn from(_: BudgetError) -> KernelError {
        KernelError::Interrupted
    }
}

/// What is bound to one resource of a shader.
#[derive(Clone, Copy)]
pub enum Binding<'a> {
    /// Nothing: a buffer of no words, or a white texture.
    Empty,
    /// A buffer.
    Buffer(&'a [u32]),
    /// A texture.
    Texture(&'a Texture),
    /// A sampler.
    Sampler(Sampler),
}

/// The values that are the same for all lanes.
#[derive(Clone, Copy)]
pub struct Uniforms<'a> {
    /// What is bound to each resource of the shader module.
    pub bindings: &'a [Binding<'a>],
    /// The shader's `var<immediate>` data.
    pub immediates: &'a [u32],
    /// The pipeline's feature bits.
    pub features: u32,
    /// The index of the instance being drawn.
    pub instance: u32,
    /// The limits of the job.
    pub budget: &'a Budget,
}

impl<'a> Uniforms<'a> {
    /// The words of a buffer resource. The index `u16::MAX` stands for the immediates.
    #[inline(always)]
    pub fn buffer(&self, resource: u16) -> &'a [u32] {
        match self.bindings.get(usize::from(resource)) {
            Some(Binding::Buffer(words)) => words,
            Some(_) => &[],
            None => self.immediates,
        }
    }

    /// The word of a buffer at `address + offset`, or zero.
    #[inline(always)]
    pub fn word(buffer: &[u32], address: i32, offset: u32) -> i32 {
        buffer.get((address as u32 as usize).wrapping_add(offset as usize)).copied().unwrap_or(0) as i32
    }

    /// The answer to a query.
    #[inline(always)]
    pub fn query(&self, query: Query) -> i32 {
        (match query {
            Query::Features => self.features,
            Query::Instance => self.instance,
            Query::Width(resource) => self.texture(resource).map_or(1, |texture| texture.size()[0]),
            Query::Height(resource) => self.texture(resource).map_or(1, |texture| texture.size()[1]),
            Query::Levels(resource) => self.texture(resource).map_or(1, Texture::levels),
        }) as i32
    }

    pub(crate) fn texture(&self, resource: u16) -> Option<&'a Texture> {
        match self.bindings.get(usize::from(resource)) {
            Some(Binding::Texture(texture)) => Some(texture),
            _ => None,
        }
    }

    pub(crate) fn sampler(&self, resource: u16) -> Sampler {
        match self.bindings.get(usize::from(resource)) {
            Some(Binding::Sampler(sampler)) => *sampler,
            _ => Sampler::default(),
        }
    }
}

/// The memory in which programs run.
#[derive(Default)]
pub struct Machine {
    /// Inputs go in before a run, and outputs come out after it.
    pub registers: Vec<Register>,
    pub(crate) scalars: Vec<Lanes>,
    pub(crate) literals: [Lanes; 6],
    pub(crate) footprints: Box<Footprints>,
    /// Registers for accesses that are made of several.
    pub(crate) scratch: Vec<Register>,
    run_count: u32,
}

impl Machine {
    /// Makes room for a program's registers.
    #[inline(always)]
    pub fn reserve(&mut self, program: &Program) {
        if self.registers.len() < usize::from(program.registers) {
            self.registers.resize(program.registers.into(), Register::default());
        }
    }

    /// Runs a program on the first `vectors` vectors of the registers, which must have been reserved.
    #[inline]
    pub fn run(&mut self, isa: Isa, program: &Program, uniforms: &Uniforms, vectors: usize) -> Result<(), KernelError> {
        self.run_count = self.run_count.wrapping_add(1);
        if self.run_count.is_multiple_of(BUDGET_CHECK_INTERVAL) {
            uniforms.budget.check()?;
        }
        self.footprints.forget();
        let batch = &mut Batch { isa, vectors, uniforms, machine: self, iterations: 0 };
        match &program.code {
            Code::Native(kernel) => kernel.downcast_ref::<Kernel>().expect("native code is a kernel").0(batch),
            Code::Instructions(instructions) => interpreter::run(batch, instructions, program.scalars),
        }
    }
}

/// One run of a program.
pub struct Batch<'a> {
    /// The instruction set to use.
    pub isa: Isa,
    /// The values that all lanes share.
    pub uniforms: &'a Uniforms<'a>,
    pub(crate) vectors: usize,
    pub(crate) machine: &'a mut Machine,
    iterations: u32,
}

impl Batch<'_> {
    /// How many vectors of each register are in use.
    #[inline(always)]
    pub fn vectors(&self) -> usize {
        self.vectors.min(BATCH_VECTORS)
    }

    /// The first `N` registers.
    #[inline(always)]
    pub fn registers<const N: usize>(&mut self) -> &mut [Register; N] {
        self.machine.registers.first_chunk_mut().expect("the registers are reserved")
    }

    /// All ones if a register is true in any lane, else zero.
    #[inline(always)]
    pub fn any<S: Simd>(&self, simd: S, register: u16) -> i32 {
        let mut any = ints(simd, 0);
        for vector in &self.machine.registers[usize::from(register)][..self.vectors()] {
            any |= vector.ints(simd);
        }
        -i32::from(any.simd_lt(0).any_true())
    }

    /// Reads a texture.
    #[inline(always)]
    pub fn sample(&mut self, sample: &Sample) {
        texture::sample(self, sample);
    }

    /// Runs instructions that need this many scalars.
    pub fn interpret(&mut self, instructions: &[rastrum_ir::Instruction], scalars: u16) -> Result<(), KernelError> {
        interpreter::run(self, instructions, scalars)
    }

    /// Counts one loop iteration.
    #[inline(always)]
    pub fn iterate(&mut self) -> Result<(), KernelError> {
        self.iterations += 1;
        if self.iterations.is_multiple_of(BUDGET_CHECK_INTERVAL) { self.check_limits() } else { Ok(()) }
    }

    #[cold]
    #[inline(never)]
    fn check_limits(&self) -> Result<(), KernelError> {
        if self.iterations > LOOP_LIMIT {
            return Err(KernelError::EndlessLoop);
        }
        Ok(self.uniforms.budget.check()?)
    }
}
