import { type Command, InvalidArgumentError } from 'commander';
import type { DocumentList, Filter } from '../../lib/contracts/knowledge.ts';
import { messageOf } from '../../lib/errors.ts';
import { stringifyJson } from '../../lib/json.ts';
import { printable } from '../../lib/untrusted-text.ts';
import { batches } from '../../services/knowledge/batches.ts';
import { describeProblem, LOG_PREFIX, partlyRead } from '../../services/knowledge/problems.ts';
import type { HttpClient } from '../client/http-client.ts';
import { asClient, type ClientOptions } from './options.ts';
import { collect, counted, paint } from './output.ts';

/** Small enough for the progress bar to move while a local model works. */
const REQUEST_LENGTH = 200_000;

const EXAMPLES = `
Examples:
  taskward knowledge add ./policies --meta task_type=return_processing
  taskward knowledge search "parcel is 8 days late" --filter doc_type=return_policy
  taskward knowledge remove policies/late-delivery.md`;

interface AddOptions extends ClientOptions {
  meta?: Filter;
  encoding?: string;
}

interface SearchOptions extends ClientOptions {
  topK?: number;
  filter?: Filter;
  taskType?: string;
}

/** A gateway that runs in this process logs the problems that its answers hold too. Each is printed once. */
const printed = new Set<string>();

function printOnce(line: string): void {
  if (!printed.has(line)) console.error(printable(line));
  printed.add(line);
}

function showsLog(message: string): boolean {
  const isOurs = message.startsWith(LOG_PREFIX);
  if (isOurs) printOnce(message.slice(LOG_PREFIX.length));
  return isOurs;
}

async function withClient<T>(options: ClientOptions, work: (client: HttpClient) => Promise<T>): Promise<T> {
  return (await import('./connect.ts')).withGateway({ ...options, showsLog }, work);
}

/** A field that is given twice becomes a list. */
function addField(pair: string, fields: Filter = {}): Filter {
  const [, field, value = ''] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
  if (!field) throw new InvalidArgumentError('Expected field=value.');
  return { ...fields, [field]: Object.hasOwn(fields, field) ? [fields[field] ?? [], value].flat() : value };
}

function warn({ problems = [], notices = [] }: Partial<DocumentList>): void {
  for (const line of [...problems.map(describeProblem), ...notices]) printOnce(line);
}

async function add(paths: string[], options: AddOptions): Promise<void> {
  const [{ listFiles }, { readDocuments }, { SingleBar }] = await Promise.all([
    import('../../services/knowledge/files/list.ts'),
    import('../../services/knowledge/files/read.ts'),
    import('cli-progress'),
  ]);
  const { files, problems } = await listFiles(
    paths.map((path) => ({ path, encoding: options.encoding })),
    process.cwd(),
  );
  const total = { indexed: 0, unchanged: 0 };
  const bar = new SingleBar({
    format: '{bar} {percentage}% of {total} files, {eta_formatted} left',
    clearOnComplete: true,
  });
  await withClient(options, async (client) => {
    bar.start(files.size, 0);
    for (const [name, file] of files) {
      const parsed = await readDocuments(file, name).catch((error: unknown) => {
        problems.push({ file: name, message: messageOf(error) });
      });
      const all =
        parsed?.documents?.map((each) => ({ ...each, metadata: { ...options.meta, ...each.metadata } })) ?? [];
      problems.push(...all.flatMap(({ metadata }) => partlyRead(name, metadata)));
      for (const documents of batches(all, REQUEST_LENGTH, ({ text }) => text.length + 200)) {
        const answer = await client.request('POST /knowledge', { body: { documents } });
        total.indexed += answer.indexed;
        total.unchanged += answer.unchanged;
        bar.increment(documents.length / all.length);
      }
      if (all.length === 0) bar.increment();
    }
  }).finally(() => bar.stop());
  warn({ problems });
  const summary = `Indexed ${counted(total.indexed, 'document')}; ${total.unchanged} unchanged.`;
  console.log(options.json ? stringifyJson({ ...total, problems }) : summary);
  if (problems.length > 0) process.exitCode = 1;
}

async function list(options: ClientOptions): Promise<void> {
  const all = await withClient(options, async (client) => {
    const pages = await collect(client.pages('GET /knowledge', { query: { limit: 1000 } }));
    return { ...pages.at(-1), documents: pages.flatMap(({ documents }) => documents) };
  });
  if (options.json) return console.log(stringifyJson(all));
  const { table } = await import('./table.ts');
  const rows = all.documents.map(({ id, passages, title, metadata }) => [
    id,
    `${passages}`,
    title,
    stringifyJson(metadata),
  ]);
  console.log(rows.length > 0 ? table(['ID', 'PASSAGES', 'TITLE', 'METADATA'], rows) : 'There are no documents.');
  warn(all);
}

async function search(words: string[], options: SearchOptions): Promise<void> {
  const body = { query: words.join(' '), top_k: options.topK, filter: options.filter, task_type: options.taskType };
  const found = await withClient(options, (client) => client.request('POST /knowledge/search', { body }));
  if (options.json) return console.log(stringifyJson(found));
  const shown = found.results.map(
    ({ document_id, title, text, score }) =>
      `${paint('bold', printable(document_id))}  ${printable(title)}  ${paint('dim', score.toFixed(2))}\n${printable(text)}`,
  );
  console.log(shown.join('\n\n') || 'Nothing matches.');
  warn(found);
}

async function remove(ids: string[], options: ClientOptions): Promise<void> {
  await withClient(options, async (client) => {
    for (const id of ids) {
      const removed = await client.request('DELETE /knowledge/{id}', { id });
      console.log(options.json ? stringifyJson(removed) : `Removed ${printable(id)}.`);
    }
  });
}

export function addKnowledge(program: Command): void {
  const knowledge = program
    .command('knowledge')
    .description('add, list, search and remove the documents that prompts draw on')
    .addHelpText('after', EXAMPLES);
  asClient(knowledge.command('add <paths...>'))
    .description('index files and folders; exits with 1 if a file could not be read in full')
    .option('--encoding <name>', 'for text files with no byte order mark, such as windows-1252 or gbk (default: utf-8)')
    .option('--meta <field=value>', 'metadata for documents that do not set the field themselves', addField)
    .action(add);
  asClient(knowledge.command('list')).description('list the documents').action(list);
  asClient(knowledge.command('search <query...>'))
    .description('print the best passages')
    .option('-k, --top-k <count>', 'how many (default: 3)', Number)
    .option('--filter <field=value>', 'only documents with this metadata', addField)
    .option('--task-type <name>', 'only documents that a task of this type would get')
    .action(search);
  asClient(knowledge.command('remove <ids...>')).description('remove documents').action(remove);
}
