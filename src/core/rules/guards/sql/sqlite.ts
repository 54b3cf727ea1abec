import { parse, type QualifiedName, type With } from 'sqlite3-parser';
import { SQLITE_FUNCTIONS } from './functions.ts';
import {
  type SqlDialectParser,
  NOT_A_QUERY,
  NOT_ONE_STATEMENT,
  QueryRefused,
  QueryReferences,
  walk,
  within,
} from './references.ts';

/** Table-valued functions that do more than read, and that can be called without brackets. */
const BARE_FUNCTION = /^(pragma_|(fsdir|zipfile|sqlite_dbpage|sqlite_dbdata)$)/;

/** SQLite ignores case in ASCII alone. */
function foldCase(name: string): string {
  return name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

function read(text: string): QueryReferences {
  const parsed = parse(text);
  if (parsed.status === 'error') throw new QueryRefused(`is not valid SQLite: ${parsed.errors[0]?.message}`);
  const [command, ...others] = parsed.root.cmds;
  if (!command || others.length > 0) throw new QueryRefused(NOT_ONE_STATEMENT);
  const statement = command.type === 'ExplainStmt' ? command.stmt : command;
  if (statement.type !== 'SelectStmt') throw new QueryRefused(NOT_A_QUERY);

  const references = new QueryReferences();
  walk(statement, (node, scope) => {
    if (node.type === 'Select' && node.with) {
      // With or without RECURSIVE, each one sees all the others.
      const names = (node.with as With).ctes.map(({ tblName }) => foldCase(tblName.text));
      const inner = within(scope, names);
      return [[Object.values(node), inner]];
    }
    if (node.type === 'FunctionCallExpr' || node.type === 'FunctionCallStarExpr') {
      references.functions.push(foldCase((node.name as { name: string }).name));
    } else if (
      node.type === 'TableSelectTable' ||
      node.type === 'TableCallSelectTable' ||
      node.type === 'InTableExpr'
    ) {
      const { dbName, objName } = (node.tblName ?? node.rhs) as QualifiedName;
      const name = foldCase(objName.text);
      const called = (node.args as unknown[] | undefined)?.length || BARE_FUNCTION.test(name);
      if (called) references.functions.push(name);
      else references.reads(dbName ? [foldCase(dbName.text), name] : [name], scope);
    }
  });
  return references;
}

export function load(): Promise<SqlDialectParser> {
  return Promise.resolve({ read, harmless: SQLITE_FUNCTIONS, defaultSchema: 'main', foldCase });
}
