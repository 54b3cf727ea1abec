import type { Element } from './element.ts';
import { isRemoved } from './styles.ts';

const TABLE_TAGS = /^(TABLE|CAPTION|THEAD|TBODY|TFOOT|TR|TH|TD)$/;
/** The tag that each ARIA role stands for. A `rowgroup` only wraps its rows, as any other element may. */
const ROLES = new Map([
  ['table', 'TABLE'],
  ['grid', 'TABLE'],
  ['treegrid', 'TABLE'],
  ['row', 'TR'],
  ['columnheader', 'TH'],
  ['rowheader', 'TH'],
  ['cell', 'TD'],
  ['gridcell', 'TD'],
]);

/** The tag of the part of a table that an element is, or claims to be by its role. */
export function partOf(node: Element): string | undefined {
  if (TABLE_TAGS.test(node.nodeName)) return node.nodeName;
  return ROLES.get(node.getAttribute('role')?.trim().toLowerCase().split(/\s/)[0] ?? '');
}

/** Whether it is a row outside a table, or a cell outside a table's row. Only a role can make it so. */
export function isStray(node: Element): boolean {
  const part = partOf(node);
  if (!part || part === 'TABLE' || part === node.nodeName) return false;
  let owner = node.parentElement;
  while (owner && !partOf(owner)) owner = owner.parentElement;
  return !owner || partOf(owner) !== (part === 'TR' ? 'TABLE' : 'TR') || isStray(owner);
}

/** The parts with these tags that belong to a table or a row, and take up a place. */
export function partsIn(node: Element, ...tags: string[]): Element[] {
  return Array.from(node.children).flatMap((child) => {
    const part = partOf(child);
    if (isRemoved(child)) return [];
    if (!part) return partsIn(child, ...tags);
    return tags.includes(part) ? child : [];
  });
}
