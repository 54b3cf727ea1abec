import type { StdioConfig } from '../../../config/mcp-servers.ts';
import { stringifyJson } from '../../../lib/json.ts';
import type { ConnectContext } from '../connect-context.ts';
import { tooLarge } from '../fault.ts';
import { splitLines } from './lines.ts';
import { ServerProcess } from './server-process.ts';
import type { MessageHandler, OutgoingMessage, Transport } from './transport.ts';

/**
 * Finds the id of a response that was too long to keep, in its first and last bytes. Only the result is long, so the id
 * is near one end.
 */
function idOfResponse(head: string, tail: string): number | undefined {
  const short = (text: string): string => text.replace(/\s+/g, '').replace(/"jsonrpc":"2\.0",|,"jsonrpc":"2\.0"/, '');
  const opening = /^\{(?:"id":(\d+),)?"(?:result|error)":/.exec(short(head));
  const id = opening && (opening[1] ?? /"id":(\d+)\}$/.exec(short(tail))?.[1]);
  return id ? Number(id) : undefined;
}

/** One message a line, over a child process's input and output. */
export class StdioTransport implements Transport {
  readonly hasStreams = false;
  readonly #child: ServerProcess;
  #unsent = '';

  constructor(config: StdioConfig, { name, dir, log, intake }: ConnectContext, handler: MessageHandler) {
    this.#child = new ServerProcess(config, dir, log);
    const inflow = intake.open(name);
    const read = splitLines(config.max_response, {
      line: (text) => handler.receive(text),
      tooLong(head, tail) {
        const [id, fault] = [idOfResponse(head, tail), tooLarge(name, config.max_response)];
        if (id === undefined) log.warn(`${fault.message} The line was skipped.`);
        else handler.fail(id, fault);
      },
    });
    const { stdout } = this.#child.process;
    stdout.on('close', () => inflow.end());
    stdout.on('data', (chunk: Buffer) => {
      const lastLine = chunk.lastIndexOf('\n') + 1;
      if (lastLine > 0) inflow.end();
      read(chunk);
      const room = inflow.add(chunk.length - lastLine);
      if (!room) return;
      stdout.pause();
      void room.then(() => stdout.resume());
    });
    void this.#child.ended.then((reason) => handler.markLost(reason));
  }

  /** Calls that were journalled together go out in one write. */
  send({ message }: OutgoingMessage): undefined {
    if (this.#unsent === '') process.nextTick(this.#flush);
    this.#unsent += `${stringifyJson(message)}\n`;
  }

  close(): Promise<void> {
    this.#flush();
    return this.#child.stop();
  }

  readonly #flush = (): void => {
    if (this.#unsent !== '') this.#child.process.stdin.write(this.#unsent);
    this.#unsent = '';
  };
}
