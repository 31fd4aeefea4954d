//! A map that only grows, which many threads read without a lock.

use std::hash::{BuildHasher, Hash};
use std::sync::OnceLock;

use rustc_hash::FxBuildHasher;

/// About as many as a large program has forms. The common ones come early, and so head their chains.
const CHAINS: usize = 512;

#[derive(Debug)]
pub(super) struct Memo<K, V> {
    chains: Box<[Link<K, V>]>,
}

type Link<K, V> = OnceLock<Box<Entry<K, V>>>;

#[derive(Debug)]
struct Entry<K, V> {
    key: K,
    value: V,
    next: Link<K, V>,
}

impl<K: Copy + Eq + Hash, V> Memo<K, V> {
    pub fn new() -> Self {
        Self {
            chains: (0..CHAINS).map(|_| Link::new()).collect(),
        }
    }

    /// `make` is called once for each key.
    pub fn get(&self, key: K, make: impl Fn() -> V) -> &V {
        let mut link = &self.chains[FxBuildHasher.hash_one(key) as usize % CHAINS];
        loop {
            let entry = link.get_or_init(|| {
                Box::new(Entry {
                    key,
                    value: make(),
                    next: Link::new(),
                })
            });
            if entry.key == key {
                return &entry.value;
            }
            link = &entry.next;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn threads_make_each_value_once_between_them() {
        let (memo, made) = (Memo::new(), AtomicUsize::new(0));
        let ask = || {
            for key in 0..4 * CHAINS {
                let make = || {
                    made.fetch_add(1, Ordering::Relaxed);
                    !key
                };
                assert_eq!(*memo.get(key, make), !key);
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(ask)));
        assert_eq!(made.into_inner(), 4 * CHAINS);
    }
}
