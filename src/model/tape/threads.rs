//! Shares the parts of one job between the calling thread and any that are idle.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Does each part once, and returns when all are done.
///
/// Waking a thread can take longer than the whole job. So the caller starts at once, and waits only for parts that
/// another thread has begun. One that comes late finds nothing left.
pub fn share(parts: usize, work: impl Fn(usize) + Send + Sync + 'static) {
    let job = Arc::new(Job { work, parts, begun: AtomicUsize::new(0), done: AtomicUsize::new(0) });
    for _ in 1..rayon::current_num_threads().min(parts) {
        let job = job.clone();
        rayon::spawn(move || job.help());
    }
    job.help();
    while job.done.load(Ordering::Acquire) < parts {
        std::thread::yield_now();
    }
}

struct Job<F> {
    work: F,
    parts: usize,
    begun: AtomicUsize,
    done: AtomicUsize,
}

impl<F: Fn(usize)> Job<F> {
    fn help(&self) {
        while let part = self.begun.fetch_add(1, Ordering::Relaxed)
            && part < self.parts
        {
            (self.work)(part);
            self.done.fetch_add(1, Ordering::Release);
        }
    }
}
