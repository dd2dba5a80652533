// Features, and which of them lie under a click. Clicks are tested here because Leaflet would stop at the top layer.

/** In pixels. A smaller shape gets a dot. */
const LEAST_VISIBLE = 5;
/** More of them show as a crowd. */
const MOST_DOTTED = 3000;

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
 * @param {L.Map} map
 * @param {string} pane
 * @param {number[]} shifts how far east each copy of it lies
 * @returns {Shown}
 */
function showVector(data, map, pane, shifts) {
  const [layer, dots, renderer] = [L.layerGroup(), L.layerGroup(), L.canvas({ pane })];
  const weight = data.features.length > 2000 ? 0.5 : 1;
  const copies = shifts.flatMap((shift) => data.features.map((feature) => ({ shift, feature })));
  // Large circles would hide small ones.
  copies.sort((a, b) => (b.feature[7] ?? 0) - (a.feature[7] ?? 0));
  const features = copies.map(
    ({ shift, feature: [color, ringSteps, lineSteps, pointSteps, values, at, label, radius] }) => {
      /** @param {number[]} steps */
      const placed = (steps) => placesOf(steps, data).map(({ lat, lng }) => L.latLng(lat, lng + shift));
      const [rings, lines, [anchor]] = [ringSteps.map(placed), lineSteps.map(placed), placed(at ?? [])];
      const points = radius === null ? placed(pointSteps) : anchor && radius ? [anchor] : [];
      const style = { renderer, interactive: false, color, fillColor: color, fillOpacity: 1, weight: 2 * weight };
      const edge = data.areFilled ? { color: "#323232", weight: 0.7 * weight } : { fill: false };
      const ground = radius === null ? edge : { fill: false, color: "#888", weight: 0.7 };
      if (rings.length) L.polygon(rings, { ...style, ...ground }).addTo(layer);
      if (lines.length) L.polyline(lines, style).addTo(layer);
      const dot = { ...style, color: "#fff", weight, radius: radius ?? 6 * weight };
      for (const point of points) L.circleMarker(point, dot).addTo(layer);
      const box = L.latLngBounds([...rings, ...lines].flat());
      return { rings, paths: [...lines, ...points.map((point) => [point])], values, anchor, label, radius, box, dot };
    },
  );

  /** @param {L.LatLngBounds} box */
  const isTiny = (box) => {
    const [a, b] = box.isValid() ? [box.getNorthWest(), box.getSouthEast()].map((corner) => map.project(corner)) : [];
    return a && a.distanceTo(b) < LEAST_VISIBLE;
  };
  map.on("zoomend", () => {
    dots.clearLayers();
    for (const { box, dot, radius } of data.features.length <= MOST_DOTTED ? features : []) {
      if (radius === null && isTiny(box)) L.circleMarker(box.getCenter(), { ...dot, radius: 4 }).addTo(dots);
    }
  });
  dots.addTo(layer);

  /** @type {Shown["read"]} */
  const read = (place, reach) => {
    /** @param {(typeof features)[number]} feature */
    const isThere = ({ rings, paths, box, radius }) =>
      encloses(rings, place) ||
      paths.some((path) => passesNear(path, place, reach * Math.max(1, (radius ?? 0) / CLICK_REACH))) ||
      (isTiny(box) && passesNear([box.getCenter()], place, reach));
    return features.filter(isThere).map(({ values }) => data.fields.map((name, at) => [name, values[at]]));
  };
  const labels = features
    .filter(({ label, anchor }) => anchor && label !== null && label !== "")
    .map(({ label, anchor, rings, radius }) => ({
      text: String(label).slice(0, 60),
      place: anchor,
      lift: radius ? radius + 8 : rings.length ? 0 : 14,
    }));
  return { data, layer, read, labels };
}
