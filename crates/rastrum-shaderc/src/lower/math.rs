//! WGSL's built-in functions, in terms of lane operations.

use std::f32::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};

use naga::{BinaryOperator, MathFunction, ScalarKind, TypeInner};
use rastrum_ir::Op;

use crate::graph::{Graph, TRUE, Value, ZERO};

/// Builds nested operations: `Op(arguments)`, a float literal, `{ a Rust expression }` or the name of a value.
macro_rules! formula {
    ($graph:ident, $op:ident($($argument:tt $(($($inner:tt)*))?),+)) => {{
        let arguments = [$(formula!($graph, $argument $(($($inner)*))?)),+];
        $graph.op(Op::$op, arguments)
    }};
    ($graph:ident, $number:literal) => { $graph.float($number) };
    ($graph:ident, { $value:expr }) => { $value };
    ($graph:ident, $value:ident) => { $value };
}
pub(super) use formula;

/// Applies `op` component by component, repeating any argument that is one scalar.
pub(super) fn broadcast<const N: usize>(arguments: [&[Value]; N], op: impl FnMut([Value; N]) -> Value) -> Vec<Value> {
    let length = arguments.iter().map(|scalars| scalars.len()).max().unwrap_or(0);
    (0..length).map(|k| arguments.map(|scalars| scalars[k % scalars.len()])).map(op).collect()
}

impl Graph {
    pub(super) fn negate(&mut self, a: Value) -> Value {
        formula!(self, Xor(a, { self.int(1 << 31) }))
    }

    pub(super) fn abs(&mut self, a: Value) -> Value {
        formula!(self, And(a, { self.int(!0 >> 1) }))
    }

    pub(super) fn dot(&mut self, a: &[Value], b: &[Value]) -> Value {
        let (sum, done) = match (a, b) {
            (&[a, b, c, ..], &[d, e, f, ..]) if ![a, b, c, d, e, f].contains(&ZERO) => {
                (self.op(Op::Dot, [a, b, c, d, e, f]), 3)
            }
            _ => (ZERO, 0),
        };
        a.iter().zip(b).skip(done).fold(sum, |sum, (&a, &b)| formula!(self, Add(sum, Mul(a, b))))
    }

    fn exp(&mut self, a: Value) -> Value {
        formula!(self, Exp2(Mul(a, { self.float(LOG2_E) })))
    }

    fn log(&mut self, a: Value) -> Value {
        formula!(self, Mul(Log2(a), { self.float(LN_2) }))
    }

    fn atan2(&mut self, y: Value, x: Value) -> Value {
        let half_turn = formula!(self, Or(And(y, { self.int(1 << 31) }), { self.float(PI) }));
        let angle = formula!(self, Select(Equal(y, ZERO), y, Atan(Div(y, x))));
        formula!(self, Select(SignedLess(x, ZERO), Add(angle, half_turn), angle))
    }

    fn asin(&mut self, a: Value) -> Value {
        formula!(self, Atan(Mul(a, InverseSqrt(Max(Sub(1.0, Mul(a, a)), 1e-30)))))
    }

    /// The smaller of two values, or the larger.
    fn extreme(&mut self, kind: ScalarKind, smaller: bool, a: Value, b: Value) -> Value {
        if kind == ScalarKind::Float {
            return self.op(if smaller { Op::Min } else { Op::Max }, [a, b]);
        }
        let test = if smaller { BinaryOperator::Less } else { BinaryOperator::Greater };
        formula!(self, Select({ self.binary(test, kind, a, b) }, a, b))
    }

    /// A mask of the low `count` bits.
    fn low_bits(&mut self, count: Value) -> Value {
        let one = self.int(1);
        formula!(self, Select(UnsignedLess(count, { self.int(32) }), IntSub(ShiftLeft(one, count), one), TRUE))
    }

    fn determinant(&mut self, matrix: &[Value], size: usize) -> Value {
        if size == 1 {
            return matrix[0];
        }
        (0..size).fold(ZERO, |sum, row| {
            let minor: Vec<Value> = (size..size * size).filter(|k| k % size != row).map(|k| matrix[k]).collect();
            let term = formula!(self, Mul({ matrix[row] }, { self.determinant(&minor, size - 1) }));
            self.op(if row % 2 == 0 { Op::Add } else { Op::Sub }, [sum, term])
        })
    }

