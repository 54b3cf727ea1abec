import { parse as parseYaml } from 'yaml';
import { messageOf } from '../../../lib/errors.ts';
import { isObject, type JsonObject, parseJson } from '../../../lib/json.ts';
import { decodeText } from '../../../lib/utf8.ts';

/** Reads a file's documents, which are validated later. The id and the title default to the file's. */
type Reader = (bytes: Buffer) => JsonObject[] | Promise<JsonObject[]>;

const FRONT_MATTER = /^\s*---[ \t]*\n([^]*?)\n(?:---|\.\.\.)[ \t]*(?:\n|$)/;
const OPENS_FRONT_MATTER = /^\s*---\s+[^\s:]+:/;

const textOf = (bytes: Buffer): string => decodeText(bytes, 'It').replace(/\r\n?/g, '\n');
const titleOf = (markdown: string): string | undefined =>
  /^# +(\S.{0,299})/m.exec(markdown.slice(0, 2000))?.[1]?.trim();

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

/** Front matter that cannot be read is an error, since without its `task_type` a document is open to every task. */
const markdown: Reader = (bytes) => {
  const whole = textOf(bytes);
  const [head = '', yaml = ''] = FRONT_MATTER.exec(whole) ?? [];
  if (!head && OPENS_FRONT_MATTER.test(whole)) throw new Error('Its front matter has no closing ---.');
  let fields: unknown;
  try {
    fields = parseYaml(yaml, { logLevel: 'error' });
  } catch (error) {
    throw new Error(`Its front matter is not valid YAML: ${messageOf(error).split(/:?\n/)[0]}`, { cause: error });
  }
  // Two horizontal rules with prose between them are not front matter.
  const text = isObject(fields) ? whole.slice(head.length) : whole;
  return [withMetadata({ title: titleOf(text), ...(isObject(fields) && fields), text })];
};

const jsonLines: Reader = (bytes) =>
  textOf(bytes)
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

const fromHtml = async (html: string): Promise<JsonObject[]> => {
  const { title, text, metadata } = (await import('./html.ts')).readHtml(html);
  return [{ title: title ?? titleOf(text), text, metadata }];
};

const html: Reader = async (bytes) => {
  const { default: sniff } = await import('html-encoding-sniffer');
  return fromHtml(new TextDecoder(sniff(bytes, { defaultEncoding: 'UTF-8' }), { fatal: true }).decode(bytes));
};

const docx: Reader = async (buffer) => {
  const { default: mammoth } = await import('mammoth');
  const convertImage = mammoth.images.imgElement(() => Promise.resolve({ src: '' }));
  return fromHtml((await mammoth.convertToHtml({ buffer }, { convertImage, styleMap: ['p.Title => h1:fresh'] })).value);
};

const pdf: Reader = async (bytes) => [{ text: await (await import('./pdf.ts')).readPdf(bytes) }];

/** By extension. Each format's library loads when the first such file is read. */
export const READERS: Readonly<Record<string, Reader>> = {
  '.md': markdown,
  '.markdown': markdown,
  '.txt': markdown,
  '.html': html,
  '.htm': html,
  '.pdf': pdf,
  '.docx': docx,
  '.jsonl': jsonLines,
  '.ndjson': jsonLines,
};
