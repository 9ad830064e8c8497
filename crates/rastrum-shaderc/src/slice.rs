//! Keeps the part of a graph that some outputs need, and readies it for register allocation.

use rastrum_ir::{Guard, Input, Op};

use crate::graph::{Definition, Graph, Node, TRUE, Value, Values};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rounding {
    /// The same bits on every instruction set.
    Exact,
    /// Fused products and estimated roots.
    Fast,
}

pub(crate) struct Slice {
    pub values: Values,
    pub nodes: Vec<Node>,
    pub inputs: Vec<(Value, Input)>,
    /// All of these vary, and so do the arguments of texture accesses.
    pub outputs: Vec<Value>,
}

pub(crate) fn slice(graph: &Graph, outputs: &[Value], rounding: Rounding) -> Slice {
    let mut values = graph.values.clone();
    let mut nodes = prune(&values, graph.nodes(), outputs);
    if rounding == Rounding::Fast {
        fuse(&mut values, &nodes, outputs);
        nodes = prune(&values, &nodes, outputs);
    }
    let mut nodes = spread_sample_arguments(&mut values, nodes);
    let outputs: Vec<Value> = outputs.iter().map(|&output| spread(&mut values, &mut nodes, output)).collect();

    let mut inputs: Vec<(Value, Input)> = Vec::new();
    let mut note = |value: Value, guard: Guard| {
        let Definition::Input(source) = *values.definition(value) else { return };
        match inputs.iter_mut().find(|(known, _)| *known == value) {
            Some((_, input)) if input.guards.contains(&guard) => {}
            Some((_, input)) => input.guards.push(guard),
            None => inputs.push((value, Input { source, guards: vec![guard] })),
        }
    };
    visit_reads(&values, &nodes, Guard::default(), &mut note);
    outputs.iter().for_each(|&output| note(output, Guard::default()));
    Slice { values, nodes, inputs, outputs }
}

impl Node {
    /// The values that the node itself reads.
    pub fn reads(&self, values: &Values) -> Vec<Value> {
        match *self {
            Node::Move { from: value, .. } | Node::If { condition: value, .. } | Node::Loop { repeat: value, .. } => {
                vec![value]
            }
            _ => values.definition(self.writes()[0]).arguments(),
        }
    }

    /// The values that the node itself writes.
    pub fn writes(&self) -> Vec<Value> {
        match *self {
            Node::Define(value) | Node::Move { to: value, .. } => vec![value],
            Node::Sample(channels) => channels.into_iter().flatten().collect(),
            Node::If { .. } | Node::Loop { .. } => Vec::new(),
        }
    }
}

fn visit_reads(values: &Values, nodes: &[Node], guard: Guard, visit: &mut impl FnMut(Value, Guard)) {
    for node in nodes {
        node.reads(values).into_iter().for_each(|value| visit(value, guard));
        match node {
            Node::If { condition, then, otherwise } => {
                visit_reads(values, then, values.narrow(guard, *condition, true), visit);
                visit_reads(values, otherwise, values.narrow(guard, *condition, false), visit);
            }
            Node::Loop { body, .. } => visit_reads(values, body, guard, visit),
            _ => {}
        }
    }
}

fn prune(values: &Values, nodes: &[Node], outputs: &[Value]) -> Vec<Node> {
    let mut needed = vec![false; values.varying.len()];
    outputs.iter().for_each(|output| needed[output.0 as usize] = true);
    loop {
        let before = needed.clone();
        let kept = keep_needed(values, nodes, &mut needed);
        if needed == before {
            return kept;
        }
    }
}

fn never_ends(node: &Node) -> bool {
    let Node::Loop { body, repeat } = node else { return false };
    body.iter().any(|node| matches!(*node, Node::Move { to, from: TRUE } if to == *repeat))
}

