//! What only the drawings of a function need: all its code, its graph, its source and its IR.

use super::super::common::SourceLocation;
use crate::analysis::{CodeBlock, CodeLine, FunctionAnalysis};

#[derive(Debug, Clone, Default)]
pub struct Detail {
    pub code: Vec<CodeLine>,
    pub blocks: Vec<CodeBlock>,
    pub source: Listing,
    pub ir: Listing,
}

pub type Listing = Vec<ListingLine>;

/// A line of source or of IR, with the source line that it belongs to.
#[derive(Debug, Clone)]
pub struct ListingLine {
    pub text: String,
    pub source: Option<SourceLocation>,
}

impl Detail {
    pub fn new(analysis: &FunctionAnalysis) -> Self {
        Self {
            code: analysis.code.clone(),
            blocks: analysis.blocks.clone(),
            ..Self::default()
        }
    }

    pub fn lines_of(&self, block: &CodeBlock) -> &[CodeLine] {
        self.code.get(block.lines.clone()).unwrap_or_default()
    }

    /// The text of a source line, where the file could be read.
    pub fn source_text(&self, place: &SourceLocation) -> Option<&str> {
        let line = self
            .source
            .iter()
            .find(|line| line.source.as_ref() == Some(place))?;
        Some(line.text.trim())
    }
}
