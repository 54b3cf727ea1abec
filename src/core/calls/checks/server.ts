import type { Fallbacks } from '../fallbacks.ts';
import { type Check, needsApproval } from '../types.ts';
import { refusalOf } from '../upstream.ts';

/** A server that is down, or whose breaker is open, is not called. An approval is never spent on a fallback. */
export function serverIsAvailable(fallbacks: Fallbacks): Check {
  return (context) => {
    const { tool, identity, approved, resends } = context;
    const fault = needsApproval(context) ? undefined : tool.server.unavailable();
    if (fault && (approved || resends || !fallbacks.answerFor(tool, identity.fingerprint))) return refusalOf(fault);
  };
}
