import type { ToolSettings } from '../config/tools.ts';
import { compilePatterns } from '../config/values.ts';
import { TOOL_NAME } from './names.ts';

/** The entries under `tools:`, by the exposed names that they match. */
export class SettingsIndex {
  readonly #exact: Map<string, ToolSettings>;
  readonly #globs: { key: string; has: (name: string) => boolean; entry: ToolSettings }[];

  constructor(settings: Record<string, ToolSettings>) {
    const all = Object.entries(settings);
    this.#exact = new Map(all.filter(([key]) => TOOL_NAME.test(key)));
    this.#globs = all
      .filter(([key]) => !TOOL_NAME.test(key))
      .map(([key, entry]) => ({ key, has: compilePatterns([key]).has, entry }));
  }

  /** Weakest first: globs in the order of the file, and then the exact name. */
  entriesFor(name: string): ToolSettings[] {
    const exact = this.#exact.get(name);
    return [...this.#globs.filter(({ has }) => has(name)).map(({ entry }) => entry), ...(exact ? [exact] : [])];
  }

  /** The keys that match none of these names. */
  unused(names: string[]): string[] {
    const globs = this.#globs.filter(({ has }) => !names.some(has)).map(({ key }) => key);
    return [...[...this.#exact.keys()].filter((key) => !names.includes(key)), ...globs];
  }
}
