import sax from 'sax';
import type { Budget } from '../limits.ts';

const MAX_DEPTH = 200;

/** Office's formats come in two sets of namespaces and with any prefixes, so names are compared without them. */
const localName = (name: string): string => name.slice(name.indexOf(':') + 1);

export class Element {
  /** Stands in for an element that is absent. */
  static readonly NONE = new Element('', {});
  readonly name: string;
  readonly attributes: Record<string, string | undefined>;
  readonly children: Element[] = [];
  text = '';

  constructor(name: string, attributes: Record<string, string>) {
    this.name = name;
    this.attributes = attributes;
  }

  /** Word keeps most settings in this attribute. */
  get value(): string | undefined {
    return this.attributes.val;
  }

  child(name: string): Element {
    return this.children.find((child) => child.name === name) ?? Element.NONE;
  }

  has(name: string): boolean {
    return this.child(name) !== Element.NONE;
  }

  /** Whether it has this switch, which is on unless its value says otherwise. */
  isOn(name: string): boolean {
    return this.has(name) && isTrue(this.child(name).value ?? '1');
  }

  all(name: string): Element[] {
    return this.children.filter((child) => child.name === name);
  }

  /** The outermost elements of that name, at any depth. */
  find(name: string): Element[] {
    return this.children.flatMap((child) => (child.name === name ? child : child.find(name)));
  }
}

export const isTrue = (value: string | undefined): boolean => value === '1' || value === 'true' || value === 'on';

export function parseXml(xml: string, elements: Budget, onError: (error: Error) => never): Element {
  const open = [new Element('', {})];
  const parser = sax.parser(true, { position: false });
  parser.onerror = onError;
  parser.onopentag = (tag): void => {
    elements.spend(1);
    const attributes: Record<string, string> = {};
    for (const [name, value] of Object.entries((tag as sax.Tag).attributes)) attributes[localName(name)] = value;
    const element = new Element(localName(tag.name), attributes);
    open.at(-1)!.children.push(element);
    if (open.push(element) > MAX_DEPTH) onError(new Error(`Its elements nest more than ${MAX_DEPTH} deep.`));
  };
  parser.onclosetag = (): void => void open.pop();
  parser.ontext = parser.oncdata = (text): void => void (open.at(-1)!.text += text);
  parser.write(xml.replace(/\r\n?/g, '\n')).close();
  return open[0]!.children[0] ?? Element.NONE;
}
