//! Why a file cannot be read.

use rastrum_workers::BudgetError;

/// A file that cannot be read, and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}: {cause}")]
pub struct ImportError {
    /// The file's path or name.
    pub file: String,
    /// What is wrong. Text from the file is quoted and escaped.
    pub cause: String,
    /// Whether the file itself is at fault.
    pub kind: ImportErrorKind,
}

/// The category of an [`ImportError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImportErrorKind {
    /// The file is missing, damaged, unsupported or past one of the [`crate::Limits`].
    InvalidInput,
    /// The operating system failed to read a file. Another attempt may succeed.
    Io,
    /// The load ran out of time or memory, or was cancelled.
    Budget(BudgetError),
}

/// A result whose error is the cause, before the file's name is put to it.
pub(crate) type Result<T> = std::result::Result<T, String>;

/// Returns an error with this message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    }};
}
pub(crate) use ensure;

/// Item `index` of a file's list of `what`.
pub(crate) fn item<'a, T>(list: &'a [T], index: usize, what: &str) -> Result<&'a T> {
    list.get(index).ok_or_else(|| format!("it refers to {what} {index}, but has only {}", list.len()))
}

/// Runs another library's decoder, which may panic on broken data.
pub(crate) fn guarded<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode));
    outcome.unwrap_or_else(|_| Err("the data is so broken that its decoder failed".to_owned()))
}

#[test]
fn a_decoder_that_panics_gives_an_error() {
    assert!(guarded::<()>(|| panic!("on purpose")).unwrap_err().contains("its decoder failed"));
}
