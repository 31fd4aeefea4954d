//! What DWARF says about a program: source lines and parameters.
//!
//! Debug information only adds names, so a part that cannot be read is treated as absent.

mod entries;
mod parameters;
mod passing;
mod types;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use addr2line::Context;
use gimli::{Dwarf, EndianArcSlice, LittleEndian, SectionId};
use object::{File, Object, ObjectSection, Section};

use super::{Abi, Function, SourceLine, covering};
use crate::Result;
use crate::isa::Arch;

type Reader = EndianArcSlice<LittleEndian>;

/// Where the headers of compilers and their standard libraries live.
const LIBRARY_PATHS: [&str; 6] = [
    "/rustc/",
    "/rustlib/",
    "/usr/include/",
    "/lib/gcc",
    "/lib/clang/",
    "/include/c++/",
];

/// The debug information of one object.
struct Part {
    addresses: Range<u64>,
    dwarf: Arc<Dwarf<Reader>>,
    /// Built when the first line is asked for. It fills its tables as it goes, hence the lock.
    lines: OnceLock<Option<Mutex<Context<Reader>>>>,
}

#[derive(Default)]
pub(super) struct DebugInfo {
    /// In address order.
    parts: Vec<Part>,
}

impl fmt::Debug for DebugInfo {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "debug information of {} objects",
            self.parts.len()
        )
    }
}

impl DebugInfo {
    /// Takes the debug sections of a file that lies at `addresses`, behind those added before.
    pub fn add(
        &mut self,
        addresses: Range<u64>,
        file: &File,
        mut relocate: impl FnMut(&Section, &mut [u8]) -> Result<()>,
    ) {
        if !file.has_debug_symbols() {
            return;
        }
        let load = |id: SectionId| {
            let mut bytes = Vec::new();
            if let Some(section) = is_needed(id)
                .then(|| main_section(file, id.name()))
                .flatten()
            {
                bytes = section.uncompressed_data().map_err(drop)?.into_owned();
                relocate(&section, &mut bytes).map_err(drop)?;
            }
            Ok::<_, ()>(Reader::new(bytes.into(), LittleEndian))
        };
        if let Ok(dwarf) = Dwarf::load(load) {
            self.parts.push(Part {
                addresses,
                dwarf: Arc::new(dwarf),
                lines: OnceLock::new(),
            });
        }
    }

    pub fn add_parameters(&self, arch: Arch, abi: Abi, functions: &mut [Function]) {
        for part in &self.parts {
            parameters::add(&entries::Units::read(&part.dwarf), arch, abi, functions);
        }
    }

    /// The line of `address`, then the lines of the calls that inlined it.
    pub fn lines(&self, address: u64) -> Vec<SourceLine> {
        let read = || {
            let part = covering(&self.parts, address, |part| part.addresses.clone())?;
            let context = part.lines.get_or_init(|| {
                Context::from_arc_dwarf(part.dwarf.clone())
                    .ok()
                    .map(Mutex::new)
            });
            let context = context.as_ref()?.lock().ok()?;
            let mut frames = context.find_frames(address).skip_all_loads().ok()?;
            let frames = std::iter::from_fn(|| frames.next().ok().flatten());
            let line = |place: addr2line::Location| {
                Some(SourceLine {
                    file: place.file?.to_owned(),
                    line: place.line?,
                })
            };
            Some(frames.filter_map(|frame| line(frame.location?)).collect())
        };
        read().unwrap_or_default()
    }

    pub fn own_line(&self, address: u64) -> Option<SourceLine> {
        let lines = self.lines(address);
        let is_own = |line: &SourceLine| !LIBRARY_PATHS.iter().any(|path| line.file.contains(path));
        let position = lines.iter().position(is_own).unwrap_or(0);
        lines.into_iter().nth(position)
    }
}

/// Variable locations and macros are large, and of no use here.
fn is_needed(section: SectionId) -> bool {
    use SectionId::{DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro, DebugTypes};
    !matches!(
        section,
        DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro | DebugTypes
    )
}

/// With type units an object has many sections of one name; that of its code comes last.
fn main_section<'data, 'file>(
    file: &'file File<'data>,
    name: &str,
) -> Option<Section<'data, 'file>> {
    let last = file
        .sections()
        .filter(|section| section.name() == Ok(name))
        .last();
    last.or_else(|| file.section_by_name(name))
}
