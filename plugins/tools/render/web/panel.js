// The list of layers, and the answer to a click. Every text goes through `element`, which never reads markup.

const MOST_LISTED = 40;
const MOST_READ = 5;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | Cell | undefined)[]} children
 */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.map((child) => (child instanceof Node ? child : String(child ?? ""))));
  return node;
}

/** @param {Legend} legend */
function legendOf({ style, quantity, unit, method, symbol, legend }) {
  const box = element("div", "legend", element("div", "", quantity, unit && ` (${unit})`));
  const stops = style === "ramp" ? legend.filter((entry) => entry.value !== undefined) : [];
  if (stops.length) {
    const ramp = element("div", "ramp");
    ramp.style.background = `linear-gradient(to right, ${stops.map((stop) => stop.color)})`;
    const marks = [0, stops.length >> 1, stops.length - 1].map((at) => element("span", "", stops[at].label));
    box.append(ramp, element("div", "marks", ...marks));
  }
  const entries = legend.slice(stops.length);
  for (const { label, color } of entries.slice(0, MOST_LISTED)) {
    const swatch = element("span", `swatch ${symbol ?? ""}`);
    swatch.style.color = color;
    box.append(element("div", "entry", swatch, label));
  }
  if (entries.length > MOST_LISTED) box.append(element("p", "faint", `and ${entries.length - MOST_LISTED} more`));
  if (method && method !== "given") box.append(element("p", "faint", method));
  return box;
}

/** @param {LayerData} data */
function methodsOf({ source, methods }) {
  /** @param {Choice} choice */
  const describe = ({ domain, method, intent, rationale, tradeoffs, hazards }) => [
    element("p", "", element("b", "", `${domain}: ${method}`)),
    ...Object.entries({ Aim: intent, Why: rationale, "Trade-offs": tradeoffs })
      .filter(([, text]) => text)
      .map(([name, text]) => element("p", "", `${name}: ${text}`)),
    ...hazards.map((hazard) => element("p", "hazard", `Accepted hazard: ${hazard}`)),
  ];
  const steps = methods.map(({ tool, output, choices }) =>
    element("li", "", element("code", "", tool), ` wrote ${output}`, ...choices.flatMap(describe)),
  );
  const hasHazard = methods.some(({ choices }) => choices.some(({ hazards }) => hazards.length));
  const summary = element("summary", hasHazard ? "hazard" : "", "Method and reasons", hasHazard ? " (hazard)" : "");
  const unknown = element("p", "", `No recorded step made ${source} as it is now.`);
  return element("details", "", summary, steps.length ? element("ol", "", ...steps) : unknown);
}

/**
 * @param {Shown} shown
 * @param {L.Map} map
 * @param {HTMLElement} pane
 */
function controlsOf({ data, layer }, map, pane) {
  const { name } = data.legend;
  const toggle = Object.assign(element("input", ""), { type: "checkbox", checked: true });
  toggle.onchange = () => (toggle.checked ? map.addLayer(layer) : map.removeLayer(layer));
  const slider = Object.assign(element("input", ""), { type: "range", min: "0", max: "1", step: "0.05" });
  slider.value = pane.style.opacity = String(data.opacity);
  slider.ariaLabel = `Opacity of ${name}`;
  slider.oninput = () => {
    pane.style.opacity = slider.value;
  };
  const zoom = Object.assign(element("button", "", "Zoom"), { title: `Zoom to ${name}` });
  zoom.onclick = () => map.fitBounds(corners(data.bounds));
  const [heading, note] = [element("label", "", toggle, name), element("p", "faint", data.note)];
  const parts = [heading, element("div", "controls", slider, zoom), legendOf(data.legend), note, methodsOf(data)];
  return element("section", "layer", ...parts);
}

/**
 * @param {string} where
 * @param {[string, [string, Cell][][]][]} findings each layer's name, and what it has there
 */
function answerOf(where, findings) {
  const answer = element("div", "answer", element("p", "faint", where));
  for (const [name, things] of findings.filter(([, found]) => found.length)) {
    answer.append(element("h2", "", name));
    for (const thing of things.slice(0, MOST_READ)) {
      const rows = thing.map(([field, value]) => element("tr", "", element("th", "", field), element("td", "", value)));
      answer.append(element("table", "", ...rows));
    }
    if (things.length > MOST_READ) answer.append(element("p", "faint", `and ${things.length - MOST_READ} more`));
  }
  return answer;
}
