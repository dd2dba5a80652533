// What `src/page/content.rs` packs. A `Packed` is Base64 of deflated bytes.

type Packed = string;
/** West, south, east and north in the map's CRS. */
type Box = [number, number, number, number];
type Cell = string | number | boolean | null;

interface Content {
  title: string;
  crs: string | null;
  isMercator: boolean;
  metresPerUnit: number | null;
  basemap: { template: string; credit: string; needs_referrer: boolean } | null;
  bounds: Box;
  notes: string[];
  layers: (RasterData | VectorData)[];
}

interface LayerData {
  source: string;
  bounds: Box;
  size: [number, number];
  opacity: number;
  note: string | null;
  legend: Legend;
  methods: { tool: string; output: string; choices: Choice[] }[];
}

interface Legend {
  name: string;
  style: string;
  quantity?: string;
  unit?: string;
  method?: string;
  symbol?: string;
  bands?: number[];
  legend: { label: string; color: string; value?: Cell }[];
}

interface Choice {
  domain: string;
  method: string;
  intent: string | null;
  rationale: string | null;
  tradeoffs: string | null;
  hazards: string[];
}

interface RasterData extends LayerData {
  kind: "raster";
  fullSize: [number, number];
  colors: Packed;
  values: Packed[];
  isWide: boolean;
  patches: number;
  /** The file's column and row at each corner of the patches, row by row. */
  nodes: Packed;
  /** The columns in a turn of longitude, and the one at which it begins. */
  turn: [number, number] | null;
}

interface VectorData extends LayerData {
  kind: "vector";
  fields: string[];
  areFilled: boolean;
  /** Colour, rings, lines, points, attributes, and a label with its place. */
  features: [string, number[][], number[][], number[], Cell[], [Cell, number[]] | null][];
}

/** A layer on the map. */
interface Shown {
  data: RasterData | VectorData;
  layer: L.Layer;
  /** The names and values of each thing at a place, within `reach` of it. */
  read(place: L.LatLng, reach: number): [string, Cell][][];
}
