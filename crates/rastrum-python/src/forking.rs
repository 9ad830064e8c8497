//! Surviving a fork, after which the child has none of the other threads but all the locks that they held.

use std::cell::{Cell, RefCell};
use std::sync::{Mutex, PoisonError, RwLock, RwLockWriteGuard};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

static GATE: RwLock<()> = RwLock::new(());

thread_local! {
    static FORKING: RefCell<Option<RwLockWriteGuard<'static, ()>>> = const { RefCell::new(None) };
    /// Whether this thread is within `between_forks`, where the only Python code that it runs is a signal handler.
    static HOLDS_GATE: Cell<bool> = const { Cell::new(false) };
}

/// Clears `HOLDS_GATE` when it is dropped.
struct GateMarker;

impl Drop for GateMarker {
    fn drop(&mut self) {
        HOLDS_GATE.set(false);
    }
}

/// Does work that locks a scene or a renderer, with the interpreter released. A fork waits for it.
pub fn between_forks<R: Send>(py: Python, work: impl FnOnce() -> PyResult<R> + Send) -> PyResult<R> {
    if HOLDS_GATE.replace(true) {
        return Err(PyRuntimeError::new_err(
            "a signal handler that interrupts a render cannot use a Scene or a Renderer",
        ));
    }
    let _marker = GateMarker;
    py.detach(|| {
        let _gate = GATE.read().unwrap_or_else(PoisonError::into_inner);
        work()
    })
}

#[pyfunction]
pub fn before_fork(py: Python) {
    // A signal handler that forks during a render would wait for itself.
    if !HOLDS_GATE.get() {
        py.detach(|| FORKING.set(Some(GATE.write().unwrap_or_else(PoisonError::into_inner))));
    }
}

#[pyfunction]
pub fn after_fork() {
    FORKING.set(None);
}

/// Something with threads or locks, which mean nothing in a forked child.
pub struct OfProcess<T> {
    process: u32,
    value: Option<Mutex<T>>,
}

impl<T> OfProcess<T> {
    pub fn new(value: T) -> Self {
        OfProcess { process: std::process::id(), value: Some(Mutex::new(value)) }
    }

    /// Call it with the interpreter released, and only in the process that made this.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let value = self.value.as_ref().expect("it is there until the drop");
        work(&mut value.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl<T> Drop for OfProcess<T> {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            std::mem::forget(self.value.take());
        }
    }
}
