import type { ErrorObject } from 'ajv';
import { fieldMessage } from '../field-messages.ts';
import { stringifyJson } from '../json.ts';
import { didYouMean } from '../suggest.ts';
import { firstRepeat, typeOf } from './exact.ts';

const FORMAT_EXAMPLES = new Map([
  ['date', '2027-01-31'],
  ['time', '14:30:00Z'],
  ['date-time', '2027-01-31T14:30:00Z'],
  ['duration', 'PT15M'],
  ['uri', 'https://example.com/page'],
]);

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).replace(/\p{Cs}$/u, '')}…` : text;
}

function listed(values: unknown[], show: (value: unknown) => string): string {
  const shown = values.slice(0, 20).map((value) => shorten(show(value), 80));
  return shown.join(', ') + (values.length > shown.length ? ` and ${values.length - shown.length} more` : '');
}

export function wrongType(types: string[], value: unknown): string {
  return fieldMessage('type', { expected: [...new Set(types)].join(' or '), actual: typeOf(value) });
}

export function notAmong(allowed: unknown[], value: unknown): string {
  if (allowed.length === 0) return fieldMessage('not_allowed');
  const texts = allowed.filter((one) => typeof one === 'string');
  const suggestion = typeof value === 'string' ? didYouMean(value, texts) : '';
  const values = listed(allowed, stringifyJson) + (suggestion && `.${suggestion}`);
  return fieldMessage(allowed.length > 1 ? 'one_of' : 'const', { values });
}

export function unknownProperty(name: string, { properties = {} }: { properties?: object }): string {
  const known = Object.keys(properties);
  const help = didYouMean(name, known) || (known.length > 0 ? ` Expected: ${listed(known, String)}.` : '');
  return fieldMessage('unknown_property', { help });
}

/** What a value must be. It never repeats the value, which may be large or secret. */
export function messageFor({ keyword, schema: held, data, message = 'is not valid' }: ErrorObject): string {
  switch (keyword) {
    case 'types':
      return wrongType(held as string[], data);
    case 'enum':
      return notAmong(held as unknown[], data);
    case 'const':
      return notAmong([held], data);
    case 'minimum':
    case 'maximum':
    case 'exclusiveMinimum':
    case 'exclusiveMaximum':
    case 'multipleOf':
      return fieldMessage(keyword, { limit: stringifyJson(held) });
    case 'uniqueItems':
      return fieldMessage(keyword, { index: String(firstRepeat(data as unknown[])) });
    case 'pattern':
      return fieldMessage(keyword, { pattern: shorten(held as string, 200) });
    case 'format': {
      const example = FORMAT_EXAMPLES.get(held as string) ?? '';
      return fieldMessage(example ? 'format_with_example' : 'format', { format: held as string, example });
    }
    case 'not':
      return fieldMessage('ruled_out');
    default:
      // Ajv's own sentences, about lengths and counts, are among the field messages too.
      return message.replace('NOT', 'not');
  }
}
