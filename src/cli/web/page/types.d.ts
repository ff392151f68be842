// What the server sends. The Rust files beside this folder make each of these.

export type Shape = { fill: [number, number, number]; x: number; y: number } & (
  | { shape: "rect"; width: number; height: number }
  | { shape: "circle"; radius: number }
  | { shape: "label"; text: string }
);
export type Scene = { width: number; height: number; shapes: Shape[]; depicted: (number | null)[] };
export type Row = { item: number; cells: [string, string][] };
export type Rows = { found: number; rows: Row[] };
export type Message = { mine: boolean; text: string; unused: string[] };

export type Result = {
  success: boolean | null;
  picked: number | null;
  chosen: number[];
  rows: Row[];
  engine_knew: boolean;
  engine_chose: boolean;
};

export type Game = {
  id: number;
  stage: "talking" | "picking" | "over";
  instructions: string | null;
  target: number | null;
  picks: number;
  can_pick: boolean;
  messages: Message[];
  silent: boolean;
  options: string[];
  scene?: Scene;
  table?: { size: number; target: Row | null };
  role?: string | null;
  policy?: string | null;
  result?: Result;
};

export type Play = {
  roles: { engine: string; person: string | null }[];
  policies: string[];
  score: [number, number];
  watched: boolean;
  edition: number;
  problem: string | null;
};

export type Study = {
  participant: string | null;
  round: number;
  rounds: number;
  unfinished: string | null;
  longest_comment: number;
};

export type View = { domain: string; game: Game | null; play?: Play; study?: Study };

export type Inspection = {
  seed: string;
  scene: Scene | null;
  has_own_view: boolean;
  belief: { p: number; row: Row }[];
  commitments: [string, string][];
  values: { learned: boolean; rows: [string, number][] } | null;
  graph: string;
  moves: { id: number; by: string; form: string; to: number; relation: string }[];
};

/** Sends a request that changes the game, and shows the outcome. It says whether that worked. */
export type Act = (request: object) => Promise<boolean>;
