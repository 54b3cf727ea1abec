import type { Hit, Search } from './types.ts';

/** The documents that prompts and the search tool draw on. */
export class Knowledge {
  search(_search: Search): Promise<Hit[]> {
    return Promise.resolve([]);
  }
}
