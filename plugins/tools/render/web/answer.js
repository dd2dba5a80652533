// What the layers hold at a place, for a click, a tap or the Enter key.

const CLICK_REACH = 7;
const MOST_READ = 5;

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

/** @param {[string, Cell][]} thing */
function tableOf(thing) {
  const rows = thing.map(([field, value]) => element("tr", "", element("th", "", field), element("td", "", value)));
  return element("table", "", ...rows);
}

/**
 * @param {L.Map} map
 * @param {Shown[]} layers the top one first
 * @param {Content} content
 * @returns {() => void} reads the open answer anew
 */
function answerQuestions(map, layers, content) {
  const popup = L.popup({ autoPanPadding: [8, 8] });
  /** @param {L.LatLng} place */
  const answer = (place) => {
    const reach = map.unproject(map.project(place).add([CLICK_REACH, 0])).lng - place.lng;
    const box = element("div", "answer", element("p", "faint", positionOf(place, content)));
    // A cell's one value would be lost beneath a feature's many.
    for (const kind of ["raster", "vector"]) {
      for (const { data, layer, read } of layers) {
        const things = data.kind === kind && map.hasLayer(layer) ? read(place, reach) : [];
        if (things.length) box.append(element("h2", "", data.legend.name), ...folded(things, MOST_READ, tableOf));
      }
    }
    box.addEventListener("toggle", () => popup.update(), true);
    const { x: width, y: height } = map.getSize();
    const maxWidth = Math.min(360, width - 80);
    L.Util.setOptions(popup, { maxWidth, minWidth: Math.min(220, maxWidth), maxHeight: Math.min(320, height - 90) });
    popup.setLatLng(place).setContent(box).openOn(map);
    return box;
  };
  map.on("click", ({ latlng }) => answer(latlng));

  const [container, spoken] = [map.getContainer(), element("p", "spoken")];
  const help = "Arrow keys move it, plus and minus zoom, and Enter reads the place in the middle.";
  Object.assign(container, { role: "application", ariaLabel: `Map: ${content.title}. ${help}` });
  container.append(Object.assign(spoken, { role: "status" }));
  // Leaflet focuses the map at a click too, which must not bring up the keyboard's sight.
  container.onkeyup = () => container.classList.add("keyed");
  container.onpointerdown = () => container.classList.remove("keyed");
  map.on("keydown", ({ originalEvent: { key, target } }) => {
    if (key !== "Enter" || target !== container) return;
    const parts = answer(map.getCenter()).querySelectorAll("p, h2, th, td");
    spoken.textContent = Array.from(parts, (part) => part.textContent).join(", ");
  });
  return () => {
    const place = popup.getLatLng();
    if (!place || !map.hasLayer(popup)) return;
    // Opening it would bring the view back to it.
    if (map.getBounds().contains(place)) answer(place);
    else map.closePopup();
  };
}
