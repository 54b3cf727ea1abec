import type { ToolFallbacks } from '../fallbacks.ts';
import { type Check, needsApproval } from '../types.ts';
import { refusalOf } from '../upstream.ts';

/**
 * A server that is down, or whose circuit breaker is open, is not called. A call passes if it has a fallback, unless a
 * person approved it.
 */
export function serverIsAvailable(fallbacks: ToolFallbacks): Check {
  return (context) => {
    const { tool, identity, approved, resends } = context;
    const fault = needsApproval(context) ? undefined : tool.server.unavailable();
    if (fault && (approved || resends || !fallbacks.answerFor(tool, identity.fingerprint))) return refusalOf(fault);
  };
}
