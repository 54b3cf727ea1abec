// `npm run bench -- output-model http://127.0.0.1:8080/v1` asks a real model for work orders and scores its replies.
// MODEL names the model. REPLIES names a file that keeps the replies, so that they can be scored again without it.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { model as modelSettings } from '../src/config/models.ts';
import { ProviderHttpClient } from '../src/infra/models/http-client.ts';
import { RemoteModel } from '../src/infra/models/remote.ts';
import type { JsonObject } from '../src/lib/json.ts';
import { Output } from '../src/lib/output/output.ts';
import { compileSchema } from '../src/lib/schema/validate.ts';
import { askOnce, type OutputReply } from '../src/services/extraction/ask.ts';
import { FALLBACKS, type Report, reports, SCHEMA } from './output-orders.ts';
import { printTable } from './support/report.ts';

const REPORTS = 100;
const AT_ONCE = 4;

type SavedReply = OutputReply & { key: string };

async function repliesTo(all: Report[], base_url: string, schema_mode: boolean): Promise<OutputReply[]> {
  const { MODEL: name = 'local', REPLIES: file } = process.env;
  const lines = file && existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];
  const saved = new Map(lines.map((line) => JSON.parse(line) as SavedReply).map((reply) => [reply.key, reply]));
  const transport = new ProviderHttpClient();
  const settings = modelSettings.parse({
    name,
    base_url,
    schema_mode,
    temperature: 0,
    max_tokens: 150,
    timeout: '10m',
  });
  const model = new RemoteModel(settings, transport);
  const output = new Output(SCHEMA);
  const replies: OutputReply[] = [];
  const queue = all.entries();
  const work = async (): Promise<void> => {
    for (const [index, { input }] of queue) {
      const key = `${name} ${schema_mode} ${index}`;
      const reply = (replies[index] =
        saved.get(key) ?? (await askOnce(model, output, [{ role: 'user', content: input }])));
      if (file && !saved.has(key)) appendFileSync(file, `${JSON.stringify({ key, ...reply })}\n`);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work)).finally(() => transport.close());
  return replies;
}

function score(all: Report[], replies: OutputReply[]): Record<string, string> {
  const validate = compileSchema(SCHEMA);
  const [bare, withRules] = [new Output(SCHEMA), new Output(SCHEMA, FALLBACKS)];
  const tallies = new Map<string, boolean[]>();
  const tally = (name: string, ...outcomes: boolean[]): unknown =>
    tallies.set(name, [...(tallies.get(name) ?? []), ...outcomes]);
  const parses = (text: string): boolean => {
    try {
      return validate(JSON.parse(text)).length === 0;
    } catch {
      return false;
    }
  };
  all.forEach(({ input, task, truth }, index) => {
    const { text, truncated } = replies[index] as OutputReply;
    const { value, _filled_fields: filled } = withRules.read(text, { truncated, input, task });
    const right = (wanted: boolean): boolean[] =>
      Object.keys(truth)
        .filter((field) => filled.includes(field) === wanted)
        .map((field) => (value as JsonObject)[field] === truth[field]);
    tally('JSON.parse valid', parses(text));
    tally('complete at first pass', bare.read(text, { truncated, input })._status === 'complete');
    tally('valid after rules', validate(value).length === 0);
    tally('fills right', ...right(true));
    tally("model's own fields right", ...right(false));
  });
  return Object.fromEntries(
    [...tallies].map(([name, outcomes]) => [name, `${outcomes.filter(Boolean).length} of ${outcomes.length}`]),
  );
}

export async function run(baseUrl?: string): Promise<void> {
  if (!baseUrl) return console.log('\nThe suite output-model needs the base URL of a model server, and was left out.');
  const all = reports(REPORTS);
  const rows = [];
  for (const schemaMode of [true, false])
    rows.push({ 'schema mode': schemaMode ? 'on' : 'off', ...score(all, await repliesTo(all, baseUrl, schemaMode)) });
  printTable('Work orders from a real model', rows);
}
