export interface Embedder {
  /** Changes with anything that changes the vectors. */
  id: string;
  /** How many texts to hand over at once. */
  batchSize: number;
  documents(texts: string[]): Promise<Float32Array[]>;
  /** Undefined if the model cannot read the query's script. */
  query(text: string): Promise<Float32Array | undefined>;
}

/** How likely each text is to answer the query, from 0 to 1. Undefined if the model cannot read their script. */
export type Reranker = (query: string, texts: string[]) => Promise<number[] | undefined>;

/** What differs between a local model and an endpoint. */
export interface Encoder {
  batchSize: number;
  encode(texts: string[]): Promise<Float32Array[]>;
  canRead?(text: string): Promise<boolean>;
}
