//! Which function a thread is in, and through which callers it came there.

use rustc_hash::FxHashMap;

/// Beyond this many contexts, new ones are no longer told apart by their callers.
const MOST_CONTEXTS: usize = 250_000;
/// Beyond this many, a function no longer gets a context below itself.
const MOST_EXACT_CONTEXTS: usize = 150_000;
/// Code that calls without returning must not fill the memory.
const MOST_FRAMES: usize = 1 << 20;
/// How far down the stack an exception or a `longjmp` is followed.
const MOST_UNWOUND: usize = 1024;
const RECENT: usize = 8192;

/// The context of a thread that has entered no function yet.
pub const ROOT: usize = 0;

/// Where a block lies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Place {
    /// [`Place::STUB`], or the number of a function.
    pub function: u32,
    pub is_entry: bool,
    /// Whether the user asked for this function.
    pub is_chosen: bool,
    /// The dynamic loader jumps on to the function that it was to find, and is no caller of it.
    pub is_in_loader: bool,
}

impl Place {
    /// Code that only passes a call on, as that of the PLT does. It counts as its caller's.
    pub const STUB: u32 = u32::MAX;
}

/// A function, as reached through one chain of callers. A recursive call goes back to an outer
/// context that has the same functions on its stack.
#[derive(Debug, Clone, Copy, Default)]
pub struct Context {
    pub function: u32,
    pub parent: usize,
    /// Whether it is a chosen function or is called by one.
    pub is_inside: bool,
    /// False where the function is already among its callers.
    pub is_outermost: bool,
    is_in_loader: bool,
    pub calls: u64,
    pub recursive_calls: u64,
    /// Without those of its callees.
    pub instructions: u64,
}

/// The contexts of all threads. A parent comes before its children.
#[derive(Debug)]
pub struct CallTree {
    pub contexts: Vec<Context>,
    /// For a caller and a function: the context, and whether the call is recursive.
    callees: FxHashMap<(u32, u32), (u32, bool)>,
    /// The latest of those. In a large program the others would crowd them out of the host's caches.
    recent: Vec<((u32, u32), (u32, bool))>,
}

impl Default for CallTree {
    fn default() -> Self {
        Self {
            contexts: vec![Context {
                function: Place::STUB,
                ..Context::default()
            }],
            callees: FxHashMap::default(),
            recent: vec![((0, Place::STUB), (0, false)); RECENT],
        }
    }
}

impl CallTree {
    /// Whether it grew too large to tell all chains of callers apart.
    pub fn is_simplified(&self) -> bool {
        self.contexts.len() >= MOST_EXACT_CONTEXTS
    }

    /// A context and then its callers.
    pub fn chain(&self, context: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(context), |&inner| Some(self.contexts[inner].parent))
            .take_while(|&outer| outer != ROOT)
    }

    fn enter(&mut self, caller: usize, place: Place) -> usize {
        let key = (caller as u32, place.function);
        let slot = (caller * 61 + place.function as usize) % RECENT;
        if self.recent[slot].0 != key {
            let known = self.callees.get(&key).copied();
            self.recent[slot] = (
                key,
                known.unwrap_or_else(|| self.find_or_add(caller, place)),
            );
        }
        let (callee, is_recursive) = self.recent[slot].1;
        let callee = callee as usize;
        let context = &mut self.contexts[callee];
        context.calls += u64::from(!is_recursive);
        context.recursive_calls += u64::from(is_recursive);
        callee
    }

    #[cold]
    fn find_or_add(&mut self, caller: usize, place: Place) -> (u32, bool) {
        let is_inside = self.contexts[caller].is_inside || place.is_chosen;
        let is_alike = |outer: &usize| self.contexts[*outer].is_inside == is_inside;
        let chain: Vec<usize> = self.chain(caller).take_while(is_alike).collect();
        let functions: Vec<u32> = chain
            .iter()
            .map(|&outer| self.contexts[outer].function)
            .collect();
        let depth = functions.iter().position(|&outer| outer == place.function);
        let keeps_stack = |depth: &usize| {
            let (inner, outer) = functions.split_at(*depth);
            self.contexts.len() >= MOST_EXACT_CONTEXTS
                || inner.iter().all(|function| outer.contains(function))
        };
        let outer = depth.filter(keeps_stack).map(|depth| chain[depth]);
        let parent = match chain.last() {
            Some(&outermost) if self.contexts.len() >= MOST_CONTEXTS => outermost,
            _ => caller,
        };
        let known = self.callees.get(&(parent as u32, place.function));
        let found = match (outer, known) {
            (Some(outer), _) => (outer, true),
            (None, Some(&(known, is_recursive))) => (known as usize, is_recursive),
            (None, None) => {
                self.contexts.push(Context {
                    function: place.function,
                    parent,
                    is_inside,
                    is_outermost: depth.is_none(),
                    is_in_loader: place.is_in_loader,
                    ..Context::default()
                });
                (self.contexts.len() - 1, false)
            }
        };
        let from = if found.1 { caller } else { parent };
        let entry = (found.0 as u32, found.1);
        self.callees.insert((from as u32, place.function), entry);
        entry
    }
}

