//! Thread pools, and the [`Budget`] of time and memory that their work may use.
//!
//! There is no global pool, so a process that forks can simply make new ones.

mod budget;
mod cancellation;
mod helpers;
mod system;

use std::num::NonZeroUsize;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

pub use budget::{Budget, BudgetError, BudgetOptions, BufferReservation, Reservation};
pub use cancellation::CancellationToken;
use helpers::Helpers;
pub use system::query_default_memory_limit;

/// A number of threads, one of which is the caller's. The others start when they are first needed.
pub struct Workers {
    threads: usize,
    helpers: OnceLock<Helpers>,
    /// The limits of the job that the threads are working on.
    pub budget: Budget,
}

impl Workers {
    /// A pool of `threads` threads, or one for each core, with the default budget.
    ///
    /// The count is limited to the number of cores or 8, whichever is more, and further under an address-space limit.
    pub fn new(threads: Option<NonZeroUsize>) -> Workers {
        Workers::with_budget(threads, Budget::default())
    }

    /// Like [`Workers::new`], with a budget of the caller's.
    pub fn with_budget(threads: Option<NonZeroUsize>, budget: Budget) -> Workers {
        Workers { threads: system::choose_thread_count(threads), helpers: OnceLock::new(), budget }
    }

    /// How many threads work at once.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// How long it has ever spent on work that was shared. The rest of a program's time is its serial part.
    pub fn time_shared(&self) -> Duration {
        self.helpers.get().map_or(Duration::ZERO, Helpers::time_spent)
    }

    /// Calls `work` once for each item. Each thread has one of `states` to itself, so at most that many take part.
    pub fn for_each<S: Send, T>(
        &self,
        states: &mut [S],
        items: impl ExactSizeIterator<Item = T> + Send,
        work: impl Fn(&mut S, T) + Sync,
    ) {
        let wanted = self.threads.min(items.len()).min(states.len());
        let (states, items) = (Mutex::new(states.iter_mut()), Mutex::new(items));
        let job = || {
            if let Some(state) = next(&states) {
                std::iter::from_fn(|| next(&items)).for_each(|item| work(state, item));
            }
        };
        if wanted > 1 {
            self.helpers.get_or_init(|| Helpers::start(self.threads - 1)).run(wanted - 1, &job, &self.budget)
        } else {
            job()
        }
    }

    /// The result of `work` for each item, in order.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
        self.for_each(&mut vec![(); self.threads], items.iter().zip(&mut results), |(), (item, result)| {
            *result = Some(work(item));
        });
        results.into_iter().flatten().collect()
    }
}

fn next<I: Iterator>(shared: &Mutex<I>) -> Option<I::Item> {
    shared.lock().unwrap_or_else(PoisonError::into_inner).next()
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn each_item_is_done_once_even_in_nested_jobs() {
        let (workers, items) = (Workers::new(NonZeroUsize::new(5)), Vec::from_iter(0..40u32));
        for count in (0..40).cycle().take(400) {
            let sums =
                workers.map(&items[..count], |&last| workers.map(&items[..=last as usize], |&k| k).iter().sum::<u32>());
            assert_eq!(sums, Vec::from_iter(items[..count].iter().map(|n| n * (n + 1) / 2)));
        }
    }

    #[test]
    fn an_excessive_thread_count_is_limited() {
        let core_count = std::thread::available_parallelism().unwrap().get();
        assert_eq!(Workers::new(NonZeroUsize::new(100_000)).threads(), core_count.max(8));
    }

    #[test]
    fn the_caller_polls_for_cancellation_while_only_a_helper_is_working() {
        let cancellation = Some(CancellationToken::with_callback(|| true));
        let budget =
            Budget::new(BudgetOptions { cancellation, timeout: Some(Duration::from_secs(60)), memory_bytes: None });
        let workers = Workers::with_budget(NonZeroUsize::new(2), budget);
        let caller = std::thread::current().id();
        let both_started = Barrier::new(2);
        let errors = workers.map(&[(); 2], |()| {
            both_started.wait();
            let is_helper = std::thread::current().id() != caller;
            is_helper.then(|| std::iter::repeat_with(|| workers.budget.check()).find_map(Result::err)).flatten()
        });
        assert!(errors.contains(&Some(BudgetError::Cancelled)), "{errors:?}");
    }

    #[test]
    fn all_threads_take_part_and_a_panic_in_any_reaches_the_caller() {
        let (workers, all_in) = (Workers::new(NonZeroUsize::new(4)), Barrier::new(4));
        for failing in 0..4 {
            let work = |&item: &usize| {
                all_in.wait();
                assert_ne!(item, failing);
            };
            assert!(catch_unwind(AssertUnwindSafe(|| workers.map(&[0, 1, 2, 3], work))).is_err());
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}
