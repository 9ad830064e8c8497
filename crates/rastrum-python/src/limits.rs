//! The time and memory that one call may use, and the Python exception for each way that it is stopped.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyOSError, PyTimeoutError};
use pyo3::prelude::*;
use rastrum::{
    Budget, BudgetError, BudgetOptions, CancellationToken, ImportError, ImportErrorKind, RenderError, Reservation,
};
use rastrum_cli::{LimitOverrides, parse_limit};

use crate::{LoadError, failed, invalid};

/// The `timeout` and `limit` arguments of a call.
#[pyclass(frozen, module = "rastrum._native")]
#[derive(Clone)]
pub struct Limits {
    timeout: Option<Duration>,
    overrides: Vec<(&'static str, u64)>,
}

#[pymethods]
impl Limits {
    /// Each of `limits` is `NAME=VALUE`.
    #[new]
    fn new(timeout_seconds: Option<f64>, limits: Vec<String>) -> PyResult<Limits> {
        let parse = |text: &String| parse_limit(text).map_err(|error| invalid(format!("limit {text:?}: {error}")));
        Ok(Limits {
            timeout: timeout_seconds.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
            overrides: limits.iter().map(parse).collect::<PyResult<_>>()?,
        })
    }
}

impl Limits {
    pub fn get_overrides(&self) -> LimitOverrides<'_> {
        LimitOverrides(&self.overrides)
    }

    pub fn create_budget(&self, cancellation: CancellationToken) -> Budget {
        let memory_bytes = self.get_overrides().get_memory_limit();
        Budget::new(BudgetOptions { timeout: self.timeout, memory_bytes, cancellation: Some(cancellation) })
    }
}

/// Runs `work` with a token that runs Python's signal handlers. If one raises, that cancels the work and is the result.
pub fn run_interruptibly<T>(work: impl FnOnce(CancellationToken) -> PyResult<T>) -> PyResult<T> {
    let raised = Arc::new(Mutex::new(None));
    let raised_in_callback = raised.clone();
    let result = work(CancellationToken::with_callback(move || {
        let Some(Err(error)) = Python::try_attach(|py| py.check_signals()) else { return false };
        *raised_in_callback.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
        true
    }));
    let raised = raised.lock().unwrap_or_else(PoisonError::into_inner).take();
    raised.map_or(result, Err)
}

/// Checks that the machine has `bytes` for a copy of the caller's arrays, as a failed allocation would abort the process.
pub fn reserve_default_memory(bytes: usize, purpose: &'static str) -> PyResult<Reservation> {
    Budget::default().reserve(bytes as u64, purpose).map_err(|error| convert_budget_error(error, error))
}

pub fn convert_budget_error(error: BudgetError, message: impl std::fmt::Display) -> PyErr {
    let message = format!("{message:#}");
    match error {
        BudgetError::Memory { .. } | BudgetError::Allocation { .. } => PyMemoryError::new_err(message),
        BudgetError::Timeout(_) => PyTimeoutError::new_err(message),
        BudgetError::Cancelled => PyKeyboardInterrupt::new_err(message),
    }
}

pub fn convert_import_error(error: ImportError) -> PyErr {
    match error.kind {
        ImportErrorKind::Budget(cause) => convert_budget_error(cause, error),
        _ => LoadError::new_err(error.to_string()),
    }
}

pub fn convert_render_error(error: RenderError) -> PyErr {
    match error.budget_error() {
        Some(cause) => convert_budget_error(cause, error),
        None => failed(error),
    }
}

/// Returns `OSError` if another attempt at a dataset's model may succeed, and else `RenderError`.
pub fn convert_job_error(error: anyhow::Error) -> PyErr {
    if rastrum_cli::is_io_error(&error) { PyOSError::new_err(format!("{error:#}")) } else { failed(error) }
}
