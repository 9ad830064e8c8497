//! Expressions and operators.

use naga::{
    BinaryOperator, DerivativeAxis, Expression, Handle, Literal, RelationalFunction, ScalarKind, Span, TypeInner,
    UnaryOperator,
};
use rastrum_ir::{Op, Query};

use super::math::broadcast;
use super::{Frame, Item, Lower, Lowering, Pointer};
use crate::error::Fault;
use crate::graph::{Definition, FALSE, Graph, TRUE, Value, ZERO};

/// Lowers one operand of a constructor.
type Part<'a, L> = dyn FnMut(&mut L, Handle<Expression>) -> Lower<Vec<Value>> + 'a;

impl<'a> Lowering<'a> {
    pub(super) fn item(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>) -> Lower<Item> {
        match &frame.items[handle.index()] {
            Some(item) => Ok(item.clone()),
            None => self.evaluate(frame, handle),
        }
    }

    pub(super) fn scalars(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>) -> Lower<Vec<Value>> {
        match self.item(frame, handle)? {
            Item::Scalars(scalars) => Ok(scalars),
            _ => Err(Fault::unsupported(frame.function.expressions.get_span(handle), "using this as a value")),
        }
    }

    pub(super) fn type_of(&self, frame: &Frame<'a>, handle: Handle<Expression>) -> &'a TypeInner {
        frame.info[handle].ty.inner_with(&self.module.types)
    }

    pub(super) fn kind_of(&self, frame: &Frame<'a>, handle: Handle<Expression>) -> ScalarKind {
        self.type_of(frame, handle).scalar_kind().unwrap_or(ScalarKind::Float)
    }

    pub(super) fn evaluate(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>) -> Lower<Item> {
        let function = frame.function;
        let span = function.expressions.get_span(handle);
        Ok(Item::Scalars(match function.expressions[handle] {
            Expression::FunctionArgument(index) => return Ok(frame.arguments[index as usize].clone()),
            Expression::GlobalVariable(global) => return Ok(self.global(global)),
            Expression::LocalVariable(local) => return Ok(Item::Pointer(Pointer::slot(frame.locals[local.index()]))),
            Expression::Access { base, index } => {
                let (item, index) = (self.item(frame, base)?, self.scalars(frame, index)?[0]);
                return self.access(item, self.type_of(frame, base), index, span);
            }
            Expression::AccessIndex { base, index } => {
                let (item, index) = (self.item(frame, base)?, self.graph.int(index));
                return self.access(item, self.type_of(frame, base), index, span);
            }
            Expression::Load { pointer } => {
                let pointer = self.item(frame, pointer)?;
                self.load(&pointer, self.type_of(frame, handle), span)?
            }
            Expression::Swizzle { size, vector, pattern } => {
                let vector = self.scalars(frame, vector)?;
                pattern[..size as usize].iter().map(|&component| vector[component as usize]).collect()
            }
            Expression::Unary { op, expr } => {
                let kind = self.kind_of(frame, expr);
                broadcast([&self.scalars(frame, expr)?], |[a]| match op {
                    UnaryOperator::Negate if kind == ScalarKind::Float => self.graph.negate(a),
                    UnaryOperator::Negate => self.graph.op(Op::IntSub, [ZERO, a]),
                    UnaryOperator::LogicalNot | UnaryOperator::BitwiseNot => self.graph.not(a),
                })
            }
            Expression::Binary { op, left, right } => {
                let (a, b) = (self.scalars(frame, left)?, self.scalars(frame, right)?);
                match (op, matrix_product_length(self.type_of(frame, left), self.type_of(frame, right))) {
                    (BinaryOperator::Multiply, Some(length)) => self.graph.matrix_product(&a, &b, length),
                    _ => {
                        let kind = self.kind_of(frame, left);
                        broadcast([&a, &b], |[a, b]| self.graph.binary(op, kind, a, b))
                    }
                }
            }
            Expression::Select { condition, accept, reject } => {
                let arguments =
                    [&self.scalars(frame, condition)?, &self.scalars(frame, accept)?, &self.scalars(frame, reject)?];
                broadcast(arguments.map(Vec::as_slice), |arguments| self.graph.op(Op::Select, arguments))
            }
            Expression::Derivative { axis, expr, .. } => broadcast([&self.scalars(frame, expr)?], |[a]| match axis {
                DerivativeAxis::X => self.graph.derivative(a, 0),
                DerivativeAxis::Y => self.graph.derivative(a, 1),
                DerivativeAxis::Width => {
                    let sizes = [0, 1].map(|axis| {
                        let change = self.graph.derivative(a, axis);
                        self.graph.abs(change)
                    });
                    self.graph.op(Op::Add, sizes)
                }
            }),
            Expression::Relational { fun: fun @ (RelationalFunction::All | RelationalFunction::Any), argument } => {
                let (op, start) = if fun == RelationalFunction::All { (Op::And, TRUE) } else { (Op::Or, FALSE) };
                vec![self.scalars(frame, argument)?.into_iter().fold(start, |a, b| self.graph.op(op, [a, b]))]
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let mut arguments = [const { Vec::new() }; 4];
                for (scalars, handle) in arguments.iter_mut().zip([Some(arg), arg1, arg2, arg3].into_iter().flatten()) {
                    *scalars = self.scalars(frame, handle)?;
                }
                let result = self.graph.math(fun, self.type_of(frame, arg), arguments.each_ref().map(Vec::as_slice));
                result.ok_or_else(|| Fault::unsupported(span, &format!("the built-in function {fun:?}")))?
            }
            Expression::As { expr, target } => {
                let from = self.kind_of(frame, expr);
                broadcast([&self.scalars(frame, expr)?], |[a]| self.graph.convert(a, from, target.kind))
            }
            Expression::Bitcast { expr, .. } => self.scalars(frame, expr)?,
            Expression::ImageSample { .. } | Expression::ImageLoad { .. } | Expression::ImageQuery { .. } => {
                self.texture_expression(frame, handle)?
            }
            ref other => self.constructor(other, span, &mut |this, part| this.scalars(frame, part))?,
        }))
    }

    /// An expression at module scope, which naga has already evaluated.
    pub(super) fn constant(&mut self, handle: Handle<Expression>) -> Lower<Vec<Value>> {
        let expressions = &self.module.global_expressions;
        self.constructor(&expressions[handle], expressions.get_span(handle), &mut Self::constant)
    }

    fn constructor(&mut self, expression: &Expression, span: Span, part: &mut Part<Self>) -> Lower<Vec<Value>> {
        Ok(match *expression {
            Expression::Literal(Literal::F32(value)) => vec![self.graph.float(value)],
            Expression::Literal(Literal::U32(value)) => vec![self.graph.int(value)],
            Expression::Literal(Literal::I32(value)) => vec![self.graph.int(value as u32)],
            Expression::Literal(Literal::Bool(value)) => vec![if value { TRUE } else { FALSE }],
            Expression::Constant(constant) => self.constant(self.module.constants[constant].init)?,
            Expression::Override(handle) => match &self.module.overrides[handle] {
                naga::Override { name: Some(name), .. } if name == "FEATURES" => {
                    vec![self.graph.define(Definition::Query(Query::Features))]
                }
                naga::Override { init: Some(init), .. } => self.constant(*init)?,
                _ => return Err(Fault::unsupported(span, "an override with no default")),
            },
            Expression::ZeroValue(ty) => self.zeros(ty, span)?,
            Expression::Splat { size, value } => part(self, value)?.repeat(size as usize),
            Expression::Compose { ty, ref components } => {
                self.zeros(ty, span)?;
                components.iter().map(|&component| part(self, component)).collect::<Lower<Vec<_>>>()?.concat()
            }
            _ => return Err(Fault::unsupported(span, "this expression")),
        })
    }
}

/// The length of the dot products in `left * right`, if that is a product with a matrix.
fn matrix_product_length(left: &TypeInner, right: &TypeInner) -> Option<usize> {
    match (left, right) {
        (TypeInner::Matrix { columns, .. }, TypeInner::Matrix { .. } | TypeInner::Vector { .. }) => {
            Some(*columns as usize)
        }
        (TypeInner::Vector { size, .. }, TypeInner::Matrix { .. }) => Some(*size as usize),
        _ => None,
    }
}

impl Graph {
    fn matrix_product(&mut self, left: &[Value], right: &[Value], length: usize) -> Vec<Value> {
        let rows = left.len() / length;
        let row = |index: usize| left[index..].iter().step_by(rows).copied().collect::<Vec<_>>();
        let pairs = right.chunks(length).flat_map(|column| (0..rows).map(move |index| (index, column)));
        pairs.map(|(index, column)| self.dot(&row(index), column)).collect()
    }

