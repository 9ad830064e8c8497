//! From a naga entry point to a graph of scalars.
//!
//! Shaders here write no memory, so a variable is only a name for its latest value. Lowering keeps those values in
//! `slots` and runs the function symbolically, inlining every call.

mod control;
mod expression;
mod math;
mod memory;
mod texture;

use naga::valid::{FunctionInfo, ModuleInfo};
use naga::{Binding, BuiltIn, Function, Handle, Interpolation, Module, ShaderStage, Span, Type, TypeInner};
use rastrum_ir::{ATTRIBUTE_LOCATIONS, Guard, INSTANCE_LOCATION, OUTPUT_LOCATIONS, Query, Source};

use crate::error::Fault;
use crate::graph::{Definition, FALSE, Graph, TRUE, Value};
use crate::reflect::{Reflection, scalar_count};
use memory::Pointer;

/// The slot that says whether `discard` has run.
const DISCARDED: usize = 0;
/// The slot that is false from a `return`, `break` or `continue` until the place that it jumps to.
const ALIVE: usize = 1;
const VARYING_LOCATIONS: u32 = 16;

type Lower<T> = Result<T, Fault>;

pub(crate) struct Lowered {
    pub graph: Graph,
    pub position: Vec<Value>,
    /// Values with locations, each after its location × 4 + component.
    pub outputs: Vec<(u8, Value)>,
    pub discarded: Value,
    pub discards: Vec<Guard>,
}

/// The result of a naga expression.
#[derive(Clone)]
enum Item {
    Scalars(Vec<Value>),
    Pointer(Pointer),
    Resource(u16),
}

/// One inlined call.
struct Frame<'a> {
    function: &'a Function,
    info: &'a FunctionInfo,
    arguments: Vec<Item>,
    items: Vec<Option<Item>>,
    /// The first slot of each local variable.
    locals: Vec<usize>,
    /// The slot that says whether the function has returned. Its result follows.
    returned: usize,
    /// For each enclosing loop or switch, the slot that says whether it was left by `break`.
    broken: Vec<usize>,
}

struct Lowering<'a> {
    module: &'a Module,
    info: &'a ModuleInfo,
    reflection: &'a Reflection,
    graph: Graph,
    slots: Vec<Value>,
    /// The first slot of each private global variable.
    privates: Vec<usize>,
    /// The lanes that the enclosing branches select.
    active: Value,
    guard: Guard,
    discards: Vec<Guard>,
    statements: usize,
    depth: usize,
}

pub(crate) fn entry_point(module: &Module, info: &ModuleInfo, reflection: &Reflection, index: usize) -> Lower<Lowered> {
    let entry = &module.entry_points[index];
    let unsupported = |what: String| Fault::in_function(&entry.function, &format!("{what} is not supported"));
    if !matches!(entry.stage, ShaderStage::Vertex | ShaderStage::Fragment) {
        return Err(unsupported(format!("`{}` is not a vertex or fragment stage, and", entry.name)));
    }
    let mut lowering = Lowering {
        module,
        info,
        reflection,
        graph: Graph::new(),
        slots: vec![FALSE, TRUE],
        privates: Vec::new(),
        active: TRUE,
        guard: Guard::default(),
        discards: Vec::new(),
        statements: 0,
        depth: 0,
    };
    lowering.declare_privates()?;

    let mut arguments = Vec::new();
    for argument in &entry.function.arguments {
        let mut scalars = Vec::new();
        for (binding, component, inner) in components(module, argument.ty, argument.binding.as_ref()) {
            scalars.push(lowering.graph.define(input(entry.stage, binding, component, inner).map_err(unsupported)?));
        }
        arguments.push(Item::Scalars(scalars));
    }
    let result = lowering.call(&entry.function, info.get_entry_point(index), arguments)?;

    let (mut position, mut outputs) = (Vec::new(), Vec::new());
    let locations = if entry.stage == ShaderStage::Vertex { VARYING_LOCATIONS } else { OUTPUT_LOCATIONS as u32 };
    let bound = entry.function.result.iter().flat_map(|result| components(module, result.ty, result.binding.as_ref()));
    for ((binding, component, _), value) in bound.zip(result) {
        match *binding {
            Binding::BuiltIn(BuiltIn::Position { .. }) => position.push(value),
            Binding::Location { location, .. } if location < locations => {
                outputs.push((location as u8 * 4 + component, value));
            }
            _ => return Err(unsupported(format!("the output {}", describe(binding)))),
        }
    }
    let Lowering { graph, slots, discards, .. } = lowering;
    Ok(Lowered { graph, position, outputs, discarded: slots[DISCARDED], discards })
}

