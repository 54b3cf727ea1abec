import { homedir } from 'node:os';
import { basename, dirname, resolve, sep } from 'node:path';
import { asText } from '../../../lib/coerce.ts';
import { readTextSync } from '../../../lib/text-files.ts';
import type { ClientConfig, ClientServer } from './client-config.ts';
import type { Placeholder } from './clients.ts';
import type { Secrets } from './secrets.ts';

const PLACEHOLDER = /\$\{([^}]*)\}|\$(\w+)/g;

/** Rewrites the placeholders of one client's config in Taskward's syntax. */
export class Placeholders {
  /** The variables that the client's own environment has to supply. */
  readonly variables = new Set<string>();
  readonly #config: ClientConfig;
  readonly #secrets: Secrets;
  readonly #stored = new Map<string, string>();

  constructor(config: ClientConfig, secrets: Secrets) {
    this.#config = config;
    this.#secrets = secrets;
  }

  /** To the clients, a variable that is not set is empty. */
  variable(name: string, fallback = ''): string {
    this.variables.add(name);
    return `\${${name}:-${fallback}}`;
  }

  /** Throws if a placeholder stands for something that Taskward cannot know. */
  translate(text: string, server: ClientServer): string {
    return text.replace(PLACEHOLDER, (whole, inside: string | undefined, bare: string) => {
      if (inside === undefined) return this.#has('bare') ? this.variable(bare) : whole;
      const [, name, fallback] = /^(\w+)(?::-(.*))?$/s.exec(inside) ?? [];
      if (name && this.#has('braces')) return this.variable(name, fallback);
      // Anything else is passed on as it is, perhaps for a shell to fill in.
      return this.#prefixed(inside) ?? this.#editors(inside, server) ?? (name ? `$${whole}` : whole);
    });
  }

  /** Reads a file that an entry names. */
  read(path: string, workspace?: string): string {
    return readTextSync(resolve(workspace ?? dirname(this.#config.file), path.replace(/^~(?=[/\\])/, homedir)));
  }

  #has(form: Placeholder): boolean {
    return this.#config.client.placeholders.includes(form);
  }

  #prefixed(inside: string): string | undefined {
    const [, form, name = ''] = /^(\w+):(?!-)(.+)$/s.exec(inside) ?? [];
    if (form === 'env' && this.#has(form)) return this.variable(name);
    if (form === 'file' && this.#has(form)) return this.#store(inside, basename(name), () => this.read(name).trim());
    if (!form || !this.#has('input')) return undefined;
    if (form !== 'input') throw new Error(`only ${this.#config.client.name} can fill in \${${inside}}`);
    return this.#store(inside, name, () => asText(this.#config.inputs.find(({ id }) => id === name)?.default ?? ''));
  }

  #editors(name: string, { workspace }: ClientServer): string | undefined {
    if (!this.#has('editor')) return undefined;
    if (name === 'userHome') return homedir();
    if (name === 'pathSeparator' || name === '/') return sep;
    const folder = workspace ?? process.cwd();
    if (name === 'workspaceFolder' || name === 'workspaceRoot') return folder;
    return name === 'workspaceFolderBasename' ? basename(folder) : undefined;
  }

  /** Puts a value in the secrets file, once however many servers use it. */
  #store(placeholder: string, wanted: string, value: () => string): string {
    const name = this.#stored.get(placeholder) ?? this.#secrets.add(wanted, value());
    if (!name) throw new Error(`the value of \${${placeholder}} cannot be written to ${this.#secrets.file}`);
    this.#stored.set(placeholder, name);
    return `\${${name}}`;
  }
}
