import { access } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';

/** Imports a user's JavaScript or TypeScript module. */
export async function importFile(file: string): Promise<unknown> {
  await access(file);
  const url = pathToFileURL(file).href;
  if (!/\.[cm]?tsx?$/.test(file)) return import(url);
  const { tsImport } = await import('tsx/esm/api');
  return tsImport(url, import.meta.url);
}
