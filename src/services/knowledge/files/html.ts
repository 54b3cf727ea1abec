import Turndown from 'turndown';
import { unwrap } from '../terms.ts';
import { Budget, textBudget } from './limits.ts';
import { numeral, raised, struck } from './marks.ts';
import { type Cell, cellsInOrder, filledCells, onlyLaysOut, type Row, tableOf } from './table.ts';
import type { Reading } from './types.ts';

/** As in the HTML standard. */
const MAX_COLSPAN = 1000;
const MAX_TAGS = 500_000;
const LIST_TYPES = new Map([
  ['a', 'lowerLetter'],
  ['A', 'upperLetter'],
  ['i', 'lowerRoman'],
  ['I', 'upperRoman'],
]);
const CSS_LIST_TYPES = new Map([
  ['lower-alpha', 'lowerLetter'],
  ['lower-latin', 'lowerLetter'],
  ['upper-alpha', 'upperLetter'],
  ['upper-latin', 'upperLetter'],
  ['lower-roman', 'lowerRoman'],
  ['upper-roman', 'upperRoman'],
]);

/** As much of the DOM as is used. */
interface Element {
  nodeName: string;
  textContent: string;
  parentNode: Element;
  parentElement: Element | null;
  children: ArrayLike<Element>;
  getAttribute(name: string): string | null;
  hasAttribute(name: string): boolean;
}

/** The children with these names that take up a place. */
const childrenOf = (node: Element, ...names: string[]): Element[] =>
  Array.from(node.children).filter((child) => names.includes(child.nodeName) && !isRemoved(child));

function numberIn(node: Element, attribute: string): number | undefined {
  const value = parseInt(node.getAttribute(attribute) ?? '');
  return Number.isNaN(value) ? undefined : value;
}

/** The words of a property's value in the element's own `style`. */
function styleOf(node: Element, property: string): string[] {
  const style = node.getAttribute('style')?.toLowerCase();
  const value = style && new RegExp(String.raw`(?:^|;)\s*${property}\s*:([^;!]*)`).exec(style)?.[1];
  return value?.split(/\s+/) ?? [];
}

/** A closed tab or accordion panel does not count as hidden, since a reader opens it with a click. */
const isPanel = (node: Element): boolean =>
  node.getAttribute('hidden') === 'until-found' || /^(tabpanel|region)$/.test(node.getAttribute('role') ?? '');

const isRemoved = (node: Element): boolean =>
  (node.hasAttribute('hidden') || styleOf(node, 'display').includes('none')) && !isPanel(node);

/** What is only invisible keeps its place in a table or a list. */
const isHidden = (node: Element): boolean =>
  isRemoved(node) || (styleOf(node, 'visibility').includes('hidden') && !isPanel(node));

const isStruck = (node: Element): boolean =>
  /^(S|STRIKE)$/.test(node.nodeName) || styleOf(node, 'text-decoration(?:-line)?').includes('line-through');

const isInside = (node: Element | null, test: (node: Element) => boolean): boolean =>
  !!node && (test(node) || isInside(node.parentElement, test));

/** Marks each paragraph once. Marks around a table would break it, and its cells have their own. */
const struckBlocks = (markdown: string): string =>
  markdown
    .trim()
    .split(/\n{2,}/)
    .map((block) => (block.startsWith('| ') ? block : struck(block.replaceAll('~~', ''))))
    .join('\n\n');

/** A cell's text goes straight to its table, so what a row or a table does to its cells is applied here. */
function cellText(text: string, cell: Element): string {
  if (isInside(cell, isHidden)) return '';
  return isInside(cell, isStruck) ? struckBlocks(text) : text;
}

/** What a form's field shows. */
function fieldOf(_text: string, node: Element): string {
  const type = node.getAttribute('type')?.toLowerCase();
  if (type === 'checkbox' || type === 'radio') return node.hasAttribute('checked') ? '☑' : '☐';
  return type === 'hidden' || type === 'password' ? '' : (node.getAttribute('value') ?? '');
}

/** What is shown before each item of a list. */
function markersOf(list: Element): Map<Element, string> {
  const items = childrenOf(list, 'LI');
  if (list.nodeName !== 'OL') return new Map(items.map((item) => [item, '-']));
  const format =
    styleOf(list, 'list-style(?:-type)?')
      .map((word) => CSS_LIST_TYPES.get(word))
      .find(Boolean) ?? LIST_TYPES.get(list.getAttribute('type') ?? '');
  const step = list.hasAttribute('reversed') ? -1 : 1;
  let count = (numberIn(list, 'start') ?? (step < 0 ? items.length : 1)) - step;
  return new Map(items.map((item) => [item, `${numeral((count = numberIn(item, 'value') ?? count + step), format)}.`]));
}

