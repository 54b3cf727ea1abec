import { asText } from '../../../lib/coerce.ts';
import { isObject, stringifyJson } from '../../../lib/json.ts';
import { ArgumentError, mediaKind, type Style } from './operation.ts';

type Escape = (text: string) => string;
type Pair = [name: string, value: string];

const DELIMITERS: Record<string, string> = { spaceDelimited: '%20', pipeDelimited: '%7C' };

/** Leaves only RFC 3986's unreserved characters, so that no value can act as syntax. */
export function escapeUrl(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

function asMedia(value: unknown, { contentType }: Style): unknown {
  if (contentType === undefined) return value;
  return mediaKind(contentType) === 'json' ? stringifyJson(value) : asText(value);
}

function itemsOf(value: unknown, escape: Escape, explode = false): string[] {
  if (Array.isArray(value)) return value.map((item) => escape(asText(item)));
  if (!isObject(value)) return [escape(asText(value))];
  return Object.entries(value).map(([key, item]) => `${escape(key)}${explode ? '=' : ','}${escape(asText(item))}`);
}

/** A value in a path or a header: the styles `simple`, `label` and `matrix`. */
export function inline(name: string, given: unknown, style: Style, escape: Escape): string {
  const value = asMedia(given, style);
  const items = itemsOf(value, escape, style.explode);
  if (style.style === 'label') return `.${items.join(style.explode ? '.' : ',')}`;
  if (style.style !== 'matrix') return items.join(',');
  if (!style.explode) return `;${escape(name)}=${items.join(',')}`;
  return items.map((item) => (isObject(value) ? `;${item}` : `;${escape(name)}=${item}`)).join('');
}

function bracketed(name: string, value: unknown): Pair[] {
  if (typeof value !== 'object' || value === null) return [[name, value === null ? '' : escapeUrl(asText(value))]];
  return Object.entries(value).flatMap(([key, item]) => bracketed(`${name}%5B${escapeUrl(key)}%5D`, item));
}

/** A value in a query, a cookie or a form, as escaped pairs: the styles `form`, `deepObject` and the delimited two. */
export function pairs(name: string, given: unknown, style: Style = {}): Pair[] {
  const { style: kind = 'form', explode = kind === 'form' } = style;
  const value = asMedia(given, style);
  const key = escapeUrl(name);
  if (kind === 'deepObject') return bracketed(key, value);
  if (!explode) return [[key, itemsOf(value, escapeUrl).join(DELIMITERS[kind] ?? ',')]];
  if (!isObject(value)) return itemsOf(value, escapeUrl).map((item) => [key, item]);
  return Object.entries(value).flatMap(([member, item]) => pairs(member, isObject(item) ? asText(item) : item));
}

/**
 * Joins the pairs of several values. An exploded object names its own pairs, so it could pose as another value,
 * past the contract and the rules: the names of the others, and those that are `taken`, are refused to it.
 */
export function joinApart(values: { name: string; pairs: Pair[] }[], taken: Iterable<string>, separator = '&'): string {
  const names = new Set([...taken, ...values.map(({ name }) => name)].map(escapeUrl));
  return values
    .flatMap(({ name, pairs }) => {
      const own = escapeUrl(name);
      const posing = pairs.find(([key]) => key !== own && names.has(key));
      if (posing) throw new ArgumentError(`${name} may not have a member named ${decodeURIComponent(posing[0])}.`);
      return pairs.map((pair) => pair.join('='));
    })
    .join(separator);
}
