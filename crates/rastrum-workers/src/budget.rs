//! The time and memory that one job may use.
//!
//! Both limits are cooperative. Loops call [`Budget::check`], and code that is about to allocate in proportion to its
//! input first takes a [`Reservation`], because Rust aborts the process when an allocation fails. A reservation is kept
//! beside the memory that it covers, and returns its bytes to the budget when it is dropped.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::{CancellationToken, query_default_memory_limit};

/// A default budget grants this much without querying the system, which takes longer than a small frame.
const UNQUERIED_BYTES: u64 = 16 << 20;
/// The value of `State::default_memory_limit` while it has to be queried.
const UNKNOWN_LIMIT: u64 = 0;

/// Why a job was stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BudgetError {
    /// A reservation did not fit.
    #[error("{purpose} would raise memory use to {required} bytes, past the memory limit of {limit}")]
    Memory {
        /// What the memory was for.
        purpose: &'static str,
        /// The bytes that the job would then have reserved in total.
        required: u64,
        /// The limit in bytes.
        limit: u64,
    },
    /// The system refused an allocation that was within the limit.
    #[error("the system is out of memory: allocating {bytes} bytes for {purpose} failed")]
    Allocation {
        /// What the memory was for.
        purpose: &'static str,
        /// The size of the allocation.
        bytes: u64,
    },
    /// The job ran for longer than this.
    #[error("the timeout of {} s was exceeded", .0.as_secs_f64())]
    Timeout(Duration),
    /// The job's [`CancellationToken`] was cancelled.
    #[error("the job was cancelled")]
    Cancelled,
}

impl BudgetError {
    /// Returns whether the job ran out of memory.
    pub fn is_out_of_memory(self) -> bool {
        matches!(self, BudgetError::Memory { .. } | BudgetError::Allocation { .. })
    }
}

/// The limits of a [`Budget`].
#[derive(Clone, Debug, Default)]
pub struct BudgetOptions {
    /// The time from [`Budget::new`] after which the job fails. `None` is no limit.
    pub timeout: Option<Duration>,
    /// The bytes that the job may hold at once. `None` is [`query_default_memory_limit`].
    pub memory_bytes: Option<u64>,
    /// Lets another thread stop the job.
    pub cancellation: Option<CancellationToken>,
}

/// The time and memory that one job, such as loading and rendering one file, may use. Clones share one account.
///
/// The default has no timeout, and allows most of the memory that is available.
#[derive(Clone, Debug, Default)]
pub struct Budget(Arc<State>);

#[derive(Debug, Default)]
struct State {
    options: BudgetOptions,
    deadline: Option<Instant>,
    default_memory_limit: AtomicU64,
    reserved_bytes: AtomicU64,
    peak_bytes: AtomicU64,
}

impl Budget {
    /// Starts a job. Its timeout counts from now.
    pub fn new(options: BudgetOptions) -> Budget {
        let deadline = options.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        Budget(Arc::new(State { options, deadline, ..State::default() }))
    }

    /// Checks whether the job may continue.
    ///
    /// # Errors
    /// [`BudgetError::Cancelled`] or [`BudgetError::Timeout`], after which every later check fails too.
    pub fn check(&self) -> Result<(), BudgetError> {
        let State { options, deadline, .. } = &*self.0;
        if options.cancellation.as_ref().is_some_and(CancellationToken::is_cancelled) {
            return Err(BudgetError::Cancelled);
        }
        match options.timeout.zip(*deadline) {
            Some((timeout, deadline)) if Instant::now() >= deadline => Err(BudgetError::Timeout(timeout)),
            _ => Ok(()),
        }
    }

    /// Reserves `bytes` until the result is dropped. `purpose` names them in the error.
    ///
    /// # Errors
    /// [`BudgetError::Memory`] if they do not fit, and the errors of [`Budget::check`].
    pub fn reserve(&self, bytes: u64, purpose: &'static str) -> Result<Reservation, BudgetError> {
        let mut reservation = self.create_reservation();
        reservation.resize(bytes, purpose)?;
        Ok(reservation)
    }

    /// Returns a reservation of no bytes, to be resized later.
    pub fn create_reservation(&self) -> Reservation {
        Reservation { budget: self.clone(), bytes: 0 }
    }

    /// Returns the most bytes that were ever reserved at once, which is the least memory limit that the job fits in.
    pub fn peak_bytes(&self) -> u64 {
        self.0.peak_bytes.load(Relaxed)
    }

    fn acquire_bytes(&self, bytes: u64, purpose: &'static str) -> Result<(), BudgetError> {
        self.check()?;
        let state = &*self.0;
        let mut reserved_bytes = state.reserved_bytes.load(Relaxed);
        loop {
            let required = reserved_bytes.saturating_add(bytes);
            let limit = self.get_memory_limit(required);
            if required > limit {
                // More memory may be available by the time that a long-lived budget is used again.
                state.default_memory_limit.store(UNKNOWN_LIMIT, Relaxed);
                return Err(BudgetError::Memory { purpose, required, limit });
            }
            match state.reserved_bytes.compare_exchange(reserved_bytes, required, Relaxed, Relaxed) {
                Ok(_) => {
                    state.peak_bytes.fetch_max(required, Relaxed);
                    return Ok(());
                }
                Err(current_bytes) => reserved_bytes = current_bytes,
            }
        }
    }

