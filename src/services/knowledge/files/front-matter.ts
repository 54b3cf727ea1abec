import { parse as parseToml } from 'smol-toml';
import { parseDocument, visit } from 'yaml';
import { messageOf } from '../../../lib/errors.ts';
import { isObject, type JsonObject } from '../../../lib/json.ts';

/** The first line may name a language, as in `---toml`. */
const FRONT_MATTER = /^\s*(---|\+\+\+)([a-z]*)[ \t]*\n([^]*?)(?<=\n)(?:\1|\.\.\.)[ \t]*(?:\n|$)/i;
const OPENS_FRONT_MATTER = /^\s*(---|\+\+\+(?=\s*\n))[a-z]*\s+(?:[^\s:]+:|[\w-]+ *=)/i;
const TOML_FIELD = /^\s*[\w-]+ *=/;

/** Fields compare as text, so a number that would come back with other digits, such as `007` or `1.10`, stays text. */
function yamlFields(yaml: string): unknown {
  const document = parseDocument(yaml, { logLevel: 'error' });
  if (document.errors[0]) throw document.errors[0];
  visit(document, {
    Scalar(_key, node) {
      if (typeof node.value === 'number' && String(node.value) !== node.source) node.value = node.source;
    },
  });
  return document.toJS();
}

/** Dates and very large integers become text, as they do in YAML. */
function tomlFields(toml: string): unknown {
  const fields = parseToml(toml, { integersAsBigInt: 'asNeeded' });
  return JSON.parse(JSON.stringify(fields, (_key, value: unknown) => (typeof value === 'bigint' ? `${value}` : value)));
}

const PARSERS = new Map([
  ['YAML', yamlFields],
  ['YML', yamlFields],
  ['JSON', yamlFields],
  ['TOML', tomlFields],
]);

/** Front matter that cannot be read is an error, since without its `task_type` a document is open to every task. */
export function splitFrontMatter(whole: string): { fields?: JsonObject; text: string } {
  const [head, fence, named, source = ''] = FRONT_MATTER.exec(whole) ?? [];
  if (!head) {
    const unclosed = OPENS_FRONT_MATTER.exec(whole)?.[1];
    if (unclosed) throw new Error(`Its front matter has no closing ${unclosed}.`);
    return { text: whole };
  }
  const language = named?.toUpperCase() || (fence === '+++' || TOML_FIELD.test(source) ? 'TOML' : 'YAML');
  const parse = PARSERS.get(language);
  if (!parse) throw new Error(`Its front matter is marked as ${named}. Write it in YAML or TOML.`);
  try {
    const fields = parse(source);
    // Two horizontal rules with prose between them are not front matter.
    return isObject(fields) ? { fields, text: whole.slice(head.length) } : { text: whole };
  } catch (error) {
    const reason = messageOf(error).replace(/^Invalid TOML document: |:?\n[^]*/g, '');
    throw new Error(`Its front matter is not valid ${language}: ${reason}`, { cause: error });
  }
}
