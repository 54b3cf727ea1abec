import type { ErrorObject } from 'ajv';
import { stringifyJson } from '../json.ts';
import { didYouMean } from '../suggest.ts';
import { firstRepeat, typeOf } from './exact.ts';
import type { Part } from './flatten.ts';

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
  return `must be ${[...new Set(types)].join(' or ')}, not ${typeOf(value)}`;
}

export function notAmong(allowed: unknown[], value: unknown): string {
  if (allowed.length === 0) return 'is not allowed';
  const texts = allowed.filter((one) => typeof one === 'string');
  const suggestion = typeof value === 'string' ? didYouMean(value, texts) : '';
  return `must be ${allowed.length > 1 ? 'one of ' : ''}${listed(allowed, stringifyJson)}${suggestion && `.${suggestion}`}`;
}

export function unknownProperty(name: string, { properties = {} }: Part): string {
  const known = Object.keys(properties);
  const help = didYouMean(name, known) || (known.length > 0 ? ` Expected: ${listed(known, String)}.` : '');
  return `is not a known property.${help}`;
}

/** What a value must be. It never repeats the value, which may be large or secret. */
export function messageFor({ keyword, schema: held, data, message = 'is not valid' }: ErrorObject): string {
  const limit = (): string => stringifyJson(held);
  switch (keyword) {
    case 'types':
      return wrongType(held as string[], data);
    case 'enum':
      return notAmong(held as unknown[], data);
    case 'const':
      return notAmong([held], data);
    case 'minimum':
      return `must be at least ${limit()}`;
    case 'maximum':
      return `must be at most ${limit()}`;
    case 'exclusiveMinimum':
      return `must be more than ${limit()}`;
    case 'exclusiveMaximum':
      return `must be less than ${limit()}`;
    case 'multipleOf':
      return `must be a multiple of ${limit()}`;
    case 'uniqueItems':
      return `must not repeat an item, but item ${firstRepeat(data as unknown[])} equals an earlier one`;
    case 'pattern':
      return `must match the pattern ${shorten(held as string, 200)}`;
    case 'format': {
      const example = FORMAT_EXAMPLES.get(held as string);
      return `must be a valid ${held as string}${example ? `, such as ${example}` : ''}`;
    }
    case 'not':
      return 'has a form that the schema rules out';
    default:
      return message.replace('NOT', 'not');
  }
}
