//! Threads that join in a job of the caller's.
//!
//! A frame is a few short jobs. A general pool such as rayon allocates for each of them, and puts the caller to sleep
//! at its end. These threads borrow the job, and stay awake for a moment in case another follows.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::Budget;
use crate::cancellation::POLL_INTERVAL;

/// A few times as long as it takes to wake a thread.
const AWAKE: Duration = Duration::from_micros(200);

type Job<'a> = &'a (dyn Fn() + Sync);

pub(crate) struct Helpers(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    /// How many more helpers may join, and how many are at work. They only change while `state` is locked.
    places: AtomicUsize,
    working: AtomicUsize,
    posted: Condvar,
    finished: Condvar,
}

#[derive(Default)]
struct State {
    job: Option<Job<'static>>,
    asleep: usize,
    spent: Duration,
    closed: bool,
    panic: Option<Box<dyn Any + Send>>,
}

impl Helpers {
    /// Starts as many of `count` threads as the system allows. Jobs get done with none.
    pub fn start(count: usize) -> Helpers {
        let shared = Arc::<Shared>::default();
        for shared in std::iter::repeat_n(shared.clone(), count) {
            std::thread::Builder::new().name("rastrum".into()).spawn(move || shared.serve()).ok();
        }
        Helpers(shared)
    }

    /// The time that its jobs have taken.
    pub fn time_spent(&self) -> Duration {
        self.0.lock().spent
    }

    /// Runs `job` here, and on up to `count` helpers that get to it meanwhile. While they are busy it runs alone.
    ///
    /// While it waits for the helpers it keeps checking `budget`, whose cancellation callback only this thread may call.
    pub fn run(&self, count: usize, job: Job, budget: &Budget) {
        let (shared, mut state) = (&*self.0, self.0.lock());
        if state.job.is_some() {
            drop(state);
            return job();
        }
        // SAFETY: this neither returns nor unwinds until no helper is in the job and none can enter it.
        state.job = Some(unsafe { std::mem::transmute::<Job, Job<'static>>(job) });
        shared.places.store(count, Relaxed);
        let (asleep, start) = (state.asleep, Instant::now());
        drop(state);
        match asleep.min(count) {
            0 => {}
            1 => shared.posted.notify_one(),
            _ => shared.posted.notify_all(),
        }
        let mut own = catch_unwind(AssertUnwindSafe(job));
        let state = shared.lock();
        shared.places.store(0, Relaxed);
        drop(state);
        let is_done = || shared.working.load(Relaxed) == 0;
        linger(is_done);
        let mut state = loop {
            let waited = shared.finished.wait_timeout_while(shared.lock(), POLL_INTERVAL, |_| !is_done());
            let (state, wait_result) = waited.unwrap_or_else(PoisonError::into_inner);
            if !wait_result.timed_out() {
                break state;
            }
            drop(state);
            // The helpers see the result at their own next check.
            own = own.and(catch_unwind(AssertUnwindSafe(|| _ = budget.check())));
        };
        (state.job, state.spent) = (None, state.spent + start.elapsed());
        if let Some(panic) = state.panic.take().or(own.err()) {
            drop(state);
            resume_unwind(panic);
        }
    }
}

impl Drop for Helpers {
    fn drop(&mut self) {
        self.0.lock().closed = true;
        self.0.posted.notify_all();
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self) {
        let is_wanted = || self.places.load(Relaxed) > 0;
        loop {
            linger(is_wanted);
            let mut state = self.lock();
            if !is_wanted() && !state.closed {
                state.asleep += 1;
                state = self.posted.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.asleep -= 1;
            }
            if state.closed {
                return;
            }
            let Some(job) = state.job.filter(|_| is_wanted()) else { continue };
            self.places.fetch_sub(1, Relaxed);
            self.working.fetch_add(1, Relaxed);
            drop(state);
            let panic = catch_unwind(AssertUnwindSafe(job)).err();
            let mut state = self.lock();
            state.panic = state.panic.take().or(panic);
            let is_last = self.working.fetch_sub(1, Relaxed) == 1;
            drop(state);
            if is_last {
                self.finished.notify_one();
            }
        }
    }
}

/// Waits for a moment without sleeping. Any other thread that wants the core gets it.
fn linger(is_over: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_over() && start.elapsed() < AWAKE {
        std::thread::yield_now();
    }
}
