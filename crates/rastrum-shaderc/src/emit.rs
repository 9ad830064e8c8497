//! Writes a compiled module as Rust.
//!
//! Each run of arithmetic between texture accesses and branches becomes one loop over the batch. Inside it values stay
//! in machine registers; only those that a later run reads go to the register file.
//!
//! In a long program each loop is a function of its own: the time to compile one function grows far faster than it does.
//! Without vector instructions a long program is interpreted. Compiled, it would take minutes and megabytes.

use std::collections::{BTreeMap, BTreeSet};

use rastrum_ir::{Code, Instruction, Op, Operand, Program, ShaderModule};

const PRELUDE: &str = "use rastrum_ir::{Level::*, Query::*, ResourceKind::*, ScalarKind::*, Source::*, *};
use rastrum_spmd::{kernel::*, *};
// From a table: there are hundreds, and code that made each would be larger than most kernels.
#[inline(never)]
fn inputs(table: &[(Source, &[Guard])]) -> Vec<Input> {
    table.iter().map(|&(source, guards)| Input { source, guards: guards.to_vec() }).collect()
}
";

/// A program with more registers than this is long.
const SHORT_REGISTERS: u16 = 56;

/// The source of a Rust module whose `module(source)` function returns `module` with its programs as native kernels.
///
/// Scalar code is several times the size of vector code, so without vector instructions long programs are interpreted.
/// With `compiles_scalar_kernels` off, short ones are too.
pub fn to_rust(module: &ShaderModule, compiles_scalar_kernels: bool) -> String {
    let (mut kernels, mut loops) = (Vec::new(), Vec::new());
    let mut program = |program: &Program| describe(program, compiles_scalar_kernels, &mut kernels, &mut loops);
    let vertex_stages = list(module.vertex_stages.iter().map(|stage| {
        let (position, full) = (program(&stage.position), program(&stage.full));
        let (name, resources, varyings) = (&stage.name, &stage.resources, &stage.varyings);
        format!(
            "VertexStage {{ name: {name:?}.into(), resources: vec!{resources:?}, position: {position}, full: {full}, \
             varyings: vec!{varyings:?} }}"
        )
    }));
    let fragment_stages = list(module.fragment_stages.iter().map(|stage| {
        let (shade, coverage) = (program(&stage.shade), program(&stage.coverage));
        let (name, resources, targets, discards) = (&stage.name, &stage.resources, &stage.targets, &stage.discards);
        format!(
            "FragmentStage {{ name: {name:?}.into(), resources: vec!{resources:?}, shade: {shade}, \
             targets: vec!{targets:?}, coverage: {coverage}, discards: vec!{discards:?} }}"
        )
    }));
    let resources = list(module.resources.iter().map(|resource| {
        let fields = list(resource.fields.iter().map(|field| {
            let (name, scalar, offsets) = (&field.name, field.scalar, &field.offsets);
            format!("Field {{ name: {name:?}.into(), scalar: {scalar:?}, offsets: vec!{offsets:?} }}")
        }));
        let rastrum_ir::Resource { name, set, binding, kind, words, only_gathers, .. } = resource;
        format!(
            "Resource {{ name: {name:?}.into(), set: {set}, binding: {binding}, kind: ResourceKind::{kind:?}, \
             words: {words}, fields: {fields}, only_gathers: {only_gathers} }}"
        )
    }));
    let mut rust = format!(
        "{PRELUDE}#[cold]\npub fn module(source: String) -> ShaderModule {{\nShaderModule {{ name: {:?}.into(), source,\n\
         resources: {resources},\nvertex_stages: {vertex_stages},\nfragment_stages: {fragment_stages} }}\n}}\n",
        module.name
    );
    for (index, (parameters, body)) in loops.iter().enumerate() {
        rust += &format!(
            "#[inline(never)]\nfn loop_{index}<S: Simd>(simd: S, batch: &mut Batch, s: [i32; {parameters}]) {{\n\
         simd.vectorize(#[inline(always)] || {{\nlet (vectors, uniforms) = (batch.vectors(), batch.uniforms);\n{body}}})\n}}\n"
        );
    }
    for (index, (body, scalar)) in kernels.iter().enumerate() {
        rust += &format!(
            "static KERNEL_{index}: Kernel = Kernel(|batch| dispatch!(batch.isa, simd => kernel_{index}(simd, batch){scalar}));\n\
         #[inline(always)]\n\
         fn kernel_{index}<S: Simd>(simd: S, batch: &mut Batch) -> Result<(), KernelError> {{\n{body}Ok(())\n}}\n"
        );
    }
    rust
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("vec![{}]", items.collect::<Vec<_>>().join(",\n"))
}

