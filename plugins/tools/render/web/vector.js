// Features, and which of them lie under a click. Clicks are tested here because Leaflet would stop at the top layer.

const MOST_LABELLED = 300;

/**
 * @param {number[]} steps
 * @param {VectorData} data
 */
function placesOf(steps, { bounds: [west, south, east, north], size }) {
  const places = [];
  for (let at = 0, x = 0, y = 0; at < steps.length; at += 2) {
    x += steps[at];
    y += steps[at + 1];
    places.push(L.latLng(north - (y / size[1]) * (north - south), west + (x / size[0]) * (east - west)));
  }
  return places;
}

/**
 * By the even-odd rule.
 * @param {L.LatLng[][]} rings
 * @param {L.LatLng} place
 */
function encloses(rings, { lat: y, lng: x }) {
  let isInside = false;
  for (const ring of rings) {
    for (let at = 1; at < ring.length; at++) {
      const [a, b] = [ring[at - 1], ring[at]];
      const spans = a.lat > y !== b.lat > y;
      if (spans && x < a.lng + ((y - a.lat) / (b.lat - a.lat)) * (b.lng - a.lng)) isInside = !isInside;
    }
  }
  return isInside;
}

/**
 * @param {L.LatLng[]} line
 * @param {L.LatLng} place
 * @param {number} reach
 */
function passesNear(line, place, reach) {
  const [own, ...points] = [place, ...line].map(({ lat, lng }) => L.point(lng, lat));
  return points.some((end, at) => L.LineUtil.pointToSegmentDistance(own, points[Math.max(at - 1, 0)], end) <= reach);
}

/**
 * @param {VectorData} data
 * @param {string} pane
 * @returns {Shown}
 */
function showVector(data, pane) {
  const [layer, renderer] = [L.layerGroup(), L.canvas({ pane })];
  const weight = data.features.length > 2000 ? 0.5 : 1;
  const features = data.features.map(([color, ringSteps, lineSteps, pointSteps, values, label]) => {
    const [rings, lines] = [ringSteps, lineSteps].map((paths) => paths.map((path) => placesOf(path, data)));
    const points = placesOf(pointSteps, data);
    const style = { renderer, interactive: false, color, fillColor: color, fillOpacity: 1, weight: 2 * weight };
    const edge = data.areFilled ? { color: "#323232", weight: 0.7 * weight } : { fill: false };
    if (rings.length) L.polygon(rings, { ...style, ...edge }).addTo(layer);
    if (lines.length) L.polyline(lines, style).addTo(layer);
    for (const point of points) {
      L.circleMarker(point, { ...style, color: "#fff", weight, radius: 6 * weight }).addTo(layer);
    }
    if (label && data.features.length <= MOST_LABELLED) {
      const icon = L.divIcon({ html: element("span", "", label[0]), className: "label", iconSize: [0, 0] });
      L.marker(placesOf(label[1], data)[0], { icon, pane, interactive: false, keyboard: false }).addTo(layer);
    }
    return { rings, paths: [...lines, ...points.map((point) => [point])], values };
  });

  /** @type {Shown["read"]} */
  const read = (place, reach) =>
    features
      .filter(({ rings, paths }) => encloses(rings, place) || paths.some((path) => passesNear(path, place, reach)))
      .map(({ values }) => data.fields.map((name, at) => [name, values[at]]));
  return { data, layer, read };
}