    pub(super) fn binary(&mut self, op: BinaryOperator, kind: ScalarKind, a: Value, b: Value) -> Value {
        use BinaryOperator as B;
        let by_kind = |float, signed, unsigned| match kind {
            ScalarKind::Float => float,
            ScalarKind::Sint => signed,
            _ => unsigned,
        };
        let lane_op = match op {
            B::Add => by_kind(Op::Add, Op::IntAdd, Op::IntAdd),
            B::Subtract => by_kind(Op::Sub, Op::IntSub, Op::IntSub),
            B::Multiply => by_kind(Op::Mul, Op::IntMul, Op::IntMul),
            B::Divide => by_kind(Op::Div, Op::SignedDiv, Op::UnsignedDiv),
            B::Equal => by_kind(Op::Equal, Op::IntEqual, Op::IntEqual),
            B::Less => by_kind(Op::Less, Op::SignedLess, Op::UnsignedLess),
            B::LessEqual if kind == ScalarKind::Float => Op::LessEqual,
            B::And | B::LogicalAnd => Op::And,
            B::InclusiveOr | B::LogicalOr => Op::Or,
            B::ExclusiveOr => Op::Xor,
            B::ShiftLeft => Op::ShiftLeft,
            B::ShiftRight => by_kind(Op::SignedShiftRight, Op::SignedShiftRight, Op::UnsignedShiftRight),
            B::Greater => return self.binary(B::Less, kind, b, a),
            B::GreaterEqual => return self.binary(B::LessEqual, kind, b, a),
            B::NotEqual | B::LessEqual => {
                let opposite = self.binary(if op == B::NotEqual { B::Equal } else { B::Greater }, kind, a, b);
                return self.not(opposite);
            }
            B::Modulo => return self.remainder(kind, a, b),
        };
        self.op(lane_op, [a, b])
    }

