//! Register allocation by graph colouring. Few registers keep a batch in the first-level cache, and giving both
//! sides of a move one register makes a branch that is not taken free.

use rastrum_ir::{Code, Instruction, Level, Op, Operand, Program, Sample};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{Definition, Node, Value, Values};
use crate::slice::Slice;

/// The most pairs of values that may be alive together, which bounds the compiler's time and memory.
const CONFLICT_LIMIT: usize = 20_000_000;

type Set = FxHashSet<Value>;

pub(crate) fn program(slice: Slice) -> Option<Program> {
    let mut liveness = Liveness::new(&slice.values);
    liveness.block(&slice.nodes, &mut slice.outputs.iter().copied().collect());
    if liveness.work > CONFLICT_LIMIT {
        return None;
    }
    let places = liveness.colour(&slice.inputs.iter().map(|&(value, _)| value).collect::<Vec<_>>())?;
    let count = |varying| places.iter().filter(|p| slice.values.is_varying(*p.0) == varying).map(|p| p.1 + 1).max();
    let mut writer = Writer { values: &slice.values, places: &places, escaping: &liveness.escaping, keys: Vec::new() };
    Some(Program {
        outputs: slice.outputs.iter().map(|output| places[output]).collect(),
        registers: count(true).unwrap_or(0),
        scalars: count(false).unwrap_or(0),
        code: Code::Instructions(writer.block(&slice.nodes, false)),
        inputs: slice.inputs.into_iter().map(|(_, input)| input).collect(),
    })
}

struct Liveness<'a> {
    values: &'a Values,
    conflicts: FxHashMap<Value, Set>,
    moves: Vec<(Value, Value)>,
    /// Values that are read after the next texture access or branch.
    escaping: Set,
    work: usize,
}

impl<'a> Liveness<'a> {
    fn new(values: &'a Values) -> Self {
        Liveness { values, conflicts: FxHashMap::default(), moves: Vec::new(), escaping: Set::default(), work: 0 }
    }

    /// Walks backwards, turning the values that are alive after `nodes` into those alive before them.
    fn block(&mut self, nodes: &[Node], live: &mut Set) {
        let mut after_run = live.clone();
        for node in nodes.iter().rev() {
            if self.work > CONFLICT_LIMIT {
                return;
            }
            match node {
                Node::If { then, otherwise, .. } => {
                    let mut other = live.clone();
                    self.block(then, live);
                    self.block(otherwise, &mut other);
                    live.extend(other);
                }
                Node::Loop { body, repeat } => {
                    live.insert(*repeat);
                    let mut at_end = live.clone();
                    self.block(body, live);
                    at_end.extend(live.iter());
                    *live = at_end;
                    self.block(body, live);
                }
                _ => self.define(node, live, &after_run),
            }
            if !matches!(node, Node::Loop { .. }) {
                live.extend(node.reads(self.values).into_iter().filter(|&value| self.values.constant(value).is_none()));
            }
            let in_run = match node {
                Node::Define(value) => !matches!(self.values.definition(*value), Definition::Any(_)),
                _ => matches!(node, Node::Move { .. }),
            };
            if !in_run {
                after_run = live.clone();
            }
        }
    }

    fn define(&mut self, node: &Node, live: &mut Set, after_run: &Set) {
        let writes = node.writes();
        let source = if let Node::Move { to, from } = *node { Some((to, from)) } else { None };
        self.moves.extend(source);
        live.extend(&writes);
        for &written in &writes {
            self.work += live.len();
            self.conflicts.entry(written).or_default();
            for &other in live.iter().filter(|&&other| other != written && source != Some((written, other))) {
                if self.values.is_varying(other) == self.values.is_varying(written) {
                    self.conflicts.entry(written).or_default().insert(other);
                    self.conflicts.entry(other).or_default().insert(written);
                }
            }
            if after_run.contains(&written) {
                self.escaping.insert(written);
            }
        }
        live.retain(|value| !writes.contains(value));
    }