    /// The result of a built-in function, or `None` if there is no such lowering. `first` is the type of `a`.
    pub(super) fn math(
        &mut self,
        fun: MathFunction,
        first: &TypeInner,
        arguments: [&[Value]; 4],
    ) -> Option<Vec<Value>> {
        use MathFunction as F;
        let [a, b, c, _] = arguments;
        let kind = first.scalar_kind()?;
        Some(match (fun, first) {
            (F::Dot, _) if kind == ScalarKind::Float => vec![self.dot(a, b)],
            (F::Dot, _) => vec![a.iter().zip(b).fold(ZERO, |sum, (&a, &b)| formula!(self, IntAdd(sum, IntMul(a, b))))],
            (F::Length, _) => vec![formula!(self, Sqrt({ self.dot(a, a) }))],
            (F::Distance, _) => {
                let difference = broadcast([a, b], |pair| self.op(Op::Sub, pair));
                vec![formula!(self, Sqrt({ self.dot(&difference, &difference) }))]
            }
            (F::Normalize, _) => {
                let scale = formula!(self, InverseSqrt({ self.dot(a, a) }));
                broadcast([a], |[a]| formula!(self, Mul(a, scale)))
            }
            (F::Cross, _) => [(1, 2), (2, 0), (0, 1)]
                .map(|(i, j)| formula!(self, Sub(Mul({ a[i] }, { b[j] }), Mul({ a[j] }, { b[i] }))))
                .to_vec(),
            (F::FaceForward, _) => {
                let facing = formula!(self, Less({ self.dot(b, c) }, ZERO));
                broadcast([a], |[a]| formula!(self, Select(facing, a, { self.negate(a) })))
            }
            (F::Reflect, _) => {
                let twice = formula!(self, Mul({ self.dot(a, b) }, 2.0));
                broadcast([a, b], |[a, b]| formula!(self, Sub(a, Mul(twice, b))))
            }
            (F::Refract, _) => {
                let (cosine, eta) = (self.dot(a, b), c[0]);
                let k = formula!(self, Sub(1.0, Mul(Mul(eta, eta), Sub(1.0, Mul(cosine, cosine)))));
                let along = formula!(self, Add(Mul(eta, cosine), Sqrt(k)));
                broadcast([a, b], |[a, b]| formula!(self, Select(Less(k, ZERO), ZERO, Sub(Mul(eta, a), Mul(along, b)))))
            }
            (F::Transpose, &TypeInner::Matrix { rows, .. }) => {
                (0..rows as usize).flat_map(|row| a[row..].iter().step_by(rows as usize).copied()).collect()
            }
            (F::Determinant, &TypeInner::Matrix { rows, .. }) => vec![self.determinant(a, rows as usize)],
            (F::Modf, _) => {
                let whole = broadcast([a], |a| self.op(Op::Trunc, a));
                [broadcast([a, &whole], |pair| self.op(Op::Sub, pair)), whole].concat()
            }
            (F::Frexp, _) => {
                let exponents = broadcast([a], |[a]| {
                    let biased = formula!(self, UnsignedShiftRight({ self.abs(a) }, { self.int(23) }));
                    formula!(self, Select(Equal(a, ZERO), ZERO, IntSub(biased, { self.int(126) })))
                });
                let fraction =
                    |[a, exponent]: [Value; 2]| formula!(self, IntSub(a, ShiftLeft(exponent, { self.int(23) })));
                [broadcast([a, &exponents], fraction), exponents].concat()
            }
            (F::Pack4x8unorm | F::Pack4x8snorm | F::Pack2x16unorm | F::Pack2x16snorm, _) => {
                vec![self.pack(a, matches!(fun, F::Pack4x8snorm | F::Pack2x16snorm))]
            }
            (F::Unpack4x8unorm | F::Unpack4x8snorm, _) => self.unpack(a[0], 4, fun == F::Unpack4x8snorm),
            (F::Unpack2x16unorm | F::Unpack2x16snorm, _) => self.unpack(a[0], 2, fun == F::Unpack2x16snorm),
            _ => {
                let present = arguments.map(|scalars| if scalars.is_empty() { &[ZERO] } else { scalars });
                let component = |k: usize| present.map(|scalars| scalars[k % scalars.len()]);
                let length = present.iter().map(|scalars| scalars.len()).max()?;
                (0..length).map(|k| self.scalar_math(fun, kind, component(k))).collect::<Option<_>>()?
            }
        })
    }

    fn pack(&mut self, components: &[Value], signed: bool) -> Value {
        let width = 32 / components.len() as u32;
        let (low, scale) =
            (self.float(-f32::from(signed)), self.float(((1 << (width - u32::from(signed))) - 1) as f32));
        (0..).zip(components).fold(ZERO, |word, (k, &a)| {
            let field = formula!(self, ToSigned(Floor(Add(Mul(Min(Max(a, low), 1.0), scale), 0.5))));
            formula!(self, Or(word, ShiftLeft(And(field, { self.int((1 << width) - 1) }), { self.int(k * width) })))
        })
    }

    fn unpack(&mut self, word: Value, count: u32, signed: bool) -> Vec<Value> {
        let width = 32 / count;
        let scale = self.float(((1 << (width - u32::from(signed))) - 1) as f32);
        let component = |k: u32| {
            let arguments = [formula!(self, ShiftLeft(word, { self.int(32 - (k + 1) * width) })), self.int(32 - width)];
            let field = self.op(if signed { Op::SignedShiftRight } else { Op::UnsignedShiftRight }, arguments);
            formula!(self, Max(Div(FromSigned(field), scale), { self.float(-1.0) }))
        };
        (0..count).map(component).collect()
    }

