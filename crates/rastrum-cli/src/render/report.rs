//! What became of each input of a batch.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::{Result, ensure};
use rastrum::{ImageFiles, WritePolicy};
use serde_json::{Value, json};

use crate::inputs::SearchResult;
use crate::terminal;

#[derive(Default)]
enum Status {
    #[default]
    Pending,
    Rendered(Vec<PathBuf>),
    Failed(String),
}

#[derive(Default)]
struct Outcome {
    status: Status,
    warnings: Vec<String>,
}

/// Any thread can record an outcome or write the report.
pub struct Report {
    pub search: SearchResult,
    start: Instant,
    /// One for each input.
    outcomes: Vec<Mutex<Outcome>>,
}

impl Report {
    pub fn new(search: SearchResult, start: Instant) -> Report {
        Report { outcomes: search.inputs.iter().map(|_| Mutex::default()).collect(), search, start }
    }

    fn lock_outcome(&self, index: usize) -> MutexGuard<'_, Outcome> {
        self.outcomes[index].lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn record_warnings(&self, index: usize, warnings: &[String]) {
        self.lock_outcome(index).warnings = warnings.to_vec();
    }

    /// Commits an input's files, or records its error. The report never lacks a file that has appeared.
    pub fn finish_input(&self, index: usize, files: Result<ImageFiles>) {
        let mut outcome = self.lock_outcome(index);
        let committed = files.and_then(|files| {
            let paths = files.paths();
            files.commit()?;
            Ok(paths)
        });
        outcome.status = committed.map_or_else(|error| Status::Failed(format!("{error:#}")), Status::Rendered);
        if let Status::Failed(message) = &outcome.status {
            let message = message.clone();
            drop(outcome);
            terminal::report("error", &message);
        }
    }

    pub fn count_rendered(&self) -> usize {
        (0..self.outcomes.len()).filter(|&index| matches!(self.lock_outcome(index).status, Status::Rendered(_))).count()
    }

    pub fn get_elapsed_seconds(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    /// Writes the report as JSON. An input that has not finished counts as failed.
    pub fn save(&self, path: &Path, policy: WritePolicy, is_interrupted: bool) -> Result<()> {
        let canonical_path = path.canonicalize().ok();
        let mut entries = Vec::new();
        for (index, input) in self.search.inputs.iter().enumerate() {
            let outcome = self.lock_outcome(index);
            let (outputs, error) = match &outcome.status {
                Status::Pending => (&[][..], Some("the run was interrupted before this input was finished")),
                Status::Rendered(outputs) => (&**outputs, None),
                Status::Failed(message) => (&[][..], Some(message.as_str())),
            };
            let is_output = canonical_path.as_ref().is_some_and(|report| outputs.contains(report));
            ensure!(!is_output, "cannot write {}: it is named for two outputs", path.display());
            entries.push(json!({
                "input": input.path.to_string_lossy(),
                "outputs": outputs.iter().map(|output| output.to_string_lossy()).collect::<Value>(),
                "warnings": outcome.warnings,
                "error": error,
            }));
        }
        let failed_count = entries.iter().filter(|entry| !entry["error"].is_null()).count();
        let skipped = self
            .search
            .skipped
            .iter()
            .map(|entry| json!({ "path": entry.path.to_string_lossy(), "reason": entry.reason }));
        let document = json!({
            "rendered": entries.len() - failed_count,
            "failed": failed_count,
            "interrupted": is_interrupted,
            "seconds": self.get_elapsed_seconds(),
            "inputs": entries,
            "skipped": skipped.collect::<Value>(),
        });
        let files = ImageFiles::new(policy);
        files.add_json(path, &document)?;
        Ok(files.commit()?)
    }
}
