import { textBudget } from '../limits.ts';
import { raised, struck } from '../marks.ts';
import { cellsInOrder, onlyLaysOut, type Row, tableOf } from '../table.ts';
import type { Reading } from '../types.ts';
import { Archive, pathOf, type Relationship } from './archive.ts';
import { Numbering } from './numbering.ts';
import { Styles } from './styles.ts';
import { Element, isTrue } from './xml.ts';

/** Word's own limit. */
const MAX_COLUMNS = 63;
/** A picture of more than 100 cm², at 360,000 units to the centimetre, may be a scan, and is no logo or icon. */
const LARGE_PICTURE = 100 * 360_000 ** 2;
const CHARACTERS = new Map([
  ['tab', '\t'],
  ['ptab', '\t'],
  ['br', '\n'],
  ['cr', '\n'],
  ['noBreakHyphen', '-'],
]);
/** Tracked deletions, reading aids above a word, and properties, among which are earlier versions of properties. */
const NOT_SHOWN = /^(del|moveFrom|rt|\w+Pr)$/;
/** The symbols that can change a meaning, by font and code. */
const SYMBOLS = new Map(
  Object.entries({
    'Wingdings FC': '✓',
    'Wingdings FB': '✗',
    'Wingdings FE': '☑',
    'Wingdings FD': '☒',
    'Wingdings A8': '☐',
    'Wingdings 6F': '☐',
    'Wingdings 2 50': '✓',
    'Wingdings 2 4F': '✗',
    'Wingdings 2 52': '☑',
    'Wingdings 2 A3': '☐',
    'Symbol A3': '≤',
    'Symbol B3': '≥',
    'Symbol B1': '±',
    'Symbol B4': '×',
    'Symbol B0': '°',
    'Symbol 2D': '−',
  }),
);

/** Turns the XML of a Word file into Markdown, as it reads with its tracked changes accepted. */
class WordReader {
  readonly notRead = new Set<string>();
  readonly #styles: Styles;
  readonly #numbering: Numbering;
  /** By the name of the element that refers to a note, and its id. */
  readonly #notes: Map<string, Element>;
  readonly #characters = textBudget();
  readonly #tableCharacters = textBudget();
  /** The properties of the paragraph that is being read. Notes and text boxes put paragraphs inside others. */
  readonly #openParagraphs: Element[] = [];

  constructor(styles: Element, numbering: Element, notes: Element[]) {
    this.#styles = new Styles(styles);
    this.#numbering = new Numbering(numbering);
    this.#notes = new Map(notes.map((note) => [`${note.name}Reference ${note.attributes.id}`, note]));
  }

  /** The paragraphs and tables of the body, or of a cell, a note or a text box. */
  blocks(parent: Element): string {
    const blocks: string[] = [];
    let carried = '';
    for (const element of shown(parent, 'p', 'tbl', 'altChunk')) {
      if (element.name === 'altChunk')
        this.notRead.add('It has content in another format. Open it in Word and save it.');
      else if (element.name === 'tbl') blocks.push(this.#table(element));
      else {
        this.#openParagraphs.push(element.child('pPr'));
        carried += this.#inline(element);
        this.#openParagraphs.pop();
        // A paragraph whose end was deleted runs on into the next one.
        const mark = element.child('pPr').child('rPr');
        if (mark.has('del') || mark.has('moveFrom')) continue;
        blocks.push(this.#paragraph(element.child('pPr'), carried));
        carried = '';
      }
    }
    return [...blocks, carried].filter((block) => block.trim()).join('\n\n');
  }

  #paragraph(properties: Element, content: string): string {
    const { label = '', level = 0 } = this.#numbering.next(this.#styles.inherited(properties)) ?? {};
    if (!content.trim()) return '';
    this.#characters.spend(label.length);
    const text = `${label} ${content.trim().replaceAll('~~~~', '')}`.trim();
    const heading = this.#styles.headingLevel(properties);
    return heading ? `${'#'.repeat(heading)} ${text.replace(/(?<!\n)\n(?!\n)/g, ' ')}` : '  '.repeat(level) + text;
  }

  #table(table: Element): string {
    const rows: Row[] = [];
    const header = new Set<Row>();
    const columnsIn = ({ value = '0' }: Element): number => Math.min(Math.max(0, parseInt(value) || 0), MAX_COLUMNS);
    for (const element of shown(table, 'tr')) {
      const properties = element.child('trPr');
      if (properties.has('del')) continue;
      const row: Row = Array.from({ length: columnsIn(properties.child('gridBefore')) });
      for (const child of shown(element, 'tc')) {
        const format = child.child('tcPr');
        const continues = (merge: string): boolean => format.has(merge) && format.child(merge).value !== 'restart';
        const merged = (continues('vMerge') && rows.at(-1)?.[row.length]) || (continues('hMerge') && row.at(-1));
        const cell = merged || { text: this.blocks(child) };
        for (let span = columnsIn(format.child('gridSpan')) || 1; span > 0; span--) row.push(cell);
      }
      this.#characters.spend(row.length);
      if (this.#styles.isOn(properties, 'tblHeader')) header.add(row);
      rows.push(row);
    }
    return onlyLaysOut(rows) ? cellsInOrder(rows) : tableOf(rows, this.#tableCharacters, header);
  }

  #inline(parent: Element): string {
    return parent.children.map((child) => (NOT_SHOWN.test(child.name) ? '' : this.#textOf(child))).join('');
  }

  #textOf(element: Element): string {
    const { name, attributes } = element;
    const part = (child: string): string => this.#inline(element.child(child));
    switch (name) {
      case 't':
        this.#characters.spend(element.text.length);
        return element.text;
      case 'r':
        return this.#run(element);
      case 'hyperlink':
        return attributes.href ? `[${this.#inline(element)}](${attributes.href})` : this.#inline(element);
      case 'footnoteReference':
      case 'endnoteReference':
        return this.#note(`${name} ${attributes.id}`);
      case 'sym':
        return SYMBOLS.get(`${attributes.font} ${attributes.char?.slice(-2).toUpperCase()}`) ?? '�';
      case 'checkBox':
        return isTrue(element.has('checked') ? (element.child('checked').value ?? '1') : element.child('default').value)
          ? '☑'
          : '☐';
      case 'AlternateContent':
        return part('Choice') || part('Fallback');
      case 'txbxContent':
        return `\n\n${this.blocks(element)}\n\n`;
      case 'drawing':
        return this.#drawing(element);
      case 'OLEObject':
        this.notRead.add('It has an embedded file, such as a workbook. Add that file by itself.');
        return '';
      // The parts of an equation.
      case 'f':
        return `(${part('num')})/(${part('den')})`;
      case 'sup':
        return `^(${this.#inline(element)})`;
      case 'rad':
        return `${part('deg')}√(${part('e')})`;
      case 'd':
        return `(${this.#inline(element)})`;
      default:
        return CHARACTERS.get(name) ?? this.#inline(element);
    }
  }

  #run(run: Element): string {
    const properties = run.child('rPr');
    const isOn = (name: string): boolean => this.#styles.isOn(properties, name, this.#openParagraphs.at(-1));
    if (isOn('vanish')) return '';
    const text = this.#inline(run);
    if (isOn('strike') || isOn('dstrike')) return struck(text);
    return this.#styles.property(properties, 'vertAlign').value === 'superscript' ? raised(text) : text;
  }

  /** A note stands where it is referred to, so that it is in the same passage. Each is given once. */
  #note(key: string): string {
    const note = this.#notes.get(key);
    this.#notes.delete(key);
    return note ? ` [Note: ${this.blocks(note).replace(/\s+/g, ' ')}]` : '';
  }

