// What `src/page/content.rs` packs. A `Packed` is Base64 of deflated bytes.

type Packed = string;
/** West, south, east and north in the map's CRS. */
type Box = [number, number, number, number];
type Cell = string | number | boolean | null;

/** The map, and then its layers from the lowest up. */
type Page = [Content, ...(RasterData | VectorData)[]];

interface Content {
  title: string;
  crs: string | null;
  isMercator: boolean;
  /** The width after which the map repeats. */
  period: number | null;
  metresPerUnit: number | null;
  basemap: { template: string; credit: string; needs_referrer: boolean } | null;
  bounds: Box;
  notes: string[];
}

interface LayerData {
  bounds: Box;
  size: [number, number];
  opacity: number;
  note: string | null;
  legend: Legend;
  methods: { hasHazards: boolean; blocks: Block[] };
}

interface Legend {
  name: string;
  title: string;
  circles?: { title: string; samples: { label: string; radius: number }[] };
  style: string;
  quantity?: string;
  unit?: string;
  method?: string;
  symbol?: string;
  bands?: number[];
  legend: { label: string; color: string; value?: Cell }[];
}

type Line = ["plain" | "strong" | "code", string][];
type Block =
  | { kind: "heading" | "listing"; content: string }
  | { kind: "paragraph" | "note"; content: Line }
  | { kind: "item"; content: [number | null, Line] };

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
  /** Colour, rings, lines, points, attributes, and then a place on it, with its label and its circle's radius there. */
  features: [string, number[][], number[][], number[], Cell[], number[] | null, Cell, number | null][];
}

/** A layer on the map. */
interface Shown {
  data: RasterData | VectorData;
  layer: L.Layer;
  labels: { text: string; place: L.LatLng; lift: number }[];
  /** The names and values of each thing at a place, within `reach` of it. */
  read(place: L.LatLng, reach: number): [string, Cell][][];
}
