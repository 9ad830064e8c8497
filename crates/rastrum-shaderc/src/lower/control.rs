//! Statements. Jumps become flags, and whatever follows a possible jump becomes a branch on its flag.

use naga::{Span, Statement, SwitchCase, SwitchValue};
use rastrum_ir::Op;

use super::{ALIVE, DISCARDED, Frame, Item, Lower, Lowering};
use crate::error::Fault;
use crate::graph::{Block, Definition, FALSE, Node, TRUE, Value};

const DEPTH_LIMIT: usize = 100;
const STATEMENT_LIMIT: usize = 200_000;
const VALUE_LIMIT: usize = 500_000;

type Statements<'a> = [(&'a Statement, &'a Span)];

/// Lowers one side of a branch. Its last argument says which.
type Arms<'f, 'a> = &'f mut dyn FnMut(&mut Lowering<'a>, &mut Frame<'a>, bool) -> Lower<()>;

/// What a loop does to a slot.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Carried {
    Unchanged,
    Uniform,
    Varying,
}

impl<'a> Lowering<'a> {
    pub(super) fn block(&mut self, frame: &mut Frame<'a>, block: &'a naga::Block) -> Lower<()> {
        self.statements(frame, &block.span_iter().collect::<Vec<_>>())
    }

    fn statements(&mut self, frame: &mut Frame<'a>, statements: &Statements<'a>) -> Lower<()> {
        self.depth += 1;
        self.sequence(frame, statements)?;
        self.depth -= 1;
        Ok(())
    }

    fn sequence(&mut self, frame: &mut Frame<'a>, statements: &Statements<'a>) -> Lower<()> {
        for (index, &(statement, &span)) in statements.iter().enumerate() {
            let rest = &statements[index + 1..];
            self.statements += 1;
            if self.statements > STATEMENT_LIMIT || self.graph.values.varying.len() > VALUE_LIMIT {
                return Err(Fault::new(span, "the shader is too large once its calls are inlined"));
            }
            if self.depth > DEPTH_LIMIT {
                return Err(Fault::new(span, format!("calls and branches nest more than {DEPTH_LIMIT} deep")));
            }
            if let Statement::If { condition, accept, reject } = statement {
                // After a side that always jumps, the rest belongs to the other side, which saves a branch.
                let takes_rest = [jumps(accept), jumps(reject)];
                let tail = if takes_rest.contains(&true) { rest } else { &[] };
                let costly = accept.iter().chain(reject.iter()).chain(tail.iter().map(|pair| pair.0)).any(is_costly);
                let condition = self.scalars(frame, *condition)?[0];
                self.branch(frame, condition, costly, &mut |this, frame, holds| {
                    let side = if holds { accept } else { reject };
                    let tail = if takes_rest[usize::from(holds)] { tail } else { &[] };
                    this.statements(frame, &side.span_iter().chain(tail.iter().copied()).collect::<Vec<_>>())
                })?;
                if takes_rest.contains(&true) {
                    break;
                }
            } else {
                self.statement(frame, statement, span)?;
            }
            if self.slots[ALIVE] != TRUE && !rest.is_empty() {
                let costly = rest.iter().any(|pair| is_costly(pair.0));
                return self.when(frame, self.slots[ALIVE], costly, &mut |this, frame| this.statements(frame, rest));
            }
        }
        Ok(())
    }

    fn statement(&mut self, frame: &mut Frame<'a>, statement: &'a Statement, span: Span) -> Lower<()> {
        match statement {
            Statement::Emit(range) => {
                for handle in range.clone() {
                    frame.items[handle.index()] = Some(self.evaluate(frame, handle)?);
                }
            }
            Statement::Block(block) => self.block(frame, block)?,
            Statement::Switch { selector, cases } => {
                let selector = self.scalars(frame, *selector)?[0];
                self.switch(frame, selector, cases)?;
            }
            Statement::Loop { body, continuing, break_if } => self.repeat(frame, body, continuing, *break_if)?,
            Statement::Break => {
                self.slots[*frame.broken.last().expect("naga checks where `break` stands")] = TRUE;
                self.slots[ALIVE] = FALSE;
            }
            Statement::Continue => self.slots[ALIVE] = FALSE,
            Statement::Return { value } => {
                if let Some(value) = value {
                    let result = self.scalars(frame, *value)?;
                    self.slots[frame.returned + 1..][..result.len()].copy_from_slice(&result);
                }
                (self.slots[frame.returned], self.slots[ALIVE]) = (TRUE, FALSE);
            }
            // WGSL's `discard` lets the invocation run on, with no effect.
            Statement::Kill => {
                self.slots[DISCARDED] = TRUE;
                self.discards.push(self.guard);
            }
            Statement::Store { pointer, value } => {
                let (pointer, value) = (self.item(frame, *pointer)?, self.scalars(frame, *value)?);
                self.store(&pointer, &value);
            }
            Statement::Call { function, arguments, result } => {
                let arguments = arguments.iter().map(|&argument| self.item(frame, argument)).collect::<Lower<_>>()?;
                let returned = self.call(&self.module.functions[*function], &self.info[*function], arguments);
                let returned = returned.map_err(|mut fault| {
                    fault.spans.push(span);
                    fault
                })?;
                if let Some(result) = result {
                    frame.items[result.index()] = Some(Item::Scalars(returned));
                }
            }
            _ => return Err(Fault::unsupported(span, "this statement")),
        }
        Ok(())
    }

