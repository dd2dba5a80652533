//! `crs_info`.

mod describe;
mod points;
mod ranking;

use geowarrant_kit::prelude::*;

plugin! { name: "crs", tools: [CrsInfo] }

/// Describe a `crs`, search by `query`, transform `points` to `dst_crs` with the operation's accuracy, measure the geodesic along `points`,
/// or rank CRSs by their measured distortion over a `uri` or `bounds`. x or longitude always comes first.
#[input]
struct CrsInfo {
    /// What to do. Default: what the other arguments suggest.
    action: Option<Action>,
    /// The CRS to describe, or that of points or bounds (default EPSG:4326), or a uri's true one.
    crs: Option<String>,
    /// Words of a CRS's name or area, to search by.
    query: Option<String>,
    /// [x, y] pairs to transform or measure along.
    #[arg(length = 1..=200)]
    points: Option<Vec<[f64; 2]>>,
    /// The CRS to transform points to.
    dst_crs: Option<String>,
    /// A raster or vector file to rank CRSs for.
    uri: Option<InputDataset>,
    /// Which layer of the input.
    layer: Option<String>,
    /// Which raster of a NetCDF or HDF file.
    variable: Option<String>,
    /// [minx, miny, maxx, maxy] to rank CRSs for.
    #[arg(length = 4..=4)]
    bounds: Option<Vec<f64>>,
    /// The property to rank CRSs by.
    preserve: Option<ranking::Property>,
    /// CRSs of your own to rank too.
    #[arg(length = ..=20)]
    candidates: Option<Vec<String>>,
    #[arg(flatten)]
    page: Page,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Action {
    Describe,
    Search,
    Transform,
    Distance,
    Rank,
}

#[output]
struct Information {
    /// What was done. Only that action's fields are given.
    action: Action,
    #[field(flatten)]
    description: Option<describe::Description>,
    #[field(flatten)]
    found: Option<describe::Found>,
    #[field(flatten)]
    moved: Option<points::Moved>,
    #[field(flatten)]
    route: Option<points::Route>,
    #[field(flatten)]
    ranking: Option<ranking::Ranking>,
}

impl Tool for CrsInfo {
    const INDEX_LINE: Option<&str> =
        Some("(crs, query, points, dst_crs, uri): describe, find or rank CRSs; transform or measure points");
    const PURE: bool = true;
    const TOOLSET: Option<&str> = Some("core");
    type Output = Information;

    fn run(&self) -> Result<Information> {
        let action = self.action()?;
        let mut information =
            Information { action, description: None, found: None, moved: None, route: None, ranking: None };
        let needed = |what: &str| err_argument!("{} needs {what}.", json!(action));
        let points = || {
            Ok::<_, Error>(
                self.points
                    .as_ref()
                    .ok_or_else(|| needed("points"))?
                    .iter()
                    .map(|[x, y]| Point::new(*x, *y))
                    .collect::<Vec<_>>(),
            )
        };
        match action {
            Action::Describe => {
                let crs = if self.uri.is_some() {
                    self.survey()?.map(|survey| survey.crs)
                } else {
                    self.crs.as_deref().map(Crs::parse).transpose()?
                };
                information.description = Some(describe::describe(&crs.ok_or_else(|| needed("crs or uri"))?)?);
            }
            Action::Search => {
                information.found = Some(describe::search(
                    self.query.as_deref().ok_or_else(|| needed("query"))?,
                    self.survey()?.as_ref(),
                    &self.page,
                )?)
            }
            Action::Transform => {
                let target = Crs::parse(self.dst_crs.as_deref().ok_or_else(|| needed("dst_crs"))?)?;
                information.moved = Some(points::transform(&points()?, &self.own_crs()?, &target)?);
            }
            Action::Distance => information.route = Some(points::measure(&points()?, &self.own_crs()?)?),
            Action::Rank => {
                let property = self.preserve.ok_or_else(|| needed("preserve: area, distance or shape"))?;
                let survey = self.survey()?.ok_or_else(|| needed("uri or bounds"))?;
                let (own, count) = (self.candidates.as_deref().unwrap_or_default(), self.page.rows(8).end as usize);
                information.ranking = Some(ranking::rank(&survey, property, own, self.uri.is_some(), count)?);
            }
        }
        Ok(information)
    }
}

impl CrsInfo {
    fn action(&self) -> Result<Action> {
        use Action::*;
        let arguments: [(&str, bool, &[Action]); 7] = [
            ("query", self.query.is_some(), &[Search]),
            ("dst_crs", self.dst_crs.is_some(), &[Transform]),
            ("points", self.points.is_some(), &[Distance, Transform]),
            ("preserve", self.preserve.is_some(), &[Rank]),
            ("candidates", self.candidates.is_some(), &[Rank]),
            ("bounds", self.bounds.is_some(), &[Rank, Search]),
            ("uri", self.uri.is_some(), &[Describe, Rank, Search]),
        ];
        let mut given = arguments.iter().filter(|(_, is_given, _)| *is_given);
        let action = self.action.or(given.clone().next().map(|(.., actions)| actions[0])).unwrap_or(Describe);
        match given.find(|(.., actions)| !actions.contains(&action)) {
            Some((name, ..)) => {
                Err(err_argument!("{name} does not apply to {}. Leave it out, or make a second call.", json!(action)))
            }
            None => Ok(action),
        }
    }

    fn own_crs(&self) -> Result<Crs> {
        self.crs.as_deref().map_or_else(Crs::wgs84, Crs::parse)
    }

    fn survey(&self) -> Result<Option<Survey>> {
        match (&self.uri, &self.bounds) {
            (Some(_), Some(_)) => Err(Error::invalid_argument("Give uri or bounds, not both.")),
            (Some(uri), None) => {
                let dataset = uri
                    .dataset(self.layer.as_ref())
                    .with("variable", self.variable.as_ref())
                    .with("src_crs", self.crs.as_ref());
                Survey::take(&dataset).map(Some).map_err(|error| error.for_input("this tool", &[("src_crs", "crs")]))
            }
            (None, Some(bounds)) => {
                let crs = self.own_crs()?;
                let bounds = Place(json!(bounds)).bounds(crs.turn_of_longitude())?;
                points::require_places(&bounds.lattice(1), &crs)?;
                Survey::over(crs, &bounds).map(Some)
            }
            (None, None) => Ok(None),
        }
    }
}
