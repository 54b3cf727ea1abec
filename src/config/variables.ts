import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { decodeText } from '../lib/utf8.ts';

/** Holds values for a config's `${VAR}`s, so that the config itself can be committed. */
export function secretsFileIn(dir: string): string {
  return join(dir, '.taskward', 'secrets.env');
}

/** The environment, and what the secrets file adds to it. */
export function variablesFor(dir: string, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const file = secretsFileIn(dir);
  return existsSync(file) ? { ...parseEnv(decodeText(readFileSync(file), file)), ...env } : env;
}
