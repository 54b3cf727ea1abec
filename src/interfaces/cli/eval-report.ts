import { SingleBar } from 'cli-progress';
import stringWidth from 'string-width';
import { addTo } from '../../lib/group-by.ts';
import { stringifyJson } from '../../lib/json.ts';
import { printable } from '../../lib/untrusted-text.ts';
import type { Difference } from '../../ops/evals/compare.ts';
import { type Side, type TaskReport, Totals } from '../../ops/evals/report.ts';
import { counted, oneLine, paint } from './output.ts';
import { table } from './table.ts';

const VALUE_WIDTH = 300;
const REPLY_LINES = 20;
const CLEAR_LINE = '\r\u001b[K';
const SAVE_CURSOR = '\u001b7';
const words = new Intl.Segmenter(undefined, { granularity: 'word' });

function show(value: unknown): string {
  return oneLine(typeof value === 'string' ? value : stringifyJson(value), VALUE_WIDTH);
}

function differenceLine({ kind, of, by, was, now }: Difference): string {
  const values = [was, now]
    .filter((value) => value !== undefined)
    .map(show)
    .join(' → ');
  return `  ${paint('yellow', kind.replace('_', ' ').padEnd(16))}${[show(of), values, by && `(${show(by)})`].filter(Boolean).join(' ')}`;
}

/** Breaks a text between words. A word that is longer than a line is cut short. */
function wrap(text: string, width: number): string[] {
  const lines = [''];
  for (const { segment } of words.segment(printable(text.slice(0, REPLY_LINES * width)).replaceAll('\t', ' '))) {
    const isBreak = segment === '\n';
    if (isBreak || stringWidth(lines.at(-1) + segment.trimEnd()) > width) lines.push('');
    if (!isBreak) lines[lines.length - 1] += oneLine(segment, width);
  }
  return lines.length > REPLY_LINES ? [...lines.slice(0, REPLY_LINES), '…'] : lines;
}

/** The replies to each message, the recorded one on the left. */
function repliesOf(was: Side, now: Side): string[] {
  const width = Math.max(20, Math.floor(((process.stdout.columns || 120) - 8) / 2));
  const row = (left = '', right = ''): string =>
    `  ${left}${' '.repeat(Math.max(0, width + 1 - stringWidth(left)))}│ ${right}`.trimEnd();
  return was.runs.flatMap((_run, index) => {
    const [left = [], right = []] = [was, now].map(({ runs }) =>
      wrap(runs[index]?.reply || `(no reply: ${runs[index]?.status ?? 'not sent'})`, width),
    );
    const which = was.runs.length > 1 ? ` to message ${index + 1}` : '';
    const lines = Array.from({ length: Math.max(left.length, right.length) }, (_, line) =>
      row(left[line], right[line]),
    );
    return [paint('dim', row(`Recorded reply${which}`, 'Now')), ...lines];
  });
}

function totalsTable({ was, now }: Totals): string {
  const rules = [...new Set([was, now].flatMap(({ refusals_by }) => Object.keys(refusals_by)))].sort();
  const row = (name: string, before = 0, after = 0): string[] => [name, String(before), String(after)];
  return table(
    ['', 'Recorded', 'Now'],
    [
      ...(['writes', 'holds', 'refusals'] as const).map((name) => row(name, was[name], now[name])),
      ...rules.map((rule) => row(`- by ${rule}`, was.refusals_by[rule], now.refusals_by[rule])),
      ...(['steps', 'tokens'] as const).map((name) => row(name, was[name], now[name])),
    ],
  );
}

/** When the bar stops, it goes back to the saved cursor. That is moved below `text`, or the totals would overwrite it. */
function printAboveBar(text: string): void {
  const sharesScreen = process.stdout.isTTY && process.stderr.isTTY;
  if (sharesScreen) process.stderr.write(CLEAR_LINE);
  console.log(text);
  if (sharesScreen) process.stderr.write(SAVE_CURSOR);
}

/** Prints each task as it ends, so that nothing of it is kept, and then the totals. */
export class ReportPrinter {
  readonly #totals = new Totals();
  readonly #bar = new SingleBar({
    format: '{bar} {value} of {total}, {eta_formatted} left',
    clearOnComplete: true,
    linewrap: true,
  });
  readonly #tries: number;
  readonly #options: { repeat: number; json?: boolean };
  /** The tasks that were left out, by the reason. */
  readonly #leftOut = new Map<string, string[]>();
  #done = 0;

  constructor(tasks: number, options: { repeat: number; json?: boolean }) {
    this.#tries = tasks * options.repeat;
    this.#options = options;
    this.#bar.start(this.#tries, 0);
  }

  add(report: TaskReport): void {
    this.#totals.add(report);
    const text = this.#options.json
      ? `${this.#done === 0 ? '{"tasks":[' : ','}${stringifyJson(report)}`
      : this.#textOf(report);
    this.#done++;
    if (text) printAboveBar(text);
    this.#bar.update(this.#done);
  }

  stop(): void {
    this.#bar.stop();
  }

  end(): Totals {
    const totals = this.#totals;
    const not_started = this.#tries - this.#done;
    if (this.#options.json)
      console.log(`${this.#done === 0 ? '{"tasks":[' : ''}],"totals":${stringifyJson({ ...totals, not_started })}}`);
    else console.log(this.#summary(not_started).join('\n'));
    return totals;
  }

  #textOf({ name, type, try: count, result, reason = '', differences, was, now }: TaskReport): string | undefined {
    if (result === 'left_out' && count === 1) addTo(this.#leftOut, reason, name);
    if (result === 'same' || result === 'left_out') return;
    const { repeat } = this.#options;
    const heading = `${paint('red', result.replace('_', ' ').toUpperCase())}  ${printable(`${name}  ${type}`)}`;
    const figures = was && now && `  steps ${was.steps} → ${now.steps}, tokens ${was.tokens} → ${now.tokens}`;
    const body = figures
      ? [...differences.map(differenceLine), figures, ...repliesOf(was, now)]
      : [`  ${oneLine(reason, 2 * VALUE_WIDTH)}`];
    return [repeat > 1 ? `${heading}  (try ${count} of ${repeat})` : heading, ...body, ''].join('\n');
  }

  #summary(notStarted: number): string[] {
    const { results, differences } = this.#totals;
    const { repeat } = this.#options;
    const kinds = Object.entries(differences).map(([kind, count]) => `${count} ${kind.replace('_', ' ')}`);
    const others = [
      [results.error, 'could not be run'],
      [results.model_failed, 'had no reply from the model'],
      [notStarted, 'not started since the model keeps failing'],
      [results.left_out, 'left out'],
    ].flatMap(([count, what]) => (count ? `, ${count} ${what}` : []));
    const tasks = counted(this.#tries / repeat, 'task') + (repeat > 1 ? `, ${repeat} tries each` : '');
    return [
      ...[...this.#leftOut].map(([reason, names]) =>
        printable(
          `Left out: ${names.slice(0, 3).join(', ')}${names.length > 3 ? ` and ${names.length - 3} more` : ''}. ${reason}`,
        ),
      ),
      ...(results.same + results.differs > 0 ? [totalsTable(this.#totals), ''] : []),
      ...(kinds.length > 0 ? [`Differences: ${kinds.join(', ')}.`] : []),
      `${tasks}: ${results.same} the same, ${results.differs} different${others.join('')}.`,
    ];
  }
}
