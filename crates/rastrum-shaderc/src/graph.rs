//! Scalar values in nested blocks, folded and shared as they are made.

use rastrum_ir::{Guard, Op, Query, Source};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Value(pub u32);

pub(crate) const FALSE: Value = Value(0);
pub(crate) const ZERO: Value = FALSE;
pub(crate) const TRUE: Value = Value(1);

/// Where a value comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Definition {
    Constant(u32),
    Input(Source),
    Compute(Op, Vec<Value>),
    Load {
        resource: u16,
        address: Value,
        offset: u32,
    },
    Query(Query),
    Any(Value),
    /// One channel of a texture access. The four channels are consecutive values.
    Texel(Access, u8),
    /// Set by moves, where control flow joins.
    Variable,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    pub texture: u16,
    pub sampler: Option<u16>,
    pub coordinates: [Value; 2],
    pub face: Option<Value>,
    /// No values for the largest level, one for an exact level, four for gradients.
    pub level: Vec<Value>,
    pub gather: Option<u8>,
}

impl Definition {
    pub fn arguments_mut(&mut self) -> Vec<&mut Value> {
        match self {
            Definition::Compute(_, arguments) => arguments.iter_mut().collect(),
            Definition::Load { address: value, .. } | Definition::Any(value) => vec![value],
            Definition::Texel(Access { coordinates, face, level, .. }, _) => {
                coordinates.iter_mut().chain(face).chain(level).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn arguments(&self) -> Vec<Value> {
        self.clone().arguments_mut().into_iter().map(|value| *value).collect()
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Node {
    Define(Value),
    /// A texture access, given by the channels that are wanted.
    Sample([Option<Value>; 4]),
    Move {
        to: Value,
        from: Value,
    },
    If {
        condition: Value,
        then: Vec<Node>,
        otherwise: Vec<Node>,
    },
    Loop {
        body: Vec<Node>,
        repeat: Value,
    },
}

/// A block under construction, with what is known inside it.
#[derive(Default)]
pub(crate) struct Block {
    pub nodes: Vec<Node>,
    defined: FxHashMap<Definition, Value>,
    neighbours: FxHashMap<(Value, u8), Value>,
}

/// Definitions by value, and whether each differs between lanes.
#[derive(Clone, Default)]
pub(crate) struct Values {
    pub definitions: Vec<Definition>,
    pub varying: Vec<bool>,
}

impl Values {
    pub fn add(&mut self, definition: Definition, varying: bool) -> Value {
        self.definitions.push(definition);
        self.varying.push(varying);
        Value(self.varying.len() as u32 - 1)
    }

    pub fn definition(&self, value: Value) -> &Definition {
        &self.definitions[value.0 as usize]
    }

    pub fn is_varying(&self, value: Value) -> bool {
        self.varying[value.0 as usize]
    }

    pub fn constant(&self, value: Value) -> Option<u32> {
        if let Definition::Constant(bits) = *self.definition(value) { Some(bits) } else { None }
    }

    /// The two arguments of a value that is made by `op`.
    pub fn made_by(&self, value: Value, op: Op) -> Option<(Value, Value)> {
        match self.definition(value) {
            Definition::Compute(found, arguments) if *found == op => Some((arguments[0], arguments[1])),
            _ => None,
        }
    }

    /// What is known about the feature bits inside a branch where `condition` is `holds`.
    pub fn narrow(&self, mut guard: Guard, condition: Value, holds: bool) -> Guard {
        if let Some((inner, TRUE)) = self.made_by(condition, Op::Xor) {
            return self.narrow(guard, inner, !holds);
        }
        if let Some((masked, ZERO)) = self.made_by(condition, Op::IntEqual)
            && let Some((features, mask)) = self.made_by(masked, Op::And)
            && *self.definition(features) == Definition::Query(Query::Features)
            && let Some(mask) = self.constant(mask)
        {
            if holds {
                guard.clear |= mask;
            } else if mask.is_power_of_two() {
                guard.set |= mask;
            }
        }
        guard
    }
}

pub(crate) struct Graph {
    pub values: Values,
    /// The open blocks, outermost first.
    blocks: Vec<Block>,
}

impl Graph {
    pub fn new() -> Graph {
        let mut graph = Graph { values: Values::default(), blocks: vec![Block::default()] };
        assert_eq!([graph.int(0), graph.int(!0)], [FALSE, TRUE]);
        graph
    }

    pub fn nodes(&self) -> &[Node] {
        &self.blocks[0].nodes
    }

    pub fn open(&mut self, block: Block) {
        self.blocks.push(block);
    }

    pub fn close(&mut self) -> Block {
        self.blocks.pop().expect("a block is open")
    }

    fn current(&mut self) -> &mut Block {
        self.blocks.last_mut().expect("a block is open")
    }

    pub fn push(&mut self, node: Node) {
        self.current().nodes.push(node);
    }

    pub fn int(&mut self, bits: u32) -> Value {
        self.define(Definition::Constant(bits))
    }

    pub fn float(&mut self, value: f32) -> Value {
        self.int(value.to_bits())
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.op(Op::Xor, [value, TRUE])
    }

    pub fn op<const N: usize>(&mut self, op: Op, arguments: [Value; N]) -> Value {
        self.define(Definition::Compute(op, arguments.to_vec()))
    }

    /// The value of a definition: a simpler equal, one that is already in scope, or a new one.
    pub fn define(&mut self, definition: Definition) -> Value {
        if let Some(simpler) = self.fold(&definition) {
            return simpler;
        }
        if let Some(known) = self.blocks.iter().rev().find_map(|block| block.defined.get(&definition)) {
            return *known;
        }
        let varying = match definition {
            Definition::Input(_) | Definition::Texel(..) => true,
            Definition::Any(_) => false,
            _ => definition.arguments().into_iter().any(|argument| self.values.is_varying(argument)),
        };
        if let Definition::Texel(access, wanted) = definition {
            let channels = [0, 1, 2, 3].map(|channel| {
                let value = self.values.add(Definition::Texel(access.clone(), channel), true);
                self.current().defined.insert(Definition::Texel(access.clone(), channel), value);
                value
            });
            self.push(Node::Sample(channels.map(Some)));
            return channels[usize::from(wanted)];
        }
        let value = self.values.add(definition.clone(), varying);
        if matches!(definition, Definition::Constant(_) | Definition::Input(_)) {
            self.blocks[0].defined.insert(definition, value);
        } else {
            self.current().defined.insert(definition, value);
            self.push(Node::Define(value));
        }
        value
    }

    fn fold(&mut self, definition: &Definition) -> Option<Value> {
        let (op, arguments) = match definition {
            Definition::Compute(op, arguments) => (*op, arguments.as_slice()),
            Definition::Any(mask) if !self.values.is_varying(*mask) => return Some(*mask),
            _ => return None,
        };
        let constants: Option<Vec<u32>> = arguments.iter().map(|&value| self.values.constant(value)).collect();
        let is_one = |value| self.values.constant(value) == Some(1f32.to_bits());
        Some(match (op, arguments, constants.as_deref()) {
            (Op::IntAdd, _, Some(&[a, b])) => self.int(a.wrapping_add(b)),
            (Op::IntMul, _, Some(&[a, b])) => self.int(a.wrapping_mul(b)),
            (Op::Xor, _, Some(&[a, b])) => self.int(a ^ b),
            (Op::IntEqual, _, Some(&[a, b])) => [FALSE, TRUE][usize::from(a == b)],
            (Op::UnsignedLess, _, Some(&[a, b])) => [FALSE, TRUE][usize::from(a < b)],
            (Op::Select, &[TRUE, a, _] | &[FALSE, _, a] | &[a, TRUE, FALSE], _) => a,
            (Op::Select, &[condition, FALSE, TRUE], _) => self.not(condition),
            (Op::Select, &[_, a, b], _) | (Op::And | Op::Or, &[a, b], _) if a == b => a,
            (Op::And, &[TRUE, a] | &[a, TRUE], _) => a,
            (Op::Or | Op::IntAdd | Op::Add, &[ZERO, a] | &[a, ZERO], _) | (Op::Sub, &[a, ZERO], _) => a,
            (Op::And | Op::Mul, &[ZERO, _] | &[_, ZERO], _) => ZERO,
            (Op::Or, &[TRUE, _] | &[_, TRUE], _) => TRUE,
            (Op::Mul | Op::Div, &[a, b], _) if is_one(b) => a,
            (Op::Mul, &[a, b], _) if is_one(a) => b,
            (Op::Xor, &[a, b], _) => self.values.made_by(a, Op::Xor).filter(|inner| inner.1 == b)?.0,
            _ => return None,
        })
    }

    /// A value that moves set. If it varies, so do its copies for the two neighbouring pixels.
    pub fn variable(&mut self, varying: bool) -> Value {
        let variable = self.values.add(Definition::Variable, varying);
        for axis in 0..2 * u8::from(varying) {
            let neighbour = self.values.add(Definition::Variable, true);
            self.blocks[0].neighbours.insert((variable, axis), neighbour);
        }
        variable
    }

    /// Sets all the variables at once: every source is read before any variable is written.
    pub fn assign(&mut self, assignments: &[(Value, Value)]) {
        let mut moves = assignments.to_vec();
        for &(to, from) in assignments {
            for axis in 0..2 * u8::from(self.values.is_varying(to)) {
                moves.push((self.neighbour(to, axis), self.neighbour(from, axis)));
            }
        }
        let mut targets: Vec<Value> = moves.iter().map(|&(to, _)| to).collect();
        targets.sort_unstable();
        for (_, from) in moves.iter_mut().filter(|(to, from)| to != from && targets.binary_search(from).is_ok()) {
            let copy = self.values.add(Definition::Variable, self.values.is_varying(*from));
            self.push(Node::Move { to: copy, from: std::mem::replace(from, copy) });
        }
        moves.into_iter().filter(|(to, from)| to != from).for_each(|(to, from)| self.push(Node::Move { to, from }));
    }

    /// How much a value changes from this pixel to the next along an axis.
    pub fn derivative(&mut self, value: Value, axis: u8) -> Value {
        match self.slope(value, axis) {
            Some(slope) => slope,
            None => match self.neighbour(value, axis) {
                same if same == value => ZERO,
                neighbour => self.op(Op::Sub, [neighbour, value]),
            },
        }
    }

    /// The derivative of an interpolated input, which the rasterizer supplies.
    fn slope(&mut self, value: Value, axis: u8) -> Option<Value> {
        Some(match *self.values.definition(value) {
            Definition::Input(Source::Varying(slot)) => self.define(Definition::Input(Source::Slope(slot, axis))),
            Definition::Input(Source::Linear(slot)) => self.define(Definition::Input(Source::LinearSlope(slot, axis))),
            Definition::Input(Source::Position(component)) if component == axis => self.float(1.0),
            _ => return None,
        })
    }

    /// What a value is one pixel further along an axis.
    ///
    /// Lanes come from different triangles, so they cannot be differenced as on a GPU. Instead the value's own
    /// operations are repeated on inputs that are moved along their slopes. Slicing drops the copies that go unused.
    fn neighbour(&mut self, value: Value, axis: u8) -> Value {
        let mut pending = vec![value];
        while let Some(&next) = pending.last() {
            if self.known_neighbour(next, axis).is_some() {
                pending.pop();
                continue;
            }
            let (mut definition, waiting) = (self.values.definition(next).clone(), pending.len());
            for argument in definition.arguments_mut() {
                match self.known_neighbour(*argument, axis) {
                    Some(neighbour) => *argument = neighbour,
                    None => pending.push(*argument),
                }
            }
            if pending.len() == waiting {
                let neighbour = match self.slope(next, axis) {
                    Some(slope) => self.op(Op::Add, [next, slope]),
                    None if definition == *self.values.definition(next) => next,
                    None => self.define(definition),
                };
                self.current().neighbours.insert((next, axis), neighbour);
            }
        }
        self.known_neighbour(value, axis).expect("the loop ends when it is known")
    }

    fn known_neighbour(&self, value: Value, axis: u8) -> Option<Value> {
        if !self.values.is_varying(value) {
            return Some(value);
        }
        self.blocks.iter().rev().find_map(|block| block.neighbours.get(&(value, axis))).copied()
    }
}
