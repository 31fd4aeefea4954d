//! Writes each thread's blocks and accesses to its ring.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};
use std::time::Duration;

use crate::protocol::{
    ADDRESS_BITS, BATCH_WORDS, ENDED, FREE, LIVE, PHASE_PLACE, RING_WORDS, STREAMS, Stream,
};
use crate::qemu::{Cpu, Id};
use crate::shared;

unsafe extern "C" {
    safe fn kill(process: u32, signal: c_int) -> c_int;
    safe fn _exit(status: c_int) -> !;
}

/// Threads with higher numbers share the last entry, and are not followed.
const CPUS: usize = 1 << 16;
const PREFETCHED_WORDS: usize = 512;

/// A table is faster here than a library's thread-local storage.
static STREAM_OF: [AtomicPtr<Stream>; CPUS] = [const { AtomicPtr::new(ptr::null_mut()) }; CPUS];
static CPUS_USED: AtomicUsize = AtomicUsize::new(0);

fn entry(cpu: Cpu) -> &'static AtomicPtr<Stream> {
    &STREAM_OF[(cpu as usize).min(CPUS - 1)]
}

pub fn of(cpu: Cpu) -> &'static Stream {
    // SAFETY: a thread gets a stream before it runs anything, and streams are mapped for good.
    unsafe { &*entry(cpu).load(Relaxed) }
}

fn unfollowed() -> *mut Stream {
    ptr::from_ref(&shared().streams[STREAMS]).cast_mut()
}

pub extern "C" fn thread_starts(_: Id, cpu: Cpu) {
    shared().threads.fetch_add(1, Relaxed);
    open(cpu);
}

pub fn open(cpu: Cpu) {
    let shared = shared();
    let claim = |index: &usize| {
        let state = &shared.states[*index];
        state.compare_exchange(FREE, LIVE, AcqRel, Relaxed).is_ok()
    };
    let is_closing = || {
        shared
            .states
            .iter()
            .any(|state| state.load(Relaxed) != LIVE)
    };
    let mut claimed = None;
    while (cpu as usize) < CPUS - 1 && is_closing() {
        claimed = (0..STREAMS).find(claim);
        if claimed.is_some() {
            break;
        }
        wait_for_reader();
    }
    let stream = claimed.map(|index| ptr::from_ref(&shared.streams[index]).cast_mut());
    shared
        .unfollowed
        .fetch_add(stream.is_none().into(), Relaxed);
    entry(cpu).store(stream.unwrap_or(unfollowed()), Relaxed);
    of(cpu).phases.reset();
    CPUS_USED.fetch_max((cpu as usize + 1).min(CPUS), Relaxed);
}

pub fn close(cpu: Cpu) {
    let stream = entry(cpu).swap(unfollowed(), Relaxed);
    let mut streams = shared().streams[..STREAMS].iter();
    if let Some(index) = streams.position(|other| ptr::eq(other, stream)) {
        shared().states[index].store(ENDED, Release);
    }
}

/// In a new child, whose table still names its parent's streams.
pub fn restart_in_child(cpu: Cpu) {
    for entry in &STREAM_OF[..CPUS_USED.load(Relaxed)] {
        entry.store(unfollowed(), Relaxed);
    }
    open(cpu);
}

pub extern "C" fn process_ends(_: Id, _: *mut c_void) {
    (0..CPUS_USED.load(Relaxed)).for_each(|cpu| close(cpu as Cpu));
}

/// `block` is its number, below the count of its instructions.
pub extern "C" fn block_runs(cpu: Cpu, block: u64) {
    let (stream, number) = (of(cpu), block & ((1 << ADDRESS_BITS) - 1));
    if stream.phases.is_over((block >> ADDRESS_BITS) as i64) {
        return start_phase(stream, number);
    }
    write(stream, number);
}

#[cold]
#[inline(never)]
fn start_phase(stream: &Stream, block: u64) {
    if !ptr::eq(stream, unfollowed()) {
        write(
            stream,
            PHASE_PLACE << ADDRESS_BITS | stream.phases.advance(),
        );
    }
    write(stream, block);
}

pub extern "C" fn accessed(cpu: Cpu, _: u32, address: u64, place: u64) {
    let stream = of(cpu);
    if !stream.phases.hides(address) {
        write(stream, place | address & ((1 << ADDRESS_BITS) - 1));
    }
}

#[inline]
fn write(stream: &Stream, word: u64) {
    let written = stream.written.0.load(Relaxed);
    stream.ring[written as usize % RING_WORDS].store(word, Relaxed);
    prefetch_to_write(&stream.ring[(written as usize + PREFETCHED_WORDS) % RING_WORDS]);
    stream.written.0.store(written + 1, Relaxed);
    if (written + 1).is_multiple_of(BATCH_WORDS) {
        hand_over(stream, written + 1);
    }
}

/// The reader's core still has the line, and taking it back only for the store would halve qemu's pace.
#[inline(always)]
fn prefetch_to_write(_word: &AtomicU64) {
    // SAFETY: it is only a hint, which a core that lacks it ignores.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) _word, options(nostack, readonly, preserves_flags));
    }
}

/// Then waits until there is room for the next batch.
#[cold]
#[inline(never)]
fn hand_over(stream: &Stream, written: u64) {
    stream.handed_over.0.store(written, Release);
    while !ptr::eq(stream, unfollowed())
        && written + BATCH_WORDS > stream.read.0.load(Acquire) + RING_WORDS as u64
    {
        wait_for_reader();
    }
}

fn wait_for_reader() {
    if kill(shared().settings.reader, 0) != 0 {
        _exit(1);
    }
    std::thread::sleep(Duration::from_micros(100));
}
