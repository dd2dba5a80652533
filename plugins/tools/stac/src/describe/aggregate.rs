//! Counts over a search: the server's own where it has the aggregation extension, and otherwise made here.

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use crate::catalog::Catalog;
use crate::period::spelled;
use crate::search::{Appetite, Criteria, MOST_EXAMINED, Search, as_get};
use crate::{Object, location};

const ASKED: &str = "total_count,datetime_min,datetime_max,datetime_frequency,collection_frequency";

pub fn aggregations(catalog: &Catalog, criteria: &Criteria, area: Option<&StudyArea>) -> Result<Value> {
    let search = Search::new(catalog, criteria, area, 100)?;
    if let Some(mut answer) = by_server(catalog, &search)? {
        return Ok(json!({"aggregations": answer["aggregations"].take(), "computed": "by the catalog"}));
    }
    let (mut count, mut times) = (0, Vec::new());
    let mut tallies =
        ["datetime", "collection", "platform", "cloud_cover"].map(|name| (name, BTreeMap::<String, u64>::new()));
    let ending = search.scan(|item| {
        count += 1;
        times.extend(item.time());
        let tenth = item.property("eo:cloud_cover").as_f64().map(|cover| (cover / 10.0).clamp(0.0, 9.0) as u32 * 10);
        let keys = [
            item.time().map(|time| spelled(time).chars().take(7).collect()),
            item.collection().map(str::to_owned),
            item.property("platform").as_str().map(str::to_owned),
            tenth.map(|low| format!("{low}-{}", low + 10)),
        ];
        tallies
            .iter_mut()
            .zip(keys)
            .for_each(|((_, tally), key)| key.into_iter().for_each(|key| *tally.entry(key).or_default() += 1));
        Appetite::More
    })?;
    if ending.ran_out_of_patience {
        let cause =
            format!("The catalog does not aggregate, and there are more than {MOST_EXAMINED} items to count here");
        bail!("limit_exceeded", "{cause}. Narrow the search by collections, bbox or datetime.");
    } else if let Some(cause) = ending.shortfall {
        bail!(
            "incomplete_dataset",
            "{cause}, so its items cannot be counted. Narrow the search, in the catalog itself."
        );
    } else if count == 0 {
        // It names a collection that does not exist.
        search.take(1, None, |_| true)?;
    }
    let figure =
        |name: &str, data_type: &str, value: Value| json!({"name": name, "data_type": data_type, "value": value});
    let figures = [
        figure("total_count", "integer", count.into()),
        figure("datetime_min", "datetime", times.iter().copied().min().map(spelled).into()),
        figure("datetime_max", "datetime", times.iter().copied().max().map(spelled).into()),
    ];
    let frequencies = tallies.into_iter().map(|(name, tally)| {
        let buckets =
            Value::from_iter(tally.into_iter().map(|(key, frequency)| json!({"key": key, "frequency": frequency})));
        json!({"name": format!("{name}_frequency"), "data_type": "frequency_distribution", "buckets": buckets})
    });
    Ok(
        json!({"aggregations": Value::from_iter(figures.into_iter().chain(frequencies)), "computed": "here, from the items"}),
    )
}

/// Only where it can take the whole search in one request.
fn by_server(catalog: &Catalog, search: &Search) -> Result<Option<Value>> {
    let ([request], true) = (&search.requests[..], catalog.declares("/aggregation") && search.sieve.parts().is_empty())
    else {
        return Ok(None);
    };
    let Some(mut body): Option<Object> = request.body.as_ref().and_then(|body| body.as_object().cloned()) else {
        return Ok(None);
    };
    if body.contains_key("query") && !catalog.declares("aggregation#query") {
        return Ok(None);
    }
    body.shift_remove("limit");
    body.insert("aggregations".to_owned(), ASKED.into());
    let url = catalog.root.link("aggregate").unwrap_or_else(|| location::below(&catalog.location, &["aggregate"]));
    match as_get(&url, body).read() {
        // It may lack one of those asked for.
        Err(error) if ["remote_refused", "not_found"].contains(&error.code.as_str()) => Ok(None),
        answer => Ok(Some(answer?.json).filter(|answer| answer["aggregations"].is_array())),
    }
}
