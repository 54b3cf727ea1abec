// Bundles src/ into dist/. Node loads a few large modules in half the time that it takes over hundreds of small ones.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { build } from 'esbuild';

/** It alone is 260 modules. Every other package is loaded from node_modules. */
const BUNDLED = 'kysely';

const { bin, exports, dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const published = [bin.taskward, ...Object.values(exports)].filter((file) => file.endsWith('.js'));
const workers = readdirSync('src', { recursive: true }).filter((file) => file.endsWith(`${sep}worker.ts`));

rmSync('dist/chunks', { recursive: true, force: true });
await build({
  entryPoints: [
    ...published.map((file) => file.replace(/^(\.\/)?dist(.*)js$/, 'src$2ts')),
    ...workers.map((file) => join('src', file)),
  ],
  outbase: 'src',
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  external: Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => name !== BUNDLED),
  logLevel: 'warning',
});
writeFileSync(`dist/chunks/${BUNDLED}.LICENSE`, readFileSync(`node_modules/${BUNDLED}/LICENSE`));
