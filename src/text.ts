import { readFile } from 'node:fs/promises';

/** Reads a UTF-8 file, with or without a BOM. Any other encoding is an error rather than garbled text. */
export async function readText(file: string): Promise<string> {
  const bytes = await readFile(file);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${file} is not UTF-8 text. Save it as UTF-8.`);
  }
}
