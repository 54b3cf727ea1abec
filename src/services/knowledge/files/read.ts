import { hash } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { basename, extname } from 'node:path';
import type { KnowledgePath } from '../../../config/knowledge.ts';
import { entry } from '../../../config/load.ts';
import { type Document, document } from '../../../lib/contracts/knowledge.ts';
import { issuesOf, readableErrors } from '../../../lib/zod-parsing.ts';
import { READERS } from './formats.ts';

const MAX_FILE_MB = 256;
/** Raise this when a reader changes what it makes of a file, so that every file is read again. */
const READERS_VERSION = 4;

export interface FileContents {
  digest: string;
  /** Absent if the file's digest is the one that was already known. */
  documents?: Document[];
}

/** Reads a file as documents, or throws an error that says why it cannot. `name` is its documents' default id. */
export async function readDocuments(
  { path: file, encoding }: KnowledgePath,
  name: string,
  knownDigest?: string,
): Promise<FileContents> {
  const extension = extname(file);
  const reader = entry(READERS, extension.toLowerCase());
  if (!reader) throw new Error(`Its format is not one of ${Object.keys(READERS).join(' ')}`);
  const stats = await stat(file);
  if (!stats.isFile()) throw new Error('It is not a regular file.');
  if (stats.size > MAX_FILE_MB * 2 ** 20) throw new Error(`It is larger than ${MAX_FILE_MB} MB. Split it.`);
  const bytes = await readFile(file);
  const digest = [READERS_VERSION, encoding, hash('sha256', bytes)].join(' ');
  if (digest === knownDigest) return { digest };

  const ids = new Set<string>();
  const documents = (await reader(bytes, encoding)).map(({ line, ...fields }) => {
    const where = typeof line === 'number' ? `Line ${line}: ` : '';
    fields.id ??= typeof line === 'number' ? `${name}#${line}` : name;
    fields.title ??= where ? '' : basename(file, extension);
    const { data, error } = document.safeParse(fields, { error: readableErrors });
    if (error) {
      const issues = issuesOf(error).map(({ path, message }) => `${path.join('.')}: ${message}`);
      throw new Error(where + issues.join('; '));
    }
    if (ids.size === ids.add(data.id).size) throw new Error(`${where}the id ${data.id} is used twice.`);
    return data;
  });
  return { digest, documents: documents.filter(({ text }) => text.trim()) };
}
