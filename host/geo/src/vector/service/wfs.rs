//! A feature type of WFS 2.0, in GML, with Filter Encoding 2.0 for conditions.

use geowarrant_protocol::Result;
use quick_xml::escape::escape;
use roxmltree::{Document, Node};

use super::comparisons::Comparison;
use super::{Client, Download, Filter, Pager};

/// With latitude first.
const WGS84: &str = "urn:ogc:def:crs:EPSG::4326";
const NUMBERS: &[&str] = &["int", "integer", "long", "short", "double", "decimal"];

pub struct FeatureType<'a> {
    client: &'a Client<'a>,
    name: String,
    crs: Option<String>,
}

fn request(client: &Client, operation: &str, more: &[(&str, String)]) -> Result<String> {
    // `typeName` is the older spelling, and `typeNames` is sent in its place.
    let own = [("service", "WFS"), ("version", "2.0.0"), ("request", operation), ("typeName", "")]
        .map(|(name, value)| (name, value.to_owned()));
    client
        .service
        .get(&client.url(client.service.url.path(), &[&own, more].concat()), "application/gml+xml, text/xml, */*")
}

fn parse<'a>(client: &Client, text: &'a str) -> Result<Document<'a>> {
    let document =
        Document::parse(text).map_err(|cause| client.fault(&format!("did not answer with XML ({cause})")))?;
    if document.root_element().tag_name().name().ends_with("ExceptionReport") {
        let said =
            Vec::from_iter(document.descendants().filter(Node::is_text).filter_map(|node| node.text())).join(" ");
        return Err(client.fault(&format!("says: {}", said.trim().trim_end_matches('.'))));
    }
    Ok(document)
}

fn named<'a, 'b>(above: Node<'a, 'b>, name: &'static str) -> impl Iterator<Item = Node<'a, 'b>> {
    above.descendants().filter(move |node| node.tag_name().name() == name)
}

impl<'a> FeatureType<'a> {
    pub fn open(client: &'a Client<'a>) -> Result<Self> {
        let wanted = client.service.parameter("typeNames").or(client.service.parameter("typeName"));
        let list = || {
            let text = request(client, "GetCapabilities", &[("typeNames", String::new())])?;
            let child = |own: Node, name| Some(named(own, name).next()?.text()?.trim().to_owned());
            let describe = |own| Some((child(own, "Name")?, child(own, "DefaultCRS")));
            Result::<Vec<_>>::Ok(named(parse(client, &text)?.root(), "FeatureType").filter_map(describe).collect())
        };
        let Some(name) = wanted else {
            return match &list()?[..] {
                [(name, crs)] => Ok(Self { client, name: name.clone(), crs: crs.clone() }),
                all => Err(client.choice_needed(
                    "Add typeNames= to its URL, with one of",
                    &Vec::from_iter(all.iter().map(|(name, _)| name.clone())),
                )),
            };
        };
        // They may run to megabytes, and tell only which CRS a box is in.
        let needs_crs = client.service.need.lock().is_ok_and(|need| need.bounds.is_some() && need.crs.is_none());
        let is_it = |(own, _): &(String, _)| *own == name || own.rsplit(':').next() == Some(&name);
        let crs =
            client.service.parameter("srsName").or_else(|| needs_crs.then(list)?.ok()?.into_iter().find(is_it)?.1);
        Ok(Self { client, name, crs })
    }

    /// Each with whether it holds numbers.
    fn fields(&self) -> Result<Vec<(String, bool)>> {
        let text = request(self.client, "DescribeFeatureType", &[("typeNames", self.name.clone())])?;
        let kind = |element: Node| {
            let kind = element
                .attribute("type")?
                .rsplit(':')
                .next()
                .filter(|kind| *kind == "string" || NUMBERS.contains(kind))?;
            Some((element.attribute("name")?.to_owned(), kind != "string"))
        };
        Ok(named(parse(self.client, &text)?.root(), "element").filter_map(kind).collect())
    }

