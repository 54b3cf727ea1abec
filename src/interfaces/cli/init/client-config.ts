import { homedir } from 'node:os';
import { basename, dirname, resolve, sep } from 'node:path';
import { parse, type ParseError, printParseErrorCode } from 'jsonc-parser';
import { isObject, type JsonObject } from '../../../lib/json.ts';
import { readText } from '../../../lib/utf8.ts';

const PLACEHOLDER = /\$\{([^}]*)\}/g;

/** The MCP config of Claude Desktop, Cursor or VS Code. */
export interface ClientConfig {
  /** The keys under which this client lists its servers. */
  section: string[];
  servers: JsonObject;
  /** The folder that the client runs its servers in, if the file is a project's. */
  workspace?: string;
  /** Whether the client itself reads `${NAME}` from the environment, as those with a `.mcp.json` do. */
  expands?: boolean;
}

const SECTIONS = [['mcpServers'], ['servers'], ['mcp', 'servers'], ['mcp.servers']];

export async function readClientConfig(file: string): Promise<ClientConfig> {
  const text = await readText(file);
  const errors: ParseError[] = [];
  const json: unknown = parse(text, errors, { allowTrailingComma: true });
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split(/\r\n?|\n/).length;
    throw new Error(`${file}:${line}: this is not JSON (${printParseErrorCode(errors[0].error)}).`);
  }
  const folder = dirname(resolve(file));
  const expands = basename(file) === '.mcp.json';
  const isProjectSettings = ['.vscode', '.cursor'].includes(basename(folder)) && dirname(folder) !== homedir();
  const projectFolder = isProjectSettings ? dirname(folder) : undefined;
  const workspace = expands ? folder : projectFolder;
  for (const section of SECTIONS) {
    const servers = section.reduce((node, key) => (isObject(node) ? node[key] : undefined), json);
    if (isObject(servers)) return { section, servers, workspace, expands };
  }
  throw new Error(
    `${file} has no "mcpServers" or "servers". Is it the MCP config of Claude Desktop, Cursor or VS Code?`,
  );
}

/**
 * Rewrites a client's `${…}` placeholders in Taskward's syntax. `variableFor` names the variable for a value that the
 * client would prompt for.
 */
export function translatePlaceholders(
  text: string,
  { workspace = '.', expands }: ClientConfig,
  variableFor: (id: string) => string,
): string {
  const known = new Map([
    ['workspaceFolder', workspace],
    ['workspaceFolderBasename', basename(workspace)],
    ['userHome', homedir()],
    ['pathSeparator', sep],
    ['/', sep],
  ]);
  return text.replace(PLACEHOLDER, (whole, inside: string) => {
    const [, kind, name = ''] = /^(env|input):(.+)$/.exec(inside) ?? [];
    // To these clients, a variable that is not set is empty.
    if (kind) return kind === 'env' ? `\${${name}:-}` : `\${${variableFor(name)}}`;
    // Anything else is passed on as it is, perhaps for a shell to fill in.
    return known.get(inside) ?? (!expands && /^\w+(:-|$)/.test(inside) ? `$${whole}` : whole);
  });
}
