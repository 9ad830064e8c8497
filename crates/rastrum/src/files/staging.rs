//! Temporary files that are renamed into place, and that never outlive their process for long.
//!
//! A writer holds an advisory lock on `.rastrum-TOKEN.lock`, and names its temporary files `.rastrum-TOKEN-N.tmp` in that
//! directory or below it. The system releases the lock when the process ends in any way. So a file whose lock is absent
//! or free was left by a process that was killed, and any later run may remove it.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};

use tempfile::NamedTempFile;

pub(crate) const TEMPORARY_PREFIX: &str = ".rastrum-";
const LOCK_SUFFIX: &str = ".lock";
const FILE_SUFFIX: &str = ".tmp";
const TOKEN_LENGTH: usize = 12;

/// The owner of a run's temporary files. Clones share them.
#[derive(Clone, Default)]
pub struct Staging(Arc<State>);

#[derive(Default)]
struct State {
    /// Creating and committing files hold this for reading, so that an abort comes wholly before or after each.
    is_aborted: RwLock<bool>,
    registry: Mutex<Registry>,
}

#[derive(Default)]
struct Registry {
    /// By the canonical path of their directories.
    locks: HashMap<PathBuf, NamedTempFile>,
    temporary_paths: HashSet<PathBuf>,
    created_count: u64,
}

impl Staging {
    /// Puts one lock file in `directory`, which then serves all the directories below it.
    ///
    /// # Errors
    /// If the directory is not writable, or the run was aborted.
    pub fn claim_directory(&self, directory: &Path) -> io::Result<()> {
        let _guard = self.prevent_abort()?;
        self.lock_registry().get_name_prefix(&directory.canonicalize()?).map(drop)
    }

    /// Removes all the temporary files, and makes every later write fail. Any thread may call it at any time.
    pub fn abort(&self) {
        *self.0.is_aborted.write().unwrap_or_else(PoisonError::into_inner) = true;
        let mut registry = self.lock_registry();
        registry.temporary_paths.drain().for_each(|path| _ = fs::remove_file(path));
        registry.locks.clear();
    }

    /// Returns whether [`Staging::abort`] was called.
    pub fn is_aborted(&self) -> bool {
        self.prevent_abort().is_err()
    }

    /// Delays an abort until the result is dropped.
    pub(super) fn prevent_abort(&self) -> io::Result<RwLockReadGuard<'_, bool>> {
        let is_aborted = self.0.is_aborted.read().unwrap_or_else(PoisonError::into_inner);
        if *is_aborted { Err(io::Error::other("the run was interrupted")) } else { Ok(is_aborted) }
    }

    /// Creates an empty file in `directory`, whose path must be canonical.
    pub(super) fn create_file(&self, directory: &Path) -> io::Result<(File, TemporaryPath)> {
        let _guard = self.prevent_abort()?;
        let mut registry = self.lock_registry();
        let prefix = registry.get_name_prefix(directory)?;
        registry.created_count += 1;
        let path = directory.join(format!("{prefix}-{}{FILE_SUFFIX}", registry.created_count));
        registry.temporary_paths.insert(path.clone());
        drop(registry);
        let temporary = TemporaryPath { path, staging: self.clone(), is_persisted: false };
        Ok((File::create_new(&temporary.path)?, temporary))
    }

    fn lock_registry(&self) -> MutexGuard<'_, Registry> {
        self.0.registry.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Registry {
    /// Returns `.rastrum-TOKEN` for the lock that covers `directory`, which it creates if there is none.
    fn get_name_prefix(&mut self, directory: &Path) -> io::Result<String> {
        let lock = match directory.ancestors().find_map(|ancestor| self.locks.get(ancestor)) {
            Some(lock) => lock,
            None => self.locks.entry(directory.to_owned()).or_insert(create_lock(directory)?),
        };
        Ok(lock.path().file_stem().unwrap_or_default().to_string_lossy().into_owned())
    }
}

fn create_lock(directory: &Path) -> io::Result<NamedTempFile> {
    loop {
        let mut builder = tempfile::Builder::new();
        builder.prefix(TEMPORARY_PREFIX).rand_bytes(TOKEN_LENGTH).suffix(LOCK_SUFFIX);
        let lock = builder.make_in(directory, |path| File::create_new(path))?;
        // Another run may take the new file for a stale one before it is locked. Where the file system has no locks,
        // that run cannot lock it either, and leaves it alone.
        if !matches!(lock.as_file().try_lock(), Err(TryLockError::WouldBlock)) && lock.path().try_exists()? {
            return Ok(lock);
        }
    }
}

