import type { ruleContracts } from '../../../lib/contracts/rules.ts';
import { replay } from '../../../ops/replay/replay.ts';
import type { Handlers } from '../route.ts';

export const ruleHandlers: Handlers<typeof ruleContracts> = {
  'POST /rules/replay': ({ gateway, caller, body }) => replay(gateway, caller, body),
};
