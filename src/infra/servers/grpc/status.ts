import { type ServiceError, status } from '@grpc/grpc-js';
import type { ToolResult } from '../../../lib/mcp/connection.ts';
import { errorResult } from '../../../lib/mcp/results.ts';
import type { RefusalCode } from '../../../lib/refusal.ts';
import { boundedWait } from '../../../lib/retry-after.ts';
import { ServerFault } from '../fault.ts';

/** The statuses that can end a call after the method acted. With any other, the service turned the request down. */
const FAULTS: Partial<Record<status, [RefusalCode, transient: boolean]>> = {
  [status.CANCELLED]: ['server_failed', true],
  [status.UNKNOWN]: ['server_failed', true],
  [status.DEADLINE_EXCEEDED]: ['timeout', true],
  [status.RESOURCE_EXHAUSTED]: ['server_busy', true],
  [status.INTERNAL]: ['server_failed', true],
  [status.UNAVAILABLE]: ['server_failed', true],
  [status.DATA_LOSS]: ['server_failed', false],
};

/** The tool's own error for a status, unless it is a fault, which is thrown. */
export function resultOfStatus(server: string, { code, details, metadata }: ServiceError): ToolResult {
  const text = `${status[code] ?? code}: ${details}`;
  const isOversized = code === status.RESOURCE_EXHAUSTED && /larger than/.test(details);
  const fault = isOversized ? (['invalid_output', false] as const) : FAULTS[code in status ? code : status.UNKNOWN];
  if (!fault) return errorResult(text);
  const [pushback] = metadata.get('grpc-retry-pushback-ms').map(Number);
  throw new ServerFault(fault[0], `The call to ${server} ended with ${text}`, {
    mayHaveRun: true,
    // A pushback that is not a wait means "do not retry".
    transient: fault[1] && (pushback ?? 0) >= 0,
    retryAfterMs: pushback && pushback > 0 ? boundedWait(pushback) : undefined,
  });
}