#[derive(Debug, Clone, Copy)]
struct Frame {
    return_address: u64,
    context: usize,
    called: Option<usize>,
}

/// One thread's calls that have not returned.
#[derive(Debug, Default)]
pub struct CallStack {
    frames: Vec<Frame>,
    pub context: usize,
    /// The context that the last call entered, where `context` may have come from a tail call.
    /// Nothing while a call is on its way through a stub.
    called: Option<usize>,
}

impl CallStack {
    pub fn call(&mut self, tree: &mut CallTree, return_address: u64, to: Place) {
        if self.frames.len() == MOST_FRAMES {
            self.frames.drain(..MOST_FRAMES / 2);
        }
        self.frames.push(Frame {
            return_address,
            context: self.context,
            called: self.called.take(),
        });
        self.jump(tree, to);
    }

    pub fn return_to(&mut self, tree: &mut CallTree, address: u64, to: Place) {
        if !self.unwind(|frame| frame.return_address == address) {
            self.jump(tree, to);
        }
    }

    /// Goes from one function to another, with no call or return.
    pub fn jump(&mut self, tree: &mut CallTree, to: Place) {
        if to.function == Place::STUB {
            return;
        }
        let Some(called) = self.called else {
            self.context = tree.enter(self.context, to);
            self.called = Some(self.context);
            return;
        };
        let is_there = |context: usize| tree.contexts[context].function == to.function;
        if is_there(self.context) || !to.is_entry && self.unwind(|frame| is_there(frame.context)) {
            return;
        }
        let is_handed_over = tree.contexts[called].is_in_loader && !to.is_in_loader;
        let caller = self.frames.last().map_or(ROOT, |frame| frame.context);
        // The handlers of an interpreter, which jump to one another, all hang under the first.
        self.context = tree.enter(if is_handed_over { caller } else { called }, to);
        if to.is_chosen || is_handed_over {
            self.called = Some(self.context);
        }
    }

    fn unwind(&mut self, is_wanted: impl Fn(&Frame) -> bool) -> bool {
        let mut from_top = self.frames.iter().rev().take(MOST_UNWOUND);
        let Some(depth) = from_top.position(is_wanted) else {
            return false;
        };
        let position = self.frames.len() - 1 - depth;
        let frame = self.frames[position];
        (self.context, self.called) = (frame.context, frame.called);
        self.frames.truncate(position);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(function: u32) -> Place {
        Place {
            function,
            is_entry: true,
            is_chosen: function == 9,
            is_in_loader: function == 8,
        }
    }

    fn middle(function: u32) -> Place {
        Place {
            is_entry: false,
            ..entry(function)
        }
    }

    fn functions(tree: &CallTree, stack: &CallStack) -> Vec<u32> {
        let chain = tree.chain(stack.context);
        chain.map(|at| tree.contexts[at].function).collect()
    }

    #[test]
    fn stubs_tail_calls_and_exceptions_keep_the_stack_right() {
        let (mut tree, mut stack) = <(CallTree, CallStack)>::default();
        stack.jump(&mut tree, entry(1));
        stack.call(&mut tree, 100, entry(Place::STUB));
        assert_eq!(functions(&tree, &stack), [1]);
        stack.jump(&mut tree, entry(8));
        stack.jump(&mut tree, entry(2));
        stack.jump(&mut tree, entry(3));
        stack.jump(&mut tree, entry(4));
        assert_eq!(functions(&tree, &stack), [4, 2, 1]);
        stack.return_to(&mut tree, 100, middle(1));
        assert_eq!(functions(&tree, &stack), [1]);
        stack.call(&mut tree, 200, entry(5));
        stack.call(&mut tree, 300, entry(6));
        stack.jump(&mut tree, middle(1));
        assert_eq!((functions(&tree, &stack), stack.frames.len()), (vec![1], 0));
    }

    #[test]
    fn recursion_folds_only_where_the_same_functions_are_running() {
        let chain = |calls: &[u32]| {
            let (mut tree, mut stack) = <(CallTree, CallStack)>::default();
            calls
                .iter()
                .for_each(|&function| stack.call(&mut tree, 0, entry(function)));
            let context = tree.contexts[stack.context];
            (
                functions(&tree, &stack),
                context.is_outermost,
                context.recursive_calls,
            )
        };
        assert_eq!(chain(&[1, 1, 1]), (vec![1], true, 2));
        assert_eq!(chain(&[1, 2, 1]), (vec![1, 2, 1], false, 0));
        assert_eq!(chain(&[1, 2, 1, 2, 1, 2]), (vec![2, 1], true, 2));
        assert_eq!(chain(&[1, 9, 1]), (vec![1, 9, 1], true, 0));
    }
}