/// One backward sweep. Loops carry needs forwards, so it is repeated until nothing new is needed.
fn keep_needed(values: &Values, nodes: &[Node], needed: &mut [bool]) -> Vec<Node> {
    let mut kept = Vec::new();
    for node in nodes.iter().rev() {
        let wanted = match *node {
            Node::Define(value) | Node::Move { to: value, .. } => needed[value.0 as usize].then(|| node.clone()),
            Node::Sample(channels) => {
                let channels = channels.map(|channel| channel.filter(|value| needed[value.0 as usize]));
                channels.iter().any(Option::is_some).then_some(Node::Sample(channels))
            }
            Node::If { condition, ref then, ref otherwise } => {
                let (then, otherwise) = (keep_needed(values, then, needed), keep_needed(values, otherwise, needed));
                (!then.is_empty() || !otherwise.is_empty()).then_some(Node::If { condition, then, otherwise })
            }
            Node::Loop { ref body, repeat } => {
                let body = keep_needed(values, body, needed);
                // A loop with no way out stays even if nothing needs it, so that it is reported.
                (!body.is_empty() || never_ends(node)).then_some(Node::Loop { body, repeat })
            }
        };
        if let Some(node) = wanted {
            node.reads(values).into_iter().for_each(|value| needed[value.0 as usize] = true);
            kept.push(node);
        }
    }
    kept.reverse();
    kept
}

/// Folds each product that has one use into the sum that uses it, and estimates inverse square roots.
fn fuse(values: &mut Values, nodes: &[Node], outputs: &[Value]) {
    let mut uses = vec![0u32; values.varying.len()];
    visit_reads(values, nodes, Guard::default(), &mut |value, _| uses[value.0 as usize] += 1);
    outputs.iter().for_each(|output| uses[output.0 as usize] += 1);
    fuse_block(values, nodes, &uses);
}

fn fuse_block(values: &mut Values, nodes: &[Node], uses: &[u32]) {
    // Only products since the last move or branch: their factors still hold the same values.
    let mut products = rustc_hash::FxHashMap::default();
    for node in nodes {
        let value = match node {
            Node::Define(value) => *value,
            _ => {
                match node {
                    Node::If { then, otherwise, .. } => [then, otherwise].map(|side| fuse_block(values, side, uses))[0],
                    Node::Loop { body, .. } => fuse_block(values, body, uses),
                    _ => {}
                }
                products.clear();
                continue;
            }
        };
        let Definition::Compute(op, arguments) = values.definition(value).clone() else { continue };
        let product = |k: usize| products.get(&arguments[k]).copied();
        let (op, arguments) = match op {
            Op::Mul if uses[value.0 as usize] == 1 && values.is_varying(value) => {
                products.insert(value, [arguments[0], arguments[1]]);
                continue;
            }
            Op::Mix => (Op::FastMix, arguments),
            Op::Dot => (Op::FastDot, arguments),
            Op::InverseSqrt => (Op::FastInverseSqrt, arguments),
            Op::Add | Op::Sub => match (product(0), product(1)) {
                (_, Some([a, b])) => (if op == Op::Add { Op::MulAdd } else { Op::NegMulAdd }, vec![a, b, arguments[0]]),
                (Some([a, b]), _) => (if op == Op::Add { Op::MulAdd } else { Op::MulSub }, vec![a, b, arguments[1]]),
                _ => continue,
            },
            _ => continue,
        };
        values.definitions[value.0 as usize] = Definition::Compute(op, arguments);
    }
}

/// The value itself if it varies, or else a copy of it in every lane.
fn spread(values: &mut Values, nodes: &mut Vec<Node>, value: Value) -> Value {
    if values.is_varying(value) {
        return value;
    }
    let copy = values.add(Definition::Variable, true);
    nodes.push(Node::Move { to: copy, from: value });
    copy
}

fn spread_sample_arguments(values: &mut Values, nodes: Vec<Node>) -> Vec<Node> {
    let mut out = Vec::new();
    for mut node in nodes {
        match &mut node {
            Node::Sample(channels) => {
                let first = channels.iter().flatten().next().expect("unused accesses are pruned").0 as usize;
                let mut definition = values.definitions[first].clone();
                for argument in definition.arguments_mut() {
                    *argument = spread(values, &mut out, *argument);
                }
                values.definitions[first] = definition;
            }
            Node::If { then, otherwise, .. } => {
                for side in [then, otherwise] {
                    *side = spread_sample_arguments(values, std::mem::take(side));
                }
            }
            Node::Loop { body, .. } => *body = spread_sample_arguments(values, std::mem::take(body)),
            _ => {}
        }
        out.push(node);
    }
    out
}
