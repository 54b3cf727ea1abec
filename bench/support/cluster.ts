import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { KEY, residentMemory, ROOT } from './processes.ts';

const RETRY_FOR_MS = 60_000;
const NODE_FLAGS = ['--expose-gc', '--import', join(import.meta.dirname, 'heap-probe.js')];

type Part = 'gateway' | 'runner';

/** One `taskward serve --only` process, which can be signalled and started again. */
export class Replica {
  readonly part: Part;
  /** Its name in the journal, and its address. Both change with each start. */
  id = '';
  url = '';
  /** What it has printed, over all its starts. */
  output = '';
  readonly #file: string;
  #child: ChildProcess | undefined;
  #exited: Promise<unknown> | undefined;

  constructor(part: Part, file: string) {
    this.part = part;
    this.#file = file;
  }

  get isRunning(): boolean {
    return this.#child?.exitCode === null && this.#child.signalCode === null;
  }

  start(): Promise<void> {
    const args = [join(ROOT, 'dist/cli/main.js'), 'serve', '--config', this.#file, '--port', '0', '--only', this.part];
    const env = { ...process.env, TASKWARD_SECRET: 'the-secret-of-the-benchmark-0123456789', TASKWARD_LOG: 'warn' };
    const child = (this.#child = spawn(process.execPath, [...NODE_FLAGS, ...args], { env }));
    const from = this.output.length;
    this.#exited = once(child, 'close');
    child.stderr.on('data', (text: Buffer) => (this.output += text.toString()));
    return new Promise((resolve, reject) => {
      child.on('close', () => reject(new Error(`A ${this.part} did not start:\n${this.output.slice(from)}`)));
      child.stdout.on('data', (text: Buffer) => {
        this.output += text.toString();
        const [, id, url] = /this replica (\S+)\.\n[^]*serving on (\S+)\n/.exec(this.output.slice(from)) ?? [];
        if (id && url) resolve(void Object.assign(this, { id, url }));
      });
    });
  }

  signal(signal: 'SIGSTOP' | 'SIGCONT'): void {
    this.#child?.kill(signal);
  }

  async kill(): Promise<void> {
    this.#child?.kill('SIGKILL');
    await this.#exited;
  }

  /** In MB: what is resident, and then what the heap and buffers still hold after a collection. */
  async memory(): Promise<{ resident: number; held: number }> {
    const resident = residentMemory(this.#child?.pid ?? 0);
    const from = this.output.length;
    this.#child?.kill('SIGUSR2');
    for (; this.isRunning; await sleep(50)) {
      const [, bytes] = /It holds (\d+) bytes/.exec(this.output.slice(from)) ?? [];
      if (bytes) return { resident, held: Number(bytes) / 2 ** 20 };
    }
    throw new Error(`A ${this.part} has exited:\n${this.output}`);
  }
}

/** Gateways and runners on one config, and a client that goes to each gateway in turn. */
export class Cluster {
  readonly gateways: Replica[];
  readonly runners: Replica[];
  readonly all: Replica[];
  readonly #dir = mkdtempSync(join(tmpdir(), 'taskward-cluster-'));
  #turn = 0;

  constructor(config: object, gateways: number, runners: number) {
    const file = join(this.#dir, 'taskward.yaml');
    writeFileSync(file, stringify({ keys: { bench: { secret: KEY, role: 'admin' } }, ...config }));
    this.gateways = Array.from({ length: gateways }, () => new Replica('gateway', file));
    this.runners = Array.from({ length: runners }, () => new Replica('runner', file));
    this.all = [...this.gateways, ...this.runners];
  }

  /** They start together, on a store that may be empty. */
  async start(): Promise<void> {
    await Promise.all(this.all.map((replica) => replica.start()));
  }

  /** Repeats the request, on the next gateway, until one gives an answer below 500. */
  async send<T>(path: string, body?: object, headers: Record<string, string> = {}): Promise<T> {
    for (const deadline = Date.now() + RETRY_FOR_MS; Date.now() < deadline; await sleep(100)) {
      const answer = await fetch(`${this.gateways[this.#turn++ % this.gateways.length]?.url}${path}`, {
        method: body ? 'POST' : 'GET',
        headers: { authorization: `Bearer ${KEY}`, 'content-type': 'application/json', ...headers },
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(3000),
      })
        .then((response) => (response.status < 500 ? (response.json() as Promise<T>) : undefined))
        .catch(() => undefined);
      if (answer) return answer;
    }
    throw new Error(`No gateway answered ${path}.`);
  }

  async remove(): Promise<void> {
    await Promise.all(this.all.map((replica) => replica.kill()));
    rmSync(this.#dir, { recursive: true });
  }
}
