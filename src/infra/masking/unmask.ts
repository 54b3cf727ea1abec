import { type JsonObject, mapLeaves, stringifyJson } from '../../lib/json.ts';
import { type FieldError, type Refusal, refuse } from '../../lib/refusal.ts';
import { type Aliases, MASK } from './aliases.ts';

/** A quick test, which is all that masking costs a call whose arguments hold no mask. */
export function mayHoldMask(value: unknown): boolean {
  if (typeof value === 'string') return value.includes('***');
  if (typeof value !== 'object' || value === null) return false;
  for (const key in value) if (mayHoldMask((value as JsonObject)[key])) return true;
  return false;
}

/**
 * Puts the real values back for a task's masks, and refuses a mask that is not the task's.
 * Outside a task there is no prompt that a mask could be from, so only a value that is nothing but a mask is refused.
 */
export function unmask(given: JsonObject, task: { aliases?: Aliases } | undefined): JsonObject | Refusal {
  if (!mayHoldMask(given)) return given;
  const errors: FieldError[] = [];
  const real = mapLeaves(given, (leaf, path) => {
    if (typeof leaf !== 'string' || !leaf.includes('***')) return leaf;
    return (
      task?.aliases?.resolve(leaf) ??
      leaf.replace(MASK, (mask) => {
        const value = task?.aliases?.resolve(mask);
        if (value === undefined && (task || mask === leaf) && errors.length < 20)
          errors.push({ path: path.join('.'), message: `${mask} does not stand for a known value` });
        return String(value ?? mask);
      })
    );
  });
  if (errors.length === 0) return real;
  return refuse('unresolved_mask', 'A masked value cannot be resolved.', {
    errors,
    hint: "Copy it exactly as this task's prompt has it, with any #number, or give the real value.",
  });
}

/**
 * Puts the real values back in JSON text that a model wrote and that has not been parsed. An unknown mask stays as it
 * is.
 */
export function unmaskReply(text: string, aliases: Aliases | undefined): string {
  return text.replace(MASK, (mask) => stringifyJson(String(aliases?.resolve(mask) ?? mask)).slice(1, -1));
}
