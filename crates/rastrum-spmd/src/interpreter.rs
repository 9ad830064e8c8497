//! Runs shaders that were loaded at run time: one instruction at a time, each over a whole batch.

use std::marker::PhantomData;

use rastrum_ir::{Instruction, Op, Operand, for_each_op};

use crate::kernel::{BATCH_VECTORS, Batch, KernelError, Machine, Register, Uniforms};
use crate::shuffle::gather;
use crate::*;

pub(crate) fn run(batch: &mut Batch, instructions: &[Instruction], scalars: u16) -> Result<(), KernelError> {
    if batch.machine.scalars.len() < usize::from(scalars) {
        batch.machine.scalars.resize(scalars.into(), Lanes::default());
    }
    block(batch, instructions)
}

fn block(batch: &mut Batch, instructions: &[Instruction]) -> Result<(), KernelError> {
    // A branch that is not taken is mostly left with only moves that register allocation made idle.
    let instructions = &instructions[instructions.iter().take_while(|instruction| is_idle(instruction)).count()..];
    if instructions.is_empty() {
        return Ok(());
    }
    dispatch!(batch.isa, simd => execute(simd, batch, instructions))
}

#[inline(always)]
fn is_idle(instruction: &Instruction) -> bool {
    matches!(instruction, Instruction::Compute { op: Op::Copy, result, arguments, .. } if arguments[0] == *result)
}

/// Where an operand's vectors are. A uniform value has a step of zero, so all vectors read the same place.
#[derive(Clone, Copy)]
struct Place {
    start: *mut Lanes,
    step: usize,
}

/// The machine's memory. Operands of one instruction may be the same register, so this cannot be references.
struct Memory<'a> {
    registers: *mut [Register],
    scalars: *mut [Lanes],
    /// Where each argument goes if it is a literal.
    literals: &'a mut [Lanes; 6],
    borrow: PhantomData<&'a mut Machine>,
}

impl<'a> Memory<'a> {
    #[inline(always)]
    fn new(machine: &'a mut Machine) -> Self {
        let (registers, scalars) = (machine.registers.as_mut_slice(), machine.scalars.as_mut_slice());
        Memory { registers, scalars, literals: &mut machine.literals, borrow: PhantomData }
    }

    #[inline(always)]
    fn place(&self, operand: Operand, literal: *mut Lanes) -> Place {
        match operand {
            Operand::Register(index) => {
                assert!(usize::from(index) < self.registers.len());
                Place { start: self.registers.cast::<Register>().wrapping_add(index.into()).cast(), step: 1 }
            }
            Operand::Scalar(index) => {
                assert!(usize::from(index) < self.scalars.len());
                Place { start: self.scalars.cast::<Lanes>().wrapping_add(index.into()), step: 0 }
            }
            Operand::Constant(_) => Place { start: literal, step: 0 },
        }
    }

    /// Runs `result = op(arguments)` on each vector, or once if the result is uniform.
    #[inline(always)]
    fn compute<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        vectors: usize,
        result: Operand,
        arguments: &[Operand],
        op: impl Fn([Ints<S>; N]) -> Ints<S>,
    ) {
        for (literal, argument) in self.literals.iter_mut().zip(&arguments[..N]) {
            if let Operand::Constant(bits) = *argument {
                *literal = ints(simd, bits as i32).into();
            }
        }
        let literals = self.literals.as_mut_ptr();
        let result = self.place(result, literals);
        let mut places = [result; N];
        for (k, place) in places.iter_mut().enumerate() {
            *place = self.place(arguments[k], literals.wrapping_add(k));
        }
        for vector in 0..if result.step == 0 { 1 } else { vectors.min(BATCH_VECTORS) } {
            let mut values = [ints(simd, 0); N];
            for (value, place) in values.iter_mut().zip(&places) {
                // SAFETY: a place is a whole register, which has `BATCH_VECTORS` vectors, or one vector with no step.
                *value = unsafe { *place.start.add(vector * place.step) }.ints(simd);
            }
            // SAFETY: as above; a result with no step has only vector 0.
            unsafe { *result.start.add(vector) = op(values).into() };
        }
    }
}

#[inline(always)]
fn uniform(batch: &Batch, operand: Operand) -> i32 {
    match operand {
        Operand::Scalar(scalar) => batch.machine.scalars[usize::from(scalar)].0[0],
        Operand::Constant(bits) => bits as i32,
        Operand::Register(_) => unreachable!("a register has no single value"),
    }
}

#[inline(always)]
fn set<S: Simd>(simd: S, batch: &mut Batch, scalar: u16, value: i32) {
    batch.machine.scalars[usize::from(scalar)] = ints(simd, value).into();
}

#[inline(always)]
fn execute<S: Simd>(simd: S, batch: &mut Batch, instructions: &[Instruction]) -> Result<(), KernelError> {
    let vectors = batch.vectors();
    for instruction in instructions {
        match instruction {
            _ if is_idle(instruction) => {}
            Instruction::Compute { op, result, arguments, .. } => {
                let mut memory = Memory::new(batch.machine);
                macro_rules! compute {
                    ($($variant:ident $function:ident($($argument:ident)*))*) => {
                        match op {$(
                            Op::$variant => memory.compute(
                                simd,
                                vectors,
                                *result,
                                arguments,
                                #[inline(always)]
                                |[$($argument),*]: [Ints<S>; _]| ops::$function($($argument),*),
                            ),
                        )*}
                    };
                }
                for_each_op!(compute);
            }
            &Instruction::Load { result: Operand::Scalar(result), resource, address, offset, .. } => {
                set(
                    simd,
                    batch,
                    result,
                    Uniforms::word(batch.uniforms.buffer(resource), uniform(batch, address), offset),
                );
            }
            &Instruction::Load { result, resource, address, offset, .. } => {
                let buffer = batch.uniforms.buffer(resource);
                Memory::new(batch.machine).compute(
                    simd,
                    vectors,
                    result,
                    &[address],
                    #[inline(always)]
                    |[address]: [Ints<S>; 1]| gather(buffer, address + offset as i32),
                );
            }
            &Instruction::Query { result, query } => set(simd, batch, result, batch.uniforms.query(query)),
            &Instruction::Any { result, mask: Operand::Register(mask) } => {
                set(simd, batch, result, batch.any(simd, mask))
            }
            &Instruction::Any { result, mask } => set(simd, batch, result, uniform(batch, mask)),
            Instruction::Sample(sample) => batch.sample(sample),
            Instruction::If { condition, then, otherwise } => {
                block(batch, if uniform(batch, *condition) != 0 { then } else { otherwise })?;
            }
            Instruction::Loop { body, repeat } => loop {
                batch.iterate()?;
                block(batch, body)?;
                if uniform(batch, Operand::Scalar(*repeat)) == 0 {
                    break;
                }
            },
        }
    }
    Ok(())
}