    fn when(
        &mut self,
        frame: &mut Frame<'a>,
        condition: Value,
        costly: bool,
        body: &mut dyn FnMut(&mut Self, &mut Frame<'a>) -> Lower<()>,
    ) -> Lower<()> {
        self.branch(frame, condition, costly, &mut |this, frame, holds| {
            if holds {
                this.slots[ALIVE] = TRUE;
                body(this, frame)?;
            }
            Ok(())
        })
    }

    /// Lowers both sides of a branch and joins their slots. A `costly` side is skipped when no lane takes it.
    fn branch(&mut self, frame: &mut Frame<'a>, condition: Value, costly: bool, arms: Arms<'_, 'a>) -> Lower<()> {
        if !self.graph.values.is_varying(condition) {
            return self.uniform_branch(frame, condition, arms);
        }
        let (before, active) = (self.slots.clone(), self.active);
        let mut sides = Vec::new();
        for holds in [true, false] {
            let lanes = if holds { condition } else { self.graph.not(condition) };
            self.active = self.graph.op(Op::And, [active, lanes]);
            let taken = if costly { self.graph.define(Definition::Any(self.active)) } else { TRUE };
            self.uniform_branch(frame, taken, &mut |this, frame, taken| {
                if taken { arms(this, frame, holds) } else { Ok(()) }
            })?;
            sides.push(std::mem::replace(&mut self.slots, before.clone()));
        }
        self.active = active;
        for (slot, (&then, &otherwise)) in sides[0].iter().zip(&sides[1]).enumerate() {
            self.slots[slot] = self.graph.op(Op::Select, [condition, then, otherwise]);
        }
        Ok(())
    }

    fn uniform_branch(&mut self, frame: &mut Frame<'a>, condition: Value, arms: Arms<'_, 'a>) -> Lower<()> {
        if let Some(bits) = self.graph.values.constant(condition) {
            return arms(self, frame, bits != 0);
        }
        let (before, guard) = (self.slots.clone(), self.guard);
        let mut sides = Vec::new();
        for holds in [true, false] {
            self.guard = self.graph.values.narrow(guard, condition, holds);
            self.graph.open(Block::default());
            arms(self, frame, holds)?;
            sides.push((self.graph.close(), std::mem::replace(&mut self.slots, before.clone())));
        }
        self.guard = guard;

        let (mut assignments, mut flags) = ([Vec::new(), Vec::new()], Vec::new());
        for (slot, (&then, &otherwise)) in sides[0].1.iter().zip(&sides[1].1).enumerate() {
            if then == otherwise || (then <= TRUE && otherwise <= TRUE) {
                flags.push((slot, then, otherwise));
                continue;
            }
            let varying = self.graph.values.is_varying(then) || self.graph.values.is_varying(otherwise);
            self.slots[slot] = self.graph.variable(varying);
            assignments[0].push((self.slots[slot], then));
            assignments[1].push((self.slots[slot], otherwise));
        }
        let mut blocks = sides.into_iter().zip(assignments).map(|((block, _), assignments)| {
            self.graph.open(block);
            self.graph.assign(&assignments);
            self.graph.close().nodes
        });
        let (then, otherwise) = (blocks.next().unwrap_or_default(), blocks.next().unwrap_or_default());
        self.graph.push(Node::If { condition, then, otherwise });
        for (slot, then, otherwise) in flags {
            self.slots[slot] = self.graph.op(Op::Select, [condition, then, otherwise]);
        }
        Ok(())
    }

    fn switch(&mut self, frame: &mut Frame<'a>, selector: Value, cases: &'a [SwitchCase]) -> Lower<()> {
        let mut tests = Vec::new();
        let mut any_case = FALSE;
        for case in cases {
            let label = match case.value {
                SwitchValue::I32(label) => Some(self.graph.int(label as u32)),
                SwitchValue::U32(label) => Some(self.graph.int(label)),
                SwitchValue::Default => None,
            };
            let test = label.map(|label| self.graph.op(Op::IntEqual, [selector, label]));
            any_case = self.graph.op(Op::Or, [any_case, test.unwrap_or(FALSE)]);
            tests.push(test);
        }
        let broken = self.enter_breakable(frame);
        let mut taken = FALSE;
        for (case, test) in cases.iter().zip(tests) {
            let test = test.unwrap_or_else(|| self.graph.not(any_case));
            taken = self.graph.op(Op::Or, [taken, test]);
            // WGSL falls through only from the empty cases that stand for a list of labels.
            if !case.fall_through {
                let costly = case.body.iter().any(is_costly);
                self.when(frame, taken, costly, &mut |this, frame| this.block(frame, &case.body))?;
                taken = FALSE;
            }
        }
        self.slots[ALIVE] = self.graph.op(Op::Or, [self.slots[ALIVE], self.slots[broken]]);
        self.leave_breakable(frame);
        Ok(())
    }

    /// Lowers a loop on the guess that it changes nothing, and again with each better guess until the guess holds.
    fn repeat(
        &mut self,
        frame: &mut Frame<'a>,
        body: &'a naga::Block,
        continuing: &'a naga::Block,
        break_if: Option<naga::Handle<naga::Expression>>,
    ) -> Lower<()> {
        let broken = self.enter_breakable(frame);
        self.slots[frame.returned] = FALSE;
        let before = self.slots.clone();
        let mut guess = vec![Carried::Unchanged; before.len()];
        loop {
            let mut carried = before.clone();
            let changed: Vec<usize> = (0..before.len()).filter(|&slot| guess[slot] != Carried::Unchanged).collect();
            for &slot in &changed {
                carried[slot] = self.graph.variable(guess[slot] == Carried::Varying);
            }
            self.slots = carried.clone();
            // A flag that all lanes share is false at the top, or the loop would have ended.
            for flag in [broken, frame.returned].into_iter().filter(|&flag| guess[flag] != Carried::Varying) {
                self.slots[flag] = FALSE;
            }

            self.graph.open(Block::default());
            self.while_running(frame, &mut |this, frame| this.block(frame, body))?;
            self.while_running(frame, &mut |this, frame| {
                this.block(frame, continuing)?;
                if let Some(condition) = break_if {
                    this.slots[broken] = this.scalars(frame, condition)?[0];
                }
                Ok(())
            })?;
            self.slots[ALIVE] = TRUE;
            let mut lanes = self.running(frame);
            if self.graph.values.is_varying(lanes) {
                lanes = self.graph.op(Op::And, [lanes, self.active]);
            }
            let (repeat, any) = (self.graph.variable(false), self.graph.define(Definition::Any(lanes)));
            let next = changed.iter().map(|&slot| (carried[slot], self.slots[slot]));
            self.graph.assign(&next.chain([(repeat, any)]).collect::<Vec<_>>());
            let body = self.graph.close().nodes;

            let mut held = true;
            for slot in (0..before.len()).filter(|&slot| self.slots[slot] != carried[slot]) {
                let varying = [before[slot], self.slots[slot]].iter().any(|&value| self.graph.values.is_varying(value));
                let found = if varying { Carried::Varying } else { Carried::Uniform };
                if found > guess[slot] {
                    (guess[slot], held) = (found, false);
                }
            }
            if held {
                self.graph.assign(&changed.iter().map(|&slot| (carried[slot], before[slot])).collect::<Vec<_>>());
                self.graph.push(Node::Loop { body, repeat });
                self.slots = carried;
                self.slots[ALIVE] = self.graph.not(self.slots[frame.returned]);
                self.leave_breakable(frame);
                return Ok(());
            }
        }
    }

    /// The lanes that have not left the innermost loop.
    fn running(&mut self, frame: &Frame) -> Value {
        let broken = frame.broken.last().map_or(FALSE, |&slot| self.slots[slot]);
        let stopped = self.graph.op(Op::Or, [broken, self.slots[frame.returned]]);
        self.graph.not(stopped)
    }

    fn while_running(
        &mut self,
        frame: &mut Frame<'a>,
        body: &mut dyn FnMut(&mut Self, &mut Frame<'a>) -> Lower<()>,
    ) -> Lower<()> {
        let running = self.running(frame);
        self.when(frame, running, false, body)
    }

    fn enter_breakable(&mut self, frame: &mut Frame) -> usize {
        frame.broken.push(self.slots.len());
        self.slots.push(FALSE);
        self.slots.len() - 1
    }

    fn leave_breakable(&mut self, frame: &mut Frame) {
        frame.broken.pop();
        self.slots.pop();
    }
}

/// Whether control never reaches the end of a block.
fn jumps(block: &naga::Block) -> bool {
    match block.last() {
        Some(Statement::Return { .. } | Statement::Break | Statement::Continue) => true,
        Some(Statement::Block(inner)) => jumps(inner),
        _ => false,
    }
}

/// Whether a statement is worth a test to skip it. Loops must be skipped, as they may not end in lanes that avoid them.
fn is_costly(statement: &Statement) -> bool {
    match statement {
        Statement::Loop { .. } | Statement::Call { .. } | Statement::Switch { .. } => true,
        Statement::Emit(range) => range.clone().count() > 12,
        Statement::Block(block) => block.iter().any(is_costly),
        Statement::If { accept, reject, .. } => accept.iter().chain(reject.iter()).any(is_costly),
        _ => false,
    }
}