    fn remainder(&mut self, kind: ScalarKind, a: Value, b: Value) -> Value {
        let quotient = self.binary(BinaryOperator::Divide, kind, a, b);
        if kind == ScalarKind::Float {
            let whole = self.op(Op::Trunc, [quotient]);
            let multiple = self.op(Op::Mul, [whole, b]);
            return self.op(Op::Sub, [a, multiple]);
        }
        let multiple = self.op(Op::IntMul, [quotient, b]);
        let (remainder, by_zero) = (self.op(Op::IntSub, [a, multiple]), self.op(Op::IntEqual, [b, ZERO]));
        self.op(Op::Select, [by_zero, ZERO, remainder])
    }

    pub(super) fn convert(&mut self, value: Value, from: ScalarKind, to: ScalarKind) -> Value {
        use ScalarKind::{Bool, Float, Sint, Uint};
        match (from, to) {
            (Float, Sint) => self.op(Op::ToSigned, [value]),
            (Float, Uint) => self.op(Op::ToUnsigned, [value]),
            (Sint, Float) => self.op(Op::FromSigned, [value]),
            (Uint, Float) => self.op(Op::FromUnsigned, [value]),
            (Float | Sint | Uint, Bool) => self.binary(BinaryOperator::NotEqual, from, value, ZERO),
            (Bool, Float | Sint | Uint) => {
                let one = if to == Float { self.float(1.0) } else { self.int(1) };
                self.op(Op::And, [value, one])
            }
            _ => value,
        }
    }
}