/// The scalars of an entry point's argument or result, with their binding, component and whole type.
fn components<'a>(
    module: &'a Module,
    ty: Handle<Type>,
    binding: Option<&'a Binding>,
) -> Vec<(&'a Binding, u8, &'a TypeInner)> {
    match (&module.types[ty].inner, binding) {
        (TypeInner::Struct { members, .. }, _) => {
            members.iter().flat_map(|member| components(module, member.ty, member.binding.as_ref())).collect()
        }
        (inner, Some(binding)) => (0..scalar_count(module, inner)).map(|k| (binding, k as u8, inner)).collect(),
        (_, None) => Vec::new(),
    }
}

fn input(stage: ShaderStage, binding: &Binding, component: u8, inner: &TypeInner) -> Result<Definition, String> {
    let is_float = inner.scalar_kind() == Some(naga::ScalarKind::Float);
    let slot = |location: u32| location as u8 * 4 + component;
    Ok(Definition::Input(match (stage, binding) {
        (ShaderStage::Vertex, &Binding::Location { location: INSTANCE_LOCATION, .. }) if !is_float => {
            return Ok(Definition::Query(Query::Instance));
        }
        (ShaderStage::Vertex, &Binding::Location { location, .. })
            if is_float && location < ATTRIBUTE_LOCATIONS as u32 =>
        {
            Source::Attribute(slot(location))
        }
        (ShaderStage::Fragment, &Binding::Location { location, interpolation, .. }) if location < VARYING_LOCATIONS => {
            match interpolation {
                Some(Interpolation::Flat) => Source::Flat(slot(location)),
                Some(Interpolation::Linear) => Source::Linear(slot(location)),
                _ => Source::Varying(slot(location)),
            }
        }
        (_, Binding::BuiltIn(BuiltIn::Position { .. })) => Source::Position(component),
        (_, Binding::BuiltIn(BuiltIn::FrontFacing)) => Source::FrontFacing,
        _ => return Err(format!("the input {}", describe(binding))),
    }))
}

fn describe(binding: &Binding) -> String {
    match binding {
        Binding::BuiltIn(built_in) => format!("built-in {built_in:?}"),
        Binding::Location { location, .. } => format!("at location {location}, of this type,"),
    }
}

impl<'a> Lowering<'a> {
    fn call(&mut self, function: &'a Function, info: &'a FunctionInfo, arguments: Vec<Item>) -> Lower<Vec<Value>> {
        let returned = self.slots.len();
        let items = vec![None; function.expressions.len()];
        let mut frame = Frame { function, info, arguments, items, locals: Vec::new(), returned, broken: Vec::new() };
        self.slots.push(FALSE);
        if let Some(result) = &function.result {
            let zeros = self.zeros(result.ty, Span::UNDEFINED)?;
            self.slots.extend(zeros);
        }
        let result = returned + 1..self.slots.len();
        for (handle, local) in function.local_variables.iter() {
            let initial = match local.init {
                Some(expression) => self.scalars(&mut frame, expression)?,
                None => self.zeros(local.ty, function.local_variables.get_span(handle))?,
            };
            frame.locals.push(self.slots.len());
            self.slots.extend(initial);
        }
        self.block(&mut frame, &function.body)?;
        let result = self.slots[result].to_vec();
        self.slots.truncate(returned);
        self.slots[ALIVE] = TRUE;
        Ok(result)
    }
}
