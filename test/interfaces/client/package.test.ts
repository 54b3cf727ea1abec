import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';

test('npm pack leaves out the keys and stores that running an example has made', () => {
  const dir = mkdtempSync(join(tmpdir(), 'taskward-pack-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const { name, version, files } = JSON.parse(readFileSync(join(import.meta.dirname, '../../../package.json'), 'utf8'));
  writeFileSync(join(dir, 'package.json'), JSON.stringify({ name, version, files }));
  for (const file of ['returns/taskward.yaml', 'returns/.taskward/admin.key', 'airline/.taskward/taskward.db']) {
    mkdirSync(dirname(join(dir, 'examples', file)), { recursive: true });
    writeFileSync(join(dir, 'examples', file), 'text');
  }

  const [packed] = JSON.parse(execFileSync('npm', ['pack', '--dry-run', '--json'], { cwd: dir, encoding: 'utf8' }));
  expect(packed.files.map(({ path }) => path).sort()).toEqual(['examples/returns/taskward.yaml', 'package.json']);
});
