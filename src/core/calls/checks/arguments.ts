import { refuse } from '../../../lib/refusal.ts';
import { undeclaredAdditions } from '../../../lib/schema/arguments.ts';
import { checkValid } from '../../auth/conditions.ts';
import type { Check } from '../types.ts';

/** Arguments fit the contract, and no required id is a placeholder. */
export const argumentsFit: Check = ({ tool, request }) =>
  checkValid('invalid_arguments', { schema: tool.input.schema, validate: tool.checkInput }, request.args);

/**
 * A person's edit adds only arguments that the tool has. Most contracts allow any other name and their tools ignore it,
 * so `amont: 150` would have the old `amount` paid.
 */
export const editIsUnderstood: Check = ({ tool, request, approved }) => {
  const errors = approved ? undeclaredAdditions(tool.input.schema, approved.opened.args, request.args) : [];
  if (errors.length > 0) return refuse('invalid_arguments', `${tool.name} has no such argument.`, { errors });
};