    /// The register or scalar of each value. Inputs take the first registers and share them with nothing.
    fn colour(&self, inputs: &[Value]) -> Option<FxHashMap<Value, u16>> {
        let mut groups: FxHashMap<Value, Vec<Value>> =
            self.conflicts.keys().filter(|value| !inputs.contains(value)).map(|&value| (value, vec![value])).collect();
        let mut leaders: FxHashMap<Value, Value> = groups.keys().map(|&value| (value, value)).collect();
        for (to, from) in &self.moves {
            let (Some(&a), Some(&b)) = (leaders.get(to), leaders.get(from)) else { continue };
            let clash = |member| self.conflicts[member].iter().any(|other| leaders.get(other) == Some(&a));
            if a != b && self.values.is_varying(a) == self.values.is_varying(b) && !groups[&b].iter().any(clash) {
                let members = groups.remove(&b)?;
                leaders.extend(members.iter().map(|&member| (member, a)));
                groups.get_mut(&a)?.extend(members);
            }
        }
        let mut places: FxHashMap<Value, u16> = inputs.iter().copied().zip(0..).collect();
        let mut groups: Vec<Vec<Value>> = groups.into_values().collect();
        groups.sort_by_key(|members| members.iter().min().copied());
        for members in groups {
            let others = members.iter().flat_map(|member| &self.conflicts[member]);
            let taken: FxHashSet<u16> = others.filter_map(|other| places.get(other).copied()).collect();
            let first = if self.values.is_varying(members[0]) { inputs.len() as u16 } else { 0 };
            let place = (first..u16::MAX).find(|place| !taken.contains(place))?;
            places.extend(members.into_iter().map(|member| (member, place)));
        }
        Some(places)
    }
}

struct Writer<'a> {
    values: &'a Values,
    places: &'a FxHashMap<Value, u16>,
    escaping: &'a Set,
    /// The arguments of the texture accesses so far. An access's key is its index here, plus one.
    keys: Vec<Vec<Value>>,
}

impl Writer<'_> {
    fn operand(&self, value: Value) -> Operand {
        match self.values.constant(value) {
            Some(bits) => Operand::Constant(bits),
            None if self.values.is_varying(value) => Operand::Register(self.places[&value]),
            None => Operand::Scalar(self.places[&value]),
        }
    }

    fn block(&mut self, nodes: &[Node], in_loop: bool) -> Vec<Instruction> {
        nodes.iter().map(|node| self.instruction(node, in_loop)).collect()
    }

    fn instruction(&mut self, node: &Node, in_loop: bool) -> Instruction {
        match *node {
            Node::Define(value) => match *self.values.definition(value) {
                Definition::Compute(op, ref arguments) => self.compute(value, op, arguments),
                Definition::Load { resource, address, offset } => {
                    let (result, address) = (self.operand(value), self.operand(address));
                    Instruction::Load { result, resource, address, offset, escapes: self.escaping.contains(&value) }
                }
                Definition::Query(query) => Instruction::Query { result: self.places[&value], query },
                Definition::Any(mask) => Instruction::Any { result: self.places[&value], mask: self.operand(mask) },
                _ => unreachable!("other values have no node"),
            },
            Node::Move { to, from } => self.compute(to, Op::Copy, &[from]),
            Node::Sample(channels) => Instruction::Sample(self.sample(node, channels, in_loop)),
            Node::If { condition, ref then, ref otherwise } => Instruction::If {
                condition: self.operand(condition),
                then: self.block(then, in_loop),
                otherwise: self.block(otherwise, in_loop),
            },
            Node::Loop { ref body, repeat } => {
                Instruction::Loop { body: self.block(body, true), repeat: self.places[&repeat] }
            }
        }
    }

    fn compute(&self, value: Value, op: Op, arguments: &[Value]) -> Instruction {
        let arguments = arguments.iter().map(|&argument| self.operand(argument)).collect();
        Instruction::Compute { op, result: self.operand(value), arguments, escapes: self.escaping.contains(&value) }
    }

    fn sample(&mut self, node: &Node, channels: [Option<Value>; 4], in_loop: bool) -> Sample {
        let Definition::Texel(access, _) = self.values.definition(node.writes()[0]) else { unreachable!() };
        let arguments = node.reads(self.values);
        let known = self.keys.iter().position(|known| *known == arguments).unwrap_or_else(|| {
            self.keys.push(arguments);
            self.keys.len() - 1
        });
        let place = |value: Value| self.places[&value];
        Sample {
            texture: access.texture,
            sampler: access.sampler,
            coordinates: access.coordinates.map(place),
            face: access.face.map(place),
            gather: access.gather,
            level: match *access.level.as_slice() {
                [level] => Level::Exact(place(level)),
                [a, b, c, d] => Level::Gradient([a, b, c, d].map(place)),
                _ => Level::Zero,
            },
            results: channels.map(|channel| channel.map(place)),
            // In a loop, one value is something else each time round.
            key: if in_loop { 0 } else { known as u32 + 1 },
        }
    }
}
