// The labels of all layers. As many show as have room, so more appear as the reader zooms in.

const MOST_LABELS = 300;
const LABEL_HEIGHT = 16;

/**
 * @param {L.Map} map
 * @param {Shown[]} layers the top one first, which has the first choice
 * @returns {() => void} places them anew
 */
function showLabels(map, layers) {
  const [group, ruler] = [L.layerGroup().addTo(map), document.createElement("canvas").getContext("2d")];
  if (ruler) ruler.font = getComputedStyle(map.getContainer()).font;
  return () => {
    /** @type {L.Bounds[]} */
    const taken = [];
    const view = map.getBounds();
    group.clearLayers();
    for (const { text, place, lift } of layers.flatMap(({ layer, labels }) => (map.hasLayer(layer) ? labels : []))) {
      if (taken.length === MOST_LABELS || !view.contains(place)) continue;
      const middle = map.latLngToContainerPoint(place).subtract([0, lift]);
      const half = L.point((ruler?.measureText(text).width ?? 0) / 2 + 4, LABEL_HEIGHT / 2 + 1);
      const own = L.bounds(middle.subtract(half), middle.add(half));
      if (taken.some((other) => other.intersects(own))) continue;
      const icon = L.divIcon({
        html: element("span", "", text),
        className: "label",
        iconSize: [0, 0],
        iconAnchor: [0, lift],
      });
      L.marker(place, { icon, interactive: false, keyboard: false }).addTo(group);
      taken.push(own);
    }
  };
}
