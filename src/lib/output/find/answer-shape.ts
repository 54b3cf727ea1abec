import type { JsonObject } from '../../json.ts';
import { typeOf } from '../../schema/exact.ts';
import type { OutputShape } from '../shape.ts';
import { Fields, Flaw, type Tree, treeOf } from '../tree.ts';

/** The top-level shape of an answer to one schema, by which the answer is told from other JSON in a reply. */
export class AnswerShape {
  /** The schema itself, to recognise a reply that echoes it. */
  readonly schema: Tree;
  readonly objects: OutputShape[];
  readonly arrays: OutputShape[];
  /** Whether no form of it names a key. */
  readonly isMap: boolean;

  constructor(root: OutputShape, schema: JsonObject) {
    const forms = root.forms();
    this.schema = treeOf(schema);
    this.objects = forms.filter((form) => form.allows('object') && (form.says('types') || !form.says('items')));
    this.arrays = forms.filter((form) => form.allows('array') && (form.says('types') || form.isMap));
    this.isMap = this.objects.every((form) => form.isMap);
  }

  names(key: string): boolean {
    return this.objects.some((form) => form.keys.has(key));
  }

  /** The keys of an object that suggest that it is the answer. */
  keysOf(tree: Tree, forms = this.objects): string[] {
    if (!(tree instanceof Fields)) return [];
    const belongs = (form: OutputShape, key: string): boolean => {
      const field = form.field(key);
      // A map takes any key, so there the value has to tell an entry from a wrapper.
      if (!field || form.keys.has(key) || !(tree.get(key) instanceof Fields)) return field !== undefined;
      return field.forms().some((entry) => entry.allows('object'));
    };
    return [...tree.keys()].filter((key) => forms.some((form) => belongs(form, key)));
  }

  /** Whether it is a field that holds neither an object nor an array. */
  takesOnlyScalars(key: string): boolean {
    const nests = (form: OutputShape): boolean => form.allows('object') || form.allows('array');
    return this.names(key) && !this.objects.some((form) => form.field(key)?.forms().some(nests));
  }

  /** Whether it is of the kind that the wanted array has at that place. It may still be invalid. */
  takesItem(item: Tree, index: number): boolean {
    if (item instanceof Flaw) return false;
    const kind = item instanceof Fields ? 'object' : typeOf(item);
    const kinds = kind === 'integer' || kind === 'number' ? ['integer', 'number'] : [kind];
    const forms = this.arrays.flatMap((form) => form.item(index).forms());
    return forms.some((form) => kinds.some((each) => form.allows(each)));
  }

  takesObject(key: string): boolean {
    return this.objects.some((form) => form.field(key)?.allows('object'));
  }

  hasAllRequired(tree: Tree): boolean {
    const has = (key: string): boolean => tree instanceof Fields && tree.has(key);
    return this.objects.some(({ required }) => required.size > 0 && [...required].every(has));
  }

  /** Whether it looks like one element of the array that is wanted. */
  isElement(fields: Fields): boolean {
    const items = this.arrays.flatMap((form) => form.item(0).forms()).filter((item) => !item.isMap);
    return this.keysOf(fields, items).length > 0;
  }
}
