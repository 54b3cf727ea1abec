#!/usr/bin/env node
import { Command } from 'commander';
import { messageOf } from '../errors.ts';
import { Refusal } from '../refusal.ts';
import { VERSION } from '../runtime.ts';
import { addApprovals } from './approvals.ts';
import { addAudit } from './audit.ts';
import { addCall } from './call.ts';
import { addCheck } from './check.ts';
import { addConsole } from './console.ts';
import { addErase } from './erase.ts';
import { addExtract } from './extract.ts';
import { addKnowledge } from './knowledge.ts';
import { addKeys } from './keys.ts';
import { printable } from './output.ts';
import { addRules } from './rules.ts';
import { addInit } from './init.ts';
import { addRun } from './run.ts';
import { addServe } from './serve.ts';
import { addStdio } from './stdio.ts';
import { addTasks } from './tasks.ts';
import { addStore } from './store.ts';
import { addTools } from './tools.ts';

// Each command imports what it needs when it runs, so that `--help` stays quick.
const program = new Command('taskward')
  .description('A gateway between AI agents and the systems they act on.')
  .version(VERSION)
  .showHelpAfterError('Run it with --help for usage.');

addInit(program);
addServe(program);
addConsole(program);
addStdio(program);
addCheck(program);
addTools(program);
addCall(program);
addRun(program);
addExtract(program);
addTasks(program);
addAudit(program);
addErase(program);
addApprovals(program);
addRules(program);
addKeys(program);
addStore(program);
addKnowledge(program);

try {
  await program.parseAsync();
} catch (error) {
  console.error(printable(error instanceof Refusal ? error.toText() : messageOf(error)));
  process.exitCode = 1;
}