    /// A request may have a box or a filter, and not both.
    fn narrowing(&self, filter: &Filter) -> Option<(&'static str, String)> {
        ["bbox", "filter", "cql_filter"]
            .iter()
            .all(|name| self.client.service.parameter(name).is_none())
            .then_some(())?;
        let fields = if filter.comparisons.is_empty() { Vec::new() } else { self.fields().unwrap_or_default() };
        let test = |Comparison { field, operator, value, .. }| {
            let names =
                [("<", "LessThan"), ("<=", "LessThanOrEqualTo"), (">", "GreaterThan"), (">=", "GreaterThanOrEqualTo")];
            let name = names.iter().find(|(sign, _)| *sign == operator).map_or("EqualTo", |(_, name)| name);
            let (field, value) = (escape(&field), escape(&value));
            format!(
                "<fes:PropertyIs{name}><fes:ValueReference>{field}</fes:ValueReference><fes:Literal>{value}</fes:Literal></fes:PropertyIs{name}>"
            )
        };
        let mut tests = Vec::from_iter(filter.comparisons.iter().filter_map(|own| own.among(&fields)).map(test));
        if tests.is_empty() {
            return filter
                .bounds
                .map(|[west, south, east, north]| ("bbox", format!("{south},{west},{north},{east},{WGS84}")));
        }
        tests.extend(filter.bounds.map(|[west, south, east, north]| {
            let corners = format!(
                "<gml:lowerCorner>{south} {west}</gml:lowerCorner><gml:upperCorner>{north} {east}</gml:upperCorner>"
            );
            format!(r#"<fes:BBOX><gml:Envelope srsName="{WGS84}">{corners}</gml:Envelope></fes:BBOX>"#)
        }));
        let all = if tests.len() == 1 { tests.concat() } else { format!("<fes:And>{}</fes:And>", tests.concat()) };
        Some((
            "filter",
            format!(
                r#"<fes:Filter xmlns:fes="http://www.opengis.net/fes/2.0" xmlns:gml="http://www.opengis.net/gml/3.2">{all}</fes:Filter>"#
            ),
        ))
    }
}

impl Pager for FeatureType<'_> {
    fn crs(&self) -> Option<String> {
        self.crs.clone()
    }

    fn download(&self, filter: &Filter, download: &mut Download) -> Result<[String; 2]> {
        let asked = Vec::from_iter([("typeNames", self.name.clone())].into_iter().chain(self.narrowing(filter)));
        let get = |more: &[(&str, String)]| request(self.client, "GetFeature", &[&asked, more].concat());
        let matched = |root: Node| root.attribute("numberMatched")?.parse().ok();
        let (mut start, mut namespaces) = (0, std::collections::BTreeMap::new());
        loop {
            // A server that cannot page refuses any start, even the first.
            let first = if start == 0 { String::new() } else { start.to_string() };
            let text = get(&[("count", download.page_size().to_string()), ("startIndex", first)])?;
            let page = parse(self.client, &text)?;
            let root = page.root_element();
            if root.tag_name().name() != "FeatureCollection"
                || !root.tag_name().namespace().is_some_and(|own| own.ends_with("/wfs/2.0"))
            {
                return Err(self.client.fault("did not answer with a feature collection of WFS 2"));
            } else if root.children().any(|child| child.tag_name().name() == "truncatedResponse") {
                return Err(download.incomplete("cut a page short"));
            }
            let hits =
                || matched(parse(self.client, &get(&[("resultType", "hits".to_owned())]).ok()?).ok()?.root_element());
            download.expect(matched(root).or_else(|| (start == 0 && !download.is_sample).then(hits)?))?;
            namespaces.extend(root.namespaces().map(|own| {
                (own.name().map(|name| format!(":{name}")).unwrap_or_default(), escape(own.uri().to_owned()))
            }));
            let members = Vec::from_iter(root.children().filter(|child| child.tag_name().name() == "member"));
            let has_id = |member: &Node| {
                member
                    .first_element_child()
                    .is_some_and(|own| own.attributes().any(|attribute| attribute.name() == "id"))
            };
            start += members.len();
            if !download.add(members.iter().map(|member| (&text[member.range()], has_id(member))), "\n")?
                || download.has_all()
            {
                break;
            }
        }
        namespaces.insert(":wfs".to_owned(), "http://www.opengis.net/wfs/2.0".into());
        namespaces.entry(":gml".to_owned()).or_insert("http://www.opengis.net/gml/3.2".into());
        let declared = String::from_iter(namespaces.iter().map(|(prefix, uri)| format!(" xmlns{prefix}=\"{uri}\"")));
        Ok([
            format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<wfs:FeatureCollection{declared}>\n"),
            "\n</wfs:FeatureCollection>\n".to_owned(),
        ])
    }
}
