//! What an instance of a plugin may do, by the phase of the call that it serves.

use geowarrant_geo::Destination;
use geowarrant_workspace::CheckedPath;

pub enum Rights {
    Plan(PlanRights),
    Assess(AssessRights),
    Read(ReadRights),
    Run(RunRights),
    /// A worker sees only the blocks that it is handed.
    Work,
}

/// A tool before the gate may read its inputs and check its outputs.
pub struct PlanRights {
    pub inputs: Vec<CheckedPath>,
    pub outputs: Vec<Destination>,
}

/// A domain may read the datasets of its decision.
#[derive(Default)]
pub struct AssessRights {
    pub datasets: Vec<CheckedPath>,
}

/// A resource may read its inputs, and warn.
#[derive(Default)]
pub struct ReadRights {
    pub inputs: Vec<CheckedPath>,
}

/// A tool past the gate may also write its outputs, show pictures, call tools and use the justification cache.
pub struct RunRights {
    pub inputs: Vec<CheckedPath>,
    pub outputs: Vec<Destination>,
    /// It may change documents and remote things that the call does not name as outputs.
    pub edits: bool,
    /// What its outputs say of how they were made.
    pub note: String,
}

impl Rights {
    pub fn inputs(&self) -> &[CheckedPath] {
        match self {
            Self::Plan(PlanRights { inputs, .. })
            | Self::Read(ReadRights { inputs })
            | Self::Run(RunRights { inputs, .. }) => inputs,
            Self::Assess(AssessRights { datasets }) => datasets,
            Self::Work => &[],
        }
    }

    pub fn outputs(&self) -> &[Destination] {
        match self {
            Self::Plan(PlanRights { outputs, .. }) | Self::Run(RunRights { outputs, .. }) => outputs,
            Self::Assess(_) | Self::Read(_) | Self::Work => &[],
        }
    }

    pub fn may_write(&self) -> bool {
        matches!(self, Self::Run(_))
    }

    pub fn may_edit(&self) -> bool {
        matches!(self, Self::Run(RunRights { edits: true, .. }))
    }

    /// Its warnings and progress reach the caller, and it has the call's whole time.
    pub fn answers_caller(&self) -> bool {
        matches!(self, Self::Run(_) | Self::Read(_))
    }

    pub fn note(&self) -> &str {
        if let Self::Run(run) = self { &run.note } else { "" }
    }
}
