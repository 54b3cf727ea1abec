import { parse as parseYaml } from 'yaml';
import { messageOf } from '../../errors.ts';
import { isObject, type JsonObject, parseJson } from '../../json.ts';
import { decodeText } from '../../text.ts';

/** A file's documents, as yet unchecked. The id and the title default to the file's. */
type Reader = (bytes: Buffer) => JsonObject[] | Promise<JsonObject[]>;

interface Element {
  nodeName: string;
  textContent: string;
  getAttribute(name: string): string | null;
}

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
  // Two rules with prose between them are not front matter.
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

async function fromHtml(html: string): Promise<JsonObject[]> {
  const [{ default: Turndown }, { tables }] = await Promise.all([
    import('turndown'),
    import('@joplin/turndown-plugin-gfm'),
  ]);
  const converter = new Turndown({ headingStyle: 'atx', codeBlockStyle: 'fenced', bulletListMarker: '-' }).use(tables);
  const found: JsonObject = {};
  const metadata: JsonObject = {};
  // The text is for a model and is never rendered, so `order_id` needs no backslash.
  converter.escape = (text) => text;
  const note = (node: Element): string => {
    const name = node.getAttribute('name');
    if (node.nodeName === 'TITLE') found.title ??= node.textContent.trim() || undefined;
    if (node.nodeName === 'META' && name && name !== 'viewport') metadata[name] = node.getAttribute('content');
    return node.nodeName === 'IMG' ? (node.getAttribute('alt') ?? '') : '';
  };
  converter.addRule('unread', {
    filter: ['title', 'meta', 'img', 'script', 'style', 'nav'],
    replacement: (_, node) => note(node as Element),
  });
  const text = converter.turndown(html);
  return [{ title: found.title ?? titleOf(text), text, metadata }];
}

const html: Reader = async (bytes) => {
  const { default: sniff } = await import('html-encoding-sniffer');
  return fromHtml(new TextDecoder(sniff(bytes, { defaultEncoding: 'UTF-8' }), { fatal: true }).decode(bytes));
};

const docx: Reader = async (buffer) => {
  const { default: mammoth } = await import('mammoth');
  const convertImage = mammoth.images.imgElement(() => Promise.resolve({ src: '' }));
  return fromHtml((await mammoth.convertToHtml({ buffer }, { convertImage, styleMap: ['p.Title => h1:fresh'] })).value);
};

const pdf: Reader = async (bytes) => {
  const { extractText, getDocumentProxy } = await import('unpdf');
  const file = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 });
  try {
    const text = (await extractText(file)).text.join('\n\n').replaceAll('\0', '').toWellFormed();
    if (!text.trim()) throw new Error('It holds no text. If it is a scan, run OCR on it first.');
    return [{ text }];
  } finally {
    await file.loadingTask.destroy();
  }
};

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