    fn get_memory_limit(&self, required: u64) -> u64 {
        let state = &*self.0;
        match (state.options.memory_bytes, state.default_memory_limit.load(Relaxed)) {
            (Some(limit), _) => limit,
            (None, _) if required <= UNQUERIED_BYTES => UNQUERIED_BYTES,
            (None, UNKNOWN_LIMIT) => {
                let limit = query_default_memory_limit();
                state.default_memory_limit.store(limit, Relaxed);
                limit
            }
            (None, limit) => limit,
        }
    }
}

/// Bytes that count against a [`Budget`] until this is dropped.
#[derive(Debug)]
pub struct Reservation {
    budget: Budget,
    bytes: u64,
}

impl Reservation {
    /// Returns the bytes that are reserved.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Changes the number of bytes.
    ///
    /// # Errors
    /// Those of [`Budget::reserve`], if it grows. It is then unchanged.
    pub fn resize(&mut self, bytes: u64, purpose: &'static str) -> Result<(), BudgetError> {
        if bytes > self.bytes {
            self.budget.acquire_bytes(bytes - self.bytes, purpose)?;
        } else {
            self.budget.0.reserved_bytes.fetch_sub(self.bytes - bytes, Relaxed);
        }
        self.bytes = bytes;
        Ok(())
    }

    /// Adds `bytes`.
    ///
    /// # Errors
    /// Those of [`Budget::reserve`].
    pub fn grow(&mut self, bytes: u64, purpose: &'static str) -> Result<(), BudgetError> {
        self.resize(self.bytes.saturating_add(bytes), purpose)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.0.reserved_bytes.fetch_sub(self.bytes, Relaxed);
    }
}

/// The reservation for a buffer that only grows, and that later jobs reuse.
#[derive(Debug, Default)]
pub struct BufferReservation(Option<Reservation>);

impl BufferReservation {
    /// Returns the bytes that are reserved.
    pub fn bytes(&self) -> u64 {
        self.0.as_ref().map_or(0, Reservation::bytes)
    }

    /// Makes sure that `bytes` are reserved. If fewer are, all of them are charged to `budget`.
    ///
    /// # Errors
    /// Those of [`Budget::reserve`].
    #[inline]
    pub fn ensure_capacity(&mut self, budget: &Budget, bytes: u64, purpose: &'static str) -> Result<(), BudgetError> {
        match &mut self.0 {
            Some(reservation) if bytes <= reservation.bytes => Ok(()),
            Some(reservation) if Arc::ptr_eq(&reservation.budget.0, &budget.0) => reservation.resize(bytes, purpose),
            _ => budget.reserve(bytes, purpose).map(|reservation| self.0 = Some(reservation)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_budget(memory_bytes: u64) -> Budget {
        Budget::new(BudgetOptions { memory_bytes: Some(memory_bytes), ..BudgetOptions::default() })
    }

    #[test]
    fn reservations_add_up_and_return_their_bytes_when_dropped() {
        let budget = create_budget(100);
        let mut first = budget.reserve(60, "first").unwrap();
        let expected = BudgetError::Memory { purpose: "second", required: 101, limit: 100 };
        assert_eq!(budget.reserve(41, "second").unwrap_err(), expected);
        first.resize(10, "first").unwrap();
        drop(budget.reserve(90, "second").unwrap());
        assert!(first.grow(u64::MAX, "first").is_err());
        assert_eq!((first.bytes(), budget.peak_bytes()), (10, 100));
    }

    #[test]
    fn a_buffer_that_grows_is_charged_to_the_current_budget() {
        let earlier_budget = create_budget(100);
        let mut buffer = BufferReservation::default();
        buffer.ensure_capacity(&earlier_budget, 80, "buffer").unwrap();
        assert!(buffer.ensure_capacity(&create_budget(85), 90, "buffer").is_err());
        buffer.ensure_capacity(&create_budget(95), 90, "buffer").unwrap();
        assert!(earlier_budget.reserve(100, "other").is_ok());
    }

    #[test]
    fn the_default_budget_refuses_more_than_the_machine_has() {
        assert!(matches!(Budget::default().reserve(1 << 50, "test"), Err(BudgetError::Memory { .. })));
        assert!(Budget::default().reserve(2 * UNQUERIED_BYTES, "test").is_ok());
    }

    #[test]
    fn a_timeout_and_a_cancellation_fail_every_check() {
        let expired = Budget::new(BudgetOptions { timeout: Some(Duration::ZERO), ..BudgetOptions::default() });
        assert_eq!(expired.check(), Err(BudgetError::Timeout(Duration::ZERO)));
        let token = CancellationToken::default();
        let options =
            BudgetOptions { timeout: Some(Duration::MAX), cancellation: Some(token.clone()), memory_bytes: None };
        let budget = Budget::new(options);
        assert_eq!(budget.check(), Ok(()));
        token.cancel();
        assert_eq!(budget.check(), Err(BudgetError::Cancelled));
    }
}
