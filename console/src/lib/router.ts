import { useMemo, useSyncExternalStore } from 'react';

// A view's address is the URL's fragment, since paths such as /tools belong to the API.

export type Params = Record<string, string | number | undefined>;

export interface ViewLocation {
  view: string;
  id?: string;
  params: Partial<Record<string, string>>;
}

export function queryOf(params: Params): string {
  const given = Object.entries(params).filter(([, value]) => value !== undefined && value !== '');
  return given.length > 0 ? `?${new URLSearchParams(given as [string, string][]).toString()}` : '';
}

export function href(view: string, id?: string, params: Params = {}): string {
  return `#/${view}${id ? `/${encodeURIComponent(id)}` : ''}${queryOf(params)}`;
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function parseLocation(hash: string): ViewLocation {
  const [, view = '', id, query] = /^#\/([^/?]*)(?:\/([^?]+))?\/?(?:\?(.*))?$/.exec(hash) ?? [];
  return { view, id: id && decoded(id), params: Object.fromEntries(new URLSearchParams(query)) };
}

function onHashChange(listener: () => void): () => void {
  addEventListener('hashchange', listener);
  return () => removeEventListener('hashchange', listener);
}

export function useLocation(): ViewLocation {
  const hash = useSyncExternalStore(onHashChange, () => location.hash);
  return useMemo(() => parseLocation(hash), [hash]);
}

export function go(to: string, { replace = false } = {}): void {
  history[replace ? 'replaceState' : 'pushState'](null, '', to);
  dispatchEvent(new HashChangeEvent('hashchange'));
}

/** Changes some of the view's parameters, and adds nothing to the history. */
export function setParams(changes: Params): void {
  const { view, id, params } = parseLocation(location.hash);
  go(href(view, id, { ...params, ...changes }), { replace: true });
}
