import type { Logger } from 'pino';
import type { LiveConfig } from '../../config/live.ts';
import type { CommitListener } from '../../core/journal/journals.ts';
import type { JournalEvent } from '../../core/state/events.ts';
import type { Catalogue } from '../../core/tools/catalogue.ts';
import { stringifyJson } from '../../lib/json.ts';
import { finishedCall } from './finished-call.ts';

function bytesOf(value: unknown): number {
  return value === undefined ? 0 : Buffer.byteLength(stringifyJson(value));
}

interface CallLoggerDeps {
  config: LiveConfig;
  catalogue: Catalogue;
  log: Logger;
}

/**
 * A listener that logs each call that fails or is refused, and under `log_calls` every call. A line holds no argument,
 * result or message, since erasure cannot reach a log. Its `state_id` and `seq` lead to those in the journal.
 */
export function callLogger({ catalogue, config, log }: CallLoggerDeps): CommitListener {
  const write = ({ traceId, journalId, seq, actor }: JournalEvent, fields: object, message: string): void =>
    log.info({ trace_id: traceId, state_id: journalId, seq, actor, ...fields }, message);

  return (events, state) => {
    for (const event of events) {
      if (event.type === 'call.refused' && log.isLevelEnabled('info')) {
        const { code, args } = event.data;
        const tool = catalogue.get(event.data.tool);
        const fields = { server: tool?.server.name, tool: tool?.name, outcome: 'refused', code };
        write(event, { ...fields, duration_ms: 0, args_bytes: bytesOf(args), result_bytes: 0 }, 'A call was refused.');
      }
      if (event.type !== 'call.finished') continue;
      const { tool, status: outcome, refusal, duration_ms, attempts, result } = event.data;
      const wanted = (outcome !== 'success' || config.current.log_calls) && log.isLevelEnabled('info');
      const call = wanted && finishedCall(event, events, state);
      if (!call) continue;
      const sizes = { args_bytes: bytesOf(call.start.args), result_bytes: bytesOf(result) };
      const fields = { server: call.start.server, tool, outcome, code: refusal?.code, attempts, duration_ms, ...sizes };
      write(event, fields, outcome === 'success' ? 'A call succeeded.' : 'A call failed.');
    }
  };
}
