/**
 * Whether a URI has a template's fixed parts, in order. That is enough to choose a server, which does the parsing,
 * and it takes linear time whatever the template.
 */
export function fitsTemplate(template: string, uri: string): boolean {
  const [first = '', ...rest] = template.split(/\{[^{}]*\}/);
  const last = rest.pop();
  if (last === undefined) return uri === first;
  if (!uri.startsWith(first)) return false;
  let at = first.length;
  for (const part of rest) {
    at = uri.indexOf(part, at);
    if (at < 0) return false;
    at += part.length;
  }
  return uri.length - last.length >= at && uri.endsWith(last);
}

/** How much of a template is fixed. Of several that fit, the most exact one wins. */
export function exactness(template: string): number {
  return template.replace(/\{[^{}]*\}/g, '').length;
}
