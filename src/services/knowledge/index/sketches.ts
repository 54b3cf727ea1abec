import type { IndexSnapshot } from '../../../infra/store/knowledge/snapshot.ts';
import type { BlockRow } from '../../../infra/store/knowledge/tables.ts';
import { BLOCK_SIZE } from './postings.ts';
import { best } from './ranking.ts';

/** How many passages go on to have their whole vectors compared. */
const SHORTLIST = 600;

type Block = Pick<BlockRow, 'block' | 'revision'>;

interface Held {
  version: string;
  ids: number[];
  /** Each passage's sketch, one after another. */
  words: Int32Array;
}

function signsOf(vector: Float32Array): Int32Array {
  const words = new Int32Array(Math.ceil(vector.length / 32));
  vector.forEach((value, index) => (words[index >> 5]! |= Number(value > 0) << (index & 31)));
  return words;
}

function bitCount(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** A vector's signs, one bit each. Vectors that point the same way agree in most of them. */
export function sketchOf(vector: Float32Array): string {
  return Buffer.from(signsOf(vector).buffer).toString('base64');
}

/** The store's sketches, kept in memory at a thirty-second of the vectors' size. A block is read again once it changes. */
export class Sketches {
  readonly #held = new Map<number, Held>();

  /** The passages, of those that `mask` lets through, whose sketches are most like the vector's. */
  async shortlist(
    snapshot: IndexSnapshot,
    blocks: Block[],
    { model, vector }: { model: string; vector: Float32Array },
    mask?: Uint8Array,
  ): Promise<number[]> {
    const wanted = signsOf(vector);
    const agreement = new Float32Array(blocks.length * BLOCK_SIZE);
    for (const block of blocks) compare(await this.#read(snapshot, block, model, wanted.length), wanted, agreement);
    return [...best(agreement, mask, SHORTLIST).keys()];
  }

  async #read(snapshot: IndexSnapshot, { block, revision }: Block, model: string, width: number): Promise<Held> {
    const version = `${revision} ${model}`;
    const kept = this.#held.get(block);
    if (kept?.version === version) return kept;
    const rows = await snapshot.sketches(model, block * BLOCK_SIZE, (block + 1) * BLOCK_SIZE);
    const held = { version, ids: rows.map(({ id }) => id), words: new Int32Array(rows.length * width) };
    const bytes = Buffer.from(held.words.buffer);
    rows.forEach(({ bits }, at) => bytes.write(bits, at * width * 4, 'base64'));
    this.#held.set(block, held);
    return held;
  }
}

function compare({ ids, words }: Held, wanted: Int32Array, agreement: Float32Array): void {
  const width = wanted.length;
  for (let at = 0; at < ids.length; at++) {
    let differing = 0;
    for (let word = 0; word < width; word++) differing += bitCount(words[at * width + word]! ^ wanted[word]!);
    agreement[ids[at]!] = 32 * width - differing;
  }
}
