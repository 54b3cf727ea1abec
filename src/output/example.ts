import type { JsonObject } from '../json.ts';
import { patternSample } from './pattern-sample.ts';
import type { Shape } from './shape.ts';
import { put } from './tree.ts';

const FORMATS = new Map([
  ['date', '1999-12-31'],
  ['time', '23:59:58Z'],
  ['date-time', '1999-12-31T23:59:58Z'],
  ['duration', 'P99D'],
  ['email', 'someone@example.invalid'],
  ['hostname', 'example.invalid'],
  ['uri', 'https://example.invalid/'],
  ['url', 'https://example.invalid/'],
  ['uuid', '00000000-0000-4000-8000-000000000000'],
  ['ipv4', '192.0.2.99'],
  ['ipv6', '2001:db8::99'],
]);
/** A model that copies a 0 or a 1 could not be caught. */
const ODD_NUMBER = 98_789;
/** Past these, only what is required is written, and past twice these, nothing. */
const ROOM = { depth: 5, values: 200 };

/** Writes a value that fits a schema. Its texts are blanks such as `<summary>`, so that a copy of one can be told. */
class Writer {
  readonly madeUp = new Set<unknown>([ODD_NUMBER]);
  #values = 0;

  write(general: Shape, name: string, depth: number): unknown {
    if (depth > 2 * ROOM.depth || ++this.#values > 2 * ROOM.values) return;
    let blank: unknown;
    for (const shape of general.forms()) {
      const held = <T>(keyword: string): T | undefined => shape.parts.find((part) => keyword in part)?.[keyword] as T;
      const guess = shape.keys.size > 0 ? 'object' : held('items') ? 'array' : 'string';
      const types = held<string[]>('types') ?? [guess];
      const listed = [...shape.constant, ...(held<unknown[]>('enum') ?? [])];
      for (const type of listed.length > 0 ? ['enum'] : types) {
        const tries = type === 'enum' ? listed : this.#tries(type, shape, held, name, depth);
        const value = tries.find((each) => each !== undefined && shape.problem(each) === undefined);
        if (value === null) blank = null;
        else if (value !== undefined) return value;
      }
    }
    return blank;
  }

  #tries(
    type: string,
    shape: Shape,
    held: <T>(keyword: string) => T | undefined,
    name: string,
    depth: number,
  ): unknown[] {
    const roomy = depth < ROOM.depth && this.#values < ROOM.values;
    if (type === 'object') return [this.#object(shape, depth, roomy)];
    if (type === 'array') {
      const length = Math.min(
        20,
        Math.max(held<number>('minItems') ?? 0, held<[]>('prefixItems')?.length ?? Number(roomy)),
      );
      const items = Array.from({ length }, (_, index) =>
        this.write(shape.item(index), index ? `${name} ${index + 1}` : name, depth + 1),
      );
      return [items.includes(undefined) ? undefined : items, []];
    }
    if (type === 'string') {
      const [pattern, format] = [held<string>('pattern'), held<string>('format')];
      const blank = `<${name}>`.padEnd(Math.min(1000, held<number>('minLength') ?? 0), '.').slice(0, held('maxLength'));
      const texts = [FORMATS.get(format ?? '') ?? blank, pattern && patternSample(pattern)];
      // A sample with little freedom in it, such as "A" or "low", may well be the true value.
      for (const text of texts)
        if (text && (text === texts[0] ? text.length > 3 : /(.)\1\1/.test(text))) this.madeUp.add(text);
      return texts;
    }
    if (type === 'boolean' || type === 'null') return [false, null];
    const bound = (...keywords: string[]): number => Number(keywords.map(held).find((limit) => limit !== undefined));
    const [low, high, step] = [
      bound('minimum', 'exclusiveMinimum'),
      bound('maximum', 'exclusiveMaximum'),
      bound('multipleOf') || 1,
    ];
    return [
      ODD_NUMBER,
      0,
      1,
      low,
      (Math.floor(low / step) + 1) * step,
      (low + high) / 2,
      high,
      (Math.ceil(high / step) - 1) * step,
    ];
  }

  #object(shape: Shape, depth: number, roomy: boolean): JsonObject {
    const object: JsonObject = {};
    for (const key of shape.keys.size > 0 ? shape.keys : ['<key>']) {
      const field = (roomy || shape.required.has(key)) && shape.field(key);
      const value = field ? this.write(field, key === '<key>' ? 'value' : key, depth + 1) : undefined;
      if (value !== undefined) put(object, key, value);
    }
    return object;
  }
}

export interface Example {
  /** Nothing if no valid one was found. */
  value: unknown;
  /** The texts and numbers in it that stand for no real value. */
  madeUp: Set<unknown>;
}

export function isBlank(sample: unknown): boolean {
  return typeof sample === 'string' && sample.startsWith('<');
}

export function exampleOf(root: Shape): Example {
  const writer = new Writer();
  return { value: writer.write(root, 'value', 0), madeUp: writer.madeUp };
}
