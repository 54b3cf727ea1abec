import type { IndexSnapshot } from '../../../infra/store/knowledge/snapshot.ts';
import type { BlockRow } from '../../../infra/store/knowledge/tables.ts';
import { BLOCK_SIZE } from './postings.ts';
import { best } from './ranking.ts';

/** How many passages go on to have their whole vectors compared. */
const SHORTLIST = 600;

type Block = Pick<BlockRow, 'block' | 'revision'>;

interface CachedBlock {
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

/** A sketch is a vector under binary quantisation: one bit for each sign. Similar vectors agree in most bits. */
export function sketchOf(vector: Float32Array): string {
  return Buffer.from(signsOf(vector).buffer).toString('base64');
}

/** The store's sketches, kept in memory at a thirty-second of the vectors' size. A block is read again once it changes. */
export class Sketches {
  readonly #cache = new Map<number, CachedBlock>();

  /** The passages that `mask` lets through whose sketches are nearest to the vector's, by Hamming distance. */
  async shortlist(
    snapshot: IndexSnapshot,
    blocks: Block[],
    { model, vector }: { model: string; vector: Float32Array },
    mask?: Uint8Array,
  ): Promise<number[]> {
    const querySigns = signsOf(vector);
    const agreement = new Float32Array(blocks.length * BLOCK_SIZE);
    for (const block of blocks)
      compare(await this.#read(snapshot, block, model, querySigns.length), querySigns, agreement);
    return [...best(agreement, mask, SHORTLIST).keys()];
  }

  async #read(snapshot: IndexSnapshot, { block, revision }: Block, model: string, width: number): Promise<CachedBlock> {
    const version = `${revision} ${model}`;
    const cached = this.#cache.get(block);
    if (cached?.version === version) return cached;
    const rows = await snapshot.sketches(model, block * BLOCK_SIZE, (block + 1) * BLOCK_SIZE);
    const loaded = { version, ids: rows.map(({ id }) => id), words: new Int32Array(rows.length * width) };
    const bytes = Buffer.from(loaded.words.buffer);
    rows.forEach(({ bits }, at) => bytes.write(bits, at * width * 4, 'base64'));
    this.#cache.set(block, loaded);
    return loaded;
  }
}

function compare({ ids, words }: CachedBlock, querySigns: Int32Array, agreement: Float32Array): void {
  const width = querySigns.length;
  for (let at = 0; at < ids.length; at++) {
    let differing = 0;
    for (let word = 0; word < width; word++) differing += bitCount(words[at * width + word]! ^ querySigns[word]!);
    agreement[ids[at]!] = 32 * width - differing;
  }
}
