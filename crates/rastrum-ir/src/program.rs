//! Scalarised shader code. Every value is 32 bits; a boolean is all ones or all zeros.

use std::any::Any;

use serde::{Deserialize, Serialize};

use crate::Guard;

/// Code that runs on a batch of vertices or fragments, one in each lane.
#[derive(Debug)]
pub struct Program {
    /// The values that the caller supplies. Input `n` lies in register `n`, which the program never overwrites.
    pub inputs: Vec<Input>,
    /// The register that holds each output at the end.
    pub outputs: Vec<u16>,
    /// How many registers it needs.
    pub registers: u16,
    /// How many scalars it needs.
    pub scalars: u16,
    /// What runs.
    pub code: Code,
}

/// The body of a [`Program`].
#[derive(Debug)]
pub enum Code {
    /// Instructions to interpret.
    Instructions(Vec<Instruction>),
    /// The same instructions compiled to a kernel at build time.
    Native(&'static (dyn Any + Send + Sync)),
}

/// One input of a [`Program`].
#[derive(Debug)]
pub struct Input {
    /// Where the value comes from.
    pub source: Source,
    /// The features under which the program reads it.
    pub guards: Vec<Guard>,
}

/// The origin of an [`Input`]. Attributes and varyings are numbered location × 4 + component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A component of a vertex attribute.
    Attribute(u8),
    /// A varying, interpolated with perspective.
    Varying(u8),
    /// A varying, interpolated linearly on screen.
    Linear(u8),
    /// A varying taken from the triangle's first corner.
    Flat(u8),
    /// How much a [`Source::Varying`] changes per pixel along an axis (0 for x, 1 for y).
    Slope(u8, u8),
    /// How much a [`Source::Linear`] changes per pixel along an axis.
    LinearSlope(u8, u8),
    /// A component of `@builtin(position)`.
    Position(u8),
    /// `@builtin(front_facing)`.
    FrontFacing,
}

/// A place that an instruction reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operand {
    /// A value for each lane.
    Register(u16),
    /// One value for all lanes.
    Scalar(u16),
    /// A literal.
    Constant(u32),
}

/// One step of a [`Program`]. Control flow is the same for all lanes; the compiler turns the rest into selects.
#[derive(Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Instruction {
    /// `result = op(arguments)`. `escapes` says that the result is read after the next texture access or branch.
    Compute { op: Op, result: Operand, arguments: Vec<Operand>, escapes: bool },
    /// Reads the word of buffer `resource` at `address + offset`, or zero if there is none.
    Load { result: Operand, resource: u16, address: Operand, offset: u32, escapes: bool },
    /// Reads a fact about the draw into a scalar.
    Query { result: u16, query: Query },
    /// Sets a scalar to whether `mask` is true in any lane.
    Any { result: u16, mask: Operand },
    /// Reads a texture.
    Sample(Sample),
    /// Branches on a value that all lanes share.
    If { condition: Operand, then: Vec<Instruction>, otherwise: Vec<Instruction> },
    /// Runs `body`, and again while scalar `repeat` is true after it.
    Loop { body: Vec<Instruction>, repeat: u16 },
}

impl Instruction {
    /// Instructions in a form that a program can embed.
    pub fn pack(instructions: &[Instruction]) -> Vec<u8> {
        postcard::to_vec(instructions).expect("they are plain data")
    }

    /// The reverse of [`Instruction::pack`].
    ///
    /// # Panics
    /// If the bytes came from elsewhere.
    pub fn unpack(bytes: &[u8]) -> Vec<Instruction> {
        postcard::from_bytes(bytes).expect("they were packed by this build")
    }
}

/// A fact that is the same for a whole batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Query {
    /// The pipeline's feature bits.
    Features,
    /// The index of the instance being drawn.
    Instance,
    /// The width of a texture resource.
    Width(u16),
    /// The height of a texture resource.
    Height(u16),
    /// The number of mip levels of a texture resource.
    Levels(u16),
}

/// A texture access.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    /// The texture resource.
    pub texture: u16,
    /// The sampler resource, or `None` to read one texel at integer coordinates and level.
    pub sampler: Option<u16>,
    /// The registers of the two coordinates.
    pub coordinates: [u16; 2],
    /// The register of the cube face.
    pub face: Option<u16>,
    /// How the mip level is chosen.
    pub level: Level,
    /// The registers that receive red, green, blue and alpha.
    pub results: [Option<u16>; 4],
    /// Makes the results one channel of each of the four nearest texels, in the order of `textureGather`.
    pub gather: Option<u8>,
    /// Accesses with the same non-zero key have the same coordinates and level, so they may share addresses.
    pub key: u32,
}

/// How a [`Sample`] chooses its mip level.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Level {
    /// The largest level.
    Zero,
    /// The level in a register.
    Exact(u16),
    /// From the registers du/dx, dv/dx, du/dy and dv/dy.
    Gradient([u16; 4]),
}

/// Calls a macro with every lane operation, as `Variant function(arguments)`.
#[macro_export]
macro_rules! for_each_op {
    ($apply:ident) => {
        $apply! {
            Copy copy(a)
            Select select(a b c)
            Add add(a b)
            Sub sub(a b)
            Mul mul(a b)
            Div div(a b)
            MulAdd mul_add(a b c)
            MulSub mul_sub(a b c)
            NegMulAdd neg_mul_add(a b c)
            Dot dot(a b c d e f)
            Mix mix(a b c)
            FastMix fast_mix(a b c)
            FastDot fast_dot(a b c d e f)
            Min min(a b)
            Max max(a b)
            Sqrt sqrt(a)
            InverseSqrt inverse_sqrt(a)
            FastInverseSqrt fast_inverse_sqrt(a)
            Floor floor(a)
            Ceil ceil(a)
            Round round(a)
            Trunc trunc(a)
            Exp2 exp2(a)
            Log2 log2(a)
            Sin sin(a)
            Cos cos(a)
            Atan atan(a)
            Equal equal(a b)
            Less less(a b)
            LessEqual less_equal(a b)
            IntAdd int_add(a b)
            IntSub int_sub(a b)
            IntMul int_mul(a b)
            IntEqual int_equal(a b)
            SignedDiv signed_div(a b)
            SignedLess signed_less(a b)
            SignedShiftRight signed_shift_right(a b)
            UnsignedDiv unsigned_div(a b)
            UnsignedLess unsigned_less(a b)
            UnsignedShiftRight unsigned_shift_right(a b)
            ShiftLeft shift_left(a b)
            And and(a b)
            Or or(a b)
            Xor xor(a b)
            CountOnes count_ones(a)
            LeadingZeros leading_zeros(a)
            ReverseBits reverse_bits(a)
            ToSigned to_signed(a)
            ToUnsigned to_unsigned(a)
            FromSigned from_signed(a)
            FromUnsigned from_unsigned(a)
        }
    };
}

macro_rules! define_op {
    ($($variant:ident $function:ident($($argument:ident)*))*) => {
        /// A lane operation. Those whose names do not say otherwise work on floats.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[expect(missing_docs, reason = "described by the functions of the same names in `rastrum_spmd::ops`")]
        pub enum Op {
            $($variant,)*
        }

        impl Op {
            /// The name of the function that implements it.
            pub fn function(self) -> &'static str {
                match self {
                    $(Op::$variant => stringify!($function),)*
                }
            }
        }
    };
}
for_each_op!(define_op);
