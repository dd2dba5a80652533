// A raster, drawn tile by tile from its own cells.

/** @param {Packed} packed */
async function inflate(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

/**
 * Puts each item's bytes back together.
 * @param {Packed} packed
 * @param {number} width
 */
async function unshuffle(packed, width) {
  const planes = new Uint8Array(await inflate(packed));
  const [count, items] = [planes.length / width, new Uint8Array(planes.length)];
  for (let byte = 0; byte < width; byte++) {
    for (let item = 0; item < count; item++) items[item * width + byte] = planes[byte * count + item];
  }
  return items.buffer;
}

/**
 * The shortest number that is stored as this one in 32 bits.
 * @param {number} value
 */
function shortest(value) {
  const spellings = [6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits)));
  return spellings.find((spelling) => Math.fround(spelling) === value) ?? value;
}

/**
 * From a place on the map to the index of its cell, or -1.
 * @param {RasterData} data
 * @param {Float32Array} nodes
 * @returns {(x: number, y: number) => number}
 */
function cellFinder({ bounds: [west, south, east, north], patches, size, fullSize, turn }, nodes) {
  return (x, y) => {
    const across = ((x - west) / (east - west)) * patches;
    const down = ((north - y) / (north - south)) * patches;
    if (!(across >= 0 && down >= 0 && across < patches && down < patches)) return -1;
    const first = 2 * (Math.floor(down) * (patches + 1) + Math.floor(across));
    let [column, row] = [0, 0];
    for (let corner = 0; corner < 4; corner++) {
      const node = first + 2 * (corner & 1) + (corner & 2) * (patches + 1);
      const weight = (corner & 1 ? across % 1 : 1 - (across % 1)) * (corner & 2 ? down % 1 : 1 - (down % 1));
      column += weight * (nodes[node] - (turn ? turn[0] * Math.round((nodes[node] - nodes[first]) / turn[0]) : 0));
      row += weight * nodes[node + 1];
    }
    if (turn) column -= turn[0] * Math.floor((column - turn[1]) / turn[0]);
    if (!(column >= 0 && row >= 0 && column < fullSize[0] && row < fullSize[1])) return -1;
    return Math.floor((row * size[1]) / fullSize[1]) * size[0] + Math.floor((column * size[0]) / fullSize[0]);
  };
}

/**
 * @param {RasterData} data
 * @param {L.Map} map
 * @param {string} pane
 * @returns {Promise<Shown>}
 */
async function showRaster(data, map, pane) {
  const colors = new Uint32Array(await unshuffle(data.colors, 4));
  const cellAt = cellFinder(data, new Float32Array(await unshuffle(data.nodes, 4)));
  const buffers = await Promise.all(data.values.map((band) => unshuffle(band, data.isWide ? 8 : 4)));
  const bands = buffers.map((buffer) => (data.isWide ? new Float64Array(buffer) : new Float32Array(buffer)));

  /** @param {L.Coords} tile */
  const createTile = (tile) => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 256, height: 256 });
    const image = new ImageData(256, 256);
    const pixels = new Uint32Array(image.data.buffer);
    const [from, to] = [0, 1].map((step) => map.unproject([256 * (tile.x + step), 256 * (tile.y + step)], tile.z));
    for (let pixel = 0; pixel < pixels.length; pixel++) {
      const x = from.lng + (((pixel & 255) + 0.5) / 256) * (to.lng - from.lng);
      const cell = cellAt(x, from.lat + (((pixel >> 8) + 0.5) / 256) * (to.lat - from.lat));
      if (cell >= 0) pixels[pixel] = colors[cell];
    }
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    return canvas;
  };
  const layer = Object.assign(new L.GridLayer({ pane, bounds: corners(data.bounds) }), { createTile });

  /** @type {Shown["read"]} */
  const read = (place) => {
    const [cell, { legend }] = [cellAt(place.lng, place.lat), data];
    if (cell < 0) return [];
    /** @type {(values: Float32Array | Float64Array, band: number) => [string, Cell]} */
    const describe = (values, band) => {
      const name = bands.length > 1 ? `band ${legend.bands?.[band]}` : (legend.quantity ?? "value");
      const value = data.isWide ? values[cell] : shortest(values[cell]);
      const entry = legend.style === "classes" && legend.legend.find((own) => own.value === value);
      if (Number.isNaN(value)) return [name, "nodata"];
      return [name, entry ? entry.label : `${value} ${legend.unit ?? ""}`.trim()];
    };
    return [bands.map(describe)];
  };
  return { data, layer, read };
}
