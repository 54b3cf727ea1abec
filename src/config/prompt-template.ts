import { createRequire } from 'node:module';
import type * as LiquidJs from 'liquidjs';
import { type JsonObject, stringifyJson } from '../lib/json.ts';
import { didYouMean } from '../lib/suggest.ts';
import { inlineData } from '../lib/untrusted-text.ts';

export interface TemplateScope {
  params: JsonObject;
  context: JsonObject;
  task: { id: string; type: string; user_id: string; intent: string; context: JsonObject };
  user_id: string;
}

export type Template = (scope: TemplateScope) => string;

const ROOTS: (keyof TemplateScope)[] = ['params', 'context', 'task', 'user_id'];

function asText(value: unknown): string {
  if (value === undefined || value === null) return '';
  return inlineData(typeof value === 'string' ? value : stringifyJson(value));
}

/** Compiles a Liquid template. It can include no file, and the values put into it are never read as Liquid. */
export function compileTemplate(text: string): Template {
  if (!text.includes('{')) return () => text;
  // Loaded here, so that a config with no template does not pay for it.
  const { Liquid } = createRequire(import.meta.url)('liquidjs') as typeof LiquidJs;
  const liquid = new Liquid({
    templates: {},
    strictFilters: true,
    outputEscape: asText,
    renderLimit: 1000,
    memoryLimit: 1e8,
  });
  const template = liquid.parse(text);
  const unknown = liquid.globalVariablesSync(template).find((root) => !(ROOTS as string[]).includes(root));
  if (unknown)
    throw new Error(
      `the template uses "${unknown}", but it is given only ${ROOTS.join(', ')}.${didYouMean(unknown, ROOTS)}`,
    );
  return (scope) => liquid.renderSync(template, scope) as string;
}