/// A file that is removed when this is dropped, unless it was persisted.
pub(super) struct TemporaryPath {
    path: PathBuf,
    staging: Staging,
    is_persisted: bool,
}

impl TemporaryPath {
    pub fn persist(mut self, destination: &Path) -> io::Result<()> {
        fs::rename(&self.path, destination)?;
        self.is_persisted = true;
        Ok(())
    }
}

impl Drop for TemporaryPath {
    fn drop(&mut self) {
        if !self.is_persisted {
            // If this fails, a later run removes the file.
            fs::remove_file(&self.path).ok();
        }
        self.staging.lock_registry().temporary_paths.remove(&self.path);
    }
}

/// Closes a file and returns the error, which dropping it would discard. NFS and disk quotas report failed writes here.
#[cfg(unix)]
pub(super) fn close_file(file: File) -> io::Result<()> {
    use std::os::fd::IntoRawFd;
    // SAFETY: `into_raw_fd` gives up the descriptor, so nothing else uses or closes it.
    if unsafe { libc::close(file.into_raw_fd()) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Flushes a file before it is closed, which is where other systems report failed writes.
#[cfg(not(unix))]
pub(super) fn close_file(file: File) -> io::Result<()> {
    file.sync_all()
}

/// Removes the temporary files in `directory` whose process has ended. Files that cannot be removed are left.
pub fn remove_stale_files(directory: &Path) {
    let Ok(directory) = directory.canonicalize() else { return };
    let mut paths_by_token = HashMap::<String, Vec<PathBuf>>::new();
    for entry in fs::read_dir(&directory).into_iter().flatten().flatten() {
        if let Some(token) = entry.file_name().to_str().and_then(parse_token) {
            paths_by_token.entry(token.to_owned()).or_default().push(entry.path());
        }
    }
    for (token, paths) in paths_by_token {
        let lock_name = format!("{TEMPORARY_PREFIX}{token}{LOCK_SUFFIX}");
        let is_lock_file = |path: &PathBuf| path.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
        let lock_path = directory.ancestors().map(|ancestor| ancestor.join(&lock_name)).find(is_lock_file);
        // The lock is held while the files are removed. A shared lock needs no permission to write.
        let lock = lock_path.map(|path| File::open(path).ok().filter(|file| file.try_lock_shared().is_ok()));
        if !matches!(lock, Some(None)) {
            paths.into_iter().for_each(|path| _ = fs::remove_file(path));
        }
    }
}

/// Returns whether `name` is that of a temporary file or of its lock.
pub fn is_temporary_name(name: &std::ffi::OsStr) -> bool {
    name.to_str().and_then(parse_token).is_some()
}

fn parse_token(name: &str) -> Option<&str> {
    let (token, suffix) = name.strip_prefix(TEMPORARY_PREFIX)?.split_at_checked(TOKEN_LENGTH)?;
    let number = suffix.strip_prefix('-').and_then(|rest| rest.strip_suffix(FILE_SUFFIX));
    (suffix == LOCK_SUFFIX || number.is_some_and(|number| number.parse::<u64>().is_ok())).then_some(token)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count_files(directory: &Path) -> usize {
        fs::read_dir(directory).unwrap().count()
    }

    #[test]
    fn only_the_files_of_ended_processes_are_stale() {
        let root = tempfile::tempdir().unwrap();
        let directory = root.path().canonicalize().unwrap().join("nested");
        fs::create_dir(&directory).unwrap();
        let staging = Staging::default();
        staging.claim_directory(root.path()).unwrap();
        let (_, live) = staging.create_file(&directory).unwrap();
        let stale_names = [".rastrum-AAAAAAAAAAAA.lock", ".rastrum-AAAAAAAAAAAA-1.tmp", ".rastrum-BBBBBBBBBBBB-7.tmp"];
        for name in stale_names.into_iter().chain([".rastrum-config"]) {
            fs::write(directory.join(name), "").unwrap();
        }
        remove_stale_files(&directory);
        assert!(live.path.exists() && directory.join(".rastrum-config").exists());
        assert_eq!(count_files(&directory), 2);
    }

    #[test]
    fn an_abort_removes_every_file_and_refuses_new_ones() {
        let root = tempfile::tempdir().unwrap();
        let directory = root.path().canonicalize().unwrap();
        let staging = Staging::default();
        let _open_file = staging.create_file(&directory).unwrap();
        assert_eq!(count_files(&directory), 2);
        staging.abort();
        assert!(staging.create_file(&directory).is_err());
        assert_eq!(count_files(&directory), 0);
    }
}