    fn scalar_math(&mut self, fun: MathFunction, kind: ScalarKind, [a, b, c, d]: [Value; 4]) -> Option<Value> {
        use MathFunction as F;
        use ScalarKind::{Float, Sint};
        Some(match fun {
            F::Abs if kind == Float => self.abs(a),
            F::Abs if kind == Sint => formula!(self, Select(SignedLess(a, ZERO), IntSub(ZERO, a), a)),
            F::Abs => a,
            F::Min | F::Max => self.extreme(kind, fun == F::Min, a, b),
            F::Clamp => {
                let raised = self.extreme(kind, false, a, b);
                self.extreme(kind, true, raised, c)
            }
            F::Saturate => formula!(self, Min(Max(a, ZERO), 1.0)),
            F::Sin => self.op(Op::Sin, [a]),
            F::Cos => self.op(Op::Cos, [a]),
            F::Tan => formula!(self, Div(Sin(a), Cos(a))),
            F::Atan => self.op(Op::Atan, [a]),
            F::Atan2 => self.atan2(a, b),
            F::Asin => self.asin(a),
            F::Acos => formula!(self, Sub({ self.float(FRAC_PI_2) }, { self.asin(a) })),
            F::Sinh | F::Cosh => {
                let power = self.exp(a);
                let terms = [power, formula!(self, Div(1.0, power))];
                formula!(self, Mul({ self.op(if fun == F::Sinh { Op::Sub } else { Op::Add }, terms) }, 0.5))
            }
            F::Tanh => {
                let power = self.exp(a);
                formula!(self, Sub(1.0, Div(2.0, Add(Mul(power, power), 1.0))))
            }
            F::Asinh | F::Acosh => {
                let offset = self.float(if fun == F::Asinh { 1.0 } else { -1.0 });
                let argument = formula!(self, Add(a, Sqrt(Add(Mul(a, a), offset))));
                self.log(argument)
            }
            F::Atanh => {
                let ratio = formula!(self, Div(Add(1.0, a), Sub(1.0, a)));
                formula!(self, Mul({ self.log(ratio) }, 0.5))
            }
            F::Radians => formula!(self, Mul(a, { self.float(PI / 180.0) })),
            F::Degrees => formula!(self, Mul(a, { self.float(180.0 / PI) })),
            F::Ceil => self.op(Op::Ceil, [a]),
            F::Floor => self.op(Op::Floor, [a]),
            F::Round => self.op(Op::Round, [a]),
            F::Trunc => self.op(Op::Trunc, [a]),
            F::Fract => formula!(self, Sub(a, Floor(a))),
            F::Ldexp => formula!(self, Mul(a, Exp2(FromSigned(b)))),
            F::Exp => self.exp(a),
            F::Exp2 => self.op(Op::Exp2, [a]),
            F::Log => self.log(a),
            F::Log2 => self.op(Op::Log2, [a]),
            F::Pow => formula!(self, Exp2(Mul(Log2(a), b))),
            F::Sqrt => self.op(Op::Sqrt, [a]),
            F::InverseSqrt => self.op(Op::InverseSqrt, [a]),
            F::Sign if kind == Float => formula!(self, Sub(And(Less(ZERO, a), 1.0), And(Less(a, ZERO), 1.0))),
            F::Sign => formula!(self, IntSub(SignedLess(a, ZERO), SignedLess(ZERO, a))),
            F::Fma => formula!(self, Add(Mul(a, b), c)),
            F::Mix if self.values.is_varying(a) || self.values.is_varying(b) => self.op(Op::Mix, [a, b, c]),
            F::Mix => formula!(self, Add(a, Mul(Sub(b, a), c))),
            F::Step => formula!(self, And(LessEqual(a, b), 1.0)),
            F::SmoothStep => {
                let t = formula!(self, Min(Max(Div(Sub(c, a), Sub(b, a)), ZERO), 1.0));
                formula!(self, Mul(Mul(t, t), Sub(3.0, Mul(2.0, t))))
            }
            F::CountOneBits => self.op(Op::CountOnes, [a]),
            F::ReverseBits => self.op(Op::ReverseBits, [a]),
            F::CountLeadingZeros => self.op(Op::LeadingZeros, [a]),
            F::CountTrailingZeros => formula!(self, LeadingZeros(ReverseBits(a))),
            F::FirstTrailingBit => formula!(self, Or(LeadingZeros(ReverseBits(a)), IntEqual(a, ZERO))),
            F::FirstLeadingBit => {
                let sign = if kind == Sint { formula!(self, SignedLess(a, ZERO)) } else { ZERO };
                formula!(self, IntSub({ self.int(31) }, LeadingZeros(Xor(a, sign))))
            }
            F::ExtractBits => {
                let shifted = self.binary(BinaryOperator::ShiftRight, kind, a, b);
                let mask = self.low_bits(c);
                let field = formula!(self, And(shifted, mask));
                let top = if kind == Sint {
                    formula!(self, Xor(mask, UnsignedShiftRight(mask, { self.int(1) })))
                } else {
                    ZERO
                };
                formula!(self, IntSub(Xor(field, top), top))
            }
            F::InsertBits => {
                let mask = formula!(self, ShiftLeft({ self.low_bits(d) }, c));
                formula!(self, Xor(a, And(Xor(a, ShiftLeft(b, c)), mask)))
            }
            _ => return None,
        })
    }
}
