import { posix } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import { type Entry, fromBufferPromise, type ZipFile } from 'yauzl';
import { messageOf } from '../../../../lib/errors.ts';
import { decodeText } from '../../../../lib/text-files.ts';
import { Budget } from '../limits.ts';
import { Element, parseXml } from './xml.ts';

const MAX_UNPACKED_MB = 64;
const MAX_ELEMENTS = 3_000_000;
/** How a compound file begins, which is what Office writes for a password and in its old formats. */
const COMPOUND_FILE = 'd0cf11e0';

export interface Relationship {
  id: string;
  /** The last word of its type, such as `styles`. */
  type: string;
  path: string;
}

function damaged(error: unknown): never {
  throw new Error(`It is damaged, or is not the zip archive that Office writes: ${messageOf(error)}`, { cause: error });
}

/** A Word or Excel file, which is a zip archive of XML parts. Only the parts that are asked for are unpacked. */
export class Archive {
  readonly #zip: ZipFile;
  readonly #entries: Map<string, Entry>;
  readonly #bytes = new Budget(MAX_UNPACKED_MB * 2 ** 20, `unpacks to more than ${MAX_UNPACKED_MB} MB of XML`);
  readonly #elements = new Budget(MAX_ELEMENTS, `has more than ${MAX_ELEMENTS.toLocaleString('en')} XML elements`);

  private constructor(zip: ZipFile, entries: Map<string, Entry>) {
    this.#zip = zip;
    this.#entries = entries;
  }

  static async open(bytes: Buffer): Promise<Archive> {
    if (bytes.length === 0) throw new Error('It is empty.');
    if (bytes.toString('hex', 0, 4) === COMPOUND_FILE)
      throw new Error('It has a password, or is in an old Office format. Save it as .docx or .xlsx, with no password.');
    try {
      const zip = await fromBufferPromise(bytes);
      const entries = new Map<string, Entry>();
      for await (const entry of zip.eachEntry()) entries.set(entry.fileName.toLowerCase(), entry);
      return new Archive(zip, entries);
    } catch (error) {
      damaged(error);
    }
  }

  /** The part that holds the document, whose root element must be called `name`. */
  async main(name: string): Promise<{ root: Element; related: Relationship[] }> {
    const path = (await this.relationships('')).find(({ type }) => type === 'officeDocument')?.path;
    const root = await this.part(path);
    if (!path || root.name !== name) throw new Error(`It is not the ${name} that its extension says.`);
    return { root, related: await this.relationships(path) };
  }

  /** A part's root element, which is empty if there is no path. */
  async part(path: string | undefined): Promise<Element> {
    if (path === undefined) return Element.NONE;
    const entry = this.#entries.get(path.toLowerCase()) ?? damaged(`${path} is missing.`);
    // yauzl stops as soon as an entry gives more than its stated size.
    this.#bytes.spend(entry.uncompressedSize);
    const bytes = await this.#zip.openReadStreamPromise(entry).then(buffer).catch(damaged);
    if (crc32(bytes) !== entry.crc32) damaged(`${path} fails its checksum.`);
    const xml = decodeText(bytes, `Its part ${path}`, { fix: 'Open it in Office and save it.' });
    return parseXml(xml, this.#elements, (error) => damaged(`${path}: ${error.message.split('\n')[0]}`));
  }

  async relationships(from: string): Promise<Relationship[]> {
    const folder = posix.dirname(from);
    const path = posix.join(folder, '_rels', `${posix.basename(from)}.rels`);
    if (!this.#entries.has(path.toLowerCase())) return [];
    return (await this.part(path)).children.map(({ attributes: { Id = '', Type = '', Target = '', TargetMode } }) => ({
      id: Id,
      type: posix.basename(Type),
      path: TargetMode === 'External' ? Target : posix.resolve('/', folder, Target).slice(1),
    }));
  }
}

export const pathOf = (related: Relationship[], type: string): string | undefined =>
  related.find((each) => each.type === type)?.path;
