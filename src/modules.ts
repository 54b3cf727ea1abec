import { access } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';

/**
 * Imports a user's JavaScript or TypeScript module. A TypeScript one gets copies of its own of the packages that it
 * imports, unless it `shares` those of this process, which takes TypeScript hooks for the whole process.
 */
export async function importFile(file: string, { shares = false } = {}): Promise<unknown> {
  await access(file);
  const url = pathToFileURL(file).href;
  if (!/\.[cm]?tsx?$/.test(file)) return import(url);
  const { register, tsImport } = await import('tsx/esm/api');
  if (!shares) return tsImport(url, import.meta.url);
  register();
  (await import('tsx/cjs/api')).register();
  return import(url);
}
