import { createReadStream, createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { ZodError } from 'zod';
import { type ExportedHead, exportedHead, type HeadsVerification } from '../../lib/contracts/audit.ts';
import { JOURNALS_A_PAGE } from '../../lib/contracts/limits.ts';
import type { HttpClient } from '../client/http-client.ts';

/** Writes the head of every journal as JSON lines, and returns how many there are. The file is written atomically. */
export async function saveHeads(client: HttpClient, file: string): Promise<number> {
  let count = 0;
  async function* lines(): AsyncIterable<string> {
    for await (const { heads } of client.pages('GET /audit/heads')) {
      yield heads.map((head) => `${JSON.stringify(head)}\n`).join('');
      count += heads.length;
    }
  }
  const partial = `${file}.${process.pid}.partial`;
  try {
    await pipeline(lines, createWriteStream(partial, { flush: true }));
    await rename(partial, file);
  } finally {
    await rm(partial, { force: true });
  }
  return count;
}

function parseHead(line: string, location: string): ExportedHead {
  try {
    return exportedHead.parse(JSON.parse(line));
  } catch (error) {
    const [issue] = error instanceof ZodError ? error.issues : [];
    const reason = issue ? `${issue.path.join('.')} ${issue.message}`.trim() : 'it is not UTF-8 JSON';
    throw new Error(`${location}: expected a line as \`taskward store heads\` writes: ${reason}.`, { cause: error });
  }
}

async function* readPages(file: string): AsyncIterable<ExportedHead[]> {
  const page: ExportedHead[] = [];
  let number = 0;
  for await (const line of createInterface({ input: createReadStream(file), crlfDelay: Infinity })) {
    number++;
    if (line.trim()) page.push(parseHead(line.trim(), `${file}:${number}`));
    if (page.length === JOURNALS_A_PAGE) yield page.splice(0);
  }
  if (page.length > 0) yield page;
}

export async function verifySavedHeads(client: HttpClient, file: string): Promise<HeadsVerification> {
  const total: HeadsVerification = { journals: 0, events: 0, past_retention: 0, damaged: [] };
  for await (const heads of readPages(file)) {
    const page = await client.request('POST /audit/heads', { body: { heads } });
    for (const count of ['journals', 'events', 'past_retention'] as const) total[count] += page[count];
    total.damaged.push(...page.damaged);
  }
  if (total.journals === 0) throw new Error(`${file} holds no heads, so nothing was verified.`);
  return total;
}
