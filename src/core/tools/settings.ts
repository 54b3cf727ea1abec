import type { ToolSettings } from '../../config/tools.ts';
import { compilePatterns } from '../../config/values.ts';
import { TOOL_NAME } from './names.ts';

/** The entries under `tools:`, by the exposed names that they match. */
export class SettingsIndex {
  readonly #exact: Map<string, ToolSettings>;
  readonly #globs: { has: (name: string) => boolean; entry: ToolSettings }[];

  constructor(settings: Record<string, ToolSettings>) {
    const all = Object.entries(settings);
    this.#exact = new Map(all.filter(([key]) => TOOL_NAME.test(key)));
    this.#globs = all
      .filter(([key]) => !TOOL_NAME.test(key))
      .map(([key, entry]) => ({ has: compilePatterns([key]).has, entry }));
  }

  /** Weakest first: globs in the order of the file, and then the exact name. */
  entriesFor(name: string): ToolSettings[] {
    const exact = this.#exact.get(name);
    return [...this.#globs.filter(({ has }) => has(name)).map(({ entry }) => entry), ...(exact ? [exact] : [])];
  }
}
