// The map. It is a plane in the units of its CRS, so Leaflet's "latitude" is y and its "longitude" x.

const EARTH_RADIUS = 6378137;
const CLICK_REACH = 7;

/** @type {L.Map | undefined} */
var shownMap;

/** @param {Box} box */
function corners([west, south, east, north]) {
  return L.latLngBounds([south, west], [north, east]);
}

/** @param {Content} content */
function planeOf({ isMercator, metresPerUnit, bounds: [west, south, east, north] }) {
  // At zoom 0 one tile spans the world, as base maps have it, or else some way round the data.
  const span = isMercator ? 2 * Math.PI * EARTH_RADIUS : 8 * Math.max(east - west, north - south);
  return L.Util.extend({}, L.CRS.Simple, {
    transformation: new L.Transformation(256 / span, 128, -256 / span, 128),
    /** @type {(a: L.LatLng, b: L.LatLng) => number} */
    distance: (a, b) =>
      (Math.hypot(a.lng - b.lng, a.lat - b.lat) * (metresPerUnit ?? 1)) /
      (isMercator ? Math.cosh(a.lat / EARTH_RADIUS) : 1),
  });
}

/**
 * @param {L.LatLng} place
 * @param {Content} content
 */
function positionOf({ lng: x, lat: y }, { isMercator }) {
  if (!isMercator) return `x ${Number(x.toPrecision(9))}, y ${Number(y.toPrecision(9))}`;
  const [longitude, latitude] = [x / EARTH_RADIUS, Math.atan(Math.sinh(y / EARTH_RADIUS))].map(
    (angle) => (angle * 180) / Math.PI,
  );
  return `longitude ${L.Util.wrapNum(longitude, [-180, 180]).toFixed(5)}, latitude ${latitude.toFixed(5)}`;
}

/** @param {NonNullable<Content["basemap"]>} basemap */
function basemapOf({ template, credit }) {
  const [edge, attribution] = [Math.PI * EARTH_RADIUS - 1, element("span", "", credit).outerHTML];
  const layer = L.tileLayer("", {
    attribution,
    referrerPolicy: "origin",
    maxNativeZoom: 19,
    maxZoom: 24,
    bounds: corners([-1e9, -edge, 1e9, edge]),
  });
  layer.getTileUrl = ({ x, y, z }) => L.Util.template(template, { x: L.Util.wrapNum(x, [0, 2 ** z]), y, z, r: "" });
  return layer;
}

/** @param {Packed} packed */
async function showMap(packed) {
  /** @type {Content} */
  const content = JSON.parse(new TextDecoder().decode(await inflate(packed)));
  shownMap?.remove();
  const map = L.map("map", { crs: planeOf(content), minZoom: 0, maxZoom: 24, zoomSnap: 0.25, fadeAnimation: false });
  map.fitBounds(corners(content.bounds));
  // A page on disk has no origin to send, and such a server answers it with tiles that say "blocked".
  const isRefused = content.basemap?.needs_referrer && location.protocol === "file:";
  if (isRefused) map.attributionControl.addAttribution("The base map shows once this page is on a web server");
  else if (content.basemap) basemapOf(content.basemap).addTo(map);
  if (content.metresPerUnit) L.control.scale({ imperial: false }).addTo(map);

  /** @type {Shown[]} */
  const layers = [];
  const sections = [];
  for (const [place, data] of content.layers.entries()) {
    const [name, pane] = [`layer${place}`, map.createPane(`layer${place}`)];
    pane.style.zIndex = String(300 + place);
    if (data.kind === "raster" && content.layers[place - 1]?.legend.style === "hillshade") {
      pane.style.mixBlendMode = "multiply";
    }
    const shown = data.kind === "raster" ? await showRaster(data, map, name) : showVector(data, name);
    shown.layer.addTo(map);
    layers.unshift(shown);
    sections.unshift(controlsOf(shown, map, pane));
  }
  map.on("click", ({ latlng, containerPoint }) => {
    const reach = map.containerPointToLatLng(containerPoint.add([CLICK_REACH, 0])).lng - latlng.lng;
    const visible = layers.filter(({ layer }) => map.hasLayer(layer));
    const answer = answerOf(
      positionOf(latlng, content),
      visible.map(({ data, read }) => [data.legend.name, read(latlng, reach)]),
    );
    L.popup({ maxHeight: 320, minWidth: 220, maxWidth: 360 }).setLatLng(latlng).setContent(answer).openOn(map);
  });

  document.title = content.title;
  const notes = content.notes.map((note) => element("p", "hazard", note));
  const crs = element("p", "faint", content.crs ?? "No CRS");
  document.getElementById("panel")?.replaceChildren(element("h1", "", content.title), ...notes, ...sections, crs);
  shownMap = map;
}
