// Bundles src/ into dist/. Node loads a few large modules in half the time that it takes over hundreds of small ones.
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { build } from 'esbuild';

const { bin, exports, dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const published = Object.values(exports).filter((file) => file.endsWith('.js'));
const workers = readdirSync('src', { recursive: true }).filter((file) => file.endsWith(`${sep}worker.ts`));

/** Nearly every start loads these, and together they have some 600 modules. */
const LOADED_AT_START = [
  '@marcbachmann/cel-js',
  'ajv',
  'ajv-formats',
  'fastify',
  'jose',
  'lossless-json',
  'pino',
  'prom-client',
  'undici',
  'yaml',
  'zod',
];

/**
 * What an install brings is loaded from node_modules, unless it is in that list. Any other package that src/ imports is
 * bundled, because only a small part of it is used or because it has hundreds of modules. So is whatever a bundled
 * CommonJS package requires. A provider's library keeps the versions that it pins.
 */
const installed = new Set(Object.keys({ ...dependencies, ...peerDependencies }));
const leaveInstalled = ({ path, importer, kind }) => {
  const [name] = /^(?:@[^/]+\/)?[^/]+/.exec(path);
  const isPinned = name.startsWith('@ai-sdk/') && importer.includes(`node_modules${sep}@ai-sdk`);
  // Every start reads a byte order mark, which needs ten lines of this package and none of its tables.
  const isOneFunction = path === '@exodus/bytes/encoding-lite.js' || importer.includes(`node_modules${sep}@exodus`);
  const isBundled = !installed.has(name) || LOADED_AT_START.includes(name) || kind === 'require-call' || isPinned;
  return isBundled || isOneFunction ? undefined : { path, external: true };
};

/** esbuild gives `import()` of a bundled CommonJS package only a default export. This adds the names that Node gives. */
const namedExports = {
  name: 'named-exports',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[@\w]/ }, ({ path, kind }) =>
      kind === 'dynamic-import' && LOADED_AT_START.includes(path) ? { path, namespace: 'named' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'named' }, async ({ path }) => ({
      contents: `export { ${Object.keys(await import(path)).filter((name) => /^\w+$/.test(name))} } from '${path}';`,
      resolveDir: '.',
    }));
  },
};

rmSync('dist/chunks', { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: [
    // Clients' configs name this path, so it stays where it is.
    { in: 'src/interfaces/cli/main.ts', out: bin.taskward.replace(/^dist\/(.*)\.js$/, '$1') },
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
  mainFields: ['module', 'main'],
  plugins: [
    namedExports,
    { name: 'installed', setup: ({ onResolve }) => onResolve({ filter: /^[@\w]/ }, leaveInstalled) },
  ],
  // A bundled CommonJS package loads Node's own modules with `require`.
  banner: { js: 'const require = (name) => process.getBuiltinModule(name);' },
  metafile: true,
  logLevel: 'warning',
});
cpSync('node_modules/pdfjs-dist/cmaps', 'dist/cmaps', { recursive: true });

/** A file that has each licence's standard text. Its own copyright line is left out. */
const STANDARD_TEXTS = { 'Apache-2.0': 'LICENSE', MIT: 'node_modules/esbuild/LICENSE.md' };
const read = (...path) => readFileSync(join(...path), 'utf8');
const inputs = Object.keys(metafile.inputs);
const folderOf = (file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file)?.[0];

/** For a package with no licence file: its author, the notices at the head of its code, and its licence's standard text. */
function noticesInPlaceOfFile(folder, { name, author, license }) {
  const standard = Object.entries(STANDARD_TEXTS).filter(([id]) => license?.includes(id));
  if (standard.length === 0)
    throw new Error(`${name} has no licence file. Add the text of ${license} to STANDARD_TEXTS.`);
  const heads = inputs.flatMap(
    (file) => (folderOf(file) === folder && /^\/\/ Copyright.*\n(?:\/\/.*\n)*/.exec(read(file))) || [],
  );
  return [
    ...(author ? [`By ${author.name ?? author}`] : []),
    ...new Set(heads.map((head) => head.replace(/^\/\/ ?/gm, ''))),
    ...standard.map(([, file]) => read(file).replace(/^Copyright \(c\).*\n+/m, '')),
  ];
}

const notices = [...new Set(inputs.flatMap((file) => folderOf(file) ?? []))].sort().map((folder) => {
  const manifest = JSON.parse(read(folder, 'package.json'));
  const files = readdirSync(folder).filter((file) => /^(?:licen[cs]e|notice)/i.test(file));
  const texts = files.length > 0 ? files.map((file) => read(folder, file)) : noticesInPlaceOfFile(folder, manifest);
  return [`${manifest.name} ${manifest.version} (${manifest.license})`, ...texts].join('\n\n');
});
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', notices.join('\n\n-----\n\n'));
