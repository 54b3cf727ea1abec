import { access } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';

let hooked: Promise<void> | undefined;

/** Each registration adds a loader that every later import goes through. */
async function hookTypeScript(): Promise<void> {
  (await import('tsx/esm/api')).register();
  (await import('tsx/cjs/api')).register();
}

/**
 * Imports a user's JavaScript or TypeScript module. A TypeScript one gets copies of its own of the packages that it
 * imports, unless it `shares` those of this process, which takes TypeScript hooks for the whole process.
 */
export async function importFile(file: string, { shares = false } = {}): Promise<unknown> {
  await access(file);
  const url = pathToFileURL(file).href;
  if (!/\.[cm]?tsx?$/.test(file)) return import(url);
  if (!shares) return (await import('tsx/esm/api')).tsImport(url, import.meta.url);
  await (hooked ??= hookTypeScript());
  return import(url);
}
