//! Where real clients depart from what the protocol lets a server expect. `docs/install.md` gives the sources.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::service::RequestContext;

#[derive(Clone, Copy, Default)]
pub struct Quirks {
    /// It shows the model only `structuredContent` where there is one, and so loses pictures.
    pub hides_content: bool,
    /// It gives up on a call soon after this, so the call then becomes a job.
    pub patience: Option<Duration>,
}

const BEFORE_A_MINUTE: Option<Duration> = Some(Duration::from_secs(45));

/// The name that a client declares, the version from which the row no longer holds, and its quirks.
const KNOWN: &[(&str, Option<[u32; 3]>, Quirks)] = &[
    ("codex-mcp-client", None, Quirks { hides_content: true, patience: BEFORE_A_MINUTE }),
    ("claude-code", Some([2, 1, 128]), Quirks { hides_content: true, patience: None }),
    ("claude-ai", None, Quirks { hides_content: false, patience: BEFORE_A_MINUTE }),
];

impl Quirks {
    pub fn of(context: &RequestContext<RoleServer>) -> Self {
        let Some(client) = context.client_info() else { return Self::default() };
        let version = Vec::from_iter(client.version.split(['.', '-']).map_while(|part| part.parse::<u32>().ok()));
        let row = KNOWN
            .iter()
            .find(|(name, mended, _)| client.name == *name && mended.is_none_or(|mended| version[..] < mended[..]));
        row.map(|(.., quirks)| *quirks).unwrap_or_default()
    }
}
