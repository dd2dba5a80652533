//! What a call tells its caller while it runs.

use geowarrant_protocol::{Progress, Verdict};
use tokio::sync::oneshot;

pub enum Notice {
    Progress(Progress),
    /// A caller that cannot ask drops it.
    Question(Question),
}

pub struct Question {
    pub text: String,
    pub reply: oneshot::Sender<Verdict>,
}

impl Notice {
    pub fn into_progress(self) -> Option<Progress> {
        match self {
            Self::Progress(step) => Some(step),
            Self::Question(_) => None,
        }
    }
}
