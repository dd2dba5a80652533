// The map. It is a plane in the units of its CRS, so Leaflet's "latitude" is y and its "longitude" x.

const EARTH_RADIUS = 6378137;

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

/**
 * Where the data span much of the world, features are drawn on both sides of it too, and the view comes round again.
 * @param {L.Map} map
 * @param {Page} page
 */
function shiftsFor(map, [{ period, bounds }, ...layers]) {
  if (!period) return [0];
  const middle = (bounds[0] + bounds[2]) / 2;
  map.on("moveend", () => {
    const { lat, lng } = map.getCenter();
    const turns = Math.trunc((lng - middle) / (0.75 * period));
    if (turns) map.closePopup().setView([lat, lng - Math.sign(turns) * period], map.getZoom(), { animate: false });
  });
  const edges = layers.flatMap((layer) => [layer.bounds[0], layer.bounds[2]]);
  return Math.max(...edges) - Math.min(...edges) > period / 4 ? [0, -period, period] : [0];
}

/** @param {Packed} packed */
async function showMap(packed) {
  /** @type {Page} */
  const page = JSON.parse(new TextDecoder().decode(await inflate(packed)));
  const [content, ...all] = page;
  shownMap?.remove();
  const map = L.map("map", { crs: planeOf(content), minZoom: 0, maxZoom: 24, zoomSnap: 0.25, fadeAnimation: false });
  const [notes, shifts] = [
    element("div", "", ...content.notes.map((note) => element("p", "hazard", note))),
    shiftsFor(map, page),
  ];
  // A page on disk has no origin to send, and such a server answers it with tiles that say "blocked".
  const isRefused = content.basemap?.needs_referrer && location.protocol === "file:";
  if (isRefused) map.attributionControl.addAttribution("The base map shows once this page is on a web server");
  else if (content.basemap) {
    const note = element("p", "hazard", "The base map's server does not answer. The layers are not affected.");
    basemapOf(content.basemap)
      .once("tileerror", () => notes.append(note))
      .addTo(map);
  }
  if (content.metresPerUnit) L.control.scale({ imperial: false }).addTo(map);

  /** @type {Shown[]} */
  const layers = [];
  const panes = all.map((_, place) => map.createPane(`layer${place}`));
  for (const [place, data] of all.entries()) {
    const pane = `layer${place}`;
    panes[place].style.zIndex = String(300 + place);
    const shown =
      data.kind === "raster" ? await showRaster(data, map, pane, content.period) : showVector(data, map, pane, shifts);
    layers.push(shown);
  }
  const [placeLabels, readAgain] = [
    showLabels(map, layers.toReversed()),
    answerQuestions(map, layers.toReversed(), content),
  ];
  const refresh = () => {
    layers.forEach(({ data }, place) => {
      const beneath = layers[place - 1];
      const isShaded =
        data.kind === "raster" && beneath?.data.legend.style === "hillshade" && map.hasLayer(beneath.layer);
      panes[place].style.mixBlendMode = isShaded ? "multiply" : "";
    });
    placeLabels();
    readAgain();
  };

  document.title = content.title;
  const sections = layers.map((shown, place) => controlsOf(shown, map, panes[place], refresh)).reverse();
  const crs = element("p", "faint", content.crs ?? "No CRS");
  document.getElementById("panel")?.replaceChildren(element("h1", "", content.title), notes, ...sections, crs);
  // Only now is it known how much room the panel leaves.
  map.invalidateSize().fitBounds(corners(content.bounds));
  for (const { layer } of layers) layer.addTo(map);
  map.on("moveend", placeLabels);
  refresh();
  shownMap = map;
}
