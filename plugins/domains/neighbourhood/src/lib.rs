//! The `neighbourhood` domain: does what counts as near suit these data?

use geowarrant_kit::facts::Network;
use geowarrant_kit::prelude::*;

plugin! { name: "neighbourhood", domains: [Neighbourhood] }

/// Maps of roads have stray bits. A network is whole if its largest piece has this share of its length.
const WHOLE: f64 = 0.8;
/// In metres. No walk to the nearest road is so long that a route could leave it out.
const FAR: f64 = 1000.0;

/// Reason about what counts as near.
#[choice]
struct Neighbourhood {
    /// Such as radius 500 m, queen or network.
    neighbourhood: String,
}

impl Domain for Neighbourhood {
    const ASKS: Asks = Asks::OnHazard;
    const PROMPT: &str = "You are about to relate each place to those near it: {neighbourhood}.

- Over what distance does the process work? Lengths are in metres unless you pass unit, and never in degrees.
- A radius under a cell changes nothing, and one beyond the data gives the same everywhere.
- A feature without neighbours gets no local statistic, and a place on a stray piece of a network no route.
- Counts are high where many people are. To find where something is unusually common, use a rate.";

    fn canonicalise(&self) -> Result<Choice> {
        let name = self.neighbourhood.trim().to_lowercase();
        let parts = name.split_once(' ').map(<[&str; 2]>::from).into_iter().flatten();
        Ok(Choice::new(json!({"neighbourhood": name}), &name).also_called(parts))
    }

    fn assess(&self, case: &Case) -> Result<Findings> {
        let (mut findings, facts) = (Findings::new(), case.facts::<facts::Neighbourhood>()?);
        if let Some(radius) = facts.radius {
            judge_radius(radius, &facts, &mut findings);
        }
        if let Some([count, all]) = facts.islands.filter(|[count, _]| *count > 0) {
            let message =
                format!("{count} of {all} features have no neighbour, so nothing can be said of their surroundings.");
            findings.hazard("no_neighbours", message).with("count", count);
            findings.better("neighbours: nearest", "gives each feature k of them");
        }
        if let Some((counts, base, r)) = facts.follows {
            let message =
                format!("{counts} rises and falls with {base} (r = {r:.2}), so its pattern is mostly that of {base}.");
            findings.hazard("counts_follow_population", message).with("correlation", r).with("base", &base);
            findings.better(format!("base: {base}"), "tests the rate");
        }
        facts.network.iter().for_each(|network| judge_network(network, &mut findings));
        Ok(findings)
    }
}

fn judge_radius(radius: f64, facts: &facts::Neighbourhood, findings: &mut Findings) {
    let shown = rounded(radius);
    if let Some(least) = facts.least_radius.filter(|least| radius < least * 0.999) {
        let (code, what) = if facts.is_of_cells { ("radius_under_cell", "cell") } else { ("no_neighbours", "feature") };
        let message = format!("{shown} m does not reach the next {what}, which takes about {} m.", rounded(least));
        findings.hazard(code, message).with("radius_m", radius).with("least_m", least);
        findings.better("a larger radius, or unit", "lengths are in metres by default");
    } else if let Some(span) = facts.span.filter(|span| radius > *span) {
        let message = format!(
            "{shown} m is more than the {} m that the data span, so every place is near every other.",
            rounded(span)
        );
        findings.hazard("radius_beyond_data", message).with("radius_m", radius).with("span_m", span);
        findings.better("a smaller radius", "shows how places differ");
    }
}

fn judge_network(
    &Network { pieces, largest_share, keeps_largest, stranded, furthest }: &Network,
    findings: &mut Findings,
) {
    let state = format!(
        "The lines form {pieces} piece(s), of which the largest has {} of their length",
        percent(largest_share)
    );
    if stranded > 0 || (largest_share < WHOLE && !keeps_largest) {
        let message =
            format!("{state}, and {stranded} of the places lie on another. Routes cannot pass between pieces.");
        findings.hazard("network_in_pieces", message).with("pieces", pieces).with("largest_share", largest_share);
        findings.better("tolerance", "joins the ends of lines across gaps up to that long");
        findings.better("dissolve in vector_overlay first", "joins lines that cross without a shared vertex");
        findings.better("largest_piece: true", "puts every place on the largest piece");
    } else {
        findings.note("network", format!("{state}."));
    }
    if furthest > FAR {
        let message =
            format!("A place lies {} m from the nearest line, and that stretch counts in no route.", rounded(furthest));
        findings.hazard("far_from_network", message).with("furthest_m", furthest);
    }
}
