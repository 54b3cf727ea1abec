/**
 * The inverted index keeps one row for each term and each block of 4,096 passage ids. An entry is 16 bits: the
 * passage's place in the block, and how often it holds the term. So a search reads a few short rows for even the
 * commonest word, and a change rewrites only its own block.
 */
export const BLOCK_SIZE = 4096;
/** BM25 hardly tells higher counts apart. */
const MAX_COUNT = 15;

export const blockOf = (id: number): number => Math.floor(id / BLOCK_SIZE);
export const entryOf = (id: number, count: number): number => ((id % BLOCK_SIZE) << 4) | Math.min(count, MAX_COUNT);
export const idIn = (block: number, entry: number): number => block * BLOCK_SIZE + (entry >> 4);
export const countIn = (entry: number): number => entry & MAX_COUNT;

export function pack(values: ArrayLike<number>): string {
  // Most lists have an entry or two, and a small buffer comes from a pool.
  const bytes = Buffer.allocUnsafe(values.length * 2);
  for (let at = 0; at < values.length; at++) bytes.writeUInt16LE(values[at]!, at * 2);
  return bytes.toString('base64');
}

export function unpack(text: string): Uint16Array {
  // Node starts every small buffer at a multiple of 8.
  const { buffer, byteOffset, length } = Buffer.from(text, 'base64');
  return new Uint16Array(buffer, byteOffset, length / 2);
}

/** Every passage's length by its id, with `room` more ids after the last block. */
export function lengthsIn(blocks: { block: number; lengths: string }[], room = 0): Uint16Array {
  const all = new Uint16Array(((blocks.at(-1)?.block ?? -1) + 1 + Math.ceil(room / BLOCK_SIZE)) * BLOCK_SIZE);
  for (const { block, lengths } of blocks) all.set(unpack(lengths), block * BLOCK_SIZE);
  return all;
}
