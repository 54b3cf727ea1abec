import { execFile, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { ROOT } from '../support/taskward.ts';

export const deployed = (path) => join(ROOT, 'deploy', path);
export const readYaml = (path) => parse(readFileSync(deployed(path), 'utf8'), { merge: true });
export const run = promisify(execFile);

/** `test`, unless the program is not on the PATH. */
export function testWith(program) {
  const absent = !!spawnSync('sh', ['-c', 'command -v "$0"', program]).status;
  if (absent) console.warn(`${program} is not installed, so its tests are skipped.`);
  return test.skipIf(absent);
}

/** Runs a program until the test ends. */
export function serve(program, args) {
  const child = spawn(program, args, { stdio: 'ignore' });
  const exited = once(child, 'exit');
  onTestFinished(async () => void (child.kill('SIGKILL'), await exited));
}
