//! Stopping a job from outside it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

/// The time between two calls of a token's callback.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// A flag that stops every job whose [`crate::Budget`] has it. Clones share the flag.
#[derive(Clone, Default)]
pub struct CancellationToken(Arc<State>);

#[derive(Default)]
struct State {
    is_cancelled: AtomicBool,
    poller: Option<Poller>,
}

struct Poller {
    callback: Box<dyn Fn() -> bool + Send + Sync>,
    thread: ThreadId,
    start: Instant,
    /// The number of whole intervals from `start` to the last call.
    last_interval: AtomicUsize,
}

impl CancellationToken {
    /// Returns a token that is also cancelled when `callback` returns true.
    ///
    /// While the current thread runs a job, it calls `callback` about ten times a second. No other thread calls it.
    /// This suits an interpreter that handles signals only on its main thread.
    pub fn with_callback(callback: impl Fn() -> bool + Send + Sync + 'static) -> CancellationToken {
        let poller = Poller {
            callback: Box::new(callback),
            thread: std::thread::current().id(),
            start: Instant::now(),
            last_interval: AtomicUsize::new(0),
        };
        CancellationToken(Arc::new(State { is_cancelled: AtomicBool::new(false), poller: Some(poller) }))
    }

    /// Makes the jobs fail with [`crate::BudgetError::Cancelled`] at their next check.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Relaxed);
    }

    /// Returns whether the token is cancelled, after calling its callback if that is due.
    pub fn is_cancelled(&self) -> bool {
        if !self.0.is_cancelled.load(Relaxed) && self.0.poller.as_ref().is_some_and(Poller::poll_if_due) {
            self.cancel();
        }
        self.0.is_cancelled.load(Relaxed)
    }
}

impl Poller {
    fn poll_if_due(&self) -> bool {
        let interval = self.start.elapsed().div_duration_f64(POLL_INTERVAL) as usize;
        if interval == self.last_interval.load(Relaxed) || std::thread::current().id() != self.thread {
            return false;
        }
        self.last_interval.store(interval, Relaxed);
        (self.callback)()
    }
}

impl std::fmt::Debug for CancellationToken {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("CancellationToken").field("is_cancelled", &self.0.is_cancelled).finish_non_exhaustive()
    }
}