fn describe(
    program: &Program,
    compiles_scalar_kernels: bool,
    kernels: &mut Vec<(String, String)>,
    loops: &mut Vec<Loop>,
) -> String {
    let Code::Instructions(instructions) = &program.code else { panic!("only instructions can be written as Rust") };
    let mut writer = Writer { registers: program.registers, loops: std::mem::take(loops), ..Writer::default() };
    writer.block(instructions);
    *loops = writer.loops;
    let mut body = "let (vectors, uniforms) = (batch.vectors(), batch.uniforms);\n".to_owned();
    body.extend(writer.buffers.iter().map(|buffer| format!("let b{buffer} = uniforms.buffer({buffer});\n")));
    body.extend((0..program.scalars).map(|scalar| format!("let mut s{scalar} = 0i32;\n")));
    body += &writer.text;
    let interpreted = format!(
        ", else {{ static CODE: std::sync::LazyLock<Vec<Instruction>> = std::sync::LazyLock::new(|| Instruction::unpack(b\"{}\"));\n\
     batch.interpret(&CODE, {}) }}",
        Instruction::pack(instructions).escape_ascii(),
        program.scalars
    );
    let has_scalar_kernel = compiles_scalar_kernels && program.registers <= SHORT_REGISTERS;
    let index = index_in(kernels, (body, if has_scalar_kernel { String::new() } else { interpreted }));
    let inputs: String =
        program.inputs.iter().map(|input| format!("({:?}, &{:?}),\n", input.source, input.guards)).collect();
    format!(
        "Program {{ inputs: inputs(&[{inputs}]), outputs: vec!{:?}, registers: {}, scalars: 0, code: Code::Native(&KERNEL_{index}) }}",
        program.outputs, program.registers
    )
}

fn index_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// How many scalars a loop's function takes, and its body.
type Loop = (usize, String);

#[derive(Default)]
struct Writer {
    loops: Vec<Loop>,
    /// What the loop that is being built takes from the scalars, and its code before the loop.
    arguments: Vec<String>,
    prologue: String,
    text: String,
    registers: u16,
    buffers: BTreeSet<u16>,
    names: usize,
    /// The body of the loop that is being built.
    run: String,
    /// The local variable that holds each register in that loop.
    locals: BTreeMap<u16, String>,
    /// Registers that the loop has changed, and whether it must store them.
    changed: BTreeMap<u16, bool>,
}

impl Writer {
    fn block(&mut self, instructions: &[Instruction]) {
        instructions.iter().for_each(|instruction| self.instruction(instruction));
        self.end_run();
    }

