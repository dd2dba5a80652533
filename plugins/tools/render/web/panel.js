// The list of layers. Every text goes through `element`, which never reads markup.

const MOST_LISTED = 20;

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

/**
 * The first so many, and the others behind a line that opens.
 * @template Item
 * @param {Item[]} items
 * @param {number} most
 * @param {(item: Item) => HTMLElement} show
 */
function folded(items, most, show) {
  if (items.length <= most) return items.map(show);
  const rest = element("details", "more", element("summary", "faint", `and ${items.length - most} more`));
  const fill = () => {
    for (const item of items.slice(most)) rest.append(show(item));
  };
  rest.addEventListener("toggle", fill, { once: true });
  return [...items.slice(0, most).map(show), rest];
}

/** @param {Legend} legend */
function legendOf({ style, name, title, method, symbol, legend, circles }) {
  const box = element("div", "legend", element("div", "", style === "single" || title === name ? "" : title));
  const stops = style === "ramp" ? legend.filter((entry) => entry.value !== undefined) : [];
  if (stops.length) {
    const ramp = element("div", "ramp");
    ramp.style.background = `linear-gradient(to right, ${stops.map((stop) => stop.color)})`;
    const marks = [0, stops.length >> 1, stops.length - 1].map((at) => element("span", "", stops[at].label));
    box.append(ramp, element("div", "marks", ...marks));
  }
  /** @param {Legend["legend"][number]} entry */
  const entryOf = ({ label, color }) => {
    const swatch = element("span", `swatch ${symbol ?? ""}`);
    swatch.style.color = color;
    return element("div", "entry", swatch, style === "single" ? title : label);
  };
  box.append(...folded(legend.slice(stops.length), MOST_LISTED, entryOf), circles?.title ?? "");
  for (const { label, radius } of circles?.samples.filter(({ radius }) => radius > 0) ?? []) {
    const circle = element("span", "circle");
    circle.style.width = circle.style.height = `${2 * radius}px`;
    box.append(element("div", "entry", circle, label));
  }
  if (method && method !== "given") box.append(element("p", "faint", method));
  return box;
}

/** @param {LayerData} data */
function methodsOf({ methods: { hasHazards, blocks } }) {
  /** @param {Line} line */
  const spans = (line) => line.map(([style, text]) => (style === "plain" ? text : element(style, "", text)));
  /** @param {Block} block */
  const show = (block) => {
    switch (block.kind) {
      case "heading":
        return element("h2", block.content === "Accepted hazards" ? "hazard" : "", block.content);
      case "listing":
        return element("pre", "", block.content);
      case "item":
        return element("p", "", block.content[0] ? `${block.content[0]}. ` : "", ...spans(block.content[1]));
      default:
        return element("p", "faint", ...spans(block.content));
    }
  };
  const summary = element("summary", hasHazards ? "hazard" : "", "Method and reasons", hasHazards ? " (hazard)" : "");
  return element("details", "methods", summary, ...blocks.map(show));
}

/**
 * @param {Shown} shown
 * @param {L.Map} map
 * @param {HTMLElement} pane
 * @param {() => void} onSwitch
 */
function controlsOf({ data, layer }, map, pane, onSwitch) {
  const { name } = data.legend;
  const toggle = Object.assign(element("input", ""), { type: "checkbox", checked: true });
  toggle.onchange = () => {
    if (toggle.checked) map.addLayer(layer);
    else map.removeLayer(layer);
    onSwitch();
  };
  const slider = Object.assign(element("input", ""), { type: "range", min: "0", max: "1", step: "0.05" });
  slider.value = pane.style.opacity = String(data.opacity);
  slider.ariaLabel = `Opacity of ${name}`;
  slider.oninput = () => {
    pane.style.opacity = slider.value;
  };
  const zoom = Object.assign(element("button", "", "Zoom"), { ariaLabel: `Zoom to ${name}` });
  zoom.onclick = () => map.fitBounds(corners(data.bounds));
  const [heading, note] = [element("label", "", toggle, name), element("p", "faint", data.note)];
  const parts = [heading, element("div", "controls", slider, zoom), legendOf(data.legend), note, methodsOf(data)];
  return element("section", "layer", ...parts);
}
