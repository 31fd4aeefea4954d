//! One build on all the calls on which builds are compared.

use super::{Cost, FunctionAnalysis, Settings, Subject, Workload, cost, function, workload};
use crate::Result;
use crate::flow;
use crate::model::Model;

/// What to find out about the sizes other than the default.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OtherSizes {
    Skipped,
    Priced,
    /// Enough to explain a regression that shows only there.
    Analysed,
}

#[derive(Debug, Clone)]
pub struct Survey {
    pub default: FunctionAnalysis,
    pub priced: Vec<(Workload, Cost)>,
    /// Without their code.
    pub analysed: Vec<FunctionAnalysis>,
}

pub fn survey(
    subject: Subject,
    model: &Model,
    settings: &Settings,
    other_sizes: OtherSizes,
) -> Result<Survey> {
    let mut build = subject.decode_with(model.vector_bytes, &settings.callees)?;
    build.timings.omits_timelines = settings.omits_detail;
    let (workloads, walk) = workload::for_builds(&mut [&mut build], settings)?;
    let plan = workloads[0].plan();
    let mut survey = Survey {
        default: function::of_walk(
            &mut build,
            model,
            &workloads[0],
            &plan,
            &walk,
            !settings.omits_detail,
        ),
        priced: Vec::new(),
        analysed: Vec::new(),
    };
    if !survey.default.cost.complete {
        return Ok(survey);
    }
    for workload in workloads.into_iter().skip(1) {
        match other_sizes {
            OtherSizes::Skipped => {}
            OtherSizes::Priced => {
                let cost = cost::of_call(&mut build.code, model, &workload);
                survey.priced.push((workload, cost));
            }
            OtherSizes::Analysed => {
                let mut plan = workload.plan();
                let walk = flow::walk(&mut build.code, &mut plan);
                let analysis = function::of_walk(&mut build, model, &workload, &plan, &walk, false);
                survey.analysed.push(analysis);
            }
        }
    }
    Ok(survey)
}
