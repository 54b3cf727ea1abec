import type { LiveConfig } from '../../../config/live.ts';
import type { Masker } from '../../../infra/masking/masker.ts';
import type { JsonObject } from '../../../lib/json.ts';
import { Refusal } from '../../../lib/refusal.ts';
import type { State } from '../../state/state.ts';
import type { Catalogue } from '../../tools/catalogue.ts';
import { maskerFor } from './task-masker.ts';

/** A refusal that was already masked with knowledge of its task, and so is not masked again on its way out. */
class MaskedRefusal extends Refusal {}

export function maskRefusal(refusal: Refusal, masker: Masker): Refusal {
  if (refusal instanceof MaskedRefusal) return refusal;
  // The answer that a repeat holds is the tool's, and is shown as it was the first time.
  const { answer, ...details } = refusal.details;
  const message = masker.learn(details).mask(refusal.message);
  return new MaskedRefusal(refusal.code, message, { ...masker.mask(details), ...(answer && { answer }) });
}

/** Masks the refusal of a call, in which a rule or a server may have quoted the arguments or the task's context. */
export function maskCallRefusal(
  { config, catalogue }: { config: LiveConfig; catalogue: Catalogue },
  refusal: Refusal,
  { tool, args }: { tool: string; args: JsonObject },
  state: State | undefined,
): Refusal {
  return maskRefusal(
    refusal,
    maskerFor(config.current, state).learn(args, catalogue.get(tool)?.definition.inputSchema),
  );
}
