import { stringifyJson } from '../json.ts';
import type { OutputShape } from './shape.ts';

/** Beyond these limits only required fields are written, and beyond twice these limits no fields are. */
const ROOM = { depth: 4, values: 200 };

/**
 * The form of a value, with a blank such as `<summary>` wherever the model has to decide. Models copy from examples,
 * and a copied `0` or `"normal"` could not be told from a true value.
 */
export class Example {
  readonly text: string;
  /** The blanks that stand in quotes, and so would pass for text. */
  readonly blanks = new Set<unknown>();
  #values = 0;

  constructor(root: OutputShape) {
    this.text = this.#write(root, 'value', 0);
  }

  #write(general: OutputShape, name: string, depth: number): string {
    const forms = general.forms();
    const shape = forms.find((form) => form.type !== 'null') ?? general;
    const room = Math.max(depth / ROOM.depth, ++this.#values / ROOM.values);
    if (forms.length === 1 && shape.constant.length > 0) return stringifyJson(shape.constant[0]);
    if (shape.type === 'string') return this.#blank(name);
    if (room > 2 || (shape.type !== 'array' && shape.type !== 'object')) return `<${shape.type}>`;
    if (shape.type === 'array') {
      const item = (_: unknown, index: number): string => this.#write(shape.item(index), name, depth + 1);
      return `[${Array.from({ length: shape.prefix || 1 }, item).join(', ')}]`;
    }
    let keys: Iterable<string> = room > 1 ? shape.required : shape.keys;
    if (shape.isMap) keys = ['<key>'];
    const members = [...keys].flatMap((key) => {
      const field = shape.field(key);
      return field ? `${stringifyJson(key)}: ${this.#write(field, shape.isMap ? 'value' : key, depth + 1)}` : [];
    });
    return `{${members.join(', ')}}`;
  }

  #blank(name: string): string {
    this.blanks.add(`<${name}>`);
    return stringifyJson(`<${name}>`);
  }
}
