//! Identifying what a load read by its content.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use xxhash_rust::xxh3::Xxh3Default;

use crate::budget::LoadBudget;

/// A 128-bit XXH3 hash of all the bytes that a load reads, in order. Clones share their state.
///
/// It hashes the bytes on their way to the parser, so it describes the loaded model even if a file is replaced meanwhile.
#[derive(Clone, Default)]
pub(crate) struct ContentHasher(Arc<Mutex<Xxh3Default>>);

impl ContentHasher {
    pub fn update(&self, bytes: &[u8]) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).update(bytes);
    }

    pub fn finish(&self) -> u128 {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).digest128()
    }
}

/// An open file whose contents are hashed, and whose errors end the load.
pub(crate) struct TrackedFile {
    pub file: File,
    pub path: PathBuf,
    pub hasher: Option<ContentHasher>,
    pub budget: LoadBudget,
}

impl Read for TrackedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let result = self.file.read(buffer);
        match (&result, &self.hasher) {
            (Ok(count), Some(hasher)) => hasher.update(&buffer[..*count]),
            (Err(error), _) if error.kind() != io::ErrorKind::Interrupted => {
                self.budget.record_io_error(&self.path, error)
            }
            _ => {}
        }
        result
    }
}
