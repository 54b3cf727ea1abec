import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { ROOT } from '../support/taskward.ts';

const read = (file) => readFileSync(join(ROOT, file), 'utf8');

test('each entry point exports exactly what the library page lists for it', async () => {
  const rows = [...read('docs/library.md').matchAll(/^\| `(taskward[^`]*)` +\|([^|]*)\|/gm)];
  const documented = Object.fromEntries(rows.map(([, entry, names]) => [entry, names.match(/\w+/g).sort()]));

  const exported = {};
  for (const [path, file] of Object.entries<string>(JSON.parse(read('package.json')).exports)) {
    if (!file.endsWith('.js')) continue;
    const module = await import(pathToFileURL(join(ROOT, file)).href);
    exported[`taskward${path.slice(1)}`] = Object.keys(module).sort();
  }

  expect(exported).toEqual(documented);
});
