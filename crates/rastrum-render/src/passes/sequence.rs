//! Passes in order.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{PassError, RenderError, RenderPassContext};

/// One step of rendering a request.
pub trait RenderPass: Send {
    /// The name that errors use.
    fn name(&self) -> &str;

    /// Runs once, before it first executes.
    fn initialize(&mut self) -> Result<(), PassError> {
        Ok(())
    }

    /// Draws. It runs once for each request that has it.
    fn execute(&mut self, context: &mut RenderPassContext) -> Result<(), PassError>;

    /// Runs once if it was initialised, when its sequence is shut down or the last copy of that is dropped.
    fn shut_down(&mut self) {}
}

/// A pass that its owner can still change after adding it to a sequence.
impl<P: RenderPass> RenderPass for Arc<Mutex<P>> {
    fn name(&self) -> &str {
        std::any::type_name::<P>()
    }

    fn initialize(&mut self) -> Result<(), PassError> {
        lock(self).initialize()
    }

    fn execute(&mut self, context: &mut RenderPassContext) -> Result<(), PassError> {
        lock(self).execute(context)
    }

    fn shut_down(&mut self) {
        lock(self).shut_down();
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Passes that run one after another. Clones share the passes, so one sequence can serve many requests and frames.
#[derive(Clone, Default)]
pub struct RenderPassSequence {
    passes: Vec<Arc<Mutex<Slot>>>,
}

struct Slot {
    pass: Box<dyn RenderPass>,
    initialized: bool,
}

impl Slot {
    fn shut_down(&mut self) {
        if std::mem::take(&mut self.initialized) {
            self.pass.shut_down();
        }
    }

    fn named(&self, error: PassError) -> RenderError {
        RenderError::Pass { pass: self.pass.name().to_owned(), error }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.shut_down();
    }
}

impl RenderPassSequence {
    /// With one more pass at the end.
    pub fn with(mut self, pass: impl RenderPass + 'static) -> RenderPassSequence {
        self.push(pass);
        self
    }

    /// Adds a pass at the end.
    pub fn push(&mut self, pass: impl RenderPass + 'static) {
        self.passes.push(Arc::new(Mutex::new(Slot { pass: Box::new(pass), initialized: false })));
    }

    /// Whether it has no passes.
    pub fn is_empty(&self) -> bool {
        self.passes.is_empty()
    }

    /// The names of its passes.
    pub fn names(&self) -> Vec<String> {
        self.slots().map(|slot| slot.pass.name().to_owned()).collect()
    }

    fn slots(&self) -> impl DoubleEndedIterator<Item = MutexGuard<'_, Slot>> {
        self.passes.iter().map(|slot| lock(slot))
    }

    /// Initialises the passes that are not yet, in order. It stops at one that fails.
    pub fn initialize(&self) -> Result<(), RenderError> {
        for mut slot in self.slots().filter(|slot| !slot.initialized) {
            slot.pass.initialize().map_err(|error| slot.named(error))?;
            slot.initialized = true;
        }
        Ok(())
    }

    /// Initialises the passes if need be, then executes them in order. It stops at one that fails.
    pub fn execute(&self, context: &mut RenderPassContext) -> Result<(), RenderError> {
        self.initialize()?;
        self.slots().try_for_each(|mut slot| slot.pass.execute(context).map_err(|error| slot.named(error)))
    }

    /// Shuts the passes down, last first. Executing them again initialises them again.
    pub fn shut_down(&self) {
        self.slots().rev().for_each(|mut slot| slot.shut_down());
    }
}
