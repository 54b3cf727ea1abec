import Turndown from 'turndown';

/** As much of the DOM as is used. */
interface Element {
  nodeName: string;
  textContent: string;
  getAttribute(name: string): string | null;
}

export interface HtmlPage {
  title?: string;
  text: string;
  /** From `<meta name content>`. */
  metadata: Record<string, string>;
}

/** A table's first row is taken as its header, since Word marks none. */
function asTable(rows: string): string {
  const [head = '', ...body] = rows.split('\n').filter(Boolean);
  const rule = head.startsWith('|') ? [`|${' --- |'.repeat(head.split(' | ').length)}`] : [];
  return `\n\n${[head, ...rule, ...body].join('\n')}\n\n`;
}

/** A page's content as Markdown, without its scripts, styles and menus. */
export function readHtml(html: string): HtmlPage {
  const page: HtmlPage = { text: '', metadata: {} };
  const extractMetadata = (node: Element): string => {
    const name = node.getAttribute('name');
    if (node.nodeName === 'TITLE') page.title ??= node.textContent.trim() || undefined;
    if (node.nodeName === 'META' && name && name !== 'viewport')
      page.metadata[name] = node.getAttribute('content') ?? '';
    return node.nodeName === 'IMG' ? (node.getAttribute('alt') ?? '') : '';
  };
  const converter = new Turndown({ headingStyle: 'atx', codeBlockStyle: 'fenced', bulletListMarker: '-' })
    .addRule('unread', {
      filter: ['title', 'meta', 'img', 'script', 'style', 'nav'],
      replacement: (_content, node) => extractMetadata(node as Element),
    })
    .addRule('cell', { filter: ['td', 'th'], replacement: (text) => ` ${text.trim().replace(/\s+/g, ' ')} |` })
    .addRule('row', { filter: 'tr', replacement: (cells) => `\n|${cells}` })
    .addRule('table', { filter: 'table', replacement: asTable });
  // The text is for a model and is never rendered, so `order_id` needs no backslash.
  converter.escape = (text) => text;
  page.text = converter.turndown(html);
  return page;
}
