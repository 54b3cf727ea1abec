import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';

interface Decoding {
  /** For text with no byte order mark. It must be `fatal`. */
  unmarked?: { encoding: string; decode(bytes: Uint8Array): string };
  /** What to do about text that cannot be decoded. */
  fix?: string;
}

/**
 * UTF-8, or UTF-16 with a byte order mark, which is how Windows PowerShell writes a file. No encoding is guessed, so any
 * other is an error rather than garbled text.
 */
export function decodeText(
  bytes: Uint8Array,
  source: string,
  { unmarked, fix = 'Save it as UTF-8.' }: Decoding = {},
): string {
  const marked = getBOMEncoding(bytes);
  const decoder = (!marked && unmarked) || new TextDecoder(marked ?? 'utf-8', { fatal: true });
  let text;
  try {
    text = decoder.decode(bytes);
  } catch {
    throw new Error(`${source} is not ${decoder.encoding.toUpperCase()} text. ${fix}`);
  }
  if (text.includes('\0'))
    throw new Error(`${source} holds NUL characters, as UTF-16 with no byte order mark does. ${fix}`);
  return text;
}

export async function readText(file: string): Promise<string> {
  return decodeText(await readFile(file), file);
}

export function readTextSync(file: string): string {
  return decodeText(readFileSync(file), file);
}
