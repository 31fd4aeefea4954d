//! llvm-mca's tables and JSON keys, filled with this tool's figures.

mod bottlenecks;
mod json;
mod region;
mod statistics;
mod tables;
mod timeline;

pub use region::Region;

use crate::isa::Arch;
use crate::model::Model;

/// How the code is run.
#[derive(Debug, Clone)]
pub struct Run {
    pub iterations: u32,
    /// What the user said, if anything.
    pub no_alias: Option<bool>,
    pub timeline_iterations: u32,
    pub timeline_cycles: u32,
}

impl Default for Run {
    fn default() -> Self {
        Self {
            iterations: 100,
            no_alias: None,
            timeline_iterations: 10,
            timeline_cycles: 80,
        }
    }
}

/// The parts of the report beside the summary.
#[derive(Debug, Clone)]
pub struct Views {
    pub instruction_info: bool,
    pub resource_pressure: bool,
    pub timeline: bool,
    pub bottlenecks: bool,
    pub dispatch: bool,
    pub scheduler: bool,
    pub retirement: bool,
    pub registers: bool,
    /// Leaves out the summary, and all else that comes from the simulation.
    pub tables_only: bool,
}

impl Default for Views {
    fn default() -> Self {
        Self {
            instruction_info: true,
            resource_pressure: true,
            timeline: false,
            bottlenecks: false,
            dispatch: false,
            scheduler: false,
            retirement: false,
            registers: false,
            tables_only: false,
        }
    }
}

#[derive(Debug)]
pub struct Report {
    regions: Vec<Region>,
    cpu: String,
    arch: Arch,
    pipes: Vec<String>,
    triple: Option<String>,
    /// The dispatch width, where the user set one.
    dispatch: Option<u16>,
    run: Run,
    views: Views,
}

impl Report {
    pub fn new(
        regions: Vec<Region>,
        model: &Model,
        triple: Option<String>,
        dispatch: Option<u16>,
        run: Run,
        mut views: Views,
    ) -> Self {
        if views.tables_only {
            let Views {
                instruction_info,
                resource_pressure,
                ..
            } = views;
            views = Views {
                instruction_info,
                resource_pressure,
                tables_only: true,
                ..Views::default()
            };
        }
        Self {
            regions,
            cpu: model.name.clone(),
            arch: model.arch,
            pipes: model.pipes.clone(),
            triple,
            dispatch,
            run,
            views,
        }
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for (index, region) in self.regions.iter().enumerate() {
            match region.name.as_deref() {
                None => {}
                Some("") => text += &format!("\n[{index}] Code Region\n\n"),
                Some(name) => text += &format!("\n[{index}] Code Region - {name}\n\n"),
            }
            if !self.views.tables_only {
                text += &tables::summary(region);
            }
            let views: [(bool, &dyn Fn() -> String); 8] = [
                (self.views.bottlenecks, &|| {
                    bottlenecks::Bottlenecks::of(region).text(region, &self.pipes)
                }),
                (self.views.instruction_info, &|| {
                    tables::instruction_info(region)
                }),
                (self.views.dispatch, &|| statistics::dispatch(region)),
                (self.views.scheduler, &|| statistics::scheduler(region)),
                (self.views.retirement, &|| statistics::retirement(region)),
                (self.views.registers, &|| statistics::registers(region)),
                (self.views.resource_pressure, &|| {
                    tables::resource_pressure(region, &self.pipes)
                }),
                (self.views.timeline, &|| timeline::text(region, &self.run)),
            ];
            text.extend(
                views
                    .iter()
                    .filter(|(shown, _)| *shown)
                    .map(|(_, view)| format!("\n\n{}", view())),
            );
        }
        text
    }
}
