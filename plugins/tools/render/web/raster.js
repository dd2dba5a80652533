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
 * The first of the nodes that a place between them is interpolated from, and their weights by Lagrange.
 * @param {number} at in patches
 * @param {number} patches
 * @param {number} count
 * @returns {[number, number[]]}
 */
function weightsAt(at, patches, count) {
  const first = Math.max(0, Math.min(Math.floor(at) + 1 - count / 2, patches + 1 - count));
  const nodes = Array.from({ length: count }, (_, node) => node);
  /** @param {number} own */
  const weight = (own) =>
    nodes.reduce((all, node) => (node === own ? all : (all * (at - first - node)) / (own - node)), 1);
  return [first, nodes.map(weight)];
}

/**
 * The indices of the cells under a lattice of places, row by row, with -1 for none.
 * Cubic weights leave no error that a click could find. Beside a node that lies nowhere, linear ones must do.
 * @param {RasterData} data
 * @param {Float64Array} nodes
 * @param {number | null} period
 * @returns {(xs: number[], ys: number[]) => number[]}
 */
function cellFinder({ bounds: [west, south, east, north], patches, size, fullSize, turn }, nodes, period) {
  /** @param {number} share */
  const along = (share) =>
    share >= 0 && share < 1 ? [4, 2].map((count) => weightsAt(share * patches, patches, count)) : null;
  /** @type {(across: [number, number[]], down: [number, number[]]) => number} */
  const cellAt = ([left, columns], [top, rows]) => {
    const first = 2 * (top * (patches + 1) + left);
    let [column, row] = [0, 0];
    for (let down = 0; down < rows.length; down++) {
      for (let across = 0; across < columns.length; across++) {
        const node = first + 2 * (down * (patches + 1) + across);
        const weight = rows[down] * columns[across];
        column += weight * (nodes[node] - (turn ? turn[0] * Math.round((nodes[node] - nodes[first]) / turn[0]) : 0));
        row += weight * nodes[node + 1];
      }
    }
    if (turn) column -= turn[0] * Math.floor((column - turn[1]) / turn[0]);
    if (Number.isNaN(column + row)) return Number.NaN;
    if (!(column >= 0 && row >= 0 && column < fullSize[0] && row < fullSize[1])) return -1;
    return Math.floor((row * size[1]) / fullSize[1]) * size[0] + Math.floor((column * size[0]) / fullSize[0]);
  };
  return (xs, ys) => {
    const columns = xs.map((x) => along((period ? L.Util.wrapNum(x - west, [0, period]) : x - west) / (east - west)));
    return ys.flatMap((y) => {
      const down = along((north - y) / (north - south));
      return columns.map((across) => {
        if (!across || !down) return -1;
        const cubic = cellAt(across[0], down[0]);
        const cell = Number.isNaN(cubic) ? cellAt(across[1], down[1]) : cubic;
        return cell >= 0 ? cell : -1;
      });
    });
  };
}

/**
 * @param {RasterData} data
 * @param {L.Map} map
 * @param {string} pane
 * @param {number | null} period
 * @returns {Promise<Shown>}
 */
async function showRaster(data, map, pane, period) {
  const colors = new Uint32Array(await unshuffle(data.colors, 4));
  const cellsAt = cellFinder(data, new Float64Array(await unshuffle(data.nodes, 8)), period);
  const buffers = await Promise.all(data.values.map((band) => unshuffle(band, data.isWide ? 8 : 4)));
  const bands = buffers.map((buffer) => (data.isWide ? new Float64Array(buffer) : new Float32Array(buffer)));

  /** @param {L.Coords} tile */
  const createTile = (tile) => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 256, height: 256 });
    const image = new ImageData(256, 256);
    const pixels = new Uint32Array(image.data.buffer);
    const [from, to] = [0, 1].map((step) => map.unproject([256 * (tile.x + step), 256 * (tile.y + step)], tile.z));
    /** @type {(start: number, end: number) => number[]} */
    const middles = (start, end) => Array.from({ length: 256 }, (_, at) => start + ((at + 0.5) / 256) * (end - start));
    cellsAt(middles(from.lng, to.lng), middles(from.lat, to.lat)).forEach((cell, pixel) => {
      if (cell >= 0) pixels[pixel] = colors[cell];
    });
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    return canvas;
  };
  const [[west, south, east, north], more] = [data.bounds, 2 * (period ?? 0)];
  const bounds = corners([west - more, south, east + more, north]);
  const layer = Object.assign(new L.GridLayer({ pane, bounds }), { createTile });

  /** @type {Shown["read"]} */
  const read = (place) => {
    const [[cell], { legend }] = [cellsAt([place.lng], [place.lat]), data];
    if (cell < 0) return [];
    /** @type {(values: Float32Array | Float64Array, band: number) => [string, Cell]} */
    const describe = (values, band) => {
      const name = bands.length > 1 ? `band ${legend.bands?.[band]}` : (legend.quantity ?? "value");
      const value = data.isWide ? values[cell] : shortest(values[cell]);
      const entry = legend.style === "classes" && legend.legend.find((own) => own.value === value);
      if (Number.isNaN(value)) return [name, "nodata"];
      if (entry && entry.label !== String(value)) return [name, `${entry.label} (${value})`];
      return [name, `${value} ${legend.unit ?? ""}`.trim()];
    };
    return [bands.map(describe)];
  };
  return { data, layer, read, labels: [] };
}
