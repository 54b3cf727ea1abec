import type { Rate } from '../../config/values.ts';
import { secondsToWait } from '../../rates.ts';
import { refuse } from '../../refusal.ts';
import { type Call, stands } from '../log.ts';
import type { Check } from '../types.ts';

const THREE_A_MINUTE: Rate = { count: 3, windowMs: 60_000 };
const ONE_A_MINUTE: Rate = { count: 1, windowMs: 60_000 };

function counts(call: Call): boolean {
  return call.start.effect === 'read' || stands(call);
}

/** A model that is stuck in a loop is stopped, and a write is not made twice in a row by mistake. */
export const notRepeated: Check = ({ task, tool, print, draft, resends }) => {
  const limit = tool.settings.repeat ?? (tool.effect === 'write' && !tool.idempotent ? ONE_A_MINUTE : THREE_A_MINUTE);
  if (!task || !limit || resends) return;
  let seen = 0;
  const oldest = draft.state.calls.withPrint(print).findLast((call) => counts(call) && ++seen === limit.count);
  const wait = secondsToWait(limit, oldest?.startedAt, draft.now);
  if (!oldest || wait === 0) return;
  const times = limit.count === 1 ? '' : ` ${limit.count} times`;
  return refuse(
    'repeated_call',
    `${tool.name} has already been called${times} with these arguments in the last ${limit.windowMs / 1000} s.`,
    {
      hint: `Use the result of call ${oldest.start.tool_call_id}, or change the arguments.`,
      retry_after: wait,
    },
  );
};
