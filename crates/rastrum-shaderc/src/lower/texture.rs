//! Texture functions. Cube faces and level bias are worked out here, so that the sampler only knows 2D.

use naga::{Expression, Handle, ImageQuery, SampleLevel, ScalarKind};
use rastrum_ir::{Op, Query};

use super::math::{broadcast, formula};
use super::{Frame, Item, Lower, Lowering};
use crate::error::Fault;
use crate::graph::{Access, Definition, Graph, Value, ZERO};
use crate::reflect::scalar_count;

impl<'a> Lowering<'a> {
    fn resource(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>) -> Lower<u16> {
        match self.item(frame, handle)? {
            Item::Resource(resource) => Ok(resource),
            _ => Err(Fault::unsupported(frame.function.expressions.get_span(handle), "this texture or sampler")),
        }
    }

    fn optional(&mut self, frame: &mut Frame<'a>, handle: Option<Handle<Expression>>) -> Lower<Option<Value>> {
        handle.map(|handle| Ok(self.scalars(frame, handle)?[0])).transpose()
    }

    pub(super) fn texture_expression(
        &mut self,
        frame: &mut Frame<'a>,
        handle: Handle<Expression>,
    ) -> Lower<Vec<Value>> {
        let span = frame.function.expressions.get_span(handle);
        let access = match frame.function.expressions[handle] {
            Expression::ImageQuery { image, query: ImageQuery::NumLevels } => {
                let texture = self.resource(frame, image)?;
                return Ok(vec![self.graph.define(Definition::Query(Query::Levels(texture)))]);
            }
            Expression::ImageQuery { image, query: ImageQuery::Size { level } } => {
                let (texture, level) = (self.resource(frame, image)?, self.optional(frame, level)?);
                return Ok(self.graph.texture_size(texture, level.unwrap_or(ZERO)).to_vec());
            }
            Expression::ImageLoad { image, coordinate, level, .. } => {
                let (texture, at) = (self.resource(frame, image)?, self.scalars(frame, coordinate)?);
                let level = self.optional(frame, level)?.into_iter().filter(|&level| level != ZERO).collect();
                Access { texture, sampler: None, coordinates: [at[0], at[1]], face: None, level, gather: None }
            }

            Expression::ImageSample { image, sampler, coordinate, offset: None, level, gather, .. } => {
                let at = self.scalars(frame, coordinate)?;
                let cube = (at.len() == 3).then(|| self.graph.cube_face(&at));
                let coordinates = cube.as_ref().map_or([at[0], at[1]], |face| face.project(&mut self.graph, &at));
                let level = self.level(frame, level, &at, cube.as_ref())?;
                Access {
                    texture: self.resource(frame, image)?,
                    sampler: Some(self.resource(frame, sampler)?),
                    coordinates,
                    face: cube.map(|face| face.index),
                    level,
                    gather: gather.map(|channel| channel as u8),
                }
            }
            _ => return Err(Fault::unsupported(span, "a texture offset")),
        };
        let channels = scalar_count(self.module, self.type_of(frame, handle)) as u8;
        Ok((0..channels).map(|channel| self.graph.define(Definition::Texel(access.clone(), channel))).collect())
    }

    fn level(
        &mut self,
        frame: &mut Frame<'a>,
        level: SampleLevel,
        at: &[Value],
        cube: Option<&CubeFace>,
    ) -> Lower<Vec<Value>> {
        let steps = match level {
            SampleLevel::Zero => return Ok(Vec::new()),
            SampleLevel::Exact(level) => {
                let value = self.scalars(frame, level)?[0];
                return Ok(vec![self.graph.convert(value, self.kind_of(frame, level), ScalarKind::Float)]);
            }
            SampleLevel::Gradient { x, y } => [self.scalars(frame, x)?, self.scalars(frame, y)?],
            SampleLevel::Auto | SampleLevel::Bias(_) => {
                [0, 1].map(|axis| broadcast([at], |[value]| self.graph.derivative(value, axis)))
            }
        };
        let bias = if let SampleLevel::Bias(bias) = level { self.optional(frame, Some(bias))? } else { None };
        let graph = &mut self.graph;
        let gradients = steps.map(|step| match cube {
            Some(face) => {
                let moved = broadcast([at, &step], |pair| graph.op(Op::Add, pair));
                broadcast([&face.project(graph, &moved), &face.project(graph, at)], |pair| graph.op(Op::Sub, pair))
            }
            None => step,
        });
        Ok(broadcast([&gradients.concat()], |[gradient]| match bias {
            Some(bias) => formula!(graph, Mul(gradient, Exp2(bias))),
            None => gradient,
        }))
    }
}

/// The cube face that a direction points to.
struct CubeFace {
    on_x: Value,
    on_y: Value,
    /// The sign bit of the major component.
    sign: Value,
    index: Value,
}

impl CubeFace {
    fn project(&self, graph: &mut Graph, direction: &[Value]) -> [Value; 2] {
        let (&CubeFace { on_x, on_y, sign, .. }, [x, y, z]) = (self, [0, 1, 2].map(|k| direction[k]));
        let scale = formula!(graph, Div(0.5, Xor(Select(on_x, x, Select(on_y, y, z)), sign)));
        let s = formula!(graph, Select(on_x, Xor({ graph.negate(z) }, sign), Select(on_y, x, Xor(x, sign))));
        let t = formula!(graph, Select(on_y, Xor(z, sign), { graph.negate(y) }));
        [s, t].map(|side| formula!(graph, Add(Mul(side, scale), 0.5)))
    }
}

impl Graph {
    fn cube_face(&mut self, direction: &[Value]) -> CubeFace {
        let [x, y, z] = [0, 1, 2].map(|k| self.abs(direction[k]));
        let on_x = formula!(self, Less(Max(y, z), x));
        let on_y = formula!(self, And({ self.not(on_x) }, Less(z, y)));
        let major = formula!(self, Select(on_x, { direction[0] }, Select(on_y, { direction[1] }, { direction[2] })));
        let pair = formula!(self, Select(on_x, ZERO, Select(on_y, { self.int(2) }, { self.int(4) })));
        let index = formula!(self, IntSub(pair, SignedLess(major, ZERO)));
        CubeFace { on_x, on_y, sign: formula!(self, And(major, { self.int(1 << 31) })), index }
    }

    fn texture_size(&mut self, texture: u16, level: Value) -> [Value; 2] {
        [Query::Width(texture), Query::Height(texture)].map(|query| {
            let side = formula!(self, UnsignedShiftRight({ self.define(Definition::Query(query)) }, level));
            formula!(self, IntSub(side, IntEqual(side, ZERO)))
        })
    }
}
