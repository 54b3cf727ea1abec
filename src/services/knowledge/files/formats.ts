// Node 20's own decoder reads windows-1252 as Latin-1, which loses the euro sign and curly quotes.
import { TextDecoder } from '@exodus/bytes/encoding.js';
import { messageOf } from '../../../lib/errors.ts';
import { isObject, type JsonObject, parseJson } from '../../../lib/json.ts';
import { decodeText } from '../../../lib/text-files.ts';
import { splitAtHeadings } from '../markdown-headings.ts';
import { splitFrontMatter } from './front-matter.ts';
import type { Reading } from './types.ts';

/** Reads a file's documents, which are validated later. The id and the title default to the file's. */
type Reader = (bytes: Buffer, encoding?: string) => JsonObject[] | Promise<JsonObject[]>;

const MAX_GAPS = 10;
const ENCODING_FIX =
  "Save it as UTF-8, or name its encoding, such as windows-1252 or gbk, in its path's `encoding` or with --encoding.";

function decode(bytes: Uint8Array, encoding = 'utf-8'): string {
  const unmarked = new TextDecoder(encoding, { fatal: true });
  return decodeText(bytes, 'It', { unmarked, fix: ENCODING_FIX }).replace(/\r\n?/g, '\n');
}

function titleOf(markdown: string): string | undefined {
  const first = splitAtHeadings(markdown.slice(0, 2000)).find(({ heading }) => heading?.level === 1);
  return first?.heading?.name.slice(0, 300).trim().toWellFormed();
}

/** Fields beside `id`, `title` and `text` are metadata, as are those under `metadata`. */
function withMetadata({ id, title, text, metadata = {}, ...rest }: JsonObject): JsonObject {
  const asText = (value: unknown): unknown => (['number', 'bigint'].includes(typeof value) ? String(value) : value);
  return {
    id: asText(id),
    title: asText(title),
    text,
    metadata: isObject(metadata) ? { ...rest, ...metadata } : metadata,
  };
}

const markdown: Reader = (bytes, encoding) => {
  const { fields, text } = splitFrontMatter(decode(bytes, encoding));
  return [withMetadata({ title: titleOf(text), ...fields, text })];
};

const jsonLines: Reader = (bytes, encoding) =>
  decode(bytes, encoding)
    .split('\n')
    .flatMap((line, index) => {
      if (!line.trim()) return [];
      try {
        const fields = parseJson(line);
        if (!isObject(fields)) throw new Error('expected an object.');
        return { ...withMetadata(fields), line: index + 1 };
      } catch (error) {
        throw new Error(`Line ${index + 1} is not a JSON document: ${messageOf(error)}`, { cause: error });
      }
    });

/** A file that was read in part says so in its metadata, which goes wherever its passages do. */
function asDocument({ text, title, metadata, notRead = [] }: Reading): JsonObject[] {
  const listed = notRead.length > MAX_GAPS ? [...notRead.slice(0, MAX_GAPS), 'More is missing.'] : notRead;
  if (!text.trim()) throw new Error(listed.join(' ') || 'It holds no text. If it is a scan, run OCR on it first.');
  return [{ title, text, metadata: { ...metadata, ...(listed.length > 0 && { not_read: listed }) } }];
}

const titled = (reading: Reading): Reading => ({ ...reading, title: reading.title ?? titleOf(reading.text) });

const html: Reader = async (bytes, encoding = 'utf-8') => {
  const [{ default: sniff }, { readHtml }] = await Promise.all([
    import('html-encoding-sniffer'),
    import('./html/html.ts'),
  ]);
  return asDocument(titled(readHtml(decode(bytes, sniff(bytes, { defaultEncoding: encoding })))));
};

const csv: Reader = async (bytes, encoding) => [{ text: (await import('./csv.ts')).readCsv(decode(bytes, encoding)) }];
const docx: Reader = async (bytes) => asDocument(titled(await (await import('./office/word.ts')).readWord(bytes)));
const xlsx: Reader = async (bytes) => asDocument(await (await import('./office/excel.ts')).readExcel(bytes));
const pdf: Reader = async (bytes) => asDocument(await (await import('./pdf/pdf.ts')).readPdf(bytes));

/** By extension. Each format's library loads when the first such file is read. */
export const READERS: Readonly<Record<string, Reader>> = {
  '.md': markdown,
  '.markdown': markdown,
  '.txt': markdown,
  '.html': html,
  '.htm': html,
  '.pdf': pdf,
  '.docx': docx,
  '.xlsx': xlsx,
  '.xlsm': xlsx,
  '.csv': csv,
  '.tsv': csv,
  '.jsonl': jsonLines,
  '.ndjson': jsonLines,
};