    fn instruction(&mut self, instruction: &Instruction) {
        match instruction {
            Instruction::Compute { op: Op::Copy, result, arguments, escapes } if arguments[0] == *result => {
                if let Operand::Register(register) = result {
                    self.changed.entry(*register).and_modify(|store| *store |= escapes);
                }
            }
            Instruction::Compute { op, result, arguments, escapes } => {
                let arguments: Vec<String> =
                    arguments.iter().map(|&argument| self.argument(argument, *result)).collect();
                self.assign(*result, &format!("ops::{}({})", op.function(), arguments.join(", ")), *escapes);
            }
            &Instruction::Load { result, resource, address, offset, escapes } => {
                let value = match address {
                    Operand::Register(_) => {
                        self.prologue += &format!("let b{resource} = uniforms.buffer({resource});\n");
                        format!("shuffle::gather(b{resource}, {} + {})", self.vector(address), offset as i32)
                    }
                    _ => {
                        self.buffers.insert(resource);
                        return self.text += &format!(
                            "{} = Uniforms::word(b{resource}, {}, {offset});\n",
                            scalar(result),
                            scalar(address)
                        );
                    }
                };
                self.assign(result, &value, escapes);
            }
            Instruction::Query { result, query } => self.text += &format!("s{result} = uniforms.query({query:?});\n"),
            &Instruction::Any { result, mask } => self.line(&match mask {
                Operand::Register(register) => format!("s{result} = batch.any(simd, {register});"),
                _ => format!("s{result} = {};", scalar(mask)),
            }),
            Instruction::Sample(sample) => self.line(&format!("batch.sample(&{sample:?});")),
            Instruction::If { condition, then, otherwise } => {
                self.line(&format!("if {} != 0 {{", scalar(*condition)));
                self.block(then);
                self.line("} else {");
                self.block(otherwise);
                self.line("}");
            }
            Instruction::Loop { body, repeat } => {
                self.line("loop { batch.iterate()?;");
                self.block(body);
                self.line(&format!("if s{repeat} == 0 {{ break; }} }}"));
            }
        }
    }

    fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn argument(&mut self, operand: Operand, result: Operand) -> String {
        if let Operand::Register(_) = result {
            self.vector(operand)
        } else {
            format!("ints(simd, {})", scalar(operand))
        }
    }

    /// An expression for an operand in all lanes of the loop.
    fn vector(&mut self, operand: Operand) -> String {
        if let Operand::Register(register) = operand
            && let Some(local) = self.locals.get(&register)
        {
            return local.clone();
        }
        let name = self.fresh_name();
        if let Operand::Register(register) = operand {
            self.run += &format!("let {name} = load(simd, &r[{register}], i);\n");
            self.locals.insert(register, name.clone());
        } else if let Operand::Constant(_) = operand {
            self.prologue += &format!("let {name} = ints(simd, {});\n", scalar(operand));
        } else {
            // Scalar work goes before the loop and may reuse the scalar, so this takes a copy.
            self.text += &format!("let copy_{name} = {};\n", scalar(operand));
            self.prologue += &format!("let {name} = ints(simd, s[{}]);\n", self.arguments.len());
            self.arguments.push(format!("copy_{name}"));
        }
        name
    }

    fn assign(&mut self, result: Operand, value: &str, escapes: bool) {
        if let Operand::Register(register) = result {
            let name = self.fresh_name();
            self.run += &format!("let {name} = {value};\n");
            self.locals.insert(register, name);
            self.changed.insert(register, escapes);
        } else {
            self.text += &format!("{} = {value}[0];\n", scalar(result));
        }
    }

    fn line(&mut self, line: &str) {
        self.end_run();
        self.text += &format!("{line}\n");
    }

    fn end_run(&mut self) {
        let (mut run, locals) = (std::mem::take(&mut self.run), std::mem::take(&mut self.locals));
        for (register, _) in std::mem::take(&mut self.changed).into_iter().filter(|&(_, store)| store) {
            run += &format!("store(&mut r[{register}], i, {});\n", locals[&register]);
        }
        let (prologue, arguments) = (std::mem::take(&mut self.prologue), std::mem::take(&mut self.arguments));
        self.names = 0;
        if run.is_empty() {
            return;
        }
        let body = format!(
            "{prologue}let r = batch.registers::<{}>();\nfor i in 0..steps(simd, vectors) {{\n{run}}}\n",
            self.registers
        );
        let (count, arguments) = (arguments.len(), arguments.join(", "));
        self.text += &if self.registers > SHORT_REGISTERS {
            format!("loop_{}(simd, batch, [{arguments}]);\n", index_in(&mut self.loops, (count, body)))
        } else {
            format!("let s: [i32; {count}] = [{arguments}];\n{body}")
        };
    }
}

fn scalar(operand: Operand) -> String {
    match operand {
        Operand::Scalar(scalar) => format!("s{scalar}"),
        Operand::Constant(bits) => format!("{}i32", bits as i32),
        Operand::Register(_) => unreachable!("a register has no single value"),
    }
}
