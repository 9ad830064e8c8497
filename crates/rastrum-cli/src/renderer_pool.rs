//! Running one job for each input, several at a time, each within its own budget.
//!
//! Jobs that run together share the machine's memory equally. One that needs more than its share is run again at the end,
//! alone, so whether an input fits does not depend on the number of threads.

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, anyhow};
use rastrum::{Budget, BudgetError, BudgetOptions, CancellationToken, Renderer, Workers, query_default_memory_limit};

use crate::errors::find_budget_error;
use crate::options::{BackendName, InputOptions, PictureOptions};

/// Each renderer that uses a GPU opens a device of its own.
const MAX_GPU_RENDERERS: usize = 4;

pub struct RendererPool<'a> {
    pub picture: &'a PictureOptions,
    pub reading: &'a InputOptions,
    pub cancellation: &'a CancellationToken,
}

impl RendererPool<'_> {
    /// Returns threads for work that needs no renderer.
    pub fn create_workers(&self) -> Workers {
        let options = BudgetOptions { cancellation: Some(self.cancellation.clone()), ..BudgetOptions::default() };
        Workers::with_budget(self.reading.threads, Budget::new(options))
    }

    /// Calls `work` with each index below `job_count`, and then `finish` with its result. After a
    /// cancellation no job starts, and no failure is passed on.
    pub fn run_jobs<T>(
        &self,
        job_count: usize,
        work: impl Fn(&mut Renderer, usize) -> Result<T> + Sync,
        finish: impl Fn(usize, Result<T>) + Sync,
    ) -> Result<()> {
        let workers = self.create_workers();
        let max_renderer_count = if self.picture.backend == BackendName::Cpu { usize::MAX } else { MAX_GPU_RENDERERS };
        let renderer_count = job_count.min(max_renderer_count).min(workers.threads());
        if renderer_count == 0 {
            return Ok(());
        }
        let shared_reading =
            InputOptions { threads: NonZeroUsize::new(workers.threads() / renderer_count), ..self.reading.clone() };
        let create_renderer = |_| self.picture.renderer(&shared_reading).map(Some);
        let mut renderers: Vec<Option<Renderer>> = (0..renderer_count).map(create_renderer).collect::<Result<_>>()?;

        let available_bytes = query_default_memory_limit();
        let limit_bytes = self.reading.get_memory_limit().unwrap_or(available_bytes);
        let share_bytes =
            if renderer_count == 1 { limit_bytes } else { limit_bytes.min(available_bytes / renderer_count as u64) };
        let oversized_jobs = Mutex::new(Vec::new());
        let run_indexed_job =
            |renderer: &mut Option<Renderer>, reading: &InputOptions, memory_bytes: u64, index: usize| {
                if self.cancellation.is_cancelled() {
                    return;
                }
                let budget = reading.create_budget(Some(memory_bytes), Some(self.cancellation));
                let result = run_job(renderer, self.picture, reading, budget, |renderer| work(renderer, index));
                let budget_error = result.as_ref().err().and_then(find_budget_error);
                if memory_bytes < limit_bytes && budget_error.is_some_and(BudgetError::is_out_of_memory) {
                    oversized_jobs.lock().unwrap_or_else(PoisonError::into_inner).push(index);
                } else if result.is_ok() || !self.cancellation.is_cancelled() {
                    finish(index, result);
                }
            };
        workers.for_each(&mut renderers, 0..job_count, |renderer, index| {
            run_indexed_job(renderer, &shared_reading, share_bytes, index)
        });
        drop(renderers);

        let mut indices = std::mem::take(&mut *oversized_jobs.lock().unwrap_or_else(PoisonError::into_inner));
        indices.sort_unstable();
        let mut renderer = None;
        indices.into_iter().for_each(|index| run_indexed_job(&mut renderer, self.reading, limit_bytes, index));
        Ok(())
    }
}

/// Runs one job on the renderer in `slot`, which it creates if there is none. A panic is that job's error, and discards
/// the renderer.
pub fn run_job<T>(
    slot: &mut Option<Renderer>,
    picture: &PictureOptions,
    reading: &InputOptions,
    budget: Budget,
    work: impl FnOnce(&mut Renderer) -> Result<T>,
) -> Result<T> {
    let mut renderer = slot.take().map_or_else(|| picture.renderer(reading), Ok)?;
    renderer.set_budget(budget);
    let result = catch_unwind(AssertUnwindSafe(|| work(&mut renderer))).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
        anyhow!("internal error: {}", message.unwrap_or("a panic"))
    })?;
    renderer.release_unused_memory();
    *slot = Some(renderer);
    result
}
