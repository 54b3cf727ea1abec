import { type Element, find } from './element.ts';

const COMMENTS = /\/\*[^]*?(?:\*\/|$)|<!--|-->/g;
/** `display` is not among these, since style sheets also hide the panels and answers that a reader opens with a click. */
const MARKING = /^\s*(?:text-decoration(?:-line)?|vertical-align)\s*:/i;

interface Rule {
  selector: string;
  declarations: string;
}

/** The rules that may strike out or raise text. Those inside `@media` and the like hold only at times, and are left out. */
function* markingRules(css: string): Generator<Rule> {
  const open: string[] = [];
  for (const [, text = '', brace] of css.replace(COMMENTS, '').matchAll(/([^{}]*)([{}])/gy)) {
    const parts = text.split(';');
    if (brace === '{') {
      open.push(parts.at(-1)!);
      continue;
    }
    const selectors = open.pop()?.split(',') ?? [];
    const declarations = parts.filter((part) => MARKING.test(part)).join(';');
    if (open.length === 0 && declarations) for (const selector of selectors) yield { selector, declarations };
  }
}

const specificityOf = ({ selector }: Rule): number => 100 * selector.split('#').length + selector.split(/[.[:]/).length;

function matching(page: Element, selector: string): Element[] {
  try {
    return find(page, selector.trim());
  } catch {
    // A browser passes over a selector that it does not know, too.
    return [];
  }
}

/** Adds those rules of the page's `<style>` elements to each element's own `style`, the strongest first. */
export function applyStyleSheets(page: Element): void {
  const sheets = find(page, 'style').filter((sheet) => sheet.getAttribute('media') !== 'print');
  const rules = sheets.flatMap(({ textContent }) => [...markingRules(textContent)]);
  if (!rules.some(({ declarations }) => /line-through|super/i.test(declarations))) return;
  for (const { selector, declarations } of rules.sort((a, b) => specificityOf(a) - specificityOf(b)).reverse())
    for (const node of matching(page, selector))
      node.setAttribute('style', `${node.getAttribute('style') ?? ''};${declarations}`);
}

/** The words of a property's first value in the element's `style`. */
function styleOf(node: Element, property: string): string[] {
  const style = node.getAttribute('style')?.toLowerCase();
  const value = style && new RegExp(String.raw`(?:^|;)\s*${property}\s*:([^;!]*)`).exec(style)?.[1];
  return value?.split(/\s+/) ?? [];
}

export const listStyleOf = (list: Element): string[] => styleOf(list, 'list-style(?:-type)?');

/** A closed tab or accordion panel does not count as hidden, since a reader opens it with a click. */
const isPanel = (node: Element): boolean =>
  node.getAttribute('hidden') === 'until-found' || /^(tabpanel|region)$/.test(node.getAttribute('role') ?? '');

export const isRemoved = (node: Element): boolean =>
  (node.hasAttribute('hidden') || styleOf(node, 'display').includes('none')) && !isPanel(node);

/** What is only invisible keeps its place in a table or a list. */
export const isHidden = (node: Element): boolean =>
  isRemoved(node) || (styleOf(node, 'visibility').includes('hidden') && !isPanel(node));

export const isStruck = (node: Element): boolean =>
  /^(S|STRIKE)$/.test(node.nodeName) || styleOf(node, 'text-decoration(?:-line)?').includes('line-through');

export const isRaised = (node: Element): boolean =>
  node.nodeName === 'SUP' || styleOf(node, 'vertical-align').includes('super');
