//! The thread that times windows, while the run goes on.

use std::panic::resume_unwind;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{Scope, ScopedJoinHandle};

use rustc_hash::FxHashMap;

use super::code::{BlockCode, Code};
use super::replay::{BlockCycles, Replay};
use super::window::Notes;
use crate::model::Model;
use crate::timing::Alignment;

/// The run waits once the timer is so many windows behind, which take up about 15 MB.
const MOST_WAITING: usize = 256;

struct Report {
    /// Those described since the last report.
    blocks: Vec<BlockCode>,
    thread: usize,
    /// Without one, the thread has ended.
    window: Option<Notes>,
}

/// What the windows have shown.
#[derive(Default)]
pub(super) struct Timed {
    pub code: Code,
    pub cycles: BlockCycles,
}

pub(super) struct Timer<'s> {
    sender: SyncSender<Report>,
    /// Those for the next report.
    blocks: Vec<BlockCode>,
    thread: ScopedJoinHandle<'s, Timed>,
}

fn time(reports: Receiver<Report>, model: &Model, alignment: Alignment) -> Timed {
    let (mut timed, mut replays) = (Timed::default(), FxHashMap::default());
    for report in reports {
        timed.add(report.blocks);
        let Some(window) = report.window else {
            replays.remove(&report.thread);
            continue;
        };
        let new = || Box::new(Replay::new(model, alignment));
        let replay = replays.entry(report.thread).or_insert_with(new);
        replay.time(&window, &mut timed.code, &mut timed.cycles);
    }
    timed
}

impl Timed {
    fn add(&mut self, blocks: Vec<BlockCode>) {
        self.code.blocks.extend(blocks);
        (self.cycles).resize_with(self.code.blocks.len(), Default::default);
    }
}

impl<'s> Timer<'s> {
    pub fn start(scope: &'s Scope<'s, '_>, model: &'s Model, alignment: Alignment) -> Self {
        let (sender, receiver) = mpsc::sync_channel(MOST_WAITING);
        Self {
            sender,
            blocks: Vec::new(),
            thread: scope.spawn(move || time(receiver, model, alignment)),
        }
    }

    pub fn describe(&mut self, block: BlockCode) {
        self.blocks.push(block);
    }

    /// Takes all of `windows`.
    pub fn time(&mut self, thread: usize, windows: &mut Vec<Notes>) {
        for window in windows.drain(..) {
            self.send(thread, Some(window));
        }
    }

    pub fn end(&mut self, thread: usize) {
        self.send(thread, None);
    }

    pub fn finish(self) -> Timed {
        drop(self.sender);
        let mut timed = (self.thread.join()).unwrap_or_else(|panic| resume_unwind(panic));
        timed.add(self.blocks);
        timed
    }

    fn send(&mut self, thread: usize, window: Option<Notes>) {
        let report = Report {
            blocks: std::mem::take(&mut self.blocks),
            thread,
            window,
        };
        // It fails only if the timer has panicked, which `finish` passes on.
        drop(self.sender.send(report));
    }
}
