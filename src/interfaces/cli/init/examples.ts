import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { PACKAGE } from '../../../lib/runtime.ts';
import { didYouMean } from '../../../lib/suggest.ts';

const EXAMPLES = ['returns', 'work-order', 'weekly-report'];
const IMPORTED = /(?:from|import) '((?:@[\w-]+\/)?[\w-]+)[/']/g;

function installed(name: string, from: string): string | undefined {
  const folders = createRequire(join(from, 'package.json')).resolve.paths(name) ?? [];
  return folders.map((folder) => join(folder, name)).find((folder) => existsSync(folder));
}

/** Links in the packages that a folder cannot reach, as `npm link` would, so that it runs with nothing installed. */
function link(names: Iterable<string>, dir: string): void {
  for (const name of names) {
    const [own, wanted] = [name === 'taskward' ? PACKAGE : installed(name, PACKAGE), join(dir, 'node_modules', name)];
    if (!own || installed(name, dir)) continue;
    mkdirSync(dirname(wanted), { recursive: true });
    symlinkSync(realpathSync(own), wanted, 'junction');
  }
}

/** Copies an example into `dir`, or nothing at all if that would replace a file. */
export function copyExample(name: string, dir: string): void {
  if (!EXAMPLES.includes(name))
    throw new Error(`There is no example "${name}".${didYouMean(name, EXAMPLES)} Choose from: ${EXAMPLES.join(', ')}.`);
  const source = join(PACKAGE, 'examples', name);
  const files = readdirSync(source, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name).slice(source.length + 1))
    .filter((file) => !file.startsWith('.taskward') && file !== 'demo.ts');
  const taken = files.find((file) => existsSync(join(dir, file)));
  if (taken)
    throw new Error(`${join(dir, taken)} already exists. Name an empty folder: taskward init FOLDER --example ${name}`);

  for (const file of files) cpSync(join(source, file), join(dir, file));
  // The code is in ES modules, which a folder has to declare.
  if (!existsSync(join(dir, 'package.json'))) writeFileSync(join(dir, 'package.json'), '{ "type": "module" }\n');
  const code = files.filter((file) => /\.m?[jt]s$/.test(file)).map((file) => readFileSync(join(source, file), 'utf8'));
  link(new Set(['tsx', ...Array.from(code.join().matchAll(IMPORTED), ([, imported = '']) => imported)]), dir);
}
