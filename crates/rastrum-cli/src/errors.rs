//! Classifying the error of one input.

use rastrum::{BudgetError, DatasetError, ImportError, ImportErrorKind, RenderError, WriteError};

/// Returns the cause if the input ran out of time or memory, or was cancelled.
pub fn find_budget_error(error: &anyhow::Error) -> Option<BudgetError> {
    if let Some(ImportError { kind: ImportErrorKind::Budget(error), .. }) = error.downcast_ref() {
        return Some(*error);
    }
    match error.downcast_ref() {
        Some(DatasetError::Render(error)) => error.budget_error(),
        _ => error.downcast_ref().copied().or_else(|| error.downcast_ref::<RenderError>()?.budget_error()),
    }
}

/// Returns whether the operating system failed to read or write a file, so that another attempt may succeed.
pub fn is_io_error(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(ImportError { kind: ImportErrorKind::Io, .. }))
        || matches!(
            error.downcast_ref(),
            Some(DatasetError::Read { .. } | DatasetError::Write(WriteError { is_io_error: true, .. }))
        )
}
