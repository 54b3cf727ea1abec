import { existsSync } from 'node:fs';
import { parseVariables } from '../../../config/variables.ts';
import { writePrivately } from '../../../infra/store/signing/secrets.ts';
import { readTextSync } from '../../../lib/text-files.ts';

/**
 * Collects the variables that a new config refers to, and saves them in its secrets file. Existing entries are kept.
 */
export class Secrets {
  readonly file: string;
  /** The variables that the user still has to fill in. */
  readonly blank: string[] = [];
  readonly values: NodeJS.ProcessEnv;
  readonly #lines: string[];

  constructor(file: string) {
    const text = existsSync(file) ? readTextSync(file).trim() : '';
    this.file = file;
    this.values = parseVariables(text);
    this.#lines = text ? [text] : [];
  }

  /** Adds a variable and returns its name, or undefined if the file's format cannot quote the value. */
  add(wanted: string, value: string): string | undefined {
    const stem = wanted
      .toUpperCase()
      .replace(/\W+/g, '_')
      .replace(/^(?=\d)/, '_');
    let name = stem;
    // A name that is set in the environment is avoided too, because that value would override the file's.
    for (let n = 2; name in this.values || (value !== '' && name in process.env); n++) name = `${stem}_${n}`;
    const line = ["'", '`', '"']
      .map((quote) => `${name}=${quote}${value}${quote}`)
      .find((candidate) => parseVariables(candidate)[name] === value);
    if (!line) return undefined;
    this.#lines.push(line);
    this.values[name] = value;
    if (value === '') this.blank.push(name);
    return name;
  }

  save(): void {
    writePrivately(this.file, `${this.#lines.join('\n')}\n`);
  }
}
