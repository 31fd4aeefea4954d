//! A function's control-flow graph with its hot path, for Graphviz.

use super::{AnalyzeReport, Detail, FunctionReport};
use crate::report::number::cycles;
use crate::report::text::plain;

impl Detail {
    /// How hot something executed so often is, from 0 for never to 1 for the hottest block.
    pub fn heat(&self, executions: f64) -> f64 {
        let hottest = self
            .blocks
            .iter()
            .map(|block| block.executions)
            .fold(1.0, f64::max);
        (executions.ln_1p() / hottest.ln_1p()).clamp(0.0, 1.0)
    }
}

impl AnalyzeReport {
    /// One `digraph` for each function whose code was kept.
    pub(crate) fn graphviz(&self) -> String {
        let drawn = self
            .functions
            .iter()
            .filter(|function| function.cpu == self.cpu && !function.detail.blocks.is_empty());
        drawn.map(digraph).collect()
    }
}

fn escape(text: &str) -> String {
    plain(text)
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;")
        .replace('\n', " ")
}

fn digraph(function: &FunctionReport) -> String {
    let detail = &function.detail;
    let mut dot = format!(
        "digraph \"{}\" {{\n  label=\"{}\"; labelloc=t; fontname=monospace;\n  \
         node [shape=box, style=filled, fontname=monospace, fontsize=10];\n  \
         edge [fontname=monospace, fontsize=10];\n",
        escape(&function.name),
        escape(&function.headline()),
    );
    for (index, block) in detail.blocks.iter().enumerate() {
        let lines = detail.lines_of(block);
        let address = lines.first().map_or(0, |line| line.address);
        let code: String = lines
            .iter()
            .map(|line| format!("  {}\\l", escape(&line.text)))
            .collect();
        let ink = if block.executions > 0.0 {
            "black"
        } else {
            "gray55"
        };
        dot += &format!(
            "  b{index} [label=\"{address:#x}: {} times\\l{code}\", fillcolor=\"0.06 {:.2} 1\", color={ink}, fontcolor={ink}];\n",
            cycles(block.executions),
            0.5 * detail.heat(block.executions),
        );
        for &(target, times) in &block.successors {
            let look = if times > 0.0 {
                format!(
                    "label=\" {}\", color=firebrick, penwidth={:.1}",
                    cycles(times),
                    1.0 + 2.0 * detail.heat(times)
                )
            } else {
                "style=dashed, color=gray55".to_owned()
            };
            dot += &format!("  b{index} -> b{target} [{look}];\n");
        }
    }
    dot + "}\n"
}
