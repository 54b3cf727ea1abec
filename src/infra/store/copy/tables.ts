import type { Tables } from '../tables.ts';

/** Every table, and whether a copy of the store takes its rows along. */
export const TABLES = {
  events: true,
  heads: true,
  journals: true,
  claims: true,
  unsettled: true,
  approvals: true,
  deliveries: true,
  memories: true,
  summaries: true,
  contracts: true,
  runs: true,
  checkpoints: true,
  checkpoint_writes: true,
  tallies: true,
  settings: true,
  sign_outs: true,
  knowledge_revisions: true,
  knowledge_documents: true,
  knowledge_passages: true,
  knowledge_postings: true,
  knowledge_blocks: true,
  knowledge_sketches: true,
  knowledge_vectors: true,
  knowledge_files: true,
  // No process of the original is alive for the copy.
  processes: false,
  // A link that works once must not come back with a backup.
  sign_ins: false,
} satisfies Record<keyof Tables, boolean>;

export const COPIED = (Object.keys(TABLES) as (keyof Tables)[]).filter((table) => TABLES[table]);

/** The setting that a store has from the start of a copy into it until the end. */
export const UNFINISHED = 'copy_unfinished';
