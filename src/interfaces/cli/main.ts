#!/usr/bin/env node
import { messageOf } from '../../lib/errors.ts';
import { Refusal } from '../../lib/refusal.ts';
import { printable } from '../../lib/untrusted-text.ts';
import { createProgram } from './program.ts';

try {
  await createProgram().parseAsync();
} catch (error) {
  console.error(printable(error instanceof Refusal ? error.toText() : messageOf(error)));
  process.exitCode = 1;
}
