import Turndown from 'turndown';
import { unwrap } from '../../terms.ts';
import { Budget, textBudget } from '../limits.ts';
import { numeral, raised, struck } from '../marks.ts';
import { type Cell, cellsInOrder, filledCells, onlyLaysOut, type Row, tableOf } from '../table.ts';
import type { Reading } from '../types.ts';
import { type Element, find } from './element.ts';
import { applyStyleSheets, isHidden, isRaised, isRemoved, isStruck, listStyleOf } from './styles.ts';
import { isStray, partOf, partsIn } from './table-parts.ts';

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

function numberIn(node: Element, attribute: string): number | undefined {
  const value = parseInt(node.getAttribute(attribute) ?? '');
  return Number.isNaN(value) ? undefined : value;
}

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

/** A cell may say yes or no with an icon alone. That has a label, or at least a file or a class that names it. */
function iconIn(cell: Element): string {
  const icons = find(cell, '[aria-label], [title], img:not([alt]), i[class], svg[class]');
  const icon = icons.find((each) => !isInside(each, isHidden));
  if (!icon) return '';
  const file = icon.getAttribute('src')?.replace(/^data:[^]*|^.*\//, '');
  const name = icon.getAttribute('aria-label') || icon.getAttribute('title') || file || icon.getAttribute('class');
  return name ? `[Picture: ${name}]` : '[Picture]';
}

/** The two parts of a fraction or a power in MathML. */
const partsOf = (node: Element): string[] => Array.from(node.children, ({ textContent }) => `(${textContent.trim()})`);

/** What a form's field shows. */
function fieldOf(_text: string, node: Element): string {
  const type = node.getAttribute('type')?.toLowerCase();
  if (type === 'checkbox' || type === 'radio') return node.hasAttribute('checked') ? '☑' : '☐';
  return type === 'hidden' || type === 'password' ? '' : (node.getAttribute('value') ?? '');
}

/** What is shown before each item of a list. */
function markersOf(list: Element): Map<Element, string> {
  const items = Array.from(list.children).filter((child) => child.nodeName === 'LI' && !isRemoved(child));
  if (list.nodeName !== 'OL') return new Map(items.map((item) => [item, '-']));
  const format =
    listStyleOf(list)
      .map((word) => CSS_LIST_TYPES.get(word))
      .find(Boolean) ?? LIST_TYPES.get(list.getAttribute('type') ?? '');
  const step = list.hasAttribute('reversed') ? -1 : 1;
  let count = (numberIn(list, 'start') ?? (step < 0 ? items.length : 1)) - step;
  return new Map(items.map((item) => [item, `${numeral((count = numberIn(item, 'value') ?? count + step), format)}.`]));
}

/** Puts the cells of a `thead`, `tbody`, `tfoot` or ARIA table in their places. */
function gridOf(group: Element, texts: Map<Element, string>, places: Budget): Row[] {
  const elements = partsIn(group, 'TR');
  const rows = elements.map((): Row => []);
  elements.forEach((element, top) => {
    let left = 0;
    for (const child of partsIn(element, 'TD', 'TH')) {
      const span = (name: string): number => numberIn(child, name) ?? numberIn(child, `aria-${name}`) ?? 1;
      left = Math.max(left, Math.min(numberIn(child, 'aria-colindex') ?? 1, MAX_COLSPAN) - 1);
      while (rows[top]![left]) left++;
      const cell: Cell = { text: texts.get(child) ?? '', isMarked: partOf(child) === 'TH' };
      const width = Math.min(Math.max(1, span('colspan')), MAX_COLSPAN);
      const height = Math.abs(span('rowspan')) || rows.length;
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

  const table = (outsideCells: string, node: Element): string => {
    // A table with no header may only lay out a page, with pictures for spacing.
    if (find(node, 'th, [role=columnheader], [role=rowheader]').length > 0)
      for (const cell of find(node, 'td, [role=cell], [role=gridcell]'))
        if (!cellTexts.get(cell)?.trim()) cellTexts.set(cell, iconIn(cell));
    const grids = (name: string): Row[] => partsIn(node, name).flatMap((group) => gridOf(group, cellTexts, places));
    const declared = grids('THEAD');
    const rows = [...declared, ...gridOf(node, cellTexts, places), ...grids('TBODY'), ...grids('TFOOT')];
    const isHeader = (row: Row): boolean => filledCells(row).every((cell) => cell.isMarked);
    const head = declared.length > 0 ? declared : rows.filter((row) => isHeader(row) && filledCells(row).length > 0);
    const isLayout = node.getAttribute('role') === 'presentation' || onlyLaysOut(rows);
    const caption = [outsideCells.trim(), ...partsIn(node, 'CAPTION').map((each) => cellTexts.get(each))].filter(
      Boolean,
    );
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
  on('mfrac', (_text, node) => partsOf(node).join('/'));
  on('msup', (_text, node) => partsOf(node).join('^'));
  on('INPUT', fieldOf);
  on('OPTION', (text, node) => ` ${node.hasAttribute('selected') ? '☑' : '☐'} ${text} `);
  // Buttons, and the labels of an SVG drawing, would otherwise run together.
  on('BUTTON TEXTAREA text', (text) => ` ${text} `);
  on('IFRAME EMBED OBJECT', embedded);

  const replacement = (content: string, element: unknown): string => {
    const node = element as Element & { isBlock: boolean };
    if (isHidden(node)) return '';
    const shown = isRaised(node) ? raised(content) : content;
    const text = isStruck(node) ? struckBlocks(shown) : shown;
    if (isStray(node)) return partOf(node) === 'TR' || node.isBlock ? `\n\n${text.trim()}\n\n` : ` ${text} `;
    return rules.get(partOf(node) ?? node.nodeName)?.(text, node) ?? (node.isBlock ? `\n\n${text}\n\n` : text);
  };
  let page: Element | undefined;
  const isOurs = (element: unknown): boolean => {
    const node = element as Element;
    if (!page) applyStyleSheets((page = node.ownerDocument.body));
    return rules.has(node.nodeName) || !!partOf(node) || isHidden(node) || isStruck(node) || isRaised(node);
  };
  const converter = new Turndown({ headingStyle: 'atx', codeBlockStyle: 'fenced' }).addRule('layout', {
    filter: isOurs,
    replacement,
  });
  // The text is for a model and is never rendered, so `order_id` needs no backslash.
  converter.escape = (text) => text;
  const text = converter.turndown(unwrap(html));
  return { title, text, metadata, notRead: [...notRead] };
}
