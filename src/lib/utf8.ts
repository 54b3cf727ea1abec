import { readFile } from 'node:fs/promises';

/** UTF-8, with or without a BOM. Any other encoding is an error rather than garbled text. */
export function decodeText(bytes: Uint8Array, source: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${source} is not UTF-8 text. Save it as UTF-8.`);
  }
}

export async function readText(file: string): Promise<string> {
  return decodeText(await readFile(file), file);
}