/** Puts the cells of a `thead`, `tbody` or `tfoot` in their places. */
function gridOf(group: Element, texts: Map<Element, string>, places: Budget): Row[] {
  const elements = childrenOf(group, 'TR');
  const rows = elements.map((): Row => []);
  elements.forEach((element, top) => {
    let left = 0;
    for (const child of childrenOf(element, 'TD', 'TH')) {
      while (rows[top]![left]) left++;
      const cell: Cell = { text: texts.get(child) ?? '', isMarked: child.nodeName === 'TH' };
      const width = Math.min(Math.max(1, numberIn(child, 'colspan') ?? 1), MAX_COLSPAN);
      const height = Math.abs(numberIn(child, 'rowspan') ?? 1) || rows.length;
      for (const row of rows.slice(top, top + height)) {
        places.spend(width);
        for (let at = left; at < left + width; at++) row[at] = cell;
      }
    }
  });
  return rows;
}

/** A page's content as Markdown, without its scripts, styles, menus and what it hides or marks as deleted. */
export function readHtml(html: string): Reading {
  const tags = new Budget(MAX_TAGS, `has more than ${MAX_TAGS.toLocaleString('en')} tags`);
  for (const opening = /<[a-z]/gi; opening.test(html);) tags.spend(1);
  const metadata: Record<string, string> = {};
  const notRead = new Set<string>();
  let title: string | undefined;
  const [characters, places] = [textBudget(), textBudget()];
  const cellTexts = new Map<Element, string>();
  const markers = new Map<Element, Map<Element, string>>();

  const table = (_text: string, node: Element): string => {
    const grids = (name: string): Row[] => childrenOf(node, name).flatMap((group) => gridOf(group, cellTexts, places));
    const declared = grids('THEAD');
    const rows = [...declared, ...grids('TBODY'), ...grids('TFOOT')];
    const isHeader = (row: Row): boolean => filledCells(row).every((cell) => cell.isMarked);
    const head = declared.length > 0 ? declared : rows.filter((row) => isHeader(row) && filledCells(row).length > 0);
    const isLayout = node.getAttribute('role') === 'presentation' || onlyLaysOut(rows);
    const caption = childrenOf(node, 'CAPTION').map((each) => cellTexts.get(each));
    return `\n\n${[...caption, isLayout ? cellsInOrder(rows) : tableOf(rows, characters, new Set(head))].join('\n\n')}\n\n`;
  };
  const item = (text: string, node: Element): string => {
    const list = node.parentNode;
    if (!markers.has(list)) markers.set(list, markersOf(list));
    return `${markers.get(list)!.get(node) ?? '-'} ${text.trim().replace(/\n(?=.)/g, '\n    ')}\n`;
  };
  const aside = (_text: string, node: Element): string => {
    const name = node.getAttribute('name');
    if (node.nodeName === 'TITLE') title ??= node.textContent.trim() || undefined;
    if (node.nodeName === 'META' && name && name !== 'viewport') metadata[name] = node.getAttribute('content') ?? '';
    return node.nodeName === 'IMG' ? (node.getAttribute('alt') ?? '') : '';
  };
  const embedded = (text: string, node: Element): string => {
    if (!isHidden(node.parentNode) && node.parentNode.nodeName !== 'NOSCRIPT')
      notRead.add(`It shows another file in an <${node.nodeName.toLowerCase()}>. Add that file by itself.`);
    return text;
  };
  const rules = new Map<string, (text: string, node: Element) => string>();
  const on = (names: string, rule: (text: string, node: Element) => string): void =>
    names.split(' ').forEach((name) => rules.set(name, rule));
  on('TITLE META IMG SCRIPT STYLE NAV TEMPLATE DEL RT RP', aside);
  on('TD TH CAPTION', (text, node) => (cellTexts.set(node, cellText(text, node)), ''));
  on('TABLE', table);
  on('LI', item);
  on('SUP', raised);
  on('INPUT', fieldOf);
  on('OPTION', (text, node) => ` ${node.hasAttribute('selected') ? '☑' : '☐'} ${text} `);
  // The labels of an SVG drawing would otherwise run together.
  on('text', (text) => ` ${text} `);
  on('IFRAME EMBED OBJECT', embedded);

  const replacement = (content: string, element: unknown): string => {
    const node = element as Element & { isBlock: boolean };
    if (isHidden(node)) return '';
    const text = isStruck(node) ? struckBlocks(content) : content;
    return rules.get(node.nodeName)?.(text, node) ?? (node.isBlock ? `\n\n${text}\n\n` : text);
  };
  const isOurs = (node: unknown): boolean =>
    rules.has((node as Element).nodeName) || isHidden(node as Element) || isStruck(node as Element);
  const converter = new Turndown({ headingStyle: 'atx', codeBlockStyle: 'fenced' }).addRule('layout', {
    filter: isOurs,
    replacement,
  });
  // The text is for a model and is never rendered, so `order_id` needs no backslash.
  converter.escape = (text) => text;
  const text = converter.turndown(unwrap(html));
  return { title, text, metadata, notRead: [...notRead] };
}
