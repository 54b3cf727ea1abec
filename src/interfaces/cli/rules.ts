import type { Command } from 'commander';
import { describeDecision } from '../../core/rules/decision.ts';
import type { Replay } from '../../lib/contracts/rules.ts';
import { isoTime } from '../../lib/time.ts';
import { printable } from '../../lib/untrusted-text.ts';
import type { CaseReport } from '../../ops/rule-tests/run.ts';
import { asClient, type ClientOptions, startOfSpan, withConfig } from './options.ts';
import { counted, oneLine, paint } from './output.ts';

interface ReplayOptions extends ClientOptions {
  task?: string;
  type?: string;
  since?: string;
  exitCode?: boolean;
}

function listed(heading: string, names: string[]): string[] {
  return names.length > 0 ? [printable(`${heading}: ${names.join(', ')}.`)] : [];
}

function caseLines({ cases, untested, warnings }: CaseReport): string[] {
  const failed = cases.filter(({ problem }) => problem).length;
  return [
    ...cases.map(({ name, problem }) =>
      problem
        ? `${paint('red', 'FAIL')}  ${printable(`${name}\n      ${problem}`)}`
        : `${paint('green', 'ok')}    ${printable(name)}`,
    ),
    ...warnings.map((line) => `${paint('yellow', 'warning')}  ${printable(line)}`),
    ...listed('No case makes these rules object', untested),
    `${cases.length - failed} passed, ${failed} failed.`,
  ];
}

async function test(files: string[], options: ClientOptions): Promise<void> {
  const [{ loadConfig }, { testRules }] = await Promise.all([
    import('../../config/load.ts'),
    import('../../ops/rule-tests/run.ts'),
  ]);
  const report = await testRules(await loadConfig(options.config, process.env), files);
  console.log(options.json ? JSON.stringify(report) : caseLines(report).join('\n'));
  if (report.cases.some(({ problem }) => problem)) process.exitCode = 1;
}

function replayLines(found: Replay, show: (value: unknown) => string): string[] {
  const { journals, decisions, changes, observed, idle, damaged } = found;
  const unknown = changes.filter(({ now }) => now.outcome === 'unknown').length;
  return [
    ...changes.flatMap(({ state_id, seq, was, now, ...request }) => {
      const action = 'tool' in request ? `${request.tool} ${show(request.args)}` : `intent ${request.intent}`;
      const change = `${describeDecision(was)} → ${describeDecision(now)} ${now.message ?? ''}`.trim();
      return [`${state_id} #${seq}  ${oneLine(action, 160)}`, `  ${oneLine(change, 300)}`];
    }),
    ...listed(
      'Observed',
      Object.entries(observed).map(([rule, count]) => `${rule} would object ${counted(count, 'time')}`),
    ),
    ...listed('No recorded decision meets these rules', idle),
    ...listed('Left out, since they do not verify', damaged),
    `${counted(decisions, 'decision')} in ${counted(journals, 'journal')}: ${changes.length - unknown} would differ, ${unknown} unknown.`,
  ];
}

/** `settings` is undefined if the config in force is not at hand. */
function notReplayedLines(settings: string[] | undefined): string[] {
  const lines = settings
    ? listed('Changed, but not replayed', settings)
    : [
        "Prompts, models, roles and servers are not replayed. To have their changes named, give the gateway's --config.",
      ];
  return lines.map((line) => `${line} To try a prompt or a model, run \`taskward eval\`.`);
}

async function replay(file: string | undefined, options: ReplayOptions): Promise<void> {
  const [{ loadConfig }, { notReplayed }, { withGateway }, { replayThrough }, { stringifyJson }] = await Promise.all([
    import('../../config/load.ts'),
    import('../../ops/replay/not-replayed.ts'),
    import('./connect.ts'),
    import('./replay-pages.ts'),
    import('../../lib/json.ts'),
  ]);
  const since = isoTime(await startOfSpan(options.since)) ?? undefined;
  const changed = await loadConfig(file ?? options.config, process.env);
  const found = await withGateway(options, (client) =>
    replayThrough(client, changed, { state_id: options.task, task_type: options.type, since }),
  );
  for (const issue of found.misfits) console.error(printable(`warning: ${changed.source.describe(issue)}`));
  // The config here need not be that of a gateway elsewhere, nor have its variables set.
  const isAtHand = !options.url || options.config;
  const current = isAtHand ? await loadConfig(options.config, process.env).catch(() => undefined) : undefined;
  const not_replayed = current && notReplayed(current, changed);
  const lines = [...notReplayedLines(not_replayed), ...replayLines(found, stringifyJson)];
  console.log(options.json ? stringifyJson({ ...found, not_replayed }) : lines.join('\n'));
  if (options.exitCode && found.changes.length + found.misfits.length + found.damaged.length > 0) process.exitCode = 1;
}

export function addRules(program: Command): void {
  const rules = program.command('rules').description('try rules out on cases or on recorded tasks; no tool is called');
  withConfig(rules.command('test'))
    .description('run cases against the rules; exits with 1 if one fails')
    .argument('[files...]', 'files of cases (default: taskward.test.yaml beside the config)')
    .option('--json', 'print JSON')
    .action(test);
  asClient(rules.command('replay'))
    .description('show which recorded decisions a changed config would make differently')
    .argument('[changed]', 'the changed config (default: the config itself)')
    .option('--task <state_id>', 'only this task')
    .option('--type <task_type>', 'only tasks of this type')
    .option('--since <duration>', 'only journals begun within this time, such as 7d')
    .option('--exit-code', 'exit with 1 unless every decision is shown to stay the same')
    .action(replay);
}
