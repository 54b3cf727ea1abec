import { specOf } from '../../core/state/event-table.ts';
import type { JournalEvent } from '../../core/state/events.ts';
import type { RunMessage, RunView } from '../../lib/contracts/runs.ts';
import { stringifyJson } from '../../lib/json.ts';
import { Refusal } from '../../lib/refusal.ts';
import { printable } from '../../lib/untrusted-text.ts';
import { oneLine, paint } from './output.ts';
import { summary } from './timeline.ts';

const STATUS_PHRASES: Partial<Record<RunView['status'], string>> = { waiting: 'waits', cancelled: 'was cancelled' };

/** Prints one run as it goes. The model's text goes to standard output, and its actions go to standard error. */
export class RunPrinter {
  /** The id of the last event. */
  lastEventId = 0;
  readonly #json: boolean;
  /** The text of the model's latest reply, and whether its line is still open. */
  #replyText = '';
  #lineIsOpen = false;

  constructor(json: boolean) {
    this.#json = json;
  }

  /** Prints the messages, and returns the run once it has ended or is waiting. */
  async follow(messages: AsyncIterable<RunMessage>): Promise<RunView> {
    let run: RunView | undefined;
    for await (const message of messages) {
      if ('id' in message) this.lastEventId = message.id;
      if (message.event === 'run') run = message.data;
      else if (!this.#json) this.#show(message);
    }
    if (run && run.status !== 'queued' && run.status !== 'running') return run;
    throw new Error(`The server stopped. ${run ? `The run ${run.run_id} goes on when it is back.` : ''}`);
  }

  finish(run: RunView): void {
    if (this.#json) return console.log(stringifyJson(run));
    const { status, reply, output, error, run_id, state_id, approvals = [], interrupts = [], logins = [] } = run;
    if (reply && reply !== this.#replyText) console.log(printable(reply));
    if (output !== undefined) console.log(printable(stringifyJson(output)));
    const notes = [
      `The run ${run_id} in ${state_id} ${STATUS_PHRASES[status] ?? status}.`,
      ...(error ? [Refusal.from(error).toText()] : []),
      ...approvals.map(({ id }) => `See: taskward approvals show ${id}`),
      ...logins.map(({ server, url }) => `Sign in to ${server}: ${url ?? `taskward login ${server}`}`),
      ...interrupts.map(({ value }) => `Answer ${stringifyJson(value)} with POST /runs/${run_id}/resume.`),
    ];
    console.error(paint('dim', printable(notes.join('\n'))));
  }

  #show({ event, data }: RunMessage): void {
    if (event === 'token') {
      const { text } = data;
      this.#replyText = (this.#lineIsOpen ? this.#replyText : '') + text;
      this.#lineIsOpen = true;
      process.stdout.write(printable(text));
      return;
    }
    if (this.#lineIsOpen) process.stdout.write('\n');
    if (this.#lineIsOpen && event === 'model.requested')
      console.error(paint('dim', '  That reply broke off, so the model is asked again.'));
    this.#lineIsOpen = false;
    if (specOf(event).stream !== 'printed') return;
    const line = `${event} ${summary({ type: event, data } as JournalEvent)}`;
    console.error(paint('dim', `  ${oneLine(line, (process.stderr.columns || 160) - 2)}`));
  }
}