  #drawing(drawing: Element): string {
    const text = this.#inline(drawing);
    const description = drawing.find('docPr')[0]?.attributes.descr;
    const { cx, cy } = drawing.find('extent')[0]?.attributes ?? {};
    if (/\/(chart|chartex|diagram)$/.test(drawing.find('graphicData')[0]?.attributes.uri ?? ''))
      this.notRead.add('It has a chart or a diagram. Give what it shows in text.');
    else if (drawing.find('blip').length > 0 && !text && Number(cx) * Number(cy) > LARGE_PICTURE)
      this.notRead.add('It has a large picture. If that shows text, give the text too.');
    return text || (description ? ` [Picture: ${description}] ` : '');
  }
}

/** The children with these names, including those inside content controls and tracked insertions. */
function shown(parent: Element, ...names: string[]): Element[] {
  return parent.children.flatMap((child) => {
    if (names.includes(child.name)) return child;
    return NOT_SHOWN.test(child.name) || child.name === 'Fallback' ? [] : shown(child, ...names);
  });
}

/** The ids of the headers and footers for first and even pages that Word keeps after they are switched off. */
function unusedMargins(body: Element, settings: Element): Set<string | undefined> {
  const sections = body.find('sectPr');
  const unused = [
    ...(sections.some((section) => section.isOn('titlePg')) ? [] : ['first']),
    ...(settings.isOn('evenAndOddHeaders') ? [] : ['even']),
  ];
  const references = sections.flatMap(({ children }) => children.map(({ attributes }) => attributes));
  return new Set(references.filter(({ type = '' }) => unused.includes(type)).map(({ id }) => id));
}

/** Gives each link in a part its address as `href`. The id that it has means something only in that part. */
function withLinks(part: Element, related: Relationship[]): Element {
  const addresses = new Map(related.filter(({ type }) => type === 'hyperlink').map(({ id, path }) => [id, path]));
  for (const { attributes } of part.find('hyperlink')) attributes.href = addresses.get(attributes.id ?? '');
  return part;
}

export async function readWord(bytes: Buffer): Promise<Reading> {
  const archive = await Archive.open(bytes);
  const { root, related } = await archive.main('document');
  const partAt = async (path?: string): Promise<Element> =>
    path ? withLinks(await archive.part(path), await archive.relationships(path)) : Element.NONE;
  const part = (type: string): Promise<Element> => partAt(pathOf(related, type));
  const notes = [...(await part('footnotes')).children, ...(await part('endnotes')).children];
  const reader = new WordReader(await part('styles'), await part('numbering'), notes);
  const body = reader.blocks(withLinks(root, related).child('body'));
  // Page headers and footers may say which version this is, or until when it holds.
  const margins = new Set<string>();
  const unused = unusedMargins(root.child('body'), await part('settings'));
  for (const { id, type, path } of related)
    if ((type === 'header' || type === 'footer') && !unused.has(id)) margins.add(reader.blocks(await partAt(path)));
  return {
    text: [body, ...[...margins].filter((text) => /\p{L}/u.test(text))].join('\n\n'),
    notRead: [...reader.notRead],
  };
}
