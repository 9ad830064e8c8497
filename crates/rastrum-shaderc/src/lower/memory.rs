//! Variables, buffers and indexing. An index past the end reads or writes the last element.

use naga::{AddressSpace, GlobalVariable, Handle, Span, Type, TypeInner};
use rastrum_ir::Op;

use super::{Item, Lower, Lowering};
use crate::error::Fault;
use crate::graph::{Definition, TRUE, Value, ZERO};
use crate::reflect::{VALUE_LIMIT, elements, scalar_count, word_offsets};

#[derive(Clone)]
pub(super) enum Pointer {
    /// The slots that it may point to, each with the condition under which it does.
    Slots(Vec<(Value, usize)>),
    /// The word `address + offset` of a buffer.
    Buffer { resource: u16, address: Value, offset: u32 },
}

impl Pointer {
    pub fn slot(slot: usize) -> Pointer {
        Pointer::Slots(vec![(TRUE, slot)])
    }
}

fn too_large(span: Span) -> Fault {
    Fault::unsupported(span, &format!("a value of more than {VALUE_LIMIT} numbers"))
}

impl Lowering<'_> {
    pub(super) fn zeros(&self, ty: Handle<Type>, span: Span) -> Lower<Vec<Value>> {
        let count = scalar_count(self.module, &self.module.types[ty].inner);
        if count > VALUE_LIMIT { Err(too_large(span)) } else { Ok(vec![ZERO; count]) }
    }

    pub(super) fn declare_privates(&mut self) -> Lower<()> {
        for (handle, global) in self.module.global_variables.iter() {
            self.privates.push(self.slots.len());
            if global.space == AddressSpace::Private {
                let initial = match global.init {
                    Some(expression) => self.constant(expression)?,
                    None => self.zeros(global.ty, self.module.global_variables.get_span(handle))?,
                };
                self.slots.extend(initial);
            }
        }
        Ok(())
    }

    pub(super) fn global(&self, handle: Handle<GlobalVariable>) -> Item {
        let resource = self.reflection.index(handle);
        match self.module.global_variables[handle].space {
            AddressSpace::Private => Item::Pointer(Pointer::slot(self.privates[handle.index()])),
            AddressSpace::Handle => Item::Resource(resource),
            _ => Item::Pointer(Pointer::Buffer { resource, address: ZERO, offset: 0 }),
        }
    }

    /// The type that a pointer points to, or the type itself.
    fn pointee(&self, inner: &TypeInner) -> TypeInner {
        match *inner {
            TypeInner::Pointer { base, .. } => self.module.types[base].inner.clone(),
            TypeInner::ValuePointer { size: Some(size), scalar, .. } => TypeInner::Vector { size, scalar },
            TypeInner::ValuePointer { size: None, scalar, .. } => TypeInner::Scalar(scalar),
            _ => inner.clone(),
        }
    }

    /// A member or element of a value, or a pointer to one. `inner` is the type of `base`.
    pub(super) fn access(&mut self, base: Item, inner: &TypeInner, index: Value, span: Span) -> Lower<Item> {
        let whole = self.pointee(inner);
        let Some(elements) = elements(self.module, &whole) else {
            let (TypeInner::Struct { members, .. }, Some(index)) = (&whole, self.graph.values.constant(index)) else {
                return Err(Fault::unsupported(span, "indexing this type"));
            };
            let size = |member: &naga::StructMember| scalar_count(self.module, &self.module.types[member.ty].inner);
            let start = members[..index as usize].iter().map(size).fold(0, usize::saturating_add);
            let member = &members[index as usize];
            return Ok(self.part(base, &[(TRUE, start)], size(member), member.offset / 4));
        };

        let index = match elements.count {
            Some(count) => {
                let last = self.graph.int(count - 1);
                let inside = self.graph.op(Op::UnsignedLess, [index, last]);
                self.graph.op(Op::Select, [inside, index, last])
            }
            None => index,
        };
        if let Some(index) = self.graph.values.constant(index) {
            let start = elements.scalars.saturating_mul(index as usize);
            return Ok(self.part(base, &[(TRUE, start)], elements.scalars, index.wrapping_mul(elements.stride)));
        }
        if let Item::Pointer(Pointer::Buffer { resource, address, offset }) = base {
            let stride = self.graph.int(elements.stride);
            let step = self.graph.op(Op::IntMul, [index, stride]);
            let address = self.graph.op(Op::IntAdd, [address, step]);
            return Ok(Item::Pointer(Pointer::Buffer { resource, address, offset }));
        }
        let choices: Vec<_> = (0..elements.count.unwrap_or(0))
            .map(|element| {
                let label = self.graph.int(element);
                (self.graph.op(Op::IntEqual, [index, label]), element as usize * elements.scalars)
            })
            .collect();
        Ok(self.part(base, &choices, elements.scalars, 0))
    }

    /// The `length` scalars at whichever start has a true condition; in a buffer, those `words` further on.
    fn part(&mut self, base: Item, choices: &[(Value, usize)], length: usize, words: u32) -> Item {
        match base {
            Item::Scalars(scalars) => Item::Scalars(self.choose(choices, length, |_, index| scalars[index])),
            Item::Pointer(Pointer::Buffer { resource, address, offset }) => {
                Item::Pointer(Pointer::Buffer { resource, address, offset: offset.wrapping_add(words) })
            }
            Item::Pointer(Pointer::Slots(outer)) => {
                let pairs = outer.iter().flat_map(|outer| choices.iter().map(move |inner| (outer, inner)));
                let slots = pairs.map(|(outer, inner)| (self.graph.op(Op::And, [outer.0, inner.0]), outer.1 + inner.1));
                Item::Pointer(Pointer::Slots(slots.collect()))
            }
            resource @ Item::Resource(_) => resource,
        }
    }

    fn choose(&mut self, choices: &[(Value, usize)], length: usize, get: impl Fn(&Self, usize) -> Value) -> Vec<Value> {
        let scalar = |k: usize| {
            choices[1..].iter().fold(get(self, choices[0].1 + k), |chosen, &(condition, start)| {
                let candidate = get(self, start + k);
                self.graph.op(Op::Select, [condition, candidate, chosen])
            })
        };
        (0..length).map(scalar).collect()
    }

    /// The value, of type `inner`, that a pointer points to.
    pub(super) fn load(&mut self, pointer: &Item, inner: &TypeInner, span: Span) -> Lower<Vec<Value>> {
        match *pointer {
            Item::Pointer(Pointer::Slots(ref choices)) => {
                Ok(self.choose(choices, scalar_count(self.module, inner), |this, slot| this.slots[slot]))
            }
            Item::Pointer(Pointer::Buffer { resource, address, offset }) => {
                let words = word_offsets(self.module, inner, 0).ok_or_else(|| too_large(span))?;
                let load = |word: u32| Definition::Load { resource, address, offset: offset.wrapping_add(word) };
                Ok(words.into_iter().map(|word| self.graph.define(load(word))).collect())
            }
            _ => Err(Fault::unsupported(span, "loading this value")),
        }
    }

    /// Buffers are read-only, so naga lets only variables be written.
    pub(super) fn store(&mut self, pointer: &Item, scalars: &[Value]) {
        let Item::Pointer(Pointer::Slots(choices)) = pointer else { return };
        for &(condition, start) in choices {
            for (slot, &scalar) in (start..).zip(scalars) {
                self.slots[slot] = self.graph.op(Op::Select, [condition, scalar, self.slots[slot]]);
            }
        }
    }
}
