import { join, relative } from 'node:path';
import type { Command } from 'commander';
import type { Logger } from 'pino';
import type { Job } from '../../app/eval-jobs.ts';
import type { Config } from '../../config/load.ts';
import { printable } from '../../lib/untrusted-text.ts';
import type { Totals } from '../../ops/evals/report.ts';
import { type ConfigOptions, startOfSpan, toCount, withConfig } from './options.ts';

/** The folder of saved cases, beside the config. */
const CASES = 'evals';
/** The exit code when the model failed, which says nothing about the change. */
const MODEL_FAILED = 2;

interface EvalOptions extends ConfigOptions {
  task?: string;
  type?: string;
  since?: string;
  cases?: string[];
  repeat: number;
  parallel: number;
  workflows?: boolean;
  json?: boolean;
  exitCode?: boolean;
}

/** The throw-away gateways would log every refusal, with real values, so they say nothing unless asked to. */
async function logFor(config: Config): Promise<Logger> {
  const { createLog, maskedLog } = await import('../../infra/masking/log.ts');
  return maskedLog(createLog(process.env.TASKWARD_LOG ?? 'silent'), () => config);
}

function casesBeside({ dir }: Config): string {
  return relative('.', join(dir, CASES)) || '.';
}

async function runAndPrint(changed: Config, jobs: Job[], options: EvalOptions, log: Logger): Promise<Totals> {
  const [{ evaluate }, { ReportPrinter }] = await Promise.all([
    import('../../app/eval-jobs.ts'),
    import('./eval-report.ts'),
  ]);
  const printer = new ReportPrinter(jobs.length, options);
  try {
    for await (const report of evaluate(changed, jobs, { ...options, log })) printer.add(report);
  } finally {
    printer.stop();
  }
  return printer.end();
}

async function evaluate(file: string | undefined, options: EvalOptions): Promise<void> {
  const [
    { recordedJobs, savedJobs },
    { openRecord },
    { loadConfig },
    { loadEvalConfig },
    { findCases },
    { unknownTaskType },
  ] = await Promise.all([
    import('../../app/eval-jobs.ts'),
    import('../../app/evaluation.ts'),
    import('../../config/load.ts'),
    import('../../ops/evals/config.ts'),
    import('../../ops/evals/case-files.ts'),
    import('../../core/auth/task-type.ts'),
  ]);
  const filter = { task: options.task, type: options.type, since: await startOfSpan(options.since) };
  const changed = await loadEvalConfig(file ?? options.config, process.env);
  const types = Object.keys(changed.task_types);
  if (filter.type !== undefined && !types.includes(filter.type)) throw unknownTaskType(filter.type, types);
  const log = await logFor(changed);
  const isOfCases = file === undefined || options.cases !== undefined;
  const record = isOfCases
    ? undefined
    : await openRecord(await loadConfig(options.config, process.env), changed, process.env, log);
  try {
    const jobs = record
      ? await recordedJobs(record, filter)
      : await savedJobs(await findCases(options.cases ?? [casesBeside(changed)]), filter);
    const { same, differs, error, model_failed } = (await runAndPrint(changed, jobs, options, log)).results;
    if (model_failed > 0) process.exitCode = MODEL_FAILED;
    else if ((isOfCases || options.exitCode) && (differs + error > 0 || same === 0)) process.exitCode = 1;
  } finally {
    await record?.close();
  }
}

async function save(id: string, named: string | undefined, _options: unknown, command: Command): Promise<void> {
  const [{ openRecord }, { loadConfig }, { saveCase }] = await Promise.all([
    import('../../app/evaluation.ts'),
    import('../../config/load.ts'),
    import('../../ops/evals/case-files.ts'),
  ]);
  const config = await loadConfig(command.optsWithGlobals<ConfigOptions>().config, process.env);
  const record = await openRecord(config, config, process.env, await logFor(config));
  const { case: saved, tools } = await record.tasks.readMasked(id).finally(() => record.close());
  const file = named && /\.ya?ml$/i.test(named) ? named : join(casesBeside(config), `${named ?? id}.yaml`);
  await saveCase(file, saved, tools);
  console.log(printable(`Saved ${file}. Masking finds only some personal data, so read it before you commit it.`));
}

export function addEval(program: Command): void {
  const command = withConfig(program.command('eval'))
    .description('run recorded tasks or saved cases again under a changed prompt or model; no tool is called')
    .argument('[changed]', 'the changed config, to run the recorded tasks under (default: run the saved cases)')
    .option('--task <state_id>', 'only this task')
    .option('--type <task_type>', 'only tasks of this type')
    .option('--since <duration>', 'only tasks opened within this time, such as 7d')
    .option('--cases <paths...>', `run these case files or folders (default: ${CASES}/ beside the config)`)
    .option('--repeat <times>', 'run each task this many times', toCount, 1)
    .option('--parallel <tasks>', 'how many tasks run at once', toCount, 4)
    .option('--workflows', 'run workflows too, whose code can do its own I/O')
    .option('--json', 'print JSON')
    .option('--exit-code', 'exit with 1 unless every task stays the same, as saved cases always do')
    .action(evaluate);
  withConfig(command.command('save'))
    .description('write a recorded task as a masked case')
    .argument('<state_id>', 'the task')
    .argument('[name]', `the case's name in ${CASES}/, or the path of a .yaml file (default: the state_id)`)
    .action(save);
}
