//! Work on several threads whose results must still come in order.

use std::{
    collections::BTreeMap,
    ops::ControlFlow,
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
};

/// The SDK's futures are large in a debug build.
const STACK_BYTES: usize = 16 * 1024 * 1024;

/// Does `work` for each number below `count` on up to `jobs` threads, and gives the results to
/// `take` in order, until that breaks off.
pub fn in_order<T: Send>(
    count: usize,
    jobs: usize,
    work: impl Fn(usize) -> T + Sync,
    mut take: impl FnMut(T) -> ControlFlow<()>,
) {
    let next_index = AtomicUsize::new(0);
    let worker = |sender: mpsc::Sender<(usize, T)>| loop {
        let index = next_index.fetch_add(1, Ordering::Relaxed);
        if index >= count || sender.send((index, work(index))).is_err() {
            break;
        }
    };
    let (sender, results) = mpsc::channel();
    let senders = vec![sender; jobs.clamp(1, count.max(1))];
    thread::scope(|scope| {
        for sender in senders {
            thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, || worker(sender))
                .expect("a thread can be started");
        }
        let mut finished = BTreeMap::new();
        let mut wanted = 0;
        for (index, result) in results {
            finished.insert(index, result);
            while let Some(result) = finished.remove(&wanted) {
                if take(result).is_break() {
                    // With the receiver gone, each worker stops after its present work.
                    return;
                }
                wanted += 1;
            }
        }
    });
}
