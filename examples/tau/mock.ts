// What the airline's and the shop's mock backends share. Like the originals, they trust their caller.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { evaluate } from '@marcbachmann/cel-js';
import { type CallToolResult, Server, type Tool } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

/** Each takes arguments that fit its schema in `tools.json`, and gives text or a value to send as JSON text. */
export type Handlers<Db> = Record<string, (db: Db, args: never) => unknown>;

export function fail(message: string): never {
  throw new Error(message);
}

export function cents(amount: number): number {
  return Number(amount.toFixed(2));
}

export function total(amounts: number[]): number {
  return amounts.reduce((sum, amount) => sum + amount, 0);
}

export function own<T>(record: Record<string, T>, key: string): T | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}

export function calculate(expression: string, complaint: string): string {
  if (/[^\d+\-*/(). ]/.test(expression)) fail(complaint);
  const value = cents(evaluate(expression.replace(/[\d.]+/g, 'double("$&")')) as number);
  return Number.isInteger(value) ? value.toFixed(1) : String(value);
}

/** A table of `db.json`. A row is copied when it is first touched, so starting afresh costs nothing. */
export class Table<Row> {
  readonly #original: Record<string, Row>;
  readonly #touched = new Map<string, Row>();

  constructor(original: Record<string, Row>) {
    this.#original = original;
  }

  get(id: string): Row | undefined {
    const row = this.#touched.get(id) ?? structuredClone(own(this.#original, id));
    return row && this.set(id, row);
  }

  set(id: string, row: Row): Row {
    this.#touched.set(id, row);
    return row;
  }

  /** The rows of `db.json` as they are now, for reading only. */
  all(): Row[] {
    return Object.entries(this.#original).map(([id, row]) => this.#touched.get(id) ?? row);
  }
}

/** Serves the tools of `tools.json` over stdio, on the data of `db.json`. Nothing is written to the folder. */
export function serveMock<Db>(name: string, handlers: Handlers<Db>, folder = '.'): void {
  const read = (file: string): unknown => JSON.parse(readFileSync(join(folder, file), 'utf8'));
  const tables = Object.entries(read('db.json') as Record<string, Record<string, unknown>>);
  const fresh = (): Db => Object.fromEntries(tables.map(([key, rows]) => [key, new Table(rows)])) as Db;
  let db = fresh();

  const tools = (read('tools.json') as (Tool & { access: string })[]).map(
    ({ name, description, inputSchema, access }): Tool => ({
      name,
      description,
      inputSchema,
      annotations: { readOnlyHint: access === 'read' },
    }),
  );
  tools.push({ name: 'reset', description: 'Put the data back as it began.', inputSchema: { type: 'object' } });
  const all: Handlers<Db> = { ...handlers, reset: () => ((db = fresh()), 'Done.') };

  function call(tool: string, args: unknown): CallToolResult {
    try {
      const value = (own(all, tool) ?? fail(`there is no tool ${tool}`))(db, args as never);
      return { content: [{ type: 'text', text: typeof value === 'string' ? value : JSON.stringify(value) }] };
    } catch (error) {
      return { content: [{ type: 'text', text: `Error: ${(error as Error).message}` }], isError: true };
    }
  }

  serveStdio(() => {
    const server = new Server({ name, version: '1.0.0' }, { capabilities: { tools: {} } });
    server.setRequestHandler('tools/list', () => ({ tools }));
    server.setRequestHandler('tools/call', ({ params }) => call(params.name, params.arguments ?? {}));
    return server;
  });
}
