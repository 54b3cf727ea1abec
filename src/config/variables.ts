import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'dotenv';
import { readTextSync } from '../lib/text-files.ts';

/** Holds values for a config's `${VAR}`s, so that the config itself can be committed. */
export function secretsFileIn(dir: string): string {
  return join(dir, '.taskward', 'secrets.env');
}

/** Reads the text of a `.env` file. Node's own parser loses the variable after a line of spaces, and differs by version. */
export function parseVariables(text: string): Record<string, string> {
  return parse(text);
}

/** The environment, and what the secrets file adds to it. */
export function variablesFor(dir: string, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const file = secretsFileIn(dir);
  return existsSync(file) ? { ...parseVariables(readTextSync(file)), ...env } : env;
}
