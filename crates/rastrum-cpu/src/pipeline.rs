//! What the rasterizer works out once for each pipeline: which inputs its features need, and where outputs lie.

use rastrum_ir::{Guard, Program, Source};
use rastrum_rhi::{Blend, Pipeline};

use crate::geometry::Order;

pub(crate) struct Plan {
    pub pipeline: Pipeline,
    /// For the position program and the full vertex program, the register and slot of each attribute in use.
    pub attributes: [Vec<(usize, u8)>; 2],
    pub shade: Inputs,
    /// Present if the fragment stage can discard.
    pub coverage: Option<Inputs>,
    /// The registers of the outputs that are written.
    pub color: Option<[Option<usize>; 4]>,
    pub id: Option<usize>,
    pub normal: Option<[usize; 3]>,
    /// Whether triangles that run clockwise, and counter-clockwise, on screen are drawn.
    pub draws_winding: [bool; 2],
}

/// The inputs of a fragment program, by register.
#[derive(Default)]
pub(crate) struct Inputs {
    pub varyings: Vec<Varying>,
    pub position: [Option<usize>; 4],
    pub front_facing: Option<usize>,
    pub has_slopes: bool,
    /// Whether `varyings` starts with clip z and w, for inputs that need them.
    pub has_depth: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Interpolation {
    Perspective,
    Linear,
    Flat,
}

pub(crate) struct Varying {
    /// The vertex program's register.
    pub from: usize,
    pub interpolation: Interpolation,
    pub value: Option<usize>,
    pub slopes: [Option<usize>; 2],
}

impl Plan {
    pub fn new(pipeline: &Pipeline) -> Plan {
        let ((vertex, fragment), state) = (pipeline.stages(), pipeline.state);
        let attributes = [&vertex.position, &vertex.full].map(|program| {
            let slots = needed(program, state.features);
            slots
                .filter_map(|(k, source)| if let Source::Attribute(slot) = source { Some((k, slot)) } else { None })
                .collect()
        });
        let output = |location: usize, component: usize| {
            let index = fragment.targets.iter().position(|&slot| usize::from(slot) == location * 4 + component)?;
            state.writes[location].then(|| usize::from(fragment.shade.outputs[index]))
        };

        Plan {
            pipeline: pipeline.clone(),
            attributes,
            shade: Inputs::new(pipeline, &fragment.shade),
            coverage: Guard::any_passes(&fragment.discards, state.features)
                .then(|| Inputs::new(pipeline, &fragment.coverage)),
            color: output(0, 0)
                .map(|_| [output(0, 0), output(0, 1), output(0, 2), output(0, 3).filter(|_| !state.opaque)]),
            id: output(1, 0),
            normal: output(2, 0).zip(output(2, 1)).zip(output(2, 2)).map(|((x, y), z)| [x, y, z]),
            draws_winding: state.drawn_windings(),
        }
    }

    /// Whether every fragment counts, and not only the last at each sample.
    pub fn blends(&self) -> bool {
        self.color.is_some() && self.pipeline.state.blend != Blend::Replace
    }

    pub fn order(&self) -> Order {
        let state = self.pipeline.state;
        if self.blends() || !state.depth_test || !state.depth_write { Order::Given } else { Order::Spatial }
    }
}

fn needed(program: &Program, features: u32) -> impl Iterator<Item = (usize, Source)> {
    let inputs = program.inputs.iter().enumerate();
    inputs.filter(move |(_, input)| Guard::any_passes(&input.guards, features)).map(|(k, input)| (k, input.source))
}

impl Inputs {
    fn new(pipeline: &Pipeline, program: &Program) -> Inputs {
        let vertex = pipeline.stages().0;
        let sources = || needed(program, pipeline.state.features);
        let mut inputs = Inputs::default();
        let register = |output: usize| usize::from(vertex.full.outputs[output]);
        if sources()
            .any(|(_, source)| matches!(source, Source::Position(2 | 3) | Source::Linear(_) | Source::LinearSlope(..)))
        {
            inputs.has_depth = true;
            inputs.varyings.extend([2, 3].map(|output| Varying::new(register(output), Interpolation::Perspective)));
        }
        let first = inputs.varyings.len();
        let mut slots = Vec::new();
        for (input, source) in sources() {
            let (slot, interpolation, axis) = match source {
                Source::Varying(slot) => (slot, Interpolation::Perspective, None),
                Source::Slope(slot, axis) => (slot, Interpolation::Perspective, Some(axis)),
                Source::Linear(slot) => (slot, Interpolation::Linear, None),
                Source::LinearSlope(slot, axis) => (slot, Interpolation::Linear, Some(axis)),
                Source::Flat(slot) => (slot, Interpolation::Flat, None),
                Source::Position(component) => {
                    inputs.position[usize::from(component)] = Some(input);
                    continue;
                }
                Source::FrontFacing | Source::Attribute(_) => {
                    inputs.front_facing = Some(input);
                    continue;
                }
            };
            let index = slots.iter().position(|&known| known == slot).unwrap_or_else(|| {
                let output =
                    vertex.varyings.iter().position(|&written| written == slot).expect("the device checks this");
                inputs.varyings.push(Varying::new(register(4 + output), interpolation));
                slots.push(slot);
                slots.len() - 1
            });
            let varying = &mut inputs.varyings[first + index];
            *axis.map_or(&mut varying.value, |axis| &mut varying.slopes[usize::from(axis)]) = Some(input);
            inputs.has_slopes |= axis.is_some();
        }
        inputs
    }
}

impl Varying {
    fn new(from: usize, interpolation: Interpolation) -> Varying {
        Varying { from, interpolation, value: None, slopes: [None; 2] }
    }
}
