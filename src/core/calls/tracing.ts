import type { Attributes } from '@opentelemetry/api';
import type { Cause, CallEnd, EventData } from '../state/events.ts';

export interface SpanOptions {
  kind: 'server' | 'client' | 'internal';
  attributes: Attributes;
  /** For work that is already over: how long ago it began. */
  agoMs?: number;
}

export interface Span {
  /** The W3C trace context that makes a request a child of this span. */
  traceparent: string;
  /** `failure` is a code, never a message, which may hold personal data. */
  end(attributes?: Attributes, failure?: string): void;
}

export interface Tracer {
  /** The span belongs to the trace of `cause`, whose id the journal also records. */
  start(name: string, cause: Cause, options: SpanOptions): Span;
  /** Sends the spans that are left. */
  close(): Promise<void>;
}

/** The span of one sending of a call. Names follow OpenTelemetry's conventions for tools where it has any. */
export function traceCall(
  tracer: Tracer,
  cause: Cause,
  journalId: string,
  start: EventData['call.started'],
): { traceparent: string; end(outcome: CallEnd): void } {
  const span = tracer.start(`execute_tool ${start.tool}`, cause, {
    kind: 'client',
    attributes: {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': start.tool,
      'taskward.state_id': journalId,
      'taskward.server': start.server,
      'taskward.effect': start.effect,
    },
  });
  return {
    traceparent: span.traceparent,
    end: ({ status, attempts, refusal }) =>
      span.end(
        { 'taskward.outcome': status, 'taskward.attempts': attempts },
        status === 'success' ? undefined : (refusal?.code ?? 'tool_error'),
      ),
  };
}
