import { existsSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pathGuard } from '../../../../src/core/rules/guards/path.ts';
import { tempDir } from '../../../support/taskward.ts';

function folders() {
  const top = realpathSync(tempDir());
  const reports = join(top, 'reports');
  for (const name of ['reports/2026', 'reports-old', 'private']) mkdirSync(join(top, name), { recursive: true });
  for (const name of ['reports/a.txt', 'private/a.txt']) writeFileSync(join(top, name), '');
  const links = {
    latest: '2026',
    out: '../private',
    up: '..',
    dangling: '../private/new.txt',
    loop: 'loop',
    '2026/root': '..',
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(reports, name));
  symlinkSync('reports', join(top, 'alias'));
  return { top, reports, violation: pathGuard([reports]).violation };
}

test('ordinary paths pass, whether they exist or not', () => {
  const { reports, violation } = folders();
  const names = [
    '',
    'a.txt',
    'new/deeper/b.txt',
    '2026/../a.txt',
    './/2026/',
    'latest/q1.csv',
    '..notes',
    'a..b',
    '100% done.txt',
    "Ann's (copy) #2.txt",
    'résumé 报告.pdf',
    '~$draft.docx',
  ];
  expect(names.filter((name) => violation(`${reports}/${name}`))).toEqual([]);
});

test.each([
  ['..', ['..', '../private/a.txt', '2026/../../private', 'missing/../../private']],
  ['a look-alike prefix', ['../reports-old/a.txt']],
  ['a link', ['out', 'out/a.txt', 'up/private', 'out/../a.txt', '2026/root/../private']],
  [
    'a link to a file that does not exist yet',
    ['dangling', 'out/new/b.txt', 'missing/../out/a.txt', 'missing/deeper/../../out/a.txt'],
  ],
  ['a spelling that a server may rewrite', ['%2e%2e/private', '..\\private', '．．/private', '.. ', 'out ']],
])('a path cannot leave by %s', (_way, names) => {
  const { reports, violation } = folders();
  expect(names.map((name) => violation(`${reports}/${name}`))).toEqual(
    names.map(() => 'leads outside the allowed folders'),
  );
});

test('a path that cannot be judged is refused with the cause', () => {
  const { reports, violation } = folders();
  expect(violation(`${reports}-old/a.txt`)).toContain('outside');
  expect(violation(`${reports}/loop/a`)).toContain('ELOOP');
  expect(violation(`${reports}/a.txt\0.png`)).toContain('control character');
  expect(violation(`${reports}/${'a/'.repeat(3000)}`)).toContain('longer than');
  expect(violation(`${reports}/${'a/../'.repeat(33)}`)).toContain('more than 32');
  expect(violation(`file://${reports}/a.txt`)).toContain('URI');
  expect(violation('a.txt')).toContain('relative');
});

test('relative paths start from relative_to, and any of several folders will do', () => {
  const { top, reports } = folders();
  const { violation } = pathGuard([reports, join(top, 'reports-old')], top);
  const paths = ['reports/a.txt', './reports-old/b', 'private/a.txt', '.', '~/a.txt', '$HOME/a.txt'];
  expect(paths.filter((path) => !violation(path))).toEqual(['reports/a.txt', './reports-old/b']);
});

test('the folder itself may be a link, and a link made later is seen', () => {
  const { top, reports } = folders();
  const { violation } = pathGuard([join(top, 'alias')]);
  expect([`${top}/alias/late`, `${reports}/late`].map(violation)).toEqual([undefined, undefined]);
  symlinkSync('../private', join(reports, 'late'));
  expect(violation(`${top}/alias/late`)).toContain('outside');
});

test('the system resolves every path that passes to a place inside', () => {
  const { reports, violation } = folders();
  const name = fc.constantFrom(
    '..',
    '..',
    '.',
    '',
    '2026',
    'root',
    'latest',
    'out',
    'up',
    'reports',
    'private',
    'a.txt',
  );
  const paths = fc
    .sample(fc.array(name, { maxLength: 6 }), { seed: 1, numRuns: 3000 })
    .map((names) => [reports, ...names].join('/'));
  const real = paths.filter((path) => existsSync(path));
  const isInside = (path) => `${realpathSync.native(path)}/`.startsWith(`${reports}/`);
  const passed = real.filter((path) => !violation(path));
  expect(passed.length).toBeGreaterThan(200);
  expect(real.filter((path) => !isInside(path)).length).toBeGreaterThan(200);
  expect(passed.filter((path) => !isInside(path))).toEqual([]);
});
