//! A CPU's scheduling model, loaded from `scheduling-models/`.

use std::path::Path;

use crate::Result;
use crate::isa::Arch;

#[derive(Debug)]
pub struct Model {
    pub name: String,
    pub arch: Arch,
    pub pipes: Vec<String>,
    pub mispredict_penalty: u32,
}

impl Model {
    /// The shipped model of one of LLVM's CPU names, or of `native`.
    pub fn named(_cpu: &str) -> Result<Self> {
        todo!()
    }

    /// The shipped model that stands for a `-march`, `-mcpu` or `-mtune` value, if one does.
    pub fn for_target_cpu(_cpu: &str) -> Option<Self> {
        todo!()
    }

    /// The model used when nothing names a CPU.
    pub fn default_for(_arch: Arch) -> Result<Self> {
        todo!()
    }

    /// A user's own model.
    pub fn from_path(_path: &Path) -> Result<Self> {
        todo!()
    }
}
